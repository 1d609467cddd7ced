//! `pxtune fit`

mod forms;
mod public;
mod verdicts;

use serde_json::{Value, json};

use crate::support::pxtune;

const CLEAN: &str = "dop,seconds\n1,80\n2,41.5\n4,22.5\n8,13.5\n16,11\n32,10.75\n64,15\n";

fn fit_with(flags: &[&str], timings: &str) -> Value {
    let output = pxtune().args(["fit", "-", "--format", "json"]).args(flags).write_stdin(timings).assert().success();
    serde_json::from_slice(&output.get_output().stdout).unwrap()
}

fn fit(timings: &str) -> Value {
    fit_with(&[], timings)
}

fn refusal(timings: &str) -> String {
    let output = pxtune().args(["fit", "-"]).write_stdin(timings).assert().code(1);
    String::from_utf8(output.get_output().stderr.clone()).unwrap()
}

/// Each DOP with its samples, rounded to six decimals.
fn samples(fit: &Value) -> String {
    let point = |point: &Value| {
        let own =
            point["samples"].as_array().unwrap().iter().map(|value| (value.as_f64().unwrap() * 1e6).round() / 1e6);
        format!("{}={:?}", point["dop"], own.collect::<Vec<_>>())
    };
    fit["points"].as_array().unwrap().iter().map(point).collect::<Vec<_>>().join(" ")
}

fn has_finding(fit: &Value, code: &str) -> bool {
    fit["findings"].as_array().unwrap().iter().any(|finding| finding["code"] == code)
}

#[test]
fn the_advice_is_the_smallest_dop_within_the_tolerance_and_single_timings_prove_nothing() {
    let result = fit(CLEAN);
    assert_eq!((&result["advice"]["dop"], &result["advice"]["verdict"]), (&json!(16), &json!("inconclusive")));
    assert_eq!(result["model"]["fits"], true);
    assert_eq!(fit_with(&["--tolerance", "1"], CLEAN)["advice"]["dop"], 32);
}

#[test]
fn steady_repeats_make_the_advice_clear() {
    let result = fit("threads,run 1,run 2,run 3\n4,5.0,5.02,4.99\n1,16,16.1,15.9\n8,6.0,6.03,5.98\n2,8.5,8.52,8.49\n");
    assert_eq!((&result["advice"]["dop"], &result["advice"]["verdict"]), (&json!(4), &json!("clear")));
}

#[test]
fn the_advice_stays_inside_the_measured_range() {
    let timings = "dop,seconds\n1,80\n2,40.5\n4,20.8\n8,11\n";
    let result = fit(timings);
    assert_eq!((&result["advice"]["dop"], &result["next_dop"]), (&json!(8), &Value::Null));
    assert!(has_finding(&result, "range-too-low"));
    assert_eq!(fit_with(&["--cores", "20"], timings)["next_dop"], 20);
}

#[test]
fn the_model_is_null_with_two_points_and_disowned_for_erratic_ones() {
    let two = fit("dop,seconds\n1,60\n100,3\n");
    assert!(two["model"]["sigma"].is_null() && two["model"]["peak_dop"].is_null());
    assert_eq!(two["next_dop"], 44);
    let erratic = fit("dop,seconds\n1,30\n2,40\n4,10\n8,45\n16,20\n32,38\n");
    assert!(has_finding(&erratic, "poor-fit") && erratic["advice"]["dop"] == 4);
}

#[test]
fn every_spelling_gives_the_same_samples() {
    for timings in [
        "dop,seconds\n1,90\n4,1.5\n",
        "Nightly load\r\n\r\nThreads;Elapsed (s)\r\n4;1,5\r\n;\r\n1;90\r\nAverage;45,75\r\n",
        "run\tworkers\tcpu_ms\ttime_ms\n1\t1\t5\t90000\n2\t4\t7\t1500\n",
        "PARALLEL,Duration [min]\n1.0,1.5\n4.0,0.025\n8,\n",
        "degree,time\nserial,1m30s\n4,1500 ms\n",
        "maxdop,elapsed\n1,00:01:30.00\n4,0:01.5\n",
        "cores,dop,elapsedMs,rows/s\n20,1,90000,5\n20,4,1500,300\n",
        "command,mean,stddev,median,user,system,min,max,parameter_threads\na,91,1,90,1,1,89,95,1\nb,2,1,1.5,1,1,1,3,4\n",
        "Thread(s),Time(s)\n1,90\n4,1.5\n",
        "1,90\n4,1.5\n",
        "run,dop,seconds\n# warm cache\n#1,1,90\n#2,4,1.5\n",
    ] {
        assert_eq!(samples(&fit(timings)), "1=[90.0] 4=[1.5]", "{timings}");
    }
}

#[test]
fn more_throughput_is_better() {
    for timings in ["dop,rows per second\n1,10\n2,19\n4,12\n", "clients,latency_ms\n1,100\n2,105\n4,333\n"] {
        let result = fit(timings);
        assert_eq!((&result["measure"], &result["advice"]["dop"]), (&json!("throughput"), &json!(2)), "{timings}");
    }
}

#[test]
fn several_statements_are_never_mixed() {
    let timings = "query,dop,seconds\nscan,1,8\nscan,2,4\njoin,1,3\njoin,2,5\n";
    assert!(refusal(timings).contains("--only"));
    assert_eq!(samples(&fit_with(&["--only", "join"], timings)), "1=[3.0] 2=[5.0]");
    let numbered = "run,query,dop,seconds\n1,1,1,10\n1,1,2,6\n1,2,1,100\n1,2,2,1\n";
    assert_eq!(samples(&fit_with(&["--only", "1"], numbered)), "1=[10.0] 2=[6.0]");
    let side_by_side = "dop,q1 seconds,q2 seconds\n1,8,3\n2,4,5\n";
    assert!(refusal(side_by_side).contains("--column"));
    assert_eq!(samples(&fit_with(&["--column", "q2 seconds"], side_by_side)), "1=[3.0] 2=[5.0]");
}

#[test]
fn a_bad_cell_is_named_with_its_line() {
    for (row, cause) in [
        ("2,soon", "not a time"),
        ("2,-1", "above zero"),
        ("#REF!,1", "not a number"),
        ("2,inf", "not a time"),
        ("2.5,1", "whole number"),
        ("0,1", "DOP of 0"),
        ("2,1,5", "more cells"),
        ("2,5 ms", "some have none"),
    ] {
        let message = refusal(&format!("dop,time\n1,8\n{row}\n4,3\n"));
        assert!(message.contains("standard input:3") && message.contains(cause), "{message}");
    }
}

#[test]
fn the_text_fits_a_terminal() {
    let output = pxtune().args(["fit", "-"]).write_stdin(format!("{CLEAN}16,11.2\n")).assert().success();
    let text = String::from_utf8_lossy(&output.get_output().stdout);
    assert!(text.starts_with("Advice: DOP 16") && text.lines().all(|line| line.chars().count() <= 80), "{text}");
}
