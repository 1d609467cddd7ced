//! The rules for declaring a foreign key, and for removing its parent.

use itertools::Itertools;
use sqlparser::ast::Ident;

use super::{invalid, key_columns, same_name, taken};
use crate::error::{Error, Result};
use crate::session::Session;
use crate::session::query::own_statement;
use pxtune_sql::schema::{ForeignKey, Referential, TableDef};
use pxtune_sql::statement::ForeignKeyClause;

impl Session {
    pub(super) fn foreign_key(&self, def: &TableDef, key: &ForeignKeyClause) -> Result<ForeignKey> {
        let name = match &key.name {
            Some(name) if def.foreign_keys.iter().any(|held| same_name(&held.name, &name.value)) => {
                return Err(taken("foreign key", name));
            }
            Some(name) => name.value.clone(),
            None => format!("{}_ibfk_{}", def.name, def.foreign_keys.len() + 1),
        };
        let fault = |fault: &str| invalid(&key.parent, format!("foreign key '{name}' {fault}"));
        let columns = key_columns(def, &key.columns)?;
        let parent_columns: Vec<String> = match self.table(&key.parent) {
            _ if same_name(&def.name, &key.parent.value) => referred_columns(def, &columns, def, key)?,
            Ok(parent) => referred_columns(def, &columns, &parent.def, key)?,
            Err(_) if self.is_unrunnable(&key.parent) && self.options.check_foreign_keys => {
                return Err(Error::unsupported(format!(
                    "a foreign key to the table '{}', which is left out",
                    key.parent.value
                )));
            }
            Err(_) if self.options.check_foreign_keys => {
                let parent = &key.parent.value;
                return Err(fault(&format!(
                    "refers to '{parent}', which does not exist; create it first, or SET foreign_key_checks = 0"
                )));
            }
            Err(_) => key.parent_columns.iter().map(|column| column.value.clone()).collect(),
        };
        if parent_columns.len() != columns.len() {
            return Err(fault("must name as many columns of its parent as it has itself"));
        }
        let sets_null = [key.on_delete, key.on_update].contains(&Referential::SetNull);
        if sets_null && columns.iter().any(|column| !def.columns[*column].nullable) {
            return Err(fault("cannot SET NULL in a column that is NOT NULL"));
        }
        let ForeignKeyClause { on_delete, on_update, .. } = *key;
        Ok(ForeignKey { name, columns, parent: key.parent.value.clone(), parent_columns, on_delete, on_update })
    }

    /// For a key that is added to a table with rows in it.
    pub(super) fn check_rows_have_parents(&self, def: &TableDef, key: &ForeignKey) -> Result<()> {
        if !self.options.check_foreign_keys {
            return Ok(());
        }
        let own = || key.columns.iter().map(|column| format!("c.{}", quoted(&def.columns[*column].name)));
        let present = own().map(|column| format!("{column} IS NOT NULL")).join(" AND ");
        let equal = own().zip(&key.parent_columns).map(|(own, its)| format!("{own} = p.{}", quoted(its))).join(" AND ");
        let (child, parent) = (quoted(&def.name), quoted(&key.parent));
        let orphans = format!(
            "SELECT 1 FROM {child} c WHERE {present} AND NOT EXISTS (SELECT 1 FROM {parent} p WHERE {equal}) LIMIT 1"
        );
        match self.ask(&own_statement(orphans)?)? {
            Some(_) => Err(Error::data(format!(
                "foreign key '{}' cannot be added: '{}' has rows with no parent in '{}'",
                key.name, def.name, key.parent
            ))),
            None => Ok(()),
        }
    }

    /// Children that go `together` with their parent are no obstacle.
    pub(super) fn refuse_if_parent(&self, parent: &Ident, together: &[Ident]) -> Result<()> {
        let stays = |def: &&TableDef| !together.iter().chain([parent]).any(|name| same_name(&name.value, &def.name));
        let mut children = self.catalog.tables.children(&parent.value).into_iter().map(|(_, child)| &*child.def);
        match children.find(stays).filter(|_| self.options.check_foreign_keys) {
            Some(child) => Err(invalid(
                parent,
                format!(
                    "a foreign key of '{}' refers to '{}'; drop it first, or SET foreign_key_checks = 0",
                    child.name, parent.value
                ),
            )),
            None => Ok(()),
        }
    }
}

fn referred_columns(child: &TableDef, own: &[usize], parent: &TableDef, key: &ForeignKeyClause) -> Result<Vec<String>> {
    let referred = match key.parent_columns.as_slice() {
        [] => parent.primary_key.clone(),
        named => key_columns(parent, named)?,
    };
    for (own, its) in own.iter().zip(&referred).map(|(own, its)| (&child.columns[*own], &parent.columns[*its])) {
        let (own_type, its_type) = (own.column_type.ty, its.column_type.ty);
        if own_type != its_type && !(own_type.is_numeric() && its_type.is_numeric()) {
            let message = format!("column '{}' cannot refer to '{}', which has another type", own.name, its.name);
            return Err(invalid(&key.parent, message));
        }
    }
    Ok(referred.into_iter().map(|column| parent.columns[column].name.clone()).collect())
}

pub fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}
