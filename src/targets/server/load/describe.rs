//! A scratch table's definition, from the server's own catalog, so that its DDL may be in any syntax the server knows.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use regex::Regex;

use super::local_session;
use crate::targets::server::flavor::Flavor;
use crate::targets::server::link::Link;
use pxtune_sql::schema::{ForeignKey, Referential, TableDef};
use pxtune_sql::{Position, Source};

/// Queries for a table's columns (name, type, nullable, default, is a counter), its unique keys (name, column) and its
/// foreign keys (name, column, parent, parent's column). Columns that the server computes are left out.
fn queries(flavor: Flavor, table: &str) -> [String; 3] {
    match flavor {
        Flavor::OceanBase => {
            let of = format!("table_schema = DATABASE() AND table_name = {}", flavor.literal(table));
            [
                format!(
                    "SELECT column_name, column_type, is_nullable = 'YES', \
                     IF(column_default IS NULL OR column_default LIKE 'CURRENT_TIMESTAMP%', column_default, QUOTE(column_default)), \
                     extra LIKE '%auto_increment%' FROM information_schema.columns \
                     WHERE {of} AND generation_expression = '' ORDER BY ordinal_position"
                ),
                format!(
                    "SELECT index_name, column_name FROM information_schema.statistics \
                     WHERE {of} AND non_unique = 0 ORDER BY index_name, seq_in_index"
                ),
                format!(
                    "SELECT constraint_name, column_name, referenced_table_name, referenced_column_name \
                     FROM information_schema.key_column_usage \
                     WHERE {of} AND referenced_table_name IS NOT NULL ORDER BY constraint_name, ordinal_position"
                ),
            ]
        }
        Flavor::PostgreSql => {
            let table = format!("{}::regclass", flavor.literal(&flavor.quote(table)));
            [
                format!(
                    "SELECT attname, format_type(atttypid, atttypmod), (NOT attnotnull)::int, pg_get_expr(adbin, adrelid), \
                     (attidentity <> '' OR pg_get_expr(adbin, adrelid) LIKE 'nextval(%')::int \
                     FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) \
                     WHERE attrelid = {table} AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum"
                ),
                format!(
                    "SELECT CASE WHEN indisprimary THEN 'PRIMARY' ELSE indexrelid::text END, attname \
                     FROM pg_index, unnest(indkey) WITH ORDINALITY k(number, place), pg_attribute \
                     WHERE indrelid = {table} AND indisunique AND (attrelid, attnum) = (indrelid, number) ORDER BY 1, place"
                ),
                format!(
                    "SELECT conname, c.attname, relname, p.attname \
                     FROM pg_constraint, unnest(conkey, confkey) WITH ORDINALITY k(child, parent, place), \
                     pg_attribute c, pg_attribute p, pg_class \
                     WHERE conrelid = {table} AND contype = 'f' AND conparentid = 0 AND pg_class.oid = confrelid \
                     AND (c.attrelid, c.attnum) = (conrelid, child) AND (p.attrelid, p.attnum) = (confrelid, parent) \
                     ORDER BY 1, place"
                ),
            ]
        }
    }
}

/// Columns that take only certain texts, as a UUID, TIME or ENUM does, cannot be generated and are left to the server.
pub fn for_generating(link: &mut Link, name: &str) -> Result<TableDef> {
    let ordinary = r"^((tiny|small|medium|big|long)?(int|integer|text)|decimal|numeric|float|real|double|boolean|(var)?char|character|date|datetime|timestamp)\b[^\[]*$";
    let ordinary = Regex::new(ordinary)?;
    let [columns, ..] = queries(link.flavor(), name);
    let (kept, others): (Vec<_>, Vec<_>) =
        link.texts::<5>(&columns)?.into_iter().partition(|[_, declared, ..]| ordinary.is_match(declared));
    for [column, declared, nullable, default, _] in others {
        ensure!(
            nullable == "1" || !default.is_empty(),
            "cannot generate {declared} values for {name}.{column}; give it a default, or fill the table with INSERT"
        );
    }
    with_columns(link, name, kept)
}

