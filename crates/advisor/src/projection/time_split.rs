//! Where the workers' time goes, as measured and as projected.

use super::{Demand, duration};
use crate::record::TimeSplit;
use itertools::Itertools;
use pxtune_plan::profile::Profile;
use pxtune_plan::{Actor, Dfo};

/// Whether the rows of `producer` reach `consumer`, directly or through other DFOs.
pub fn feeds(dfos: &[Dfo], producer: Actor, consumer: Actor) -> bool {
    let next = |actor: &Actor| dfos.iter().find(|dfo| Actor::Dfo(dfo.id) == *actor).map(|dfo| dfo.consumer);
    let mut reached = std::iter::successors(next(&producer), next).take(dfos.len() + 1);
    // Every DFO's rows end at the coordinator, whether or not the plan lists it.
    (consumer == Actor::Coordinator && producer != consumer) || reached.contains(&consumer)
}

pub fn measured_time_split(profile: &Profile) -> TimeSplit {
    let mut split = TimeSplit::default();
    for worker in profile.dfos.iter().flat_map(|dfo| &dfo.workers).chain([&profile.coordinator]) {
        let known = worker.cpu + worker.send_blocked + worker.receive_blocked + worker.storage_wait;
        split.working += worker.cpu;
        split.send_blocked += worker.send_blocked;
        split.waiting_for_input += worker.receive_blocked;
        split.waiting_for_storage += worker.storage_wait;
        split.waiting_for_core += (worker.end - worker.start - known).max(0.0);
    }
    split
}

impl Demand {
    /// A worker with time to spare is blocked on sending if it feeds the slowest stage, and otherwise waits for input.
    pub fn time_split(&self, cores: f64, dfos: &[Dfo]) -> TimeSplit {
        let mut split = TimeSplit::default();
        for phase in self.phases.iter().filter(|phase| phase.slowest().span() > 0.0) {
            let (seconds, slowest) = (phase.seconds(cores), phase.slowest());
            let stretch = seconds / slowest.span();
            for stage in &phase.stages {
                let busy: f64 = stage.workers.iter().map(duration).sum();
                let spare = (seconds * f64::from(stage.dop()) - busy * stretch).max(0.0);
                split.working += stage.cpu;
                split.waiting_for_storage += (busy - stage.cpu).max(0.0);
                split.waiting_for_core += busy * (stretch - 1.0);
                if feeds(dfos, stage.actor, slowest.actor) {
                    split.send_blocked += spare;
                } else {
                    split.waiting_for_input += spare;
                }
            }
        }
        split
    }
}
