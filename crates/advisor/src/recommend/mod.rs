//! The DOP that a goal picks from the estimates, and how sure that is.

mod plausible;
#[cfg(test)]
mod tests;

use itertools::Itertools;

use super::statistics::{Estimate, Estimates, Series, critical_value, estimate};
use crate::goal::{Candidate, Goal, Objective, Pick};
use crate::record::Verdict;

pub const CONFIDENCE: f64 = 0.9;
/// Under five runs, the probability leans on the assumed curves, and is too hopeful for a statement that follows none.
pub const CONFIDENCE_FROM_FEW_RUNS: f64 = 0.95;
/// How often a statement that gains nothing may be told, as `clear`, to run in parallel.
const FALSE_GAIN_RATE: f64 = 0.0005;
/// A speed-up that needs no proof, however little is known of the noise.
const UNMISTAKABLE_GAIN: f64 = 5.0;
/// A DOP is in question while it has this chance of being the answer or the best.
const IN_QUESTION: f64 = 0.03;

/// Why a verdict is `inconclusive`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    /// There was nothing to compare it with.
    OneDop,
    /// Too few runs were repeated to learn the noise.
    OneSample,
    /// Another DOP may be much faster. About `runs` runs a DOP would tell.
    Noise {
        runs: u32,
    },
    /// The gain over DOP 1 may be noise.
    GainUnproven {
        runs: u32,
    },
    /// This DOP was faster until one of its runs timed out.
    Stalled {
        dop: u32,
    },
    /// A command was faster at this DOP, and then failed at it.
    FasterUntilFailure {
        dop: u32,
    },
    NoRows,
    /// Others changed the tables between runs.
    RowsChanged,
    /// The advice is the highest DOP that was timed, and the cores call for higher ones.
    HigherDopsNotSwept,
    /// Others held the cores, which makes parallelism look worse than it is.
    BusyMachine,
    /// The time's interval holds the deadline.
    CloseToDeadline,
    /// The calibration's error, which no number of runs would remove, leaves it open.
    ModelError,
}

impl Doubt {
    /// Whether more runs of the same kind would lift it.
    pub fn needs_more_runs(self) -> bool {
        matches!(self, Self::OneSample | Self::Noise { .. } | Self::GainUnproven { .. } | Self::CloseToDeadline)
    }
}

#[derive(Debug, Clone)]
pub struct Choice {
    /// What the goal picks.
    pub dop: u32,
    pub fastest_dop: u32,
    pub balanced_dop: u32,
    /// The DOP with the least estimated time.
    pub best: u32,
    /// The lowest and highest of the DOPs around the advice that are not shown to lose more than the tolerance.
    pub range: [u32; 2],
    /// The probability that `dop` loses less than the goal's allowed loss against the truly best.
    pub confidence: f64,
    pub doubt: Option<Doubt>,
    /// The probability that further runs would leave the advice as it is, and that they would move it a step at most.
    pub chance_to_stay: f64,
    pub chance_within_a_step: f64,
    /// The DOPs whose further runs would matter, the most telling first.
    pub in_question: Vec<u32>,
    pub estimates: Vec<Estimate>,
    /// Draws of the true times that the estimates leave plausible.
    pub(crate) plausible: Vec<Vec<Candidate>>,
}

impl Choice {
    pub fn verdict(&self) -> Verdict {
        if self.doubt.is_none() { Verdict::Clear } else { Verdict::Inconclusive }
    }

    pub fn advised(&self) -> &Estimate {
        self.estimate_at(self.dop)
    }

    pub fn least_time(&self) -> &Estimate {
        self.estimate_at(self.best)
    }

    /// `dop` is one of the estimates'.
    pub fn estimate_at(&self, dop: u32) -> &Estimate {
        &self.estimates[self.estimates.partition_point(|estimate| estimate.dop < dop)]
    }

    pub fn candidates(&self) -> Vec<Candidate> {
        candidates(&self.estimates)
    }

    /// The confidence that makes this advice `clear`.
    pub fn needed_confidence(&self) -> f64 {
        needed_confidence(self.advised())
    }
}

fn needed_confidence(advised: &Estimate) -> f64 {
    if advised.runs < 5 { CONFIDENCE_FROM_FEW_RUNS } else { CONFIDENCE }
}

fn candidates(estimates: &[Estimate]) -> Vec<Candidate> {
    estimates.iter().map(|&Estimate { dop, workers, seconds, .. }| Candidate { dop, workers, seconds }).collect()
}

/// `series` is in rising DOP order and not empty.
pub fn choose(series: &[Series], goal: &Goal) -> Choice {
    choose_among(&estimate(series), goal)
}

/// What the goal makes of one set of times.
struct Judged {
    pick: Pick,
    /// What each candidate costs against the best.
    ratios: Vec<f64>,
}

impl Judged {
    fn new(candidates: &[Candidate], goal: &Goal) -> Self {
        let yardstick = goal.yardstick(candidates);
        Self { pick: goal.pick(candidates), ratios: candidates.iter().map(|one| yardstick.ratio(one)).collect() }
    }
}

