//! Private servers for tests, started by scripts/server.py.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use tempfile::TempDir;

use crate::support::python;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Engine {
    OceanBase,
    PostgreSql,
}

/// Stops when dropped, or when the test process dies.
pub struct Server {
    pub engine: Engine,
    /// The `--target` of its administrator.
    pub url: String,
    pub directory: TempDir,
    port: u16,
    script: Child,
}

impl Server {
    /// A server of the test's own, for one that changes global settings or needs it idle.
    pub fn start(engine: Engine) -> Self {
        Self::start_on(engine, None)
    }

    /// With a port, PostgreSQL also takes password logins on the loopback interface.
    pub fn start_on(engine: Engine, port: Option<u16>) -> Self {
        Self::start_with(engine, port, &[])
    }

    /// `flags` are those of scripts/server.py.
    pub fn start_with(engine: Engine, port: Option<u16>, flags: &[&str]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let mut script = python()
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/server.py"))
            .arg(format!("{engine:?}").to_lowercase())
            .arg(directory.path())
            .arg("--until-eof")
            .args(port.map(|port| format!("--port={port}")))
            .args(flags)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("Python runs");
        let mut url = String::new();
        BufReader::new(script.stdout.take().unwrap()).read_line(&mut url).unwrap();
        let server = Self { engine, url: url.trim().to_owned(), directory, port: port.unwrap_or(5432), script };
        assert!(!server.url.is_empty(), "{engine:?} did not start");
        server
    }

    /// The server that other tests are using now, else a new one. Work in a database of your own.
    pub fn shared(engine: Engine) -> Arc<Self> {
        static RUNNING: [Mutex<Weak<Server>>; 2] = [const { Mutex::new(Weak::new()) }; 2];
        let mut running = RUNNING[engine as usize].lock().unwrap_or_else(PoisonError::into_inner);
        running.upgrade().unwrap_or_else(|| {
            let server = Arc::new(Self::start(engine));
            *running = Arc::downgrade(&server);
            server
        })
    }

    /// The id of the process whose children are the server.
    pub fn script_id(&self) -> u32 {
        self.script.id()
    }

    /// OceanBase's socket.
    pub fn socket(&self) -> PathBuf {
        self.directory.path().join("run/sql.sock")
    }

    /// An administrator's connection to the database `test`.
    pub fn mysql(&self) -> mysql::Conn {
        let options = mysql::OptsBuilder::new().socket(self.socket().to_str()).user(Some("root")).db_name(Some("test"));
        mysql::Conn::new(options).unwrap()
    }

    /// An administrator's connection to the database `postgres`.
    pub fn postgres(&self) -> postgres::Client {
        postgres::Config::new()
            .host_path(self.directory.path())
            .port(self.port)
            .user("postgres")
            .connect(postgres::NoTls)
            .unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes the script's input, which ends it.
        let _ = self.script.wait();
    }
}
