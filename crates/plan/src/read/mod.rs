//! Plans as people paste them. `paste` removes what clients and forums add, a reader for each format lists the
//! operators, and `outline` nests them and works out which facts the text really shows.

/// A regular expression that is compiled on first use.
macro_rules! regex {
    ($pattern:expr) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("the pattern is valid"));
        &*COMPILED
    }};
}

mod grid;
mod json;
mod oceanbase;
mod oracle;
mod outline;
mod paste;
mod postgres;

use anyhow::{bail, ensure};

use crate::{EngineId, PlanFacts, PlanNode};

pub const MAX_PLAN_BYTES: u64 = 16 << 20;
const MAX_OPERATORS: usize = 100_000;

/// What a plan's text shows.
#[derive(Debug, Clone)]
pub struct ReadPlan {
    pub engine: EngineId,
    /// `None` when the text has lost its nesting.
    pub tree: Option<PlanNode>,
    pub facts: PlanFacts,
    /// PostgreSQL's `Workers Planned` and `Workers Launched`, the highest of any Gather; Oracle's servers requested
    /// and allocated.
    pub workers_planned: Option<u32>,
    pub workers_launched: Option<u32>,
    /// The server's own remarks, such as why PDML is disabled.
    pub notes: Vec<String>,
    pub gaps: Vec<Gap>,
    pub signs: Signs,
}

/// What the text lacks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gap {
    Start,
    Middle,
    End,
    Nesting,
    /// The DOP of one exchange or more.
    Dop,
}

/// Evidence beyond the facts, from which findings are drawn.
#[derive(Debug, Clone, Default)]
pub struct Signs {
    pub coordinators: usize,
    /// How many DFOs have one worker.
    pub serial_dfos: usize,
    pub serial_cause: Option<SerialCause>,
    pub partition_scans: Vec<PartitionScan>,
    /// Workers asked for and granted, where the widest gap between them is.
    pub shortfall: Option<(u32, u32)>,
    pub worker_loads: Vec<WorkerLoads>,
    /// The text shows Oracle's wait `PX Deq Credit: send blkd`.
    pub send_blocked: bool,
    /// The most rows that one of PostgreSQL's Gather nodes really passed on.
    pub gathered_rows: Option<f64>,
    /// OceanBase's estimate for the whole statement.
    pub estimated_seconds: Option<f64>,
}

/// Why a plan with exchanges runs on one thread all the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SerialCause {
    Remote,
    ForcedSerial,
}

/// A scan whose workers take whole partitions.
#[derive(Debug, Clone, PartialEq)]
pub struct PartitionScan {
    pub table: String,
    pub partitions: u32,
    pub dop: Option<u32>,
}

/// What each of the workers that share one job did.
#[derive(Debug, Clone, PartialEq)]
pub enum WorkerLoads {
    Seconds(Vec<f64>),
    Rows(Vec<f64>),
}

/// Recognises and reads the text or JSON of an EXPLAIN; of several, the first.
pub fn read_plan(text: &str) -> anyhow::Result<ReadPlan> {
    Ok(read_plans(text)?.swap_remove(0))
}

/// Every plan in the text: one at least.
pub fn read_plans(text: &str) -> anyhow::Result<Vec<ReadPlan>> {
    ensure!(text.len() as u64 <= MAX_PLAN_BYTES, "the text is over the limit of {} MiB", MAX_PLAN_BYTES >> 20);
    ensure!(!text.trim().is_empty(), "the text is empty: give the output of EXPLAIN");
    let lines = paste::clean_lines(text);
    for read in [read_tables, read_json, postgres::read_text, oracle::read_report_without_plan] {
        let plans = read(&lines)?;
        if !plans.is_empty() {
            return Ok(plans);
        }
    }
    if regex!(r"Node Type: |<Node-Type>").is_match(text) {
        bail!("this is a PostgreSQL plan in YAML or XML: run EXPLAIN with FORMAT TEXT or FORMAT JSON");
    }
    bail!(
        "no plan found: expected the output of OceanBase's EXPLAIN, Oracle's DBMS_XPLAN or SQL Monitor (as text), \
         or PostgreSQL's EXPLAIN (as text or JSON)"
    )
}

fn ensure_few_operators(count: usize) -> anyhow::Result<()> {
    ensure!(count <= MAX_OPERATORS, "the text holds more than {MAX_OPERATORS} operators, the limit");
    Ok(())
}

fn read_tables(lines: &[String]) -> anyhow::Result<Vec<ReadPlan>> {
    let text = paste::unwrap_lines(lines, oceanbase::starts_detail).join("\n");
    let read = |grid: &grid::Grid| {
        if oceanbase::recognises(grid) {
            Some(oceanbase::read_table(grid))
        } else {
            oracle::recognises(grid).then(|| oracle::read_table(grid))
        }
    };
    grid::find_grids(&text)?.iter().filter_map(read).collect()
}

fn read_json(lines: &[String]) -> anyhow::Result<Vec<ReadPlan>> {
    let read = |document: &json::Document| {
        if document.objects.iter().any(|object| object.text("Node Type").is_some()) {
            Some(postgres::read_json(document))
        } else {
            document
                .objects
                .iter()
                .any(|object| object.text("OPERATOR").is_some())
                .then(|| oceanbase::read_json(document))
        }
    };
    let documents = json::find_documents(lines);
    ensure_few_operators(documents.len())?;
    documents.iter().filter_map(read).collect()
}

#[cfg(test)]
mod tests;
