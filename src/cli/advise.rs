//! `pxtune advise`

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{Format, Status, Usage, print, values, warn};
use crate::report::{self, plan_text};
use crate::{input, machine};
use pxtune_advisor::plan_review;

/// Get a starting DOP, and what is in its way, from a pasted plan
///
/// Reads OceanBase's EXPLAIN and plan views, Oracle's DBMS_XPLAN and SQL Monitor text, and PostgreSQL's EXPLAIN as
/// text or JSON, with whatever the client printed around it. Nothing is run, so the advice is not a measurement.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pxtune advise plan.txt --cores 20")]
pub struct Args {
    /// A file that holds the plan, or - for standard input
    plan: PathBuf,
    /// The cores of the server that runs the statement [default: this machine's]
    #[arg(long, value_name = "N", value_parser = values::cores, allow_negative_numbers = true)]
    cores: Option<u32>,
    /// Which plan to read, if the text holds several [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    nth: Option<u32>,
    /// How to print the advice
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
}

pub fn run(args: Args) -> Result<Status> {
    let name = input::name(&args.plan);
    let text = input::read_text(&args.plan, pxtune_plan::MAX_PLAN_BYTES)?;
    let plans = pxtune_plan::read_plans(&text).with_context(|| name.clone())?;
    let (nth, count) = (args.nth.unwrap_or(1), plans.len());
    let plan =
        plans.get(nth as usize - 1).ok_or_else(|| Usage(format!("--nth {nth}: the last plan in {name} is {count}")))?;
    if count > 1 && args.nth.is_none() {
        warn(&format!("{name} holds {count} plans; this is the first (--nth picks another)"));
    }
    if args.cores.is_none() {
        warn("advising for this machine's cores; give the server's with --cores");
    }
    let review = plan_review::review(plan, args.cores.unwrap_or_else(machine::usable_cores));
    print(&match args.format {
        Format::Table => plan_text::review_text(&review),
        Format::Json => report::review_json(&review)?,
    })?;
    Ok(Status::Done)
}
