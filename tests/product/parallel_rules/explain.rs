//! Choices that depend on table sizes or on settings, and what EXPLAIN says about them.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{pxtune, rows, sql, sql_error};

const EMPTY: &str = "
    CREATE TABLE a (id INT PRIMARY KEY, k INT, v INT);
    CREATE TABLE b LIKE a;
    CREATE TABLE p (id INT PRIMARY KEY, k INT, v INT) PARTITION BY HASH(id) PARTITIONS 4;
    CREATE TABLE q LIKE p;
";

const FILLED: &str = "
    CREATE TABLE tiny (id INT PRIMARY KEY, v INT);
    CREATE TABLE medium LIKE tiny;
    CREATE TABLE large LIKE tiny;
    -- load: tiny generate 20
    -- load: medium generate 5000
    -- load: large generate 60000
";

fn plan(script: &str) -> Value {
    sql(script).last().unwrap()["plan"].clone()
}

fn printed(script: &str) -> String {
    let output = pxtune().args(["sql", "-"]).write_stdin(script).assert().success();
    String::from_utf8(output.get_output().stdout.clone()).unwrap()
}

#[track_caller]
fn assert_says(script: &str, expected: &str) {
    let text = printed(&format!("{EMPTY}{script}"));
    assert!(text.split_whitespace().join(" ").contains(expected), "no `{expected}` in:\n{text}");
}

#[test]
fn sizes_choose_the_distribution() {
    let chosen = |small: &str| {
        let query = format!("EXPLAIN SELECT /*+ PARALLEL(4) */ * FROM {small} x JOIN large y ON x.v = y.v");
        plan(&format!("{FILLED}{query}"))["distributions"].clone()
    };
    assert_eq!(chosen("tiny"), json!(["BROADCAST"]));
    assert_eq!(chosen("medium"), json!(["BC2HOST"]));
    assert_eq!(chosen("large"), json!(["HASH", "HASH"]));
}

#[test]
fn a_selective_build_side_gets_a_join_filter_unless_a_hint_or_the_join_forbids_it() {
    let filtered = |hint: &str, join: &str| {
        let query = format!("EXPLAIN SELECT /*+ {hint} */ * FROM large {join} tiny ON tiny.id = large.id");
        printed(&format!("{FILLED}{query}")).contains("JOIN FILTER USE")
    };
    assert!(filtered("", "JOIN"));
    assert!(!filtered("NO_PX_JOIN_FILTER(large)", "JOIN"));
    assert!(!filtered("PX_JOIN_FILTER(large)", "LEFT JOIN"));
}

#[test]
fn auto_dop_follows_the_threshold_and_the_limit() {
    let table = "CREATE TABLE t (a INT, b INT);\n-- load: t generate 700000\n";
    let script = "
        SET parallel_degree_policy = AUTO, parallel_degree_limit = 16; EXPLAIN SELECT * FROM t;
        SET parallel_min_scan_time_threshold = 10; EXPLAIN SELECT * FROM t;
        SET parallel_degree_limit = 3; EXPLAIN SELECT * FROM t;";
    let dops =
        sql(&format!("{table}{script}")).iter().filter_map(|reply| reply["plan"]["max_dop"].as_u64()).collect_vec();
    assert_eq!(dops, [1, 4, 3]);
}

#[test]
fn the_reference_statements_have_oceanbases_dfos_and_workers() {
    let workload = include_str!("../../../workloads/standard.sql");
    let (setup, named) = workload.split_once("-- name: ").unwrap();
    let explained = named.split("-- name: ").map(|named| format!("EXPLAIN {}", named.split_once('\n').unwrap().1));
    let script = format!("{setup}SET _force_parallel_query_dop = 4, _enable_parallel_dml = 1;{}", explained.format(""));
    let replies = crate::support::sql_with(&["--scale", "0.01"], &script);
    let plans = replies.iter().filter_map(|reply| reply.get("plan"));
    let counts = plans.map(|plan| format!("{}/{}", plan["dfos"], plan["peak_workers"])).join(" ");
    assert_eq!(counts, "2/8 1/4 2/8 2/8 2/8 3/8 3/8 3/8 3/8 3/8 7/12 7/12 7/12");
}

#[test]
fn alter_session_enables_forces_and_disables() {
    let after = |clauses: &[&str]| {
        let changes = clauses.iter().map(|clause| format!("ALTER SESSION {clause};")).join("");
        let plan = plan(&format!("{EMPTY}ALTER TABLE a PARALLEL 3; {changes} EXPLAIN INSERT INTO b SELECT * FROM a"));
        (plan["max_dop"].as_u64().unwrap(), plan["parallel_write"] == true)
    };
    assert_eq!(after(&["ENABLE PARALLEL DML"]), (3, true));
    assert_eq!(after(&["FORCE PARALLEL DML PARALLEL 6"]), (6, true));
    assert_eq!(after(&["FORCE PARALLEL DML PARALLEL 6", "DISABLE PARALLEL DML"]), (3, false));
    assert_eq!(after(&["FORCE PARALLEL QUERY PARALLEL 5"]), (5, false));
    assert_eq!(after(&["DISABLE PARALLEL QUERY"]), (1, false));
    assert_eq!(after(&["DISABLE PARALLEL QUERY", "ENABLE PARALLEL QUERY"]), (3, false));
}

