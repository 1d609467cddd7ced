//! Adding rows to a store: staged in private, then attached whole.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::prelude::*;

use super::key_run::KeyRun;
use super::layout::StoreLayout;
use super::store::{SEGMENT_ROWS, Segment, Store, StoredPartition};
use crate::batch::{Batch, BatchBuilder, Buckets, all_valid, sole};
use crate::error::Result;

/// A little under the most, so that a 16-byte column fits in 128 KiB with the allocator's header. At exactly 128 KiB it
/// would take half as much again.
const FULL_SEGMENT_ROWS: usize = SEGMENT_ROWS - 256;
/// A partition is left alone until this many statements have added runs to it.
const UNMERGED_GENERATIONS: usize = 8;

/// What rows will take in a store, with their share of a key run.
pub fn stored_bytes(rows: &Batch) -> u64 {
    rows.bytes() + 10 * rows.rows as u64
}

/// The new rows of one partition.
struct Staging {
    full: Vec<Arc<Segment>>,
    open: BatchBuilder,
}

impl Staging {
    fn new(empty: &Batch) -> Self {
        Self { full: Vec::new(), open: BatchBuilder::like(empty) }
    }

    fn push_rows(&mut self, batch: &Batch, mut rows: &[u32]) {
        while !rows.is_empty() {
            let (fitting, rest) = rows.split_at(self.make_room(rows.len()));
            self.open.extend(batch, Some(fitting));
            rows = rest;
        }
    }

    fn push(&mut self, batch: &Batch) {
        let mut start = 0;
        while start < batch.rows {
            let fitting = self.make_room(batch.rows - start);
            self.open.extend(&batch.slice(start, fitting), None);
            start += fitting;
        }
    }

    /// Returns how many of the rows fit in the open segment.
    fn make_room(&mut self, rows: usize) -> usize {
        if self.open.rows() == FULL_SEGMENT_ROWS {
            self.full.push(Arc::new(Segment::new(self.open.finish())));
            self.open.reserve(FULL_SEGMENT_ROWS);
        }
        let room = FULL_SEGMENT_ROWS - self.open.rows();
        // Doubling from here on could overshoot the segment's size.
        if self.open.rows() + rows > FULL_SEGMENT_ROWS / 4 {
            self.open.reserve(room);
        }
        rows.min(room)
    }

    fn seal(mut self, layout: &StoreLayout) -> Result<Option<Sealed>> {
        if self.open.rows() == 0 {
            return Ok(None);
        }
        self.full.push(Arc::new(Segment::new(self.open.finish())));
        Ok(Some(Sealed { keys: Arc::new(KeyRun::build(layout, &self.full)?), segments: self.full }))
    }
}

struct Sealed {
    segments: Vec<Arc<Segment>>,
    keys: Arc<KeyRun>,
}

impl Sealed {
    /// Attaches the rows and checks their keys against all that were there before. The lock is held for neither the
    /// building nor the checking: of two writers with one key, the later to attach finds the other's.
    fn publish(self, store: &Mutex<Store>, number: usize) -> Result<()> {
        let (layout, earlier) = {
            let mut store = store.lock();
            let (layout, generation) = (Arc::clone(&store.layout), store.generation);
            let rivals = match layout.key_decides_partition() {
                _ if !layout.enforced => 0..0,
                true => number..number + 1,
                false => 0..store.partitions.count(),
            };
            let may_clash =
                |rival: &&Arc<StoredPartition>| rival.runs.iter().any(|run| run.keys.may_share_keys_with(&self.keys));
            let earlier: Vec<_> = rivals.map(|rival| &store.partitions[rival]).filter(may_clash).cloned().collect();
            store.partitions.change(number, |partition| partition.attach(&self.segments, &self.keys, generation));
            (layout, earlier)
        };
        if earlier.is_empty() {
            return Ok(());
        }
        let positions = layout.positions(&layout.key);
        for segment in &self.segments {
            let (key, hashes) = (segment.rows.columns_of(&layout.key)?, layout.hashes(&segment.rows)?);
            let valid = all_valid(&key);
            for (rival, run) in earlier.iter().flat_map(|rival| rival.runs.iter().map(move |run| (rival, run))) {
                let held = &rival.segments[run.segments.clone()];
                let clashes = |row: &usize| {
                    run.keys.find(held, hashes[*row], &positions, &key, *row).is_some()
                        && valid.as_ref().is_none_or(|valid| valid.is_valid(*row))
                };
                if let Some(row) = run.keys.may_hold(&hashes).set_indices().find(clashes) {
                    return Err(layout.duplicate(&segment.rows, row));
                }
            }
        }
        Ok(())
    }
}

