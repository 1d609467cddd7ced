//! Why a verdict is `inconclusive`, and what would settle it.

use itertools::Itertools;
use pxtune_advisor::goal::{Goal, Objective};
use pxtune_advisor::recommend::{CONFIDENCE, CONFIDENCE_FROM_FEW_RUNS, Choice, Doubt};

use crate::report::words::percent;

/// Who makes the further runs.
#[derive(Clone, Copy)]
pub enum Timer {
    Sweep,
    /// The user, whose timings `fit` reads.
    User,
}

pub fn doubt(doubt: Doubt, choice: &Choice, goal: &Goal, timer: Timer) -> String {
    let more_runs = |runs: u32| match timer {
        Timer::Sweep => format!("--dop {} --runs {runs}", choice.in_question.iter().sorted().join(",")),
        Timer::User => format!("about {runs} runs each of {}", choice.in_question.iter().take(4).sorted().join(", ")),
    };
    match doubt {
        Doubt::OneDop => "There is nothing to compare it with: time at least two values.".into(),
        Doubt::OneSample => format!("Single runs cannot tell a difference from noise; {} would.", more_runs(5)),
        Doubt::Noise { runs } => format!("It is {}; {}, or a quieter machine, should settle it.", not_sure_enough(choice, goal), more_runs(runs)),
        Doubt::GainUnproven { runs } => {
            format!("Its gain over DOP 1 may be noise; {} should settle it.", more_runs(runs))
        }
        Doubt::Stalled { dop } => {
            format!(
                "DOP {dop} was faster until one run timed out; a longer --timeout would show whether that was chance."
            )
        }
        Doubt::FasterUntilFailure { dop } => {
            format!("DOP {dop} was faster until one run failed; --resume tries it again.")
        }
        Doubt::ModelError => format!(
            "With the calibration's error it is {}; --target with --dop {} would settle it on the server.",
            not_sure_enough(choice, goal),
            choice.in_question.iter().sorted().join(","),
        ),
        Doubt::NoRows => "It touches no rows; sweep it on data that it matches.".into(),
        Doubt::RowsChanged => "The tables changed between runs; sweep again while nobody writes to them.".into(),
        Doubt::HigherDopsNotSwept => {
            "It is the highest DOP that was timed, and these cores call for higher ones; a sweep of those would tell.".into()
        }
        Doubt::BusyMachine => {
            "Others were using the cores, which makes higher DOPs look worse than they are; sweep again when they are idle.".into()
        }
        Doubt::CloseToDeadline => format!(
            "Its time is too close to the deadline to tell on which side it lies; {} should settle it.",
            more_runs(2 * choice.advised().runs.max(5) as u32)
        ),
    }
}

fn not_sure_enough(choice: &Choice, goal: &Goal) -> String {
    let needed = choice.needed_confidence();
    format!(
        "only {} sure to lose less than {}, and a clear verdict takes {}{}",
        percent((choice.confidence * 100.0).floor() / 100.0),
        allowed_loss(goal),
        percent(needed),
        if needed > CONFIDENCE { " with under five runs" } else { "" },
    )
}

/// What `clear` and `inconclusive` mean.
pub fn verdicts(goal: &Goal) -> String {
    format!(
        "Clear means at least {} sure ({} with under five runs) to lose less than {}. Inconclusive means \
         that the runs cannot promise that.",
        percent(CONFIDENCE),
        percent(CONFIDENCE_FROM_FEW_RUNS),
        allowed_loss(goal),
    )
}

/// The other goals give up time on purpose, so their loss is not one of time alone.
pub fn allowed_loss(goal: &Goal) -> String {
    let best = match goal.objective {
        Objective::Fastest => "the best",
        Objective::Balanced => "the best balance of time and workers",
        Objective::Deadline { .. } => "the cheapest DOP that meets the deadline",
    };
    format!("{} against {best}", percent(goal.allowed_loss()))
}
