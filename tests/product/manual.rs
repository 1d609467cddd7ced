//! Runs the `sh` blocks of the README and the docs, page by page, as a reader would.
//!
//! Sweeps are cut to one round of small tables. What builds or installs is left to `.ci/run`, and a script, which takes
//! minutes of idle cores, is only asked whether it knows the arguments shown.

use std::fs;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use regex::Regex;
use serde_json::Value;
use tempfile::TempDir;

use crate::servers::private::{Engine, Server};
use crate::support::python;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const BUILDS_OR_INSTALLS: [&str; 7] =
    ["cargo test", "cargo build", "cargo bench", "cargo install", "cargo fuzz", "pip install", ".ci/run"];
const BRIEFLY: &str = r#"pxtune() {
    case " $* " in
        " sweep --command "*) set -- "$@" --runs 1 ;;
        " sweep "*" --runs "*) ;;
        " sweep "*) set -- "$@" --runs 1 --scale 0.01 ;;
    esac
    status=0
    "$PXTUNE" "$@" || status=$?
    # Noise may pass for a regression.
    [ "$status" = 0 ] || [ "$1 $status" = "compare 3" ]
}"#;
const HEAVY_QUERY: &str =
    "SELECT COUNT(*) FROM accounts a JOIN accounts b ON a.id % 200 = b.id % 200 WHERE a.balance > 0";
const JOB: &str =
    "CREATE TABLE t (id INT PRIMARY KEY, v INT);\n-- load: t generate 5000\n-- name: total\nSELECT SUM(v) FROM t;";

fn pages() -> Vec<(String, String)> {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap();
    let names = docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().display())).chain(["README.md".into()]);
    names.sorted().map(|name| (name.clone(), fs::read_to_string(Path::new(ROOT).join(name)).unwrap())).collect()
}

fn check_script(line: &str) {
    let mut words = line.split(" #").next().unwrap().split_whitespace();
    let output = python().arg(words.next().unwrap()).arg("--help").current_dir(ROOT).output().unwrap();
    let help = String::from_utf8_lossy(&output.stdout);
    let mut names = words.filter(|word| word.chars().all(|c| c == '-' || c.is_ascii_lowercase()));
    assert!(output.status.success() && names.all(|name| help.contains(name)), "{line}: {output:?}");
}

/// A page's commands. The recipes have tests of their own, in `commands::recipes`.
fn script(page: &str) -> String {
    let page = page.split("\n## Recipes\n").next().unwrap();
    let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let lines =
        blocks.flat_map(str::lines).filter(|line| !BUILDS_OR_INSTALLS.iter().any(|start| line.starts_with(start)));
    let (scripts, commands): (Vec<_>, Vec<_>) =
        lines.partition(|line| line.starts_with("benches/") || line.starts_with("scripts/"));
    scripts.into_iter().for_each(check_script);
    commands.join("\n").replace("cargo run --release --", "pxtune")
}

/// With the files that the pages take the reader to have.
fn readers_folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let copied = Command::new("cp")
        .args(["-r", "--parents", "workloads", "reports/example"])
        .arg(folder.path())
        .current_dir(ROOT)
        .status();
    assert!(copied.unwrap().success());
    fs::write(folder.path().join("job.sql"), JOB).unwrap();
    fs::write(folder.path().join("report.sql"), "SELECT SUM(balance) FROM accounts;").unwrap();
    fs::write(folder.path().join("nightly.sql"), "UPDATE accounts SET balance = balance + 1;").unwrap();
    fs::write(
        folder.path().join("postgresql.log"),
        "[7] LOG:  duration: 20.0 ms  statement: SELECT SUM(id) FROM accounts\n",
    )
    .unwrap();
    folder
}

fn follow(name: &str, page: &str, variables: &[(&str, &str)]) -> TempDir {
    let folder = readers_folder();
    let mut shell = Command::new("bash");
    shell.args(["-e", "-o", "pipefail", "-c", &format!("{BRIEFLY}\n{}", script(page))]).current_dir(&folder);
    shell.env("PXTUNE", env!("CARGO_BIN_EXE_pxtune")).env("HOME", folder.path()).envs(variables.iter().copied());
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
    folder
}

fn oceanbase_with_history() -> Server {
    let server = Server::with_accounts(Engine::OceanBase);
    server.sql(HEAVY_QUERY);
    server
}

#[test]
#[ignore = "needs seekdb"]
fn the_readme_leads_from_a_staging_server_to_a_modelled_value() {
    let server = oceanbase_with_history();
    let folder = follow("README.md", include_str!("../../README.md"), &[("STAGING", &server.url)]);
    let read = |name: &str| serde_json::from_slice::<Value>(&fs::read(folder.path().join(name)).unwrap()).unwrap();
    let (costs, run) = (read("costs.json"), read("advice/run.json"));
    assert!(
        costs["microseconds"]["index_entry"].as_f64() > Some(0.0) && costs["error"]["statements"].as_u64() > Some(0)
    );
    assert!(run["basis"] == "modelled" && run["costs"] == costs && run["statements"][0]["advice"].is_object(), "{run}");
    assert!(server.scratch_names().is_empty());
}

#[test]
#[ignore = "needs seekdb and PostgreSQL"]
fn every_command_in_the_docs_runs() {
    let (oceanbase, postgresql) = (oceanbase_with_history(), Server::with_accounts(Engine::PostgreSql));
    for (name, page) in pages().iter().filter(|(name, _)| name != "README.md") {
        follow(name, page, &[("OCEANBASE", &oceanbase.url), ("POSTGRESQL", &postgresql.url)]);
    }
}

#[test]
fn no_command_escapes_the_test_and_every_link_leads_somewhere() {
    let indented = Regex::new(r"(?m)^ {4}(pxtune|cargo|pip|benches/|scripts/)").unwrap();
    let link = Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        heading.trim().to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    for (name, page) in pages() {
        assert_eq!(indented.find(&page), None, "{name} has a command outside an sh block");
        for found in link.captures_iter(&page) {
            let own = Path::new(ROOT).join(&name);
            let path = if found[1].is_empty() { own } else { own.with_file_name("").join(&found[1]) };
            assert!(path.exists(), "{name}: {}", &found[0]);
            let Some(wanted) = found.get(2) else { continue };
            let target = fs::read_to_string(path).unwrap();
            let mut headings =
                target.lines().filter(|line| line.starts_with('#')).map(|line| anchor(line.trim_start_matches('#')));
            assert!(headings.contains(wanted.as_str()), "{name}: {}", &found[0]);
        }
    }
}
