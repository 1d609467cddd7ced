//! Plans recorded on seekdb 1.4, an OceanBase engine, with empty tables.

use rayon::prelude::*;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::support::sql;

#[derive(Deserialize)]
struct Case {
    id: String,
    setup: Vec<String>,
    sql: String,
    expect: Map<String, Value>,
}

fn difference(case: &Case) -> Option<String> {
    let setup: String = case.setup.iter().map(|statement| format!("{statement};\n")).collect();
    let replies = sql(&format!("{setup}EXPLAIN {};", case.sql));
    let plan = &replies.last().unwrap()["plan"];
    let (field, expected) = case.expect.iter().find(|(field, expected)| plan[field] != **expected)?;
    Some(format!("{}: {field} is {}, not {expected}, for {}", case.id, plan[field], case.sql))
}

fn check(recorded: &str) {
    let cases: Vec<Case> = recorded.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let differences: Vec<String> = cases.par_iter().filter_map(difference).collect();
    assert!(!cases.is_empty());
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn each_rule_gives_the_plan_that_oceanbase_gave() {
    check(include_str!("../../data/oceanbase_cases.jsonl"));
}

#[test]
fn windows_views_and_rollups_give_the_plans_that_oceanbase_gave() {
    check(include_str!("../../data/oceanbase_batch_cases.jsonl"));
}
