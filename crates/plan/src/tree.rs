//! The plan tree, and the facts that follow from it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Shape;
use super::dfo::{Dfo, Fragment};

#[derive(Debug, Clone, PartialEq)]
pub enum Role {
    Coordinator,
    /// The top of a DFO. `id` is the built-in engine's DFO number, which its work profile uses too.
    ExchangeOut {
        id: Option<usize>,
        distribution: Option<String>,
        dop: Option<u32>,
    },
    ExchangeIn,
    Scan {
        alias: String,
    },
    Join,
    JoinFilterCreate,
    Write,
    GlobalIndexWrite,
    Other,
}

impl Role {
    pub fn writes(&self) -> bool {
        matches!(self, Self::Write | Self::GlobalIndexWrite)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct PlanNode {
    pub operator: String,
    pub name: String,
    pub role: Role,
    pub children: Vec<PlanNode>,
}

/// The `plan` object of the JSON output; `None` where a plan's text does not show the fact.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PlanFacts {
    pub shape: Option<Shape>,
    pub max_dop: Option<u32>,
    pub scan_dop: Option<BTreeMap<String, Option<u32>>>,
    pub parallel_write: Option<bool>,
    pub dfos: Option<u32>,
    pub distributions: Option<Vec<String>>,
    pub concurrent_dfos: Option<u32>,
    pub peak_workers: Option<u32>,
}

impl PlanNode {
    /// The facts under OceanBase's scheduling rule. A serial plan has DOP 1, and no DFOs or workers.
    pub fn facts(&self) -> PlanFacts {
        let coordinator = Fragment::cut(self);
        let fragments = coordinator.with_descendants();
        let dfos = &fragments[1..];
        let concurrent_dfos = coordinator.peak(&|_| Some(1));
        let mut distributions: Vec<String> = dfos.iter().filter_map(|dfo| dfo.distribution.map(String::from)).collect();
        distributions.sort();
        PlanFacts {
            shape: concurrent_dfos.map(|concurrent| self.shape(concurrent)),
            max_dop: dfos.iter().try_fold(1, |highest, dfo| Some(dfo.dop?.max(highest))),
            scan_dop: Some(scan_dops(&fragments)),
            parallel_write: self.first_write_is_parallel(false),
            dfos: Some(dfos.len() as u32),
            distributions: Some(distributions),
            concurrent_dfos,
            peak_workers: coordinator.peak(&|dfo| dfo.dop),
        }
    }

    /// Producers come before their consumers. DFOs without an id of their own are numbered in that order.
    pub fn dfos(&self) -> Vec<Dfo> {
        Fragment::cut(self).describe_dfos()
    }

    /// The operators outside every DFO, which one thread runs, in the order that rows reach them.
    pub fn coordinator_operators(&self) -> Vec<&PlanNode> {
        Fragment::cut(self).operators
    }

    /// What the coordinator does, in the words of `Dfo::summary`.
    pub fn coordinator_summary(&self) -> String {
        Fragment::cut(self).summary()
    }

    fn shape(&self, concurrent_dfos: u32) -> Shape {
        let maintains_index =
            self.contains(&Role::GlobalIndexWrite) && self.first_write_is_parallel(false) == Some(true);
        Shape::of(self.contains(&Role::Join), concurrent_dfos, maintains_index)
    }

    fn contains(&self, role: &Role) -> bool {
        self.role == *role || self.children.iter().any(|child| child.contains(role))
    }

    fn first_write_is_parallel(&self, below_coordinator: bool) -> Option<bool> {
        if self.role.writes() {
            return Some(below_coordinator);
        }
        let below_coordinator = below_coordinator || self.role == Role::Coordinator;
        self.children.iter().find_map(|child| child.first_write_is_parallel(below_coordinator))
    }
}

/// A name that is scanned twice gets the higher DOP.
fn scan_dops(fragments: &[&Fragment]) -> BTreeMap<String, Option<u32>> {
    let mut dops = BTreeMap::new();
    for fragment in fragments {
        for alias in fragment.scans() {
            let known = dops.entry(alias).or_insert(fragment.dop);
            *known = known.zip(fragment.dop).map(|(one, other)| one.max(other));
        }
    }
    dops
}
