//! Each fix in each engine's own syntax. A DOP that is not known is written as `n`.

use pxtune_plan::{EngineId, ReadPlan};

fn degree(dop: Option<u32>) -> String {
    dop.map_or_else(|| "n".into(), |dop| dop.to_string())
}

pub fn ask_for_dop(plan: &ReadPlan, dop: Option<u32>) -> String {
    let dop = degree(dop);
    match plan.engine {
        EngineId::PostgreSql => format!("SET max_parallel_workers_per_gather = {dop};"),
        _ if plan.facts.parallel_write.is_some() => format!("/*+ ENABLE_PARALLEL_DML PARALLEL({dop}) */"),
        _ => format!("/*+ PARALLEL({dop}) */"),
    }
}

pub fn enable_parallel_write(plan: &ReadPlan, dop: Option<u32>) -> Vec<String> {
    match plan.engine {
        EngineId::OceanBase | EngineId::Builtin => {
            vec![ask_for_dop(plan, dop), "SET _enable_parallel_dml = 1;  -- or for the session".into()]
        }
        EngineId::Oracle => {
            vec![ask_for_dop(plan, dop), "ALTER SESSION ENABLE PARALLEL DML;  -- or this, before 12c too".into()]
        }
        EngineId::PostgreSql => vec!["CREATE TABLE new_table AS SELECT ...;".into()],
    }
}

/// Gives every table of the statement the same DOP.
pub fn scan_in_parallel(plan: &ReadPlan, dop: Option<u32>) -> Vec<String> {
    let mut fix = vec![ask_for_dop(plan, dop)];
    if plan.engine == EngineId::PostgreSql {
        fix.push(format!("ALTER TABLE table_name SET (parallel_workers = {});", degree(dop)));
    }
    fix
}

pub fn allow_workers(engine: EngineId, workers: u32) -> Vec<String> {
    match engine {
        EngineId::OceanBase | EngineId::Builtin => {
            vec![format!("SET GLOBAL parallel_servers_target = {workers};  -- at least")]
        }
        EngineId::Oracle => vec![
            "SHOW PARAMETER parallel_max_servers".into(),
            "SELECT * FROM v$px_process_sysstat;  -- servers in use".into(),
        ],
        EngineId::PostgreSql => vec![
            format!("SET max_parallel_workers = {workers};  -- at least"),
            "SHOW max_worker_processes;  -- caps it; raising it takes a restart".into(),
        ],
    }
}

/// Redistributes a join's inputs, so that neither is read partition by partition.
pub fn join_by_hash(engine: EngineId) -> String {
    let separator = if engine == EngineId::Oracle { ", " } else { " " };
    format!("/*+ PQ_DISTRIBUTE(inner_table HASH{separator}HASH) */")
}

/// How to get a plan that shows each DOP.
pub fn show_dop(engine: EngineId) -> &'static str {
    match engine {
        EngineId::OceanBase | EngineId::Builtin => "EXPLAIN EXTENDED ...;",
        EngineId::Oracle => "SELECT DBMS_SQLTUNE.REPORT_SQL_MONITOR(sql_id => '...') FROM dual;",
        EngineId::PostgreSql => "EXPLAIN (ANALYZE, VERBOSE) ...;",
    }
}
