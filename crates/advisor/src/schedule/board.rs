//! A plan in the making. Steps are placed in the order of their starts, so from the latest start on workers only come free.

use super::{Mode, Problem, Slot};

#[derive(Clone)]
pub struct Board {
    /// The latest start.
    pub now: f64,
    /// For each job, its next step and when the one before that ends.
    pub progress: Vec<(usize, f64)>,
    /// The steps that have not ended by `now`, each with its end, the latest first.
    running: Vec<(f64, Mode)>,
    workers: u64,
    cores: u64,
}

impl Board {
    pub fn new(problem: &Problem) -> Self {
        let (workers, cores) = (problem.workers.into(), problem.cores.into());
        Self { now: 0.0, progress: vec![(0, 0.0); problem.jobs.len()], running: Vec::new(), workers, cores }
    }

    /// The job's next step, as early as it fits.
    pub fn slot(&self, job: usize, mode: Mode) -> Slot {
        let (step, ready) = self.progress[job];
        let mut start = ready.max(self.now);
        let (mut workers, mut cores) = (u64::from(mode.workers), u64::from(mode.cores));
        for (end, other) in &self.running {
            workers += u64::from(other.workers);
            cores += u64::from(other.cores);
            if *end <= start || workers > self.workers || cores > self.cores {
                start = start.max(*end);
                break;
            }
        }
        Slot { job, step, mode, start }
    }

    pub fn place(&mut self, slot: Slot) {
        self.now = slot.start;
        self.progress[slot.job] = (slot.step + 1, slot.end());
        self.running.truncate(self.running.partition_point(|(end, _)| *end > slot.start));
        self.running.insert(self.running.partition_point(|(end, _)| *end > slot.end()), (slot.end(), slot.mode));
    }

    /// The worker-seconds that are still free between the latest start and `limit`.
    pub fn room_until(&self, limit: f64) -> f64 {
        let taken: f64 = self.running.iter().map(|(end, mode)| (end - self.now) * f64::from(mode.workers)).sum();
        (limit - self.now) * self.workers as f64 - taken
    }
}
