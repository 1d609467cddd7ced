//! Reads the costs that `--like` names.

use std::path::Path;

use anyhow::{Context, Result, bail};
use pxtune_advisor::model::{COSTS_FORMAT, Costs, Like};

use super::saved_run::{check_format, unreadable};

const MOST_BYTES: u64 = 1 << 20;
const COMPILED_IN_NAME: &str = "oceanbase";
/// A calibration of seekdb, OceanBase's single-node engine.
const COMPILED_IN: &str = include_str!("../../workloads/oceanbase-costs.json");

pub fn compiled_in() -> Like {
    Like { name: COMPILED_IN_NAME.into(), costs: parse(COMPILED_IN).expect("the compiled-in costs are valid") }
}

pub fn open(name: &str) -> Result<Like> {
    let path = Path::new(name);
    if !path.is_file() && name != "-" {
        if name.eq_ignore_ascii_case(COMPILED_IN_NAME) {
            return Ok(compiled_in());
        }
        // It is not repeated, as a URL may hold a password.
        bail!("give `{COMPILED_IN_NAME}`, or a file that `pxtune calibrate --out` wrote; there is no such file");
    }
    let text = super::read_text(path, MOST_BYTES)?;
    Ok(Like { name: name.into(), costs: parse(&text).map_err(|error| unreadable(error, name.into(), "calibrate"))? })
}

fn parse(text: &str) -> Result<Costs> {
    check_format(text.as_bytes(), COSTS_FORMAT)?;
    let costs = serde_json::from_str(text)?;
    check(&costs).map(|()| costs)
}

/// Saved runs and measurements hold costs too.
pub fn check(costs: &Costs) -> Result<()> {
    costs.unusable_field().map_or(Ok(()), |field| None.with_context(|| format!("{field} is missing or out of range")))
}
