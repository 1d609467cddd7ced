//! One worker's changes to one table, and what follows from them for its indexes.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;
use itertools::Itertools;

use super::changes::{Draft, RowChange};
use super::parcel;
use super::store_writer::{Marks, StoreWriter};
use crate::batch::{Batch, ColumnId, mark_unequal};
use crate::error::{Error, Result};
use crate::exec::statement::RunningStatement;
use crate::plan::node::DeferredStep;
use crate::storage::{RowAddress, Store, Table, by_segment};

/// New values for some columns, by position, with a row for each row to change.
pub struct Assignments(Vec<(usize, ArrayRef)>);

impl Assignments {
    /// Of two values for one column, the later counts.
    pub fn new(table: &Table, values: Vec<(usize, ArrayRef)>) -> Result<Self> {
        let values = values.into_iter().rev().unique_by(|(position, _)| *position).collect_vec();
        values.iter().try_for_each(|(position, values)| table.check_not_null(*position, values))?;
        Ok(Self(values))
    }

    fn touch(&self, mut columns: impl Iterator<Item = ColumnId>) -> bool {
        columns.any(|id| self.0.iter().any(|(position, _)| *position == id.0 as usize))
    }

    pub fn applied_to(&self, old: &Batch) -> Batch {
        self.0
            .iter()
            .fold(old.clone(), |rows, (position, values)| rows.with(ColumnId(*position as u32), values.clone()))
    }

    /// For each of the whole rows `old`, whether it would change.
    pub fn change(&self, old: &Batch) -> Vec<bool> {
        let mut changed = vec![false; old.rows];
        for (position, values) in &self.0 {
            mark_unequal(&old.columns[*position], values, (0..old.rows).map(|row| (row, row)), &mut changed);
        }
        changed
    }

    fn count_changed(&self, store: &Store, addresses: &[RowAddress]) -> u64 {
        let mut changed = vec![false; addresses.len()];
        by_segment(addresses, |segment, offsets, start| {
            let changed = &mut changed[start..start + offsets.len()];
            for (position, values) in &self.0 {
                let pairs = offsets.iter().map(|offset| *offset as usize).zip(start..);
                mark_unequal(&store.segment(segment).rows.columns[*position], values, pairs, changed);
                if !changed.contains(&false) {
                    break;
                }
            }
        });
        changed.iter().filter(|changed| **changed).count() as u64
    }
}

pub struct TableWriter<'a> {
    draft: &'a Draft,
    deferred: &'a [DeferredStep],
    statement: &'a RunningStatement,
    stores: Vec<StoreWriter<'a>>,
    claimed: Marks,
    /// Work for the deferred steps, waiting to be sent.
    pub parcels: Vec<Batch>,
}

impl<'a> TableWriter<'a> {
    pub fn new(draft: &'a Draft, deferred: &'a [DeferredStep], statement: &'a RunningStatement) -> Self {
        let stores = (0..draft.stores.len()).map(|store| StoreWriter::new(draft, store, statement)).collect();
        Self { draft, deferred, statement, stores, claimed: Marks::default(), parcels: Vec::new() }
    }

    /// Leaves out the rows that this statement has changed already, as when a join meets one twice.
    pub fn claim(
        &mut self,
        (addresses, rows): (Vec<RowAddress>, Batch),
        once_only: bool,
    ) -> Result<(Vec<RowAddress>, Batch)> {
        let again = self.claimed.mark(&addresses);
        if again.is_empty() {
            return Ok((addresses, rows));
        }
        if once_only {
            let table = &self.draft.before.def.name;
            return Err(Error::data(format!("a row of '{table}' matches more than one row of the source")));
        }
        let mut first = vec![true; addresses.len()];
        again.into_iter().for_each(|position| first[position] = false);
        let first = BooleanBuffer::from(first);
        Ok((first.set_indices().map(|position| addresses[position]).collect(), rows.filter(&first)?))
    }

    /// `rows` come from `Table::admit`.
    pub fn insert(&mut self, rows: &Batch) -> Result<()> {
        self.stores[0].add(rows)?;
        self.follow_up(RowChange { old: None, new: Some(rows.clone()) }, &self.indexes(|_| true))
    }

