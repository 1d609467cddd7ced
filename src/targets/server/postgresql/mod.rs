//! PostgreSQL, where a setting caps the workers. The leader works too, so DOP d is d - 1 workers.

mod audit;
pub mod driver;
pub mod isolation;
pub mod translate;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use itertools::Itertools;

use super::engine::{CheckedRun, Engine, Prepared, Request, terminated, unreadable_plan};
use super::flavor::Flavor;
use super::link::Link;
use super::script::Subject;
use crate::targets::{Degree, Execution, Failure, Planned};
use pxtune_advisor::findings::{Finding, FromServer};
use pxtune_advisor::record::{Remedy, TargetInfo};
use pxtune_plan::ReadPlan;

/// Without it a statement runs on after its client was killed. Servers before version 14 do not have it.
pub const NOTICE_A_DEAD_CLIENT: &str = "SET LOCAL client_connection_check_interval = 500";

/// At their defaults these keep the planner below the workers asked for, unless the table is large.
const COSTS: [&str; 4] =
    ["parallel_setup_cost", "parallel_tuple_cost", "min_parallel_table_scan_size", "min_parallel_index_scan_size"];

const SETTINGS: &str = "SELECT name, current_setting(name) FROM pg_settings WHERE name LIKE '%parallel%' \
    OR name IN ('max_worker_processes', 'max_logical_replication_workers', 'work_mem', 'shared_buffers', 'jit')";

pub struct PostgreSql {
    version: String,
    settings: BTreeMap<String, String>,
}

impl PostgreSql {
    pub fn recognise(link: &mut Link) -> Result<Self, Failure> {
        let version = link.column("SHOW server_version")?.concat();
        let mut engine = Self { version, settings: BTreeMap::new() };
        engine.read_settings(link).map(|()| engine)
    }

    fn setting(&self, name: &str) -> Option<u32> {
        self.settings.get(name)?.parse().ok()
    }

    fn leader_works(&self) -> bool {
        self.settings.get("parallel_leader_participation").is_none_or(|value| value != "off")
    }

    fn workers_for(&self, dop: u32) -> u32 {
        if self.leader_works() || dop == 1 { dop - 1 } else { dop }
    }

    fn dop_of(&self, workers: u32) -> u32 {
        (workers + u32::from(self.leader_works())).max(1)
    }

    fn worker_budget(&self) -> Option<u32> {
        // The logical replication launcher keeps one of the worker processes.
        let launcher = u32::from(self.setting("max_logical_replication_workers") != Some(0));
        let processes = self.setting("max_worker_processes")?.saturating_sub(launcher);
        Some(self.dop_of(processes.min(self.setting("max_parallel_workers")?)))
    }

    fn findings(&self, subject: &Subject, dop: u32, planned: u32, granted: Option<u32>) -> Vec<Finding> {
        let mut findings = Vec::new();
        if subject.effects.writes && !subject.effects.creates {
            findings.push(FromServer::WritesNeverParallel.into());
        } else if planned == 1 && dop > 1 {
            findings.push(FromServer::NoWorkersAtZeroCost.into());
        } else if planned < dop {
            findings
                .push(FromServer::WorkersByTableSize { asked: dop, planned, workers: self.workers_for(dop) }.into());
        }
        if let Some(granted) = granted.filter(|granted| *granted < planned) {
            findings.push(FromServer::WorkerProcessesTooFew { planned, granted }.into());
        }
        if subject.tokens.comments.iter().any(|comment| comment.starts_with('+')) {
            findings.push(FromServer::HintsNotRead.into());
        }
        findings
    }
}

pub fn request(subject: &Subject, workers: u32, at_zero_cost: bool) -> Request {
    let ceiling = format!("SET LOCAL max_parallel_workers_per_gather = {workers}");
    let costs = COSTS.iter().filter(|_| at_zero_cost).map(|cost| format!("SET LOCAL {cost} = 0"));
    Request { settings: [ceiling].into_iter().chain(costs).collect(), text: subject.text.clone() }
}

struct Explained {
    request: Request,
    text: String,
    plan: ReadPlan,
    workers: u32,
}

fn explain(link: &mut Link, request: Request) -> Result<Explained, Failure> {
    let text = request.explain(link, "EXPLAIN")?;
    let plan = pxtune_plan::read_plan(&text).map_err(unreadable_plan)?;
    Ok(Explained { request, text, workers: plan.workers_planned.unwrap_or(0), plan })
}

