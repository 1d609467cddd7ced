//! Repeats each row once for each grouping set.

use std::sync::Arc;

use arrow_array::{Int64Array, new_null_array};

use super::pipeline::{self, Flow, Sink, output_ids};
use super::worker::Worker;
use crate::error::Result;
use crate::plan::node::{Expansion, Node};

pub fn run(node: &Node, expansion: &Expansion, worker: &Worker, sink: Sink) -> Result<()> {
    let ids = output_ids(node);
    pipeline::run(&node.inputs[0], worker, &mut |batch| {
        for (number, set) in (0..).zip(&expansion.sets) {
            worker.statement.check()?;
            let mut rows =
                batch.clone().with(expansion.set_number, Arc::new(Int64Array::from_value(number, batch.rows)));
            for ((id, source), is_grouped) in expansion.copies.iter().zip(set) {
                let source = batch.column(*source)?;
                let copy =
                    if *is_grouped { Arc::clone(source) } else { new_null_array(source.data_type(), batch.rows) };
                rows = rows.with(*id, copy);
            }
            if sink(rows.project(&ids)?)? == Flow::Enough {
                return Ok(Flow::Enough);
            }
        }
        Ok(Flow::More)
    })
}
