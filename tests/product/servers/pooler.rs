//! Sweeps through PgBouncer in transaction mode, where each transaction may get another backend.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use postgres::{Client, NoTls, SimpleQueryMessage};

use super::harness::{Sweep, assert_has};
use super::private::{Engine, Server};

/// As in scripts/server.py.
const POOL_SIZE: usize = 3;

const SESSION_STATE: &str = "SELECT name || ' = ' || setting FROM pg_settings \
    UNION ALL SELECT 'prepared ' || statement FROM pg_prepared_statements \
    UNION ALL SELECT 'temporary ' || relname FROM pg_class WHERE relpersistence = 't' \
    UNION ALL SELECT 'backend ' || pg_backend_pid()";

fn with_orders() -> Server {
    let server = Server::start_with(Engine::PostgreSql, None, &["--pooled"]);
    server.sql("CREATE TABLE orders AS SELECT n AS id FROM generate_series(1, 1000) n");
    server
}

fn column(client: &mut Client, sql: &str) -> Vec<String> {
    let first = |message| match message {
        SimpleQueryMessage::Row(row) => row.get(0).map(String::from),
        _ => None,
    };
    client.simple_query(sql).expect(sql).into_iter().filter_map(first).collect()
}

/// Holds all the backends at once, so that each is seen.
fn pooled_state(server: &Server) -> BTreeSet<String> {
    let mut clients: Vec<_> = (0..POOL_SIZE).map(|_| Client::connect(&server.url, NoTls).unwrap()).collect();
    clients.iter_mut().for_each(|client| client.batch_execute("BEGIN").unwrap());
    let state = clients.iter_mut().flat_map(|client| column(client, SESSION_STATE)).collect();
    clients.iter_mut().for_each(|client| client.batch_execute("COMMIT").unwrap());
    state
}

#[track_caller]
fn assert_pool_is_as(before: &BTreeSet<String>, server: &Server) {
    assert_eq!(pooled_state(server).symmetric_difference(before).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(server.sql("SELECT COUNT(*) || ' ' || SUM(id) FROM public.orders"), ["1000 500500"]);
    assert!(server.scratch_names().is_empty());
}

struct Raise<'a>(&'a AtomicBool);

impl Drop for Raise<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn set_up_among_busy_clients_leaves_their_table_and_settings() {
    let server = with_orders();
    let before = pooled_state(&server);
    let script = "SET work_mem = '7MB';
        DROP TABLE IF EXISTS orders; CREATE TABLE orders (id INT PRIMARY KEY);
        -- load: orders generate 5
        -- name: read
        SELECT * FROM orders WHERE current_setting('work_mem') = '7MB';
        -- name: write
        DELETE FROM orders;";
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let _also_on_failure = Raise(&is_over);
        for _ in 0..4 {
            scope.spawn(|| {
                let mut client = Client::connect(&server.url, NoTls).unwrap();
                let look = "SELECT COUNT(*) || current_setting('work_mem'), pg_sleep(0.002) FROM orders";
                while !is_over.load(Ordering::Relaxed) {
                    assert_eq!(column(&mut client, look), ["10004MB"]);
                }
            });
        }
        for _ in 0..20 {
            let statements = server.sweep(script, "--timeout 60s").with_status(0).statements();
            assert_eq!(statements.iter().map(|statement| &statement["rows"]).collect::<Vec<_>>(), [5, 5]);
        }
    });
    assert_pool_is_as(&before, &server);
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn no_kind_of_sweep_leaves_state_in_a_backend() {
    let server = with_orders();
    let before = pooled_state(&server);
    let read = "SET SESSION TIME ZONE 'Asia/Tokyo'; SET default_transaction_isolation = 'repeatable read';
        SELECT id, ';' FROM orders WHERE current_setting('TimeZone') = 'Asia/Tokyo'
          AND current_setting('transaction_isolation') = 'repeatable read';";
    assert_eq!(server.sweep(read, "--clients 2").with_status(0).statements()[0]["rows"], 1000);

    assert_has(&server.sweep("SELECT pg_sleep(600);", "--dop 1 --timeout 1s").errors()[0], "timed out");

    // A client library would prepare statements to look such a type up.
    server.sql("CREATE SCHEMA moods; CREATE TYPE moods.mood AS ENUM ('calm'); CREATE TABLE moods.days AS SELECT 'calm'::moods.mood");
    let moods = Sweep::of("SELECT mood, ARRAY[mood], ';' FROM days, generate_series(1, 50000);");
    let ended = moods.start(&format!("{}&options=-csearch_path=moods", server.url), "").end().with_status(0);
    assert_eq!(ended.statements()[0]["rows"], 50000);

    let direct = server.url.replace("port=6432", "port=5432");
    for seeding in ["SELECT setseed(0.5);", "SET seed = 0.5;"] {
        let script = format!("CREATE TABLE t (a INT); {seeding}\n-- name: q\nSELECT * FROM t;");
        assert_has(server.sweep(&script, "").cause(), "pooler");
        Sweep::of(&script).start(&direct, "").end().with_status(0);
    }

    let set_up = "CREATE TEMP TABLE orders (id INT); SELECT 1 AS id INTO TEMPORARY more;
        CREATE INDEX CONCURRENTLY ON orders (id);
        BEGIN; SET LOCAL work_mem = '9MB'; INSERT INTO orders VALUES (1), (2); COMMIT;
        BEGIN; SET work_mem = '8MB'; DELETE FROM orders; ROLLBACK;
        -- name: q
        SELECT * FROM orders, more WHERE current_setting('work_mem') = '4MB';";
    let ended = server.sweep(set_up, "").with_status(0);
    assert_eq!(ended.statements()[0]["rows"], 2);
    assert_has(&ended.stderr, "workload.sql:1: this is made as an ordinary scratch object");
    assert_pool_is_as(&before, &server);
}
