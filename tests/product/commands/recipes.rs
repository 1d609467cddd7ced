//! The recipes of docs/commands.md, run as the page has them.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::{Folder, dops};
use crate::servers::private::{Engine, Server};

/// Runs the first shell block under a heading, and returns the statement that it swept.
fn follow(heading: &str, variables: &[(&str, &str)]) -> Value {
    let page = include_str!("../../../docs/commands.md");
    let (_, section) = page.split_once(&format!("\n### {heading}\n")).unwrap();
    let recipe = section.split_once("```sh\n").unwrap().1.split_once("```").unwrap().0;

    let programs = [Some(env!("CARGO_BIN_EXE_pxtune").into()), std::env::var_os("PXTUNE_PYTHON").map(PathBuf::from)];
    let folders = programs.iter().flatten().filter_map(|program| program.parent().map(Path::to_owned));
    let path = std::env::join_paths(folders.chain(std::env::split_paths(&std::env::var_os("PATH").unwrap()))).unwrap();
    let folder = Folder::new();
    let briefly = r#"pxtune() { command pxtune "$@" --dop 1,2 --runs 1 --out out; }"#;
    let mut shell = Command::new("sh");
    shell
        .arg("-ec")
        .arg(format!("{briefly}\n{recipe}"))
        .current_dir(&folder.0)
        .env("PATH", path)
        .envs(variables.iter().copied());
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let statement = serde_json::from_str::<Value>(&folder.read("out/run.json")).unwrap()["statements"][0].take();
    assert_eq!(dops(&statement), [1, 2], "{statement}");
    assert!(super::finding(&statement, "several-times").is_none());
    statement
}

#[test]
#[ignore = "needs DuckDB"]
fn duckdb() {
    follow("DuckDB", &[("ROWS", "200000")]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn pg_dump_and_psql() {
    let server = Server::start(Engine::PostgreSql);
    server.sql("CREATE TABLE orders AS SELECT n % 7 AS customer, n AS total FROM generate_series(1, 5000) n");
    let directory = server.directory.path().to_str().unwrap();
    for heading in ["pg_dump and pg_restore", "PostgreSQL through psql"] {
        follow(heading, &[("PGHOST", directory), ("PGUSER", "postgres"), ("PGDATABASE", "postgres")]);
    }
}
