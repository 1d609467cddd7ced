//! Every PostgreSQL setting that a sweep prints gives, pasted as it stands, the workers that it promises.

use serde_json::{Value, json};

use super::harness::{assert_has, finding, points};
use super::private::{Engine, Server};

const WINDOW: &str =
    "SELECT MAX(run) FROM (SELECT SUM(id) OVER (PARTITION BY balance ORDER BY id) run FROM accounts) x";

/// The workers that a query gets after these statements, which are then undone.
fn launched(server: &Server, pasted: &str, query: &str) -> String {
    let plan = server.sql(&format!("BEGIN; {pasted}\n; EXPLAIN ANALYZE {query}; ROLLBACK"));
    plan.iter().find_map(|line| line.trim().strip_prefix("Workers Launched: ")).unwrap_or("0").to_owned()
}

fn fix<'a>(statement: &'a Value, code: &str) -> &'a str {
    let found = statement["findings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|finding| finding["code"] == code && finding["fix"][0].is_string());
    found.unwrap_or_else(|| panic!("no fix for {code} in {}", statement["findings"]))["fix"][0].as_str().unwrap()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn hints_remedies_and_fixes_launch_their_workers() {
    let server = Server::with_accounts(Engine::PostgreSql);
    server.sql(
        "CREATE SCHEMA \"Old\"; CREATE TABLE \"Old\".parts (id INT) PARTITION BY HASH (id);
         CREATE TABLE \"Old\".even PARTITION OF \"Old\".parts FOR VALUES WITH (MODULUS 2, REMAINDER 0);
         CREATE TABLE \"Old\".odd PARTITION OF \"Old\".parts FOR VALUES WITH (MODULUS 2, REMAINDER 1);
         INSERT INTO \"Old\".parts SELECT id FROM accounts; ANALYZE",
    );
    for query in [WINDOW, "SELECT SUM(id) FROM \"Old\".parts"] {
        let advice = &server.sweep(query, "--dop 4").with_status(0).statements()[0]["advice"];
        assert_eq!(advice["dop"], 4);
        assert_eq!(launched(&server, advice["hint"].as_str().unwrap(), query), "3");
        assert_has(advice["apply"][0]["title"].as_str().unwrap(), "fetch size");
        assert_eq!(launched(&server, advice["apply"][1]["sql"].as_str().unwrap(), query), "3");

        let statement = &server.sweep(query, "--dop 1,32").with_status(0).statements()[0];
        assert_has(fix(statement, "downgraded"), "(parallel_workers = 7)");
        assert_eq!(launched(&server, fix(statement, "downgraded"), query), "7");
    }

    server.sql("ALTER ROLE postgres SET max_parallel_workers = 2");
    let statement = &server.sweep(WINDOW, "--dop 1,4").with_status(0).statements()[0];
    let zero_costs = "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;";
    let pasted = format!("{zero_costs} SET max_parallel_workers_per_gather = 3; {}", fix(statement, "worker-budget"));
    assert_eq!(launched(&server, &pasted, WINDOW), "3");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_small_scratch_table_reaches_a_high_dop() {
    let server = Server::start(Engine::PostgreSql);
    let (set_up, query) = ("CREATE TABLE t AS SELECT generate_series(1, 900) n;", "SELECT SUM(n) FROM t");
    let statement = &server.sweep(&format!("{set_up}{query};"), "--dop 7").with_status(0).statements()[0];
    assert_eq!(points(statement, "actual_dop"), json!([7]));
    assert_eq!(launched(&server, &format!("{set_up}{}", statement["advice"]["hint"].as_str().unwrap()), query), "6");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn compiling_at_only_some_dops_is_a_finding_and_an_unused_gather_is_none() {
    let server = Server::with_accounts(Engine::PostgreSql);
    server.sql("ANALYZE");
    let query = "SELECT SUM(id) FROM accounts;";
    let statement =
        |set_up: &str| server.sweep(&format!("{set_up}{query}"), "--dop 1,4").with_status(0).statements().remove(0);
    assert_eq!(finding(&statement(""), "jit-changed"), "");
    assert_has(finding(&statement("SET jit_above_cost = 300;"), "jit-changed"), "DOP 4");

    let unused = "SELECT CASE WHEN now() IS NULL THEN (SELECT SUM(id) FROM accounts) END;";
    let statement = &server.sweep(unused, "--dop 1,3").with_status(0).statements()[0];
    assert_eq!((points(statement, "planned_dop"), finding(statement, "downgraded")), (json!([1, 3]), ""));
}
