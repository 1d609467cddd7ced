//! A statement's runs as they look on some number of cores, and which of its DOPs a goal allows.

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;
use pxtune_plan::Shape;
use pxtune_plan::profile::Profile;

use super::CannotProject;
use super::doubt::doubt;
use super::job::Allotment;
use crate::balance::same_dfos;
use crate::goal::Goal;
use crate::measurements::{AtDop, Conditions, StatementRuns, Timing};
use crate::pooling::{RunWork, WorkSeries, pool};
use crate::projection::Demand;
use crate::recommend::{Choice, choose_among};
use crate::record::Basis;
use crate::shapes::Curve;
use crate::statistics::{Estimates, Sample, Series, estimate, median};

/// The cores and clients that times are stated for, and how those times are known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Machinery {
    pub cores: u32,
    pub clients: u32,
    pub basis: Basis,
    /// Whether there are more cores than the sweep's DOPs were chosen for, and than its highest DOP.
    pub is_beyond_the_sweep: bool,
}

impl Machinery {
    /// As the sweep was made.
    pub fn of(conditions: &Conditions) -> Self {
        Self {
            cores: conditions.cores,
            clients: conditions.clients,
            basis: conditions.basis,
            is_beyond_the_sweep: false,
        }
    }

    pub(super) fn new(conditions: &Conditions, cores: u32) -> Result<Self, CannotProject> {
        // A projected sweep really ran, with one client, on the cores that the process had.
        let ran_there =
            conditions.basis == Basis::Projected && conditions.clients == 1 && cores == conditions.cores_run_on();
        if cores == conditions.cores {
            Ok(Self::of(conditions))
        } else if ran_there {
            Ok(Self { cores, basis: Basis::Measured, ..Self::of(conditions) })
        } else {
            Self::projected(conditions, cores)
        }
    }

    pub(super) fn projected(conditions: &Conditions, cores: u32) -> Result<Self, CannotProject> {
        // Clients that really ran together recorded no work.
        let ran_alone = conditions.clients == 1 || conditions.basis == Basis::Projected;
        let is_beyond_the_sweep = cores > conditions.cores && conditions.dops.iter().all(|dop| *dop < cores);
        let machinery = Self { cores, clients: conditions.clients, basis: Basis::Projected, is_beyond_the_sweep };
        (conditions.capabilities.records_work && ran_alone).then_some(machinery).ok_or(CannotProject)
    }

    /// Concurrent writes would wait for each other's locks, so they are never run together, only projected.
    pub fn for_statement(self, writes: bool) -> Self {
        if writes && self.clients > 1 { Self { basis: Basis::Projected, ..self } } else { self }
    }

    /// The cores at one client's disposal.
    pub fn cores_for(&self, demand: &Demand) -> f64 {
        demand.cores_for_one(self.cores, self.clients)
    }

    fn seconds(&self, timing: &Timing, demand: Option<&Demand>) -> f64 {
        match (self.basis, demand) {
            (Basis::Projected, Some(demand)) => demand.seconds(self.cores_for(demand)),
            _ => timing.seconds,
        }
    }

    pub fn sample(&self, timing: &Timing) -> Sample {
        let demand = timing.profile.as_ref().map(Demand::new);
        Sample { round: timing.round, seconds: self.seconds(timing, demand.as_ref()) }
    }
}

pub struct View<'m> {
    pub runs: &'m StatementRuns,
    pub machinery: Machinery,
    pub goal: Goal,
    pub(super) allotment: Option<Allotment>,
    /// For each DOP, the work of each of its runs. It is the same on any number of cores.
    demands: Rc<BTreeMap<u32, Vec<Option<Demand>>>>,
}

impl<'m> View<'m> {
    pub fn new(runs: &'m StatementRuns, machinery: Machinery, goal: Goal) -> Self {
        let demands = |at: &AtDop| at.runs.iter().map(|run| run.profile.as_ref().map(Demand::new)).collect();
        let demands = Rc::new(runs.dops.values().map(|at| (at.dop, demands(at))).collect());
        Self { runs, machinery: machinery.for_statement(runs.writes), goal, allotment: None, demands }
    }

    pub(super) fn on(&self, machinery: Machinery) -> Self {
        Self { machinery, demands: self.demands.clone(), ..*self }
    }

    pub(super) fn has_work(&self) -> bool {
        self.demands.values().flatten().all(Option::is_some)
    }

    pub(super) fn shape(&self) -> Option<Shape> {
        self.runs.typical_plan.as_ref()?.facts.shape
    }

    pub(super) fn samples(&self, at: &AtDop) -> Vec<Sample> {
        let runs = at.runs.iter().zip(&self.demands[&at.dop]);
        runs.map(|(run, demand)| Sample { round: run.round, seconds: self.machinery.seconds(run, demand.as_ref()) })
            .collect()
    }

