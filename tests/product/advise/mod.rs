//! `pxtune advise`. The readers' own tests, on the same plans, are in crates/plan.

mod oceanbase;
mod oracle;
mod postgresql;
mod public;

use serde_json::{Value, json};

use crate::support::{pxtune, sql};

const OCEANBASE: &str = include_str!("../../../crates/plan/samples/oceanbase-right-deep.txt");
const ORACLE: &str = include_str!("../../../crates/plan/samples/oracle-serial-load.txt");
const MONITOR: &str = include_str!("../../../crates/plan/samples/oracle-monitor.txt");
const POSTGRES: &str = include_str!("../../../crates/plan/samples/postgresql.txt");

fn printed(plan: &str, flags: &[&str]) -> String {
    let output = pxtune().args(["advise", "-"]).args(flags).write_stdin(plan).assert().success();
    String::from_utf8(output.get_output().stdout.clone()).unwrap()
}

fn advise(plan: &str, cores: u32) -> Value {
    serde_json::from_str(&printed(plan, &["--cores", &cores.to_string(), "--format", "json"])).unwrap()
}

fn codes(review: &Value) -> Vec<&str> {
    review["findings"].as_array().unwrap().iter().map(|finding| finding["code"].as_str().unwrap()).collect()
}

/// A file of plans/.
fn plan(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/product/advise/plans/{name}.txt", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn finding<'r>(review: &'r Value, code: &str) -> &'r Value {
    let found = review["findings"].as_array().unwrap().iter().find(|finding| finding["code"] == code);
    found.unwrap_or_else(|| panic!("no {code} in {review:#}"))
}

fn says(text: &Value, words: &str) -> bool {
    text.as_str().unwrap().contains(words)
}

#[test]
fn a_right_deep_update_gets_a_third_of_the_cores_and_parallel_dml() {
    let review = advise(OCEANBASE, 20);
    assert_eq!(review["engine"], "oceanbase");
    assert_eq!((&review["advice"]["dop"], &review["advice"]["range"]), (&json!(7), &json!([10, 15])));
    assert_eq!(review["advice"]["hint"], "/*+ ENABLE_PARALLEL_DML PARALLEL(7) */");
    assert_eq!(codes(&review), ["serial-write", "serial-step", "few-partitions", "dop-too-high"]);
    assert!(!codes(&advise(OCEANBASE, 64)).contains(&"dop-too-high"));
}

#[test]
fn oracles_findings_come_in_its_own_terms() {
    let review = advise(ORACLE, 32);
    assert_eq!(codes(&review), ["serial-write", "serial-step", "few-partitions"]);
    let write = review["findings"][0].to_string();
    assert!(write.contains("PX Deq Credit: send blkd") && write.contains("ALTER SESSION ENABLE PARALLEL DML"));
    assert_eq!(codes(&advise(MONITOR, 20)), ["downgraded", "skew", "send-blocked"]);
    assert_eq!(codes(&advise(&MONITOR.replace("COORDINATOR ", "COORDINATOR FORCED SERIAL"), 20))[0], "serial-plan");
}

#[test]
fn a_plan_that_is_cut_short_gets_no_dop() {
    let start: Vec<&str> = OCEANBASE.lines().take(10).collect();
    let review = advise(&start.join("\n"), 20);
    assert_eq!((&review["plan"]["dfos"], &review["plan"]["parallel_write"]), (&json!(2), &json!(false)));
    assert!(
        review["plan"]["shape"].is_null() && review["plan"]["max_dop"].is_null() && review["advice"]["dop"].is_null()
    );
    assert_eq!(codes(&review), ["cut-short", "serial-write", "dop-not-shown"]);
}

#[test]
fn the_text_fits_a_terminal_and_says_that_nothing_was_measured() {
    for plan in [OCEANBASE, ORACLE, MONITOR, POSTGRES] {
        let text = printed(plan, &["--cores", "20"]);
        assert!(text.lines().all(|line| line.chars().count() <= 80), "{text}");
        assert!(text.contains("not a measurement") && text.contains("DFO 0"), "{text}");
    }
}

