//! Advice from timings taken anywhere, and the Universal Scalability Law fitted to them.
//!
//! The advice rests on the timings alone. The model only explains them, so one that fits badly misleads no one.

mod timings;
mod usl;

use itertools::Itertools;
use serde::Serialize;

use crate::findings::{Finding, FromTimings, thresholds};
use crate::goal::Goal;
use crate::recommend::{Choice, choose};
use crate::record::Verdict;
use crate::search;
use crate::statistics::{Estimate, Series};
pub use timings::{Axis, Measure, Origin, Timings};
pub use usl::LEAST_POINTS;
use usl::Usl;

/// Beside the best DOP, timings that are further apart than this may hide a much better one.
const WIDEST_GAP: f64 = 2.5;

#[derive(Debug)]
pub struct Fit {
    pub source: String,
    pub axis: Axis,
    pub measure: Measure,
    pub origin: Origin,
    /// The file's name for its counts, if they are one less than the DOPs.
    pub workers_column: Option<String>,
    pub goal: Goal,
    pub points: Vec<FitPoint>,
    pub model: Model,
    pub choice: Choice,
    /// Why the verdict is `inconclusive`, however steady the repeats are.
    pub blind_spot: Option<BlindSpot>,
    pub next_dop: Option<u32>,
    pub findings: Vec<Finding>,
}

/// What more runs at the same DOPs would not settle.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BlindSpot {
    /// The rows were not all measured, or not all projected.
    MixedOrigins,
    /// This DOP was faster in the runs that finished.
    FasterWhenFinished { dop: u32 },
    /// Nothing was timed between these two.
    Gap { low: u32, high: u32 },
    /// The advice is the highest DOP timed, and cores are left.
    IdleCores,
}

/// Values are in seconds or in the file's unit of throughput, as `Fit::measure` says.
#[derive(Debug, Serialize)]
pub struct FitPoint {
    pub dop: u32,
    pub samples: Vec<f64>,
    pub value: f64,
    /// The 90% interval; `None` when no run was repeated.
    pub low: Option<f64>,
    pub high: Option<f64>,
}

/// All `None` with too few points.
#[derive(Debug, Default, Serialize)]
pub struct Model {
    pub sigma: Option<f64>,
    pub kappa: Option<f64>,
    /// The throughput at DOP 1: in the file's unit, or in runs a second.
    pub gamma: Option<f64>,
    /// `None` also when throughput never falls.
    pub peak_dop: Option<u32>,
    /// The residual standard error as a share of the highest throughput, and whether that is small.
    /// `None` with no more points than coefficients.
    pub error: Option<f64>,
    pub fits: Option<bool>,
}

impl Fit {
    pub fn verdict(&self) -> Verdict {
        if self.blind_spot.is_some() { Verdict::Inconclusive } else { self.choice.verdict() }
    }

    /// The model's value, in the unit of the points.
    pub fn predicted(&self, dop: f64) -> Option<f64> {
        let model = Usl { gamma: self.model.gamma?, sigma: self.model.sigma?, kappa: self.model.kappa? };
        Some(in_measure(self.measure, 1.0 / model.throughput(dop)))
    }
}

/// Turns seconds into the measure, and the measure into seconds.
fn in_measure(measure: Measure, value: f64) -> f64 {
    match measure {
        Measure::Seconds => value,
        Measure::Throughput => 1.0 / value,
    }
}

pub fn fit(timings: &Timings, cores: Option<u32>, goal: Goal) -> Fit {
    let measure = timings.measure;
    let series = timings.samples.iter().map(|(dop, samples)| {
        Series::unpaired(*dop, &samples.iter().map(|sample| in_measure(measure, *sample)).collect_vec())
    });
    let choice = choose(&series.collect_vec(), &goal);
    let timed = choice.estimates.iter().map(|estimate| (estimate.dop, estimate.seconds)).collect_vec();
    let model = model(&timed);
    let tried = with_unfinished(&timed, timings);
    let may_go_higher = may_go_higher(&tried, &choice, &model);
    // The one case in which a DOP beyond those timed is proposed.
    let idle_cores = cores.filter(|cores| may_go_higher && choice.dop < *cores);
    let next_dop = search::next_dop(&tried, cores, &goal).or(idle_cores);
    let blind_spot = (timings.origin == Origin::Mixed)
        .then_some(BlindSpot::MixedOrigins)
        .or_else(|| faster_when_finished(timings, &choice, &goal))
        .or_else(|| wide_gap(&tried, &choice, &goal).filter(|_| next_dop.is_some()))
        .or(idle_cores.filter(|_| timings.axis == Axis::Dop).map(|_| BlindSpot::IdleCores));
    Fit {
        source: timings.source.clone(),
        axis: timings.axis,
        measure,
        origin: timings.origin,
        workers_column: timings.workers_column.clone(),
        goal,
        points: points(timings, &choice),
        findings: findings(timings, &choice, &model, may_go_higher, cores),
        choice,
        blind_spot,
        next_dop,
        model,
    }
}

