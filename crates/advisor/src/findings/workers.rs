//! How a server shared a statement's work among its workers, and what kept work from them.

use serde::{Deserialize, Serialize};

use super::{Code, Figures, Finding, NamedActor, thresholds};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FromWorkers {
    /// By the working time of each worker of a DFO.
    UnevenTimes {
        dop: u32,
        dfo: NamedActor,
        column: Option<String>,
        load: Unevenness,
    },
    /// By the rows that each process got out of one plan node.
    UnevenRows {
        dop: u32,
        node: String,
        column: Option<String>,
        load: Unevenness,
    },
    BusyLeader {
        dop: u32,
        gathered_rows: u64,
    },
    JoinByPartition {
        dop: u32,
        partitions: u32,
    },
    /// `notes` are the server's own, which name one obstacle at most.
    WriteKeptSerial {
        notes: Vec<String>,
        obstacles: Vec<Obstacle>,
    },
}

/// The busiest worker's part of a load.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Unevenness {
    pub share: f64,
    pub times_even_share: f64,
    #[serde(default)]
    pub by_worker: Vec<f64>,
}

impl Unevenness {
    /// `None` unless the workers' loads count as skewed.
    pub fn of(loads: &[f64]) -> Option<Self> {
        let share = loads.iter().copied().reduce(f64::max)? / loads.iter().sum::<f64>();
        let times_even_share = share * loads.len() as f64;
        (times_even_share >= thresholds::SKEW).then(|| Self { share, times_even_share, by_worker: loads.to_vec() })
    }
}

/// What keeps a write from being parallel DML.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Obstacle {
    SeveralTables,
    Ignore,
    /// REPLACE, or ON DUPLICATE KEY UPDATE. A global index rules out the partition-wise write too.
    Upsert {
        global_indexes: Vec<String>,
    },
    ForeignKey {
        name: String,
    },
    Trigger {
        name: String,
    },
    SuppliedCounter {
        column: String,
    },
}

impl FromWorkers {
    pub fn code(&self) -> Code {
        match self {
            Self::UnevenTimes { .. } | Self::UnevenRows { .. } => Code::Skew,
            Self::BusyLeader { .. } => Code::LeaderBound,
            Self::JoinByPartition { .. } => Code::FewPartitions,
            Self::WriteKeptSerial { .. } => Code::SerialWrite,
        }
    }
}

impl From<FromWorkers> for Finding {
    fn from(figures: FromWorkers) -> Self {
        Figures::Workers(figures).into()
    }
}
