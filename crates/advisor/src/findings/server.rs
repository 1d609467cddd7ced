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
    /// `workers` is what the tables' option would give, if that is more.
    WorkersByTableSize {
        asked: u32,
        planned: u32,
        workers: Option<u32>,
    },
    WorkerProcessesTooFew {
        planned: u32,
        granted: u32,
    },
    HintsNotRead,
    /// The plan at this DOP is JIT-compiled otherwise than the serial one.
    CompilationDiffers {
        dop: u32,
    },
    WorkersPerCpuTooFew {
        planned: u32,
        granted: u32,
        per_cpu: u32,
    },
    /// The nodes that lead the statement's tables have other cores than the sweep goes by.
    LeadersHaveOtherCores {
        cores: u32,
        nodes: u32,
        sweep_cores: u32,
    },
    OutlineBypassed,
    /// A run took longer than the server allows the statements of applications.
    AboveUsualLimit {
        limit_seconds: f64,
    },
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
            Self::WorkersPerCpuTooFew { .. } => Code::WorkerBudget,
            Self::CompilationDiffers { .. } => Code::JitChanged,
            Self::LeadersHaveOtherCores { .. } => Code::OtherCores,
            Self::OutlineBypassed => Code::OutlineBypassed,
            Self::AboveUsualLimit { .. } => Code::ServerTimeout,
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
