//! What is advised and found.

use super::scripted::{pipeline, settings};
use super::*;
use crate::targets::{Execution, Failure};
use pxtune_advisor::findings::FromServer;
use pxtune_advisor::goal::Goal;
use pxtune_advisor::record::{Basis, Verdict};

fn projected() -> Settings {
    Settings { basis: Basis::Projected, ..settings() }
}

/// A scan and a consumer that share their work evenly among their workers.
fn even_pipeline(scan: f64, consumer: f64) -> Scripted {
    Scripted::new(move |call| Ok(pipeline(call, scan, &vec![consumer / f64::from(call.dop); call.dop as usize])))
}

#[test]
fn the_advice_stands_beside_the_rule_and_its_cost() {
    let statement = only_statement(&mut with_knee(), &settings());
    let advice = statement.advice.unwrap();
    assert_eq!((advice.dop, advice.range, advice.verdict, advice.workers), (15, [15, 30], Verdict::Clear, 30));
    assert_eq!((advice.rule_dop, advice.rule_loss), (Some(10), Some(knee(10) / knee(15) - 1.0)));
    assert!(
        advice.reason.contains("DOP 10 takes 46% longer") && advice.reason.contains("100 rows"),
        "{}",
        advice.reason
    );
    assert_eq!((advice.hint.as_str(), statement.plan.as_str()), ("PARALLEL(15)", "plan at 15"));
    assert_eq!(statement.findings, []);
}

#[test]
fn max_workers_bounds_the_advice_and_says_what_that_costs() {
    let advice = |most| {
        only_statement(
            &mut with_knee(),
            &Settings { goal: Goal { max_workers: Some(most), ..settings().goal }, ..settings() },
        )
        .advice
        .unwrap()
    };
    assert_eq!((advice(16).dop, advice(16).range), (7, [7, 7]));
    assert!(advice(16).reason.contains("exceed --max-workers 16"));
    assert_eq!((advice(1).dop, advice(1).verdict), (1, Verdict::Clear));
}

#[test]
fn a_dop_that_was_not_granted_is_never_advised_however_fast() {
    let capped = || Scripted::new(|call| Ok(Execution { actual_dop: Some(call.dop.min(5)), ..taking(knee(call.dop)) }));
    let statement = only_statement(&mut capped(), &settings());
    assert_eq!((statement.advice.as_ref().unwrap().dop, codes(&statement)), (5, vec!["downgraded"]));

    let given =
        |dops: &[u32]| only_statement(&mut capped(), &Settings { dops: dops.to_vec(), dops_given: true, ..settings() });
    assert_eq!(dops(&given(&[2, 8])), [2, 8]);
    assert_eq!(given(&[8, 16]).advice.unwrap().dop, 5);
}

#[test]
fn the_default_dops_stop_at_the_worker_budget() {
    let mut target = with_knee();
    target.change_plan = |planned, dop| planned.granted_dop = Some(dop.min(5));
    let statement = only_statement(&mut target, &settings());
    assert_eq!((dops(&statement), codes(&statement)), (vec![1, 2, 4, 5], vec!["worker-budget"]));
}

#[test]
fn a_plan_that_is_always_serial_is_not_ranked() {
    let mut target = with_knee();
    target.change_plan = |planned, _| planned.facts.max_dop = Some(1);
    let statement = only_statement(&mut target, &settings());
    assert_eq!((dops(&statement), codes(&statement)), (vec![1], vec!["serial-plan"]));
    assert_eq!(statement.advice.unwrap().verdict, Verdict::Clear);
}

#[test]
fn a_serial_write_and_a_changing_plan_are_found() {
    let mut target = with_knee();
    target.change_plan = |planned, dop| {
        planned.facts.parallel_write = Some(false);
        planned.dfos[0].distribution = Some(if dop < 10 { "BROADCAST" } else { "HASH" }.into());
    };
    let statement = only_statement(&mut target, &settings());
    assert_eq!(codes(&statement), ["serial-write", "plan-changed"]);
    assert!(statement.findings[1].message.contains("between DOP 7 and 10"));
}

#[test]
fn fixed_costs_over_a_fifth_are_too_small() {
    for (share, expected) in [(0.19, vec![]), (0.21, vec!["too-small"])] {
        let mut target = with_knee();
        target.fixed_seconds = Some(share * knee(15));
        assert_eq!(codes(&only_statement(&mut target, &settings())), expected);
    }
}

