//! Whole jobs on the built-in engine: chains, change requests, schedules and the fixes that a sweep offers.

mod chain;
mod change_request;
pub mod fixes;
mod schedule;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{pxtune, sql_with};

pub const NIGHTLY_JOB: &str = include_str!("../../../workloads/nightly-job.sql");

/// Each step needs the one before it, and `top_up` has no name.
const STAGED: &str = "CREATE TABLE sales (id BIGINT PRIMARY KEY, amount INT NOT NULL);
CREATE TABLE stage (id BIGINT PRIMARY KEY, amount INT NOT NULL);
-- load: sales generate 3000

-- name: fill
INSERT /*+ parallel(2) FULL(sales) */ INTO stage SELECT * FROM sales WHERE id % 3 = 0; -- a third

INSERT INTO stage VALUES (-1, 1), (-2, 2);

-- name: double
update stage set amount = amount DIV 2;
";

pub struct Folder(TempDir);

impl Folder {
    pub fn with(workload: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("job.sql", workload);
        folder
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// Runs pxtune here, and returns its standard output and error.
    #[track_caller]
    fn run(&self, arguments: &str, status: i32) -> (String, String) {
        let output = pxtune().current_dir(&self.0).args(arguments.split_whitespace()).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "{stderr}");
        (stdout, stderr)
    }

    #[track_caller]
    pub fn json(&self, arguments: &str, status: i32) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} --format json"), status).0).unwrap()
    }
}

/// One field of each object of an array.
pub fn each(array: &Value, field: &str) -> Vec<Value> {
    array.as_array().unwrap().iter().map(|object| object[field].clone()).collect()
}

/// What the last six statements of the nightly job, or of a text like it, count when the file is simply run.
pub fn plain_row_counts(job: &str, scale: &str) -> Vec<Value> {
    let replies = sql_with(&["--scale", scale], job);
    replies[replies.len() - 6..].iter().map(|reply| reply["affected"].clone()).collect()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    let flat = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(flat.contains(part), "no {part:?} in: {text}");
}
