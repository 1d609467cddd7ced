//! A DOP for each table, so that no DFO holds workers that it cannot keep busy.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::projection::{Demand, Stage};
use crate::goal::Goal;
use pxtune_plan::{Actor, Dfo};

#[derive(Debug, Clone, PartialEq)]
pub struct Proposal {
    /// The global hint's value.
    pub dop: u32,
    /// By alias.
    pub tables: BTreeMap<String, u32>,
}

/// Lowers the DOP of each table, and then the global one, as far as the work recorded at `dop` says is nearly free.
///
/// Which DFOs a hint reaches is the planner's business, so `plan` is asked for the DFOs of every attempt.
pub fn propose(
    demand: &Demand,
    dfos: &[Dfo],
    dop: u32,
    cores: u32,
    goal: &Goal,
    mut plan: impl FnMut(&Proposal) -> Option<Vec<Dfo>>,
) -> Proposal {
    let cores = f64::from(cores);
    // Half the tolerance is left for what the prediction misses.
    let longest = demand.seconds(cores).midpoint(goal.good_enough(demand.seconds(cores)));
    let mut is_nearly_free = |proposal: &Proposal| {
        plan(proposal).is_some_and(|planned| same_dfos(dfos, &planned) && predict(demand, &planned, cores) <= longest)
    };
    let aliases = dfos.iter().flat_map(|dfo| &dfo.scans).unique().collect_vec();
    let mut proposal = Proposal { dop, tables: aliases.iter().map(|&alias| (alias.clone(), dop)).collect() };
    for alias in aliases {
        let least = least_that(dop, |value| {
            proposal.tables.insert(alias.clone(), value);
            is_nearly_free(&proposal)
        });
        proposal.tables.insert(alias.clone(), least);
    }
    let global = least_that(dop, |value| is_nearly_free(&Proposal { dop: value, ..proposal.clone() }));
    proposal.tables.retain(|_, value| *value != global);
    Proposal { dop: global, ..proposal }
}

/// Bisects the parallel DOPs up to `most`, which is known to hold.
fn least_that(most: u32, mut holds: impl FnMut(u32) -> bool) -> u32 {
    let below = (2..most).collect_vec();
    below.get(below.partition_point(|value| !holds(*value))).copied().unwrap_or(most)
}

/// Whether two plans differ in their DOPs alone.
pub fn same_dfos(first: &[Dfo], second: &[Dfo]) -> bool {
    let without_dop = |dfo: &Dfo| Dfo { dop: None, ..dfo.clone() };
    first.iter().map(without_dop).eq(second.iter().map(without_dop))
}

/// The run's time if each DFO's work were spread over its DOP in `dfos`.
fn predict(demand: &Demand, dfos: &[Dfo], cores: f64) -> f64 {
    let span = |stage: &Stage| {
        let dop =
            dfos.iter().find(|dfo| Actor::Dfo(dfo.id) == stage.actor).and_then(|dfo| dfo.dop).unwrap_or(stage.dop());
        stage.span() * f64::from(stage.dop()) / f64::from(dop)
    };
    demand.phases.iter().map(|phase| phase.stages.iter().map(span).fold(phase.seconds(cores), f64::max)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use pxtune_plan::profile::{Phase, Profile, Task, Work};

    /// A scan of `t` feeding a write, which takes the larger of the scan's DOP and the global one.
    fn scan_and_write(proposal: &Proposal) -> Option<Vec<Dfo>> {
        let scan = proposal.tables.get("t").copied().unwrap_or(proposal.dop);
        let dfo =
            |id, consumer, dop, scans| Dfo { id, consumer, dop, distribution: None, summary: String::new(), scans };
        Some(vec![
            dfo(0, Actor::Dfo(1), Some(scan), vec!["t".into()]),
            dfo(1, Actor::Coordinator, Some(scan.max(proposal.dop)), vec![]),
        ])
    }

    fn proposal_for(scan_cpu: f64, write_cpu: f64) -> Proposal {
        let task = |id, cpu| Task {
            actor: Actor::Dfo(id),
            workers: vec![Work { cpu, storage_wait: 0.0, rows: 0.0 }; 16],
            granules: vec![],
            tally: vec![],
        };
        let phases = vec![Phase { tasks: vec![task(0, scan_cpu), task(1, write_cpu)] }];
        let demand = Demand::new(&Profile { phases, ..Profile::default() });
        let dfos = scan_and_write(&Proposal { dop: 16, tables: BTreeMap::new() }).unwrap();
        propose(&demand, &dfos, 16, 32, &Goal::within(5.0), scan_and_write)
    }

    #[test]
    fn a_light_scan_gets_just_the_workers_that_keep_the_write_fed() {
        assert_eq!(proposal_for(1.0, 4.0), Proposal { dop: 16, tables: [("t".into(), 4)].into() });
    }

    #[test]
    fn a_scan_as_busy_as_the_write_keeps_its_workers() {
        assert_eq!(proposal_for(1.0, 1.0).tables, [("t".into(), 16)].into());
    }
}
