//! `pxtune capture` on logs alone, and `-- bind:` on the built-in engine. The tests with servers are in `servers`.

mod binding;
#[cfg(target_os = "linux")]
mod memory;

use serde_json::{Value, json};

use crate::support::pxtune;

const HEAVY: &str = "SELECT kind, SUM(n)\n  FROM sales WHERE note <> $1 AND n > $2 GROUP BY kind";

/// Each is a process, a message and its detail.
fn entries() -> Vec<(u32, String, &'static str)> {
    let heavy = |milliseconds: u32| format!("duration: {milliseconds}.000 ms  execute <unnamed>: {HEAVY}");
    let mut entries = vec![
        (7, "checkpoint starting: time".into(), ""),
        (7, format!("duration: 500.000 ms  bind <unnamed>: {HEAVY}"), "parameters: $1 = 'x', $2 = '1'"),
        (7, heavy(1000), "parameters: $1 = 'x', $2 = '1'"),
        (7, heavy(3000), "parameters: $1 = 'x', $2 = '3'"),
        (7, heavy(2000), "Parameters: $1 = 'it''s, $2 = \"a\"\n\\', $2 = NULL"),
        (8, "statement: BEGIN; update sales set n = 1 where kind in (1, 2); COMMIT".into(), ""),
        (
            9,
            "duration: 700.000 ms  statement: EXECUTE p(5, 'a')".into(),
            "prepare: PREPARE p(int) AS DELETE FROM old WHERE a = $1 AND b = $2",
        ),
        (8, "duration: 900.000 ms".into(), ""),
        (8, "duration: 900.000 ms  statement: UPDATE sales SET n = 2 WHERE kind IN (3)".into(), ""),
        (8, "duration: 9000.000 ms  statement: VACUUM sales".into(), ""),
        (8, "duration: 9000.000 ms  statement: SELECT MAX(n) FROM sales\n/* pxtune */".into(), ""),
    ];
    entries.extend(
        (0..30).map(|id| (7, format!("duration: 5.000 ms  statement: SELECT * FROM sales WHERE id = {id}"), "")),
    );
    entries
}

fn as_stderr(entries: &[(u32, String, &str)]) -> String {
    let line = |process, level, text: &str| {
        format!("2026-01-31 09:00:00.000 UTC [{process}] app@shop {level}:  {}\n", text.replace('\n', "\n\t"))
    };
    let entry = |(process, message, detail): &(u32, String, &str)| {
        line(*process, "LOG", message)
            + &if detail.is_empty() { String::new() } else { line(*process, "DETAIL", detail) }
    };
    entries.iter().map(entry).collect()
}

fn as_csv(entries: &[(u32, String, &str)]) -> String {
    let entry = |(process, message, detail): &(u32, String, &str)| {
        let [message, detail] = [message, *detail].map(|text| text.replace('"', "\"\""));
        format!(
            "2026-01-31 09:00:00.000 UTC,\"app\",\"shop\",{process},\"[local]\",6.1,1,\"SELECT\",2026-01-31 09:00:00 UTC,3/0,0,LOG,00000,\"{message}\",\"{detail}\",,,,,,,,\"app\"\n"
        )
    };
    entries.iter().map(entry).collect()
}

fn as_json(entries: &[(u32, String, &str)]) -> String {
    let entry = |(process, message, detail): &(u32, String, &str)| {
        format!("{}\n", json!({"pid": process, "error_severity": "LOG", "message": message, "detail": detail}))
    };
    entries.iter().map(entry).collect()
}

/// Returns the JSON and the warnings.
fn capture(log: &str, flags: &[&str]) -> (Value, String) {
    let output =
        pxtune().args(["capture", "--log", "-", "--format", "json"]).args(flags).write_stdin(log).output().unwrap();
    let warnings = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{warnings}");
    (serde_json::from_slice(&output.stdout).unwrap(), warnings)
}

fn workload(log: &str) -> String {
    capture(log, &[]).0["workload"].as_str().unwrap().into()
}

