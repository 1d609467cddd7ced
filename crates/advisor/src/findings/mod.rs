//! What a reader should know of a statement besides its DOP: a code, the figures behind it, and a fix.

mod command;
mod plan;
mod runs;
mod server;
pub mod thresholds;
mod timings;
mod workers;

use serde::{Deserialize, Serialize};

pub use command::FromCommand;
pub use plan::{FromPlan, LoadUnit, SerialPart, WhySerial, WriteObstacle};
pub use runs::{FromRuns, NamedActor, SendRelief};
pub use server::FromServer;
pub use timings::FromTimings;
pub use workers::{FromWorkers, Obstacle, Unevenness};

/// Every code that pxtune prints, in the order of rank: first what makes timings meaningless, then what costs most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[derive(strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Code {
    NoRows,
    RowsChanged,
    SeveralTimes,
    Projected,
    TodayNotSwept,
    MaySpill,
    DeadlineMissed,
    CutShort,
    Flattened,
    SerialPlan,
    SerialWrite,
    Downgraded,
    WorkerBudget,
    CommandFailed,
    Timeout,
    TooWide,
    ServerTimeout,
    ServerLoad,
    BusyMachine,
    OtherCores,
    SerialStep,
    SeveralCoordinators,
    FewPartitions,
    Skew,
    SendBlocked,
    LeaderBound,
    DopTooHigh,
    DopNotShown,
    HintIgnored,
    OutlineBypassed,
    PlanChanged,
    JitChanged,
    TooSmall,
    Noisy,
    HintReplaced,
    Unrepeatable,
    RangeTooLow,
    RangeTooHigh,
    PoorFit,
    Superlinear,
    AboveCores,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub figures: Figures,
    /// Statements or hints to paste, in the engine's own syntax.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fix: Vec<String>,
}

/// What was seen, by where it was seen. Several sources may lead to one code.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Figures {
    /// The built-in planner's own note, as its EXPLAIN prints it.
    PlannerNote {
        code: Code,
        note: String,
    },
    Command(FromCommand),
    Plan(FromPlan),
    Runs(FromRuns),
    Server(FromServer),
    Timings(FromTimings),
    Workers(FromWorkers),
}

impl Finding {
    pub fn code(&self) -> Code {
        match &self.figures {
            Figures::PlannerNote { code, .. } => *code,
            Figures::Command(figures) => figures.code(),
            Figures::Plan(figures) => figures.code(),
            Figures::Runs(figures) => figures.code(),
            Figures::Server(figures) => figures.code(),
            Figures::Timings(figures) => figures.code(),
            Figures::Workers(figures) => figures.code(),
        }
    }
}

impl From<Figures> for Finding {
    fn from(figures: Figures) -> Self {
        Self { figures, fix: Vec::new() }
    }
}
