//! Findings in words.

use itertools::Itertools;
use pxtune_advisor::findings::{Figures, Finding, FromRuns, FromWorkers, SendRelief};
use pxtune_advisor::job::{FilledBy, HotKey};
use pxtune_advisor::record::{Evidence, WordedFinding};

use super::{actor, fit, server_findings};
use crate::report::words::{change, duration, percent, seconds};

pub fn finding(finding: &Finding) -> WordedFinding {
    let message = match &finding.figures {
        Figures::PlannerNote { note, .. } => note.clone(),
        Figures::Command(figures) => super::command::message(figures),
        Figures::Plan(figures) => super::plan_findings::message(figures),
        Figures::Runs(figures) => message(figures),
        Figures::Server(figures) => server_findings::message(figures),
        Figures::Timings(figures) => fit::message(figures),
        Figures::Workers(figures) => super::worker_findings::message(figures),
    };
    WordedFinding {
        code: finding.code().to_string(),
        message,
        fix: finding.fix.clone(),
        evidence: evidence(&finding.figures),
    }
}

fn evidence(figures: &Figures) -> Option<Evidence> {
    Some(match figures {
        Figures::Runs(FromRuns::Skew { dop, dfo, rows_by_worker, .. }) => {
            Evidence::Rows { dop: *dop, of: actor(dfo), by_worker: rows_by_worker.clone() }
        }
        Figures::Workers(FromWorkers::UnevenRows { dop, node, load, .. }) => {
            Evidence::Rows { dop: *dop, of: format!("the {node}"), by_worker: load.by_worker.clone() }
        }
        Figures::Workers(FromWorkers::UnevenTimes { dop, dfo, load, .. }) => {
            Evidence::Seconds { dop: *dop, of: actor(dfo), by_worker: load.by_worker.clone() }
        }
        Figures::Runs(FromRuns::SendBlocked { dop, producer, consumer, blocked_share, .. }) => Evidence::Blocked {
            dop: *dop,
            producer: actor(producer),
            consumer: actor(consumer),
            blocked_share: *blocked_share,
        },
        _ => return None,
    })
}

