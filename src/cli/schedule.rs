//! `pxtune schedule`

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow};
use itertools::Itertools;
use pxtune_advisor::schedule::problem;

use super::{Format, Status, note, print, values, warn};
use crate::input::saved_run::SavedRun;
use crate::report::schedule::{Schedule, refusal};

/// Plan jobs that run side by side within one worker budget
///
/// Each run is one job, whose statements are its steps; sweep it with --chain. Nothing is run.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  pxtune schedule night/run.json billing/run.json --workers 16 --deadline 30m --out plan",
    allow_negative_numbers = true
)]
pub struct Args {
    /// A run.json that `pxtune sweep` saved, for each job
    #[arg(value_name = "RUN.json", required = true, num_args = 1..=MOST_JOBS)]
    runs: Vec<PathBuf>,
    /// The most workers that all jobs may hold at once; a serial step counts as one
    #[arg(long, value_name = "N", value_parser = values::count(MOST_WORKERS))]
    workers: u32,
    /// Find the fewest worker-seconds that finish within this time, such as 30m [default: the earliest finish]
    #[arg(long, value_name = "TIME", value_parser = values::positive_duration)]
    deadline: Option<Duration>,
    /// Write schedule.html, a Gantt chart, and schedule.json here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How to print the plan
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
}

const MOST_JOBS: usize = 200;
const MOST_WORKERS: u32 = 1_000_000;

pub fn run(args: Args) -> Result<Status> {
    let saved: Vec<SavedRun> = args.runs.iter().map(|path| SavedRun::open(path)).try_collect()?;
    let runs = saved.iter().map(|saved| &saved.run).collect_vec();
    let problem = problem(&runs, args.workers).map_err(|cause| anyhow!(refusal(&cause, &saved, args.workers)))?;
    let deadline = args.deadline.map(|deadline| deadline.as_secs_f64());
    let (plan, alone) = (problem.solve(deadline), problem.one_job_at_a_time());
    let schedule = Schedule { jobs: job_names(&saved), runs, workers: args.workers, deadline, plan, alone };

    print(&match args.format {
        Format::Table => schedule.text(),
        Format::Json => schedule.json()?,
    })?;
    if !schedule.is_in_time() {
        warn("no plan was found that meets the deadline, so this is the earliest finish");
    }
    if let Some(folder) = &args.out {
        note(&format!("Chart: {}", schedule.save(folder)?.display()));
    }
    Ok(Status::Done)
}

/// By their workloads, or where those are alike by their folders, or else by number.
fn job_names(saved: &[SavedRun]) -> Vec<String> {
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let by_workload = saved.iter().map(|saved| stem(Path::new(&saved.run.workload))).collect_vec();
    let by_folder = saved.iter().map(|saved| saved.path.parent().map(stem).unwrap_or_default()).collect_vec();
    let by_file = saved.iter().map(|saved| stem(&saved.path)).collect_vec();
    let numbered = by_workload.iter().zip(1..).map(|(name, number)| format!("{name}-{number}")).collect_vec();
    let tells_apart = |names: &Vec<String>| names.iter().all_unique() && names.iter().all(|name| !name.is_empty());
    [by_workload, by_folder, by_file].into_iter().find(tells_apart).unwrap_or(numbered)
}
