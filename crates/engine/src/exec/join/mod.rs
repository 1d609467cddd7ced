//! Hash joins of every kind.

mod filter;
mod probe;
mod ranks;
mod table;

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::NullBuffer;

use super::meeting::Meeting;
use super::memory::Reservation;
use super::pipeline::{self, Flow, Sink, empty_output, evaluate};
use super::worker::Worker;
use crate::batch::{Batch, BatchBuilder, all_valid};
use crate::error::{Error, Result};
use crate::plan::node::{Exchange, Join, Node, Op, Route};
pub use filter::AppliedFilter;
use probe::Probe;
use table::JoinTable;

pub fn run(node: &Node, join: &Join, worker: &Worker, sink: Sink) -> Result<()> {
    let mut reservation = worker.statement.memory.reservation();
    let table = build(node, join, worker, &mut reservation)?;
    let mut probe = Probe::new(node, join, &table, worker);
    pipeline::run(&node.inputs[1], worker, &mut |batch| probe.push(&batch, sink))?;
    probe.finish(sink)
}

fn build(node: &Node, join: &Join, worker: &Worker, reservation: &mut Reservation) -> Result<Arc<JoinTable>> {
    let input = &node.inputs[0];
    let mut batches = Vec::new();
    pipeline::run(input, worker, &mut |batch| {
        // The rows are held twice while they are copied into one batch.
        reservation.grow(2 * batch.bytes() + JoinTable::overhead_bytes(batch.rows))?;
        batches.push(batch);
        Ok(Flow::More)
    })?;
    worker.begin_step(None);
    let make = |batches: Vec<Batch>, contributors: usize| {
        let rows = concatenate(&empty_output(input), batches)?;
        let keys = evaluate(join.keys.iter().map(|key| &key.build), &rows)?;
        for filter in &join.filters {
            filter::contribute(filter.id, &keys[filter.key], contributors, worker)?;
        }
        let valid = matchable(join, &keys);
        Ok(JoinTable::new(rows, keys, valid.as_ref(), join.keys.iter().any(|key| key.nulls_match)))
    };
    if !join.shared {
        return make(batches, if is_broadcast(input) { 1 } else { worker.dop }).map(Arc::new);
    }
    let meeting = worker.statement.shared_by(node, Meeting::<Vec<Batch>, JoinTable>::default);
    meeting.bring(batches, worker.dop, |parts| make(parts.concat(), 1))?;
    meeting.wait(worker)
}

fn concatenate(empty: &Batch, batches: Vec<Batch>) -> Result<Batch> {
    let count: usize = batches.iter().map(|batch| batch.rows).sum();
    if count >= 1 << 30 {
        return Err(Error::unsupported("a hash table of more than a billion rows"));
    }
    let mut rows = BatchBuilder::like(empty);
    rows.reserve(count);
    batches.into_iter().for_each(|batch| rows.extend(&batch, None));
    Ok(rows.finish())
}

/// Whether every worker gets all the node's rows.
fn is_broadcast(node: &Node) -> bool {
    match &node.op {
        Op::Exchange(Exchange { route, .. }) => matches!(route, Route::Broadcast),
        Op::Filter(_) | Op::Project(_) => is_broadcast(&node.inputs[0]),
        _ => false,
    }
}

/// The rows with no NULL in a key that NULL cannot match; `None` when that is all of them.
fn matchable(join: &Join, keys: &[ArrayRef]) -> Option<NullBuffer> {
    let strict = keys.iter().zip(&join.keys).filter(|(_, key)| !key.nulls_match);
    all_valid(&strict.map(|(column, _)| Arc::clone(column)).collect::<Vec<_>>())
}
