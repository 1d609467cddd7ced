//! What a server's plans, settings and views show.

use serde::{Deserialize, Serialize};

use super::{Code, Figures, Finding};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FromServer {
    OtherStatements,
    /// The text has something, such as LIMIT or a clock, that leaves its rows open.
    OpenResult,
    HintReplaced {
        hints: Vec<String>,
    },
    /// Parallel DML was enabled and not used; `notes` are the server's own.
    ParallelDmlRefused {
        notes: Vec<String>,
    },
    SerialDespiteHint,
    HintsUnused {
        hints: Vec<String>,
    },
    ServersTargetTooLow {
        planned: u32,
        granted: u32,
        peak_workers: u32,
        target: String,
    },
    WritesNeverParallel,
    NoWorkersAtZeroCost,
    WorkersByTableSize {
        asked: u32,
        planned: u32,
        workers: u32,
    },
    WorkerProcessesTooFew {
        planned: u32,
        granted: u32,
    },
    HintsNotRead,
}

impl FromServer {
    pub fn code(&self) -> Code {
        match self {
            Self::OtherStatements => Code::ServerLoad,
            Self::OpenResult => Code::Unrepeatable,
            Self::HintReplaced { .. } => Code::HintReplaced,
            Self::ParallelDmlRefused { .. } | Self::WritesNeverParallel => Code::SerialWrite,
            Self::SerialDespiteHint | Self::HintsUnused { .. } | Self::HintsNotRead => Code::HintIgnored,
            Self::ServersTargetTooLow { .. } | Self::WorkerProcessesTooFew { .. } => Code::WorkerBudget,
            Self::NoWorkersAtZeroCost => Code::SerialPlan,
            Self::WorkersByTableSize { .. } => Code::Downgraded,
        }
    }
}

impl From<FromServer> for Finding {
    fn from(figures: FromServer) -> Self {
        Figures::Server(figures).into()
    }
}
