//! Plans and runs a prepared workload's statements.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pxtune_advisor::findings::FromServer;
use pxtune_advisor::job::PlannedJoin;
use pxtune_advisor::measurements::Planned;
use pxtune_advisor::record::Remedy;

use super::Session;
use crate::driver::Timed;
use crate::link::Link;
use crate::script::Subject;
use crate::server::{Observed, PendingRun, Prepared, WorkerPool};
use crate::{Failure, ServerRun, scratch};

/// How long a run waits for others to leave it enough workers, unless `--timeout` is shorter.
const WORKER_WAIT: Duration = Duration::from_secs(60);
const WORKER_POLL: Duration = Duration::from_millis(100);

/// A statement of the prepared workload, at one degree of parallelism.
#[derive(Clone, Copy)]
pub struct Variant<'a> {
    pub name: &'a str,
    pub dop: u32,
    /// By alias, the tables that get a DOP of their own.
    pub table_dops: &'a BTreeMap<String, u32>,
    /// Hints that distribute one join otherwise.
    pub join_hints: &'a [String],
}

pub type VariantKey = (String, u32, BTreeMap<String, u32>, Vec<String>);

impl Session {
    fn prepared(&mut self, variant: Variant) -> Result<(Arc<Subject>, Arc<Prepared>), Failure> {
        let subject = self.subjects.get(variant.name).cloned().unwrap_or(Err("it was not prepared".into()));
        let subject = subject.map_err(Failure::Statement)?;
        let key = (variant.name.to_owned(), variant.dop, variant.table_dops.clone(), variant.join_hints.to_vec());
        if !self.prepared.contains_key(&key) {
            let text =
                pxtune_sql::step::with_join_hints(&subject.text, self.link.dialect().quoting(), variant.join_hints);
            let hinted = Subject { text, ..Subject::clone(&subject) };
            let prepared = self.after_earlier_steps(|session| {
                session.server.plan(&mut session.link, &hinted, variant.dop, variant.table_dops)
            });
            let explain = |failure| {
                if subject.is_live { failure } else { scratch::explain_missing(self.link.dialect(), failure) }
            };
            self.prepared.insert(key.clone(), Arc::new(prepared.map_err(explain)?));
        }
        Ok((subject, self.prepared[&key].clone()))
    }

    pub fn plan(&mut self, variant: Variant) -> Result<Planned, Failure> {
        Ok(self.prepared(variant)?.1.planned.clone())
    }

    pub fn joins(&mut self, variant: Variant) -> Result<Vec<PlannedJoin>, Failure> {
        let (subject, prepared) = self.prepared(variant)?;
        self.server.joins(&mut self.link, &subject, &prepared)
    }

    /// Ways to apply a DOP other than the hint, as text.
    pub fn remedies(&mut self, variant: Variant) -> Result<Vec<Remedy>, Failure> {
        Ok(self.prepared(variant)?.1.remedies.clone())
    }

    /// Runs once and undoes. A `checked` run also gathers the checksum and the actual DOP.
    pub fn run(&mut self, variant: Variant, checked: bool) -> Result<ServerRun, Failure> {
        let (subject, prepared) = self.prepared(variant)?;
        let effects = &subject.effects;
        let others: u32 = self.link.value(self.link.dialect().other_statements())?.unwrap_or(0);
        self.make_way(&subject, prepared.pool_workers)?;
        let with_checksum = checked && !subject.is_live && effects.is_repeatable;
        let last_seconds = self.last_seconds.get(&subject.name).copied();
        let pending =
            PendingRun { subject: &subject, prepared: &prepared, limit: self.limit, with_checksum, last_seconds };
        let observed = self.after_earlier_steps(|session| {
            if checked && effects.has_plan() {
                session.server.observe(&mut session.link, &pending)
            } else {
                pending.make(&mut session.link).map(Observed::once)
            }
        });
        if effects.writes && !subject.is_live && matches!(observed, Ok(_) | Err(Failure::TimedOut(_))) {
            self.tidy(&subject)?;
        }
        let Observed { mut run, times_run } = observed?;
        *self.times_run.entry(subject.name.clone()).or_default() += times_run;
        self.last_seconds.insert(subject.name.clone(), run.seconds);
        run.rows_are_open = checked && !subject.is_live && !effects.is_repeatable;
        if run.rows_are_open {
            run.findings.push(FromServer::OpenResult.into());
        }
        if others > 0 {
            run.findings.push(FromServer::OtherStatements.into());
        }
        if let Some(limit) = self.usual_limit.map(|limit| limit.as_secs_f64()).filter(|limit| run.seconds > *limit) {
            run.findings.push(FromServer::AboveUsualLimit { limit_seconds: limit }.into());
        }
        Ok(run)
    }

