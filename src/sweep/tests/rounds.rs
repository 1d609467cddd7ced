//! What runs, in which order, and what happens when a run goes wrong.

use std::time::Duration;

use itertools::Itertools;

use super::scripted::settings;
use super::*;
use crate::sweep::Host;
use crate::targets::{Execution, Failure};
use pxtune_advisor::record::Verdict;

#[test]
fn a_checked_warm_up_is_followed_by_freshly_shuffled_rounds() {
    let order = |seed| {
        let mut target = with_knee();
        let statement = only_statement(&mut target, &Settings { runs: Some(4), seed, ..settings() });
        assert!(statement.points.iter().all(|point| point.samples.len() == 4));
        assert!(target.calls.iter().all(|call| call.checked == (call.index < 9)));
        target.calls.iter().map(|call| call.dop).collect_vec()
    };
    let dops = order(1);
    assert_eq!(dops[..9], settings().dops);
    assert!(dops.chunks(9).all(|round| round.iter().copied().sorted().eq(settings().dops)));
    assert_eq!(dops.chunks(9).unique().count(), 5);
    assert_eq!(dops, order(1));
    assert_ne!(dops, order(2));
}

#[test]
fn the_serial_run_sets_the_result_even_when_it_is_not_swept() {
    let mut target = Scripted::new(|call| Ok(Execution { rows: if call.dop == 1 { 99 } else { 100 }, ..taking(1.0) }));
    let statement = only_statement(&mut target, &Settings { dops: vec![4, 8], dops_given: true, ..settings() });
    assert!(statement.error.unwrap().contains("100 at DOP 4 but was 99 at DOP 1"));
    assert_eq!(statement.advice, None);
}

#[test]
fn a_wrong_checksum_fails_its_statement_alone() {
    let wrong = |call: &Call| call.statement == "a" && call.dop == 7;
    let mut target =
        Scripted::new(move |call| Ok(Execution { checksum: Some(wrong(call).into()), ..taking(knee(call.dop)) }));
    let run = target.sweep(TWO_QUERIES, &settings()).run;
    assert!(run.statements[0].error.as_ref().unwrap().contains("rows at DOP 7 differ"));
    assert_eq!((run.statements[1].advice.as_ref().unwrap().dop, run.shapes[0].dop), (15, 15));
}

#[test]
fn values_that_change_with_every_run_leave_the_row_count_to_check() {
    let mut target =
        Scripted::new(|call| Ok(Execution { checksum: Some(call.index as u64), ..taking(knee(call.dop)) }));
    let statement = only_statement(&mut target, &settings());
    assert_eq!((codes(&statement), &statement.error), (vec!["unrepeatable"], &None));
}

#[test]
fn a_row_count_that_changes_late_fails_unless_the_tables_are_live() {
    let target =
        || Scripted::new(|call| Ok(Execution { rows: 100 + u64::from(call.index == 20), ..taking(knee(call.dop)) }));
    assert!(only_statement(&mut target(), &settings()).error.unwrap().contains("row count is 101"));
    let mut live = target();
    live.live = true;
    let statement = only_statement(&mut live, &settings());
    assert_eq!(codes(&statement), ["rows-changed"]);
    assert_eq!(statement.advice.unwrap().verdict, Verdict::Inconclusive);
}

#[test]
fn a_timeout_ends_its_dop_and_is_never_a_time() {
    let times_out = |call: &Call| call.dop == 1 || (call.dop == 2 && call.index > 18);
    let timeout = || Err(Failure::TimedOut(Duration::from_secs(1)));
    let mut target = Scripted::new(move |call| if times_out(call) { timeout() } else { Ok(taking(knee(call.dop))) });
    let statement = only_statement(&mut target, &settings());
    assert_eq!(target.calls.iter().filter(|call| times_out(call)).count(), 2);
    assert_eq!((dops(&statement)[0], codes(&statement)), (4, vec!["timeout"]));
    assert_eq!(statement.advice.unwrap().speedup, None);

    let runaway = only_statement(&mut Scripted::new(move |_| timeout()), &settings());
    assert!(runaway.error.unwrap().contains("timed out after 1s at every DOP"));
}

