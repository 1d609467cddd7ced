//! A chain's steps taken together: their totals, and the DOPs with which they meet one deadline.

use itertools::Itertools;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::{StatementConclusion, View};
use crate::findings::Code;
use crate::goal::{Goal, Objective};
use crate::job::{Form, Totals};
use crate::measurements::Conditions;
use crate::recommend::{Choice, Doubt};
use crate::schedule::{Frontier, Mode};

/// A deadline that holds less often than this leaves each step's verdict open.
const SURE_ENOUGH: f64 = 0.9;
/// Enough to tell sums apart that differ by a thousandth.
const FRONTIER_POINTS: usize = 5000;

/// The DOP that a job's deadline leaves to one of its steps.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Allotment {
    pub dop: u32,
    is_close: bool,
}

impl Allotment {
    pub(super) fn impose_on(self, choice: &mut Choice) {
        (choice.dop, choice.range) = (self.dop, [self.dop; 2]);
        // Which DOP is the fastest no longer matters.
        let of_the_times = choice.doubt.filter(|doubt| *doubt == Doubt::OneSample);
        choice.doubt = of_the_times.or(self.is_close.then_some(Doubt::CloseToDeadline));
    }
}

/// A chain's deadline is for all its steps together, so each by itself is judged by its speed.
pub fn goal_of_a_step(conditions: &Conditions, goal: Goal) -> Goal {
    if conditions.chain.is_some() && goal.deadline().is_some() { goal.with(Objective::Fastest) } else { goal }
}

/// Gives the steps the DOPs that meet the deadline with the fewest worker-seconds, and returns the chance that it
/// holds. Where no DOPs meet it, or a step has no advice, each keeps its fastest.
pub(super) fn share_deadline(steps: &mut [View], deadline: f64) -> Option<f64> {
    let advisable = |step: &View| step.choice().filter(|_| step.runs.error.is_none());
    let choices: Vec<Choice> = steps.iter().map(advisable).collect::<Option<_>>()?;
    let modes =
        choices.iter().map(|choice| choice.candidates().into_iter().map(Mode::from).collect_vec()).collect_vec();
    let Some(picks) = Frontier::new(&modes, FRONTIER_POINTS).cheapest_modes(deadline) else {
        return chance_to_hold(steps, &choices, &choices.iter().map(|choice| choice.dop).collect_vec(), deadline);
    };
    let dops = picks.iter().zip(&modes).map(|(pick, modes)| modes[*pick].dop).collect_vec();
    let chance = chance_to_hold(steps, &choices, &dops, deadline);
    for (step, dop) in steps.iter_mut().zip(dops) {
        step.allotment = Some(Allotment { dop, is_close: chance.is_none_or(|chance| chance < SURE_ENOUGH) });
    }
    chance
}

/// That one more run ends in time. A slow night slows every step, so their errors are taken to add up, not to cancel.
fn chance_to_hold(steps: &[View], choices: &[Choice], dops: &[u32], deadline: f64) -> Option<f64> {
    let (mut total, mut error, mut degrees_of_freedom) = (0.0, 0.0, 0);
    for ((step, choice), dop) in steps.iter().zip(choices).zip(dops) {
        let estimate = choice.estimate_at(*dop);
        let (squares, repeats) = scatter(step);
        total += estimate.seconds;
        if repeats > 0 {
            error += estimate.seconds * (squares / repeats as f64 + estimate.variance).sqrt();
            degrees_of_freedom = degrees_of_freedom.max(repeats);
        }
    }
    let distribution = StudentsT::new(0.0, (error / total).max(1e-9), degrees_of_freedom as f64).ok()?;
    Some(distribution.cdf((deadline / total).ln()))
}

/// The squared distances, in logarithms, of a step's runs from their DOP's mean, and how many runs repeat a DOP.
fn scatter(step: &View) -> (f64, usize) {
    step.runs.timed().fold((0.0, 0), |(squares, repeats), at| {
        let logs = step.samples(at).iter().map(|sample| sample.seconds.ln()).collect_vec();
        let mean = logs.iter().sum::<f64>() / logs.len() as f64;
        (squares + logs.iter().map(|log| (log - mean).powi(2)).sum::<f64>(), repeats + logs.len() - 1)
    })
}

impl StatementConclusion<'_> {
    /// A step that runs serially whatever is asked of it has one time for every DOP.
    fn seconds_at(&self, dop: u32) -> Option<f64> {
        let is_always_serial = self.runs.step.form == Form::Truncate
            || (self.runs.has_finding(Code::SerialPlan) && self.runs.dops.keys().eq([&1]));
        Some(self.point(if is_always_serial { 1 } else { dop })?.seconds)
    }

    pub fn today_dop(&self) -> Option<u32> {
        self.runs.production.today.map(|today| today.dop).or(self.runs.step.written_dop)
    }

    pub fn today_seconds(&self) -> Option<f64> {
        self.runs.production.today.map(|today| today.seconds).or_else(|| self.seconds_at(self.today_dop()?))
    }
}

/// The job's time at the advice, and its other sums. `None` unless every step has advice.
pub(super) fn totals(steps: &[StatementConclusion], goal: Goal, deadline_chance: Option<f64>) -> Option<(f64, Totals)> {
    let advice: Vec<_> = steps.iter().map(|step| step.advice.as_ref().ok()).collect::<Option<_>>()?;
    let advised = || advice.iter().map(|advice| advice.choice.advised());
    let seconds = advised().map(|estimate| estimate.seconds).sum();
    let totals = Totals {
        today_seconds: steps.iter().map(StatementConclusion::today_seconds).sum(),
        rule_seconds: steps
            .iter()
            .zip(&advice)
            .map(|(step, advice)| step.seconds_at(advice.rule_dop.unwrap_or(advice.choice.dop)))
            .sum(),
        least_seconds: advice.iter().map(|advice| advice.choice.least_time().seconds).sum(),
        worker_seconds: advised().map(|estimate| estimate.seconds * f64::from(estimate.workers)).sum(),
        peak_workers: advised().map(|estimate| estimate.workers).max()?,
        // The steps' sum was taken in another order when they were chosen.
        meets_deadline: goal.deadline().map(|deadline| seconds <= deadline * (1.0 + 1e-9)),
        deadline_chance,
    };
    Some((seconds, totals))
}
