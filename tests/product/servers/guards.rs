//! What a sweep refuses to do to a user's tables and server.

use super::harness::{assert_has, finding, named};
use super::private::{Engine, Server};

on_both!(
    writes_need_consent,
    set_up_stays_in_the_scratch_space,
    stored_code_cannot_outlast_the_rollback,
    a_timeout_set_on_the_server_holds
);

fn writes_need_consent(engine: Engine) {
    let server = Server::with_accounts(engine);
    let before = server.accounts_checksum();
    server.sql(server.pick(
        "CREATE FUNCTION wipe() RETURNS INT BEGIN DELETE FROM accounts; RETURN 1; END",
        "CREATE FUNCTION wipe() RETURNS INT AS 'DELETE FROM accounts; SELECT 1' LANGUAGE sql",
    ));
    let script = named(&[
        "DELETE FROM accounts",
        server.pick(
            "WITH c AS (SELECT 1 k) UPDATE accounts SET balance = 0",
            "WITH d AS (DELETE FROM accounts RETURNING id) SELECT COUNT(*) FROM d",
        ),
        "SELECT * FROM accounts FOR UPDATE",
        "SELECT wipe()",
        "SELECT COUNT(*) FROM accounts",
    ]);
    let errors = server.sweep(&script, "").with_status(1).errors();
    errors[..3].iter().for_each(|error| assert_has(error, "--allow-dml"));
    assert_has(&errors[3].to_lowercase().replace('-', " "), "read only transaction");
    assert_eq!(errors[4], "");

    server.sweep(&script, "--allow-dml").with_status(0);
    assert_eq!(server.accounts_checksum(), before);
}

fn a_timeout_set_on_the_server_holds(engine: Engine) {
    let server = Server::start(engine);
    let script = server.pick("SET ob_query_timeout = 1000000; SELECT SLEEP(600);", "SELECT pg_sleep(600);");
    if engine == Engine::PostgreSql {
        server.sql("ALTER ROLE postgres SET statement_timeout = '1s'");
    }
    assert_has(&server.sweep(script, "--dop 1").with_status(1).errors()[0], "timed out after 1s");

    if engine == Engine::OceanBase {
        server.sql("SET GLOBAL ob_query_timeout = 1000000");
    }
    let sleep = format!("SELECT {}(1.2);", server.pick("SLEEP", "pg_sleep"));
    assert_has(&server.sweep(&sleep, "--dop 1").with_status(1).errors()[0], "timed out after 1s");
    let lifted = server.sweep(&sleep, "--dop 1 --timeout 60s").with_status(0);
    assert_has(finding(&lifted.statements()[0], "server-timeout"), "1 s");
}

#[test]
#[ignore = "needs seekdb"]
fn oceanbase_computed_variables_reach_every_client_and_write_nothing() {
    let server = Server::with_accounts(Engine::OceanBase);
    let script = "SET @most = (SELECT MIN(id) + 4 FROM accounts); SELECT id FROM accounts WHERE id <= @most;";
    let statement = server.sweep(script, "--clients 2").with_status(0).statements().remove(0);
    assert_eq!((&statement["rows"], finding(&statement, "rows-changed")), (&5.into(), ""));

    server.sql("CREATE FUNCTION wipe() RETURNS INT BEGIN DELETE FROM accounts; RETURN 1; END");
    assert_has(server.sweep("SET @one = wipe(); SELECT 1;", "--allow-dml").cause(), "workload.sql:1: ");
    assert_eq!(server.sql("SELECT COUNT(*) FROM accounts"), ["20000"]);
}

fn set_up_stays_in_the_scratch_space(engine: Engine) {
    let server = Server::with_accounts(engine);
    let before = server.accounts_checksum();
    let theirs = server.pick("test.accounts", "public.accounts");
    for set_up in [
        format!("TRUNCATE {theirs}").as_str(),
        server.pick("USE test", "SET search_path = public"),
        server.pick("SET GLOBAL parallel_servers_target = 3", "SELECT set_config('search_path', 'public', false)"),
    ] {
        let script = format!("CREATE TABLE t (a INT);\n{set_up};\nDROP TABLE accounts;\n-- name: q\nSELECT 1;");
        assert_has(server.sweep(&script, "--allow-dml").cause(), "workload.sql:2: ");
    }

    let set_up = "DROP TABLE IF EXISTS accounts; CREATE TABLE accounts (id INT); INSERT INTO accounts VALUES (1), (2);";
    let script = format!("{set_up}\n{}", named(&["DELETE FROM accounts", &format!("DELETE FROM {theirs}")]));
    let ended = server.sweep(&script, "").with_status(1);
    assert_eq!(ended.statements()[0]["rows"], 2);
    assert_has(&ended.errors()[1], "--allow-dml");
    assert_eq!(server.sweep(&script, "--allow-dml").with_status(0).statements()[1]["rows"], 20000);
    assert_eq!(server.accounts_checksum(), before);
    assert!(server.scratch_names().is_empty());
}

