//! The built-in engine as a target. A run works on a copy of the session, so dropping the copy undoes it.

use std::collections::BTreeMap;
use std::sync::{Arc, Barrier};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use itertools::Itertools;

use super::builtin_joins;
use super::open_rows::has_open_rows;
use super::{Capabilities, Concurrent, Degree, Execution, Failure, LoadProgress, Planned, Target, Undo};
use crate::machine;
use crate::workload::{DataOptions, NamedStatement, Step, Workload};
use pxtune_advisor::findings::{Code, Figures, Finding, FromRuns};
use pxtune_advisor::job::{HotKey, PlannedJoin};
use pxtune_advisor::record::{Remedy, TargetInfo};
use pxtune_engine::error::Error;
use pxtune_engine::exec::{self, Options};
use pxtune_engine::plan::explain;
use pxtune_engine::plan::node::Op;
use pxtune_engine::plan::parallel::{Shortfall, ShortfallKind};
use pxtune_engine::session::{Reply, STACK_BYTES, Session};
use pxtune_engine::storage::{Catalog, Table};
use pxtune_plan::profile::{Phase, Profile, Task};
use pxtune_plan::{Actor, EngineId};
use pxtune_sql::schema::ColumnDef;
use pxtune_sql::{self as sql, Kind, Position, Source, Spliced};

pub struct Builtin {
    /// For measured runs; set-up has neither a timeout nor storage waits.
    options: Options,
    io_latency: Option<Duration>,
    data: DataOptions,
    workload: String,
    /// What each statement, by name, starts from.
    sessions: BTreeMap<String, Session>,
    /// The database after the latest step, from which a chain goes on.
    latest: Option<Session>,
}

impl Builtin {
    /// `io_latency` overrides a workload's own.
    pub fn new(options: Options, io_latency: Option<Duration>, data: DataOptions) -> Self {
        Self { options, io_latency, data, workload: String::new(), sessions: BTreeMap::new(), latest: None }
    }

    fn failure(&self, error: Error, position: Position) -> Failure {
        match error {
            Error::Interrupted => Failure::Interrupted,
            Error::TimedOut(limit) => Failure::TimedOut(limit),
            _ => {
                Failure::Statement(format!("{}:{}: {error}", self.workload, error.position().unwrap_or(position).line))
            }
        }
    }

    /// The statement's own session, and its text at this degree.
    fn ready(&self, statement: &NamedStatement, degree: &Degree) -> Result<(&Session, Source, Spliced), Failure> {
        let unbound = |cause| self.failure(Error::invalid(cause), statement.source.position);
        let Source { text, position } = &statement.with_values().map_err(unbound)?;
        let text = sql::step::with_join_hints(text, sql::Quoting::MySql, &degree.join_hints);
        let spliced = match statement.kind {
            Kind::Truncate => Ok(Spliced { text, hint: String::new(), hint_start: 0, replaced: Vec::new() }),
            _ => sql::splice(&text, sql::Quoting::MySql, degree.dop, &sql::table_hints(&text, &degree.table_dops)),
        };
        let spliced = spliced.map_err(|error| self.failure(Error::invalid(error.message), *position))?;
        let session = self.sessions.get(&statement.name);
        let session = session.ok_or_else(|| Failure::Fatal(format!("{} was not prepared", statement.name)))?;
        Ok((session, Source { text: spliced.text.clone(), position: *position }, spliced))
    }

