//! Error rates, on seeded runs.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Distribution, LogNormal};

use super::*;
use crate::record::{Machine, TargetInfo};

const DOPS: [u32; 9] = [1, 2, 4, 7, 10, 15, 20, 30, 50];
const TRIALS: u64 = 400;

#[derive(Debug, Clone, Copy)]
struct Scenario {
    statements: usize,
    rounds: usize,
    /// Of each timing alone, of all those in a round together, and of all a statement's together.
    noise: f64,
    drift: f64,
    wander: f64,
}

const NOISY: Scenario = Scenario { statements: 12, rounds: 5, noise: 0.3, drift: 0.0, wander: 0.0 };

/// The first statement takes `slowdown` times as long, and everything `machine` times.
fn simulate(scenario: Scenario, slowdown: f64, machine: f64, random: &mut Xoshiro256PlusPlus) -> Run {
    let mut draw = |spread: f64| LogNormal::new(0.0, spread).unwrap().sample(random);
    let calibration_seconds = (0..20).map(|_| 0.01 * machine * draw(scenario.noise)).collect();
    let statements = (0..scenario.statements).map(|index| {
        let level = if index == 0 { slowdown * machine } else { machine } * draw(scenario.wander);
        let spells = (0..scenario.rounds).map(|_| level * draw(scenario.drift)).collect_vec();
        let points = DOPS.map(|dop| {
            let samples = spells.iter().map(|spell| spell * draw(scenario.noise) / f64::from(dop)).collect();
            Point { dop, samples, ..Point::default() }
        });
        Statement { name: format!("s{index}"), points: points.to_vec(), ..Statement::default() }
    });
    Run {
        server: None,
        chain: None,
        total_seconds: None,
        totals: None,
        format: 1,
        cores: 20,
        basis: Basis::Measured,
        clients: 1,
        machine: Machine { usable_cores: 20, logical_cores: 20, physical_cores: None },
        cores_run_on: None,
        cores_from: None,
        like: None,
        costs: None,
        grow: None,
        by_size: Vec::new(),
        goal: Default::default(),
        deadline_seconds: None,
        target: TargetInfo {
            engine: pxtune_plan::EngineId::Builtin,
            version: String::new(),
            settings: Default::default(),
        },
        started: String::new(),
        workload: String::new(),
        scale: None,
        seed: 0,
        tolerance_percent: 5.0,
        max_workers: None,
        io_latency_seconds: 0.0,
        calibration_seconds,
        interrupted: false,
        caveats: Vec::new(),
        statements: statements.collect(),
        shapes: Vec::new(),
        other_cores: Vec::new(),
    }
}

fn alarms(scenario: Scenario, slowdown: f64, machine: f64) -> u64 {
    let alarmed = (0..TRIALS).filter(|seed| {
        let random = &mut Xoshiro256PlusPlus::seed_from_u64(*seed);
        let (old, new) = (simulate(scenario, 1.0, 1.0, random), simulate(scenario, slowdown, machine, random));
        let comparison = compare(&old, &new, 10.0).unwrap();
        let verdict = if slowdown > 1.0 { comparison.statements[0].verdict } else { comparison.verdict };
        verdict == Trend::Slower
    });
    let count = alarmed.count() as u64;
    println!("slowdown {slowdown}, machine {machine}, {scenario:?}: {count} alarms in {TRIALS}");
    count
}

#[test]
fn equal_runs_alarm_at_most_once_in_twenty() {
    for scenario in [NOISY, Scenario { statements: 1, ..NOISY }, Scenario { rounds: 1, ..NOISY }] {
        assert!(alarms(scenario, 1.0, 1.0) <= TRIALS / 20);
    }
}

#[test]
fn slow_spells_that_hit_whole_rounds_raise_no_more_alarms() {
    assert!(alarms(Scenario { noise: 0.05, drift: 0.3, ..NOISY }, 1.0, 1.0) <= TRIALS / 20);
}

#[test]
fn slow_spells_that_outlast_a_statement_raise_few_alarms() {
    assert!(alarms(Scenario { noise: 0.05, wander: 0.2, ..NOISY }, 1.0, 1.0) <= TRIALS / 10);
}

#[test]
fn a_doubled_time_is_caught_nineteen_times_in_twenty() {
    assert!(alarms(NOISY, 2.0, 1.0) >= TRIALS * 19 / 20);
}

#[test]
fn a_machine_of_half_the_speed_raises_no_alarm() {
    assert_eq!(alarms(NOISY, 1.0, 2.0), 0);
}

#[test]
fn one_stalled_run_is_no_slowdown() {
    let (quiet, random) = (Scenario { noise: 0.02, ..NOISY }, &mut Xoshiro256PlusPlus::seed_from_u64(1));
    let (old, mut new) = (simulate(quiet, 1.0, 1.0, random), simulate(quiet, 1.0, 1.0, random));
    new.statements[0].points[3].samples[2] *= 500.0;
    assert_eq!(compare(&old, &new, 10.0).unwrap().verdict, Trend::Same);
}

fn quiet_pair(statements: usize, slowdown: f64, machine: f64) -> (Run, Run) {
    let (quiet, random) = (Scenario { noise: 0.03, statements, ..NOISY }, &mut Xoshiro256PlusPlus::seed_from_u64(1));
    (simulate(quiet, 1.0, 1.0, random), simulate(quiet, slowdown, machine, random))
}

fn first_reason(old: &Run, new: &Run) -> Option<Instability> {
    compare(old, new, 10.0).unwrap().statements[0].reason
}

#[test]
fn a_slowdown_that_other_processes_explain_is_unstable() {
    let (mut old, mut new) = quiet_pair(3, 2.6, 1.0);
    (old.statements[0].other_load, new.statements[0].other_load) = (Some(0.6), Some(0.6));
    assert_eq!(first_reason(&old, &new), None);
    old.statements[0].other_load = Some(0.0);
    assert_eq!(first_reason(&old, &new), Some(Instability::OtherLoadChanged));
}

#[test]
fn a_slowdown_within_the_machines_spells_is_unstable() {
    let (mut old, mut new) = quiet_pair(8, 1.68, 1.0);
    assert_eq!(first_reason(&old, &new), None);
    for run in [&mut old, &mut new] {
        run.calibration_seconds = (0..40).map(|index| if index / 5 % 2 == 0 { 0.01 } else { 0.016 }).collect();
    }
    assert_eq!(first_reason(&old, &new), Some(Instability::OthersMovedAsMuch));
}

#[test]
fn without_calibration_only_a_statement_that_stands_out_is_slower() {
    for (slowdown, machine, reason) in [(1.0, 1.7, Some(Instability::AllMovedTogether)), (1.7, 1.0, None)] {
        let (mut old, mut new) = quiet_pair(3, slowdown, machine);
        (old.calibration_seconds, new.calibration_seconds) = Default::default();
        assert_eq!(first_reason(&old, &new), reason);
    }
}
