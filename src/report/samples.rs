//! samples.csv: one row for each timed run.

use anyhow::Result;
use serde::Serialize;

use pxtune_advisor::record::{Basis, Run};
use pxtune_plan::Shape;

const HEADER: [&str; 9] =
    ["statement", "shape", "dop", "workers", "run", "seconds", "measured_seconds", "basis", "cores"];

#[derive(Serialize)]
struct Sample<'a> {
    statement: &'a str,
    shape: Option<Shape>,
    dop: u32,
    workers: u32,
    run: usize,
    seconds: f64,
    measured_seconds: Option<f64>,
    basis: Basis,
    cores: u32,
}

pub fn csv(run: &Run) -> Result<String> {
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
    writer.write_record(HEADER)?;
    for statement in &run.statements {
        let name = as_text(&statement.name);
        for point in &statement.points {
            for (index, &seconds) in point.samples.iter().enumerate() {
                writer.serialize(Sample {
                    statement: &name,
                    shape: statement.shape,
                    dop: point.dop,
                    workers: point.workers,
                    run: index + 1,
                    seconds,
                    measured_seconds: point.measured_samples.get(index).copied(),
                    basis: run.basis_of(statement),
                    cores: run.cores,
                })?;
            }
        }
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// Keeps a spreadsheet from running the text as a formula.
fn as_text(text: &str) -> String {
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}") } else { text.to_string() }
}
