//! Moves each term of a filter as near to the scans as it can go.

use super::{Context, infer};
use crate::batch::ColumnId;
use crate::error::Result;
use crate::expr::Expr;
use crate::plan::logical::relation::{LogicalJoin, LogicalOp, Relation};
use crate::plan::logical::terms::{self, ColumnSet};

/// A term is not pushed below computed columns if taking in their definitions makes it larger than this.
const MAX_INLINED: usize = 512;

pub fn push_filters(relation: Relation, _: &mut Context) -> Result<Relation> {
    push(relation, Vec::new())
}

/// The relation's rows that satisfy `terms`.
fn push(mut relation: Relation, mut terms: Vec<Expr>) -> Result<Relation> {
    let is_volatile = matches!(relation.op, LogicalOp::Compute(_)) && relation.op.is_volatile();
    let passed = match &mut relation.op {
        LogicalOp::Filter(own) => {
            let mut own = factored(std::mem::take(own))?;
            let volatile = take(&mut own, Expr::is_volatile);
            own.extend(terms);
            return Ok(push(relation.into_input(), own)?.filter(volatile));
        }
        LogicalOp::Scan(scan) => {
            scan.filter = terms::condition(scan.filter.take().into_iter().chain(terms).collect())?;
            return Ok(relation);
        }
        LogicalOp::Join { .. } => return push_into_join(relation, terms),
        LogicalOp::Union { columns, branches } => {
            for (input, branch) in relation.inputs.iter_mut().zip(branches) {
                let renaming = columns.iter().copied().zip(branch.iter().copied()).collect();
                let mut renamed = terms.clone();
                renamed.iter_mut().for_each(|term| terms::rename(term, &renaming));
                *input = push(input.take(), renamed)?;
            }
            return Ok(relation);
        }
        LogicalOp::Values { .. } => return Ok(relation.filter(terms)),
        LogicalOp::Sort(_) => std::mem::take(&mut terms),
        // Such a term keeps or drops whole partitions.
        LogicalOp::Window(window) => {
            let shared = window.shared_partition().collect();
            take(&mut terms, |term| terms::reads_only(term, &shared))
        }
        op @ LogicalOp::Expand(_) => take_inlined(&mut terms, &[], &op.defined().into_iter().collect()),
        LogicalOp::Compute(computed) if !is_volatile => take_inlined(&mut terms, computed, &ColumnSet::new()),
        LogicalOp::Aggregate { keys, calls } if !keys.is_empty() => {
            take_inlined(&mut terms, keys, &calls.iter().map(|(id, _)| *id).collect())
        }
        _ => Vec::new(),
    };
    relation.inputs[0] = push(relation.inputs[0].take(), passed)?;
    Ok(relation.filter(terms))
}

fn factored(terms: Vec<Expr>) -> Result<Vec<Expr>> {
    Ok(terms.into_iter().map(infer::factor).collect::<Result<Vec<_>>>()?.concat())
}

fn take(terms: &mut Vec<Expr>, wanted: impl Fn(&Expr) -> bool) -> Vec<Expr> {
    terms.extract_if(.., |term| wanted(term)).collect()
}

/// Takes the terms that can be written without the `computed` columns, and read none of `barred`.
fn take_inlined(terms: &mut Vec<Expr>, computed: &[(ColumnId, Expr)], barred: &ColumnSet) -> Vec<Expr> {
    let mut passed = Vec::new();
    terms.retain(|term| {
        let inlined = terms::inline(term, computed);
        let grows_too_much = terms::size(&inlined) > MAX_INLINED.max(terms::size(term));
        let stays = grows_too_much || inlined.is_volatile() || terms::reads_any(term, barred);
        passed.extend((!stays).then_some(inlined));
        stays
    });
    passed
}

/// Takes the terms that read only these columns, and adds what the others imply for them.
fn take_for(terms: &mut Vec<Expr>, columns: &ColumnSet) -> Result<Vec<Expr>> {
    let mut taken = take(terms, |term| terms::reads_only(term, columns) && !term.is_volatile());
    for term in terms {
        taken.extend(infer::implied_for(term, columns)?.map(terms::conjuncts).unwrap_or_default());
    }
    Ok(taken)
}

