//! Gives some rows the values that the workload's statements look for.
//!
//! Such a row serves one statement, in all the columns that it compares, so that conditions joined by AND are met too.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use anyhow::Result;
use arrow_array::ArrayRef;
use itertools::{EitherOrBoth, Itertools};
use pxtune_engine::batch::{self, hash_rows};
use pxtune_engine::types::{ArrayValue, Storing};
use pxtune_sql::types::{ColumnType, SqlType, Value, calendar};
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use super::demands::Condition;
use super::domain::Domain;
use super::groups::{Group, Grouping};

const SERVING_SHARE: f64 = 0.1;
/// However small the table, its first rows serve the statements in turn, this many each if a quarter of it allows.
const SURE_ROWS: u64 = 4;
/// A range gets this many values, unless `USUAL_SHARE` of the column's usual ones lie in it.
const RANGE_VALUES: u32 = 64;
const USUAL_SHARE: f64 = 0.02;
const SAMPLED_VALUES: u64 = 256;
/// How far a range with one open end is filled.
const OPEN_DAYS: f64 = 7.0;

#[derive(Default)]
pub struct Constants {
    statements: u64,
    sure_rows: Range<u64>,
    columns: Vec<Compared>,
}

struct Compared {
    column: usize,
    /// For each statement, its part of `values`.
    parts: Vec<Range<usize>>,
    values: ArrayRef,
    /// Only the first rows take a constant, since many rows with one join key would look like skew.
    is_joined: bool,
}

impl Constants {
    /// A column that keeps rows distinct cannot repeat a constant, so its domain in `grouping` takes them in instead.
    pub fn new(grouping: &mut Grouping, conditions: &[Vec<(String, Condition)>], rows: &Range<u64>) -> Result<Self> {
        let mut by_column: BTreeMap<usize, Vec<Vec<&Condition>>> = BTreeMap::new();
        for (statement, conditions) in conditions.iter().enumerate() {
            for (name, condition) in conditions {
                let Some(column) = grouping.table.column(name) else { continue };
                let by_statement = by_column.entry(column).or_default();
                by_statement.resize(statement + 1, Vec::new());
                by_statement[statement].push(condition);
            }
        }
        let mut columns = Vec::new();
        for (column, by_statement) in by_column {
            let Some(at) = grouping.group_for_constants(column) else { continue };
            let (group, column_type) = (&grouping.groups[at], &grouping.table.columns[column].column_type);
            let members = group.is_closed.then(|| group.domain.hashes()).transpose()?;
            let is_allowed = |value: &ArrayRef| {
                let is_member =
                    |members: &HashSet<u64>| members.contains(&hash_rows(std::slice::from_ref(value), 1)[0]);
                members.as_ref().is_none_or(is_member) && grouping.has_partition_for(column, value)
            };
            let (usual, mut values, mut parts) = (sample(group, column)?, Vec::new(), Vec::new());
            for conditions in by_statement {
                let start = values.len();
                values.extend(meeting(&conditions, column_type, &usual).into_iter().filter(is_allowed));
                parts.push(start..values.len());
            }
            if values.is_empty() {
                continue;
            }
            let values = batch::concat(&values.iter().collect_vec());
            match group.place {
                None => columns.push(Compared { column, parts, values, is_joined: group.is_joined }),
                Some(place) => include(&mut grouping.groups[at], &values, rows.end.div_ceil(place))?,
            }
        }
        let statements = conditions.len() as u64;
        let sure = (statements * SURE_ROWS).min(statements.max((rows.end - rows.start) / 4));
        Ok(Self { statements, sure_rows: rows.start..rows.start + sure, columns })
    }

    /// Replaces values in `columns`, which hold these `rows`. `generator` gives each row its random numbers.
    pub fn apply(&self, columns: &mut [ArrayRef], rows: &[u64], generator: impl Fn(u64) -> Xoshiro256PlusPlus) {
        if self.columns.is_empty() {
            return;
        }
        let mut serving = Vec::new();
        for (at, row) in rows.iter().enumerate() {
            let (mut random, is_sure) = (generator(*row), self.sure_rows.contains(row));
            if is_sure || random.random_bool(SERVING_SHARE) {
                let turn = if is_sure { row - self.sure_rows.start } else { random.random() };
                serving.push((at, (turn % self.statements) as usize, is_sure, random));
            }
        }
        for compared in &self.columns {
            let mut sources = (0..rows.len()).map(|at| (0, at)).collect_vec();
            for (at, statement, is_sure, random) in &mut serving {
                let part = compared.parts.get(*statement).filter(|part| !Range::is_empty(part));
                if let Some(part) = part.filter(|_| *is_sure || !compared.is_joined) {
                    sources[*at] = (1, random.random_range(part.clone()));
                }
            }
            columns[compared.column] = batch::interleave(&[&columns[compared.column], &compared.values], &sources);
        }
    }
}

