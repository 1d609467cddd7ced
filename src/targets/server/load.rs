//! Carries out a `-- load:` line on a scratch table.

use std::collections::BTreeMap;

use anyhow::Result;
use arrow_array::ArrayRef;
use itertools::Itertools;
use pxtune_engine::exec;
use pxtune_engine::storage::{Catalog, Table};
use pxtune_engine::types::{ArrayValue, Storing};
use pxtune_load::generate::demands::Join;
use pxtune_servers::{ScratchTables, TextRow};
use pxtune_sql::schema::TableDef;
use pxtune_sql::types::{SqlType, Value};

use super::definition;
use crate::targets::LoadProgress;
use crate::workload::{Data, DataOptions, Load};

pub fn fill(tables: &mut ScratchTables, load: &Load, options: DataOptions, progress: LoadProgress) -> Result<()> {
    let described = tables.describe(&load.table)?;
    let (table, catalog) = match &load.data {
        Data::Generate { demands, .. } => {
            let table = definition::for_generating(described)?;
            (table.clone(), with_existing_rows(tables, &table, &demands.joins)?)
        }
        _ => {
            let table = definition::whole(described)?;
            (table.clone(), with_table(Catalog::default(), table)?)
        }
    };
    let rows = load.chunks(&catalog, options, tables.interrupt())?;
    for chunk in 0..rows.count() {
        // A counter that the source leaves empty is left to the server.
        let given = table.columns.iter().zip(rows.read(chunk)?);
        let given =
            given.filter(|(column, values)| !column.auto_increment || values.null_count() < values.len()).collect_vec();
        let row =
            |at| given.iter().map(|(column, values)| Value::at(values, at).print(column.column_type.ty)).collect();
        let texts: Vec<TextRow> = (0..given.first().map_or(0, |(_, values)| values.len())).map(row).collect();
        if !texts.is_empty() {
            tables.write(&table.name, &given.iter().map(|(column, _)| column.name.as_str()).collect_vec(), texts)?;
        }
        progress(&format!("loading {}", table.name), chunk + 1, rows.count());
    }
    let mut counters = table.columns.iter().filter(|column| column.auto_increment);
    counters.try_for_each(|column| tables.catch_up(&table.name, &column.name))
}

fn with_table(mut catalog: Catalog, table: TableDef) -> Result<Catalog> {
    let name = table.name.to_lowercase();
    // The server may partition by a function that pxtune cannot compute.
    let bound = Table::new(table.clone()).or_else(|_| Table::new(TableDef { partitioning: None, ..table }))?;
    catalog.tables.insert(name, bound.into());
    Ok(catalog)
}

/// Generated rows follow on from the table's own, refer to its parents' keys, and match the tables that it joins.
fn with_existing_rows(tables: &mut ScratchTables, table: &TableDef, joins: &[Join]) -> Result<Catalog> {
    let mut catalog = copy(tables, Catalog::default(), table.clone())?;
    let mut needed: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for key in &table.foreign_keys {
        needed.entry(key.parent.to_lowercase()).or_default().extend(key.parent_columns.iter().cloned());
    }
    for join in joins {
        needed.entry(join.other.clone()).or_default().extend(join.columns.iter().map(|(_, theirs)| theirs.clone()));
    }
    needed.remove(&table.name.to_lowercase());
    for (name, columns) in needed {
        let parent = table.foreign_keys.iter().map(|key| &key.parent).find(|parent| parent.to_lowercase() == name);
        match copy_columns(tables, &catalog, parent.unwrap_or(&name), &columns) {
            Ok(with_other) => catalog = with_other,
            Err(error) if parent.is_some() => return Err(error),
            // A table that a statement joins may be created later, or hold values that cannot be generated.
            Err(_) => {}
        }
    }
    Ok(catalog)
}

fn copy_columns(tables: &mut ScratchTables, catalog: &Catalog, table: &str, names: &[String]) -> Result<Catalog> {
    let whole = definition::whole(tables.describe(table)?)?;
    let positions = names.iter().filter_map(|name| whole.column(name)).unique();
    let columns = positions.map(|at| whole.columns[at].clone()).collect_vec();
    if columns.is_empty() {
        return Ok(catalog.clone());
    }
    copy(tables, catalog.clone(), TableDef::new(whole.name, columns))
}

fn copy(tables: &mut ScratchTables, catalog: Catalog, table: TableDef) -> Result<Catalog> {
    let rows = tables.read(&table.name, &table.columns.iter().map(|column| column.name.as_str()).collect_vec())?;
    let read = |_| -> Result<Vec<ArrayRef>> {
        let stored = table.columns.iter().enumerate().map(|(at, column)| {
            let is_number = column.column_type.ty == SqlType::Int;
            let texts = rows.iter().map(|row| match row[at].as_deref() {
                // PostgreSQL's truth values.
                Some("t") if is_number => Some("1"),
                Some("f") if is_number => Some("0"),
                text => text,
            });
            let texts: ArrayRef = std::sync::Arc::new(texts.collect::<arrow_array::StringViewArray>());
            column.column_type.store(&texts)
        });
        Ok(stored.try_collect()?)
    };
    let mut catalog = with_table(catalog, table.clone())?;
    let options = exec::Options { check_foreign_keys: false, ..exec::Options::default() };
    exec::load(&mut catalog, &table.name.to_lowercase(), usize::from(!rows.is_empty()), read, &options)?;
    Ok(catalog)
}
