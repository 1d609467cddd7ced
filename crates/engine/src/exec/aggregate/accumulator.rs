//! The running value of one aggregate function for every group.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, Int64Array, StringViewArray};
use arrow_buffer::{Buffer, NullBuffer};
use arrow_schema::DataType;

use crate::batch::{Buckets, Lanes, array_of};
use crate::error::{Error, Result};
use crate::plan::node::AggregateFunction;

/// Which group each row of a batch is in.
#[derive(Clone, Copy)]
pub enum Membership<'a> {
    /// There are no keys.
    All(usize),
    /// With few groups, each is folded in a register; row by row, every addition would wait for the last one's store.
    /// Rows in a bucket past that many groups are left out.
    Few(&'a Buckets, usize),
    Many(&'a [u32]),
}

impl Membership<'_> {
    #[inline(always)]
    fn fold<S: Copy, V: Copy>(self, states: &mut [S], values: &[V], mut step: impl FnMut(S, V) -> S) {
        match self {
            Self::All(_) => states[0] = values.iter().fold(states[0], |state, value| step(state, *value)),
            Self::Few(buckets, count) => {
                for (group, state) in states.iter_mut().enumerate().take(count) {
                    let (fours, rest) = buckets.rows_for(group).as_chunks::<4>();
                    let mut next = |state, row: &u32| step(state, values[*row as usize]);
                    let folded = fours.iter().fold(*state, |state, four| four.iter().fold(state, &mut next));
                    *state = rest.iter().fold(folded, next);
                }
            }
            Self::Many(groups) => {
                for (group, value) in groups.iter().zip(values) {
                    states[*group as usize] = step(states[*group as usize], *value);
                }
            }
        }
    }

    fn count(self, counts: &mut [i64]) {
        match self {
            Self::All(rows) => counts[0] += rows as i64,
            Self::Few(buckets, count) => {
                (0..count).for_each(|group| counts[group] += buckets.rows_for(group).len() as i64)
            }
            Self::Many(groups) => groups.iter().for_each(|group| counts[*group as usize] += 1),
        }
    }

    fn for_each(self, mut visit: impl FnMut(usize, usize)) {
        match self {
            Self::All(rows) => (0..rows).for_each(|row| visit(0, row)),
            Self::Few(buckets, count) => {
                (0..count).for_each(|group| buckets.rows_for(group).iter().for_each(|row| visit(group, *row as usize)));
            }
            Self::Many(groups) => groups.iter().enumerate().for_each(|(row, group)| visit(*group as usize, row)),
        }
    }
}

pub struct Accumulator {
    function: AggregateFunction,
    result: DataType,
    states: States,
    /// How many values each group has had.
    counts: Vec<i64>,
}

enum States {
    None,
    Narrow(Vec<i64>),
    Wide(Vec<i128>),
    Double(Vec<f64>),
    /// With the bytes of all strings ever kept.
    Text(Vec<Option<String>>, usize),
}

impl Accumulator {
    pub fn new(function: AggregateFunction, result: DataType) -> Self {
        let states = match (function, &result) {
            (AggregateFunction::Count, _) => States::None,
            (_, DataType::Float64) => States::Double(Vec::new()),
            (_, DataType::Utf8View) => States::Text(Vec::new(), 0),
            (AggregateFunction::Sum, _) | (_, DataType::Decimal128(..)) => States::Wide(Vec::new()),
            _ => States::Narrow(Vec::new()),
        };
        Self { function, result, states, counts: Vec::new() }
    }

    pub fn grow(&mut self, groups: usize) {
        fn start<T>(function: AggregateFunction, least: T, zero: T, greatest: T) -> T {
            match function {
                AggregateFunction::Min => greatest,
                AggregateFunction::Max => least,
                _ => zero,
            }
        }
        self.counts.resize(groups, 0);
        match &mut self.states {
            States::None => {}
            States::Narrow(states) => states.resize(groups, start(self.function, i64::MIN, 0, i64::MAX)),
            States::Wide(states) => states.resize(groups, start(self.function, i128::MIN, 0, i128::MAX)),
            States::Double(states) => states.resize(groups, start(self.function, f64::MIN, 0.0, f64::MAX)),
            States::Text(states, _) => states.resize(groups, None),
        }
    }

