//! A server that stops answering defeats neither `--timeout` nor Ctrl-C.

use std::os::unix::net::UnixListener;

use rustix::process::{Pid, Signal, kill_process};

use super::harness::{Sweep, assert_has, points, wait_until};
use super::private::{Engine, Server};

on_both!(the_sweep_ends_and_keeps_its_samples);

/// The processes of a test's own server, stopped until this is dropped.
struct Frozen(Vec<Pid>);

impl Frozen {
    fn new(server: &Server) -> Self {
        let mut processes = children(server.script_id());
        processes.iter().for_each(|id| kill_process(Pid::from_raw(*id as i32).unwrap(), Signal::STOP).unwrap());
        processes.extend(processes.clone().into_iter().flat_map(children));
        let frozen = Self(processes.into_iter().filter_map(|id| Pid::from_raw(id as i32)).collect());
        frozen.signal(Signal::STOP);
        frozen
    }

    fn signal(&self, signal: Signal) {
        for process in &self.0 {
            // A backend may have ended meanwhile.
            let _ = kill_process(*process, signal);
        }
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        self.signal(Signal::CONT);
    }
}

fn children(parent: u32) -> Vec<u32> {
    let is_child = |id: &u32| {
        let status = std::fs::read_to_string(format!("/proc/{id}/status")).unwrap_or_default();
        status.lines().any(|line| line == format!("PPid:\t{parent}"))
    };
    let ids = std::fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    ids.filter(is_child).collect()
}

fn the_sweep_ends_and_keeps_its_samples(engine: Engine) {
    let server = Server::start(engine);
    let script = format!(
        "CREATE TABLE t (a INT); INSERT INTO t VALUES (1); SELECT {}(0.01) FROM t;",
        server.pick("SLEEP", "pg_sleep")
    );
    let start = |flags: &str| Sweep::of(&script).start(&server.url, &format!("--dop 1 --runs 1000 {flags}"));
    let (timed, interrupted) = (start("--timeout 3s"), start(""));
    wait_until("both have samples", || timed.has_samples() && interrupted.has_samples());
    let _frozen = Frozen::new(&server);
    interrupted.signal(Signal::INT);
    let (timed, interrupted) = (timed.end().with_status(1), interrupted.end().with_status(130));
    assert_has(&timed.stderr, "stopped answering");
    for ended in [timed, interrupted] {
        assert!(!points(&ended.statements()[0], "samples")[0].as_array().unwrap().is_empty());
        assert_has(&ended.stderr, "is left behind");
    }
}

#[test]
fn ctrl_c_while_connecting_is_an_interruption() {
    let directory = tempfile::tempdir().unwrap();
    let place = directory.path().display();
    for (socket, url) in [
        ("sql.sock", format!("mysql://me@localhost/db?socket={place}/sql.sock")),
        (".s.PGSQL.5432", format!("postgres://me@/db?host={place}")),
    ] {
        let silent = UnixListener::bind(directory.path().join(socket)).unwrap();
        let running = Sweep::of("SELECT 1;").start(&url, "");
        let _connection = silent.accept().unwrap();
        running.signal(Signal::INT);
        running.end().with_status(130);
    }
}
