//! `pxtune report`

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use itertools::Itertools;
use pxtune_advisor::goal::{DEFAULT_TOLERANCE_PERCENT, Goal};
use pxtune_advisor::record::Run;

use super::goal::GoalFlags;
use super::what_if::WhatIfFlags;
use super::{Status, Usage, note, print, values, warn};
use crate::input::costs;
use crate::input::saved_run::{MEASUREMENTS_FILE, RUN_FILE, SavedRun, read_measurements};
use crate::report;
use pxtune_advisor::conclude::Question;
use pxtune_advisor::measurements::Conditions;

/// Draw a saved run again, or advise again from its measurements
///
/// Nothing is run. Advising again needs the measurements.jsonl that the sweep saved beside run.json,
/// and what no flag changes stays as the saved run has it.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  pxtune report reports/example/run.json --out review\n  pxtune report night/run.json --cores 8",
    allow_negative_numbers = true
)]
pub struct Args {
    /// A run.json that `pxtune sweep` saved
    #[arg(value_name = "RUN.json")]
    run: PathBuf,
    /// Write report.html, run.json, samples.csv and tuned.sql here [default: only a page, beside the run]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Draw these statements' charts first, on a page that has no room for all
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    detail: Vec<String>,
    /// How to print the advice
    #[arg(long, value_enum, default_value_t = ReportFormat::Table)]
    format: ReportFormat,
    /// Project the built-in engine's recorded work onto N cores
    #[arg(long, value_name = "N", value_parser = values::cores)]
    cores: Option<u32>,
    #[command(flatten)]
    goal: GoalFlags,
    #[command(flatten)]
    what_if: WhatIfFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ReportFormat {
    Table,
    Json,
    /// A change request, to paste into a ticket
    Markdown,
}

pub fn run(args: Args) -> Result<Status> {
    let saved = open(&args.run)?;
    if let Some(name) = args.detail.iter().find(|name| saved.run.statements.iter().all(|one| one.name != **name)) {
        bail!(Usage(format!("--detail: {} has no statement named {name}", saved.path.display())));
    }
    let changes = args.goal.given().chain(args.what_if.given()).chain(args.cores.map(|_| "--cores")).join(", ");
    let advised_again = match saved.measurements_path() {
        _ if changes.is_empty() => None,
        Some(path) => {
            let (cores, goal) = (args.cores.unwrap_or(saved.run.cores), args.goal.change(saved.run.goal()));
            let what_if = args.what_if.change(saved.run.what_if())?;
            Some(advise(&path, |_| Question { cores, goal, what_if, usual_prices: None })?)
        }
        None => {
            warn(&format!(
                "cannot advise again with {changes}: the {MEASUREMENTS_FILE} of this sweep is not beside {}. This is the \
                 advice that was saved; a new sweep keeps its measurements",
                saved.path.display()
            ));
            None
        }
    };
    let run = advised_again.as_ref().unwrap_or(&saved.run);
    let page = match &args.out {
        Some(folder) => report::save_copy(run, &saved, folder, &args.detail)?,
        None => report::redraw(run, &saved, &args.detail)?,
    };
    print(&match args.format {
        ReportFormat::Markdown => report::change_request(run),
        ReportFormat::Table => report::run_text(run),
        ReportFormat::Json => serde_json::to_string_pretty(run)?,
    })?;
    note(&format!("Report: {}", page.display()));
    Ok(Status::Done)
}

/// A sweep that was killed, or is still running, has measurements and no run.json yet.
fn open(path: &Path) -> Result<SavedRun> {
    let path = if path.is_dir() { path.join(RUN_FILE) } else { path.to_owned() };
    let measurements = path.with_file_name(MEASUREMENTS_FILE);
    if path.ends_with(RUN_FILE) && !path.exists() && measurements.is_file() {
        return Ok(SavedRun {
            run: advise(&measurements, |swept| Question::of(swept, Goal::within(DEFAULT_TOLERANCE_PERCENT)))?,
            path,
        });
    }
    SavedRun::open(&path)
}

fn advise(measurements: &Path, ask: impl FnOnce(&Conditions) -> Question) -> Result<Run> {
    let (measurements, _) = read_measurements(measurements)?;
    let question =
        Question { usual_prices: Some(costs::compiled_in().costs.prices()), ..ask(&measurements.conditions) };
    let conclusion = pxtune_advisor::conclude(&measurements, question).map_err(|_| {
        Usage(format!(
            "--cores, --grow and --like restate the built-in engine's recorded work, and these runs have none: they were \
             timed by the wall clock, and hold only for their own data on {} cores",
            measurements.conditions.cores
        ))
    })?;
    Ok(report::record(&conclusion))
}
