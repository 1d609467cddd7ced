//! Makes columns match that statements join on and no foreign key ties. Whichever table is loaded later takes its
//! values from the other.

use std::collections::HashSet;

use anyhow::Result;
use arrow_array::ArrayRef;
use itertools::Itertools;
use pxtune_engine::batch::{self, KeptRows, hash_rows};
use pxtune_engine::storage::{Catalog, Table};
use pxtune_engine::types::{Misfit, Storing};
use pxtune_sql::schema::TableDef;

use super::demands::Join;
use super::domain::Domain;
use super::groups::{Group, Grouping};
use super::parents;

/// Where a statement looks for rows with no match, there is one value of no match to this many that match.
const MATCHED_FOR_EACH_UNMATCHED: usize = 9;

/// Adds a group for each join to a table that holds rows.
pub fn add_groups(grouping: &mut Grouping, joins: &[Join], catalog: &Catalog) -> Result<()> {
    let loaded = joins.iter().filter(|join| !join.other.eq_ignore_ascii_case(&grouping.table.name));
    let loaded = loaded.filter_map(|join| Some((join, &**catalog.table(&join.other).ok()?)));
    // Of several tables that one column joins, the smallest is the likeliest to be part of the others.
    let order = |(join, other): &(&Join, &Table)| (std::cmp::Reverse(join.columns.len()), other.row_count());
    for (join, other) in loaded.filter(|(_, other)| other.row_count() > 0).sorted_by_key(order) {
        let pairs = join.columns.iter();
        let pairs = pairs.filter_map(|(own, theirs)| Some((grouping.table.column(own)?, other.def.column(theirs)?)));
        let (columns, theirs): (Vec<_>, Vec<_>) =
            pairs.filter(|(own, _)| grouping.may_follow_joins(*own)).unique_by(|(own, _)| *own).unzip();
        if columns.is_empty() {
            continue;
        }
        let values = fitting_values(grouping.table, &columns, other, &theirs, catalog)?;
        if !values[0].is_empty() {
            let group = group(grouping, columns, values, join.needs_unmatched)?;
            grouping.groups.push(group);
        }
    }
    Ok(())
}

/// The other table's distinct values, without those that the columns here cannot hold as they are.
fn fitting_values(
    table: &TableDef,
    columns: &[usize],
    other: &Table,
    theirs: &[usize],
    catalog: &Catalog,
) -> Result<Vec<ArrayRef>> {
    let values = parents::distinct_values(&other.def, theirs, catalog)?;
    let (mut converted, mut returned) = (Vec::new(), Vec::new());
    for ((own, theirs), values) in columns.iter().zip(theirs).zip(&values) {
        let (own, theirs) = (&table.columns[*own].column_type, &other.def.columns[*theirs].column_type);
        let here = own.fit(values, theirs.ty, Misfit::Ignore)?;
        returned.push(theirs.fit(&here, own.ty, Misfit::Ignore)?);
        converted.push(here);
    }
    let [before, after] = [&values, &returned].map(|columns| hash_rows(columns, values[0].len()));
    let unchanged = KeptRows::new(&before.iter().zip(after).map(|(before, after)| *before == after).collect());
    Ok(converted.iter().map(|values| unchanged.of(values)).collect())
}

/// The other table's values, and new ones where a key needs more of them or some rows must not match.
fn group(grouping: &Grouping, columns: Vec<usize>, values: Vec<ArrayRef>, needs_unmatched: bool) -> Result<Group> {
    let key = grouping.keys.iter().find(|key| key.iter().all(|column| columns.contains(column)));
    let identifying = key.unwrap_or(&columns).clone();
    let positions = columns.iter().positions(|column| identifying.contains(column)).collect_vec();
    let of_key = positions.iter().map(|at| values[*at].clone()).collect_vec();
    let hashes = hash_rows(&of_key, values[0].len());
    let distinct = (0..hashes.len() as u32).unique_by(|row| hashes[*row as usize]);

    let rows = grouping.rows as usize;
    let mut taken = distinct.step_by(if needs_unmatched { 2 } else { 1 }).collect_vec();
    let mut fresh = if needs_unmatched { taken.len().min(rows).div_ceil(MATCHED_FOR_EACH_UNMATCHED) } else { 0 };
    if key.is_some() {
        taken.truncate(rows.saturating_sub(fresh).max(1));
        fresh = rows.saturating_sub(taken.len());
    }
    // One column with values that the other table lacks makes a row new. The others may repeat theirs.
    let leading = &values[positions[0]];
    let held: HashSet<u64> = hash_rows(std::slice::from_ref(leading), leading.len()).into_iter().collect();
    let column_type = &grouping.table.columns[columns[positions[0]]].column_type;
    let new_values = Domain::joined(column_type, (fresh + held.len()) as u64, true).first_without(fresh, &held)?;
    let repeated = taken.iter().copied().cycle().take(taken.len() + new_values.len()).collect_vec();
    let listed = values.iter().enumerate().map(|(at, values)| match at == positions[0] {
        true => batch::concat(&[&batch::take(values, &taken), &new_values]),
        false => batch::take(values, &repeated),
    });
    Ok(Group { identifying, is_joined: true, ..Group::new(columns, Domain::Listed(listed.collect())) })
}

/// How many values a column should have so that a table generated later can match them all. `None` if none joins it.
pub fn values_to_come(table: &TableDef, column: usize, joins: &[Join]) -> Option<u64> {
    let has_column = |join: &&Join| join.columns.iter().any(|(own, _)| table.column(own) == Some(column));
    // The combinations of a join's columns are what must fit in the other table.
    let values = |join: &Join| Some((join.other_rows? as f64).powf(1.0 / join.columns.len() as f64) as u64);
    joins.iter().filter(has_column).filter_map(values).filter(|values| *values > 0).min()
}
