//! Holds the whole process to the memory limit. Threads, exchange buffers and the allocator's spare pages are in no
//! operator's count, and with thousands of workers they outweigh the data.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use crate::clock::wall_seconds;
use crate::error::{Error, Result};

/// What the process may hold beyond the limit, for its own code and for freed memory that is not yet returned.
const SPARE_SHARE: f64 = 0.1;
const SPARE_BYTES: f64 = (80 << 20) as f64;
/// Asking the system takes some microseconds, and little can be allocated in this time.
const LOOKS_A_SECOND: f64 = 250.0;

static LAST_LOOK: AtomicU64 = AtomicU64::new(0);
/// While it is set everyone looks, so that all running statements fail, and not only the one whose turn it was.
static WAS_OVER: AtomicBool = AtomicBool::new(false);

pub fn check(limit: u64) -> Result<()> {
    if limit == u64::MAX {
        return Ok(());
    }
    let look = (wall_seconds() * LOOKS_A_SECOND) as u64;
    let is_due = LAST_LOOK.load(Ordering::Relaxed) < look && LAST_LOOK.fetch_max(look, Ordering::Relaxed) < look;
    if !is_due && !WAS_OVER.load(Ordering::Relaxed) {
        return Ok(());
    }
    let allowed = limit as f64 * (1.0 + SPARE_SHARE) + SPARE_BYTES;
    let is_over = resident_bytes().is_some_and(|bytes| bytes as f64 > allowed);
    WAS_OVER.store(is_over, Ordering::Relaxed);
    if is_over { Err(Error::OutOfMemory(limit)) } else { Ok(()) }
}

/// `None` where the system does not tell.
fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"))?;
    Some(kibibytes.trim().parse::<u64>().ok()? << 10)
}