/// Takes the filters out of a tree of inner joins, so that what one implies for another is seen.
fn gather(relation: &mut Relation, gathered: &mut Vec<Expr>) -> Result<()> {
    if let LogicalOp::Filter(own) | LogicalOp::Join { kind: LogicalJoin::Inner, on: own, .. } = &mut relation.op {
        gathered.extend(factored(take(own, |term| !term.is_volatile()))?);
        relation.inputs.iter_mut().try_for_each(|input| gather(input, gathered))?;
    }
    Ok(())
}

fn push_into_join(mut relation: Relation, mut above: Vec<Expr>) -> Result<Relation> {
    tighten(&mut relation, &above);
    let mut gathered = Vec::new();
    gather(&mut relation, &mut gathered)?;
    above.splice(..0, gathered);
    let Relation { op: LogicalOp::Join { kind, on, .. }, inputs, .. } = &mut relation else { return Ok(relation) };
    let (left, right) = (inputs[0].columns(), inputs[1].columns());
    *on = factored(std::mem::take(on))?;
    let (mut to_left, mut to_right) = (Vec::new(), Vec::new());
    match kind {
        LogicalJoin::Full => {}
        LogicalJoin::Inner => {
            above.extend(infer::transitive_constants(&above, &above));
            to_left = take_for(&mut above, &left)?;
            to_right = take_for(&mut above, &right)?;
            // A term that this join tests can also make an outer join below it an inner one.
            inputs.iter_mut().for_each(|input| tighten_below(input, &above));
            on.append(&mut above);
        }
        _ => {
            to_left = take_for(&mut above, &left)?;
            if *kind == LogicalJoin::Semi {
                to_left.extend(take_for(on, &left)?);
            }
            let inferred = infer::transitive_constants(on, to_left.iter().chain(&*on));
            to_right = take_for(on, &right)?;
            to_right.extend(inferred.into_iter().filter(|term| terms::reads_only(term, &right)));
        }
    }
    let tests_existence = !kind.shows_right() && terms::columns_of(&*on).is_disjoint(&right);
    inputs[0] = push(inputs[0].take(), to_left)?;
    inputs[1] = push(inputs[1].take(), to_right)?;
    if tests_existence {
        inputs[1] = inputs[1].take().under(LogicalOp::Limit { skip: 0, fetch: Some(1) });
    }
    Ok(relation.filter(above))
}

/// An outer join need not keep the unmatched rows that a filter above it rejects.
fn tighten(relation: &mut Relation, above: &[Expr]) {
    let Relation { op: LogicalOp::Join { kind: kind @ (LogicalJoin::Left | LogicalJoin::Full), .. }, inputs, .. } =
        relation
    else {
        return;
    };
    let rejects = |side: &Relation| {
        let padded = side.columns();
        above.iter().any(|term| terms::rejects_null(term, &padded))
    };
    let keeps_left = !rejects(&inputs[1]);
    let keeps_right = *kind == LogicalJoin::Full && !rejects(&inputs[0]);
    *kind = match (keeps_left, keeps_right) {
        (true, true) => LogicalJoin::Full,
        (false, false) => LogicalJoin::Inner,
        _ => LogicalJoin::Left,
    };
    if keeps_right && !keeps_left {
        inputs.swap(0, 1);
    }
}

fn tighten_below(relation: &mut Relation, above: &[Expr]) {
    if above.is_empty() || !matches!(relation.op, LogicalOp::Join { .. } | LogicalOp::Filter(_)) {
        return;
    }
    tighten(relation, above);
    let kept = match relation.op {
        LogicalOp::Join { kind: LogicalJoin::Full, .. } => 0,
        LogicalOp::Join { kind: LogicalJoin::Inner, .. } => 2,
        _ => 1,
    };
    relation.inputs[..kept].iter_mut().for_each(|input| tighten_below(input, above));
}
