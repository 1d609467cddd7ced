//! A table with a column for each DOP, and a row for each statement, repeat or kind of figure.

use anyhow::{Result, anyhow, bail, ensure};
use itertools::Itertools;
use pxtune_advisor::fit::{Axis, Origin};

use super::cells::{self, Count, heading_count};
use super::columns::{self, Values};
use super::{ListedRun, Listing, Selection, left_out_warning, read_result};
use crate::input::table::{Row, Table, is_null};

const MOST_TITLE_ROWS: usize = 30;

/// The row that holds the DOPs.
pub struct Headings {
    row: Row,
    counts: Vec<(usize, Count)>,
}

impl Headings {
    pub fn find(table: &Table, rows: &[Row]) -> Option<Self> {
        match &table.header {
            Some(header) => Self::with_words(header),
            None => rows.iter().take(MOST_TITLE_ROWS).tuple_windows().find_map(|(row, next)| Self::bare(row, next)),
        }
    }

    /// Such as `query, 1 worker, 2 workers`.
    fn with_words(row: &Row) -> Option<Self> {
        let headings = row.cells().enumerate().filter(|(_, heading)| !columns::is_speedup(heading));
        let counts = headings.filter_map(|(column, heading)| Some((column, heading_count(heading)?))).collect_vec();
        // In `dop, seconds, worker 1, worker 2` the numbers are those of single workers.
        let others = row.cells().filter(|heading| heading_count(heading).is_none()).collect_vec();
        let is_by_rows = columns::find_axis(&others).is_ok_and(|axis| columns::find_values(&others, axis).is_ok());
        (!is_by_rows && !counts.iter().map(|(_, count)| count).all_equal()).then(|| Self { row: row.clone(), counts })
    }

    /// Such as `threads, 1, 2, 4`, above a row that starts with a label.
    fn bare(row: &Row, next: &Row) -> Option<Self> {
        let whole = |(column, cell): (usize, &str)| {
            Some((column, cells::plain(cell).parse::<u32>().ok().filter(|count| *count <= 1_000_000)?))
        };
        let counts = row.cells().enumerate().filter_map(whole).collect_vec();
        let corner = counts.first()?.0.checked_sub(1)?;
        let fills_row = corner + 1 + counts.len() == row.used_width();
        let rises = counts.len() > 1 && counts.iter().tuple_windows().all(|(one, next)| one.1 < next.1);
        let name = row.cell(corner);
        let is_named = columns::is_axis(name) || ((name.is_empty() || columns::is_label(name)) && counts.len() > 2);
        let has_label = next.cell(corner).contains(char::is_alphabetic) || !name.is_empty();
        let counts = counts.into_iter().map(|(column, count)| (column, Count::Of(count))).collect();
        (fills_row && rises && is_named && has_label).then(|| Self { row: row.clone(), counts })
    }

    /// The cells before the first DOP's.
    fn labels<'r>(&self, row: &'r Row) -> impl Iterator<Item = &'r str> {
        row.cells().take(self.counts[0].0).map(|cell| cell.trim_matches(['*', '`'])).filter(|cell| !cell.is_empty())
    }

    fn label(&self, row: &Row) -> String {
        self.labels(row).join(" ")
    }
}

pub fn read(table: &mut Table, headings: &Headings, mut rows: Vec<Row>, selection: &Selection) -> Result<Listing> {
    let source = table.name.clone();
    table.number_columns = headings.counts.iter().map(|(column, _)| *column).collect();
    rows.retain(|row| row.line > headings.row.line && row.used_width() > headings.counts[0].0);
    let rows = rows_of_one_curve(&source, headings, rows, selection)?;

    let names = headings.counts.iter().map(|(column, _)| headings.row.cell(*column)).collect_vec();
    let count_name = names.iter().find(|name| columns::mentions_axis(name).is_some()).map(|name| name.to_string());
    let count_name = count_name.unwrap_or_else(|| headings.label(&headings.row));
    // What the figures are may be said in their row, above their column or in the corner.
    let says = |name: &str| Some(columns::values_of(name)).filter(|holds| *holds != Values::Time(None));
    let of_row = rows.first().map(|row| headings.label(row)).filter(|label| columns::is_known(label));
    let of_columns = names.iter().filter_map(|name| says(name)).dedup().at_most_one().map_err(|_| {
        anyhow!(
            "{source}:{}: the DOPs' columns hold different figures or units; keep one column for each DOP",
            headings.row.line
        )
    })?;
    let holds = of_row.as_deref().and_then(says).or(of_columns).or_else(|| says(&headings.label(&headings.row)));
    let holds = holds.unwrap_or(Values::Time(None));

    let (mut runs, mut left_out) = (Vec::new(), Vec::new());
    for row in &rows {
        let at_row = |cause: String| anyhow!("{source}:{}: {cause}", row.line);
        if row.used_width() > headings.row.used_width() {
            return Err(at_row("the row has more cells than the header; is a decimal comma left unquoted?".into()));
        }
        let listed_before = runs.len();
        for &(column, count) in headings.counts.iter().take_while(|(column, _)| *column < row.width()) {
            if !is_null(row.cell(column)) {
                let value = read_result(table, column, row.cell(column), holds).map_err(at_row)?;
                runs.push(ListedRun { line: row.line, count, value });
            }
        }
        if runs.len() - listed_before < headings.counts.len() {
            left_out.push(row.line);
        }
    }
    Ok(Listing {
        axis: columns::mentions_axis(&count_name).unwrap_or(Axis::Dop),
        count_name,
        holds,
        origin: Origin::Measured,
        runs,
        warnings: Vec::from_iter(left_out_warning(&source, "an empty cell in line", &left_out)),
    })
}

fn rows_of_one_curve(source: &str, headings: &Headings, mut rows: Vec<Row>, selection: &Selection) -> Result<Vec<Row>> {
    let wanted = selection.only.iter().flat_map(|only| only.split(',')).chain(selection.value_column.as_deref());
    for wanted in wanted.map(str::trim) {
        rows.retain(|row| headings.labels(row).any(|label| label.eq_ignore_ascii_case(wanted)));
        ensure!(!rows.is_empty(), "{source}: no row is labelled {wanted:?}");
    }
    let is_derived =
        |row: &Row| headings.labels(row).any(|label| cells::is_summary(label) || columns::is_speedup(label));
    if !rows.iter().all(is_derived) {
        rows.retain(|row| !is_derived(row));
    }
    let corner = headings.label(&headings.row);
    // Rows such as `TPS` and `latency` are figures of one curve, and are chosen among as columns are.
    let names = rows.iter().map(|row| headings.label(row)).collect_vec();
    let as_header = [corner.as_str()].into_iter().chain(names.iter().map(String::as_str)).collect_vec();
    if names.iter().all(|name| columns::is_result(name))
        && let Ok(chosen) = columns::find_values(&as_header, 0)
    {
        return Ok(chosen.into_iter().map(|position| rows[position - 1].clone()).collect());
    }
    let numbers_repeats = !corner.is_empty() && columns::counts_repeats(&corner);
    let labels = rows.iter().map(|row| headings.label(row)).filter(|label| !numbers_repeats && !is_repeat(label));
    if let Some((one, other)) = labels.unique().next_tuple() {
        bail!("{source}: each row is a curve of its own, such as {one:?} and {other:?}; choose one with --only");
    }
    Ok(rows)
}

/// Such as `run 2`. A bare number may be a query's.
fn is_repeat(label: &str) -> bool {
    label.is_empty() || (label.contains(char::is_alphabetic) && columns::counts_repeats(label))
}
