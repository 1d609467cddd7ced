//! A table with a column of DOPs, and a row for each run or for each DOP.

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;
use pxtune_advisor::fit::{Axis, Origin};

use super::cells::{self, parse_count, parse_value};
use super::columns::{self, Values};
use super::{ListedRun, Listing, Selection, curves, left_out_warning, read_result};
use crate::input::table::{Row, Table, is_null};

/// Figures that vary by less than this factor are taken to be the same.
const STEADY: f64 = 1.25;

/// What each column is for.
pub struct ColumnRoles {
    /// Empty if the table has no header.
    pub names: Vec<String>,
    pub dop: usize,
    pub values: Vec<usize>,
}

pub fn read(table: &mut Table, rows: Vec<Row>, selection: &Selection) -> Result<Listing> {
    let mut warnings = Vec::new();
    let source = table.name.clone();
    let mut roles = match &table.header {
        Some(header) => ColumnRoles::of(header, selection).with_context(|| format!("{source}:{}", header.line))?,
        None => {
            ensure!(table.width > 0, "{source} holds no timings");
            ensure!(table.width == 2, "{source} has no header that names its columns, such as dop,seconds");
            warnings.push(format!("{source} has no header: its columns are taken to be the DOP and the seconds"));
            ColumnRoles { names: Vec::new(), dop: 0, values: vec![1] }
        }
    };
    table.number_columns = roles.values.clone();
    let rows = curves::select(table, &roles, rows, selection.only.as_deref())?;
    if selection.value_column.is_none() {
        warnings.extend(roles.weigh_throughput(table, &rows));
        table.number_columns = roles.values.clone();
    }
    let (axis, holds) = (columns::axis_of(roles.name(roles.dop)), roles.holds());
    if axis == Axis::Dop
        && matches!(holds, Values::Latency(_))
        && roles.name(roles.dop).to_lowercase().contains("thread")
    {
        warnings.push(
            "the latency is taken as the time of one job; if each thread is a client, name that column \"clients\""
                .into(),
        );
    }

    let (mut runs, mut left_out) = (Vec::new(), Vec::new());
    let status_column =
        roles.names.iter().position(|name| ["status", "result", "outcome"].contains(&name.to_lowercase().as_str()));
    for row in &rows {
        let at_row = |cause: String| anyhow!("{source}:{}: {cause}", row.line);
        let own_columns = roles.values.iter().copied().take_while(|column| *column < row.width());
        let filled = own_columns.filter(|column| !is_null(row.cell(*column))).collect_vec();
        // A remark may mention a timeout that did not strike, so it counts only in place of a result.
        let has_failed = status_column.is_some_and(|column| cells::says_failed(row.cell(column)))
            || (filled.is_empty() && row.cells().any(cells::says_failed));
        let count = parse_count(table, roles.dop, row.cell(roles.dop));
        if (filled.is_empty() && !has_failed) || (count.is_err() && row.cells().any(cells::is_summary)) {
            left_out.push(row.line);
            continue;
        }
        if row.used_width() > table.width {
            return Err(at_row("the row has more cells than the header; is a decimal comma left unquoted?".into()));
        }
        let (line, count) = (row.line, count.map_err(at_row)?);
        if has_failed {
            runs.push(ListedRun { line, count, value: None });
            continue;
        }
        for column in filled {
            runs.push(ListedRun {
                line,
                count,
                value: read_result(table, column, row.cell(column), holds).map_err(at_row)?,
            });
        }
    }
    warnings.extend(curves::ensure_one(&source, &roles, &rows, &runs)?);
    warnings.extend(left_out_warning(&source, "line", &left_out));
    let origin = if roles.name(roles.values[0]) == "measured_seconds" { Origin::Measured } else { origin(&rows) };
    Ok(Listing { axis, count_name: roles.name(roles.dop).to_owned(), holds, origin, runs, warnings })
}

/// What a cell of a sweep's samples.csv says of its row.
pub fn basis(cell: &str) -> Option<Origin> {
    let known = [("measured", Origin::Measured), ("projected", Origin::Projected), ("modelled", Origin::Modelled)];
    known.into_iter().find(|(word, _)| cell.eq_ignore_ascii_case(word)).map(|(_, origin)| origin)
}

fn origin(rows: &[Row]) -> Origin {
    match rows.iter().filter_map(|row| row.cells().find_map(basis)).all_equal_value() {
        Ok(origin) => origin,
        Err(None) => Origin::Measured,
        Err(Some(_)) => Origin::Mixed,
    }
}

impl ColumnRoles {
    fn of(header: &Row, selection: &Selection) -> Result<Self> {
        let names = header.cells().map(|name| name.trim_matches(['*', '`'])).collect_vec();
        let named = |wanted: &String| {
            let found = names.iter().position(|name| name.eq_ignore_ascii_case(wanted));
            found.ok_or_else(|| {
                anyhow!(
                    "there is no column {wanted:?}, only {}",
                    names.iter().filter(|name| !name.is_empty()).join(", ")
                )
            })
        };
        let dop = selection.dop_column.as_ref().map_or_else(|| columns::find_axis(&names), named)?;
        let values = match &selection.value_column {
            Some(wanted) => vec![named(wanted)?],
            None => columns::find_values(&names, dop)?,
        };
        Ok(Self { names: names.into_iter().map(String::from).collect(), dop, values })
    }

    fn name(&self, column: usize) -> &str {
        self.names.get(column).map_or("", String::as_str)
    }

    fn holds(&self) -> Values {
        columns::values_of(self.name(self.values[0]))
    }

    pub fn is_figure(&self, column: usize) -> bool {
        column == self.dop || self.values.contains(&column)
    }

    /// The time of a fixed job is the inverse of its throughput. A time that is not is a request's, or the length of
    /// the test, and then the throughput is read instead. Returns a warning if the two disagree.
    fn weigh_throughput(&mut self, table: &Table, rows: &[Row]) -> Option<String> {
        let (time, holds) = (self.values[0], self.holds());
        let throughput = columns::find_throughput(&self.names.iter().map(String::as_str).collect_vec())?;
        let both = rows.iter().filter_map(|row| {
            let amount = |column, holds| Some(parse_value(table, column, row.cell(column), holds).ok()?.amount);
            amount(time, holds).zip(amount(throughput, Values::Throughput))
        });
        let (seconds, work): (Vec<f64>, Vec<f64>) = both.map(|(seconds, rate)| (seconds, seconds * rate)).unzip();
        let is_steady =
            |figures: &[f64]| figures.iter().minmax().into_option().is_none_or(|(low, high)| *high < low * STEADY);
        if holds == Values::Throughput || is_steady(&work) {
            return None;
        }
        let (mut read, mut other) = (time, throughput);
        if is_steady(&seconds) || columns::counts_requests(self.name(throughput)) {
            (read, other, self.values) = (throughput, time, vec![throughput]);
        }
        Some(format!(
            "{:?} is read, and {:?} does not agree with it; choose with --column",
            self.name(read),
            self.name(other)
        ))
    }
}
