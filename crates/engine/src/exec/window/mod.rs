//! Window functions: a worker gathers its rows, sorts them, and works out each call over the sorted columns.

mod frames;
mod functions;
mod sliding;

use std::sync::Arc;

use arrow_array::ArrayRef;
use itertools::Itertools;

use super::aggregate::of_groups;
use super::meeting::Meeting;
use super::pipeline::{self, Flow, Sink, empty_output, output_ids};
use super::sort::{ORDER_BYTES, first_in_order};
use super::worker::Worker;
use crate::batch::{Batch, BatchBuilder, ColumnId, concat, take};
use crate::error::Result;
use crate::expr::Expr;
use crate::plan::node::{AggregateCall, Node, SortKey};
use crate::plan::window::{Window, WindowFunction};
use frames::runs;

/// Bytes a row for one call: its frame, its state and its result.
const CALL_BYTES: u64 = 48;

pub fn run(node: &Node, window: &Window, worker: &Worker, sink: Sink) -> Result<()> {
    let mut reservation = worker.statement.memory.reservation();
    let row_bytes = ORDER_BYTES + CALL_BYTES * window.calls.len() as u64;
    let mut gathered = BatchBuilder::like(&empty_output(&node.inputs[0]));
    pipeline::run(&node.inputs[0], worker, &mut |batch| {
        gathered.extend(&batch, None);
        reservation.grow_to(2 * gathered.bytes() + row_bytes * gathered.rows() as u64)?;
        Ok(Flow::More)
    })?;

    worker.begin_step(None);
    let mut rows = if window.pooled { gathered.finish() } else { sorted(gathered.finish(), window)? };
    let results = if window.pooled {
        pooled(node, window, &rows, worker)?
    } else {
        let result = |(_, call): &(ColumnId, _)| {
            worker.statement.check()?;
            functions::evaluate(call, &window.sort, &rows)
        };
        window.calls.iter().map(result).try_collect()?
    };
    for ((id, _), result) in window.calls.iter().zip(results) {
        rows = rows.with(*id, result);
    }
    worker.begin_step(None);
    pipeline::emit(&rows.project(&output_ids(node))?, worker, sink).map(drop)
}

fn sorted(rows: Batch, window: &Window) -> Result<Batch> {
    let mut order = first_in_order(&rows, &window.sort, usize::MAX)?;
    if window.depends_on_ties() {
        break_ties(&rows, &window.sort, &mut order)?;
    }
    rows.take(&order)
}

/// Orders the rows that tie by their other columns. Left as they arrived, they would be numbered differently at each
/// DOP, and a sweep would take that for a wrong result.
fn break_ties(rows: &Batch, sort: &[SortKey], order: &mut [u32]) -> Result<()> {
    let sorted_by: Arc<[ColumnId]> = sort.iter().map(|key| key.column).collect();
    let others = rows.ids.iter().filter(|id| !sorted_by.contains(id)).map(|id| SortKey::ascending(*id));
    let keys = sort.iter().cloned().chain(others).collect_vec();
    if keys.len() == sort.len() {
        return Ok(());
    }
    let ties = runs(&rows.project(&sorted_by)?.take(order)?, sort)?.into_iter().filter(|run| run.len() > 1);
    let places = ties.flatten().collect_vec();
    let tied = places.iter().map(|place| order[*place]).collect_vec();
    for (place, position) in places.into_iter().zip(first_in_order(&rows.take(&tied)?, &keys, usize::MAX)?) {
        order[place] = tied[position as usize];
    }
    Ok(())
}

/// Aggregates of the rows of all workers: each brings the result for its own rows, and all get the combined one.
fn pooled(node: &Node, window: &Window, rows: &Batch, worker: &Worker) -> Result<Vec<ArrayRef>> {
    let calls = window.calls.iter().filter_map(|(_, call)| match &call.function {
        WindowFunction::Aggregate(aggregate) => Some(aggregate),
        _ => None,
    });
    let (calls, one_group) = (calls.collect_vec(), vec![0; rows.rows]);
    let own = calls.iter().map(|call| of_groups(call, rows, &one_group, 1)).try_collect()?;

    let meeting = worker.statement.shared_by(node, Meeting::<Vec<ArrayRef>, Vec<ArrayRef>>::default);
    meeting.bring(own, worker.dop, |parts| {
        let combine = |(position, call): (usize, &&AggregateCall)| {
            let partials = concat(&parts.iter().map(|part| &part[position]).collect_vec());
            let partial = Expr::column(ColumnId(0), call.result_type());
            let combining = AggregateCall::new(call.function.combining(), Some(partial), false);
            of_groups(&combining, &Batch::positional(vec![partials], parts.len()), &vec![0; parts.len()], 1)
        };
        calls.iter().enumerate().map(combine).collect()
    })?;
    Ok(meeting.wait(worker)?.iter().map(|total| take(total, &one_group)).collect())
}
