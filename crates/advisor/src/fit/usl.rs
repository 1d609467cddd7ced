//! The Universal Scalability Law: `throughput(n) = gamma n / (1 + sigma (n - 1) + kappa n (n - 1))`.

use itertools::Itertools;
use levenberg_marquardt::{LeastSquaresProblem, LevenbergMarquardt};
use nalgebra::{DVector, Dyn, OMatrix, Owned, U3, Vector3};

/// One for each coefficient.
pub const LEAST_POINTS: usize = 3;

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

fn solve(points: &[(f64, f64)], start: Usl) -> Option<Usl> {
    let free = Vector3::new(1.0, f64::from(start.sigma > 0.0), f64::from(start.kappa > 0.0));
    let (Problem { model, .. }, _) = LevenbergMarquardt::new().minimize(Problem { points, model: start, free });
    let allowed = model.gamma > 0.0 && model.sigma >= 0.0 && model.kappa >= 0.0;
    (allowed && model.squared_error(points).is_finite()).then_some(model)
}

struct Problem<'a> {
    points: &'a [(f64, f64)],
    model: Usl,
    /// 1 for each coefficient that may move, 0 for one held at zero.
    free: Vector3<f64>,
}

impl LeastSquaresProblem<f64, Dyn, U3> for Problem<'_> {
    type ResidualStorage = Owned<f64, Dyn>;
    type JacobianStorage = Owned<f64, Dyn, U3>;
    type ParameterStorage = Owned<f64, U3>;

    fn set_params(&mut self, coefficients: &Vector3<f64>) {
        let [gamma, sigma, kappa] = [0, 1, 2].map(|at| if self.free[at] > 0.0 { coefficients[at] } else { 0.0 });
        self.model = Usl { gamma, sigma, kappa };
    }

    fn params(&self) -> Vector3<f64> {
        Vector3::new(self.model.gamma, self.model.sigma, self.model.kappa)
    }

    fn residuals(&self) -> Option<DVector<f64>> {
        let errors = self.points.iter().map(|&(n, throughput)| self.model.throughput(n) - throughput);
        Some(DVector::from_iterator(self.points.len(), errors))
    }

    fn jacobian(&self) -> Option<OMatrix<f64, Dyn, U3>> {
        Some(OMatrix::<f64, Dyn, U3>::from_fn(self.points.len(), |point, coefficient| {
            let n = self.points[point].0;
            let slowdown = self.model.slowdown(n);
            let by_sigma = -self.model.throughput(n) * (n - 1.0) / slowdown;
            [n / slowdown, by_sigma, by_sigma * n][coefficient] * self.free[coefficient]
        }))
    }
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
