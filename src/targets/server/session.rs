//! A server as a sweep's target: prepare a workload, run its statements and undo them, clean up.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::engine::{Engine, Prepared};
use super::flavor::Flavor;
use super::link::Link;
use super::postgresql::isolation::Replicas;
use super::safety::SetUp;
use super::scratch::{self, Scratch};
use super::script::{Action, Script, Subject};
use super::{ServerOptions, checksum, load};
use crate::targets::{Concurrent, Degree, Execution, Failure, LoadProgress, Planned, Target};
use crate::workload::{NamedStatement, Workload};
use pxtune_advisor::findings::FromServer;
use pxtune_advisor::record::{Remedy, TargetInfo};

pub struct ServerSession {
    engine: Box<dyn Engine>,
    link: Link,
    options: ServerOptions,
    /// `--timeout`, or else the limit that the workload or the DBA has set.
    limit: Option<Duration>,
    scratch: Option<Scratch>,
    has_looked_for_leftovers: bool,
    /// What makes another connection like this one.
    session_set_up: Vec<String>,
    /// By name: each measured statement, or why it is left out.
    subjects: HashMap<String, Result<Subject, String>>,
    prepared: HashMap<(String, Degree), Prepared>,
}

impl ServerSession {
    pub fn new(engine: Box<dyn Engine>, link: Link, options: ServerOptions) -> Self {
        Self {
            engine,
            link,
            limit: options.timeout,
            options,
            scratch: None,
            has_looked_for_leftovers: false,
            session_set_up: Vec::new(),
            subjects: HashMap::new(),
            prepared: HashMap::new(),
        }
    }

    fn create_scratch(&mut self, replicas: Option<Replicas>) -> Result<(), Failure> {
        let flavor = self.link.flavor();
        // Noted first, as an interrupted CREATE may still have worked.
        let name = self.scratch.insert(Scratch::new()).name.clone();
        let created = self.link.as_one_step(|link| {
            link.query(&flavor.create_scratch(&name)).map_err(|failure| match failure {
                Failure::Statement(cause) => {
                    Failure::Statement(format!("{cause}; it needs the CREATE privilege, or a workload without set-up"))
                }
                other => other,
            })?;
            replicas.map_or(Ok(()), |replicas| replicas.check_nothing_reaches_them(link))
        });
        if let Err(failure) = created {
            let Failure::Statement(cause) = failure else { return Err(failure) };
            self.scratch = None;
            let namespace = flavor.namespace();
            return Err(Failure::Fatal(format!(
                "cannot create a scratch {namespace} for the workload's set-up: {cause}"
            )));
        }
        self.session_set_up = flavor.enter_scratch(&name);
        self.link.set(&self.session_set_up)
    }

    fn send_set_up(&mut self, sql: &str, kind: SetUp, replicas: Option<Replicas>) -> Result<(), Failure> {
        let flavor = self.link.flavor();
        self.link.confirm_reading(sql)?;
        let send = |link: &mut Link| link.measure(sql, false, None).map(drop);
        match kind {
            SetUp::Setting | SetUp::Computed if flavor.sets_per_transaction() => {
                self.session_set_up.push(sql.into());
                self.link.set(&[sql.into()])
            }
            SetUp::Setting => {
                self.session_set_up.push(sql.into());
                send(&mut self.link)
            }
            SetUp::Computed => {
                self.session_set_up.extend([flavor.begin(true), sql, "ROLLBACK"].map(String::from));
                if self.scratch.is_some() { send(&mut self.link) } else { self.link.rolled_back(true, send) }
            }
            SetUp::Begin => self.link.begin(false),
            SetUp::Commit => self.link.commit(),
            SetUp::Rollback => self.link.roll_back(),
            _ => match replicas {
                Some(replicas) => replicas.send_unseen(&mut self.link, sql),
                None => send(&mut self.link),
            },
        }
    }

