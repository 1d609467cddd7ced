//! The memory limit counts threads, and a DOP that the machine cannot hold is skipped.

use std::process::Command;

use super::{Job, each, has_finding};

const BINARY: &str = env!("CARGO_BIN_EXE_pxtune");
const SELF_JOIN: &str = "
CREATE TABLE t (id INT PRIMARY KEY, k INT, m DECIMAL(10,2)) PARTITION BY HASH (id) PARTITIONS 8;
-- load: t generate 50000
-- name: q
SELECT a.k % 7, SUM(b.m) FROM t a JOIN t b ON a.k = b.id GROUP BY 1;";

#[test]
#[ignore = "needs GNU time"]
fn peak_memory_stays_near_the_limit_with_thousands_of_threads() {
    for flag in ["--cores 1024", "--clients 256"] {
        let job = Job::new(SELF_JOIN);
        let mut command = Command::new("/usr/bin/time");
        command.args(["--format", "%M", "--output", "peak", BINARY]).current_dir(&job.0);
        let flags = format!("sweep job.sql --runs 1 --memory-limit 256MiB --out out {flag}");
        let output = command.args(flags.split(' ')).output().unwrap();
        let peak = std::fs::read_to_string(job.path("peak")).unwrap();
        let mebibytes = peak.lines().last().unwrap().parse::<u64>().unwrap() / 1024;
        println!("{flag}: {mebibytes} MiB");
        assert!(mebibytes <= 256 * 5 / 4 + 150, "{flag}: {mebibytes} MiB");
        assert!(
            output.status.success() || String::from_utf8_lossy(&output.stderr).contains("--memory-limit"),
            "{output:?}"
        );
    }
}

#[test]
fn a_dop_whose_threads_cannot_start_is_skipped_with_the_limit_named() {
    let job = Job::new("-- name: q\nSELECT store, SUM(amount) FROM sales GROUP BY store;");
    let script = "ulimit -v 4000000; exec \"$0\" sweep job.sql --cores 2 --dop 1,2,1000 --runs 1 --out out";
    let output = Command::new("sh").args(["-c", script, BINARY]).current_dir(&job.0).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let statement = &job.saved()["statements"][0];
    assert!(each(&statement["points"], "dop") == [1, 2] && has_finding(statement, "too-wide"), "{statement}");
    assert!(statement["findings"].to_string().contains("`ulimit -v` is 4000000"), "{statement}");
}
