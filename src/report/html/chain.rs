//! Each step's share of a job's total, before and after the advice.

use pxtune_advisor::record::{Run, Statement};

use crate::report::wording::job::span;
use crate::report::words;

pub struct Shares<'r> {
    pub before_heading: &'static str,
    pub steps: Vec<(&'r Statement, [Share; 2])>,
}

pub struct Share {
    pub percent: String,
    pub time: String,
}

/// `None` unless the run is a chain with a time for every step.
pub fn shares(run: &Run) -> Option<Shares<'_>> {
    run.total_seconds?;
    let of_all =
        |seconds: fn(&Statement) -> Option<f64>| run.statements.iter().map(seconds).collect::<Option<Vec<_>>>();
    let today = of_all(|step| step.today_seconds).map(|times| ("At today's DOPs", times));
    let (before_heading, before) =
        today.or_else(|| Some(("At the lowest DOPs timed", of_all(|step| Some(step.points.first()?.seconds))?)))?;
    let after = of_all(|step| Some(step.advised_point()?.seconds))?;
    let totals: [f64; 2] = [before.iter().sum(), after.iter().sum()];
    let share = |seconds: f64, total: f64| Share { percent: words::percent(seconds / total), time: span(seconds) };
    let steps = itertools::izip!(&run.statements, before, after);
    let steps = steps.map(|(step, before, after)| (step, [share(before, totals[0]), share(after, totals[1])]));
    Some(Shares { before_heading, steps: steps.collect() })
}
