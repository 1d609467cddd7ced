//! Tables as immutable snapshots. A write makes a new snapshot that shares all it did not change.
//!
//! A table is a store of its rows and one store for each index. A store has partitions; a partition has segments of
//! columns, and over those a few hash tables ("runs") that find a row by its key.

mod append;
mod key_run;
mod layout;
pub mod partition;
mod partition_binding;
mod statistics;
mod store;
mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::error::{Error, Result};
pub use append::{Appender, BulkLoad, stored_bytes};
pub use layout::StoreLayout;
pub use store::{RowAddress, SEGMENT_ROWS, Store, by_segment};
pub use table::Table;

/// The whole database at one moment. A clone is cheap, and is all that a transaction needs to roll back.
#[derive(Debug, Clone, Default)]
pub struct Catalog {
    /// By name in lower case, as are the functions and links.
    pub tables: BTreeMap<String, Arc<Table>>,
    pub stored_functions: BTreeSet<String>,
    pub database_links: BTreeSet<String>,
}

impl Catalog {
    pub fn table(&self, name: &str) -> Result<&Arc<Table>> {
        self.tables.get(&name.to_lowercase()).ok_or_else(|| Error::invalid(format!("table '{name}' does not exist")))
    }

    pub fn put(&mut self, table: Table) {
        self.tables.insert(table.def.name.to_lowercase(), Arc::new(table));
    }

    pub fn bytes(&self) -> u64 {
        self.tables.values().flat_map(|table| &table.stores).map(Store::bytes).sum()
    }
}