fn message(figures: &FromRuns) -> String {
    match figures {
        FromRuns::NoRows => "The statement touches no rows, so its timing says nothing about real data. Check its \
                             filters and joins, and that its tables are loaded."
            .into(),
        FromRuns::NotChained(FilledBy { step, table }) => format!(
            "The statement touches no rows, so its timing says nothing about real data. It does not see what {step} \
             writes to {table}: pass --chain to measure each statement on what the ones before it left."
        ),
        FromRuns::RowsChanged => "The row count differed between runs, so they did not all do the same work.".into(),
        FromRuns::WritesProjected => "Concurrent writes are not run: these times are projected from one client's work.".into(),
        FromRuns::AlwaysSerial => "The plan is serial whatever DOP is asked for, so only DOP 1 was run.".into(),
        FromRuns::SerialWrite => "Only the read is parallel: the coordinator writes every row by itself, so no DOP makes \
                                  the statement faster than its write. The plan's notes may say what blocks parallel DML."
            .into(),
        FromRuns::Downgraded { dops, by_worker_budget } => {
            let cases = dops.iter().map(|[asked, obtained]| format!("DOP {asked} ran as {obtained}")).join(", ");
            let remedy = if *by_worker_budget {
                "The worker budget granted less than was planned; raise it to go higher."
            } else {
                "The plan itself goes no higher, as when it works partition by partition; more partitions would lift that."
            };
            format!("{cases}; such a DOP is never advised. {remedy}")
        }
        FromRuns::NotGranted { dops } => {
            format!("The worker budget does not grant DOP {}, so the sweep stops below.", dops.iter().join(", "))
        }
        FromRuns::TimedOut { dops, limit_seconds } => format!(
            "At DOP {} the statement timed out after {}, so it has no time there.",
            dops.iter().join(", "),
            duration(*limit_seconds)
        ),
        FromRuns::Skew { dop, dfo, share_of_rows, times_even_share, key, .. } => format!(
            "At DOP {dop}, one worker of {} gets {} of the rows, {times_even_share:.1} times its even share, and the \
             others wait for it. {}",
            actor(dfo),
            percent(*share_of_rows),
            skew_cause(key.as_ref(), *share_of_rows),
        ),
        FromRuns::SendBlocked { dop, producer, consumer, blocked_share, relief } => format!(
            "At DOP {dop}, {} has rows ready faster than {} takes them. By the work that each does, it is \
             blocked on sending for {} of the time that both run. {}",
            actor(producer),
            actor(consumer),
            percent(*blocked_share),
            send_relief(*relief),
        ),
        FromRuns::PlanChanged { between } => format!(
            "The plan changes {}, so the curve joins different plans. To compare one plan throughout, fix it with \
             LEADING and PQ_DISTRIBUTE hints.",
            between.iter().map(|[low, high]| format!("between DOP {low} and {high}")).join(" and ")
        ),
        FromRuns::TooSmall { dop, fixed_share, can_grow } => format!(
            "The advice and its verdict hold for this much data only. Costs that do not grow with the data, such as \
             planning and starting workers, are {} of the time at DOP {dop}, so more data would gain from a higher DOP. \
             If production is larger, {}",
            percent(*fixed_share),
            if *can_grow { "say so with --grow N, or with `-- rows: TABLE N` in the workload." } else { "model it on the built-in engine with --like and --grow." },
        ),
        FromRuns::MaySpill { dop, bytes, work_area_bytes } => format!(
            "At DOP {dop} the joins' hash tables would hold about {}, and the calibrated server gives a statement {}. They \
             would spill to disk there, which these times leave out.",
            bytesize::ByteSize(*bytes),
            bytesize::ByteSize(*work_area_bytes),
        ),
        FromRuns::TodayNotSwept { dop } => {
            format!("`-- today:` is for DOP {dop}, which lies outside the DOPs timed, so the times are not scaled to it; add it to --dop.")
        }
        FromRuns::BusyMachine { other_load } => format!(
            "Other processes held {} of the cores during these runs, so parallelism gained less than it would on an idle \
             machine.",
            percent(*other_load)
        ),
        FromRuns::DeadlineMissed { deadline_seconds, dop, seconds: least } => format!(
            "No DOP meets the deadline of {}. The least time is {} at DOP {dop}, which is {} too long ({}).",
            duration(*deadline_seconds),
            seconds(*least),
            seconds(least - deadline_seconds),
            change(least / deadline_seconds - 1.0),
        ),
        FromRuns::TooWide { dops, cause } => format!("DOP {} cannot run on this machine: {cause}.", dops.iter().join(", ")),
        FromRuns::Noisy { noise } => format!(
            "Single runs vary by {}, apart from drift between rounds. A quieter machine, more data or more --runs would \
             narrow the intervals.",
            percent(*noise)
        ),
        FromRuns::HintReplaced { hints } => {
            format!("The sweep's DOP took the place of the statement's own {}.", hints.join(" "))
        }
        FromRuns::Unrepeatable => "The statement may rightly give other rows on each run, as one with a clock, RAND(), \
                                   ties under LIMIT or a sum of doubles does, and it did. So its results were not compared."
            .into(),
    }
}

fn send_relief(relief: SendRelief) -> &'static str {
    match relief {
        SendRelief::ParallelWrite => "More workers only wait longer: make the write parallel.",
        SendRelief::FewerRowsToCoordinator => "More workers only wait longer: send the coordinator fewer rows.",
        SendRelief::EvenOutSkew => "Evening out the skew would relieve them.",
        SendRelief::FewerProducers => "The producers would keep up with fewer workers.",
    }
}

fn skew_cause(key: Option<&HotKey>, share_of_rows: f64) -> String {
    match key {
        Some(HotKey { column, value, share }) if *share >= share_of_rows / 2.0 => {
            format!("The rows are dealt out by {column}, and {} of them have the value {value}.", percent(*share))
        }
        Some(HotKey { column, value, share }) => format!(
            "The rows are dealt out by {column}, whose values or partitions fall unevenly on so many workers; the \
             commonest value is {value}, with {}.",
            percent(*share)
        ),
        None => "A hot key, or few keys or partitions for so many workers, does this.".into(),
    }
}