    pub fn fill_index(&mut self, index: usize, entries: &Batch) -> Result<()> {
        self.carry_out(DeferredStep::IndexInsert(index), entries)
    }

    pub fn delete(&mut self, addresses: &[RowAddress]) -> Result<()> {
        self.stores[0].remove(addresses);
        let indexes = self.indexes(|_| true);
        let old = self.fetch(addresses, &indexes, false)?;
        self.follow_up(RowChange { old: Some(old), new: None }, &indexes)
    }

    /// Returns how many rows really changed.
    pub fn update(&mut self, addresses: &[RowAddress], assignments: &Assignments) -> Result<u64> {
        let rows = self.draft.before.rows();
        let placing = rows.layout.partitioning.iter().flat_map(|partitioning| partitioning.columns());
        let moves = assignments.touch(placing.chain(rows.layout.key.iter().copied()));
        let indexes = self.indexes(|index| assignments.touch(index.layout.columns.iter().copied()));
        let old = self.fetch(addresses, &indexes, moves)?;
        let new = assignments.applied_to(&old);
        let changed = assignments.count_changed(rows, addresses);
        if moves {
            self.stores[0].remove(addresses);
            self.carry_out(DeferredStep::InsertMoved, &new)?;
        } else {
            self.stores[0].overwrite(addresses, &assignments.0)?;
        }
        self.follow_up(RowChange { old: Some(old), new: Some(new) }, &indexes)?;
        Ok(changed)
    }

    /// An update whose new rows were worked out elsewhere, one for each address.
    pub fn replace(&mut self, addresses: &[RowAddress], new: Batch) -> Result<()> {
        let indexes = self.indexes(|_| true);
        let old = self.fetch(addresses, &indexes, false)?;
        self.stores[0].remove(addresses);
        self.stores[0].add(&new)?;
        self.follow_up(RowChange { old: Some(old), new: Some(new) }, &indexes)
    }

    fn indexes(&self, affected: impl Fn(&Store) -> bool) -> Vec<usize> {
        self.draft.before.stores[1..].iter().positions(affected).collect()
    }

    /// The rows as they were: whole, or just the columns of some indexes.
    fn fetch(&self, addresses: &[RowAddress], indexes: &[usize], whole: bool) -> Result<Batch> {
        let table = &self.draft.before;
        let ids = if whole || self.draft.journal.is_some() {
            Arc::clone(&table.rows().layout.columns)
        } else {
            indexes.iter().flat_map(|index| table.stores[index + 1].layout.columns.iter().copied()).unique().collect()
        };
        if ids.is_empty() {
            Ok(Batch::positional(Vec::new(), addresses.len()))
        } else {
            table.rows().fetch(addresses, &ids)
        }
    }

    fn follow_up(&mut self, change: RowChange, indexes: &[usize]) -> Result<()> {
        for index in indexes {
            change.old.iter().try_for_each(|old| self.carry_out(DeferredStep::IndexDelete(*index), old))?;
            change.new.iter().try_for_each(|new| self.carry_out(DeferredStep::IndexInsert(*index), new))?;
        }
        if let Some(journal) = &self.draft.journal {
            self.statement.memory.charge(change.old.iter().chain(&change.new).map(Batch::bytes).sum())?;
            journal.lock().push(change);
        }
        Ok(())
    }

    fn carry_out(&mut self, step: DeferredStep, rows: &Batch) -> Result<()> {
        let store = parcel::store(step);
        let rows = rows.project(&self.draft.before.stores[store].layout.columns)?;
        match step {
            _ if self.deferred.contains(&step) => self.parcels.push(parcel::wrap(rows, step)),
            DeferredStep::IndexDelete(_) => self.stores[store].remove_entries(&rows)?,
            DeferredStep::InsertMoved | DeferredStep::IndexInsert(_) => self.stores[store].add(&rows)?,
        }
        Ok(())
    }

    pub fn publish_removals(&mut self) {
        self.stores.iter_mut().for_each(StoreWriter::publish_removals);
    }

    pub fn publish_additions(self) -> Result<()> {
        self.stores.into_iter().try_for_each(StoreWriter::publish_additions)
    }
}
