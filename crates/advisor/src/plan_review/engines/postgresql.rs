//! PostgreSQL's rules and syntax. The leader works too, so DOP d is d - 1 workers.
//!
//! No one setting asks for workers. `max_parallel_workers_per_gather` is a ceiling; below it the planner counts by
//! the table's size or its `parallel_workers`, and only if its costs favour a Gather; and two pools cap those launched.

use pxtune_plan::ReadPlan;

use super::EngineRules;
use crate::findings::{WhySerial, WriteObstacle};
use crate::plan_review::Caution;

/// The default of both `max_parallel_workers` and `max_worker_processes`.
const DEFAULT_POOL: u32 = 8;
/// The highest value that the settings take.
const MOST_WORKERS: u32 = 1024;
/// The costliest scans settle a plan's workers, also among the partitions of one table.
const MOST_TABLES_ALTERED: usize = 8;

pub struct PostgreSql;

fn pool(plan: &ReadPlan, name: &str) -> u32 {
    plan.signs.settings.get(name).and_then(|value| value.parse().ok()).unwrap_or(DEFAULT_POOL)
}

/// Whether the plan shows that its tables are large enough for so many workers.
fn plans_as_many(plan: &ReadPlan, workers: u32) -> bool {
    plan.workers_planned.is_some_and(|planned| planned >= workers)
}

fn tables_to_alter(plan: &ReadPlan, workers: u32) -> &[String] {
    let tables = &plan.signs.tables;
    if plans_as_many(plan, workers) { &[] } else { &tables[..tables.len().min(MOST_TABLES_ALTERED)] }
}

/// The `max_worker_processes` that so many workers need, unless the server is known to have it.
fn missing_processes(plan: &ReadPlan, workers: u32) -> Option<u32> {
    // The logical replication launcher keeps one.
    let available = pool(plan, "max_worker_processes").saturating_sub(1).max(plan.workers_launched.unwrap_or(0));
    (workers > available).then(|| workers.saturating_add(1))
}

fn check_processes(processes: u32) -> String {
    format!("SHOW max_worker_processes;  -- must be {processes} or more")
}

impl PostgreSql {
    fn workers(&self, plan: &ReadPlan, dop: u32) -> u32 {
        if self.leader_works(plan) || dop == 1 { dop.saturating_sub(1) } else { dop }.min(MOST_WORKERS)
    }
}

impl EngineRules for PostgreSql {
    fn leader_works(&self, plan: &ReadPlan) -> bool {
        plan.signs.settings.get("parallel_leader_participation").is_none_or(|value| value != "off")
    }

    fn has_one_set_of_workers(&self) -> bool {
        true
    }

    fn highest_dop(&self) -> Option<u32> {
        Some(MOST_WORKERS)
    }

    fn why_serial(&self) -> WhySerial {
        WhySerial::NoGather
    }

    fn write_obstacle(&self, _: &ReadPlan) -> WriteObstacle {
        WriteObstacle::NeverParallel
    }

    fn has_statement_hint(&self, _: &ReadPlan) -> bool {
        false
    }

    fn ask_for_dop(&self, plan: &ReadPlan, dop: Option<u32>) -> Vec<String> {
        let Some(workers) = dop.map(|dop| self.workers(plan, dop)) else { return Vec::new() };
        let mut lines = vec![format!("SET max_parallel_workers_per_gather = {workers};")];
        if workers == 0 {
            return lines;
        }
        if workers > pool(plan, "max_parallel_workers") {
            lines.push(format!("SET max_parallel_workers = {workers};"));
        }
        let tables = tables_to_alter(plan, workers);
        // A table's own `parallel_workers` overrides the two sizes.
        let sizes =
            ["min_parallel_table_scan_size", "min_parallel_index_scan_size"].into_iter().filter(|_| tables.is_empty());
        let zeroed = ["parallel_setup_cost", "parallel_tuple_cost"].into_iter().chain(sizes);
        lines.extend(zeroed.map(|setting| format!("SET {setting} = 0;")));
        lines.extend(tables.iter().map(|table| format!("ALTER TABLE {table} SET (parallel_workers = {workers});")));
        lines.extend(missing_processes(plan, workers).map(check_processes));
        lines
    }

    fn cautions(&self, plan: &ReadPlan, dop: u32) -> Vec<Caution> {
        let workers = self.workers(plan, dop);
        let cautions = [
            self.leader_works(plan).then_some(Caution::CountsLeader { workers }),
            (!tables_to_alter(plan, workers).is_empty()).then_some(Caution::AltersTables),
            missing_processes(plan, workers).map(|processes| Caution::NeedsWorkerProcesses { processes }),
            Some(Caution::NoWorkersForCursors),
        ];
        cautions.into_iter().flatten().filter(|_| workers > 0).collect()
    }

    fn make_write_parallel(&self, _: &ReadPlan, _: Option<u32>) -> Vec<String> {
        vec!["CREATE TABLE new_table AS SELECT ...;".into()]
    }

    fn allow_workers(&self, plan: &ReadPlan, asked: u32, dop: Option<u32>) -> Vec<String> {
        let workers = asked.max(dop.map_or(0, |dop| self.workers(plan, dop))).min(MOST_WORKERS);
        // Other sessions' workers count against this session's value, so it is never lowered.
        let allowed = workers.max(DEFAULT_POOL).max(pool(plan, "max_parallel_workers"));
        vec![format!("SET max_parallel_workers = {allowed};  -- more if others run"), check_processes(workers + 1)]
    }

    fn join_by_hash(&self) -> Option<String> {
        None
    }

    fn declare_function_safe(&self) -> Vec<String> {
        vec!["ALTER FUNCTION ... PARALLEL SAFE;".into()]
    }

    fn gather_statistics(&self) -> &'static str {
        "ANALYZE table_name;  -- if it is larger"
    }

    fn show_dop(&self) -> &'static str {
        "EXPLAIN (ANALYZE, VERBOSE) ...;"
    }
}
