//! What sweeps of servers say of skew and serial writes, and whether the lessons' fixes work there.

use serde_json::Value;

use super::harness::{assert_has, finding, named, points};
use super::private::{Engine, Server};
use crate::jobs::fixes::{self, THREE_OBSTACLES, lesson, pasted, without_counter, without_obstacles};

fn swept(server: &Server, workload: &str, flags: &str) -> Value {
    server.sweep(workload, flags).with_status(0).statements().remove(0)
}

#[test]
#[ignore = "needs seekdb"]
fn the_hint_for_a_hot_key_leaves_its_rows_in_place_on_seekdb() {
    let built_in = fixes::swept(&lesson("skewed-join", 5), "hot_key", "12");
    let hint = fixes::finding(&built_in, "skew")["fix"][0].as_str().unwrap();
    let (server, workload) = (Server::shared(Engine::OceanBase), lesson("skewed-join", 1000));
    let plan = |workload: &str| swept(&server, workload, "--only hot_key --dop 4")["plan"].as_str().unwrap().to_owned();
    assert_has(&plan(&workload), "DISTR (HASH)");
    let cured = plan(&pasted(&workload, &built_in, hint));
    assert!(!cured.contains("DISTR (HASH)") && cured.contains("DISTR (B"), "{cured}");
}

#[test]
#[ignore = "needs seekdb"]
fn seekdb_tries_other_distributions_for_few_partitions() {
    let workload = lesson("join-distribution", 200).replace("PARTITIONS 20", "PARTITIONS 2");
    let statement = swept(&Server::shared(Engine::OceanBase), &workload, "--only none_none --dop 1,4");
    assert_has(finding(&statement, "few-partitions"), "gets only 2 workers");
    assert_has(finding(&statement, "few-partitions"), "of the join w");
}

#[test]
#[ignore = "needs seekdb"]
fn seekdb_names_every_obstacle_and_the_remedies_work() {
    let (server, lesson) = (Server::shared(Engine::OceanBase), lesson("serial-write", 1000));
    let statement = swept(&server, THREE_OBSTACLES, "--dop 2");
    for part in ["foreign key owned", "AUTO_INCREMENT", "ON DUPLICATE KEY UPDATE", "global index by_owner"] {
        assert_has(finding(&statement, "serial-write"), part);
    }
    assert_has(
        finding(&swept(&server, &lesson, "--only serial_write --dop 2"), "serial-write"),
        "leave that column out",
    );
    for (workload, name) in [(without_obstacles(), "upsert"), (without_counter(&lesson), "serial_write")] {
        assert_eq!(points(&swept(&server, &workload, &format!("--only {name} --dop 2")), "parallel_write")[0], true);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgresql_shows_skew_and_a_busy_leader() {
    let queries = [
        "SELECT MAX(md5(n::text || g::text)) FROM t, generate_series(1, CASE WHEN n = 390000 THEN 200000 ELSE 0 END) g",
        "SELECT COUNT(*), MAX(md5(n::text)) FROM t",
        "SELECT md5(n::text) FROM t",
    ];
    // In the first query, one row of t brings all the work.
    let workload = format!("CREATE TABLE t AS SELECT n FROM generate_series(1, 400000) n;\n{}", named(&queries));
    let statements =
        Server::shared(Engine::PostgreSql).sweep(&workload, "--dop 4 --cores 4").with_status(0).statements();
    assert_has(finding(&statements[0], "skew"), "100% of the rows of the Nested Loop");
    assert_eq!([finding(&statements[1], "skew"), finding(&statements[1], "leader-bound")], ["", ""]);
    assert_has(finding(&statements[2], "leader-bound"), "400,000 rows");
}
