//! Puts a conclusion into words, as the run that is printed and saved.

use pxtune_advisor::conclude::{Conclusion, Recommendation, StatementConclusion};
use pxtune_advisor::job::Form;
use pxtune_advisor::measurements::Ending;
use pxtune_advisor::record::{Advice, CoresFrom, FORMAT, Run, Statement};

use super::wording;

pub fn record(conclusion: &Conclusion) -> Run {
    let measurements = conclusion.measurements;
    let conditions = &measurements.conditions;
    Run {
        format: FORMAT,
        cores: conclusion.cores,
        cores_from: Some(if conclusion.cores == conditions.cores { conditions.cores_from } else { CoresFrom::Flag }),
        basis: conclusion.basis,
        clients: conditions.clients,
        machine: conditions.machine.clone(),
        cores_run_on: conditions.capabilities.can_be_pinned.then(|| conditions.cores_run_on()),
        target: conditions.target.clone(),
        server: conditions.server.clone(),
        started: conditions.started.clone(),
        workload: conditions.workload.clone(),
        scale: conditions.scale,
        seed: conditions.seed,
        goal: conclusion.goal.objective.into(),
        deadline_seconds: conclusion.goal.deadline(),
        tolerance_percent: conclusion.goal.tolerance_percent,
        max_workers: conclusion.goal.max_workers,
        like: conclusion.what_if.like.as_ref().map(|like| like.name.clone()),
        costs: conclusion.what_if.like.as_ref().map(|like| like.costs.clone()),
        grow: conclusion.what_if.grow,
        io_latency_seconds: conditions.io_latency_seconds,
        calibration_seconds: measurements.calibration_seconds.clone(),
        interrupted: matches!(measurements.ending, None | Some(Ending::Interrupted)),
        caveats: conclusion.caveats.iter().map(|caveat| wording::caveat(*caveat, conclusion)).collect(),
        chain: conditions.chain,
        total_seconds: conclusion.job.map(|(seconds, _)| seconds),
        totals: conclusion.job.map(|(_, totals)| totals),
        statements: conclusion.statements.iter().map(|one| statement(conclusion, one)).collect(),
        shapes: conclusion.shapes.clone(),
        by_size: conclusion.by_size.clone(),
        other_cores: conclusion.other_cores.clone(),
    }
}

fn statement(conclusion: &Conclusion, statement: &StatementConclusion) -> Statement {
    let runs = statement.runs;
    let typical = runs.typical_plan.as_ref();
    let chosen = statement.advice.as_ref().ok();
    let work = chosen.and_then(|advice| advice.work.clone());
    let shown_dop = work.as_ref().map(|work| work.dop).or(chosen.map(|advice| advice.choice.dop));
    let shown = shown_dop.filter(|dop| *dop > 1).map(|dop| &runs.dops[&dop].plan).or(typical);
    Statement {
        name: runs.name.clone(),
        sql: runs.sql.clone(),
        form: runs.step.form,
        today_dop: statement.today_dop(),
        today_seconds: statement.today_seconds(),
        shape: typical.and_then(|plan| plan.facts.shape),
        concurrent_dfos: typical.and_then(|plan| plan.facts.concurrent_dfos),
        basis: (typical.is_some() && statement.basis != conclusion.basis).then_some(statement.basis),
        today: runs.production.today,
        other_load: runs.other_load(),
        rows: runs.rows(),
        plan: shown.map(|plan| plan.text.clone()).unwrap_or_default(),
        dfos: shown.map(|plan| plan.dfos.clone()).unwrap_or_default(),
        work,
        points: statement.points.clone(),
        advice: chosen.map(|chosen| advice(conclusion, statement, chosen)),
        findings: wording::job::findings(statement),
        error: statement
            .advice
            .as_ref()
            .err()
            .map(|cause| wording::job::with_chain_hint(wording::no_advice(cause, conclusion), runs)),
    }
}

fn advice(conclusion: &Conclusion, statement: &StatementConclusion, chosen: &Recommendation) -> Advice {
    let choice = &chosen.choice;
    let at = &statement.runs.dops[&choice.dop];
    Advice {
        dop: choice.dop,
        fastest_dop: Some(choice.fastest_dop),
        balanced_dop: Some(choice.balanced_dop),
        likely_dop: chosen.likely_dop,
        range: choice.range,
        rule_dop: chosen.rule_dop,
        verdict: choice.verdict(),
        hint: at.plan.hint.clone(),
        reason: wording::job::reason(conclusion, statement, chosen)
            .unwrap_or_else(|| wording::reason(conclusion, statement, chosen)),
        speedup: statement.loss_against_advice(1).map(|loss| 1.0 + loss),
        workers: at.workers(),
        rule_loss: chosen.rule_dop.and_then(|dop| statement.loss_against_advice(dop)),
        limit: if statement.runs.step.form == Form::Truncate {
            String::new()
        } else {
            wording::limit(chosen, conclusion.cores)
        },
        apply: at.remedies.clone(),
        per_table: chosen.per_table.clone(),
        redistribution: chosen.trial.as_ref().and_then(|trial| trial.winner.clone()),
    }
}
