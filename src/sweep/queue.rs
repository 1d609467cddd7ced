//! Which runs a statement needs next.

use std::collections::VecDeque;

use itertools::Itertools;
use pxtune_advisor::conclude::View;
use pxtune_advisor::goal::Objective;
use pxtune_advisor::measurements::StatementRuns;
use pxtune_advisor::recommend::{Choice, Doubt};
use pxtune_advisor::record::Basis;
use pxtune_advisor::search::next_dop;
use rand::seq::SliceRandom;

use super::Settings;
use super::runner::Runner;
use crate::targets::Failure;
use crate::workload::NamedStatement;

/// How many rounds a statement gets, and when its advice is steady enough to stop.
struct Pace {
    /// Rounds over all DOPs: however slow they are, and while they are quick.
    fewest_full_rounds: u32,
    most_full_rounds: u32,
    /// In one sitting, however close the contest.
    most_rounds: u32,
    is_steady: fn(&Choice) -> bool,
}

const MEASURED: Pace = Pace {
    fewest_full_rounds: 3,
    most_full_rounds: 5,
    most_rounds: 40,
    is_steady: |choice| choice.chance_within_a_step >= 0.97,
};
/// Pooled runs soon rule most DOPs out, and can then settle the very DOP among the rest.
const PROJECTED: Pace = Pace {
    fewest_full_rounds: 2,
    most_full_rounds: 3,
    most_rounds: 100,
    is_steady: |choice| choice.chance_to_stay >= 0.98,
};
/// Counts of rows hardly differ from run to run.
const MODELLED: Pace = Pace { fewest_full_rounds: 2, most_full_rounds: 2, most_rounds: 0, is_steady: |_| true };
/// No advice counts as settled before this round.
const ROUNDS_TO_SETTLE: u32 = 5;
/// The DOPs that an adaptive sweep repeats at a time.
const FINALISTS: usize = 3;
/// An adaptive search's samples are too far apart in time to be paired, so they share this round.
const SEARCH_ROUND: u32 = 0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Runs without which there is no advice worth the name.
    Required,
    /// Further rounds for the DOPs in question, while there is time.
    Extra,
}

#[derive(Debug, Clone, Copy)]
pub struct QueuedRun {
    pub dop: u32,
    pub round: u32,
    pub purpose: RunPurpose,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunPurpose {
    WarmUp,
    Search,
    Round,
}

/// A statement on its way through the sweep.
pub struct RunQueue<'w> {
    pub statement: &'w NamedStatement,
    pub waiting: VecDeque<QueuedRun>,
    /// The highest DOP that was planned in place of a higher one.
    planned_ceiling: Option<u32>,
    pace: &'static Pace,
    /// Those of earlier sittings.
    rounds_before: u32,
    /// In this sitting, as is `seconds_spent`.
    pub runs_done: usize,
    pub seconds_spent: f64,
}

/// What an adaptive sweep may spend when no budget is given: a third of five full rounds and their warm-up.
fn adaptive_runs(dops: usize) -> usize {
    (2 * dops).max(10)
}

/// In words, how often a statement would run in a sweep of so many DOPs.
pub fn planned_runs(dops: usize, runs: Option<u32>, adaptive: bool) -> String {
    let in_full = |rounds: u32| dops * (1 + rounds as usize);
    match (runs, adaptive) {
        (Some(rounds), _) => format!("up to {} runs: a warm-up and {rounds} more at each DOP", in_full(rounds)),
        (None, true) => format!("up to {} runs, or as many as --budget allows", adaptive_runs(dops)),
        (None, false) => {
            format!(
                "{} runs, and more while time allows and the answer is in question",
                in_full(MEASURED.fewest_full_rounds)
            )
        }
    }
}

