//! Any program as a target: a shell command with the DOP in it. It shows no plan, and nothing is undone.

mod output;
mod passwords;
#[cfg(unix)]
mod process;
mod time_pattern;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use pxtune_advisor::findings::FromCommand;
use pxtune_advisor::job::{HotKey, PlannedJoin};
use pxtune_advisor::record::{Remedy, TargetInfo};
use pxtune_plan::EngineId;
use pxtune_sql::{Kind, Position, Source};

use super::{Capabilities, Concurrent, Degree, Execution, Failure, LoadProgress, Planned, Target, Undo};
use crate::machine;
use crate::workload::{NamedStatement, Step, Workload};
use output::Output;
use passwords::Passwords;
pub use time_pattern::TimePattern;

/// The name under which a run's settings hold `--time-pattern`.
pub const TIME_PATTERN_SETTING: &str = "--time-pattern";
const PLACEHOLDER: &str = "{dop}";
/// Of the workload, and of its one statement.
const NAME: &str = "command";

/// What the user asked to have timed.
pub struct CommandLine {
    command: String,
    before: Option<String>,
    time_pattern: Option<TimePattern>,
    passwords: Passwords,
}

pub struct CommandTarget {
    pub line: CommandLine,
    /// Whether the cores to advise for are this machine's.
    pub runs_here: bool,
    pub timeout: Option<Duration>,
    pub interrupt: Arc<AtomicBool>,
}

/// A command that ran to its end.
struct Finished {
    /// How it failed, to follow the words "the command".
    failure: Option<String>,
    seconds: f64,
    cpu_seconds: Option<f64>,
    output: Output,
}

/// What becomes of the processes that a finished command leaves running.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Leftovers {
    Ended,
    Kept,
}

fn at_dop(text: &str, dop: u32) -> String {
    text.replace(PLACEHOLDER, &dop.to_string())
}

impl CommandLine {
    pub fn new(command: &str, before: Option<&str>, time_pattern: Option<TimePattern>) -> Result<Self, String> {
        let both = format!("{command}\n{}", before.unwrap_or_default());
        if command.trim().is_empty() || !both.contains(PLACEHOLDER) {
            return Err("--command needs {dop} where the DOP goes, as in 'pg_dump -j {dop} ...'".into());
        }
        if both.contains("${dop}") {
            return Err("--command: write {dop} without the $, which the shell would read as a variable".into());
        }
        let passwords = Passwords::find(&both);
        Ok(Self { command: command.into(), before: before.map(Into::into), time_pattern, passwords })
    }

    /// One statement, whose text is the command.
    pub fn workload(&self) -> Workload {
        let source = Source { text: self.passwords.hide(&self.command), position: Position::START };
        let statement = NamedStatement::new(NAME.into(), Kind::Other, source);
        Workload { name: NAME.into(), steps: vec![Step::Measure(statement)], ..Workload::default() }
    }

    fn shown(&self, text: &str, dop: u32) -> String {
        at_dop(&self.passwords.hide(text), dop)
    }

    /// What one run executes, without passwords.
    pub fn shown_steps(&self, dop: u32) -> impl Iterator<Item = String> {
        self.before.iter().chain([&self.command]).map(move |text| self.shown(text, dop))
    }

    fn with_output(&self, cause: &str, output: &Output) -> String {
        match output::last_lines(&self.passwords.hide_in_output(&output.text())) {
            lines if lines.is_empty() => format!("{cause}, with no output."),
            lines => format!("{cause}. Its output ends:\n{lines}"),
        }
    }
}

impl CommandTarget {
    #[cfg(unix)]
    fn execute(&self, text: &str, dop: u32, leftovers: Leftovers) -> Result<Finished, Failure> {
        process::run(&at_dop(text, dop), self.timeout, &self.interrupt, leftovers)
    }

    #[cfg(not(unix))]
    fn execute(&self, _: &str, _: u32, _: Leftovers) -> Result<Finished, Failure> {
        Err(Failure::Fatal("--command needs a Unix shell; on Windows, run pxtune under WSL".into()))
    }

