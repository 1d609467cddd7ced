//! One snapshot of a table and its indexes.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, Int64Array};
use itertools::Itertools;

use super::append::BulkLoad;
use super::layout::StoreLayout;
use super::partition::Partitioner;
use super::statistics::Statistics;
use super::store::{RowAddress, Store};
use crate::batch::{Batch, ColumnId, checksum, interleave};
use crate::error::{Error, Result};
use crate::types::{Misfit, SqlType, Storing, convert};
use pxtune_sql::schema::{ColumnDef, TableDef};

#[derive(Debug)]
pub struct Table {
    pub def: Arc<TableDef>,
    /// The rows, then each index in the definition's order.
    pub stores: Vec<Store>,
    /// Shared by all snapshots: as on a server, a rollback does not hand numbers back.
    counters: Arc<Counters>,
    statistics: Arc<Statistics>,
}

#[derive(Debug)]
struct Counters {
    auto_increment: AtomicI64,
    row_number: AtomicI64,
}

fn layouts(def: &TableDef) -> Result<Vec<Arc<StoreLayout>>> {
    let table = StoreLayout::of_table(def)?;
    let indexes: Vec<_> = def.indexes.iter().map(|index| StoreLayout::of_index(def, &table, index)).try_collect()?;
    Ok([table].into_iter().chain(indexes).map(Arc::new).collect())
}

impl Table {
    /// Fails if the definition's partitioning does not fit its columns.
    pub fn new(def: TableDef) -> Result<Self> {
        Ok(Self::empty(layouts(&def)?, Arc::new(def)))
    }

    /// The same definition, with no rows.
    pub fn emptied(&self) -> Self {
        Self::empty(self.stores.iter().map(|store| Arc::clone(&store.layout)).collect(), Arc::clone(&self.def))
    }

    fn empty(layouts: Vec<Arc<StoreLayout>>, def: Arc<TableDef>) -> Self {
        let auto_increment = AtomicI64::new(def.first_auto_increment.max(1));
        Self {
            stores: layouts.into_iter().map(Store::new).collect(),
            counters: Arc::new(Counters { auto_increment, row_number: AtomicI64::new(0) }),
            statistics: Arc::new(Statistics::new(def.columns.len())),
            def,
        }
    }

    /// The next snapshot.
    pub fn with_stores(&self, stores: Vec<Store>) -> Self {
        let statistics = Arc::new(Statistics::new(self.def.columns.len()));
        Self { def: Arc::clone(&self.def), stores, counters: Arc::clone(&self.counters), statistics }
    }

    /// The same snapshot, whose numbers are handed out apart from this one's.
    pub fn with_own_counters(&self) -> Self {
        let copy = |counter: &AtomicI64| AtomicI64::new(counter.load(Ordering::Relaxed));
        let Counters { auto_increment, row_number } = &*self.counters;
        let counters = Arc::new(Counters { auto_increment: copy(auto_increment), row_number: copy(row_number) });
        Self {
            def: Arc::clone(&self.def),
            stores: self.stores.clone(),
            counters,
            statistics: Arc::clone(&self.statistics),
        }
    }

    /// The same rows under a definition with the same columns, building whatever keys, indexes and partitions differ.
    /// `allow` sees the rows of each store before it is built, and may refuse them.
    pub fn redefined(&self, def: TableDef, allow: impl Fn(&Batch) -> Result<()>) -> Result<Self> {
        self.counters.auto_increment.fetch_max(def.first_auto_increment, Ordering::Relaxed);
        let mut table = Self { def: Arc::new(def), ..self.with_stores(Vec::new()) };
        let mut rows = self.rows().segments().map(|(_, segment)| segment.live_rows(&self.rows().layout.columns));
        let rows = rows.by_ref().map(|batch| table.conform(batch?)).collect::<Result<Vec<_>>>()?;
        let renumbered = table.def.primary_key.is_empty() && !self.def.primary_key.is_empty();
        for layout in layouts(&table.def)? {
            let unchanged = self.stores.iter().find(|store| store.layout == layout && !renumbered);
            table.stores.push(match unchanged {
                Some(store) => store.clone(),
                None => {
                    rows.iter().try_for_each(|batch| allow(&batch.project(&layout.columns)?))?;
                    let mut load = BulkLoad::new(Store::new(layout));
                    load.push(&rows)?;
                    load.finish()?
                }
            });
        }
        Ok(table)
    }

    /// The same rows under a definition that has one more index, which is still empty.
    pub fn with_empty_index(&self, def: TableDef) -> Result<Self> {
        let added = layouts(&def)?.into_iter().skip(self.stores.len()).map(Store::new);
        let stores = self.stores.iter().cloned().chain(added).collect();
        Ok(Self { def: Arc::new(def), statistics: Arc::clone(&self.statistics), ..self.with_stores(stores) })
    }

    pub fn next_auto_increment(&self) -> i64 {
        self.counters.auto_increment.load(Ordering::Relaxed)
    }

    pub fn rows(&self) -> &Store {
        &self.stores[0]
    }

    pub fn partitioner(&self) -> Option<&Partitioner> {
        self.rows().layout.partitioning.as_ref()
    }

    pub fn row_count(&self) -> u64 {
        self.rows().row_count()
    }

    /// Estimated from a sample, and cached.
    pub fn distinct_values(&self, column: usize) -> f64 {
        self.statistics.distinct(self.rows(), column)
    }

