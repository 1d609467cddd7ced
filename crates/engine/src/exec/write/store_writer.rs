//! One worker's changes to one store: a table's rows or an index's entries.

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;
use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use itertools::Itertools;
use parking_lot::Mutex;

use super::changes::Draft;
use crate::batch::{Batch, ColumnBuilder};
use crate::error::{Error, Result};
use crate::exec::statement::RunningStatement;
use crate::storage::{Appender, RowAddress, SEGMENT_ROWS, Store, by_segment, stored_bytes};

/// A bit for each row of the segments that have any.
#[derive(Default)]
pub struct Marks(HashMap<RowAddress, Box<[u64; SEGMENT_ROWS / 64]>>);

impl Marks {
    /// Marks the rows, and lists by position those that were marked already.
    pub fn mark(&mut self, addresses: &[RowAddress]) -> Vec<usize> {
        let mut again = Vec::new();
        by_segment(addresses, |segment, offsets, start| {
            let words = self.0.entry(segment).or_insert_with(|| Box::new([0; SEGMENT_ROWS / 64]));
            for (position, offset) in (start..).zip(offsets) {
                let (word, bit) = (&mut words[*offset as usize % SEGMENT_ROWS / 64], 1 << (offset % 64));
                if *word & bit != 0 {
                    again.push(position);
                }
                *word |= bit;
            }
        });
        again
    }
}

pub struct StoreWriter<'a> {
    before: &'a Store,
    draft: &'a Mutex<Store>,
    statement: &'a RunningStatement,
    added: Option<Appender>,
    removed: Marks,
    /// Copies of the columns being overwritten, by segment and position. A segment has one writer, so no two copy it.
    rewritten: HashMap<(RowAddress, usize), ColumnBuilder>,
}

impl<'a> StoreWriter<'a> {
    pub fn new(draft: &'a Draft, store: usize, statement: &'a RunningStatement) -> Self {
        let (before, draft) = (&draft.before.stores[store], &draft.stores[store]);
        Self { before, draft, statement, added: None, removed: Marks::default(), rewritten: HashMap::new() }
    }

    /// `rows` has the store's own columns.
    pub fn add(&mut self, rows: &Batch) -> Result<()> {
        self.statement.memory.charge(stored_bytes(rows))?;
        self.added.get_or_insert_with(|| Appender::new(&self.before.layout)).push(rows)
    }

    pub fn remove(&mut self, addresses: &[RowAddress]) {
        self.removed.mark(addresses);
    }

    pub fn remove_entries(&mut self, entries: &Batch) -> Result<()> {
        let addresses = self.before.find_rows(entries)?.into_iter().collect::<Option<Vec<_>>>();
        let missing = || Error::Internal(format!("index '{}' lacks an entry", self.before.layout.name));
        self.remove(&addresses.ok_or_else(missing)?);
        Ok(())
    }

    pub fn overwrite(&mut self, addresses: &[RowAddress], columns: &[(usize, ArrayRef)]) -> Result<()> {
        let mut copied = 0;
        by_segment(addresses, |segment, offsets, start| {
            for (position, values) in columns {
                let column = match self.rewritten.entry((segment, *position)) {
                    Entry::Occupied(column) => column.into_mut(),
                    Entry::Vacant(place) => {
                        let old = &self.before.segment(segment).rows.columns[*position];
                        let mut column = ColumnBuilder::new(old.data_type());
                        column.extend(old, None);
                        copied += column.bytes();
                        place.insert(column)
                    }
                };
                column.overwrite(offsets, values, start);
            }
        });
        self.statement.memory.charge(copied)
    }

    pub fn publish_removals(&mut self) {
        if self.rewritten.is_empty() && self.removed.0.is_empty() {
            return;
        }
        let columns = self.rewritten.drain().map(|(place, mut column)| (place, column.finish())).collect_vec();
        let mut draft = self.draft.lock();
        for ((segment, position), column) in columns {
            draft.replace(segment, position, column);
        }
        for (segment, words) in self.removed.0.drain() {
            draft
                .delete(segment, &BooleanBuffer::new(words.to_vec().into(), 0, self.before.segment(segment).rows.rows));
        }
    }

    pub fn publish_additions(self) -> Result<()> {
        self.added.map_or(Ok(()), |added| added.publish(self.draft, || self.statement.check()))
    }
}
