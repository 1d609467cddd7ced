//! Whether other hints do as well as the plain DOP that they were timed against.

use super::View;
use crate::measurements::{Contest, Timing};
use crate::recommend::Choice;
use crate::record::PerTable;
use crate::statistics::{Series, critical_value, estimate};

/// Fewer rounds than this decide nothing.
const FEWEST_ROUNDS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Standing {
    /// The hints meet the standard of a `clear` advice, and take `ratio` times as long as the plain DOP.
    Tied {
        ratio: f64,
    },
    Slower,
    Open,
}

pub fn standing(view: &View, contest: &Contest) -> Standing {
    if contest.plain.len().min(contest.hinted.len()) < FEWEST_ROUNDS {
        return Standing::Open;
    }
    let series = |runs: &[Timing]| Series {
        dop: contest.dop,
        samples: runs.iter().map(|run| view.machinery.sample(run)).collect(),
    };
    let estimates = estimate(&[series(&contest.plain), series(&contest.hinted)]);
    let (plain, hinted) = (estimates.by_dop[0], estimates.by_dop[1]);
    let ratio = hinted.seconds / plain.seconds;
    let margin = critical_value(0.1, estimates.degrees_of_freedom) * (plain.variance + hinted.variance).sqrt();
    if hinted.seconds > view.goal.good_enough(plain.seconds) {
        Standing::Slower
    } else if ratio * margin.exp() <= 1.0 + view.goal.allowed_loss() {
        Standing::Tied { ratio }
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
    let is_leaner = |contest: &Contest| contest.workers < view.runs.dops[&choice.dop].workers();
    let contest = view.runs.contests.iter().rfind(|contest| contest.dop == fastest.dop && is_leaner(contest))?;
    let Standing::Tied { ratio } = standing(view, contest) else { return None };
    Some(PerTable { hint: contest.hint.clone(), workers: contest.workers, seconds: fastest.seconds * ratio })
}
