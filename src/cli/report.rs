//! `pxtune report`

use std::path::PathBuf;

use anyhow::Result;
use pxtune_advisor::goal::Goal;
use pxtune_advisor::record::Run;

use super::{Format, Status, Usage, note, print, values, warn};
use crate::input::saved_run::{MEASUREMENTS_FILE, SavedRun, read_measurements};
use crate::report;

/// Draw a saved run again, or advise again from its measurements
///
/// Nothing is run. Advising again needs the measurements.jsonl that the sweep saved beside run.json.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  pxtune report reports/example/run.json --out review\n  pxtune report night/run.json --cores 8",
    allow_negative_numbers = true
)]
pub struct Args {
    /// A run.json that `pxtune sweep` saved
    #[arg(value_name = "RUN.json")]
    run: PathBuf,
    /// Write report.html, run.json and samples.csv here [default: only a page, beside the run]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How to print the advice
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
    #[command(flatten, next_help_heading = "Advise again")]
    changes: Changes,
}

/// What is not given stays as the saved run has it.
#[derive(clap::Args, Default, PartialEq)]
struct Changes {
    /// Advise the smallest DOP whose time is within this much of the best
    #[arg(long, value_name = "PERCENT", value_parser = values::percent(100.0))]
    tolerance: Option<f64>,
    /// Advise only DOPs whose peak workers fit in N
    #[arg(long, value_name = "N", value_parser = values::count(u32::MAX))]
    max_workers: Option<u32>,
    /// Project the built-in engine's recorded work onto N cores
    #[arg(long, value_name = "N", value_parser = values::cores)]
    cores: Option<u32>,
}

pub fn run(args: Args) -> Result<Status> {
    let saved = SavedRun::open(&args.run)?;
    let advised_again = if args.changes == Changes::default() { None } else { advise_again(&saved, &args.changes)? };
    let run = advised_again.as_ref().unwrap_or(&saved.run);
    let page = match &args.out {
        Some(folder) => report::save_copy(run, &saved, folder)?,
        None => report::redraw(run, &saved)?,
    };
    print(&match args.format {
        Format::Table => report::run_text(run),
        Format::Json => serde_json::to_string_pretty(run)?,
    })?;
    note(&format!("Report: {}", page.display()));
    Ok(Status::Done)
}

/// `None`, after a warning, where the measurements are missing.
fn advise_again(saved: &SavedRun, changes: &Changes) -> Result<Option<Run>> {
    let Some(path) = saved.measurements_path() else {
        warn(&format!(
            "cannot advise again with {}: the {MEASUREMENTS_FILE} of this sweep is not beside {}. This is the advice \
             that was saved; a new sweep keeps its measurements",
            changes.flags().join(", "),
            saved.path.display()
        ));
        return Ok(None);
    };
    let measurements = read_measurements(&path)?;
    let goal = Goal {
        tolerance_percent: changes.tolerance.unwrap_or(saved.run.tolerance_percent),
        max_workers: changes.max_workers.or(saved.run.max_workers),
    };
    let conclusion = pxtune_advisor::conclude(&measurements, changes.cores.unwrap_or(saved.run.cores), goal);
    let conclusion = conclusion.map_err(|_| {
        Usage(format!(
            "--cores: these runs were timed by the wall clock and recorded no work, so they hold only for the {} cores \
             that they ran on",
            measurements.conditions.cores
        ))
    })?;
    Ok(Some(report::record(&conclusion)))
}

impl Changes {
    fn flags(&self) -> Vec<&'static str> {
        let given = [
            ("--tolerance", self.tolerance.is_some()),
            ("--max-workers", self.max_workers.is_some()),
            ("--cores", self.cores.is_some()),
        ];
        given.into_iter().filter_map(|(flag, is_given)| is_given.then_some(flag)).collect()
    }
}
