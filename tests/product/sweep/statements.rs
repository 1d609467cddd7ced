//! What a sweep measures, checks and finds.

use serde_json::json;

use super::{Job, each, has_finding};

#[test]
fn the_standard_set_is_projected_onto_more_cores_than_any_machine_has() {
    let job = Job::new("");
    let output = job.command("--cores 1024 --scale 0.002 --dop 1,3 --runs 1 --out out --format json");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let run = job.saved();
    assert_eq!(run, serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap());
    assert_eq!(
        (&run["format"], &run["basis"], &run["target"]["engine"]),
        (&json!(1), &json!("projected"), &json!("builtin"))
    );
    assert_eq!(each(&run["shapes"], "shape"), ["single-table", "join", "global-index", "right-deep"]);
    assert_eq!(each(&run["shapes"], "rule_dop"), [1024, 512, 512, 341]);
    assert_eq!(run["statements"].as_array().unwrap().len(), 13);
    for statement in run["statements"].as_array().unwrap() {
        let points = &statement["points"];
        assert_eq!(each(points, "actual_dop"), [1, 3], "{}", statement["name"]);
        assert_eq!(points[1]["workers"], 3 * statement["concurrent_dfos"].as_u64().unwrap());
        assert_eq!(statement["advice"]["verdict"], "inconclusive");
        assert!(statement["advice"]["reason"].as_str().unwrap().contains("projected"));
        assert!(statement["rows"].as_u64() > Some(0) && points[1]["time_split"]["working"].as_f64() > Some(0.0));
    }
    assert!(job.path("out/report.html").is_file() && job.path("out/samples.csv").is_file());
}

#[test]
fn runs_use_up_no_auto_increment_values() {
    let job = Job::new(
        "CREATE TABLE log (id TINYINT AUTO_INCREMENT PRIMARY KEY, sale INT);
         -- name: fill\nINSERT INTO log (sale) SELECT id FROM sales ORDER BY id LIMIT 100;",
    );
    assert_eq!(job.sweep("--dop 1,2 --runs 2", 0)["statements"][0]["rows"], 100);
}

#[test]
fn every_write_starts_from_the_same_data() {
    let job = Job::new(
        "-- name: copy\nINSERT INTO archive SELECT id, amount FROM sales;
         -- name: purge\nDELETE FROM sales;
         -- name: everything\nSELECT id FROM sales;
         DROP TABLE sales;",
    );
    let run = job.sweep("--cores 1024 --dop 4,1,4 --runs 3", 0);
    assert_eq!(each(&run["statements"], "rows"), [5000; 3]);
    let copy = &run["statements"][0];
    assert_eq!(
        (each(&copy["points"], "dop"), each(&copy["points"], "parallel_write")),
        (vec![json!(1), json!(4)], vec![json!(false), json!(true)])
    );
    assert!(each(&copy["points"], "samples").iter().all(|samples| samples.as_array().unwrap().len() == 3));
    assert!(copy["advice"]["hint"].as_str().unwrap().contains(&format!("PARALLEL({})", copy["advice"]["dop"])));
}

#[test]
fn a_failing_statement_leaves_the_others_measured() {
    let job = Job::new(
        "-- name: misspelt\nSELECT amont FROM sales;
         -- name: duplicate\nINSERT INTO archive SELECT 1, amount FROM sales;
         -- name: total\nSELECT SUM(amount) FROM sales;",
    );
    let run = job.sweep("--dop 1,2 --runs 1", 1);
    let errors = each(&run["statements"], "error");
    assert!(errors[0].as_str().unwrap().starts_with("job.sql:9:"), "{errors:?}");
    assert!(errors[1].as_str().unwrap().to_lowercase().contains("duplicate"), "{errors:?}");
    assert_eq!(
        each(&job.saved()["statements"], "advice").iter().map(|advice| advice.is_object()).collect::<Vec<_>>(),
        [false, false, true]
    );
}

#[test]
fn generated_values_do_not_fail_the_check() {
    let job = Job::new(
        "CREATE TABLE log (n BIGINT AUTO_INCREMENT PRIMARY KEY, at DATETIME(6) DEFAULT CURRENT_TIMESTAMP(6), id BIGINT,
           seen DATETIME(6));
         -- name: defaults\nINSERT INTO log (id) SELECT id FROM sales;
         -- name: clock\nINSERT INTO log (id, seen) SELECT id, NOW(6) FROM sales;",
    );
    let run = job.sweep("--dop 1,4 --runs 1", 0);
    assert!(!has_finding(&run["statements"][0], "unrepeatable") && has_finding(&run["statements"][1], "unrepeatable"));
}

