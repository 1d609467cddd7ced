//! DDL: checks a parsed definition and carries it out on the catalog.

mod alter;
mod columns;
mod create;
mod foreign_key;
mod index;
mod objects;

use std::collections::BTreeSet;
use std::sync::Arc;

use sqlparser::ast::Ident;

use super::{Reply, Session};
use crate::error::{Error, Result};
use crate::exec;
use crate::plan::same_name;
use crate::storage::{Catalog, Table};
use pxtune_plan::profile::Profile;
use pxtune_sql::schema::{TableDef, Trigger, TriggerEvent};
use pxtune_sql::statement::{Definition, Existing, IndexChange, ObjectKind, TableChange};
use pxtune_sql::suggestion;

impl Session {
    /// The catalog changes only if the whole statement succeeds.
    pub(super) fn define(&mut self, definition: &Definition) -> Result<(Reply, Option<Profile>)> {
        let subject = subject(definition);
        // What a schema adds to a table that was left out goes with it.
        if subject.is_some_and(|table| self.is_unrunnable(table)) && !matches!(definition, Definition::CreateTable(_)) {
            return Ok((Reply::Affected(0), None));
        }
        match (self.defined(definition), subject) {
            (Err(Error::Unsupported { feature, .. }), Some(table))
                if !self.catalog.views.contains_key(&table.value.to_lowercase()) =>
            {
                self.leave_out_table(table, feature.trim_end_matches(','));
                Ok((Reply::Affected(0), None))
            }
            (outcome, _) => outcome,
        }
    }

    fn defined(&mut self, definition: &Definition) -> Result<(Reply, Option<Profile>)> {
        // This changes nothing before its last step, so a schema of thousands of tables is not copied for each.
        if let Definition::CreateTable(table) = definition
            && table.query.is_none()
        {
            return self.create_table(table);
        }
        let mut next = self.clone();
        let mut outcome = (Reply::Affected(0), None);
        match definition {
            Definition::CreateTable(table) => outcome = next.create_table(table)?,
            Definition::AlterTable { table, changes } => next.alter_table(table, changes)?,
            Definition::CreateIndex { table, index, hints } => outcome.1 = next.create_index(table, index, hints)?,
            Definition::CreateView(view) => next.create_view(view)?,
            Definition::CreateSequence { name, options, existing } => {
                next.create_sequence(name, *options, *existing)?
            }
            Definition::AlterSequence { name, options } => next.alter_sequence(name, *options)?,
            Definition::CreateUnrunnable { kind, name } => next.leave_out_object(kind, name),
            Definition::AlterIndex { index, table, change, if_exists } => {
                next.alter_index(index, table.as_ref(), *change, *if_exists)?;
            }
            Definition::Truncate(name) => {
                let def = TableDef { first_auto_increment: 1, ..next.def(name)? };
                next.refuse_if_parent(name, &[])?;
                next.catalog.put(Table::new(def)?);
            }
            Definition::CreateTrigger { name, table, events, existing } => {
                next.create_trigger(name, table, events, *existing)?;
            }
            Definition::CreateFunction { name, existing } => {
                record(&mut next.catalog.stored_functions, "function", name, *existing)?;
            }
            Definition::CreateDatabaseLink { name, existing } => {
                record(&mut next.catalog.database_links, "database link", name, *existing)?;
            }
            Definition::Drop { object, names, if_exists } => {
                for name in names {
                    next.drop_object(*object, name, names, *if_exists)?;
                }
            }
            Definition::Mention(tables) => {
                let mut unknown = tables.iter().filter(|name| !self.catalog.has_relation(&name.value));
                unknown.try_for_each(|name| self.table(name).map(drop))?;
            }
        }
        *self = next;
        Ok(outcome)
    }

    fn def(&self, name: &Ident) -> Result<TableDef> {
        Ok(TableDef::clone(&self.table(name)?.def))
    }

    fn redefine(&mut self, def: TableDef) -> Result<()> {
        let table = exec::redefine(&self.catalog, self.table(&Ident::new(&def.name))?, def, &self.options)?;
        self.catalog.put(table);
        Ok(())
    }

    fn defs(&self) -> impl Iterator<Item = &TableDef> {
        self.catalog.tables.values().map(|table| &*table.def)
    }

    fn alter_index(
        &mut self,
        index: &Ident,
        table: Option<&Ident>,
        change: IndexChange,
        if_exists: bool,
    ) -> Result<()> {
        let searched = match table {
            Some(table) => vec![&*self.table(table)?.def],
            None => self.defs().collect(),
        };
        let has_index = |def: &&TableDef| def.indexes.iter().any(|held| same_name(&held.name, &index.value));
        let owners: Vec<Ident> = searched.into_iter().filter(has_index).map(|def| Ident::new(&def.name)).collect();
        match owners.as_slice() {
            [] if if_exists => Ok(()),
            [] => Err(missing("index", index)),
            [owner] => self.alter_table(owner, &[TableChange::Index(index.clone(), change)]),
            _ => Err(invalid(index, format!("several tables have an index '{}'; use ALTER TABLE", index.value))),
        }
    }

