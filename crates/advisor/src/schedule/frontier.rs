//! The fewest worker-seconds in which steps that follow one another can end within a given time.

use itertools::{Itertools, iproduct};

use super::{Mode, ROUNDING};

/// A choice of modes for one step and all after it, which no other beats in both time and price.
#[derive(Debug, Clone, Copy, Default)]
struct Way {
    seconds: f64,
    worker_seconds: f64,
    mode: usize,
    /// Its position among the next step's ways.
    rest: usize,
}

pub struct Frontier {
    /// For each step and one past the last, the ways from there to the end, the quickest and dearest first.
    ways: Vec<Vec<Way>>,
}

impl Frontier {
    /// Of ways with nearly the same price only the quickest is kept, so that about `most_points` are left for a step.
    pub fn new(steps: &[Vec<Mode>], most_points: usize) -> Self {
        let mut ways = vec![vec![Way::default()]];
        for modes in steps.iter().rev() {
            let later = &ways[ways.len() - 1];
            let all = iproduct!(0..modes.len(), 0..later.len()).map(|(mode, rest)| {
                let worker_seconds = modes[mode].worker_seconds() + later[rest].worker_seconds;
                Way { seconds: modes[mode].seconds + later[rest].seconds, worker_seconds, mode, rest }
            });
            let mut kept = all.sorted_by(|a, b| a.seconds.total_cmp(&b.seconds)).collect_vec();
            keep_cheaper(&mut kept, 1.0);
            if kept.len() > most_points {
                let range = kept[kept.len() - 1].worker_seconds / kept[0].worker_seconds;
                keep_cheaper(&mut kept, range.powf(1.0 / most_points as f64));
            }
            ways.push(kept);
        }
        ways.reverse();
        Self { ways }
    }

    fn cheapest_way(&self, step: usize, seconds: f64) -> Option<&Way> {
        let ways = &self.ways[step];
        ways[..ways.partition_point(|way| way.seconds <= seconds * (1.0 + ROUNDING))].last()
    }

    /// The least that the steps from `step` on cost within `seconds`; `None` if they cannot be that quick.
    pub(super) fn least_price(&self, step: usize, seconds: f64) -> Option<f64> {
        self.cheapest_way(step, seconds).map(|way| way.worker_seconds)
    }

    /// The position of each step's mode in the cheapest way that ends within `seconds`.
    pub fn cheapest_modes(&self, seconds: f64) -> Option<Vec<usize>> {
        let mut way = *self.cheapest_way(0, seconds)?;
        let mut modes = Vec::new();
        for later in &self.ways[1..] {
            modes.push(way.mode);
            way = later[way.rest];
        }
        Some(modes)
    }

    /// The time of the quickest way, and of the cheapest.
    pub(super) fn span(&self) -> [f64; 2] {
        [self.ways[0][0].seconds, self.ways[0][self.ways[0].len() - 1].seconds]
    }
}

/// Keeps the ways that cost less than `factor` times the one kept before, and the cheapest of all.
fn keep_cheaper(ways: &mut Vec<Way>, factor: f64) {
    let least = ways.iter().map(|way| way.worker_seconds).fold(f64::INFINITY, f64::min);
    let mut last = f64::INFINITY;
    ways.retain(|way| {
        let is_kept = way.worker_seconds < last * factor || (way.worker_seconds == least && least < last);
        if is_kept {
            last = way.worker_seconds;
        }
        is_kept
    });
}
