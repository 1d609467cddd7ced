//! `pxtune capture` after a mixed load, and `-- bind:` on the servers.

use mysql::prelude::Queryable;
use serde_json::Value;

use super::harness::{assert_has, finding};
use super::private::{Engine, Server};
use super::proxy::Proxies;
use crate::support::pxtune;

on_both!(bound_values_reach_the_server_as_parameters);

const BY_REGION: &str = "SELECT r.name, SUM(s.amount) FROM sales s JOIN regions r ON r.id = s.region \
    WHERE s.kind = 'web' AND s.day >= '2031-05-01' GROUP BY r.name";
const PREPARED: &str = "SELECT region, COUNT(*) FROM sales WHERE note = ? AND amount > ? GROUP BY region";

/// It sleeps once, so that it is among the heaviest however crowded the machine is.
fn heavy(server: &Server, sql: &str, seconds: f64) -> String {
    let sleep = server.pick(format!("SLEEP({seconds}) = 1"), format!("pg_sleep({seconds}) IS NULL"));
    format!("{sql} UNION ALL SELECT NULL, NULL FROM regions WHERE id = 1 AND {sleep}")
}

fn with_mixed_load(server: Server) -> Server {
    let numbers =
        server.pick("(SELECT ROW_NUMBER() OVER () n FROM TABLE(generator(20000))) g", "generate_series(1, 20000) n");
    let kind = server.pick("ENUM('shop', 'web')", "VARCHAR(9)");
    server.sql("CREATE TABLE regions (id INT PRIMARY KEY, name VARCHAR(20))");
    server.sql(&format!("CREATE TABLE sales (id INT PRIMARY KEY, region INT, kind {kind}, note VARCHAR(20), day DATE, amount DECIMAL(9,2))"));
    server.sql("INSERT INTO regions VALUES (1, 'north'), (2, 'south')");
    server.sql(&format!("INSERT INTO sales SELECT n, 1 + n % 2, 'web', 'it''s', DATE '2031-06-01', n FROM {numbers}"));
    server.sql(server.pick("ALTER SYSTEM FLUSH PLAN CACHE", "SELECT pg_stat_statements_reset()"));
    let lookups: Vec<_> = (1..=60).map(|id| format!("SELECT note FROM sales WHERE id = {id}")).collect();
    let (plain, prepared) = (heavy(&server, BY_REGION, 0.3), heavy(&server, PREPARED, 0.15));
    if server.engine == Engine::OceanBase {
        let mut application = server.mysql();
        lookups.iter().chain([&plain; 6]).for_each(|sql| application.query_drop(sql).unwrap());
        (0..4).for_each(|_| application.exec_drop(&prepared, ("it's", 19_000)).unwrap());
    } else {
        let (mut application, prepared) =
            (server.postgres(), prepared.replacen('?', "$1", 1).replacen('?', "$2::int", 1));
        lookups.iter().chain([&plain; 6]).for_each(|sql| application.batch_execute(sql).unwrap());
        (0..4).for_each(|_| assert_eq!(application.execute(&prepared, &[&"it's", &19_000]).unwrap(), 2));
    }
    server
}

/// Returns the JSON, and standard error.
fn capture(url: &str, flags: &[&str], status: i32) -> (Value, String) {
    let output =
        pxtune().args(["capture", "--format=json", "--min-time=100ms", "--target", url]).args(flags).output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(status), "{stderr}");
    (serde_json::from_slice(&output.stdout).unwrap_or_default(), stderr)
}

fn file(capture: &Value) -> &str {
    capture["workload"].as_str().unwrap()
}

#[track_caller]
fn assert_heavy_ones_first(capture: &Value) {
    let first_two = [0, 1].map(|at| &capture["statements"][at]);
    assert_eq!(first_two.map(|statement| &statement["executions"]), [6, 4], "{}", file(capture));
    assert_has(first_two[0]["sql"].as_str().unwrap(), "JOIN regions");
    assert_has(file(capture), "too short to gain");
}

