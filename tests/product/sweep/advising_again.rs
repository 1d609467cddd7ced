//! `pxtune report` advises again from saved measurements, and measurements.jsonl is a promise.

use std::process::Output;

use serde_json::{Value, json};

use super::{Job, each};
use crate::support::pxtune;

/// Saved with format 1 of the measurements. They must never be regenerated: users hold files like them.
const RUN: &str = include_str!("measurements-1/run.json");
const MEASUREMENTS: &str = include_str!("measurements-1/measurements.jsonl");

fn with_saved(measurements: &str) -> Job {
    let job = Job::new("");
    std::fs::create_dir(job.path("out")).unwrap();
    std::fs::write(job.path("out/run.json"), RUN).unwrap();
    std::fs::write(job.path("out/measurements.jsonl"), measurements).unwrap();
    job
}

fn report(job: &Job, arguments: &str) -> Output {
    pxtune().current_dir(&job.0).args(["report", "--format", "json"]).args(arguments.split(' ')).output().unwrap()
}

fn advised(job: &Job, arguments: &str) -> Value {
    let output = report(job, arguments);
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

fn dop(run: &Value) -> u64 {
    run["statements"][0]["advice"]["dop"].as_u64().unwrap()
}

#[test]
fn the_same_goal_gives_the_same_run() {
    let job = Job::new("-- name: total\nSELECT SUM(amount) FROM sales;\n-- name: bad\nSELECT nope FROM sales;");
    let swept = job.sweep("--cores 1000 --dop 1,2,4 --runs 3", 1);
    assert_eq!(advised(&job, "out/run.json --tolerance 5"), swept);
}

#[test]
fn format_1_measurements_answer_other_goals_and_cores() {
    let job = with_saved(MEASUREMENTS);
    let (same, saved) = (advised(&job, "out --tolerance 5"), serde_json::from_str::<Value>(RUN).unwrap());
    let wall_clocks = |run: &Value| each(&run["statements"][0]["points"], "measured_samples");
    assert_eq!((dop(&same), wall_clocks(&same)), (8, wall_clocks(&saved)));

    assert_eq!(
        ["5", "100"].map(|tolerance| dop(&advised(&job, &format!("out --max-workers 4 --tolerance {tolerance}")))),
        [4, 2]
    );
    let narrow = advised(&job, "out --max-workers 3");
    assert_eq!((dop(&narrow), &narrow["max_workers"]), (2, &json!(3)));
    let smaller = advised(&job, "out --cores 4");
    assert_eq!((&smaller["basis"], &smaller["shapes"][0]["rule_dop"]), (&json!("projected"), &json!(4)));
    // Eight workers keep four cores busy, so they take a quarter of their CPU time, and the serial parts.
    let widest = |field: &str| smaller["statements"][0]["points"][3][field].as_f64().unwrap();
    assert!((0.25..0.3).contains(&(widest("seconds") / widest("cpu_seconds"))), "{}", widest("seconds"));
    assert_eq!(job.saved(), saved);
    assert!(job.path("out/advised-again.html").is_file());
}

#[test]
fn only_the_cores_that_the_runs_had_are_called_measured() {
    let run = advised(&with_saved(MEASUREMENTS), "out --cores 2");
    let point = &run["statements"][0]["points"][1];
    assert_eq!((&run["basis"], &point["samples"]), (&json!("measured"), &point["measured_samples"]));
}

#[test]
fn cores_beyond_the_swept_dops_leave_the_advice_open() {
    let advice = &advised(&with_saved(MEASUREMENTS), "out --cores 64")["statements"][0]["advice"];
    assert!(
        advice["verdict"] == "inconclusive" && advice["reason"].as_str().unwrap().contains("call for higher"),
        "{advice}"
    );
}

#[test]
fn a_copy_keeps_the_measurements_and_the_new_goal() {
    let job = with_saved(MEASUREMENTS);
    advised(&job, "out --max-workers 3 --out copy");
    let again = advised(&job, "copy --tolerance 1");
    assert_eq!((&again["max_workers"], &again["tolerance_percent"]), (&json!(3), &json!(1.0)));
}

#[test]
fn a_run_without_its_own_measurements_keeps_its_advice_and_says_so() {
    let of_another_sweep = with_saved(&MEASUREMENTS.replacen("\"seed\":1", "\"seed\":2", 1));
    let alone = with_saved("");
    std::fs::remove_file(alone.path("out/measurements.jsonl")).unwrap();
    for job in [alone, of_another_sweep] {
        let output = report(&job, "out --max-workers 3");
        assert!(
            String::from_utf8_lossy(&output.stderr).contains("cannot advise again with --max-workers"),
            "{output:?}"
        );
        assert_eq!(dop(&serde_json::from_slice(&output.stdout).unwrap()), 8);
    }
}

#[test]
fn half_a_last_line_is_passed_over_and_other_damage_is_refused_by_line() {
    assert_eq!(dop(&advised(&with_saved(&format!("{MEASUREMENTS}{{\"kind\":\"ru")), "out --tolerance 5")), 8);
    let with_line = |line: &str| MEASUREMENTS.replacen('\n', &format!("\n{line}\n"), 1);
    let cases = [
        (MEASUREMENTS.replacen("\"format\":1", "\"format\":2", 1), "measurements.jsonl:1 has format 2"),
        (String::new(), "measurements.jsonl:1 is damaged"),
        (with_line("{"), "measurements.jsonl:2 is damaged"),
        (with_line(r#"{"kind":"run","statement":"x","dop":1,"round":1,"seconds":1}"#), "names the statement x"),
        (with_line(r#"{"kind":"calibration","seconds":-1}"#), "not above zero"),
    ];
    for (text, cause) in cases {
        let output = report(&with_saved(&text), "out --tolerance 5");
        assert!(
            output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains(cause),
            "{output:?}"
        );
    }
}

#[test]
fn the_goal_picks_the_advised_dop_and_every_point_has_its_price() {
    let job = with_saved(MEASUREMENTS);
    let balanced = advised(&job, "out --goal balanced");
    let (statement, shape) = (&balanced["statements"][0], &balanced["shapes"][0]);
    assert_eq!(
        (&balanced["goal"], &statement["advice"]["dop"]),
        (&json!("balanced"), &statement["advice"]["balanced_dop"])
    );
    assert!(shape["dop"] == shape["balanced_dop"] && shape["fastest_dop"] == 8 && shape["verdict"].is_string());
    let points = statement["points"].as_array().unwrap();
    assert!(
        points.iter().all(|point| point["cpu_seconds"].as_f64() >= point["seconds"].as_f64().map(|time| 0.99 * time))
    );

    let seconds_at_2 = points[1]["seconds"].as_f64().unwrap();
    assert_eq!(dop(&advised(&job, &format!("out --deadline {}us", (seconds_at_2 * 1.2e6) as u64))), 2);
    let missed = advised(&job, "out --deadline 1us");
    let finding = &missed["statements"][0]["findings"][0];
    assert_eq!((dop(&missed), &finding["code"]), (8, &json!("deadline-missed")));
    assert!(finding["message"].as_str().unwrap().contains("too long"), "{finding}");
}

#[test]
fn another_sweeps_measurements_in_the_folder_move_aside() {
    let job = with_saved(MEASUREMENTS);
    std::fs::create_dir(job.path("other")).unwrap();
    std::fs::write(job.path("other/measurements.jsonl"), "of another sweep\n").unwrap();
    for _ in 0..2 {
        advised(&job, "out --out other");
    }
    let read = |name: &str| std::fs::read_to_string(job.path(name)).unwrap();
    assert_eq!(
        [read("other/measurements.jsonl"), read("other/earlier-1/measurements.jsonl")],
        [MEASUREMENTS, "of another sweep\n"]
    );
    assert!(!job.path("other/earlier-2").exists());
}
