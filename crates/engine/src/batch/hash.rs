//! Row hashes. They decide KEY partitions, so they are the same on every machine and in every run.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef};

use super::lanes::{INLINE_BYTES, Lanes};
use super::vector::vectorised;

const SEED: u64 = 0x243F_6A88_85A3_08D3;
const NULL_WORD: u64 = 0x1319_8A2E_0370_7344;

/// One to one, so equal hashes of a single word prove the words equal.
#[inline]
pub fn mix(hash: u64, word: u64) -> u64 {
    let product = (hash ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    product ^ (product >> 32)
}

pub fn hash_bytes(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks::<8>();
    let last = match bytes.last_chunk::<8>() {
        Some(overlapping) => u64::from_le_bytes(*overlapping),
        None => rest.iter().fold(0, |word, byte| word << 8 | u64::from(*byte)),
    };
    let hash = words.iter().fold(mix(SEED, bytes.len() as u64), |hash, word| mix(hash, u64::from_le_bytes(*word)));
    // One round carries a word's top byte only halfway down, and strings often differ in their last byte alone.
    mix(mix(hash, last), 0)
}

pub fn hash_rows(columns: &[ArrayRef], rows: usize) -> Vec<u64> {
    fn fold(hashes: &mut [u64], column: &ArrayRef, words: impl Iterator<Item = u64>) {
        match column.nulls().filter(|nulls| nulls.null_count() > 0) {
            None => hashes.iter_mut().zip(words).for_each(|(hash, word)| *hash = mix(*hash, word)),
            Some(nulls) => {
                for ((hash, word), valid) in hashes.iter_mut().zip(words).zip(nulls) {
                    *hash = mix(*hash, if valid { word } else { NULL_WORD });
                }
            }
        }
    }
    let halves = |wide: u128| mix(mix(SEED, wide as u64), (wide >> 64) as u64);
    let mut hashes = vec![SEED; rows];
    for column in columns {
        match Lanes::of(column) {
            Lanes::Four(values) => fold(&mut hashes, column, values.iter().map(|value| *value as u64)),
            Lanes::Eight(values) => fold(&mut hashes, column, values.iter().map(|value| *value as u64)),
            Lanes::Sixteen(values) => fold(&mut hashes, column, values.iter().map(|value| halves(*value as u128))),
            Lanes::Text(text) => {
                let words = text.views().iter().enumerate().map(|(row, view)| {
                    if *view as u32 <= INLINE_BYTES { halves(*view) } else { hash_bytes(text.value(row).as_bytes()) }
                });
                fold(&mut hashes, column, words);
            }
        }
    }
    hashes
}

/// For each row, `purpose.pick` of its hash. A single integer, the usual key, takes one pass.
pub fn pick_for_rows(purpose: Purpose, columns: &[ArrayRef], rows: usize, count: usize) -> Vec<u32> {
    let pick = |hash: u64| purpose.pick(hash, count) as u32;
    if let [column] = columns
        && column.null_count() == 0
        && let Lanes::Eight(values) = Lanes::of(column)
    {
        let mut picks = vec![0; rows];
        vectorised(
            #[inline(always)]
            || {
                for (place, value) in picks.iter_mut().zip(values) {
                    *place = pick(mix(SEED, *value as u64));
                }
            },
        );
        return picks;
    }
    hash_rows(columns, rows).into_iter().map(pick).collect()
}

/// Each use of a hash draws on it differently, or the rows of one partition would crowd into a few buckets.
#[derive(Clone, Copy)]
#[repr(u64)]
pub enum Purpose {
    Partition = 0xD6E8_FEB8_6659_FD93,
    Exchange = 0xBF58_476D_1CE4_E5B9,
    Writer = 0x94D0_49BB_1331_11EB,
    Bucket = 0xFF51_AFD7_ED55_8CCD,
}

impl Purpose {
    /// Evenly spread over all of `u32`.
    #[inline]
    pub fn fraction(self, hash: u64) -> u32 {
        (hash.wrapping_mul(self as u64) >> 32) as u32
    }

    /// Evenly spread over `0..count`.
    #[inline]
    pub fn pick(self, hash: u64, count: usize) -> usize {
        ((u64::from(self.fraction(hash)) * count as u64) >> 32) as usize
    }
}

/// A sum over rows, so that their order does not count. Doubles count to about 7 digits.
pub fn checksum(columns: &[ArrayRef], rows: usize) -> u64 {
    // The factor moves round numbers away from the points where rounding could go either way.
    let coarse = |value: f64| f64::from_bits(((value / std::f64::consts::E).to_bits() + (1 << 29)) >> 30 << 30);
    let rounded = |column: &ArrayRef| match column.as_primitive_opt::<Float64Type>() {
        Some(doubles) => Arc::new(doubles.unary::<_, Float64Type>(coarse)) as ArrayRef,
        None => Arc::clone(column),
    };
    let hashes = hash_rows(&columns.iter().map(rounded).collect::<Vec<_>>(), rows);
    hashes.into_iter().fold(0, |sum, hash| sum.wrapping_add(mix(SEED, hash)))
}
