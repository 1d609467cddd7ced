//! One aggregate call while its rows arrive.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
use arrow_schema::DataType;

use super::accumulator::{Accumulator, Membership};
use super::concat::Concatenated;
use super::groups::Groups;
use crate::batch::{Batch, take};
use crate::error::Result;
use crate::plan::node::AggregateCall;
use crate::types::{ArrowLayout, SqlType};

pub struct RunningCall<'a> {
    definition: &'a AggregateCall,
    state: CallState<'a>,
}

enum CallState<'a> {
    Folded(Box<Folded>),
    Concatenated(Concatenated<'a>),
}

/// A function that keeps one value for each group.
struct Folded {
    accumulator: Accumulator,
    /// For DISTINCT: the pairs of group and value met so far.
    met: Option<Groups>,
}

/// The call's result for each of `count` groups, given the group of each row.
pub fn of_groups(call: &AggregateCall, rows: &Batch, groups: &[u32], count: usize) -> Result<ArrayRef> {
    let mut running = RunningCall::new(call, call.result_type());
    running.push(rows, Some(groups), Membership::Many(groups), count)?;
    running.finish(count)
}

impl<'a> RunningCall<'a> {
    pub fn new(definition: &'a AggregateCall, result: SqlType) -> Self {
        let state = match &definition.concatenation {
            Some(concatenation) => CallState::Concatenated(Concatenated::new(definition, concatenation)),
            None => {
                let distinct = definition.argument.as_ref().filter(|_| definition.distinct);
                let met = distinct.map(|argument| Groups::new([DataType::Int64, argument.ty.arrow()].into_iter()));
                let accumulator = Accumulator::new(definition.function, result.arrow());
                CallState::Folded(Box::new(Folded { accumulator, met }))
            }
        };
        Self { definition, state }
    }

    /// `groups` is `None` without keys, and `count` is how many groups there are by now.
    pub fn push(&mut self, batch: &Batch, groups: Option<&[u32]>, members: Membership, count: usize) -> Result<()> {
        let folded = match &mut self.state {
            CallState::Folded(folded) => folded,
            CallState::Concatenated(concatenated) => return concatenated.push(batch, groups),
        };
        folded.accumulator.grow(count);
        match self.definition.argument.as_ref().map(|argument| argument.evaluate(batch)).transpose()? {
            Some(values) if values.null_count() > 0 || folded.met.is_some() => folded.update_some(groups, &values),
            values => folded.accumulator.update(members, values.as_ref()),
        }
    }

    /// The argument's values, or `None` inside for `COUNT(*)`, when the call folds each as it comes and none is NULL.
    pub fn plain_argument(&self, batch: &Batch) -> Option<Option<ArrayRef>> {
        match (&self.state, &self.definition.argument) {
            (CallState::Folded(_), None) => Some(None),
            (CallState::Folded(folded), Some(argument)) if folded.met.is_none() && !argument.is_volatile() => {
                argument.evaluate(batch).ok().filter(|values| values.null_count() == 0).map(Some)
            }
            _ => None,
        }
    }

    /// `values` come from `plain_argument`.
    pub fn push_plain(&mut self, values: Option<&ArrayRef>, members: Membership, count: usize) -> Result<()> {
        let CallState::Folded(folded) = &mut self.state else {
            unreachable!("only a folded call has a plain argument")
        };
        folded.accumulator.grow(count);
        folded.accumulator.update(members, values)
    }

    pub fn bytes(&self) -> u64 {
        match &self.state {
            CallState::Folded(folded) => folded.accumulator.bytes() + folded.met.as_ref().map_or(0, Groups::bytes),
            CallState::Concatenated(concatenated) => concatenated.bytes(),
        }
    }

    pub fn finish(self, groups: usize) -> Result<ArrayRef> {
        match self.state {
            CallState::Folded(mut folded) => {
                folded.accumulator.grow(groups);
                folded.accumulator.finish()
            }
            CallState::Concatenated(concatenated) => concatenated.finish(groups),
        }
    }
}

impl Folded {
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
