//! The serial plan of CREATE INDEX: a scan of the table, and a write of the index.

use std::sync::Arc;

use itertools::Itertools;

use super::logical::{QueryBlock, Traits};
use super::node::{Field, Node, Op, Scan, Write, WriteAction};
use super::serial::SerialPlan;
use crate::storage::Table;
use pxtune_sql::hint::Hint;

/// `table` has the new index as its last, still empty.
pub fn plan(table: &Arc<Table>, hints: Vec<Hint>) -> SerialPlan {
    let index = table.def.indexes.len() - 1;
    let (entries, rows) = (&table.stores[index + 1].layout, table.row_count().max(1) as f64);
    let scan = Scan {
        table: Arc::clone(table),
        alias: table.def.name.to_lowercase(),
        block: 0,
        columns: entries.columns.iter().map(|id| (id.0 as usize, *id)).collect(),
        row_id: None,
        filter: None,
        index: None,
        partitions: None,
        keys: None,
        by_partition: false,
        join_filters: Vec::new(),
    };
    let output = entries.columns.iter().zip(&entries.types).map(|(id, ty)| Field { id: *id, ty: *ty }).collect_vec();
    let scan = Node { op: Op::Scan(scan), inputs: Vec::new(), output, rows };
    let write = Write { table: Arc::clone(table), when: None, action: WriteAction::FillIndex(index) };
    SerialPlan {
        root: Node { op: Op::Write(vec![write]), inputs: vec![scan], output: Vec::new(), rows },
        column_names: Vec::new(),
        blocks: vec![QueryBlock { names: vec!["ins$1".into()], hints, derived: Vec::new() }],
        traits: Traits::default(),
        ignored_hints: Vec::new(),
        next_column: table.def.columns.len() as u32 + 1,
    }
}
