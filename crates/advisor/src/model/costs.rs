//! costs.json: what one server pays for each kind of work.
//!
//! Saved files must open in every later release: add fields with a default, and rename nothing.

use std::collections::BTreeMap;

use pxtune_plan::tally::WorkKind;
use serde::{Deserialize, Serialize};

pub const COSTS_FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Costs {
    pub format: u32,
    /// The server's version.
    pub server: String,
    /// Those that it was calibrated on.
    pub cores: u32,
    /// RFC 3339.
    pub calibrated: String,
    /// What one statement's hash tables may hold before they spill to disk, where the server tells.
    pub work_area_bytes: Option<u64>,
    /// For one unit of each kind of work.
    pub microseconds: BTreeMap<WorkKind, f64>,
    /// The part of a parallel write that more workers do not speed up.
    pub serial_write_share: f64,
    pub error: ModelError,
}

/// The median size of the model's errors, as fractions, on statements that were left out of the fit.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ModelError {
    pub time: f64,
    /// Of the ratio between two DOPs' times.
    pub speed_up: f64,
    pub statements: u32,
}

/// The costs in the form that they are computed with.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Prices {
    /// Seconds, by `WorkKind::PRICED`.
    pub each: [f64; WorkKind::PRICED.len()],
    pub serial_write_share: f64,
}

impl Prices {
    pub fn of(&self, kind: WorkKind) -> f64 {
        self.each.get(kind as usize).copied().unwrap_or(0.0)
    }
}

impl Costs {
    pub fn prices(&self) -> Prices {
        let each =
            WorkKind::PRICED.map(|kind| self.microseconds.get(&kind).map_or(0.0, |microseconds| microseconds / 1e6));
        Prices { each, serial_write_share: self.serial_write_share }
    }

    /// The first field whose value makes no sense, by its name in the file.
    pub fn unusable_field(&self) -> Option<String> {
        let is_cost = |value: f64| (0.0..=1e9).contains(&value);
        let missing = WorkKind::PRICED.iter().find(|kind| !self.microseconds.get(kind).copied().is_some_and(is_cost));
        let others = [
            // No statement may take no time at all.
            ("microseconds.statement", self.prices().of(WorkKind::Statement) > 0.0),
            ("serial_write_share", (0.0..=1.0).contains(&self.serial_write_share)),
            ("error", [self.error.time, self.error.speed_up].iter().all(|error| (0.0..=100.0).contains(error))),
        ];
        let other = others.into_iter().find(|(_, is_usable)| !is_usable).map(|(name, _)| name.into());
        missing.map(|kind| format!("microseconds.{kind}")).or(other)
    }
}

impl ModelError {
    /// The median size of a normal error is this share of its standard deviation.
    const MEDIAN_SIZE: f64 = 0.675;

    /// Of the logarithm of a time.
    pub fn time_variance(&self) -> f64 {
        (self.time.ln_1p() / Self::MEDIAN_SIZE).powi(2)
    }

    /// Of one DOP's logarithm in a comparison with its neighbour. The error was seen across a doubling of the DOP;
    /// neighbours are about half as far apart, and each has half of the variance.
    pub fn comparison_variance(&self) -> f64 {
        (self.speed_up.ln_1p() / Self::MEDIAN_SIZE / 2.0).powi(2) / 2.0
    }
}
