//! What the server really did is what gets reported, and the advice works when applied.

use mysql::prelude::Queryable;
use serde_json::{Value, json};

use super::harness::{assert_has, finding, points};
use super::private::{Engine, Server};

on_both!(a_forced_downgrade_is_reported, default_dops_stop_at_the_worker_budget, clients_run_at_once);

/// Long enough for its workers to be seen.
const GROUPING: &str = "SELECT id % 50, SUM(LENGTH(MD5(REPEAT(CONCAT(id, 'x'), 400)))) FROM accounts GROUP BY id % 50";

/// Leaves a statement DOP 5 at most: OceanBase's budget of 10 is shared by this plan's two DFOs.
fn with_small_budget(engine: Engine) -> Server {
    let server = Server::with_accounts(engine);
    if engine == Engine::PostgreSql {
        server
            .sql("ALTER ROLE postgres SET max_parallel_workers = 4; ALTER TABLE accounts SET (parallel_workers = 16)");
    } else {
        server.sql("SET GLOBAL parallel_servers_target = 10");
        // A budget takes up to 9 s to apply, on a new server too.
        super::harness::wait_until("the budget applies", || {
            points(&server.sweep(GROUPING, "--dop 1,8").statements()[0], "actual_dop") == json!([1, 5])
        });
    }
    server
}

fn a_forced_downgrade_is_reported(engine: Engine) {
    let statement = &with_small_budget(engine).sweep(GROUPING, "--dop 1,2,8").with_status(0).statements()[0];
    assert_eq!(points(statement, "planned_dop"), json!([1, 2, 8]));
    assert_eq!(points(statement, "actual_dop"), json!([1, 2, 5]));
    assert_ne!(finding(statement, "downgraded"), "");
    assert_has(finding(statement, "worker-budget"), "DOP 5");
    assert_ne!(statement["advice"]["dop"], 8);
}

fn default_dops_stop_at_the_worker_budget(engine: Engine) {
    let ended = with_small_budget(engine).sweep(GROUPING, "--cores 20 --dop -").with_status(0);
    assert_eq!(ended.run()["basis"], "measured");
    let dops = points(&ended.statements()[0], "dop");
    assert!((4..=5).contains(&dops.as_array().unwrap().last().unwrap().as_u64().unwrap()), "{dops}");
}

fn clients_run_at_once(engine: Engine) {
    let script = "CREATE TABLE t (a INT); INSERT INTO t VALUES (1); SELECT SUM(a) FROM t;";
    let statement = &Server::start(engine).sweep(script, "--clients 3").with_status(0).statements()[0];
    assert!(points(statement, "throughput")[0].as_f64().unwrap() > 0.0);
}

fn remedy<'a>(statement: &'a Value, start: &str) -> &'a str {
    let all = statement["advice"]["apply"].as_array().unwrap().iter().map(|remedy| remedy["sql"].as_str().unwrap());
    all.clone().find(|sql| sql.starts_with(start)).unwrap_or_else(|| panic!("{:?}", all.collect::<Vec<_>>()))
}

#[test]
#[ignore = "needs seekdb"]
fn oceanbase_outlines_and_settings_change_the_plan() {
    let server = Server::with_accounts(Engine::OceanBase);
    for (number, sql) in [
        "SELECT balance, COUNT(*)\n  FROM accounts a WHERE id > 5 GROUP BY balance",
        "select /*+ FULL(a) */ MAX(balance) from accounts a",
        "UPDATE accounts SET balance = balance + 1 WHERE id < 100",
    ]
    .into_iter()
    .enumerate()
    {
        let ended = server.sweep(&format!("-- name: s{number}\n{sql};"), "--dop 3 --allow-dml").with_status(0);
        let statement = &ended.statements()[0];
        let explain =
            |connection: &mut mysql::Conn| connection.query::<String, _>(format!("EXPLAIN {sql}")).unwrap().concat();
        let mut connection = server.mysql();
        assert!(!explain(&mut connection).contains("dop=3"));
        connection.query_drop(remedy(statement, "SET")).unwrap();
        assert_has(&explain(&mut connection), "dop=3");

        // EXPLAIN does not heed outlines, so the plan that ran is read from the cache.
        server.sql(remedy(statement, "CREATE OUTLINE"));
        server.sql(sql);
        let outlined = "FROM oceanbase.V$OB_PLAN_CACHE_PLAN_STAT WHERE outline_id > 0 AND type = 2";
        assert_eq!(server.sql(&format!("SELECT COUNT(*) {outlined}")), [(number + 1).to_string()]);
        assert_has(
            &server.sql(&format!("SELECT outline_data {outlined} AND query_sql = '{sql}'")).concat(),
            "PARALLEL(3)",
        );
    }
}

