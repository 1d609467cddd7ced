//! The values that generated columns are drawn from, numbered from 0.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::{ArrayRef, Date32Array, Decimal128Array, StringViewArray, TimestampMicrosecondArray, UInt64Array};
use arrow_row::{RowConverter, SortField};
use itertools::Itertools;

use pxtune_engine::types::Storing;
use pxtune_sql::types::{ColumnType, SqlType};

const DAY_SECONDS: i128 = 86_400;
/// 2020 to 2025, in days since 1970.
const USUAL_DAYS: (i128, i128) = (18_262, 20_453);
/// 1971 to 2037, which every date type holds, TIMESTAMP too.
const ALL_DAYS: (i128, i128) = (365, 24_836);
const USUAL_AMOUNT: i128 = 10_000;
/// Short text is taken for a code or a category, which has few values.
const SHORT_TEXT: u32 = 20;
const SHORT_TEXT_VALUES: u64 = 25;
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
    converter: RowConverter,
    rows_by_shared: HashMap<Box<[u8]>, Vec<u64>>,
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
    pub fn new(shared: Vec<usize>, shared_values: &[ArrayRef], own: Vec<ArrayRef>) -> Result<Self> {
        let converter =
            RowConverter::new(shared_values.iter().map(|array| SortField::new(array.data_type().clone())).collect())?;
        let rows_by_shared =
            converter.convert_columns(shared_values)?.iter().map(|key| key.data().into()).zip(0..).into_group_map();
        Ok(Self { shared, converter, rows_by_shared, own })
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
            let rows = UInt64Array::from(rows);
            Ok(columns.iter().map(|column| arrow_select::take::take(column, &rows, None)).try_collect()?)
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
                let keys = matching.converter.convert_columns(shared)?;
                let row =
                    |(key, at): (arrow_row::Row, u64)| Some(matching.rows_by_shared.get(key.data())?[at as usize]);
                let rows = keys.iter().zip(numbers).map(row).collect::<Option<_>>();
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
