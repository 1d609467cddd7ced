//! What keys and equalities prove about a relation's rows.

use super::relation::{LogicalJoin, LogicalOp, Relation};
use super::terms::{self, ColumnSet, Equality};
use crate::batch::ColumnId;
use crate::expr::Expr;
use crate::plan::node::Scan;

/// The columns of each key that tells the table's rows apart, where the scan reads all of them.
pub fn unique_keys(scan: &Scan) -> Vec<Vec<ColumnId>> {
    let def = &scan.table.def;
    let without_nulls = |key: &&Vec<usize>| !key.is_empty() && key.iter().all(|at| !def.columns[*at].nullable);
    let indexes = def.indexes.iter().filter(|index| index.unique).map(|index| &index.columns);
    let keys = std::iter::once(&def.primary_key).chain(indexes).filter(without_nulls);
    keys.filter_map(|key| key.iter().map(|position| scanned_id(scan, *position)).collect()).collect()
}

pub fn scanned_id(scan: &Scan, position: usize) -> Option<ColumnId> {
    scan.columns.iter().find(|(held, _)| *held == position).map(|(_, id)| *id)
}

/// Whether a row joined to the relation `on` these terms has at most one match.
pub fn matches_once(relation: &Relation, on: &[Expr]) -> bool {
    let own = relation.columns();
    is_unique(relation, &on.iter().filter_map(|term| Equality::across(term, &own)?.left.as_column()).collect())
}

/// Whether no two rows agree on all of `columns`.
fn is_unique(relation: &Relation, columns: &ColumnSet) -> bool {
    match &relation.op {
        LogicalOp::Scan(scan) => unique_keys(scan).iter().any(|key| key.iter().all(|id| columns.contains(id))),
        LogicalOp::Aggregate { keys, .. } => keys.iter().all(|(id, _)| columns.contains(id)),
        LogicalOp::Limit { fetch: Some(0 | 1), .. } => true,
        LogicalOp::Values { rows, .. } => rows.len() <= 1,
        LogicalOp::Union { .. } | LogicalOp::Expand(_) => false,
        LogicalOp::Join { kind, .. } if kind.shows_right() => false,
        _ => is_unique(&relation.inputs[0], columns),
    }
}

/// Rows that agree on `given` also agree on `implied`.
struct Dependency {
    given: ColumnSet,
    implied: Vec<ColumnId>,
}

/// The columns that have one value among rows that agree on `known`.
pub fn determined(relation: &Relation, mut known: ColumnSet) -> ColumnSet {
    let mut pending = Vec::new();
    collect(relation, false, &mut pending);
    loop {
        let met: Vec<_> = pending.extract_if(.., |dependency| dependency.given.is_subset(&known)).collect();
        if met.is_empty() {
            return known;
        }
        known.extend(met.into_iter().flat_map(|dependency| dependency.implied));
    }
}

/// Where an outer join has `padded` the relation with NULLs, only its keys still prove anything.
fn collect(relation: &Relation, padded: bool, found: &mut Vec<Dependency>) {
    let implied = relation.op.defined();
    match &relation.op {
        LogicalOp::Scan(scan) => found.extend(
            unique_keys(scan)
                .into_iter()
                .map(|key| Dependency { given: key.into_iter().collect(), implied: implied.clone() }),
        ),
        _ if padded => {}
        LogicalOp::Aggregate { keys, .. } => {
            found.push(Dependency { given: keys.iter().map(|(id, _)| *id).collect(), implied });
        }
        LogicalOp::Compute(computed) => found.extend(
            computed
                .iter()
                .filter(|(_, value)| !value.is_volatile())
                .map(|(id, value)| Dependency { given: terms::columns_of([value]), implied: vec![*id] }),
        ),
        LogicalOp::Filter(on) | LogicalOp::Join { kind: LogicalJoin::Inner, on, .. } => found.extend(equalities(on)),
        LogicalOp::Join { kind: LogicalJoin::Left | LogicalJoin::Single, on, .. } => {
            // The left columns of the condition settle whether a row is matched, and so what it is matched with.
            let right = relation.inputs[1].columns();
            let deciding = &terms::columns_of(on) - &right;
            let into_right = equalities(on).filter(|it| right.contains(&it.implied[0]) && it.given.is_disjoint(&right));
            found.extend(into_right.map(|it| Dependency { given: deciding.clone(), ..it }));
        }
        _ => {}
    }
    for (position, input) in relation.shown_inputs().iter().enumerate() {
        let pads = match relation.op {
            LogicalOp::Join { kind, .. } => kind == LogicalJoin::Full || (kind != LogicalJoin::Inner && position == 1),
            _ => false,
        };
        collect(input, padded || pads, found);
    }
}

fn equalities(on: &[Expr]) -> impl Iterator<Item = Dependency> {
    on.iter().filter_map(Equality::of).flat_map(|it| [(it.left, it.right), (it.right, it.left)]).filter_map(
        |(column, value)| Some(Dependency { implied: vec![column.as_column()?], given: terms::columns_of([value]) }),
    )
}
