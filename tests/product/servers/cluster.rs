//! An OceanBase cluster behind proxies, played by a private seekdb. Its views are tables with the columns that
//! OceanBase's manual gives, so pxtune's queries on them really run.

use std::sync::Mutex;

use serde_json::json;

use super::harness::{Ended, Sweep, assert_has, finding, points, wait_until};
use super::private::{Engine, Server};
use super::proxy::Proxies;

const VIEWS: [&str; 6] = [
    "GV$OB_UNITS",
    "DBA_OB_TABLE_LOCATIONS",
    "DBA_OB_LS_LOCATIONS",
    "GV$OB_SQL_AUDIT",
    "GV$OB_PX_TARGET_MONITOR",
    "GV$OB_LOG_TRANSPORT_DEST_STAT",
];
const GROUPING: &str = "SELECT balance, COUNT(*) FROM accounts GROUP BY balance;";
const COPY: &str = "INSERT INTO archive SELECT * FROM accounts WHERE id < 9;";

/// Three zones of one node with 16 CPUs. Each leads a partition of `accounts`, and the first alone leads `archive`.
fn three_zones() -> Server {
    let server = Server::with_accounts(Engine::OceanBase);
    for sql in [
        "CREATE TABLE archive LIKE accounts",
        "CREATE DATABASE views",
        "CREATE TABLE views.nodes AS SELECT 'a' SVR_IP, 2882 SVR_PORT UNION SELECT 'b', 2882 UNION SELECT 'c', 2882",
        "CREATE TABLE views.GV$OB_UNITS AS SELECT *, 1002 TENANT_ID, SVR_IP ZONE, 16e0 MIN_CPU FROM views.nodes",
        "CREATE TABLE views.DBA_OB_LS_LOCATIONS AS SELECT n.*, 904 + ASCII(l.SVR_IP) LS_ID, \
         IF(n.SVR_IP = l.SVR_IP, 'LEADER', 'FOLLOWER') ROLE FROM views.nodes n, views.nodes l",
        "CREATE TABLE views.DBA_OB_TABLE_LOCATIONS AS SELECT 'test' DATABASE_NAME, 'accounts' TABLE_NAME, l.* \
         FROM views.DBA_OB_LS_LOCATIONS l UNION ALL SELECT 'test', 'archive', l.* FROM views.DBA_OB_LS_LOCATIONS l WHERE LS_ID = 1001",
        "CREATE TABLE views.GV$OB_PX_TARGET_MONITOR AS SELECT *, SVR_IP PEER_IP, 0 PEER_TARGET_USED FROM views.nodes",
        "CREATE TABLE views.GV$OB_SQL_AUDIT (TRACE_ID TEXT, IS_EXECUTOR_RPC INT, QC_ID INT, DFO_ID INT, SQC_ID INT, WORKER_ID INT)",
        // The run at DOP 4 got three workers on two nodes for its wider DFO. That at DOP 2 has no worker's row.
        "INSERT INTO views.GV$OB_SQL_AUDIT VALUES ('dop 4', 0, 0, 0, 0, 0), ('dop 4', 1, 1, 0, 0, 0), ('dop 4', 1, 1, 0, 0, 1), \
         ('dop 4', 1, 1, 0, 1, 0), ('dop 4', 1, 1, 1, 0, 0), ('other', 1, 1, 0, 2, 0), ('dop 2', 0, 0, 0, 0, 0)",
    ] {
        server.sql(sql);
    }
    server
}

