//! The clocks that workers read, and the cores that they run on.

use std::sync::LazyLock;
use std::time::Instant;

/// Seconds of CPU that the calling thread has used.
#[cfg(unix)]
pub fn thread_cpu_seconds() -> f64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

/// The wall clock, where no thread clock is fine enough.
#[cfg(not(unix))]
pub fn thread_cpu_seconds() -> f64 {
    wall_seconds()
}

/// Seconds since the first call.
pub fn wall_seconds() -> f64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_secs_f64()
}

/// The cores that this process may run on. The standard library counts both affinity and the cgroup's quota.
pub fn usable_cores() -> u32 {
    std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32)
}
