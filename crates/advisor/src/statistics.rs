//! Robust estimates of each DOP's time, with the machine's drift from round to round taken out.
//!
//! Noise multiplies a time, so the work is done on logarithms: a sample is its DOP's level, plus its round's, plus noise.

use std::collections::BTreeMap;

use itertools::Itertools;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// What single runs vary by on a shared machine. It stands in when no run was repeated.
const ASSUMED_NOISE: f64 = 0.3;
/// How many of a DOP's own samples the noise of all DOPs together counts as.
const POOLED_WEIGHT: f64 = 6.0;

#[derive(Debug, Clone, Copy)]
pub struct Sample {
    /// Samples of one round were taken close together in time.
    pub round: u32,
    pub seconds: f64,
}

/// One DOP's samples; at least one.
#[derive(Debug, Clone)]
pub struct Series {
    pub dop: u32,
    pub samples: Vec<Sample>,
}

impl Series {
    /// Timings that were not taken in rounds.
    pub fn unpaired(dop: u32, seconds: &[f64]) -> Self {
        Self { dop, samples: seconds.iter().map(|&seconds| Sample { round: 0, seconds }).collect() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    pub dop: u32,
    /// The most that it holds at once: the DOP itself, until a plan says otherwise.
    pub workers: u32,
    pub runs: usize,
    pub seconds: f64,
    /// The 90% interval.
    pub low: f64,
    pub high: f64,
    /// The variance of `ln(seconds)` in a comparison with another DOP, which drift does not touch.
    pub variance: f64,
}

#[derive(Debug, Clone)]
pub struct Estimates {
    pub by_dop: Vec<Estimate>,
    /// How much one run differs from the next, as a fraction, drift aside.
    pub noise: f64,
    /// Of `noise`; 0 when it is only assumed.
    pub degrees_of_freedom: usize,
    /// What the machine's drift adds to the variance of every DOP's `ln(seconds)` alike.
    drift_variance: f64,
}

impl Estimates {
    /// Multiplies every time.
    pub fn scale(&mut self, factor: f64) {
        for estimate in &mut self.by_dop {
            [estimate.seconds, estimate.low, estimate.high] =
                [estimate.seconds, estimate.low, estimate.high].map(|time| time * factor);
        }
    }

    /// Adds errors that no number of runs would remove: one that all DOPs share, and one that each has alone.
    pub fn add_variance(&mut self, shared: f64, own: f64) {
        // They are known without any runs, so the few that there are must not widen them.
        self.degrees_of_freedom = usize::MAX;
        self.drift_variance += shared;
        for position in 0..self.by_dop.len() {
            let Estimate { seconds, variance, .. } = self.by_dop[position];
            self.by_dop[position] = self.restated(position, seconds, variance + own);
        }
    }

    /// The estimate at `position` with another time and variance, and the interval that follows from them.
    pub fn restated(&self, position: usize, seconds: f64, variance: f64) -> Estimate {
        let width = (critical_value(0.05, self.degrees_of_freedom) * (variance + self.drift_variance).sqrt()).exp();
        Estimate { seconds, low: seconds / width, high: seconds * width, variance, ..self.by_dop[position] }
    }
}

/// The value that `share` of a non-empty list lies below.
pub fn quantile(values: &[f64], share: f64) -> f64 {
    let sorted = values.iter().copied().sorted_by(f64::total_cmp).collect_vec();
    let position = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    below + (above - below) * position.fract()
}

pub fn median(values: &[f64]) -> f64 {
    quantile(values, 0.5)
}

/// The mean without the lowest and highest fifth; up to four values, their median.
fn trimmed_mean(values: impl Iterator<Item = f64>) -> f64 {
    let sorted = values.sorted_by(f64::total_cmp).collect_vec();
    let trimmed = (sorted.len() + 2) / 5;
    let kept = &sorted[trimmed..sorted.len() - trimmed];
    kept.iter().sum::<f64>() / kept.len() as f64
}

/// A trimmed mean's variance over a plain mean's, under normal noise. The median of three wastes the most.
fn trimming_cost(runs: usize) -> f64 {
    match runs {
        3 => 1.35,
        4 => 1.2,
        _ => 1.15,
    }
}

/// How many standard errors are passed with the probability `tail`, given how well the noise is known.
pub fn critical_value(tail: f64, degrees_of_freedom: usize) -> f64 {
    // Beyond this Student's t is the normal distribution, which also serves for noise that is assumed.
    const MANY: usize = 1000;
    let freedom = if degrees_of_freedom == 0 { MANY } else { degrees_of_freedom.min(MANY) };
    StudentsT::new(0.0, 1.0, freedom as f64).map_or(f64::INFINITY, |student| student.inverse_cdf(1.0 - tail))
}

/// Samples split into what their DOP explains, what their round explains, and the rest.
struct Decomposition {
    levels: Vec<f64>,
    /// The rounds that hold more than one sample.
    rounds: usize,
    /// The variance that drift adds to every level alike.
    drift_variance: f64,
    residuals: Vec<Vec<f64>>,
}

/// Tukey's polish, with trimmed means. Levels are stated at the machine's speed in the fullest rounds.
fn decompose(series: &[Series]) -> Decomposition {
    const PASSES: usize = 6;
    let log = |sample: &Sample| sample.seconds.max(1e-12).ln();
    let mut rounds = BTreeMap::<u32, Vec<(usize, f64)>>::new();
    for (index, one) in series.iter().enumerate() {
        one.samples.iter().for_each(|sample| rounds.entry(sample.round).or_default().push((index, log(sample))));
    }
    rounds.retain(|_, members| members.len() > 1);
    let fullest = rounds.keys().copied().max_set_by_key(|round| rounds[round].len());

    let mut drift = BTreeMap::<u32, f64>::new();
    let steadied = |drift: &BTreeMap<u32, f64>, sample: &Sample| log(sample) - drift.get(&sample.round).unwrap_or(&0.0);
    let levels_under = |drift: &BTreeMap<u32, f64>| {
        series.iter().map(|one| trimmed_mean(one.samples.iter().map(|sample| steadied(drift, sample)))).collect_vec()
    };
    // Starting from the fullest rounds alone keeps a slow spell in the others out of the levels.
    let starting_level = |one: &Series| {
        let shared = one.samples.iter().filter(|sample| fullest.binary_search(&sample.round).is_ok()).collect_vec();
        trimmed_mean(if shared.is_empty() { one.samples.iter().collect() } else { shared }.into_iter().map(log))
    };
    let mut levels = series.iter().map(starting_level).collect_vec();
    let mut drift_variance = 0.0;
    if rounds.len() > 1 {
        for _ in 0..PASSES {
            for (round, members) in &rounds {
                drift.insert(*round, trimmed_mean(members.iter().map(|(index, log)| log - levels[*index])));
            }
            let usual = trimmed_mean(fullest.iter().map(|round| drift[round]));
            drift.values_mut().for_each(|effect| *effect -= usual);
            levels = levels_under(&drift);
        }
        let effects = drift.values().copied().collect_vec();
        drift_variance = clipped_squares(&effects, 0.0) / (effects.len() - 1) as f64 / fullest.len() as f64;
    } else {
        levels = levels_under(&drift);
    }
    let residuals = series.iter().zip(&levels);
    let residuals = residuals.map(|(one, level)| one.samples.iter().map(|s| steadied(&drift, s) - level).collect());
    Decomposition { residuals: residuals.collect(), levels, rounds: rounds.len(), drift_variance }
}

/// The size from which a residual is an outlier: three times their upper quartile, which under normal noise is 3.45
/// standard deviations. Where a coarse clock makes most residuals zero, one step of it is still noise.
fn outlier_bound(residuals: &[f64]) -> f64 {
    let sizes = residuals.iter().map(|residual| residual.abs()).sorted_by(f64::total_cmp).collect_vec();
    let step = sizes.iter().copied().find(|size| *size > 1e-9).unwrap_or(0.0);
    (3.0 * sizes[(sizes.len() * 3).div_ceil(4) - 1]).max(step)
}

fn clipped_squares(residuals: &[f64], least_bound: f64) -> f64 {
    let bound = outlier_bound(residuals).max(least_bound);
    residuals.iter().map(|residual| residual.abs().min(bound).powi(2)).sum()
}

/// Estimates a non-empty list of DOPs together, since they share their rounds and most of their noise.
///
/// The noise is that of a two-way analysis of variance: the squared residuals, clipped as Huber does, over the samples
/// less the levels fitted. Each DOP's own variance is drawn towards it, as in Smyth's moderated t (2004):
///
/// ```text
/// variance of a run = (POOLED_WEIGHT × pooled + own squares) / (POOLED_WEIGHT + own degrees of freedom)
/// interval          = level ± t × sqrt(variance of a run × trimming cost / runs + variance of the drift)
/// ```
pub fn estimate(series: &[Series]) -> Estimates {
    let Decomposition { levels, rounds, drift_variance, residuals } = decompose(series);
    let samples: usize = residuals.iter().map(Vec::len).sum();
    let degrees_of_freedom = samples.saturating_sub(series.len() + rounds.saturating_sub(1));

    let repeated = residuals.iter().filter(|own| own.len() > 1).flatten().copied().collect_vec();
    let known = degrees_of_freedom > 0;
    let bound =
        if known { outlier_bound(&repeated) * (samples as f64 / degrees_of_freedom as f64).sqrt() } else { 0.0 };
    let pooled =
        if known { clipped_squares(&repeated, bound) / degrees_of_freedom as f64 } else { ASSUMED_NOISE.powi(2) };
    let freedom_per_repeat = degrees_of_freedom as f64 / (samples - series.len()).max(1) as f64;
    let spread = critical_value(0.05, degrees_of_freedom);

    let by_dop = series.iter().zip(levels).zip(&residuals).map(|((one, level), own)| {
        let runs = own.len();
        let own_freedom = (runs - 1) as f64 * freedom_per_repeat;
        let run_variance = (POOLED_WEIGHT * pooled + clipped_squares(own, bound)) / (POOLED_WEIGHT + own_freedom);
        let variance = run_variance * trimming_cost(runs) / runs as f64;
        let width = (spread * (variance + drift_variance).sqrt()).exp();
        // A logarithm and back would otherwise leave the estimate a last digit beside the sample that it equals.
        let same = one.samples.iter().map(|sample| sample.seconds).find(|seconds| (seconds.ln() - level).abs() < 1e-12);
        let seconds = same.unwrap_or(level.exp());
        Estimate {
            dop: one.dop,
            workers: one.dop,
            runs,
            seconds,
            low: seconds / width,
            high: seconds * width,
            variance,
        }
    });
    Estimates { by_dop: by_dop.collect(), noise: pooled.sqrt(), degrees_of_freedom, drift_variance }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_rounds(dop: u32, seconds: &[f64]) -> Series {
        Series { dop, samples: (0..).zip(seconds).map(|(round, &seconds)| Sample { round, seconds }).collect() }
    }

    #[test]
    fn one_sample_gets_the_interval_of_a_shared_machine() {
        let estimates = estimate(&[in_rounds(1, &[2.0]), in_rounds(2, &[1.0])]);
        let second = estimates.by_dop[1];
        assert_eq!((second.seconds, estimates.degrees_of_freedom), (1.0, 0));
        assert!(second.low < 0.7 && second.high > 1.5, "{second:?}");
    }

    #[test]
    fn a_stalled_run_moves_neither_estimate_nor_interval_far() {
        let only = estimate(&[Series::unpaired(4, &[1.0, 1.02, 0.98, 1.01, 0.99, 25.0])]).by_dop[0];
        assert!((only.seconds - 1.005).abs() < 0.001 && only.high < 1.06, "{only:?}");
    }

    #[test]
    fn whole_seconds_that_mostly_agree_are_still_noisy() {
        let series = [Series::unpaired(1, &[2.0, 2.0, 2.0, 2.0, 1.0]), Series::unpaired(2, &[1.0, 1.0, 1.0, 1.0, 2.0])];
        assert!(estimate(&series).noise > 0.3);
    }

    #[test]
    fn slow_extra_rounds_do_not_count_against_the_dops_that_ran_in_them() {
        let series = [
            in_rounds(1, &[3.0, 3.0, 3.0]),
            in_rounds(2, &[2.0, 2.0, 2.0, 4.0, 4.0, 4.0, 4.0]),
            in_rounds(4, &[1.0, 1.0, 1.0, 2.0, 2.0, 2.0, 2.0]),
        ];
        for (estimate, expected) in estimate(&series).by_dop.iter().zip([3.0, 2.0, 1.0]) {
            assert!((estimate.seconds / expected - 1.0).abs() < 0.01, "{estimate:?}");
        }
    }

    #[test]
    fn drift_widens_the_interval_but_not_the_comparison() {
        let speeds = [1.0, 1.5, 0.7, 1.2, 0.9];
        let estimates = estimate(&[in_rounds(1, &speeds.map(|speed| 1.1 * speed)), in_rounds(2, &speeds)]);
        let second = estimates.by_dop[1];
        assert!(second.variance < 1e-9 && second.high > 1.2 * second.seconds, "{second:?}");
    }
}