    fn run_before(&self, dop: u32) -> Result<(), Failure> {
        let Some(before) = &self.line.before else { return Ok(()) };
        let cause = match self.execute(before, dop, Leftovers::Kept) {
            Ok(Finished { failure: None, .. }) => return Ok(()),
            Ok(Finished { failure: Some(cause), output, .. }) => self.line.with_output(&cause, &output),
            Err(timeout @ Failure::TimedOut(_)) => timeout.to_string(),
            Err(other) => return Err(other),
        };
        Err(if before.contains(PLACEHOLDER) {
            Failure::AtThisDop(format!("of --before {cause}"))
        } else {
            Failure::Statement(format!("the command of --before {cause}"))
        })
    }
}

impl Target for CommandTarget {
    fn info(&self) -> TargetInfo {
        let line = &self.line;
        let before = line.before.as_ref().map(|before| ("--before".into(), line.passwords.hide(before)));
        let pattern = line.time_pattern.as_ref().map(|pattern| (TIME_PATTERN_SETTING.into(), pattern.text().into()));
        TargetInfo {
            engine: EngineId::Command,
            version: String::new(),
            settings: before.into_iter().chain(pattern).collect(),
        }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { plans: false, undo: Undo::Nothing, records_work: false, can_be_pinned: self.runs_here }
    }

    fn cores(&self) -> Option<u32> {
        self.runs_here.then(machine::usable_cores)
    }

    fn prepare(&mut self, _: &Workload, _: LoadProgress) -> Result<Vec<String>, Failure> {
        Ok(vec!["pxtune undoes nothing that the command does, and runs it many times".into()])
    }

    fn advance(
        &mut self,
        _: &Workload,
        _: &[Step],
        _: &NamedStatement,
        _: LoadProgress,
    ) -> Result<Vec<String>, Failure> {
        Ok(Vec::new())
    }

    fn joins(&mut self, _: &NamedStatement, _: &Degree) -> Result<Vec<PlannedJoin>, Failure> {
        Ok(Vec::new())
    }

    fn hot_key(&mut self, _: &NamedStatement, _: u32, _: usize) -> Option<HotKey> {
        None
    }

    fn has_live_tables(&self, _: &NamedStatement) -> bool {
        false
    }

    fn plan(&mut self, _: &NamedStatement, degree: &Degree) -> Result<Planned, Failure> {
        let line = &self.line;
        // The DOP may reach the command through what --before sets.
        let hint = if line.command.contains(PLACEHOLDER) {
            line.shown(&line.command, degree.dop)
        } else {
            line.shown_steps(degree.dop).collect::<Vec<_>>().join("\n")
        };
        Ok(Planned { hint, ..Planned::default() })
    }

    fn run(&mut self, _: &NamedStatement, degree: &Degree, _: bool) -> Result<Execution, Failure> {
        self.run_before(degree.dop)?;
        let Finished { failure, seconds, cpu_seconds, output } =
            self.execute(&self.line.command, degree.dop, Leftovers::Ended)?;
        let failed = |cause: String| Failure::AtThisDop(self.line.with_output(&cause, &output));
        if let Some(cause) = failure {
            return Err(failed(cause));
        }
        let (seconds, matches) = match &self.line.time_pattern {
            Some(pattern) => pattern.read(&self.line.passwords, &output.text()).map_err(failed)?,
            None => (seconds, 0),
        };
        let findings = Vec::from_iter((matches > 1).then(|| FromCommand::SeveralTimes { matches }.into()));
        Ok(Execution { seconds, cpu_seconds, findings, is_sample: true, ..Execution::default() })
    }

    fn table_rows(&self, _: &NamedStatement) -> Option<u64> {
        None
    }

    fn fixed_cost(&mut self, _: &NamedStatement, _: &Degree) -> Option<Execution> {
        None
    }

    fn run_concurrently(&mut self, _: &NamedStatement, _: &Degree, _: u32, _: u32) -> Result<Concurrent, Failure> {
        Err(Failure::Statement("a command is run by one client at a time".into()))
    }

    fn remedies(&mut self, _: &NamedStatement, _: u32) -> Vec<Remedy> {
        Vec::new()
    }

    fn worker_budget_sql(&self, _: u64) -> String {
        String::new()
    }

    fn finish(&mut self) -> Result<(), Failure> {
        Ok(())
    }
}
