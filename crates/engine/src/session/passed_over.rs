//! Lets a schema load as it is: what cannot bear on rows or on parallelism is passed over, and an object that the engine
//! cannot run fails only where it is used.

use std::collections::BTreeMap;

use itertools::Itertools;
use sqlparser::ast::{self, Ident};

use super::Session;

/// Of each list in the warning.
const MOST_NAMED: usize = 12;

#[derive(Debug, Clone, Default)]
pub struct PassedOver {
    /// How many statements began with these words.
    statements: BTreeMap<String, usize>,
    objects: Vec<String>,
}

impl PassedOver {
    pub fn count(&mut self, words: &str) {
        *self.statements.entry(words.to_owned()).or_default() += 1;
    }

    pub fn leave_out(&mut self, object: String) {
        if !self.objects.contains(&object) {
            self.objects.push(object);
        }
    }
}

impl Session {
    /// One warning for all that was passed over or left out since the last call.
    pub fn take_summary_warning(&mut self) -> Option<String> {
        let PassedOver { statements, objects } = std::mem::take(&mut self.passed_over);
        let counted = |(words, count): (String, usize)| if count == 1 { words } else { format!("{words} ({count})") };
        let parts = [
            listing(
                "passed over, as bearing on neither rows nor parallelism",
                statements.into_iter().map(counted).collect(),
            ),
            listing("left out, and an error only where used", objects),
        ];
        Some(parts.into_iter().flatten().join("; ")).filter(|warning| !warning.is_empty())
    }

    pub(super) fn is_unrunnable(&self, table: &Ident) -> bool {
        let key = table.value.to_lowercase();
        self.catalog.unrunnable.contains_key(&key) && !self.catalog.tables.contains_key(&key)
    }

    /// Whether this is a dump's INSERT ... VALUES into a table that was left out, whose rows no statement can read.
    pub(super) fn only_fills_unrunnable_table(&self, statement: &ast::Statement) -> bool {
        let ast::Statement::Insert(ast::Insert { table: ast::TableObject::TableName(name), source, .. }) = statement
        else {
            return false;
        };
        source.as_ref().is_none_or(|query| matches!(*query.body, ast::SetExpr::Values(_)))
            && name.0.last().and_then(|part| part.as_ident()).is_some_and(|table| self.is_unrunnable(table))
    }
}

fn listing(heading: &str, items: Vec<String>) -> Option<String> {
    let more = items.len().checked_sub(MOST_NAMED + 1).map(|more| format!("and {} more", more + 1));
    (!items.is_empty()).then(|| format!("{heading}: {}", items.into_iter().take(MOST_NAMED).chain(more).join(", ")))
}