    /// Returns warnings.
    fn set_up(&mut self, script: &Script, progress: LoadProgress) -> Result<Vec<String>, Failure> {
        let flavor = self.link.flavor();
        let at = |line: u64| {
            move |failure| match scratch::explain_missing(failure) {
                Failure::Statement(cause) => Failure::Fatal(format!("{}:{line}: {cause}", script.workload.name)),
                other => other,
            }
        };
        for action in &script.actions {
            if let Action::Send { line, calls, .. } = action {
                self.engine.check_calls(&mut self.link, calls).map_err(at(*line))?;
            }
        }
        let mut replicas = None;
        if script.needs_scratch {
            if flavor == Flavor::PostgreSql {
                replicas = Replicas::of(&mut self.link)?;
            }
            self.create_scratch(replicas)?;
        }
        for (done, action) in script.actions.iter().enumerate() {
            match action {
                Action::Send { sql, line, kind, .. } => {
                    progress("setting up", done, script.actions.len());
                    self.send_set_up(sql, *kind, replicas).map_err(at(*line))?;
                }
                Action::Load(rows) => {
                    load::run(&mut self.link, rows, self.options.data, progress).map_err(at(rows.position.line))?;
                }
            }
        }
        if script.needs_scratch {
            self.link.commit()?;
        }
        let own_limit = self.link.value(&flavor.own_statement_limit())?.map(Duration::from_micros);
        self.limit = self.options.timeout.or(own_limit);
        // The workload's own SETs must not lift the bounds on waits.
        self.session_set_up.extend(flavor.session());
        self.link.set(&flavor.session())?;
        if let Some(Scratch { name }) = &self.scratch {
            let tables = scratch::tables(&mut self.link)?;
            for (done, table) in tables.iter().enumerate() {
                self.link.execute_outside_transaction(flavor.analyze(&format!("{name}.{}", flavor.quote(table))))?;
                progress("gathering statistics", done + 1, tables.len());
            }
        }
        Ok(replicas.map(|_| Replicas::WARNING.into()).into_iter().collect())
    }

    /// Returns the warnings that the statement calls for.
    fn admit(&mut self, subject: &Subject) -> Result<Vec<String>, Failure> {
        self.link.confirm_reading(&subject.text)?;
        self.engine.check_calls(&mut self.link, &subject.tokens.calls())?;
        let warnings = self.engine.audit(&mut self.link, subject)?;
        Ok(subject.traces().into_iter().chain(warnings).collect())
    }

    fn prepared(&mut self, statement: &NamedStatement, degree: &Degree) -> Result<(Subject, Prepared), Failure> {
        let subject = self.subjects.get(&statement.name).cloned().unwrap_or(Err("it was not prepared".into()));
        let subject = subject.map_err(Failure::Statement)?;
        let key = (statement.name.clone(), degree.clone());
        if !self.prepared.contains_key(&key) {
            let prepared = self.engine.plan(&mut self.link, &subject, degree);
            let prepared = if subject.is_live { prepared } else { prepared.map_err(scratch::explain_missing) }?;
            self.prepared.insert(key.clone(), prepared);
        }
        Ok((subject, self.prepared[&key].clone()))
    }
}

impl Target for ServerSession {
    fn info(&self) -> TargetInfo {
        self.engine.info()
    }

    fn capabilities(&self) -> crate::targets::Capabilities {
        let undo = crate::targets::Undo::Rollback;
        crate::targets::Capabilities { plans: true, undo, records_work: false, can_be_pinned: false }
    }

    fn table_rows(&self, _: &NamedStatement) -> Option<u64> {
        None
    }

    fn cores(&self) -> Option<u32> {
        self.engine.cores()
    }

    fn prepare(&mut self, workload: &Workload, progress: LoadProgress) -> Result<Vec<String>, Failure> {
        let script = Script::new(workload, self.link.flavor(), &self.options)?;
        self.finish()?;
        // A new connection has none of the previous workload's settings.
        self.link = self.link.another()?;
        let is_first = !std::mem::replace(&mut self.has_looked_for_leftovers, true);
        let mut warnings = if is_first { scratch::leftovers(&mut self.link)? } else { Vec::new() };
        warnings.extend(self.set_up(&script, progress)?);
        warnings.extend(script.warnings.clone());
        self.engine.read_settings(&mut self.link)?;
        for (measured, subject) in script.subjects {
            let subject = match subject.map(|subject| (self.admit(&subject), subject)) {
                Ok((Ok(more), subject)) => {
                    warnings.extend(more);
                    Ok(subject)
                }
                Ok((Err(Failure::Statement(cause)), _)) | Err(cause) => Err(cause),
                Ok((Err(failure), _)) => return Err(failure),
            };
            self.subjects.insert(measured.name.clone(), subject);
        }
        Ok(warnings.into_iter().unique().collect())
    }

    fn has_live_tables(&self) -> bool {
        self.scratch.is_none() || self.subjects.values().flatten().any(|subject| subject.is_live)
    }

