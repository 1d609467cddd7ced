//! Which runs a statement needs next.

use std::collections::VecDeque;

use itertools::Itertools;
use pxtune_advisor::conclude::View;
use pxtune_advisor::measurements::StatementRuns;
use pxtune_advisor::search::next_dop;
use rand::seq::SliceRandom;

use super::Settings;
use super::runner::Runner;
use crate::targets::Failure;
use crate::workload::NamedStatement;

/// Rounds over all DOPs.
const FEWEST_FULL_ROUNDS: u32 = 3;
const MOST_FULL_ROUNDS: u32 = 5;
/// No DOP gets more runs than this, however close the contest.
const MOST_ROUNDS: u32 = 40;
/// The DOPs that an adaptive sweep repeats at a time.
const FINALISTS: usize = 3;
/// An adaptive search's samples are too far apart in time to be paired, so they share this round.
pub const SEARCH_ROUND: u32 = 0;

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
    pub purpose: RunPurpose,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunPurpose {
    WarmUp,
    Search,
    Round(u32),
}

/// A statement on its way through the sweep.
pub struct RunQueue<'w> {
    pub statement: &'w NamedStatement,
    pub waiting: VecDeque<QueuedRun>,
    /// The highest DOP that was planned in place of a higher one.
    planned_ceiling: Option<u32>,
    rounds: u32,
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
            format!("{} runs, and more while time allows and the answer is in question", in_full(FEWEST_FULL_ROUNDS))
        }
    }
}

impl<'w> RunQueue<'w> {
    /// Plans the statement at every DOP.
    pub fn open(statement: &'w NamedStatement, runner: &mut Runner) -> Result<Self, Failure> {
        let planned_ceiling = runner.plan_dops(statement)?;
        Ok(Self { statement, waiting: VecDeque::new(), planned_ceiling, rounds: 0, runs_done: 0, seconds_spent: 0.0 })
    }

    /// Queues the next batch of runs, if there is one. Full rounds beyond the fewest go on for up to `spare_seconds`.
    pub fn refill(&mut self, effort: Effort, spare_seconds: f64, runner: &mut Runner) -> Result<(), Failure> {
        runner.add_ceiling(self.statement, self.planned_ceiling)?;
        let (settings, runs) = (runner.settings, runner.runs(self.statement));
        let warm_up = |dop| QueuedRun { dop, purpose: RunPurpose::WarmUp };
        if self.runs_done == 0 {
            // The serial run sets the expected result, even when DOP 1 is not swept.
            self.waiting.push_back(warm_up(1));
            return Ok(());
        }
        if settings.adaptive
            && let Some(dop) = next_probe(&runner.view(self.statement), settings)
        {
            self.waiting.extend(runs.dops[&dop].check.is_none().then(|| warm_up(dop)));
            self.waiting.push_back(QueuedRun { dop, purpose: RunPurpose::Search });
            return Ok(());
        }
        let unchecked = runs.dops.values().filter(|at| at.check.is_none() && !settings.adaptive);
        self.waiting.extend(unchecked.map(|at| warm_up(at.dop)));
        if !self.waiting.is_empty() {
            return Ok(());
        }
        let mut dops = match (effort, settings.runs) {
            (Effort::Required, Some(rounds)) => short_of(runs, rounds, settings),
            (Effort::Required, None) if settings.adaptive => self.finalists(&runner.view(self.statement), settings),
            (Effort::Required, None) if self.seconds_spent < spare_seconds => {
                short_of(runs, MOST_FULL_ROUNDS, settings)
            }
            (Effort::Required, None) => short_of(runs, FEWEST_FULL_ROUNDS, settings),
            (Effort::Extra, _) => self.in_question(&runner.view(self.statement)),
        };
        dops.shuffle(&mut runner.random);
        self.rounds += u32::from(!dops.is_empty());
        self.waiting.extend(dops.into_iter().map(|dop| QueuedRun { dop, purpose: RunPurpose::Round(self.rounds) }));
        Ok(())
    }

    fn in_question(&self, view: &View) -> Vec<u32> {
        let open = view.choice().filter(|choice| choice.estimates.len() > 1 && self.rounds < MOST_ROUNDS);
        let unsettled =
            open.filter(|choice| choice.doubt.is_some() || !choice.steady || self.rounds < MOST_FULL_ROUNDS);
        unsettled.map(|choice| choice.in_question).unwrap_or_default()
    }

    fn finalists(&self, view: &View, settings: &Settings) -> Vec<u32> {
        let open = view.choice().filter(|choice| choice.doubt.is_some() && self.rounds < MOST_ROUNDS);
        let runs_left = if settings.budget.is_some() {
            usize::MAX
        } else {
            adaptive_runs(view.runs.dops.len()).saturating_sub(self.runs_done)
        };
        let dops = open.into_iter().flat_map(|choice| choice.in_question).take(runs_left.min(FINALISTS)).collect_vec();
        if dops.len() > 1 { dops } else { Vec::new() }
    }

    /// How much of its required runs the statement has had.
    pub fn share_done(&self, runner: &Runner) -> f64 {
        let runs = runner.runs(self.statement);
        let expected = match runner.settings.runs {
            _ if runs.error.is_some() => return 1.0,
            None if runner.settings.adaptive => adaptive_runs(runs.dops.len()),
            rounds => runs.dops.len() * (1 + rounds.unwrap_or(FEWEST_FULL_ROUNDS) as usize),
        };
        (self.runs_done as f64 / expected.max(1) as f64).min(1.0)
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
    let timed = choice.estimates.iter().map(|estimate| (estimate.dop, estimate.seconds)).collect_vec();
    let wanted = next_dop(&timed, Some(settings.cores), &settings.goal)?;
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
