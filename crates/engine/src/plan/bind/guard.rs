//! Keeps a scalar subquery from failing on a row for which its expression never asks for it, as in
//! `CASE WHEN (SELECT COUNT(*) ...) = 1 THEN (SELECT name ...) END`.

use crate::error::Result;
use crate::expr::{Expr, ExprKind, Function};
use crate::plan::logical::decorrelate::Subquery;
use crate::plan::logical::relation::LogicalJoin;
use crate::plan::logical::terms::{self, ColumnSet};

/// Conditions are copied for each branch after them, so only expressions up to this size are looked into.
const MAX_SIZE: usize = 512;

/// Lets each of the subqueries of `expr` match only the rows for which its value is read.
pub fn guard(expr: &Expr, subqueries: &mut [Subquery]) -> Result<()> {
    if subqueries.is_empty() || expr.is_volatile() || terms::size(expr) > MAX_SIZE {
        return Ok(());
    }
    let (mut unjoined, mut read_later) = (ColumnSet::new(), ColumnSet::new());
    for subquery in subqueries.iter_mut().rev() {
        let provided = subquery.provided();
        unjoined.extend(&provided);
        if subquery.kind == LogicalJoin::Single
            && terms::reads_any(expr, &provided)
            && provided.is_disjoint(&read_later)
        {
            let guards = terms::conjuncts(when_read(expr, &provided)?);
            subquery.on.extend(guards.into_iter().filter(|guard| !terms::reads_any(guard, &unjoined)));
        }
        read_later.extend(subquery.read());
    }
    Ok(())
}

/// True at least for the rows on which evaluating `expr` reads any of `columns`.
fn when_read(expr: &Expr, columns: &ColumnSet) -> Result<Expr> {
    let (function, arguments) = match &expr.kind {
        ExprKind::Call(function, arguments) if *function != Function::Share => (function, arguments),
        _ => return Ok(terms::truth(true)),
    };
    let (mut reached, mut ways) = (Vec::<Expr>::new(), Vec::new());
    for (position, argument) in arguments.iter().enumerate() {
        let chosen_by = (*function == Function::Case && position % 2 == 1).then(|| arguments[position - 1].clone());
        if terms::reads_any(argument, columns) {
            let inside = when_read(argument, columns)?;
            ways.push(terms::all(reached.iter().cloned().chain(chosen_by.clone()).chain([inside]).collect())?);
        }
        reached.extend(match function {
            Function::Case => chosen_by.map(terms::not_true).transpose()?,
            Function::Coalesce => Some(terms::is_null(argument.clone())?),
            Function::Or => Some(terms::not_true(argument.clone())?),
            Function::And => Some(terms::not_true(terms::not(argument.clone())?)?),
            _ => None,
        });
    }
    terms::any(ways)
}
