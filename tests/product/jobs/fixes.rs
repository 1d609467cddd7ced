//! What a sweep tells the user to do is done here, and must have the effect that it claims.

use regex::Regex;
use serde_json::Value;

use super::{Folder, assert_has};
use crate::support::sql;

/// A bundled lesson with one row in so many.
pub fn lesson(name: &str, fraction: u64) -> String {
    let text = std::fs::read_to_string(format!("{}/workloads/{name}.sql", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let smaller = |found: &regex::Captures| format!("generate {}", found[1].parse::<u64>().unwrap() / fraction);
    Regex::new(r"generate (\d+)").unwrap().replace_all(&text, smaller).into_owned()
}

pub fn finding<'a>(statement: &'a Value, code: &str) -> &'a Value {
    statement["findings"].as_array().unwrap().iter().find(|finding| finding["code"] == code).unwrap_or(&Value::Null)
}

fn message<'a>(statement: &'a Value, code: &str) -> &'a str {
    finding(statement, code)["message"].as_str().unwrap_or_default()
}

/// The workload with a hint in place of the statement's own.
pub fn pasted(workload: &str, statement: &Value, hint: &str) -> String {
    let written = statement["sql"].as_str().unwrap();
    workload.replace(written, &Regex::new(r"/\*\+.*?\*/").unwrap().replace(written, regex::NoExpand(hint)))
}

/// Times are modelled from counts of rows, which a crowded machine leaves alone.
pub fn swept(workload: &str, name: &str, dops: &str) -> Value {
    let flags =
        format!("sweep job.sql --cores 200 --like oceanbase --grow 100 --dop {dops} --runs 2 --out out --only {name}");
    Folder::with(workload).json(&flags, 0)["statements"][0].take()
}

fn least_seconds(statement: &Value) -> f64 {
    let points = statement["points"].as_array().unwrap().iter();
    points.map(|point| point["seconds"].as_f64().unwrap()).fold(f64::INFINITY, f64::min)
}

#[test]
fn skew_names_its_key_and_the_hint_that_it_offers_cures_it() {
    let workload = lesson("skewed-join", 5);
    let before = swept(&workload, "hot_key", "12");
    let commonest = sql(&format!(
        "{}SELECT page FROM hot_visits GROUP BY page ORDER BY COUNT(*) DESC LIMIT 1",
        workload.split("-- name").next().unwrap()
    ));
    assert_has(message(&before, "skew"), "dealt out by v.page");
    assert_has(
        message(&before, "skew"),
        &format!("have the value {}.", commonest.last().unwrap()["rows"][0][0].as_str().unwrap()),
    );
    assert_has(message(&before, "skew"), "times as fast as DOP 12");

    let hint = finding(&before, "skew")["fix"][0].as_str().unwrap();
    assert!(hint.starts_with("/*+ PARALLEL(12) LEADING(p v) USE_HASH(v) PQ_DISTRIBUTE(v B"), "{hint}");
    let after = swept(&pasted(&workload, &before, hint), "hot_key", "12");
    assert_eq!((message(&after, "skew"), message(&after, "hint-ignored")), ("", ""));
    assert!(least_seconds(&after) < least_seconds(&before));
    assert!(swept(&workload, "even_keys", "12")["advice"]["redistribution"].is_null());
}

#[test]
fn a_join_with_few_partitions_is_offered_a_wider_distribution() {
    let workload = lesson("join-distribution", 4).replace("PARTITIONS 20", "PARTITIONS 2");
    let before = swept(&workload, "none_none", "2,16");
    let hint =
        finding(&before, "few-partitions")["fix"][0].as_str().unwrap_or_else(|| panic!("{}", before["findings"]));
    let after = swept(&pasted(&workload, &before, hint), "none_none", "16");
    assert_eq!((message(&after, "few-partitions"), &after["points"][0]["actual_dop"]), ("", &16.into()));
    assert!(least_seconds(&after) < least_seconds(&before));
}

/// The `serial-write` lesson, with its remedy carried out.
pub fn without_counter(workload: &str) -> String {
    workload.replace("numbered_archive SELECT id, ", "numbered_archive (account, amount) SELECT ")
}

#[test]
fn the_remedies_of_the_write_lessons_work() {
    let workload = lesson("serial-write", 100);
    assert_has(message(&swept(&workload, "serial_write", "4"), "serial-write"), "leave that column out");
    assert_eq!(swept(&without_counter(&workload), "serial_write", "4")["points"][0]["parallel_write"], true);

    let workload = lesson("partition-wise", 50);
    assert_has(message(&swept(&workload, "upsert_4_partitions", "8"), "few-partitions"), "More partitions");
    assert_eq!(message(&swept(&workload, "upsert_60_partitions", "8"), "few-partitions"), "");
}

/// An upsert that a foreign key, a counter and a global index each keep serial.
pub const THREE_OBSTACLES: &str = "CREATE TABLE owners (id INT PRIMARY KEY);
CREATE TABLE changes (id BIGINT PRIMARY KEY, owner INT) PARTITION BY HASH (id) PARTITIONS 4;
CREATE TABLE stock (id BIGINT AUTO_INCREMENT PRIMARY KEY, owner INT, CONSTRAINT owned FOREIGN KEY (owner) REFERENCES owners (id))
  PARTITION BY HASH (id) PARTITIONS 4;
CREATE INDEX by_owner ON stock (owner) GLOBAL;
INSERT INTO owners VALUES (1);
INSERT INTO changes VALUES (1, 1), (2, 1), (3, 1), (4, 1);
-- name: upsert
INSERT INTO stock SELECT * FROM changes ON DUPLICATE KEY UPDATE owner = VALUES(owner);";

/// With what the finding asks for.
pub fn without_obstacles() -> String {
    THREE_OBSTACLES
        .replace(", CONSTRAINT owned FOREIGN KEY (owner) REFERENCES owners (id)", "")
        .replace(" AUTO_INCREMENT", "")
        .replace("GLOBAL", "LOCAL")
}

#[test]
fn a_serial_write_names_every_obstacle() {
    let statement = swept(THREE_OBSTACLES, "upsert", "4");
    for part in
        ["foreign key to owners", "AUTO_INCREMENT", "ON DUPLICATE KEY UPDATE", "global index by_owner", "index local"]
    {
        assert_has(message(&statement, "serial-write"), part);
    }
    assert_eq!(swept(&without_obstacles(), "upsert", "4")["points"][0]["parallel_write"], true);
}

#[test]
fn only_a_serial_write_is_told_to_make_its_write_parallel() {
    let workload = lesson("serial-write", 20) + "-- name: query\nSELECT * FROM events ORDER BY amount;";
    for name in ["query", "parallel_write"] {
        assert!(!swept(&workload, name, "8")["findings"].to_string().contains("write parallel"));
    }
}