#[test]
fn findings_name_what_holds_a_statement_back() {
    let job = Job::new(
        "-- name: serial-write\nREPLACE INTO archive SELECT id, amount FROM sales;
         -- name: no-rows\nUPDATE sales SET amount = 0 WHERE id * 2 < 0;
         -- name: hint-ignored\nSELECT /*+ PARALEL(4) */ COUNT(*) FROM sales;
         -- name: hint-replaced\nSELECT /*+ PARALLEL(3) */ COUNT(*) FROM sales;
         -- name: downgraded\nSELECT /*+ LEADING(a b) PQ_DISTRIBUTE(b NONE NONE) */ COUNT(*) FROM sales a JOIN sales b ON a.id = b.id;",
    );
    let run = job.sweep("--cores 1024 --dop 1,2,8 --runs 1", 0);
    for statement in run["statements"].as_array().unwrap() {
        assert!(
            has_finding(statement, statement["name"].as_str().unwrap()),
            "{} {}",
            statement["name"],
            statement["findings"]
        );
    }
    assert_eq!(each(&run["statements"][4]["points"], "actual_dop"), [1, 2, 4]);
    assert_ne!(run["statements"][4]["advice"]["dop"], 8);
}

#[test]
fn a_runaway_statement_times_out_and_the_sweep_goes_on() {
    let job = Job::new(
        "-- name: runaway\nSELECT COUNT(*) FROM sales a, sales b, sales c
           WHERE a.id - a.id = b.id - b.id AND b.id - b.id = c.id - c.id AND a.id + b.id + c.id < 0;
         -- name: total\nSELECT COUNT(*) FROM stores;",
    );
    let run = job.sweep("--dop 1,2 --runs 1 --timeout 1s", 1);
    assert!(run["statements"][0]["error"].as_str().unwrap().contains("timed out"), "{}", run["statements"][0]);
    assert!(run["statements"][1]["advice"].is_object());
}

#[test]
fn storage_waits_are_recorded_apart_from_work() {
    let run = Job::new("SELECT SUM(amount) FROM sales;").sweep("--cores 1024 --dop 1,4 --runs 1 --io-latency 20ms", 0);
    assert_eq!(run["io_latency_seconds"], 0.02);
    for split in each(&run["statements"][0]["points"], "time_split") {
        assert!(split["waiting_for_storage"].as_f64() >= Some(0.079), "{split}");
    }
}

#[test]
fn statements_of_one_name_in_two_workloads_stay_apart() {
    let job = Job::new("-- name: total\nSELECT SUM(amount) FROM sales;\n-- name: other\nSELECT 1 FROM stores;");
    std::fs::copy(job.path("job.sql"), job.path("twin.sql")).unwrap();
    let run = job.sweep("twin.sql --only TOTAL --dop 1 --runs 1", 0);
    assert_eq!(each(&run["statements"], "name"), ["job/total", "twin/total"]);
}

#[test]
fn statements_whose_rows_are_open_get_advice() {
    let job = Job::new(
        "CREATE TABLE readings (id INT PRIMARY KEY, k INT, f DOUBLE) PARTITION BY HASH (id) PARTITIONS 8;
         -- load: readings generate 20000
         -- name: ties\nSELECT id FROM readings ORDER BY id % 2 LIMIT 10;
         -- name: ignore\nINSERT IGNORE INTO archive SELECT id % 50, amount FROM sales;
         -- name: matches\nUPDATE stores s JOIN sales x ON x.id % 20 = s.id % 20 SET s.region = x.id;
         -- name: chance\nSELECT id FROM readings WHERE RAND() < 0.1;
         -- name: doubles\nSELECT SUM(f - (SELECT AVG(f) FROM readings)) FROM readings;",
    );
    let run = job.sweep("--dop 1,3,17 --runs 1", 0);
    assert!(each(&run["statements"], "advice").iter().all(|advice| advice.is_object()));
    assert!(has_finding(&run["statements"][3], "unrepeatable"));
}

#[test]
fn dop_1_and_a_statement_without_rows_get_no_hint_to_paste() {
    let job = Job::new("-- name: some\nSELECT COUNT(*) FROM stores;\n-- name: none\nDELETE FROM sales WHERE id < 0;");
    let text = String::from_utf8(job.command("job.sql --out out --dop 1 --runs 1").stdout).unwrap();
    let page = std::fs::read_to_string(job.path("out/report.html")).unwrap();
    assert!(
        text.contains("leave it serial") && !text.contains("PARALLEL(1)") && !page.contains("PARALLEL(1)"),
        "{text}"
    );
}
