//! The result of one window function for each of the sorted rows.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array};
use itertools::Itertools;

use super::frames::{RowPlace, each_place, frames, runs};
use super::sliding;
use crate::batch::{Batch, take, take_or_null};
use crate::error::Result;
use crate::exec::aggregate::of_groups;
use crate::plan::node::SortKey;
use crate::plan::window::{WindowCall, WindowFrame, WindowFunction};

pub fn evaluate(call: &WindowCall, sort: &[SortKey], rows: &Batch) -> Result<ArrayRef> {
    let (partitions, peer_runs) = (runs(rows, &sort[..call.partition_keys])?, runs(rows, &sort[..call.peer_keys])?);
    let from_one = |count: &dyn Fn(RowPlace) -> usize| -> ArrayRef {
        Arc::new(Int64Array::from(each_place(&partitions, &peer_runs, |place| count(place) as i64 + 1)))
    };
    let share = |parts: fn(RowPlace) -> (usize, usize)| -> ArrayRef {
        let quotient = |(part, whole): (usize, usize)| part as f64 / whole.max(1) as f64;
        Arc::new(Float64Array::from(each_place(&partitions, &peer_runs, |place| quotient(parts(place)))))
    };
    Ok(match &call.function {
        WindowFunction::RowNumber => from_one(&|place| place.row - place.partition.start),
        WindowFunction::Rank => from_one(&|place| place.peers.start - place.partition.start),
        WindowFunction::DenseRank => from_one(&|place| place.earlier_peer_runs),
        WindowFunction::Ntile(tiles) => {
            from_one(&|place| tile(place.row - place.partition.start, place.partition.len(), *tiles))
        }
        WindowFunction::PercentRank => {
            share(|place| (place.peers.start - place.partition.start, place.partition.len() - 1))
        }
        WindowFunction::CumeDist => share(|place| (place.peers.end - place.partition.start, place.partition.len())),
        WindowFunction::Pick { value, nth, from_last, skips_nulls } => {
            let frames = frames(&call.frame, rows, &partitions, &peer_runs)?;
            pick(&value.evaluate(rows)?, frames, *nth, *from_last, *skips_nulls)
        }
        WindowFunction::Aggregate(aggregate) if call.frame == WindowFrame::WHOLE => {
            let groups = partitions.iter().zip(0..).flat_map(|(rows, group)| std::iter::repeat_n(group, rows.len()));
            let groups = groups.collect_vec();
            take(&of_groups(aggregate, rows, &groups, partitions.len())?, &groups)
        }
        WindowFunction::Aggregate(aggregate) => {
            sliding::aggregate(aggregate, rows, &frames(&call.frame, rows, &partitions, &peer_runs)?)?
        }
    })
}

/// The tile of the row at `position`, from 0. Where the rows do not divide evenly, the first tiles get one more.
fn tile(position: usize, rows: usize, tiles: usize) -> usize {
    let (size, larger_tiles) = (rows / tiles, rows % tiles);
    match position.checked_sub(larger_tiles * (size + 1)) {
        Some(beyond) => larger_tiles + beyond / size,
        None => position / (size + 1),
    }
}

fn pick(values: &ArrayRef, frames: Vec<Range<usize>>, nth: usize, from_last: bool, skips_nulls: bool) -> ArrayRef {
    let choose = |mut range: Range<usize>| if from_last { range.nth_back(nth - 1) } else { range.nth(nth - 1) };
    let chosen: Vec<Option<usize>> = match values.nulls().filter(|_| skips_nulls) {
        None => frames.into_iter().map(choose).collect(),
        Some(nulls) => {
            let valid = nulls.valid_indices().collect_vec();
            let valid_before = |row: usize| valid.partition_point(|valid| *valid < row);
            let among_valid = |frame: Range<usize>| choose(valid_before(frame.start)..valid_before(frame.end));
            frames.into_iter().map(|frame| among_valid(frame).map(|position| valid[position])).collect()
        }
    };
    take_or_null(values, &chosen)
}
