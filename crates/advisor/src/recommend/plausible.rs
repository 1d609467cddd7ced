//! The true times that the estimates leave plausible.
//!
//! Neighbouring DOPs have related times, so each vouches for the others. The prior is a family of scaling curves, work
//! divided up to a knee plus a serial part plus a cost per worker, from which every DOP may stray. How far they stray is
//! inferred too: precise samples that fit no curve are believed as they are.

use itertools::{Itertools, iproduct};
use rand::distr::weighted::WeightedIndex;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::statistics::{Estimate, critical_value};

const DRAWS: usize = 600;
/// Standard deviations, in logarithms, by which the DOPs may stray from a curve; all equally likely beforehand.
const STRAYING: [f64; 7] = [0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28];
/// DOP 1 is another plan, so it strays this much more.
const SERIAL_STRAYING: f64 = 0.25;

fn geometric(first: f64, last: f64, count: u32) -> impl Iterator<Item = f64> + Clone {
    (0..count).map(move |step| first * (last / first).powf(f64::from(step) / f64::from(count - 1)))
}

/// For each curve of the family, by how much each DOP's estimate lies above it, in logarithms.
fn gaps_to_curves(estimates: &[Estimate]) -> Vec<Vec<f64>> {
    let top = estimates.iter().map(|estimate| f64::from(estimate.dop)).fold(2.0, f64::max);
    let knees = geometric(2.0, top, 10);
    let serial_parts = geometric(0.25 / top, 8.0, 11).chain([0.0]);
    let worker_costs = geometric(1.0, 4.0 * top, 11).map(|fastest_dop| fastest_dop.powi(-2)).chain([0.0]);
    let gaps = |(knee, serial, per_worker): (f64, f64, f64)| {
        let curve = |dop: f64| 1.0 / dop.min(knee) + serial + per_worker * dop;
        estimates.iter().map(|estimate| (estimate.seconds / curve(f64::from(estimate.dop))).ln()).collect()
    };
    iproduct!(knees, serial_parts, worker_costs).map(gaps).collect()
}

/// What each DOP's estimate counts for under one amount of straying.
struct Weights {
    each: Vec<f64>,
    total: f64,
    normalisation: f64,
}

impl Weights {
    fn new(estimates: &[Estimate], variances: &[f64], straying: f64) -> Self {
        let extra = |estimate: &Estimate| if estimate.dop == 1 { SERIAL_STRAYING.powi(2) } else { 0.0 };
        let each = estimates.iter().zip(variances).map(|(e, variance)| 1.0 / (variance + straying.powi(2) + extra(e)));
        let each = each.collect_vec();
        let total: f64 = each.iter().sum();
        Self { normalisation: each.iter().map(|weight| weight.ln()).sum::<f64>() - total.ln(), each, total }
    }

    /// The height at which a curve fits best, and its log-likelihood with the height integrated out.
    fn fit(&self, gaps: &[f64]) -> (f64, f64) {
        let (mut sum, mut squares) = (0.0, 0.0);
        for (gap, weight) in gaps.iter().zip(&self.each) {
            sum += weight * gap;
            squares += weight * gap * gap;
        }
        let height = sum / self.total;
        (height, 0.5 * (self.normalisation - squares + sum * height))
    }
}

/// Draws from the posterior, each with a time for every estimate. The same estimates always give the same draws.
pub fn plausible_times(estimates: &[Estimate], degrees_of_freedom: usize) -> Vec<Vec<f64>> {
    let doubt_about_noise = (critical_value(0.05, degrees_of_freedom) / critical_value(0.05, 0)).powi(2);
    let variances = estimates.iter().map(|estimate| estimate.variance * doubt_about_noise).collect_vec();
    let curves = gaps_to_curves(estimates);
    let weights = STRAYING.map(|straying| Weights::new(estimates, &variances, straying));
    let models = iproduct!(&curves, &weights).map(|(gaps, weights)| (gaps, weights, weights.fit(gaps))).collect_vec();
    let likeliest = models.iter().map(|(.., (_, likelihood))| *likelihood).fold(f64::NEG_INFINITY, f64::max);
    let Ok(posterior) = WeightedIndex::new(models.iter().map(|(.., (_, likelihood))| (likelihood - likeliest).exp()))
    else {
        return Vec::new();
    };

    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut draw = || {
        let (gaps, weights, (height, _)) = models[random.sample(&posterior)];
        let mut normal = || random.sample::<f64, _>(StandardNormal);
        let height = height + normal() / weights.total.sqrt();
        let time = |index: usize| {
            let pull = variances[index] * weights.each[index];
            let error = (variances[index] * (1.0 - pull)).sqrt() * normal() - pull * (gaps[index] - height);
            estimates[index].seconds * error.exp()
        };
        (0..estimates.len()).map(time).collect()
    };
    (0..DRAWS).map(|_| draw()).collect()
}
