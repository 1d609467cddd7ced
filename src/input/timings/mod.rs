//! Timings at several DOPs, from a table that any tool or spreadsheet saved.

mod columns;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;
use pxtune_advisor::fit::{Axis, Measure, Timings};

use super::table::{Row, Table, is_null};
use columns::Values;

pub const MAX_BYTES: u64 = 16 << 20;
const MAX_DOP: f64 = 1e6;
const MAX_DISTINCT_DOPS: usize = 1000;
const VALUE_RANGE: std::ops::RangeInclusive<f64> = 1e-12..=1e12;

/// What the user has settled.
#[derive(Debug, Default)]
pub struct Selection {
    pub dop_column: Option<String>,
    pub value_column: Option<String>,
    /// The statement to read, where the file holds several.
    pub only: Option<String>,
}

struct Layout {
    axis: Axis,
    dop: usize,
    values: Vec<usize>,
    holds: Values,
    /// The columns that may tell one statement from another, with their names.
    labels: Vec<(usize, String)>,
}

pub fn read(source: &str, text: String, selection: &Selection) -> Result<Timings> {
    let chosen = [&selection.dop_column, &selection.value_column];
    let is_chosen = |name: &str| chosen.iter().copied().flatten().any(|own| own.eq_ignore_ascii_case(name));
    let mut table = Table::new(source, text, &|name| columns::is_known(name) || is_chosen(name))?;
    let mut warnings = Vec::new();
    let layout = match &table.header {
        Some(header) => Layout::of(header, selection).with_context(|| format!("{source}:{}", header.line))?,
        None => {
            ensure!(table.width > 0, "{source} holds no timings");
            ensure!(table.width == 2, "{source} has no header that names its columns, such as dop,seconds");
            warnings.push(format!("{source} has no header: its columns are taken to be the DOP and the seconds"));
            Layout { axis: Axis::Dop, dop: 0, values: vec![1], holds: Values::Time(None), labels: Vec::new() }
        }
    };
    table.number_columns = layout.values.clone();
    let rows = rows_of_one_statement(&table, &layout, selection.only.as_deref())?;
    let per_request = layout.axis == Axis::Load && matches!(layout.holds, Values::Latency(_));
    let samples = read_samples(&table, &layout, &rows, per_request, &mut warnings)?;
    ensure!(!samples.is_empty(), "{source} holds no timings");
    ensure!(samples.len() <= MAX_DISTINCT_DOPS, "{source} holds more than {MAX_DISTINCT_DOPS} DOPs, the limit");
    if per_request {
        warnings.push("throughput is taken as the load divided by the latency, which assumes no think time".into());
    }
    Ok(Timings {
        source: source.to_owned(),
        axis: layout.axis,
        measure: if per_request || layout.holds == Values::Throughput { Measure::Throughput } else { Measure::Seconds },
        samples,
        projected: selection.value_column.as_deref() != Some("measured_seconds")
            && rows.iter().any(|row| row.cells().any(|cell| cell == "projected")),
        warnings,
    })
}

impl Layout {
    fn of(header: &Row, selection: &Selection) -> Result<Self> {
        let names = header.cells().collect_vec();
        let named = |wanted: &String| {
            let found = names.iter().position(|name| name.eq_ignore_ascii_case(wanted));
            found.ok_or_else(|| anyhow!("there is no column {wanted:?}, only {}", names.join(", ")))
        };
        let dop = selection.dop_column.as_ref().map_or_else(|| columns::find_axis(&names), named)?;
        let values = match &selection.value_column {
            Some(wanted) => vec![named(wanted)?],
            None => columns::find_values(&names, dop)?,
        };
        let others = names.iter().enumerate().filter(|(column, _)| *column != dop && !values.contains(column));
        let labels =
            others.filter(|(_, name)| columns::is_label(name)).map(|(column, name)| (column, name.to_string()));
        let (axis, holds) = (columns::axis_of(names[dop]), columns::values_of(names[values[0]]));
        Ok(Self { axis, dop, holds, labels: labels.collect(), values })
    }
}

/// Timings of different statements would pass for noisy repeats of one.
fn rows_of_one_statement(table: &Table, layout: &Layout, only: Option<&str>) -> Result<Vec<Row>> {
    let mut rows: Vec<Row> = table.rows().try_collect()?;
    let repeats_header = |row: &Row| table.header.as_ref().is_some_and(|header| header.cells().eq(row.cells()));
    rows.retain(|row| !row.cell(0).starts_with('#') && !repeats_header(row));
    if let Some(only) = only {
        // A label may be a number, which a column of figures may hold too.
        let is_figure = |column: &usize| *column == layout.dop || layout.values.contains(column);
        let columns = layout.labels.iter().map(|(column, _)| *column).chain((0..table.width).filter(|c| !is_figure(c)));
        for wanted in only.split(',').map(str::trim) {
            let has_label = |row: &Row, column: usize| row.cell(column).eq_ignore_ascii_case(wanted);
            let column = columns.clone().find(|column| rows.iter().any(|row| has_label(row, *column)));
            rows.retain(|row| column.is_some_and(|column| has_label(row, column)));
            ensure!(!rows.is_empty(), "{}: no row is labelled {wanted:?}", table.name);
        }
    }
    for (column, name) in &layout.labels {
        let mut dops_by_label = BTreeMap::<String, BTreeSet<&str>>::new();
        for row in rows.iter().filter(|row| !row.cell(*column).is_empty()) {
            dops_by_label.entry(row.cell(*column).to_lowercase()).or_default().insert(row.cell(layout.dop));
        }
        let curves = dops_by_label.iter().filter(|(_, dops)| dops.len() > 1).map(|(label, _)| label).collect_vec();
        if let [one, other, ..] = curves[..] {
            bail!(
                "{}: the column {name:?} tells {} curves apart, such as {one:?} and {other:?}; choose one with --only",
                table.name,
                curves.len()
            );
        }
    }
    Ok(rows)
}