    fn run_on(&self, before: &Session, source: &Source, dop: u32, checked: bool) -> Result<Execution, Failure> {
        let before = before.fork();
        let mut session = before.clone();
        let (cpu_before, start) = (machine::thread_cpu_seconds(), Instant::now());
        let response = session.execute(source);
        let (seconds, cpu) = (start.elapsed().as_secs_f64(), machine::thread_cpu_seconds() - cpu_before);
        let response = response.map_err(|error| match error {
            Error::NoThreads { .. } => Failure::TooWide(format!("{error}; {}", machine::thread_limits())),
            Error::OutOfMemory(_) if dop > 1 => Failure::TooWide(error.to_string()),
            _ => self.failure(error, source.position),
        })?;

        let checked = checked && !response.drew_from_sequence;
        let (rows, checksum) = match &response.reply {
            Reply::Affected(rows) => (*rows, checked.then(|| written_checksum(&before.catalog, &session.catalog))),
            Reply::Rows { batches, .. } => {
                (batches.iter().map(|batch| batch.rows as u64).sum(), checked.then(|| exec::checksum(batches)))
            }
            Reply::Plan { .. } => return Err(Failure::Statement("EXPLAIN cannot be measured".into())),
        };
        let profile = response.profile.map(|profile| with_planning(profile, cpu));
        let widest = |profile: &Profile| profile.dfos.iter().map(|dfo| dfo.workers.len() as u32).fold(1, u32::max);
        Ok(Execution {
            seconds,
            rows: Some(rows),
            checksum,
            actual_dop: profile.as_ref().map(widest),
            profile,
            is_sample: true,
            ..Execution::default()
        })
    }

    /// Runs a step as it is written, and keeps what it does. Returns warnings.
    fn carry_out(&self, step: &Step, session: &mut Session, progress: LoadProgress) -> Result<Vec<String>, Failure> {
        match step {
            Step::SetUp(source) | Step::Measure(NamedStatement { source, .. }) => {
                let source = &match step {
                    Step::Measure(statement) => {
                        statement.with_values().map_err(|cause| self.failure(Error::invalid(cause), source.position))?
                    }
                    _ => source.clone(),
                };
                let response = session.execute(source).map_err(|error| self.failure(error, source.position))?;
                let place = format!("{}:{}", self.workload, source.position.line);
                Ok(response.warnings.iter().map(|warning| format!("{place}: {warning}")).collect())
            }
            Step::Load(load) => {
                let step = format!("loading {}", load.table);
                let loaded = load.run(session, self.data, &|done, total| progress(&step, done, total));
                loaded.map(|_| Vec::new()).map_err(|error| match error.downcast_ref() {
                    Some(Error::Interrupted) => Failure::Interrupted,
                    _ => Failure::Fatal(format!("{}:{}: {error:#}", self.workload, load.position.line)),
                })
            }
        }
    }

    /// Gives the statements that wait for it the database as it now is.
    fn settle(&mut self, waiting: &mut Vec<&NamedStatement>, session: &Session) {
        for measured in waiting.drain(..) {
            let mut session = session.clone();
            (session.options.timeout, session.options.io_latency) = (self.options.timeout, self.options.io_latency);
            self.sessions.insert(measured.name.clone(), session);
        }
    }
}

/// Refuses a scale whose tables cannot fit in memory.
pub fn check_fit(workloads: &[Workload], scale: f64, memory_limit: u64) -> Result<(), String> {
    let available = ByteSize(memory_limit.min(machine::memory_bytes()));
    let needed = ByteSize(workloads.iter().map(|workload| workload.tpch_bytes(scale)).max().unwrap_or(0));
    if needed <= available {
        return Ok(());
    }
    Err(format!(
        "the tables need about {needed} of memory at --scale {scale}, and the limit is {available}; lower --scale, or \
         raise --memory-limit if the machine has more"
    ))
}

/// The statements that a sweep of these DOPs would run, for `--dry-run`.
pub fn dry_run(workloads: &[Workload], dops: &[u32]) -> anyhow::Result<String> {
    let mut parts = vec![format!("-- Dry run for the built-in engine, at DOP {}.", dops.iter().join(", "))];
    for measured in workloads.iter().flat_map(Workload::measured) {
        let bound = measured.with_values().map_err(anyhow::Error::msg)?.text;
        let text = match measured.kind {
            Kind::Truncate => bound,
            _ => sql::splice(&bound, sql::Quoting::MySql, dops.last().copied().unwrap_or(1), &[])?.text,
        };
        parts.push(format!("-- name: {}\n{text};", measured.name));
    }
    Ok(parts.join("\n\n"))
}

fn finding(Shortfall { kind, note }: Shortfall) -> Finding {
    let code = match kind {
        ShortfallKind::SerialPlan => Code::SerialPlan,
        ShortfallKind::SerialWrite => Code::SerialWrite,
        ShortfallKind::FewPartitions => Code::FewPartitions,
        ShortfallKind::Downgraded => Code::Downgraded,
        ShortfallKind::HintIgnored => Code::HintIgnored,
    };
    Figures::PlannerNote { code, note }.into()
}

