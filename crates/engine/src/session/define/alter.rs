//! Changes to a table's keys, indexes, partitions and attributes, for both CREATE and ALTER.

use std::sync::Arc;

use sqlparser::ast::{self, Ident};

use super::columns::Reshaping;
use super::foreign_key::quoted;
use super::{invalid, key_columns, missing, same_name, taken};
use crate::error::{Error, Result};
use crate::session::Session;
use crate::session::query::own_statement;
use crate::storage::partition::Partitioner;
use pxtune_sql::schema::{ColumnDef, ForeignKey, IndexDef, Partitioning, TableDef};
use pxtune_sql::statement::{Index, IndexChange, TableChange};

/// As in OceanBase.
const MAX_INDEXES: usize = 128;

impl Session {
    pub(super) fn alter_table(&mut self, name: &Ident, changes: &[TableChange]) -> Result<()> {
        let stored = Arc::clone(self.table(name)?);
        let before = &*stored.def;
        let reshaping = self.reshaped(before.clone(), changes)?;
        let after = reshaping.def.clone();
        let holds_same_values = |(old, new): (&ColumnDef, &ColumnDef)| {
            old.column_type == new.column_type && (old.auto_increment || !new.auto_increment)
        };
        let keeps_rows = reshaping.origins.iter().copied().eq((0..before.columns.len()).map(Some))
            && before.columns.iter().zip(&after.columns).all(holds_same_values);
        if !keeps_rows {
            self.rewrite(&stored, reshaping)?;
        } else if after != *before {
            self.refuse_nulls(before, &after)?;
            self.redefine(after.clone())?;
        }
        let is_new = |key: &&ForeignKey| !before.foreign_keys.contains(key);
        after.foreign_keys.iter().filter(is_new).try_for_each(|key| self.check_rows_have_parents(&after, key))
    }

    fn refuse_nulls(&self, before: &TableDef, after: &TableDef) -> Result<()> {
        let tightened = before.columns.iter().zip(&after.columns).filter(|(old, new)| old.nullable && !new.nullable);
        for (column, _) in tightened {
            let query = format!("SELECT 1 FROM {} WHERE {} IS NULL LIMIT 1", quoted(&after.name), quoted(&column.name));
            if self.ask(&own_statement(query)?)?.is_some() {
                return Err(Error::data(format!(
                    "column '{}' holds NULL, so it cannot be NOT NULL or in a primary key",
                    column.name
                )));
            }
        }
        Ok(())
    }

    pub(super) fn changed(&mut self, def: TableDef, changes: &[TableChange]) -> Result<TableDef> {
        Ok(self.reshaped(def, changes)?.def)
    }

    fn reshaped(&mut self, def: TableDef, changes: &[TableChange]) -> Result<Reshaping> {
        let mut table = Reshaping { origins: (0..def.columns.len()).map(Some).collect(), def };
        // Each kind may depend on those before it, wherever they stand in the statement.
        let mut changes: Vec<&TableChange> = changes.iter().collect();
        changes.sort_by_key(|change| match change {
            TableChange::DropPrimaryKey | TableChange::DropConstraint(_) | TableChange::Index(_, IndexChange::Drop) => {
                0
            }
            TableChange::Column(_) | TableChange::Unrunnable(_) => 1,
            TableChange::AddPrimaryKey(_) => 2,
            TableChange::Partition(_) => 3,
            _ => 4,
        });
        for change in changes {
            self.apply(&mut table, change)?;
        }
        let def = &mut table.def;
        if let Some(column) = uncovered(def, def.partitioning.as_ref(), &def.primary_key)? {
            let message = format!("the primary key of '{}' must include the partitioning column '{column}'", def.name);
            return Err(Error::invalid(message));
        }
        self.place_unique_indexes(def)?;
        Ok(table)
    }

