//! Tables as immutable snapshots. A write makes a new snapshot that shares all it did not change.
//!
//! A table is a store of its rows and one store for each index. A store has partitions; a partition has segments of
//! columns, and over those a few hash tables ("runs") that find a row by its key.

mod append;
mod key_run;
mod layout;
pub mod partition;
mod partition_binding;
mod sequence;
mod statistics;
mod store;
mod stored_partitions;
mod table;
mod tables;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::error::{Error, Result};
pub use append::{Appender, BulkLoad, stored_bytes};
pub use layout::StoreLayout;
use pxtune_sql::statement::CreateView;
use pxtune_sql::suggestion;
pub use sequence::Sequence;
pub use store::{RowAddress, SEGMENT_ROWS, Store, by_segment};
pub use table::Table;
pub use tables::Tables;

/// The whole database at one moment. A clone is cheap, and is all that a transaction needs to roll back.
#[derive(Debug, Clone, Default)]
pub struct Catalog {
    /// By name in lower case, as are all the others.
    pub tables: Tables,
    pub views: BTreeMap<String, Arc<CreateView>>,
    pub sequences: BTreeMap<String, Arc<Sequence>>,
    /// The tables and their kin that the engine cannot hold, each in words that complete "... is not supported".
    pub unrunnable: BTreeMap<String, String>,
    pub stored_functions: BTreeSet<String>,
    pub database_links: BTreeSet<String>,
}

impl Catalog {
    pub fn table(&self, name: &str) -> Result<&Arc<Table>> {
        let key = name.to_lowercase();
        self.tables.get(&key).ok_or_else(|| match self.unrunnable.get(&key) {
            Some(object) => Error::unsupported(object),
            None if self.views.contains_key(&key) => {
                Error::unsupported(format!("using the view '{name}' as a table here"))
            }
            None => {
                let advice = suggestion(name, self.tables.keys().chain(self.views.keys()).map(String::as_str));
                Error::invalid(format!("table '{name}' does not exist{advice}"))
            }
        })
    }

    /// Whether a table, a view or something that stands for one has this name.
    pub fn has_relation(&self, name: &str) -> bool {
        let key = name.to_lowercase();
        self.tables.contains_key(&key) || self.views.contains_key(&key) || self.unrunnable.contains_key(&key)
    }

    pub fn put(&mut self, table: Table) {
        self.tables.insert(table.def.name.to_lowercase(), Arc::new(table));
    }

    pub fn bytes(&self) -> u64 {
        self.tables.bytes()
    }
}
