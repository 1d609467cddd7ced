//! The review of a pasted plan, for a terminal.

use itertools::Itertools;

use super::terminal::{WIDTH, join, list, paragraph};
use super::words;
use pxtune_advisor::plan_review::{PlanFinding, Review};
use pxtune_plan::{Actor, Dfo, EngineId};

const NOT_SHOWN: &str = "not shown";
/// Deeper DFOs are drawn at this depth, which leaves room for their text.
const DEEPEST_INDENT: usize = 16;

pub fn review_text(review: &Review) -> String {
    let findings = review.findings.iter().map(finding).join("\n");
    join([
        advice(review),
        facts(review),
        dfo_tree(review),
        if findings.is_empty() { "No findings.".into() } else { format!("Findings\n{findings}") },
        list("The server's notes", review.notes.iter().cloned()),
    ])
}

fn advice(review: &Review) -> String {
    let (advice, cores) = (&review.advice, words::count(review.cores, "core"));
    let heading = match advice.dop.zip(advice.hint.as_ref()) {
        Some((dop, hint)) => format!("{} on {cores}: start with DOP {dop}\n\n  {hint}\n", review.engine),
        None => format!("{} on {cores}: the DOP depends on what the text lacks\n", review.engine),
    };
    format!("{heading}\n{}", paragraph(&advice.reason))
}

fn facts(review: &Review) -> String {
    let (plan, advice) = (&review.plan, &review.advice);
    let shown = |value: Option<u32>| value.map_or(NOT_SHOWN.into(), |value| value.to_string());
    let at_once = plan.concurrent_dfos.filter(|count| *count > 0).map(|count| format!(", {count} at once"));
    let leader =
        if review.engine == EngineId::PostgreSql && plan.peak_workers.is_some() { " and the leader" } else { "" };
    let rule = advice.rule_dop.zip(advice.range).map(|(dop, range)| format!("{dop}, tuned {}", words::range(range)));
    let exchanges = plan.distributions.iter().flatten().dedup_with_count();
    let exchanges =
        exchanges.map(|(count, label)| if count > 1 { format!("{count} × {label}") } else { label.clone() });
    let rows = [
        ("Shape", Some(plan.shape.map_or(NOT_SHOWN.into(), |shape| shape.to_string()))),
        ("Rule DOP", rule),
        ("DOP in the plan", Some(shown(plan.max_dop))),
        ("DFOs", Some(shown(plan.dfos) + &at_once.unwrap_or_default())),
        ("Distributions", Some(exchanges.format(", ").to_string()).filter(|text| !text.is_empty())),
        ("Peak workers", Some(shown(plan.peak_workers) + leader)),
        ("Write", plan.parallel_write.map(|parallel| if parallel { "parallel" } else { "serial" }.into())),
    ];
    rows.into_iter().filter_map(|(label, value)| Some(hanging(&format!("{label:17}"), &value?))).join("\n")
}

/// Wraps `text` beside `lead`.
fn hanging(lead: &str, text: &str) -> String {
    let indent = " ".repeat(lead.chars().count());
    textwrap::fill(text, textwrap::Options::new(WIDTH).initial_indent(lead).subsequent_indent(&indent))
}

fn dfo_tree(review: &Review) -> String {
    let (Some(dfos), Some(coordinator)) = (&review.dfos, &review.coordinator) else { return String::new() };
    let producers = dfos.iter().into_group_map_by(|dfo| dfo.consumer);
    let below = |consumer, depth| producers.get(&consumer).into_iter().flatten().rev().map(move |dfo| (*dfo, depth));
    let top = if review.engine == EngineId::PostgreSql { "leader: " } else { "coordinator: " };
    let mut lines =
        vec!["The plan cut into DFOs; rows flow upwards".to_owned(), hanging(&format!("  {top}"), coordinator)];
    let mut pending: Vec<(&Dfo, usize)> = below(Actor::Coordinator, 2).collect();
    while let Some((dfo, depth)) = pending.pop() {
        let dop = dfo.dop.map_or("DOP ?".into(), |dop| format!("DOP {dop}"));
        let sends = dfo.distribution.as_ref().map(|label| format!(" -> {label}")).unwrap_or_default();
        let lead = format!("{}DFO {}, {dop}: ", "  ".repeat(depth.min(DEEPEST_INDENT)), dfo.id);
        lines.push(hanging(&lead, &format!("{}{sends}", dfo.summary)));
        pending.extend(below(Actor::Dfo(dfo.id), depth + 1));
    }
    lines.join("\n")
}

/// A fix is never wrapped, so that it can be pasted as it stands.
fn finding(finding: &PlanFinding) -> String {
    let message = hanging("- ", &format!("{}: {}", finding.code, finding.message));
    [message].into_iter().chain(finding.fix.iter().map(|line| format!("    {line}"))).join("\n")
}
