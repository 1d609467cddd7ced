//! Which index, and which partitions, each scan reads.

use super::hints::Access;
use super::{Context, estimate, partitions};
use crate::batch::{Batch, ColumnId};
use crate::error::Result;
use crate::expr::{Comparator, Expr};
use crate::plan::logical::columns::PlanColumns;
use crate::plan::logical::relation::{LogicalOp, Relation};
use crate::plan::logical::{dependency, terms};
use crate::plan::node::Scan;
use pxtune_sql::schema::IndexDef;

/// Looking rows up one by one beats reading the table only when this few of them are wanted.
const MAX_INDEX_SHARE: f64 = 0.01;

pub fn choose_access_paths(mut relation: Relation, context: &mut Context) -> Result<Relation> {
    for op in relation.operators_mut() {
        let LogicalOp::Scan(scan) = op else { continue };
        let terms = scan.filter.clone().map(terms::conjuncts).unwrap_or_default();
        scan.index = match hinted_index(scan, &mut context.directions.accesses) {
            Some(index) => index,
            None => selective_index(scan, &terms, context.columns)?,
        };
        partitions::prune(scan, &terms);
        scan.keys = listed_keys(scan, &terms);
    }
    Ok(relation)
}

fn listed_keys(scan: &Scan, terms: &[Expr]) -> Option<Batch> {
    let layout = &scan.store().layout;
    let is_unique = layout.enforced && layout.key_decides_partition();
    is_unique.then(|| partitions::listed_rows(scan, layout.key.clone(), terms)).flatten().filter(|keys| keys.rows > 0)
}

/// A global index cannot tell which of the table's partitions a row is in.
fn can_read(scan: &Scan, index: &IndexDef) -> bool {
    !index.global || scan.partitions.is_none()
}

/// The choice of the first hint for the scan that can be followed.
fn hinted_index(scan: &Scan, accesses: &mut [Access]) -> Option<Option<usize>> {
    let mut chosen = None;
    for access in accesses.iter_mut().filter(|access| access.block == scan.block && access.alias == scan.alias) {
        let def = &scan.table.def;
        let asked =
            access.index.as_ref().map(|name| (name, def.indexes.iter().position(|it| it.name.to_lowercase() == *name)));
        access.ignored = match asked {
            Some((name, None)) => Some(format!("table '{}' has no index '{name}'", def.name)),
            Some((_, Some(at))) if !can_read(scan, &def.indexes[at]) => {
                Some("a global index cannot serve a PARTITION clause".into())
            }
            _ if chosen.is_some() => Some("an earlier hint already says how to read the table".into()),
            _ => {
                chosen = Some(asked.and_then(|(_, position)| position));
                None
            }
        };
    }
    chosen
}

fn selective_index(scan: &Scan, terms: &[Expr], columns: &PlanColumns) -> Result<Option<usize>> {
    let def = &scan.table.def;
    if def.indexes.is_empty() {
        return Ok(None);
    }
    let share = |key: &[usize]| -> Result<f64> {
        let leading = key.first().and_then(|position| dependency::scanned_id(scan, *position));
        let narrowing = terms.iter().filter(|term| leading.is_some() && narrowed_column(term) == leading);
        Ok(terms::condition(narrowing.cloned().collect())?.map_or(1.0, |it| estimate::scan_share(scan, &it, columns)))
    };
    let (mut best, mut least) = (None, share(&def.primary_key)?);
    for (position, index) in def.indexes.iter().enumerate().filter(|(_, index)| can_read(scan, index)) {
        let share = share(&index.columns)?;
        if share <= MAX_INDEX_SHARE && share < least {
            (best, least) = (Some(position), share);
        }
    }
    Ok(best)
}

/// The column that a term holds to a range or a list of values.
fn narrowed_column(term: &Expr) -> Option<ColumnId> {
    match terms::column_against_constant(term) {
        Some((column, comparison, _)) => (comparison != Comparator::NotEqual).then_some(column),
        None => terms::allowed_values(term).map(|(column, _)| column),
    }
}
