//! What a comparison of two runs found.

use itertools::Itertools;
use pxtune_advisor::compare::{Difference, Incomparable, Instability, Remark, StatementDifference, WhyNotCompared};

pub fn incomparable(cause: &Incomparable) -> String {
    match cause {
        Incomparable::ConditionsDiffer(all) => {
            format!("the runs cannot be compared, since they differ in {}", differences(all))
        }
        Incomparable::NothingInCommon(left_out) => {
            let causes = left_out.iter().take(3).map(|left| format!("; {}: {}", left.name, not_compared(&left.reason)));
            format!("the runs have no timed statement in common{}", causes.format(""))
        }
    }
}

fn differences(all: &[Difference]) -> String {
    let or_none = |value: &Option<String>| value.clone().unwrap_or("none".into());
    all.iter().map(|Difference { name, old, new }| format!("{name} {} -> {}", or_none(old), or_none(new))).join(", ")
}

pub fn not_compared(reason: &WhyNotCompared) -> String {
    match reason {
        WhyNotCompared::OnlyInOld => "it is only in the old run".into(),
        WhyNotCompared::OnlyInNew => "it is only in the new run".into(),
        WhyNotCompared::FailedInOld(error) => format!("it failed in the old run: {error}"),
        WhyNotCompared::FailedInNew(error) => format!("it failed in the new run: {error}"),
        WhyNotCompared::FailedInBoth(error) => format!("it failed in both runs: {error}"),
        WhyNotCompared::NoDopInCommon => "no DOP was timed in both runs".into(),
    }
}

pub fn instability(cause: Instability) -> &'static str {
    match cause {
        Instability::SingleRuns => "single runs do not show their noise",
        Instability::OtherLoadChanged => "other processes held more of the cores in one run than in the other",
        Instability::AllMovedTogether => "every statement moved the same way, as when the server itself is busier",
        Instability::TooNoisy => "the runs are too noisy to rule out a large slowdown",
        Instability::WithinNoise => "the change is within the noise",
        Instability::MachineChanged => "the machine's own speed changed",
        Instability::OthersMovedAsMuch => "other timings moved as much, so the machine was probably busy at times",
    }
}

/// What would let two runs tell.
pub fn next_step(cause: Instability) -> &'static str {
    match cause {
        Instability::SingleRuns => "Sweep both with --runs 5 or more.",
        Instability::TooNoisy | Instability::WithinNoise => "Sweep both with more --runs.",
        Instability::OtherLoadChanged | Instability::AllMovedTogether | Instability::OthersMovedAsMuch => {
            "Sweep both again while nothing else runs."
        }
        Instability::MachineChanged => "Sweep both on one quiet machine, one after the other.",
    }
}

pub fn statement_difference(difference: &StatementDifference) -> String {
    match difference {
        StatementDifference::AdvisedDop { dops: [old, new], is_tie } => {
            format!("advised DOP {old} -> {new}{}", if *is_tie { " (a tie)" } else { "" })
        }
        StatementDifference::Shape([old, new]) => format!("shape {old} -> {new}"),
        StatementDifference::ParallelWrite(modes) => {
            format!("write {}", modes.map(|parallel| if parallel { "parallel" } else { "serial" }).join(" -> "))
        }
        StatementDifference::Rows([old, new]) => format!("rows {old} -> {new}"),
        StatementDifference::SqlEdited => "the SQL was edited".into(),
    }
}

pub fn remark(remark: &Remark) -> String {
    match remark {
        Remark::NoCalibration => {
            "A run has no calibration times, so a slower machine would pass for a slowdown.".into()
        }
        Remark::MachineChanged { percent } => format!(
            "The machine itself changed: the calibration loop's time moved by {percent:+.0}%. Repeat both runs on one \
             quiet machine."
        ),
        Remark::NotMeasured { basis, cores } => {
            format!("The times are {basis} for {cores} cores, not measured; the intervals leave out the model's error.")
        }
        Remark::SomeProjected { names } => {
            format!("The times of these statements are projected, not measured: {}.", names.join(", "))
        }
        Remark::Interrupted => "A run was interrupted, so it may lack statements or rounds.".into(),
        Remark::SettingsDiffer(all) => format!("The runs also differ in {}.", differences(all)),
    }
}
