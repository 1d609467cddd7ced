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
use crate::search;
use crate::statistics::{Estimate, Series};
pub use timings::{Axis, Measure, Timings};
pub use usl::LEAST_POINTS;
use usl::Usl;

#[derive(Debug)]
pub struct Fit {
    pub source: String,
    pub axis: Axis,
    pub measure: Measure,
    pub goal: Goal,
    pub points: Vec<FitPoint>,
    pub model: Model,
    pub choice: Choice,
    pub next_dop: Option<u32>,
    pub findings: Vec<Finding>,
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
    let next_dop = search::next_dop(&timed, cores, &goal).or_else(|| towards_idle_cores(&choice, cores));
    let model = model(&timed);
    Fit {
        source: timings.source.clone(),
        axis: timings.axis,
        measure,
        goal,
        points: points(timings, &choice),
        findings: findings(timings, &choice, &model, cores),
        choice,
        next_dop,
        model,
    }
}

fn findings(timings: &Timings, choice: &Choice, model: &Model, cores: Option<u32>) -> Vec<Finding> {
    let (estimates, axis, dop) = (&choice.estimates, timings.axis, choice.dop);
    let (lowest, highest) = (estimates[0].dop, estimates[estimates.len() - 1].dop);
    let superlinear = |(one, next): (&Estimate, &Estimate)| {
        let (gain, more_workers) = (one.seconds / next.seconds, f64::from(next.dop) / f64::from(one.dop));
        let figures = FromTimings::Superlinear { axis, from: one.dop, to: next.dop, gain };
        (gain > thresholds::SUPERLINEAR * more_workers).then_some(figures)
    };
    let found = [
        timings.projected.then_some(FromTimings::Projected),
        (lowest < highest && dop == highest).then_some(FromTimings::BestIsHighest { highest }),
        (lowest < highest && dop == lowest && lowest > 1).then_some(FromTimings::BestIsLowest { lowest }),
        model.error.filter(|_| model.fits == Some(false)).map(|error| FromTimings::PoorFit { axis, error }),
        estimates.iter().tuple_windows().find_map(superlinear),
        cores.filter(|cores| axis == Axis::Dop && dop > *cores).map(|cores| FromTimings::AboveCores { dop, cores }),
    ];
    found.into_iter().flatten().map(Finding::from).collect()
}

/// The one case in which a DOP beyond those timed is proposed: the highest is the advice, and cores are left.
fn towards_idle_cores(choice: &Choice, cores: Option<u32>) -> Option<u32> {
    cores.filter(|cores| choice.estimates.last().is_some_and(|last| last.dop == choice.dop && last.dop < *cores))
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
