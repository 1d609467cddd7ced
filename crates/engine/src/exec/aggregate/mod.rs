//! GROUP BY, DISTINCT and aggregates without keys.

mod accumulator;
mod groups;

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
use arrow_schema::DataType;

use super::pipeline::{self, Flow, Sink, evaluate, output_ids};
use super::worker::Worker;
use crate::batch::{Batch, Buckets, take};
use crate::error::Result;
use crate::plan::node::{Aggregate, AggregateCall, Node};
use crate::types::ArrowLayout;
use accumulator::{Accumulator, Membership};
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

struct RunningCall<'a> {
    definition: &'a AggregateCall,
    accumulator: Accumulator,
    /// For DISTINCT: the pairs of group and value met so far.
    met: Option<Groups>,
}

impl<'a> GroupTable<'a> {
    fn new(node: &Node, aggregate: &'a Aggregate) -> Self {
        let calls = aggregate.calls.iter().zip(&node.output[aggregate.keys.len()..]).map(|(definition, field)| {
            let distinct = definition.argument.as_ref().filter(|_| definition.distinct);
            let met = distinct.map(|argument| Groups::new([DataType::Int64, argument.ty.arrow()].into_iter()));
            RunningCall { definition, accumulator: Accumulator::new(definition.function, field.ty.arrow()), met }
        });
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
            call.accumulator.grow(count);
            match call.definition.argument.as_ref().map(|argument| argument.evaluate(batch)).transpose()? {
                Some(values) if values.null_count() > 0 || call.met.is_some() => {
                    call.update_some(groups.as_deref(), &values)?;
                }
                values => call.accumulator.update(members, values.as_ref())?,
            }
        }
        Ok(())
    }

    fn bytes(&self) -> u64 {
        let calls = self.calls.iter().map(|call| call.accumulator.bytes() + call.met.as_ref().map_or(0, Groups::bytes));
        self.groups.bytes() + calls.sum::<u64>()
    }

    fn finish(self, node: &Node) -> Result<Batch> {
        let rows = self.count();
        let mut columns = self.groups.into_keys();
        for mut call in self.calls {
            call.accumulator.grow(rows);
            columns.push(call.accumulator.finish()?);
        }
        Ok(Batch { ids: output_ids(node), columns, rows })
    }
}

impl RunningCall<'_> {
    /// Leaves out NULLs and, for DISTINCT, values that their group has had.
    fn update_some(&mut self, groups: Option<&[u32]>, values: &ArrayRef) -> Result<()> {
        let group_of = |row: u32| groups.map_or(0, |groups| groups[row as usize]);
        let all = 0..values.len() as u32;
        let mut rows = match &mut self.met {
            Some(met) => {
                let groups = Int64Array::from_iter_values(all.map(|row| group_of(row).into()));
                met.assign(&[Arc::new(groups), Arc::clone(values)]).1
            }
            None => all.collect(),
        };
        if let Some(nulls) = values.nulls() {
            rows.retain(|row| nulls.is_valid(*row as usize));
        }
        let groups: Vec<_> = rows.iter().map(|row| group_of(*row)).collect();
        self.accumulator.update(Membership::Many(&groups), Some(&take(values, &rows)))
    }
}
