//! A chain's totals and deadline, and contests between distributions.

use itertools::iproduct;
use pxtune_advisor::goal::Objective;
use pxtune_advisor::record::{Basis, Run, Verdict};

use super::scripted::{Call, Scripted, pipeline, settings, taking};
use super::{TWO_QUERIES, codes, noise, only_statement};
use crate::sweep::Settings;

const DOPS: [u32; 5] = [1, 2, 4, 10, 20];

/// The first step scales well and the second badly.
fn seconds(step: &str, dop: u32) -> f64 {
    if step == "a" { 1.0 + 99.0 / f64::from(dop) } else { 30.0 + 30.0 / f64::from(dop) }
}

fn chain(objective: Objective, noise_size: f64) -> Run {
    let goal = settings().goal.with(objective);
    let settings = Settings { is_chain: true, dops: DOPS.into(), runs: Some(8), goal, ..settings() };
    let script = move |call: &Call| Ok(taking(seconds(&call.statement, call.dop) * noise(call, noise_size)));
    Scripted::new(script).sweep(TWO_QUERIES, &settings).run
}

fn advised(run: &Run) -> Vec<u32> {
    run.statements.iter().map(|statement| statement.advice.as_ref().unwrap().dop).collect()
}

#[test]
fn a_chain_has_its_total_at_the_advice_and_at_the_rule() {
    let run = chain(Objective::Fastest, 0.0);
    assert_eq!(advised(&run), [20, 10]);
    assert!((run.total_seconds.unwrap() - (5.95 + 33.0)).abs() < 1e-6);
    assert!((run.totals.unwrap().rule_seconds.unwrap() - (10.9 + 33.0)).abs() < 1e-6);
}

#[test]
fn a_deadline_is_shared_out_for_the_fewest_worker_seconds() {
    let price = |step, dop: u32| seconds(step, dop) * f64::from(if dop == 1 { 1 } else { 2 * dop });
    for deadline in [38.0, 45.0, 60.0, 75.0, 120.0, 200.0] {
        let in_time = iproduct!(DOPS, DOPS).filter(|(a, b)| seconds("a", *a) + seconds("b", *b) <= deadline);
        let cheapest = in_time.map(|(a, b)| price("a", a) + price("b", b)).fold(f64::INFINITY, f64::min);
        let run = chain(Objective::Deadline { seconds: deadline }, 0.0);
        assert!(run.total_seconds.unwrap() <= deadline);
        assert!((run.totals.unwrap().worker_seconds - cheapest).abs() < 1e-6, "{deadline}: {:?}", advised(&run));
    }
    let missed = chain(Objective::Deadline { seconds: 20.0 }, 0.0);
    assert_eq!((missed.totals.unwrap().meets_deadline, advised(&missed)), (Some(false), vec![20, 10]));
}

#[test]
fn a_deadline_without_slack_is_not_called_safe() {
    let loose = chain(Objective::Deadline { seconds: 400.0 }, 0.1);
    let tight = chain(Objective::Deadline { seconds: loose.total_seconds.unwrap() * 1.01 }, 0.1);
    let [loose_chance, tight_chance] = [&loose, &tight].map(|run| run.totals.unwrap().deadline_chance.unwrap());
    assert!(loose_chance > 0.99 && (0.5..0.65).contains(&tight_chance), "{loose_chance} {tight_chance}");
    let verdict = |run: &Run| run.statements[0].advice.as_ref().unwrap().verdict;
    assert_eq!([verdict(&loose), verdict(&tight)], [Verdict::Clear, Verdict::Inconclusive]);
}

/// A join with a hot key, which BC2HOST makes `ratio` times as long. Each `seed` has other noise.
fn offered(ratio: f64, seed: usize) -> Option<(String, f64)> {
    let mut target = Scripted::new(move |call| {
        let mut loads = vec![0.1 / f64::from(call.dop); call.dop as usize];
        let factor = if call.pair.as_deref() == Some("BC2HOST NONE") { ratio } else { 1.0 };
        loads[0] = factor * noise(&Call { index: call.index + 1000 * seed, ..call.clone() }, 0.15);
        Ok(pipeline(call, 0.1, &loads))
    });
    target.has_join = true;
    let settings = Settings { basis: Basis::Projected, dops: vec![1, 20], runs: Some(3), ..settings() };
    let statement = only_statement(&mut target, &settings);
    assert!(codes(&statement).contains(&"skew"));
    assert!(target.calls.iter().all(|call| call.pair.as_deref() != Some("NONE BROADCAST")));
    let winner = statement.advice.unwrap().redistribution?;
    assert!(statement.findings.iter().any(|finding| finding.fix == [winner.hint.clone()]));
    Some((winner.hint, winner.speedup))
}

#[test]
fn a_distribution_is_offered_only_if_it_measurably_wins() {
    let (hint, speedup) = offered(0.25, 0).unwrap();
    assert_eq!(hint, "PARALLEL(20) PQ_DISTRIBUTE(t BC2HOST NONE)");
    assert!((3.0..5.3).contains(&speedup), "{speedup}");
    assert_eq!((0..30).filter_map(|seed| offered(1.0, seed)).count(), 0);
}
