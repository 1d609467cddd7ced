//! GROUP BY, DISTINCT and aggregates without keys.

mod accumulator;
mod call;
mod concat;
mod groups;

use arrow_buffer::BooleanBuffer;

use super::pipeline::{self, Flow, Sink, evaluate, output_ids};
use super::worker::Worker;
use crate::batch::{Batch, Buckets};
use crate::error::Result;
use crate::expr::Expr;
use crate::plan::node::{Aggregate, Node};
use crate::types::ArrowLayout;
use accumulator::Membership;
use call::RunningCall;
pub use call::of_groups;
pub use groups::Groups;
use groups::UNKNOWN;

/// A first phase passes its groups on at this many, which keeps its table in the cache.
const PARTIAL_GROUPS: usize = 32_768;
const FEW_GROUPS: usize = 8;

pub fn run(node: &Node, aggregate: &Aggregate, worker: &Worker, sink: Sink) -> Result<()> {
    let mut reservation = worker.statement.memory.reservation();
    let mut table = GroupTable::new(node, aggregate);
    pipeline::run_selecting(&node.inputs[0], worker, &mut |batch, keep| {
        let is_done = keep.as_ref().map_or(Ok(false), |keep| table.push_selected(&batch, keep))?;
        if !is_done {
            table.push(&pipeline::selected(batch, keep)?)?;
        }
        reservation.grow_to(table.bytes())?;
        if aggregate.partial && table.count() > PARTIAL_GROUPS {
            let full = std::mem::replace(&mut table, GroupTable::new(node, aggregate));
            return pipeline::emit(&full.finish(node)?, worker, sink);
        }
        Ok(Flow::More)
    })?;
    worker.begin_step(None);
    pipeline::emit(&table.finish(node)?, worker, sink).map(drop)
}

struct GroupTable<'a> {
    aggregate: &'a Aggregate,
    groups: Groups,
    buckets: Buckets,
    calls: Vec<RunningCall<'a>>,
}

impl<'a> GroupTable<'a> {
    fn new(node: &Node, aggregate: &'a Aggregate) -> Self {
        let calls = aggregate
            .calls
            .iter()
            .zip(&node.output[aggregate.keys.len()..])
            .map(|(definition, field)| RunningCall::new(definition, field.ty));
        let groups = Groups::new(aggregate.keys.iter().map(|key| key.ty.arrow()));
        Self { aggregate, groups, buckets: Buckets::new(0), calls: calls.collect() }
    }

    fn count(&self) -> usize {
        if self.aggregate.keys.is_empty() { 1 } else { self.groups.count() }
    }

    fn push(&mut self, batch: &Batch) -> Result<()> {
        let keys = evaluate(&self.aggregate.keys, batch)?;
        let groups = (!keys.is_empty()).then(|| self.groups.assign(&keys).0);
        let count = self.count();
        let members = match &groups {
            None => Membership::All(batch.rows),
            Some(groups) if count <= FEW_GROUPS && self.calls.len() > 1 => {
                self.sort(groups, count);
                Membership::Few(&self.buckets, count)
            }
            Some(groups) => Membership::Many(groups),
        };
        for call in &mut self.calls {
            call.push(batch, groups.as_deref(), members, count)?;
        }
        Ok(())
    }

    /// Folds the rows `keep` where they lie, if they are all in a few known groups. Returns whether it did.
    fn push_selected(&mut self, batch: &Batch, keep: &BooleanBuffer) -> Result<bool> {
        let count = self.count();
        let has_nulls = batch.columns.iter().any(|column| column.null_count() > 0);
        if count > FEW_GROUPS || has_nulls || self.aggregate.keys.iter().any(Expr::is_volatile) {
            return Ok(false);
        }
        // An error may come from a row that does not count, so it is left for `push` to find again.
        let Ok(keys) = evaluate(&self.aggregate.keys, batch) else { return Ok(false) };
        let mut groups = if keys.is_empty() { vec![0; batch.rows] } else { self.groups.known(&keys) };
        (!keep).set_indices().for_each(|row| groups[row] = count as u32);
        if groups.iter().fold(0, |highest, group| highest.max(*group)) == UNKNOWN {
            return Ok(false);
        }
        let arguments: Option<Vec<_>> = self.calls.iter().map(|call| call.plain_argument(batch)).collect();
        let Some(arguments) = arguments else { return Ok(false) };
        self.sort(&groups, count + 1);
        for (call, values) in self.calls.iter_mut().zip(arguments) {
            call.push_plain(values.as_ref(), Membership::Few(&self.buckets, count), count)?;
        }
        Ok(true)
    }

    fn sort(&mut self, groups: &[u32], count: usize) {
        if self.buckets.destinations() != count {
            self.buckets = Buckets::new(count);
        }
        self.buckets.sort(groups);
    }

    fn bytes(&self) -> u64 {
        self.groups.bytes() + self.calls.iter().map(RunningCall::bytes).sum::<u64>()
    }

    fn finish(self, node: &Node) -> Result<Batch> {
        let rows = self.count();
        let mut columns = self.groups.into_keys();
        for call in self.calls {
            columns.push(call.finish(rows)?);
        }
        Ok(Batch { ids: output_ids(node), columns, rows })
    }
}
