//! A comparison of two runs, for a terminal or a pull request.

use itertools::Itertools;

use super::terminal::{join, list, paragraph, table};
use super::{wording, words};
use pxtune_advisor::compare::{Change, Comparison, StatementChange, Trend};

const COLUMNS: [&str; 6] = ["Statement", "Verdict", "Change", "95% interval", "Old", "New"];
const LEGEND: &str = "Change is in time, over all the DOPs that both runs timed. Old and New are the times at each \
                      run's advised DOP.";

pub fn comparison_text(comparison: &Comparison) -> String {
    let lists = lists(comparison).map(|(title, items)| list(title, items.into_iter()));
    let top =
        [paragraph(&headline(comparison)), table(&COLUMNS, comparison.statements.iter().map(row)), paragraph(LEGEND)];
    join(top.into_iter().chain(lists))
}

pub fn comparison_markdown(comparison: &Comparison) -> String {
    let rows = comparison.statements.iter().map(|statement| {
        let emphasis = if statement.verdict == Trend::Slower { "**" } else { "" };
        let cells = row(statement).into_iter().map(|cell| format!("{emphasis}{}{emphasis}", escape(&cell)));
        format!("| {} |", cells.format(" | "))
    });
    let table = format!("| {} |\n|---|---|--:|--:|--:|--:|\n{}", COLUMNS.join(" | "), rows.format("\n"));
    let lists = lists(comparison).into_iter().filter(|(_, items)| !items.is_empty()).map(|(title, items)| {
        format!("**{title}**\n\n{}", items.iter().map(|item| format!("- {}", escape(item))).format("\n"))
    });
    join([format!("### pxtune compare\n\n{}", headline(comparison)), table, LEGEND.into()].into_iter().chain(lists))
}

/// Keeps a name or a server's message from becoming markup, a link or a mention.
fn escape(text: &str) -> String {
    let escape_mark = |mark: char| match mark {
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '|' | '~' | '&' | '$' => format!("\\{mark}"),
        '@' | '#' => format!("{mark}&#8203;"),
        '\n' => " ".into(),
        _ => mark.into(),
    };
    text.chars().map(escape_mark).collect()
}

pub(super) fn headline(comparison: &Comparison) -> String {
    let counts = comparison.statements.iter().counts_by(|statement| statement.verdict);
    let tally = counts.iter().sorted().rev().map(|(verdict, count)| format!("{count} {verdict}"));
    let failing = comparison.not_compared.iter().filter(|left| left.now_fails()).count();
    let left_out = comparison.not_compared.len() - failing;
    let tally = (failing > 0)
        .then(|| format!("{failing} now failing"))
        .into_iter()
        .chain(tally)
        .chain((left_out > 0).then(|| format!("{left_out} not compared")))
        .join(", ");
    let verdict = match comparison.verdict {
        Trend::Slower => "Regression",
        _ if failing > 0 => "A statement now fails",
        Trend::Unstable => "The runs cannot tell whether there is a regression",
        Trend::Same | Trend::Faster => "No regression",
    };
    let (basis, cores) = (words::basis(comparison.basis), words::count(comparison.cores, "core"));
    format!("{verdict}: {tally} (threshold {}%; {basis}, {cores}).", comparison.threshold_percent)
}

pub(super) fn interval(change: &Change) -> String {
    let ends = change.low.zip(change.high).map(|(low, high)| [low, high].map(|end| words::change(end / 100.0)));
    ends.map_or(words::UNKNOWN.into(), |ends| ends.join(" to "))
}

fn row(statement: &StatementChange) -> Vec<String> {
    let time = |seconds: Option<f64>| seconds.map_or(words::UNKNOWN.into(), words::seconds);
    vec![
        statement.name.clone(),
        statement.verdict.to_string(),
        words::change(statement.change.percent / 100.0),
        interval(&statement.change),
        time(statement.old_seconds),
        time(statement.new_seconds),
    ]
}

fn lists(comparison: &Comparison) -> [(&'static str, Vec<String>); 5] {
    let statements = || comparison.statements.iter();
    let changed = statements().filter(|statement| !statement.changes.is_empty());
    let unstable = statements().filter_map(|statement| Some((statement.reason?, &statement.name))).into_group_map();
    let unstable = unstable.into_iter().sorted().map(|(reason, names)| {
        format!("{}: {}. {}", names.iter().join(", "), wording::instability(reason), wording::next_step(reason))
    });
    let left_out = |now_fails: bool| {
        let statements = comparison.not_compared.iter().filter(|left| left.now_fails() == now_fails);
        statements.map(|left| format!("{}: {}", left.name, wording::not_compared(&left.reason))).collect()
    };
    [
        ("Now failing", left_out(true)),
        (
            "Changes",
            changed
                .map(|statement| {
                    format!(
                        "{}: {}",
                        statement.name,
                        statement.changes.iter().map(wording::statement_difference).join(", ")
                    )
                })
                .collect(),
        ),
        ("Unstable: the runs cannot tell whether the time changed", unstable.collect()),
        ("Not compared", left_out(false)),
        ("Keep in mind", comparison.remarks.iter().map(wording::remark).collect()),
    ]
}