fn as_cluster(server: &Server, release: &'static str, load_mode: &'static str) -> Proxies {
    let last_dop = Mutex::new(String::new());
    Proxies::start(server, move |sql| {
        if let Some((_, hint)) = sql.split_once("PARALLEL(") {
            *last_dop.lock().unwrap() = hint.split(')').next().unwrap().into();
        }
        match sql {
            "SELECT VERSION(), @@version_comment" => {
                format!("SELECT '5.7.25-OceanBase_CE-v{release}', 'OceanBase_CE {release} (r1)'")
            }
            "SHOW PARAMETERS LIKE 'default_load_mode'" => {
                format!("SELECT 'a', 'observer', 'a', 2882, 'default_load_mode', 'STRING', '{load_mode}'")
            }
            "SELECT last_trace_id()" => format!("SELECT 'dop {}'", last_dop.lock().unwrap()),
            _ if sql.starts_with("ANALYZE TABLE") || sql.contains("'no_statistics')") => "a syntax error".into(),
            _ => VIEWS.iter().fold(sql.replace("effective_tenant_id()", "1002"), |sql, view| {
                sql.replace(&format!("oceanbase.{view}"), &format!("views.{view}"))
            }),
        }
    })
}

fn sweep(proxies: &Proxies, script: &str, flags: &str) -> Ended {
    Sweep::of(script).start(&proxies.url, flags).end()
}

#[test]
#[ignore = "needs seekdb"]
fn the_audit_shows_skew_and_other_distributions_are_tried() {
    let server = three_zones();
    server.sql("ALTER TABLE views.GV$OB_SQL_AUDIT ADD EXECUTE_TIME BIGINT, ADD TOTAL_WAIT_TIME_MICRO BIGINT");
    // The three workers of the joining DFO all last as long as the busiest.
    server.sql(
        "INSERT INTO views.GV$OB_SQL_AUDIT VALUES ('dop 3', 1, 1, 2, 0, 0, 9e7, 0), ('dop 3', 1, 1, 2, 0, 1, 9e7, 8.5e7), \
         ('dop 3', 1, 1, 2, 0, 2, 9e7, 8.5e7)",
    );
    let join = "SELECT /*+ LEADING(a b) USE_HASH(b) PQ_DISTRIBUTE(b HASH HASH) */ SUM(a.balance) \
                FROM accounts a JOIN accounts b ON b.balance = a.id;";
    let ended = sweep(&as_cluster(&server, "4.3.5.1", "DISABLED"), join, "--dop 3").with_status(0);
    for part in ["DFO 2", "90% of the work", "b.balance", "of the join w"] {
        assert_has(finding(&ended.statements()[0], "skew"), part);
    }
}

#[test]
#[ignore = "needs seekdb"]
fn cores_and_workers_follow_the_leaders() {
    let server = three_zones();
    let proxies = as_cluster(&server, "4.3.5.1", "DISABLED");
    let one_node = "SELECT COUNT(*) FROM archive;";
    let cores = |script: &str| sweep(&proxies, script, "--cores -").with_status(0).run()["cores"].clone();
    assert_eq!(cores(GROUPING), 48);
    assert_eq!(cores(one_node), 16);
    assert_eq!(cores("CREATE TABLE archive (a INT); SELECT * FROM archive;"), 48);
    let statements = sweep(&proxies, &format!("{GROUPING}{one_node}"), "--cores -").with_status(0).statements();
    assert_eq!(finding(&statements[0], "other-cores"), "");
    assert_has(finding(&statements[1], "other-cores"), "16 cores");

    // Two DFOs share one target of 10, on however many nodes.
    server.sql("SET GLOBAL parallel_servers_target = 10");
    let ended = sweep(&proxies, GROUPING, "--dop 1,8").with_status(0);
    assert_has(finding(&ended.statements()[0], "worker-budget"), "DOP 5");
    assert_has(&ended.stderr, "about to take 10 of the 10 workers");

    server.sql("SET GLOBAL parallel_servers_target = 100");
    server.sql("UPDATE views.GV$OB_UNITS SET MIN_CPU = 1");
    let statement = &sweep(&proxies, one_node, "--dop 1,12").with_status(0).statements()[0];
    assert_has(finding(statement, "worker-budget"), "run as DOP 10");
}

