//! Reading a log takes no more memory as the log goes on.

use std::io::Write;
use std::process::{Command, Stdio};

const MIB: usize = 1 << 20;

#[test]
fn memory_does_not_grow_with_the_log() {
    let mut capture = Command::new(env!("CARGO_BIN_EXE_pxtune"));
    capture
        .args(["capture", "--log", "-", "--top", "1"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut capture = capture.spawn().unwrap();
    let (mut log, status) = (capture.stdin.take().unwrap(), format!("/proc/{}/status", capture.id()));
    // Every statement differs, and most of its bytes are values, which are quick to read.
    let (value, mut number) = ("x".repeat(MIB / 8), 0);
    let mut peak_after = |mebibytes: usize| {
        for _ in 0..8 * mebibytes {
            number += 1;
            writeln!(log, "[7] LOG:  duration: 20.0 ms  execute s: SELECT c{number} FROM t WHERE a = $1").unwrap();
            writeln!(log, "[7] DETAIL:  parameters: $1 = '{value}'").unwrap();
            writeln!(log, "[7] LOG:  duration: 11.0 ms  statement: SELECT {number} FROM heavy").unwrap();
        }
        let status = std::fs::read_to_string(&status).unwrap();
        let kibibytes = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
        kibibytes.parse::<usize>().unwrap() / 1024
    };
    let (early, late) = (peak_after(40), peak_after(80));
    drop(log);
    let workload = String::from_utf8(capture.wait_with_output().unwrap().stdout).unwrap();
    assert!(workload.contains("960 executions") && workload.contains("-- name: select_heavy"), "{workload}");
    assert!(late < 200 && late < early + 30, "{early} MiB, and then {late} MiB");
}
