//! `pxtune capture`

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use pxtune_servers::{Log, ServerOptions, Session};
use pxtune_sql::Quoting;

use super::{Format, Status, Usage, catch_interrupt, note, print, values, warn};
use crate::capture::Capture;
use crate::input;
use crate::report::capture_text;

const MOST_TOP: u32 = 1000;

/// Print a workload of the statements that take most of a server's time; it only reads
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pxtune capture --target mysql://app@db:2881/shop --schema > shop.sql
  pxtune capture --target postgres://app@db/shop --log postgresql.log > shop.sql")]
pub struct Args {
    /// The server and its database: mysql://user@host:2881/db for OceanBase, or postgres://user@host/db
    #[arg(long, value_name = "URL", required_unless_present = "log")]
    target: Option<String>,
    /// How many statements to list
    #[arg(long, value_name = "N", default_value = "10", value_parser = values::count(MOST_TOP))]
    top: u32,
    /// PostgreSQL's log (stderr, csvlog or jsonlog), which has the real values; - is standard input
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// OceanBase: add the tables' definitions and sizes, so that the file runs on the built-in engine
    #[arg(long, conflicts_with = "log")]
    schema: bool,
    /// Leave out statements whose mean time is shorter
    #[arg(long, value_name = "TIME", default_value = "10ms", value_parser = values::duration)]
    min_time: Duration,
    /// table prints the workload file; json prints that and the figures behind it
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
}

pub fn run(args: Args) -> Result<Status> {
    let interrupt = catch_interrupt()?;
    let capture = capture(&args, &interrupt);
    if interrupt.load(Ordering::Relaxed) {
        note("Interrupted.");
        return Ok(Status::Interrupted);
    }
    let capture = capture?;
    capture_text::warnings(&capture).iter().for_each(|warning| warn(warning));
    print(&match args.format {
        Format::Table => capture_text::workload(&capture),
        Format::Json => capture_text::json(&capture)?,
    })?;
    Ok(Status::Done)
}

fn capture(args: &Args, interrupt: &Arc<AtomicBool>) -> Result<Capture> {
    let log = args.log.as_ref().map(|path| open_log(path, interrupt)).transpose()?;
    let (top, shortest_seconds) = (args.top as usize, args.min_time.as_secs_f64());
    let Some(url) = &args.target else {
        let history = pxtune_servers::read_log(log.context("there is neither --target nor --log")?, None)?;
        return Capture::select(history, Quoting::PostgreSql, top, shortest_seconds, |_| Ok(()));
    };
    let quoting = pxtune_servers::quoting(url).unwrap_or(Quoting::MySql);
    if args.schema && quoting != Quoting::MySql {
        return Err(Usage(
            "--schema is for OceanBase, whose SQL and execution model the built-in engine follows".into(),
        )
        .into());
    }
    let options = ServerOptions {
        allow_dml: false,
        timeout: None,
        clients: 1,
        interrupt: interrupt.clone(),
        warn: Arc::new(warn),
    };
    let mut session = Session::connect(url, options)?;
    let history = session.history(log, shortest_seconds)?;
    let mut capture =
        Capture::select(history, quoting, top, shortest_seconds, |statement| Ok(session.complete(statement)?))?;
    capture.server = pxtune_servers::place(url);
    if args.schema {
        let relations = session.schema(&capture.words())?;
        capture.add_schema(relations, session.database().unwrap_or_default());
    }
    Ok(capture)
}

fn open_log(path: &std::path::Path, interrupt: &Arc<AtomicBool>) -> Result<Log> {
    let name = input::name(path);
    let bytes: Box<dyn Read> = if path == "-" {
        Box::new(io::stdin())
    } else {
        Box::new(std::fs::File::open(path).with_context(|| format!("cannot read {name}"))?)
    };
    Ok(Log { name, bytes: Box::new(Interruptible { bytes, interrupt: interrupt.clone() }) })
}

struct Interruptible {
    bytes: Box<dyn Read>,
    interrupt: Arc<AtomicBool>,
}

impl Read for Interruptible {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.interrupt.load(Ordering::Relaxed) {
            Err(io::Error::other("interrupted"))
        } else {
            self.bytes.read(buffer)
        }
    }
}