    fn create_trigger(
        &mut self,
        name: &Ident,
        table: &Ident,
        events: &[TriggerEvent],
        existing: Existing,
    ) -> Result<()> {
        match (self.trigger_owner(name), existing) {
            (Some(_), Existing::Refuse) => return Err(taken("trigger", name)),
            (Some(_), Existing::Keep) => return Ok(()),
            _ => self.drop_trigger(name)?,
        };
        if let Some(view) = self.catalog.views.get_mut(&table.value.to_lowercase()) {
            Arc::make_mut(view).is_writable = false;
            self.passed_over.leave_out(format!("the trigger {}", name.value));
            return Ok(());
        }
        let mut def = self.def(table)?;
        def.triggers.extend(events.iter().map(|event| Trigger { name: name.value.clone(), event: *event }));
        self.redefine(def)
    }

    fn trigger_owner(&self, name: &Ident) -> Option<&TableDef> {
        self.defs().find(|def| def.triggers.iter().any(|trigger| same_name(&trigger.name, &name.value)))
    }

    /// Tells whether there was one.
    fn drop_trigger(&mut self, name: &Ident) -> Result<bool> {
        let Some(mut def) = self.trigger_owner(name).cloned() else { return Ok(false) };
        def.triggers.retain(|trigger| !same_name(&trigger.name, &name.value));
        self.redefine(def).map(|()| true)
    }

    fn drop_object(&mut self, object: ObjectKind, name: &Ident, together: &[Ident], if_exists: bool) -> Result<()> {
        let key = name.value.to_lowercase();
        let (kind, existed) = match object {
            ObjectKind::Table => {
                let existed = self.catalog.tables.remove(&key).is_some();
                if existed {
                    self.refuse_if_parent(name, together)?;
                }
                ("table", existed || self.catalog.unrunnable.remove(&key).is_some())
            }
            ObjectKind::View => {
                ("view", self.catalog.views.remove(&key).is_some() || self.catalog.unrunnable.remove(&key).is_some())
            }
            ObjectKind::Sequence => ("sequence", self.catalog.sequences.remove(&key).is_some()),
            ObjectKind::Trigger => ("trigger", self.drop_trigger(name)?),
            ObjectKind::Function => ("function", self.catalog.stored_functions.remove(&key)),
            ObjectKind::DatabaseLink => ("database link", self.catalog.database_links.remove(&key)),
            ObjectKind::Database => {
                if self.database.take_if(|current| *current == key).is_some() {
                    self.catalog = Catalog::default();
                }
                return Ok(());
            }
        };
        if existed || if_exists { Ok(()) } else { Err(missing(kind, name)) }
    }
}

/// The table that a statement defines, or adds to.
fn subject(definition: &Definition) -> Option<&Ident> {
    match definition {
        Definition::CreateTable(table) if table.query.is_none() => Some(&table.name),
        Definition::AlterTable { table, .. }
        | Definition::CreateIndex { table, .. }
        | Definition::CreateTrigger { table, .. }
        | Definition::Truncate(table) => Some(table),
        _ => None,
    }
}

fn record(names: &mut BTreeSet<String>, kind: &str, name: &Ident, existing: Existing) -> Result<()> {
    let is_new = names.insert(name.value.to_lowercase());
    if is_new || existing != Existing::Refuse { Ok(()) } else { Err(taken(kind, name)) }
}

fn column(def: &TableDef, name: &Ident) -> Result<usize> {
    def.column(&name.value).ok_or_else(|| {
        let suggestion = suggestion(&name.value, def.columns.iter().map(|column| column.name.as_str()));
        invalid(name, format!("table '{}' has no column '{}'{suggestion}", def.name, name.value))
    })
}

/// The positions of a key's columns.
fn key_columns(def: &TableDef, names: &[Ident]) -> Result<Vec<usize>> {
    let mut positions = Vec::new();
    for name in names {
        let position = column(def, name)?;
        if positions.contains(&position) {
            return Err(invalid(name, format!("column '{}' is in the key twice", name.value)));
        }
        positions.push(position);
    }
    Ok(positions)
}

fn invalid(place: &Ident, message: impl Into<String>) -> Error {
    Error::invalid(message).at(place.span)
}

fn missing(kind: &str, name: &Ident) -> Error {
    invalid(name, format!("{kind} '{}' does not exist", name.value))
}

fn taken(kind: &str, name: &Ident) -> Error {
    invalid(name, format!("{kind} '{}' already exists", name.value))
}
