//! A catalog's tables, with the memory that they take.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use super::{Store, Table};

/// It keeps a running total, since every statement and load asks for that and a schema may have thousands of tables.
#[derive(Debug, Clone, Default)]
pub struct Tables {
    by_name: BTreeMap<String, Arc<Table>>,
    bytes: u64,
}

fn bytes_of(table: &Table) -> u64 {
    table.stores.iter().map(Store::bytes).sum()
}

impl Tables {
    pub fn insert(&mut self, name: String, table: Arc<Table>) {
        self.bytes += bytes_of(&table);
        self.bytes -= self.by_name.insert(name, table).map_or(0, |replaced| bytes_of(&replaced));
    }

    pub fn remove(&mut self, name: &str) -> Option<Arc<Table>> {
        self.by_name.remove(name).inspect(|removed| self.bytes -= bytes_of(removed))
    }

    /// Replaces each table for which `replacement` gives another.
    pub fn replace(&mut self, replacement: impl Fn(&Table) -> Option<Table>) {
        for table in self.by_name.values_mut() {
            if let Some(new) = replacement(table) {
                self.bytes = self.bytes + bytes_of(&new) - bytes_of(table);
                *table = Arc::new(new);
            }
        }
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }
}

impl Deref for Tables {
    type Target = BTreeMap<String, Arc<Table>>;

    fn deref(&self) -> &Self::Target {
        &self.by_name
    }
}
