//! Views, sequences, and the objects that are left out.

use std::sync::Arc;

use sqlparser::ast::{self, Ident};

use super::foreign_key::quoted;
use super::{missing, taken};
use crate::error::{Error, Result};
use crate::plan::serial;
use crate::session::Session;
use crate::session::query::own_statement;
use crate::storage::Sequence;
use pxtune_sql::Copied;
use pxtune_sql::reads_table;
use pxtune_sql::statement::{CreateView, Existing, SequenceOptions};

impl Session {
    /// A view that only this engine cannot run is kept, and fails where it is read.
    pub(super) fn create_view(&mut self, view: &CreateView) -> Result<()> {
        let (name, key) = (&view.name, view.name.value.to_lowercase());
        match view.existing {
            Existing::Keep if self.catalog.has_relation(&key) => return Ok(()),
            Existing::Replace if self.catalog.views.contains_key(&key) => {}
            _ if self.catalog.has_relation(&key) => return Err(taken("table", name)),
            _ => {}
        }
        self.catalog.views.insert(key, Arc::new(view.copied()));

        // Another schema's tables, such as the server's own, are not in the script.
        let is_foreign = |table: &ast::ObjectName| {
            let own_name = table.0.last().and_then(|part| part.as_ident());
            own_name.is_some_and(|own| {
                (table.0.len() > 1 || is_servers_name(&own.value)) && !self.catalog.has_relation(&own.value)
            })
        };
        let may_lack_tables = view.is_forced || view.query.as_ref().is_ok_and(|query| reads_table(query, is_foreign));
        let reading = own_statement(format!("SELECT * FROM {}", quoted(&name.value)))?;
        match serial::check(&reading, &self.catalog, &self.environment()) {
            Err(Error::Invalid { message, .. }) if !may_lack_tables => {
                return Err(Error::invalid(message).at(name.span));
            }
            Err(_) => self.passed_over.leave_out(format!("the view {}", name.value)),
            Ok(()) => {}
        }
        Ok(())
    }

    pub(super) fn create_sequence(&mut self, name: &Ident, options: SequenceOptions, existing: Existing) -> Result<()> {
        match (self.catalog.sequences.contains_key(&name.value.to_lowercase()), existing) {
            (true, Existing::Keep) => Ok(()),
            (true, Existing::Refuse) => Err(taken("sequence", name)),
            _ => self.put_sequence(name, Sequence::new(&name.value, options)),
        }
    }

    pub(super) fn alter_sequence(&mut self, name: &Ident, options: SequenceOptions) -> Result<()> {
        let before = self.catalog.sequences.get(&name.value.to_lowercase()).ok_or_else(|| missing("sequence", name))?;
        self.put_sequence(name, before.altered(options))
    }

    fn put_sequence(&mut self, name: &Ident, sequence: Result<Sequence>) -> Result<()> {
        let sequence = sequence.map_err(|error| error.at(name.span))?;
        self.catalog.sequences.insert(name.value.to_lowercase(), Arc::new(sequence));
        Ok(())
    }

    pub(super) fn leave_out_table(&mut self, name: &Ident, feature: &str) {
        let key = name.value.to_lowercase();
        self.catalog.tables.remove(&key);
        self.catalog.unrunnable.insert(key, format!("the table '{}', with {feature},", name.value));
        self.passed_over.leave_out(format!("the table {} ({feature})", name.value));
    }

    pub(super) fn leave_out_object(&mut self, kind: &str, name: &Ident) {
        let stands_for_table = kind == "synonym" || kind.ends_with(" view") || kind.ends_with(" table");
        // A synonym often has the name of its own table, which then serves.
        if stands_for_table && self.catalog.has_relation(&name.value) {
            return;
        }
        if stands_for_table {
            self.catalog.unrunnable.insert(name.value.to_lowercase(), format!("the {kind} '{}'", name.value));
        }
        self.passed_over.leave_out(format!("the {kind} {}", name.value));
    }
}

/// Whether this is named as a linked table or a view of a server's dictionary is.
fn is_servers_name(table: &str) -> bool {
    let table = table.to_lowercase();
    table.contains(['@', '$']) || ["user_", "all_", "dba_", "pg_"].iter().any(|prefix| table.starts_with(prefix))
}
