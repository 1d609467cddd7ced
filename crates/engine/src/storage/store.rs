//! The rows of a table or the entries of an index, in partitions of immutable segments.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;

use super::key_run::KeyRun;
use super::layout::StoreLayout;
use super::partition::NO_PARTITION;
use super::stored_partitions::Partitions;
use crate::batch::{Batch, BatchBuilder, ColumnId, all_valid};
use crate::error::Result;

/// A segment is the granule of a scan and the unit that an UPDATE copies.
pub const SEGMENT_ROWS: usize = 8192;

/// Where a row is in one snapshot of a store: its partition, segment and offset, packed to travel as an integer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct RowAddress(pub i64);

impl RowAddress {
    pub fn new(partition: usize, segment: usize, offset: usize) -> Self {
        Self((partition << 40 | segment << 16 | offset) as i64)
    }

    pub fn partition(self) -> usize {
        (self.0 >> 40) as usize
    }

    pub fn segment(self) -> usize {
        (self.0 >> 16) as usize & 0xFF_FFFF
    }

    pub fn offset(self) -> usize {
        self.0 as usize & 0xFFFF
    }

    /// The first row of its segment.
    pub fn start(self) -> Self {
        Self(self.0 & !0xFFFF)
    }
}

/// Calls `visit` for each stretch of addresses in one segment, with the segment, the offsets and the stretch's start.
pub fn by_segment(addresses: &[RowAddress], mut visit: impl FnMut(RowAddress, &[u32], usize)) {
    let offsets: Vec<u32> = addresses.iter().map(|address| address.offset() as u32).collect();
    let mut start = 0;
    while let Some(segment) = addresses.get(start).map(|address| address.start()) {
        let rest = &addresses[start..];
        let rows = rest.iter().position(|address| address.start() != segment).unwrap_or(rest.len());
        visit(segment, &offsets[start..start + rows], start);
        start += rows;
    }
}

#[derive(Debug, Clone)]
pub struct Segment {
    /// With the columns of the store's layout, deleted rows included.
    pub rows: Batch,
    /// `None` until a row is deleted.
    pub live: Option<BooleanBuffer>,
    live_rows: usize,
    bytes: u64,
}

impl Segment {
    pub fn new(rows: Batch) -> Self {
        let bytes = rows.columns.iter().map(|column| column.get_buffer_memory_size() as u64).sum();
        Self { live: None, live_rows: rows.rows, bytes, rows }
    }

    pub fn is_live(&self, offset: usize) -> bool {
        self.live.as_ref().is_none_or(|live| live.value(offset))
    }

    pub fn live_count(&self) -> usize {
        self.live_rows
    }

    pub fn live_rows(&self, ids: &Arc<[ColumnId]>) -> Result<Batch> {
        let rows = self.rows.project(ids)?;
        match &self.live {
            Some(live) => rows.filter(live),
            None => Ok(rows),
        }
    }
}

#[derive(Debug, Clone)]
pub(super) struct KeyedSegments {
    pub segments: Range<usize>,
    pub keys: Arc<KeyRun>,
    /// Counts the statements that wrote the store.
    pub generation: u64,
}

#[derive(Debug, Clone, Default)]
pub(super) struct StoredPartition {
    pub segments: Vec<Arc<Segment>>,
    pub runs: Vec<KeyedSegments>,
    /// Running totals over the segments and runs.
    pub rows: u64,
    pub bytes: u64,
}

impl StoredPartition {
    pub fn attach(&mut self, segments: &[Arc<Segment>], keys: &Arc<KeyRun>, generation: u64) {
        let first = self.segments.len();
        self.segments.extend_from_slice(segments);
        self.runs.push(KeyedSegments { segments: first..self.segments.len(), keys: Arc::clone(keys), generation });
        self.rows += segments.iter().map(|segment| segment.live_rows as u64).sum::<u64>();
        self.bytes += segments.iter().map(|segment| segment.bytes).sum::<u64>() + keys.bytes();
    }

    /// Drops the runs from `first` on, with their segments.
    pub fn truncate(&mut self, first: usize) {
        for segment in self.segments.drain(self.runs[first].segments.start..) {
            (self.rows, self.bytes) = (self.rows - segment.live_rows as u64, self.bytes - segment.bytes);
        }
        self.bytes -= self.runs.drain(first..).map(|run| run.keys.bytes()).sum::<u64>();
    }
}

#[derive(Debug, Clone)]
pub struct Store {
    pub layout: Arc<StoreLayout>,
    pub(super) partitions: Partitions,
    pub(super) generation: u64,
}

impl Store {
    pub fn new(layout: Arc<StoreLayout>) -> Self {
        Self { partitions: Partitions::new(layout.partition_count()), layout, generation: 0 }
    }

