//! What times are stated for: the cores, the clients, the size of the tables and whose costs.

use super::CannotProject;
use crate::measurements::{Conditions, StatementRuns};
use crate::model::{Costs, ModelError, Prices, WhatIf};
use crate::projection::Demand;
use crate::record::Basis;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Machinery {
    pub cores: u32,
    pub clients: u32,
    /// How times on it are known.
    pub basis: Basis,
    /// Whether there are more cores than the sweep's DOPs were chosen for, and than its highest DOP.
    pub is_beyond_the_sweep: bool,
    pub grow: f64,
    pub server: Option<ModelledServer>,
    /// The cores whose crowding the times hold already.
    pub seen_cores: u32,
    /// The cores and growth that the sweep was made for, which are what `-- today:` speaks of.
    as_swept: (u32, f64),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ModelledServer {
    pub prices: Prices,
    pub error: ModelError,
    pub work_area_bytes: Option<u64>,
}

impl From<&Costs> for ModelledServer {
    fn from(costs: &Costs) -> Self {
        Self { prices: costs.prices(), error: costs.error, work_area_bytes: costs.work_area_bytes }
    }
}

impl Machinery {
    /// As the sweep was made.
    pub fn of(conditions: &Conditions) -> Self {
        Self::stated(conditions, conditions.cores, conditions.basis, &conditions.what_if)
    }

    fn stated(conditions: &Conditions, cores: u32, basis: Basis, what_if: &WhatIf) -> Self {
        let costs = what_if.like.as_ref().map(|like| &like.costs);
        Self {
            cores,
            clients: conditions.clients,
            basis: if costs.is_some() { Basis::Modelled } else { basis },
            is_beyond_the_sweep: cores > conditions.cores && conditions.dops.iter().all(|dop| *dop < cores),
            grow: what_if.grow.unwrap_or(1.0),
            server: costs.map(Into::into),
            seen_cores: costs.map_or(conditions.cores_run_on(), |costs| costs.cores),
            as_swept: (conditions.cores, conditions.what_if.grow.unwrap_or(1.0)),
        }
    }

    /// `has_production_rows` says whether the workload gives any table another size.
    pub(super) fn new(
        conditions: &Conditions,
        cores: u32,
        what_if: &WhatIf,
        has_production_rows: bool,
    ) -> Result<Self, CannotProject> {
        let is_as_run = what_if.changes_nothing() && !has_production_rows;
        let has_wall_clock = match conditions.basis {
            Basis::Measured => cores == conditions.cores,
            // Such a sweep really ran, with one client, on the cores that the process had.
            Basis::Projected | Basis::Modelled => {
                conditions.clients == 1 && cores == conditions.cores_run_on() && cores != conditions.cores
            }
        };
        if is_as_run && has_wall_clock {
            return Ok(Self::stated(conditions, cores, Basis::Measured, what_if));
        }
        Self::projected(conditions, cores, what_if)
    }

    pub(super) fn projected(conditions: &Conditions, cores: u32, what_if: &WhatIf) -> Result<Self, CannotProject> {
        // Clients that really ran together recorded no work.
        let ran_alone = conditions.clients == 1 || conditions.basis != Basis::Measured;
        let machinery = Self::stated(conditions, cores, Basis::Projected, what_if);
        (conditions.capabilities.records_work && ran_alone).then_some(machinery).ok_or(CannotProject)
    }

    /// Concurrent writes would wait for each other's locks, so they are never run together, only projected.
    pub fn for_statement(self, runs: &StatementRuns) -> Self {
        let is_concurrent_write = runs.writes && self.clients > 1 && self.basis == Basis::Measured;
        if is_concurrent_write { Self { basis: Basis::Projected, ..self } } else { self }
    }

    /// The same costs, for the cores and the size that the sweep was made for.
    pub(super) fn as_swept(self) -> Self {
        let (cores, grow) = self.as_swept;
        let is_same = (cores, grow) == (self.cores, self.grow);
        Self {
            cores,
            grow,
            basis: if is_same || self.server.is_some() { self.basis } else { Basis::Projected },
            ..self
        }
    }

    /// The cores at one client's disposal.
    pub fn cores_for(&self, demand: &Demand) -> f64 {
        demand.cores_for_one(self.cores, self.clients)
    }
}
