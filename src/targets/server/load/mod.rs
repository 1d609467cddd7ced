//! Carries out a `-- load:` line on a scratch table.

mod describe;

use anyhow::{Context, Result};
use arrow_array::ArrayRef;
use itertools::Itertools;

use super::link::{Link, Row};
use super::scratch;
use crate::targets::{Failure, LoadProgress};
use crate::workload::{Data, DataOptions, Load};
use pxtune_engine::exec;
use pxtune_engine::session::Session;
use pxtune_engine::storage::{Catalog, Table};
use pxtune_engine::types::{ArrayValue, Storing};
use pxtune_sql::schema::TableDef;
use pxtune_sql::types::{SqlType, Value};

pub fn run(link: &mut Link, load: &Load, options: DataOptions, progress: LoadProgress) -> Result<(), Failure> {
    send(link, load, options, progress).map_err(|error| match error.downcast() {
        Ok(failure) => failure,
        Err(error) => Failure::Statement(format!("{error:#}")),
    })
}

fn send(link: &mut Link, load: &Load, options: DataOptions, progress: LoadProgress) -> Result<()> {
    let flavor = link.flavor();
    let tables = scratch::tables(link)?;
    let name = tables.iter().find(|name| **name == load.table);
    let name = name.or_else(|| tables.iter().find(|name| name.to_lowercase() == load.table.to_lowercase()));
    let name = name.with_context(|| format!("there is no table {} to load; create it above this line", load.table))?;
    let generates = matches!(load.data, Data::Generate { .. });
    let table = if generates { describe::for_generating(link, name)? } else { describe::table(link, name)? };
    let catalog =
        if generates { with_existing_rows(link, &table)? } else { with_table(Catalog::default(), table.clone())? };
    let rows = load.rows(&catalog, options)?;
    for chunk in 0..rows.chunks() {
        // A counter that the source leaves empty is left to the server.
        let given = table.columns.iter().zip(rows.read(chunk)?);
        let given =
            given.filter(|(column, values)| !column.auto_increment || values.null_count() < values.len()).collect_vec();
        let row =
            |at| given.iter().map(|(column, values)| Value::at(values, at).print(column.column_type.ty)).collect();
        let texts: Vec<Row> = (0..given.first().map_or(0, |(_, values)| values.len())).map(row).collect();
        let columns = given.iter().map(|(column, _)| flavor.quote(&column.name)).join(", ");
        if !texts.is_empty() {
            link.load(format!("{} ({columns})", flavor.quote(name)), texts)?;
        }
        progress(&format!("loading {name}"), chunk + 1, rows.chunks());
    }
    let counters = table.columns.iter().filter(|column| column.auto_increment);
    Ok(link.execute_all(&counters.filter_map(|column| flavor.catch_up_counter(name, &column.name)).collect_vec())?)
}

/// The built-in engine, which only reads definitions and holds keys here.
fn local_session() -> Session {
    Session::new(exec::Options { check_foreign_keys: false, ..exec::Options::default() })
}

fn with_table(mut catalog: Catalog, table: TableDef) -> Result<Catalog> {
    catalog.tables.insert(table.name.to_lowercase(), Table::new(table)?.into());
    Ok(catalog)
}

/// Generated rows follow on from the table's own, and refer to its parents' keys.
fn with_existing_rows(link: &mut Link, table: &TableDef) -> Result<Catalog> {
    let mut catalog = copy(link, Catalog::default(), table.clone())?;
    for (parent, keys) in table.foreign_keys.iter().into_group_map_by(|key| &key.parent) {
        if *parent != table.name {
            let mut parent = describe::table(link, parent)?;
            parent.columns.retain(|column| keys.iter().any(|key| key.parent_columns.contains(&column.name)));
            let (primary_key, indexes, foreign_keys) = Default::default();
            catalog =
                copy(link, catalog, TableDef { primary_key, indexes, foreign_keys, partitioning: None, ..parent })?;
        }
    }
    Ok(catalog)
}

fn copy(link: &mut Link, catalog: Catalog, table: TableDef) -> Result<Catalog> {
    let flavor = link.flavor();
    let columns = table.columns.iter().map(|column| flavor.quote(&column.name)).join(", ");
    let rows = link.query(&format!("SELECT {columns} FROM {}", flavor.quote(&table.name)))?;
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
