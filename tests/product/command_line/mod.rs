//! What all commands share, and `pxtune sql` as a program.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::pxtune;

/// The exit status, standard output and standard error.
fn run(arguments: &[&str]) -> (i32, String, String) {
    let output = pxtune().args(arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn spawn(arguments: &[&str]) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pxtune"));
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

const COMMANDS: [&str; 6] = ["sweep", "sql", "advise", "fit", "report", "compare"];

const ENDLESS: &str = "CREATE TABLE t (a INT PRIMARY KEY);\n-- load: t generate 90000
    SELECT COUNT(*) FROM t x, t y WHERE x.a + y.a <> 7";

#[test]
fn every_help_ends_with_an_example() {
    for command in COMMANDS.into_iter().chain(["completions"]) {
        let (status, help, _) = run(&[command, "--help"]);
        assert_eq!(status, 0);
        let example = help.rsplit_once("Example").unwrap_or_else(|| panic!("{command} has no example")).1;
        assert!(example.contains(&format!("pxtune {command}")), "{help}");
        assert!(help.contains("--format") || command == "completions", "{help}");
        assert!(!help.contains('\u{1b}'), "colour in a pipe");
    }
}

#[test]
fn completions_know_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let (_, script, _) = run(&["completions", shell]);
        assert!(COMMANDS.iter().chain(&["memory-limit"]).all(|word| script.contains(word)), "{shell}");
    }
}

#[test]
fn each_command_has_a_man_page_with_its_flags() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(run(&["man", folder.path().join("man1").to_str().unwrap()]).0, 0);
    for command in COMMANDS {
        let page = std::fs::read_to_string(folder.path().join(format!("man1/pxtune-{command}.1"))).unwrap();
        assert!(page.contains(r"\-\-format"), "{page}");
    }
}

#[test]
fn wrong_usage_exits_with_2_and_names_the_flag() {
    for (flag, value) in [("--scale", "-1"), ("--scale", "NaN"), ("--memory-limit", "4"), ("--timeout", "0s")] {
        let (status, output, error) = run(&["sql", "-e", "SELECT 1", flag, value]);
        assert_eq!((status, output.as_str()), (2, ""));
        assert!(error.starts_with("error: ") && error.contains(flag), "{error}");
    }
}

#[test]
fn a_url_without_its_flag_is_not_repeated() {
    for command in ["capture", "calibrate", "sweep"] {
        let (status, _, error) = run(&[command, "mysql://ann:tiger@db/shop"]);
        assert!(status == 2 && error.contains("URL") && !error.contains("tiger"), "{error}");
    }
}

#[test]
fn a_script_prints_one_object_a_statement_and_stops_at_its_first_error() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("job.sql");
    let script =
        "CREATE TABLE t (a INT);\n-- load: t generate 3\nSELECT COUNT(*) n, NULL z FROM t;\nSELECT b FROM t;\nSELECT 1";
    std::fs::write(&path, script).unwrap();
    let replies = |output: &str| output.lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>();

    let (status, output, error) = run(&["sql", path.to_str().unwrap(), "--format", "json"]);
    assert_eq!(status, 1);
    assert_eq!(replies(&output), [json!({"affected": 0}), json!({"columns": ["n", "z"], "rows": [["3", null]]})]);
    assert!(error.starts_with(&format!("error: {}:4:8: ", path.display())), "{error}");

    let (status, output, _) = run(&["sql", path.to_str().unwrap(), "--format", "json", "--force"]);
    assert_eq!((status, replies(&output).len()), (1, 4));
    assert!(replies(&output)[2]["error"].is_string());
}

#[test]
fn rows_print_as_a_table_that_cannot_steer_the_terminal() {
    let (_, output, _) = run(&["sql", "-e", "SET @a = 7", "-e", "SELECT @a AS total, 'x\u{1b}[2J' AS note"]);
    assert!(output.contains("|     7 | x\\u{1b}[2J |") && output.ends_with("1 row\n"), "{output}");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let mut child = spawn(&["sql"]);
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(b"SELECT 1; SELECT 2").unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn a_timeout_ends_a_runaway_statement() {
    let (status, _, error) = run(&["sql", "--timeout", "1s", "-e", ENDLESS]);
    assert_eq!(status, 1);
    assert!(error.contains("-e:3:5: timed out after 1s"), "{error}");
}

#[cfg(unix)]
#[test]
fn ctrl_c_exits_with_130() {
    use rustix::process::{Pid, Signal, kill_process};

    let mut child = spawn(&["sql", "--timeout", "2m", "-e", ENDLESS]);
    // The handler is in place before the first reply.
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
}
