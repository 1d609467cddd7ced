//! A server's scratch table as a `TableDef`, which is what the sources of rows go by.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use pxtune_servers::{CatalogColumn, CatalogTable};
use pxtune_sql::schema::{ForeignKey, Referential, TableDef};
use pxtune_sql::{Position, Source};
use regex::Regex;

use super::load::local_session;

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
    let mut parts = table.columns.iter().map(column).collect_vec();
    let is_kept = |name: &String| table.columns.iter().any(|column| column.name == *name);
    for key in table.unique_keys.iter().filter(|key| key.columns.iter().all(is_kept)) {
        let kind = if key.is_primary { "PRIMARY KEY" } else { "UNIQUE" };
        parts.push(format!("{kind} ({})", key.columns.iter().map(|name| quote(name)).join(", ")));
    }
    let body = parts.join(", ");
    let defined = define(&body, &table.partitioning.unwrap_or_default()).or_else(|_| define(&body, ""));
    let defined = defined.with_context(|| format!("cannot load a table like {}", table.name))?;
    let mut definition = TableDef { name: table.name, ..defined };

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

fn quote(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

fn define(body: &str, options: &str) -> Result<TableDef> {
    let mut session = local_session();
    session.execute(&Source { text: format!("CREATE TABLE t ({body}) {options}"), position: Position::START })?;
    Ok(TableDef::clone(&session.catalog.tables["t"].def))
}

/// A type that pxtune lacks is carried as text, for the server to convert.
fn column(column: &CatalogColumn) -> String {
    let is_known = |rest: &str| define(&format!("c {rest}"), "").is_ok();
    let declared = if is_known(&column.portable_type) { &column.portable_type } else { "TEXT" };
    let with_default = column.default.as_ref().map(|default| format!("{declared} DEFAULT {default}"));
    let filled = if column.is_counter {
        format!("{declared} AUTO_INCREMENT")
    } else {
        with_default.filter(|text| is_known(text)).unwrap_or(declared.to_owned())
    };
    format!("{} {filled}{}", quote(&column.name), if column.nullable { "" } else { " NOT NULL" })
}
