//! A job's totals, and the fixes that were run, for a terminal.

use itertools::Itertools;
use pxtune_advisor::record::Run;

use super::run_text::wrapped_hint;
use super::terminal::{layout, paragraph, table};
use super::wording::job;

/// Nothing unless the run is a chain.
pub fn totals(run: &Run) -> String {
    let rows = job::totals(run).into_iter().map(|(label, time)| vec![label.into(), time]);
    let parts = [table(&["The whole job", "Time"], rows), paragraph(&job::notes(run).join(" "))];
    parts.iter().filter(|part| !part.is_empty()).join("\n")
}

pub fn fixes(run: &Run) -> String {
    let items = job::redistributions(run).into_iter().map(|(name, winner)| {
        let claim = format!("{name}: this hint is {}.", job::gain(winner));
        format!("{}\n{}", textwrap::fill(&claim, layout("- ", "  ")), wrapped_hint(&winner.hint))
    });
    let items = items.collect_vec();
    if items.is_empty() { String::new() } else { format!("Fixes that were run\n{}", items.join("\n")) }
}
