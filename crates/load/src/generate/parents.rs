//! Draws foreign keys from the rows that their parents hold, so that generated tables join.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use arrow_array::{ArrayRef, new_empty_array};
use itertools::Itertools;

use super::domain::{Domain, Matching};
use super::groups::Group;
use pxtune_engine::batch::concat;
use pxtune_engine::exec::Options;
use pxtune_engine::session::{Reply, Session};
use pxtune_engine::storage::Catalog;
use pxtune_engine::types::{ArrowLayout, Storing};
use pxtune_sql::schema::{ForeignKey, TableDef};
use pxtune_sql::{Position, Source};

pub fn is_own(table: &TableDef, key: &ForeignKey) -> bool {
    key.parent.to_lowercase() == table.name.to_lowercase()
}

/// The parent's columns that a key refers to.
pub fn referred(parent: &TableDef, key: &ForeignKey) -> Result<Vec<usize>> {
    if key.parent_columns.is_empty() {
        return Ok(parent.primary_key.clone());
    }
    let position = |name: &String| parent.column(name).with_context(|| format!("{} has no column {name}", parent.name));
    key.parent_columns.iter().map(position).collect()
}

/// One group for each foreign key to another table, the widest first, since narrower ones often follow from it.
pub fn groups(table: &TableDef, catalog: &Catalog) -> Result<Vec<Group>> {
    let mut groups: Vec<Group> = Vec::new();
    let keys = table.foreign_keys.iter().filter(|key| !is_own(table, key));
    for key in keys.sorted_by_key(|key| std::cmp::Reverse(key.columns.len())) {
        let is_taken = |column: &usize| groups.iter().any(|group| group.columns.contains(column));
        if key.columns.iter().all(is_taken) {
            continue;
        }
        let values = key.columns.iter().copied().zip(parent_keys(table, key, catalog)?);
        let (shared, own): (Vec<_>, Vec<_>) = values.partition(|(column, _)| is_taken(column));
        let ((shared, shared_values), (own, own_values)): ((Vec<_>, Vec<_>), _) =
            (shared.into_iter().unzip(), own.into_iter().unzip());
        let domain = match shared.is_empty() {
            true => Domain::Listed(own_values),
            false => Domain::Matching(Matching::new(shared, &shared_values, own_values)),
        };
        groups.push(Group { is_closed: true, is_joined: true, ..Group::new(own, domain) });
    }
    Ok(groups)
}

fn parent_keys(table: &TableDef, key: &ForeignKey, catalog: &Catalog) -> Result<Vec<ArrayRef>> {
    let parent = catalog.table(&key.parent).ok().filter(|parent| parent.row_count() > 0);
    let parent =
        &parent.with_context(|| format!("its parent {} has no rows to refer to; load that first", key.parent))?.def;
    let values = distinct_values(parent, &referred(parent, key)?, catalog)?;
    ensure!(!values[0].is_empty(), "every key of its parent {} is NULL", parent.name);
    let stored = key.columns.iter().map(|column| &table.columns[*column]).zip(&values).map(|(column, values)| {
        let unfit = || format!("the keys of {} do not fit {}", parent.name, column.name);
        column.column_type.store(values).with_context(unfit)
    });
    stored.collect()
}

/// Without NULLs, and sorted, so that a seed gives the same rows however the table was loaded.
pub fn distinct_values(table: &TableDef, columns: &[usize], catalog: &Catalog) -> Result<Vec<ArrayRef>> {
    let quoted = |name: &str| format!("`{}`", name.replace('`', "``"));
    let names = columns.iter().map(|column| quoted(&table.columns[*column].name)).collect_vec();
    let (list, filled) = (names.join(", "), names.join(" IS NOT NULL AND "));
    let order = (1..=names.len()).join(", ");
    let text =
        format!("SELECT DISTINCT {list} FROM {} WHERE {filled} IS NOT NULL ORDER BY {order}", quoted(&table.name));

    // With this table alone, the query takes no longer in a schema of thousands.
    let mut session = Session::new(Options::default());
    session.catalog.tables.insert(table.name.to_lowercase(), Arc::clone(catalog.table(&table.name)?));
    let Reply::Rows { batches, .. } = session.execute(&Source { text, position: Position::START })?.reply else {
        bail!("cannot read the keys of {}", table.name);
    };
    let column = |(at, column): (usize, &usize)| match batches.is_empty() {
        true => new_empty_array(&table.columns[*column].column_type.ty.arrow()),
        false => concat(&batches.iter().map(|batch| &batch.columns[at]).collect_vec()),
    };
    Ok(columns.iter().enumerate().map(column).collect())
}
