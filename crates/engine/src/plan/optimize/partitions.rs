//! Partition pruning.

use std::cmp::Ordering;

use itertools::Itertools;

use crate::batch::{Batch, ColumnId};
use crate::expr::{Comparator, Expr};
use crate::plan::logical::{dependency, terms};
use crate::plan::node::Scan;
use crate::storage::partition::{Partitioner, Scheme};
use crate::types::{ArrayValue, Value};

/// The most combinations of key values whose partitions are looked up.
const MAX_COMBINATIONS: usize = 4096;

/// Leaves the scan the partitions in which `terms`, its filter, can be true.
pub fn prune(scan: &mut Scan, terms: &[Expr]) {
    let layout = scan.store().layout.clone();
    let Some(partitioning) = &layout.partitioning else { return };
    if terms.is_empty() {
        return;
    }
    let candidates = scan.partitions.clone().unwrap_or_else(|| (0..partitioning.count() as u32).collect());
    let located = locate(scan, partitioning, terms);
    let key = partitioning.keys.first().and_then(|key| dependency::scanned_id(scan, key.as_column()?.0 as usize));
    let bounds =
        terms.iter().filter_map(terms::column_against_constant).filter(|(id, ..)| Some(*id) == key).collect_vec();
    let mut kept = candidates.clone();
    kept.retain(|partition| {
        located.as_ref().is_none_or(|located| located.contains(partition))
            && bounds
                .iter()
                .all(|(_, comparison, value)| may_hold(partitioning, *partition as usize, *comparison, value))
    });
    // A scan has at least one partition; its filter finds nothing there.
    if kept.is_empty() {
        kept.extend(candidates.first());
    }
    if kept.len() < partitioning.count() {
        scan.partitions = Some(kept);
    }
}

/// The partitions of all the keys that the terms allow, where they list values for each column of the key.
fn locate(scan: &Scan, partitioning: &Partitioner, terms: &[Expr]) -> Option<Vec<u32>> {
    let rows = listed_rows(scan, terms::columns_of(&partitioning.keys).into_iter().collect(), terms)?;
    partitioning.locate_rows(&rows).ok()
}

/// Every combination of the values that the terms allow for some columns of the table, where they list those.
pub fn listed_rows(scan: &Scan, positions: Vec<ColumnId>, terms: &[Expr]) -> Option<Batch> {
    let allowed = |position: &ColumnId| {
        let id = dependency::scanned_id(scan, position.0 as usize)?;
        let lists = terms.iter().filter_map(terms::allowed_values).filter(|(column, _)| *column == id);
        lists.map(|(_, values)| values).min_by_key(Vec::len)
    };
    let lists: Vec<_> = positions.iter().map(allowed).collect::<Option<_>>()?;
    let rows = lists
        .iter()
        .try_fold(1_usize, |rows, list| rows.checked_mul(list.len()))
        .filter(|it| *it <= MAX_COMBINATIONS)?;
    let combinations = lists.into_iter().multi_cartesian_product().collect_vec();
    let column = |(at, position): (usize, &ColumnId)| {
        let values = combinations.iter().map(|combination| combination[at].clone()).collect_vec();
        Value::array(&values, scan.table.def.columns[position.0 as usize].column_type.ty).ok()
    };
    let columns = positions.iter().enumerate().map(column).collect::<Option<_>>()?;
    Some(Batch { ids: positions.into(), columns, rows })
}

/// Whether a partition can have a first key that compares so with `value`.
fn may_hold(partitioning: &Partitioner, partition: usize, comparison: Comparator, value: &Value) -> bool {
    let passes = |key: &Value, comparison| {
        key.compare(value).is_none_or(|order| match comparison {
            Comparator::Less => order == Ordering::Less,
            Comparator::LessOrEqual => order != Ordering::Greater,
            Comparator::Greater => order == Ordering::Greater,
            Comparator::GreaterOrEqual => order != Ordering::Less,
            Comparator::NotEqual => order != Ordering::Equal,
            Comparator::Equal | Comparator::NullSafeEqual => order == Ordering::Equal,
        })
    };
    match &partitioning.scheme {
        Scheme::Hash | Scheme::Key => true,
        Scheme::List(lists) => {
            lists[partition].is_empty() || lists[partition].iter().any(|key| passes(&key[0], comparison))
        }
        Scheme::Range(bounds) => {
            let starts = |comparison| {
                partition
                    .checked_sub(1)
                    .and_then(|before| bounds[before][0].as_ref())
                    .is_none_or(|low| passes(low, comparison))
            };
            // With further keys, a first key that equals the upper bound may still be below it.
            let beyond = if partitioning.keys.len() == 1 { Comparator::Greater } else { Comparator::GreaterOrEqual };
            let ends_after = bounds[partition][0].as_ref().is_none_or(|high| passes(high, beyond));
            match comparison {
                Comparator::Less | Comparator::LessOrEqual => starts(comparison),
                Comparator::Greater | Comparator::GreaterOrEqual => ends_after,
                Comparator::Equal => starts(Comparator::LessOrEqual) && ends_after,
                Comparator::NotEqual | Comparator::NullSafeEqual => true,
            }
        }
    }
}
