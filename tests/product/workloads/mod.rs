//! Workload files and the data that they load.

mod directives;
mod files;
mod folders;
mod generated;
mod large;
mod parquet_files;
mod serving;

use std::path::Path;

use crate::support::{pxtune, rows_of};

/// Runs a script from a file in `folder`, and returns its last statement's rows, or the error.
fn run_in(folder: &Path, script: &str) -> Result<Vec<String>, String> {
    std::fs::write(folder.join("job.sql"), script).unwrap();
    let output = pxtune().args(["sql", "--format", "json"]).arg(folder.join("job.sql")).output().unwrap();
    if output.status.code() == Some(1) {
        return Err(String::from_utf8(output.stderr).unwrap());
    }
    Ok(rows_of(&serde_json::from_str(String::from_utf8(output.stdout).unwrap().lines().last().unwrap()).unwrap()))
}

/// The rows of a table with these columns once it is loaded. `source` is the file's name and any options.
fn load_into(columns: &str, source: &str, content: &[u8]) -> Result<Vec<String>, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(source.split(' ').next().unwrap()), content).unwrap();
    run_in(folder.path(), &format!("CREATE TABLE t ({columns});\n-- load: t {source}\nSELECT * FROM t"))
}
