//! Runs a shell command in a process group of its own, so that it can be ended with all its children.

use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use itertools::Itertools;
use parking_lot::Mutex;
use rustix::io::retry_on_intr;
use rustix::process::{
    Pid, Signal, WaitOptions, WaitStatus, kill_process, kill_process_group, test_kill_process, test_kill_process_group,
    waitpid,
};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use super::output::Output;
use super::{Finished, Leftovers};
use crate::targets::Failure;

const POLL: Duration = Duration::from_millis(20);
/// For each signal to take effect.
const TIME_TO_END: Duration = Duration::from_millis(600);
/// A child in the background can hold the output open for ever.
const TIME_TO_CLOSE: Duration = Duration::from_millis(500);

pub fn run(
    command: &str,
    timeout: Option<Duration>,
    interrupt: &AtomicBool,
    leftovers: Leftovers,
) -> Result<Finished, Failure> {
    let cannot_start = |error: std::io::Error| Failure::Fatal(format!("cannot start the command: {error}"));
    let (reader, writer) = std::io::pipe().map_err(cannot_start)?;
    let output = Arc::new(Mutex::new(Output::default()));
    let closed = collect(reader, output.clone()).map_err(cannot_start)?;

    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "--", command]).process_group(0).stdin(Stdio::null());
    shell.stdout(writer.try_clone().map_err(cannot_start)?).stderr(writer);
    let (cpu_before, start) = (children_cpu_seconds(), Instant::now());
    let leader = Pid::from_child(&shell.spawn().map_err(cannot_start)?);
    // It holds the pipe's other end, which would keep the output from closing.
    drop(shell);

    let waited = watch(leader).map_err(cannot_start).and_then(|changes| wait(&changes, start, timeout, interrupt));
    let (status, end) = waited.inspect_err(|_| end_all(leader))?;
    let cpu_seconds = children_cpu_seconds().zip(cpu_before).map(|(after, before)| after - before);
    if leftovers == Leftovers::Ended || status.stopped() {
        end_all(leader);
    }
    // On a timeout the output so far has to do.
    let _ = closed.recv_timeout(TIME_TO_CLOSE);
    let output = std::mem::take(&mut *output.lock());
    Ok(Finished { failure: failure(status), seconds: (end - start).as_secs_f64(), cpu_seconds, output })
}

fn failure(status: WaitStatus) -> Option<String> {
    match (status.exit_status(), status.terminating_signal()) {
        (Some(0), _) => None,
        (Some(code), _) => Some(format!("exited with status {code}")),
        (_, Some(signal)) => Some(format!("was ended by signal {signal}")),
        _ => Some("wanted the terminal, as for a password; give it what it needs in a file or a variable".into()),
    }
}

/// The channel is closed when the output is.
fn collect(mut reader: impl Read + Send + 'static, output: Arc<Mutex<Output>>) -> std::io::Result<mpsc::Receiver<()>> {
    let (open, closed) = mpsc::channel();
    std::thread::Builder::new().name("output".into()).spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = reader.read(&mut buffer) {
            output.lock().add(&buffer[..length]);
        }
        drop(open);
    })?;
    Ok(closed)
}

/// Tells when the process ends, or is stopped for using the terminal.
fn watch(leader: Pid) -> std::io::Result<mpsc::Receiver<(WaitStatus, Instant)>> {
    let (sender, changes) = mpsc::channel();
    let terminal_signals = [Signal::TTIN, Signal::TTOU].map(Signal::as_raw);
    std::thread::Builder::new().name("command".into()).spawn(move || {
        while let Ok(Some((_, status))) = retry_on_intr(|| waitpid(Some(leader), WaitOptions::UNTRACED)) {
            if status.stopping_signal().is_none_or(|signal| terminal_signals.contains(&signal)) {
                // After a timeout nobody listens, but the process must still be waited for.
                let _ = sender.send((status, Instant::now()));
            }
            if !status.stopped() {
                break;
            }
        }
    })?;
    Ok(changes)
}

fn wait(
    changes: &mpsc::Receiver<(WaitStatus, Instant)>,
    start: Instant,
    timeout: Option<Duration>,
    interrupt: &AtomicBool,
) -> Result<(WaitStatus, Instant), Failure> {
    loop {
        let change = changes.recv_timeout(POLL);
        let elapsed = change.map_or_else(|_| start.elapsed(), |(_, end)| end - start);
        if interrupt.load(Ordering::Relaxed) {
            return Err(Failure::Interrupted);
        }
        if let Some(limit) = timeout.filter(|limit| elapsed > *limit) {
            return Err(Failure::TimedOut(limit));
        }
        match change {
            Ok(change) => return Ok(change),
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            Err(mpsc::RecvTimeoutError::Disconnected) => {
                return Err(Failure::Fatal("the system does not tell how the command ended".into()));
            }
        }
    }
}

/// SIGINT comes first, since it makes a database client cancel its statement on the server too.
fn end_all(leader: Pid) {
    if test_kill_process_group(leader).is_err() {
        return;
    }
    let mut strays = descendants_in_other_groups(leader);
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        // A process that has ended by itself makes these fail, which is as good.
        let _ = kill_process_group(leader, signal);
        strays.retain(|stray| kill_process(*stray, signal).is_ok());
        let sent = Instant::now();
        while sent.elapsed() < TIME_TO_END {
            strays.retain(|stray| test_kill_process(*stray).is_ok());
            if strays.is_empty() && test_kill_process_group(leader).is_err() {
                return;
            }
            std::thread::sleep(POLL);
        }
    }
}

/// Such as those of `timeout` and `setsid`.
fn descendants_in_other_groups(leader: Pid) -> Vec<Pid> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    system.refresh_processes_specifics(ProcessesToUpdate::All, false, ProcessRefreshKind::nothing().without_tasks());
    let pid = |id: sysinfo::Pid| Pid::from_raw(i32::try_from(id.as_u32()).ok()?);
    let parents = system.processes().iter().filter_map(|(id, process)| Some((pid(process.parent()?)?, pid(*id)?)));
    let mut children = parents.into_group_map();
    let (mut found, mut unvisited) = (Vec::new(), vec![leader]);
    while let Some(parent) = unvisited.pop() {
        unvisited.extend(children.remove(&parent).unwrap_or_default());
        found.push(parent);
    }
    found.retain(|process| rustix::process::getpgid(Some(*process)).is_ok_and(|group| group != leader));
    found
}

/// Of the children that were waited for, and of theirs. Only Linux tells it, in hundredths of a second.
fn children_cpu_seconds() -> Option<f64> {
    let stat = std::fs::read_to_string("/proc/self/stat").ok()?;
    // The fields `cutime` and `cstime` of proc(5), counted from the end of the program's name.
    let ticks = stat.rsplit_once(')')?.1.split_whitespace().skip(13).take(2).map(|field| field.parse::<f64>().ok());
    Some(ticks.sum::<Option<f64>>()? / 100.0)
}
