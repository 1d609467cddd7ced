//! PostgreSQL's plans, and the settings that are advised for them.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{POSTGRES, advise, codes, finding, plan, says};
use crate::servers::private::{Engine, Server};

const LARGE_SCAN: &str = "Seq Scan on t  (cost=0.00..900000.00 rows=1 width=4)";

fn hint(review: &Value) -> &str {
    review["advice"]["hint"].as_str().unwrap()
}

#[test]
fn a_dop_is_the_workers_and_the_leader() {
    let review = advise(POSTGRES, 20);
    assert_eq!([&review["advice"]["dop"], &review["plan"]["max_dop"], &review["current_dop"]], [10, 12, 13]);
    assert!(hint(&review).starts_with("SET max_parallel_workers_per_gather = 9;"));
    assert_eq!(codes(&review), ["downgraded", "serial-step", "leader-bound"]);
    assert!(says(&review["advice"]["reason"], "fetch size"));

    let idle_leader = format!("{LARGE_SCAN}\nSettings: parallel_leader_participation = 'off'");
    assert!(hint(&advise(&idle_leader, 4)).starts_with("SET max_parallel_workers_per_gather = 4;"));
}

#[test]
fn what_never_gets_workers_is_advised_none() {
    let dop_and_codes = |text: &str| {
        let review = advise(text, 20);
        format!("{} {}", review["advice"]["dop"], codes(&review).join(" "))
    };
    let above_scan = |node: &str| format!("{node}  (cost=0.00..900000.00 rows=0 width=0)\n  ->  {LARGE_SCAN}");
    assert_eq!(dop_and_codes(LARGE_SCAN), "20 serial-plan");
    assert_eq!(dop_and_codes(&above_scan("Update on t")), "1 serial-write");
    assert_eq!(dop_and_codes(&above_scan("LockRows")), "1 serial-plan");
    assert_eq!(dop_and_codes("Function Scan on f  (cost=0.00..900000.00 rows=1 width=4)"), "1 ");
}

#[test]
fn a_statement_of_milliseconds_is_left_serial() {
    let timed = plan("postgresql-two-milliseconds");
    let json = r#"[{"Plan": {"Node Type": "Seq Scan", "Total Cost": 900000.0}, "Execution Time": 1.751}]"#;
    let logged = format!("LOG:  duration: 1.751 ms  plan:\n\tQuery Text: SELECT 1\n\t{LARGE_SCAN}");
    let sorted = r#"{"Execution Time": 0.1751e1, "Plan": {"Node Type": "Seq Scan", "Total Cost": 900000.0}}"#;
    for text in [&timed, json, sorted, &logged] {
        let review = advise(text, 32);
        assert_eq!((hint(&review), codes(&review)), ("SET max_parallel_workers_per_gather = 0;", vec!["too-small"]));
        assert_eq!(review["serial_time"], json!({"seconds": 1.751 / 1e3, "source": "actual"}));
    }
    assert_eq!(advise(&LARGE_SCAN.replace("900000", "88"), 32)["advice"]["dop"], 1);
    // The time that it took counts for more than a low cost.
    assert_eq!(advise(&timed.replace("1.751 ms", "9000.751 ms"), 32)["advice"]["dop"], 32);
}

#[test]
fn a_table_that_is_too_small_for_the_workers_gets_its_own_setting() {
    let capped = plan("postgresql-workers-capped-by-size");
    let review = advise(&capped, 32);
    assert!(hint(&review).contains("ALTER TABLE ride SET (parallel_workers = 31);"));
    assert!(hint(&review).contains("max_worker_processes") && !hint(&review).contains("max_parallel_workers ="));
    assert!(!hint(&advise(&capped, 4)).contains("ALTER"));
}

#[test]
fn workers_that_never_launched_are_not_counted() {
    let none = advise(&plan("postgresql-none-launched"), 16);
    assert_eq!((&none["plan"]["peak_workers"], codes(&none)), (&json!(0), vec!["downgraded"]));
    let logged = advise(&plan("postgresql-log-none-launched"), 8);
    assert!(says(&finding(&logged, "downgraded")["message"], "fetch"));
    assert!(says(&finding(&logged, "downgraded")["fix"][0], "SET max_parallel_workers = 8;"));
    let some = advise(&plan("postgresql-fix-below-advice"), 32);
    assert_eq!(some["plan"]["peak_workers"], 3);
    assert!(says(&finding(&some, "downgraded")["fix"][0], "SET max_parallel_workers = 31;"));
}

