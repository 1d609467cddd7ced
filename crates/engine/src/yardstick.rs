//! Plain loops that the benches compare the engine with. They are here to be compiled as it is.

use std::hint::black_box;

/// Touches no memory. Several chains at once keep the core's units as busy as real work does.
#[inline(never)]
pub fn spin(rounds: u64) -> u64 {
    let step = |state: [u64; 4], round: u64| state.map(|word| (word ^ round).rotate_left(17).wrapping_mul(0x9E37_79B9));
    (0..rounds).fold(black_box([1, 2, 3, 4]), step).into_iter().fold(0, u64::wrapping_add)
}

#[inline(never)]
pub fn sum(words: &[u64]) -> u64 {
    words.iter().fold(0, |sum, word| sum.wrapping_add(*word))
}
