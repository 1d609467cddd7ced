//! Timings at several DOPs, from a table that any tool or spreadsheet saved.
//!
//! A table has a row for each run (`by_rows`) or a column for each DOP (`by_columns`). Either gives a `Listing`.

mod by_columns;
mod by_rows;
mod cells;
mod chinese;
mod columns;
mod curves;
mod tools;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use pxtune_advisor::fit::{Axis, Measure, Origin, Timings};

use super::table::{Row, Table};
use cells::{CellValue, Count};
use columns::Values;

pub const MAX_BYTES: u64 = 16 << 20;
const MAX_DISTINCT_DOPS: usize = 1000;
const MAX_COLUMNS: usize = 2 * MAX_DISTINCT_DOPS;

/// What the user has settled.
#[derive(Debug, Default)]
pub struct Selection {
    pub dop_column: Option<String>,
    pub value_column: Option<String>,
    /// The labels of the curve to read, where the file holds several.
    pub only: Option<String>,
    /// The file counts workers, and a leader worked beside them.
    pub plus_leader: bool,
}

/// The runs of one curve, as the table gives them.
struct Listing {
    axis: Axis,
    /// What the table calls the counts.
    count_name: String,
    holds: Values,
    origin: Origin,
    runs: Vec<ListedRun>,
    warnings: Vec<String>,
}

struct ListedRun {
    line: usize,
    count: Count,
    /// `None` if the run did not finish.
    value: Option<CellValue>,
}

pub fn read(source: &str, text: String, selection: &Selection) -> Result<Timings> {
    let text = tools::as_table(source, text)?;
    let chosen = [&selection.dop_column, &selection.value_column];
    let is_chosen = |name: &str| chosen.iter().copied().flatten().any(|own| own.eq_ignore_ascii_case(name));
    let is_column = |name: &str| columns::is_known(name) || is_chosen(name) || cells::heading_count(name).is_some();
    let mut table = Table::new(source, text, &is_column)?;
    ensure!(table.width <= MAX_COLUMNS, "{source} has more than {MAX_COLUMNS} columns, the limit");
    let mut rows: Vec<Row> = table.rows().try_collect()?;
    let repeats_header = |row: &Row| table.header.as_ref().is_some_and(|header| header.cells().eq(row.cells()));
    rows.retain(|row| !cells::is_comment(row.cell(0)) && !cells::is_rule(row) && !repeats_header(row));
    let listing = match by_columns::Headings::find(&table, &rows).filter(|_| selection.dop_column.is_none()) {
        Some(headings) => by_columns::read(&mut table, &headings, rows, selection)?,
        None => by_rows::read(&mut table, rows, selection)?,
    };
    into_timings(source, listing, selection)
}

fn into_timings(source: &str, listing: Listing, selection: &Selection) -> Result<Timings> {
    let Listing { axis, count_name, holds, origin, runs, mut warnings } = listing;
    // Zero threads or a DOP of zero may mean "no limit", but zero workers leaves the work to their leader.
    let starts_at_zero = columns::counts_workers(&count_name) && runs.iter().any(|run| run.count == Count::Of(0));
    let adds_leader = selection.plus_leader || starts_at_zero || columns::counts_postgresql_workers(&count_name);
    if adds_leader && !selection.plus_leader {
        warnings.push(format!(
            "{count_name:?} is taken to count workers beside a leader, as in PostgreSQL: the DOP is one more"
        ));
    }
    let per_request = axis == Axis::Load && matches!(holds, Values::Latency(_));
    if per_request {
        warnings.push("throughput is taken as the load divided by the latency, which assumes no think time".into());
    }

    let mut samples = BTreeMap::<u32, Vec<f64>>::new();
    let mut unfinished_dops = BTreeSet::new();
    let first_has_unit = runs.iter().find_map(|run| run.value).is_some_and(|value| value.has_unit);
    for ListedRun { line, count, value } in runs {
        let dop = match count {
            Count::Serial => 1,
            Count::Of(workers) if adds_leader => workers + 1,
            Count::Of(0) => bail!(
                "{source}:{line}: a DOP of 0 means serial to some engines and unlimited to others; count the threads \
                 that ran, or give --plus-leader if these are workers beside a leader, as in PostgreSQL"
            ),
            Count::Of(dop) => dop,
        };
        let Some(CellValue { amount, has_unit }) = value else {
            unfinished_dops.insert(dop);
            continue;
        };
        ensure!(
            has_unit == first_has_unit,
            "{source}:{line}: some times have a unit and some have none; give one in the header"
        );
        samples.entry(dop).or_default().push(if per_request { f64::from(dop) / amount } else { amount });
    }
    let unfinished: BTreeMap<_, _> =
        unfinished_dops.into_iter().map(|dop| (dop, samples.remove(&dop).unwrap_or_default())).collect();
    ensure!(!samples.is_empty() || unfinished.is_empty(), "{source}: at every {axis}, a run did not finish");
    ensure!(!samples.is_empty(), "{source} holds no timings");
    ensure!(
        samples.len() + unfinished.len() <= MAX_DISTINCT_DOPS,
        "{source} holds more than {MAX_DISTINCT_DOPS} DOPs, the limit"
    );
    if curves::repeats_fall_apart(&samples) {
        warnings.push(format!(
            "{source}: the repeats fall into groups that are far apart; if they time different things, label them in a \
             column and choose one with --only"
        ));
    }
    Ok(Timings {
        source: source.to_owned(),
        axis,
        measure: if per_request || holds == Values::Throughput { Measure::Throughput } else { Measure::Seconds },
        samples,
        unfinished,
        origin,
        workers_column: adds_leader.then_some(count_name),
        warnings,
    })
}

/// `None` if the cell says that the run did not finish.
fn read_result(table: &Table, column: usize, cell: &str, holds: Values) -> Result<Option<CellValue>, String> {
    if cells::says_unfinished(cell) { Ok(None) } else { cells::parse_value(table, column, cell, holds).map(Some) }
}

fn left_out_warning(source: &str, what: &str, lines: &[usize]) -> Option<String> {
    let more = if lines.len() > 5 { ", ..." } else { "" };
    (!lines.is_empty()).then(|| {
        format!(
            "{source}: left out, as holding no timing: {what} {}{more}; write \"timeout\" for a run that did not finish",
            lines.iter().take(5).join(", ")
        )
    })
}
