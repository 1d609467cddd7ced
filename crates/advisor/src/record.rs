//! Plain data: a run as run.json holds it, with its samples, and its advice in words.
//!
//! Saved files must open in every later release: add fields with a default, and rename nothing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use pxtune_plan::profile::Profile;
use pxtune_plan::{Actor, Dfo, EngineId, Shape};

use crate::goal::{Goal, Objective};
use crate::job::{Chain, Form, Redistribution, Totals};
use crate::model::{Costs, Like, Today, WhatIf};

pub const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub format: u32,
    pub cores: u32,
    /// `None` where the run does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cores_from: Option<CoresFrom>,
    pub basis: Basis,
    pub clients: u32,
    pub machine: Machine,
    /// How many of the machine's cores the runs had; `None` for a server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cores_run_on: Option<u32>,
    pub target: TargetInfo,
    /// The server's host, port and database.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    /// RFC 3339.
    pub started: String,
    pub workload: String,
    /// `None` when no table holds TPC-H rows.
    pub scale: Option<f64>,
    pub seed: u64,
    #[serde(default)]
    pub goal: GoalName,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline_seconds: Option<f64>,
    pub tolerance_percent: f64,
    pub max_workers: Option<u32>,
    /// What `--like` was given, and the costs that it named.
    #[serde(default)]
    pub like: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub costs: Option<Costs>,
    #[serde(default)]
    pub grow: Option<f64>,
    pub io_latency_seconds: f64,
    /// Timings of a fixed loop, taken throughout the run, which show whether the machine itself was slower.
    pub calibration_seconds: Vec<f64>,
    pub interrupted: bool,
    /// What the reader must know to trust the figures, such as what a projection cannot see.
    pub caveats: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chain: Option<Chain>,
    /// A chain's time at the advice. It and `totals` are `None` unless every step has advice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub total_seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub totals: Option<Totals>,
    pub statements: Vec<Statement>,
    pub shapes: Vec<ShapeAdvice>,
    /// Projected from the same runs.
    pub other_cores: Vec<CoresAdvice>,
    /// Always modelled: at `costs`, or else at those of `--like oceanbase`.
    #[serde(default)]
    pub by_size: Vec<SizeAdvice>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Basis {
    Measured,
    /// Worked out from real runs: for other cores, larger tables, or a time that the user gave.
    Projected,
    /// The built-in engine's work, at a server's costs.
    Modelled,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum GoalName {
    #[default]
    Fastest,
    Balanced,
    Deadline,
}

/// Who says how many cores a run was for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CoresFrom {
    Machine,
    Server,
    /// `--cores`.
    Flag,
}

impl Run {
    pub fn basis_of(&self, statement: &Statement) -> Basis {
        statement.basis.unwrap_or(self.basis)
    }

    pub fn what_if(&self) -> WhatIf {
        let like = self.like.clone().zip(self.costs.clone()).map(|(name, costs)| Like { name, costs });
        WhatIf { like, grow: self.grow }
    }

    pub fn goal(&self) -> Goal {
        let objective = match (self.goal, self.deadline_seconds) {
            (_, Some(seconds)) => Objective::Deadline { seconds },
            (GoalName::Balanced, None) => Objective::Balanced,
            (GoalName::Fastest | GoalName::Deadline, None) => Objective::Fastest,
        };
        Goal { objective, tolerance_percent: self.tolerance_percent, max_workers: self.max_workers }
    }
}

impl Statement {
    pub fn touches_no_rows(&self) -> bool {
        let was_found =
            || self.findings.iter().any(|finding| finding.code.parse() == Ok(crate::findings::Code::NoRows));
        if self.form.counts_rows() { self.rows == Some(0) } else { was_found() }
    }

    pub fn advised_point(&self) -> Option<&Point> {
        let dop = self.advice.as_ref()?.dop;
        self.points.iter().find(|point| point.dop == dop)
    }
}

