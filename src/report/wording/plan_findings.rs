//! A pasted plan's findings in words.

use itertools::Itertools;
use pxtune_advisor::findings::{FromPlan, LoadUnit, SerialPart, WhySerial, WriteObstacle};
use pxtune_plan::signs::{HintFault, SerialTime, TimeSource, UnusedHint};
use pxtune_plan::{EngineId, Gap};

use super::plan_review::{NO_WORKERS_FOR_CURSORS, serial_time};

pub fn message(figures: &FromPlan) -> String {
    match figures {
        FromPlan::SerialPlan { cause } => serial_plan(*cause).into(),
        FromPlan::SerialWrite { engine, read_is_parallel, obstacle, note } => {
            let note = note.as_ref().map(|note| format!("The server says: \"{note}\"."));
            let state = (*obstacle != WriteObstacle::NeverParallel)
                .then(|| serial_write(*engine, *read_is_parallel).to_owned());
            state.into_iter().chain(note).chain([write_remedy(*engine, *obstacle).to_owned()]).join(" ")
        }
        FromPlan::Downgraded { engine, asked, granted } => downgraded(*engine, *asked, *granted),
        FromPlan::SerialStep { engine, parts, hint_may_help } => serial_step(*engine, parts, *hint_may_help),
        FromPlan::FewPartitions { table, partitions, dop } => format!(
            "Workers take {table} one whole partition at a time, and it has {partitions} for {dop} workers, which leaves \
             {} idle. Lower the DOP, or give the table more partitions.",
            dop.saturating_sub(*partitions)
        ),
        FromPlan::DopTooHigh { dop, cores, highest_tuned } => format!(
            "The plan has DOP {dop}, and the cores number {cores}. Tuning rarely takes such a plan above {highest_tuned}: \
             the extra workers queue for the cores, and are lost to other statements."
        ),
        FromPlan::SendBlocked { by_serial_write } => format!(
            "The text shows \"PX Deq Credit: send blkd\": producers are waiting for {}. More of them will not help.",
            if *by_serial_write {
                "the coordinator, which does the write"
            } else {
                "a consumer: the coordinator, a client that fetches slowly, or one overloaded server"
            }
        ),
        FromPlan::LeaderBound { rows } => format!(
            "{rows:.0} rows pass through a Gather, and the leader reads each of them alone, so more workers may gain \
             little. Filter or aggregate below the Gather, or time the serial plan."
        ),
        FromPlan::Skew { engine, lightest, busiest, unit, times_mean } => {
            let spread = match unit {
                LoadUnit::Seconds => format!("from {lightest:.2} to {busiest:.2} s"),
                LoadUnit::Rows => format!("from {lightest:.0} to {busiest:.0} rows"),
            };
            format!(
                "The workers' loads run {spread}: the busiest has {times_mean:.1} times the mean. {}",
                skew_cause(*engine)
            )
        }
        FromPlan::TooSmall { time } => too_small(*time),
        FromPlan::SeveralCoordinators { engine, count } => format!(
            "The plan has {count} {}, each with workers of its own. It does not show whether they run at the same time, \
             so the statement may hold more workers than any one of them needs.",
            match engine {
                EngineId::PostgreSql => "Gather nodes",
                EngineId::OceanBase | EngineId::Builtin | EngineId::Command | EngineId::Oracle => "coordinators",
            }
        ),
        FromPlan::HintsUnused { hints } => hints.iter().map(unused_hint).join(" "),
        FromPlan::Incomplete { engine, gap } => incomplete(*engine, *gap).into(),
    }
}

fn serial_plan(cause: WhySerial) -> &'static str {
    match cause {
        WhySerial::DopOne => {
            "The plan runs at DOP 1. Its shape may change once it is parallel: ask for the DOP, and read the new plan."
        }
        WhySerial::NoGather => {
            "The plan has no Gather, so one process runs it. PostgreSQL plans workers only for tables above \
             min_parallel_table_scan_size, and where it expects a gain; the settings lift both. It plans none at any \
             setting for a temporary table, or with a function that is not PARALLEL SAFE."
        }
        WhySerial::Remote => {
            "The exchange is REMOTE: the statement is sent to the node that holds its data, and runs there on one thread."
        }
        WhySerial::ForcedSerial => {
            "PX COORDINATOR FORCED SERIAL: the plan was costed as parallel but runs in one process, usually because it \
             calls a PL/SQL function that is not declared safe for parallel use."
        }
        WhySerial::LocksRows => "PostgreSQL plans no workers for a statement with FOR UPDATE or FOR SHARE.",
    }
}

