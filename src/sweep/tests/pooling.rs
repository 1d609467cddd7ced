//! Pooling takes out the machine's noise and keeps what really differs between DOPs.

use itertools::Itertools;
use pxtune_advisor::record::{Basis, Verdict};

use super::scripted::{pipeline, settings};
use super::*;
use crate::targets::Planned;

/// Each of `dop` workers' seconds.
type Loads = fn(u32) -> Vec<f64>;

fn even(dop: u32, total: f64) -> Vec<f64> {
    vec![total / f64::from(dop); dop as usize]
}

/// The machine's speed varies by 15% from run to run, and each worker's by a little more.
fn on_a_noisy_machine(loads: Loads, seed: usize) -> Scripted {
    Scripted::new(move |call| {
        let draw = |index: usize, size| {
            noise(&Call { index: (seed * 10_000 + call.index) * 100 + index, ..call.clone() }, size)
        };
        let noisy =
            loads(call.dop).into_iter().zip(1..).map(|(load, worker)| load * draw(0, 0.15) * draw(worker, 0.005));
        Ok(pipeline(call, 0.0, &noisy.collect_vec()))
    })
}

fn eight_rounds() -> Settings {
    Settings { basis: Basis::Projected, runs: Some(8), ..settings() }
}

/// Over eight sweeps, each parallel DOP's mean time is within 7% of the truth on 20 cores. Returns those sweeps.
#[track_caller]
fn assert_keeps_its_curve(loads: Loads, change_plan: fn(&mut Planned, u32)) -> Vec<Statement> {
    let sweep = |seed| {
        let mut target = on_a_noisy_machine(loads, seed);
        target.change_plan = change_plan;
        only_statement(&mut target, &eight_rounds())
    };
    let sweeps = (0..8).map(sweep).collect_vec();
    for (position, dop) in settings().dops.into_iter().enumerate().skip(1) {
        let truth = loads(dop).into_iter().fold(loads(dop).iter().sum::<f64>() / 20.0, f64::max);
        let error = sweeps.iter().map(|statement| statement.points[position].seconds / truth - 1.0).sum::<f64>() / 8.0;
        assert!(error.abs() < 0.07, "DOP {dop}: {error}");
    }
    sweeps
}

#[test]
fn a_hot_key_keeps_its_floor() {
    let loads: Loads = |dop| {
        even(dop, 0.75).into_iter().zip(0..).map(|(load, at)| if at == 0 { load.max(0.25) } else { load }).collect()
    };
    assert!(assert_keeps_its_curve(loads, |_, _| {}).iter().all(|statement| codes(statement).contains(&"skew")));
}

#[test]
fn a_changed_plan_keeps_its_step() {
    let sweeps = assert_keeps_its_curve(
        |dop| even(dop, if dop < 20 { 1.0 } else { 2.0 }),
        |planned, dop| planned.dfos[0].distribution = Some(if dop < 20 { "BROADCAST" } else { "HASH" }.into()),
    );
    assert!(sweeps.iter().all(|statement| statement.advice.as_ref().unwrap().dop == 15));
}

#[test]
fn work_that_grows_with_the_dop_keeps_its_rise() {
    for statement in assert_keeps_its_curve(|dop| even(dop, 1.0 + (f64::from(dop) / 14.0).powi(2)), |_, _| {}) {
        let cpu = statement.points.iter().map(|point| point.cpu_seconds.unwrap()).collect_vec();
        assert!((cpu[8] / cpu[2] / 12.7 - 1.0).abs() < 0.3, "{cpu:?}");
    }
}

#[test]
fn the_machines_speed_no_longer_picks_the_dop() {
    let advise = |seed| {
        let choice = on_a_noisy_machine(|dop| even(dop, 1.0), seed).choice(&Settings { runs: None, ..eight_rounds() });
        (choice.dop, choice.verdict(), choice.advised().runs)
    };
    let all = (0..20).map(advise).collect_vec();
    assert!(all.iter().filter(|(dop, verdict, _)| (*dop, *verdict) == (20, Verdict::Clear)).count() >= 18, "{all:?}");
}

#[test]
fn pooled_intervals_hold_the_true_time() {
    let points =
        (0..20).flat_map(|seed| only_statement(&mut on_a_noisy_machine(|_| vec![1.0], seed), &eight_rounds()).points);
    let held = points.map(|point| (point.low..point.high).contains(&1.0)).collect_vec();
    assert!(held.iter().filter(|held| **held).count() * 100 >= 85 * held.len());
}