    /// `values` has no NULLs, and is `None` for `COUNT(*)`.
    pub fn update(&mut self, members: Membership, values: Option<&ArrayRef>) -> Result<()> {
        use AggregateFunction::{CountSum, Max, Min, Sum};
        members.count(&mut self.counts);
        let Some(values) = values else { return Ok(()) };
        let double = |bits: i64| f64::from_bits(bits as u64);
        let mut overflowed = false;
        match (self.function, &mut self.states, Lanes::of(values)) {
            (_, States::None, _) => {}
            (Sum, States::Wide(sums), Lanes::Eight(values)) => members.fold(sums, values, |s, v| s + i128::from(v)),
            (Sum, States::Wide(sums), Lanes::Sixteen(values)) => members.fold(sums, values, |sum: i128, value| {
                let (sum, wrapped) = sum.overflowing_add(value);
                overflowed |= wrapped;
                sum
            }),
            (Sum, States::Double(sums), Lanes::Eight(bits)) => members.fold(sums, bits, |sum, v| sum + double(v)),
            (CountSum, States::Narrow(sums), Lanes::Eight(values)) => members.fold(sums, values, i64::saturating_add),
            (Min, States::Narrow(least), Lanes::Four(values)) => members.fold(least, values, |s, v| s.min(v.into())),
            (Max, States::Narrow(most), Lanes::Four(values)) => members.fold(most, values, |s, v| s.max(v.into())),
            (Min, States::Narrow(least), Lanes::Eight(values)) => members.fold(least, values, i64::min),
            (Max, States::Narrow(most), Lanes::Eight(values)) => members.fold(most, values, i64::max),
            (Min, States::Wide(least), Lanes::Sixteen(values)) => members.fold(least, values, i128::min),
            (Max, States::Wide(most), Lanes::Sixteen(values)) => members.fold(most, values, i128::max),
            (Min, States::Double(least), Lanes::Eight(bits)) => members.fold(least, bits, |s, v| s.min(double(v))),
            (Max, States::Double(most), Lanes::Eight(bits)) => members.fold(most, bits, |s, v| s.max(double(v))),
            (function, States::Text(best, bytes), Lanes::Text(text)) => members.for_each(|group, row| {
                let value = text.value(row);
                if best[group].as_deref().is_none_or(|best| if function == Min { value < best } else { value > best }) {
                    *bytes += value.len().saturating_sub(best[group].as_ref().map_or(0, String::len));
                    best[group] = Some(value.to_owned());
                }
            }),
            (function, ..) => return Err(Error::Internal(format!("{function:?} of {}", values.data_type()))),
        }
        if overflowed { Err(out_of_range("DECIMAL")) } else { Ok(()) }
    }

    pub fn bytes(&self) -> u64 {
        let text = if let States::Text(_, bytes) = self.states { bytes } else { 0 };
        (self.counts.capacity() * 32 + text) as u64
    }

    pub fn finish(self) -> Result<ArrayRef> {
        let valued = || self.counts.iter().map(|count| *count > 0);
        let nulls = (self.function != AggregateFunction::CountSum && self.counts.contains(&0))
            .then(|| valued().collect::<NullBuffer>());
        let values = match self.states {
            States::None => return Ok(Arc::new(Int64Array::from(self.counts))),
            States::Text(best, _) => return Ok(Arc::new(StringViewArray::from(best))),
            States::Narrow(states) if self.result == DataType::Date32 => {
                Buffer::from_vec(states.into_iter().map(|day| day as i32).collect::<Vec<_>>())
            }
            States::Narrow(states) => Buffer::from_vec(zero_unless(states, valued())),
            States::Wide(states) => {
                let states = zero_unless(states, valued());
                if states.iter().any(|value| value.unsigned_abs() >= 10u128.pow(38)) {
                    return Err(out_of_range("DECIMAL"));
                }
                Buffer::from_vec(states)
            }
            States::Double(states) if states.iter().all(|value| value.is_finite()) => Buffer::from_vec(states),
            States::Double(_) => return Err(out_of_range("DOUBLE")),
        };
        Ok(array_of(&self.result, values, nulls))
    }
}

fn zero_unless<T: Default>(states: Vec<T>, valued: impl Iterator<Item = bool>) -> Vec<T> {
    states.into_iter().zip(valued).map(|(state, valued)| if valued { state } else { T::default() }).collect()
}

fn out_of_range(type_name: &str) -> Error {
    Error::data(format!("{type_name} value is out of range in SUM"))
}