#[test]
fn one_of_several_plans_can_be_chosen() {
    let both = format!("{MONITOR}\n{ORACLE}");
    assert!(printed(&both, &["--cores", "20", "--nth", "2"]).contains("serial-write"));
    pxtune().args(["advise", "-", "--nth", "3"]).write_stdin(both).assert().code(2);
    pxtune().args(["advise", "-"]).write_stdin("SELECT 1").assert().code(1);
}

/// The engine's text, read as a pasted plan, must give the facts that the engine itself reports.
fn assert_plans_read_back(replies: &[Value]) {
    let plans: Vec<&Value> = replies.iter().filter(|reply| reply.get("plan").is_some()).collect();
    assert!(!plans.is_empty());
    for reply in plans {
        let text = reply["text"].as_str().unwrap();
        let review = advise(text, 20);
        assert_eq!(review["plan"], reply["plan"], "{text}");
        assert!(
            !codes(&review).iter().any(|code| ["cut-short", "flattened", "dop-not-shown"].contains(code)),
            "{text}"
        );
    }
}

#[test]
fn the_built_in_engines_plans_read_back() {
    let tables = "CREATE TABLE a (id INT PRIMARY KEY, k INT, v INT) PARTITION BY HASH(id) PARTITIONS 3;
        CREATE TABLE b (id INT PRIMARY KEY, k INT, v INT); CREATE TABLE `c (old)` (id INT, k INT, v INT);
        CREATE INDEX by_k ON a (k) GLOBAL;";
    let statements = [
        "SELECT HINT 1",
        "SELECT HINT k, SUM(v) FROM a GROUP BY k ORDER BY 2 LIMIT 3",
        "SELECT HINT DISTINCT k, v + 1 FROM b",
        "SELECT HINT * FROM a, b x, b y WHERE a.k = x.k AND x.v = y.v",
        "SELECT HINT * FROM a LEFT JOIN `c (old)` ON a.v < `c (old)`.v CROSS JOIN b",
        "SELECT HINT k FROM a UNION SELECT k FROM b UNION ALL SELECT MAX(v) FROM b",
        "SELECT HINT (SELECT MAX(v) FROM b) FROM a WHERE k NOT IN (SELECT k FROM b)",
        "INSERT HINT INTO b VALUES (1, 2, 3)",
        "INSERT HINT INTO a SELECT * FROM b ON DUPLICATE KEY UPDATE v = 0",
        "REPLACE HINT INTO b SELECT * FROM a",
        "UPDATE HINT a JOIN b ON a.v = b.id SET a.k = b.k",
        "DELETE HINT FROM a WHERE v > 0",
        "MERGE HINT INTO a USING b ON (a.id = b.id) WHEN MATCHED THEN UPDATE SET v = b.v",
    ];
    let hints = ["", "/*+ ENABLE_PARALLEL_DML PARALLEL(4) PARALLEL(b 2) LEADING(a (x y)) */"];
    let explain = |hint| statements.map(|statement| format!("EXPLAIN {};\n", statement.replace("HINT", hint))).concat();
    assert_plans_read_back(&sql(&format!("{tables}\n{}", hints.map(explain).concat())));
}

#[test]
fn a_plan_that_shows_a_time_gets_the_dops_of_its_size() {
    let with_time = |plan: &str| {
        let review = advise(plan, 20);
        (review["serial_time"]["seconds"].as_f64().unwrap(), review["advice"]["by_size"].clone())
    };
    let (seconds, by_size) = with_time(OCEANBASE);
    let size = by_size["serial_seconds"].as_f64().unwrap();
    assert!(by_size["shape"] == "right-deep" && (size / seconds).log10().abs() <= 0.5, "{seconds} {by_size}");
    let line = format!("fastest {}, balanced {}; modelled", by_size["dop"], by_size["balanced_dop"]);
    assert!(printed(OCEANBASE, &["--cores", "20"]).contains(&line));
    assert_eq!(with_time(POSTGRES).1, Value::Null);
}
