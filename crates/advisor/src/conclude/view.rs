//! A statement's runs as they look on some number of cores, and which of its DOPs a goal allows.

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;
use pxtune_plan::Shape;
use pxtune_plan::profile::Profile;

use super::Machinery;
use super::doubt::doubt;
use super::job::Allotment;
use crate::balance::same_dfos;
use crate::goal::{Candidate, Goal};
use crate::measurements::{AtDop, StatementRuns, Timing};
use crate::model::{ModelError, Restated, Today, likely_range};
use crate::pooling::{RunWork, WorkSeries, pool};
use crate::projection::Demand;
use crate::recommend::{Choice, choose_among};
use crate::record::Basis;
use crate::shapes::Curve;
use crate::statistics::{Estimate, Estimates, Sample, Series, estimate, median};

pub struct View<'m> {
    pub runs: &'m StatementRuns,
    pub machinery: Machinery,
    pub goal: Goal,
    pub(super) allotment: Option<Allotment>,
    /// For each DOP, the work of each of its runs. It is the same on any number of cores.
    demands: Rc<BTreeMap<u32, Vec<Option<Demand>>>>,
    /// What every time is multiplied by, so that the curve passes through `-- today:`.
    pub scale_to_today: Option<f64>,
}

impl<'m> View<'m> {
    pub fn new(runs: &'m StatementRuns, machinery: Machinery, goal: Goal) -> Self {
        let machinery = machinery.for_statement(runs);
        let scale = |today: Today| {
            Some(today.seconds / Self::unscaled(runs, machinery.as_swept(), goal).seconds_at(today.dop)?)
        };
        Self { scale_to_today: runs.production.today.and_then(scale), ..Self::unscaled(runs, machinery, goal) }
    }

    fn unscaled(runs: &'m StatementRuns, machinery: Machinery, goal: Goal) -> Self {
        let view = Self { runs, machinery, goal, allotment: None, demands: Rc::default(), scale_to_today: None };
        let demands = runs.dops.values().map(|at| (at.dop, at.runs.iter().map(|run| view.demand(run)).collect()));
        Self { demands: Rc::new(demands.collect()), ..view }
    }

    /// `machinery` differs in its cores alone.
    pub(super) fn on(&self, machinery: Machinery) -> Self {
        Self { machinery, demands: self.demands.clone(), ..*self }
    }

    /// A measured curve that is scaled to a time from elsewhere is no longer measured.
    pub fn basis(&self) -> Basis {
        match self.machinery.basis {
            Basis::Measured if self.scale_to_today.is_some() => Basis::Projected,
            basis => basis,
        }
    }

    pub fn restated<'p>(&'p self, profile: &'p Profile) -> Restated<'p> {
        let prices = self.machinery.server.as_ref().map(|server| &server.prices);
        Restated { profile, production_rows: &self.runs.production.rows, grow: self.machinery.grow, prices }
    }

    fn demand(&self, run: &Timing) -> Option<Demand> {
        run.profile.as_ref().map(|profile| self.restated(profile).demand())
    }

    fn sample_of(&self, run: &Timing, demand: Option<&Demand>) -> Sample {
        let demand = demand.filter(|_| self.machinery.basis != Basis::Measured);
        let seconds = demand.map_or(run.seconds, |demand| demand.seconds(self.machinery.cores_for(demand)));
        Sample { round: run.round, seconds: seconds * self.scale_to_today.unwrap_or(1.0) }
    }

    pub fn sample(&self, run: &Timing) -> Sample {
        self.sample_of(run, self.demand(run).as_ref())
    }

    /// A DOP that was not timed is read off the line between its neighbours.
    fn seconds_at(&self, dop: u32) -> Option<f64> {
        let timed = self
            .estimates()?
            .0
            .by_dop
            .iter()
            .map(|one| Candidate { dop: one.dop, workers: one.workers, seconds: one.seconds })
            .collect_vec();
        Some(Candidate::between(&timed, dop)?.seconds)
    }

    /// What a real machine is likely to take; `None` for a measured time.
    pub(super) fn likely(&self, estimate: &Estimate, cpu_seconds: Option<f64>) -> Option<[f64; 2]> {
        let Machinery { cores, clients, server, seen_cores, .. } = self.machinery;
        let busy_cores = (cpu_seconds.unwrap_or(0.0) / estimate.seconds * f64::from(clients)).min(cores.into());
        // A time from production holds the crowding at its DOP, and the calibration's error in level.
        let today = self.runs.production.today.filter(|_| self.scale_to_today.is_some());
        let seen_cores = today.map_or(seen_cores, |today| seen_cores.max(today.dop.min(cores)));
        let error = server
            .map(|server| server.error)
            .map(|error| ModelError { time: if today.is_some() { error.speed_up } else { error.time }, ..error });
        match self.machinery.basis {
            Basis::Measured => today.map(|_| [estimate.low, estimate.high]),
            Basis::Projected | Basis::Modelled => Some(likely_range(estimate.seconds, busy_cores, seen_cores, error)),
        }
    }

    pub(super) fn has_work(&self) -> bool {
        self.demands.values().flatten().all(Option::is_some)
    }

    pub(crate) fn shape(&self) -> Option<Shape> {
        self.runs.typical_plan.as_ref()?.facts.shape
    }

    pub(super) fn samples(&self, at: &AtDop) -> Vec<Sample> {
        let runs = at.runs.iter().zip(&self.demands[&at.dop]);
        runs.map(|(run, demand)| self.sample_of(run, demand.as_ref())).collect()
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
        let scale = self.scale_to_today.unwrap_or(1.0);
        let (mut estimates, cpu_seconds) = match self.work_series(&timed) {
            Some(series) => {
                let (mut estimates, cpu_seconds) = pool(&series);
                estimates.scale(scale);
                (estimates, cpu_seconds.into_iter().map(|cpu| Some(cpu * scale)).collect())
            }
            None => {
                let series = timed.iter().map(|at| Series { dop: at.dop, samples: self.samples(at) }).collect_vec();
                (estimate(&series), timed.iter().map(|at| Some(self.median_cpu(at)? * scale)).collect())
            }
        };
        if let Some(server) = self.machinery.server {
            let level = if self.scale_to_today.is_some() { 0.0 } else { server.error.time_variance() };
            estimates.add_variance(level, server.error.comparison_variance());
        }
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