/// Makes `values` part of the first `used` of a group's domain, if they are not.
fn include(group: &mut Group, values: &ArrayRef, used: u64) -> Result<()> {
    let used = used.min(group.size) as usize;
    let hashes = hash_rows(std::slice::from_ref(values), values.len());
    let distinct = (0..values.len() as u32).unique_by(|row| hashes[*row as usize]).take(used).collect_vec();
    let wanted: HashSet<u64> = distinct.iter().map(|row| hashes[*row as usize]).collect();
    if !group.domain.begins_with_all(used, &wanted)? {
        let others = group.domain.first_without(used - distinct.len(), &wanted)?;
        group.domain = Domain::Listed(vec![batch::concat(&[&others, &batch::take(values, &distinct)])]);
        group.size = group.domain.size();
    }
    Ok(())
}

/// Values from all over the column's domain, as points on a line. Text has none.
fn sample(group: &Group, column: usize) -> Result<Vec<f64>> {
    let step = group.size.div_ceil(SAMPLED_VALUES).max(1) as usize;
    let columns = group.domain.values((0..group.size).step_by(step).collect(), &[])?;
    let values = &columns[group.columns.iter().position(|held| *held == column).unwrap_or(0)];
    Ok((0..values.len()).filter_map(|row| Value::at(values, row).as_f64()).collect())
}

/// A value as an array of the column's type, if the column can hold it.
fn stored(value: &Value, column_type: &ColumnType) -> Option<ArrayRef> {
    let array = column_type.store(&Value::array(std::slice::from_ref(value), value.sql_type()).ok()?).ok()?;
    // Servers refuse to store 0000-00-00.
    let is_zero_date = Value::at(&array, 0).micros() == Some(calendar::midnight(calendar::ZERO_DATE));
    (array.null_count() == 0 && !is_zero_date).then_some(array)
}

/// Values, each as an array, that meet one statement's conditions on a column.
fn meeting(conditions: &[&Condition], column_type: &ColumnType, usual: &[f64]) -> Vec<ArrayRef> {
    let (mut values, mut lows, mut highs) = (Vec::new(), Vec::new(), Vec::new());
    let point = |bound: &Value| Value::at(&stored(bound, column_type)?, 0).as_f64();
    for condition in conditions {
        match (condition, column_type.ty) {
            (Condition::Equals(value), _) => values.push(value.clone()),
            (Condition::Above(Value::Text(bound)), SqlType::Text) => {
                values.extend([Value::Text(bound.clone()), Value::Text(format!("{bound}0").into())]);
            }
            (Condition::Below(_), SqlType::Text) => {}
            (Condition::Above(bound), _) => lows.extend(point(bound)),
            (Condition::Below(bound), _) => highs.extend(point(bound)),
        }
    }
    let is_time = column_type.ty.is_temporal();
    let reach = |bound: f64| if is_time { OPEN_DAYS } else { (bound.abs() / 10.0).max(10.0) };
    for bounds in lows.into_iter().zip_longest(highs) {
        let ranges = match bounds {
            EitherOrBoth::Both(low, high) if low <= high => vec![(Some(low), Some(high))],
            // As in `x < 5 OR x > 100`.
            apart => vec![(apart.clone().left(), None), (None, apart.right())],
        };
        for (low, high) in ranges {
            let is_inside =
                |point: &&f64| low.is_none_or(|low| low < **point) && high.is_none_or(|high| **point < high);
            let start = low.or(high.map(|high| high - reach(high)));
            let Some((start, end)) = start.zip(high.or(low.map(|low| low + reach(low)))) else { continue };
            if (usual.iter().filter(is_inside).count() as f64) < USUAL_SHARE * usual.len() as f64 {
                let points =
                    (0..RANGE_VALUES).map(|at| start + (end - start) * (f64::from(at) + 0.5) / f64::from(RANGE_VALUES));
                let value = |point: f64| match is_time {
                    true => Value::DateTime((point * calendar::DAY as f64) as i64),
                    false => Value::Double(point),
                };
                values.extend(points.map(value));
            }
        }
    }
    values.iter().filter_map(|value| stored(value, column_type)).collect()
}