    pub fn segments_of(&self, partition: usize) -> &[Arc<Segment>] {
        &self.partitions[partition].segments
    }

    /// Every segment with the address of its first row.
    pub fn segments(&self) -> impl Iterator<Item = (RowAddress, &Segment)> {
        self.partitions.iter().enumerate().flat_map(|(number, partition)| {
            partition.segments.iter().enumerate().map(move |(at, segment)| (RowAddress::new(number, at, 0), &**segment))
        })
    }

    pub fn segment(&self, address: RowAddress) -> &Segment {
        &self.segments_of(address.partition())[address.segment()]
    }

    /// For each partition, how many segments come before it; then the total.
    pub fn segment_numbering(&self) -> Vec<usize> {
        let counts = self.partitions.iter().scan(0, |total, partition| {
            *total += partition.segments.len();
            Some(*total)
        });
        [0].into_iter().chain(counts).collect()
    }

    pub fn row_count(&self) -> u64 {
        self.partitions.rows
    }

    pub fn bytes(&self) -> u64 {
        self.partitions.bytes
    }

    /// The columns `ids` of the rows at `addresses`.
    pub fn fetch(&self, addresses: &[RowAddress], ids: &Arc<[ColumnId]>) -> Result<Batch> {
        let mut builder = BatchBuilder::like(&self.layout.empty().project(ids)?);
        builder.reserve(addresses.len());
        let positions = self.layout.positions(ids);
        by_segment(addresses, |segment, offsets, _| {
            builder
                .extend_from(positions.iter().map(|position| &self.segment(segment).rows.columns[*position]), offsets);
        });
        Ok(builder.finish())
    }

    /// The row that has each key of `rows`. A key with a NULL in it finds nothing.
    pub fn find_keys(&self, rows: &Batch) -> Result<Vec<Option<RowAddress>>> {
        let mut found = self.find(rows, &self.layout.key, self.layout.key_decides_partition())?;
        if let Some(valid) = all_valid(&rows.columns_of(&self.layout.key)?) {
            found.iter_mut().zip(&valid).for_each(|(address, valid)| *address = address.filter(|_| valid));
        }
        Ok(found)
    }

    /// Where each of `rows` is, given their identity and partitioning columns.
    pub fn find_rows(&self, rows: &Batch) -> Result<Vec<Option<RowAddress>>> {
        self.find(rows, &self.layout.identity, true)
    }

    fn find(&self, rows: &Batch, by: &[ColumnId], placed: bool) -> Result<Vec<Option<RowAddress>>> {
        let (positions, wanted) = (self.layout.positions(by), rows.columns_of(by)?);
        let partitioning = self.layout.partitioning.as_ref().filter(|_| placed);
        let places = partitioning.map(|partitioning| partitioning.locate_rows(rows)).transpose()?;
        let search = |(row, hash): (usize, u64)| {
            let mut candidates = match places.as_ref().map(|places| places[row]) {
                Some(NO_PARTITION) => 0..0,
                Some(partition) => partition as usize..partition as usize + 1,
                None => 0..self.partitions.count(),
            };
            candidates.find_map(|number| {
                let StoredPartition { segments, runs, .. } = &*self.partitions[number];
                runs.iter().find_map(|run| {
                    let (at, offset) =
                        run.keys.find(&segments[run.segments.clone()], hash, &positions, &wanted, row)?;
                    Some(RowAddress::new(number, run.segments.start + at, offset))
                })
            })
        };
        Ok(self.layout.hashes(rows)?.into_iter().enumerate().map(search).collect())
    }

    /// Deletes the marked rows of one segment.
    pub fn delete(&mut self, segment: RowAddress, marked: &BooleanBuffer) {
        self.change_segment(segment, |segment| {
            let live = segment.live.as_ref().map_or_else(|| !marked, |live| live & &!marked);
            segment.live_rows = live.count_set_bits();
            segment.live = Some(live);
        });
    }

    /// Replaces a column of one segment. It must be no part of the key.
    pub fn replace(&mut self, segment: RowAddress, position: usize, column: ArrayRef) {
        self.change_segment(segment, |segment| {
            segment.bytes += column.get_buffer_memory_size() as u64;
            let old = std::mem::replace(&mut segment.rows.columns[position], column);
            segment.bytes -= old.get_buffer_memory_size() as u64;
        });
    }

    fn change_segment(&mut self, address: RowAddress, change: impl FnOnce(&mut Segment)) {
        self.partitions.change(address.partition(), |partition| {
            let segment = Arc::make_mut(&mut partition.segments[address.segment()]);
            let (rows, bytes) = (segment.live_rows, segment.bytes);
            change(segment);
            partition.rows -= (rows - segment.live_rows) as u64;
            partition.bytes = partition.bytes + segment.bytes - bytes;
        });
    }
}
