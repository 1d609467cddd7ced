//! `pxtune sql`

mod output;
mod prompt;

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};

use super::{Format, Status, catch_interrupt, note, print, report_error, values, warn};
use crate::workload::{DataOptions, Load, Step, Workload};
use pxtune_engine::exec::Options;
use pxtune_engine::session::Session;
use pxtune_sql::{Position, Source};

/// Run SQL on the built-in engine, from a script or at a prompt
///
/// The engine follows OceanBase's rules of parallel execution, and its EXPLAIN tells where each DOP came from.
/// A script stops at its first error. Its `-- load:` lines fill tables, as in a workload file.
#[derive(clap::Args)]
#[command(after_help = "Example:
  pxtune sql job.sql -e 'EXPLAIN SELECT /*+ PARALLEL(4) */ COUNT(*) FROM sales'")]
pub struct Args {
    /// A script, a bundled workload's name, or - for standard input [default: a prompt on a terminal, else -]
    file: Option<String>,

    /// SQL to run, after FILE if there is one; may be repeated
    #[arg(short, long, value_name = "SQL", allow_hyphen_values = true)]
    execute: Vec<String>,

    /// Open the prompt once FILE and -e have run
    #[arg(short, long)]
    interactive: bool,

    /// Go on after a statement fails; the exit status is still 1
    #[arg(short, long)]
    force: bool,

    /// The TPC-H scale factor for `-- load: TABLE tpch`
    #[arg(long, value_name = "F", default_value = "0.01", value_parser = values::scale, allow_negative_numbers = true)]
    scale: f64,

    /// The seed for `-- load: TABLE generate ROWS`
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,

    /// What the tables and a running statement may hold, such as 4GiB [default: 3/4 of the memory]
    #[arg(long, value_name = "SIZE", value_parser = values::memory)]
    memory_limit: Option<u64>,

    /// Stop a statement after this long, such as 60s
    #[arg(long, value_name = "TIME", value_parser = values::positive_duration)]
    timeout: Option<Duration>,

    /// Make every granule read wait this long, such as 2ms
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    io_latency: Option<Duration>,

    /// With json, one object a line for each statement
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
}

pub fn run(args: Args) -> Result<Status> {
    let has_script = args.file.is_some() || !args.execute.is_empty();
    let prompts = args.interactive || (!has_script && std::io::stdin().is_terminal());
    let file = args.file.as_deref().or((!has_script && !prompts).then_some("-"));
    let typed = args.execute.iter().map(|text| Workload::parse("-e", text));
    let scripts = file
        .map(|name| Workload::open(name, pxtune_sql::Quoting::MySql))
        .into_iter()
        .chain(typed)
        .collect::<Result<Vec<_>>>()?;

    let interrupt = catch_interrupt()?;
    let session = Session::new(Options {
        memory_limit: args.memory_limit.unwrap_or_else(values::default_memory_limit),
        timeout: args.timeout,
        io_latency: args.io_latency.unwrap_or_default(),
        interrupt: Arc::clone(&interrupt),
        ..Options::default()
    });
    let mut client = Client { session, args, timed: false, failed: false };
    let outcome = scripts.iter().try_for_each(|script| client.run(script));
    if interrupt.load(Ordering::Relaxed) {
        note("interrupted");
        return Ok(Status::Interrupted);
    }
    outcome?;
    if prompts {
        prompt::converse(&mut client)?;
    }
    Ok(if client.failed { Status::Failed } else { Status::Done })
}

struct Client {
    session: Session,
    args: Args,
    /// Whether each reply says how long it took.
    timed: bool,
    /// Whether `--force` has passed over an error.
    failed: bool,
}

impl Client {
    fn run(&mut self, script: &Workload) -> Result<()> {
        if let Some(latency) = self.args.io_latency.or(script.io_latency) {
            self.session.options.io_latency = latency;
        }
        script.warnings.iter().for_each(|warning| warn(warning));
        for step in &script.steps {
            let outcome = match step {
                Step::SetUp(source) => self.execute(&script.name, source),
                Step::Measure(statement) => match statement.with_values() {
                    Ok(source) => self.execute(&script.name, &source),
                    Err(cause) => Err(anyhow::anyhow!("{}: {cause}", place(&script.name, statement.source.position))),
                },
                Step::Load(load) => self.load(load).with_context(|| place(&script.name, load.position)),
            };
            let Err(error) = outcome else { continue };
            if !self.args.force || self.session.options.interrupt.load(Ordering::Relaxed) {
                return Err(error);
            }
            self.failed = true;
            report_error(&error);
            if self.args.format == Format::Json && !matches!(step, Step::Load(_)) {
                print(&serde_json::json!({ "error": format!("{error:#}") }).to_string())?;
            }
        }
        if let Some(summary) = self.session.take_summary_warning() {
            warn(&format!("{}: {summary}", script.name));
        }
        Ok(())
    }

    fn execute(&mut self, script: &str, source: &Source) -> Result<()> {
        let start = Instant::now();
        let response = self.session.execute(source).map_err(|error| {
            let place = place(script, error.position().unwrap_or(source.position));
            anyhow::Error::new(error).context(place)
        })?;
        let elapsed = self.timed.then(|| start.elapsed());
        for warning in &response.warnings {
            warn(&format!("{}: {warning}", place(script, source.position)));
        }
        print(&match self.args.format {
            Format::Table => output::table(&response.reply, elapsed),
            Format::Json => output::json(&response.reply)?,
        })
    }

    fn load(&mut self, load: &Load) -> Result<()> {
        let style = ProgressStyle::with_template("loading {msg} {bar:30} {percent}%")?;
        let bar = ProgressBar::new(1).with_style(style).with_message(load.table.clone());
        let progress = |done: usize, all: usize| {
            bar.set_length(all as u64);
            bar.set_position(done as u64);
        };
        let rows = load.run(&mut self.session, DataOptions { scale: self.args.scale, seed: self.args.seed }, &progress);
        bar.finish_and_clear();
        let rows = rows?;
        if self.args.format == Format::Table {
            note(&format!("loaded {} into {}", output::row_count(rows), load.table));
        }
        Ok(())
    }
}

fn place(script: &str, position: Position) -> String {
    format!("{script}:{}:{}", position.line, position.column)
}
