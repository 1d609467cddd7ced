//! `pxtune sweep` on the built-in engine. Nothing here depends on how long a run takes.

mod advising_again;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(target_os = "linux")]
mod long_sweeps;
mod modelling;
mod refusals;
mod saved_runs;
mod statements;
#[cfg(target_os = "linux")]
mod system;

use std::path::PathBuf;
use std::process::Output;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::pxtune;

const TABLES: &str = "
CREATE TABLE stores (id INT PRIMARY KEY, region INT NOT NULL);
CREATE TABLE sales (id BIGINT PRIMARY KEY, store INT NOT NULL, amount DECIMAL(10,2) NOT NULL)
  PARTITION BY HASH (id) PARTITIONS 4;
CREATE TABLE archive (id BIGINT PRIMARY KEY, amount DECIMAL(10,2) NOT NULL);
-- load: stores generate 20
-- load: sales generate 5000
";

/// A folder that holds a workload and receives its report.
struct Job(TempDir);

impl Job {
    fn new(statements: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("job.sql"), format!("{TABLES}{statements}")).unwrap();
        Self(folder)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Runs `pxtune sweep` in the folder.
    fn command(&self, arguments: &str) -> Output {
        pxtune().current_dir(&self.0).arg("sweep").args(arguments.split_whitespace()).output().unwrap()
    }

    /// Sweeps the workload, and returns the run that it printed.
    fn sweep(&self, flags: &str, status: i32) -> Value {
        let output = self.command(&format!("job.sql --out out --format json {flags}"));
        assert_eq!(output.status.code(), Some(status), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    fn saved(&self) -> Value {
        serde_json::from_slice(&std::fs::read(self.path("out/run.json")).unwrap()).unwrap()
    }
}

/// One field of each object of an array.
fn each(array: &Value, field: &str) -> Vec<Value> {
    array.as_array().unwrap().iter().map(|object| object[field].clone()).collect()
}

fn has_finding(statement: &Value, code: &str) -> bool {
    each(&statement["findings"], "code").iter().any(|found| found == code)
}
