//! What the planner knows of a table's values, from a sample of its rows.

use std::sync::{Arc, OnceLock};

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use itertools::Itertools;

use super::store::{RowAddress, Store};
use crate::batch::{Batch, hash_rows, mark_unequal, mix};

const SAMPLE_ROWS: usize = 2048;

/// Worked out on first use, and kept as long as the snapshot.
#[derive(Debug)]
pub struct Statistics {
    sample: OnceLock<Batch>,
    distinct: Vec<OnceLock<f64>>,
}

impl Statistics {
    pub fn new(columns: usize) -> Self {
        Self { sample: OnceLock::new(), distinct: vec![OnceLock::new(); columns] }
    }

    pub fn sample(&self, store: &Store) -> &Batch {
        self.sample.get_or_init(|| {
            let ids = Arc::clone(&store.layout.columns);
            store.fetch(&sample_addresses(store), &ids).unwrap_or_else(|_| store.layout.empty())
        })
    }

    pub fn distinct(&self, store: &Store, position: usize) -> f64 {
        *self.distinct[position].get_or_init(|| {
            let rows = store.row_count() as f64;
            let sampled = estimate_distinct(&self.sample(store).columns[position], rows);
            // A spread sample never meets two neighbours, so it takes a clustered column for a unique one.
            sampled.min((rows * share_of_changes(store, position)).max(1.0))
        })
    }
}

/// One row from each stretch of the table, at a place that does not follow any period in the data.
fn sample_addresses(store: &Store) -> Vec<RowAddress> {
    let stride = (store.row_count() as usize).div_ceil(SAMPLE_ROWS).max(1);
    let pick = |stretch: usize| stretch * stride + (mix(mix(1, stretch as u64), 0) % stride as u64) as usize;
    let (mut addresses, mut passed) = (Vec::new(), 0);
    for (start, segment) in store.segments() {
        while pick(addresses.len()) < passed + segment.live_count() {
            let nth = pick(addresses.len()) - passed;
            let offset = segment.live.as_ref().and_then(|live| live.set_indices().nth(nth)).unwrap_or(nth);
            addresses.push(RowAddress(start.0 + offset as i64));
        }
        passed += segment.live_count();
    }
    addresses
}

/// The share of rows whose value is not that of the row before, in the first rows of a few segments. It errs upwards.
fn share_of_changes(store: &Store, position: usize) -> f64 {
    let (mut changes, mut rows) = (0, 0);
    for (_, segment) in store.segments().step_by(store.segments().count() / 16 + 1) {
        let column = &segment.rows.columns[position];
        let mut changed = vec![false; column.len().min(SAMPLE_ROWS / 4)];
        mark_unequal(column, column, (1..changed.len()).map(|row| (row - 1, row)), &mut changed);
        changes += 1 + changed.iter().filter(|changed| **changed).count();
        rows += changed.len();
    }
    changes as f64 / rows.max(1) as f64
}

fn estimate_distinct(sample: &ArrayRef, table_rows: f64) -> f64 {
    let valid = || (0..sample.len()).filter(|row| sample.is_valid(*row));
    let hashes = hash_rows(std::slice::from_ref(sample), sample.len());
    let counts = valid().map(|row| hashes[row]).counts();
    let null_share = sample.null_count() as f64 / sample.len().max(1) as f64;
    let (seen, sampled) = (counts.len() as f64, valid().count().max(1) as f64);
    let seen_once = counts.values().filter(|count| **count == 1).count() as f64;
    // Haas and Stokes' Duj1 estimator.
    let population = (table_rows * (1.0 - null_share)).max(sampled);
    let mut distinct = sampled * seen / (sampled - seen_once + seen_once * sampled / population);
    if let Some(integers) = sample.as_primitive_opt::<Int64Type>()
        && let Some((low, high)) = integers.iter().flatten().minmax().into_option()
    {
        distinct = distinct.min(high as f64 - low as f64 + 1.0);
    }
    distinct.max(seen).max(1.0)
}
