//! Estimates projected times from all of a statement's runs together.
//!
//! Most of a projected time's noise is the machine's speed, which moves a run's CPU time just as much. So each phase's
//! time is taken as its CPU time, times the ratio of the two:
//!
//! - The ratio holds what is particular to a DOP, such as skew or the limit of the cores. It is nearly free of the
//!   machine's speed, and is estimated for each DOP alone.
//! - The CPU time is the same rows' work plus the cost of more workers, so it changes smoothly while the plan stays the
//!   same. It is estimated from all those DOPs together (`smoothing`).

mod smoothing;

use itertools::Itertools;

use crate::projection::{Demand, Pipeline};
use crate::statistics::{Estimate, Estimates, Sample, Series, estimate};
use smoothing::{Level, smooth};

/// Phases that take less than this share of the time are pooled as one.
const SMALL_PHASE: f64 = 0.03;

/// One DOP's runs, each with its round and the cores at its disposal.
pub struct WorkSeries<'w> {
    pub dop: u32,
    /// The DOP that it really got.
    pub obtained: u32,
    /// Whether it has the same parallel plan as the DOP before it in the list.
    pub continues_plan: bool,
    pub runs: Vec<RunWork<'w>>,
}

pub struct RunWork<'w> {
    pub round: u32,
    pub demand: &'w Demand,
    pub cores: f64,
}

/// The times, and each DOP's CPU time in the same order.
pub fn pool(series: &[WorkSeries]) -> (Estimates, Vec<f64>) {
    let mut estimates = estimate(&view(series, |run| run.demand.seconds(run.cores)));
    let mut cpu_seconds =
        estimate(&view(series, |run| run.demand.cpu())).by_dop.iter().map(|cpu| cpu.seconds).collect_vec();
    let mut first = 0;
    for plan in series.chunk_by(|_, next| next.continues_plan) {
        for (position, (estimate, cpu)) in (first..).zip(pool_one_plan(plan).into_iter().flatten()) {
            (estimates.by_dop[position], cpu_seconds[position]) = (estimate, cpu);
        }
        first += plan.len();
    }
    (estimates, cpu_seconds)
}

fn view(series: &[WorkSeries], seconds: impl Fn(&RunWork) -> f64) -> Vec<Series> {
    let sample = |run: &RunWork| Sample { round: run.round, seconds: seconds(run) };
    series.iter().map(|one| Series { dop: one.dop, samples: one.runs.iter().map(sample).collect() }).collect()
}

/// Each DOP's estimate and CPU time; `None` where pooling has nothing to add.
fn pool_one_plan(series: &[WorkSeries]) -> Option<Vec<(Estimate, f64)>> {
    let runs = || series.iter().flat_map(|one| &one.runs);
    // Waiting for storage takes the same time however fast the machine is, so there the ratio would only add noise.
    if series.len() < 2 || runs().any(|run| run.demand.waits_for_storage()) {
        return None;
    }
    let whole = Part::new(series, |_| true);
    if whole.work.degrees_of_freedom == 0 {
        return None;
    }
    let parts = part_of_each_phase(series).map(|part_of| {
        part_of.iter().unique().map(|part| Part::new(series, |phase| part_of[phase] == *part)).collect_vec()
    });
    let parts = parts.as_deref().unwrap_or(std::slice::from_ref(&whole));
    let pooled = |position: usize| {
        let seconds = parts.iter().map(|part| part.seconds(position)).sum();
        // The errors of the phases are not independent, so the error is that of the run as a whole.
        let variance = whole.ratios.by_dop[position].variance + whole.log_cpu[position].variance;
        (whole.work.restated(position, seconds, variance), whole.log_cpu[position].value.exp())
    };
    Some((0..series.len()).map(pooled).collect())
}

/// For each phase, the part that it is pooled in; `None` unless all runs went through the same phases.
fn part_of_each_phase(series: &[WorkSeries]) -> Option<Vec<usize>> {
    let runs = series.iter().flat_map(|one| &one.runs).collect_vec();
    let actors = |phase: &Pipeline| phase.stages.iter().map(|stage| stage.actor).collect_vec();
    let phases =
        runs.iter().map(|run| run.demand.phases.iter().map(actors).collect_vec()).all_equal_value().ok()?.len();
    let totals = runs.iter().map(|run| run.demand.seconds(run.cores)).collect_vec();
    let mean_share = |phase: usize| {
        let shares = runs.iter().zip(&totals).map(|(run, total)| run.demand.phases[phase].seconds(run.cores) / total);
        shares.sum::<f64>() / runs.len() as f64
    };
    Some((0..phases).map(|phase| if mean_share(phase) < SMALL_PHASE { phases } else { phase }).collect())
}

/// Some of the phases, at every DOP of one plan.
struct Part {
    /// CPU time, as each DOP's own runs show it.
    work: Estimates,
    /// CPU time, as all DOPs show it.
    log_cpu: Vec<Level>,
    /// Time over CPU time.
    ratios: Estimates,
}

impl Part {
    fn new(series: &[WorkSeries], holds: impl Fn(usize) -> bool) -> Self {
        let sum = |run: &RunWork, of: &dyn Fn(&Pipeline) -> f64| {
            let phases = run.demand.phases.iter().enumerate().filter(|(index, _)| holds(*index));
            phases.map(|(_, phase)| of(phase)).sum::<f64>().max(1e-12)
        };
        let work = estimate(&view(series, |run| sum(run, &Pipeline::cpu)));
        let ratios =
            estimate(&view(series, |run| sum(run, &|phase| phase.seconds(run.cores)) / sum(run, &Pipeline::cpu)));
        let levels = work.by_dop.iter().map(|own| Level { value: own.seconds.ln(), variance: own.variance });
        let log_cpu = smooth(&series.iter().map(|one| one.obtained).collect_vec(), &levels.collect_vec());
        Self { work, log_cpu, ratios }
    }

    fn seconds(&self, position: usize) -> f64 {
        self.log_cpu[position].value.exp() * self.ratios.by_dop[position].seconds
    }
}
