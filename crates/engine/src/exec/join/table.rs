//! A join's hash table: from a key to the chain of build rows that may have it.

use std::hint::black_box;

use arrow_array::ArrayRef;
use arrow_buffer::NullBuffer;

use super::ranks::Ranks;
use crate::batch::{BATCH_ROWS, Batch, Lanes, Purpose, gather, hash_rows};

/// Integer keys index an array, with no hashing, while their range has at most this many values a row.
const DENSE_SPAN_PER_ROW: u64 = 3;
/// Up to this many, their ranks do.
const RANKED_SPAN_PER_ROW: u64 = 352;

/// Rows are counted from 1 here, and 0 is none.
pub struct JoinTable {
    pub rows: Batch,
    pub keys: Vec<ArrayRef>,
    heads: Heads,
    /// For each row, the next of its chain; empty while no chain has two.
    next: Vec<u32>,
    /// Every row of a chain has the key that found it, so keys need no comparing.
    pub exact: bool,
}

enum Heads {
    /// A slot for each value of the range, and an empty one after them.
    Dense { least: i64, slots: Vec<u32> },
    /// A slot for each rank, and an empty one before them.
    Ranked { ranks: Ranks, slots: Vec<u32> },
    /// Open addressing. A slot holds a hash's low half above a row; `hashes` has the whole of each row's.
    Hashed { slots: Vec<u64>, hashes: Vec<u64> },
}

/// The least value and the span of a column of integers, dates or narrow decimals. Values under NULLs count too.
pub fn span(column: &ArrayRef) -> Option<(i64, u64)> {
    let widen = |(low, high): (i64, i64), value: i64| (low.min(value), high.max(value));
    let (low, high) = match Lanes::of(column) {
        Lanes::Four(values) => values.iter().map(|value| i64::from(*value)).fold((i64::MAX, i64::MIN), widen),
        Lanes::Eight(values) => values.iter().copied().fold((i64::MAX, i64::MIN), widen),
        _ => return None,
    };
    Some(if low <= high { (low, high.abs_diff(low)) } else { (0, 0) })
}

/// Each value's distance above `least`, put through `map`. One below `least` is further than any slot.
pub fn map_offsets<T>(column: &ArrayRef, least: i64, mut map: impl FnMut(usize) -> T) -> Vec<T> {
    match Lanes::of(column) {
        Lanes::Four(values) => values.iter().map(|value| map(i64::from(*value).wrapping_sub(least) as usize)).collect(),
        Lanes::Eight(values) => values.iter().map(|value| map(value.wrapping_sub(least) as usize)).collect(),
        _ => unreachable!("{} has no span", column.data_type()),
    }
}

impl JoinTable {
    /// Rows that are not `valid` have a NULL that matches nothing. `nulls_match` says that some other NULL may.
    pub fn new(rows: Batch, keys: Vec<ArrayRef>, valid: Option<&NullBuffer>, nulls_match: bool) -> Self {
        let count = rows.rows;
        let one_word = if let [key] = keys.as_slice() { span(key).filter(|_| !nulls_match) } else { None };
        let is_valid = |row: u32| valid.is_none_or(|valid| valid.is_valid(row as usize - 1));
        let mut next = Vec::new();
        let mut link = |row: u32, earlier: u32| {
            next.resize(count + 1, 0);
            next[row as usize] = earlier;
        };
        let heads = match one_word {
            Some((least, span)) if span < DENSE_SPAN_PER_ROW * count as u64 + (1 << 14) => {
                let (mut slots, mut row) = (vec![0; span as usize + 2], 0);
                map_offsets(&keys[0], least, |slot| {
                    row += 1;
                    if is_valid(row)
                        && let earlier @ 1.. = std::mem::replace(&mut slots[slot], row)
                    {
                        link(row, earlier);
                    }
                });
                Heads::Dense { least, slots }
            }
            Some((least, span)) if span < RANKED_SPAN_PER_ROW * count as u64 + (1 << 18) => {
                let ranks = Ranks::new(&keys[0], least, span);
                let mut slots = vec![0; ranks.count() + 1];
                for (row, rank) in (1..).zip(ranks.of(&keys[0])).filter(|(row, _)| is_valid(*row)) {
                    if let earlier @ 1.. = std::mem::replace(&mut slots[rank as usize], row) {
                        link(row, earlier);
                    }
                }
                Heads::Ranked { ranks, slots }
            }
            _ => {
                let (hashes, mut slots) = (hash_rows(&keys, count), vec![0; 3 * count + 1]);
                for (first, block) in (1u32..).step_by(BATCH_ROWS).zip(hashes.chunks(BATCH_ROWS)) {
                    warm(&slots, block);
                    for (row, hash) in (first..).zip(block).filter(|(row, _)| is_valid(*row)) {
                        let at = slot_of(&slots, &hashes, *hash);
                        if let earlier @ 1.. = std::mem::replace(&mut slots[at], hash << 32 | u64::from(row)) as u32 {
                            link(row, earlier);
                        }
                    }
                }
                Heads::Hashed { slots, hashes }
            }
        };
        Self { exact: one_word.is_some() || keys.is_empty(), rows, keys, heads, next }
    }

    /// The most that a table of so many rows adds to the rows themselves.
    pub fn overhead_bytes(rows: usize) -> u64 {
        rows as u64 * (RANKED_SPAN_PER_ROW / 4 + 3 * size_of::<u32>() as u64)
    }

    /// The first row of each key's chain.
    pub fn heads(&self, keys: &[ArrayRef], rows: usize) -> Vec<u32> {
        let at = |slots: &[u32], places: &[u32]| {
            let mut heads = Vec::new();
            gather(&mut heads, slots, places);
            heads
        };
        match &self.heads {
            Heads::Dense { least, slots } => {
                at(slots, &map_offsets(&keys[0], *least, |slot| slot.min(slots.len() - 1) as u32))
            }
            Heads::Ranked { ranks, slots } => at(slots, &ranks.of(&keys[0])),
            Heads::Hashed { slots, hashes } => {
                let wanted = hash_rows(keys, rows);
                warm(slots, &wanted);
                wanted.iter().map(|hash| slots[slot_of(slots, hashes, *hash)] as u32).collect()
            }
        }
    }

    pub fn has_chains(&self) -> bool {
        !self.next.is_empty()
    }

    pub fn next(&self, row: u32) -> u32 {
        self.next[row as usize]
    }
}

/// The slot that has the hash, or the free one where it would go.
#[inline]
fn slot_of(slots: &[u64], hashes: &[u64], hash: u64) -> usize {
    let mut at = Purpose::Bucket.pick(hash, slots.len());
    while slots[at] != 0 && (slots[at] >> 32 != hash & 0xFFFF_FFFF || hashes[slots[at] as u32 as usize - 1] != hash) {
        at = if at + 1 == slots.len() { 0 } else { at + 1 };
    }
    at
}

/// Reads the slots in a loop without branches, where cache misses overlap, before the loop in which they would not.
fn warm(slots: &[u64], hashes: &[u64]) {
    if size_of_val(slots) > 1 << 18 {
        black_box(hashes.iter().fold(0, |bits, hash| bits | slots[Purpose::Bucket.pick(*hash, slots.len())]));
    }
}
