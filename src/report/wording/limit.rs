//! What keeps a higher DOP from doing better.

use itertools::Itertools;
use pxtune_advisor::conclude::{Bottleneck, NextStep, Pacer, Recommendation};
use pxtune_plan::Actor;

use super::actor;
use crate::report::words::{count, percent};

pub fn limit(advice: &Recommendation, cores: u32) -> String {
    let (advised, limit) = (advice.choice.dop, &advice.limit);
    let cause = limit.bottleneck.as_ref().map(|cause| bottleneck(cause, limit.dop, cores));
    let outlook = limit.next.map_or_else(|| format!("No DOP above {advised} was timed."), |next| step(advised, next));
    cause.into_iter().chain([outlook]).join(" ")
}

fn bottleneck(cause: &Bottleneck, dop: u32, cores: u32) -> String {
    match cause {
        Bottleneck::RunsAs { dop: obtained } => format!("DOP {dop} runs as DOP {obtained}."),
        Bottleneck::Pacers(pacers) => {
            let causes =
                pacers.iter().map(|(cause, share)| format!("{} for {} of the time", pacer(cause), percent(*share)));
            format!("At DOP {dop}, {}.", causes.format(", and "))
        }
        Bottleneck::SerialWrite => "The write runs on one thread, whatever the DOP.".into(),
        Bottleneck::MoreWorkersThanCores { workers } => {
            format!("At DOP {dop}, {workers} workers share {}.", count(cores, "core"))
        }
    }
}

fn pacer(pacer: &Pacer) -> String {
    match pacer {
        Pacer::Cores => "every core is busy".into(),
        Pacer::Storage => "the scans wait for storage".into(),
        Pacer::BusiestWorker(named) if named.actor == Actor::Coordinator => {
            "the coordinator, a single thread, sets the pace".into()
        }
        Pacer::BusiestWorker(named) => format!("the busiest worker of {} sets the pace", actor(named)),
    }
}

fn step(advised: u32, next: NextStep) -> String {
    let effect = match next.time_change {
        // A whole percent could round a saving within the tolerance up to the tolerance itself.
        change @ -0.1..=-0.005 => format!("saves {:.1}%", -100.0 * change),
        change @ ..-0.1 => format!("saves {}", percent(-change)),
        change @ 0.005.. => format!("takes {} longer", percent(change)),
        _ => "saves nothing".into(),
    };
    let cost =
        next.cpu_change.filter(|more| *more >= 0.1).map(|more| format!(" and uses {} more CPU time", percent(more)));
    format!("Going from DOP {advised} to {} {effect}{}.", next.dop, cost.unwrap_or_default())
}
