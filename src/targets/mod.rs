//! The engines that a sweep can run on.

pub mod builtin;
mod builtin_joins;
pub mod command;
mod open_rows;
pub mod server;

use std::collections::BTreeMap;
use std::time::Duration;

use pxtune_advisor::findings::Finding;
use pxtune_advisor::job::{HotKey, PlannedJoin};
pub use pxtune_advisor::measurements::{Capabilities, Planned, Undo};
use pxtune_advisor::record::{Remedy, TargetInfo};
use pxtune_plan::profile::Profile;

use crate::workload::{NamedStatement, Step, Workload};

/// How parallel a run is asked to be.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Degree {
    pub dop: u32,
    /// By alias, the tables that get a DOP of their own.
    pub table_dops: BTreeMap<String, u32>,
    /// Hints that distribute one join otherwise.
    pub join_hints: Vec<String>,
}

impl Degree {
    pub fn uniform(dop: u32) -> Self {
        Self { dop, table_dops: BTreeMap::new(), join_hints: Vec::new() }
    }
}

/// One run, already undone where the target can undo.
#[derive(Debug, Clone, Default)]
pub struct Execution {
    pub seconds: f64,
    /// `None` for a command.
    pub rows: Option<u64>,
    /// From a checked run, except on tables that others may be changing.
    pub checksum: Option<u64>,
    /// From a checked run, where the engine tells.
    pub actual_dop: Option<u32>,
    /// From a checked run: whether the statement may rightly give other rows each time.
    pub rows_are_open: bool,
    /// From a checked run: whether checking left its time as it would have been.
    pub is_sample: bool,
    /// Where the target tells it and records no profile.
    pub cpu_seconds: Option<f64>,
    pub profile: Option<Profile>,
    pub findings: Vec<Finding>,
}

/// Several clients' runs of one query.
#[derive(Debug, Clone)]
pub struct Concurrent {
    pub seconds: f64,
    pub runs: Vec<Execution>,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("interrupted")]
    Interrupted,
    #[error("timed out after {}", humantime::format_duration(*.0))]
    TimedOut(Duration),
    /// This machine cannot hold the threads of this DOP; it may those of a lower one.
    #[error("{0}")]
    TooWide(String),
    /// A command failed at this DOP; it may not at others. The text follows the words "the command".
    #[error("the command {0}")]
    AtThisDop(String),
    /// This statement cannot be measured; the others can.
    #[error("{0}")]
    Statement(String),
    /// Nothing more can be measured, as after a lost connection.
    #[error("{0}")]
    Fatal(String),
}

/// Hears what a long step is doing: its name, the units done and the units in all.
pub type LoadProgress<'a> = &'a (dyn Fn(&str, usize, usize) + Sync);

pub trait Target {
    fn info(&self) -> TargetInfo;

    fn capabilities(&self) -> Capabilities;

    /// The cores that it runs on, where it tells.
    fn cores(&self) -> Option<u32>;

    /// Runs a workload's set-up and loads in place of the previous one's. Returns warnings to show before measuring.
    fn prepare(&mut self, workload: &Workload, progress: LoadProgress) -> Result<Vec<String>, Failure>;

    /// In a chain: carries out the workload's `earlier` steps after those before them, so that `next`, and no other
    /// statement, is measured on what they left. Returns warnings.
    fn advance(
        &mut self,
        workload: &Workload,
        earlier: &[Step],
        next: &NamedStatement,
        progress: LoadProgress,
    ) -> Result<Vec<String>, Failure>;

    /// Whether the statement reads the user's own tables, which others may be changing.
    fn has_live_tables(&self, statement: &NamedStatement) -> bool;

    fn plan(&mut self, statement: &NamedStatement, degree: &Degree) -> Result<Planned, Failure>;

    /// The plan's joins whose distribution a hint can change.
    fn joins(&mut self, statement: &NamedStatement, degree: &Degree) -> Result<Vec<PlannedJoin>, Failure>;

    /// What the rows that reach a DFO are dealt out by, where the engine can count them at no one's cost.
    fn hot_key(&mut self, statement: &NamedStatement, dop: u32, dfo: usize) -> Option<HotKey>;

    /// Runs once and undoes. A `checked` run also gathers the checksum and the actual DOP.
    fn run(&mut self, statement: &NamedStatement, degree: &Degree, checked: bool) -> Result<Execution, Failure>;

    /// The rows in the tables that a statement reads, where the engine knows them exactly.
    fn table_rows(&self, statement: &NamedStatement) -> Option<u64>;

    /// Times what a run costs however few rows there are, where the engine can show it.
    fn fixed_cost(&mut self, statement: &NamedStatement, degree: &Degree) -> Option<Execution>;

    /// Has `clients` connections each run a query `repeats` times, all at once.
    fn run_concurrently(
        &mut self,
        statement: &NamedStatement,
        degree: &Degree,
        clients: u32,
        repeats: u32,
    ) -> Result<Concurrent, Failure>;

    /// Ways to apply a DOP other than the hint, as text.
    fn remedies(&mut self, statement: &NamedStatement, dop: u32) -> Vec<Remedy>;

    /// How to let this many workers run at once, as text.
    fn worker_budget_sql(&self, workers: u64) -> String;

    /// Removes whatever `prepare` made.
    fn finish(&mut self) -> Result<(), Failure>;
}
