//! What the user wants of a DOP. This is the one place that says which of several timed DOPs is the answer.

use itertools::Itertools;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Goal {
    pub tolerance_percent: f64,
    pub max_workers: Option<u32>,
}

impl Goal {
    /// The smallest DOP within this much of the best, with no other limit.
    pub fn within(tolerance_percent: f64) -> Self {
        Self { tolerance_percent, max_workers: None }
    }

    /// As a fraction.
    pub fn tolerance(&self) -> f64 {
        self.tolerance_percent / 100.0
    }

    /// The loss that `clear` rules out: 10%, unless the tolerance alone comes within 5% of that.
    pub fn allowed_loss(&self) -> f64 {
        self.tolerance().max(0.05) + 0.05
    }

    /// The longest time that still ties with `best_seconds`.
    pub fn good_enough(&self, best_seconds: f64) -> f64 {
        // The last term keeps a time that is exactly on the tolerance from falling to rounding.
        best_seconds * (1.0 + self.tolerance() + 1e-12)
    }

    pub fn allows(&self, workers: u32) -> bool {
        self.max_workers.is_none_or(|most| workers <= most)
    }

    /// `times` is in rising DOP order and not empty.
    pub fn pick(&self, times: &[f64]) -> Pick {
        let best = times.iter().position_min_by(|a, b| a.total_cmp(b)).unwrap_or(0);
        let answer = times.iter().position(|time| *time <= self.good_enough(times[best])).unwrap_or(best);
        Pick { answer, best }
    }
}

/// Positions in a list of times.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pick {
    pub answer: usize,
    /// The least time.
    pub best: usize,
}
