//! PostgreSQL, where a setting caps the workers. The leader works too, so DOP d is d - 1 workers.

mod audit;
mod ddl;
mod dialect;
mod driver;
mod history;
mod loads;
pub mod log;
mod options;
mod planning;
mod replicas;
mod rules;
mod stored_code;
mod translate;
mod workers;

use std::collections::{BTreeMap, BTreeSet};

use pxtune_advisor::job::PlannedJoin;
use pxtune_advisor::record::TargetInfo;
use pxtune_plan::EngineId;

use crate::Failure;
use crate::link::Link;
use crate::safety::{Ddl, Tokens};
use crate::script::Subject;
use crate::server::{Observed, PendingRun, Prepared, Server, WorkerPool};
use crate::watch::Watcher;
use replicas::Replicas;
use workers::WorkerSettings;

const SETTINGS: &str = "SELECT name, current_setting(name) FROM pg_settings WHERE name LIKE '%parallel%' \
    OR name IN ('max_worker_processes', 'max_logical_replication_workers', 'work_mem', 'shared_buffers', 'jit')";

pub struct PostgreSql;

struct PostgreSqlServer {
    version: String,
    settings: BTreeMap<String, String>,
    replicas: Option<Replicas>,
    is_pooled: bool,
    watcher: Watcher,
}

impl PostgreSqlServer {
    fn recognise(link: &mut Link) -> Result<Self, Failure> {
        let version = link.column("SHOW server_version")?.concat();
        let backend: Option<u32> = link.value("SELECT pg_backend_pid()")?;
        let is_pooled = backend.is_some() && backend != Some(link.announced_id()?);
        let mut server = Self {
            version,
            settings: BTreeMap::new(),
            replicas: Replicas::of(link)?,
            is_pooled,
            watcher: Watcher::default(),
        };
        server.read_settings(link).map(|()| server)
    }

    fn workers(&self) -> WorkerSettings {
        WorkerSettings::of(&self.settings)
    }
}

impl Server for PostgreSqlServer {
    fn info(&self) -> TargetInfo {
        TargetInfo { engine: EngineId::PostgreSql, version: self.version.clone(), settings: self.settings.clone() }
    }

    fn count_cores(&mut self, _: &mut Link, _: &BTreeSet<String>) -> Result<Option<u32>, Failure> {
        Ok(None)
    }

    fn read_settings(&mut self, link: &mut Link) -> Result<(), Failure> {
        self.settings = link.texts(SETTINGS)?.into_iter().map(|[name, value]| (name, value)).collect();
        Ok(())
    }

    fn check_replicas(&self, _: &mut Link) -> Result<Option<&'static str>, Failure> {
        Ok(self.replicas.map(|_| Replicas::WARNING))
    }

    fn send_to_scratch(&self, link: &mut Link, sql: &str) -> Result<(), Failure> {
        match self.replicas {
            Some(replicas) => replicas.send_unseen(link, sql),
            None => link.execute_slow(sql),
        }
    }

    fn check_calls(&self, link: &mut Link, tokens: &Tokens) -> Result<(), Failure> {
        let mut reach = stored_code::Reach { calls: tokens.calls(), ..Default::default() };
        if tokens.is(0, &["SET"]) && tokens.is(2, &["seed"]) {
            reach.calls.insert("setseed".into());
        }
        stored_code::follow(link, reach, self.is_pooled).map(drop)
    }

    fn audit(&self, link: &mut Link, subject: &Subject) -> Result<Vec<String>, Failure> {
        audit::live_tables(link, subject, self.is_pooled)
    }

    fn plan(
        &mut self,
        link: &mut Link,
        subject: &Subject,
        dop: u32,
        _: &BTreeMap<String, u32>,
    ) -> Result<Prepared, Failure> {
        match &subject.effects.ddl {
            Some(Ddl::CreateIndex { table, .. }) => return ddl::plan_index(link, subject, table, dop, self.workers()),
            Some(Ddl::Truncate { .. }) => return Ok(Prepared::as_written(subject)),
            Some(Ddl::CreateTableAs { .. }) | None => {}
        }
        // A subscriber may be sent a large transaction before it is rolled back.
        let decoded = self.replicas.filter(|replicas| subject.effects.creates && replicas.has_decoder);
        let text = decoded.map_or(subject.text.clone(), |replicas| replicas.unlogged(&subject.text, &subject.tokens));
        planning::plan(link, subject, &text, dop, self.workers())
    }

    /// PostgreSQL reads no hints.
    fn joins(&self, _: &mut Link, _: &Subject, _: &Prepared) -> Result<Vec<PlannedJoin>, Failure> {
        Ok(Vec::new())
    }

    /// `work_mem` is for each node and worker, not for a statement.
    fn work_area_bytes(&self, _: &mut Link) -> Result<Option<u64>, Failure> {
        Ok(None)
    }

    fn worker_pool(&self) -> Option<WorkerPool> {
        let when_empty = "run with fewer workers, or none";
        Some(WorkerPool { workers: self.workers().launchable()?, setting: "max_parallel_workers", when_empty })
    }

    /// PostgreSQL has no queue: a statement starts with the workers that are free.
    fn has_room_for(&self, _: &mut Link, _: u32) -> Result<bool, Failure> {
        Ok(true)
    }

    fn observe(&mut self, link: &mut Link, pending: &PendingRun) -> Result<Observed, Failure> {
        workers::observe(link, pending, self.workers(), &mut self.watcher)
    }

    fn worker_budget_sql(&self, workers: u64) -> String {
        self.workers().budget_sql(workers)
    }
}
