//! `--dry-run`, which shows what a sweep sends without a server.

use super::harness::{Ended, Sweep, assert_has};
use super::private::{Engine, Server};
use super::proxy::Proxies;

fn dry_run(scheme: &str, script: &str, flags: &str) -> Ended {
    let sweep = Sweep::of(script);
    let url = format!("{scheme}://me:secret@localhost/db?socket={}/none", sweep.folder.path().display());
    let ended = sweep.start(&url, &format!("--dry-run --format table {flags}")).end();
    assert!(!format!("{ended:?}").contains("secret"));
    ended
}

#[test]
fn it_shows_each_statement_as_it_would_be_sent() {
    let script = "update  accounts set balance = 0 WHERE name SOUNDS LIKE 'x';";
    let printed = dry_run("mysql", script, "--allow-dml --dop 4").with_status(0).stdout;
    let sent = "update /*+ ENABLE_PARALLEL_DML PARALLEL(4) */  accounts set balance = 0 WHERE name SOUNDS LIKE 'x';";
    assert_has(&printed, &format!("START TRANSACTION;\n{sent}\nROLLBACK;"));

    let printed = dry_run("postgres", "SELECT 1;", "--dop 4").with_status(0).stdout;
    assert_has(&printed, "START TRANSACTION READ ONLY;\nSET LOCAL ");
    assert_has(&printed, "\nSET LOCAL max_parallel_workers_per_gather = 3;\nSELECT 1;\nROLLBACK;");
}

#[test]
fn a_file_is_cut_into_statements_as_its_server_would() {
    let script = "SELECT replace(p, '\\', E'\\';'), a # b FROM t;\nSELECT 5--3;\n+ 1;";
    let printed = dry_run("postgres", script, "").with_status(0).stdout;
    assert_has(&printed, "\nSELECT replace(p, '\\', E'\\';'), a # b FROM t\n;");
    assert_has(&printed, "\nSELECT 5--3;\n+ 1;\n");
}

#[test]
fn set_up_between_statements_is_warned_of_and_that_after_them_left_out() {
    let script = "CREATE TABLE t (a INT);\nSELECT a FROM t;\nCREATE INDEX i ON t (a);\nSELECT 2 FROM t;\nDROP TABLE t;";
    let printed = dry_run("mysql", script, "").with_status(0).stdout;
    assert_has(&printed, "workload.sql:3: on a server all set-up runs first");
    assert!(!printed.contains("DROP TABLE"), "{printed}");
}

#[test]
fn it_names_the_locked_tables_and_what_is_refused() {
    assert_has(&dry_run("mysql", "DELETE FROM accounts;", "--allow-dml").stdout, "locks on accounts");
    assert_has(&dry_run("mysql", "DELETE FROM accounts;", "").stdout, "pass --allow-dml");
    let script = "CREATE TABLE t (a INT);\nCREATE USER u IDENTIFIED BY 'secret';\nSELECT 1;";
    assert_has(dry_run("postgres", script, "").cause(), "workload.sql:2: ");
}

#[test]
fn statements_are_told_from_set_up_in_the_servers_dialect() {
    for value in ["5 # 3", r"'a\'"] {
        let printed =
            dry_run("postgres", &format!("WITH x AS (SELECT {value} AS c) SELECT * FROM x;"), "").with_status(0).stdout;
        assert!(printed.contains("-- select_1") && !printed.contains("CREATE SCHEMA"), "{printed}");
    }
}

#[test]
fn escape_codes_do_not_reach_the_terminal() {
    let printed = dry_run("mysql", "-- name: a\x1b[2Jb\nSELECT '\x1b[31m';", "").with_status(0).stdout;
    assert!(printed.contains("[31m") && !printed.contains('\x1b'), "{printed}");
}

fn promised_runs(server: &Server, script: &str, flags: &str) -> usize {
    let printed = server.sweep(script, &format!("{flags} --dry-run --format table")).with_status(0).stdout;
    printed.rsplit_once("up to ").unwrap().1.split(' ').next().unwrap().parse().unwrap()
}

const COUNTED: [(&str, &str); 5] = [
    ("SELECT SUM(id) marked FROM accounts;", "--dop 2 --runs 1"),
    ("SELECT SUM(id) marked FROM accounts;", "--dop 1,2,3 --runs 3"),
    ("SELECT SUM(id) marked FROM accounts;", "--dop 2 --runs 2 --clients 2"),
    ("CREATE TABLE t (id INT);\n-- load: t generate 2000\nSELECT SUM(id) marked FROM t;", "--dop 1,2 --runs 2"),
    ("UPDATE accounts SET note = 'marked' WHERE id < 9;", "--dop 1,2 --runs 2 --allow-dml"),
];

#[test]
#[ignore = "needs PostgreSQL"]
fn its_run_count_is_that_of_postgresqls_log() {
    let server = Server::with_accounts(Engine::PostgreSql);
    server.sql("ALTER ROLE postgres SET log_statement = 'all'");
    let is_run = |line: &&str| {
        line.contains("marked") && (line.contains("execute <unnamed>: ") || line.contains("EXPLAIN (ANALYZE"))
    };
    let runs = || server.log().lines().filter(is_run).filter(|line| !line.contains("<unnamed>: EXPLAIN")).count();
    for (script, flags) in COUNTED {
        let before = runs();
        server.sweep(script, flags).with_status(0);
        assert_eq!(runs() - before, promised_runs(&server, script, flags), "{script} {flags}");
    }
}

#[test]
#[ignore = "needs seekdb"]
fn its_run_count_is_what_oceanbase_receives() {
    let server = Server::with_accounts(Engine::OceanBase);
    let proxies = Proxies::start(&server, str::to_owned);
    let is_run = |sql: &&String| sql.contains("marked") && sql.contains("/*+") && !sql.starts_with("EXPLAIN");
    let runs = || proxies.received().iter().filter(is_run).count();
    for (script, flags) in COUNTED {
        let before = runs();
        Sweep::of(script).start(&proxies.url, flags).end().with_status(0);
        assert_eq!(runs() - before, promised_runs(&server, script, flags), "{script} {flags}");
    }
}

#[test]
fn a_clients_own_lines_are_not_sent() {
    let printed = dry_run("mysql", "SET ECHO ON\nPROMPT loading\nSELECT 1;", "").with_status(0).stdout;
    assert!(printed.contains("-- select_1") && !printed.contains("ECHO") && !printed.contains("PROMPT"), "{printed}");
    assert_has(dry_run("postgres", "\\connect other\nSELECT 1;", "").cause(), "workload.sql:1: ");
}
