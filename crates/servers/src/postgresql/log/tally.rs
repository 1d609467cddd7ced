//! Adds up a log's executions by statement, and keeps a typical one of each.

use std::collections::{HashMap, HashSet};

use pxtune_sql::recorded;

use super::{QUOTING, Values};
use crate::history::PastStatement;

/// When the kept statements take more, the lighter half is forgotten.
const MOST_BYTES: usize = 24 << 20;
/// What a statement takes besides its text.
const ENTRY_BYTES: usize = 400;
/// More than a server has at once.
const MOST_PROCESSES: usize = 50_000;

pub struct LoggedExecution<'a> {
    pub text: &'a str,
    pub values: Values<'a>,
    pub seconds: Option<f64>,
    pub is_own: bool,
    pub is_cut: bool,
    /// Whether it only fetches more rows of an earlier execution.
    pub is_further_fetch: bool,
}

/// A statement's fingerprint, and whether pxtune sent it.
type Key = (u64, bool);

#[derive(Default)]
struct Kept {
    statement: PastStatement,
    /// Of the execution whose text and values are kept.
    example_seconds: Option<f64>,
    can_run: bool,
}

#[derive(Default)]
pub struct Tally {
    /// The only fingerprints to keep, if any are named.
    wanted: Option<HashSet<u64>>,
    kept: HashMap<Key, Kept>,
    bytes: usize,
    /// By process: its latest statement, while that awaits its time, and whether it counts as an execution.
    untimed: HashMap<u64, (Key, bool)>,
    pub forgotten_seconds: f64,
}

impl Kept {
    fn bytes(&self) -> usize {
        let values = self.statement.values.iter().map(|value| value.len() + size_of::<String>());
        ENTRY_BYTES + self.statement.text.len() + values.sum::<usize>()
    }

    fn time(&mut self, seconds: f64, is_new_execution: bool) {
        self.statement.executions += u64::from(is_new_execution);
        self.statement.seconds += seconds;
    }

    /// Takes the execution's text and values if it can be run, and is clearly nearer to the mean time than the kept one.
    fn consider(&mut self, execution: &LoggedExecution) {
        let distance =
            |seconds: Option<f64>| seconds.map_or(f64::INFINITY, |own| (own - self.statement.mean_seconds()).abs());
        if self.can_run && distance(execution.seconds) >= 0.9 * distance(self.example_seconds) {
            return;
        }
        let values = execution.values.literals();
        // This is how log_parameter_max_length ends a value.
        let has_cut_value =
            matches!(execution.values, Values::Parameters(_)) && values.iter().any(|value| value.ends_with("...'"));
        let candidate = PastStatement {
            text: execution.text.into(),
            values,
            is_cut: execution.is_cut || has_cut_value,
            is_own: execution.is_own,
            executions: self.statement.executions,
            seconds: self.statement.seconds,
            ..PastStatement::default()
        };
        let can_run = candidate.can_run(QUOTING);
        if can_run || self.statement.text.is_empty() {
            *self = Self { statement: candidate, example_seconds: execution.seconds, can_run };
        }
    }
}

impl Tally {
    pub fn new(wanted: Option<HashSet<u64>>) -> Self {
        Self { wanted, ..Self::default() }
    }

    pub fn add(&mut self, process: u64, execution: LoggedExecution) {
        self.untimed.remove(&process);
        let key = (recorded::fingerprint(execution.text, QUOTING), execution.is_own);
        if self.wanted.as_ref().is_some_and(|wanted| !wanted.contains(&key.0)) {
            return;
        }
        let bytes_before = self.kept.get(&key).map_or(0, Kept::bytes);
        let kept = self.kept.entry(key).or_default();
        match execution.seconds {
            Some(seconds) => kept.time(seconds, !execution.is_further_fetch),
            None => drop(self.untimed.insert(process, (key, !execution.is_further_fetch))),
        }
        kept.consider(&execution);
        self.bytes = self.bytes - bytes_before + kept.bytes();
        if self.bytes > MOST_BYTES {
            self.forget_the_lightest();
        }
        if self.untimed.len() > MOST_PROCESSES {
            self.untimed.clear();
        }
    }

    pub fn time_latest(&mut self, process: u64, seconds: f64) {
        if let Some((key, is_new_execution)) = self.untimed.remove(&process)
            && let Some(kept) = self.kept.get_mut(&key)
        {
            kept.time(seconds, is_new_execution);
        }
    }

    fn forget_the_lightest(&mut self) {
        let mut by_time: Vec<_> = self.kept.iter().map(|(key, kept)| (kept.statement.seconds, *key)).collect();
        by_time.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        while self.bytes > MOST_BYTES / 2
            && let Some((seconds, key)) = by_time.pop()
        {
            self.bytes -= self.kept.remove(&key).map_or(0, |kept| kept.bytes());
            self.forgotten_seconds += seconds;
        }
    }

    pub fn into_statements(self) -> Vec<PastStatement> {
        self.kept.into_values().map(|kept| kept.statement).collect()
    }
}
