//! How many workers PostgreSQL can launch, and how many it did.

use std::collections::BTreeMap;
use std::time::Instant;

use itertools::Itertools;
use serde_json::Value;

use crate::link::Link;
use crate::server::{Observed, PendingRun, unreadable_plan};
use crate::watch::{LONG_RUN_SECONDS, Watcher};
use crate::{Failure, ServerRun};

#[derive(Clone, Copy)]
pub struct WorkerSettings {
    pub leader_works: bool,
    max_parallel_workers: Option<u32>,
    max_worker_processes: Option<u32>,
    /// The logical replication launcher keeps one of the worker processes.
    kept_processes: u32,
}

impl WorkerSettings {
    pub fn of(settings: &BTreeMap<String, String>) -> Self {
        let number = |name: &str| settings.get(name)?.parse::<u32>().ok();
        Self {
            leader_works: settings.get("parallel_leader_participation").is_none_or(|value| value != "off"),
            max_parallel_workers: number("max_parallel_workers"),
            max_worker_processes: number("max_worker_processes"),
            kept_processes: u32::from(number("max_logical_replication_workers") != Some(0)),
        }
    }

    pub fn workers_for(self, dop: u32) -> u32 {
        if self.leader_works || dop == 1 { dop - 1 } else { dop }
    }

    pub fn dop_of(self, workers: u32) -> u32 {
        (workers + u32::from(self.leader_works)).max(1)
    }

    fn free_processes(self) -> Option<u32> {
        Some(self.max_worker_processes?.saturating_sub(self.kept_processes))
    }

    /// The most workers that can run at once.
    pub fn launchable(self) -> Option<u32> {
        Some(self.free_processes()?.min(self.max_parallel_workers?))
    }

    pub fn budget_sql(self, workers: u64) -> String {
        let suffices = |most: Option<u32>| most.filter(|most| u64::from(*most) >= workers);
        if let Some(most) = suffices(self.launchable()) {
            format!("-- They need max_parallel_workers = {workers}; the server launches {most} already.")
        } else if suffices(self.free_processes()).is_some() {
            format!("SET max_parallel_workers = {workers}; -- in each session that runs it")
        } else {
            format!(
                "ALTER SYSTEM SET max_worker_processes = {};\nALTER SYSTEM SET max_parallel_workers = {workers};\n\
                 -- Then restart the server. A managed one, such as RDS, takes both in its parameter group instead.",
                workers + u64::from(self.kept_processes)
            )
        }
    }
}

/// Only EXPLAIN ANALYZE tells the workers launched. It really runs the statement, but returns none of its rows, so a
/// checksum takes a second run, and its time is no sample. A long statement on the user's tables is watched instead.
pub fn observe(
    link: &mut Link,
    pending: &PendingRun,
    settings: WorkerSettings,
    watcher: &mut Watcher,
) -> Result<Observed, Failure> {
    let PendingRun { subject, prepared, limit, with_checksum, last_seconds } = *pending;
    if prepared.pool_workers == 0 {
        return Ok(Observed::once(ServerRun { actual_dop: Some(1), ..pending.make(link)? }));
    }
    if subject.is_live && last_seconds.is_some_and(|seconds| seconds >= LONG_RUN_SECONDS) {
        return watch(link, pending, settings, watcher).map(Observed::once);
    }
    let analyse = format!("EXPLAIN (ANALYZE, VERBOSE, BUFFERS, TIMING OFF, FORMAT JSON) {}", prepared.request.text);
    let started = Instant::now();
    let rows = prepared.request.rolled_back(link, subject.is_read_only, |link| {
        link.within(limit, |link| link.query_measured(&analyse, &prepared.request.parameters, limit))
    })?;
    let seconds = started.elapsed().as_secs_f64();
    let explained: Value = serde_json::from_str(&rows.into_iter().flatten().flatten().join("\n"))
        .map_err(|error| unreadable_plan(error.into()))?;
    let plan = &explained[0]["Plan"];
    let actual_dop = most_launched(plan).map(|workers| settings.dop_of(workers));
    let findings = super::loads::findings(plan, actual_dop.unwrap_or(1), seconds, settings.leader_works);
    if with_checksum && !subject.effects.creates {
        return Ok(Observed { run: ServerRun { actual_dop, findings, ..pending.make(link)? }, times_run: 2 });
    }
    let rows = plan["Actual Rows"].as_f64().unwrap_or_default().round() as u64;
    Ok(Observed::once(ServerRun { seconds, rows, actual_dop, findings, is_distorted: true, ..ServerRun::default() }))
}

fn watch(
    link: &mut Link,
    pending: &PendingRun,
    settings: WorkerSettings,
    watcher: &mut Watcher,
) -> Result<ServerRun, Failure> {
    // Workers take over their leader's application name.
    let (name, mut prepared) = (format!("pxtune_{:08x}", crate::scratch::random_number()), pending.prepared.clone());
    prepared.request.settings.push(format!("SET LOCAL application_name = {name}"));
    // Brief workers can end between two looks, so a count below the plan's is believed only while the pool is empty.
    let (planned, pool) = (prepared.pool_workers, settings.launchable().unwrap_or(u32::MAX));
    let count = format!(
        "SELECT CASE WHEN own >= {planned} OR running >= {pool} THEN own ELSE 0 END FROM ( \
           SELECT COUNT(*) FILTER (WHERE application_name = '{name}') AS own, COUNT(*) AS running \
           FROM pg_stat_activity WHERE backend_type = 'parallel worker') workers"
    );
    let (run, seen) =
        watcher.watch(link, &PendingRun { prepared: &prepared, ..*pending }, &count, planned.min(pool))?;
    let workers = seen.filter(|seen| *seen > 0).map(|seen| seen.min(planned));
    Ok(ServerRun { actual_dop: workers.map(|workers| settings.dop_of(workers)), ..run })
}

/// A Gather that was never executed shows no workers, though it was refused none.
fn most_launched(node: &Value) -> Option<u32> {
    let own = node["Workers Launched"].as_u64().filter(|_| node["Actual Loops"] != 0).map(|workers| workers as u32);
    node["Plans"].as_array().into_iter().flatten().filter_map(most_launched).chain(own).max()
}
