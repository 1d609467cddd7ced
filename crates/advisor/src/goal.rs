//! What the user wants of a DOP. This is the one place that says which of several timed DOPs is the answer.

use itertools::Itertools;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Goal {
    pub objective: Objective,
    pub tolerance_percent: f64,
    /// For all clients together.
    pub max_workers: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Objective {
    /// The smallest DOP whose time is within the tolerance of the least.
    Fastest,
    /// The knee of the curve: the least time² × DOP. The DOP rises while a tenth more workers saves a twentieth of
    /// the time, and never above the fastest.
    Balanced,
    /// The fewest worker-seconds that finish within this time. Where no DOP does, the fastest.
    Deadline { seconds: f64 },
}

/// A DOP that could be advised.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Candidate {
    pub dop: u32,
    pub workers: u32,
    pub seconds: f64,
}

/// Positions in a list of candidates.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pick {
    pub answer: usize,
    /// The one that the objective rates highest, with no tolerance.
    pub best: usize,
}

/// Rates DOPs against the best of one statement's candidates.
#[derive(Debug, Clone, Copy)]
pub struct Yardstick {
    objective: Objective,
    least_cost: f64,
    /// A smaller DOP is preferred up to this ratio.
    pub ties_up_to: f64,
}

impl Candidate {
    /// The one at `dop`, or else the point on the line between its neighbours. `all` is in rising DOP order.
    pub fn between(all: &[Self], dop: u32) -> Option<Self> {
        let above = all.partition_point(|candidate| candidate.dop < dop);
        let high = all.get(above)?;
        if high.dop == dop {
            return Some(*high);
        }
        let low = all.get(above.checked_sub(1)?)?;
        let along = (f64::from(dop) / f64::from(low.dop)).log(f64::from(high.dop) / f64::from(low.dop));
        let workers = (u64::from(high.workers) * u64::from(dop) / u64::from(high.dop)).max(1) as u32;
        Some(Self { dop, workers, seconds: low.seconds * (high.seconds / low.seconds).powf(along) })
    }
}

impl Objective {
    /// Each cost grows in proportion to the time, so that a loss of 10% means the same under all of them.
    fn cost(self, candidate: &Candidate) -> f64 {
        match self {
            Self::Fastest => candidate.seconds,
            Self::Balanced => candidate.seconds * f64::from(candidate.dop).sqrt(),
            Self::Deadline { seconds } if candidate.seconds > seconds => f64::INFINITY,
            Self::Deadline { .. } => candidate.seconds * f64::from(candidate.workers),
        }
    }
}

impl Yardstick {
    /// 1 for the best candidate, and infinite for one that misses a deadline which another meets.
    pub fn ratio(&self, candidate: &Candidate) -> f64 {
        self.objective.cost(candidate) / self.least_cost
    }
}

pub const DEFAULT_TOLERANCE_PERCENT: f64 = 5.0;

impl Goal {
    /// The smallest DOP within this much of the best, with no other limit.
    pub fn within(tolerance_percent: f64) -> Self {
        Self { objective: Objective::Fastest, tolerance_percent, max_workers: None }
    }

    pub fn with(self, objective: Objective) -> Self {
        Self { objective, ..self }
    }

    /// As a fraction.
    pub fn tolerance(&self) -> f64 {
        self.tolerance_percent / 100.0
    }

    pub fn deadline(&self) -> Option<f64> {
        if let Objective::Deadline { seconds } = self.objective { Some(seconds) } else { None }
    }

    /// The loss that `clear` rules out: 10%, unless the tolerance alone comes within 5% of that.
    pub fn allowed_loss(&self) -> f64 {
        self.tolerance().max(0.05) + 0.05
    }

    /// The longest time that still ties with `best_seconds`.
    pub fn good_enough(&self, best_seconds: f64) -> f64 {
        best_seconds * (1.0 + self.tolerance() + ROUNDING)
    }

    /// Whether so many clients fit, each holding `workers`. A serial run takes no parallel worker, so it always does.
    pub fn allows(&self, workers: u32, clients: u32) -> bool {
        workers == 1 || self.max_workers.is_none_or(|most| workers.saturating_mul(clients) <= most)
    }

    pub fn yardstick(&self, candidates: &[Candidate]) -> Yardstick {
        let least_cost = candidates.iter().map(|one| self.objective.cost(one)).fold(f64::INFINITY, f64::min);
        let objective = self.objective;
        match objective {
            Objective::Fastest => Yardstick { objective, least_cost, ties_up_to: self.good_enough(1.0) },
            _ if least_cost.is_infinite() => self.with(Objective::Fastest).yardstick(candidates),
            _ => Yardstick { objective, least_cost, ties_up_to: 1.0 + ROUNDING },
        }
    }

    /// `candidates` is in rising DOP order and not empty.
    pub fn pick(&self, candidates: &[Candidate]) -> Pick {
        let yardstick = self.yardstick(candidates);
        let ratios = || candidates.iter().map(|candidate| yardstick.ratio(candidate));
        let best = ratios().position_min_by(f64::total_cmp).unwrap_or(0);
        let answer = ratios().position(|ratio| ratio <= yardstick.ties_up_to).unwrap_or(best);
        match self.objective {
            Objective::Balanced => {
                Pick { answer: answer.min(self.with(Objective::Fastest).pick(candidates).answer), best }
            }
            Objective::Fastest | Objective::Deadline { .. } => Pick { answer, best },
        }
    }
}

/// Keeps a cost that is exactly on a limit from falling to rounding.
const ROUNDING: f64 = 1e-12;

#[cfg(test)]
mod tests {
    use super::*;

    fn dop_for(objective: Objective, times: &[(u32, f64)]) -> u32 {
        let candidates = times.iter().map(|&(dop, seconds)| Candidate { dop, workers: dop, seconds }).collect_vec();
        candidates[Goal::within(5.0).with(objective).pick(&candidates).answer].dop
    }

    const AMDAHL: [(u32, f64); 6] = [(1, 110.0), (2, 60.0), (5, 30.0), (10, 20.0), (20, 15.0), (200, 10.5)];

    #[test]
    fn balanced_is_where_the_parallel_part_has_shrunk_to_the_serial_part() {
        assert_eq!([Objective::Fastest, Objective::Balanced].map(|objective| dop_for(objective, &AMDAHL)), [200, 10]);
    }

    #[test]
    fn balanced_is_never_above_the_fastest() {
        assert_eq!(dop_for(Objective::Balanced, &[(50, 1.04), (51, 1.0)]), 50);
    }

    #[test]
    fn a_deadline_takes_the_fewest_worker_seconds_or_else_the_fastest() {
        let dops = [200.0, 30.0, 29.0, 1.0].map(|seconds| dop_for(Objective::Deadline { seconds }, &AMDAHL));
        assert_eq!(dops, [1, 5, 10, 200]);
        assert_eq!(dop_for(Objective::Deadline { seconds: 9.0 }, &[(2, 8.0), (4, 3.0)]), 4);
    }

    #[test]
    fn the_worker_limit_is_for_all_clients_together() {
        let goal = Goal { max_workers: Some(16), ..Goal::within(5.0) };
        assert_eq!(
            [goal.allows(16, 1), goal.allows(5, 3), goal.allows(6, 3), goal.allows(1, 99)],
            [true, true, false, true]
        );
    }
}
