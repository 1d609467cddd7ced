//! The values that generated columns are drawn from, numbered from 0.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::{ArrayRef, Date32Array, Decimal128Array, StringViewArray, TimestampMicrosecondArray};
use itertools::Itertools;

use pxtune_engine::batch::{self, KeptRows, hash_rows};
use pxtune_engine::types::Storing;
use pxtune_sql::types::{ColumnType, Members, SqlType};

const DAY_SECONDS: i128 = 86_400;
/// 2020 to 2025, in days since 1970.
const USUAL_DAYS: (i128, i128) = (18_262, 20_453);
/// 1971 to 2037, which every date type holds, TIMESTAMP too.
const ALL_DAYS: (i128, i128) = (365, 24_836);
const USUAL_AMOUNT: i128 = 10_000;
/// Short text is taken for a code or a category, which has few values.
const SHORT_TEXT: u32 = 20;
const SHORT_TEXT_VALUES: u64 = 25;
/// A SET takes every combination of this many of its members, and each of the others alone.
const COMBINED_MEMBERS: usize = 5;
const SCANNED_AT_ONCE: u64 = 65_536;
const ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789";
const FILLER: &str = "_lorem_ipsum_dolor_sit_amet_consectetur_elit";

pub enum Domain {
    Line(Line),
    /// Each starts with its own number, spelled in `ALPHABET`.
    Words {
        count: u64,
        length: usize,
    },
    /// Rows of one or more columns.
    Listed(Vec<ArrayRef>),
    Matching(Matching),
}

/// Evenly spaced numbers or dates, in units of the type's last digit, day or second.
#[derive(Clone)]
pub struct Line {
    pub column_type: ColumnType,
    pub first: i128,
    pub last: i128,
    pub step: i128,
}

/// A parent's keys for a foreign key that shares some columns with an earlier one: only those that agree will do.
pub struct Matching {
    pub shared: Vec<usize>,
    /// By the hash of their shared values.
    rows_by_shared: HashMap<u64, Vec<u64>>,
    own: Vec<ArrayRef>,
}

impl Line {
    /// Every value of the type; `None` for text.
    pub fn whole(column_type: &ColumnType) -> Option<Self> {
        let digits =
            |precision: u8| (1 - 10_i128.pow(precision.min(18).into()), 10_i128.pow(precision.min(18).into()) - 1);
        let (first, last) = match column_type.ty {
            SqlType::Text => return None,
            SqlType::Date => ALL_DAYS,
            SqlType::DateTime { .. } => (ALL_DAYS.0 * DAY_SECONDS, ALL_DAYS.1 * DAY_SECONDS),
            SqlType::Decimal { precision, .. } => digits(precision),
            SqlType::Double => digits(15),
            SqlType::Int | SqlType::Bool | SqlType::Null => digits(18),
        };
        let (least, most) = column_type.range.filter(|_| column_type.ty != SqlType::Double).unwrap_or((first, last));
        Some(Self { column_type: column_type.clone(), first: first.max(least), last: last.min(most), step: 1 })
    }

    /// The part of the type that real data tends to use. A key's part holds `rows` values if the type does.
    fn usual(self, rows: u64, is_key: bool) -> Self {
        let rows = i128::from(rows);
        let (first, last) = match self.column_type.ty {
            SqlType::Date => USUAL_DAYS,
            SqlType::DateTime { .. } => (USUAL_DAYS.0 * DAY_SECONDS, USUAL_DAYS.1 * DAY_SECONDS),
            SqlType::Double => (1, USUAL_AMOUNT * 100),
            SqlType::Decimal { scale: scale @ 1.., .. } => (1, USUAL_AMOUNT * 10_i128.pow(scale.min(14).into())),
            // BOOLEAN is a TINYINT, and most other TINYINTs are flags too.
            _ if !is_key && self.last <= 255 => (0, 1),
            _ => (1, rows),
        };
        let last = if is_key { last.max(first + rows - 1) } else { last }.clamp(self.first, self.last);
        let is_date = matches!(self.column_type.ty, SqlType::Date | SqlType::DateTime { .. });
        let first = if is_key && is_date { first.min(last + 1 - rows) } else { first }.clamp(self.first, last);
        Self { first, last, ..self }
    }

    pub fn size(&self) -> u64 {
        u64::try_from((self.last - self.first) / self.step + 1).unwrap_or(u64::MAX)
    }

    pub fn array(&self, units: impl Iterator<Item = i128>) -> Result<ArrayRef> {
        let decimals =
            |units, scale: u8| Decimal128Array::from_iter_values(units).with_precision_and_scale(38, scale as i8);
        let array: ArrayRef = match self.column_type.ty {
            SqlType::Date => Arc::new(Date32Array::from_iter_values(units.map(|days| days as i32))),
            SqlType::DateTime { .. } => {
                Arc::new(TimestampMicrosecondArray::from_iter_values(units.map(|seconds| seconds as i64 * 1_000_000)))
            }
            SqlType::Decimal { scale, .. } => Arc::new(decimals(units, scale)?),
            SqlType::Double => Arc::new(decimals(units, 2)?),
            _ => Arc::new(units.map(|unit| unit as i64).collect::<arrow_array::Int64Array>()),
        };
        Ok(self.column_type.store(&array)?)
    }
}

impl Matching {
    pub fn new(shared: Vec<usize>, shared_values: &[ArrayRef], own: Vec<ArrayRef>) -> Self {
        let hashes = hash_rows(shared_values, own[0].len());
        Self { shared, rows_by_shared: hashes.into_iter().zip(0..).into_group_map(), own }
    }
}

