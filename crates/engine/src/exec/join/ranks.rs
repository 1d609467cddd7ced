//! Numbers a set of integers in their order, at two bits for each integer of their range.
//!
//! A hash exchange leaves each worker a thin sample of the keys' whole range. An array over that range would be mostly
//! empty, and hashing would lose the order in which keys tend to arrive.

use arrow_array::ArrayRef;

use super::table::map_offsets;
use crate::batch::{Lanes, ROWS_AHEAD, prefetch, vectorised};

/// Further than usual, since a key often comes several times in a row.
const LOOKAHEAD: usize = 2 * ROWS_AHEAD;

pub struct Ranks {
    least: i64,
    /// For each 32 integers: which are in the set, and above that how many earlier ones are. The last word is empty.
    words: Vec<u64>,
    count: usize,
}

impl Ranks {
    /// `least` and `span` are those of `keys`.
    pub fn new(keys: &ArrayRef, least: i64, span: u64) -> Self {
        let mut words = vec![0u64; span as usize / 32 + 2];
        map_offsets(keys, least, |offset| words[offset / 32] |= 1 << (offset % 32));
        let count = vectorised(
            #[inline(always)]
            || {
                let mut count = 0;
                for word in &mut words {
                    (*word, count) = (*word | count << 32, count + u64::from(word.count_ones()));
                }
                count
            },
        );
        Self { least, words, count: count as usize }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Each key's number, counted from 1, or 0 when it is not in the set.
    pub fn of(&self, keys: &ArrayRef) -> Vec<u32> {
        match Lanes::of(keys) {
            Lanes::Four(values) => self.of_values(values),
            Lanes::Eight(values) => self.of_values(values),
            _ => unreachable!("{} has no span", keys.data_type()),
        }
    }

    fn of_values(&self, values: &[impl Copy + Into<i64>]) -> Vec<u32> {
        let (mut ranks, words, least) = (vec![0; values.len()], self.words.as_slice(), self.least);
        vectorised(
            #[inline(always)]
            || {
                let offset_at = |row: usize| values[row].into().wrapping_sub(least) as usize;
                for (row, rank) in ranks.iter_mut().enumerate() {
                    if row + LOOKAHEAD < values.len() {
                        prefetch(words, offset_at(row + LOOKAHEAD) / 32);
                    }
                    let offset = offset_at(row);
                    let word = words[(offset / 32).min(words.len() - 1)];
                    let up_to_it = (word as u32) << (31 - offset % 32);
                    *rank = ((word >> 32) as u32 + up_to_it.count_ones()) & 0u32.wrapping_sub(up_to_it >> 31);
                }
            },
        );
        ranks
    }
}