impl<'w> RunQueue<'w> {
    /// Plans the statement at every DOP.
    pub fn open(statement: &'w NamedStatement, runner: &mut Runner) -> Result<Self, Failure> {
        Ok(Self {
            statement,
            waiting: VecDeque::new(),
            planned_ceiling: runner.plan_dops(statement)?,
            pace: match runner.view(statement).machinery.basis {
                Basis::Measured => &MEASURED,
                Basis::Projected => &PROJECTED,
                Basis::Modelled => &MODELLED,
            },
            rounds_before: runner.runs(statement).last_round(),
            runs_done: 0,
            seconds_spent: 0.0,
        })
    }

    /// Queues the next batch of runs, if there is one. Full rounds beyond the fewest go on for up to `spare_seconds`.
    pub fn refill(&mut self, effort: Effort, spare_seconds: f64, runner: &mut Runner) -> Result<(), Failure> {
        runner.add_ceiling(self.statement, self.planned_ceiling)?;
        let (settings, runs) = (runner.settings, runner.runs(self.statement));
        if settings.adaptive
            && let Some(dop) = next_probe(&runner.view(self.statement), settings)
        {
            if runs.dops[&dop].check.is_none() || self.runs_done == 0 {
                self.push(RunPurpose::WarmUp, SEARCH_ROUND, dop);
            }
            self.push(RunPurpose::Search, SEARCH_ROUND, dop);
            return Ok(());
        }
        if !settings.adaptive && self.queue_warm_ups(runs, settings) {
            return Ok(());
        }
        let full_rounds =
            if self.seconds_spent < spare_seconds { self.pace.most_full_rounds } else { self.pace.fewest_full_rounds };
        let mut dops = match (effort, settings.runs) {
            (Effort::Required, Some(rounds)) => short_of(runs, rounds, settings),
            (Effort::Required, None) if settings.adaptive => self.finalists(&runner.view(self.statement), settings),
            (Effort::Required, None) => short_of(runs, full_rounds, settings),
            (Effort::Extra, _) => self.in_question(&runner.view(self.statement)),
        };
        // After many rounds, one more changes too little to be worth judging them all again.
        let rounds = if effort == Effort::Extra { (self.rounds_done(runs) / 8).max(1) } else { 1 };
        for round in (runs.last_round() + 1..).take(rounds as usize) {
            dops.shuffle(&mut runner.random);
            // A resumed sweep starts cold, and must find the result that it left.
            if let Some(&first) = dops.first().filter(|_| self.runs_done == 0 && self.waiting.is_empty()) {
                self.push(RunPurpose::WarmUp, round, first);
            }
            for &dop in &dops {
                self.push(RunPurpose::Round, round, dop);
            }
        }
        Ok(())
    }

    fn push(&mut self, purpose: RunPurpose, round: u32, dop: u32) {
        self.waiting.push_back(QueuedRun { dop, round, purpose });
    }

    /// Returns whether any DOP still needed one.
    fn queue_warm_ups(&mut self, runs: &StatementRuns, settings: &Settings) -> bool {
        let mut unchecked = runs.dops.values().filter(|at| at.check.is_none()).map(|at| at.dop).collect_vec();
        if settings.budget.is_some() {
            // The budget may end at any run, so the likeliest DOPs go first, and each is timed as soon as it is warm.
            unchecked.sort_by_key(|dop| dop.abs_diff(settings.cores));
        }
        let round = runs.last_round() + 1;
        for &dop in &unchecked {
            self.push(RunPurpose::WarmUp, round, dop);
            if settings.budget.is_some() {
                self.push(RunPurpose::Round, round, dop);
            }
        }
        !unchecked.is_empty()
    }

    fn rounds_done(&self, runs: &StatementRuns) -> u32 {
        runs.last_round().saturating_sub(self.rounds_before)
    }

    fn in_question(&self, view: &View) -> Vec<u32> {
        if self.rounds_done(view.runs) >= self.pace.most_rounds {
            return Vec::new();
        }
        let is_unsettled = |choice: &Choice| match choice.doubt {
            Some(Doubt::NoRows) => false,
            Some(doubt) if doubt.needs_more_runs() => true,
            _ => !(self.pace.is_steady)(choice) || view.runs.last_round() < ROUNDS_TO_SETTLE,
        };
        let open = view.choice().filter(|choice| choice.estimates.len() > 1).filter(is_unsettled);
        open.map(|choice| choice.in_question).unwrap_or_default()
    }

