use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::*;

/// Steps that scale by Amdahl's law with some noise, on one to three DFOs.
fn seeded(seed: u64, jobs: usize, steps: usize, dops: &[u32], workers: u32) -> Problem {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut step = || {
        let (serial, share) = (random.random_range(10.0..600.0), random.random_range(0.0..0.4));
        let dfos: u32 = random.random_range(1..=3);
        let modes = dops.iter().map(|&dop| {
            let seconds = serial * (share + (1.0 - share) / f64::from(dop)) * random.random_range(0.9..1.1);
            Mode { dop, workers: if dop == 1 { 1 } else { dop * dfos }, cores: 0, seconds }
        });
        modes.filter(|mode| mode.workers <= workers).collect_vec()
    };
    Problem { jobs: (0..jobs).map(|_| (0..steps).map(|_| step()).collect()).collect(), workers, cores: workers }
}

fn held_at(slots: &[Slot], moment: f64) -> u32 {
    slots.iter().filter(|slot| slot.start <= moment && moment < slot.end()).map(|slot| slot.mode.workers).sum()
}

fn assert_valid(problem: &Problem, plan: &Plan) {
    assert!(plan.slots.iter().all(|slot| held_at(&plan.slots, slot.start) <= problem.workers));
    for (job, steps) in problem.jobs.iter().enumerate() {
        let own = plan.slots.iter().filter(|slot| slot.job == job).collect_vec();
        assert!(own.iter().map(|slot| slot.step).eq(0..steps.len()));
        assert!(own.iter().all(|slot| steps[slot.step].contains(&slot.mode)));
        assert!(own.windows(2).all(|pair| pair[0].end() <= pair[1].start));
    }
}

/// The finish and price of every order of the steps in every mode, each step in the first gap that holds it.
fn every_plan(problem: &Problem, slots: &mut Vec<Slot>, found: &mut Vec<(f64, f64)>) {
    if slots.len() == problem.step_count() {
        let price = slots.iter().map(|slot| slot.mode.seconds * f64::from(slot.mode.workers)).sum();
        return found.push((slots.iter().map(Slot::end).fold(0.0, f64::max), price));
    }
    for (job, steps) in problem.jobs.iter().enumerate() {
        let (step, ready) =
            slots.iter().rfind(|slot| slot.job == job).map_or((0, 0.0), |last| (last.step + 1, last.end()));
        for &mode in steps.get(step).into_iter().flatten() {
            let fits = |start: &f64| {
                let later =
                    slots.iter().map(|slot| slot.start).filter(|at| (*start..start + mode.seconds).contains(at));
                later.chain([*start]).all(|at| held_at(slots, at) + mode.workers <= problem.workers)
            };
            let starts = slots.iter().map(Slot::end).filter(|end| *end > ready).chain([ready]);
            let start = starts.filter(fits).fold(f64::INFINITY, f64::min);
            slots.push(Slot { job, step, mode, start });
            every_plan(problem, slots, found);
            slots.pop();
        }
    }
}

#[test]
fn small_cases_come_within_two_percent_of_exhaustive_search() {
    for seed in 0..500 {
        let (jobs, steps) = [(2, 2), (2, 3), (3, 2), (4, 1), (5, 1)][seed as usize % 5];
        let dops: &[u32] = if jobs * steps > 4 { &[1, 2, 4] } else { &[1, 2, 4, 8] };
        let problem = seeded(seed, jobs, steps, dops, 4 + seed as u32 % 13);
        let mut all = Vec::new();
        every_plan(&problem, &mut Vec::new(), &mut all);
        let earliest = all.iter().map(|(seconds, _)| *seconds).fold(f64::INFINITY, f64::min);
        let plan = problem.solve(None);
        assert_valid(&problem, &plan);
        assert!(plan.seconds <= earliest * 1.02, "seed {seed}: {} against {earliest}", plan.seconds);

        let deadline = earliest * [1.0, 1.1, 1.5][seed as usize % 3];
        let in_time = all.iter().filter(|(seconds, _)| *seconds <= deadline);
        let cheapest = in_time.map(|(_, price)| *price).fold(f64::INFINITY, f64::min);
        let plan = problem.solve(Some(deadline));
        assert_valid(&problem, &plan);
        assert!(plan.ends_by(deadline) && plan.worker_seconds <= cheapest * 1.02, "seed {seed}: {plan:?}");
    }
}

#[test]
fn a_large_case_comes_near_the_finish_that_its_work_allows() {
    let problem = seeded(1, 20, 20, &[1, 2, 4, 7, 10, 15, 20, 30, 50], 16);
    let plan = problem.solve(None);
    assert_valid(&problem, &plan);
    let least = |modes: &Vec<Mode>| modes.iter().map(Mode::worker_seconds).fold(f64::INFINITY, f64::min);
    let floor = problem.jobs.iter().flatten().map(least).sum::<f64>() / 16.0;
    assert!(plan.seconds <= floor * 1.05, "{} against {floor}", plan.seconds);
}

#[test]
fn steps_that_each_keep_all_cores_busy_do_not_overlap_whatever_the_budget() {
    let step = vec![Mode { dop: 2, workers: 2, cores: 2, seconds: 10.0 }];
    let finish = |cores| Problem { jobs: vec![vec![step.clone()]; 2], workers: 16, cores }.solve(None).seconds;
    assert_eq!([finish(2), finish(4)], [20.0, 10.0]);
}

#[test]
fn a_deadline_that_cannot_be_met_gives_the_earliest_finish() {
    let problem = seeded(3, 3, 2, &[1, 2, 4], 8);
    assert!((problem.solve(Some(1.0)).seconds / problem.solve(None).seconds - 1.0).abs() < 0.002);
}
