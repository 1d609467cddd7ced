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
fn no_serial_run_is_made_unless_dop_1_is_swept() {
    let mut target = with_knee();
    only_statement(&mut target, &Settings { dops: vec![4], dops_given: true, runs: Some(1), ..settings() });
    assert_eq!(target.calls.iter().map(|call| call.dop).collect_vec(), [4, 4]);
}

#[test]
fn a_changed_row_count_fails_unless_the_rows_are_open() {
    let target = |rows_are_open| {
        Scripted::new(move |call| {
            Ok(Execution { rows: Some(if call.dop == 1 { 99 } else { 100 }), rows_are_open, ..taking(1.0) })
        })
    };
    let statement = only_statement(&mut target(false), &settings());
    assert!(statement.error.unwrap().contains("100 at DOP 2 but was 99 at DOP 1") && statement.advice.is_none());
    let open = only_statement(&mut target(true), &settings());
    assert_eq!((codes(&open), open.advice.is_some()), (vec!["unrepeatable"], true));
}

#[test]
fn a_long_checked_run_is_a_sample_unless_checking_slowed_it() {
    for (seconds, is_sample, runs_made) in [(600.0, true, 3), (600.0, false, 4), (0.5, true, 4)] {
        let mut target = Scripted::new(move |_| Ok(Execution { is_sample, ..taking(seconds) }));
        let statement = only_statement(&mut target, &Settings { dops: vec![4], runs: Some(3), ..settings() });
        assert_eq!((statement.points[0].samples.len(), target.calls.len()), (3, runs_made));
    }
}

#[test]
fn a_budget_of_a_few_runs_counts_the_warm_ups_and_ends_with_advice() {
    for is_sample in [false, true] {
        let mut target = Scripted::new(move |_| Ok(Execution { is_sample, ..taking(3.0) }));
        let statement = only_statement(&mut target, &Settings { budget: Some(Duration::from_secs(10)), ..settings() });
        assert!(statement.advice.is_some() && target.clock.now() <= 10.0 && dops(&statement).contains(&20));
    }
}

#[test]
fn a_dop_that_is_too_wide_is_left_out_with_those_above_it() {
    let too_wide = || Err(Failure::TooWide("`ulimit -u` is 40".into()));
    let mut target = Scripted::new(move |call| if call.dop >= 10 { too_wide() } else { Ok(taking(knee(call.dop))) });
    let statement = only_statement(&mut target, &settings());
    assert_eq!((dops(&statement), codes(&statement)), (vec![1, 2, 4, 7], vec!["too-wide"]));
    assert!(
        statement.findings[0].message.contains("DOP 10, 15, 20, 30, 50 cannot run on this machine: `ulimit -u` is 40")
    );
    assert_eq!(statement.advice.unwrap().verdict, Verdict::Inconclusive);
    assert_eq!(target.calls.iter().filter(|call| call.dop >= 10).count(), 1);
}

#[test]
fn a_resumed_sweep_ends_with_its_rounds_and_takes_a_slower_sitting_for_drift() {
    let mut target = Scripted::new(|call| match call.index {
        ..31 => Ok(taking(knee(call.dop))),
        31 => Err(Failure::Interrupted),
        _ => Ok(taking(3.0 * knee(call.dop))),
    });
    let six_rounds = Settings { runs: Some(6), ..settings() };
    assert!(target.sweep(QUERY, &six_rounds).run.interrupted);
    let run = target.sweep(QUERY, &six_rounds).run;
    let statement = &run.statements[0];
    assert!(!run.interrupted && statement.points.iter().all(|point| point.samples.len() == 6));
    assert_eq!(statement.advice.as_ref().map(|advice| (advice.dop, advice.verdict)), Some((15, Verdict::Clear)));
    // Nine warm-ups, the run that was lost, and one warm-up for the second sitting.
    assert_eq!(target.calls.len(), 9 * 6 + 9 + 1 + 1);
    target.sweep(QUERY, &six_rounds);
    assert_eq!(target.calls.len(), 9 * 6 + 9 + 1 + 1);
}

#[test]
fn resuming_adds_rounds_to_an_inconclusive_result() {
    let mut target = Scripted::new(|call| Ok(taking(20.0 * knee(call.dop) * noise(call, 0.25))));
    let mut sitting = |settings: &Settings| {
        let statement = only_statement(&mut target, settings);
        (statement.points.iter().map(|point| point.samples.len()).sum::<usize>(), statement.advice.unwrap().verdict)
    };
    let (first, second) = (sitting(&Settings { runs: Some(3), ..settings() }), sitting(&settings()));
    assert!(first.1 == Verdict::Inconclusive && second.0 > first.0, "{first:?} {second:?}");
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
    let target = || {
        Scripted::new(|call| Ok(Execution { rows: Some(100 + u64::from(call.index == 20)), ..taking(knee(call.dop)) }))
    };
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
fn an_interruption_or_a_lost_connection_keeps_the_samples() {
    for (failure, interrupted) in
        [((|| Failure::Interrupted) as fn() -> _, true), (|| Failure::Fatal("lost".into()), false)]
    {
        let mut target =
            Scripted::new(move |call| if call.index == 30 { Err(failure()) } else { Ok(taking(knee(call.dop))) });
        let outcome = target.sweep(TWO_QUERIES, &settings());
        let [first, second] = &outcome.run.statements[..] else { panic!() };
        assert_eq!(first.points.iter().map(|point| point.samples.len()).sum::<usize>(), 21);
        assert_eq!(second.error, Some(format!("skipped: {}", failure())));
        assert_eq!((outcome.run.interrupted, target.calls.len()), (interrupted, 31));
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
