//! Which columns a store holds, and how its rows are placed and identified.

use std::sync::Arc;

use arrow_array::{ArrayRef, new_empty_array};
use itertools::Itertools;

use super::partition::{NO_PARTITION, Partitioner};
use crate::batch::{Batch, ColumnId, all_valid, hash_rows};
use crate::error::{Error, Result};
use crate::types::{ArrayValue, ArrowLayout, SqlType, Value};
use pxtune_sql::schema::{IndexDef, TableDef};

/// Columns have their table positions as ids. A table without a primary key has a hidden row number after the last.
#[derive(Debug, PartialEq)]
pub struct StoreLayout {
    /// `table.PRIMARY` or `table.index`.
    pub name: String,
    pub columns: Arc<[ColumnId]>,
    pub types: Vec<SqlType>,
    pub partitioning: Option<Partitioner>,
    /// The columns that a row is found by. No two rows share them, unless one of them is NULL.
    pub key: Vec<ColumnId>,
    /// The key, then whatever else tells apart the rows that have a NULL in it.
    pub identity: Vec<ColumnId>,
    /// The key is the user's, so duplicates must be looked for.
    pub enforced: bool,
}

fn ids(positions: &[usize]) -> Vec<ColumnId> {
    positions.iter().map(|position| ColumnId(*position as u32)).collect()
}

impl StoreLayout {
    pub fn of_table(def: &TableDef) -> Result<Self> {
        let has_key = !def.primary_key.is_empty();
        let key = if has_key { ids(&def.primary_key) } else { ids(&[def.columns.len()]) };
        let columns = (0..def.columns.len() as u32).map(ColumnId).chain(key.iter().copied()).unique().collect();
        let partitioning = def.partitioning.as_ref().map(|stated| Partitioner::bind(def, stated)).transpose()?;
        Ok(Self::new(def, "PRIMARY", columns, partitioning, key.clone(), key, has_key))
    }

    /// An entry holds the indexed columns and all that is needed to find the row in `table`.
    pub fn of_index(def: &TableDef, table: &Self, index: &IndexDef) -> Result<Self> {
        let indexed = ids(&index.columns);
        let identity: Vec<_> = indexed.iter().chain(&table.key).copied().unique().collect();
        let partitioning = match &index.partitioning {
            Some(stated) => Some(Partitioner::bind(def, stated)?),
            None => table.partitioning.clone().filter(|_| !index.global),
        };
        let placing = table.partitioning.iter().chain(&partitioning).flat_map(Partitioner::columns);
        let columns = identity.iter().copied().chain(placing).unique().collect();
        let key = if index.unique { indexed } else { identity.clone() };
        Ok(Self::new(def, &index.name, columns, partitioning, key, identity, index.unique))
    }

    fn new(
        def: &TableDef,
        name: &str,
        columns: Arc<[ColumnId]>,
        partitioning: Option<Partitioner>,
        key: Vec<ColumnId>,
        identity: Vec<ColumnId>,
        enforced: bool,
    ) -> Self {
        let type_of = |id: &ColumnId| def.columns.get(id.0 as usize).map_or(SqlType::Int, |c| c.column_type.ty);
        let types = columns.iter().map(type_of).collect();
        Self { name: format!("{}.{name}", def.name), columns, types, partitioning, key, identity, enforced }
    }

    pub fn empty(&self) -> Batch {
        let columns = self.types.iter().map(|ty| new_empty_array(&ty.arrow())).collect();
        Batch { ids: Arc::clone(&self.columns), columns, rows: 0 }
    }

    pub fn partition_count(&self) -> usize {
        self.partitioning.as_ref().map_or(1, Partitioner::count)
    }

    /// Whether two rows with one key are sure to be in one partition.
    pub fn key_decides_partition(&self) -> bool {
        self.partitioning.iter().flat_map(Partitioner::columns).all(|column| self.key.contains(&column))
    }

    /// Each row's partition, or an error when one fits none.
    pub fn place(&self, rows: &Batch) -> Result<Vec<u32>> {
        let Some(partitioning) = &self.partitioning else { return Ok(vec![0; rows.rows]) };
        let partitions = partitioning.locate_rows(rows)?;
        if !partitions.contains(&NO_PARTITION) {
            return Ok(partitions);
        }
        let row = partitions.iter().take_while(|partition| **partition != NO_PARTITION).count();
        let value = self.print(rows, &partitioning.columns().collect_vec(), row);
        let table = self.name.trim_end_matches(".PRIMARY");
        Err(Error::Data { message: format!("table '{table}' has no partition for value {value}"), row: Some(row) })
    }

    /// Hashes of the key. Where it has a NULL and the rows hold their whole identity, that is hashed, to spread them.
    pub fn hashes(&self, rows: &Batch) -> Result<Vec<u64>> {
        let key = rows.columns_of(&self.key)?;
        let mut hashes = hash_rows(&key, rows.rows);
        if let Some(valid) = all_valid(&key)
            && let Ok(identity) = rows.columns_of(&self.identity)
        {
            for ((hash, whole), valid) in hashes.iter_mut().zip(hash_rows(&identity, rows.rows)).zip(&valid) {
                *hash = if valid { *hash } else { whole };
            }
        }
        Ok(hashes)
    }

    /// Where in a segment the columns `ids` are.
    pub fn positions(&self, ids: &[ColumnId]) -> Vec<usize> {
        ids.iter().filter_map(|id| self.columns.iter().position(|held| held == id)).collect()
    }

    pub fn duplicate(&self, rows: &Batch, row: usize) -> Error {
        Error::data(format!("duplicate entry '{}' for key '{}'", self.print(rows, &self.key, row), self.name))
    }

    fn print(&self, rows: &Batch, ids: &[ColumnId], row: usize) -> String {
        let value = |(column, position): (ArrayRef, usize)| {
            Value::at(&column, row).print(self.types[position]).unwrap_or_else(|| "NULL".into())
        };
        rows.columns_of(ids).unwrap_or_default().into_iter().zip(self.positions(ids)).map(value).join("-")
    }
}
