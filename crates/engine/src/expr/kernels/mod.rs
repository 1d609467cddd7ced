//! Loops over whole arrays. An array of one value stands for every row, and a NULL slot may hold anything.

pub mod arithmetic;
pub mod compare;
pub mod interval;
pub mod like;
pub mod round;
pub mod set;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StringViewArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};

use crate::batch::{bits_of_pairs, bits_where, take};
use crate::error::Result;

/// Three-valued logic as bitmaps.
pub struct Truth {
    pub yes: BooleanBuffer,
    pub unknown: Option<BooleanBuffer>,
}

impl Truth {
    pub fn of(array: &ArrayRef, rows: usize) -> Self {
        let values = spread(array.as_boolean().values(), rows);
        match array.nulls().map(|valid| spread(valid.inner(), rows)) {
            Some(valid) => Self { yes: &values & &valid, unknown: Some(!&valid) },
            None => Self { yes: values, unknown: None },
        }
    }

    pub fn no(&self) -> BooleanBuffer {
        self.unknown.as_ref().map_or_else(|| !&self.yes, |unknown| !&(&self.yes | unknown))
    }
}

fn spread(bits: &BooleanBuffer, rows: usize) -> BooleanBuffer {
    match bits.len() == rows {
        true => bits.clone(),
        false if bits.value(0) => BooleanBuffer::new_set(rows),
        false => BooleanBuffer::new_unset(rows),
    }
}

pub fn expand(values: ArrayRef, rows: usize) -> Result<ArrayRef> {
    if values.len() == rows { Ok(values) } else { Ok(take(&values, &vec![0; rows])) }
}

pub fn null_rows(values: &ArrayRef, rows: usize) -> BooleanBuffer {
    values.nulls().map_or_else(|| BooleanBuffer::new_unset(rows), |valid| !&spread(valid.inner(), rows))
}

/// The length of a result, and the rows in which no argument is NULL.
pub fn extent(arguments: &[ArrayRef]) -> (usize, Option<NullBuffer>) {
    let rows = arguments.iter().map(|argument| argument.len()).max().unwrap_or(1);
    let with_nulls = arguments.iter().filter_map(|argument| argument.nulls()).filter(|valid| valid.null_count() > 0);
    (rows, with_nulls.map(|valid| spread(valid.inner(), rows)).reduce(|all, more| &all & &more).map(NullBuffer::new))
}

/// Calls `value_at` for each row in which no argument is NULL; the others are NULL.
pub fn each_row<T>(
    arguments: &[ArrayRef],
    mut value_at: impl FnMut(usize) -> Result<Option<T>>,
) -> Result<Vec<Option<T>>> {
    let (rows, valid) = extent(arguments);
    let mut values = Vec::with_capacity(rows);
    for row in 0..rows {
        values.push(if valid.as_ref().is_none_or(|valid| valid.is_valid(row)) { value_at(row)? } else { None });
    }
    Ok(values)
}

#[inline]
pub fn at<T: Copy>(values: &[T], row: usize) -> T {
    values[row.min(values.len() - 1)]
}

#[inline]
pub fn text_at(texts: &StringViewArray, row: usize) -> &str {
    texts.value(row.min(texts.len() - 1))
}

/// Combines two arrays, and says whether `combine` flagged any row. No branch in the loop, so that it vectorises.
#[inline]
fn zip_flagged<A: Copy, B: Copy, T>(left: &[A], right: &[B], combine: impl Fn(A, B) -> (T, bool)) -> (Vec<T>, bool) {
    #[inline]
    fn collect<T>(results: impl ExactSizeIterator<Item = (T, bool)>) -> (Vec<T>, bool) {
        let mut flagged = false;
        let unflagged = |(value, flag): (T, bool)| {
            flagged |= flag;
            value
        };
        let values = results.map(unflagged).collect();
        (values, flagged)
    }
    match (left, right) {
        (&[left], _) => collect(right.iter().map(|right| combine(left, *right))),
        (_, &[right]) => collect(left.iter().map(|left| combine(*left, right))),
        _ => collect(left.iter().zip(right).map(|(left, right)| combine(*left, *right))),
    }
}

/// The rows for which `test` holds.
#[inline]
fn zip_bits<T: Copy>(left: &[T], right: &[T], test: impl Fn(T, T) -> bool) -> BooleanBuffer {
    match (left, right) {
        (_, &[right]) => bits_where(left, |left| test(left, right)),
        (&[left], _) => bits_where(right, |right| test(left, right)),
        _ => bits_of_pairs(left, right, test),
    }
}
