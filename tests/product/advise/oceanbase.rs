//! OceanBase's plans, from EXPLAIN and from its views.

use itertools::Itertools;
use serde_json::json;

use super::{advise, codes, finding, plan, printed, says};

/// A plan of operators, each with its estimated rows and microseconds, and then the details.
fn explain(operators: &[(&str, u64, u64)], details: &str) -> String {
    let row =
        |(id, (operator, rows, micros)): (usize, &(&str, u64, u64))| format!("|{id}|{operator}|t|{rows}|{micros}|");
    let rows = operators.iter().enumerate().map(row).join("\n");
    format!("|ID|OPERATOR|NAME|EST.ROWS|EST.TIME(us)|\n{rows}\n==========\nOutputs & filters:\n{details}")
}

#[test]
fn only_partition_wise_work_is_capped_at_the_partitions() {
    let serial = plan("oceanbase-serial-three-partitions");
    assert_eq!(advise(&serial, 32)["advice"]["dop"], 32);
    assert_eq!(advise(&serial.replace("dop=1", "dop=2").replace("p[0-2]", "p[0-255]"), 400)["advice"]["dop"], 400);

    let big = 9_000_000;
    let operators =
        ["PX COORDINATOR", " EXCHANGE OUT DISTR", "  PX PARTITION ITERATOR", "   DELETE", "    TABLE FULL SCAN"];
    let delete = explain(&operators.map(|label| (label, big, big)), "1 - dop=2\n4 - output(nil), partitions(p[0-2])");
    assert_eq!(advise(&delete, 32)["advice"]["dop"], 3);
}

#[test]
fn a_statement_of_milliseconds_is_left_serial() {
    let values = advise(&plan("oceanbase-insert-values"), 32);
    assert_eq!((&values["advice"]["dop"], codes(&values)), (&json!(1), vec![]));
    assert!(printed(&plan("oceanbase-insert-values"), &["--cores", "32"]).contains("leave it serial"));

    let scan = |rows, micros| advise(&explain(&[("TABLE FULL SCAN", rows, micros)], ""), 32);
    assert_eq!(scan(4000, 900)["advice"]["dop"], 1);
    assert_eq!(codes(&scan(4000, 900)), ["too-small", "serial-plan"]);
    assert_eq!(scan(4000, 900)["serial_time"], json!({"seconds": 0.0009, "source": "estimate"}));
    assert_eq!(scan(40_000_000, 9_000_000)["advice"]["dop"], 32);
    let get = "|ID|OPERATOR |NAME|\n|0 |TABLE GET|t   |\n==========";
    assert_eq!(advise(get, 32)["advice"]["dop"], 1);
}

#[test]
fn an_estimate_for_empty_tables_is_named_and_not_followed() {
    let review = advise(&explain(&[("TABLE FULL SCAN", 1, 3)], ""), 32);
    assert_eq!(review["advice"]["dop"], 32);
    assert!(says(&finding(&review, "too-small")["message"], "empty"));
}

#[test]
fn an_upsert_is_not_prescribed_the_hint_that_cannot_help_it() {
    for write in ["INSERT_UP", "DISTRIBUTED REPLACE"] {
        let upsert = |read_micros| {
            let read = [" PX COORDINATOR", "  EXCHANGE OUT DISTR", "   TABLE FULL SCAN"]
                .map(|label| (label, 900_000, read_micros));
            advise(&explain(&[&[(write, 900_000, read_micros + 8_000_000)], &read[..]].concat(), "2 - dop=4"), 32)
        };
        let review = upsert(100_000);
        assert_eq!(review["advice"]["hint"], "/*+ PARALLEL(2) */");
        assert!((review["serial_time"]["seconds"].as_f64().unwrap() - 8.4).abs() < 1e-9);
        assert!(!review.to_string().contains("ENABLE_PARALLEL_DML"));
        assert!(says(&finding(&review, "serial-write")["message"], "no global index"));
        // Four workers read for 20 s, and one thread writes for 8 s.
        assert_eq!(upsert(20_000_000)["advice"]["dop"], 10);
    }
}

#[test]
fn the_plan_cache_view_reads_alike_in_every_layout() {
    let boxed = plan("oceanbase-plan-cache-view");
    let review = advise(&boxed, 32);
    assert_eq!((&review["engine"], &review["plan"]["dfos"]), (&json!("oceanbase"), &json!(1)));
    assert_eq!(
        (&review["plan"]["parallel_write"], codes(&review)),
        (&json!(false), vec!["serial-write", "dop-not-shown"])
    );

    let rows = boxed.lines().filter(|line| line.starts_with('|'));
    let rows = rows.map(|line| line.trim_matches('|').split('|').map(str::trim).collect_vec()).collect_vec();
    let vertical =
        |row: &Vec<&str>| rows[0].iter().zip(row).map(|(name, cell)| format!("{name:>14}: {cell}")).join("\n");
    for layout in [
        rows.iter().map(|row| row.join("\t")).join("\n"),
        rows.iter().map(|row| row[2..].join(",")).join("\r\n"),
        rows[1..].iter().map(|row| format!("****** 1. row ******\n{}", vertical(row))).join("\n"),
        boxed.replace("PHY_", "PHY_VEC_"),
    ] {
        assert_eq!(advise(&layout, 32)["plan"], review["plan"], "{layout}");
    }
}

#[test]
fn the_plan_monitor_gives_each_dfos_threads_and_their_rows() {
    let operators = [
        ("PX_FIFO_COORD", 1),
        ("PX_REDUCE_TRANSMIT", 3),
        ("HASH_JOIN", 3),
        ("PX_FIFO_RECEIVE", 3),
        ("PX_DIST_TRANSMIT", 2),
        ("GRANULE_ITERATOR", 2),
        ("TABLE_SCAN", 2),
        ("GRANULE_ITERATOR", 3),
        ("TABLE_SCAN", 3),
    ];
    let mut counted = String::from("| PLAN_LINE_ID | PLAN_OPERATION | THREADS |\n");
    let mut by_thread = String::from("| PROCESS_NAME | PLAN_LINE_ID | PLAN_OPERATION | OUTPUT_ROWS |\n");
    for (id, (operator, threads)) in operators.into_iter().enumerate() {
        counted += &format!("| {id} | PHY_{operator} | {threads} |\n");
        for thread in 0..threads {
            let rows = if (id, thread) == (3, 0) { 900_000 } else { 100_000 };
            by_thread += &format!("| {} | {id} | PHY_{operator} | {rows} |\n", 4100 + thread);
        }
    }
    let (counted, by_thread) = (advise(&counted, 20), advise(&by_thread, 20));
    let facts = &counted["plan"];
    assert_eq!([&facts["shape"], &facts["max_dop"], &facts["peak_workers"]], [&json!("join"), &json!(3), &json!(5)]);
    assert_eq!((&by_thread["plan"], codes(&by_thread), codes(&counted)), (facts, vec!["skew"], vec![]));
}
