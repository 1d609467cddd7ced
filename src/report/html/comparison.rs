//! The page that draws two runs over each other.

use anyhow::Result;
use askama::Template;
use itertools::Itertools;

use super::axis::Unit;
use super::chart::{Chart, Ink, Plot, Trace};
use super::curves;
use crate::report::wording::{self, terms};
use crate::report::{compare_text, words};
use pxtune_advisor::compare::{Comparison, StatementChange, Trend};
use pxtune_advisor::record::Run;

#[derive(Template)]
#[template(path = "comparison.html")]
struct Page<'c> {
    old: &'c Run,
    new: &'c Run,
    comparison: &'c Comparison,
    /// Those of most concern first.
    statements: Vec<(&'c StatementChange, Chart)>,
}

pub fn page(old: &Run, new: &Run, comparison: &Comparison) -> Result<String> {
    let chart = |change: &StatementChange| {
        let series = |name, ink, run: &Run| {
            let statement = run.statements.iter().find(|statement| statement.name == change.name);
            Trace {
                name,
                ink,
                dots: statement.into_iter().flat_map(|statement| &statement.points).map(curves::time).collect(),
            }
        };
        let plot = Plot {
            title: format!("{}: {}", change.name, change.verdict),
            across: "DOP",
            unit: Unit::Seconds,
            series: vec![series("old", Ink::Other, old), series("new", Ink::Main, new)],
            model: Vec::new(),
            marks: [(Ink::Main, change.new_dop), (Ink::Other, change.old_dop)]
                .into_iter()
                .filter_map(|(ink, dop)| Some((ink, dop?)))
                .collect(),
            ties: None,
        };
        plot.draw()
    };
    let changes = comparison.statements.iter().sorted_by_key(|change| std::cmp::Reverse(change.verdict));
    let statements = changes.map(|change| chart(change).map(|chart| (change, chart))).try_collect()?;
    Ok(Page { old, new, comparison, statements }.render()?)
}

impl Page<'_> {
    fn tone(&self, change: &StatementChange) -> &'static str {
        match change.verdict {
            Trend::Same => "",
            Trend::Faster => "good",
            Trend::Unstable => "warn",
            Trend::Slower => "bad",
        }
    }

    fn at_advice(&self, change: &StatementChange) -> [(&'static str, String); 2] {
        let print = |dop: Option<u32>, seconds: Option<f64>| {
            dop.zip(seconds)
                .map_or(words::UNKNOWN.into(), |(dop, seconds)| format!("{} at DOP {dop}", words::seconds(seconds)))
        };
        [("Old", print(change.old_dop, change.old_seconds)), ("New", print(change.new_dop, change.new_seconds))]
    }
}