    fn finalists(&self, view: &View, settings: &Settings) -> Vec<u32> {
        let is_open = |choice: &Choice| choice.doubt.is_some_and(Doubt::needs_more_runs);
        let open = view.choice().filter(is_open).filter(|_| self.rounds_done(view.runs) < MEASURED.most_rounds);
        let runs_left = if settings.budget.is_some() {
            usize::MAX
        } else {
            adaptive_runs(view.runs.dops.len()).saturating_sub(self.runs_done)
        };
        let dops = open.into_iter().flat_map(|choice| choice.in_question).take(runs_left.min(FINALISTS)).collect_vec();
        if dops.len() > 1 { dops } else { Vec::new() }
    }

    /// The runs that it still needs before any extra round.
    pub fn runs_left(&self, runner: &Runner) -> usize {
        let (settings, runs) = (runner.settings, runner.runs(self.statement));
        let rounds = settings.runs.unwrap_or(self.pace.fewest_full_rounds) as usize;
        match settings.runs {
            _ if runs.error.is_some() => 0,
            None if settings.adaptive => adaptive_runs(runs.dops.len()).saturating_sub(self.runs_done),
            _ => runs
                .dops
                .values()
                .map(|at| usize::from(at.check.is_none()) + rounds.saturating_sub(at.runs.len()))
                .sum(),
        }
    }
}

/// The rule DOP, then both ends of the list, then whatever the search asks for.
fn next_probe(view: &View, settings: &Settings) -> Option<u32> {
    let runs = view.runs;
    let allowed = runs.dops.values().filter(|at| view.may_be_advised(at)).map(|at| at.dop).collect_vec();
    let is_untimed = |dop: &u32| runs.dops[dop].runs.is_empty();
    let rule_dop = runs.typical_plan.as_ref()?.facts.shape.map(|shape| shape.rule_dop(settings.cores));
    let openings = [rule_dop.filter(|dop| allowed.contains(dop)), allowed.last().copied(), allowed.first().copied()];
    if let Some(dop) = openings.into_iter().flatten().find(is_untimed) {
        return Some(dop);
    }
    let choice = view.choice()?;
    if view.goal.objective != Objective::Fastest {
        // The search only looks for the fastest DOP, so another goal's answer is found by walking towards it.
        let position = allowed.partition_point(|dop| *dop < choice.dop);
        let mut beside = allowed.iter().copied().take(position + 2).skip(position.saturating_sub(1));
        if let Some(dop) = beside.find(is_untimed) {
            return Some(dop);
        }
    }
    let timed = choice.estimates.iter().map(|estimate| (estimate.dop, estimate.seconds)).collect_vec();
    let wanted = next_dop(&timed, Some(settings.cores), &view.goal)?;
    let is_in_same_gap = |dop: &u32| timed.iter().all(|(timed, _)| (timed < dop) == (*timed < wanted));
    let nearest =
        allowed.iter().copied().filter(is_untimed).filter(is_in_same_gap).min_by_key(|dop| dop.abs_diff(wanted));
    // Where the list has nothing near the search's wish, the advice's own neighbours are what could still beat it.
    let mut neighbours =
        allowed.iter().copied().tuple_windows().filter_map(|(low, high)| {
            if high == choice.dop { Some(low) } else { (low == choice.best).then_some(high) }
        });
    nearest.or_else(|| neighbours.find(is_untimed))
}

/// The DOPs with fewer samples than `rounds`, but for those that an adaptive sweep has passed over.
fn short_of(runs: &StatementRuns, rounds: u32, settings: &Settings) -> Vec<u32> {
    let wanted = usize::from(settings.adaptive)..rounds as usize;
    runs.dops.values().filter(|at| wanted.contains(&at.runs.len())).map(|at| at.dop).collect()
}
