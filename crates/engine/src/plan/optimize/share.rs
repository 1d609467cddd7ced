//! Works out once the arithmetic that several aggregates have in common.

use super::Context;
use crate::batch::ColumnId;
use crate::error::Result;
use crate::expr::{Expr, ExprKind};
use crate::plan::logical::relation::{LogicalOp, Relation};
use crate::plan::logical::terms;
use crate::types::SqlType;

/// The search compares all parts with each other, so it stops at this many.
const MAX_PARTS: usize = 512;

pub fn share_subexpressions(mut relation: Relation, context: &mut Context) -> Result<Relation> {
    relation.inputs =
        relation.inputs.into_iter().map(|input| share_subexpressions(input, context)).collect::<Result<_>>()?;
    let LogicalOp::Aggregate { calls, .. } = &mut relation.op else { return Ok(relation) };
    let mut parts = Vec::new();
    calls.iter().flat_map(|(_, call)| &call.argument).for_each(|argument| collect_parts(argument, &mut parts));
    let mut repeated = Vec::new();
    for argument in calls.iter().flat_map(|(_, call)| &call.argument) {
        collect_repeated(argument, &parts, &mut repeated);
    }
    let shared: Vec<(ColumnId, Expr)> =
        repeated.into_iter().map(|it| (context.columns.add_for(it), it.clone())).collect();
    calls.iter_mut().flat_map(|(_, call)| &mut call.argument).for_each(|argument| terms::outline(argument, &shared));
    relation.inputs[0] = relation.inputs[0].take().compute(shared);
    Ok(relation)
}

/// The arguments that are evaluated for every row, unlike the branches of a CASE.
fn always_evaluated(expr: &Expr) -> &[Expr] {
    match &expr.kind {
        ExprKind::Call(function, arguments) if terms::is_arithmetic(function) => arguments,
        _ => &[],
    }
}

fn collect_parts<'e>(expr: &'e Expr, parts: &mut Vec<&'e Expr>) {
    if matches!(expr.kind, ExprKind::Call(..)) && expr.ty != SqlType::Bool && parts.len() < MAX_PARTS {
        parts.extend((!expr.is_volatile()).then_some(expr));
        always_evaluated(expr).iter().for_each(|argument| collect_parts(argument, parts));
    }
}

/// The largest parts of an expression that occur more than once among `parts`.
fn collect_repeated<'e>(expr: &'e Expr, parts: &[&Expr], repeated: &mut Vec<&'e Expr>) {
    if parts.iter().filter(|part| **part == expr).nth(1).is_none() {
        always_evaluated(expr).iter().for_each(|argument| collect_repeated(argument, parts, repeated));
    } else if !repeated.contains(&expr) {
        repeated.push(expr);
    }
}
