//! A job's totals, its steps' reasons and the fixes that were run, in words.

use pxtune_advisor::conclude::{Conclusion, Recommendation, StatementConclusion};
use pxtune_advisor::job::{FilledBy, Form, Redistribution, Totals};
use pxtune_advisor::measurements::StatementRuns;
use pxtune_advisor::record::{Run, WordedFinding};

use crate::report::words::{self, count, percent};

/// A time as people say it, in minutes from two of them on.
pub fn span(seconds: f64) -> String {
    if (120.0..1e9).contains(&seconds) { words::duration(seconds.round()) } else { words::seconds(seconds) }
}

pub fn known_span(seconds: Option<f64>) -> String {
    seconds.map_or(words::UNKNOWN.into(), span)
}

/// `None` for a statement whose DOP was chosen from its own times.
pub fn reason(conclusion: &Conclusion, statement: &StatementConclusion, advice: &Recommendation) -> Option<String> {
    if statement.runs.step.form == Form::Truncate {
        return Some("TRUNCATE takes no DOP. It was timed once, for the job's total.".into());
    }
    let (deadline, (_, totals)) = (words::duration(conclusion.goal.deadline()?), conclusion.job?);
    let (advised, least) = (advice.choice.advised(), advice.choice.least_time());
    let choice = if totals.meets_deadline == Some(true) {
        format!(
            "With DOP {} here, the whole job meets its deadline of {deadline} on the fewest worker-seconds",
            advised.dop
        )
    } else {
        format!("No DOPs let the job meet its deadline of {deadline}, so this step keeps its fastest, {}", advised.dop)
    };
    let fastest = if least.dop == advised.dop {
        String::new()
    } else {
        format!(", against {} at DOP {}", span(least.seconds), least.dop)
    };
    let mut sentences = vec![format!("{choice}: the step takes {}{fastest}.", span(advised.seconds))];
    sentences.extend((totals.meets_deadline == Some(true)).then(|| chance(&totals)));
    Some(sentences.join(" "))
}

fn chance(totals: &Totals) -> String {
    let Some(chance) = totals.deadline_chance else {
        return "No run was repeated, so the runs do not tell how likely the deadline is to hold.".into();
    };
    let figure = match chance {
        0.99.. => "over 99%".into(),
        ..0.01 => "under 1%".into(),
        _ => percent(chance),
    };
    format!("By how the runs varied, the chance that the deadline holds in any one run of the job is {figure}.")
}

/// A statement may fail only because the table that an earlier step makes is not there.
pub fn with_chain_hint(error: String, runs: &StatementRuns) -> String {
    match &runs.step.filled_by {
        Some(FilledBy { step, table })
            if runs.typical_plan.is_none() && runs.error.is_some() && error.to_lowercase().contains(table) =>
        {
            format!("{error}; if it needs what {step} does to {table}, pass --chain")
        }
        _ => error,
    }
}

/// With what came of the other distributions that were tried against one of them.
pub fn findings(statement: &StatementConclusion) -> Vec<WordedFinding> {
    let trial = statement.advice.as_ref().ok().and_then(|advice| advice.trial.as_ref());
    let worded = statement.findings.iter().map(|finding| {
        let mut worded = super::finding(finding);
        match trial.filter(|trial| trial.code == finding.code()).map(|trial| &trial.winner) {
            Some(Some(winner)) => {
                worded.message += &format!(" Another distribution of the join was run: it is {}.", gain(winner));
                worded.fix.insert(0, winner.hint.clone());
            }
            Some(None) => {
                worded.message += " Other distributions of the join were run, and none was measurably faster."
            }
            None => {}
        }
        worded
    });
    worded.collect()
}

pub fn gain(winner: &Redistribution) -> String {
    format!(
        "{:.1} times as fast as DOP {}, the fastest without it, and takes {} on {}",
        winner.speedup,
        winner.against_dop,
        span(winner.seconds),
        count(winner.workers, "worker")
    )
}

/// By the statement's name.
pub fn redistributions(run: &Run) -> Vec<(&str, &Redistribution)> {
    let statements = run.statements.iter();
    statements.filter_map(|one| Some((one.name.as_str(), one.advice.as_ref()?.redistribution.as_ref()?))).collect()
}

/// Each total with its label; nothing unless the run is a chain with advice for every step.
pub fn totals(run: &Run) -> Vec<(&'static str, String)> {
    let Some((seconds, totals)) = run.total_seconds.zip(run.totals) else { return Vec::new() };
    let or_not_run = |seconds: Option<f64>| seconds.map_or("not run".into(), span);
    vec![
        ("At today's DOPs", totals.today_seconds.map_or("not known".into(), span)),
        ("At the advice", span(seconds)),
        ("At the rule DOPs", or_not_run(totals.rule_seconds)),
    ]
}

/// What to know beside a chain's totals.
pub fn notes(run: &Run) -> Vec<String> {
    let Some(chain) = run.chain else { return Vec::new() };
    let Some((seconds, totals)) = run.total_seconds.zip(run.totals) else {
        return vec!["The job has no total, as not every step has advice.".into()];
    };
    let mut notes = vec![format!(
        "The advice holds at most {} at once, and uses {} worker-seconds.",
        count(totals.peak_workers, "worker"),
        words::number(totals.worker_seconds)
    )];
    match run.deadline_seconds {
        Some(deadline) if totals.meets_deadline == Some(true) => {
            let spare = span((deadline - seconds).max(0.0));
            notes.push(format!("It meets the deadline of {} with {spare} to spare.", words::duration(deadline)));
            notes.push(chance(&totals));
        }
        Some(deadline) => notes.push(format!(
            "No DOPs meet the deadline of {}: the least total is {}, which is {} too long.",
            words::duration(deadline),
            span(totals.least_seconds),
            span(totals.least_seconds - deadline)
        )),
        None => {}
    }
    notes.push(match chain.steps_left_out {
        0 => "The totals leave out unnamed statements, which are not timed.".into(),
        left_out => {
            format!("The totals leave out unnamed statements, and {} that --only passed over.", count(left_out, "step"))
        }
    });
    notes
}
