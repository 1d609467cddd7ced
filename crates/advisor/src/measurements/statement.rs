//! One statement's plans, checks and runs.

use std::collections::BTreeMap;

use pxtune_plan::Actor;

use super::{Check, ContestAim, Planned, Timing};
use crate::findings::{Code, Finding};
use crate::job::{HotKey, StepFacts};
use crate::model::Production;
use crate::record::Remedy;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct StatementRuns {
    pub name: String,
    pub step: StepFacts,
    pub sql: String,
    pub writes: bool,
    pub production: Production,
    /// `None` until the statement is planned.
    pub typical_plan: Option<Planned>,
    /// In the tables that it reads, where the engine knows them exactly.
    pub table_rows: Option<u64>,
    /// The first checked run and its DOP. Every other run must give the same result.
    pub first_check: Option<(u32, Check)>,
    /// The DOPs that are in the sweep.
    pub dops: BTreeMap<u32, AtDop>,
    /// The DOPs that left it by passing the time limit, with that limit in seconds.
    pub timed_out: BTreeMap<u32, f64>,
    /// The runs that those DOPs had finished before. They are no samples: without the slow run they would look too fast.
    pub runs_before_timeouts: Vec<Timing>,
    /// The DOPs that left it because this machine cannot hold their threads, with the cause.
    pub too_wide: BTreeMap<u32, String>,
    /// The DOPs that left it because a command failed at them.
    pub failed: BTreeMap<u32, FailedDop>,
    pub contests: Vec<Contest>,
    /// By the DFO that gets the rows.
    pub hot_keys: BTreeMap<Actor, HotKey>,
    /// The core-seconds that passed during its runs, and those of them that other processes took.
    pub core_seconds: f64,
    pub taken_by_others: f64,
    /// What the target and the sweep noticed on the way.
    pub findings: Vec<Finding>,
    pub error: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct AtDop {
    pub dop: u32,
    pub plan: Planned,
    /// Other ways than the hint to apply this DOP.
    pub remedies: Vec<Remedy>,
    pub check: Option<Check>,
    pub runs: Vec<Timing>,
    pub empty_runs: Vec<Timing>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct FailedDop {
    pub cause: String,
    /// The runs that it had finished before.
    pub runs: Vec<Timing>,
}

/// Other hints, timed against a plain DOP in paired rounds.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Contest {
    pub dop: u32,
    pub hint: String,
    pub workers: u32,
    pub aim: ContestAim,
    pub plain: Vec<Timing>,
    pub hinted: Vec<Timing>,
}

impl AtDop {
    pub fn actual_dop(&self) -> Option<u32> {
        self.check.as_ref()?.actual_dop
    }

    /// The DOP that the statement gets when it asks for this one, as far as is known.
    pub fn obtained(&self) -> u32 {
        self.actual_dop().or(self.plan.granted_dop).or(self.plan.facts.max_dop).unwrap_or(self.dop)
    }

    pub fn is_granted(&self) -> bool {
        self.obtained() >= self.dop
    }

    /// The most that it holds at once. A serial plan counts as one, and without a plan the DOP stands for them.
    pub fn workers(&self) -> u32 {
        let facts = &self.plan.facts;
        facts.peak_workers.unwrap_or(if facts.max_dop.is_none() { self.dop } else { 1 }).max(1)
    }

    fn busy_workers(&self) -> Option<&[usize]> {
        self.check.as_ref()?.busy_workers.as_deref()
    }
}

impl StatementRuns {
    pub(super) fn add_check(&mut self, dop: u32, check: Check) {
        self.first_check.get_or_insert_with(|| (dop, check.clone()));
        if let Some(at) = self.dops.get_mut(&dop) {
            at.check = Some(check);
        }
    }

    pub(super) fn time_out(&mut self, dop: u32, limit_seconds: f64) {
        self.runs_before_timeouts.extend(self.dops.remove(&dop).into_iter().flat_map(|at| at.runs));
        self.timed_out.insert(dop, limit_seconds);
    }

    /// A higher DOP needs more threads still, so it leaves too.
    pub(super) fn give_up_from(&mut self, dop: u32, cause: &str) {
        self.too_wide.extend(self.dops.split_off(&dop).into_keys().chain([dop]).map(|dop| (dop, cause.to_owned())));
    }

    pub(super) fn fail_at(&mut self, dop: u32, cause: String) {
        let runs = self.dops.remove(&dop).map(|at| at.runs).unwrap_or_default();
        self.failed.insert(dop, FailedDop { cause, runs });
    }

    pub(super) fn forget_failures(&mut self) {
        self.error = None;
        self.failed.clear();
    }

    pub fn has_left(&self, dop: u32) -> bool {
        self.timed_out.contains_key(&dop) || self.too_wide.contains_key(&dop) || self.failed.contains_key(&dop)
    }

    /// The share of the cores that other processes held.
    pub fn other_load(&self) -> Option<f64> {
        // The system counts in ticks of 10 ms, so less than a few of them is no evidence.
        const UNCERTAIN_SECONDS: f64 = 0.04;
        (self.core_seconds > 0.0)
            .then(|| ((self.taken_by_others - UNCERTAIN_SECONDS) / self.core_seconds).clamp(0.0, 1.0))
    }

    /// The latest round that has a run; 0 before the first.
    pub fn last_round(&self) -> u32 {
        self.dops.values().flat_map(|at| &at.runs).map(|run| run.round).max().unwrap_or(0)
    }

    /// Returned or written.
    pub fn rows(&self) -> Option<u64> {
        self.first_check.as_ref().and_then(|(_, check)| check.rows)
    }

    pub fn touches_no_rows(&self) -> bool {
        if self.step.form.counts_rows() { self.rows() == Some(0) } else { self.table_rows == Some(0) }
    }

    pub fn has_finding(&self, code: Code) -> bool {
        self.findings.iter().any(|finding| finding.code() == code)
    }

    /// Whether some DOP left the sweep, or never joined it, because the statement cannot run at it.
    pub fn has_ruled_out_dops(&self) -> bool {
        !self.timed_out.is_empty() || self.has_finding(Code::SerialPlan) || self.has_finding(Code::WorkerBudget)
    }

    /// The DOPs that have samples, in rising order.
    pub fn timed(&self) -> impl Iterator<Item = &AtDop> {
        self.dops.values().filter(|at| !at.runs.is_empty())
    }

    /// Whether a lower DOP keeps just as many workers busy, as when there are few partitions.
    pub fn only_adds_idle_workers(&self, at: &AtDop) -> bool {
        let busy = at.busy_workers();
        busy.is_some() && self.timed().any(|lower| lower.dop < at.dop && lower.busy_workers() == busy)
    }
}
