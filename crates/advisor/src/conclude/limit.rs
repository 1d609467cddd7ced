//! What keeps a higher DOP from doing better than the advice.

use pxtune_plan::Actor;

use super::View;
use super::statement::Timed;
use crate::findings::NamedActor;
use crate::projection::{Bound, Demand};

/// A second cause is named if it accounts for this share of the time.
const SECOND_CAUSE: f64 = 0.2;

#[derive(Debug, Clone, PartialEq)]
pub struct Limit {
    /// The DOP that `bottleneck` is seen at: the next above the advice, if there is one.
    pub dop: u32,
    pub bottleneck: Option<Bottleneck>,
    pub next: Option<NextStep>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Bottleneck {
    RunsAs {
        dop: u32,
    },
    /// What sets the pace, each with its share of the time.
    Pacers(Vec<(Pacer, f64)>),
    SerialWrite,
    MoreWorkersThanCores {
        workers: u32,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub enum Pacer {
    Cores,
    Storage,
    BusiestWorker(NamedActor),
}

/// From the advice to the next DOP. Changes are fractions.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct NextStep {
    pub dop: u32,
    pub time_change: f64,
    pub cpu_change: Option<f64>,
}

/// `advised_dop` is among `timed`.
pub(super) fn limit(view: &View, timed: &[Timed], advised_dop: u32) -> Limit {
    let position = timed.partition_point(|timed| timed.at.dop < advised_dop);
    let (advised, next) = (&timed[position], timed.get(position + 1));
    let examined = next.unwrap_or(advised);
    let step_to = |next: &Timed| NextStep {
        dop: next.at.dop,
        time_change: next.seconds / advised.seconds - 1.0,
        cpu_change: advised
            .cpu_seconds
            .filter(|before| *before > 0.0)
            .zip(next.cpu_seconds)
            .map(|(before, after)| after / before - 1.0),
    };
    Limit { dop: examined.at.dop, bottleneck: bottleneck(view, examined), next: next.map(step_to) }
}

fn bottleneck(view: &View, timed: &Timed) -> Option<Bottleneck> {
    let at = timed.at;
    let workers = at.workers().saturating_mul(view.machinery.clients);
    match timed.work {
        _ if !at.is_granted() => Some(Bottleneck::RunsAs { dop: at.obtained() }),
        _ if at.obtained() == 1 => None,
        Some((_, demand)) => Some(Bottleneck::Pacers(pacers(view, timed, demand))),
        None if at.plan.facts.parallel_write == Some(false) => Some(Bottleneck::SerialWrite),
        None => (workers > view.machinery.cores).then_some(Bottleneck::MoreWorkersThanCores { workers }),
    }
}

fn pacers(view: &View, timed: &Timed, demand: &Demand) -> Vec<(Pacer, f64)> {
    let pacer = |bound: Bound| match bound {
        Bound::Cores => Pacer::Cores,
        Bound::Storage => Pacer::Storage,
        Bound::Coordinator => Pacer::BusiestWorker(timed.name(Actor::Coordinator)),
        Bound::Dfo(id) => Pacer::BusiestWorker(timed.name(Actor::Dfo(id))),
    };
    let bounds = demand.bounds(view.machinery.cores_for(demand)).into_iter().enumerate();
    let largest = bounds.take(2).filter(|(rank, (_, share))| *rank == 0 || *share >= SECOND_CAUSE);
    largest.map(|(_, (bound, share))| (pacer(bound), share)).collect()
}
