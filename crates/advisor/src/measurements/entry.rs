//! The lines of measurements.jsonl. The first is the sweep's `Conditions`, and every other is an `Entry`.
//!
//! Saved files must open in every later release: add fields with a default, and rename nothing.

use pxtune_plan::profile::Profile;
use pxtune_plan::{Actor, Dfo, PlanFacts};
use serde::{Deserialize, Serialize};

use crate::findings::{Code, Finding};
use crate::job::{Chain, HotKey, StepFacts};
use crate::model::{Production, WhatIf};
use crate::record::{Basis, CoresFrom, Machine, Remedy, TargetInfo};

pub const FORMAT: u32 = 1;

/// What was settled before the first run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Conditions {
    pub format: u32,
    /// RFC 3339.
    pub started: String,
    pub workload: String,
    /// A hash of the workloads' statements and data, by which a resumed sweep knows them.
    pub workload_hash: String,
    /// The server's host, port and database.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    /// `None` when no table holds TPC-H rows.
    pub scale: Option<f64>,
    pub seed: u64,
    /// The cores that the DOPs were chosen for, and how times on them are known.
    pub cores: u32,
    pub basis: Basis,
    pub cores_from: CoresFrom,
    /// `--cores`, where the server reports another number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cores_asked: Option<u32>,
    pub clients: u32,
    /// In rising order.
    pub dops: Vec<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chain: Option<Chain>,
    pub io_latency_seconds: f64,
    /// `--like` and `--grow`, which decided where further runs went.
    #[serde(default)]
    pub what_if: WhatIf,
    pub machine: Machine,
    pub capabilities: Capabilities,
    pub target: TargetInfo,
    /// Whether pxtune itself was built without optimisation.
    pub debug_build: bool,
}

impl Conditions {
    /// How many of this machine's cores the process had.
    pub fn cores_run_on(&self) -> u32 {
        self.machine.usable_cores.min(self.cores)
    }
}

/// What a target can do. A sweep asks this, and never which target it has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capabilities {
    /// It shows a plan before it runs, and with that a shape and a worker count.
    pub plans: bool,
    pub undo: Undo,
    /// Every run comes with its workers' CPU time, from which other core counts can be projected.
    pub records_work: bool,
    /// It runs on this process's cores, so pinning the process pins it, and this machine's speed is its speed.
    pub can_be_pinned: bool,
}

/// How a run's writes are taken back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Undo {
    /// Each run commits to a copy of the data.
    Snapshot,
    /// Each run's transaction is rolled back, so COMMIT is never timed.
    Rollback,
    /// Whatever a run writes stays.
    Nothing,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Entry {
    /// The target's settings, read again once a workload is prepared.
    Target(TargetInfo),
    /// A statement that is to be measured. Later entries refer to it by name.
    Statement {
        name: String,
        #[serde(default)]
        step: StepFacts,
        sql: String,
        writes: bool,
        #[serde(default)]
        production: Production,
    },
    /// The parallel plan nearest the cores, which gives the statement's shape.
    TypicalPlan {
        statement: String,
        plan: Planned,
        table_rows: Option<u64>,
    },
    /// A DOP joins the statement's sweep.
    Plan {
        statement: String,
        dop: u32,
        plan: Planned,
        remedies: Vec<Remedy>,
    },
    /// A DOP's first run, which warms it up and proves its result.
    Check {
        statement: String,
        dop: u32,
        check: Check,
    },
    Run(Timing),
    /// A run without the data, which shows the costs that do not grow with it.
    EmptyRun(Timing),
    Timeout {
        statement: String,
        dop: u32,
        limit_seconds: f64,
    },
    /// A DOP leaves the sweep because this machine cannot hold its threads.
    TooWide {
        statement: String,
        dop: u32,
        cause: String,
    },
    /// A DOP leaves the sweep because a command failed at it.
    DopFailed {
        statement: String,
        dop: u32,
        cause: String,
    },
    /// Other hints are about to be timed against a plain DOP.
    Contest {
        statement: String,
        dop: u32,
        hint: String,
        workers: u32,
        #[serde(default)]
        aim: ContestAim,
    },
    /// What the rows that reach a skewed DFO are dealt out by.
    HotKey {
        statement: String,
        dfo: Actor,
        key: HotKey,
    },
    /// A run in the statement's latest contest, at the plain DOP.
    PlainRun(Timing),
    /// A run in the statement's latest contest, with its hints.
    HintedRun(Timing),
    Finding {
        statement: String,
        finding: Finding,
    },
    /// The statement cannot be measured.
    Failure {
        statement: String,
        error: String,
    },
    /// Of the core-seconds that passed during some of a statement's runs, those that other processes took.
    OtherLoad {
        statement: String,
        core_seconds: f64,
        taken_by_others: f64,
    },
    /// The sweep goes on after it had ended. Statements and DOPs that had failed are tried again.
    Resumed,
    /// The time of a fixed loop, which shows whether the machine itself was slower.
    Calibration {
        seconds: f64,
    },
    End {
        ending: Ending,
    },
}

/// What other hints must do to win their contest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ContestAim {
    /// Take no longer, on fewer workers.
    #[default]
    FewerWorkers,
    /// Be faster, and so cure the finding of this code.
    Cure(Code),
}

/// A statement's plan at one DOP.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Planned {
    pub facts: PlanFacts,
    pub dfos: Vec<Dfo>,
    pub text: String,
    /// What to paste to get this plan.
    pub hint: String,
    /// The DOP that the engine's worker budget will grant, where that is known beforehand.
    pub granted_dop: Option<u32>,
    /// A sweep saves these as entries of their own, once for each code.
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// `None` for a command.
    pub rows: Option<u64>,
    /// `None` on tables that others may be changing.
    pub checksum: Option<u64>,
    /// Whether the statement may rightly give other rows on each run.
    #[serde(default)]
    pub rows_are_open: bool,
    pub actual_dop: Option<u32>,
    /// For each DFO, how many workers got rows; known only where every row has its fixed worker.
    pub busy_workers: Option<Vec<usize>>,
}

/// One timed run, or one batch of runs by several clients at once.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub statement: String,
    pub dop: u32,
    /// Runs of one round were made close together in time.
    pub round: u32,
    /// The wall clock. For a batch, the mean time that a client took for one statement.
    pub seconds: f64,
    /// Where the target tells it and records no profile.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cpu_seconds: Option<f64>,
    /// The wall clock of each statement in a batch; empty for a single run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub latencies: Vec<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none", with = "super::packed")]
    pub profile: Option<Profile>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Finished,
    /// Before every statement had the runs that it needed.
    BudgetSpent,
    Interrupted,
    /// With the error that made further runs impossible, such as a lost connection.
    Failed(String),
}
