//! Loops over whole arrays. An array of one value stands for every row, and a NULL slot may hold anything.

pub mod arithmetic;
pub mod compare;
pub mod interval;
pub mod like;
pub mod round;
pub mod set;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StringViewArray};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};

use crate::batch::take;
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

/// The rows for which `test` holds. Tests fill bytes, which vectorises, and a multiplication packs eight into bits.
#[inline]
fn zip_bits<T: Copy>(left: &[T], right: &[T], test: impl Fn(T, T) -> bool) -> BooleanBuffer {
    #[inline]
    fn word(tests: impl Iterator<Item = bool>) -> u64 {
        const GATHER_LOW_BITS: u64 = 0x0102_0408_1020_4080;
        let mut bytes = [0; 64];
        bytes.iter_mut().zip(tests).for_each(|(byte, test)| *byte = u8::from(test));
        let pack = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(GATHER_LOW_BITS) >> 56;
        bytes.as_chunks().0.iter().rev().fold(0, |word, eight| word << 8 | pack(eight)).to_le()
    }
    let words: Vec<u64> = match (left, right) {
        (_, &[right]) => left.chunks(64).map(|left| word(left.iter().map(|left| test(*left, right)))).collect(),
        (&[left], _) => right.chunks(64).map(|right| word(right.iter().map(|right| test(left, *right)))).collect(),
        _ => (left.chunks(64).zip(right.chunks(64)))
            .map(|(left, right)| word(left.iter().zip(right).map(|(left, right)| test(*left, *right))))
            .collect(),
    };
    BooleanBuffer::new(Buffer::from_vec(words), 0, left.len().max(right.len()))
}