#[test]
#[ignore = "needs seekdb"]
fn the_actual_dop_is_that_of_the_runs_own_trace_and_no_run_is_timed_in_a_queue() {
    let server = three_zones();
    server.sql("SET GLOBAL parallel_servers_target = 10");
    let proxies = as_cluster(&server, "4.3.5.1", "DISABLED");
    let runs = || proxies.received().iter().filter(|sql| sql.starts_with("SELECT /*+ PARALLEL(4)")).count();
    let statement = &sweep(&proxies, GROUPING, "--dop 1,2,4").with_status(0).statements()[0];
    assert_eq!(points(statement, "actual_dop"), json!([1, null, 3]));
    let before = runs();
    assert_eq!(before, 2);

    server.sql("UPDATE views.GV$OB_PX_TARGET_MONITOR SET PEER_TARGET_USED = 9 WHERE PEER_IP = 'b'");
    assert_has(&sweep(&proxies, GROUPING, "--dop 4 --timeout 2s").with_status(1).errors()[0], "queue");
    assert_eq!(runs(), before);
}

#[test]
#[ignore = "needs seekdb"]
fn old_versions_keep_their_statistics_and_direct_loads_are_refused() {
    let server = three_zones();
    let inserts = |proxies: &Proxies| {
        proxies.received().into_iter().filter(|sql| sql.starts_with("INSERT /*+")).collect::<Vec<_>>()
    };
    for (release, is_spared) in [("4.2.1.8", true), ("4.3.5.1", false)] {
        let proxies = as_cluster(&server, release, "DISABLED");
        let ended = sweep(&proxies, COPY, "--allow-dml").with_status(0);
        assert_eq!(
            inserts(&proxies).iter().map(|sql| sql.contains("NO_GATHER_OPTIMIZER_STATISTICS")).collect::<Vec<_>>(),
            [is_spared; 4]
        );
        assert!(!ended.statements()[0]["advice"].to_string().contains("NO_GATHER"));
    }

    let script = "CREATE TABLE t (a INT); CREATE TABLE no_statistics (a INT); SELECT * FROM t;";
    let stderr = sweep(&as_cluster(&server, "4.2.1.8", "DISABLED"), script, "").with_status(0).stderr;
    assert_eq!(stderr.matches("has no statistics").count(), 1, "{stderr}");
    assert_has(&stderr, "no_statistics has no statistics");

    let proxies = as_cluster(&server, "4.3.5.1", "INC_DIRECT_WRITE");
    assert_has(&sweep(&proxies, COPY, "--allow-dml").with_status(1).errors()[0], "direct load");
    assert_eq!(inserts(&proxies), [""; 0]);
    sweep(&proxies, &COPY.replace("INSERT", "INSERT /*+ NO_DIRECT */"), "--allow-dml").with_status(0);
}

#[test]
#[ignore = "needs seekdb"]
fn a_cancel_reaches_its_own_session_behind_a_balancer() {
    let server = Server::start(Engine::OceanBase);
    let proxies = Proxies::start(&server, str::to_owned);
    let running = Sweep::of("SELECT SLEEP(600);").start(&proxies.url, "--dop 1");
    wait_until("it runs", || !server.running("SELECT /*+ PARALLEL(1) */ SLEEP").is_empty());
    let own: u32 = server.running("SELECT /*+ PARALLEL(1) */ SLEEP")[0].parse().unwrap();
    running.signal(rustix::process::Signal::INT);
    running.end().with_status(130);
    assert_eq!(proxies.killed().into_iter().collect::<std::collections::BTreeSet<_>>(), [own].into());
    server.assert_idle();
}

#[test]
#[ignore = "needs seekdb"]
fn set_up_is_refused_while_changes_are_captured() {
    let server = three_zones();
    let (proxies, script) = (as_cluster(&server, "4.3.5.1", "DISABLED"), "CREATE TABLE t (a INT); SELECT * FROM t;");
    assert_has(&sweep(&proxies, script, "").with_status(0).stderr, "cannot see whether");
    server.sql("CREATE TABLE views.GV$OB_LOG_TRANSPORT_DEST_STAT AS SELECT 'CDC' CLIENT_TYPE");
    let sent_before = proxies.received().len();
    assert_has(sweep(&proxies, script, "").cause(), "change-capture");
    assert!(!proxies.received()[sent_before..].iter().any(|sql| sql.starts_with("CREATE")));
}
