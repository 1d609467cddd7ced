//! What a sweep's plans and runs show, on any target.

use pxtune_plan::{Actor, Dfo};
use serde::{Deserialize, Serialize};

use super::{Code, Figures, Finding};
use crate::job::{FilledBy, HotKey};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FromRuns {
    NoRows,
    /// It touches no rows, and does not see those that an earlier step writes.
    NotChained(FilledBy),
    RowsChanged,
    /// Concurrent writes in a sweep whose queries are measured.
    WritesProjected,
    AlwaysSerial,
    SerialWrite,
    /// Each pair is a DOP that was asked for and the one that it ran as.
    Downgraded {
        dops: Vec<[u32; 2]>,
        by_worker_budget: bool,
    },
    NotGranted {
        dops: Vec<u32>,
    },
    TimedOut {
        dops: Vec<u32>,
        limit_seconds: f64,
    },
    Skew {
        dop: u32,
        dfo: NamedActor,
        share_of_rows: f64,
        times_even_share: f64,
        #[serde(default)]
        key: Option<HotKey>,
        #[serde(default)]
        rows_by_worker: Vec<f64>,
    },
    SendBlocked {
        dop: u32,
        producer: NamedActor,
        consumer: NamedActor,
        blocked_share: f64,
        relief: SendRelief,
    },
    /// Each pair is two neighbouring DOPs with different plans.
    PlanChanged {
        between: Vec<[u32; 2]>,
    },
    TooSmall {
        dop: u32,
        fixed_share: f64,
        /// Whether the runs can be projected to more data.
        can_grow: bool,
    },
    Noisy {
        noise: f64,
    },
    HintReplaced {
        hints: Vec<String>,
    },
    /// The joins' hash tables at the size advised for.
    MaySpill {
        dop: u32,
        bytes: u64,
        work_area_bytes: u64,
    },
    /// The DOP of `-- today:` lies outside those that were timed.
    TodayNotSwept {
        dop: u32,
    },
    /// Checked runs gave different results, as the statement may.
    Unrepeatable,
    BusyMachine {
        other_load: f64,
    },
    /// With the least time that any allowed DOP has.
    DeadlineMissed {
        deadline_seconds: f64,
        dop: u32,
        seconds: f64,
    },
    TooWide {
        dops: Vec<u32>,
        cause: String,
    },
}

/// A DFO with its job, or the coordinator.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NamedActor {
    pub actor: Actor,
    /// Such as `scan orders`; empty where the plan does not say.
    pub job: String,
}

/// What would let blocked producers go on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SendRelief {
    ParallelWrite,
    FewerRowsToCoordinator,
    EvenOutSkew,
    FewerProducers,
}

impl NamedActor {
    pub fn new(actor: Actor, dfos: &[Dfo]) -> Self {
        let dfo = dfos.iter().find(|dfo| Actor::Dfo(dfo.id) == actor);
        Self { actor, job: dfo.map(|dfo| dfo.summary.clone()).unwrap_or_default() }
    }
}

impl FromRuns {
    pub fn code(&self) -> Code {
        match self {
            Self::NoRows | Self::NotChained(_) => Code::NoRows,
            Self::RowsChanged => Code::RowsChanged,
            Self::WritesProjected => Code::Projected,
            Self::AlwaysSerial => Code::SerialPlan,
            Self::SerialWrite => Code::SerialWrite,
            Self::Downgraded { .. } => Code::Downgraded,
            Self::NotGranted { .. } => Code::WorkerBudget,
            Self::TimedOut { .. } => Code::Timeout,
            Self::Skew { .. } => Code::Skew,
            Self::SendBlocked { .. } => Code::SendBlocked,
            Self::PlanChanged { .. } => Code::PlanChanged,
            Self::TooSmall { .. } => Code::TooSmall,
            Self::Noisy { .. } => Code::Noisy,
            Self::HintReplaced { .. } => Code::HintReplaced,
            Self::BusyMachine { .. } => Code::BusyMachine,
            Self::DeadlineMissed { .. } => Code::DeadlineMissed,
            Self::TooWide { .. } => Code::TooWide,
            Self::MaySpill { .. } => Code::MaySpill,
            Self::TodayNotSwept { .. } => Code::TodayNotSwept,
            Self::Unrepeatable => Code::Unrepeatable,
        }
    }
}

impl From<FromRuns> for Finding {
    fn from(figures: FromRuns) -> Self {
        Figures::Runs(figures).into()
    }
}