    /// The work of the run whose time is nearest to `seconds`, from a target that records it.
    pub fn typical_work(&self, dop: u32, seconds: f64) -> Option<(&'m Profile, &Demand)> {
        let at = self.runs.dops.get(&dop)?;
        let distances = self.samples(at).into_iter().map(|sample| (sample.seconds - seconds).abs());
        let nearest = distances.position_min_by(f64::total_cmp)?;
        at.runs[nearest].profile.as_ref().zip(self.demands[&dop][nearest].as_ref())
    }

    /// The time of every timed DOP, and its CPU time where that is known; `None` if no DOP was timed.
    pub(super) fn estimates(&self) -> Option<(Estimates, Vec<Option<f64>>)> {
        let timed = self.runs.timed().collect_vec();
        timed.first()?;
        let (mut estimates, cpu_seconds) = match self.work_series(&timed) {
            Some(series) => {
                let (estimates, cpu_seconds) = pool(&series);
                (estimates, cpu_seconds.into_iter().map(Some).collect())
            }
            None => {
                let series = timed.iter().map(|at| Series { dop: at.dop, samples: self.samples(at) }).collect_vec();
                (estimate(&series), timed.iter().map(|at| self.median_cpu(at)).collect())
            }
        };
        for (estimate, at) in estimates.by_dop.iter_mut().zip(timed) {
            estimate.workers = at.workers();
        }
        Some((estimates, cpu_seconds))
    }

    /// `None` unless the times are projected.
    fn work_series(&self, timed: &[&AtDop]) -> Option<Vec<WorkSeries<'_>>> {
        let series = |(position, at): (usize, &&AtDop)| {
            let runs = at.runs.iter().zip(&self.demands[&at.dop]).map(|(run, demand)| {
                let demand = demand.as_ref().filter(|_| self.machinery.basis == Basis::Projected)?;
                Some(RunWork { round: run.round, demand, cores: self.machinery.cores_for(demand) })
            });
            let previous = timed[..position].last();
            let continues_plan =
                previous.is_some_and(|low| low.obtained() > 1 && same_dfos(&low.plan.dfos, &at.plan.dfos));
            Some(WorkSeries {
                dop: at.dop,
                obtained: at.obtained().max(1),
                continues_plan,
                runs: runs.collect::<Option<_>>()?,
            })
        };
        timed.iter().enumerate().map(series).collect()
    }

    fn median_cpu(&self, at: &AtDop) -> Option<f64> {
        let runs = at.runs.iter().zip(&self.demands[&at.dop]);
        let known = runs.filter_map(|(run, demand)| demand.as_ref().map(Demand::cpu).or(run.cpu_seconds)).collect_vec();
        (!known.is_empty()).then(|| median(&known))
    }

    /// Whether the workers of all clients fit the goal's limit.
    fn fits(&self, at: &AtDop) -> bool {
        self.goal.allows(at.workers(), self.machinery.clients)
    }

    pub fn may_be_advised(&self, at: &AtDop) -> bool {
        at.is_granted() && self.fits(at)
    }

    /// Leaves the DOPs that the statement can be given, and that put their workers to use.
    fn advisable(&self, mut estimates: Estimates) -> Option<Estimates> {
        let dops = &self.runs.dops;
        estimates.by_dop.retain(|estimate| self.may_be_advised(&dops[&estimate.dop]));
        let lowest = estimates.by_dop.first()?.dop;
        estimates
            .by_dop
            .retain(|estimate| estimate.dop == lowest || !self.runs.only_adds_idle_workers(&dops[&estimate.dop]));
        Some(estimates)
    }

    /// What the runs so far say, with the weightiest doubt.
    pub fn choice(&self) -> Option<Choice> {
        self.choose(self.estimates()?.0)
    }

    pub(super) fn choose(&self, estimates: Estimates) -> Option<Choice> {
        let mut choice = choose_among(&self.advisable(estimates)?, &self.goal);
        if let Some(allotment) = self.allotment {
            allotment.impose_on(&mut choice);
        }
        choice.doubt = doubt(self, &choice);
        Some(choice)
    }

    /// The statement's say in its shape's value, if it has a shape.
    pub(super) fn curve(&self, choice: Choice) -> Option<Curve> {
        let highest = choice.estimates.last().map_or(1, |highest| highest.dop);
        let runs_as_highest = |at: &AtDop| {
            let planned_no_higher = at.plan.facts.max_dop.is_some_and(|most| most <= highest);
            self.fits(at) && (self.runs.only_adds_idle_workers(at) || planned_no_higher)
        };
        let mut higher = self.runs.dops.values().filter(|at| at.dop > highest).peekable();
        Some(Curve { levels_off: higher.peek().is_some() && higher.all(runs_as_highest), shape: self.shape()?, choice })
    }
}