impl From<Objective> for GoalName {
    fn from(objective: Objective) -> Self {
        match objective {
            Objective::Fastest => Self::Fastest,
            Objective::Balanced => Self::Balanced,
            Objective::Deadline { .. } => Self::Deadline,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub usable_cores: u32,
    pub logical_cores: u32,
    pub physical_cores: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TargetInfo {
    pub engine: EngineId,
    pub version: String,
    /// The server's settings that bear on parallelism.
    pub settings: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Statement {
    pub name: String,
    pub sql: String,
    #[serde(default, skip_serializing_if = "Form::counts_rows")]
    pub form: Form,
    /// From `-- today:`, or else as its own hint has it; `None` where that is not known or was not timed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub today_dop: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub today_seconds: Option<f64>,
    pub shape: Option<Shape>,
    pub concurrent_dfos: Option<u32>,
    /// Only where it is not the run's: concurrent writes, and times scaled through `today`, are never measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub basis: Option<Basis>,
    /// The share of the cores that other processes held during its runs, where this machine ran them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub other_load: Option<f64>,
    /// From `-- today:`. The points are scaled through it, unless a finding says otherwise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub today: Option<Today>,
    /// Rows returned or affected.
    pub rows: Option<u64>,
    /// The EXPLAIN text and its DFOs, at the advised DOP where that is parallel, else at the DOP nearest the cores.
    pub plan: String,
    pub dfos: Vec<Dfo>,
    /// How the work falls to those DFOs, where the target records it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub work: Option<WorkShares>,
    pub points: Vec<Point>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<Advice>,
    /// Most important first.
    pub findings: Vec<WordedFinding>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// Shares of all CPU time at one DOP, on the run's basis.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WorkShares {
    pub dop: u32,
    pub coordinator: f64,
    /// By the DFO's id.
    pub dfos: BTreeMap<usize, f64>,
}

impl WorkShares {
    /// `None` where there was no work. An actor may appear more than once.
    pub fn of(dop: u32, cpu_seconds: &[(Actor, f64)]) -> Option<Self> {
        let total: f64 = cpu_seconds.iter().map(|(_, seconds)| seconds).sum();
        let mut shares = Self { dop, coordinator: 0.0, dfos: BTreeMap::new() };
        for (actor, seconds) in cpu_seconds {
            match actor {
                Actor::Coordinator => shares.coordinator += seconds / total,
                Actor::Dfo(id) => *shares.dfos.entry(*id).or_default() += seconds / total,
            }
        }
        (total > 0.0).then_some(shares)
    }

    pub fn largest(&self) -> (Actor, f64) {
        let dfos = self.dfos.iter().map(|(id, share)| (Actor::Dfo(*id), *share));
        dfos.fold((Actor::Coordinator, self.coordinator), |most, next| if next.1 > most.1 { next } else { most })
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub dop: u32,
    pub planned_dop: Option<u32>,
    pub actual_dop: Option<u32>,
    pub workers: u32,
    pub parallel_write: Option<bool>,
    /// On the run's basis, as are `seconds`, `low` and `high`.
    pub samples: Vec<f64>,
    pub seconds: f64,
    pub low: f64,
    pub high: f64,
    /// What a real machine is likely to take, with the crowding of many cores and any calibration's error.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub likely: Option<[f64; 2]>,
    /// Of all its threads together; `None` where the target does not tell.
    #[serde(default)]
    pub cpu_seconds: Option<f64>,
    /// The wall clock of each sample, and their estimate.
    pub measured_samples: Vec<f64>,
    pub measured_seconds: f64,
    /// With several clients: statements a second, and the 95th percentile of their latency.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub throughput: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub p95_seconds: Option<f64>,
    /// Where the workers' time went, on the run's basis.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_split: Option<TimeSplit>,
    /// A typical run as it was measured; saved for the advised DOP only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
}

/// Seconds summed over all workers and the coordinator.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct TimeSplit {
    pub working: f64,
    pub send_blocked: f64,
    pub waiting_for_input: f64,
    pub waiting_for_storage: f64,
    pub waiting_for_core: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Clear,
    Inconclusive,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Advice {
    /// What the goal picks.
    pub dop: u32,
    /// `None` in a run that was saved without them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fastest_dop: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub balanced_dop: Option<u32>,
    /// What the goal picks at the far end of each `likely` range, where that is lower than `dop`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub likely_dop: Option<u32>,
    /// The lowest and highest DOP that tie with the best.
    pub range: [u32; 2],
    /// `None` where the shape is not known, as for a command.
    pub rule_dop: Option<u32>,
    pub verdict: Verdict,
    pub hint: String,
    pub reason: String,
    /// Against DOP 1, where that was run.
    pub speedup: Option<f64>,
    pub workers: u32,
    /// How much longer the rule DOP takes than the advice, as a fraction; `None` when it was not run.
    pub rule_loss: Option<f64>,
    /// What limits further scaling.
    pub limit: String,
    /// Other ways to apply the advice, as text to review.
    pub apply: Vec<Remedy>,
    /// Table-level hints that tie with the advice on fewer workers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub per_table: Option<PerTable>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redistribution: Option<Redistribution>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Remedy {
    pub title: String,
    pub sql: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PerTable {
    pub hint: String,
    pub workers: u32,
    pub seconds: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WordedFinding {
    /// Text, so that a run with a code from a later release still opens.
    pub code: String,
    pub message: String,
    /// Statements or hints to paste, in the engine's own syntax.
    #[serde(default)]
    pub fix: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
}

/// The very figures that a finding's message speaks of, to be drawn beside it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Evidence {
    /// The rows that each worker of a DFO or plan node got.
    Rows {
        dop: u32,
        of: String,
        by_worker: Vec<f64>,
    },
    /// The seconds for which each worked.
    Seconds {
        dop: u32,
        of: String,
        by_worker: Vec<f64>,
    },
    Blocked {
        dop: u32,
        producer: String,
        consumer: String,
        blocked_share: f64,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ShapeAdvice {
    pub shape: Shape,
    pub dop: u32,
    pub rule_dop: u32,
    /// The worst loss against their own best among the shape's statements, as a fraction, at `dop` and at `rule_dop`.
    pub worst_loss: f64,
    pub rule_worst_loss: Option<f64>,
    /// This and the rest are `None` in a run that was saved without them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fastest_dop: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub balanced_dop: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// Of `dop`, `balanced_dop` and `rule_dop`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub price: Option<Price>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub balanced_price: Option<Price>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule_price: Option<Price>,
}

/// A DOP's time and workers as multiples of the fastest DOP's, for a shape's typical statement.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Price {
    pub time: f64,
    pub workers: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CoresAdvice {
    pub cores: u32,
    /// Never `measured`.
    #[serde(default = "projected")]
    pub basis: Basis,
    pub shapes: Vec<ShapeAdvice>,
}

fn projected() -> Basis {
    Basis::Projected
}

/// A shape's DOPs for statements that take `serial_seconds` at DOP 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SizeAdvice {
    pub shape: Shape,
    pub serial_seconds: f64,
    /// The fastest.
    pub dop: u32,
    pub balanced_dop: u32,
}
