//! Fits a server's costs: the prices at which the built-in engine's work takes as long as the server did.

use std::collections::BTreeMap;

use itertools::Itertools;
use pxtune_plan::profile::Profile;
use pxtune_plan::tally::WorkKind;
use serde::Serialize;

use super::least_squares::minimise;
use super::{ModelError, Prices, Restated};
use crate::measurements::{Measurements, StatementRuns};
use crate::statistics::{Sample, Series, estimate, median};

/// The advice rests on the ratios between DOPs, so their errors count this much more than those of the times.
const RATIO_WEIGHT: f64 = 1.5;
/// Where the search starts, in seconds: for what happens once, for a written row, and for any other unit.
const START_OF_FIXED: f64 = 2e-4;
const START_OF_WRITES: f64 = 2e-6;
const START_OF_OTHERS: f64 = 3e-8;
const START_OF_SERIAL_SHARE: f64 = 0.1;
/// A statement costs at least a round trip.
const LEAST_STATEMENT_SECONDS: f64 = 1e-5;

pub struct Calibration {
    pub prices: Prices,
    pub error: ModelError,
    pub points: Vec<CheckedPoint>,
}

/// The server's time beside the model's.
#[derive(Debug, Serialize)]
pub struct CheckedPoint {
    pub statement: String,
    pub dop: u32,
    pub left_out_of_fit: bool,
    pub measured_seconds: f64,
    pub modelled_seconds: f64,
}

/// The server timed too few statements to fit every cost and still check them.
#[derive(Debug)]
pub struct TooFewTimings {
    pub timed: usize,
    pub wanted: usize,
}

/// One statement, in rising DOP order.
struct Paired<'m> {
    name: &'m str,
    points: Vec<PairedPoint<'m>>,
}

struct PairedPoint<'m> {
    dop: u32,
    work: &'m Profile,
    server_seconds: f64,
}

/// Both sweeps are of one workload. `is_left_out` names the statements that only check the fit.
pub fn calibrate(
    builtin: &Measurements,
    server: &Measurements,
    is_left_out: impl Fn(&str) -> bool,
) -> Result<Calibration, TooFewTimings> {
    let all = server.statements.iter().filter_map(|timed| pair(builtin.statement(&timed.name)?, timed)).collect_vec();
    let (checks, fitted): (Vec<&Paired>, Vec<&Paired>) = all.iter().partition(|statement| is_left_out(statement.name));
    let wanted = server.statements.len();
    if all.len() * 10 < wanted * 9 || checks.is_empty() {
        return Err(TooFewTimings { timed: all.len(), wanted });
    }
    let cores = f64::from(server.conditions.cores);
    let prices = fit(&fitted, cores);

    let errors = checks.iter().map(|statement| statement.errors(&prices, cores)).collect_vec();
    let typical = |errors: Vec<f64>| median(&errors.into_iter().map(f64::abs).collect_vec()).exp_m1();
    let error = ModelError {
        time: typical(errors.concat()),
        speed_up: typical(errors.iter().flat_map(|errors| steps(errors)).collect()),
        statements: checks.len() as u32,
    };
    let points = all.iter().flat_map(|statement| {
        statement.points.iter().map(|point| CheckedPoint {
            statement: statement.name.into(),
            dop: point.dop,
            left_out_of_fit: is_left_out(statement.name),
            measured_seconds: point.server_seconds,
            modelled_seconds: point.modelled(&prices, cores),
        })
    });
    Ok(Calibration { points: points.collect(), prices, error })
}

/// The DOPs that both engines ran as asked; `None` with fewer than two.
fn pair<'m>(builtin: &'m StatementRuns, server: &'m StatementRuns) -> Option<Paired<'m>> {
    let granted = server.timed().filter(|at| at.is_granted() && server.error.is_none());
    let series = granted.map(|at| Series {
        dop: at.dop,
        samples: at.runs.iter().map(|run| Sample { round: run.round, seconds: run.seconds }).collect(),
    });
    let series = series.collect_vec();
    series.first()?;
    let points = estimate(&series).by_dop.into_iter().filter_map(|timed| {
        let work = builtin.dops.get(&timed.dop)?.runs.first()?.profile.as_ref()?;
        Some(PairedPoint { dop: timed.dop, work, server_seconds: timed.seconds })
    });
    Some(Paired { name: &server.name, points: points.collect() }).filter(|paired| paired.points.len() > 1)
}

impl PairedPoint<'_> {
    fn modelled(&self, prices: &Prices, cores: f64) -> f64 {
        Restated { profile: self.work, production_rows: &BTreeMap::new(), grow: 1.0, prices: Some(prices) }
            .demand()
            .seconds(cores)
    }
}

impl Paired<'_> {
    /// For each DOP, the logarithm of the model's time over the server's.
    fn errors(&self, prices: &Prices, cores: f64) -> Vec<f64> {
        self.points.iter().map(|point| (point.modelled(prices, cores) / point.server_seconds).ln()).collect()
    }
}

/// The errors of the ratios between neighbouring DOPs.
fn steps(errors: &[f64]) -> impl Iterator<Item = f64> {
    errors.iter().tuple_windows().map(|(low, high)| high - low)
}

fn fit(statements: &[&Paired], cores: f64) -> Prices {
    let start_of = |kind: &WorkKind| match kind {
        WorkKind::Statement | WorkKind::DfoStart | WorkKind::WorkerStart => START_OF_FIXED,
        WorkKind::WrittenValue => START_OF_OTHERS,
        _ if kind.is_write() => START_OF_WRITES,
        _ => START_OF_OTHERS,
    };
    let start = WorkKind::PRICED.iter().map(start_of).chain([START_OF_SERIAL_SHARE]).collect_vec();
    // On one core nothing scales, so nothing shows what would not.
    let most =
        WorkKind::PRICED.iter().map(|_| f64::INFINITY).chain([if cores > 1.0 { 1.0 } else { 0.0 }]).collect_vec();
    let prices = |coefficients: &[f64]| {
        let mut each: [f64; _] = std::array::from_fn(|index| coefficients[index]);
        each[WorkKind::Statement as usize] += LEAST_STATEMENT_SECONDS;
        Prices { each, serial_write_share: coefficients[each.len()].min(most[each.len()]) }
    };
    let residuals = |coefficients: &[f64]| {
        let errors = statements.iter().map(|statement| statement.errors(&prices(coefficients), cores));
        errors
            .flat_map(|errors| steps(&errors).map(|step| RATIO_WEIGHT * step).chain(errors.clone()).collect_vec())
            .collect()
    };
    prices(&minimise(&start, &most, residuals))
}
