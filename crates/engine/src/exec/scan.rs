//! Reads a table or an index, a granule at a time.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow_array::Int64Array;
use arrow_buffer::BooleanBuffer;
use hashbrown::HashSet;
use itertools::Itertools;

use super::join::AppliedFilter;
use super::pipeline::{Flow, SelectionSink, output_ids};
use super::tally::Gauge;
use super::worker::Worker;
use crate::batch::{BATCH_ROWS, Batch, ColumnId};
use crate::error::Result;
use crate::expr::{Expr, ExprKind, Function};
use crate::plan::node::{Node, Scan};
use crate::storage::{RowAddress, Store};

struct Granules {
    segments: Vec<RowAddress>,
    next: AtomicUsize,
}

pub fn run(node: &Node, scan: &Scan, worker: &Worker, sink: SelectionSink) -> Result<()> {
    let store = scan.store();
    let mut reader = GranuleReader::new(node, scan, store, worker)?;
    let granules =
        worker.statement.shared_by(node, || Granules { segments: segments_of(scan), next: AtomicUsize::new(0) });
    worker.begin_step(None);
    if scan.by_partition || worker.dop == 1 {
        for at in granules.segments.iter().filter(|at| at.partition() % worker.dop == worker.index) {
            worker.count_assigned(store.segment(*at).live_count());
            if reader.read(*at, worker, sink)? == Flow::Enough {
                break;
            }
        }
        return Ok(());
    }
    while let Some(at) = granules.segments.get(granules.next.fetch_add(1, Ordering::Relaxed)) {
        let flow = reader.read(*at, worker, sink)?;
        worker.end_granule();
        if flow == Flow::Enough {
            break;
        }
    }
    Ok(())
}

/// The segments that may hold a row for the scan.
fn segments_of(scan: &Scan) -> Vec<RowAddress> {
    let store = scan.store();
    let kept: Option<HashSet<usize>> =
        scan.partitions.as_ref().map(|kept| kept.iter().map(|at| *at as usize).collect());
    let is_kept = |at: &RowAddress| kept.as_ref().is_none_or(|kept| kept.contains(&at.partition()));
    match scan.keys.as_ref().and_then(|keys| store.find_keys(keys).ok()) {
        Some(rows) => {
            rows.into_iter().flatten().map(RowAddress::start).filter(is_kept).sorted_by_key(|at| at.0).dedup().collect()
        }
        None => {
            store.segments().filter(|(_, segment)| segment.live_count() > 0).map(|(at, _)| at).filter(is_kept).collect()
        }
    }
}

struct GranuleReader<'a> {
    scan: &'a Scan,
    gauge: Gauge,
    store: &'a Store,
    /// The scan's columns that the store holds: their ids in the store, and in the plan.
    held: ScannedColumns,
    output: Arc<[ColumnId]>,
    join_filters: Vec<AppliedFilter>,
    /// For an index that lacks a column or the row id.
    lookup: Option<Lookup<'a>>,
}

struct Lookup<'a> {
    /// The terms of the filter that the index's own columns can answer.
    early_terms: Vec<&'a Expr>,
    all: ScannedColumns,
}

struct ScannedColumns {
    stored: Arc<[ColumnId]>,
    planned: Arc<[ColumnId]>,
}

impl ScannedColumns {
    fn new(scan: &Scan, store: &Store) -> Self {
        let pairs = scan.columns.iter().map(|(position, id)| (ColumnId(*position as u32), *id));
        let (stored, planned): (Vec<_>, Vec<_>) = pairs.filter(|(id, _)| store.layout.columns.contains(id)).unzip();
        Self { stored: stored.into(), planned: planned.into() }
    }

    fn apply(&self, rows: &Batch) -> Result<Batch> {
        Ok(Batch { ids: Arc::clone(&self.planned), columns: rows.columns_of(&self.stored)?, rows: rows.rows })
    }
}

