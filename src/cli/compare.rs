//! `pxtune compare`

use std::path::PathBuf;

use anyhow::{Result, anyhow};

use super::{Status, note, print, values};
use crate::input::saved_run::SavedRun;
use crate::report::{self, compare_text};
use pxtune_advisor::compare::{Trend, compare};

/// Find regressions between two saved runs
///
/// Exits with 3 when a statement is slower by more than the threshold, and neither noise nor a slower machine
/// explains it. The runs must agree in cores, scale, basis and target.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pxtune compare main/run.json branch/run.json --format markdown")]
pub struct Args {
    /// The run.json to compare against
    #[arg(value_name = "OLD.json")]
    old: PathBuf,
    /// The run.json to judge
    #[arg(value_name = "NEW.json")]
    new: PathBuf,
    /// The smallest change in time that counts
    #[arg(long, value_name = "PERCENT", default_value = "10", value_parser = values::percent(10_000.0))]
    threshold: f64,
    /// Also write compare.html, a page with the two runs drawn over each other, here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How to print the comparison; markdown suits a pull request
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Markdown,
}

pub fn run(args: Args) -> Result<Status> {
    let (old, new) = (SavedRun::open(&args.old)?.run, SavedRun::open(&args.new)?.run);
    let comparison = compare(&old, &new, args.threshold).map_err(|cause| anyhow!(report::incomparable(&cause)))?;
    print(&match args.format {
        Format::Table => compare_text::comparison_text(&comparison),
        Format::Json => report::comparison_json(&comparison)?,
        Format::Markdown => compare_text::comparison_markdown(&comparison),
    })?;
    if let Some(folder) = &args.out {
        note(&format!("Report: {}", report::save_comparison(&old, &new, &comparison, folder)?.display()));
    }
    Ok(if comparison.verdict == Trend::Slower { Status::Regression } else { Status::Done })
}