/// Gives back what the run's threads still hold.
fn tidy_after<T>(result: Result<T, Failure>) -> Result<T, Failure> {
    match result {
        Err(Failure::TooWide(_)) => exec::stop_idle_threads(),
        _ => exec::release_idle_memory(),
    }
    result
}

/// Adds parsing and planning, which are the part of the calling thread's `cpu` that the profile does not hold.
fn with_planning(mut profile: Profile, cpu: f64) -> Profile {
    let planning = Task::alone(Actor::Coordinator, (cpu - profile.coordinator.cpu).max(0.0));
    profile.phases.insert(0, Phase { tasks: vec![planning] });
    profile
}

/// Of the tables that a write replaced, without the values that the engine makes up.
fn written_checksum(before: &Catalog, after: &Catalog) -> u64 {
    let is_generated = |column: &ColumnDef| {
        column.auto_increment
            || column.on_update_now
            || matches!(column.default, Some(sqlparser::ast::Expr::Function(_)))
    };
    let checksum = |table: &Table| table.checksum(&table.def.columns.iter().positions(is_generated).collect_vec());
    let written =
        after.tables.iter().filter(|(name, new)| before.tables.get(*name).is_none_or(|old| !Arc::ptr_eq(old, new)));
    written.fold(0, |sum: u64, (_, table)| sum.rotate_left(1).wrapping_add(checksum(table)))
}

impl Target for Builtin {
    fn info(&self) -> TargetInfo {
        TargetInfo { engine: EngineId::Builtin, version: env!("CARGO_PKG_VERSION").into(), settings: BTreeMap::new() }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { plans: true, undo: Undo::Snapshot, records_work: true, can_be_pinned: true }
    }

    fn cores(&self) -> Option<u32> {
        Some(machine::usable_cores())
    }

    /// A statement sees the set-up above it and the loads right below it, but not a DROP at the file's end.
    fn prepare(&mut self, workload: &Workload, progress: LoadProgress) -> Result<Vec<String>, Failure> {
        self.finish()?;
        self.workload.clone_from(&workload.name);
        self.options.io_latency = self.io_latency.or(workload.io_latency).unwrap_or_default();
        let mut session = Session::new(Options { timeout: None, io_latency: Duration::ZERO, ..self.options.clone() });
        let (mut warnings, mut waiting) = (Vec::new(), Vec::new());
        for step in &workload.steps {
            match step {
                Step::Measure(measured) => waiting.push(measured),
                Step::SetUp(_) => {
                    self.settle(&mut waiting, &session);
                    warnings.extend(self.carry_out(step, &mut session, progress)?);
                }
                Step::Load(_) => warnings.extend(self.carry_out(step, &mut session, progress)?),
            }
        }
        self.settle(&mut waiting, &session);
        warnings.extend(session.take_summary_warning().map(|summary| format!("{}: {summary}", workload.name)));
        self.latest = Some(session);
        Ok(warnings)
    }

    fn advance(
        &mut self,
        _: &Workload,
        earlier: &[Step],
        next: &NamedStatement,
        progress: LoadProgress,
    ) -> Result<Vec<String>, Failure> {
        self.sessions.clear();
        let mut session = self.latest.take().ok_or_else(|| Failure::Fatal("the job was not prepared".into()))?;
        let warnings = earlier.iter().map(|step| self.carry_out(step, &mut session, progress)).flatten_ok().collect();
        self.settle(&mut vec![next], &session);
        self.latest = Some(session);
        warnings
    }

    fn joins(&mut self, statement: &NamedStatement, degree: &Degree) -> Result<Vec<PlannedJoin>, Failure> {
        let (session, source, _) = self.ready(statement, degree)?;
        Ok(builtin_joins::joins(&session.plan(&source).map_err(|error| self.failure(error, source.position))?))
    }

    fn hot_key(&mut self, statement: &NamedStatement, dop: u32, dfo: usize) -> Option<HotKey> {
        let (session, source, _) = self.ready(statement, &Degree::uniform(dop)).ok()?;
        builtin_joins::hot_key(session, &session.plan(&source).ok()?, dfo)
    }

