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

/// How timings came about. They count as measured unless their file says otherwise, as a sweep's samples.csv may.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Measured,
    Projected,
    Modelled,
    /// The rows differ in that.
    Mixed,
}

#[derive(Debug)]
pub struct Timings {
    pub source: String,
    pub axis: Axis,
    pub measure: Measure,
    /// Not empty, and every value is above zero.
    pub samples: BTreeMap<u32, Vec<f64>>,
    /// The DOPs at which a run timed out or failed, with the samples of their other runs. None is in `samples`.
    pub unfinished: BTreeMap<u32, Vec<f64>>,
    pub origin: Origin,
    /// The file's name for its counts, if they leave out a leader and so are one less than the DOPs.
    pub workers_column: Option<String>,
    /// What was assumed or left out.
    pub warnings: Vec<String>,
}
