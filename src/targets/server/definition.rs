//! A server's scratch table as a `TableDef`, which is what the sources of rows go by.

use anyhow::{Result, ensure};
use pxtune_servers::{CatalogColumn, CatalogTable};
use pxtune_sql::schema::{ColumnDef, ForeignKey, IndexDef, Partitioning, Referential, TableDef};
use pxtune_sql::statement::{ColumnClause, CreateTable, Definition, Statement, TableChange};
use pxtune_sql::types::{ColumnType, SqlType};
use pxtune_sql::{Position, Source};
use regex::Regex;

/// The types whose values can be generated.
const ORDINARY_TYPES: &str = r"^(enum|set)\(|^((tiny|small|medium|big|long)?(int|integer|text)|decimal|numeric|float|real|double|boolean|(var)?char|character|date|datetime|timestamp)\b[^\[]*$";

/// Columns that take only certain texts, as a UUID or TIME does, cannot be generated and are left to the server.
pub fn for_generating(mut table: CatalogTable) -> Result<TableDef> {
    let ordinary = Regex::new(ORDINARY_TYPES)?;
    for column in table.columns.extract_if(.., |column| !ordinary.is_match(&column.declared_type)) {
        ensure!(
            column.nullable || column.default.is_some(),
            "cannot generate {} values for {}.{}; give it a default, or fill the table with INSERT",
            column.declared_type,
            table.name,
            column.name
        );
    }
    whole(table)
}

pub fn whole(table: CatalogTable) -> Result<TableDef> {
    let mut definition = TableDef::new(table.name, table.columns.iter().map(column).collect());
    definition.partitioning = table.partitioning.as_deref().and_then(partitioning);
    for key in &table.unique_keys {
        // A key on a column that is left to the server is the server's to keep.
        let Some(columns) = key.columns.iter().map(|name| definition.column(name)).collect() else { continue };
        if key.is_primary {
            definition.primary_key = columns;
        } else {
            let (name, global) = (format!("unique_{}", definition.indexes.len()), definition.partitioning.is_some());
            definition.indexes.push(IndexDef { name, columns, unique: true, global, partitioning: None, parallel: 1 });
        }
    }
    for key in table.foreign_keys {
        let pairs =
            key.columns.into_iter().filter_map(|(column, referred)| Some((definition.column(&column)?, referred)));
        let (columns, parent_columns): (Vec<_>, _) = pairs.unzip();
        ensure!(
            !columns.is_empty(),
            "cannot generate values for the foreign key {}; fill the table with INSERT",
            key.name
        );
        let (on_delete, on_update) = (Referential::Restrict, Referential::Restrict);
        definition.foreign_keys.push(ForeignKey {
            name: key.name,
            columns,
            parent: key.parent,
            parent_columns,
            on_delete,
            on_update,
        });
    }
    Ok(definition)
}

/// A type that pxtune lacks is carried as text, for the server to convert.
fn column(described: &CatalogColumn) -> ColumnDef {
    let declared =
        parse_column(&described.portable_type).and_then(|clause| ColumnType::declared(&clause.data_type).ok());
    let default = described.default.as_ref().filter(|_| !described.is_counter);
    ColumnDef {
        nullable: described.nullable && !described.is_counter,
        default: default.and_then(|default| parse_column(&format!("TEXT DEFAULT {default}"))?.default),
        auto_increment: described.is_counter,
        ..ColumnDef::new(described.name.clone(), declared.unwrap_or(ColumnType::holding(SqlType::Text)))
    }
}

fn partitioning(clause: &str) -> Option<Partitioning> {
    let changes = parse_table(&format!("(c INT) {clause}"))?.changes;
    changes
        .into_iter()
        .find_map(|change| if let TableChange::Partition(partitioning) = change { partitioning } else { None })
}

fn parse_column(declaration: &str) -> Option<ColumnClause> {
    parse_table(&format!("(c {declaration})"))?.columns.pop()
}

fn parse_table(body: &str) -> Option<Box<CreateTable>> {
    match pxtune_sql::parse(&Source { text: format!("CREATE TABLE t {body}"), position: Position::START })
        .ok()?
        .statement
    {
        Statement::Define(Definition::CreateTable(table)) => Some(table),
        _ => None,
    }
}
