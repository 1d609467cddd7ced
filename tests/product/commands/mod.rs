//! `pxtune sweep --command`.

mod ending;
mod recipes;

use std::process::Output;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::pxtune;

/// Prints 1.2 s over the DOP, up to DOP 4.
const PRINTS_A_CURVE: &str = "echo Elapsed: $((1200 / ({dop} < 4 ? {dop} : 4))) ms";
const ELAPSED: &str = r"--time-pattern=Elapsed: (\S+)";

/// The folder that a command runs in, and that receives its report.
pub struct Folder(pub TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn pxtune(&self, arguments: &[&str], status: i32) -> Output {
        let output = pxtune().current_dir(&self.0).args(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{}", String::from_utf8_lossy(&output.stderr));
        output
    }

    fn json(&self, arguments: &[&str], status: i32) -> Value {
        serde_json::from_slice(&self.pxtune(&[arguments, &["--format=json"]].concat(), status).stdout).unwrap()
    }

    /// Returns the run's one statement.
    fn sweep(&self, command: &str, flags: &[&str], status: i32) -> Value {
        self.json(&[&["sweep", "--out=out", "--command", command], flags].concat(), status)["statements"][0].take()
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

fn dops(statement: &Value) -> Vec<u64> {
    statement["points"].as_array().unwrap().iter().map(|point| point["dop"].as_u64().unwrap()).collect()
}

fn finding<'s>(statement: &'s Value, code: &str) -> Option<&'s str> {
    statement["findings"].as_array().unwrap().iter().find(|finding| finding["code"] == code)?["message"].as_str()
}

#[test]
fn a_printed_time_gives_the_knee_and_no_claim_of_a_plan() {
    let folder = Folder::new();
    let run =
        folder.json(&["sweep", "--out=out", "--command", PRINTS_A_CURVE, ELAPSED, "--cores=512", "--dop=1,2,4,8"], 0);
    assert_eq!(
        (&run["target"]["engine"], &run["basis"], &run["shapes"]),
        (&json!("command"), &json!("measured"), &json!([]))
    );
    assert!(
        run["caveats"].to_string().contains("undoes nothing") && run["caveats"].to_string().contains("on a server")
    );
    let (statement, advice) = (&run["statements"][0], &run["statements"][0]["advice"]);
    assert_eq!((&advice["dop"], &advice["verdict"], &advice["workers"]), (&json!(4), &json!("clear"), &json!(4)));
    assert_eq!(advice["hint"], PRINTS_A_CURVE.replace("{dop}", "4"));
    assert_eq!(statement["points"][0]["samples"][0], 1.2);
    for (object, field) in
        [(statement, "shape"), (statement, "rows"), (advice, "rule_dop"), (&statement["points"][2], "actual_dop")]
    {
        assert_eq!(object.get(field), Some(&Value::Null), "{field}");
    }
    assert!(!folder.read("out/report.html").contains("every write was undone"));

    let advised = |flag| folder.json(&["report", "out/run.json", flag], 0)["statements"][0]["advice"]["dop"].take();
    assert_eq!([advised("--max-workers=3"), advised("--tolerance=100")], [2, 2]);
}

#[test]
fn the_wall_clock_gives_the_knee_without_the_time_of_before() {
    // Each step is far larger than what a crowded machine adds.
    let command = "case {dop} in 1) sleep 0.9;; 2) sleep 0.2;; *) sleep 0.9;; esac";
    let folder = Folder::new();
    let statement = folder.sweep(command, &["--dop=1,2,3", "--runs=2", "--before=echo {dop} >> before; sleep 0.4"], 0);
    assert_eq!(statement["advice"]["dop"], 2);
    let samples = statement["points"][1]["samples"].as_array().unwrap().iter().map(|sample| sample.as_f64().unwrap());
    assert!((0.2..0.6).contains(&samples.fold(f64::INFINITY, f64::min)));
    assert_eq!(folder.read("before").lines().filter(|dop| *dop == "2").count(), 3);
}

#[test]
fn the_search_and_the_goals_work_on_a_command() {
    let amdahl = "echo Elapsed: $((100 + 800 / {dop})) ms";
    let advised = |flag| {
        let flags = [ELAPSED, "--cores=512", "--dop=1,2,4,8,16,32,64", flag];
        Folder::new().sweep(amdahl, &flags, 0)["advice"]["dop"].take()
    };
    assert_eq!([advised("--adaptive"), advised("--goal=balanced"), advised("--deadline=350ms")], [64, 8, 4]);
}

#[test]
fn cpu_time_is_the_commands_own() {
    let burn =
        "until [ $(cut -d' ' -f14 /proc/$$/stat) -ge 10 ]; do i=0; while [ $((i+=1)) -lt 5000 ]; do :; done; done";
    let cpu = |command: &str, before: &str| {
        let statement =
            Folder::new().sweep(&format!("{command} # {{dop}}"), &["--dop=1", "--runs=1", "--before", before], 0);
        statement["points"][0]["cpu_seconds"].as_f64().unwrap()
    };
    assert!(cpu(&format!("sh -c '{}'; true", burn.replace('\'', "\"")), "true") >= 0.09);
    assert!(cpu("sleep 0.2", burn) < 0.05);
}

#[test]
fn a_failure_ends_its_dop_and_resuming_tries_it_again() {
    let folder = Folder::new();
    let command =
        "[ {dop} = 1 -o -e mended ] || { seq 500; echo out of workers >&2; exit 7; }; echo Elapsed: $((8 / {dop}))";
    let flags = [ELAPSED, "--dop=1,2", "--runs=2", "--resume"];
    let statement = folder.sweep(command, &flags, 0);
    let message = finding(&statement, "command-failed").unwrap();
    assert!(message.contains("status 7") && message.ends_with("500\nout of workers") && !message.contains("400"));
    assert_eq!(dops(&statement), [1]);

    std::fs::write(folder.0.path().join("mended"), "").unwrap();
    let statement = folder.sweep(command, &flags, 0);
    assert_eq!((dops(&statement), finding(&statement, "command-failed")), (vec![1, 2], None));
    assert_eq!(statement["points"][0]["samples"], json!([8.0, 8.0]));

    for (changed, cause) in [
        (["--command=echo {dop}", "--runs=2"], "command has changed"),
        ([&format!("--command={command}"), "--before=true"], "--before was none"),
    ] {
        let refused =
            folder.pxtune(&[&["sweep", "--out=out", "--resume", ELAPSED, "--dop=1,2"], &changed[..]].concat(), 1);
        assert!(String::from_utf8_lossy(&refused.stderr).contains(cause));
    }
}

#[test]
fn a_command_that_never_gives_a_time_fails_the_sweep() {
    let cases = [
        ("no-such-program {dop}", "--runs=1", "not found"),
        ("echo done {dop}", ELAPSED, "printed nothing that --time-pattern matches. Its output ends:\ndone 1"),
        ("true {dop}", "--before=echo no disk; false", "--before exited with status 1. Its output ends:\nno disk"),
    ];
    for (command, flag, cause) in cases {
        let statement = Folder::new().sweep(command, &[flag, "--dop=1,2"], 1);
        assert!(statement["error"].as_str().unwrap().contains(cause), "{statement}");
    }
}

#[test]
fn only_the_number_is_substituted_and_no_password_is_kept() {
    let folder = Folder::new();
    let command = "PGPASSWORD=hunter2; echo '{dop} {cores} {DOP} {} $x' >> seen; echo $PGPASSWORD; [ {dop} = 1 ]";
    let output = folder.pxtune(&["sweep", "--out=out", "--dop=1,2", "--runs=1", "--command", command], 0);
    assert!(folder.read("seen").starts_with("1 {cores} {DOP} {} $x\n"));
    let files = ["out/run.json", "out/report.html", "out/measurements.jsonl"].map(|name| folder.read(name));
    assert!(!format!("{output:?}{files:?}").contains("hunter2") && files[0].contains("PGPASSWORD=***"));
}

#[test]
fn two_sweeps_of_a_command_are_compared() {
    let folder = Folder::new();
    for (out, seconds) in [("--out=old", "8"), ("--out=new", "16")] {
        let command = format!("echo Elapsed: 1; echo Elapsed: $(({seconds} / {{dop}}))");
        let run =
            folder.json(&["sweep", out, "--command", &command, ELAPSED, "--cores=512", "--dop=1,2", "--runs=3"], 0);
        assert!(finding(&run["statements"][0], "several-times").is_some());
    }
    assert_eq!(folder.json(&["compare", "old/run.json", "new/run.json"], 3)["verdict"], "slower");
}

#[test]
fn wrong_usage_and_a_dry_run_run_nothing() {
    let folder = Folder::new();
    let touch = "--command=touch ran {dop}";
    let wrong: [&[&str]; 7] = [
        &["--command=touch ran"],
        &["--command=touch ran ${dop}"],
        &[touch, "--time-pattern=("],
        &[touch, "standard"],
        &[touch, "--target=postgres:///db"],
        &[touch, "--clients=2"],
        &["--before=touch ran"],
    ];
    wrong.iter().for_each(|flags| drop(folder.pxtune(&[&["sweep"], *flags].concat(), 2)));
    let script = folder.pxtune(&["sweep", touch, "--before=rm -f ran", "--dop=3", "--dry-run"], 0).stdout;
    assert!(script.starts_with(b"rm -f ran\ntouch ran 3\n"));
    assert_eq!(folder.0.path().read_dir().unwrap().count(), 0);
}
