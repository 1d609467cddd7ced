//! Counts the bytes that grow with the data, so that a statement fails before the machine does.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{Error, Result};

pub struct Memory {
    limit: u64,
    used: AtomicU64,
}

impl Memory {
    pub fn new(limit: u64, used: u64) -> Self {
        Self { limit, used: AtomicU64::new(used) }
    }

    /// For what lasts until the statement ends.
    pub fn charge(&self, bytes: u64) -> Result<()> {
        let used = self.used.fetch_add(bytes, Ordering::Relaxed) + bytes;
        if used > self.limit { Err(Error::OutOfMemory(self.limit)) } else { Ok(()) }
    }

    pub fn reservation(&self) -> Reservation<'_> {
        Reservation { memory: self, bytes: 0 }
    }
}

/// An operator's share, given back when it is dropped.
pub struct Reservation<'a> {
    memory: &'a Memory,
    bytes: u64,
}

impl Reservation<'_> {
    pub fn grow(&mut self, bytes: u64) -> Result<()> {
        self.bytes += bytes;
        self.memory.charge(bytes)
    }

    pub fn grow_to(&mut self, bytes: u64) -> Result<()> {
        if bytes > self.bytes { self.grow(bytes - self.bytes) } else { Ok(()) }
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.memory.used.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}
