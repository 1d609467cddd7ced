//! Nothing that a command starts outlives its run.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::{Folder, dops, finding};

/// At DOP 2 it hangs, with one child that is deaf to polite signals and one in a process group of its own.
const HANGS: &str = r#"[ {dop} = 1 ] && exit
(trap '' INT TERM; exec sleep 90) & echo $! >> children
timeout 90 sh -c 'echo $$ >> children; touch ready; exec sleep 90'"#;

fn assert_children_ended(folder: &Folder) {
    for child in folder.read("children").lines() {
        let stat = std::fs::read_to_string(format!("/proc/{child}/stat")).unwrap_or_default();
        assert!(stat.is_empty() || stat.contains(") Z "), "{stat}");
    }
}

#[test]
fn a_timeout_ends_the_children() {
    let folder = Folder::new();
    let statement = folder.sweep(HANGS, &["--dop=1,2", "--runs=1", "--timeout=2s"], 0);
    assert!(dops(&statement) == [1] && finding(&statement, "timeout").is_some());
    assert_children_ended(&folder);
}

#[test]
fn ctrl_c_ends_the_children() {
    let folder = Folder::new();
    let mut sweep = Command::new(env!("CARGO_BIN_EXE_pxtune"));
    sweep.current_dir(&folder.0).args(["sweep", "--out=out", "--dop=1,2", "--command", HANGS]);
    let mut sweep = sweep.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let start = Instant::now();
    while !folder.0.path().join("ready").exists() && start.elapsed() < Duration::from_secs(60) {
        std::thread::sleep(Duration::from_millis(20));
    }
    kill_process(Pid::from_child(&sweep), Signal::INT).unwrap();
    assert_eq!(sweep.wait().unwrap().code(), Some(130));
    assert_children_ended(&folder);
}

#[test]
fn a_child_left_in_the_background_does_not_run_beside_the_next_run() {
    let folder = Folder::new();
    folder.sweep("sleep 90 & echo $! >> children # {dop}", &["--dop=1", "--runs=1"], 0);
    assert_children_ended(&folder);
}
