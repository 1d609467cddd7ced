//! From an optimised relation to operators, each emitting only the columns that are read above it.

use itertools::Itertools;

use super::logical::columns::PlanColumns;
use super::logical::relation::{LogicalJoin, LogicalOp, Relation};
use super::logical::terms::{self, Equality};
use crate::batch::ColumnId;
use crate::error::{Error, Result};
use crate::expr::Expr;
use crate::plan::node::{Aggregate, Join, JoinKey, JoinKind, Node, Op, Side};

/// The most pairs of rows that a join without keys is expected to try.
const MAX_PAIRS: f64 = 1e10;

/// The operator emits exactly `wanted`, in that order.
pub fn lower(relation: Relation, wanted: &[ColumnId], columns: &PlanColumns) -> Result<Node> {
    let node = operator(relation, wanted, columns)?;
    if node.output.iter().map(|field| &field.id).eq(wanted) {
        return Ok(node);
    }
    Ok(Node {
        op: Op::Project(wanted.iter().map(|id| columns.read(*id)).collect()),
        output: wanted.iter().map(|id| columns.field(*id)).collect(),
        rows: node.rows,
        inputs: vec![node],
    })
}

/// The operator emits at least `wanted`.
fn operator(relation: Relation, wanted: &[ColumnId], columns: &PlanColumns) -> Result<Node> {
    let Relation { op, inputs, rows } = relation;
    let passed = if matches!(op, LogicalOp::Aggregate { .. }) { &[] } else { wanted };
    let needed: Vec<_> = passed.iter().copied().chain(op.read()).unique().collect();
    let mut output = wanted.to_vec();
    let mut inputs = match &op {
        LogicalOp::Union { columns: merged, branches } => {
            output.clone_from(merged);
            inputs.into_iter().zip(branches).map(|(input, branch)| lower(input, branch, columns)).collect()
        }
        _ => inputs.into_iter().map(|input| supply(input, &needed, columns)).collect::<Result<Vec<_>>>(),
    }?;
    let defined = op.defined();
    let op = match op {
        LogicalOp::Scan(mut scan) => {
            scan.columns.retain(|(_, id)| needed.contains(id));
            scan.row_id = scan.row_id.filter(|id| needed.contains(id));
            Op::Scan(*scan)
        }
        LogicalOp::Values { rows, .. } => {
            output = defined;
            Op::Values(rows)
        }
        LogicalOp::Filter(terms) => Op::Filter(terms::all(terms)?),
        LogicalOp::Compute(computed) => {
            output = wanted.iter().copied().chain(defined).unique().collect();
            Op::Project(output.iter().map(|id| terms::inline(&columns.read(*id), &computed)).collect())
        }
        LogicalOp::Join { kind, on, left_builds } => {
            if !left_builds {
                inputs.swap(0, 1);
            }
            Op::Join(join(kind, on, if left_builds { Side::Build } else { Side::Probe }, &inputs)?)
        }
        LogicalOp::Aggregate { keys, calls } => {
            output = defined;
            let keys = keys.into_iter().map(|(_, key)| key).collect();
            Op::Aggregate(Aggregate { keys, calls: calls.into_iter().map(|(_, call)| call).collect(), partial: false })
        }
        LogicalOp::Expand(expansion) => Op::Expand(expansion),
        LogicalOp::Window(window) => Op::Window(window),
        LogicalOp::Sort(keys) => Op::Sort { keys, fetch: None },
        LogicalOp::Limit { skip, fetch } => {
            // The sort keeps only the top rows.
            if let Node { op: Op::Sort { fetch: kept, .. }, rows: sorted, .. } = &mut inputs[0] {
                *kept = fetch.map(|fetch| fetch.saturating_add(skip));
                *sorted = sorted.min(rows + skip as f64);
            }
            Op::Limit { skip, fetch }
        }
        LogicalOp::Union { .. } => Op::UnionAll,
    };
    Ok(Node { op, inputs, output: output.into_iter().map(|id| columns.field(id)).collect(), rows })
}

fn supply(input: Relation, needed: &[ColumnId], columns: &PlanColumns) -> Result<Node> {
    let held = input.columns();
    operator(input, &needed.iter().copied().filter(|id| held.contains(id)).collect_vec(), columns)
}

fn join(kind: LogicalJoin, on: Vec<Expr>, left: Side, inputs: &[Node]) -> Result<Join> {
    let built = inputs[0].output.iter().map(|field| field.id).collect();
    let (mut keys, mut residual) = (Vec::new(), Vec::new());
    for term in on {
        match Equality::across(&term, &built).filter(|equality| !equality.right.columns().is_empty()) {
            Some(Equality { left, right, nulls_match }) => {
                keys.push(JoinKey { build: left.clone().stored(), probe: right.clone().stored(), nulls_match })
            }
            None => residual.push(term),
        }
    }
    let (build, probe) = (inputs[0].rows, inputs[1].rows);
    if keys.is_empty() && build * probe > MAX_PAIRS {
        return Err(Error::invalid(format!(
            "a cross join of about {build:.0} rows with {probe:.0} rows is over the limit of {MAX_PAIRS:.0} pairs; \
             add an equality between the two sides, or filter them"
        )));
    }
    let kind = match kind {
        LogicalJoin::Inner => JoinKind::Inner,
        LogicalJoin::Left => JoinKind::Outer(left),
        LogicalJoin::Full => JoinKind::Full,
        LogicalJoin::Semi => JoinKind::Semi(left),
        LogicalJoin::Anti => JoinKind::Anti(left),
        LogicalJoin::Mark(mark) => JoinKind::Mark(mark),
        LogicalJoin::Single => JoinKind::Single,
    };
    Ok(Join { kind, keys, residual: terms::condition(residual)?, filters: Vec::new(), shared: false })
}
