//! Which column of a source fills each column of a table, and what fills the rest.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use arrow_array::{ArrayRef, new_null_array};
use itertools::Itertools;

use pxtune_engine::batch::Batch;
use pxtune_engine::error::Error;
use pxtune_engine::expr::Expr;
use pxtune_engine::expr::bind::{self, Environment};
use pxtune_engine::types::{ArrowLayout, Storing};
use pxtune_sql::schema::{ColumnDef, TableDef};
use pxtune_sql::types::SqlType;

pub struct Columns {
    pub table: Arc<TableDef>,
    /// For each of the table's columns.
    pub sources: Vec<Option<usize>>,
    environment: Environment,
}

/// A value that its column does not admit.
pub struct BadValue {
    /// Within the chunk.
    pub row: Option<usize>,
    pub column: String,
    pub cause: String,
}

/// A name without what people vary: `Order ID` and `order_id` are one column.
pub fn comparable(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub fn find(table: &TableDef, name: &str) -> Option<usize> {
    let loose = comparable(name);
    table
        .column(name)
        .or_else(|| table.columns.iter().position(|column| !loose.is_empty() && comparable(&column.name) == loose))
}

/// Whether `name` is a misspelling of `column`, or the same name with a short ending more or less.
fn may_mean(name: &str, column: &str) -> bool {
    let mut names = [comparable(name), comparable(column)];
    names.sort_by_key(String::len);
    let [shorter, longer] = &names;
    // Among short names, such as x1 and x2, one letter makes another column.
    let is_misspelt = longer.len() > 4 && pxtune_sql::is_near_miss(shorter, longer);
    is_misspelt || (longer.starts_with(shorter) && longer.len() < 2 * shorter.len())
}

fn is_required(column: &ColumnDef) -> bool {
    !column.nullable && column.default.is_none() && !column.auto_increment
}

impl Columns {
    /// By position instead where the names are not the table's, but their number is and none stands in another's place.
    pub fn by_name(table: &Arc<TableDef>, names: &[String]) -> Result<Self> {
        let targets = names.iter().map(|name| find(table, name)).collect_vec();
        if let Some(twice) = targets.iter().flatten().duplicates().next() {
            bail!("two columns are named {}", table.columns[*twice].name);
        }
        let in_place = targets.iter().enumerate().all(|(source, target)| target.is_none_or(|target| target == source));
        if in_place && names.len() == table.columns.len() {
            return Self::by_position(table, names.len());
        }
        let sources = (0..table.columns.len()).map(|column| targets.iter().position(|target| *target == Some(column)));
        let columns = Self::new(table, sources.collect());
        let unknown =
            names.iter().zip(&targets).filter(|(_, target)| target.is_none()).map(|(name, _)| name).collect_vec();
        ensure!(
            targets.iter().any(Option::is_some),
            "none of its {} columns has a name of the {} in {}: {}",
            names.len(),
            table.columns.len(),
            table.name,
            table.columns.iter().map(|column| &column.name).join(", ")
        );
        for (column, _) in table.columns.iter().zip(&columns.sources).filter(|(_, source)| source.is_none()) {
            if let Some(near) = unknown.iter().find(|name| may_mean(name, &column.name)) {
                bail!(
                    "{} has no column {near}; rename it to {} if that is meant, or remove it",
                    table.name,
                    column.name
                );
            }
            ensure!(!is_required(column), "the column {} is missing, and is NOT NULL with no default", column.name);
        }
        Ok(columns)
    }

    pub fn by_position(table: &Arc<TableDef>, width: usize) -> Result<Self> {
        let left_out = table.columns.iter().skip(width).find(|column| is_required(column));
        ensure!(
            width <= table.columns.len() && left_out.is_none(),
            "it has {width} columns and {} has {}; name them in a header",
            table.name,
            table.columns.len()
        );
        Ok(Self::new(table, (0..table.columns.len()).map(|column| (column < width).then_some(column)).collect()))
    }

    fn new(table: &Arc<TableDef>, sources: Vec<Option<usize>>) -> Self {
        let environment = Environment { now: chrono::Utc::now().timestamp_micros(), ..Environment::default() };
        Self { table: Arc::clone(table), sources, environment }
    }

    /// The source's columns that fill the table's columns of some types.
    pub fn sources_of(&self, wanted: impl Fn(SqlType) -> bool) -> Vec<usize> {
        let columns = self.table.columns.iter().zip(&self.sources);
        columns.filter_map(|(column, source)| source.filter(|_| wanted(column.column_type.ty))).collect()
    }

    /// The table's columns, from values of any type for those that have a source.
    pub fn store(&self, rows: usize, values: Vec<Option<ArrayRef>>) -> Result<Vec<ArrayRef>, BadValue> {
        let store = |column: &ColumnDef, values: Option<ArrayRef>| {
            let stored = match (values, &column.default) {
                (Some(values), _) => column.column_type.store(&values)?,
                (None, Some(default)) => {
                    let default = Expr::literal(bind::constant(default, &self.environment)?);
                    column.column_type.store(&default.evaluate(&Batch { rows, ..Batch::unit() })?)?
                }
                (None, None) => new_null_array(&column.column_type.ty.arrow(), rows),
            };
            if stored.null_count() > 0 && !column.nullable && !column.auto_increment {
                let row = (0..rows).find(|row| stored.is_null(*row));
                return Err(Error::Data { message: "the value is missing, and the column is NOT NULL".into(), row });
            }
            Ok(stored)
        };
        let stored = self.table.columns.iter().zip(values).map(|(column, values)| {
            store(column, values).map_err(|error| BadValue {
                row: if let Error::Data { row, .. } = error { row } else { None },
                column: column.name.clone(),
                cause: error.to_string(),
            })
        });
        stored.collect()
    }
}
