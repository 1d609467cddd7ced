//! One statement's points, advice and findings.

use itertools::Itertools;
use pxtune_plan::profile::Profile;
use pxtune_plan::{Actor, Shape};

use super::limit::{Limit, limit};
use super::{View, contest, findings};
use crate::findings::{Finding, NamedActor};
use crate::goal::Candidate;
use crate::measurements::{AtDop, StatementRuns};
use crate::projection::{Demand, measured_time_split};
use crate::recommend::Choice;
use crate::record::{Basis, PerTable, Point, WorkShares};
use crate::statistics::{Estimate, Sample, Series, estimate, quantile};

pub struct StatementConclusion<'m> {
    pub runs: &'m StatementRuns,
    pub basis: Basis,
    /// In the tables that it reads, at the size that the advice is for.
    pub table_rows: Option<u64>,
    pub is_scaled_to_today: bool,
    /// One for each timed DOP, in rising order.
    pub points: Vec<Point>,
    pub advice: Result<Recommendation, NoAdvice>,
    /// Most important first.
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum NoAdvice {
    Failed(String),
    TimedOutEverywhere {
        limit_seconds: f64,
    },
    TooWide {
        cause: String,
    },
    /// A command failed at some DOPs, with this cause at the lowest, and no other was left.
    FailedEverywhere {
        cause: String,
    },
    /// No DOP both ran as asked and fits the goal's workers.
    NoDopAllowed,
    /// The sweep ended before the statement had its turn.
    NotReached,
}

/// The chosen DOP, and the figures that explain it.
pub struct Recommendation {
    pub choice: Choice,
    /// Both are `None` without a plan.
    pub shape: Option<Shape>,
    pub rule_dop: Option<u32>,
    /// The lowest DOP that only adds workers which get no rows.
    pub first_idle_dop: Option<u32>,
    /// Whether any DOP ran in parallel, so that the rule's assumptions can be held against the plan.
    pub ran_in_parallel: bool,
    /// At the advised DOP or, if that is serial, at the one nearest the cores.
    pub work: Option<WorkShares>,
    /// Who does most of that work, and their share, where the rule takes it to be spread evenly.
    pub does_most_work: Option<(NamedActor, f64)>,
    /// What the goal picks at the far end of each likely range, where that is a lower DOP.
    pub likely_dop: Option<u32>,
    pub limit: Limit,
    pub per_table: Option<PerTable>,
    pub trial: Option<contest::RedistributionTrial>,
}

impl StatementConclusion<'_> {
    pub fn point(&self, dop: u32) -> Option<&Point> {
        self.points.iter().find(|point| point.dop == dop)
    }

    /// How much longer `dop` takes than the advice, as a fraction.
    pub fn loss_against_advice(&self, dop: u32) -> Option<f64> {
        Some(self.point(dop)?.seconds / self.advice.as_ref().ok()?.choice.advised().seconds - 1.0)
    }
}

/// A timed DOP with everything known of it.
pub(super) struct Timed<'v> {
    pub at: &'v AtDop,
    pub seconds: f64,
    pub cpu_seconds: Option<f64>,
    /// Of a typical run, from a target that records it.
    pub work: Option<(&'v Profile, &'v Demand)>,
}

impl Timed<'_> {
    pub fn name(&self, actor: Actor) -> NamedActor {
        NamedActor::new(actor, &self.at.plan.dfos)
    }
}

/// The parallel run that stands for the plan.
pub(super) fn nearest_the_cores<'t, 'v>(view: &View, timed: &'t [Timed<'v>]) -> Option<&'t Timed<'v>> {
    let parallel = timed.iter().filter(|timed| timed.at.obtained() > 1);
    parallel.min_by_key(|timed| timed.at.dop.abs_diff(view.machinery.cores))
}

pub(super) fn conclude<'m>(view: &View<'m>) -> StatementConclusion<'m> {
    let runs = view.runs;
    let (estimates, cpu_seconds) = view.estimates().unzip();
    let by_dop = estimates.as_ref().map_or(&[][..], |estimates| &estimates.by_dop);
    let timed = by_dop.iter().zip(cpu_seconds.unwrap_or_default()).map(|(estimate, cpu_seconds)| Timed {
        cpu_seconds,
        at: &runs.dops[&estimate.dop],
        seconds: estimate.seconds,
        work: view.typical_work(estimate.dop, estimate.seconds),
    });
    let timed = timed.collect_vec();

    let advice = match (&runs.error, estimates.clone().and_then(|estimates| view.choose(estimates))) {
        (Some(error), _) => Err(NoAdvice::Failed(error.clone())),
        (None, None) => Err(why_no_advice(view)),
        (None, Some(choice)) => Ok(recommend(view, &timed, choice)),
    };
    let choice = advice.as_ref().ok().map(|advice| &advice.choice);
    let from_runs = choice.zip(estimates.as_ref()).map(|(choice, all)| findings::of_runs(view, &timed, all, choice));
    // The target's own findings know the cause, so they take the place of those with their code.
    let from_runs = from_runs.into_iter().flatten().chain(findings::of_missing_dops(runs));
    let findings = runs.findings.iter().cloned().chain(from_runs.filter(|finding| !runs.has_finding(finding.code())));

    StatementConclusion {
        runs,
        basis: view.basis(),
        table_rows: table_rows(view, &timed),
        is_scaled_to_today: view.scale_to_today.is_some(),
        points: points(view, &timed, by_dop, choice.map(|choice| choice.dop)),
        findings: findings.sorted_by_key(Finding::code).collect(),
        advice,
    }
}