fn read_samples(
    table: &Table,
    layout: &Layout,
    rows: &[Row],
    per_request: bool,
    warnings: &mut Vec<String>,
) -> Result<BTreeMap<u32, Vec<f64>>> {
    let mut samples = BTreeMap::<u32, Vec<f64>>::new();
    let mut left_out = Vec::new();
    let mut units_given = BTreeSet::new();
    for row in rows {
        let at_row = |cause: String| anyhow!("{}:{}: {cause}", table.name, row.line);
        let cells = layout.values.iter().map(|column| (*column, row.cell(*column)));
        let cells = cells.filter(|(_, cell)| !is_null(cell)).collect_vec();
        if cells.is_empty() || row.cells().any(is_summary) && parse_dop(table, layout.dop, row).is_err() {
            left_out.push(row.line);
            continue;
        }
        if row.used_width() > table.width {
            return Err(at_row("the row has more cells than the header; is a decimal comma left unquoted?".into()));
        }
        let dop = parse_dop(table, layout.dop, row).map_err(at_row)?;
        for (column, cell) in cells {
            let (value, has_unit) = parse_value(table, column, cell, layout.holds).map_err(at_row)?;
            units_given.insert(has_unit);
            if units_given.len() > 1 {
                return Err(at_row("some times have a unit and some have none; give one in the header".into()));
            }
            if !VALUE_RANGE.contains(&value) {
                return Err(at_row(format!("{cell:?} is no possible timing: it must be above zero and below 1e12")));
            }
            samples.entry(dop).or_default().push(if per_request { f64::from(dop) / value } else { value });
        }
    }
    if !left_out.is_empty() {
        let more = if left_out.len() > 5 { ", ..." } else { "" };
        let lines = left_out.iter().take(5).join(", ");
        warnings.push(format!("{}: left out, as holding no timing: line {lines}{more}", table.name));
    }
    Ok(samples)
}

/// The label of a row that a spreadsheet adds below the data.
fn is_summary(cell: &str) -> bool {
    let label = cell.trim_end_matches(':').to_lowercase();
    ["total", "totals", "grand total", "sum", "average", "avg", "mean", "median", "min", "max"]
        .contains(&label.as_str())
}

fn parse_number(table: &Table, column: usize, cell: &str) -> Result<f64, String> {
    table.number(column, cell)?.parse().map_err(|_| format!("{cell:?} is not a number"))
}

fn parse_dop(table: &Table, column: usize, row: &Row) -> Result<u32, String> {
    let cell = row.cell(column);
    if cell.eq_ignore_ascii_case("serial") {
        return Ok(1);
    }
    match parse_number(table, column, cell).map_err(|cause| format!("the DOP {cause}"))? {
        0.0 => Err("a DOP of 0 means serial to some engines and unlimited to others; count the threads that ran, \
                    which for PostgreSQL is the workers plus 1"
            .into()),
        dop if dop.fract() == 0.0 && (1.0..=MAX_DOP).contains(&dop) => Ok(dop as u32),
        _ => Err(format!("the DOP {cell:?} is not a whole number from 1 to {MAX_DOP}")),
    }
}

/// Seconds or throughput, and whether its unit is known from the cell or the header.
fn parse_value(table: &Table, column: usize, cell: &str, holds: Values) -> Result<(f64, bool), String> {
    let (Values::Time(header_unit) | Values::Latency(header_unit)) = holds else {
        return Ok((parse_number(table, column, cell.trim_end_matches(['x', '×']))?, true));
    };
    if let Some((larger, seconds)) = cell.rsplit_once(':') {
        let sixties = larger.split(':').map(|part| part.parse::<u32>().ok().map(f64::from));
        let minutes = sixties.collect::<Option<Vec<f64>>>().filter(|parts| parts.len() <= 2);
        let seconds = seconds.replace(',', ".").parse::<f64>().ok().filter(|seconds| (0.0..60.0).contains(seconds));
        let (minutes, seconds) =
            minutes.zip(seconds).ok_or_else(|| format!("{cell:?} is not a time such as 01:02:03.5"))?;
        return Ok((minutes.iter().fold(0.0, |sum, part| (sum + part) * 60.0) + seconds, true));
    }
    let number = cell.trim_end_matches(char::is_alphabetic);
    if number.len() == cell.len() {
        return Ok((parse_number(table, column, cell)? * header_unit.unwrap_or(1.0), header_unit.is_some()));
    }
    match (parse_number(table, column, number.trim_end()), columns::unit_seconds(&cell[number.len()..].to_lowercase()))
    {
        (Ok(number), Some(unit)) => Ok((number * unit, true)),
        (Err(cause), Some(_)) if !number.contains(char::is_alphabetic) => Err(cause),
        // Several units, as in `1m30.5s`.
        _ => match humantime::parse_duration(&cell.to_lowercase()) {
            Ok(duration) => Ok((duration.as_secs_f64(), true)),
            Err(_) => Err(format!("{cell:?} is not a time; leave the cell empty if the run failed")),
        },
    }
}
