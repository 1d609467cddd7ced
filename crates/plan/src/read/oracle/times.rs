//! How long Oracle says that a statement took, or expects it to take.

use super::monitor;
use crate::read::grid::Grid;
use crate::read::signs::{SerialTime, TimeSource};

/// A full scan costs about one unit for four blocks, which take this long to read from memory and filter.
const SECONDS_PER_COST: f64 = 1e-4;

pub fn serial_time(grid: &Grid, dop: Option<u32>) -> Option<SerialTime> {
    if let Some(seconds) = monitor::database_seconds(grid.before) {
        return SerialTime::new(seconds, 1, TimeSource::Actual);
    }
    let (root, dop) = (grid.root()?, dop?);
    if let Some(seconds) = grid.cell(root, "A-TIME").and_then(|cell| clock_seconds(&cell)) {
        return SerialTime::new(seconds, dop, TimeSource::Actual);
    }
    // A cursor's plan leaves the first row's estimate empty. Each is rounded up, so one second says nothing.
    let estimates =
        grid.rows.iter().filter_map(|row| clock_seconds(&grid.cell(row, "TIME").or(grid.cell(row, "E-TIME"))?));
    if let Some(seconds) = estimates.reduce(f64::max).filter(|seconds| *seconds > 1.0) {
        return SerialTime::new(seconds, dop, TimeSource::Estimate);
    }
    let costs = grid.rows.iter().filter_map(|row| grid.number(row, "COST(%CPU)").or(grid.number(row, "COST")));
    SerialTime::new(costs.reduce(f64::max)? * SECONDS_PER_COST, dop, TimeSource::Cost)
}

fn clock_seconds(cell: &str) -> Option<f64> {
    let parts = regex!(r"^(\d+):(\d\d):(\d\d(?:\.\d+)?)$").captures(cell)?;
    (1..=3).try_fold(0.0, |seconds, part| Some(seconds * 60.0 + parts[part].parse::<f64>().ok()?))
}
