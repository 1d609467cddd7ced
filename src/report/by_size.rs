//! The table of DOPs by a statement's size, for the terminal and the page.

use itertools::Itertools;
use pxtune_advisor::record::{Run, SizeAdvice};

use super::terminal::{paragraph, table};

pub struct SizeTable {
    pub title: String,
    pub header: Vec<String>,
    /// Each starts with its shape.
    pub rows: Vec<Vec<String>>,
}

/// `None` where the run has no advice by size.
pub fn size_table(run: &Run) -> Option<SizeTable> {
    let sizes = run.by_size.iter().map(|advice| advice.serial_seconds).sorted_by(f64::total_cmp).dedup().collect_vec();
    let largest = *sizes.last()?;
    let heading = |size: &f64| format!("{size} s{}", if *size == largest { " or more" } else { "" });
    let row = |shape| {
        let cell = |size: &f64| {
            let advice = run.by_size.iter().find(|advice| advice.shape == shape && advice.serial_seconds == *size);
            advice.map_or("-".into(), |SizeAdvice { dop, balanced_dop, .. }| format!("{dop} / {balanced_dop}"))
        };
        [shape.to_string()].into_iter().chain(sizes.iter().map(cell)).collect()
    };
    let server = run.costs.as_ref().map_or("seekdb (--like oceanbase)", |costs| &costs.server);
    Some(SizeTable {
        title: format!("Fastest / balanced DOP by a statement's serial time, modelled on {server}:"),
        header: ["Shape".into()].into_iter().chain(sizes.iter().map(heading)).collect(),
        rows: run.by_size.iter().map(|advice| advice.shape).unique().map(row).collect(),
    })
}

pub fn size_text(run: &Run) -> String {
    let Some(SizeTable { title, header, rows }) = size_table(run) else { return String::new() };
    format!("{}\n{}", paragraph(&title), table(&header.iter().map(String::as_str).collect_vec(), rows.into_iter()))
}
