//! Runs a loop with the processor's wide instructions, in a binary that also runs on processors without them.

/// Only code that is inlined into `work` gains, so mark the closure `#[inline(always)]` and keep its loops plain.
///
/// The x86-64 baseline can neither compare 64-bit lanes nor count bits; docs/performance.md has the gain.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,bmi2,popcnt")]
        fn wide<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") && is_x86_feature_detected!("popcnt") {
            // SAFETY: the processor has just reported each feature that `wide` enables.
            #[expect(unsafe_code)]
            return unsafe { wide(work) };
        }
    }
    work()
}
