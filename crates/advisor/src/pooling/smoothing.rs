//! Draws each DOP's noisy level towards a smooth curve through all of them, as far as the levels allow.
//!
//! The model is `level = a + b ln(DOP) + c DOP / highest DOP + straying + noise`. The noise is known. How far a DOP
//! truly strays from the curve is inferred, so a step or a spike that the noise cannot explain is kept.

use std::array;

use itertools::{Itertools, izip};

/// Standard deviations, in logarithms, by which the DOPs may stray; all equally likely beforehand.
const STRAYING: [f64; 8] = [0.004, 0.008, 0.016, 0.032, 0.064, 0.128, 0.256, 0.512];
/// The standard deviations of `a`, `b` and `c` beforehand. They are wide, and only keep a fit to two DOPs defined.
const COEFFICIENT_SPREAD: [f64; 3] = [100.0, 0.5, 1.0];

/// A logarithm and its variance.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Level {
    pub value: f64,
    pub variance: f64,
}

type Vector = [f64; 3];
type Matrix = [Vector; 3];

/// The posterior of each level, averaged over the amounts of straying by their likelihood.
pub fn smooth(dops: &[u32], levels: &[Level]) -> Vec<Level> {
    let highest = dops.iter().copied().max().map_or(1.0, f64::from);
    let terms = dops.iter().map(|dop| f64::from(*dop) / highest).map(|share| [1.0, share.ln(), share]).collect_vec();
    let fits = STRAYING.map(|straying| fit(&terms, levels, straying));
    let likeliest = fits.iter().map(|(likelihood, _)| *likelihood).fold(f64::NEG_INFINITY, f64::max);
    let weights = fits.each_ref().map(|(likelihood, _)| (likelihood - likeliest).exp());
    let mean = |of: &dyn Fn(&[Level]) -> f64| {
        izip!(&weights, &fits).map(|(weight, (_, fitted))| weight * of(fitted)).sum::<f64>()
            / weights.iter().sum::<f64>()
    };
    let mixed = |position: usize| {
        let value = mean(&|fitted| fitted[position].value);
        Level { value, variance: mean(&|fitted| fitted[position].variance + (fitted[position].value - value).powi(2)) }
    };
    (0..levels.len()).map(mixed).collect()
}

/// Bayesian linear regression for one amount of straying: its log-likelihood, and the posterior of each level.
fn fit(terms: &[Vector], levels: &[Level], straying: f64) -> (f64, Vec<Level>) {
    let weights = levels.iter().map(|level| 1.0 / (level.variance + straying.powi(2))).collect_vec();
    let sum = |of: &dyn Fn(&Vector, f64) -> f64| -> f64 {
        izip!(terms, levels, &weights).map(|(terms, level, weight)| weight * of(terms, level.value)).sum()
    };
    let prior = |row: usize, column: usize| if row == column { COEFFICIENT_SPREAD[row].powi(-2) } else { 0.0 };
    let precision: Matrix =
        array::from_fn(|row| array::from_fn(|column| prior(row, column) + sum(&|terms, _| terms[row] * terms[column])));
    let (covariance, determinant) = invert(&precision);
    let coefficients = times(&covariance, &array::from_fn(|row| sum(&|terms, value| terms[row] * value)));

    let misfit = sum(&|terms, value| (value - dot(terms, &coefficients)).powi(2))
        + (0..3).map(|row| prior(row, row) * coefficients[row].powi(2)).sum::<f64>();
    let likelihood = 0.5 * (weights.iter().map(|weight| weight.ln()).sum::<f64>() - determinant.ln() - misfit);
    let posterior = izip!(terms, levels, &weights).map(|(terms, level, weight)| {
        let pull = level.variance * weight;
        Level {
            value: level.value + pull * (dot(terms, &coefficients) - level.value),
            variance: level.variance * (1.0 - pull) + pull.powi(2) * dot(terms, &times(&covariance, terms)),
        }
    });
    (likelihood, posterior.collect())
}

fn dot(one: &Vector, other: &Vector) -> f64 {
    one.iter().zip(other).map(|(a, b)| a * b).sum()
}

fn times(matrix: &Matrix, vector: &Vector) -> Vector {
    matrix.map(|row| dot(&row, vector))
}

/// The inverse of a symmetric matrix, by its cofactors, and its determinant.
fn invert(matrix: &Matrix) -> (Matrix, f64) {
    let at = |row: usize, column: usize| matrix[row % 3][column % 3];
    let cofactors: Matrix = array::from_fn(|row| {
        array::from_fn(|column| {
            at(row + 1, column + 1) * at(row + 2, column + 2) - at(row + 1, column + 2) * at(row + 2, column + 1)
        })
    });
    let determinant = dot(&matrix[0], &cofactors[0]);
    (cofactors.map(|row| row.map(|cofactor| cofactor / determinant)), determinant)
}

#[cfg(test)]
mod tests {
    use super::*;

    const DOPS: [u32; 8] = [2, 4, 7, 10, 15, 20, 30, 50];

    fn smoothed(values: [f64; 8], standard_error: f64) -> Vec<Level> {
        smooth(&DOPS, &values.map(|value| Level { value, variance: standard_error.powi(2) }))
    }

    #[test]
    fn a_wobble_of_the_size_of_the_noise_is_mostly_removed() {
        let levels = smoothed([0.05, -0.05, 0.05, -0.05, 0.05, -0.05, 0.05, -0.05], 0.05);
        assert!(
            (levels[4].value - levels[5].value).abs() < 0.04 && levels[4].variance < 0.6 * 0.05 * 0.05,
            "{levels:?}"
        );
    }

    #[test]
    fn a_spike_or_a_step_well_above_the_noise_is_kept() {
        for values in [[0.0, 0.0, 0.0, 0.0, 0.5, 0.0, 0.0, 0.0], [0.0, 0.0, 0.0, 0.0, 0.0, 0.5, 0.5, 0.5]] {
            for (level, truth) in smoothed(values, 0.03).iter().zip(values) {
                assert!((level.value - truth).abs() < 0.03, "{level:?} for {truth}");
            }
        }
    }

    #[test]
    fn exact_levels_stay_as_they_are() {
        let values = [-7.0, -3.0, -9.0, -1.0, -4.0, -4.0, -8.0, -2.0];
        assert_eq!(smoothed(values, 0.0).iter().map(|level| (level.value * 1e9).round() / 1e9).collect_vec(), values);
    }
}
