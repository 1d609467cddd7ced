//! OceanBase's names for the exchanges that lead to write workers.

use super::hints::scans;
use super::spread::scan_key_is_among;
use crate::batch::ColumnId;
use crate::plan::node::{DeferredStep, Join, JoinKind, Node, Op, Write, WriteAction};
use pxtune_sql::schema::TableDef;

/// Rows of a table with no primary key may go to any worker, unless a join can repeat one that is to be changed.
pub fn of_write(writes: &[Write], input: &Node) -> &'static str {
    let table = &writes[0].table.def;
    if let WriteAction::FillIndex(index) = writes[0].action {
        return label(writes[0].table.stores[index + 1].layout.partitioning.is_some(), true);
    }
    let repeated = writes.iter().any(|write| match write.action {
        WriteAction::Update { row_id, .. } | WriteAction::Delete { row_id } => may_repeat(input, row_id, table),
        WriteAction::Insert { .. } | WriteAction::FillIndex(_) => false,
    });
    label(table.partitioning.is_some(), repeated || !table.primary_key.is_empty())
}

pub fn of_step(table: &TableDef, step: DeferredStep) -> &'static str {
    match step {
        DeferredStep::InsertMoved => label(table.partitioning.is_some(), !table.primary_key.is_empty()),
        DeferredStep::IndexDelete(at) | DeferredStep::IndexInsert(at) => {
            label(table.indexes[at].partitioning.is_some(), true)
        }
    }
}

fn label(partitioned: bool, hashed: bool) -> &'static str {
    match (partitioned, hashed) {
        (true, true) => "PKEY HASH",
        (true, false) => "PKEY RANDOM",
        (false, true) => "HASH",
        (false, false) => "RANDOM",
    }
}

fn may_repeat(node: &Node, row_id: ColumnId, table: &TableDef) -> bool {
    let holds_row = |input: &Node| input.output.iter().any(|field| field.id == row_id);
    let Some(side) = node.inputs.iter().position(holds_row) else { return false };
    let here = match &node.op {
        // OceanBase trusts the other side's key only where the target is not partitioned.
        Op::Join(join) if matches!(join.kind, JoinKind::Inner | JoinKind::Outer(_) | JoinKind::Full) => {
            table.partitioning.is_some() || !matches_once(join, &node.inputs[1 - side])
        }
        _ => false,
    };
    here || may_repeat(&node.inputs[side], row_id, table)
}

/// Whether the input is grouped, or one table joined on its whole primary key.
fn matches_once(join: &Join, input: &Node) -> bool {
    if input.descendants().iter().any(|node| matches!(node.op, Op::Aggregate(_))) {
        return true;
    }
    let [scan] = scans(input)[..] else { return false };
    let joined = join.keys.iter().flat_map(|key| [key.build.as_column(), key.probe.as_column()]);
    scan_key_is_among(scan, &joined.flatten().collect::<Vec<_>>())
}