#[test]
fn an_interruption_or_a_lost_connection_keeps_the_samples_and_cleans_up() {
    for (failure, interrupted) in
        [((|| Failure::Interrupted) as fn() -> _, true), (|| Failure::Fatal("lost".into()), false)]
    {
        let mut target =
            Scripted::new(move |call| if call.index == 30 { Err(failure()) } else { Ok(taking(knee(call.dop))) });
        let outcome = target.sweep(TWO_QUERIES, &settings());
        let [first, second] = &outcome.run.statements[..] else { panic!() };
        assert_eq!(first.points.iter().map(|point| point.samples.len()).sum::<usize>(), 21);
        assert_eq!(second.error, Some(format!("skipped: {}", failure())));
        assert_eq!((outcome.run.interrupted, target.finished, target.calls.len()), (interrupted, true, 31));
        assert!(first.advice.is_some() && outcome.failure.is_some());
    }
}

#[test]
fn extra_rounds_go_to_the_dops_in_question() {
    let mut target = Scripted::new(|call| Ok(taking(knee(call.dop) * noise(call, 0.15))));
    let statement = only_statement(&mut target, &settings());
    let runs = |dop| statement.points.iter().find(|point| point.dop == dop).unwrap().samples.len();
    assert_eq!([runs(1), runs(2), runs(4)], [5; 3]);
    assert!(runs(15) > 10, "{}", runs(15));
}

#[test]
fn a_quiet_statement_stops_after_five_rounds_and_a_slow_one_after_three() {
    for (slowness, rounds) in [(1.0, 5), (100.0, 3)] {
        let mut target = Scripted::new(move |call| Ok(taking(slowness * knee(call.dop))));
        assert!(only_statement(&mut target, &settings()).points.iter().all(|point| point.samples.len() == rounds));
    }
}

#[test]
fn the_budget_is_kept_and_shared() {
    for adaptive in [false, true] {
        let mut target = Scripted::new(|call| Ok(taking(knee(call.dop) * noise(call, 0.3))));
        let run =
            target.sweep(TWO_QUERIES, &Settings { adaptive, budget: Some(Duration::from_secs(12)), ..settings() }).run;
        assert!(target.clock.now() < 12.5, "{}", target.clock.now());
        assert!(run.statements.iter().all(|statement| statement.advice.is_some()));
    }
}

#[test]
fn a_budget_spent_before_the_first_sample_says_so() {
    let run = with_knee().sweep(QUERY, &Settings { budget: Some(Duration::from_millis(1)), ..settings() }).run;
    assert!(run.statements[0].error.as_ref().unwrap().contains("budget"));
}

#[test]
fn an_adaptive_sweep_ties_with_the_full_one_on_two_fifths_of_its_runs() {
    let curves: [fn(u32) -> f64; 4] = [
        knee,
        |dop| 1.0 / f64::from(dop) + 0.05,
        |dop| 1.0 / f64::from(dop) + 0.02 * f64::from(dop),
        |dop| f64::from(dop).sqrt() / 9.0,
    ];
    for curve in curves {
        let [(full, full_runs), (adaptive, adaptive_runs)] = [false, true].map(|adaptive| {
            let mut target = Scripted::new(move |call| Ok(taking(curve(call.dop) * noise(call, 0.02))));
            (only_statement(&mut target, &Settings { adaptive, ..settings() }).advice.unwrap(), target.calls.len())
        });
        assert!((full.range[0]..=full.range[1]).contains(&adaptive.dop), "{full:?} {adaptive:?}");
        assert!(adaptive_runs * 5 <= full_runs * 2, "{adaptive_runs} of {full_runs}");
    }
}
