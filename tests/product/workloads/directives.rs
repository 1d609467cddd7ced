//! The comment lines that direct pxtune, as people type them.

use serde_json::Value;

use crate::support::{pxtune, rows, rows_of, sql_error, sql_with};

/// The names of the statements that a sweep of the file measures.
fn measured(file: &[u8]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("job.sql"), file).unwrap();
    let sweep = ["sweep", "job.sql", "--cores", "1", "--dop", "1,2", "--runs", "1", "--format", "json", "--out", "out"];
    let done = pxtune().current_dir(folder.path()).args(sweep).assert().success();
    let run: Value = serde_json::from_slice(&done.get_output().stdout).unwrap();
    run["statements"].as_array().unwrap().iter().map(|statement| statement["name"].as_str().unwrap().into()).collect()
}

#[test]
fn a_file_saved_on_windows_and_typed_in_any_case_is_read() {
    let file = "\u{feff}CREATE TABLE t (a INT);\r\n--LOAD : T Generate 1,000\r\nSELECT ';'; -- set-up; not measured\r\n\
                -- Name: Count all\r\n-- a remark\r\nSELECT COUNT(*) FROM t";
    assert_eq!(measured(file.as_bytes()), ["Count all"]);
}

#[test]
fn with_no_names_every_query_and_bulk_write_is_measured() {
    let file =
        "CREATE TABLE t (a INT); INSERT INTO t VALUES (1); SELECT a FROM t; UPDATE t SET a = 2; SELECT 1 FROM t;";
    assert_eq!(measured(file.as_bytes()), ["select_1", "update_1", "select_2"]);
}

#[test]
fn ordinary_comments_stay_comments() {
    let script = "-- Note: runs nightly\n-- load the data first\n-- Date: 2024-01-31\n-- name of the job is reprice\n\
                  -- Name: t; Type: TABLE; Schema: public; Owner: app\n-- load orders from the file orders.csv\n\
                  -- see `订单` below\n-- same: as the job above\nCREATE TABLE t (\n-- name: the customer's name\na INT);\nSELECT '\n-- name: x\n' = '';";
    assert_eq!(rows(script), ["0"]);
}

#[test]
fn a_mistyped_or_misplaced_directive_is_an_error_on_its_line() {
    for (lines, expected) in [
        ("-- laod: t generate 5", "write `-- load: t generate 5`"),
        ("-- load t tpch", "write `-- load: t tpch`"),
        ("-- import: t generate 5", "write `-- load: t generate 5`"),
        ("-- nmae: q\nSELECT 1;", "write `-- name: q`"),
        ("-- io_latency: 2ms", "write `-- io-latency: 2ms`"),
        ("-- io-latency: 2", "with its unit"),
        ("-- load: t generat 5", "cannot load from `generat 5`"),
        ("-- load: t generate 1.5", "whole number"),
        ("-- load: t generate 5 skew -1", "the skew is -1"),
        ("-- load: t t.csv encoding klingon", "no known encoding"),
        ("-- load: u generate 5", "no table u"),
        ("-- load: `订 单` generate 5", "no table 订 单"),
        ("-- rows: t 0", "t cannot hold 0 rows"),
        ("-- rows: t -5", "t cannot hold -5 rows"),
        ("-- today: 12 dop 4\nSELECT 1;", "a time with its unit"),
        ("-- today: 12m dop 0\nSELECT 1;", "today's DOP is \"0\""),
        ("-- load: t tpch", "neither the name nor the columns"),
        ("-- name: q", "no statement follows the name q"),
        ("-- name: q\n-- name: r\nSELECT 1;", "no statement follows the name q"),
        ("-- name: q\nCREATE TABLE u (a INT);", "stands before set-up"),
    ] {
        let error = sql_error(&format!("CREATE TABLE t (a INT);\n{lines}"));
        assert!(error.contains(expected) && error.contains(":2:"), "{lines}: {error}");
    }
    assert!(sql_error("-- name: q\nSELECT 1;\n-- name: Q\nSELECT 2;").contains("already used on line 1"));
    assert!(sql_error("-- name: q\nSELECT 1\n-- name: r\nSELECT 2;").contains("end the statement before it with `;`"));
}

#[test]
fn tpch_tables_keep_their_keys_at_the_smallest_scale_and_take_any_of_their_columns() {
    let script = format!(
        "{}CREATE TABLE places (name VARCHAR(25), n_nationkey INT, seen INT DEFAULT 7);\n-- load: places tpch\n\
         SELECT (SELECT COUNT(*) FROM orders), (SELECT COUNT(*) FROM partsupp), name, seen FROM places WHERE n_nationkey = 6",
        include_str!("../../../workloads/tpch.sql")
    );
    assert_eq!(rows_of(sql_with(&["--scale", "0.0001"], &script).last().unwrap()), ["150|20|FRANCE|7"]);
}

#[test]
fn names_keep_their_spaces_dots_quotes_and_signs() {
    for (created, loaded) in [
        ("`Order Details`", "\"Order Details\""),
        ("`a.b`", "shop.`a.b`"),
        ("`a.b`", "\"my shop\".\"a.b\""),
        ("`a``b`", "`a``b`"),
        ("`a\"b -- c`", "\"a\"\"b -- c\""),
    ] {
        let script =
            format!("CREATE TABLE {created} (a INT);\n-- load: {loaded} generate 3\nSELECT COUNT(*) FROM {created}");
        assert_eq!(rows(&script), ["3"], "{loaded}");
    }
    assert_eq!(measured(b"-- name: =x;\nSELECT 1;\n-- name: plain;\nSELECT 2"), ["=x;", "plain"]);
}

#[test]
fn a_remark_that_begins_like_a_directive_runs_with_a_warning() {
    let script = "-- today: we archive\n-- rows: about 2000\n-- bind: the customer\n-- today: 2024-01-31\nSELECT 1";
    let output = pxtune().arg("sql").write_stdin(script).assert().success().get_output().clone();
    let warnings = String::from_utf8(output.stderr).unwrap();
    assert!(
        (1..=4).all(|line| warnings.contains(&format!(":{line}:1: this line is taken for a comment"))),
        "{warnings}"
    );
}

#[test]
fn a_scale_that_sizes_nothing_is_warned_of() {
    let folder = tempfile::tempdir().unwrap();
    let sweep = ["sweep", "-", "--scale", "2", "--cores", "1", "--dop", "1", "--runs", "1", "--out", "out"];
    let output = pxtune().current_dir(folder.path()).args(sweep).write_stdin("SELECT 1").output().unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains("--scale changes nothing"));
}
