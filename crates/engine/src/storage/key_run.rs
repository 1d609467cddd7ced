//! A hash table over the keys of the segments that one writer added to one partition.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;

use super::layout::StoreLayout;
use super::store::{SEGMENT_ROWS, Segment};
use crate::batch::{Purpose, ROWS_AHEAD, all_valid, bits_where, prefetch, rows_equal};
use crate::error::{Error, Result};

/// Nearly every search ends within this many slots, which one vector holds.
const NEAR_SLOTS: usize = 8;

/// Built once at its final size and never changed: a row leaves it by being marked deleted in its segment.
#[derive(Debug)]
pub struct KeyRun {
    /// Open addressing. A slot holds a row's place in the run plus one, under as many hash bits as that leaves room for.
    slots: Vec<u32>,
    place_mask: u32,
    /// The least and greatest `Purpose::Writer` fraction of its hashes. The writers of one statement share out that
    /// range, so a search can pass over all their runs but one.
    share: (u32, u32),
}

impl KeyRun {
    /// Also returns the first duplicate among the segments' own rows, as an error, where the key is enforced.
    pub fn build(layout: &StoreLayout, segments: &[Arc<Segment>]) -> Result<Self> {
        let rows: usize = segments.iter().map(|segment| segment.rows.rows).sum();
        let places = u32::try_from(segments.len() * SEGMENT_ROWS)
            .ok()
            .filter(|places| *places < 1 << 30)
            .ok_or_else(|| Error::unsupported("a partition of more than a billion rows"))?;
        let place_mask = u32::MAX >> places.leading_zeros();
        let mut slots = vec![0u32; rows * 5 / 2 + 1];
        let mut share = (u32::MAX, 0);
        let key_positions = layout.positions(&layout.key);
        for (number, segment) in segments.iter().enumerate() {
            let key = segment.rows.columns_of(&layout.key)?;
            let valid = all_valid(&key);
            let first_place = (number * SEGMENT_ROWS) as u32 + 1;
            let hashes = layout.hashes(&segment.rows)?;
            for (row, &hash) in hashes.iter().enumerate() {
                if let Some(later) = hashes.get(row + ROWS_AHEAD) {
                    prefetch(&slots, Purpose::Bucket.pick(*later, slots.len()));
                }
                let fraction = Purpose::Writer.fraction(hash);
                share = (share.0.min(fraction), share.1.max(fraction));
                let tag = hash as u32 & !place_mask;
                let mut at = Purpose::Bucket.pick(hash, slots.len());
                while slots[at] != 0 {
                    if slots[at] & !place_mask == tag
                        && layout.enforced
                        && valid.as_ref().is_none_or(|valid| valid.is_valid(row))
                        && holds(segments, slots[at] & place_mask, &key_positions, &key, row).is_some()
                    {
                        return Err(layout.duplicate(&segment.rows, row));
                    }
                    at = if at + 1 == slots.len() { 0 } else { at + 1 };
                }
                slots[at] = tag | (first_place + row as u32);
            }
        }
        Ok(Self { slots, place_mask, share })
    }

    /// The segment and offset of the live row whose columns at `positions` equal `wanted` at `row`.
    pub fn find(
        &self,
        segments: &[Arc<Segment>],
        hash: u64,
        positions: &[usize],
        wanted: &[ArrayRef],
        row: usize,
    ) -> Option<(usize, usize)> {
        if !(self.share.0..=self.share.1).contains(&Purpose::Writer.fraction(hash)) {
            return None;
        }
        let (wrapped, onwards) = self.slots.split_at(Purpose::Bucket.pick(hash, self.slots.len()));
        let cluster = onwards.iter().chain(wrapped).take_while(|slot| **slot != 0);
        cluster
            .filter(|slot| (**slot ^ hash as u32) & !self.place_mask == 0)
            .find_map(|slot| holds(segments, slot & self.place_mask, positions, wanted, row))
    }

    /// The hashes that `find` may find. It rules most others out in a loop without branches, where cache misses overlap.
    pub fn may_hold(&self, hashes: &[u64]) -> BooleanBuffer {
        let slots = self.slots.as_slice();
        bits_where(hashes, |hash| {
            let at = Purpose::Bucket.pick(hash, slots.len());
            let Some(near) = slots[at..].first_chunk::<NEAR_SLOTS>() else { return true };
            let has_end = near.iter().fold(false, |found, slot| found | (*slot == 0));
            near.iter().fold(!has_end, |found, slot| found | ((slot ^ hash as u32) & !self.place_mask == 0))
        })
    }

    pub fn may_share_keys_with(&self, other: &Self) -> bool {
        self.share.0 <= other.share.1 && other.share.0 <= self.share.1
    }

    pub fn bytes(&self) -> u64 {
        size_of_val(self.slots.as_slice()) as u64
    }
}

fn holds(
    segments: &[Arc<Segment>],
    place: u32,
    positions: &[usize],
    wanted: &[ArrayRef],
    row: usize,
) -> Option<(usize, usize)> {
    let (number, offset) = ((place as usize - 1) / SEGMENT_ROWS, (place as usize - 1) % SEGMENT_ROWS);
    let segment = &segments[number];
    let held = positions.iter().map(|position| &segment.rows.columns[*position]);
    (segment.is_live(offset) && rows_equal(held, offset, wanted, row)).then_some((number, offset))
}