/// One worker's new rows for one store.
pub struct Appender {
    layout: Arc<StoreLayout>,
    partitions: BTreeMap<usize, Staging>,
    /// Made when a batch first has rows for several partitions.
    buckets: Option<Buckets>,
}

impl Appender {
    pub fn new(layout: &Arc<StoreLayout>) -> Self {
        Self { layout: Arc::clone(layout), partitions: BTreeMap::new(), buckets: None }
    }

    /// `rows` has the layout's columns, in its order.
    pub fn push(&mut self, rows: &Batch) -> Result<()> {
        let places = self.layout.place(rows)?;
        if let Some(partition) = sole(&places) {
            self.partitions.entry(partition).or_insert_with(|| Staging::new(rows)).push(rows);
            return Ok(());
        }
        let buckets = self.buckets.get_or_insert_with(|| Buckets::new(self.layout.partition_count()));
        buckets.sort(&places);
        for (partition, chosen) in buckets.filled() {
            self.partitions.entry(partition).or_insert_with(|| Staging::new(rows)).push_rows(rows, chosen);
        }
        Ok(())
    }

    /// Fails on a duplicate key, and then leaves `store` fit only to be dropped.
    pub fn publish(self, store: &Mutex<Store>, mut may_go_on: impl FnMut() -> Result<()>) -> Result<()> {
        for (number, staging) in self.partitions {
            if let Some(sealed) = staging.seal(&self.layout)? {
                sealed.publish(store, number)?;
                may_go_on()?;
            }
        }
        Ok(())
    }
}

/// Fills a store on all cores, keeping the rows' order within each partition.
pub struct BulkLoad {
    store: Store,
    partitions: Vec<Staging>,
}

impl BulkLoad {
    pub fn new(store: Store) -> Self {
        let empty = store.layout.empty();
        Self { partitions: store.partitions.iter().map(|_| Staging::new(&empty)).collect(), store }
    }

    /// The batches hold at least the layout's columns.
    pub fn push(&mut self, batches: &[Batch]) -> Result<()> {
        let layout = &self.store.layout;
        let sort = |batch: &Batch| {
            let mut buckets = Buckets::new(layout.partition_count());
            buckets.sort(&layout.place(batch)?);
            Ok((batch.project(&layout.columns)?, buckets))
        };
        let sorted = batches.par_iter().map(sort).collect::<Result<Vec<_>>>()?;
        self.partitions.par_iter_mut().enumerate().for_each(|(number, staging)| {
            sorted.iter().for_each(|(batch, buckets)| staging.push_rows(batch, buckets.rows_for(number)));
        });
        Ok(())
    }

    pub fn finish(self) -> Result<Store> {
        let layout = Arc::clone(&self.store.layout);
        let store = Mutex::new(self.store);
        self.partitions.into_par_iter().enumerate().try_for_each(|(number, staging)| {
            staging.seal(&layout)?.map_or(Ok(()), |sealed| sealed.publish(&store, number))
        })?;
        store.into_inner().settled()
    }
}

impl Store {
    /// Ends a statement's changes. Many small statements would leave many small runs to search, so the newest are
    /// merged with those of like size, which moves each row a logarithmic number of times and drops deleted ones.
    pub fn settled(mut self) -> Result<Self> {
        for number in self.partitions.take_changed() {
            let partition = &self.partitions[number];
            let Some(first) = first_run_to_merge(partition) else { continue };
            let mut staging = Staging::new(&self.layout.empty());
            for segment in &partition.segments[partition.runs[first].segments.start..] {
                staging.push(&segment.live_rows(&self.layout.columns)?);
            }
            let merged = staging.seal(&self.layout)?;
            self.partitions.change(number, |partition| {
                partition.truncate(first);
                if let Some(Sealed { segments, keys }) = merged {
                    partition.attach(&segments, &keys, self.generation);
                }
            });
        }
        self.partitions.take_changed();
        self.generation += 1;
        Ok(self)
    }
}

fn first_run_to_merge(partition: &StoredPartition) -> Option<usize> {
    let generations = || partition.runs.chunk_by(|a, b| a.generation == b.generation);
    if generations().count() <= UNMERGED_GENERATIONS {
        return None;
    }
    let (mut first, mut merged_rows, mut merged) = (partition.runs.len(), 0, 0);
    for runs in generations().rev() {
        let segments = runs.iter().flat_map(|run| &partition.segments[run.segments.clone()]);
        let rows: usize = segments.map(|segment| segment.live_count()).sum();
        if merged > 0 && rows > 2 * merged_rows {
            break;
        }
        (first, merged_rows, merged) = (first - runs.len(), merged_rows + rows, merged + 1);
    }
    (merged > 1).then_some(first)
}
