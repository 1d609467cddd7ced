//! A catalog's tables, with the memory that they take and who refers to whom.
//!
//! A schema may have thousands of tables, so no statement copies or visits them all.

use std::ops::Deref;
use std::sync::Arc;

use rpds::{RedBlackTreeMapSync, RedBlackTreeSetSync};

use super::{Store, Table};

/// All names are in lower case.
#[derive(Debug, Clone, Default)]
pub struct Tables {
    by_name: RedBlackTreeMapSync<String, Arc<Table>>,
    /// The parent and the child of each foreign key.
    references: RedBlackTreeSetSync<(String, String)>,
    bytes: u64,
}

fn bytes_of(table: &Table) -> u64 {
    table.stores.iter().map(Store::bytes).sum()
}

fn references(name: &str, table: &Table) -> impl Iterator<Item = (String, String)> {
    table.def.foreign_keys.iter().map(move |key| (key.parent.to_lowercase(), name.to_owned()))
}

impl Tables {
    pub fn insert(&mut self, name: String, table: Arc<Table>) {
        self.remove(&name);
        self.bytes += bytes_of(&table);
        references(&name, &table).for_each(|reference| self.references.insert_mut(reference));
        self.by_name.insert_mut(name, table);
    }

    pub fn remove(&mut self, name: &str) -> Option<Arc<Table>> {
        let table = Arc::clone(self.by_name.get(name)?);
        self.by_name.remove_mut(name);
        self.bytes -= bytes_of(&table);
        for reference in references(name, &table) {
            self.references.remove_mut(&reference);
        }
        Some(table)
    }

    /// Replaces each table for which `replacement` gives another.
    pub fn replace(&mut self, replacement: impl Fn(&Table) -> Option<Table>) {
        for (name, table) in &self.by_name.clone() {
            if let Some(new) = replacement(table) {
                self.insert(name.clone(), Arc::new(new));
            }
        }
    }

    /// The tables with a foreign key to `parent`, by name. It may be one of them.
    pub fn children(&self, parent: &str) -> Vec<(&String, &Arc<Table>)> {
        let parent = parent.to_lowercase();
        let onwards = self.references.range((parent.clone(), String::new())..);
        onwards
            .take_while(|(held, _)| *held == parent)
            .filter_map(|(_, child)| self.by_name.get_key_value(child))
            .collect()
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }
}

impl Deref for Tables {
    type Target = RedBlackTreeMapSync<String, Arc<Table>>;

    fn deref(&self) -> &Self::Target {
        &self.by_name
    }
}