fn serial_write(engine: EngineId, read_is_parallel: bool) -> &'static str {
    if !read_is_parallel {
        return "The write does not run in parallel workers. A PARALLEL hint alone would speed up only the read.";
    }
    match engine {
        EngineId::Oracle => {
            "The write is above the coordinator, so one process writes every row while the servers that read wait on \
             \"PX Deq Credit: send blkd\". A higher DOP only adds to that wait."
        }
        EngineId::OceanBase | EngineId::Builtin | EngineId::Command | EngineId::PostgreSql => {
            "The write is above the coordinator, so one thread writes every row while the workers that read wait to \
             send. A higher DOP only adds to that wait."
        }
    }
}

fn write_remedy(engine: EngineId, obstacle: WriteObstacle) -> &'static str {
    match (obstacle, engine) {
        (WriteObstacle::NotEnabled, EngineId::Oracle) => {
            "Parallel DML can break working code: it locks the table against other writers, makes an INSERT direct-path, \
             and the transaction may not touch the table again before it commits (ORA-12838)."
        }
        (WriteObstacle::NotEnabled, EngineId::OceanBase | EngineId::Builtin | EngineId::Command) => {
            "Triggers, foreign keys and IGNORE keep it serial even with parallel DML enabled; EXPLAIN EXTENDED names the cause."
        }
        (WriteObstacle::NeverParallel, _) | (WriteObstacle::NotEnabled, EngineId::PostgreSql) => {
            "PostgreSQL writes in one process, and plans no parallel read for INSERT, UPDATE, DELETE or MERGE. CREATE \
             TABLE AS can read in parallel; so can several sessions that each take a range of the keys."
        }
        (WriteObstacle::NoParallelClause, _) => "DDL builds in parallel with a PARALLEL clause of its own.",
        (WriteObstacle::NamedByServer, _) => "No hint helps until that cause is gone.",
        (WriteObstacle::Upsert, _) => {
            "REPLACE and ON DUPLICATE KEY UPDATE never use parallel DML, so no hint helps. Split the statement into an \
             UPDATE of the rows that exist and an INSERT of the rest, which both can. Or partition source and target \
             alike, so that each worker writes its own partition; that works only if the target has no global index."
        }
    }
}

fn downgraded(engine: EngineId, asked: u32, granted: u32) -> String {
    match engine {
        EngineId::Oracle => format!(
            "{asked} servers were requested and {granted} allocated. Other statements held the rest, or \
             parallel_max_servers or a Resource Manager plan set a limit."
        ),
        EngineId::OceanBase | EngineId::Builtin | EngineId::Command => {
            format!("{asked} workers were planned and {granted} granted, which parallel_servers_target limits.")
        }
        EngineId::PostgreSql => {
            let pools = "any session may raise max_parallel_workers, while max_worker_processes takes a restart";
            if granted == 0 {
                format!(
                    "Of {asked} planned workers, none launched. {NO_WORKERS_FOR_CURSORS}. Or else other statements held \
                     them all: {pools}."
                )
            } else {
                format!(
                    "Of {asked} planned workers, {granted} launched. Other statements held the rest, or a pool is too \
                     small: {pools}."
                )
            }
        }
    }
}

