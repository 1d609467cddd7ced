//! Carries out a `-- load:` line on a scratch table.

use anyhow::Result;
use arrow_array::ArrayRef;
use itertools::Itertools;
use pxtune_engine::exec;
use pxtune_engine::session::Session;
use pxtune_engine::storage::{Catalog, Table};
use pxtune_engine::types::{ArrayValue, Storing};
use pxtune_servers::{ScratchTables, TextRow};
use pxtune_sql::schema::TableDef;
use pxtune_sql::types::{SqlType, Value};

use super::definition;
use crate::targets::LoadProgress;
use crate::workload::{Data, DataOptions, Load};

pub fn fill(tables: &mut ScratchTables, load: &Load, options: DataOptions, progress: LoadProgress) -> Result<()> {
    let described = tables.describe(&load.table)?;
    let generates = matches!(load.data, Data::Generate { .. });
    let table = if generates { definition::for_generating(described)? } else { definition::whole(described)? };
    let catalog =
        if generates { with_existing_rows(tables, &table)? } else { with_table(Catalog::default(), table.clone())? };
    let rows = load.rows(&catalog, options)?;
    for chunk in 0..rows.chunks() {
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
        progress(&format!("loading {}", table.name), chunk + 1, rows.chunks());
    }
    let mut counters = table.columns.iter().filter(|column| column.auto_increment);
    counters.try_for_each(|column| tables.catch_up(&table.name, &column.name))
}

/// The built-in engine, which only reads definitions and holds keys here.
pub fn local_session() -> Session {
    Session::new(exec::Options { check_foreign_keys: false, ..exec::Options::default() })
}

fn with_table(mut catalog: Catalog, table: TableDef) -> Result<Catalog> {
    catalog.tables.insert(table.name.to_lowercase(), Table::new(table)?.into());
    Ok(catalog)
}

/// Generated rows follow on from the table's own, and refer to its parents' keys.
fn with_existing_rows(tables: &mut ScratchTables, table: &TableDef) -> Result<Catalog> {
    let mut catalog = copy(tables, Catalog::default(), table.clone())?;
    for (parent, keys) in table.foreign_keys.iter().into_group_map_by(|key| &key.parent) {
        if *parent != table.name {
            let mut parent = definition::whole(tables.describe(parent)?)?;
            parent.columns.retain(|column| keys.iter().any(|key| key.parent_columns.contains(&column.name)));
            let (primary_key, indexes, foreign_keys) = Default::default();
            catalog =
                copy(tables, catalog, TableDef { primary_key, indexes, foreign_keys, partitioning: None, ..parent })?;
        }
    }
    Ok(catalog)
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
    let catalog = with_table(catalog, table.clone())?;
    exec::load(&catalog, &table.name.to_lowercase(), usize::from(!rows.is_empty()), read, &local_session().options)
}
