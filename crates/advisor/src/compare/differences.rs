//! What differs between two runs, other than their times.

use itertools::Itertools;
use pxtune_plan::Shape;

use crate::record::{Run, Statement};

/// A condition or setting of two runs. `name` is that of its flag or field.
#[derive(Debug, Clone, PartialEq)]
pub struct Difference {
    pub name: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

/// Each holds the old and then the new.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum StatementDifference {
    AdvisedDop { dops: [u32; 2], is_tie: bool },
    Shape([Shape; 2]),
    ParallelWrite([bool; 2]),
    Rows([u64; 2]),
    SqlEdited,
}

fn differing<T: ToString>(name: &str, runs: [&Run; 2], value: impl Fn(&Run) -> Option<T>) -> Option<Difference> {
    let [old, new] = runs.map(|run| value(run).map(|value| value.to_string()));
    (old != new).then(|| Difference { name: name.into(), old, new })
}

/// Times taken under different conditions say nothing about a change to the engine or the statement.
pub fn in_conditions(runs: [&Run; 2]) -> Vec<Difference> {
    let differences = [
        differing("cores", runs, |run| Some(run.cores)),
        differing("scale", runs, |run| run.scale),
        differing("basis", runs, |run| Some(run.basis)),
        differing("target", runs, |run| Some(run.target.engine.key())),
        differing("like", runs, |run| {
            run.costs.as_ref().map(|costs| format!("{} of {}", costs.server, costs.calibrated))
        }),
        differing("grow", runs, |run| run.grow),
        differing("clients", runs, |run| Some(run.clients)),
        differing("io-latency", runs, |run| Some(format!("{} ms", run.io_latency_seconds * 1e3))),
    ];
    differences.into_iter().flatten().collect()
}

/// Differences that may explain a change, and are often the very thing being tested.
pub fn in_settings(runs: [&Run; 2]) -> Vec<Difference> {
    let names = runs[0].target.settings.keys().merge(runs[1].target.settings.keys()).dedup();
    let settings = names.map(|name| differing(name, runs, |run| run.target.settings.get(name).cloned()));
    let others = [
        differing("version", runs, |run| Some(run.target.version.clone())),
        differing("usable cores", runs, |run| Some(run.machine.usable_cores)),
        differing("tolerance", runs, |run| Some(format!("{}%", run.tolerance_percent))),
        differing("max-workers", runs, |run| run.max_workers),
    ];
    others.into_iter().chain(settings).flatten().collect()
}

/// Both values, if both are known and they differ.
fn changed<T: PartialEq>(old: Option<T>, new: Option<T>) -> Option<[T; 2]> {
    old.zip(new).filter(|(old, new)| old != new).map(Into::into)
}

pub fn in_statements(old: &Statement, new: &Statement) -> Vec<StatementDifference> {
    let advice = old.advice.as_ref().zip(new.advice.as_ref()).filter(|(old, new)| old.dop != new.dop);
    let advice = advice.map(|(old, new)| {
        let within = |dop: u32, [low, high]: [u32; 2]| (low..=high).contains(&dop);
        let is_tie = within(old.dop, new.range) || within(new.dop, old.range);
        StatementDifference::AdvisedDop { dops: [old.dop, new.dop], is_tie }
    });
    let write_mode = old.points.iter().find_map(|point| {
        changed(point.parallel_write, new.points.iter().find(|other| other.dop == point.dop)?.parallel_write)
    });
    let differences = [
        advice,
        changed(old.shape, new.shape).map(StatementDifference::Shape),
        write_mode.map(StatementDifference::ParallelWrite),
        changed(old.rows, new.rows).map(StatementDifference::Rows),
        old.sql.split_whitespace().ne(new.sql.split_whitespace()).then_some(StatementDifference::SqlEdited),
    ];
    differences.into_iter().flatten().collect()
}