    fn plan(&mut self, statement: &NamedStatement, degree: &Degree) -> Result<Planned, Failure> {
        Ok(self.prepared(statement, degree)?.1.planned)
    }

    fn run(&mut self, statement: &NamedStatement, degree: &Degree, checked: bool) -> Result<Execution, Failure> {
        let (subject, prepared) = self.prepared(statement, degree)?;
        let (request, limit) = (&prepared.request, self.limit);
        let effects = &subject.effects;
        let with_checksum = checked && !subject.is_live && effects.is_repeatable;
        let once = |link: &mut Link| {
            request.rolled_back(link, subject.is_read_only, |link| {
                let mut execution = link.measure(&request.text, with_checksum, limit)?;
                if with_checksum && effects.writes {
                    let is_told = !effects.written.is_empty();
                    execution.checksum = if is_told { checksum::of_tables(link, &effects.written)? } else { None };
                }
                Ok(execution)
            })
        };
        let others: u32 = self.link.value(self.link.flavor().other_statements())?.unwrap_or(0);
        let execution = match checked {
            true => self.engine.observe(&mut self.link, &subject, &prepared, limit, &once),
            false => once(&mut self.link),
        };
        if let Some(scratch) = &self.scratch
            && effects.writes
            && !subject.is_live
            && matches!(execution, Ok(_) | Err(Failure::TimedOut(_)))
        {
            self.engine.tidy(&mut self.link, &scratch.name, &subject)?;
        }
        let mut execution = execution?;
        if checked && !subject.is_live && !effects.is_repeatable {
            execution.findings.push(FromServer::OpenResult.into());
        }
        if others > 0 {
            execution.findings.push(FromServer::OtherStatements.into());
        }
        Ok(execution)
    }

    fn fixed_cost(&mut self, statement: &NamedStatement, degree: &Degree) -> Option<Execution> {
        let (_, Prepared { request, .. }) = self.prepared(statement, degree).ok()?;
        let explain = format!("EXPLAIN {}", request.text);
        request.rolled_back(&mut self.link, true, |link| link.measure(&explain, false, self.limit)).ok()
    }

    fn run_concurrently(
        &mut self,
        statement: &NamedStatement,
        degree: &Degree,
        clients: u32,
        repeats: u32,
    ) -> Result<Concurrent, Failure> {
        let (subject, Prepared { request, .. }) = self.prepared(statement, degree)?;
        if !subject.effects.is_read_only() {
            return Err(Failure::Statement("several clients would wait for each other's row locks".into()));
        }
        let connect = |_| {
            let mut link = self.link.another()?;
            link.set(&self.session_set_up).map(|()| link)
        };
        let mut links = (0..clients).map(connect).collect::<Result<Vec<_>, _>>()?;
        let limit = self.limit;
        let client = |link: &mut Link| -> Result<Vec<Execution>, Failure> {
            request.rolled_back(link, true, |link| {
                (0..repeats).map(|_| link.measure(&request.text, false, limit)).collect()
            })
        };
        let started = Instant::now();
        let runs = std::thread::scope(|scope| {
            let running: Vec<_> = links.iter_mut().map(|link| scope.spawn(|| client(link))).collect();
            running.into_iter().map(|client| client.join().expect("a client ends")).collect::<Result<Vec<_>, _>>()
        })?;
        Ok(Concurrent { seconds: started.elapsed().as_secs_f64(), runs: runs.concat() })
    }

    fn remedies(&mut self, statement: &NamedStatement, dop: u32) -> Vec<Remedy> {
        let prepared = self.prepared(statement, &Degree::uniform(dop));
        prepared.map(|(subject, prepared)| self.engine.remedies(&subject, &prepared, dop)).unwrap_or_default()
    }

    fn worker_budget_sql(&self, workers: u64) -> String {
        let (setting, raise) = self.link.flavor().worker_budget(workers);
        match self.info().settings.get(setting).and_then(|value| value.parse::<u64>().ok()) {
            Some(budget) if budget >= workers => format!("-- They need {setting} = {workers}; it is {budget} already."),
            _ => raise,
        }
    }

    fn finish(&mut self) -> Result<(), Failure> {
        self.session_set_up.clear();
        self.subjects.clear();
        self.prepared.clear();
        self.scratch.take().map_or(Ok(()), |scratch| scratch.remove(&mut self.link))
    }
}

impl Drop for ServerSession {
    fn drop(&mut self) {
        // What cannot be removed now is reported by the next run.
        let _ = self.finish();
    }
}
