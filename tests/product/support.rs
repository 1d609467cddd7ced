//! Ways to run the binary that many tests share.

use std::time::Duration;

use assert_cmd::Command;
use serde_json::Value;

/// The binary, with a time limit so that a deadlock fails its test.
pub fn pxtune() -> Command {
    let mut command = assert_cmd::cargo::cargo_bin_cmd!("pxtune");
    command.timeout(Duration::from_secs(300));
    command
}

/// The Python that has the tests' packages.
pub fn python() -> std::process::Command {
    std::process::Command::new(std::env::var_os("PXTUNE_PYTHON").unwrap_or("python3".into()))
}

/// Runs a script that must succeed, and returns one JSON reply for each statement.
pub fn sql(script: &str) -> Vec<Value> {
    sql_with(&[], script)
}

pub fn sql_with(flags: &[&str], script: &str) -> Vec<Value> {
    let output = pxtune().args(["sql", "--format", "json", "-"]).args(flags).write_stdin(script).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Runs a script that must fail, and returns the message.
pub fn sql_error(script: &str) -> String {
    let output = pxtune().args(["sql", "-"]).write_stdin(script).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stderr).unwrap()
}

/// The rows of a script's last statement, each as its values joined by `|`.
pub fn rows(script: &str) -> Vec<String> {
    rows_of(sql(script).last().unwrap())
}

pub fn rows_of(reply: &Value) -> Vec<String> {
    let print = |row: &Value| {
        row.as_array().unwrap().iter().map(|value| value.as_str().unwrap_or("NULL")).collect::<Vec<_>>().join("|")
    };
    reply["rows"].as_array().unwrap().iter().map(print).collect()
}
