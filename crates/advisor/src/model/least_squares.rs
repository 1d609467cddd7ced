//! Least squares with no negative coefficient, for a model that is only piecewise smooth.

use itertools::{Itertools, izip};

const STEPS: usize = 12;
const SWEEPS: usize = 400;
/// A residual larger than this counts for less, as Huber has it, so that one odd statement does not bend the rest.
const OUTLIER: f64 = 0.15;
/// A slight pull towards the last step, which keeps coefficients that the data cannot tell apart from running off.
const DAMPING: f64 = 1e-3;

/// Gauss-Newton from `start`, whose values also give each coefficient's order of size. None passes its `most`.
pub fn minimise(start: &[f64], most: &[f64], residuals: impl Fn(&[f64]) -> Vec<f64>) -> Vec<f64> {
    let mut best = start.to_vec();
    for _ in 0..STEPS {
        let now = residuals(&best);
        let slopes = (0..best.len()).map(|index| {
            let (mut moved, step) = (best.clone(), 0.02 * best[index].max(0.1 * start[index]));
            moved[index] += step;
            izip!(residuals(&moved), &now).map(|(after, before)| (after - before) / step).collect_vec()
        });
        let proposal = solve_linear(&best, most, now.clone(), &slopes.collect_vec());
        let part_way = |share: f64| izip!(&best, &proposal).map(|(from, to)| from + share * (to - from)).collect_vec();
        let better = [1.0, 0.5, 0.25, 0.1].map(part_way).into_iter().find(|tried| loss(&residuals(tried)) < loss(&now));
        let Some(better) = better else { break };
        best = better;
    }
    best
}

fn loss(residuals: &[f64]) -> f64 {
    residuals
        .iter()
        .map(|residual| residual.abs())
        .map(|size| size.min(OUTLIER) * (2.0 * size - size.min(OUTLIER)))
        .sum()
}

/// Coordinate descent on the model as it is linear around `from`.
fn solve_linear(from: &[f64], most: &[f64], mut residuals: Vec<f64>, slopes: &[Vec<f64>]) -> Vec<f64> {
    let weights = residuals.iter().map(|residual| (OUTLIER / residual.abs()).min(1.0)).collect_vec();
    let weighted =
        |one: &[f64], other: &[f64]| izip!(&weights, one, other).map(|(weight, a, b)| weight * a * b).sum::<f64>();
    let curvatures = slopes.iter().map(|slope| weighted(slope, slope)).collect_vec();
    let mut solution = from.to_vec();
    for _ in 0..SWEEPS {
        for (index, slope) in slopes.iter().enumerate().filter(|(index, _)| curvatures[*index] > 0.0) {
            let gradient = weighted(slope, &residuals) / curvatures[index] + DAMPING * (solution[index] - from[index]);
            let value = (solution[index] - gradient / (1.0 + DAMPING)).clamp(0.0, most[index]);
            izip!(&mut residuals, slope).for_each(|(residual, slope)| *residual += slope * (value - solution[index]));
            solution[index] = value;
        }
    }
    solution
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_coefficients_of_a_kinked_model_and_keeps_them_within_bounds() {
        let model = |c: &[f64], x: f64| (c[0] * x).max(c[1] * x * x) + c[2] + c[3] / x;
        let residuals =
            |c: &[f64]| (1..=20).map(f64::from).map(|x| (model(c, x) / model(&[3.0, 0.5, 2.0, 0.0], x)).ln()).collect();
        let found = minimise(&[2.0, 0.3, 1.0, 1.0], &[f64::INFINITY; 4], residuals);
        assert!(
            izip!(&found, [3.0, 0.5, 2.0, 0.0]).all(|(found, truth)| (found - truth).abs() < 0.1 && *found >= 0.0),
            "{found:?}"
        );
    }
}
