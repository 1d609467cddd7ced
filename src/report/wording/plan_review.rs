//! Why a pasted plan gets its starting DOP, in words.

use itertools::Itertools;
use pxtune_advisor::plan_review::{Cap, Caution, OtherDop, Review, StartingValue};
use pxtune_plan::Shape;
use pxtune_plan::signs::{SerialTime, TimeSource};

use crate::report::words::{count, seconds};

pub fn plan_reason(review: &Review) -> String {
    let Some(advice) = &review.advice else { return without_shape(review.cores) };
    let assumed = advice.shape.assumed_dfos();
    let share = if assumed == 1 { "one worker a core".into() } else { format!("the cores divided by {assumed}") };
    let rule = format!(
        "This is a starting value, not a measurement. The rule gives a {} plan {share}: {}.",
        advice.shape, advice.rule_dop
    );
    let next = match (advice.cap, advice.tuned_range) {
        (Some(cap), _) => capped(cap, advice),
        (None, [low, high]) if low == high => format!("Tuning usually ends near {low}."),
        (None, [low, high]) => format!("Tuning usually ends near {low} to {high}."),
    };
    let other = advice.also_time.map(|other| match other {
        OtherDop::UpToCores => format!(
            "{} runs a whole join in one set of workers, so values up to {} are worth timing too.",
            review.engine, review.cores
        ),
        OtherDop::ForDfos { running, dop } => format!(
            "The rule assumes {assumed} busy at once and this plan runs {running} of its DFOs at once, so time {dop} too."
        ),
    });
    [rule, next].into_iter().chain(other).chain(advice.cautions.iter().map(|one| caution(*one, advice.dop))).join(" ")
}

fn without_shape(cores: u32) -> String {
    let [single, join, deep] = [Shape::SingleTable, Shape::Join, Shape::RightDeep].map(|shape| shape.rule_dop(cores));
    format!(
        "The text does not show the plan's shape. The rule gives {single} for a single table, {join} for a join or a \
         global index, and {deep} for a right-deep join. Each is a starting value, not a measurement."
    )
}

fn capped(cap: Cap, advice: &StartingValue) -> String {
    match cap {
        Cap::ReadsNoTable => {
            "But this plan reads no table, so workers would have nothing to share. Statements inside a \
                              function have plans of their own."
                .into()
        }
        Cap::LooksUpKeys => {
            "But this plan only looks up single rows by their keys, which takes less time than starting workers.".into()
        }
        Cap::LocksRows => "But a statement that locks its rows runs in one process at any setting.".into(),
        Cap::WriteNeverParallel => "But PostgreSQL runs this write in one process at any setting.".into(),
        Cap::SerialWrite => format!(
            "But one thread does this write whatever the hint, and {} should read as fast as it writes. Go higher only if \
             the read is the slow part.",
            count(advice.dop, "worker")
        ),
        Cap::Partitions(partitions) => {
            format!(
                "But this plan hands out {partitions} whole partitions, so more than {partitions} workers would idle."
            )
        }
        Cap::TooSmall(time) if time.source == TimeSource::Actual => {
            format!("But {}, too little to pay for starting workers.", serial_time(time))
        }
        Cap::TooSmall(time) => format!(
            "But {}, too little to pay for starting workers. If it really takes seconds, start with DOP {}.",
            serial_time(time),
            advice.dop_if_larger
        ),
        Cap::EngineLimit => format!("But the engine's settings end at {}.", advice.dop),
    }
}

/// A clause that says how much work the statement is, and how that is known.
pub fn serial_time(time: SerialTime) -> String {
    let amount = if time.seconds < 0.001 { "under 1 ms".into() } else { format!("about {}", seconds(time.seconds)) };
    match time.source {
        TimeSource::Actual => format!("the statement ran, and was {amount} of work for one thread"),
        TimeSource::Estimate => format!("the optimizer expects {amount} of work for one thread"),
        TimeSource::Cost => format!("the optimizer's cost suggests {amount} of work for one thread"),
        TimeSource::EmptyTables => "the optimizer takes every table to be empty".into(),
    }
}

fn caution(caution: Caution, dop: u32) -> String {
    match caution {
        Caution::ClauseStays => {
            "DDL takes this clause, not a hint: at the end of CREATE INDEX or ALTER, or before the AS \
                                 of CREATE TABLE. It stays with the object and makes later queries parallel, so ALTER \
                                 that to NOPARALLEL afterwards."
                .into()
        }
        Caution::CountsLeader { workers } => format!(
            "DOP {dop} is {} and the leader. The zero costs keep the planner from dropping them, so use the settings for \
             this statement only.",
            count(workers, "worker")
        ),
        Caution::AltersTables => {
            "Without a table's parallel_workers, its size sets the workers. That value lasts, for \
                                  every session, until ALTER TABLE ... RESET (parallel_workers)."
                .into()
        }
        Caution::NeedsWorkerProcesses { processes } => format!(
            "All workers launch only if max_worker_processes is {processes} or more; at the default of 8, seven do. \
             Raising it takes an administrator and a restart."
        ),
        Caution::NoWorkersForCursors => format!("{NO_WORKERS_FOR_CURSORS}."),
    }
}

pub const NO_WORKERS_FOR_CURSORS: &str = "A cursor, a PL/pgSQL FOR loop, or a client that fetches with a row limit \
                                          (JDBC's fetch size) gets no workers at any setting";
