//! A server's costs, for a terminal, a program and their file.

use std::path::Path;

use anyhow::Result;
use pxtune_advisor::model::{CheckedPoint, Costs};

use super::terminal::{join, paragraph, table};
use super::{files, words};

pub fn save_costs(costs: &Costs, path: &Path) -> Result<()> {
    files::write(path.into(), &(serde_json::to_string_pretty(costs)? + "\n")).map(drop)
}

/// The file's fields, and each point that was timed.
pub fn costs_json(costs: &Costs, points: &[CheckedPoint]) -> Result<String> {
    let mut json = serde_json::to_value(costs)?;
    json["points"] = serde_json::to_value(points)?;
    Ok(serde_json::to_string_pretty(&json)?)
}

pub fn costs_text(costs: &Costs, points: &[CheckedPoint]) -> String {
    let kinds =
        costs.microseconds.iter().map(|(kind, each)| vec![kind.to_string().replace('_', " "), words::number(*each)]);
    let checks = points.iter().filter(|point| point.left_out_of_fit).map(|point| {
        vec![
            point.statement.clone(),
            point.dop.to_string(),
            words::seconds(point.measured_seconds),
            words::seconds(point.modelled_seconds),
            words::change(point.modelled_seconds / point.measured_seconds - 1.0),
        ]
    });
    let writes = if costs.cores == 1 {
        "One core cannot show what part of a write does not scale, so none is assumed.".into()
    } else {
        format!("Of a parallel write, {} does not scale.", words::percent(costs.serial_write_share))
    };
    join([
        paragraph(&format!("Costs of {}, measured on {}.", costs.server, words::count(costs.cores, "core"))),
        table(&["Work", "Microseconds each"], kinds),
        paragraph(&format!("{writes} A cost of 0 is one that the timings could not tell from the others.")),
        table(&["Left out of the fit", "DOP", "Measured", "Modelled", "Error"], checks),
        paragraph(&format!(
            "On the {} left out of the fit, the median error is {} in time and {} in speed-up.",
            words::count(costs.error.statements, "statement"),
            words::percent(costs.error.time),
            words::percent(costs.error.speed_up),
        )),
    ])
}
