//! Which partition a row belongs to.

use std::cmp::Ordering;

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use hashbrown::HashMap;

use crate::batch::{Batch, ColumnId, Lanes, Purpose, pick_for_rows};
use crate::error::Result;
use crate::expr::Expr;
use crate::types::{ArrayValue, Value};

#[derive(Debug, Clone, PartialEq)]
pub struct Partitioner {
    /// Over `ColumnId(position in the table)`; nearly always bare columns.
    pub keys: Vec<Expr>,
    pub scheme: Scheme,
    /// One for each partition.
    pub names: Vec<String>,
}

/// Values in bounds and lists have the types of the keys.
#[derive(Debug, Clone, PartialEq)]
pub enum Scheme {
    /// One integer key, modulo the partition count.
    Hash,
    Key,
    /// Each partition's exclusive upper bound, one value a key; `None` is MAXVALUE.
    Range(Vec<Vec<Option<Value>>>),
    /// Each partition's key tuples; an empty list is DEFAULT.
    List(Vec<Vec<Vec<Value>>>),
}

/// The partition of a row that fits none.
pub const NO_PARTITION: u32 = u32::MAX;

impl Partitioner {
    pub fn count(&self) -> usize {
        self.names.len()
    }

    /// Each row's partition, from the values of `keys`.
    pub fn locate(&self, keys: &[ArrayRef]) -> Vec<u32> {
        let (rows, count) = (keys[0].len(), self.count());
        let tuple = |row: usize| keys.iter().map(|key| Value::at(key, row)).collect::<Vec<_>>();
        match (&self.scheme, Lanes::of(&keys[0])) {
            (_, Lanes::Four(values)) if let Some(map) = self.number_map(keys) => map.locate(values),
            (_, Lanes::Eight(values)) if let Some(map) = self.number_map(keys) => map.locate(values),
            (Scheme::Hash, Lanes::Eight(values)) => by_remainder(values, &keys[0], count as u64),
            (Scheme::Hash | Scheme::Key, _) => pick_for_rows(Purpose::Partition, keys, rows, count),
            (Scheme::Range(bounds), _) => {
                let place = |row| {
                    let tuple = tuple(row);
                    let first_above = bounds.partition_point(|bound| !is_below(&tuple, bound));
                    if first_above < count { first_above as u32 } else { NO_PARTITION }
                };
                (0..rows).map(place).collect()
            }
            (Scheme::List(lists), _) => {
                let default = lists.iter().position(Vec::is_empty);
                let same = |a: &Value, b: &Value| a == b || a.compare(b) == Some(Ordering::Equal);
                let place = |row| {
                    let tuple = tuple(row);
                    let holds = |listed: &Vec<Value>| listed.iter().zip(&tuple).all(|(a, b)| same(a, b));
                    lists.iter().position(|list| list.iter().any(holds)).or(default).map_or(NO_PARTITION, |p| p as u32)
                };
                (0..rows).map(place).collect()
            }
        }
    }

    /// For RANGE or LIST over one integer or date without NULLs, which nearly all are.
    fn number_map(&self, keys: &[ArrayRef]) -> Option<NumberMap> {
        let [key] = keys else { return None };
        let number = |value: &Value| match (value, key.data_type()) {
            (Value::Int(number), DataType::Int64) | (Value::DateTime(number), DataType::Timestamp(..)) => Some(*number),
            (Value::Date(days), DataType::Date32) => Some(i64::from(*days)),
            _ => None,
        };
        match &self.scheme {
            _ if key.null_count() > 0 || matches!(key.data_type(), DataType::Float64 | DataType::Decimal64(..)) => None,
            // Searching the bounds themselves is quicker than converting them all for a few rows.
            Scheme::Range(bounds) if 16 * key.len() < bounds.len() => None,
            Scheme::Range(bounds) => {
                let finite: Vec<_> = bounds.iter().flat_map(|bound| &bound[0]).map(number).collect::<Option<_>>()?;
                Some(NumberMap::Range { finite, count: self.count() })
            }
            Scheme::List(lists) => {
                let listed = lists.iter().zip(0..).flat_map(|(list, at)| list.iter().map(move |tuple| (&tuple[0], at)));
                let listed = listed.filter(|(value, _)| **value != Value::Null);
                let listed = listed.map(|(value, at)| Some((number(value)?, at))).collect::<Option<_>>()?;
                let default = lists.iter().position(Vec::is_empty).map_or(NO_PARTITION, |at| at as u32);
                Some(NumberMap::List { listed, default })
            }
            Scheme::Hash | Scheme::Key => None,
        }
    }

    /// Each row's partition, for rows with the table's own column ids.
    pub fn locate_rows(&self, rows: &Batch) -> Result<Vec<u32>> {
        Ok(self.locate(&self.keys.iter().map(|key| key.evaluate(rows)).collect::<Result<Vec<_>>>()?))
    }

    pub fn columns(&self) -> impl Iterator<Item = ColumnId> {
        self.keys.iter().flat_map(Expr::columns)
    }
}

enum NumberMap {
    /// `finite` holds the bounds other than MAXVALUE.
    Range {
        finite: Vec<i64>,
        count: usize,
    },
    List {
        listed: HashMap<i64, u32>,
        default: u32,
    },
}

impl NumberMap {
    fn locate(&self, values: &[impl Copy + Into<i64>]) -> Vec<u32> {
        let place = |value: i64| match self {
            Self::Range { finite, count } => {
                let first_above = finite.partition_point(|bound| *bound <= value);
                if first_above < *count { first_above as u32 } else { NO_PARTITION }
            }
            Self::List { listed, default } => *listed.get(&value).unwrap_or(default),
        };
        values.iter().map(|value| place((*value).into())).collect()
    }
}

/// NULL goes where 0 does.
fn by_remainder(values: &[i64], column: &ArrayRef, count: u64) -> Vec<u32> {
    let mut partitions: Vec<u32> = if count.is_power_of_two() {
        values.iter().map(|value| (value.unsigned_abs() & (count - 1)) as u32).collect()
    } else {
        values.iter().map(|value| (value.unsigned_abs() % count) as u32).collect()
    };
    if let Some(nulls) = column.nulls() {
        partitions.iter_mut().zip(nulls).filter(|(_, valid)| !valid).for_each(|(partition, _)| *partition = 0);
    }
    partitions
}

/// NULL is below every bound.
fn is_below(tuple: &[Value], bound: &[Option<Value>]) -> bool {
    let order = |(value, limit): (&Value, &Option<Value>)| {
        limit.as_ref().and_then(|limit| value.compare(limit)).unwrap_or(Ordering::Less)
    };
    tuple.iter().zip(bound).map(order).find(|order| order.is_ne()) == Some(Ordering::Less)
}