/// The choice rests on the estimates alone, so that a reader can check it. Their uncertainty only sets the verdict.
pub fn choose_among(estimates: &Estimates, goal: &Goal) -> Choice {
    let candidates = candidates(&estimates.by_dop);
    let estimated = Judged::new(&candidates, goal);
    let Pick { answer, best } = estimated.pick;

    let with_times =
        |times: Vec<f64>| candidates.iter().zip(times).map(|(one, seconds)| Candidate { seconds, ..*one }).collect();
    let plausible: Vec<Vec<Candidate>> = plausible::plausible_times(&estimates.by_dop, estimates.degrees_of_freedom)
        .into_iter()
        .map(with_times)
        .collect();
    let draws = plausible.iter().map(|draw| Judged::new(draw, goal)).collect_vec();
    let chance = |holds: &dyn Fn(&Judged) -> bool| {
        draws.iter().filter(|draw| holds(draw)).count() as f64 / draws.len().max(1) as f64
    };
    let chance_within = |index: usize, loss: f64| chance(&|draw| draw.ratios[index] <= 1.0 + loss);
    let confidence = chance_within(answer, goal.allowed_loss());
    let doubt = doubt(estimates, &estimated, confidence, goal);

    let ties = |index: &usize| {
        let ratio = estimated.ratios[*index];
        // However noisy the runs, a DOP that was seen to lose twice the allowed loss is not called a tie.
        let may_tie =
            ratio <= 1.0 + 2.0 * goal.allowed_loss() && chance_within(*index, goal.tolerance()) > 1.0 - CONFIDENCE;
        ratio <= goal.good_enough(1.0) || may_tie
    };
    let range = [(0..answer).rev().take_while(ties).last(), (answer + 1..candidates.len()).take_while(ties).last()];

    let is_needed = |index: usize| {
        index == answer || index == best || index == 0 && matches!(doubt, Some(Doubt::GainUnproven { .. }))
    };
    let importance = |index: usize| {
        if is_needed(index) { 2.0 } else { chance(&|draw| draw.pick.answer == index || draw.pick.best == index) }
    };
    let ranked = (0..candidates.len()).map(|index| (importance(index), index));
    let ranked =
        ranked.sorted_by(|(a, i), (b, j)| b.total_cmp(a).then(estimated.ratios[*i].total_cmp(&estimated.ratios[*j])));
    // A round needs two DOPs, or it measures only the drift.
    let in_question = ranked.enumerate().take_while(|(rank, (importance, _))| *rank < 2 || *importance >= IN_QUESTION);

    let chance_of_pair = |low: usize| chance(&|draw| draw.pick.answer == low || draw.pick.answer == low + 1);
    let [fastest, balanced] =
        [Objective::Fastest, Objective::Balanced].map(|objective| goal.with(objective).pick(&candidates));
    Choice {
        dop: candidates[answer].dop,
        fastest_dop: candidates[fastest.answer].dop,
        balanced_dop: candidates[balanced.answer].dop,
        best: candidates[fastest.best].dop,
        range: range.map(|end| candidates[end.unwrap_or(answer)].dop),
        confidence,
        doubt,
        chance_to_stay: chance(&|draw| draw.pick.answer == answer),
        chance_within_a_step: chance_of_pair(answer).max(chance_of_pair(answer.saturating_sub(1))),
        in_question: in_question.map(|(_, (_, index))| candidates[index].dop).collect(),
        estimates: estimates.by_dop.clone(),
        plausible,
    }
}

fn doubt(estimates: &Estimates, estimated: &Judged, confidence: f64, goal: &Goal) -> Option<Doubt> {
    let (all, Pick { answer, best }) = (&estimates.by_dop, estimated.pick);
    let (lowest, advised) = (all[0], all[answer]);
    if all.len() == 1 {
        return Some(Doubt::OneDop);
    }
    if estimates.degrees_of_freedom == 0 || advised.runs == 1 {
        return Some(Doubt::OneSample);
    }
    // The runs after which a difference of `gap` from `rival` would be `errors` standard errors, in steps of five.
    let runs_to_show = |rival: &Estimate, gap: f64, errors: f64| {
        let times_as_many = ((advised.variance + rival.variance) * (errors / gap).powi(2)).max(2.0);
        (times_as_many * advised.runs as f64 / 5.0).ceil().min(200.0) as u32 * 5
    };
    if goal.deadline().is_some_and(|deadline| advised.low <= deadline && deadline < advised.high) {
        return Some(Doubt::CloseToDeadline);
    }
    if confidence < needed_confidence(&advised) {
        let room = ((1.0 + goal.allowed_loss()) / estimated.ratios[answer]).ln();
        return Some(Doubt::Noise { runs: runs_to_show(&all[best], room, critical_value(0.05, 0)) });
    }
    // On a flat curve every DOP loses little, and noise alone would pick one.
    let tail = FALSE_GAIN_RATE / (all.len() - 1) as f64;
    let gain = (lowest.seconds / advised.seconds).ln();
    let needed = critical_value(tail, estimates.degrees_of_freedom) * (lowest.variance + advised.variance).sqrt();
    (lowest.dop == 1 && answer > 0 && gain <= needed.min(UNMISTAKABLE_GAIN.ln()))
        .then(|| Doubt::GainUnproven { runs: runs_to_show(&lowest, gain, critical_value(tail, 0)) })
}
