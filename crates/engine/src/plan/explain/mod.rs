//! EXPLAIN and EXPLAIN ANALYZE.

mod analyze;
mod table;

use itertools::Itertools;

use super::operators::{ShownOperator, exchange_name};
use super::parallel::Plan;
use pxtune_plan::PlanNode;
use pxtune_plan::profile::Profile;

const NOTE_WIDTH: usize = 100;

pub fn tree(plan: &Plan) -> PlanNode {
    ShownOperator::of(&plan.root).plan_node()
}

/// OceanBase's table layout, the notes, and with a profile what each DFO did.
pub fn text(plan: &Plan, profile: Option<&Profile>) -> String {
    let root = ShownOperator::of(&plan.root);
    let mut lines = table::operators(&root);
    lines.extend(section("Outputs & filters:", table::details(&root)));
    let wrapping = textwrap::Options::new(NOTE_WIDTH).initial_indent("  ").subsequent_indent("    ").break_words(false);
    let notes = notes(plan, &root.plan_node()).iter().map(|note| textwrap::fill(note, &wrapping)).collect();
    lines.extend(section("Notes:", notes));
    lines.extend(profile.into_iter().flat_map(|profile| section("Execution:", analyze::lines(profile))));
    lines.join("\n")
}

fn section(title: &str, body: Vec<String>) -> Vec<String> {
    [title.to_owned(), "-".repeat(37)].into_iter().chain(body).collect()
}

fn notes(plan: &Plan, tree: &PlanNode) -> Vec<String> {
    let dfos = tree.dfos().into_iter().sorted_by_key(|dfo| dfo.id);
    let mut notes = dfos
        .zip(&plan.dop_sources)
        .map(|(dfo, source)| {
            format!("DFO {} ({}): DOP {}, from {source}.", exchange_name(dfo.id), dfo.summary, dfo.dop.unwrap_or(1))
        })
        .collect_vec();
    notes.extend(plan.notes.iter().cloned());
    notes.extend(plan.shortfalls.iter().map(|shortfall| shortfall.note.clone()));

    let facts = tree.facts();
    notes.push(match (facts.peak_workers.unwrap_or(0), facts.concurrent_dfos.unwrap_or(0)) {
        (0, _) => "Peak workers: 0; the coordinator does all the work.".to_owned(),
        (workers, 1) => format!("Peak workers: {workers}, in one DFO."),
        (workers, dfos) => format!("Peak workers: {workers}, with {dfos} DFOs running at once."),
    });
    notes.extend(facts.shape.map(|shape| format!("Shape: {shape}.")));
    notes
}
