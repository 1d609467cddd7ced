//! GROUP BY, DISTINCT and aggregates without keys.

mod accumulator;
mod call;
mod concat;
mod groups;

use super::pipeline::{self, Flow, Sink, evaluate, output_ids};
use super::worker::Worker;
use crate::batch::{Batch, Buckets};
use crate::error::Result;
use crate::plan::node::{Aggregate, Node};
use crate::types::ArrowLayout;
use accumulator::Membership;
use call::RunningCall;
pub use call::of_groups;
pub use groups::Groups;

/// A first phase passes its groups on at this many, which keeps its table in the cache.
const PARTIAL_GROUPS: usize = 32_768;
const FEW_GROUPS: usize = 8;

pub fn run(node: &Node, aggregate: &Aggregate, worker: &Worker, sink: Sink) -> Result<()> {
    let mut reservation = worker.statement.memory.reservation();
    let mut table = GroupTable::new(node, aggregate);
    pipeline::run(&node.inputs[0], worker, &mut |batch| {
        table.push(&batch)?;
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
        Self { aggregate, groups, buckets: Buckets::new(FEW_GROUPS), calls: calls.collect() }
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
                self.buckets.sort(groups);
                Membership::Few(&self.buckets)
            }
            Some(groups) => Membership::Many(groups),
        };
        for call in &mut self.calls {
            call.push(batch, groups.as_deref(), members, count)?;
        }
        Ok(())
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
