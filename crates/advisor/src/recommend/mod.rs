//! The smallest DOP within the tolerance of the best, and how sure that is.

mod plausible;
#[cfg(test)]
mod tests;

use itertools::Itertools;

use super::statistics::{Estimate, Estimates, Series, critical_value, estimate};
use crate::goal::{Goal, Pick};
use crate::record::Verdict;

const CONFIDENCE: f64 = 0.9;
/// Under five runs, the probability leans on the assumed curves, and is too hopeful for a statement that follows none.
const CONFIDENCE_FROM_FEW_RUNS: f64 = 0.95;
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
    NoRows,
    /// Others changed the tables between runs.
    RowsChanged,
    /// The advice is for more cores than the sweep reached, and is its highest DOP.
    HigherDopsNotSwept,
}

#[derive(Debug, Clone)]
pub struct Choice {
    pub dop: u32,
    /// The DOP with the least estimated time.
    pub best: u32,
    /// The lowest and highest DOP that are not shown to lose more than the tolerance.
    pub range: [u32; 2],
    /// The probability that `dop` loses less than `allowed_loss` against the truly best.
    pub confidence: f64,
    pub doubt: Option<Doubt>,
    /// Whether further runs are unlikely to move the advice by more than a step.
    pub steady: bool,
    /// The DOPs whose further runs would matter, the most telling first.
    pub in_question: Vec<u32>,
    pub estimates: Vec<Estimate>,
}

impl Choice {
    pub fn verdict(&self) -> Verdict {
        if self.doubt.is_none() { Verdict::Clear } else { Verdict::Inconclusive }
    }

    pub fn advised(&self) -> &Estimate {
        self.estimate_at(self.dop)
    }

    pub fn fastest(&self) -> &Estimate {
        self.estimate_at(self.best)
    }

    fn estimate_at(&self, dop: u32) -> &Estimate {
        &self.estimates[self.estimates.partition_point(|estimate| estimate.dop < dop)]
    }
}

/// `series` is in rising DOP order and not empty.
pub fn choose(series: &[Series], goal: &Goal) -> Choice {
    choose_among(&estimate(series), goal)
}

/// The choice rests on the estimates alone, so that a reader can check it. Their uncertainty only sets the verdict.
pub fn choose_among(estimates: &Estimates, goal: &Goal) -> Choice {
    let candidates = &estimates.by_dop;
    let times = candidates.iter().map(|candidate| candidate.seconds).collect_vec();
    let (Pick { answer, best }, tolerance) = (goal.pick(&times), goal.tolerance());

    let draws = plausible::plausible_times(candidates, estimates.degrees_of_freedom);
    let outcomes = draws.iter().map(|draw| (draw, goal.pick(draw))).collect_vec();
    let chance = |holds: &dyn Fn(&[f64], usize, usize) -> bool| {
        let count = outcomes.iter().filter(|(draw, pick)| holds(draw, pick.answer, pick.best)).count();
        count as f64 / outcomes.len().max(1) as f64
    };
    let chance_within = |index: usize, loss: f64| chance(&|draw, _, best| draw[index] <= draw[best] * (1.0 + loss));
    let confidence = chance_within(answer, goal.allowed_loss());

    let ties = |index: &usize| {
        times[*index] <= goal.good_enough(times[best]) || chance_within(*index, tolerance) > 1.0 - CONFIDENCE
    };
    let tying = (0..times.len()).filter(ties);
    let range = tying.fold([answer; 2], |[low, high], index| [low.min(index), high.max(index)]);

    let doubt = doubt(estimates, answer, best, confidence, goal);
    let chance_of_pair = |low: usize| chance(&|_, answer, _| answer == low || answer == low + 1);
    let steady = chance_of_pair(answer).max(chance_of_pair(answer.saturating_sub(1))) >= 0.97;

    let importance = |index: usize| {
        let needed =
            index == answer || index == best || index == 0 && matches!(doubt, Some(Doubt::GainUnproven { .. }));
        if needed { 2.0 } else { chance(&|_, answer, best| answer == index || best == index) }
    };
    let ranked = (0..times.len()).map(|index| (importance(index), index));
    let ranked = ranked.sorted_by(|(a, i), (b, j)| b.total_cmp(a).then(times[*i].total_cmp(&times[*j])));
    // A round needs two DOPs, or it measures only the drift.
    let in_question = ranked.enumerate().take_while(|(rank, (importance, _))| *rank < 2 || *importance >= IN_QUESTION);

    Choice {
        dop: candidates[answer].dop,
        best: candidates[best].dop,
        range: range.map(|index| candidates[index].dop),
        confidence,
        doubt,
        steady,
        in_question: in_question.map(|(_, (_, index))| candidates[index].dop).collect(),
        estimates: candidates.clone(),
    }
}

fn doubt(estimates: &Estimates, answer: usize, best: usize, confidence: f64, goal: &Goal) -> Option<Doubt> {
    let candidates = &estimates.by_dop;
    let (lowest, advised) = (candidates[0], candidates[answer]);
    if candidates.len() == 1 {
        return Some(Doubt::OneDop);
    }
    if estimates.degrees_of_freedom == 0 || advised.runs == 1 {
        return Some(Doubt::OneSample);
    }
    // The runs after which a difference of `gap` between two DOPs would be `errors` standard errors.
    let runs_to_show = |gap: f64, errors: f64| {
        let runs = 2.0 * (errors * estimates.noise / gap).powi(2);
        (runs.max(2.0 * advised.runs as f64) / 5.0).ceil().min(200.0) as u32 * 5
    };
    if confidence < if advised.runs < 5 { CONFIDENCE_FROM_FEW_RUNS } else { CONFIDENCE } {
        let room = ((1.0 + goal.allowed_loss()) * candidates[best].seconds / advised.seconds).ln();
        return Some(Doubt::Noise { runs: runs_to_show(room, critical_value(0.05, 0)) });
    }
    // On a flat curve every DOP loses little, and noise alone would pick one.
    let tail = FALSE_GAIN_RATE / (candidates.len() - 1) as f64;
    let gain = (lowest.seconds / advised.seconds).ln();
    let needed = critical_value(tail, estimates.degrees_of_freedom) * (lowest.variance + advised.variance).sqrt();
    (lowest.dop == 1 && answer > 0 && gain <= needed.min(UNMISTAKABLE_GAIN.ln()))
        .then(|| Doubt::GainUnproven { runs: runs_to_show(gain, critical_value(tail, 0)) })
}
