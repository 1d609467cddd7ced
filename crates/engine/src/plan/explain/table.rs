//! The operator table and the lines below it, laid out as OceanBase does.

use itertools::Itertools;

use crate::plan::operators::ShownOperator;

/// Each operator in plan order, with the branches drawn before its label.
fn flatten(root: &ShownOperator) -> Vec<(String, &ShownOperator)> {
    let mut rows = Vec::new();
    let mut pending = vec![(String::new(), String::new(), root)];
    while let Some((branch, indent, operator)) = pending.pop() {
        rows.push((branch, operator));
        for (from_last, child) in operator.children.iter().rev().enumerate() {
            let (branch, trunk) = if from_last == 0 { ("└─", "  ") } else { ("├─", "│ ") };
            pending.push((format!("{indent}{branch}"), format!("{indent}{trunk}"), child));
        }
    }
    rows
}

pub fn operators(root: &ShownOperator) -> Vec<String> {
    let estimate = |value: f64| format!("{:.0}", value.clamp(1.0, u64::MAX as f64));
    let rows = flatten(root).into_iter().enumerate().map(|(id, (branch, operator))| {
        let ShownOperator { label, name, rows, microseconds, .. } = operator;
        [id.to_string(), branch + label, name.clone(), estimate(*rows), estimate(*microseconds)]
    });
    grid(["ID", "OPERATOR", "NAME", "EST.ROWS", "EST.TIME(us)"], rows.collect())
}

pub fn details(root: &ShownOperator) -> Vec<String> {
    let operators = flatten(root).into_iter().map(|(_, operator)| operator).enumerate();
    let described = operators.filter(|(_, operator)| !operator.details.is_empty());
    described.map(|(id, operator)| format!("{id:>3} - {}", operator.details.join(", "))).collect()
}

pub fn grid<const N: usize>(headings: [&str; N], rows: Vec<[String; N]>) -> Vec<String> {
    let headings = headings.map(str::to_owned);
    let width = |cell: &String| textwrap::core::display_width(cell);
    let widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| width(&row[at])).fold(width(&headings[at]), usize::max));
    let line = |row: &[String; N]| {
        let mut cells = row.iter().zip(widths).map(|(cell, full)| cell.clone() + &" ".repeat(full - width(cell)));
        format!("|{}|", cells.join("|"))
    };
    let rule = |stroke: &str| stroke.repeat(widths.iter().sum::<usize>() + N + 1);
    [rule("="), line(&headings), rule("-")].into_iter().chain(rows.iter().map(line)).chain([rule("=")]).collect()
}
