//! Whether other hints beat, or do as well as, the plain DOP that they were timed against.

use super::View;
use super::statement::Timed;
use crate::findings::Code;
use crate::job::Redistribution;
use crate::measurements::{Contest, ContestAim, Timing};
use crate::recommend::Choice;
use crate::record::PerTable;
use crate::statistics::{Series, critical_value, estimate};

/// Fewer rounds than this decide nothing.
const FEWEST_ROUNDS: usize = 4;
/// A cure must surely take no more than this share of the plain time, so that it still wins on another day.
const CURE_RATIO: f64 = 0.9;
/// The standing is looked at after every round, so each look may err only rarely.
const FALSE_CURE_RATE: f64 = 0.01;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Standing {
    /// The hints meet their aim, and take `ratio` times as long as the plain DOP.
    Won {
        ratio: f64,
    },
    Lost,
    Open,
}

/// What came of trying other distributions against a finding.
#[derive(Debug, Clone, PartialEq)]
pub struct RedistributionTrial {
    pub code: Code,
    pub winner: Option<Redistribution>,
}

pub fn standing(view: &View, contest: &Contest) -> Standing {
    if contest.plain.len().min(contest.hinted.len()) < FEWEST_ROUNDS {
        return Standing::Open;
    }
    let series =
        |runs: &[Timing]| Series { dop: contest.dop, samples: runs.iter().map(|run| view.sample(run)).collect() };
    let estimates = estimate(&[series(&contest.plain), series(&contest.hinted)]);
    let (plain, hinted) = (estimates.by_dop[0], estimates.by_dop[1]);
    let ratio = hinted.seconds / plain.seconds;
    // A tie is held to the standard of a `clear` advice.
    let (most_estimated, most_plausible, error_rate) = match contest.aim {
        ContestAim::FewerWorkers => (view.goal.good_enough(1.0), 1.0 + view.goal.allowed_loss(), 0.1),
        ContestAim::Cure(_) => (CURE_RATIO, CURE_RATIO, FALSE_CURE_RATE),
    };
    let margin = critical_value(error_rate, estimates.degrees_of_freedom) * (plain.variance + hinted.variance).sqrt();
    if ratio > most_estimated {
        Standing::Lost
    } else if ratio * margin.exp() <= most_plausible {
        Standing::Won { ratio }
    } else {
        Standing::Open
    }
}

/// Hints for each table that tie with the fastest DOP, on fewer workers than the advice.
pub(super) fn per_table(view: &View, choice: &Choice) -> Option<PerTable> {
    if choice.dop != choice.fastest_dop {
        return None;
    }
    let fastest = choice.least_time();
    let is_leaner = |contest: &Contest| {
        contest.aim == ContestAim::FewerWorkers && contest.workers < view.runs.dops[&choice.dop].workers()
    };
    let contest = view.runs.contests.iter().rfind(|contest| contest.dop == fastest.dop && is_leaner(contest))?;
    let Standing::Won { ratio } = standing(view, contest) else { return None };
    Some(PerTable { hint: contest.hint.clone(), workers: contest.workers, seconds: fastest.seconds * ratio })
}

/// For other cores or another goal than the sweep's, the winner must still beat the least time and fit the workers.
pub(super) fn trial(view: &View, timed: &[Timed], choice: &Choice) -> Option<RedistributionTrial> {
    let (contest, code) = view.runs.contests.iter().rev().find_map(|contest| match contest.aim {
        ContestAim::Cure(code) => Some((contest, code)),
        ContestAim::FewerWorkers => None,
    })?;
    let Standing::Won { ratio } = standing(view, contest) else {
        return Some(RedistributionTrial { code, winner: None });
    };
    let seconds = timed.iter().find(|timed| timed.at.dop == contest.dop)?.seconds * ratio;
    let winner = Redistribution {
        hint: contest.hint.clone(),
        dop: contest.hinted.first()?.dop,
        workers: contest.workers,
        seconds,
        against_dop: contest.dop,
        speedup: 1.0 / ratio,
    };
    let still_wins = seconds <= choice.least_time().seconds * CURE_RATIO;
    (still_wins && view.goal.allows(contest.workers, view.machinery.clients))
        .then_some(RedistributionTrial { code, winner: Some(winner) })
}
