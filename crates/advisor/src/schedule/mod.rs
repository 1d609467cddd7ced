//! Jobs that run side by side within one worker budget: each step's DOP and start.
//!
//! A `dispatch` rule, improved by trial and error, gives a good plan of any size. For a small case an `exact` search then
//! proves or betters it. Both count their effort in steps and not in time, so the same runs always give the same plan.

mod board;
mod dispatch;
mod exact;
mod frontier;
mod runs;
#[cfg(test)]
mod tests;

use itertools::Itertools;

use crate::goal::Candidate;
pub use frontier::Frontier;
pub use runs::{MOST_STEPS, Unschedulable, problem};

/// The frontiers only start the search off and bound it, so they may be coarse.
const FRONTIER_POINTS: usize = 400;
/// Keeps a finish that is exactly on a limit from falling to rounding.
const ROUNDING: f64 = 1e-9;

/// One way to run a step.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Mode {
    pub dop: u32,
    pub workers: u32,
    /// The cores that it keeps busy; 0 where that is not known.
    pub cores: u32,
    pub seconds: f64,
}

impl Mode {
    pub fn worker_seconds(&self) -> f64 {
        self.seconds * f64::from(self.workers)
    }
}

impl From<Candidate> for Mode {
    fn from(Candidate { dop, workers, seconds }: Candidate) -> Self {
        Self { dop, workers, cores: 0, seconds }
    }
}

/// Every job has a step, and every step has modes, all of which fit the workers and the cores.
#[derive(Debug, Clone)]
pub struct Problem {
    /// By job, then by step.
    pub jobs: Vec<Vec<Vec<Mode>>>,
    pub workers: u32,
    /// A step's time was taken with the cores to itself, so it holds only beside steps that leave it enough of them.
    pub cores: u32,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Slot {
    pub job: usize,
    pub step: usize,
    pub mode: Mode,
    pub start: f64,
}

impl Slot {
    pub fn end(&self) -> f64 {
        self.start + self.mode.seconds
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Plan {
    /// In the order of their starts.
    pub slots: Vec<Slot>,
    pub seconds: f64,
    pub worker_seconds: f64,
}

impl Plan {
    fn of(slots: Vec<Slot>) -> Self {
        let seconds = slots.iter().map(Slot::end).fold(0.0, f64::max);
        Self { seconds, worker_seconds: slots.iter().map(|slot| slot.mode.worker_seconds()).sum(), slots }
    }

    pub fn ends_by(&self, seconds: f64) -> bool {
        self.seconds <= seconds * (1.0 + ROUNDING)
    }

    /// Lower is better: first the finish, for as long as it is past the deadline, and then the price.
    fn score(&self, deadline: f64) -> (f64, f64) {
        (if self.ends_by(deadline) { deadline } else { self.seconds }, self.worker_seconds)
    }

    /// Each moment at which a step starts or ends, with the workers that are held from then on.
    pub fn workers_over_time(&self) -> Vec<(f64, u32)> {
        let moments = self.slots.iter().flat_map(|slot| [slot.start, slot.end()]).sorted_by(f64::total_cmp).dedup();
        let held_at = |moment: f64| {
            let running = self.slots.iter().filter(|slot| (slot.start..slot.end()).contains(&moment));
            (moment, running.map(|slot| slot.mode.workers).sum())
        };
        moments.map(held_at).collect()
    }

    pub fn peak_workers(&self) -> u32 {
        self.workers_over_time().into_iter().map(|(_, workers)| workers).max().unwrap_or(0)
    }
}

impl Problem {
    /// The cheapest plan that meets the deadline. Without one, or if none is found that does, the earliest finish.
    pub fn solve(&self, deadline: Option<f64>) -> Plan {
        let deadline = deadline.unwrap_or(0.0);
        let frontiers = self.jobs.iter().map(|steps| Frontier::new(steps, FRONTIER_POINTS)).collect_vec();
        let (found, alone) = (dispatch::search(self, &frontiers, deadline), self.one_job_at_a_time());
        let better = if alone.score(deadline) < found.score(deadline) { alone } else { found };
        exact::improve(self, &frontiers, deadline, better)
    }

    /// Each job alone, with every step at its least time.
    pub fn one_job_at_a_time(&self) -> Plan {
        let mut slots: Vec<Slot> = Vec::new();
        for (job, steps) in self.jobs.iter().enumerate() {
            for (step, modes) in steps.iter().enumerate() {
                slots.push(Slot { job, step, mode: modes[fastest(modes)], start: slots.last().map_or(0.0, Slot::end) });
            }
        }
        Plan::of(slots)
    }

    fn step_count(&self) -> usize {
        self.jobs.iter().map(Vec::len).sum()
    }
}

fn fastest(modes: &[Mode]) -> usize {
    modes.iter().position_min_by(|a, b| a.seconds.total_cmp(&b.seconds)).unwrap_or(0)
}
