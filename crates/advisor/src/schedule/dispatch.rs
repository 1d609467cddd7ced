//! Plans by a rule that starts the most pressing step first, and improves the rule's inputs by trial and error.

use itertools::{Itertools, iproduct};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::board::Board;
use super::{Frontier, Plan, Problem};

/// How often, over all trials, a step may be considered for starting. It takes about a second.
const EFFORT: usize = 30_000_000;
const TRIALS_PER_STEP: usize = 200;
/// How many lengths of time the jobs are given to start from.
const PACES: usize = 24;
/// From never leaving workers idle, to waiting for the job with most left to do.
const URGENCIES: [f64; 3] = [0.001, 0.1, 1.0];

/// What the rule makes a plan from.
#[derive(Clone)]
struct Recipe {
    /// By job and step: the position of its mode, and by how many seconds it yields to the others.
    steps: Vec<Vec<(usize, f64)>>,
    /// What a second that a job has yet to run counts against a second of waiting for its next step.
    urgency: f64,
}

impl Recipe {
    /// Each job as cheap as it can be in `seconds`, or else as quick as it can be.
    fn paced(frontiers: &[Frontier], seconds: f64, urgency: f64) -> Self {
        let steps = |frontier: &Frontier| {
            let modes = frontier.cheapest_modes(seconds.max(frontier.span()[0])).unwrap_or_default();
            modes.into_iter().map(|mode| (mode, 0.0)).collect()
        };
        Self { steps: frontiers.iter().map(steps).collect(), urgency }
    }

    fn plan(&self, problem: &Problem) -> Plan {
        let mode = |job: usize, step: usize| problem.jobs[job][step][self.steps[job][step].0];
        let whole = |job: usize| (0..self.steps[job].len()).map(|step| mode(job, step).seconds).sum();
        let mut seconds_left: Vec<f64> = (0..self.steps.len()).map(whole).collect();
        let (mut board, mut slots) = (Board::new(problem), Vec::new());
        loop {
            let candidates = board.progress.iter().enumerate().filter_map(|(job, &(step, _))| {
                let (_, yields) = self.steps[job].get(step)?;
                let slot = board.slot(job, mode(job, step));
                Some((slot.start + yields - self.urgency * seconds_left[job], slot))
            });
            let Some((_, slot)) = candidates.min_by(|a, b| a.0.total_cmp(&b.0)) else { return Plan::of(slots) };
            seconds_left[slot.job] -= slot.mode.seconds;
            board.place(slot);
            slots.push(slot);
        }
    }

    /// With other modes or other places in the queue for a few steps.
    fn varied(&self, problem: &Problem, random: &mut Xoshiro256PlusPlus) -> Self {
        let mut varied = self.clone();
        for _ in 0..random.random_range(1..=3) {
            let job = random.random_range(0..problem.jobs.len());
            let step = random.random_range(0..problem.jobs[job].len());
            let (modes, (mode, yields)) = (&problem.jobs[job][step], &mut varied.steps[job][step]);
            match random.random_range(0..4) {
                0 => *yields = modes[*mode].seconds * random.random_range(-1.0..1.0),
                1 => *mode = random.random_range(0..modes.len()),
                2 => *mode = mode.saturating_sub(1),
                _ => *mode = (*mode + 1).min(modes.len() - 1),
            }
        }
        varied
    }
}

pub fn search(problem: &Problem, frontiers: &[Frontier], deadline: f64) -> Plan {
    let spans = frontiers.iter().flat_map(Frontier::span);
    let (quickest, cheapest) = spans.minmax().into_option().unwrap_or((1.0, 1.0));
    let paces = (0..=PACES).map(|pace| quickest * (cheapest / quickest).powf(pace as f64 / PACES as f64));
    let starts = iproduct!(paces.chain([deadline]).collect_vec(), URGENCIES).map(|(seconds, urgency)| {
        let recipe = Recipe::paced(frontiers, seconds, urgency);
        (recipe.plan(problem), recipe)
    });
    let is_as_good = |one: &Plan, other: &Plan| one.score(deadline) <= other.score(deadline);
    let better = starts.reduce(|best, next| if is_as_good(&best.0, &next.0) { best } else { next });
    let (mut plan, mut recipe) = better.expect("there is a pace to start from");

    let steps = problem.step_count();
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    // Considering a step takes longer the more others are running.
    let per_trial = steps * problem.jobs.len() * problem.jobs.len().div_ceil(20);
    for _ in 0..(EFFORT / per_trial).min(TRIALS_PER_STEP * steps) {
        let varied = recipe.varied(problem, &mut random);
        let tried = varied.plan(problem);
        if is_as_good(&tried, &plan) {
            (plan, recipe) = (tried, varied);
        }
    }
    plan
}
