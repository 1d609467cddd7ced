//! The command line: parse, call, print.

mod advise;
mod calibrate;
mod capture;
mod compare;
mod completions;
mod fit;
mod goal;
mod man;
mod report;
mod schedule;
mod signals;
mod sql;
mod sweep;
mod values;
mod what_if;

use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand, ValueEnum};

use pxtune_engine::session::STACK_BYTES;
use signals::catch_interrupt;

/// Finds the degree of parallelism (DOP) that a SQL statement should get, by measuring it.
#[derive(Parser)]
#[command(
    name = "pxtune",
    version,
    max_term_width = 100,
    after_help = "\
Exit status: 0 done, 1 failed, 2 wrong usage, 3 regression found, 130 interrupted.

Example:
  pxtune sweep --cores 20"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Sweep(Box<sweep::Args>),
    Capture(capture::Args),
    Calibrate(calibrate::Args),
    Sql(sql::Args),
    Advise(advise::Args),
    Fit(fit::Args),
    Report(report::Args),
    Schedule(schedule::Args),
    Compare(compare::Args),
    Completions(completions::Args),
    Man(man::Args),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Table,
    Json,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Status {
    Done = 0,
    Failed = 1,
    WrongUsage = 2,
    Regression = 3,
    Interrupted = 130,
}

/// An error in the arguments that only shows once they are looked into.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

/// Runs the command in the process's arguments.
pub fn main() -> ExitCode {
    let command = Cli::try_parse().unwrap_or_else(|error| exit_for_usage(&error)).command;
    // The size of the main thread's stack cannot be chosen.
    let thread = std::thread::Builder::new().name("pxtune".into()).stack_size(STACK_BYTES).spawn(|| run(command));
    let result = thread.map_err(no_thread).and_then(|thread| {
        thread.join().unwrap_or_else(|_| Err(anyhow::anyhow!("this is a fault in pxtune; please report it")))
    });
    let status = result.unwrap_or_else(|error| {
        report_error(&error);
        if error.is::<Usage>() { Status::WrongUsage } else { Status::Failed }
    });
    ExitCode::from(status as u8)
}

/// The parser repeats an argument that it did not expect, which may be a URL with a password.
fn exit_for_usage(error: &clap::Error) -> ! {
    let message = error.to_string();
    let arguments = std::env::args_os().map(|argument| argument.to_string_lossy().into_owned());
    let urls = arguments.filter(|argument| argument.contains("://"));
    let hidden = urls.fold(message.clone(), |text, url| text.replace(&url, "URL"));
    if hidden == message || !error.use_stderr() {
        error.exit();
    }
    note(hidden.trim_end());
    std::process::exit(Status::WrongUsage as i32)
}

fn run(command: Command) -> anyhow::Result<Status> {
    match command {
        Command::Sweep(args) => sweep::run(*args),
        Command::Sql(args) => start_loading_threads().and_then(|()| sql::run(args)),
        Command::Capture(args) => capture::run(args),
        Command::Calibrate(args) => calibrate::run(args),
        Command::Advise(args) => advise::run(args),
        Command::Fit(args) => fit::run(args),
        Command::Report(args) => report::run(args),
        Command::Schedule(args) => schedule::run(args),
        Command::Compare(args) => compare::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Man(args) => man::run(args),
    }
}

/// Prints a result and a line end. A reader that has gone away is no error.
fn print(text: &str) -> anyhow::Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Prints a line on standard error, where a failure to print has nowhere to be told.
fn note(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", crate::report::inert(text));
}

fn warn(text: &str) {
    note(&format!("warning: {text}"));
}

fn report_error(error: &anyhow::Error) {
    note(&format!("error: {error:#}"));
}

fn no_thread(cause: impl std::fmt::Display) -> anyhow::Error {
    anyhow::anyhow!("cannot start a thread: {cause}; {}", crate::machine::thread_limits())
}

/// Starts the threads that load tables, which would otherwise start unasked, and panic if they cannot.
fn start_loading_threads() -> anyhow::Result<()> {
    rayon::ThreadPoolBuilder::new().build_global().map_err(no_thread)
}
