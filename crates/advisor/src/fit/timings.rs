//! Timings at several DOPs, taken anywhere.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// What was varied.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Axis {
    Dop,
    Load,
}

impl fmt::Display for Axis {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(if *self == Self::Dop { "DOP" } else { "load" })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    Seconds,
    Throughput,
}

#[derive(Debug)]
pub struct Timings {
    pub source: String,
    pub axis: Axis,
    pub measure: Measure,
    /// Not empty, and every value is above zero.
    pub samples: BTreeMap<u32, Vec<f64>>,
    /// The file is a sweep's samples.csv, and says so of itself.
    pub projected: bool,
    /// What was assumed or left out.
    pub warnings: Vec<String>,
}
