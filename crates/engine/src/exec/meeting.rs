//! Where workers pool their parts, and wait for the whole that the last of them makes.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::worker::Worker;
use crate::error::Result;

/// A worker that fails never arrives, so those who wait look up this often.
const PATIENCE: Duration = Duration::from_millis(20);

pub struct Meeting<Part, Whole> {
    parts: Mutex<(usize, Vec<Part>)>,
    whole: Mutex<Option<Arc<Whole>>>,
    made: Condvar,
}

impl<Part, Whole> Default for Meeting<Part, Whole> {
    fn default() -> Self {
        Self { parts: Mutex::default(), whole: Mutex::default(), made: Condvar::new() }
    }
}

impl<Part, Whole> Meeting<Part, Whole> {
    /// The worker that brings the last of the `expected` parts runs `combine`. Later parts are dropped.
    pub fn bring(&self, part: Part, expected: usize, combine: impl FnOnce(Vec<Part>) -> Result<Whole>) -> Result<()> {
        let mut guard = self.parts.lock();
        let (arrived, parts) = &mut *guard;
        *arrived += 1;
        if *arrived <= expected {
            parts.push(part);
        }
        if *arrived == expected {
            let parts = std::mem::take(parts);
            drop(guard);
            let whole = Arc::new(combine(parts)?);
            *self.whole.lock() = Some(whole);
            self.made.notify_all();
        }
        Ok(())
    }

    pub fn wait(&self, worker: &Worker) -> Result<Arc<Whole>> {
        worker.blocked_on_input(|| {
            let mut whole = self.whole.lock();
            loop {
                if let Some(whole) = &*whole {
                    return Ok(Arc::clone(whole));
                }
                worker.statement.check()?;
                self.made.wait_for(&mut whole, PATIENCE);
            }
        })
    }
}
