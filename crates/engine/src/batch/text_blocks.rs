//! The text of a column that is being built. Long strings are copied unless told otherwise, so that a stored column never
//! keeps a larger one's alive.

use std::hint::black_box;

use arrow_array::StringViewArray;
use arrow_buffer::Buffer;

use super::hash::hash_bytes;
use super::lanes::INLINE_BYTES;

/// Views address their text with 32 bits, so it is kept in blocks well below that.
const BLOCK_BYTES: usize = 1 << 26;
/// Sharing lists all of a column's buffers again, which past this many costs more than copying its strings.
const MAX_SHARED_BUFFERS: usize = 4;
const RECENT_STRINGS: usize = 128;
/// Text up to this size is taken to be in the cache.
const CACHED_BYTES: usize = 1 << 18;

#[derive(Default)]
pub struct TextBlocks {
    full: Vec<Buffer>,
    open: Vec<u8>,
    /// Where in the open block recent strings start, by hash. A column with few values so holds each once, which keeps
    /// its text in the cache and lets a GROUP BY know equal strings by their views.
    recent: Vec<u32>,
    /// Strings that were not among the recent ones, less those that were. Past a few hundred, looking is given up.
    misses: isize,
}

impl TextBlocks {
    pub fn can_share(text: &StringViewArray) -> bool {
        text.data_buffers().len() <= MAX_SHARED_BUFFERS
    }

    /// Takes on the buffers of `text`, and points `views`, which come from it, to their place here.
    pub fn share(&mut self, text: &StringViewArray, views: &mut [u128]) {
        self.close_block();
        let buffers = text.data_buffers();
        let is_held = self.full.len() >= buffers.len()
            && self.full.iter().rev().zip(buffers.iter().rev()).all(|(held, buffer)| held.ptr_eq(buffer));
        if !is_held {
            self.full.extend(buffers.iter().cloned());
        }
        let shift = ((self.full.len() - buffers.len()) as u128) << 64;
        if shift > 0 {
            views.iter_mut().for_each(|view| *view += if *view as u32 > INLINE_BYTES { shift } else { 0 });
        }
    }

    fn close_block(&mut self) {
        if !self.open.is_empty() {
            self.open.shrink_to_fit();
            self.full.push(Buffer::from_vec(std::mem::take(&mut self.open)));
        }
    }

    /// Appends to `views` those that the strings at `rows` have here.
    pub fn adopt_all(
        &mut self,
        text: &StringViewArray,
        rows: impl Iterator<Item = usize> + Clone,
        views: &mut Vec<u128>,
    ) {
        // After a join the strings lie anywhere. Their cache misses overlap in this short loop, and would not in the next.
        if text.data_buffers().first().is_some_and(|buffer| buffer.len() > CACHED_BYTES) {
            black_box(rows.clone().fold(0, |bits, row| bits | text.value(row).bytes().next_back().unwrap_or(0)));
        }
        views.extend(rows.map(|row| self.adopt(text, row)));
    }

    /// The view that the string at `row` has here.
    #[inline]
    pub fn adopt(&mut self, text: &StringViewArray, row: usize) -> u128 {
        let view = text.views()[row];
        if view as u32 <= INLINE_BYTES {
            return view;
        }
        let start = self.place(text.value(row).as_bytes());
        u128::from(view as u64) | (self.full.len() as u128) << 64 | (start as u128) << 96
    }

    fn place(&mut self, string: &[u8]) -> usize {
        if self.open.len() >= BLOCK_BYTES {
            self.close_block();
        }
        let start = self.open.len();
        if self.misses < 2 * RECENT_STRINGS as isize {
            self.recent.resize(RECENT_STRINGS, 0);
            let slot = &mut self.recent[hash_bytes(string) as usize % RECENT_STRINGS];
            if self.open.get(*slot as usize..).is_some_and(|held| held.starts_with(string)) {
                self.misses -= 1;
                return *slot as usize;
            }
            (*slot, self.misses) = (start as u32, self.misses + 1);
        }
        self.open.extend_from_slice(string);
        start
    }

    pub fn bytes(&self) -> usize {
        self.full.iter().map(Buffer::len).sum::<usize>() + self.open.capacity()
    }

    pub fn finish(mut self) -> Vec<Buffer> {
        self.close_block();
        self.full
    }
}