#[test]
fn noise_is_found() {
    let mut target = Scripted::new(|call| Ok(taking(noise(call, 0.4))));
    let statement = only_statement(&mut target, &Settings { runs: Some(4), ..settings() });
    assert_eq!(codes(&statement), ["noisy"]);
    assert!(statement.advice.unwrap().reason.contains("--runs"));
}

#[test]
fn a_statement_without_rows_is_never_clear_and_has_no_say_in_its_shape() {
    let run =
        Scripted::new(|call| Ok(Execution { rows: Some(0), ..taking(knee(call.dop)) })).sweep(QUERY, &settings()).run;
    assert_eq!(codes(&run.statements[0]), ["no-rows"]);
    assert_eq!((run.statements[0].advice.as_ref().unwrap().verdict, run.shapes.len()), (Verdict::Inconclusive, 0));
}

#[test]
fn one_stall_of_a_faster_dop_leaves_the_advice_open() {
    let mut target = Scripted::new(|call| match call.index {
        6.. if call.dop == 8 => Err(Failure::TimedOut(std::time::Duration::from_secs(2))),
        _ => Ok(taking(knee(call.dop))),
    });
    let given = Settings { dops: vec![1, 8], dops_given: true, runs: Some(5), ..settings() };
    let advice = only_statement(&mut target, &given).advice.unwrap();
    assert_eq!((advice.dop, advice.verdict), (1, Verdict::Inconclusive));
    assert!(advice.reason.contains("DOP 8 was faster until"), "{}", advice.reason);
}

#[test]
fn load_that_begins_after_the_warm_up_is_found() {
    let load = |call: &Call| Vec::from_iter((!call.checked).then(|| FromServer::OtherStatements.into()));
    let mut target = Scripted::new(move |call| Ok(Execution { findings: load(call), ..taking(knee(call.dop)) }));
    assert_eq!(codes(&only_statement(&mut target, &settings())), ["server-load"]);
}

#[test]
fn a_projection_keeps_the_wall_clock_and_serves_other_core_counts() {
    let run = even_pipeline(10.0, 10.0).sweep(QUERY, &projected()).run;
    let advised = run.statements[0].points.iter().find(|point| point.profile.is_some()).unwrap();
    assert_eq!((advised.dop, advised.measured_seconds), (10, 0.01));
    assert!((advised.seconds - 1.0).abs() < 1e-9);
    assert!(run.caveats[0].contains("projected") && run.caveats[0].contains("NUMA"));
    let others: Vec<_> = run.other_cores.iter().map(|other| (other.cores, other.shapes[0].dop)).collect();
    assert_eq!(others, [(2, 1), (4, 2), (8, 4), (16, 10), (32, 20)]);
    assert_eq!(run.statements[0].advice.as_ref().unwrap().per_table, None);
}

#[test]
fn a_lopsided_pipeline_is_explained_and_gets_a_dop_per_table() {
    let statement = only_statement(&mut even_pipeline(4.0, 16.0), &projected());
    assert_eq!(codes(&statement), ["send-blocked"]);
    let advice = statement.advice.unwrap();
    assert!(advice.reason.contains("DFO 1 does 80% of the work"), "{}", advice.reason);
    assert!(advice.limit.contains("every core is busy"), "{}", advice.limit);
    let per_table = advice.per_table.unwrap();
    assert_eq!((advice.workers, per_table.workers, per_table.hint.as_str()), (40, 20, "PARALLEL(16) PARALLEL(t 4)"));
}

#[test]
fn a_dop_per_table_that_proves_slower_is_not_offered() {
    let mut target = Scripted::new(|call| {
        let surprise = if call.scan_dop < call.dop { 1.2 } else { 1.0 };
        Ok(pipeline(call, 4.0 * surprise, &vec![16.0 / f64::from(call.dop); call.dop as usize]))
    });
    assert_eq!(only_statement(&mut target, &projected()).advice.unwrap().per_table, None);
    assert!(target.calls.iter().any(|call| call.scan_dop < call.dop));
}

#[test]
fn a_hot_key_is_skew() {
    let mut target = Scripted::new(|call| {
        let mut loads = vec![1.0 / f64::from(call.dop); call.dop as usize];
        loads[0] += 1.0;
        Ok(pipeline(call, 10.0, &loads))
    });
    let statement = only_statement(&mut target, &projected());
    assert_eq!(codes(&statement), ["skew"]);
    assert!(statement.findings[0].message.contains("10.5 times its even share"));
}

