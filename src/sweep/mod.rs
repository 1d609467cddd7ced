//! Which DOP runs when. A sweep only measures: the advisor draws the conclusions from its log.
//!
//! Each workload is prepared once, and each of its statements is planned at every DOP (`planning`). A statement's `queue`
//! asks for a checked warm-up and then shuffled rounds, the `timetable` shares the time among the queues, and the
//! `runner` makes each run and adds it to the `log`. A `chain` does this for one statement after another.

mod chain;
mod conditions;
mod contest;
mod distribution;
mod dops;
mod log;
mod per_table;
mod planning;
mod queue;
mod runner;
mod select;
#[cfg(test)]
mod tests;
mod timetable;

use std::time::Duration;

use itertools::Itertools;
use pxtune_advisor::goal::Goal;
use pxtune_advisor::job::Form;
use pxtune_advisor::measurements::{Ending, Entry, Measurements};
use pxtune_advisor::model::{Production, Today, WhatIf};
use pxtune_advisor::record::{Basis, CoresFrom, Machine, TargetInfo};
use pxtune_sql::Kind;

use crate::machine::{self, CoreTime};
use crate::targets::{Failure, Target};
use crate::workload::{NamedStatement, Workload};
pub use conditions::{check_resumable, conditions};
pub use dops::{MOST_DOP, default_dops};
use log::Log;
pub use log::{Discard, Store};
use queue::RunQueue;
pub use queue::{QueuedRun, RunPurpose, planned_runs};
use runner::Runner;
pub use select::select;
use timetable::Timetable;

#[derive(Debug, Clone)]
pub struct Settings {
    pub cores: u32,
    pub cores_from: CoresFrom,
    /// `--cores`, where the server reports another number.
    pub cores_asked: Option<u32>,
    pub basis: Basis,
    pub clients: u32,
    /// In rising order.
    pub dops: Vec<u32>,
    /// Whether the user chose `dops`.
    pub dops_given: bool,
    pub runs: Option<u32>,
    pub adaptive: bool,
    /// Whether each statement sees what the ones before it wrote.
    pub is_chain: bool,
    pub budget: Option<Duration>,
    /// It decides which DOPs are still in question, and so where further runs go.
    pub goal: Goal,
    pub what_if: WhatIf,
    /// Whether other hints than a plain DOP are tried too.
    pub tries_hints: bool,
    pub seed: u64,
    pub scale: f64,
    pub io_latency: Option<Duration>,
    pub machine: Machine,
    /// The server's host, port and database.
    pub server: Option<String>,
    /// RFC 3339.
    pub started: String,
}

impl Settings {
    /// A sweep of these DOPs on this machine, starting now, with nothing else asked for.
    pub fn new(cores: u32, basis: Basis, dops: Vec<u32>) -> Self {
        Self {
            cores,
            cores_from: CoresFrom::Flag,
            cores_asked: None,
            basis,
            clients: 1,
            dops,
            dops_given: true,
            runs: None,
            adaptive: false,
            budget: None,
            goal: Goal::within(pxtune_advisor::goal::DEFAULT_TOLERANCE_PERCENT),
            what_if: WhatIf::default(),
            is_chain: false,
            tries_hints: true,
            seed: 1,
            scale: 1.0,
            io_latency: None,
            machine: Machine {
                usable_cores: machine::usable_cores(),
                logical_cores: machine::logical_cores(),
                physical_cores: machine::physical_cores(),
            },
            server: None,
            started: chrono::Local::now().to_rfc3339_opts(chrono::SecondsFormat::Secs, false),
        }
    }
}

/// A target on this machine is measured on as many cores as this process can be held to, and projected onto others.
pub fn basis_on_this_machine(cores: u32, clients: u32) -> Result<Basis, String> {
    let usable = machine::usable_cores();
    let can_measure = machine::can_be_held_to(cores);
    if !(machine::HAS_THREAD_CLOCK || (can_measure && clients == 1)) {
        return Err(format!("this system has no thread clock to project from; use --cores {usable} and one client"));
    }
    Ok(if can_measure { Basis::Measured } else { Basis::Projected })
}

/// The run that is about to start.
pub struct NextRun<'a> {
    pub statement: &'a str,
    pub run: QueuedRun,
    pub seconds_left: Option<f64>,
}

/// The clocks and the user.
pub trait Host: Sync {
    /// Seconds since any fixed moment.
    fn now(&self) -> f64;
    /// Times a fixed loop, if one is due and this machine's speed matters.
    fn calibrate(&self) -> Option<f64>;
    /// Where the runs use this machine's cores, and the system tells.
    fn core_time(&self) -> Option<CoreTime>;
    fn is_interrupted(&self) -> bool;
    fn loading(&self, step: &str, done: usize, total: usize);
    fn measuring(&self, next: &NextRun);
    fn warn(&self, text: &str);
}

pub struct Swept {
    pub measurements: Measurements,
    /// What ended the sweep early.
    pub failure: Option<Failure>,
}

