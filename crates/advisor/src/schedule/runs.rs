//! Saved runs as jobs to schedule.

use itertools::Itertools;

use super::{Mode, Problem};
use crate::record::{Point, Run, Statement};

/// Of all jobs together.
pub const MOST_STEPS: usize = 5000;

/// Jobs are given by their position, and steps by their name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unschedulable {
    /// Than the first job's, as with the engine.
    OtherCores {
        job: usize,
    },
    OtherEngine {
        job: usize,
    },
    SeveralClients {
        job: usize,
    },
    NoSteps {
        job: usize,
    },
    NoAdvice {
        job: usize,
        step: String,
    },
    TooWide {
        job: usize,
        step: String,
        workers: u32,
    },
    TooManySteps,
}

/// Each run is a job, whose statements are its steps. `runs` is not empty.
pub fn problem(runs: &[&Run], workers: u32) -> Result<Problem, Unschedulable> {
    if runs.iter().map(|run| run.statements.len()).sum::<usize>() > MOST_STEPS {
        return Err(Unschedulable::TooManySteps);
    }
    let (cores, engine) = (runs[0].cores, runs[0].target.engine);
    let steps = |(job, run): (usize, &&Run)| match run {
        _ if run.target.engine != engine => Err(Unschedulable::OtherEngine { job }),
        _ if run.cores != cores => Err(Unschedulable::OtherCores { job }),
        _ if run.clients > 1 => Err(Unschedulable::SeveralClients { job }),
        _ if run.statements.is_empty() => Err(Unschedulable::NoSteps { job }),
        _ => run.statements.iter().map(|statement| modes(job, statement, workers, cores)).collect(),
    };
    Ok(Problem { jobs: runs.iter().enumerate().map(steps).try_collect()?, workers, cores })
}

/// The DOPs that ran as asked, fit the budget, and are quicker than every lower one that holds no more.
fn modes(job: usize, statement: &Statement, budget: u32, cores: u32) -> Result<Vec<Mode>, Unschedulable> {
    let step = || statement.name.clone();
    let advised = statement.advised_point().ok_or_else(|| Unschedulable::NoAdvice { job, step: step() })?;
    let ran_as_asked = |point: &&Point| {
        point.dop == advised.dop || point.actual_dop.or(point.planned_dop).is_none_or(|obtained| obtained >= point.dop)
    };
    let mode = |point: &Point| {
        let workers = point.workers.max(1);
        let busy_cores = point.cpu_seconds.map_or(0, |cpu| (cpu / point.seconds).round() as u32);
        Mode { dop: point.dop, workers, cores: busy_cores.min(workers).min(cores), seconds: point.seconds }
    };
    let all = statement.points.iter().filter(ran_as_asked).map(mode).collect_vec();
    let mut modes: Vec<Mode> = Vec::new();
    for mode in all.iter().filter(|mode| mode.workers <= budget) {
        if !modes
            .iter()
            .any(|low| low.seconds <= mode.seconds && low.workers <= mode.workers && low.cores <= mode.cores)
        {
            modes.push(*mode);
        }
    }
    if modes.is_empty() {
        let workers = all.iter().map(|mode| mode.workers).min().unwrap_or(advised.workers);
        return Err(Unschedulable::TooWide { job, step: step(), workers });
    }
    Ok(modes)
}
