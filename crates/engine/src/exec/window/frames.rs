//! Where partitions, peers and frames begin and end among sorted rows.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_schema::SortOptions;
use itertools::Itertools;

use crate::batch::{Batch, SortKeys, concat, mark_unequal};
use crate::error::Result;
use crate::plan::node::SortKey;
use crate::plan::window::{FrameEdge, WindowFrame};

/// The stretches of neighbouring rows that agree on the keys.
pub fn runs(rows: &Batch, keys: &[SortKey]) -> Result<Vec<Range<usize>>> {
    let mut begins_run = vec![false; rows.rows];
    let Some((first, later)) = begins_run.split_first_mut() else { return Ok(Vec::new()) };
    *first = true;
    for key in keys {
        let column = rows.column(key.column)?;
        mark_unequal(column, column, (1..rows.rows).map(|row| (row - 1, row)), later);
    }
    let starts = begins_run.into_iter().positions(|begins| begins).chain([rows.rows]);
    Ok(starts.tuple_windows().map(|(start, end)| start..end).collect())
}

/// One row's place among the sorted rows.
pub struct RowPlace<'a> {
    pub row: usize,
    pub partition: &'a Range<usize>,
    pub peers: &'a Range<usize>,
    /// How many runs of peers come before its own in the partition.
    pub earlier_peer_runs: usize,
}

/// Maps each row's place, in order.
pub fn each_place<T>(
    partitions: &[Range<usize>],
    peer_runs: &[Range<usize>],
    mut map: impl FnMut(RowPlace) -> T,
) -> Vec<T> {
    let (mut mapped, mut peer_runs) =
        (Vec::with_capacity(partitions.last().map_or(0, |last| last.end)), peer_runs.iter());
    for partition in partitions {
        for (earlier_peer_runs, peers) in peer_runs.take_while_ref(|peers| peers.end <= partition.end).enumerate() {
            mapped.extend(peers.clone().map(|row| map(RowPlace { row, partition, peers, earlier_peer_runs })));
        }
    }
    mapped
}

/// Each row's frame.
pub fn frames(
    frame: &WindowFrame,
    rows: &Batch,
    partitions: &[Range<usize>],
    peer_runs: &[Range<usize>],
) -> Result<Vec<Range<usize>>> {
    let edges = |edge: &FrameEdge, is_end: bool| -> Result<Vec<usize>> {
        let side = |range: &Range<usize>| if is_end { range.end } else { range.start };
        Ok(match edge {
            FrameEdge::Unbounded => each_place(partitions, peer_runs, |place| side(place.partition)),
            FrameEdge::Peers => each_place(partitions, peer_runs, |place| side(place.peers)),
            FrameEdge::Rows(offset) => each_place(partitions, peer_runs, |RowPlace { row, partition, .. }| {
                let moved = (row + usize::from(is_end)).saturating_add_signed(*offset as isize);
                moved.clamp(partition.start, partition.end)
            }),
            FrameEdge::Range { key, limit, descending, nulls_first, preceding } => {
                let values = [key.evaluate(rows)?, limit.evaluate(rows)?];
                let options = SortOptions::new(*descending, *nulls_first);
                range_edges(&values, options, *preceding, is_end, partitions)
            }
        })
    };
    let (starts, ends) = (edges(&frame.start, false)?, edges(&frame.end, true)?);
    Ok(starts.into_iter().zip(ends).map(|(start, end)| start..end.max(start)).collect())
}

/// For each row, the first row whose key reaches its limit or, for an end, passes it.
fn range_edges(
    [keys, limits]: &[ArrayRef; 2],
    options: SortOptions,
    preceding: bool,
    is_end: bool,
    partitions: &[Range<usize>],
) -> Vec<usize> {
    let encoded = SortKeys::new(&[(concat(&[keys, limits]), options)], 2 * keys.len());
    let is_before_edge = |candidate: usize, row: usize| {
        // A date that is moved off the calendar is NULL, and stands for a limit beyond all dates.
        if limits.is_null(row) && keys.is_valid(row) {
            return if keys.is_null(candidate) { options.nulls_first } else { !preceding };
        }
        let order = encoded.row(candidate).cmp(encoded.row(keys.len() + row));
        if is_end { order.is_le() } else { order.is_lt() }
    };
    let mut edges = Vec::with_capacity(keys.len());
    for partition in partitions {
        let mut edge = partition.start;
        for row in partition.clone() {
            while edge < partition.end && is_before_edge(edge, row) {
                edge += 1;
            }
            // Limits can step back: a month after January 31 at noon is before a month after January 30 at night.
            while edge > partition.start && !is_before_edge(edge - 1, row) {
                edge -= 1;
            }
            edges.push(edge);
        }
    }
    edges
}
