//! Orders each tree of joins, as hints ask or else by cost, and estimates the rows of every relation.

use std::collections::HashMap;

use super::hints::{HintedOrder, Leading, ScanRange};
use super::join_graph::{self, Graph, Leaves};
use super::join_search::{JoinStep, JoinedPart};
use super::{Context, estimate};
use crate::error::{Error, Result};
use crate::plan::logical::columns::PlanColumns;
use crate::plan::logical::relation::{LogicalJoin, LogicalOp, Relation};

pub fn order_joins(mut relation: Relation, context: &mut Context) -> Result<Relation> {
    if !join_graph::is_root(&relation) {
        relation.inputs =
            relation.inputs.into_iter().map(|input| order_joins(input, context)).collect::<Result<_>>()?;
        relation.rows = estimate::rows(&relation, context.columns);
        return Ok(relation);
    }
    let mut graph = Graph::new(relation)?;
    for leaf in &mut graph.leaves {
        leaf.relation = order_joins(leaf.relation.take(), context)?;
    }
    graph.estimate(context.columns)?;

    let mut parts = graph.parts();
    for leading in context.directions.orders.iter_mut().filter(|leading| !leading.obeyed) {
        if let Some(led) = lead(&graph, leading, parts.clone()) {
            (parts, leading.obeyed) = (led, true);
        }
    }
    let mut steps = graph.cheapest(parts).ok_or_else(|| Error::Internal("the joins have no valid order".into()))?.steps;
    let probes: Vec<_> = context.directions.probes.iter().map(|tables| leaves_of(&graph, tables)).collect();
    for step in &mut steps {
        let is_turned = probes.contains(&step.build) && !probes.contains(&step.probe);
        if is_turned && !step.hinted && graph.can_join(step.probe, step.build) {
            std::mem::swap(&mut step.build, &mut step.probe);
        }
    }
    assemble(graph, &steps, context.columns)
}

/// The leaves that scan any of the tables.
fn leaves_of(graph: &Graph, tables: &[ScanRange]) -> Leaves {
    let is_named = |op: &LogicalOp| matches!(op, LogicalOp::Scan(scan) if scan.row_id.is_some_and(|id| tables.iter().any(|ids| ids.contains(&id))));
    let named = graph.leaves.iter().enumerate().filter(|(_, leaf)| leaf.relation.operators().into_iter().any(is_named));
    named.fold(0, |leaves, (position, _)| leaves | 1 << position)
}

/// The parts once those of the hint's block are joined as it says; `None` if it cannot be followed in this graph.
fn lead(graph: &Graph, leading: &Leading, mut parts: Vec<JoinedPart>) -> Option<Vec<JoinedPart>> {
    let mut first = follow(graph, &leading.order, &mut parts)?;
    let block = leaves_of(graph, &leading.block);
    let mut rest: Vec<_> = parts.extract_if(.., |part| part.summary.leaves & !block == 0).collect();
    while let Some(next) = graph.best_follower(&first, &rest) {
        first = graph.join_as_hinted(first, rest.remove(next))?;
    }
    let is_join = first.steps.last().is_some_and(|step| step.hinted);
    is_join.then(|| parts.into_iter().chain(rest).chain([first]).collect())
}

/// Takes the parts that an order names out of `parts`, and joins them.
fn follow(graph: &Graph, order: &HintedOrder, parts: &mut Vec<JoinedPart>) -> Option<JoinedPart> {
    match order {
        HintedOrder::Table(tables) => {
            let leaves = leaves_of(graph, std::slice::from_ref(tables));
            let named = parts.extract_if(.., |part| part.summary.leaves & leaves != 0).collect();
            graph.cheapest(named).filter(|part| part.summary.leaves == leaves)
        }
        HintedOrder::Group(items) => {
            let (first, rest) = items.split_first()?;
            let first = follow(graph, first, parts)?;
            rest.iter().try_fold(first, |left, item| graph.join_as_hinted(left, follow(graph, item, parts)?))
        }
    }
}

fn assemble(mut graph: Graph, steps: &[JoinStep], columns: &PlanColumns) -> Result<Relation> {
    let mut made: HashMap<Leaves, Relation> =
        graph.leaves.iter_mut().enumerate().map(|(position, leaf)| (1 << position, leaf.relation.take())).collect();
    let missing = || Error::Internal("a join comes before its input".into());
    for JoinStep { build, probe, rows, .. } in steps.iter().copied() {
        let left_builds = graph.dependent(build).is_none();
        let (left, right) = if left_builds { (build, probe) } else { (probe, build) };
        let conditions = graph.take_conditions(left, right, columns)?;
        let (kind, on, after) = match graph.dependent(right) {
            Some(leaf) => (leaf.kind, leaf.on.clone(), conditions),
            None => (LogicalJoin::Inner, conditions, Vec::new()),
        };
        let inputs = vec![made.remove(&left).ok_or_else(missing)?, made.remove(&right).ok_or_else(missing)?];
        let kept = match kind {
            LogicalJoin::Inner | LogicalJoin::Semi | LogicalJoin::Anti => 0.0,
            LogicalJoin::Full => inputs[0].rows.max(inputs[1].rows),
            _ => inputs[0].rows,
        };
        let join = Relation { op: LogicalOp::Join { kind, on, left_builds }, inputs, rows: rows.max(kept) };
        made.insert(left | right, if after.is_empty() { join } else { Relation { rows, ..join.filter(after) } });
    }
    made.into_values().next().ok_or_else(missing)
}
