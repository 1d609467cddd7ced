//! Schedules the work of a real run on any number of cores.
//!
//! Phases follow one another. Within one, the tasks feed each other through bounded exchanges, so they advance together:
//! it lasts as long as its busiest worker needs, or as long as the cores need for all its work, whichever is longer.

#[cfg(test)]
mod tests;
mod time_split;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;
use pxtune_plan::Actor;

use pxtune_plan::profile::{Phase, Profile, Task, Work};
pub use time_split::{feeds, measured_time_split};

/// A run's work, as it would fall to workers that each had a core.
#[derive(Debug, Clone)]
pub struct Demand {
    pub phases: Vec<Pipeline>,
}

/// One phase; it has at least one stage.
#[derive(Debug, Clone)]
pub struct Pipeline {
    pub stages: Vec<Stage>,
}

#[derive(Debug, Clone)]
pub struct Stage {
    pub actor: Actor,
    workers: Vec<Work>,
    pub cpu: f64,
    pub busiest: Work,
}

/// What sets a phase's length.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Bound {
    Cores,
    Storage,
    Coordinator,
    Dfo(usize),
}

fn duration(work: &Work) -> f64 {
    work.cpu + work.storage_wait
}

impl Stage {
    /// Deals the granules out again, each to the worker that is free first.
    fn new(task: &Task) -> Self {
        let mut workers = if task.workers.is_empty() { vec![Work::default()] } else { task.workers.clone() };
        let free_at = |index: usize, work: &Work| Reverse(((duration(work) * 1e12) as u64, index));
        let mut queue: BinaryHeap<_> = workers.iter().enumerate().map(|(index, work)| free_at(index, work)).collect();
        for granule in &task.granules {
            if let Some(mut first) = queue.peek_mut() {
                let Reverse((_, index)) = *first;
                workers[index].cpu += granule.cpu;
                workers[index].storage_wait += granule.storage_wait;
                *first = free_at(index, &workers[index]);
            }
        }
        workers.sort_by(|a, b| b.cpu.total_cmp(&a.cpu));
        let busiest = workers.iter().copied().max_by(|a, b| duration(a).total_cmp(&duration(b))).unwrap_or_default();
        Self { actor: task.actor, cpu: workers.iter().map(|work| work.cpu).sum(), busiest, workers }
    }

    /// How long its busiest worker needs with a core to itself.
    pub fn span(&self) -> f64 {
        duration(&self.busiest)
    }

    pub fn dop(&self) -> u32 {
        self.workers.len() as u32
    }

    /// Workers that wait for nobody share the cores evenly, and speed up as the less loaded ones finish.
    fn unpaced_seconds(&self, cores: f64) -> f64 {
        let loads = self.workers.iter().map(|work| work.cpu).chain([0.0]).tuple_windows();
        (1_u32..).zip(loads).map(|(active, (load, next))| (load - next) * (f64::from(active) / cores).max(1.0)).sum()
    }
}

impl Pipeline {
    pub fn slowest(&self) -> &Stage {
        self.stages.iter().max_by(|a, b| a.span().total_cmp(&b.span())).unwrap_or(&self.stages[0])
    }

    pub fn cpu(&self) -> f64 {
        self.stages.iter().map(|stage| stage.cpu).sum()
    }

    pub fn seconds(&self, cores: f64) -> f64 {
        let on_cores = match &self.stages[..] {
            [only] => only.unpaced_seconds(cores),
            _ => self.cpu() / cores,
        };
        on_cores.max(self.slowest().span())
    }

    pub fn bound(&self, cores: f64) -> Bound {
        let slowest = self.slowest();
        if self.cpu() / cores > slowest.span() {
            Bound::Cores
        } else if slowest.busiest.storage_wait > slowest.busiest.cpu {
            Bound::Storage
        } else {
            match slowest.actor {
                Actor::Coordinator => Bound::Coordinator,
                Actor::Dfo(id) => Bound::Dfo(id),
            }
        }
    }
}

impl Demand {
    pub fn new(profile: &Profile) -> Self {
        Self::of_phases(&profile.phases)
    }

    pub fn of_phases(phases: &[Phase]) -> Self {
        let pipeline = |phase: &Phase| Pipeline { stages: phase.tasks.iter().map(Stage::new).collect() };
        Self { phases: phases.iter().filter(|phase| !phase.tasks.is_empty()).map(pipeline).collect() }
    }

    pub fn cpu(&self) -> f64 {
        self.phases.iter().map(Pipeline::cpu).sum()
    }

    pub fn waits_for_storage(&self) -> bool {
        self.phases.iter().flat_map(|phase| &phase.stages).any(|stage| stage.busiest.storage_wait > 0.0)
    }

    /// How long the run takes with `cores` at its disposal, which need not be a whole number.
    pub fn seconds(&self, cores: f64) -> f64 {
        self.phases.iter().map(|phase| phase.seconds(cores)).sum()
    }

    /// The cores at one client's disposal when `clients` repeat the run at once: all, less what the others use on
    /// average. The slower they run the less they use, so the two are found together.
    pub fn cores_for_one(&self, cores: u32, clients: u32) -> f64 {
        let (cores, others) = (f64::from(cores), f64::from(clients - 1));
        if clients == 1 {
            return cores;
        }
        let (mut low, mut high) = (cores / (others + 1.0), cores);
        for _ in 0..40 {
            let share = low.midpoint(high);
            if share + others * self.cpu() / self.seconds(share) > cores { high = share } else { low = share }
        }
        low
    }

    /// One statement's time when `clients` run it at once on `cores`.
    pub fn latency(&self, cores: u32, clients: u32) -> f64 {
        self.seconds(self.cores_for_one(cores, clients))
    }

    /// The share of the run's time that each cause accounts for, the largest first.
    pub fn bounds(&self, cores: f64) -> Vec<(Bound, f64)> {
        let total = self.seconds(cores);
        let shares = self.phases.iter().map(|phase| (phase.bound(cores), phase.seconds(cores) / total));
        shares.into_grouping_map().sum().into_iter().sorted_by(|(_, a), (_, b)| b.total_cmp(a)).collect()
    }

    /// Each stage's CPU time, phase by phase.
    pub fn cpu_of_stages(&self) -> Vec<(Actor, f64)> {
        self.phases.iter().flat_map(|phase| &phase.stages).map(|stage| (stage.actor, stage.cpu)).collect()
    }
}
