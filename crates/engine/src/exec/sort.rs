//! ORDER BY, with or without a limit.

use arrow_schema::SortOptions;

use super::pipeline::{self, Flow, Sink, empty_output, output_ids};
use super::worker::Worker;
use crate::batch::{BATCH_ROWS, Batch, BatchBuilder, SortKeys};
use crate::error::Result;
use crate::plan::node::{Node, SortKey};
use pxtune_plan::Actor;

/// Bytes a row, beyond its values, for its place in the order.
pub const ORDER_BYTES: u64 = 32;

pub fn run(node: &Node, keys: &[SortKey], fetch: Option<u64>, worker: &Worker, sink: Sink) -> Result<()> {
    let fetch = fetch.map_or(usize::MAX, |fetch| fetch as usize);
    let mut reservation = worker.statement.memory.reservation();
    let mut rows = BatchBuilder::like(&empty_output(&node.inputs[0]));
    pipeline::run(&node.inputs[0], worker, &mut |batch| {
        rows.extend(&batch, None);
        // Sorting needs the keys once more, and the rows once more in their new order.
        reservation.grow_to(2 * rows.bytes() + ORDER_BYTES * rows.rows() as u64)?;
        if rows.rows() > fetch.saturating_mul(2).max(4 * BATCH_ROWS) {
            let held = rows.finish();
            rows.extend(&held, Some(&first_in_order(&held, keys, fetch)?));
        }
        Ok(Flow::More)
    })?;
    worker.begin_step(None);
    let rows = rows.finish();
    let sorted = rows.project(&output_ids(node))?.take(&first_in_order(&rows, keys, fetch)?)?;
    worker.begin_step(None);
    // A worker's rows stay in one batch, so that the sort above the exchange finds them as one sorted run.
    if worker.actor != Actor::Coordinator { sink(sorted) } else { pipeline::emit(&sorted, worker, sink) }.map(drop)
}

/// The positions of the first `fetch` rows. Rows that tie keep their order.
pub fn first_in_order(rows: &Batch, keys: &[SortKey], fetch: usize) -> Result<Vec<u32>> {
    if keys.is_empty() {
        return Ok((0..rows.rows.min(fetch) as u32).collect());
    }
    let columns = rows.columns_of(&keys.iter().map(|key| key.column).collect::<Vec<_>>())?;
    let orders = keys.iter().map(|key| SortOptions::new(key.descending, key.nulls_first));
    let encoded = SortKeys::new(&columns.into_iter().zip(orders).collect::<Vec<_>>(), rows.rows);
    // The leading bytes settle most comparisons without a visit to the row.
    let lead = |bytes: &[u8]| {
        let mut lead = [0; 12];
        lead.iter_mut().zip(bytes).for_each(|(into, byte)| *into = *byte);
        lead
    };
    let mut order: Vec<_> = (0..rows.rows).map(|row| (lead(encoded.row(row)), row as u32)).collect();
    let compare = |a: &([u8; 12], u32), b: &([u8; 12], u32)| {
        let whole = || encoded.row(a.1 as usize).cmp(encoded.row(b.1 as usize));
        a.0.cmp(&b.0).then_with(whole).then(a.1.cmp(&b.1))
    };
    if fetch < order.len() {
        order.select_nth_unstable_by(fetch, compare);
        order.truncate(fetch);
    }
    // The stable sort is the one that merges runs which are already in order.
    order.sort_by(compare);
    Ok(order.into_iter().map(|(_, number)| number).collect())
}
