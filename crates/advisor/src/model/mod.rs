//! Restates the built-in engine's recorded work for larger tables, and at a server's costs.

mod by_size;
mod calibration;
mod costs;
mod least_squares;
mod likely;

use std::collections::BTreeMap;

use pxtune_plan::Actor;
use pxtune_plan::profile::{Phase, Profile, Task, Work};
use pxtune_plan::tally::{Counted, WorkKind};
use serde::{Deserialize, Serialize};

use crate::projection::Demand;
pub use by_size::{SERIAL_SECONDS, advise_by_size};
pub use calibration::{Calibration, CheckedPoint, TooFewTimings, calibrate};
pub use costs::{COSTS_FORMAT, Costs, ModelError, Prices};
pub use likely::{crowding, likely_range};

/// From one row to more than any table holds.
pub const MOST_GROWTH: f64 = 1e12;
/// Grown tables have more granules, not larger ones. With this many for each worker, further ones change nothing.
const ENOUGH_GRANULES: usize = 32;

/// How the advice is to differ from what was run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct WhatIf {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub like: Option<Like>,
    /// Every table is this many times as large.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grow: Option<f64>,
}

impl WhatIf {
    pub fn changes_nothing(&self) -> bool {
        self.like.is_none() && self.grow.is_none_or(|grow| grow == 1.0)
    }
}

/// A server's costs, and what the user called them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Like {
    pub name: String,
    pub costs: Costs,
}

/// What a workload file says of a statement in production.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Production {
    /// By table, in lower case.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub rows: BTreeMap<String, u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub today: Option<Today>,
}

/// What a statement takes in production now.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Today {
    pub seconds: f64,
    pub dop: u32,
}

/// One run's work, seen at another size and perhaps at other prices.
pub struct Restated<'a> {
    pub profile: &'a Profile,
    pub production_rows: &'a BTreeMap<String, u64>,
    pub grow: f64,
    /// `None` keeps the CPU time that was recorded.
    pub prices: Option<&'a Prices>,
}

