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
pub mod signs;

use anyhow::{bail, ensure};
use serde::{Deserialize, Serialize};

use crate::{EngineId, PlanFacts, PlanNode};
use signs::Signs;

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
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Gap {
    Start,
    Middle,
    End,
    Nesting,
    /// The DOP of one exchange or more.
    Dop,
}

/// Recognises and reads the text or JSON of an EXPLAIN; of several, the first.
pub fn read_plan(text: &str) -> anyhow::Result<ReadPlan> {
    Ok(read_plans(text)?.swap_remove(0))
}

/// Every plan in the text: one at least.
pub fn read_plans(text: &str) -> anyhow::Result<Vec<ReadPlan>> {
    ensure!(text.len() as u64 <= MAX_PLAN_BYTES, "the text is over the limit of {} MiB", MAX_PLAN_BYTES >> 20);
    ensure!(!text.trim().is_empty(), "the text is empty: give the output of EXPLAIN");
    let from_views = oceanbase::read_views(text)?;
    if !from_views.is_empty() {
        return Ok(from_views);
    }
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
        "no plan found: expected the output of OceanBase's EXPLAIN or plan views, Oracle's DBMS_XPLAN or SQL Monitor \
         (as text), or PostgreSQL's EXPLAIN (as text or JSON)"
    )
}

fn ensure_few_operators(count: usize) -> anyhow::Result<()> {
    ensure!(count <= MAX_OPERATORS, "the text holds more than {MAX_OPERATORS} operators, the limit");
    Ok(())
}

fn read_tables(lines: &[String]) -> anyhow::Result<Vec<ReadPlan>> {
    let text = paste::unwrap_lines(&grid::with_closing_bars(lines), oceanbase::starts_detail).join("\n");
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
