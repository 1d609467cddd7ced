//! From tests to bitmaps, and from bitmaps to lists of rows.

use arrow_buffer::{BooleanBuffer, Buffer};

use super::vector::vectorised;

/// `list_set` may write this many places past the last row that it lists.
pub const LIST_SLACK: usize = 8;

/// For each byte, the positions of its set bits.
static POSITIONS: [[u8; 8]; 256] = {
    let mut positions = [[0; 8]; 256];
    let mut byte = 0usize;
    while byte < 256 {
        let (mut rest, mut count) = (byte, 0);
        while rest != 0 {
            positions[byte][count] = rest.trailing_zeros() as u8;
            (rest, count) = (rest & (rest - 1), count + 1);
        }
        byte += 1;
    }
    positions
};

/// The values for which `test` holds.
#[inline]
pub fn bits_where<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> BooleanBuffer {
    bits_of_pairs(values, values, |value, _| test(value))
}

/// The rows of two equally long columns for which `test` holds.
#[inline]
pub fn bits_of_pairs<T: Copy>(left: &[T], right: &[T], test: impl Fn(T, T) -> bool) -> BooleanBuffer {
    let mut words = vec![0u64; left.len().div_ceil(64)];
    let ((lefts, left_rest), (rights, right_rest)) = (left.as_chunks::<64>(), right.as_chunks::<64>());
    vectorised(
        #[inline(always)]
        || {
            for at in 0..lefts.len() {
                words[at] = word_of(&lefts[at], &rights[at], &test);
            }
        },
    );
    for (bit, (left, right)) in left_rest.iter().zip(right_rest).enumerate() {
        words[lefts.len()] |= (u64::from(test(*left, *right)) << bit).to_le();
    }
    BooleanBuffer::new(Buffer::from_vec(words), 0, left.len())
}

/// Tests fill bytes, which vectorises, and a multiplication packs eight of those into bits.
#[inline(always)]
fn word_of<T: Copy>(left: &[T; 64], right: &[T; 64], test: impl Fn(T, T) -> bool) -> u64 {
    const GATHER_LOW_BITS: u64 = 0x0102_0408_1020_4080;
    let mut bytes = [0; 64];
    for at in 0..64 {
        bytes[at] = u8::from(test(left[at], right[at]));
    }
    let pack = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(GATHER_LOW_BITS) >> 56;
    bytes.as_chunks().0.iter().rev().fold(0, |word, eight| word << 8 | pack(eight)).to_le()
}

/// Writes the positions of the set bits to the start of `rows`, and returns how many there are.
pub fn list_set(bits: &BooleanBuffer, rows: &mut [u32]) -> usize {
    let chunks = bits.bit_chunks();
    vectorised(
        #[inline(always)]
        || {
            let (mut count, mut first) = (0, 0);
            for word in chunks.iter_padded() {
                if word != 0 {
                    for (byte, base) in word.to_le_bytes().into_iter().zip([0, 8, 16, 24, 32, 40, 48, 56]) {
                        let places = &mut rows[count..count + 8];
                        for at in 0..8 {
                            places[at] = first + base + u32::from(POSITIONS[usize::from(byte)][at]);
                        }
                        count += byte.count_ones() as usize;
                    }
                }
                first += 64;
            }
            count
        },
    )
}

pub fn set_rows(bits: &BooleanBuffer) -> Vec<u32> {
    let mut rows = vec![0; bits.count_set_bits() + LIST_SLACK];
    let count = list_set(bits, &mut rows);
    rows.truncate(count);
    rows
}
