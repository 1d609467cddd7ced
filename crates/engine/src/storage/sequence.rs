//! Sequences.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{Error, Result};
use pxtune_sql::statement::SequenceOptions;

/// Shared by all snapshots: as on a server, a rollback does not hand numbers back.
#[derive(Debug)]
pub struct Sequence {
    pub name: String,
    start: i128,
    increment: i128,
    least: i128,
    greatest: i128,
    cycles: bool,
    /// How many values it has given out.
    drawn: AtomicU64,
}

impl Sequence {
    pub fn new(name: &str, options: SequenceOptions) -> Result<Self> {
        let increment = options.increment.unwrap_or(1);
        let (least, greatest) = if increment > 0 { (1, i64::MAX) } else { (i64::MIN, -1) };
        let (least, greatest) = (options.least.unwrap_or(least), options.greatest.unwrap_or(greatest));
        let start = options.start.unwrap_or(if increment > 0 { least } else { greatest });
        if increment == 0 || !(least..=greatest).contains(&start) {
            return Err(Error::invalid(format!(
                "sequence '{name}' needs an increment other than 0, and a start from its MINVALUE to its MAXVALUE"
            )));
        }
        let [start, increment, least, greatest] = [start, increment, least, greatest].map(i128::from);
        let cycles = options.cycles.unwrap_or(false);
        Ok(Self { name: name.to_owned(), start, increment, least, greatest, cycles, drawn: AtomicU64::new(0) })
    }

    /// Goes on from the last value given out, unless `stated` has a new start.
    pub fn altered(&self, stated: SequenceOptions) -> Result<Self> {
        let increment = stated.increment.unwrap_or(self.increment as i64);
        let next = self.current().map_or(self.start as i64, |current| current.saturating_add(increment));
        let options = SequenceOptions {
            start: stated.start.or(Some(next)),
            increment: Some(increment),
            least: stated.least.or(Some(self.least as i64)),
            greatest: stated.greatest.or(Some(self.greatest as i64)),
            cycles: stated.cycles.or(Some(self.cycles)),
        };
        Self::new(&self.name, options)
    }

    /// A copy whose values are given out apart from this one's.
    pub fn detached(&self) -> Self {
        Self { name: self.name.clone(), drawn: AtomicU64::new(self.drawn()), ..*self }
    }

    pub fn drawn(&self) -> u64 {
        self.drawn.load(Ordering::Relaxed)
    }

    pub fn draw(&self, count: usize) -> Result<Vec<i64>> {
        let first = self.drawn.fetch_add(count as u64, Ordering::Relaxed);
        (first..first + count as u64).map(|position| self.value(position)).collect()
    }

    /// The last value given out.
    pub fn current(&self) -> Result<i64> {
        let last = self.drawn().checked_sub(1);
        self.value(last.ok_or_else(|| Error::invalid(format!("{0}.CURRVAL needs an earlier {0}.NEXTVAL", self.name)))?)
    }

    fn value(&self, position: u64) -> Result<i64> {
        let (first, last) = if self.increment > 0 { (self.least, self.greatest) } else { (self.greatest, self.least) };
        let values_from = |start: i128| (last - start) / self.increment + 1;
        let value = match i128::from(position) - values_from(self.start) {
            ..0 => self.start + i128::from(position) * self.increment,
            beyond if self.cycles => first + beyond % values_from(first) * self.increment,
            _ => return Err(Error::data(format!("sequence '{}' has run past {last}", self.name))),
        };
        Ok(value as i64)
    }
}

impl PartialEq for Sequence {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}
