//! The findings that follow from a statement's runs.

use itertools::Itertools;
use pxtune_plan::profile::DfoWork;
use pxtune_plan::{Actor, Dfo};

use super::View;
use super::statement::{Timed, nearest_the_cores};
use crate::balance::same_dfos;
use crate::findings::{Code, Figures, Finding, FromCommand, FromRuns, FromWorkers, SendRelief, Unevenness, thresholds};
use crate::measurements::StatementRuns;
use crate::projection::{Pipeline, Stage, feeds};
use crate::recommend::{Choice, Doubt};
use crate::record::Basis;
use crate::statistics::{Estimates, median};

/// The DOPs that left the sweep.
pub(super) fn of_missing_dops(runs: &StatementRuns) -> impl Iterator<Item = Finding> {
    let cause = runs.too_wide.values().next().cloned();
    let too_wide = cause.map(|cause| FromRuns::TooWide { dops: runs.too_wide.keys().copied().collect(), cause }.into());
    timeouts(runs).into_iter().chain(too_wide).chain(failures(runs))
}

fn failures(runs: &StatementRuns) -> Option<Finding> {
    let cause = runs.failed.values().next()?.cause.clone();
    Some(FromCommand::Failed { dops: runs.failed.keys().copied().collect(), cause }.into())
}

fn timeouts(runs: &StatementRuns) -> Option<Finding> {
    let &limit_seconds = runs.timed_out.values().next()?;
    Some(FromRuns::TimedOut { dops: runs.timed_out.keys().copied().collect(), limit_seconds }.into())
}

pub(super) fn of_runs(view: &View, timed: &[Timed], estimates: &Estimates, choice: &Choice) -> Vec<Finding> {
    let typical = nearest_the_cores(view, timed);
    let found = [
        view.runs
            .touches_no_rows()
            .then(|| view.runs.step.filled_by.clone().map_or(FromRuns::NoRows, FromRuns::NotChained)),
        typical.filter(|typical| typical.at.plan.facts.parallel_write == Some(false)).map(|_| FromRuns::SerialWrite),
        downgraded(timed),
        typical.and_then(|typical| skew(view, typical)),
        typical.and_then(|typical| send_blocked(view, typical, choice)),
        plan_changed(timed),
        too_small(view, choice),
        noisy(view, estimates, choice),
        busy_machine(view),
        may_spill(view, timed, choice),
        view.runs
            .production
            .today
            .filter(|_| view.scale_to_today.is_none())
            .map(|today| FromRuns::TodayNotSwept { dop: today.dop }),
        deadline_missed(view, choice),
    ];
    found.into_iter().flatten().map(Finding::from).collect()
}

/// A finding that another distribution of a join might cure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct JoinFault {
    pub code: Code,
    /// Where it was seen, if the finding says.
    pub dop: Option<u32>,
    /// `None` stands for any DFO that goes partition by partition.
    pub dfo: Option<Actor>,
}

/// Most important first.
pub fn join_faults(view: &View) -> Vec<JoinFault> {
    let fault = |finding: &Finding| {
        let (dop, dfo) = match &finding.figures {
            Figures::Runs(FromRuns::Skew { dop, dfo, .. } | FromRuns::SendBlocked { dop, consumer: dfo, .. })
            | Figures::Workers(FromWorkers::UnevenTimes { dop, dfo, .. }) => (Some(*dop), Some(dfo.actor)),
            _ if finding.code() == Code::FewPartitions => (None, None),
            _ => return None,
        };
        Some(JoinFault { code: finding.code(), dop, dfo })
    };
    super::statement::conclude(view).findings.iter().filter_map(fault).collect()
}