impl<'a> GranuleReader<'a> {
    fn new(node: &Node, scan: &'a Scan, store: &'a Store, worker: &Worker) -> Result<Self> {
        let held = ScannedColumns::new(scan, store);
        let lacking = scan.index.is_some() && (scan.row_id.is_some() || held.stored.len() < scan.columns.len());
        let lookup = lacking.then(|| {
            let terms = scan.filter.iter().flat_map(|filter| match &filter.kind {
                ExprKind::Call(Function::And, terms) => terms.as_slice(),
                _ => std::slice::from_ref(filter),
            });
            let covered =
                |term: &&Expr| !term.is_volatile() && term.columns().iter().all(|id| held.planned.contains(id));
            Lookup { early_terms: terms.filter(covered).collect(), all: ScannedColumns::new(scan, scan.table.rows()) }
        });
        let join_filters =
            scan.join_filters.iter().filter_map(|used| AppliedFilter::wait_for(used, worker).transpose());
        Ok(Self {
            scan,
            gauge: Gauge::input_of_scan(node),
            store,
            held,
            output: output_ids(node),
            join_filters: join_filters.try_collect()?,
            lookup,
        })
    }

    fn read(&mut self, at: RowAddress, worker: &Worker, sink: SelectionSink) -> Result<Flow> {
        worker.wait_for_storage()?;
        let segment = self.store.segment(at);
        worker.count_rows(self.gauge, segment.live_count());
        let columns = self.held.apply(&segment.rows)?;
        for start in (0..columns.rows).step_by(BATCH_ROWS) {
            let count = BATCH_ROWS.min(columns.rows - start);
            let live = segment.live.as_ref().map(|live| live.slice(start, count));
            let rows = match &self.lookup {
                Some(lookup) => self.look_up(lookup, segment.rows.slice(start, count), live)?,
                None => {
                    let first = at.0 + start as i64;
                    let rows = self.with_row_ids(columns.slice(start, count), first..first + count as i64);
                    // Deleted rows go first, as the filter might raise an error on one.
                    if let Some(live) = live { rows.filter(&live)? } else { rows }
                }
            };
            let (rows, keep) = self.filter(rows)?;
            if sink(rows, keep)? == Flow::Enough {
                return Ok(Flow::Enough);
            }
        }
        Ok(Flow::More)
    }

    fn with_row_ids(&self, rows: Batch, addresses: impl Iterator<Item = i64>) -> Batch {
        match self.scan.row_id {
            Some(id) => rows.with(id, Arc::new(Int64Array::from(addresses.collect_vec()))),
            None => rows,
        }
    }

    fn look_up(&self, lookup: &Lookup, mut entries: Batch, live: Option<BooleanBuffer>) -> Result<Batch> {
        if let Some(live) = live {
            entries = entries.filter(&live)?;
        }
        for term in &lookup.early_terms {
            let keep = term.select(&self.held.apply(&entries)?)?;
            entries = entries.filter(&keep)?;
        }
        let table = self.scan.table.rows();
        let addresses = table.find_rows(&entries)?.into_iter().flatten().collect_vec();
        let rows = lookup.all.apply(&table.fetch(&addresses, &lookup.all.stored)?)?;
        Ok(self.with_row_ids(rows, addresses.iter().map(|address| address.0)))
    }

    /// Join filters cost a nanosecond a row, so they go first; where they leave few rows, the filter sees only those.
    fn filter(&mut self, mut rows: Batch) -> Result<(Batch, Option<BooleanBuffer>)> {
        let mut keep = None;
        for filter in &mut self.join_filters {
            keep = both(keep, filter.select(&rows)?);
        }
        if let Some(filter) = &self.scan.filter {
            if let Some(few) = keep.take_if(|keep| keep.count_set_bits() < rows.rows / 8) {
                rows = rows.filter(&few)?;
            }
            if rows.rows > 0 {
                keep = both(keep, Some(filter.select(&rows)?));
            }
        }
        Ok((rows.project(&self.output)?, keep))
    }
}

fn both(left: Option<BooleanBuffer>, right: Option<BooleanBuffer>) -> Option<BooleanBuffer> {
    left.into_iter().chain(right).reduce(|left, right| &left & &right)
}
