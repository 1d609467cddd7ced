//! Pushes batches up through a DFO's operators.

use std::sync::Arc;

use arrow_array::{ArrayRef, new_empty_array};
use arrow_buffer::BooleanBuffer;

use super::tally::Gauge;
use super::worker::Worker;
use super::{aggregate, exchange, expand, join, scan, sort, window, write};
use crate::batch::{Batch, ColumnId};
use crate::error::Result;
use crate::expr::{Expr, ExprKind};
use crate::plan::node::{Node, Op};
use crate::types::{ArrayValue, ArrowLayout, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    More,
    /// No more rows are wanted. Each source still starts, so that no worker misses a meeting with the others.
    Enough,
}

pub type Sink<'a> = &'a mut dyn FnMut(Batch) -> Result<Flow>;

/// Takes a batch and, if only some of its rows count, which.
pub type SelectionSink<'a> = &'a mut dyn FnMut(Batch, Option<BooleanBuffer>) -> Result<Flow>;

pub fn selected(batch: Batch, keep: Option<BooleanBuffer>) -> Result<Batch> {
    if let Some(keep) = keep { batch.filter(&keep) } else { Ok(batch) }
}

/// As `run`, but where a scan's filter passes most rows it only marks them, which saves copying every column.
pub fn run_selecting(node: &Node, worker: &Worker, sink: SelectionSink) -> Result<()> {
    let mut counted = |batch: Batch, keep: Option<BooleanBuffer>| {
        let rows = keep.as_ref().map_or(batch.rows, BooleanBuffer::count_set_bits);
        worker.count_rows(Gauge::output_of(node), rows);
        match rows {
            0 => Ok(Flow::More),
            _ if 4 * rows < 3 * batch.rows => sink(selected(batch, keep)?, None),
            _ => sink(batch, keep),
        }
    };
    match &node.op {
        Op::Scan(scan) => scan::run(node, scan, worker, &mut counted),
        Op::Project(exprs) if !exprs.iter().any(Expr::is_volatile) => {
            let ids = output_ids(node);
            let project = |batch: &Batch| {
                evaluate(exprs, batch).map(|columns| Batch { ids: Arc::clone(&ids), columns, rows: batch.rows })
            };
            run_selecting(&node.inputs[0], worker, &mut |batch, keep| match project(&batch) {
                // The row that failed may be one that does not count.
                Err(_) if keep.is_some() => counted(project(&selected(batch, keep)?)?, None),
                projected => counted(projected?, keep),
            })
        }
        _ => run(node, worker, &mut |batch| sink(batch, None)),
    }
}

/// Gives `sink` this worker's share of the node's rows, in batches that are never empty.
pub fn run(node: &Node, worker: &Worker, sink: Sink) -> Result<()> {
    let sink = &mut |batch: Batch| {
        worker.count_rows(Gauge::output_of(node), batch.rows);
        if batch.rows == 0 { Ok(Flow::More) } else { sink(batch) }
    };
    let ids = output_ids(node);
    match &node.op {
        Op::Scan(scan) => scan::run(node, scan, worker, &mut |batch, keep| sink(selected(batch, keep)?)),
        Op::Values(rows) => values(node, rows, worker, sink),
        Op::Filter(condition) => {
            run(&node.inputs[0], worker, &mut |batch| sink(batch.project(&ids)?.filter(&condition.select(&batch)?)?))
        }
        Op::Project(exprs) => run(&node.inputs[0], worker, &mut |batch| {
            sink(Batch { ids: Arc::clone(&ids), columns: evaluate(exprs, &batch)?, rows: batch.rows })
        }),
        Op::Join(join) => join::run(node, join, worker, sink),
        Op::Aggregate(aggregate) => aggregate::run(node, aggregate, worker, sink),
        Op::Expand(expansion) => expand::run(node, expansion, worker, sink),
        Op::Window(window) => window::run(node, window, worker, sink),
        Op::Sort { keys, fetch } => sort::run(node, keys, *fetch, worker, sink),
        Op::Limit { skip, fetch } => limit(node, *skip, fetch.unwrap_or(u64::MAX), worker, sink),
        Op::UnionAll => node
            .inputs
            .iter()
            .try_for_each(|input| run(input, worker, &mut |batch| sink(Batch { ids: Arc::clone(&ids), ..batch }))),
        Op::Exchange(exchange) => exchange::receive(exchange, worker, sink),
        Op::Write(writes) => write::run(node, writes, worker, sink),
        Op::WriteStep(step) => write::run_step(node, *step, worker, sink),
    }
}

pub fn output_ids(node: &Node) -> Arc<[ColumnId]> {
    node.output.iter().map(|field| field.id).collect()
}

pub fn empty_output(node: &Node) -> Batch {
    let columns = node.output.iter().map(|field| new_empty_array(&field.ty.arrow())).collect();
    Batch { ids: output_ids(node), columns, rows: 0 }
}

pub fn evaluate<'a>(exprs: impl IntoIterator<Item = &'a Expr>, batch: &Batch) -> Result<Vec<ArrayRef>> {
    exprs.into_iter().map(|expr| expr.evaluate(batch)).collect()
}

/// Emits rows that an operator has gathered.
pub fn emit(rows: &Batch, worker: &Worker, sink: Sink) -> Result<Flow> {
    for piece in rows.pieces() {
        worker.statement.check()?;
        if sink(piece)? == Flow::Enough {
            return Ok(Flow::Enough);
        }
    }
    Ok(Flow::More)
}

fn values(node: &Node, rows: &[Vec<Expr>], worker: &Worker, sink: Sink) -> Result<()> {
    worker.begin_step(None);
    if worker.index > 0 {
        return Ok(());
    }
    let value = |expr: &Expr| match &expr.kind {
        ExprKind::Literal(value) => Ok(value.clone()),
        _ => expr.evaluate(&Batch::unit()).map(|array| Value::at(&array, 0)),
    };
    // Row by row, since one value may assign a variable that the next reads.
    let mut columns = vec![Vec::with_capacity(rows.len()); node.output.len()];
    let mut reservation = worker.statement.memory.reservation();
    for row in rows {
        for (column, expr) in columns.iter_mut().zip(row) {
            let value = value(expr)?;
            reservation.grow(value.as_text().map_or(0, |text| text.len() as u64))?;
            column.push(value);
        }
    }
    let columns = columns.iter().zip(&node.output).map(|(values, field)| Value::array(values, field.ty));
    let batch = Batch { ids: output_ids(node), columns: columns.collect::<Result<_>>()?, rows: rows.len() };
    emit(&batch, worker, sink).map(drop)
}

fn limit(node: &Node, mut skip: u64, mut wanted: u64, worker: &Worker, sink: Sink) -> Result<()> {
    let ids = output_ids(node);
    run(&node.inputs[0], worker, &mut |batch| {
        let skipped = skip.min(batch.rows as u64);
        let taken = wanted.min(batch.rows as u64 - skipped);
        (skip, wanted) = (skip - skipped, wanted - taken);
        let flow = sink(batch.project(&ids)?.slice(skipped as usize, taken as usize))?;
        Ok(if wanted == 0 { Flow::Enough } else { flow })
    })
}
