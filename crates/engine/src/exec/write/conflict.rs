//! IGNORE, REPLACE and ON DUPLICATE KEY UPDATE, where each row must see what the rows before it did.
//!
//! The outcome is worked out in an overlay on the table, and written in one go at the end.

use arrow_array::ArrayRef;
use hashbrown::{HashMap, HashSet, HashTable};
use itertools::Itertools;

use super::table_writer::{Assignments, TableWriter};
use crate::batch::{BATCH_ROWS, Batch, BatchBuilder, ColumnId, all_valid, rows_equal};
use crate::error::Result;
use crate::exec::memory::Reservation;
use crate::exec::statement::RunningStatement;
use crate::expr::Expr;
use crate::plan::node::OnConflict;
use crate::storage::{RowAddress, Store, Table};

/// Whether any of the columns is in a primary or unique key, or decides the partition.
pub fn touches_key(table: &Table, mut positions: impl Iterator<Item = usize>) -> bool {
    let layouts = || table.stores.iter().map(|store| &store.layout).filter(|layout| layout.enforced);
    let placing = || table.stores.iter().flat_map(|store| &store.layout.partitioning).flat_map(|p| p.columns());
    positions.any(|position| {
        let id = ColumnId(position as u32);
        layouts().any(|layout| layout.key.contains(&id) || placing().contains(&id))
    })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum ContestedRow {
    Stored(RowAddress),
    /// A group of candidates and a row in it.
    New(usize, usize),
}

/// Rows that may enter the table.
struct Candidates {
    rows: Batch,
    /// One for each enforced key.
    keys: Vec<Key>,
    admitted: Vec<bool>,
    /// The stored row that each is a new version of.
    origins: Vec<Option<RowAddress>>,
}

struct Key {
    columns: Vec<ArrayRef>,
    /// `None` for a key with a NULL, which conflicts with nothing.
    hashes: Vec<Option<u64>>,
    stored: Vec<Option<RowAddress>>,
}

pub struct Resolver<'a> {
    table: &'a Table,
    statement: &'a RunningStatement,
    enforced: Vec<&'a Store>,
    groups: HashMap<usize, Candidates>,
    next_group: usize,
    /// For each enforced key, the admitted rows.
    admitted: Vec<HashTable<(u64, usize, usize)>>,
    evicted: HashSet<RowAddress>,
    reservation: Reservation<'a>,
}

impl<'a> Resolver<'a> {
    pub fn new(table: &'a Table, statement: &'a RunningStatement) -> Self {
        let enforced = table.stores.iter().filter(|store| store.layout.enforced).collect_vec();
        let (admitted, reservation) = (vec![HashTable::new(); enforced.len()], statement.memory.reservation());
        Self {
            table,
            statement,
            enforced,
            groups: HashMap::new(),
            next_group: 0,
            admitted,
            evicted: HashSet::new(),
            reservation,
        }
    }

    /// Returns the rows affected. `input` has the columns that an ON DUPLICATE KEY UPDATE may read.
    pub fn insert(&mut self, input: &Batch, rows: Batch, on_conflict: &OnConflict) -> Result<u64> {
        self.reservation.grow(rows.bytes() + 64 * (rows.rows * self.enforced.len()) as u64)?;
        let group = self.propose(rows, None)?;
        let mut affected = 0;
        // Updates are evaluated in waves: the nth wave has the nth update of each row.
        let mut waves: Vec<Vec<usize>> = Vec::new();
        let mut turns = HashMap::<ContestedRow, usize>::new();
        for row in 0..input.rows {
            match (self.conflict(group, row), on_conflict) {
                (Some((_, rival)), OnConflict::Update { existing, set }) => {
                    if touches_key(self.table, set.iter().map(|(position, _)| *position)) {
                        affected += self.update_rivals(input, group, &[row], existing, set)?;
                        continue;
                    }
                    let turn = turns.entry(rival).or_default();
                    waves.resize_with(waves.len().max(*turn + 1), Vec::new);
                    waves[*turn].push(row);
                    *turn += 1;
                }
                (Some(_), OnConflict::Ignore | OnConflict::Fail) => {}
                _ => {
                    while let Some((_, rival)) = self.conflict(group, row) {
                        self.evict(rival);
                        affected += 1;
                    }
                    self.admit(group, row);
                    affected += 1;
                }
            }
        }
        if let OnConflict::Update { existing, set } = on_conflict {
            for wave in waves {
                affected += self.update_rivals(input, group, &wave, existing, set)?;
            }
        }
        self.forget_if_unused(group);
        Ok(affected)
    }

    /// UPDATE IGNORE: a row whose new key is taken stays as it was.
    pub fn update_unless_taken(&mut self, addresses: &[RowAddress], assignments: &Assignments) -> Result<u64> {
        let old = self.table.rows().fetch(addresses, &self.table.rows().layout.columns)?;
        self.reservation.grow(old.bytes())?;
        let group = self.propose(assignments.applied_to(&old), Some(addresses.iter().copied().map(Some).collect()))?;
        let mut affected = 0;
        for row in assignments.change(&old).into_iter().positions(|changed| changed) {
            self.evicted.insert(addresses[row]);
            if self.conflict(group, row).is_some() {
                self.evicted.remove(&addresses[row]);
            } else {
                self.admit(group, row);
                affected += 1;
            }
        }
        Ok(affected)
    }

