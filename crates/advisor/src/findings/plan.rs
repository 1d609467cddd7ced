//! What a pasted plan shows.

use pxtune_plan::signs::{SerialTime, UnusedHint};
use pxtune_plan::{EngineId, Gap};
use serde::{Deserialize, Serialize};

use super::Code;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FromPlan {
    SerialPlan {
        cause: WhySerial,
    },
    /// `note` is the server's own on parallel DML.
    SerialWrite {
        engine: EngineId,
        read_is_parallel: bool,
        obstacle: WriteObstacle,
        note: Option<String>,
    },
    Downgraded {
        engine: EngineId,
        asked: u32,
        granted: u32,
    },
    SerialStep {
        engine: EngineId,
        parts: Vec<SerialPart>,
        hint_may_help: bool,
    },
    FewPartitions {
        table: String,
        partitions: u32,
        dop: u32,
    },
    DopTooHigh {
        dop: u32,
        cores: u32,
        highest_tuned: u32,
    },
    SendBlocked {
        by_serial_write: bool,
    },
    LeaderBound {
        rows: f64,
    },
    Skew {
        engine: EngineId,
        lightest: f64,
        busiest: f64,
        unit: LoadUnit,
        times_mean: f64,
    },
    TooSmall {
        time: SerialTime,
    },
    SeveralCoordinators {
        engine: EngineId,
        count: usize,
    },
    HintsUnused {
        hints: Vec<UnusedHint>,
    },
    Incomplete {
        engine: EngineId,
        gap: Gap,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WhySerial {
    DopOne,
    NoGather,
    Remote,
    ForcedSerial,
    LocksRows,
}

/// What keeps a write out of the workers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WriteObstacle {
    /// Parallel DML was not asked for, as far as the plan shows.
    NotEnabled,
    /// DDL without a PARALLEL clause.
    NoParallelClause,
    /// REPLACE, or ON DUPLICATE KEY UPDATE.
    Upsert,
    /// One that the server names, such as a trigger.
    NamedByServer,
    /// The engine has no parallel DML.
    NeverParallel,
}

/// Work that one thread does inside a parallel plan.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SerialPart {
    Dfo {
        id: usize,
        job: String,
    },
    /// The DFO that Oracle's `PX SEND 1 SLAVE` feeds.
    SingleServer {
        id: usize,
        job: String,
    },
    /// So many DFOs of a plan that has lost its nesting.
    UnnamedDfos(usize),
    Scan(String),
    /// A branch of a concurrent UNION ALL, by the table that it scans.
    UnionBranch(String),
    Join(String),
    Window,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LoadUnit {
    Seconds,
    Rows,
}

impl FromPlan {
    pub fn code(&self) -> Code {
        match self {
            Self::SerialPlan { .. } => Code::SerialPlan,
            Self::SerialWrite { .. } => Code::SerialWrite,
            Self::Downgraded { .. } => Code::Downgraded,
            Self::SerialStep { .. } => Code::SerialStep,
            Self::FewPartitions { .. } => Code::FewPartitions,
            Self::DopTooHigh { .. } => Code::DopTooHigh,
            Self::SendBlocked { .. } => Code::SendBlocked,
            Self::LeaderBound { .. } => Code::LeaderBound,
            Self::Skew { .. } => Code::Skew,
            Self::TooSmall { .. } => Code::TooSmall,
            Self::SeveralCoordinators { .. } => Code::SeveralCoordinators,
            Self::HintsUnused { .. } => Code::HintIgnored,
            Self::Incomplete { gap: Gap::Dop, .. } => Code::DopNotShown,
            Self::Incomplete { gap: Gap::Nesting, .. } => Code::Flattened,
            Self::Incomplete { gap: Gap::Start | Gap::Middle | Gap::End, .. } => Code::CutShort,
        }
    }
}
