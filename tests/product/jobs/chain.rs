use serde_json::json;

use super::{Folder, NIGHTLY_JOB, STAGED, assert_has, each, plain_row_counts};

const SWEEP: &str = "sweep job.sql --dop 1,2 --cores 4 --runs 2 --out out";

#[test]
fn the_nightly_job_counts_the_rows_of_a_plain_run() {
    let folder = Folder::with("");
    let run = folder.json("sweep nightly-job --chain --scale 0.005 --cores 4 --dop 1,2,4 --runs 2 --out out", 0);
    let (steps, counts) = (&run["statements"], plain_row_counts(NIGHTLY_JOB, "0.005"));
    assert_eq!(each(steps, "rows"), counts);
    assert!(counts[1..5].iter().all(|rows| rows.as_u64() > Some(100)), "{counts:?}");
    assert!(!run.to_string().contains("no-rows"));

    let (truncate, index) = (&steps[0], &steps[5]);
    assert_eq!(
        each(&truncate["points"], "samples")
            .iter()
            .map(|samples| samples.as_array().unwrap().len())
            .collect::<Vec<_>>(),
        [1]
    );
    assert_eq!((&truncate["advice"]["hint"], &truncate["shape"]), (&json!(""), &json!(null)));
    assert_eq!(each(&index["points"], "actual_dop"), [1, 2, 4]);

    let advised_seconds = |step: &serde_json::Value| {
        let at = each(&step["points"], "dop").iter().position(|dop| *dop == step["advice"]["dop"]).unwrap();
        step["points"][at]["seconds"].as_f64().unwrap()
    };
    let sum: f64 = steps.as_array().unwrap().iter().map(advised_seconds).sum();
    assert!((run["total_seconds"].as_f64().unwrap() / sum - 1.0).abs() < 1e-9);
    assert!(run["totals"]["rule_seconds"].is_f64());
    assert_eq!(run["totals"]["today_seconds"], 3000.0);
    assert_has(&folder.read("out/report.html"), "The whole job");
    assert_eq!(plain_row_counts(&folder.read("out/tuned.sql"), "0.005"), counts);
}

#[test]
fn unnamed_and_unselected_steps_run_in_their_places() {
    let folder = Folder::with(STAGED);
    assert_eq!(each(&folder.json(&format!("{SWEEP} --chain"), 0)["statements"], "rows"), [1000, 1002]);
    let only = folder.json(&format!("{SWEEP} --chain --only double"), 0);
    assert_eq!((each(&only["statements"], "rows"), &only["chain"]), (vec![json!(1002)], &json!({"steps_left_out": 1})));
}

#[test]
fn a_chain_is_resumed_only_as_a_chain() {
    let folder = Folder::with(STAGED);
    folder.run(&format!("{SWEEP} --chain"), 0);
    assert_has(&folder.run(&format!("{SWEEP} --resume"), 1).1, "--chain was on and is now off");
    let resumed = folder.json(&format!("{} --chain --resume", SWEEP.replace("--runs 2", "--runs 3")), 0);
    let last = &resumed["statements"][1];
    assert_eq!((&last["rows"], last["points"][0]["samples"].as_array().unwrap().len()), (&json!(1002), 3));
}

#[test]
fn without_the_flag_a_step_that_misses_its_rows_suggests_it() {
    let workload = STAGED.replace("INSERT INTO stage VALUES (-1, 1), (-2, 2);", "")
        + "-- name: copy\nCREATE TABLE kept AS SELECT * FROM sales;\n-- name: read\nSELECT * FROM kept;\n\
           -- name: none\nSELECT * FROM sales WHERE id < -5;";
    let folder = Folder::with(&workload);
    let run = folder.json(SWEEP, 1);
    let suggests = run["statements"].as_array().unwrap().iter().map(|step| step.to_string().contains("--chain"));
    assert_eq!(suggests.collect::<Vec<_>>(), [false, true, false, true, false]);
    assert!(run["total_seconds"].is_null());
    assert_has(&folder.run(&format!("{SWEEP} --only double"), 0).0, "what fill writes to stage: pass --chain");
}

#[test]
fn the_steps_after_a_failed_one_are_skipped() {
    let folder = Folder::with(&STAGED.replace("SELECT * FROM sales WHERE", "SELECT 7, 7 FROM sales WHERE"));
    let run = folder.json(&format!("{SWEEP} --chain"), 1);
    assert_has(run["statements"][1]["error"].as_str().unwrap(), "an earlier step cannot run: job.sql:6");
    assert!(run["total_seconds"].is_null());
    assert_has(&folder.run("sweep standard tpch --chain", 2).1, "one workload");
}

#[test]
fn a_saved_chain_is_fitted_to_a_deadline() {
    let folder = Folder::with(STAGED);
    let least = folder.json(&format!("{SWEEP} --chain"), 0)["totals"]["least_seconds"].as_f64().unwrap();
    let loose = folder.json("report out --deadline 1h", 0);
    let cheapest = |step: &serde_json::Value| {
        let prices = step["points"]
            .as_array()
            .unwrap()
            .iter()
            .map(|point| point["seconds"].as_f64().unwrap() * point["workers"].as_f64().unwrap());
        prices.fold(f64::INFINITY, f64::min)
    };
    let floor: f64 = loose["statements"].as_array().unwrap().iter().map(cheapest).sum();
    assert!((loose["totals"]["worker_seconds"].as_f64().unwrap() / floor - 1.0).abs() < 1e-9);
    assert_has(&folder.run("report out --deadline 1h", 0).0, "the chance that the deadline holds");
    let missed = format!("report out --deadline {}ns", (least * 0.9e9) as u64);
    assert_has(&folder.run(&missed, 0).0, "No DOPs meet the deadline");
}