fn stored_code_cannot_outlast_the_rollback(engine: Engine) {
    let server = Server::with_accounts(engine);
    let (set_up, probe): (&[&str], _) = server.pick(
        (
            &[
                "CREATE FUNCTION lasting() RETURNS INT BEGIN SET GLOBAL max_connections = 77; RETURN 1; END",
                "CREATE FUNCTION outer_call() RETURNS INT RETURN lasting()",
                "CREATE TRIGGER g BEFORE UPDATE ON accounts FOR EACH ROW SET NEW.balance = outer_call()",
            ],
            "SELECT @@global.max_connections",
        ),
        (
            &[
                "CREATE SEQUENCE s",
                "CREATE FUNCTION lasting() RETURNS bigint AS $$ SELECT setval('s', 77) $$ LANGUAGE sql",
                "CREATE FUNCTION outer_call() RETURNS bigint RETURN lasting()",
                "CREATE FUNCTION g() RETURNS trigger AS 'BEGIN PERFORM outer_call(); RETURN NEW; END' LANGUAGE plpgsql",
                "CREATE TRIGGER g BEFORE UPDATE ON accounts FOR EACH ROW EXECUTE FUNCTION g()",
            ],
            "SELECT last_value FROM s",
        ),
    );
    set_up.iter().for_each(|sql| drop(server.sql(sql)));
    server.sql("CREATE VIEW hiding AS SELECT outer_call() AS one");
    let before = server.sql(probe);
    let script =
        named(&["SELECT outer_call()", "SELECT * FROM hiding", "UPDATE accounts SET balance = 1 WHERE id = 1"]);
    let errors = server.sweep(&script, "--allow-dml").with_status(1).errors();
    assert_eq!(errors.len(), 3);
    errors.iter().for_each(|error| assert_has(error, server.pick("GLOBAL", "setval")));
    assert_eq!(server.sql(probe), before);
}

#[test]
#[ignore = "needs seekdb"]
fn oceanbase_statements_that_commit_are_refused() {
    let server = Server::with_accounts(Engine::OceanBase);
    server.sql("CREATE TABLE log (id INT AUTO_INCREMENT PRIMARY KEY, balance INT)");
    let script = named(&[
        "CREATE TABLE copy AS SELECT * FROM accounts",
        "INSERT /*+ APPEND */ INTO log (balance) SELECT balance FROM accounts",
        "INSERT INTO log (balance) SELECT balance FROM accounts WHERE id < 9",
    ]);
    let ended = server.sweep(&script, "--allow-dml").with_status(1);
    assert_eq!(ended.errors().iter().map(|error| error.contains("commit")).collect::<Vec<_>>(), [true, true, false]);
    assert_has(&ended.stderr, "log.id is AUTO_INCREMENT");
    assert_has(&ended.stderr, "accounts has no statistics");
    assert_eq!(server.sql("SHOW TABLES"), ["accounts", "log"]);
    assert_eq!(server.sql("SELECT COUNT(*) FROM log"), ["0"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgresql_foreign_tables_are_not_written() {
    let server = Server::start(Engine::PostgreSql);
    server.sql(&format!(
        "CREATE EXTENSION postgres_fdw;
         CREATE SERVER elsewhere FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '{}');
         CREATE USER MAPPING FOR postgres SERVER elsewhere;
         CREATE TABLE whole (a int) PARTITION BY LIST (a);
         CREATE FOREIGN TABLE far PARTITION OF whole DEFAULT SERVER elsewhere;
         CREATE VIEW near AS SELECT * FROM far",
        server.directory.path().display()
    ));
    let script = named(&["DELETE FROM far", "DELETE FROM near", "INSERT INTO whole SELECT 1"]);
    let errors = server.sweep(&script, "--allow-dml").with_status(1).errors();
    assert_eq!(errors.iter().filter(|error| error.contains("far is a foreign")).count(), 3, "{errors:?}");
}
