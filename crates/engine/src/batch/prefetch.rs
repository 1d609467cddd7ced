//! Asks for memory before it is needed, so that cache misses overlap where a loop would meet them one by one.

/// How many rows ahead a loop asks.
pub const ROWS_AHEAD: usize = 48;
/// Anything smaller is taken to be in the cache.
const CACHED_BYTES: usize = 1 << 17;

pub fn is_cached<T>(values: &[T]) -> bool {
    size_of_val(values) <= CACHED_BYTES
}

/// `at` may lie outside `values`.
#[inline(always)]
pub fn prefetch<T>(values: &[T], at: usize) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has the instruction, and it neither reads nor faults, whatever the address.
        #[expect(unsafe_code)]
        unsafe {
            _mm_prefetch::<_MM_HINT_T0>(values.as_ptr().wrapping_add(at).cast());
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (values, at);
}
