//! Picks rows out of arrays.
//!
//! Numbers and dates are moved here, so that the default build need not optimise Arrow's kernels for every type that
//! Arrow has. Text goes through those kernels: only they can move it without checking its encoding again.

use std::ops::Range;

use arrow_array::{Array, ArrayRef, BooleanArray, UInt32Array};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, NullBuffer};
use arrow_schema::DataType;

use super::lanes::{Lanes, array_of};

/// Rows that are kept in runs of this length, on average, are copied a run at a time.
const LONG_RUN: usize = 8;

/// `None` for text and truth values.
fn fixed_lanes(values: &ArrayRef) -> Option<Lanes<'_>> {
    (!matches!(values.data_type(), DataType::Boolean | DataType::Utf8View)).then(|| Lanes::of(values))
}

/// The values at `rows`, in that order. Long strings stay in the buffers of `values`.
pub fn take(values: &ArrayRef, rows: &[u32]) -> ArrayRef {
    /// Four at a time, since the compiler does not unroll a loop that checks bounds.
    fn lanes<T: ArrowNativeType>(values: &[T], rows: &[u32]) -> Buffer {
        let at = |row: &u32| values[*row as usize];
        let (fours, rest) = rows.as_chunks::<4>();
        let mut taken = Vec::with_capacity(rows.len().div_ceil(4));
        taken.extend(fours.iter().map(|[a, b, c, d]| [at(a), at(b), at(c), at(d)]));
        let mut taken = taken.into_flattened();
        taken.extend(rest.iter().map(at));
        Buffer::from_vec(taken)
    }
    let taken = match fixed_lanes(values) {
        Some(Lanes::Four(values)) => lanes(values, rows),
        Some(Lanes::Eight(values)) => lanes(values, rows),
        Some(Lanes::Sixteen(values)) => lanes(values, rows),
        _ => {
            let taken = arrow_select::take::take(values, &UInt32Array::from(rows.to_vec()), None);
            return taken.expect("Arrow takes text and truth values");
        }
    };
    let nulls = values
        .nulls()
        .filter(|nulls| nulls.null_count() > 0)
        .map(|nulls| NullBuffer::new(BooleanBuffer::collect_bool(rows.len(), |at| nulls.is_valid(rows[at] as usize))));
    array_of(values.data_type(), taken, nulls.filter(|nulls| nulls.null_count() > 0))
}

/// As `take`, with NULL where there is no row.
pub fn take_or_null(values: &ArrayRef, rows: &[Option<usize>]) -> ArrayRef {
    let sources: Vec<_> = rows.iter().map(|row| row.map_or((1, 0), |row| (0, row))).collect();
    interleave(&[values, &arrow_array::new_null_array(values.data_type(), 1)], &sources)
}

/// Arrays of one type, end to end. There must be at least one.
pub fn concat(arrays: &[&ArrayRef]) -> ArrayRef {
    let arrays: Vec<&dyn Array> = arrays.iter().map(|array| &***array).collect();
    arrow_select::concat::concat(&arrays).expect("the arrays have one type")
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
    Runs { runs: Vec<Range<usize>>, rows: usize, keep: BooleanArray },
    Scattered(Vec<u32>),
}

impl KeptRows {
    pub fn new(keep: &BooleanBuffer) -> Self {
        let chunks = keep.bit_chunks();
        let words = || chunks.iter_padded();
        let rows = keep.count_set_bits();
        let run_starts: u32 = words().map(|word| (word & !(word << 1)).count_ones()).sum();
        if rows > LONG_RUN * run_starts as usize {
            return Self::Runs {
                runs: keep.set_slices().map(|(start, end)| start..end).collect(),
                rows,
                keep: keep.clone().into(),
            };
        }
        let mut scattered = Vec::with_capacity(rows);
        for (mut word, first) in words().zip((0..).step_by(64)) {
            scattered.extend((0..word.count_ones()).map(|_| {
                let lowest = word.trailing_zeros();
                word &= word - 1;
                first + lowest
            }));
        }
        Self::Scattered(scattered)
    }

    pub fn of(&self, values: &ArrayRef) -> ArrayRef {
        fn lanes<T: ArrowNativeType>(values: &[T], runs: &[Range<usize>], rows: usize) -> Buffer {
            let mut kept = Vec::with_capacity(rows);
            runs.iter().for_each(|run| kept.extend_from_slice(&values[run.clone()]));
            Buffer::from_vec(kept)
        }
        let (runs, rows, keep) = match self {
            Self::Scattered(rows) => return take(values, rows),
            Self::Runs { runs, rows, keep } => (runs, *rows, keep),
        };
        let kept = match fixed_lanes(values).filter(|_| values.null_count() == 0) {
            Some(Lanes::Four(values)) => lanes(values, runs, rows),
            Some(Lanes::Eight(values)) => lanes(values, runs, rows),
            Some(Lanes::Sixteen(values)) => lanes(values, runs, rows),
            _ => return arrow_select::filter::filter(values, keep).expect("the filter has a bit for each row"),
        };
        array_of(values.data_type(), kept, None)
    }
}
