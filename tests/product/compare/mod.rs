//! `pxtune compare`. Its error rates are tested in src/advisor/compare.

use std::fs;

use serde_json::{Value, json};

use crate::report::runs::{MARKUP, projected};
use crate::support::pxtune;

struct Printed {
    status: i32,
    out: String,
    error: String,
}

fn compare(old: &Value, new: &Value, flags: &[&str]) -> Printed {
    let folder = tempfile::tempdir().unwrap();
    for (name, run) in [("old.json", old), ("new.json", new)] {
        fs::write(folder.path().join(name), run.to_string()).unwrap();
    }
    let output = pxtune().current_dir(&folder).args(["compare", "old.json", "new.json"]).args(flags).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Printed { status: output.status.code().unwrap(), out: text(output.stdout), error: text(output.stderr) }
}

fn verdicts(old: &Value, new: &Value, flags: &[&str]) -> (i32, String) {
    let printed = compare(old, new, &[flags, &["--format", "json"]].concat());
    let comparison: Value = serde_json::from_str(&printed.out).expect(&printed.error);
    let verdicts = comparison["statements"].as_array().unwrap().iter().map(|own| own["verdict"].as_str().unwrap());
    (printed.status, verdicts.collect::<Vec<_>>().join(" "))
}

fn scale(samples: &mut Value, factor: f64) {
    samples.as_array_mut().unwrap().iter_mut().for_each(|sample| *sample = json!(sample.as_f64().unwrap() * factor));
}

/// A run whose statements take these multiples of the usual time, on a machine that takes `machine` times as long.
fn run(factors: &[f64], machine: f64) -> Value {
    let mut run = projected(factors.len());
    run["calibration_seconds"] = json!([0.0100, 0.0102, 0.0099, 0.0101].map(|seconds| seconds * machine));
    for (statement, factor) in run["statements"].as_array_mut().unwrap().iter_mut().zip(factors) {
        statement["points"].as_array_mut().unwrap().iter_mut().for_each(|point| scale(&mut point["samples"], *factor));
    }
    run
}

#[test]
fn only_a_real_slowdown_above_the_threshold_exits_with_three() {
    let (old, new) = (run(&[1.0; 3], 1.0), run(&[1.07, 1.3, 0.5], 1.0));
    assert_eq!(verdicts(&old, &old, &[]), (0, "same same same".into()));
    assert_eq!(verdicts(&old, &new, &[]), (3, "same slower faster".into()));
    assert_eq!(verdicts(&old, &new, &["--threshold", "40%"]), (0, "same same faster".into()));
}

#[test]
fn half_of_the_statements_may_slow_down_together() {
    let new = run(&[1.0, 1.01, 0.98, 1.02, 1.5, 1.6, 1.7, 2.0], 1.0);
    assert_eq!(
        verdicts(&run(&[1.0; 8], 1.0), &new, &[]),
        (3, "same same same same slower slower slower slower".into())
    );
}

#[test]
fn a_slower_machine_gives_no_alarm_unless_it_cannot_explain_the_slowdown() {
    let old = run(&[1.0; 2], 1.0);
    assert_eq!(verdicts(&old, &run(&[1.5, 2.0], 1.5), &[]), (0, "unstable unstable".into()));
    assert_eq!(verdicts(&old, &run(&[1.2, 5.0], 1.2), &[]), (3, "unstable slower".into()));
}

#[test]
fn runs_under_other_conditions_are_refused_by_name() {
    for (field, value, named) in [
        ("/cores", json!(8), "cores 20 -> 8"),
        ("/scale", json!(1.0), "scale 0.5 -> 1"),
        ("/basis", json!("measured"), "basis projected -> measured"),
        ("/target/engine", json!("postgresql"), "target builtin -> postgresql"),
        ("/clients", json!(4), "clients 1 -> 4"),
    ] {
        let mut other = projected(1);
        *other.pointer_mut(field).unwrap() = value;
        let printed = compare(&projected(1), &other, &[]);
        assert!(printed.status == 1 && printed.error.contains(named), "{}", printed.error);
    }
}

#[test]
fn changes_of_advice_shape_and_write_mode_are_listed_and_so_is_what_was_left_out() {
    let mut new = projected(2);
    let changed = &mut new["statements"][0];
    (changed["shape"], changed["points"][3]["parallel_write"]) = (json!("right-deep"), json!(false));
    (changed["advice"]["dop"], changed["advice"]["range"]) = (json!(4), json!([4, 5]));
    (new["statements"][1]["error"], new["statements"][1]["advice"]) = (json!("timed out"), Value::Null);
    let text = compare(&projected(3), &new, &[]).out;
    assert!(text.lines().all(|line| line.chars().count() <= 80), "{text}");
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for expected in [
        "advised DOP 15 -> 4, shape join -> right-deep, write parallel -> serial",
        "reprice_2: it failed in the new run: timed out",
        "reprice_3: it is only in the old run",
        "projected for 20 cores, not measured",
        "A statement now fails: 1 now failing, 1 same, 1 not compared",
    ] {
        assert!(text.contains(expected), "{text}");
    }
}

#[test]
fn markdown_keeps_names_as_text() {
    let [old, new] = [1.0, 2.0].map(|factor| {
        let mut run = run(&[factor], 1.0);
        run["statements"][0]["name"] = json!(format!("a|b\n{MARKUP}"));
        run
    });
    let text = compare(&old, &new, &["--format", "markdown"]).out;
    assert!(text.contains(r"| **a\|b =1+1\<img") && text.contains("| **slower** | **+100%** |"), "{text}");
}
