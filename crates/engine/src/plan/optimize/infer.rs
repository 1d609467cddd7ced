//! Conditions that follow from others, and can be tested earlier.

use std::collections::HashMap;

use crate::error::Result;
use crate::expr::Expr;
use crate::plan::logical::terms::{self, ColumnSet};

/// Splits a condition into terms, taking those that all branches of an OR have out of it.
pub fn factor(condition: Expr) -> Result<Vec<Expr>> {
    let mut factors = Vec::new();
    for term in terms::conjuncts(condition) {
        let mut branches = branches(&term);
        let in_all = |part: &&Expr| !part.is_volatile() && branches[1..].iter().all(|branch| branch.contains(part));
        let common: Vec<_> = branches.first().into_iter().flatten().filter(in_all).cloned().collect();
        if common.is_empty() {
            factors.push(term);
            continue;
        }
        branches.iter_mut().for_each(|branch| branch.retain(|part| !common.contains(part)));
        factors.extend(common);
        if branches.iter().all(|branch| !branch.is_empty()) {
            factors.push(join_branches(branches)?);
        }
    }
    Ok(factors)
}

/// The terms of each branch of an OR; nothing for any other condition.
fn branches(term: &Expr) -> Vec<Vec<Expr>> {
    match &terms::disjuncts(term)[..] {
        [_] => Vec::new(),
        branches => branches.iter().map(|branch| terms::conjuncts((*branch).clone())).collect(),
    }
}

fn join_branches(branches: Vec<Vec<Expr>>) -> Result<Expr> {
    terms::any(branches.into_iter().map(terms::all).collect::<Result<_>>()?)
}

/// What an OR over several tables demands of the rows that have these columns.
pub fn implied_for(term: &Expr, columns: &ColumnSet) -> Result<Option<Expr>> {
    let mut branches = branches(term);
    for branch in &mut branches {
        branch.retain(|part| terms::reads_only(part, columns) && !part.is_volatile());
    }
    if branches.is_empty() || branches.iter().any(Vec::is_empty) { Ok(None) } else { join_branches(branches).map(Some) }
}

/// From `a = b` among `equalities` and `a = 1` or `a IN (1, 2)` among `known`, the same of `b`.
pub fn transitive_constants<'e>(equalities: &[Expr], known: impl IntoIterator<Item = &'e Expr>) -> Vec<Expr> {
    let pairs: Vec<_> =
        equalities.iter().filter_map(terms::equal_columns).flat_map(|(a, b)| [(a, b), (b, a)]).collect();
    if pairs.is_empty() {
        return Vec::new();
    }
    // One list for each column is enough, and bounds the work.
    let mut held: HashMap<_, _> =
        known.into_iter().filter_map(|it| Some((terms::allowed_values(it)?.0, it.clone()))).collect();
    let mut inferred = Vec::new();
    while let Some((from, to)) = pairs.iter().find(|(from, to)| held.contains_key(from) && !held.contains_key(to)) {
        let mut term = held[from].clone();
        terms::rename(&mut term, &HashMap::from([(*from, *to)]));
        held.insert(*to, term.clone());
        inferred.push(term);
    }
    inferred
}