#[test]
fn a_gather_that_was_never_reached_is_no_downgrade() {
    let text = "Gather  (cost=1000.00..91020.08 rows=8 width=8) (never executed)\n  Workers Planned: 2\n  \
                Workers Launched: 0\n  ->  Parallel Seq Scan on t  (cost=0.00..83769.22 rows=4 width=0) (never executed)";
    let json = r#"{"Plan": {"Node Type": "Gather", "Actual Loops": 0, "Workers Planned": 2, "Workers Launched": 0,
                   "Plans": [{"Node Type": "Seq Scan", "Actual Loops": 0}]}}"#;
    for review in [advise(text, 8), advise(json, 8)] {
        assert_eq!((&review["plan"]["peak_workers"], codes(&review)), (&json!(0), vec![]));
    }
}

#[test]
fn a_plan_with_marks_around_each_line_is_whole() {
    for (name, workers) in [("postgresql-lines-as-json-strings", 3), ("postgresql-container-log", 2)] {
        let review = advise(&plan(name), 16);
        assert_eq!([&review["plan"]["max_dop"], &review["advice"]["dop"]], [workers, 16], "{name}");
        assert_eq!(codes(&review), [""; 0]);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_settings_give_the_workers_that_they_promise() {
    let server = Server::start_with(Engine::PostgreSql, None, &["--set", "max_worker_processes=12"]);
    let tables = r#"
        CREATE TABLE txn AS SELECT id, id % 500 AS account, id % 97 AS amount FROM generate_series(1, 40000) id;
        CREATE SCHEMA sales; CREATE TABLE sales."Order" AS SELECT id AS account FROM generate_series(1, 500) id;
        CREATE TABLE parted (LIKE txn) PARTITION BY HASH (id);
        CREATE TABLE part0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE part1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO parted SELECT * FROM txn; ANALYZE"#;
    server.postgres().batch_execute(tables).unwrap();
    let statements = [
        "SELECT SUM(amount) FROM txn t",
        "SELECT * FROM txn",
        "SELECT MAX(run) FROM (SELECT SUM(amount) OVER (PARTITION BY account ORDER BY id) run FROM txn) x",
        "SELECT account, SUM(amount) FROM parted GROUP BY 1",
        r#"SELECT COUNT(*) FROM txn JOIN sales."Order" USING (account)"#,
    ];
    let explain = |session: &mut postgres::Client, options: &str, statement: &str| {
        let replies = session.simple_query(&format!("EXPLAIN ({options}) {statement}")).unwrap();
        let lines = replies.iter().filter_map(|reply| match reply {
            postgres::SimpleQueryMessage::Row(row) => row.get(0),
            _ => None,
        });
        lines.collect_vec().join("\n")
    };
    // Each starts as a serial plan, or as one with more workers than are advised.
    let many = "SET LOCAL max_parallel_workers_per_gather = 8; SET LOCAL min_parallel_table_scan_size = 0; \
                SET LOCAL parallel_setup_cost = 0; SET LOCAL parallel_tuple_cost = 0;";
    let starts = [("", "VERBOSE", 12), ("", "VERBOSE, FORMAT JSON", 6), (many, "VERBOSE", 4)];
    for (statement, (settings, options, cores)) in statements.into_iter().cartesian_product(starts) {
        let mut session = server.postgres();
        session.batch_execute(&format!("BEGIN; {settings}")).unwrap();
        // Without costs nothing shows that these tables are small.
        let review = advise(&explain(&mut session, &format!("COSTS OFF, {options}"), statement), cores);
        let workers = review["advice"]["dop"].as_u64().unwrap() - 1;
        session.batch_execute(&format!("ROLLBACK; BEGIN; {}", hint(&review))).unwrap();
        let ran = explain(&mut session, "ANALYZE", statement);
        session.batch_execute("ROLLBACK").unwrap();
        let promised = [format!("Workers Planned: {workers}\n"), format!("Workers Launched: {workers}\n")];
        assert!(workers > 0 && promised.iter().all(|line| ran.contains(line)), "{}\n{ran}", hint(&review));
    }
}
