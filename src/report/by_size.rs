//! The DOPs by a statement's size, for the terminal and the page.

use itertools::Itertools;
use pxtune_advisor::record::{Run, SizeAdvice};
use pxtune_plan::Shape;

use super::terminal::{paragraph, table};

pub struct SizeTable<'r> {
    pub title: String,
    pub sizes: Vec<String>,
    /// With a cell for each size.
    pub rows: Vec<(Shape, Vec<Option<&'r SizeAdvice>>)>,
    highest_dop: u32,
}

impl SizeTable<'_> {
    /// Of the column that draws a DOP, in pixels.
    pub fn height(&self, dop: u32) -> u64 {
        1 + 56 * u64::from(dop) / u64::from(self.highest_dop.max(dop).max(1))
    }
}

/// `None` where the run has no advice by size.
pub fn size_table(run: &Run) -> Option<SizeTable<'_>> {
    let sizes = run.by_size.iter().map(|advice| advice.serial_seconds).sorted_by(f64::total_cmp).dedup().collect_vec();
    let largest = *sizes.last()?;
    let row = |shape| {
        let cell =
            |size: &f64| run.by_size.iter().find(|advice| advice.shape == shape && advice.serial_seconds == *size);
        (shape, sizes.iter().map(cell).collect())
    };
    let server = run.costs.as_ref().map_or("seekdb", |costs| &costs.server);
    Some(SizeTable {
        title: format!("Fastest / balanced DOP by a statement's time at DOP 1, modelled on {server}"),
        sizes: sizes.iter().map(|size| format!("{size} s{}", if *size == largest { " or more" } else { "" })).collect(),
        rows: run.by_size.iter().map(|advice| advice.shape).unique().map(row).collect(),
        highest_dop: run.by_size.iter().map(|advice| advice.dop).max()?,
    })
}

pub fn size_text(run: &Run) -> String {
    let Some(SizeTable { title, sizes, rows, .. }) = size_table(run) else { return String::new() };
    let header = ["Shape"].into_iter().chain(sizes.iter().map(String::as_str)).collect_vec();
    let cell =
        |advice: Option<&SizeAdvice>| advice.map_or("-".into(), |one| format!("{} / {}", one.dop, one.balanced_dop));
    let rows = rows
        .into_iter()
        .map(|(shape, cells)| [shape.to_string()].into_iter().chain(cells.into_iter().map(cell)).collect());
    format!("{}\n{}", paragraph(&format!("{title}:")), table(&header, rows))
}