    fn apply(&mut self, table: &mut Reshaping, change: &TableChange) -> Result<()> {
        let def = &mut table.def;
        match change {
            TableChange::Column(change) => self.change_column(table, change)?,
            TableChange::Unrunnable(feature) => return Err(Error::unsupported(feature)),
            TableChange::AddPrimaryKey(columns) if !def.primary_key.is_empty() => {
                return Err(invalid(&columns[0], format!("table '{}' already has a primary key", def.name)));
            }
            TableChange::AddPrimaryKey(columns) => {
                def.primary_key = key_columns(def, columns)?;
                def.primary_key.iter().for_each(|column| def.columns[*column].nullable = false);
            }
            TableChange::DropPrimaryKey if def.primary_key.is_empty() => {
                return Err(Error::invalid(format!("table '{}' has no primary key", def.name)));
            }
            TableChange::DropPrimaryKey => def.primary_key.clear(),
            TableChange::AddIndex(index) => self.add_index(def, index)?,
            TableChange::AddForeignKey(key) => def.foreign_keys.push(self.foreign_key(def, key)?),
            TableChange::DropConstraint(name) => {
                let count = def.foreign_keys.len() + def.indexes.len();
                def.foreign_keys.retain(|key| !same_name(&key.name, &name.value));
                def.indexes.retain(|index| !(index.unique && same_name(&index.name, &name.value)));
                if def.foreign_keys.len() + def.indexes.len() == count {
                    return Err(missing("constraint", name));
                }
            }
            TableChange::Index(name, change) => {
                let position = index_position(def, &name.value).ok_or_else(|| missing("index", name))?;
                match change {
                    IndexChange::Parallel(degree) => def.indexes[position].parallel = *degree,
                    IndexChange::Drop => drop(def.indexes.remove(position)),
                }
            }
            TableChange::Parallel(degree) => def.parallel = *degree,
            TableChange::AutoIncrement(next) => def.first_auto_increment = (*next).max(1),
            TableChange::Partition(partitioning) => {
                def.partitioning = partitioning.as_ref().map(|stated| with_named_keys(def, stated));
            }
        }
        Ok(())
    }

    fn add_index(&self, def: &mut TableDef, index: &Index) -> Result<()> {
        let first = &index.columns[0];
        let name = match &index.name {
            Some(name) if index_position(def, &name.value).is_none() => name.value.clone(),
            Some(_) if index.if_not_exists => return Ok(()),
            Some(name) => return Err(taken("index", name)),
            None => {
                let numbered = (2..).map(|number| format!("{}_{number}", first.value));
                let mut names = [first.value.clone()].into_iter().chain(numbered);
                names.find(|name| index_position(def, name).is_none()).unwrap_or_default()
            }
        };
        let columns = key_columns(def, &index.columns)?;
        let partitioning = index.partitioning.as_ref().map(|stated| with_named_keys(def, stated));
        let is_local = index.global == Some(false);
        let fault = if def.indexes.len() == MAX_INDEXES {
            format!("would be one more than the {MAX_INDEXES} that a table can have")
        } else if is_local && partitioning.is_some() {
            "is LOCAL, so it is partitioned as its table is; make it GLOBAL or leave out PARTITION BY".to_owned()
        } else if let Some(column) = uncovered(def, partitioning.as_ref(), &columns)? {
            format!("must include its partitioning column '{column}'")
        } else if let Some(column) =
            uncovered(def, def.partitioning.as_ref(), &columns)?.filter(|_| is_local && index.unique)
        {
            format!("is unique and LOCAL, so it must include the partitioning column '{column}'; or make it GLOBAL")
        } else {
            let global = index.global == Some(true) || partitioning.is_some();
            def.indexes.push(IndexDef {
                name,
                columns,
                unique: index.unique,
                global,
                partitioning,
                parallel: index.parallel,
            });
            return Ok(());
        };
        Err(invalid(first, format!("index '{name}' {fault}")))
    }

    /// A local index can be unique only within a partition, so any other becomes global, as in Oracle mode.
    fn place_unique_indexes(&mut self, def: &mut TableDef) -> Result<()> {
        for position in 0..def.indexes.len() {
            let index = &def.indexes[position];
            let uncovered = uncovered(def, def.partitioning.as_ref(), &index.columns)?;
            if let Some(column) = uncovered.filter(|_| index.unique && !index.global) {
                self.warnings.push(format!(
                    "the unique index '{}' lacks the partitioning column '{column}', so it is GLOBAL; MySQL mode needs \
                     that said",
                    index.name
                ));
                def.indexes[position].global = true;
            }
        }
        Ok(())
    }
}

fn index_position(def: &TableDef, name: &str) -> Option<usize> {
    def.indexes.iter().position(|index| same_name(&index.name, name))
}

/// Writes out the columns of `KEY ()`, so that a later change of the primary key moves no rows.
fn with_named_keys(def: &TableDef, stated: &Partitioning) -> Partitioning {
    let mut partitioning = stated.clone();
    if stated.keys.is_empty() {
        let named = |column: &usize| ast::Expr::Identifier(Ident::with_quote('`', &def.columns[*column].name));
        partitioning.keys = def.primary_key.iter().map(named).collect();
    }
    partitioning
}

/// A partitioning column that a key lacks. No key at all lacks nothing.
fn uncovered<'a>(def: &'a TableDef, partitioning: Option<&Partitioning>, key: &[usize]) -> Result<Option<&'a str>> {
    let Some(partitioning) = partitioning else { return Ok(None) };
    let partitioner = Partitioner::bind(def, partitioning)?;
    let lacking = partitioner.columns().map(|id| id.0 as usize).find(|at| !key.is_empty() && !key.contains(at));
    Ok(lacking.map(|column| def.columns[column].name.as_str()))
}
