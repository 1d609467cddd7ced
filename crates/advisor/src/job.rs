//! Plain data on a job and its steps, as the measurements and run.json hold it.
//!
//! Saved files must open in every later release: add fields with a default, and rename nothing.

use pxtune_plan::Actor;
use serde::{Deserialize, Serialize};

/// What a workload's text says of a statement, besides its SQL.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StepFacts {
    pub form: Form,
    /// What its own hint asks for, or else 1. `None` on an engine that reads no hints.
    pub written_dop: Option<u32>,
    /// Outside a chain, where it does not see that step's rows.
    pub filled_by: Option<FilledBy>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    /// It returns or writes rows, and counts them.
    #[default]
    Rows,
    /// CREATE INDEX counts no rows, however many it reads.
    Index,
    /// TRUNCATE has no DOP, and is timed once.
    Truncate,
}

impl Form {
    pub fn counts_rows(&self) -> bool {
        *self == Self::Rows
    }
}

/// An earlier step that writes a table which a statement names.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FilledBy {
    pub step: String,
    pub table: String,
}

/// A sweep in which each statement saw what the ones before it wrote.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chain {
    /// The named steps that `--only` passed over.
    pub steps_left_out: usize,
}

/// The sums over a chain's steps. That at the advice is the run's `total_seconds`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    /// `None` where a step was not timed at the DOP that it has today, as with the rule DOP.
    pub today_seconds: Option<f64>,
    pub rule_seconds: Option<f64>,
    /// With each step at its least time.
    pub least_seconds: f64,
    pub worker_seconds: f64,
    pub peak_workers: u32,
    /// With a deadline.
    pub meets_deadline: Option<bool>,
    /// That one more run of the job ends in time. `None` without a deadline, or without repeated runs.
    pub deadline_chance: Option<f64>,
}

/// A hash join of a parallel plan, as a PQ_DISTRIBUTE hint would address it.
#[derive(Debug, Clone, PartialEq)]
pub struct PlannedJoin {
    pub dfo: Actor,
    /// Its right input in a hint's words, such as `v` or `@SEL$1 (a b)`.
    pub right_input: String,
    /// Such as `HASH HASH`.
    pub methods: String,
    /// Estimated, of the left and the right input.
    pub rows: [f64; 2],
    /// The hints without which the planner might join otherwise.
    pub pins: Vec<String>,
}

impl PlannedJoin {
    pub fn goes_by_partition(&self) -> bool {
        self.methods.contains("PARTITION") || self.methods == "NONE NONE"
    }
}

/// What an exchange deals rows out by, and its commonest value.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HotKey {
    pub column: String,
    pub value: String,
    /// Of the rows that cross the exchange.
    pub share: f64,
}

/// Another distribution of a join, which was timed against the fastest plain DOP and won.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Redistribution {
    /// The whole hint comment.
    pub hint: String,
    pub dop: u32,
    pub workers: u32,
    pub seconds: f64,
    pub against_dop: u32,
    pub speedup: f64,
}