fn sweep_on_builtin(workload: &str) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    let mut sweep = pxtune();
    sweep.args(["sweep", "-", "--dop=1,2", "--runs=1", "--format=json", "--out"]).arg(folder.path());
    let output = sweep.write_stdin(workload).output().unwrap();
    assert!(output.status.success(), "{workload}\n{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["statements"].as_array().unwrap().clone()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgresql_is_ranked_by_its_extension_with_values_from_any_log() {
    let settings = [
        "shared_preload_libraries=pg_stat_statements",
        "log_min_duration_statement=0",
        "logging_collector=on",
        "log_destination=stderr,csvlog,jsonlog",
        "log_filename=all.log",
    ];
    let settings = settings.map(|setting| format!("--set={setting}"));
    let server = Server::start_with(Engine::PostgreSql, None, &settings.each_ref().map(String::as_str));
    assert_has(&capture(&server.url, &[], 1).1, "CREATE EXTENSION pg_stat_statements");
    server.sql("CREATE EXTENSION pg_stat_statements");
    let server = with_mixed_load(server);
    let log = |format: &str| format!("--log={}/data/log/all.{format}", server.directory.path().display());

    let (without_log, warnings) = capture(&server.url, &[], 0);
    assert_heavy_ones_first(&without_log);
    assert_has(file(&without_log), "-- -- bind: <value 1>, <value 2>");
    assert_has(&warnings, "--log FILE");
    let [stderr, csv, json] = ["log", "csv", "json"].map(|format| capture(&server.url, &[&log(format)], 0).0);
    assert_heavy_ones_first(&stderr);
    assert_has(file(&stderr), "\n-- bind: 'it''s', '19000'\nSELECT region");
    assert!([csv, json].iter().all(|other| other["statements"][1]["bind"] == stderr["statements"][1]["bind"]));
    assert!(stderr["statements"][1]["dop"].is_u64(), "{}", file(&stderr));
    let swept = server.sweep(file(&stderr), "").with_status(0).statements();
    assert_eq!([&swept[0]["rows"], &swept[1]["rows"]], [2, 2]);

    server.sql("CREATE USER watcher");
    let watcher = server.url.replace("postgres@", "watcher@");
    assert_has(&capture(&watcher, &[], 0).1, "GRANT pg_read_all_stats TO watcher");
    server.sql("DROP EXTENSION pg_stat_statements");
    let (by_log, warnings) = capture(&server.url, &[&log("log")], 0);
    assert_heavy_ones_first(&by_log);
    assert_has(&warnings, "the log alone ranks");
    assert_has(file(&by_log), "of pxtune's own");
}