fn downgraded(timed: &[Timed]) -> Option<FromRuns> {
    let short = timed.iter().map(|timed| timed.at).filter(|at| !at.is_granted() && at.plan.facts.max_dop != Some(1));
    let short = short.collect_vec();
    (!short.is_empty()).then(|| FromRuns::Downgraded {
        dops: short.iter().map(|at| [at.dop, at.obtained()]).collect(),
        by_worker_budget: short.iter().any(|at| at.plan.facts.max_dop > Some(at.obtained())),
    })
}

/// The share of the run's time that lies in the phases for which `counts` holds.
fn share_of_time(view: &View, timed: &Timed, counts: impl Fn(&Pipeline) -> bool) -> f64 {
    timed.work.map_or(0.0, |(_, demand)| {
        let cores = view.machinery.cores_for(demand);
        let counted = demand.phases.iter().filter(|phase| counts(phase)).map(|phase| phase.seconds(cores));
        counted.sum::<f64>() / demand.seconds(cores)
    })
}

/// Judged by rows, which noise does not touch, and only where the uneven DFO is the one that others wait for.
fn skew(view: &View, timed: &Timed) -> Option<FromRuns> {
    const FEWEST_ROWS: f64 = 1000.0;
    const LEAST_SHARE_OF_TIME: f64 = 0.2;
    let unevenness = |work: &DfoWork| {
        let actor = Actor::Dfo(work.id);
        let rows = work.workers.iter().map(|worker| worker.assigned_rows as f64).collect_vec();
        let load = Unevenness::of(&rows).filter(|_| rows.iter().any(|rows| *rows >= FEWEST_ROWS))?;
        let matters = share_of_time(view, timed, |phase| phase.slowest().actor == actor) >= LEAST_SHARE_OF_TIME;
        // These exchanges deal out whole batches, whatever their keys.
        let is_keyless = |dfo: &Dfo| matches!(dfo.distribution.as_deref(), Some("BC2HOST" | "RANDOM"));
        let producers = timed.at.plan.dfos.iter().filter(|dfo| dfo.consumer == actor);
        let by_key = producers.map(is_keyless).all_equal_value() != Ok(true);
        (matters && by_key).then_some((actor, load))
    };
    let uneven = timed.work?.0.dfos.iter().filter_map(unevenness);
    let (actor, load) = uneven.max_by(|(_, a), (_, b)| a.times_even_share.total_cmp(&b.times_even_share))?;
    let Unevenness { share: share_of_rows, times_even_share, by_worker: rows_by_worker } = load;
    let key = view.runs.hot_keys.get(&actor).cloned();
    Some(FromRuns::Skew {
        dop: timed.at.dop,
        dfo: timed.name(actor),
        share_of_rows,
        times_even_share,
        key,
        rows_by_worker,
    })
}

/// Judged by each side's work: on a crowded machine producers also block just because the consumer has no core.
fn send_blocked(view: &View, timed: &Timed, choice: &Choice) -> Option<FromRuns> {
    const LEAST_SHARE_OF_TIME: f64 = 0.3;
    // Where a higher DOP is clearly faster, it is not the wait that limits the statement.
    let (_, demand) = timed.work.filter(|_| choice.fastest_dop <= timed.at.dop)?;
    let blocked = |phase: &Pipeline| {
        let slowest = phase.slowest();
        let producers = phase.stages.iter().filter(|stage| feeds(&timed.at.plan.dfos, stage.actor, slowest.actor));
        let producer = producers.max_by(|a, b| a.span().total_cmp(&b.span()))?;
        let idle = 1.0 - producer.span() / slowest.span();
        // A DFO that only hands over the rows that it has buffered did its work in earlier phases.
        let own_stages =
            demand.phases.iter().flat_map(|phase| &phase.stages).filter(|stage| stage.actor == producer.actor);
        let is_light = 1.0 - own_stages.map(Stage::span).sum::<f64>() / slowest.span() >= thresholds::SEND_BLOCKED;
        is_light.then_some((producer.actor, slowest.actor, idle))
    };
    let phases = demand.phases.iter().filter_map(|phase| Some((phase.slowest().span(), blocked(phase)?)));
    let (_, (producer, consumer, blocked_share)) = phases.max_by(|(a, _), (b, _)| a.total_cmp(b))?;
    let relief = if consumer == Actor::Coordinator && timed.at.plan.facts.parallel_write == Some(false) {
        SendRelief::ParallelWrite
    } else if consumer == Actor::Coordinator {
        SendRelief::FewerRowsToCoordinator
    } else if skew(view, timed).is_some() {
        SendRelief::EvenOutSkew
    } else {
        SendRelief::FewerProducers
    };
    let (producer, consumer) = (timed.name(producer), timed.name(consumer));
    let matters = share_of_time(view, timed, |phase| blocked(phase).is_some()) >= LEAST_SHARE_OF_TIME;
    matters.then_some(FromRuns::SendBlocked { dop: timed.at.dop, producer, consumer, blocked_share, relief })
}

