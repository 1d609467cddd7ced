//! What `advise`, `fit` and `compare` print as JSON. Programs depend on these fields.

use anyhow::Result;
use itertools::Itertools;
use pxtune_advisor::compare::{Comparison, NotCompared, StatementChange};
use pxtune_advisor::fit::Fit;
use pxtune_advisor::plan_review::Review;
use pxtune_advisor::record::Verdict;
use serde_json::json;

use super::wording;

pub fn review_json(review: &Review) -> Result<String> {
    let advice = review.advice.as_ref();
    Ok(serde_json::to_string_pretty(&json!({
        "engine": review.engine,
        "cores": review.cores,
        "plan": review.facts,
        "current_dop": review.current_dop,
        "serial_time": review.serial_time,
        "dfos": review.dfos,
        "coordinator": review.coordinator,
        "advice": {
            "dop": advice.map(|advice| advice.dop),
            "rule_dop": advice.map(|advice| advice.rule_dop),
            "range": advice.map(|advice| advice.tuned_range),
            "by_size": advice.and_then(|advice| advice.for_size),
            // Nothing was measured.
            "verdict": Verdict::Inconclusive,
            "hint": advice.map(|advice| advice.request.join("\n")),
            "reason": wording::plan_reason(review),
        },
        "findings": review.findings.iter().map(wording::finding).collect_vec(),
        "notes": review.notes,
    }))?)
}

pub fn fit_json(fit: &Fit) -> Result<String> {
    let mut model = json!(fit.model);
    model["summary"] = wording::model_summary(fit).into();
    let choice = &fit.choice;
    Ok(serde_json::to_string_pretty(&json!({
        "source": fit.source,
        "axis": fit.axis,
        "measure": fit.measure,
        "basis": fit.origin,
        "points": fit.points,
        "model": model,
        "advice": {
            "dop": choice.dop,
            "fastest_dop": choice.fastest_dop,
            "balanced_dop": choice.balanced_dop,
            "range": choice.range,
            "verdict": fit.verdict(),
            "reason": wording::fit_reason(fit),
        },
        "next_dop": fit.next_dop,
        "findings": fit.findings.iter().map(wording::finding).collect_vec(),
    }))?)
}

pub fn comparison_json(comparison: &Comparison) -> Result<String> {
    let statement = |statement: &StatementChange| {
        json!({
            "name": statement.name,
            "verdict": statement.verdict,
            "reason": statement.reason.map(wording::instability),
            "change": statement.change,
            "dops": statement.dops,
            "old_dop": statement.old_dop,
            "new_dop": statement.new_dop,
            "old_seconds": statement.old_seconds,
            "new_seconds": statement.new_seconds,
            "changes": statement.changes.iter().map(wording::statement_difference).collect_vec(),
        })
    };
    let left_out = |left: &NotCompared| json!({"name": left.name, "reason": wording::not_compared(&left.reason)});
    Ok(serde_json::to_string_pretty(&json!({
        "verdict": comparison.verdict,
        "threshold_percent": comparison.threshold_percent,
        "basis": comparison.basis,
        "cores": comparison.cores,
        "machine_change": comparison.machine_change,
        "statements": comparison.statements.iter().map(statement).collect_vec(),
        "not_compared": comparison.not_compared.iter().map(left_out).collect_vec(),
        "notes": comparison.remarks.iter().map(wording::remark).collect_vec(),
    }))?)
}