    fn has_live_tables(&self, _: &NamedStatement) -> bool {
        false
    }

    fn plan(&mut self, statement: &NamedStatement, degree: &Degree) -> Result<Planned, Failure> {
        let (session, source, Spliced { hint, replaced, .. }) = self.ready(statement, degree)?;
        let plan = session.plan(&source).map_err(|error| self.failure(error, source.position))?;
        let (tree, text) = (explain::tree(&plan), explain::text(&plan, None));
        let mut findings = plan.shortfalls.into_iter().map(finding).collect_vec();
        if !replaced.is_empty() {
            findings.push(FromRuns::HintReplaced { hints: replaced }.into());
        }
        Ok(Planned { facts: tree.facts(), dfos: tree.dfos(), text, hint, granted_dop: None, findings })
    }

    fn run(&mut self, statement: &NamedStatement, degree: &Degree, checked: bool) -> Result<Execution, Failure> {
        let (session, source, _) = self.ready(statement, degree)?;
        let execution = self.run_on(session, &source, degree.dop, checked);
        let rows_are_open = checked && session.plan(&source).is_ok_and(|plan| has_open_rows(&source.text, &plan.root));
        tidy_after(execution).map(|execution| Execution { rows_are_open, ..execution })
    }

    fn table_rows(&self, statement: &NamedStatement) -> Option<u64> {
        let plan = self.sessions.get(&statement.name)?.plan(&statement.with_values().ok()?).ok()?;
        let nodes = plan.root.descendants().into_iter();
        let tables = nodes.filter_map(|node| if let Op::Scan(scan) = &node.op { Some(&scan.table) } else { None });
        Some(tables.unique_by(|table| &table.def.name).map(|table| table.row_count()).sum())
    }

    /// Runs the statement on empty tables.
    fn fixed_cost(&mut self, statement: &NamedStatement, degree: &Degree) -> Option<Execution> {
        let (session, source, _) = self.ready(statement, degree).ok()?;
        let mut emptied = session.clone();
        emptied.catalog.tables.replace(|table| Some(table.emptied()));
        self.run_on(&emptied, &source, degree.dop, false).ok()
    }

    fn run_concurrently(
        &mut self,
        statement: &NamedStatement,
        degree: &Degree,
        clients: u32,
        repeats: u32,
    ) -> Result<Concurrent, Failure> {
        let (session, source, _) = self.ready(statement, degree)?;
        let all_ready = Barrier::new(clients as usize);
        let client = || {
            all_ready.wait();
            let start = Instant::now();
            let runs = (0..repeats).map(|_| self.run_on(session, &source, degree.dop, false));
            Ok((start, runs.collect::<Result<Vec<_>, Failure>>()?, Instant::now()))
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(clients as usize).stack_size(STACK_BYTES).build();
        let pool = pool.map_err(|error| {
            Failure::TooWide(format!("cannot start {clients} clients: {error}; {}", machine::thread_limits()))
        })?;
        let runs = tidy_after(pool.broadcast(|_| client()).into_iter().collect::<Result<Vec<_>, Failure>>())?;
        let span = runs.iter().flat_map(|(start, _, end)| [*start, *end]).minmax().into_option();
        let seconds = span.map_or(0.0, |(start, end)| (end - start).as_secs_f64());
        Ok(Concurrent { seconds, runs: runs.into_iter().flat_map(|(_, runs, _)| runs).collect() })
    }

    fn remedies(&mut self, statement: &NamedStatement, dop: u32) -> Vec<Remedy> {
        let kind = match statement.kind {
            Kind::Query => "query",
            Kind::CreateIndex | Kind::CreateTableAs => "ddl",
            _ => "dml",
        };
        let title = "For every statement of an OceanBase session".into();
        vec![Remedy { title, sql: format!("SET _force_parallel_{kind}_dop = {dop};") }]
    }

    fn worker_budget_sql(&self, workers: u64) -> String {
        format!("SET GLOBAL parallel_servers_target = {workers};")
    }

    fn finish(&mut self) -> Result<(), Failure> {
        self.sessions.clear();
        self.latest = None;
        Ok(())
    }
}