/// Sweeps every statement, after any `earlier` measurements. The target is left for the caller to clean up, so that
/// nothing which was measured has to wait for a server that no longer answers.
pub fn sweep(
    target: &mut dyn Target,
    workloads: &[Workload],
    settings: &Settings,
    host: &dyn Host,
    store: &mut dyn Store,
    earlier: Option<Measurements>,
) -> Swept {
    let earlier_target = earlier.as_ref().map(|earlier| earlier.conditions.target.clone());
    let mut log = match earlier {
        Some(earlier) => Log::resume(earlier, store),
        None => Log::new(conditions(target, workloads, settings), store),
    };
    let begun = if earlier_target.is_some() { log.add(&Entry::Resumed) } else { log_statements(workloads, &mut log) };
    let mut runner = Runner::new(target, host, settings, log);
    let mut timetable = Timetable::new(workloads.iter().flat_map(Workload::measured).count(), host.now(), settings);
    let measure = |workload| measure(workload, earlier_target.as_ref(), &mut timetable, &mut runner);
    let measured = begun.and_then(|()| workloads.iter().try_for_each(measure));
    let stopped = measured.err().or(host.is_interrupted().then_some(Failure::Interrupted));
    let ending = match &stopped {
        None if timetable.cut_short => Ending::BudgetSpent,
        None => Ending::Finished,
        Some(Failure::Interrupted) => Ending::Interrupted,
        Some(failure) => Ending::Failed(failure.to_string()),
    };
    let unlogged = runner.log.add(&Entry::End { ending }).err();
    Swept { measurements: runner.log.measurements, failure: stopped.or(unlogged) }
}

/// Naming them all first lets the advice list those that the sweep never reached.
fn log_statements(workloads: &[Workload], log: &mut Log) -> Result<(), Failure> {
    let can_grow = log.measurements.conditions.capabilities.records_work;
    for workload in workloads {
        let rows =
            workload.production_rows.iter().filter(|_| can_grow).map(|given| (given.table.to_lowercase(), given.rows));
        for statement in workload.measured() {
            let today =
                statement.today.map(|today| Today { seconds: today.time.as_secs_f64(), dop: today.dop.unwrap_or(1) });
            log.add(&Entry::Statement {
                name: statement.name.clone(),
                step: statement.step.clone(),
                sql: statement.source.text.clone(),
                writes: statement.kind != Kind::Query,
                production: Production { rows: rows.clone().collect(), today },
            })?;
        }
    }
    Ok(())
}

fn measure(
    workload: &Workload,
    earlier_target: Option<&TargetInfo>,
    timetable: &mut Timetable,
    runner: &mut Runner,
) -> Result<(), Failure> {
    let host = runner.host;
    let start = host.now();
    if timetable.is_spent(start) {
        timetable.cut_short = true;
        return Ok(());
    }
    let opening = runner.settings.is_chain.then(|| chain::opening(workload));
    for warning in runner
        .target
        .prepare(opening.as_ref().unwrap_or(workload), &|step, done, total| host.loading(step, done, total))?
    {
        host.warn(&warning);
    }
    let target = runner.target.info();
    if let Some(earlier) = earlier_target {
        conditions::check_same_settings(earlier, &target).map_err(Failure::Fatal)?;
    }
    runner.log.add(&Entry::Target(target))?;
    timetable.note_loading(host.now() - start);
    match opening {
        Some(opening) => chain::measure_in_turn(workload, &opening, timetable, runner),
        None => measure_together(workload.measured().collect(), timetable, runner),
    }
}

/// Sweeps statements that all start from the tables as they are now.
fn measure_together(
    statements: Vec<&NamedStatement>,
    timetable: &mut Timetable,
    runner: &mut Runner,
) -> Result<(), Failure> {
    let host = runner.host;
    let (without_dop, swept): (Vec<_>, Vec<_>) =
        statements.into_iter().partition(|statement| statement.step.form == Form::Truncate);
    let mut queues = Vec::new();
    for statement in swept {
        match RunQueue::open(statement, runner) {
            Ok(queue) => queues.push(queue),
            Err(failure) => {
                runner.give_up_on(statement, failure)?;
                timetable.statements_behind += 1;
            }
        }
    }
    timetable.measure(&mut queues, runner)?;
    timetable.statements_behind += queues.len();
    let hints_end = timetable.end_of_finishing(host.now(), runner.settings);
    for queue in queues {
        if !host.is_interrupted() && !timetable.is_spent(host.now()) {
            add_details(queue.statement, hints_end, timetable, runner)?;
        }
    }
    // They come last, as not every server can undo them.
    for statement in without_dop {
        runner.time_once(statement).or_else(|failure| runner.give_up_on(statement, failure))?;
        timetable.statements_behind += 1;
    }
    Ok(())
}

/// The runs that only add to the advice: without data, with other distributions, and until `hints_end` with a DOP for
/// each table.
fn add_details(
    statement: &NamedStatement,
    hints_end: f64,
    timetable: &Timetable,
    runner: &mut Runner,
) -> Result<(), Failure> {
    let runs = runner.runs(statement);
    if runs.error.is_some() || runner.settings.clients > 1 {
        return Ok(());
    }
    for dop in runs.timed().map(|at| at.dop).collect_vec() {
        runner.time_without_data(statement, dop)?;
    }
    if !runner.settings.tries_hints || runner.settings.adaptive {
        return Ok(());
    }
    let tried = runner.try_distributions(statement, timetable);
    let has_time = runner.host.now() < hints_end;
    match tried.and_then(|()| if has_time { runner.try_dops_per_table(statement) } else { Ok(()) }) {
        // The advice stands without them.
        Ok(()) | Err(Failure::TimedOut(_) | Failure::TooWide(_)) => Ok(()),
        Err(failure) => runner.give_up_on(statement, failure),
    }
}
