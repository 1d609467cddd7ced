//! Drops the columns that nothing reads, and the sorts whose order nothing sees.

use super::Context;
use crate::error::Result;
use crate::plan::logical::relation::{LogicalOp, Relation};
use crate::plan::logical::terms::ColumnSet;

pub fn drop_unused(relation: Relation, context: &mut Context) -> Result<Relation> {
    Ok(prune(relation, &mut context.wanted.clone(), true))
}

/// Ids are unique in a plan, so one growing set serves all of it: a column's readers are met before its source.
fn prune(mut relation: Relation, needed: &mut ColumnSet, order_matters: bool) -> Relation {
    let is_total = relation.is_total();
    match &mut relation.op {
        LogicalOp::Compute(computed) => computed.retain(|(id, value)| needed.contains(id) || value.is_volatile()),
        LogicalOp::Aggregate { calls, .. } => {
            let kept_anyway = calls.first().filter(|_| is_total).map(|(id, _)| *id);
            let all_unused = calls.iter().all(|(id, _)| !needed.contains(id));
            calls.retain(|(id, _)| needed.contains(id) || (all_unused && Some(*id) == kept_anyway));
        }
        LogicalOp::Window(window) => window.calls.retain(|(id, _)| needed.contains(id)),
        LogicalOp::Union { columns, branches } => {
            for branch in branches {
                let mut merged = columns.iter();
                branch.retain(|_| merged.next().is_some_and(|id| needed.contains(id)));
            }
            columns.retain(|id| needed.contains(id));
        }
        _ => {}
    }
    let inputs_order_matters = match &relation.op {
        LogicalOp::Compute(computed) if computed.is_empty() => {
            return prune(relation.into_input(), needed, order_matters);
        }
        LogicalOp::Window(window) if window.calls.is_empty() => {
            return prune(relation.into_input(), needed, order_matters);
        }
        LogicalOp::Sort(_) if !order_matters => return prune(relation.into_input(), needed, false),
        LogicalOp::Limit { .. } => true,
        LogicalOp::Compute(_) | LogicalOp::Filter(_) => order_matters || relation.op.is_volatile(),
        _ => false,
    };
    needed.extend(relation.op.read());
    if let LogicalOp::Scan(scan) = &mut relation.op {
        scan.columns.retain(|(_, id)| needed.contains(id));
    }
    relation.inputs = relation.inputs.into_iter().map(|input| prune(input, needed, inputs_order_matters)).collect();
    relation
}