fn why_no_advice(view: &View) -> NoAdvice {
    let dops = &view.runs.dops;
    if let Some(cause) = view.runs.too_wide.values().next().filter(|_| dops.is_empty()) {
        return NoAdvice::TooWide { cause: cause.clone() };
    }
    if let Some(failed) = view.runs.failed.values().next().filter(|_| dops.is_empty()) {
        return NoAdvice::FailedEverywhere { cause: failed.cause.clone() };
    }
    match view.runs.timed_out.values().next() {
        Some(&limit_seconds) if dops.is_empty() => NoAdvice::TimedOutEverywhere { limit_seconds },
        _ if view.runs.typical_plan.is_none() || dops.values().any(|at| view.may_be_advised(at)) => {
            NoAdvice::NotReached
        }
        _ => NoAdvice::NoDopAllowed,
    }
}

fn recommend(view: &View, timed: &[Timed], choice: Choice) -> Recommendation {
    let runs = view.runs;
    let typical = nearest_the_cores(view, timed);
    let is_idle = |at: &&AtDop| at.is_granted() && runs.only_adds_idle_workers(at);
    let shown = timed.iter().find(|timed| timed.at.dop == choice.dop && choice.dop > 1).or(typical);
    let work = shown.and_then(|shown| WorkShares::of(shown.at.dop, &shown.work?.1.cpu_of_stages()));
    Recommendation {
        shape: view.shape(),
        rule_dop: view.shape().map(|shape| shape.rule_dop(view.machinery.cores)),
        first_idle_dop: runs.timed().find(is_idle).map(|at| at.dop),
        ran_in_parallel: typical.is_some(),
        does_most_work: shown.zip(work.as_ref()).and_then(|(shown, work)| does_most_work(shown, work)),
        work,
        likely_dop: likely_dop(view, timed, &choice),
        limit: limit(view, timed, choice.dop),
        per_table: contest::per_table(view, &choice),
        trial: contest::trial(view, timed, &choice),
        choice,
    }
}

fn likely_dop(view: &View, timed: &[Timed], choice: &Choice) -> Option<u32> {
    let far_end = |estimate: &Estimate| {
        let [_, seconds] =
            view.likely(estimate, timed.iter().find(|timed| timed.at.dop == estimate.dop)?.cpu_seconds)?;
        Some(Candidate { dop: estimate.dop, workers: estimate.workers, seconds })
    };
    let candidates: Vec<_> = choice
        .estimates
        .iter()
        .map(far_end)
        .collect::<Option<_>>()
        .filter(|_| view.machinery.basis != Basis::Measured)?;
    Some(candidates[view.goal.pick(&candidates).answer].dop).filter(|dop| *dop < choice.dop)
}

fn table_rows(view: &View, timed: &[Timed]) -> Option<u64> {
    let profile = timed.first().and_then(|timed| timed.work).map(|(profile, _)| profile);
    let counted = profile.filter(|profile| !profile.tables.is_empty());
    counted.map(|profile| view.restated(profile).table_rows().round() as u64).or(view.runs.table_rows)
}

fn does_most_work(shown: &Timed, work: &WorkShares) -> Option<(NamedActor, f64)> {
    // Of two equally busy DFOs each has half, so half is not yet a sign.
    const MOST: f64 = 0.6;
    let (actor, share) = work.largest();
    let shares_the_cores = shown.at.plan.facts.concurrent_dfos > Some(1);
    (share > MOST && (shares_the_cores || actor == Actor::Coordinator)).then(|| (shown.name(actor), share))
}

fn points(view: &View, timed: &[Timed], estimates: &[Estimate], advised: Option<u32>) -> Vec<Point> {
    if timed.is_empty() {
        return Vec::new();
    }
    let wall_clock = |timed: &Timed| Series {
        dop: timed.at.dop,
        samples: timed.at.runs.iter().map(|run| Sample { round: run.round, seconds: run.seconds }).collect(),
    };
    let measured = estimate(&timed.iter().map(wall_clock).collect_vec()).by_dop;
    let point = |((timed, estimate), measured): ((&Timed, &Estimate), Estimate)| Point {
        profile: timed.work.filter(|_| advised == Some(estimate.dop)).map(|(profile, _)| profile.without_phases()),
        ..point(view, timed, estimate, measured.seconds)
    };
    timed.iter().zip(estimates).zip(measured).map(point).collect()
}

fn point(
    view: &View,
    Timed { at, work, cpu_seconds, .. }: &Timed,
    estimate: &Estimate,
    measured_seconds: f64,
) -> Point {
    let machinery = view.machinery;
    let samples = view.samples(at).iter().map(|sample| sample.seconds).collect_vec();
    let batches = at.runs.iter().flat_map(|run| &run.latencies).copied().collect_vec();
    let latencies = if batches.is_empty() { &samples } else { &batches };
    let concurrent = machinery.clients > 1;
    Point {
        dop: at.dop,
        planned_dop: at.plan.facts.max_dop,
        actual_dop: at.actual_dop(),
        workers: at.workers(),
        parallel_write: at.plan.facts.parallel_write,
        seconds: estimate.seconds,
        low: estimate.low,
        high: estimate.high,
        measured_samples: at.runs.iter().map(|run| run.seconds).collect(),
        measured_seconds,
        likely: view.likely(estimate, *cpu_seconds),
        cpu_seconds: *cpu_seconds,
        throughput: concurrent.then(|| f64::from(machinery.clients) / estimate.seconds),
        p95_seconds: concurrent.then(|| quantile(latencies, 0.95)),
        time_split: work.map(|(profile, demand)| match machinery.basis {
            Basis::Measured => measured_time_split(profile),
            Basis::Projected | Basis::Modelled => demand.time_split(machinery.cores_for(demand), &at.plan.dfos),
        }),
        samples,
        profile: None,
    }
}
