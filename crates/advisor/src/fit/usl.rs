//! The Universal Scalability Law: `throughput(n) = gamma n / (1 + sigma (n - 1) + kappa n (n - 1))`.

use itertools::Itertools;

/// One for each coefficient.
pub const LEAST_POINTS: usize = 3;
const MOST_STEPS: usize = 500;
/// With this much damping a step is too short to matter.
const MOST_DAMPING: f64 = 1e12;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Usl {
    /// The throughput of one worker.
    pub gamma: f64,
    /// Contention: the share of the work that is serial.
    pub sigma: f64,
    /// Coherency: what each pair of workers costs.
    pub kappa: f64,
}

impl Usl {
    /// Least squares on (n, throughput), with no negative coefficient.
    pub fn fit(points: &[(f64, f64)]) -> Option<Self> {
        if points.len() < LEAST_POINTS {
            return None;
        }
        let unit = points.iter().map(|point| point.1).fold(0.0, f64::max);
        let points = points.iter().map(|&(n, throughput)| (n, throughput / unit)).collect_vec();
        let gamma = points.iter().map(|(n, throughput)| throughput / n).fold(0.0, f64::max);
        let widest = points.iter().map(|point| point.0).fold(1.0, f64::max);
        // The solver knows no bounds, so each coefficient is also held at zero: it never moves one that starts there.
        let starts = [0.0, 1.0 / (widest * widest), 0.01].into_iter().cartesian_product([0.0, 0.02, 0.5]);
        let solutions = starts.filter_map(|(kappa, sigma)| solve(&points, Self { gamma, sigma, kappa }));
        // Simpler models come first, and stay unless a later one is better by more than rounding.
        let best = solutions.reduce(|kept, other| {
            if other.squared_error(&points) < kept.squared_error(&points) * (1.0 - 1e-6) - 1e-14 { other } else { kept }
        })?;
        Some(Self { gamma: best.gamma * unit, ..best })
    }

    fn slowdown(&self, n: f64) -> f64 {
        1.0 + self.sigma * (n - 1.0) + self.kappa * n * (n - 1.0)
    }

    pub fn throughput(&self, n: f64) -> f64 {
        self.gamma * n / self.slowdown(n)
    }

    /// Where throughput starts to fall; `None` if it never does.
    pub fn peak(&self) -> Option<u32> {
        if self.sigma >= 1.0 {
            return Some(1);
        }
        (self.kappa > 0.0).then(|| (((1.0 - self.sigma) / self.kappa).sqrt() as u32).max(1))
    }

    pub fn squared_error(&self, points: &[(f64, f64)]) -> f64 {
        points.iter().map(|&(n, throughput)| (self.throughput(n) - throughput).powi(2)).sum()
    }
}

/// The Levenberg-Marquardt method: Gauss-Newton steps, damped more after one that fails and less after one that helps.
fn solve(points: &[(f64, f64)], start: Usl) -> Option<Usl> {
    let is_free = [true, start.sigma > 0.0, start.kappa > 0.0];
    let (mut model, mut damping) = (start, 1e-3);
    for _ in 0..MOST_STEPS {
        let tried = step(points, model, is_free, damping);
        if tried.squared_error(points) < model.squared_error(points) {
            (model, damping) = (tried, damping / 5.0);
        } else if damping < MOST_DAMPING {
            damping *= 10.0;
        } else {
            break;
        }
    }
    let allowed = model.gamma > 0.0 && model.sigma >= 0.0 && model.kappa >= 0.0;
    (allowed && model.squared_error(points).is_finite()).then_some(model)
}

/// Solves `(JᵀJ + damping diag(JᵀJ)) change = Jᵀ errors`, where J holds the throughput's slopes by each coefficient.
fn step(points: &[(f64, f64)], model: Usl, is_free: [bool; 3], damping: f64) -> Usl {
    // Each equation has three factors and its right side.
    let mut equations = [[0.0; 4]; 3];
    for &(n, throughput) in points {
        let by_sigma = -model.throughput(n) * (n - 1.0) / model.slowdown(n);
        let terms = [n / model.slowdown(n), by_sigma, by_sigma * n, throughput - model.throughput(n)];
        for (equation, slope) in equations.iter_mut().zip(terms) {
            equation.iter_mut().zip(terms).for_each(|(sum, term)| *sum += slope * term);
        }
    }
    for (at, equation) in equations.iter_mut().enumerate() {
        if !is_free[at] {
            *equation = [0.0; 4];
            equation[at] = 1.0;
        }
        equation[at] *= 1.0 + damping;
    }
    // Gauss-Jordan elimination. The matrix is positive definite, so no pivot is zero.
    for at in 0..3 {
        let pivot = equations[at];
        for other in (0..3).filter(|other| *other != at) {
            let factor = equations[other][at] / pivot[at];
            equations[other].iter_mut().zip(pivot).for_each(|(term, pivot)| *term -= factor * pivot);
        }
    }
    let [gamma, sigma, kappa] = [0, 1, 2].map(|at| equations[at][3] / equations[at][at]);
    Usl { gamma: model.gamma + gamma, sigma: model.sigma + sigma, kappa: model.kappa + kappa }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit_to(throughput: impl Fn(f64) -> f64) -> Usl {
        Usl::fit(&[1.0, 2.0, 4.0, 8.0, 16.0, 48.0].map(|n| (n, throughput(n)))).unwrap()
    }

    #[test]
    fn exact_curves_give_their_coefficients_back() {
        for (sigma, kappa) in [0.0, 0.003, 0.08, 0.7].into_iter().cartesian_product([0.0, 2e-5, 0.002, 0.1]) {
            let found = fit_to(|n| Usl { gamma: 3e6, sigma, kappa }.throughput(n));
            for (found, truth) in [(found.gamma, 3e6), (found.sigma, sigma), (found.kappa, kappa)] {
                assert!((found - truth).abs() <= 1e-4 * truth, "{found} for {truth} at {sigma}, {kappa}");
            }
        }
    }

    #[test]
    fn superlinear_gains_give_no_negative_coefficient() {
        let found = fit_to(|n| n.powf(1.3));
        assert_eq!((found.sigma, found.kappa, found.peak()), (0.0, 0.0, None));
    }
}