#[test]
fn workers_that_get_no_rows_are_not_advised_however_lucky_their_runs() {
    let mut target = Scripted::new(|call| {
        let (busy, luck) = (call.dop.min(4), if call.dop == 30 { 0.8 } else { 1.0 });
        let loads: Vec<_> =
            (0..call.dop).map(|worker| if worker < busy { luck / f64::from(busy) } else { 0.0 }).collect();
        Ok(pipeline(call, 0.0, &loads))
    });
    let run = target.sweep(QUERY, &projected()).run;
    let advice = run.statements[0].advice.as_ref().unwrap();
    assert_eq!(run.shapes[0].dop, 4);
    assert!(advice.dop == 4 && advice.reason.contains("DOP 7 only adds workers that get no rows"), "{advice:?}");
}

#[test]
fn more_clients_want_a_lower_dop_and_name_their_worker_budget() {
    let advice =
        only_statement(&mut even_pipeline(10.0, 10.0), &Settings { clients: 8, ..projected() }).advice.unwrap();
    assert_eq!((advice.dop, advice.apply[0].sql.as_str()), (2, "SET GLOBAL parallel_servers_target = 32;"));
}

#[test]
fn concurrent_queries_are_measured_and_concurrent_writes_only_projected() {
    let script = "-- name: a\nSELECT 1 FROM t;\n-- name: b\nDELETE FROM t;";
    let run = even_pipeline(1.0, 1.0).sweep(script, &Settings { clients: 4, ..settings() }).run;
    let point = &run.statements[0].points[0];
    assert_eq!((point.throughput, point.p95_seconds), (Some(400.0), Some(0.02)));
    assert_eq!([run.statements[0].basis, run.statements[1].basis], [None, Some(Basis::Projected)]);

    let mut server = with_knee();
    server.records_work = false;
    let on_server = server.sweep(script, &Settings { clients: 4, ..settings() }).run;
    assert!(on_server.statements[1].error.as_ref().unwrap().contains("only queries"));
}

#[test]
fn a_busy_machine_is_named_and_leaves_dop_1_open() {
    let advise = |other_load, settings: &Settings| {
        let mut target =
            Scripted::new(|call| Ok(Execution { seconds: 1.0, ..pipeline(call, 0.0, &vec![1.0; call.dop as usize]) }));
        target.clock.other_load = other_load;
        let statement = only_statement(&mut target, settings);
        let advice = statement.advice.as_ref().unwrap();
        (advice.dop, advice.verdict, codes(&statement).contains(&"busy-machine"))
    };
    assert_eq!(advise(0.05, &settings()), (1, Verdict::Clear, false));
    assert_eq!(advise(0.5, &settings()), (1, Verdict::Inconclusive, true));
    assert_eq!(advise(0.5, &projected()), (1, Verdict::Clear, false));
}

#[test]
fn the_worker_limit_is_shared_among_the_clients() {
    let goal = Goal { max_workers: Some(16), ..settings().goal };
    let advice =
        only_statement(&mut even_pipeline(10.0, 10.0), &Settings { clients: 3, goal, ..projected() }).advice.unwrap();
    assert_eq!((advice.dop, advice.workers), (2, 4));
}

#[test]
fn a_clear_verdict_on_too_little_data_says_how_far_it_holds() {
    let mut target = with_knee();
    target.fixed_seconds = Some(0.5 * knee(15));
    let statement = only_statement(&mut target, &settings());
    assert!(statement.advice.unwrap().reason.contains("on this much data and no more"));
    assert!(statement.findings[0].message.starts_with("The advice and its verdict hold for this much data only"));
}

#[test]
fn a_saving_within_the_tolerance_is_not_rounded_up_to_it() {
    let mut target = Scripted::new(|call| Ok(taking(if call.dop == 1 { 1.049 } else { 1.0 })));
    let advice = only_statement(&mut target, &settings()).advice.unwrap();
    assert!(advice.reason.contains("more than 5% faster") && advice.limit.contains("saves 4.7%"), "{advice:?}");
}

#[test]
fn an_adaptive_sweep_finds_the_balanced_dop_too() {
    let mut target = Scripted::new(|call| Ok(taking(0.25 + 1.0 / f64::from(call.dop))));
    let goal = settings().goal.with(pxtune_advisor::goal::Objective::Balanced);
    assert_eq!(only_statement(&mut target, &Settings { adaptive: true, goal, ..settings() }).advice.unwrap().dop, 4);
}
