//! `pxtune fit`

use std::path::PathBuf;

use anyhow::Result;

use super::{Format, Status, note, print, values, warn};
use crate::input::{self, timings};
use crate::report::{self, fit_text};
use pxtune_advisor::fit::fit;
use pxtune_advisor::goal::Goal;

/// Get advice from timings taken on any engine
///
/// The file needs a column of DOPs (dop, threads, parallel, workers, or load for a number of clients) and one of
/// results (seconds, ms, elapsed, or throughput). Rows may repeat a DOP and come in any order. Or it may have a
/// column for each DOP. Write "timeout" for a run that did not finish.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pxtune fit timings.csv --cores 20")]
pub struct Args {
    /// A CSV, TSV or Markdown table, or hyperfine's JSON; or - for standard input
    #[arg(value_name = "TIMINGS.csv")]
    timings: PathBuf,
    /// The cores of the machine that was timed, which help to pick the next DOP
    #[arg(long, value_name = "N", value_parser = values::cores, allow_negative_numbers = true)]
    cores: Option<u32>,
    /// Advise the smallest DOP whose time is within this of the best
    #[arg(long, value_name = "PERCENT", default_value_t = pxtune_advisor::goal::DEFAULT_TOLERANCE_PERCENT, value_parser = values::percent(100.0))]
    tolerance: f64,
    /// The column of DOPs, if its name does not tell
    #[arg(long, value_name = "NAME")]
    dop_column: Option<String>,
    /// The column of results; seconds, unless its name gives a unit or says throughput
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// Read only the rows with these labels (or COLUMN=LABEL), if the file holds several curves
    #[arg(long, value_name = "LABEL,...")]
    only: Option<String>,
    /// The file counts workers, and a leader worked beside them, as in PostgreSQL: add 1 to get the DOP
    #[arg(long)]
    plus_leader: bool,
    /// Also write fit.html, a page with the timings and the fitted curve, here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How to print the advice
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
}

pub fn run(args: Args) -> Result<Status> {
    let text = input::read_text(&args.timings, timings::MAX_BYTES)?;
    let selection = timings::Selection {
        dop_column: args.dop_column,
        value_column: args.column,
        only: args.only,
        plus_leader: args.plus_leader,
    };
    let timings = timings::read(&input::name(&args.timings), text, &selection)?;
    timings.warnings.iter().for_each(|warning| warn(warning));
    let fit = fit(&timings, args.cores, Goal::within(args.tolerance));
    print(&match args.format {
        Format::Table => fit_text::fit_text(&fit),
        Format::Json => report::fit_json(&fit)?,
    })?;
    if let Some(folder) = &args.out {
        note(&format!("Report: {}", report::save_fit(&fit, folder)?.display()));
    }
    Ok(Status::Done)
}