impl Engine for PostgreSql {
    fn info(&self) -> TargetInfo {
        TargetInfo {
            engine: pxtune_plan::EngineId::PostgreSql,
            version: self.version.clone(),
            settings: self.settings.clone(),
        }
    }

    fn cores(&self) -> Option<u32> {
        None
    }

    fn read_settings(&mut self, link: &mut Link) -> Result<(), Failure> {
        self.settings = link.texts(SETTINGS)?.into_iter().map(|[name, value]| (name, value)).collect();
        Ok(())
    }

    fn check_calls(&self, link: &mut Link, calls: &BTreeSet<String>) -> Result<(), Failure> {
        audit::check_calls(link, calls)
    }

    fn audit(&self, link: &mut Link, subject: &Subject) -> Result<Vec<String>, Failure> {
        if subject.is_live { audit::live_tables(link, subject) } else { Ok(Vec::new()) }
    }

    fn plan(&self, link: &mut Link, subject: &Subject, degree: &Degree) -> Result<Prepared, Failure> {
        let wanted = self.workers_for(degree.dop);
        let mut chosen = explain(link, request(subject, wanted, false))?;
        if chosen.workers < wanted {
            let at_zero_cost = explain(link, request(subject, wanted, true))?;
            if at_zero_cost.workers > chosen.workers {
                chosen = at_zero_cost;
            }
        }
        let Explained { request, text, plan, workers } = chosen;
        let dop = self.dop_of(workers);
        let (mut facts, mut dfos) = (plan.facts, plan.tree.map(|tree| tree.dfos()).unwrap_or_default());
        facts.max_dop = Some(dop);
        if workers > 0 {
            facts.peak_workers = facts.peak_workers.map(|workers| self.dop_of(workers));
            dfos.iter_mut().for_each(|dfo| dfo.dop = dfo.dop.map(|workers| self.dop_of(workers)));
        }
        let granted_dop = self.worker_budget().filter(|budget| *budget < degree.dop).map(|budget| budget.min(dop));
        let hint = request.settings.iter().map(|setting| setting.replace("SET LOCAL", "SET") + ";").join(" ");
        let findings = self.findings(subject, degree.dop, dop, granted_dop);
        Ok(Prepared { request, planned: Planned { facts, dfos, text, hint, granted_dop, findings } })
    }

    fn observe(
        &mut self,
        link: &mut Link,
        subject: &Subject,
        Prepared { request, planned }: &Prepared,
        limit: Option<Duration>,
        run: CheckedRun,
    ) -> Result<Execution, Failure> {
        let execution = run(link)?;
        if planned.facts.max_dop == Some(1) {
            return Ok(Execution { actual_dop: Some(1), ..execution });
        }
        // Only EXPLAIN ANALYZE tells the workers launched, and it really runs the statement.
        let analyse = format!("EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) {}", request.text);
        let rows = request.rolled_back(link, subject.is_read_only, |link| link.query_within(&analyse, limit))?;
        let plan = pxtune_plan::read_plan(&rows.into_iter().flatten().flatten().join("\n")).map_err(unreadable_plan)?;
        Ok(Execution { actual_dop: plan.workers_launched.map(|workers| self.dop_of(workers)), ..execution })
    }

    fn tidy(&self, link: &mut Link, scratch: &str, subject: &Subject) -> Result<(), Failure> {
        subject.effects.written.iter().try_for_each(|table| {
            link.execute_outside_transaction(format!("VACUUM {scratch}.{}", Flavor::PostgreSql.quote(&table.name)))
        })
    }

    fn remedies(&self, subject: &Subject, Prepared { request, planned }: &Prepared, dop: u32) -> Vec<Remedy> {
        if subject.effects.writes && !subject.effects.creates {
            return Vec::new();
        }
        let workers = self.workers_for(dop);
        let statements = request.settings.iter().chain([&request.text]).map(|sql| terminated(sql)).join("\n");
        let leader = if self.leader_works() { " and the leader" } else { "" };
        let mut remedies = vec![Remedy {
            title: format!("For this statement alone (DOP {dop} is {workers} workers{leader})"),
            sql: format!("BEGIN;\n{statements}\nCOMMIT;"),
        }];
        let tables = audit::parallel_scans(&planned.text);
        if !tables.is_empty() {
            let alter = |table| format!("ALTER TABLE {table} SET (parallel_workers = {workers});");
            remedies.push(Remedy {
                title: format!(
                    "For every parallel scan of its tables, once max_parallel_workers_per_gather is {workers} or more"
                ),
                sql: tables.iter().map(alter).join("\n"),
            });
        }
        remedies
    }
}
