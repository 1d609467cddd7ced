//! What a plan's text shows beyond its facts: the evidence from which findings are drawn.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default)]
pub struct Signs {
    pub coordinators: usize,
    /// How many DFOs have one worker.
    pub serial_dfos: usize,
    /// The tables in those branches of Oracle's concurrent UNION ALL that one server runs.
    pub serial_branches: Vec<String>,
    pub serial_cause: Option<SerialCause>,
    pub reads: Reads,
    pub write: WriteKind,
    /// The estimated time that one thread needs to produce the rows, over the time to write them.
    pub read_over_write: Option<f64>,
    pub serial_time: Option<SerialTime>,
    pub partition_scans: Vec<PartitionScan>,
    /// Workers asked for and granted, where the widest gap between them is.
    pub shortfall: Option<(u32, u32)>,
    pub worker_loads: Vec<WorkerLoads>,
    /// The text shows Oracle's wait `PX Deq Credit: send blkd`.
    pub send_blocked: bool,
    /// The most rows that one of PostgreSQL's Gather nodes really passed on from workers.
    pub gathered_rows: Option<f64>,
    /// From Oracle's Hint Report: those that bear on parallelism.
    pub unused_hints: Vec<UnusedHint>,
    /// The tables that a PostgreSQL plan scans, the costliest first, quoted for use in a statement.
    pub tables: Vec<String>,
    /// What PostgreSQL's `EXPLAIN (SETTINGS)` lists.
    pub settings: BTreeMap<String, String>,
}

/// Why a plan runs on one thread whatever it shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SerialCause {
    Remote,
    ForcedSerial,
    /// PostgreSQL's `FOR UPDATE` or `FOR SHARE`.
    LocksRows,
}

/// Where rows come from, from the least work to the most.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reads {
    /// A list of values, or a function.
    NoTable,
    /// Single rows, by a unique key.
    Keys,
    #[default]
    Tables,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum WriteKind {
    /// Also that of a plan with no write.
    #[default]
    Plain,
    /// REPLACE, or ON DUPLICATE KEY UPDATE.
    Upsert,
    /// DDL that fills a table or an index.
    Definition,
}

/// How long the statement takes on one thread. The time of a plan's parallel part counts once for each worker.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SerialTime {
    pub seconds: f64,
    pub source: TimeSource,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TimeSource {
    /// The statement was run.
    Actual,
    /// The optimizer's estimate of the time.
    Estimate,
    /// The optimizer's cost, at a typical time for each unit. It may be off tenfold.
    Cost,
    /// An estimate that takes every table to be empty, and so says nothing of real data.
    EmptyTables,
}

impl SerialTime {
    /// From a plan that takes `seconds`, all of them at `dop`. `None` if that is no possible time.
    pub(super) fn new(seconds: f64, dop: u32, source: TimeSource) -> Option<Self> {
        Self::partly_parallel(seconds, None, dop, source)
    }

    /// As `new`, where the plan shows that only `parallel_seconds` of them run at `dop`.
    pub(super) fn partly_parallel(
        seconds: f64,
        parallel_seconds: Option<f64>,
        dop: u32,
        source: TimeSource,
    ) -> Option<Self> {
        let parallel_seconds = parallel_seconds.map_or(seconds, |part| part.min(seconds));
        let seconds = seconds + parallel_seconds * f64::from(dop.saturating_sub(1));
        (seconds.is_finite() && seconds >= 0.0).then_some(Self { seconds, source })
    }
}

/// A scan whose workers take whole partitions.
#[derive(Debug, Clone, PartialEq)]
pub struct PartitionScan {
    pub table: String,
    pub partitions: u32,
    pub dop: Option<u32>,
    /// A worker does more with its partition than scan all of it, so that a higher DOP would not cut it into blocks.
    pub is_partition_wise: bool,
}

/// What each of the workers that share one job did.
#[derive(Debug, Clone, PartialEq)]
pub enum WorkerLoads {
    Seconds(Vec<f64>),
    Rows(Vec<f64>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UnusedHint {
    /// With the server's reason after a slash, where it gives one.
    pub text: String,
    pub fault: HintFault,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum HintFault {
    Unused,
    /// It names no table, alias or block of the statement.
    Unresolved,
    Syntax,
}
