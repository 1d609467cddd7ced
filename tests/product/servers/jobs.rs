//! Chains and DDL steps on servers.

use rustix::process::Signal;
use serde_json::Value;

use super::harness::{Ended, Sweep, assert_has, named, points, wait_until};
use super::private::{Engine, Server};
use crate::jobs::{NIGHTLY_JOB, each, plain_row_counts};

const POSTGRESQL_JOB: &str = include_str!("../../../workloads/nightly-job-postgresql.sql");

on_both!(
    the_nightly_job_counts_the_rows_of_a_plain_run,
    own_tables_are_chained_and_left_unchanged,
    ddl_is_undone_between_runs
);

fn rows(ended: &Ended) -> Vec<Value> {
    each(&ended.run()["statements"], "rows")
}

fn the_nightly_job_counts_the_rows_of_a_plain_run(engine: Engine) {
    let server = Server::start(engine);
    let expected = plain_row_counts(NIGHTLY_JOB, "0.005");
    let ended = server.sweep(server.pick(NIGHTLY_JOB, POSTGRESQL_JOB), "--chain --scale 0.005").with_status(0);
    assert_eq!(rows(&ended), expected);
    assert!(ended.run()["total_seconds"].is_f64() && !ended.stdout.contains("no-rows"));
    assert_eq!(points(&ended.statements()[5], "planned_dop"), serde_json::json!([1, 2]));
    let bundled = Sweep::bundled("nightly-job").start(&server.url, "--chain --scale 0.005 --only prune").end();
    assert_eq!(rows(&bundled.with_status(0)), [expected[3].clone()]);
    assert!(server.scratch_names().is_empty());
}

fn own_tables_are_chained_and_left_unchanged(engine: Engine) {
    let server = Server::with_accounts(engine);
    let before = server.accounts_checksum();
    let job = format!(
        "BEGIN;\nDELETE FROM accounts WHERE id > 9000;\n{}\
         -- name: raise\nUPDATE accounts SET balance = 8 WHERE id % 2 = 0;\nCOMMIT;\n\
         UPDATE accounts SET balance = {} WHERE id = 1;\n{}\
         -- name: read\nSELECT * FROM accounts WHERE balance = 8;\n",
        server.pick("SET @to = 8;\nSET autocommit = 0;\n", "SET work_mem = '8MB';\n"),
        server.pick("@to", "8"),
        server.pick("SET @to = 9;\nSET autocommit = 1;\n", ""),
    );
    assert_eq!(rows(&server.sweep(&job, "--chain --allow-dml").with_status(0)), [4500, 4501]);
    assert_eq!(rows(&server.sweep(&job, "--chain --allow-dml --only read").with_status(0)), [4501]);
    server.sweep(&job, "--chain").with_status(1).errors().iter().for_each(|error| assert_has(error, "--allow-dml"));

    let ddl = [
        "CREATE TABLE rich AS SELECT * FROM accounts WHERE id < 8",
        "TRUNCATE TABLE accounts",
        "CREATE INDEX i ON rich (id)",
    ];
    let ended = server.sweep(
        &named(&[ddl[0], ddl[1], ddl[2], "SELECT id FROM rich UNION ALL SELECT id FROM accounts"]),
        "--chain --allow-dml",
    );
    match engine {
        Engine::OceanBase => ended.errors().iter().for_each(|error| assert_has(error, "no rollback would undo it")),
        Engine::PostgreSql => assert_eq!(rows(&ended.with_status(0)), [7, 0, 0, 7]),
    }
    let dropping = server
        .sweep(&format!("{job}DROP TABLE accounts;\n-- name: last\nSELECT 1;"), "--chain --allow-dml --only last");
    assert_has(&dropping.with_status(1).errors()[0], "an earlier step cannot run");

    let loading = format!("{}-- load: accounts generate 5\n-- name: last\nSELECT 2;", named(&["SELECT 1"]));
    assert_has(&server.sweep(&loading, "--chain --allow-dml").with_status(1).errors()[1], "rows are loaded only");

    let sleep = format!("SELECT {}(60)", server.pick("SLEEP", "pg_sleep"));
    let running = Sweep::of(&format!("{job}-- name: wait\n{sleep};"))
        .start(&server.url, "--chain --allow-dml --only wait --dop 1");
    wait_until("the last step runs", || {
        !server.running(server.pick("SELECT /*+ PARALLEL(1) */ SLEEP", "SELECT pg_sleep")).is_empty()
    });
    running.signal(Signal::INT);
    running.end().with_status(130);
    server.assert_idle();
    assert_eq!(server.accounts_checksum(), before);
    assert!(server.sql("SELECT table_name FROM information_schema.tables WHERE table_name = 'rich'").is_empty());
}

fn ddl_is_undone_between_runs(engine: Engine) {
    let server = Server::shared(engine);
    let steps = ["TRUNCATE TABLE t", "CREATE INDEX i ON t (a)", "CREATE TABLE u AS SELECT * FROM t", "SELECT * FROM t"];
    let script = format!("CREATE TABLE t (a INT);\n-- load: t generate 2000\n{}", named(&steps));
    assert_eq!(rows(&server.sweep(&script, "--runs 2").with_status(0)), [0, 0, 2000, 2000]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgresql_builds_an_index_with_the_workers_that_tuned_sql_asks_for() {
    let server = Server::with_accounts(Engine::PostgreSql);
    let job = "-- The job.\n-- name: build\nCREATE INDEX by_balance ON accounts (balance);\n";
    let ended = server.sweep(job, "--allow-dml --dop 4").with_status(0);
    // The report shows the same settings, without the job's comments.
    let step = ended.saved.find(&format!("128MB';\n{job}")).unwrap();
    let start = ended.saved[..step].rfind("SET max_parallel_maintenance_workers = 3;").unwrap();
    let last = "RESET maintenance_work_mem;";
    let tuned = &ended.saved[start..step + ended.saved[step..].find(last).unwrap() + last.len()];
    assert_has(tuned, job);
    server.sql(&format!("SET log_min_messages = debug1;\n{tuned}"));
    assert_has(&server.log(), "\"by_balance\" on table \"accounts\" with request for 3 parallel workers");
}