pub fn table(link: &mut Link, name: &str) -> Result<TableDef> {
    let [columns, ..] = queries(link.flavor(), name);
    let columns = link.texts(&columns)?;
    with_columns(link, name, columns)
}

fn with_columns(link: &mut Link, name: &str, columns: Vec<[String; 5]>) -> Result<TableDef> {
    let flavor = link.flavor();
    let [_, unique_keys, foreign_keys] = queries(flavor, name);
    let names = columns.iter().map(|[name, ..]| name.clone()).collect_vec();
    let mut parts = columns.into_iter().map(column).collect_vec();
    for (key, columns) in &link.texts(&unique_keys)?.into_iter().chunk_by(|[key, _]| key.clone()) {
        let kind = if key == "PRIMARY" { "PRIMARY KEY" } else { "UNIQUE" };
        let quoted = columns.map(|[_, column]| names.contains(&column).then(|| Flavor::OceanBase.quote(&column)));
        parts.extend(quoted.collect::<Option<Vec<_>>>().map(|quoted| format!("{kind} ({})", quoted.join(", "))));
    }
    let body = parts.join(", ");
    // Generated rows must fall within RANGE and LIST partitions.
    let partitioning = match flavor {
        Flavor::OceanBase => {
            let [_, text] = link.texts(&format!("SHOW CREATE TABLE {}", flavor.quote(name)))?.pop().unwrap_or_default();
            let start = text.rfind(" partition by range").or(text.rfind(" partition by list"));
            start.map(|start| text[start..].to_owned()).unwrap_or_default()
        }
        Flavor::PostgreSql => String::new(),
    };
    let table = define(&body, &partitioning).or_else(|_| define(&body, ""));
    let mut table =
        TableDef { name: name.into(), ..table.with_context(|| format!("cannot load a table like {name}"))? };

    for (key, columns) in
        &link.texts(&foreign_keys)?.into_iter().chunk_by(|[key, _, parent, _]| (key.clone(), parent.clone()))
    {
        let pairs = columns.filter_map(|[_, column, _, referred]| Some((table.column(&column)?, referred)));
        let ((name, parent), (columns, parent_columns)) = (key, pairs.unzip());
        ensure!(
            !Vec::is_empty(&columns),
            "cannot generate values for the foreign key {name}; fill the table with INSERT"
        );
        let (on_delete, on_update) = (Referential::Restrict, Referential::Restrict);
        table.foreign_keys.push(ForeignKey { name, columns, parent, parent_columns, on_delete, on_update });
    }
    Ok(table)
}

fn define(body: &str, options: &str) -> Result<TableDef> {
    let mut session = local_session();
    session.execute(&Source { text: format!("CREATE TABLE t ({body}) {options}"), position: Position::START })?;
    Ok(TableDef::clone(&session.catalog.tables["t"].def))
}

/// A column in the built-in engine's terms. A type that it lacks is carried as text, for the server to convert.
fn column([name, declared, nullable, default, is_counter]: [String; 5]) -> String {
    let name = Flavor::OceanBase.quote(&name);
    let declared = match declared.as_str() {
        "numeric" => "DECIMAL(28,10)".into(),
        "bytea" | "character varying" => "TEXT".into(),
        other if other.starts_with("timestamp") => "DATETIME(6)".into(),
        other => other.replace("character varying", "VARCHAR").replace("character", "CHAR"),
    };
    let is_known = |rest: &str| define(&format!("c {rest}"), "").is_ok();
    let declared = if !declared.ends_with(']') && is_known(&declared) { declared } else { "TEXT".into() };
    let default = Regex::new(r"::[\w ]+$").expect("the pattern is valid").replace(&default, "");
    let filling = match format!("{declared} DEFAULT {default}") {
        _ if is_counter == "1" => format!("{declared} AUTO_INCREMENT"),
        with_default if !default.is_empty() && is_known(&with_default) => with_default,
        _ => declared,
    };
    format!("{name} {filling}{}", if nullable == "1" { "" } else { " NOT NULL" })
}
