//! Turns Ctrl-C, SIGTERM and a closed terminal into a flag that long work looks at.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;

/// If stopping stalls, another signal ends the process.
#[cfg(unix)]
pub fn catch_interrupt() -> Result<Arc<AtomicBool>> {
    use std::sync::atomic::Ordering;
    use std::time::{Duration, Instant};

    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    /// Some tools signal twice at once, which must not cost the samples.
    const TIME_TO_STOP: Duration = Duration::from_secs(2);

    // `nohup` starts a program with SIGHUP ignored, and catching it would undo that.
    let hang_up = (is_ignored(SIGHUP) == Some(false)).then_some(SIGHUP);
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM].into_iter().chain(hang_up))?;
    let flag = Arc::new(AtomicBool::new(false));
    let raised = Arc::clone(&flag);
    let watch = move || {
        let mut first = Instant::now();
        for _ in signals.forever() {
            if !raised.swap(true, Ordering::Relaxed) {
                first = Instant::now();
            } else if first.elapsed() > TIME_TO_STOP {
                super::note(
                    "Ended without cleaning up. A server rolls back by itself, and the next sweep names any scratch space.",
                );
                std::process::exit(super::Status::Interrupted as i32);
            }
        }
    };
    std::thread::Builder::new().name("signals".into()).spawn(watch).map_err(super::no_thread)?;
    Ok(flag)
}

/// `None` where the system does not tell.
#[cfg(unix)]
fn is_ignored(signal: i32) -> Option<bool> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    Some(u64::from_str_radix(ignored.trim(), 16).ok()? & (1 << (signal - 1)) != 0)
}

#[cfg(not(unix))]
pub fn catch_interrupt() -> Result<Arc<AtomicBool>> {
    let flag = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::clone(&flag))?;
    Ok(flag)
}