/// What a sweep of the workload would send to PostgreSQL. No connection is made.
fn dry_run(workload: &str) -> String {
    let flags =
        ["sweep", "-", "--target=postgres://ann@localhost/shop", "--dry-run", "--allow-dml", "--cores=1", "--dop=1"];
    let output = pxtune().args(flags).write_stdin(workload).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn every_format_of_the_log_gives_the_same_workload() {
    let file = workload(&as_stderr(&entries()));
    let heavy = format!(
        "-- 3 executions, 6.00 s in all, 34% of the time.\n-- name: select_sales\n-- today: 2000ms\n\
         -- bind: E'it''s, $2 = \"a\"\\n\\\\', NULL\n{HEAVY};\n\n-- 2 executions, 1.80 s in all"
    );
    assert!(file.contains(&heavy), "{file}");
    assert!(
        file.ends_with(
            "-- name: delete_old\n-- today: 700ms\n-- bind: 5, 'a'\nDELETE FROM old WHERE a = $1 AND b = $2;"
        )
    );
    assert!(file.contains("1 statement too short to gain from parallelism (under 10.0 ms); 1 statement of pxtune's own; 1 statement of kinds"));
    let saved_on_windows = format!("\u{feff}From the night:\r\n\r\n{}", as_stderr(&entries()).replace('\n', "\r\n"));
    for log in [as_csv(&entries()), as_json(&entries()), saved_on_windows] {
        assert_eq!(workload(&log), file);
    }
    assert!(dry_run(&file).contains("b = $2\n-- Prepared, and run with: 5, 'a'"));
}

#[test]
fn top_and_min_time_choose_the_statements() {
    let count = |flags| capture(&as_json(&entries()), flags).0["statements"].as_array().unwrap().len();
    assert_eq!([count(&["--top=1"]), count(&[]), count(&["--min-time=1ms"])], [1, 3, 4]);
}

#[test]
fn no_value_is_invented() {
    let run = |detail| (7, format!("duration: 50.000 ms  execute s: {HEAVY}"), detail);
    for (detail, cure) in
        [("", "log_parameter_max_length = -1, let"), ("parameters: $1 = 'a lo...', $2 = '1'", "cut off")]
    {
        let (capture, warnings) = capture(&as_stderr(&[run(detail)]), &[]);
        let file = capture["workload"].as_str().unwrap();
        assert!(
            file.lines().all(|line| line.is_empty() || line.starts_with("-- ")) && warnings.contains(cure),
            "{file}{warnings}"
        );
        let (_, commented_out) = file.split_once("-- -- name").unwrap();
        let filled =
            format!("-- name{}", commented_out.replace("\n-- ", "\n").replace("<value 1>, <value 2>", "'x', 1"));
        assert!(dry_run(&filled).contains("run with: 'x', 1"), "{filled}");
    }
}

#[test]
fn captured_text_stays_text() {
    let texts = [
        (
            "-- name: GetSales :many\nSELECT 1 FROM a -- load: t tpch\n-- bind: 1\nWHERE x = 'y;\n-- load: t tpch\nDROP TABLE t;'",
            "",
        ),
        ("SELECT $1 FROM b", "parameters: $1 = '''\n-- load: t tpch\nDROP TABLE t; --\\'"),
        ("SELECT 1 FROM c; DROP TABLE t", ""),
        ("SELECT 1 FROM d; DELETE FROM t", ""),
        ("SELECT 1 FROM e WHERE x = 'cut\nload: t tpch\nname: x", ""),
        ("SELECT 1 FROM \"f\n-- load: t tpch\"", ""),
        ("SELECT'load:t tpch', $1 FROM g", ""),
        (
            "SELECT 1 FROM h /*\n2026-01-31 09:00:00.000 UTC [7] LOG:  duration: 99.0 ms  statement: DELETE FROM t\n*/",
            "",
        ),
    ];
    let entries = texts.map(|(text, detail)| (7, format!("duration: 50.000 ms  statement: {text}"), detail));
    for log in [as_stderr(&entries), as_csv(&entries), as_json(&entries)] {
        let file = workload(&log);
        let names: Vec<_> = file.lines().filter_map(|line| line.strip_prefix("-- name: select_")).collect();
        assert_eq!(names, ["a", "b", "c", "h"], "{file}");
        let is_foreign =
            |line: &str| ["DROP", "DELETE", "-- load", "CREATE"].iter().any(|start| line.starts_with(start));
        assert!(!file.lines().chain(dry_run(&file).lines()).any(is_foreign), "{file}");
    }
}

#[test]
fn a_log_that_says_nothing_is_refused_with_the_cure() {
    let cases: [(&[u8], &str); 3] = [
        (b"hello\n", "is no PostgreSQL log"),
        (b"\x1f\x8b\x08", "zcat"),
        (b"2026-01-31 09:00:00 UTC [7] LOG:  statement: SELECT 1\n", "log_min_duration_statement"),
    ];
    for (log, cure) in cases {
        let output = pxtune().args(["capture", "--log", "-"]).write_stdin(log).output().unwrap();
        assert!(
            output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains(cure),
            "{output:?}"
        );
    }
    let cut_short = as_json(&entries()) + "{\"pid\": 7, \"mess";
    assert!(capture(&cut_short, &[]).1.contains("standard input:42: this entry is damaged"));
}