/// DOP 1 is always another plan, so only parallel ones are compared.
fn plan_changed(timed: &[Timed]) -> Option<FromRuns> {
    let parallel = timed.iter().map(|timed| timed.at).filter(|at| at.obtained() > 1);
    let changes = parallel.tuple_windows().filter(|(low, high)| !same_dfos(&low.plan.dfos, &high.plan.dfos));
    let between = changes.map(|(low, high)| [low.dop, high.dop]).collect_vec();
    (!between.is_empty()).then_some(FromRuns::PlanChanged { between })
}

fn too_small(view: &View, choice: &Choice) -> Option<FromRuns> {
    let empty_runs = &view.runs.dops[&choice.dop].empty_runs;
    let fixed = empty_runs.iter().map(|run| view.sample(run).seconds).collect_vec();
    let fixed_share = (!fixed.is_empty()).then(|| median(&fixed) / choice.advised().seconds)?;
    (fixed_share > thresholds::TOO_SMALL).then_some(FromRuns::TooSmall {
        dop: choice.dop,
        fixed_share: fixed_share.min(1.0),
        can_grow: empty_runs[0].profile.is_some(),
    })
}

fn noisy(view: &View, estimates: &Estimates, choice: &Choice) -> Option<FromRuns> {
    let is_modelled = view.machinery.basis == Basis::Modelled;
    let spoils_verdict = matches!(choice.doubt, Some(Doubt::Noise { .. } | Doubt::GainUnproven { .. }));
    let threshold = if spoils_verdict { thresholds::NOISE_WORTH_NAMING } else { thresholds::NOISY };
    (estimates.degrees_of_freedom > 0 && !is_modelled && estimates.noise >= threshold)
        .then_some(FromRuns::Noisy { noise: estimates.noise })
}

/// A projection rests on each thread's own CPU time, which waiting for a core does not touch.
pub(super) fn busy_machine(view: &View) -> Option<FromRuns> {
    let other_load = view.runs.other_load().filter(|_| view.machinery.basis == Basis::Measured)?;
    (other_load >= thresholds::BUSY_MACHINE).then_some(FromRuns::BusyMachine { other_load })
}

fn deadline_missed(view: &View, choice: &Choice) -> Option<FromRuns> {
    let (deadline_seconds, least) = (view.goal.deadline()?, choice.least_time());
    let missed = FromRuns::DeadlineMissed { deadline_seconds, dop: least.dop, seconds: least.seconds };
    (least.seconds > deadline_seconds).then_some(missed)
}

fn may_spill(view: &View, timed: &[Timed], choice: &Choice) -> Option<FromRuns> {
    let work_area_bytes = view.machinery.server?.work_area_bytes?;
    let (profile, _) = timed.iter().find(|timed| timed.at.dop == choice.dop)?.work?;
    let bytes = view.restated(profile).hashed_bytes() as u64;
    (bytes > work_area_bytes).then_some(FromRuns::MaySpill { dop: choice.dop, bytes, work_area_bytes })
}