fn findings(
    timings: &Timings,
    choice: &Choice,
    model: &Model,
    may_go_higher: bool,
    cores: Option<u32>,
) -> Vec<Finding> {
    let (estimates, axis, dop) = (&choice.estimates, timings.axis, choice.dop);
    let (lowest, highest) = (estimates[0].dop, estimates[estimates.len() - 1].dop);
    let superlinear = |(one, next): (&Estimate, &Estimate)| {
        let (gain, more_workers) = (one.seconds / next.seconds, f64::from(next.dop) / f64::from(one.dop));
        let figures = FromTimings::Superlinear { axis, from: one.dop, to: next.dop, gain };
        (gain > thresholds::SUPERLINEAR * more_workers).then_some(figures)
    };
    let unfinished = timings.unfinished.keys().copied().collect_vec();
    let may_go_lower = dop == lowest && lowest > 1 && unfinished.iter().all(|tried| *tried > lowest);
    let found = [
        (timings.origin != Origin::Measured).then_some(FromTimings::NotMeasured { origin: timings.origin }),
        (!unfinished.is_empty()).then_some(FromTimings::Unfinished { axis, dops: unfinished }),
        (lowest < highest && may_go_higher).then_some(FromTimings::BestIsHighest { highest }),
        (lowest < highest && may_go_lower).then_some(FromTimings::BestIsLowest { lowest }),
        model.error.filter(|_| model.fits == Some(false)).map(|error| FromTimings::PoorFit { axis, error }),
        estimates.iter().tuple_windows().find_map(superlinear),
        cores.filter(|cores| axis == Axis::Dop && dop > *cores).map(|cores| FromTimings::AboveCores { dop, cores }),
    ];
    found.into_iter().flatten().map(Finding::from).collect()
}

/// Adds the DOPs at which a run did not finish, as slower than all the others.
fn with_unfinished(timed: &[(u32, f64)], timings: &Timings) -> Vec<(u32, f64)> {
    let slowest = timed.iter().map(|(_, seconds)| *seconds).fold(0.0, f64::max);
    let unfinished = timings.unfinished.keys().map(|dop| (*dop, 3.0 * slowest));
    timed.iter().copied().chain(unfinished).sorted_by_key(|(dop, _)| *dop).collect()
}

/// Whether the advice is the highest DOP tried, and the curve has not passed its peak there.
fn may_go_higher(tried: &[(u32, f64)], choice: &Choice, model: &Model) -> bool {
    let is_past_peak = model.fits != Some(false) && model.peak_dop.is_some_and(|peak| peak < choice.dop);
    tried.last().is_some_and(|(highest, _)| *highest == choice.dop) && !is_past_peak
}

fn faster_when_finished(timings: &Timings, choice: &Choice, goal: &Goal) -> Option<BlindSpot> {
    let is_faster =
        |sample: &f64| in_measure(timings.measure, *sample) * (1.0 + goal.allowed_loss()) < choice.advised().seconds;
    let (&dop, _) = timings.unfinished.iter().find(|(_, samples)| samples.iter().any(is_faster))?;
    Some(BlindSpot::FasterWhenFinished { dop })
}

/// A gap beside the best DOP in which another could be much faster, if only by scaling perfectly.
fn wide_gap(tried: &[(u32, f64)], choice: &Choice, goal: &Goal) -> Option<BlindSpot> {
    tried.iter().tuple_windows().find_map(|(&(low, seconds), &(high, _))| {
        let is_wide = f64::from(high) > WIDEST_GAP * f64::from(low);
        let fastest_possible = seconds * f64::from(low) / f64::from(high - 1);
        let may_hide_gain = fastest_possible * (1.0 + goal.allowed_loss()) < choice.advised().seconds;
        (is_wide && may_hide_gain && [low, high].contains(&choice.best)).then_some(BlindSpot::Gap { low, high })
    })
}

fn points(timings: &Timings, choice: &Choice) -> Vec<FitPoint> {
    let repeated = timings.samples.values().any(|samples| samples.len() > 1);
    let convert = |seconds| in_measure(timings.measure, seconds);
    let points = timings.samples.values().zip(&choice.estimates).map(|(samples, estimate)| {
        let (one_end, other_end) = (convert(estimate.low), convert(estimate.high));
        FitPoint {
            dop: estimate.dop,
            value: if let [only] = samples[..] { only } else { convert(estimate.seconds) },
            low: repeated.then_some(one_end.min(other_end)),
            high: repeated.then_some(one_end.max(other_end)),
            samples: samples.clone(),
        }
    });
    points.collect()
}

fn model(timed: &[(u32, f64)]) -> Model {
    let points = timed.iter().map(|(dop, seconds)| (f64::from(*dop), 1.0 / seconds)).collect_vec();
    let Some(usl) = Usl::fit(&points) else { return Model::default() };
    let highest = points.iter().map(|point| point.1).fold(0.0, f64::max);
    let freedom = points.len() - usl::LEAST_POINTS;
    let error = (freedom > 0).then(|| (usl.squared_error(&points) / freedom as f64).sqrt() / highest);
    let fits = error.map(|error| error <= thresholds::POOR_FIT);
    Model { sigma: Some(usl.sigma), kappa: Some(usl.kappa), gamma: Some(usl.gamma), peak_dop: usl.peak(), error, fits }
}
