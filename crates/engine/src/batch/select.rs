//! Picks rows out of arrays. Arrow's own kernels do the same for every type that it has, which takes a minute to compile.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::builder::StringViewBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, StringViewArray, make_array};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, NullBuffer};
use arrow_data::transform::MutableArrayData;
use arrow_data::{ArrayData, ByteView};

use super::lanes::{INLINE_BYTES, Lanes, array_of};

/// Rows that are kept in runs of this length, on average, are copied a run at a time.
const LONG_RUN: usize = 8;

/// The values at `rows`, in that order. Long strings stay in the buffers of `values`.
pub fn take(values: &ArrayRef, rows: &[u32]) -> ArrayRef {
    fn lanes<T: ArrowNativeType>(values: &[T], rows: &[u32]) -> Buffer {
        Buffer::from_vec(rows.iter().map(|row| values[*row as usize]).collect())
    }
    let bits = |bits: &BooleanBuffer| BooleanBuffer::collect_bool(rows.len(), |at| bits.value(rows[at] as usize));
    let nulls = || {
        let nulls = values.nulls().filter(|nulls| nulls.null_count() > 0)?;
        Some(NullBuffer::new(bits(nulls.inner()))).filter(|taken| taken.null_count() > 0)
    };
    if let Some(truths) = values.as_boolean_opt() {
        return Arc::new(BooleanArray::new(bits(truths.values()), nulls()));
    }
    let taken = match Lanes::of(values) {
        Lanes::Four(values) => lanes(values, rows),
        Lanes::Eight(values) => lanes(values, rows),
        Lanes::Sixteen(values) => lanes(values, rows),
        Lanes::Text(text) => return take_text(text, rows),
    };
    array_of(values.data_type(), taken, nulls())
}

/// Through a builder, since an array that is made from bare views checks each string's encoding again.
fn take_text(text: &StringViewArray, rows: &[u32]) -> ArrayRef {
    let mut taken = StringViewBuilder::with_capacity(rows.len());
    for buffer in text.data_buffers().iter() {
        taken.append_block(buffer.clone());
    }
    let (views, nulls) = (text.views(), text.nulls().filter(|nulls| nulls.null_count() > 0));
    for row in rows.iter().map(|row| *row as usize) {
        let ByteView { length, buffer_index, offset, .. } = views[row].into();
        if nulls.is_some_and(|nulls| nulls.is_null(row)) {
            taken.append_null();
        } else if length <= INLINE_BYTES {
            taken.append_value(text.value(row));
        } else {
            taken.try_append_view(buffer_index, offset, length).expect("the view is that of a valid array");
        }
    }
    Arc::new(taken.finish())
}

/// As `take`, with NULL where there is no row.
pub fn take_or_null(values: &ArrayRef, rows: &[Option<usize>]) -> ArrayRef {
    let sources: Vec<_> = rows.iter().map(|row| row.map_or((1, 0), |row| (0, row))).collect();
    interleave(&[values, &arrow_array::new_null_array(values.data_type(), 1)], &sources)
}

/// Arrays of one type, end to end. There must be at least one.
pub fn concat(arrays: &[&ArrayRef]) -> ArrayRef {
    let rows = arrays.iter().map(|array| array.len()).sum();
    copy_runs(arrays, rows, &mut arrays.iter().map(|array| 0..array.len()).enumerate())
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

/// `runs` are pairs of an array's number and rows in it, `rows` in all.
fn copy_runs(arrays: &[&ArrayRef], rows: usize, runs: &mut dyn Iterator<Item = (usize, Range<usize>)>) -> ArrayRef {
    let sources: Vec<ArrayData> = arrays.iter().map(|array| array.to_data()).collect();
    let mut copy = MutableArrayData::new(sources.iter().collect(), false, rows);
    for (array, run) in runs {
        copy.try_extend(array, run.start, run.end).expect("a run lies within its array");
    }
    make_array(copy.freeze())
}

/// The rows that a filter keeps, listed once for all the columns that it is applied to.
pub enum KeptRows {
    Runs { runs: Vec<Range<usize>>, rows: usize },
    Scattered(Vec<u32>),
}

impl KeptRows {
    pub fn new(keep: &BooleanBuffer) -> Self {
        let chunks = keep.bit_chunks();
        let words = || chunks.iter_padded();
        let rows = keep.count_set_bits();
        let run_starts: u32 = words().map(|word| (word & !(word << 1)).count_ones()).sum();
        if rows > LONG_RUN * run_starts as usize {
            return Self::Runs { runs: keep.set_slices().map(|(start, end)| start..end).collect(), rows };
        }
        let mut scattered = Vec::with_capacity(rows);
        for (mut word, first) in words().zip((0..).step_by(64)) {
            while word != 0 {
                scattered.push(first + word.trailing_zeros());
                word &= word - 1;
            }
        }
        Self::Scattered(scattered)
    }

    pub fn of(&self, values: &ArrayRef) -> ArrayRef {
        fn lanes<T: ArrowNativeType>(values: &[T], runs: &[Range<usize>], rows: usize) -> Buffer {
            let mut kept = Vec::with_capacity(rows);
            runs.iter().for_each(|run| kept.extend_from_slice(&values[run.clone()]));
            Buffer::from_vec(kept)
        }
        let (runs, rows) = match self {
            Self::Scattered(rows) => return take(values, rows),
            Self::Runs { runs, rows } => (runs, *rows),
        };
        let is_plain = values.null_count() == 0 && values.as_boolean_opt().is_none();
        let kept = match is_plain.then(|| Lanes::of(values)) {
            Some(Lanes::Four(values)) => lanes(values, runs, rows),
            Some(Lanes::Eight(values)) => lanes(values, runs, rows),
            Some(Lanes::Sixteen(values)) => lanes(values, runs, rows),
            _ => return copy_runs(&[values], rows, &mut runs.iter().map(|run| (0, run.clone()))),
        };
        array_of(values.data_type(), kept, None)
    }
}
