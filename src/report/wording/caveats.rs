//! What a reader must know to trust a run's figures, and why a statement has none.
//!
//! A caveat's first sentence must stand alone, since a full terminal screen shows no more.

use pxtune_advisor::conclude::{Caveat, Conclusion, NoAdvice};
use pxtune_advisor::measurements::Ending;
use pxtune_advisor::model::Like;

use super::command;
use crate::report::words;

const UNSEEN: &str = "A projection is a best case, blind to memory bandwidth, NUMA and caches. The likely range adds what \
                      those cost four in five published runs on as many cores.";

pub fn caveat(caveat: Caveat, conclusion: &Conclusion) -> String {
    match caveat {
        Caveat::Interrupted => "The sweep was interrupted, so it holds only what was measured until then.".into(),
        Caveat::BudgetSpent => "The budget ran out before every statement had the runs that it needed.".into(),
        Caveat::OtherCoresAsked => format!(
            "The server reports {}, so the advice is for those and not for the {} of --cores. For a larger server, measure \
             this one's costs with `pxtune calibrate`, and sweep the built-in engine with --like and --cores.",
            words::count(conclusion.cores, "core"),
            conclusion.measurements.conditions.cores_asked.unwrap_or_default(),
        ),
        Caveat::Projected => format!(
            "{UNSEEN} Times are projected onto {} cores from each worker's CPU time in real runs on {}; the report keeps \
             the wall clock of those runs beside them.",
            conclusion.cores,
            conclusion.measurements.conditions.cores_run_on(),
        ),
        Caveat::Modelled => conclusion.what_if.like.as_ref().map_or_else(String::new, |Like { costs, .. }| format!(
            "Nothing was timed on a server: the built-in engine's work is priced at the costs of {}, calibrated on {}. On \
             other statements there, that model was off by {} in time and {} in speed-up at the median; the intervals and \
             the likely ranges hold that error. The server may also choose another plan.",
            costs.server,
            words::count(costs.cores, "core"),
            words::percent(costs.error.time),
            words::percent(costs.error.speed_up),
        )),
        Caveat::Grown => "Larger tables were not run, so spills, disk reads and a change of plan are not seen. Work that \
                          grows with the rows was multiplied up from the loaded tables."
            .into(),
        Caveat::ScaledToToday => "Where a statement has a `-- today:` line, its whole curve is scaled through that time.".into(),
        Caveat::WritesProjected => format!("Concurrent writes are projected; only the queries are measured. {UNSEEN}"),
        Caveat::ClientsProjected => {
            "Projected clients come from runs of one client: they share the cores but no locks, \
                                     and their 95th percentile shows only how those runs varied."
                .into()
        }
        Caveat::BuiltinEngine => "Speeds are the built-in engine's; for a server's, use --like or --target. It \
                                  follows OceanBase's execution model, but its data is in memory."
            .into(),
        Caveat::CommitNotTimed => "Every write was rolled back, so COMMIT was not timed.".into(),
        Caveat::NothingUndone => command::NOTHING_UNDONE.into(),
        Caveat::NoPlan => command::NO_PLAN.into(),
        Caveat::CoresElsewhere => command::cores_elsewhere(&conclusion.measurements.conditions),
        Caveat::DebugBuild => {
            "This build of pxtune is not optimised, which distorts its times; build it with --release.".into()
        }
    }
}

pub fn no_advice(cause: &NoAdvice, conclusion: &Conclusion) -> String {
    match (cause, conclusion.goal.max_workers) {
        (NoAdvice::Failed(error), _) => error.clone(),
        (NoAdvice::TooWide { cause }, _) => format!("no DOP of the sweep can run here: {cause}"),
        (NoAdvice::FailedEverywhere { cause }, _) => format!("no DOP has a time, since the command {cause}"),
        (NoAdvice::TimedOutEverywhere { limit_seconds }, _) => {
            format!("timed out after {} at every DOP; raise --timeout", words::duration(*limit_seconds))
        }
        (NoAdvice::NoDopAllowed, Some(most)) => {
            format!("no DOP of the sweep both ran as asked and fits --max-workers {most}; add lower ones to --dop")
        }
        (NoAdvice::NoDopAllowed, None) => "no DOP of the sweep ran as asked; add lower ones to --dop".into(),
        (NoAdvice::NotReached, _) => match &conclusion.measurements.ending {
            Some(Ending::Failed(error)) => format!("skipped: {error}"),
            Some(Ending::Interrupted) | None => "skipped: interrupted".into(),
            Some(Ending::BudgetSpent | Ending::Finished) => {
                "skipped: the budget was spent; raise --budget, or spend it better with --adaptive".into()
            }
        },
    }
}
