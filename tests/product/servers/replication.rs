//! Nothing that a sweep creates reaches a replica.

use super::harness::{assert_has, wait_until};
use super::private::{Engine, Server};

fn publisher() -> Server {
    let server = Server::start_with(Engine::PostgreSql, None, &["--set=wal_level=logical"]);
    server.sql("CREATE TABLE news (id INT PRIMARY KEY); CREATE PUBLICATION everything FOR ALL TABLES");
    server.sql("SELECT pg_create_logical_replication_slot('capture', 'test_decoding')");
    server
}

/// The rows that a change-capture tool would get.
fn captured(server: &Server) -> Vec<String> {
    server.sql("SELECT data FROM pg_logical_slot_get_changes('capture', NULL, NULL) WHERE data LIKE 'table%'")
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_subscriber_still_receives_rows_after_a_sweep() {
    let (publisher, subscriber) = (publisher(), Server::start(Engine::PostgreSql));
    subscriber.sql("CREATE TABLE news (id INT PRIMARY KEY)");
    subscriber.sql(&format!(
        "CREATE SUBSCRIPTION everything CONNECTION 'host={} user=postgres' PUBLICATION everything WITH (copy_data = false)",
        publisher.directory.path().display()
    ));
    let script = "CREATE TABLE a (id serial PRIMARY KEY, v INT);
        -- load: a generate 10
        create /* é */ table b AS SELECT * FROM a;
        SELECT * INTO c FROM a;
        CREATE TABLE d (id INT) PARTITION BY LIST (id); CREATE TABLE d0 PARTITION OF d DEFAULT;
        CREATE TABLE e (id INT REFERENCES a);
        INSERT INTO d SELECT id FROM c;
        -- name: q
        UPDATE d SET id = id + 1;";
    let ended = publisher.sweep(script, "").with_status(0);
    assert_eq!(ended.statements()[0]["rows"], 10);
    assert_has(&ended.stderr, "UNLOGGED");

    let creates = "-- name: c\nCREATE TABLE copy AS SELECT * FROM news;";
    publisher.sql("ALTER ROLE postgres SET log_statement = 'ddl'");
    publisher.sweep(creates, "--allow-dml").with_status(0);
    assert_has(&publisher.log(), "UNLOGGED TABLE copy");

    publisher.sql("INSERT INTO news VALUES (1)");
    assert_eq!(captured(&publisher), ["table public.news: INSERT: id[integer]:1"]);
    wait_until("the row arrives", || subscriber.sql("SELECT id FROM news") == ["1"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn set_up_that_cannot_be_kept_from_replicas_is_refused() {
    let server = publisher();
    let sweep = |set_up: &str| {
        server.sweep(&format!("CREATE TABLE t AS SELECT 1 a;\n{set_up}\n-- name: q\nSELECT * FROM t;"), "")
    };
    for set_up in ["ALTER TABLE t SET LOGGED; INSERT INTO t VALUES (2);", "CREATE MATERIALIZED VIEW m AS TABLE t;"] {
        let ended = sweep(set_up);
        assert_has(ended.cause(), "workload.sql:2: ");
        assert_has(ended.cause(), "replicas");
    }
    // Only version 18, whose partitioned tables cannot be unlogged, has to refuse this.
    let truncated = sweep("CREATE TABLE p (a INT) PARTITION BY LIST (a); TRUNCATE p;");
    assert!(truncated.status == Some(0) || truncated.cause().contains("replicas"), "{truncated:?}");
    // Tools that replicate DDL record it so.
    server.sql(
        "CREATE TABLE ddl (tag TEXT);
         CREATE FUNCTION record() RETURNS event_trigger AS 'BEGIN INSERT INTO public.ddl VALUES (tg_tag); END' LANGUAGE plpgsql;
         CREATE EVENT TRIGGER record ON ddl_command_end EXECUTE FUNCTION record()",
    );
    assert_has(sweep("").cause(), "it writes ddl");
    assert_eq!(captured(&server), [""; 0]);
    assert!(server.scratch_names().is_empty());
}
