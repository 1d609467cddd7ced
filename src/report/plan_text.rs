//! The review of a pasted plan, for a terminal.

use itertools::Itertools;

use super::terminal::{WIDTH, join, list, paragraph};
use super::{wording, words};
use pxtune_advisor::findings::Finding;
use pxtune_advisor::plan_review::Review;
use pxtune_plan::{Actor, Dfo, EngineId};

const NOT_SHOWN: &str = "not shown";
/// Deeper DFOs are drawn at this depth, which leaves room for their text.
const DEEPEST_INDENT: usize = 16;

pub fn review_text(review: &Review) -> String {
    let findings = review.findings.iter().map(|found| finding(found, review)).join("\n");
    join([
        advice(review),
        facts(review),
        dfo_tree(review),
        if findings.is_empty() { "No findings.".into() } else { format!("Findings\n{findings}") },
        list("The server's notes", review.notes.iter().cloned()),
    ])
}

fn advice(review: &Review) -> String {
    let verdict = match &review.advice {
        None => "the DOP depends on what the text lacks\n".into(),
        Some(advice) if advice.dop == 1 && review.current_dop == Some(1) => "leave it serial\n".into(),
        Some(advice) => format!("start with DOP {}\n\n  {}\n", advice.dop, advice.request.join("\n  ")),
    };
    format!(
        "{} on {}: {verdict}\n{}",
        review.engine,
        words::count(review.cores, "core"),
        paragraph(&wording::plan_reason(review))
    )
}

fn facts(review: &Review) -> String {
    let plan = &review.facts;
    let shown = |value: Option<u32>| value.map_or(NOT_SHOWN.into(), |value| value.to_string());
    let at_once = plan.concurrent_dfos.filter(|count| *count > 0).map(|count| format!(", {count} at once"));
    let leader = if review.leader_works && plan.peak_workers.is_some() { " and the leader" } else { "" };
    let rule =
        review.advice.as_ref().map(|advice| format!("{}, tuned {}", advice.rule_dop, words::range(advice.tuned_range)));
    let exchanges = plan.distributions.iter().flatten().dedup_with_count();
    let exchanges =
        exchanges.map(|(count, label)| if count > 1 { format!("{count} × {label}") } else { label.clone() });
    let rows = [
        ("Shape", Some(plan.shape.map_or(NOT_SHOWN.into(), |shape| shape.to_string()))),
        ("Rule DOP", rule),
        ("For its size", for_size(review)),
        ("DOP in the plan", Some(shown(review.current_dop))),
        ("DFOs", Some(shown(plan.dfos) + &at_once.unwrap_or_default())),
        ("Distributions", Some(exchanges.format(", ").to_string()).filter(|text| !text.is_empty())),
        ("Peak workers", Some(shown(plan.peak_workers) + leader)),
        ("Write", plan.parallel_write.map(|parallel| if parallel { "parallel" } else { "serial" }.into())),
    ];
    rows.into_iter().filter_map(|(label, value)| Some(hanging(&format!("{label:17}"), &value?))).join("\n")
}

fn for_size(review: &Review) -> Option<String> {
    let (advice, time) = (review.advice.as_ref()?.for_size?, review.serial_time?);
    Some(format!(
        "fastest {}, balanced {}; modelled on seekdb for about {} of serial work",
        advice.dop,
        advice.balanced_dop,
        words::seconds(time.seconds)
    ))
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
    let top = match review.engine {
        EngineId::PostgreSql => "leader: ",
        EngineId::OceanBase | EngineId::Builtin | EngineId::Command | EngineId::Oracle => "coordinator: ",
    };
    let mut lines = vec![
        "The plan cut into DFOs, the pieces that each get workers; rows flow upwards".to_owned(),
        hanging(&format!("  {top}"), coordinator),
    ];
    let mut pending: Vec<(&Dfo, usize)> = below(Actor::Coordinator, 2).collect();
    while let Some((dfo, depth)) = pending.pop() {
        let dop = dfo
            .dop
            .map_or("DOP ?".into(), |workers| format!("DOP {}", workers.saturating_add(review.leader_works.into())));
        let sends = dfo.distribution.as_ref().map(|label| format!(" -> {label}")).unwrap_or_default();
        let lead = format!("{}DFO {}, {dop}: ", "  ".repeat(depth.min(DEEPEST_INDENT)), dfo.id);
        lines.push(hanging(&lead, &format!("{}{sends}", dfo.summary)));
        pending.extend(below(Actor::Dfo(dfo.id), depth + 1));
    }
    lines.join("\n")
}

/// A fix is never wrapped, so that it can be pasted as it stands.
fn finding(finding: &Finding, review: &Review) -> String {
    let worded = wording::finding(finding);
    let message = hanging("- ", &format!("{}: {}", worded.code, worded.message));
    if worded.fix.len() > 1 && review.advice.as_ref().is_some_and(|advice| advice.request == worded.fix) {
        return format!("{message}\n    (the statements at the top)");
    }
    [message].into_iter().chain(worded.fix.iter().map(|line| format!("    {line}"))).join("\n")
}
