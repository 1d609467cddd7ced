//! Schemas as servers print them, DDL, and the statements about a session.

mod definitions;
mod dumps;
mod session;

use crate::support::{sql, sql_error};

/// Each statement, run after `set_up`, must fail with a message that holds the given words.
fn assert_refused(set_up: &str, cases: &[(&str, &str)]) {
    for (statement, words) in cases {
        let message = sql_error(&format!("{set_up}\n{statement}"));
        assert!(message.contains(words), "{statement}: {message}");
    }
}

/// The highest DOP in the plan that a script ends with.
fn max_dop(script: &str) -> u64 {
    sql(script).last().unwrap()["plan"]["max_dop"].as_u64().unwrap()
}

fn warnings(script: &str) -> Vec<String> {
    let output = crate::support::pxtune().args(["sql", "--format", "json"]).write_stdin(script).assert().success();
    String::from_utf8_lossy(&output.get_output().stderr).lines().map(String::from).collect()
}
