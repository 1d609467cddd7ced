//! The four kinds of plan that the rule of thumb tells apart.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shape {
    SingleTable,
    Join,
    GlobalIndex,
    RightDeep,
}

impl Shape {
    pub(crate) fn of(joins: bool, concurrent_dfos: u32, maintains_global_index_in_parallel: bool) -> Self {
        if joins && concurrent_dfos >= 3 {
            Self::RightDeep
        } else if maintains_global_index_in_parallel {
            Self::GlobalIndex
        } else if joins {
            Self::Join
        } else {
            Self::SingleTable
        }
    }

    /// How many equally busy DFOs the rule of thumb takes to run at once.
    pub fn assumed_dfos(self) -> u32 {
        match self {
            Self::SingleTable => 1,
            Self::Join | Self::GlobalIndex => 2,
            Self::RightDeep => 3,
        }
    }

    /// The rule of thumb's starting value.
    pub fn rule_dop(self, cores: u32) -> u32 {
        share_of(cores, 1.0 / f64::from(self.assumed_dfos()))
    }

    /// The range that the rule's authors reach by tuning, scaled from their 20 cores.
    pub fn tuned_range(self, cores: u32) -> (u32, u32) {
        let (low, high) = match self {
            Self::SingleTable => (1.5, 1.5),
            Self::Join | Self::GlobalIndex => (0.75, 0.75),
            Self::RightDeep => (0.5, 0.75),
        };
        (share_of(cores, low), share_of(cores, high))
    }
}

fn share_of(cores: u32, share: f64) -> u32 {
    ((f64::from(cores) * share).round() as u32).max(1)
}

impl fmt::Display for Shape {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::SingleTable => "single-table",
            Self::Join => "join",
            Self::GlobalIndex => "global-index",
            Self::RightDeep => "right-deep",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Shape::*;

    #[test]
    fn the_rule_gives_the_known_values_on_twenty_cores() {
        let shapes = [SingleTable, Join, GlobalIndex, RightDeep];
        assert_eq!(shapes.map(|shape| shape.rule_dop(20)), [20, 10, 10, 7]);
        assert_eq!(shapes.map(|shape| shape.tuned_range(20)), [(30, 30), (15, 15), (15, 15), (10, 15)]);
        assert_eq!(shapes.map(|shape| shape.rule_dop(1)), [1, 1, 1, 1]);
    }
}