    /// Applies `set` to the rows that these rows of `group` conflict with, which must all differ.
    fn update_rivals(
        &mut self,
        input: &Batch,
        group: usize,
        rows: &[usize],
        existing: &[ColumnId],
        set: &[(usize, Expr)],
    ) -> Result<u64> {
        self.statement.check()?;
        let rivals = rows.iter().filter_map(|row| Some(self.conflict(group, *row)?.1)).collect_vec();
        let old = self.gather(&rivals);
        let input = input.take(&rows.iter().map(|row| *row as u32).collect_vec())?;
        let both = existing.iter().zip(&old.columns).fold(input, |both, (id, column)| both.with(*id, column.clone()));
        let values = set.iter().map(|(position, expr)| Ok((*position, expr.evaluate(&both)?)));
        let assignments = Assignments::new(self.table, values.collect::<Result<_>>()?)?;
        let origins = rivals.iter().map(|rival| match rival {
            ContestedRow::Stored(address) => Some(*address),
            ContestedRow::New(group, row) => self.groups[group].origins[*row],
        });
        let updated = self.propose(assignments.applied_to(&old), Some(origins.collect()))?;
        let mut affected = 0;
        for row in assignments.change(&old).into_iter().positions(|changed| changed) {
            self.evict(rivals[row]);
            if let Some((key, _)) = self.conflict(updated, row) {
                return Err(self.enforced[key].layout.duplicate(&self.groups[&updated].rows, row));
            }
            self.admit(updated, row);
            affected += 2;
        }
        let touched =
            rivals.iter().filter_map(|rival| if let ContestedRow::New(group, _) = rival { Some(*group) } else { None });
        touched
            .chain([updated])
            .unique()
            .filter(|other| *other != group)
            .for_each(|other| self.forget_if_unused(other));
        Ok(affected)
    }

    fn propose(&mut self, rows: Batch, origins: Option<Vec<Option<RowAddress>>>) -> Result<usize> {
        let key = |store: &&Store| {
            let columns = rows.columns_of(&store.layout.key)?;
            let valid = all_valid(&columns);
            let hashes = store.layout.hashes(&rows)?.into_iter().enumerate();
            let hashes =
                hashes.map(|(row, hash)| valid.as_ref().is_none_or(|valid| valid.is_valid(row)).then_some(hash));
            Ok(Key { hashes: hashes.collect(), stored: self.table.find_by(store, &rows)?, columns })
        };
        let keys = self.enforced.iter().map(key).collect::<Result<_>>()?;
        let origins = origins.unwrap_or_else(|| vec![None; rows.rows]);
        self.next_group += 1;
        self.groups.insert(self.next_group, Candidates { admitted: vec![false; rows.rows], rows, keys, origins });
        Ok(self.next_group)
    }

    /// The first key that another row holds, and that row.
    fn conflict(&self, group: usize, row: usize) -> Option<(usize, ContestedRow)> {
        self.groups[&group].keys.iter().enumerate().find_map(|(number, key)| {
            let hash = key.hashes[row]?;
            let same = |(other_hash, other_group, other_row): &(u64, usize, usize)| {
                *other_hash == hash
                    && rows_equal(&self.groups[other_group].keys[number].columns, *other_row, &key.columns, row)
            };
            let new = self.admitted[number].find(hash, same).map(|(_, group, row)| ContestedRow::New(*group, *row));
            let stored = || key.stored[row].filter(|address| !self.evicted.contains(address)).map(ContestedRow::Stored);
            Some((number, new.or_else(stored)?))
        })
    }

    fn admit(&mut self, group: usize, row: usize) {
        let Some(candidates) = self.groups.get_mut(&group) else { return };
        candidates.admitted[row] = true;
        for (table, key) in self.admitted.iter_mut().zip(&candidates.keys) {
            if let Some(hash) = key.hashes[row] {
                table.insert_unique(hash, (hash, group, row), |entry| entry.0);
            }
        }
    }

    fn evict(&mut self, rival: ContestedRow) {
        let (group, row) = match rival {
            ContestedRow::Stored(address) => {
                self.evicted.insert(address);
                return;
            }
            ContestedRow::New(group, row) => (group, row),
        };
        let Some(candidates) = self.groups.get_mut(&group) else { return };
        candidates.admitted[row] = false;
        for (table, key) in self.admitted.iter_mut().zip(&candidates.keys) {
            if let Some(Ok(entry)) =
                key.hashes[row].map(|hash| table.find_entry(hash, |entry| *entry == (hash, group, row)))
            {
                entry.remove();
            }
        }
    }

    fn forget_if_unused(&mut self, group: usize) {
        if !self.groups[&group].admitted.contains(&true) {
            self.groups.remove(&group);
        }
    }

    fn gather(&self, rows: &[ContestedRow]) -> Batch {
        let mut builder = BatchBuilder::like(&self.table.rows().layout.empty());
        for row in rows {
            let (source, offset) = match row {
                ContestedRow::Stored(address) => (&self.table.rows().segment(*address).rows, address.offset()),
                ContestedRow::New(group, row) => (&self.groups[group].rows, *row),
            };
            builder.extend(source, Some(&[offset as u32]));
        }
        builder.finish()
    }

    pub fn finish(mut self, writer: &mut TableWriter) -> Result<()> {
        for (_, Candidates { rows, admitted, origins, .. }) in self.groups.iter().sorted_by_key(|(group, _)| **group) {
            let kept = admitted.iter().positions(|admitted| *admitted).map(|row| row as u32);
            let (updated, inserted): (Vec<_>, Vec<_>) = kept.partition(|row| origins[*row as usize].is_some());
            let addresses = updated.iter().filter_map(|row| origins[*row as usize]).collect_vec();
            for address in &addresses {
                self.evicted.remove(address);
            }
            writer.replace(&addresses, rows.take(&updated)?)?;
            writer.insert(&rows.take(&inserted)?)?;
        }
        let gone = self.evicted.into_iter().sorted_by_key(|address| address.0).collect_vec();
        gone.chunks(BATCH_ROWS).try_for_each(|addresses| writer.delete(addresses))
    }
}