fn serial_step(engine: EngineId, parts: &[SerialPart], hint_may_help: bool) -> String {
    let names = parts.iter().map(|part| match part {
        SerialPart::Dfo { id, job } | SerialPart::SingleServer { id, job } => format!("DFO {id} ({job})"),
        SerialPart::UnnamedDfos(count) => format!("{count} of the DFOs"),
        SerialPart::Scan(table) => format!("the scan of {table}"),
        SerialPart::UnionBranch(table) => format!("the UNION ALL branch that scans {table}"),
        SerialPart::Join(operator) => format!("a {operator}"),
        SerialPart::Window => "a window function".into(),
    });
    let causes = parts.iter().map(|part| match (part, engine) {
        (SerialPart::SingleServer { .. }, _) => {
            "PX SEND 1 SLAVE gives every row to one server, for ROWNUM or a window function without PARTITION BY, such \
             as LAG. No hint changes that, only another way to write the statement."
        }
        (_, EngineId::PostgreSql) => {
            "Whatever is not below a Gather is left to the leader, and every window function is."
        }
        (SerialPart::Window, EngineId::OceanBase | EngineId::Builtin | EngineId::Command | EngineId::Oracle) => {
            "Workers can share a window function by its PARTITION BY; no hint stands in for that."
        }
        (_, EngineId::OceanBase | EngineId::Builtin | EngineId::Command | EngineId::Oracle) if hint_may_help => {
            "A hint or attribute on one table leaves the others serial; a hint for the statement reaches them all."
        }
        (_, EngineId::OceanBase | EngineId::Builtin | EngineId::Command | EngineId::Oracle) => {
            "The statement has its hint already, so the table is small, remote, or read through an index."
        }
    });
    format!(
        "Inside this parallel plan one thread runs {}. That is harmless only where the rows are few. {}",
        list(&names.collect_vec()),
        causes.unique().join(" ")
    )
}

fn skew_cause(engine: EngineId) -> &'static str {
    match engine {
        EngineId::PostgreSql => "Workers take blocks as they go, so some had costlier rows or less of a core.",
        EngineId::OceanBase | EngineId::Builtin | EngineId::Command | EngineId::Oracle => {
            "The statement waits for that one. Look for uneven partitions, or a join key with a very common value."
        }
    }
}

fn too_small(time: SerialTime) -> String {
    let evidence = format!("Workers would cost more to start than they save: {}.", serial_time(time));
    match time.source {
        TimeSource::Actual => evidence,
        TimeSource::EmptyTables => {
            "The optimizer takes every table to be empty. If they are, leave the statement serial. The advice and the \
             other findings are for large tables; gather their statistics, as the plan may change."
                .into()
        }
        TimeSource::Estimate | TimeSource::Cost => format!(
            "{evidence} If the tables are large, their statistics are missing or stale; only then do the other findings matter."
        ),
    }
}

fn unused_hint(hint: &UnusedHint) -> String {
    let text = &hint.text;
    match hint.fault {
        HintFault::Unused => format!("The Hint Report says that the optimizer did not use {text}."),
        HintFault::Unresolved => format!(
            "The Hint Report says that {text} names no table of the statement. Name the table's alias if it has one, and \
             no schema or partition."
        ),
        HintFault::Syntax => {
            format!("The Hint Report shows a syntax error at {text}, which can hide the hints after it too.")
        }
    }
}

fn incomplete(engine: EngineId, gap: Gap) -> &'static str {
    match (gap, engine) {
        (Gap::Start, _) => "The start of the plan is missing. Counts cover only the operators shown.",
        (Gap::Middle, _) => "Rows are missing from the middle of the plan. Counts cover only the operators shown.",
        (Gap::End, _) => "The plan is cut short: its end is missing. Counts cover only the operators shown.",
        (Gap::Nesting, _) => {
            "The plan's indentation is missing or flattened, so the text does not show which operator feeds which. Save \
             the plan to a file, or paste it as preformatted text."
        }
        (Gap::Dop, EngineId::OceanBase | EngineId::Builtin | EngineId::Command) => {
            "The DOP of an exchange is missing: it is on EXPLAIN's dop= lines under \"Outputs & filters\", or is the \
             count of an operator's rows in GV$SQL_PLAN_MONITOR."
        }
        (Gap::Dop, EngineId::Oracle) => {
            "The DOP is missing: Oracle prints it in the Note under the plan, from 11.2 on, and in SQL Monitor."
        }
        (Gap::Dop, EngineId::PostgreSql) => "The \"Workers Planned\" line of a Gather is missing.",
    }
}

/// The first few, joined as in a sentence.
fn list(items: &[String]) -> String {
    const SHOWN: usize = 5;
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [first @ .., last] if items.len() <= SHOWN => format!("{} and {last}", first.join(", ")),
        _ => format!("{} and {} more", items[..SHOWN - 1].join(", "), items.len() + 1 - SHOWN),
    }
}