#[test]
fn notes_say_where_each_dop_came_from() {
    let join = "EXPLAIN SELECT /*+ PARALLEL(a 3) LEADING(a b) PQ_DISTRIBUTE(b HASH HASH) */ * FROM a JOIN b USING (k)";
    assert_says(join, "DOP 3, from the table hint PARALLEL(a 3).");
    assert_says(&format!("ALTER TABLE b PARALLEL 5; {join}"), "DOP 5, from the PARALLEL attribute of table b.");
    assert_says(join, "Peak workers: 6, with 2 DFOs running at once. Shape: join.");
    assert_says("EXPLAIN SELECT /*+ PARALLEL(8) PQ_DISTRIBUTE(q NONE NONE) */ * FROM p JOIN q USING (id)", "capped at");
}

#[test]
fn notes_say_why_a_write_is_serial_and_what_would_help() {
    assert_says("EXPLAIN UPDATE /*+ PARALLEL(4) */ a SET v = 1", "not enabled. To make it parallel, add the hint");
    assert_says("EXPLAIN REPLACE /*+ PARALLEL(4) ENABLE_PARALLEL_DML */ INTO a SELECT * FROM b", "it is a REPLACE");
    assert_says("EXPLAIN DELETE /*+ PARALLEL(9) */ FROM p", "its partition count, 4, is the most workers");
}

#[test]
fn notes_say_why_a_hint_is_ignored() {
    for (statement, reason) in [
        ("SELECT /*+ PARALLEL(a 4) */ * FROM a x", "the alias x hides the table name a"),
        ("SELECT /*+ PARALLEL(@nowhere a 4) */ * FROM a", "no query block has that name"),
        ("SELECT /*+ PARALLEL(6) PARALLEL(2) */ * FROM a", "PARALLEL(6) is ignored: PARALLEL(2) wins"),
        ("INSERT /*+ PARALLEL(b 4) */ INTO a SELECT * FROM b", "write b@SEL$1"),
        ("INSERT /*+ PARALLEL(a 4) */ INTO a SELECT * FROM b", "an INSERT's target does not set the DOP"),
        (
            "SELECT /*+ PARALLEL(4) ORDERED PQ_DISTRIBUTE(b NONE NONE) */ * FROM a JOIN b USING (k)",
            "not partitioned alike",
        ),
        (
            "SELECT /*+ PARALLEL(4) ORDERED PQ_DISTRIBUTE(b BROADCAST NONE) */ * FROM a LEFT JOIN b USING (k)",
            "repeat left",
        ),
    ] {
        assert_says(&format!("EXPLAIN {statement}"), reason);
    }
}

#[test]
fn admission_lowers_the_workers_but_not_the_plan() {
    let join = "SELECT /*+ PARALLEL(8) ORDERED PQ_DISTRIBUTE(b HASH HASH) */ * FROM a JOIN b USING (k)";
    let analyzed = format!("SET GLOBAL parallel_servers_target = 10; EXPLAIN ANALYZE {join}");
    for expected in ["dop=8", "so DOP 8 runs as 5", "|:EX10002 |5 |", "Most workers at once: 10."] {
        assert_says(&analyzed, expected);
    }
    assert!(sql_error(&format!("{EMPTY}SET GLOBAL parallel_servers_target = 1; {join}")).contains("needs at least 2"));
    assert!(sql_error(&format!("{EMPTY}SELECT /*+ PARALLEL(1025) */ * FROM a")).contains("the limit of 1024"));
}

#[test]
fn a_trigger_is_planned_but_refused_by_name() {
    let setup = format!("{EMPTY}CREATE TRIGGER audit BEFORE UPDATE ON a FOR EACH ROW SET NEW.v = 0;");
    assert_eq!(plan(&format!("{setup}EXPLAIN UPDATE /*+ PARALLEL(4) */ a SET v = 1"))["max_dop"], 1);
    assert!(sql_error(&format!("{setup}UPDATE a SET v = 1")).contains("the trigger audit on a"));
}

#[test]
fn a_variable_is_assigned_one_row_after_another() {
    let numbered = "SET @n = 0; CREATE TABLE t (n INT PRIMARY KEY);
        INSERT /*+ PARALLEL(4) ENABLE_PARALLEL_DML */ INTO t SELECT @n := @n + 1 FROM large;
        SELECT COUNT(*), MAX(n) FROM t";
    assert_eq!(rows(&format!("{FILLED}{numbered}")), ["60000|60000"]);
}

#[test]
fn advise_reads_the_same_facts_back_from_the_text() {
    let setup = format!("{EMPTY}CREATE INDEX by_k ON p (k) GLOBAL PARTITION BY HASH(k) PARTITIONS 2;");
    for statement in [
        "UPDATE /*+ PARALLEL(3) ENABLE_PARALLEL_DML */ p SET id = id + 1",
        "SELECT /*+ PARALLEL(3) PARALLEL(a 5) LEADING(a (b q)) PQ_DISTRIBUTE(q HASH HASH) PQ_DISTRIBUTE((b q) HASH HASH) \
         PX_JOIN_FILTER(b) */ a.v, COUNT(*) FROM a JOIN b ON a.k = b.k JOIN q ON q.v = b.v GROUP BY a.v",
    ] {
        let script = format!("{setup}EXPLAIN {statement}");
        let advice = pxtune().args(["advise", "--format=json", "-"]).write_stdin(printed(&script)).assert().success();
        assert_eq!(serde_json::from_slice::<Value>(&advice.get_output().stdout).unwrap()["plan"], plan(&script));
    }
}