#[test]
#[ignore = "needs seekdb"]
fn oceanbase_serial_writes_and_ignored_hints_are_findings() {
    let script = "CREATE TABLE a (id INT PRIMARY KEY, v INT); CREATE TABLE b LIKE a; CREATE TABLE c LIKE a;
        CREATE TRIGGER g BEFORE INSERT ON c FOR EACH ROW SET NEW.v = 1;
        -- load: a generate 2000
        INSERT INTO b SELECT * FROM a;
        INSERT IGNORE INTO b SELECT * FROM a;
        REPLACE INTO b SELECT * FROM a;
        INSERT INTO c SELECT * FROM a;
        SELECT /*+ PARALEL(4) FULL(x) NO_PARALLEL */ SUM(v) FROM a x;";
    let statements = Server::start(Engine::OceanBase).sweep(script, "--cores -").with_status(0).statements();
    let parallel: Value = statements[..4].iter().map(|statement| points(statement, "parallel_write")).collect();
    // A trigger makes the whole plan serial, so it runs at DOP 1 only.
    assert_eq!(parallel, json!([[false, true], [false, false], [false, false], [false]]));
    assert_eq!(finding(&statements[0], "serial-write"), "");
    assert_eq!(finding(&statements[0], "hint-ignored"), "");
    assert_has(finding(&statements[1], "serial-write"), "PDML disabled");
    assert_has(finding(&statements[2], "serial-write"), "REPLACE");
    assert_eq!(statements[3]["advice"]["dop"], 1);
    assert_has(finding(&statements[4], "hint-ignored"), "follow PARALEL.");
    assert_has(finding(&statements[4], "hint-replaced"), "NO_PARALLEL");
    assert_eq!(points(&statements[4], "planned_dop"), json!([1, 2]));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgresql_settings_change_the_plan_and_writes_are_not_ranked() {
    let server = Server::with_accounts(Engine::PostgreSql);
    let statement = &server.sweep(GROUPING, "--dop 3").with_status(0).statements()[0];
    let hint = statement["advice"]["hint"].as_str().unwrap();
    assert!(!server.sql(&format!("EXPLAIN {GROUPING}")).concat().contains("Workers Planned: 2"));
    assert_has(&server.sql(&format!("{hint} EXPLAIN {GROUPING}")).concat(), "Workers Planned: 2");

    let script = format!("-- name: u\nUPDATE accounts SET balance = 1;\n-- name: c\nCREATE TABLE copy AS {GROUPING};");
    let statements = server.sweep(&script, "--dop 1,3 --allow-dml").with_status(0).statements();
    assert_eq!(statements[0]["advice"]["dop"], 1);
    assert_has(finding(&statements[0], "serial-write"), "never runs INSERT, UPDATE, DELETE");
    assert_eq!(points(&statements[1], "actual_dop"), json!([1, 3]));
    assert_eq!(server.sql("SELECT to_regclass('copy')"), [""]);
    assert_has(&server.sweep(GROUPING, "--cores -").with_status(2).stderr, "--cores");
}

#[test]
#[ignore = "needs seekdb"]
fn oceanbase_outlines_that_the_hint_bypasses_are_findings() {
    let server = Server::with_accounts(Engine::OceanBase);
    server.sql("CREATE OUTLINE o ON SELECT/*+ FULL(accounts) */ MAX(note) FROM accounts WHERE id > 5");
    let script = "SELECT MAX(note) FROM accounts WHERE id > 70; SELECT MIN(note) FROM accounts WHERE id > 5;";
    let statements = server.sweep(script, "").with_status(0).statements();
    assert_has(finding(&statements[0], "outline-bypassed"), "outline");
    assert_eq!(finding(&statements[1], "outline-bypassed"), "");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgresql_long_results_of_enums_are_checked() {
    let script = "CREATE TYPE mood AS ENUM ('calm', 'glad');
        CREATE TABLE t AS SELECT 'calm'::mood AS mood, n FROM generate_series(1, 50000) n;
        SELECT mood, ARRAY[mood], t FROM t;";
    let statement = &Server::start(Engine::PostgreSql).sweep(script, "--timeout 60s").with_status(0).statements()[0];
    assert_eq!((&statement["rows"], finding(statement, "unrepeatable")), (&json!(50000), ""));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgresql_long_statements_are_watched_and_not_explained() {
    let server = Server::with_accounts(Engine::PostgreSql);
    server.sql("ALTER ROLE postgres SET log_statement = 'all'");
    let script = "SELECT COUNT(pg_sleep(CASE WHEN id % 500 = 0 THEN 0.21 END)) FROM accounts;";
    let statement = &server.sweep(script, "--dop 3,4").with_status(0).statements()[0];
    assert_eq!(points(statement, "actual_dop"), json!([3, 4]));
    assert_eq!(server.log().matches("EXPLAIN (ANALYZE").count(), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgresql_tables_without_statistics_and_a_crowded_pool_are_warned_of() {
    let server = Server::start_with(Engine::PostgreSql, None, &["--set=autovacuum=off"]);
    server.sql("CREATE TABLE t AS SELECT generate_series(1, 50000) n");
    let warnings = |dops: &str| server.sweep("SELECT SUM(n) FROM t;", dops).with_status(0).stderr;
    assert_has(&warnings("--dop 1"), "t has no statistics");
    server.sql("ANALYZE t");
    assert!(!warnings("--dop 2").contains("warning"));
    assert_has(&warnings("--dop 5"), "about to take 4 of the 7 workers");
}
