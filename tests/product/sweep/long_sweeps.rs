//! A sweep that is killed, hung up on, resumed, or pointed at an earlier one's folder loses nothing.

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rustix::process::{Pid, Signal, kill_process};

use super::{Job, each};

const BINARY: &str = env!("CARGO_BIN_EXE_pxtune");
const TWO: &str = "-- name: total\nSELECT SUM(amount) FROM sales;\n-- name: purge\nDELETE FROM sales WHERE id > 9;";

fn start(job: &Job, launcher: &[&str], flags: &str) -> Child {
    let words = launcher.iter().copied().chain([BINARY, "sweep", "job.sql", "--out", "out"]).chain(flags.split(' '));
    let mut command = Command::new("env");
    command.args(words).current_dir(&job.0).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().unwrap()
}

fn saved_runs(job: &Job) -> usize {
    std::fs::read_to_string(job.path("out/measurements.jsonl")).unwrap_or_default().matches(r#""kind":"run""#).count()
}

/// Returns at once if the sweep has ended.
fn wait_for_more_runs(job: &Job, sweep: &mut Child, than: usize) {
    while saved_runs(job) <= than && sweep.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn killed_at_twenty_random_moments_it_ends_with_exactly_its_rounds() {
    let (job, mut random) = (Job::new(TWO), Xoshiro256PlusPlus::seed_from_u64(1));
    let flags = "--dop 1,2,4 --runs 30 --io-latency 5ms --resume";
    for kill in 0..20 {
        let (before, mut sweep) = (saved_runs(&job), start(&job, &[], flags));
        // Every other one is killed while it measures, and the rest at any point of starting up.
        if kill % 2 == 1 {
            wait_for_more_runs(&job, &mut sweep, before);
        }
        std::thread::sleep(Duration::from_millis(random.random_range(0..120)));
        sweep.kill().unwrap();
        sweep.wait().unwrap();
        assert!(saved_runs(&job) >= before);
    }
    let partial = crate::support::pxtune().current_dir(&job.0).args(["report", "out"]).output().unwrap();
    assert!(partial.status.success(), "{partial:?}");

    let run = job.sweep(flags, 0);
    for statement in run["statements"].as_array().unwrap() {
        let samples = each(&statement["points"], "samples");
        assert_eq!(samples.iter().map(|samples| samples.as_array().unwrap().len()).collect::<Vec<_>>(), [30; 3]);
    }
    assert_eq!((saved_runs(&job), run["interrupted"].as_bool()), (180, Some(false)));
}

#[test]
fn resuming_is_refused_by_name_where_the_runs_would_not_compare() {
    let job = Job::new(TWO);
    job.sweep("--dop 1,2 --runs 1", 0);
    let saved = job.saved();
    let refusal = |flags: &str| {
        let output = job.command(&format!("job.sql --out out --resume --runs 2 {flags}"));
        assert_eq!((output.status.code(), job.saved()), (Some(1), saved.clone()));
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(refusal("--dop 1,4").contains("--dop was 1,2 and is now 1,4"));
    assert!(refusal("--dop 1,2 --seed 2 --cores 1000").contains("is now 1000; --seed was 1 and is now 2"));
    assert!(refusal("--dop 1,2 --only total").contains("--only"));
    let text = std::fs::read_to_string(job.path("job.sql")).unwrap();
    std::fs::write(job.path("job.sql"), text.replace("5000", "6000")).unwrap();
    assert!(refusal("--dop 1,2").contains("the workload's statements or data have changed"));
    std::fs::write(job.path("job.sql"), format!("-- A comment changes nothing.\n{text}")).unwrap();
    assert_eq!(
        each(&job.sweep("--dop 1,2 --runs 2 --resume", 0)["statements"][0]["points"], "samples")[0]
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

#[test]
fn a_hang_up_ends_it_unless_it_was_started_with_nohup() {
    for (launcher, status) in [(&["--default-signal=HUP"], 130), (&["nohup"], 0)] {
        let job = Job::new("SELECT SUM(amount) FROM sales;");
        let mut sweep = start(&job, launcher, "--dop 1 --runs 25 --io-latency 20ms");
        wait_for_more_runs(&job, &mut sweep, 0);
        kill_process(Pid::from_child(&sweep), Signal::HUP).unwrap();
        assert_eq!(sweep.wait().unwrap().code(), Some(status), "{launcher:?}");
    }
}

#[test]
fn an_earlier_run_moves_aside_unless_nothing_was_measured() {
    let job = Job::new(TWO);
    let first = job.sweep("--dop 1 --runs 1", 0);
    let second = job.sweep("--dop 2 --runs 1", 0);
    let aside: serde_json::Value =
        serde_json::from_slice(&std::fs::read(job.path("out/earlier-1/run.json")).unwrap()).unwrap();
    assert!(aside == first && job.saved() == second && job.path("out/earlier-1/measurements.jsonl").is_file());

    std::fs::write(job.path("broken.sql"), "CREATE TABLE t (a INT);\nSELECT nope FROM t;").unwrap();
    let output = job.command("broken.sql --out out");
    assert!(String::from_utf8_lossy(&output.stderr).contains("the earlier run in out is kept"), "{output:?}");
    assert_eq!((output.status.code(), job.saved(), saved_runs(&job)), (Some(1), second, 2));
}

#[test]
fn it_says_how_long_it_will_take() {
    let output = Job::new(TWO).command("job.sql --out out --dop 1,2 --runs 1");
    assert_eq!(String::from_utf8_lossy(&output.stderr).matches("The sweep will take up to about").count(), 1);
}