    /// Times what a run costs however few rows there are, which on a server is the planning.
    pub fn time_planning(&mut self, variant: Variant) -> Result<f64, Failure> {
        let (request, limit) = (self.prepared(variant)?.1.request.clone(), self.limit);
        let explain = format!("EXPLAIN {}", request.text);
        Ok(request
            .rolled_back(&mut self.link, true, |link| link.measure(&explain, &request.parameters, false, limit))?
            .seconds)
    }

    /// Has `clients` connections each run a query `repeats` times, all at once. Returns the time in all, and the runs.
    pub fn run_concurrently(
        &mut self,
        variant: Variant,
        clients: u32,
        repeats: u32,
    ) -> Result<(f64, Vec<ServerRun>), Failure> {
        let (subject, prepared) = self.prepared(variant)?;
        if !subject.effects.is_read_only() {
            return Err(Failure::Statement("several clients would wait for each other's row locks".into()));
        }
        self.make_way(&subject, prepared.pool_workers.saturating_mul(clients))?;
        let mut links = (0..clients).map(|_| self.link.twin()).collect::<Result<Vec<_>, _>>()?;
        let (request, limit) = (&prepared.request, self.limit);
        let repeat = |link: &mut Link| {
            (0..repeats).map(|_| link.measure(&request.text, &request.parameters, false, limit)).collect()
        };
        let client = |link: &mut Link| -> Result<Vec<Timed>, Failure> {
            request.rolled_back(link, true, |link| link.within(limit, repeat))
        };
        let started = Instant::now();
        let runs = std::thread::scope(|scope| {
            let running: Vec<_> = links.iter_mut().map(|link| scope.spawn(|| client(link))).collect();
            running.into_iter().map(|client| client.join().expect("a client ends")).collect::<Result<Vec<_>, _>>()
        })?;
        let seconds = started.elapsed().as_secs_f64();
        *self.times_run.entry(subject.name.clone()).or_default() += u64::from(clients) * u64::from(repeats);
        Ok((seconds, runs.into_iter().flatten().map(ServerRun::from).collect()))
    }

    /// Warns before taking most of the workers that all statements share, and waits, untimed, until they are free.
    fn make_way(&mut self, subject: &Subject, workers: u32) -> Result<(), Failure> {
        let Some(WorkerPool { workers: pool, setting, when_empty }) = self.server.worker_pool().filter(|_| workers > 0)
        else {
            return Ok(());
        };
        if workers > pool / 2 && !std::mem::replace(&mut self.has_warned_of_workers, true) {
            (self.options.warn)(&format!(
                "{} is about to take {} of the {pool} workers that {setting} allows, and later runs may take all. Other \
                 parallel statements that find too few {when_empty}. A lower --dop leaves them more",
                subject.name,
                workers.min(pool)
            ));
        }
        let (started, patience) = (Instant::now(), self.limit.map_or(WORKER_WAIT, |limit| limit.min(WORKER_WAIT)));
        while !self.server.has_room_for(&mut self.link, workers)? {
            if started.elapsed() > patience {
                return Err(Failure::Statement(format!(
                    "for {} s other statements held too many of the workers that {setting} allows, so this one would be \
                     timed in their queue; sweep when the server is quieter, or with a lower --dop",
                    patience.as_secs()
                )));
            }
            std::thread::sleep(WORKER_POLL);
        }
        Ok(())
    }

    fn tidy(&mut self, subject: &Subject) -> Result<(), Failure> {
        let (dialect, Some(scratch)) = (self.link.dialect(), &self.scratch) else { return Ok(()) };
        if let Some(undo) = subject.effects.ddl.as_ref().and_then(|ddl| dialect.undo_ddl(ddl)) {
            // After a timeout there may be nothing to undo. Anything that stays makes the next run fail.
            crate::link::optional(self.link.execute_outside_transaction(&undo))?;
        }
        let mut statements = subject.effects.written.iter().filter_map(|table| dialect.tidy(scratch, &table.name));
        statements.try_for_each(|sql| self.link.execute_outside_transaction(&sql))
    }
}
