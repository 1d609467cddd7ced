//! Keeps the timings of different statements or settings from passing for noisy repeats of one.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::ListedRun;
use super::by_rows::{ColumnRoles, basis};
use super::cells::Count;
use super::columns;
use crate::input::table::{Row, Table, is_null};

/// Labels stand in the first columns of even a wide table.
const MOST_LABEL_COLUMNS: usize = 50;
/// Two groups of rows whose figures differ by this factor are no repeats of each other.
const DIFFERENT: f64 = 1.25;
/// Without labels, it takes a gap of this factor between repeats to suspect two curves.
const FAR_APART: f64 = 1.8;

/// Each row's label in a column. A spreadsheet's merged cell holds it in the first of its rows only.
fn labels(rows: &[Row], column: usize) -> impl Iterator<Item = &str> {
    let is_merged = rows.first().is_some_and(|first| !first.cell(column).is_empty());
    rows.iter().scan("", move |label, row| {
        if !is_merged || !row.cell(column).is_empty() {
            *label = row.cell(column).trim_matches(['*', '`']);
        }
        Some(*label)
    })
}

fn label_columns(roles: &ColumnRoles, width: usize) -> Vec<usize> {
    let others = (0..width).filter(|column| !roles.is_figure(*column)).take(MOST_LABEL_COLUMNS);
    // A label may be a number, which another column may hold too.
    others.sorted_by_key(|column| !roles.names.get(*column).is_some_and(|name| columns::is_label(name))).collect()
}

/// The rows that have each label of `only`. One may be written `COLUMN=LABEL`.
pub fn select(table: &Table, roles: &ColumnRoles, mut rows: Vec<Row>, only: Option<&str>) -> Result<Vec<Row>> {
    let columns = label_columns(roles, table.width);
    let mut is_kept = vec![true; rows.len()];
    for wanted in only.into_iter().flat_map(|only| only.split(',')).map(str::trim) {
        let named = wanted.split_once('=').and_then(|(name, label)| {
            Some((roles.names.iter().position(|own| own.eq_ignore_ascii_case(name.trim()))?, label.trim()))
        });
        let kept_by = |(column, label): (usize, &str)| {
            labels(&rows, column)
                .zip(&is_kept)
                .map(|(own, kept)| *kept && own.eq_ignore_ascii_case(label))
                .collect_vec()
        };
        let places = named.into_iter().chain(columns.iter().map(|column| (*column, wanted)));
        let kept = places.map(kept_by).find(|kept| kept.contains(&true));
        ensure!(kept.is_some(), "{}: no row is labelled {wanted:?}", table.name);
        is_kept = kept.unwrap_or_default();
    }
    let mut is_kept = is_kept.into_iter();
    rows.retain(|_| is_kept.next() == Some(true));
    Ok(rows)
}

/// One label's figures, by count.
type Curve = BTreeMap<Count, Vec<f64>>;

/// Refuses rows in which a column tells curves apart. Where those agree, and may be repeats, it returns a warning.
pub fn ensure_one(source: &str, roles: &ColumnRoles, rows: &[Row], runs: &[ListedRun]) -> Result<Option<String>> {
    let mut warning = None;
    for column in label_columns(roles, roles.names.len()) {
        let name = &roles.names[column];
        // A mixed basis has a finding of its own.
        let holds_basis = rows.iter().all(|row| basis(row.cell(column)).is_some());
        let is_word =
            |label: &str| label.contains(char::is_alphabetic) && !label.contains(char::is_numeric) && !is_null(label);
        let holds_other_figures =
            (columns::counts_repeats(name) || columns::is_result(name)) && !labels(rows, column).all(is_word);
        if holds_basis || holds_other_figures {
            continue;
        }
        let label_at: HashMap<usize, &str> = rows.iter().map(|row| row.line).zip(labels(rows, column)).collect();
        let mut curves = BTreeMap::<String, Curve>::new();
        for (run, value) in runs.iter().filter_map(|run| Some((run, run.value?))) {
            curves
                .entry(label_at[&run.line].to_lowercase())
                .or_default()
                .entry(run.count)
                .or_default()
                .push(value.amount);
        }
        curves.retain(|label, curve| curve.len() > 1 && !label.is_empty());
        let Some((one, other)) = curves.keys().next_tuple() else { continue };
        let message = format!(
            "{source}: the column {name:?} tells {} curves apart, such as {one:?} and {other:?}; choose one with --only",
            curves.len()
        );
        let message = if one.parse::<f64>().is_ok() { format!("{message} \"{name}={one}\"") } else { message };
        let spreads = spreads_at_shared_counts(curves.values());
        let mostly_differ =
            !spreads.is_empty() && 2 * spreads.iter().filter(|spread| **spread > DIFFERENT).count() >= spreads.len();
        if mostly_differ || columns::is_label(name) {
            bail!(message);
        } else if !spreads.is_empty() {
            warning = Some(format!("{message}. As they differ little, they are read as repeats"));
        }
    }
    Ok(warning)
}

/// For each count that several curves have, their highest mean over their lowest.
fn spreads_at_shared_counts<'c>(curves: impl Iterator<Item = &'c Curve>) -> Vec<f64> {
    let means = curves.flatten().map(|(count, values)| (*count, values.iter().sum::<f64>() / values.len() as f64));
    let shared = means.into_group_map().into_values().filter(|means| means.len() > 1);
    shared.filter_map(|means| means.into_iter().minmax().into_option()).map(|(low, high)| high / low).collect()
}

/// Whether the repeats of most DOPs have a wide gap in them.
pub fn repeats_fall_apart(samples: &BTreeMap<u32, Vec<f64>>) -> bool {
    let has_gap = |values: &&Vec<f64>| {
        values.iter().copied().sorted_by(f64::total_cmp).tuple_windows().any(|(low, high)| high > low * FAR_APART)
    };
    let with_gap = samples.values().filter(has_gap).count();
    with_gap > 1 && 2 * with_gap > samples.len()
}
