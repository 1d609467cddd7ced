//! A sweep's measurements, saved entry by entry as they come.

use pxtune_advisor::measurements::{Conditions, Entry, Measurements};

use crate::targets::Failure;

/// Where the lines of measurements.jsonl go.
pub trait Store {
    /// `is_sample` marks a timed run. Until the first, there is nothing that is worth replacing an earlier sweep for.
    fn append(&mut self, line: &str, is_sample: bool);
}

/// For a sweep whose measurements are only wanted in memory.
pub struct Discard;

impl Store for Discard {
    fn append(&mut self, _: &str, _: bool) {}
}

pub struct Log<'a> {
    pub measurements: Measurements,
    store: &'a mut dyn Store,
}

fn unsavable(error: impl std::fmt::Display) -> Failure {
    Failure::Fatal(format!("a measurement cannot be recorded: {error}"))
}

impl<'a> Log<'a> {
    pub fn new(conditions: Conditions, store: &'a mut dyn Store) -> Self {
        store.append(&serde_json::to_string(&conditions).expect("plain data has a JSON form"), false);
        Self { measurements: Measurements::new(conditions), store }
    }

    pub fn resume(measurements: Measurements, store: &'a mut dyn Store) -> Self {
        Self { measurements, store }
    }

    pub fn add(&mut self, entry: &Entry) -> Result<(), Failure> {
        let line = serde_json::to_string(entry).map_err(unsavable)?;
        // Saving rounds the times. Going by the saved line makes the advice the same when the file is read again.
        self.measurements.add(serde_json::from_str(&line).map_err(unsavable)?).map_err(unsavable)?;
        self.store.append(&line, matches!(entry, Entry::Run(_)));
        Ok(())
    }
}
