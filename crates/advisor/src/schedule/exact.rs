//! Branch and bound over every order of the steps and every mode.

use super::board::Board;
use super::{Frontier, Plan, Problem, ROUNDING, Slot};

/// With more steps, the search would never get past varying the last few.
const MOST_STEPS: usize = 24;
const MOST_PLACEMENTS: usize = 3_000_000;
/// A plan counts as better only by this much, which spares the search the many that tie.
const WORTHWHILE: f64 = 0.999;

#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Earlier,
    Cheaper,
}

struct Search<'a> {
    problem: &'a Problem,
    frontiers: &'a [Frontier],
    deadline: f64,
    wanted: Wanted,
    best: Plan,
    placed: Vec<Slot>,
    placements_left: usize,
}

pub fn improve(problem: &Problem, frontiers: &[Frontier], deadline: f64, mut best: Plan) -> Plan {
    if problem.step_count() > MOST_STEPS {
        return best;
    }
    for wanted in [Wanted::Earlier, Wanted::Cheaper] {
        let mut search =
            Search { problem, frontiers, deadline, wanted, best, placed: Vec::new(), placements_left: MOST_PLACEMENTS };
        search.extend(&Board::new(problem), 0.0);
        best = search.best;
    }
    best
}

impl Search<'_> {
    /// Whether the steps that are left could still make a better plan, if each job had the workers to itself.
    fn has_hope(&self, board: &Board, worker_seconds: f64) -> bool {
        let (limit, price_to_beat) = match self.wanted {
            Wanted::Earlier if self.best.ends_by(self.deadline) => return false,
            Wanted::Earlier => ((self.best.seconds * WORTHWHILE).max(self.deadline), f64::INFINITY),
            Wanted::Cheaper => (self.best.seconds.max(self.deadline), self.best.worker_seconds * WORTHWHILE),
        };
        let limit = limit * (1.0 + ROUNDING / 4.0);
        let jobs = self.frontiers.iter().zip(&board.progress);
        let least: Option<f64> =
            jobs.map(|(frontier, (step, ready))| frontier.least_price(*step, limit - ready.max(board.now))).sum();
        least.is_some_and(|least| least <= board.room_until(limit) && worker_seconds + least < price_to_beat)
    }

    fn extend(&mut self, board: &Board, worker_seconds: f64) {
        if !self.has_hope(board, worker_seconds) {
            return;
        }
        if self.placed.len() == self.problem.step_count() {
            self.best = Plan::of(self.placed.clone());
            return;
        }
        let problem = self.problem;
        for (job, steps) in problem.jobs.iter().enumerate() {
            for mode in steps.get(board.progress[job].0).into_iter().flatten() {
                let slot = board.slot(job, *mode);
                // Steps that start together are tried in one order only.
                let is_repeat = self.placed.last().is_some_and(|last| last.start == slot.start && last.job > job);
                if is_repeat || self.placements_left == 0 {
                    continue;
                }
                self.placements_left -= 1;
                let mut next = board.clone();
                next.place(slot);
                self.placed.push(slot);
                self.extend(&next, worker_seconds + mode.worker_seconds());
                self.placed.pop();
            }
        }
    }
}
