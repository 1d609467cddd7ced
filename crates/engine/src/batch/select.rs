//! Picks rows out of arrays.
//!
//! It is done here, by width, so that the default build need not optimise Arrow's kernels for every type that Arrow has.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_schema::DataType;

use super::bits::set_rows;
use super::builder::ColumnBuilder;
use super::lanes::{Lanes, array_of, moved_text};
use super::prefetch::{ROWS_AHEAD, is_cached, prefetch};

/// Rows that are kept in runs of this length, on average, are copied a run at a time.
const LONG_RUN: usize = 16;

/// Appends the values at `rows`. Four at a time, since the compiler does not unroll a loop that checks bounds.
pub fn gather<T: Copy>(into: &mut Vec<T>, values: &[T], rows: &[u32]) {
    let at = |row: &u32| values[*row as usize];
    let (fours, rest) = rows.as_chunks::<4>();
    into.reserve(rows.len());
    if !is_cached(values) {
        let later = &rows[ROWS_AHEAD.min(rows.len())..];
        into.extend(rows.iter().zip(later).map(|(row, later)| {
            prefetch(values, *later as usize);
            at(row)
        }));
        return into.extend(rows[later.len()..].iter().map(at));
    }
    into.extend(fours.iter().flat_map(|[a, b, c, d]| [at(a), at(b), at(c), at(d)]));
    into.extend(rest.iter().map(at));
}

/// The values at `rows`, in that order. Long strings stay in the buffers of `values`.
pub fn take(values: &ArrayRef, rows: &[u32]) -> ArrayRef {
    fn lanes<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
        let mut taken = Vec::with_capacity(rows.len());
        gather(&mut taken, values, rows);
        taken
    }
    let bits = |bits: &BooleanBuffer| BooleanBuffer::collect_bool(rows.len(), |at| bits.value(rows[at] as usize));
    let nulls = values.nulls().filter(|nulls| nulls.null_count() > 0).map(|nulls| NullBuffer::new(bits(nulls.inner())));
    let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
    if let Some(truths) = values.as_boolean_opt() {
        return Arc::new(BooleanArray::new(bits(truths.values()), nulls));
    }
    let taken = match Lanes::of(values) {
        Lanes::Four(values) => Buffer::from_vec(lanes(values, rows)),
        Lanes::Eight(values) => Buffer::from_vec(lanes(values, rows)),
        Lanes::Sixteen(values) => Buffer::from_vec(lanes(values, rows)),
        Lanes::Text(text) => return moved_text(lanes(text.views(), rows), Arc::clone(text.data_buffers()), nulls),
    };
    array_of(values.data_type(), taken, nulls)
}

/// As `take`, with NULL where there is no row.
pub fn take_or_null(values: &ArrayRef, rows: &[Option<usize>]) -> ArrayRef {
    let sources: Vec<_> = rows.iter().map(|row| row.map_or((1, 0), |row| (0, row))).collect();
    interleave(&[values, &arrow_array::new_null_array(values.data_type(), 1)], &sources)
}

/// Arrays of one type, end to end. There must be at least one.
pub fn concat(arrays: &[&ArrayRef]) -> ArrayRef {
    if arrays[0].data_type() == &DataType::Boolean {
        return Arc::new(arrays.iter().flat_map(|array| array.as_boolean()).collect::<BooleanArray>());
    }
    let mut all = ColumnBuilder::new(arrays[0].data_type()).sharing_text();
    all.reserve(arrays.iter().map(|array| array.len()).sum());
    arrays.iter().for_each(|array| all.extend(array, None));
    all.finish()
}

/// For each pair of an array's number and a row in it, that value.
pub fn interleave(arrays: &[&ArrayRef], sources: &[(usize, usize)]) -> ArrayRef {
    let mut starts = vec![0];
    for array in arrays {
        starts.push(starts[starts.len() - 1] + array.len());
    }
    let rows: Vec<u32> = sources.iter().map(|(array, row)| (starts[*array] + row) as u32).collect();
    take(&concat(arrays), &rows)
}

/// The rows that a filter keeps, listed once for all the columns that it is applied to.
pub enum KeptRows {
    Runs { runs: Vec<Range<usize>>, rows: usize, keep: BooleanBuffer },
    Scattered(Vec<u32>),
}

impl KeptRows {
    pub fn new(keep: &BooleanBuffer) -> Self {
        let rows = keep.count_set_bits();
        let run_starts: u32 = keep.bit_chunks().iter_padded().map(|word| (word & !(word << 1)).count_ones()).sum();
        if rows <= LONG_RUN * run_starts as usize {
            return Self::Scattered(set_rows(keep));
        }
        Self::Runs { runs: keep.set_slices().map(|(start, end)| start..end).collect(), rows, keep: keep.clone() }
    }

    pub fn of(&self, values: &ArrayRef) -> ArrayRef {
        fn lanes<T: Copy>(values: &[T], runs: &[Range<usize>], rows: usize) -> Vec<T> {
            let mut kept = Vec::with_capacity(rows);
            runs.iter().for_each(|run| kept.extend_from_slice(&values[run.clone()]));
            kept
        }
        let (runs, rows) = match self {
            Self::Scattered(rows) => return take(values, rows),
            Self::Runs { keep, .. } if values.null_count() > 0 || values.data_type() == &DataType::Boolean => {
                return take(values, &set_rows(keep));
            }
            Self::Runs { runs, rows, .. } => (runs, *rows),
        };
        let kept = match Lanes::of(values) {
            Lanes::Four(values) => Buffer::from_vec(lanes(values, runs, rows)),
            Lanes::Eight(values) => Buffer::from_vec(lanes(values, runs, rows)),
            Lanes::Sixteen(values) => Buffer::from_vec(lanes(values, runs, rows)),
            Lanes::Text(text) => {
                return moved_text(lanes(text.views(), runs, rows), Arc::clone(text.data_buffers()), None);
            }
        };
        array_of(values.data_type(), kept, None)
    }
}
