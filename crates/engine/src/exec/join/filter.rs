//! Runtime filters: the build side's keys, in a form small enough for the probe side's scans to consult.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;

use super::table::{map_offsets, span};
use crate::batch::{Batch, ColumnId, Lanes, Purpose, bits_where, hash_rows};
use crate::error::Result;
use crate::exec::meeting::Meeting;
use crate::exec::worker::Worker;
use crate::plan::node::JoinFilterUse;

/// A filter is given up when it has seen this many rows and passed nine in ten.
const TRIAL_ROWS: usize = 100_000;

enum KeySet {
    /// One bit for each integer from `least` on.
    Exact { least: i64, words: Vec<u64> },
    /// A Bloom filter with all of a key's bits in one word.
    Bloom(Vec<u64>),
}

type Keys = Meeting<ArrayRef, KeySet>;

/// Adds one worker's build keys to the filter `id`, which is ready once `expected` workers have.
pub fn contribute(id: usize, keys: &ArrayRef, expected: usize, worker: &Worker) -> Result<()> {
    worker.statement.shared(id, Keys::default).bring(Arc::clone(keys), expected, |parts| Ok(KeySet::new(&parts)))
}

fn bloom_bits(hash: u64) -> u64 {
    1 << (hash & 63) | 1 << (hash >> 6 & 63) | 1 << (hash >> 12 & 63)
}

impl KeySet {
    fn new(parts: &[ArrayRef]) -> Self {
        let count: usize = parts.iter().map(|part| part.len()).sum();
        let spans: Option<Vec<_>> = parts.iter().filter(|part| !part.is_empty()).map(span).collect();
        let bounds = spans.and_then(|spans| {
            let least = spans.iter().map(|(least, _)| *least).min()?;
            Some((least, spans.iter().map(|(low, span)| low.abs_diff(least) + span).max()?))
        });
        if let Some((least, span)) = bounds.filter(|(_, span)| *span < (128 * count as u64).max(1 << 23)) {
            let mut words = vec![0u64; span as usize / 64 + 1];
            for part in parts {
                map_offsets(part, least, |bit| words[bit / 64] |= 1 << (bit % 64));
            }
            return Self::Exact { least, words };
        }
        let mut words = vec![0; count / 4 + 1];
        for hash in parts.iter().flat_map(|part| hash_rows(std::slice::from_ref(part), part.len())) {
            let at = Purpose::Bucket.pick(hash, words.len());
            words[at] |= bloom_bits(hash);
        }
        Self::Bloom(words)
    }

    fn select(&self, column: &ArrayRef) -> BooleanBuffer {
        let has =
            |words: &[u64], bit: u64| words.get((bit / 64) as usize).is_some_and(|word| word >> (bit % 64) & 1 == 1);
        match (self, Lanes::of(column)) {
            (Self::Exact { least, words }, Lanes::Eight(values)) => {
                bits_where(values, |value| has(words, value.wrapping_sub(*least) as u64))
            }
            (Self::Exact { least, words }, Lanes::Four(values)) => {
                bits_where(values, |value| has(words, i64::from(value).wrapping_sub(*least) as u64))
            }
            (Self::Exact { .. }, _) => BooleanBuffer::new_set(column.len()),
            (Self::Bloom(words), _) => bits_where(&hash_rows(std::slice::from_ref(column), column.len()), |hash| {
                !words[Purpose::Bucket.pick(hash, words.len())] & bloom_bits(hash) == 0
            }),
        }
    }
}

/// A filter as one scan worker uses it.
pub struct AppliedFilter {
    keys: Arc<KeySet>,
    column: ColumnId,
    seen: usize,
    passed: usize,
}

impl AppliedFilter {
    /// `None` when the schedule runs this scan before the join, which could then never make the filter in time.
    pub fn wait_for(used: &JoinFilterUse, worker: &Worker) -> Result<Option<Self>> {
        let statement = worker.statement;
        let creator = statement.dfos.iter().position(|dfo| dfo.join_filters.contains(&used.id));
        if creator.is_some_and(|creator| !statement.schedule.has_started(creator)) {
            return Ok(None);
        }
        let keys = statement.shared(used.id, Keys::default).wait(worker)?;
        Ok(Some(Self { keys, column: used.column, seen: 0, passed: 0 }))
    }

    /// The rows that may have a match; `None` once the filter has proved useless.
    pub fn select(&mut self, rows: &Batch) -> Result<Option<BooleanBuffer>> {
        if self.seen > TRIAL_ROWS && self.passed > self.seen / 10 * 9 {
            return Ok(None);
        }
        let keep = self.keys.select(rows.column(self.column)?);
        self.seen += rows.rows;
        self.passed += keep.count_set_bits();
        Ok(Some(keep))
    }
}