    /// Up to a few thousand rows spread over the table, as `ColumnId(position)`, to try a filter on.
    pub fn sample(&self) -> &Batch {
        self.statistics.sample(self.rows())
    }

    /// The table's row that has each of these values of the key of `store`, which is its rows or one of its indexes.
    pub fn find_by(&self, store: &Store, keys: &Batch) -> Result<Vec<Option<RowAddress>>> {
        let mut found = store.find_keys(keys)?;
        if !Arc::ptr_eq(&store.layout, &self.rows().layout) {
            let entries = store.fetch(&found.iter().flatten().copied().collect_vec(), &store.layout.columns)?;
            let rows = self.rows().find_rows(&entries)?;
            found.iter_mut().filter(|entry| entry.is_some()).zip(rows).for_each(|(entry, row)| *entry = row);
        }
        Ok(found)
    }

    /// Makes new rows ready to store: gives out auto-increment numbers, then checks and completes them.
    /// NULL asks for a number, and so does 0 unless `keep_zero`.
    pub fn admit(&self, mut columns: Vec<ArrayRef>, rows: usize, keep_zero: bool) -> Result<Batch> {
        for (column, def) in columns.iter_mut().zip(&self.def.columns).filter(|(_, def)| def.auto_increment) {
            *column = self.numbered(column, def, keep_zero)?;
        }
        self.conform(Batch::positional(columns, rows))
    }

    /// Checks NOT NULL, and adds the hidden row number where it is needed and missing.
    fn conform(&self, rows: Batch) -> Result<Batch> {
        for (position, column) in rows.columns.iter().enumerate().take(self.def.columns.len()) {
            self.check_not_null(position, column)?;
        }
        if !self.def.primary_key.is_empty() || rows.columns.len() > self.def.columns.len() {
            return Ok(rows);
        }
        let count = rows.rows as i64;
        let first = self.counters.row_number.fetch_add(count, Ordering::Relaxed);
        Ok(rows.with(
            ColumnId(self.def.columns.len() as u32),
            Arc::new(Int64Array::from_iter_values(first..first + count)),
        ))
    }

    pub fn check_not_null(&self, position: usize, values: &ArrayRef) -> Result<()> {
        let column = &self.def.columns[position];
        if values.null_count() == 0 || (column.nullable && !self.def.primary_key.contains(&position)) {
            return Ok(());
        }
        let row = (0..values.len()).find(|row| values.is_null(*row));
        Err(Error::Data { message: format!("column '{}' cannot be null", column.name), row })
    }

    fn numbered(&self, given: &ArrayRef, column: &ColumnDef, keep_zero: bool) -> Result<ArrayRef> {
        let counter = &self.counters.auto_increment;
        let integers = convert(given, column.column_type.ty, SqlType::Int, Misfit::Clip)?;
        let integers = integers.as_primitive::<Int64Type>();
        let wanting = |row: usize| given.is_null(row) || (!keep_zero && integers.value(row) == 0);
        let mut numbers = integers.values().to_vec();
        let mut fresh = vec![false; numbers.len()];
        for (wants, rows) in &(0..numbers.len()).chunk_by(|row| wanting(*row)) {
            let rows = rows.collect_vec();
            if wants {
                let take = |next: i64| next.checked_add(rows.len() as i64);
                let exhausted = |_| Error::data(format!("auto-increment column '{}' has run out", column.name));
                let first = counter.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take).map_err(exhausted)?;
                rows.into_iter().zip(first..).for_each(|(row, number)| (numbers[row], fresh[row]) = (number, true));
            } else if let Some(highest) = rows
                .into_iter()
                .map(|row| numbers[row])
                .filter(|number| *number < i64::MAX || !column.column_type.ty.is_wide())
                .max()
            {
                counter.fetch_max(highest.saturating_add(1), Ordering::Relaxed);
            }
        }
        if !fresh.contains(&true) {
            return Ok(Arc::clone(given));
        }
        let numbers = column.column_type.store(&(Arc::new(Int64Array::from(numbers)) as ArrayRef))?;
        let sources = fresh.into_iter().enumerate().map(|(row, fresh)| (usize::from(fresh), row)).collect_vec();
        Ok(interleave(&[given, &numbers], &sources))
    }

    /// Fails unless every index holds exactly the table's rows.
    pub fn check_indexes(&self) -> Result<()> {
        for store in &self.stores {
            let mut agrees = store.row_count() == self.row_count();
            for (_, segment) in self.rows().segments() {
                let expected = segment.live_rows(&store.layout.columns)?;
                let found: Vec<_> = store.find_rows(&expected)?.into_iter().flatten().collect();
                agrees &= store.fetch(&found, &store.layout.columns)?.columns == expected.columns;
            }
            if !agrees {
                return Err(Error::Internal(format!("index '{}' disagrees with its table", store.layout.name)));
            }
        }
        Ok(())
    }

    /// Of the live rows, in any order, leaving out the columns in `skipped`.
    pub fn checksum(&self, skipped: &[usize]) -> u64 {
        let kept = (0..self.def.columns.len()).filter(|position| !skipped.contains(position));
        let ids = kept.map(|position| ColumnId(position as u32)).collect();
        let rows = self.rows().segments().filter_map(|(_, segment)| segment.live_rows(&ids).ok());
        rows.fold(0, |sum, rows| sum.wrapping_add(checksum(&rows.columns, rows.rows)))
    }
}
