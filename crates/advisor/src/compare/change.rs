//! The ratio between two sets of timings, pooled over their DOPs, with its standard error.

use itertools::Itertools;

use super::Change;
use crate::statistics::{critical_value, median, quantile};

/// The natural logarithm of new over old.
#[derive(Debug, Clone, Copy)]
pub struct LogRatio {
    pub value: f64,
    /// `None` when nothing was repeated, so that the noise is unknown.
    error: Option<StandardError>,
}

#[derive(Debug, Clone, Copy)]
struct StandardError {
    variance: f64,
    freedom: usize,
}

impl LogRatio {
    /// Each pair holds the old and the new samples of one DOP, in the order of their rounds; none is empty.
    pub fn between(pairs: &[(&[f64], &[f64])]) -> Self {
        let old = clipped_logs(pairs.iter().map(|pair| pair.0));
        let new = clipped_logs(pairs.iter().map(|pair| pair.1));
        let differences = old.iter().zip(&new).map(|(old, new)| mean(new) - mean(old)).collect_vec();
        let error = match (error_of_level(&old), error_of_level(&new)) {
            (Some(old), Some(new)) => Some(old.plus(new)),
            // With single runs, only the disagreement between DOPs shows the noise.
            _ => error_of_mean(&differences),
        };
        Self { value: mean(&differences), error }
    }

    pub fn standard_error(&self) -> Option<f64> {
        self.error.map(|error| error.variance.sqrt())
    }

    /// The interval that misses the truth on each side with the probability `tail`.
    pub fn interval(&self, tail: f64) -> Option<(f64, f64)> {
        let StandardError { variance, freedom } = self.error?;
        // One degree of freedom and a small tail would otherwise overflow.
        let margin = (critical_value(tail, freedom) * variance.sqrt()).min(1000f64.ln());
        Some((self.value - margin, self.value + margin))
    }

    pub fn in_percent(&self, tail: f64) -> Change {
        let percent = |log: f64| log.exp_m1() * 100.0;
        let (low, high) = self.interval(tail).map(|(low, high)| (percent(low), percent(high))).unzip();
        Change { percent: percent(self.value), low, high }
    }
}

impl StandardError {
    /// Of a sum of independent parts, by Welch and Satterthwaite.
    fn plus(self, other: Self) -> Self {
        let variance = self.variance + other.variance;
        let spread = |part: Self| part.variance.powi(2) / part.freedom as f64;
        let freedom = variance.powi(2) / (spread(self) + spread(other));
        Self { variance, freedom: if freedom.is_finite() { (freedom as usize).max(1) } else { self.freedom } }
    }
}

/// The standard deviation of the statements' changes; `None` with too few to tell.
///
/// A busy spell that outlasts a statement's runs shows only here. This is Rousseeuw and Croux's Qn, which rests on the
/// closest quarter of all pairs, so statements that really changed, alone or as a group, hardly raise it.
pub fn scatter(ratios: &[LogRatio]) -> Option<f64> {
    const LEAST: usize = 6;
    /// Enough for an estimate, and it keeps the pairs few.
    const MOST: usize = 200;
    const TO_STANDARD_DEVIATION: f64 = 2.22;
    let pairs = ratios.iter().take(MOST).tuple_combinations();
    let distances = pairs.map(|(one, other)| (one.value - other.value).abs()).collect_vec();
    (ratios.len() >= LEAST).then(|| TO_STANDARD_DEVIATION * quantile(&distances, 0.25))
}

/// The standard deviation, in logarithms, of the spells in which a machine is slower or faster.
///
/// Neighbouring timings of the calibration loop share their spell but not their noise, so this is their covariance, less
/// what chance alone would give.
pub fn spells(calibration_seconds: &[f64]) -> f64 {
    const LEAST: usize = 6;
    if calibration_seconds.len() < LEAST {
        return 0.0;
    }
    let logs = clipped_logs([calibration_seconds].into_iter()).concat();
    let (centre, count) = (mean(&logs), logs.len() as f64);
    let covariance =
        logs.iter().tuple_windows().map(|(one, next)| (one - centre) * (next - centre)).sum::<f64>() / count;
    let by_chance = 2.0 * squares_about_mean(&logs) / count / count.sqrt();
    (covariance - by_chance).max(0.0).sqrt()
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn squares_about_mean(values: &[f64]) -> f64 {
    let centre = mean(values);
    values.iter().map(|value| (value - centre).powi(2)).sum()
}

fn error_of_mean(values: &[f64]) -> Option<StandardError> {
    let freedom = values.len().checked_sub(1).filter(|freedom| *freedom > 0)?;
    Some(StandardError { variance: squares_about_mean(values) / (freedom * values.len()) as f64, freedom })
}

/// Logarithms, with a stalled run pulled in to about three standard deviations from its DOP's median.
fn clipped_logs<'a>(samples: impl Iterator<Item = &'a [f64]>) -> Vec<Vec<f64>> {
    let mut logs = samples.map(|own| own.iter().map(|seconds| seconds.max(1e-12).ln()).collect_vec()).collect_vec();
    let medians = logs.iter().map(|own| median(own)).collect_vec();
    let repeated = logs.iter().zip(&medians).filter(|(own, _)| own.len() > 1);
    let distances = repeated.flat_map(|(own, centre)| own.iter().map(move |log| (log - centre).abs())).collect_vec();
    if !distances.is_empty() {
        let bound = 3.0 * quantile(&distances, 0.75);
        for (own, centre) in logs.iter_mut().zip(medians) {
            own.iter_mut().for_each(|log| *log = log.clamp(centre - bound, centre + bound));
        }
    }
    logs
}

/// The error of one run's mean over its DOPs. A slow spell hits every DOP of a round at once and so does not average
/// out: what the rounds differ by, beyond what independent noise explains, is added.
fn error_of_level(logs: &[Vec<f64>]) -> Option<StandardError> {
    let freedom = Some(logs.iter().map(|own| own.len() - 1).sum::<usize>()).filter(|freedom| *freedom > 0)?;
    let dops = logs.len() as f64;
    let noise = logs.iter().map(|own| squares_about_mean(own)).sum::<f64>() / freedom as f64;
    let variance = noise * logs.iter().map(|own| 1.0 / own.len() as f64).sum::<f64>() / (dops * dops);
    let independent = StandardError { variance, freedom };

    let rounds = logs.iter().map(Vec::len).min()?;
    let round_means = (0..rounds).map(|round| logs.iter().map(|own| own[round]).sum::<f64>() / dops).collect_vec();
    let Some(by_round) = error_of_mean(&round_means) else { return Some(independent) };
    let drift = (by_round.variance - noise / (dops * rounds as f64)).max(0.0);
    Some(independent.plus(StandardError { variance: drift, ..by_round }))
}
