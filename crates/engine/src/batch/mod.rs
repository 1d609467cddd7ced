//! Batches of rows as Arrow columns, and the kernels that move, hash and compare them.

mod bits;
mod buckets;
mod builder;
mod equal;
mod hash;
mod lanes;
mod prefetch;
mod select;
mod sort_keys;
mod text_blocks;
mod vector;

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::error::{Error, Result};
pub use bits::{bits_of_pairs, bits_where, set_rows};
pub use buckets::{Buckets, sole};
pub use builder::{BatchBuilder, ColumnBuilder};
pub use equal::{mark_unequal, rows_equal};
pub use hash::{Purpose, checksum, hash_bytes, hash_rows, mix, pick_for_rows};
pub use lanes::{INLINE_BYTES, Lanes, array_of};
pub use prefetch::{ROWS_AHEAD, is_cached, prefetch};
pub use select::{KeptRows, concat, gather, interleave, take, take_or_null};
pub use sort_keys::SortKeys;
pub use vector::vectorised;

/// Few enough that a pipeline's columns stay in the second-level cache.
pub const BATCH_ROWS: usize = 4096;

/// Names a column throughout one plan. In a table's own definition it is the column's position.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ColumnId(pub u32);

#[derive(Debug, Clone)]
pub struct Batch {
    pub ids: Arc<[ColumnId]>,
    pub columns: Vec<ArrayRef>,
    pub rows: usize,
}

impl Batch {
    /// One row with no columns, on which constant expressions are evaluated.
    pub fn unit() -> Self {
        Self { ids: Arc::new([]), columns: Vec::new(), rows: 1 }
    }

    /// Columns named by their positions.
    pub fn positional(columns: Vec<ArrayRef>, rows: usize) -> Self {
        Self { ids: (0..columns.len() as u32).map(ColumnId).collect(), columns, rows }
    }

    pub fn column(&self, id: ColumnId) -> Result<&ArrayRef> {
        let position = self.ids.iter().position(|held| *held == id);
        position.map(|at| &self.columns[at]).ok_or_else(|| Error::Internal(format!("{id:?} is not in {:?}", self.ids)))
    }

    pub fn columns_of(&self, ids: &[ColumnId]) -> Result<Vec<ArrayRef>> {
        ids.iter().map(|id| self.column(*id).cloned()).collect()
    }

    pub fn project(&self, ids: &Arc<[ColumnId]>) -> Result<Self> {
        Ok(Self { ids: Arc::clone(ids), columns: self.columns_of(ids)?, rows: self.rows })
    }

    /// Adds a column, or replaces the one of that id.
    pub fn with(mut self, id: ColumnId, column: ArrayRef) -> Self {
        if let Some(at) = self.ids.iter().position(|held| *held == id) {
            self.columns[at] = column;
        } else {
            self.ids = self.ids.iter().copied().chain([id]).collect();
            self.columns.push(column);
        }
        self
    }

    pub fn slice(&self, start: usize, rows: usize) -> Self {
        let columns = self.columns.iter().map(|column| column.slice(start, rows)).collect();
        Self { ids: Arc::clone(&self.ids), columns, rows }
    }

    pub fn pieces(&self) -> impl Iterator<Item = Self> {
        (0..self.rows).step_by(BATCH_ROWS).map(|start| self.slice(start, BATCH_ROWS.min(self.rows - start)))
    }

    pub fn filter(self, keep: &BooleanBuffer) -> Result<Self> {
        let rows = keep.count_set_bits();
        if rows == self.rows || self.columns.is_empty() {
            return Ok(Self { rows, ..self });
        }
        let kept = KeptRows::new(keep);
        let columns = self.columns.iter().map(|column| kept.of(column)).collect();
        Ok(Self { ids: self.ids, columns, rows })
    }

    pub fn take(&self, rows: &[u32]) -> Result<Self> {
        let columns = self.columns.iter().map(|column| take(column, rows)).collect();
        Ok(Self { ids: Arc::clone(&self.ids), columns, rows: rows.len() })
    }

    /// The bytes that its values take, not counting the rest of any buffer that they share.
    pub fn bytes(&self) -> u64 {
        self.columns.iter().map(|column| Lanes::of(column).bytes() as u64).sum()
    }
}

/// The rows in which none of the columns is NULL; `None` when that is all of them.
pub fn all_valid(columns: &[ArrayRef]) -> Option<NullBuffer> {
    let nulls = columns.iter().filter(|column| column.null_count() > 0).map(|column| column.nulls());
    nulls.fold(None, |so_far, next| NullBuffer::union(so_far.as_ref(), next))
}
