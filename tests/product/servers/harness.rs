//! Ways to sweep a private server and to look at it meanwhile.

use std::fs::File;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use mysql::prelude::Queryable;
use serde_json::Value;
use tempfile::TempDir;

use super::private::{Engine, Server};

const PATIENCE: Duration = Duration::from_secs(60);

impl Server {
    pub fn pick<T>(&self, oceanbase: T, postgresql: T) -> T {
        if self.engine == Engine::OceanBase { oceanbase } else { postgresql }
    }

    /// Runs a statement as the administrator, and returns its first column.
    pub fn sql(&self, sql: &str) -> Vec<String> {
        match self.engine {
            Engine::OceanBase => {
                let first = |row: mysql::Row| row.get::<Option<String>, _>(0).unwrap().unwrap_or_default();
                self.mysql().query_map(sql, first).expect(sql)
            }
            Engine::PostgreSql => {
                let first = |message| match message {
                    postgres::SimpleQueryMessage::Row(row) => Some(row.get(0).unwrap_or_default().to_owned()),
                    _ => None,
                };
                self.postgres().simple_query(sql).expect(sql).into_iter().filter_map(first).collect()
            }
        }
    }

    /// A server whose user already has the table `accounts`.
    pub fn with_accounts(engine: Engine) -> Self {
        let server = Self::start(engine);
        server.add_accounts();
        server
    }

    pub fn add_accounts(&self) {
        self.sql("CREATE TABLE accounts (id INT PRIMARY KEY, balance INT NOT NULL, note VARCHAR(900))");
        self.sql(self.pick(
            "INSERT INTO accounts SELECT ROW_NUMBER() OVER (), 7, '' FROM TABLE(generator(20000))",
            "INSERT INTO accounts SELECT n, 7, '' FROM generate_series(1, 20000) n",
        ));
    }

    pub fn accounts_checksum(&self) -> Vec<String> {
        self.sql(self.pick(
            "SELECT CONCAT(COUNT(*), ' ', SUM(CRC32(CONCAT(id, ' ', balance, note)))) FROM accounts",
            "SELECT COUNT(*) || ' ' || SUM(hashtext(accounts::text)) FROM accounts",
        ))
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.directory.path().join("server.log")).unwrap()
    }

    pub fn scratch_names(&self) -> Vec<String> {
        self.sql("SELECT schema_name FROM information_schema.schemata WHERE schema_name LIKE 'pxtune%'")
    }

    /// The ids of the other connections whose running statement starts so.
    pub fn running(&self, start: &str) -> Vec<String> {
        self.sql(&self.pick(
            format!("SELECT id FROM information_schema.processlist WHERE command = 'Query' AND info LIKE '{start}%'"),
            format!("SELECT pid FROM pg_stat_activity WHERE state = 'active' AND query LIKE '{start}%'"),
        ))
    }

    /// Fails unless every other connection ends, and with it its statement, transaction and locks.
    pub fn assert_idle(&self) {
        let others = self.pick(
            "SELECT id FROM information_schema.processlist WHERE id <> CONNECTION_ID()",
            "SELECT pid FROM pg_stat_activity WHERE backend_type IN ('client backend', 'parallel worker') \
             AND pid <> pg_backend_pid()",
        );
        wait_until("the server is idle", || self.sql(others).is_empty());
    }

    pub fn sweep(&self, script: &str, flags: &str) -> Ended {
        Sweep::of(script).start(&self.url, flags).end()
    }
}

pub fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

pub struct Sweep {
    pub folder: TempDir,
    pub command: Command,
}

pub struct Running {
    folder: TempDir,
    child: Child,
}

#[derive(Debug)]
pub struct Ended {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// All the files that it wrote.
    pub saved: String,
}

impl Sweep {
    pub fn bundled(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_pxtune"));
        command.env_clear().current_dir(&folder).args(["sweep", name, "--out", "out"]);
        Self { folder, command }
    }

    pub fn of(script: &str) -> Self {
        let sweep = Self::bundled("workload.sql");
        std::fs::write(sweep.folder.path().join("workload.sql"), script).unwrap();
        sweep
    }

    /// Unless the flags say otherwise: one round of DOPs 1 and 2 on 2 cores, as JSON. A lone `-` takes a default away.
    pub fn start(mut self, url: &str, flags: &str) -> Running {
        let mut flags: Vec<_> = flags.split_whitespace().collect();
        for default in [["--dop", "1,2"], ["--runs", "1"], ["--cores", "2"], ["--format", "json"]] {
            match flags.iter().position(|flag| *flag == default[0]) {
                None => flags.extend(default),
                Some(at) if flags[at + 1] == "-" => drop(flags.drain(at..at + 2)),
                Some(_) => {}
            }
        }
        let file = |name| File::create(self.folder.path().join(name)).unwrap();
        self.command
            .args(["--target", url])
            .args(flags)
            .stdin(Stdio::null())
            .stdout(file("stdout"))
            .stderr(file("stderr"));
        Running { child: self.command.spawn().unwrap(), folder: self.folder }
    }
}

impl Running {
    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn has_samples(&self) -> bool {
        let measurements = std::fs::read_to_string(self.folder.path().join("out/measurements.jsonl"));
        measurements.is_ok_and(|lines| lines.contains(r#""kind":"run""#))
    }

    pub fn end(mut self) -> Ended {
        let started = Instant::now();
        while self.child.try_wait().unwrap().is_none() {
            assert!(started.elapsed() < 5 * PATIENCE, "the sweep hangs");
            std::thread::sleep(Duration::from_millis(20));
        }
        let read = |path: &std::path::Path| std::fs::read_to_string(self.folder.path().join(path)).unwrap();
        let files = std::fs::read_dir(self.folder.path().join("out")).into_iter().flatten();
        Ended {
            status: self.child.wait().unwrap().code(),
            stdout: read("stdout".as_ref()),
            stderr: read("stderr".as_ref()),
            saved: files.map(|file| read(&file.unwrap().path())).collect(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}

impl Ended {
    #[track_caller]
    pub fn with_status(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}\n{:?}", self.stderr, self.errors());
        self
    }

    pub fn run(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_default()
    }

    pub fn statements(&self) -> Vec<Value> {
        self.run()["statements"].as_array().cloned().unwrap_or_default()
    }

    /// Each statement's error; empty for one that was measured.
    pub fn errors(&self) -> Vec<String> {
        self.statements().iter().map(|statement| statement["error"].as_str().unwrap_or_default().into()).collect()
    }

    /// The one line that says why it failed.
    #[track_caller]
    pub fn cause(&self) -> &str {
        assert_eq!(self.status, Some(1), "{}", self.stderr);
        let cause = self.stderr.split_once("error: ").unwrap_or_else(|| panic!("{}", self.stderr)).1.trim_end();
        assert_eq!(cause.lines().count(), 1, "{cause}");
        cause
    }
}

/// The message of a statement's finding, or nothing.
pub fn finding<'a>(statement: &'a Value, code: &str) -> &'a str {
    let found = statement["findings"].as_array().unwrap().iter().find(|finding| finding["code"] == code);
    found.map_or("", |finding| finding["message"].as_str().unwrap())
}

/// One field of each of a statement's points.
pub fn points(statement: &Value, field: &str) -> Value {
    statement["points"].as_array().unwrap().iter().map(|point| point[field].clone()).collect()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in: {text}");
}

/// A workload of these statements, named s0, s1 and so on.
pub fn named(statements: &[&str]) -> String {
    statements.iter().enumerate().map(|(number, sql)| format!("-- name: s{number}\n{sql};\n")).collect()
}
