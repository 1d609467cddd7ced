//! Aggregates over frames that move, in time that does not grow with the frames' width.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Float64Array, Int64Array};
use arrow_buffer::NullBuffer;
use arrow_schema::SortOptions;

use crate::batch::{Batch, SortKeys, take_or_null};
use crate::error::{Error, Result};
use crate::plan::node::{AggregateCall, AggregateFunction};
use crate::types::SqlType;
use crate::types::exact::{Units, wide_array};

pub fn aggregate(call: &AggregateCall, rows: &Batch, frames: &[Range<usize>]) -> Result<ArrayRef> {
    let Some(values) = call.argument.as_ref().map(|argument| argument.evaluate(rows)).transpose()? else {
        return Ok(Arc::new(Int64Array::from_iter_values(frames.iter().map(|frame| frame.len() as i64))));
    };
    let present = |row: usize| values.is_valid(row).then_some(row);
    let out_of_range = |name: &str| Error::data(format!("{name} value is out of range in SUM"));
    match (call.function, call.result_type()) {
        (AggregateFunction::Count, _) => {
            let counts = fold(frames, |row| present(row).map(|_| 1), |left, right| left + right);
            Ok(Arc::new(Int64Array::from_iter_values(counts.into_iter().map(Option::unwrap_or_default))))
        }
        (AggregateFunction::Sum, SqlType::Double) => {
            let doubles = values.as_primitive::<Float64Type>();
            let sums = fold(frames, |row| present(row).map(|row| doubles.value(row)), |left, right| left + right);
            if sums.iter().flatten().any(|sum| !sum.is_finite()) {
                return Err(out_of_range("DOUBLE"));
            }
            Ok(Arc::new(Float64Array::from(sums)))
        }
        (AggregateFunction::Sum, ty) => {
            let (units, (least, greatest)) = (Units::of(&values), ty.bounds());
            // A sum that has left the range stays out of it, so that it cannot come back wrong.
            let add = |left: i128, right: i128| match [left, right].iter().all(|it| (least..=greatest).contains(it)) {
                true => left.saturating_add(right),
                false => i128::MAX,
            };
            let sums = fold(frames, |row| present(row).map(|row| units.at(row)), add);
            if sums.iter().flatten().any(|sum| !(least..=greatest).contains(sum)) {
                return Err(out_of_range("DECIMAL"));
            }
            let nulls: NullBuffer = sums.iter().map(Option::is_some).collect();
            Ok(wide_array(ty, sums.into_iter().map(Option::unwrap_or_default).collect(), Some(nulls)))
        }
        (function @ (AggregateFunction::Min | AggregateFunction::Max), _) => {
            let options = SortOptions::new(function == AggregateFunction::Max, false);
            let encoded = SortKeys::new(&[(Arc::clone(&values), options)], rows.rows);
            let best = fold(frames, present, |left, right| std::cmp::min_by_key(left, right, |row| encoded.row(*row)));
            Ok(take_or_null(&values, &best))
        }
        (function, _) => Err(Error::Internal(format!("{function:?} over a moving frame"))),
    }
}

/// Combines the values in each frame; `None` where it has none.
///
/// A frame is cut in two at `cut`. The part after it is a running result. For the part before it, the result from each
/// row up to the cut is kept, so nothing is ever subtracted. When the start passes the cut, the cut moves to the end.
fn fold<S: Copy>(
    frames: &[Range<usize>],
    value: impl Fn(usize) -> Option<S>,
    combine: impl Fn(S, S) -> S,
) -> Vec<Option<S>> {
    let merge = |left: Option<S>, right: Option<S>| match (left, right) {
        (Some(left), Some(right)) => Some(combine(left, right)),
        _ => left.or(right),
    };
    // `up_to_cut[n]` is the result of the `n` rows before the cut.
    let (mut cut, mut up_to_cut, mut after_cut, mut end) = (0, vec![None], None, 0);
    let result = |frame: &Range<usize>| {
        if frame.start > cut || cut - frame.start >= up_to_cut.len() || frame.end < end {
            (cut, after_cut, end) = (frame.end, None, frame.end);
            up_to_cut.truncate(1);
            for row in frame.clone().rev() {
                up_to_cut.push(merge(value(row), up_to_cut[up_to_cut.len() - 1]));
            }
        }
        after_cut = (end..frame.end).map(&value).fold(after_cut, merge);
        end = frame.end;
        merge(up_to_cut[cut - frame.start], after_cut)
    };
    frames.iter().map(result).collect()
}