impl Restated<'_> {
    /// The rows of the tables that the run read, at the new size.
    pub fn table_rows(&self) -> f64 {
        (0..self.profile.tables.len()).map(|position| self.rows_of(position)).sum()
    }

    fn rows_of(&self, position: usize) -> f64 {
        let table = &self.profile.tables[position];
        *self.production_rows.get(&table.name).unwrap_or(&table.rows) as f64 * self.grow
    }

    /// Rows that come from a join are taken to grow as its largest table does, as they do when keys refer to keys.
    fn growth(&self, counted: &Counted) -> f64 {
        let positions =
            (0..self.profile.tables.len()).filter(|position| counted.grows_with >> (*position).min(63) & 1 == 1);
        let largest = positions.max_by(|a, b| self.rows_of(*a).total_cmp(&self.rows_of(*b)));
        largest.map_or(1.0, |position| self.rows_of(position) / self.profile.tables[position].rows.max(1) as f64)
    }

    fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.profile.phases.iter().flat_map(|phase| &phase.tasks)
    }

    /// Of all its joins' hash tables together.
    pub fn hashed_bytes(&self) -> f64 {
        let hashed = self.tasks().flat_map(|task| &task.tally).filter(|counted| counted.kind == WorkKind::HashedByte);
        hashed.map(|counted| counted.units * self.growth(counted)).sum()
    }

    pub fn demand(&self) -> Demand {
        if self.prices.is_none() && self.grow == 1.0 && self.production_rows.is_empty() {
            return Demand::new(self.profile);
        }
        let phase = |phase: &Phase| Phase { tasks: phase.tasks.iter().map(|task| self.task(task)).collect() };
        let phases = self.profile.phases.iter().map(phase).chain(self.prices.map(|prices| self.serial_phase(prices)));
        Demand::of_phases(&phases.collect::<Vec<_>>())
    }

    fn price(&self, task: &Task, prices: &Prices, is_counted: impl Fn(WorkKind) -> bool) -> f64 {
        let counted = task.tally.iter().filter(|counted| is_counted(counted.kind));
        counted.map(|counted| counted.units * self.growth(counted) * prices.of(counted.kind)).sum::<f64>().max(0.0)
    }

    /// The part of a task's writing that more workers do not speed up.
    fn unshared_writing(&self, task: &Task, prices: &Prices) -> f64 {
        let is_shared = task.actor != Actor::Coordinator;
        if is_shared { prices.serial_write_share * self.price(task, prices, WorkKind::is_write) } else { 0.0 }
    }

    /// What a server does on one thread: planning, starting workers, and the part of the writes that does not scale.
    fn serial_phase(&self, prices: &Prices) -> Phase {
        let dfos = &self.profile.dfos;
        let cpu = prices.of(WorkKind::Statement)
            + prices.of(WorkKind::DfoStart) * dfos.len() as f64
            + prices.of(WorkKind::WorkerStart) * dfos.iter().map(|dfo| dfo.workers.len() as f64).sum::<f64>()
            + self.tasks().map(|task| self.unshared_writing(task, prices)).sum::<f64>();
        Phase { tasks: vec![Task::alone(Actor::Coordinator, cpu)] }
    }

    /// Each worker and granule keeps its share of the task's rows, so skew stays. What touched no row does not grow.
    fn task(&self, task: &Task) -> Task {
        let work = task.tally.iter().filter(|counted| counted.kind != WorkKind::HashedByte && counted.units > 0.0);
        let (now, grown) =
            work.fold((0.0, 0.0), |(now, grown), one| (now + one.units, grown + one.units * self.growth(one)));
        let growth = if now > 0.0 { grown / now } else { 1.0 };
        let rows: f64 = task.workers.iter().chain(&task.granules).map(|work| work.rows).sum();
        let price_of_row = self
            .prices
            .map(|prices| (self.price(task, prices, |_| true) - self.unshared_writing(task, prices)) / rows.max(1.0));
        let restate = |work: &Work, pieces: f64| {
            let growth = if work.rows > 0.0 { growth } else { 1.0 };
            let cpu = price_of_row.map_or(work.cpu * growth, |price| price * work.rows);
            Work { cpu: cpu / pieces, storage_wait: work.storage_wait * growth / pieces, rows: work.rows / pieces }
        };
        let enough = (ENOUGH_GRANULES * task.workers.len()).div_ceil(task.granules.len().max(1));
        let pieces = (growth.round() as usize).clamp(1, enough.max(1));
        let granules = task.granules.iter().cycle().take(pieces * task.granules.len());
        Task {
            actor: task.actor,
            workers: task.workers.iter().map(|work| restate(work, 1.0)).collect(),
            granules: granules.map(|work| restate(work, pieces as f64)).collect(),
            tally: Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use pxtune_plan::profile::DfoWork;
    use pxtune_plan::tally::TableRows;

    use super::*;

    /// After a second of planning, four workers write 1,000 rows of `facts`, of which the first gets 700, for 1 ms each.
    fn skewed_write() -> Profile {
        let workers = [700.0, 100.0, 100.0, 100.0].map(|rows| Work { cpu: rows / 1000.0, storage_wait: 0.0, rows });
        let tally = vec![Counted { kind: WorkKind::InsertedRow, units: 1000.0, grows_with: 0b11 }];
        let write = Task { actor: Actor::Dfo(0), workers: workers.into(), granules: Vec::new(), tally };
        Profile {
            phases: [Task::alone(Actor::Coordinator, 1.0), write].map(|task| Phase { tasks: vec![task] }).into(),
            tables: [("kinds", 10), ("facts", 1000)].map(|(name, rows)| TableRows { name: name.into(), rows }).into(),
            dfos: vec![DfoWork { workers: vec![Default::default(); 4], ..DfoWork::default() }],
            ..Profile::default()
        }
    }

    fn seconds(profile: &Profile, rows: &[(&str, u64)], grow: f64, prices: Option<&Prices>) -> f64 {
        let production_rows = &rows.iter().map(|(name, rows)| (name.to_string(), *rows)).collect();
        (Restated { profile, production_rows, grow, prices }.demand().seconds(8.0) * 1e6).round() / 1e6
    }

    #[test]
    fn row_work_grows_with_its_largest_table_and_keeps_its_skew_while_fixed_costs_stay() {
        let profile = skewed_write();
        assert_eq!(seconds(&profile, &[], 10.0, None), 1.0 + 7.0);
        assert_eq!(seconds(&profile, &[("facts", 100_000)], 2.0, None), 1.0 + 140.0);
        assert_eq!(seconds(&profile, &[("kinds", 500)], 1.0, None), 1.0 + 0.7);
    }

    #[test]
    fn a_grown_table_has_more_granules() {
        let mut profile = skewed_write();
        let task = &mut profile.phases[1].tasks[0];
        (task.workers, task.granules) =
            (vec![Work::default(); 4], vec![Work { cpu: 1.0, storage_wait: 0.0, rows: 1000.0 }]);
        assert_eq!(seconds(&profile, &[], 8.0, None), 1.0 + 2.0);
    }

    #[test]
    fn prices_take_the_place_of_the_recorded_time() {
        let mut prices = Prices { serial_write_share: 0.2, ..Prices::default() };
        for (kind, seconds) in
            [(WorkKind::Statement, 0.5), (WorkKind::WorkerStart, 0.25), (WorkKind::InsertedRow, 0.01)]
        {
            prices.each[kind as usize] = seconds;
        }
        assert_eq!(seconds(&skewed_write(), &[], 1.0, Some(&prices)), 0.5 + 1.0 + 2.0 + 5.6);
    }
}
