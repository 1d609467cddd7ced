//! The flags of `pxtune sweep`.

use std::path::PathBuf;
use std::time::Duration;

use itertools::Itertools;

use crate::cli::goal::GoalFlags;
use crate::cli::what_if::WhatIfFlags;
use crate::cli::{Format, values};
use crate::sweep::MOST_DOP;
use crate::targets::command::TimePattern;
use crate::workload;

/// Beyond this the default DOPs would not hold the rule DOP.
const MOST_CORES: u32 = MOST_DOP;
const MOST_RUNS: u32 = 1000;
const MOST_CLIENTS: u32 = 256;
const NOT_FOR_COMMANDS: [&str; 8] =
    ["workloads", "target", "allow_dml", "scale", "only", "clients", "io_latency", "memory_limit"];

/// Run statements at a sweep of DOPs and advise one for each statement and plan shape
#[derive(clap::Args)]
#[command(after_help = after_help(), allow_negative_numbers = true)]
pub struct Args {
    /// A workload file, or a bundled workload's name
    #[arg(value_name = "WORKLOAD", default_value = "standard")]
    pub workloads: Vec<String>,

    /// The cores to advise for; more than this machine has are projected [default: the usable cores, or the server's]
    #[arg(long, value_name = "N", value_parser = values::count(MOST_CORES))]
    pub cores: Option<u32>,

    /// The DOPs to try, such as 1,2,4 [default: from 1 to 2.5 times the cores]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = values::count(MOST_DOP))]
    pub dop: Vec<u32>,

    /// The size of TPC-H tables; 1 is 6 million line items [default: 0.4, and 0.02 on a server]
    #[arg(long, value_name = "F", value_parser = values::scale)]
    pub scale: Option<f64>,

    /// Run exactly N rounds [default: a few, and more for the DOPs still in question]
    #[arg(long, value_name = "N", value_parser = values::count(MOST_RUNS))]
    pub runs: Option<u32>,

    /// Measure only the statements of these names
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub only: Vec<String>,

    /// Advise for N clients that run the statement at once
    #[arg(long, value_name = "N", default_value = "1", value_parser = values::count(MOST_CLIENTS))]
    pub clients: u32,

    /// Treat the workload as one job: each statement sees what the ones before it wrote
    #[arg(long, conflicts_with_all = ["clients", "command"])]
    pub chain: bool,

    /// Search for the answer with few runs instead of timing every DOP
    #[arg(long)]
    pub adaptive: bool,

    /// Stop measuring after this long, such as 10m; loading is not counted
    #[arg(long, value_name = "TIME", value_parser = values::positive_duration)]
    pub budget: Option<Duration>,

    /// End a run after this long, such as 60s, and skip its DOP
    #[arg(long, value_name = "TIME", value_parser = values::positive_duration)]
    pub timeout: Option<Duration>,

    /// Decides the order of runs, and generated rows
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,

    #[command(flatten)]
    pub goal: GoalFlags,

    #[command(flatten)]
    pub what_if: WhatIfFlags,

    /// Every granule read waits this long, such as 2ms
    #[arg(long, value_name = "TIME", value_parser = values::duration, conflicts_with = "target", help_heading = "Built-in engine")]
    pub io_latency: Option<Duration>,

    /// The most that tables, statements and their threads may hold, such as 4GiB [default: three quarters of the memory]
    #[arg(long, value_name = "SIZE", value_parser = values::memory, conflicts_with = "target", help_heading = "Built-in engine")]
    pub memory_limit: Option<u64>,

    /// Measure on a server: mysql://user@host:2881/db for OceanBase, or postgres://user@host/db
    #[arg(long, value_name = "URL", conflicts_with_all = ["like", "grow"], help_heading = "Server")]
    pub target: Option<String>,

    /// Allow writes to existing tables; each is rolled back
    #[arg(long, requires = "target", help_heading = "Server")]
    pub allow_dml: bool,

    /// Time a shell command instead of a workload; {dop} stands for the DOP. Nothing is undone
    #[arg(long, value_name = "CMD", help_heading = "Command", conflicts_with_all = NOT_FOR_COMMANDS)]
    pub command: Option<String>,

    /// Run this before each run of the command, untimed
    #[arg(long, value_name = "CMD", requires = "command", conflicts_with_all = NOT_FOR_COMMANDS, help_heading = "Command")]
    pub before: Option<String>,

    /// Take the time from the command's output: the first group of the last match, such as 'Elapsed: (\S+)'
    #[arg(long, value_name = "REGEX", requires = "command", conflicts_with_all = NOT_FOR_COMMANDS, help_heading = "Command")]
    pub time_pattern: Option<TimePattern>,

    /// The folder for the report and the measurements [default: reports/<date-time>]
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    pub out: Option<PathBuf>,

    /// Go on with the measurements in --out, after a kill or to settle an inconclusive result
    #[arg(long, requires = "out", help_heading = "Output")]
    pub resume: bool,

    /// Open the report in a browser
    #[arg(long, help_heading = "Output")]
    pub open: bool,

    /// Print what would be run, and run nothing
    #[arg(long, help_heading = "Output")]
    pub dry_run: bool,

    /// How the advice is printed
    #[arg(long, value_enum, default_value = "table", help_heading = "Output")]
    pub format: Format,
}

fn after_help() -> String {
    let bundled = workload::bundled();
    let width = bundled.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let list = bundled.iter().map(|(name, about)| format!("  {name:width$}  {about}")).join("\n");
    format!(
        "Bundled workloads:\n{list}\n\nExamples:\n  pxtune sweep --cores 20\n  pxtune sweep nightly.sql --cores 32 --adaptive --budget 10m\n  \
         pxtune sweep --command 'pg_dump -Fd -j {{dop}} -f dump shop' --before 'rm -rf dump'"
    )
}