impl Domain {
    pub fn of(column_type: &ColumnType, rows: u64, is_key: bool) -> Self {
        if let Some(line) = Line::whole(column_type) {
            return Self::Line(line.usual(rows, is_key));
        }
        let most = column_type.max_chars.unwrap_or(u32::MAX);
        let length = (most / 2).clamp(8, 48).min(most);
        let capacity = (ALPHABET.len() as u64).pow(length.min(8));
        let wanted = if is_key || most > SHORT_TEXT { rows } else { SHORT_TEXT_VALUES };
        Self::Words { count: wanted.clamp(1, capacity), length: length as usize }
    }

    /// About `count` values, in a form that a joined column of another type or width can hold too.
    pub fn joined(column_type: &ColumnType, count: u64, is_key: bool) -> Self {
        let last = i128::from(count.max(1));
        if let Some(whole) = Line::whole(column_type) {
            let usual = whole.usual(count, true);
            let keeps_its_days = is_key && column_type.ty.is_temporal();
            return Self::Line(if keeps_its_days {
                usual
            } else {
                Line { last: usual.last.min(usual.first + last - 1), ..usual }
            });
        }
        match column_type.max_chars {
            Some(most) if last.ilog10() >= most => Self::of(column_type, count, true),
            _ => Self::Line(Line { column_type: column_type.clone(), first: 1, last, step: 1 }),
        }
    }

    pub fn of_members(members: &Members) -> Self {
        let combined = if members.combine { members.names.len().min(COMBINED_MEMBERS) } else { 0 };
        let (combined, alone) = members.names.split_at(combined);
        let combinations = combined.iter().powerset().skip(1).map(|names| names.into_iter().join(","));
        Self::Listed(vec![Arc::new(StringViewArray::from_iter_values(combinations.chain(alone.iter().cloned())))])
    }

    /// The first `count` values of a domain of one column, some at a time, each with its hash.
    fn scan(&self, count: u64) -> impl Iterator<Item = Result<(ArrayRef, Vec<u64>)>> {
        (0..count).step_by(SCANNED_AT_ONCE as usize).map(move |start| {
            let values = self.values((start..count.min(start + SCANNED_AT_ONCE)).collect(), &[])?;
            Ok((Arc::clone(&values[0]), hash_rows(&values, values[0].len())))
        })
    }

    pub fn hashes(&self) -> Result<HashSet<u64>> {
        self.scan(self.size()).map_ok(|(_, hashes)| hashes).flatten_ok().collect()
    }

    /// Whether the first `count` values include one for each of the hashes.
    pub fn begins_with_all(&self, count: usize, hashes: &HashSet<u64>) -> Result<bool> {
        let mut found = 0;
        for part in self.scan(count as u64) {
            found += part?.1.iter().filter(|hash| hashes.contains(hash)).count();
            if found >= hashes.len() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The first `count` values whose hashes are not `shunned`, or as many as there are.
    pub fn first_without(&self, count: usize, shunned: &HashSet<u64>) -> Result<ArrayRef> {
        let mut parts = self.values(Vec::new(), &[])?;
        for part in self.scan(if count == 0 { 0 } else { self.size().min((count + shunned.len()) as u64) }) {
            let (values, hashes) = part?;
            parts.push(KeptRows::new(&hashes.iter().map(|hash| !shunned.contains(hash)).collect()).of(&values));
        }
        let values = batch::concat(&parts.iter().collect_vec());
        Ok(values.slice(0, count.min(values.len())))
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::Line(line) => line.size(),
            Self::Words { count, .. } => *count,
            Self::Listed(columns) => columns[0].len() as u64,
            Self::Matching(matching) => {
                matching.rows_by_shared.values().map(|rows| rows.len() as u64).min().unwrap_or(0)
            }
        }
    }

    /// The values with these numbers. `shared` holds the same rows of a `Matching` domain's shared columns.
    pub fn values(&self, numbers: Vec<u64>, shared: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
        let take = |columns: &[ArrayRef], rows: Vec<u64>| {
            let rows = rows.into_iter().map(u32::try_from).collect::<Result<Vec<_>, _>>()?;
            Ok(columns.iter().map(|column| batch::take(column, &rows)).collect())
        };
        match self {
            Self::Line(line) => {
                Ok(vec![line.array(numbers.into_iter().map(|at| line.first + i128::from(at) * line.step))?])
            }
            Self::Words { length, .. } => {
                Ok(vec![Arc::new(StringViewArray::from_iter_values(numbers.into_iter().map(|at| word(at, *length))))])
            }
            Self::Listed(columns) => take(columns, numbers),
            Self::Matching(matching) => {
                let row = |(hash, at): (u64, u64)| Some(matching.rows_by_shared.get(&hash)?[at as usize]);
                let rows = hash_rows(shared, numbers.len()).into_iter().zip(numbers).map(row).collect::<Option<_>>();
                take(
                    &matching.own,
                    rows.context("two foreign keys share a column, and their parents disagree on its values")?,
                )
            }
        }
    }
}

fn word(number: u64, length: usize) -> String {
    let base = ALPHABET.len() as u64;
    let letters = (0..8).map(|place| char::from(ALPHABET[(number / base.pow(place) % base) as usize]));
    letters.chain(FILLER.chars()).take(length).collect()
}