#[test]
#[ignore = "needs seekdb"]
fn oceanbase_is_ranked_by_its_plan_cache() {
    let server = with_mixed_load(Server::start(Engine::OceanBase));
    let (first, _) = capture(&server.url, &[], 0);
    assert_heavy_ones_first(&first);
    assert_has(file(&first), "ms dop 1\nSELECT r.name");
    assert_has(file(&first), "-- -- bind: <value 1>, <value 2>");
    assert_eq!(server.sweep(file(&first), "").with_status(0).statements()[0]["rows"], 2);
    assert_eq!(
        capture(&server.url, &[], 0).0["statements"].as_array().unwrap().len(),
        first["statements"].as_array().unwrap().len()
    );

    server.sql("CREATE USER clerk");
    server.sql("GRANT SELECT ON test.* TO clerk");
    let clerk = server.url.replace("root@", "clerk@");
    assert_has(&capture(&clerk, &[], 1).1, "GRANT SELECT ON oceanbase.* TO clerk");
    server.sql("GRANT SELECT ON oceanbase.* TO clerk");
    assert_heavy_ones_first(&capture(&clerk, &[], 0).0);

    for sql in [
        "CREATE TABLE archive (id INT PRIMARY KEY, region INT, FOREIGN KEY (region) REFERENCES regions (id))",
        "INSERT INTO archive VALUES (0, 1)",
        "CREATE VIEW web AS SELECT id, region, amount FROM sales WHERE kind = 'web'",
        "ALTER SYSTEM FLUSH PLAN CACHE",
        BY_REGION,
        "SELECT /*+ PARALLEL(3) */ region FROM test.web WHERE amount BETWEEN 700 AND 800",
        "INSERT INTO archive SELECT id, region FROM sales WHERE note LIKE 'it%'",
    ] {
        server.sql(sql);
    }
    let output = pxtune().args(["capture", "--schema", "--min-time=0s", "--target", &server.url]).output().unwrap();
    let (workload, warnings) = (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    assert_has(&warnings, "may be private");
    assert_has(&workload, "-- load: sales generate 20000\n-- rows: sales 20000");
    assert_has(&workload, " dop 3\nSELECT /*+ PARALLEL(3) */");
    let swept = sweep_on_builtin(&workload);
    assert!(
        swept.len() == 3 && swept.iter().all(|statement| finding(statement, "no-rows").is_empty()),
        "{workload}\n{warnings}"
    );
}

/// seekdb has no audit, so a table with the manual's columns plays it.
#[test]
#[ignore = "needs seekdb"]
fn a_cluster_is_ranked_by_its_audit_which_has_the_values() {
    let server = Server::with_accounts(Engine::OceanBase);
    server.sql(
        "CREATE TABLE audit (SQL_ID VARCHAR(32), QUERY_SQL LONGTEXT, PARAMS_VALUE LONGTEXT, ELAPSED_TIME BIGINT, \
         EXPECTED_WORKER_COUNT BIGINT DEFAULT 0, IS_EXECUTOR_RPC INT DEFAULT 0, IS_INNER_SQL INT DEFAULT 0, RET_CODE INT DEFAULT 0, \
         DB_NAME VARCHAR(128) DEFAULT 'test')",
    );
    let query = "'SELECT id FROM accounts WHERE note = ? AND balance = ?'";
    server.sql(&format!(
        "INSERT INTO audit (SQL_ID, QUERY_SQL, PARAMS_VALUE, ELAPSED_TIME) VALUES ('a', {query}, \"'x',1\", 1000000), \
         ('a', {query}, \"'a,b',-7\", 2000000), ('a', {query}, \"'x',1\", 3000000), ('b', 'SELECT 1', '', 100), \
         ('c', RPAD('SELECT id FROM accounts WHERE id = 0', 65536, ' OR id = 1'), '', 1000000)"
    ));
    server.sql("INSERT INTO audit (SQL_ID, ELAPSED_TIME, IS_EXECUTOR_RPC, RET_CODE) VALUES ('a', 9000000, 1, 0), ('a', 9000000, 0, -4012)");
    let proxies = Proxies::start(&server, |sql| match sql {
        "SELECT VERSION(), @@version_comment" => {
            "SELECT '5.7.25-OceanBase_CE-v4.3.5.1', 'OceanBase_CE 4.3.5.1 (r1)'".into()
        }
        _ => sql.replace("oceanbase.GV$OB_SQL_AUDIT", "test.audit"),
    });
    let (audited, warnings) = capture(&proxies.url, &["--schema"], 0);
    assert_has(
        file(&audited),
        "-- 3 executions, 6.00 s in all, 86% of the time.\n-- name: select_accounts\n-- today: 2000ms dop 1\n-- bind: 'a,b', -7\n",
    );
    assert_has(&warnings, "select_accounts_2 is commented out. The server cut off the text");
    assert_eq!(finding(&sweep_on_builtin(file(&audited))[0], "no-rows"), "");
}

fn bound_values_reach_the_server_as_parameters(engine: Engine) {
    let flags: &[&str] = if engine == Engine::PostgreSql { &["--pooled", "--set=log_statement=all"] } else { &[] };
    let server = Server::start_with(engine, None, flags);
    let script = "CREATE TABLE t (id INT PRIMARY KEY, note VARCHAR(20), day DATE, price DECIMAL(9,2));
        INSERT INTO t VALUES (1, 'it''s; ?', '2025-01-01', 1.10), (2, 'b', '2025-02-01', 2.20), (3, NULL, '2025-03-01', 3.30);
        -- name: marks
        -- bind: 'it''s; ?', DATE '2025-02-15', 2.20, NULL
        SELECT * FROM t WHERE note = ? OR day > ? OR price = ? OR id = ?;
        -- name: numbered
        -- bind: -1, 2
        UPDATE t SET price = price-$1 WHERE id >= $2 AND id > $1;
        -- name: unbound
        SELECT * FROM t WHERE id = ?;";
    let ended = server.sweep(script, "").with_status(1);
    assert_eq!([0, 1].map(|at| ended.statements()[at]["rows"].clone()), [3, 2], "{:?}", ended.errors());
    assert_has(&ended.errors()[2], "-- bind: <value 1>");
    if engine == Engine::PostgreSql {
        assert_has(&server.log(), "arameters: $1 = 'it''s; ?', $2 = '2025-02-15', $3 = '2.20', $4 = NULL");
        (0..3).for_each(|_| assert_eq!(server.sql("SELECT name FROM pg_prepared_statements"), [""; 0]));
    } else {
        let prepared = "SELECT COUNT(*) > 0 FROM oceanbase.V$OB_PLAN_CACHE_PLAN_STAT WHERE PS_STMT_ID > 0 AND QUERY_SQL LIKE '%PARALLEL(2)%note = ?%'";
        assert_eq!(server.sql(prepared), ["1"]);
    }
}
