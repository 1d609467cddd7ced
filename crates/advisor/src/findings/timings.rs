//! What a table of timings shows.

use serde::{Deserialize, Serialize};

use super::{Code, Figures, Finding};
use crate::fit::{Axis, Origin};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FromTimings {
    /// The file says so of itself.
    NotMeasured {
        origin: Origin,
    },
    Unfinished {
        axis: Axis,
        dops: Vec<u32>,
    },
    BestIsHighest {
        highest: u32,
    },
    BestIsLowest {
        lowest: u32,
    },
    PoorFit {
        axis: Axis,
        error: f64,
    },
    Superlinear {
        axis: Axis,
        from: u32,
        to: u32,
        gain: f64,
    },
    AboveCores {
        dop: u32,
        cores: u32,
    },
}

impl FromTimings {
    pub fn code(&self) -> Code {
        match self {
            Self::NotMeasured { .. } => Code::Projected,
            Self::Unfinished { .. } => Code::Timeout,
            Self::BestIsHighest { .. } => Code::RangeTooLow,
            Self::BestIsLowest { .. } => Code::RangeTooHigh,
            Self::PoorFit { .. } => Code::PoorFit,
            Self::Superlinear { .. } => Code::Superlinear,
            Self::AboveCores { .. } => Code::AboveCores,
        }
    }
}

impl From<FromTimings> for Finding {
    fn from(figures: FromTimings) -> Self {
        Figures::Timings(figures).into()
    }
}
