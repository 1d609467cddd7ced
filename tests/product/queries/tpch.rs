//! The 22 TPC-H queries against the answers that the benchmark publishes.

use serde_json::Value;
use tpchgen::q_and_a::answers_sf1::answer;

use crate::support::{pxtune, rows_of, sql_with};

/// The bundled workload's queries at DOP 4.
fn hinted_queries() -> String {
    let listed = pxtune().args(["sweep", "tpch", "--dry-run", "--dop", "4"]).assert().success();
    let hinted = String::from_utf8(listed.get_output().stdout.clone()).unwrap();
    assert_eq!(hinted.matches("PARALLEL(4)").count(), 22);
    hinted
}

/// The results of the bundled workload's queries, first serial and then at DOP 4.
fn results(scale: &str) -> Vec<Vec<String>> {
    let execute = format!("--execute={}", hinted_queries());
    let run = pxtune().args(["sql", "tpch", "--format", "json", "--scale", scale, &execute]).assert().success();
    let replies =
        serde_json::Deserializer::from_slice(&run.get_output().stdout).into_iter::<Value>().map(Result::unwrap);
    let results: Vec<_> = replies.filter(|reply| reply.get("rows").is_some()).map(|reply| rows_of(&reply)).collect();
    assert_eq!(results.len(), 44);
    results
}

/// The answers are padded, and rounded to cents.
fn agrees(query: i32, ours: &str, published: &str) -> bool {
    let (ours, published) = (ours.trim(), published.trim());
    match (query, ours.parse::<f64>(), published.parse::<f64>()) {
        // The crate's copy lacks the last two digits of each part key.
        (11, Ok(key), Ok(cut)) if !published.contains('.') => (key / 100.0).floor() == cut,
        // The published sum, 348406.02, is three cents from the exact one.
        (17, Ok(ours), Ok(rounded)) => (ours - rounded).abs() < 0.04,
        (_, Ok(ours), Ok(rounded)) if published.contains('.') => (ours - rounded).abs() < 0.0051,
        _ => ours == published,
    }
}

#[test]
#[ignore = "needs an optimised build"]
fn scale_1_gives_the_published_answers_at_dop_1_and_4() {
    for (number, rows) in (1..=22).cycle().zip(results("1")) {
        let published: Vec<_> = answer(number).unwrap().trim().lines().skip(1).collect();
        assert_eq!(rows.len(), published.len(), "query {number}");
        for (ours, theirs) in rows.iter().zip(published) {
            assert_eq!(ours.split('|').count(), theirs.split('|').count(), "query {number}");
            let same = ours.split('|').zip(theirs.split('|')).all(|(ours, theirs)| agrees(number, ours, theirs));
            assert!(same, "query {number}: {ours} is not {theirs}");
        }
    }
}

#[test]
fn a_small_scale_gives_the_same_rows_at_dop_1_and_4() {
    let results = results("0.002");
    assert_eq!(results[..22], results[22..]);
    assert_eq!(results[0].len(), 4);
}

/// To accept changed plans, run this with `PXTUNE_ACCEPT_PLANS=1` and read the difference in the file.
#[test]
fn the_plans_at_dop_4_are_the_stored_ones() {
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/tpch_plans.txt");
    let explain = |named: &str| format!("EXPLAIN {}", named.split_once('\n').unwrap().1);
    let queries: String = hinted_queries().split("-- name:").skip(1).map(explain).collect();
    let replies = sql_with(&["--scale", "0.01"], &(include_str!("../../../workloads/tpch.sql").to_owned() + &queries));
    let operator = |line: &str| match line.split('|').collect::<Vec<_>>()[..] {
        ["", id, operator, name, ..] if id != "ID" => {
            Some(format!("{} {name}", operator.trim_end()).trim_end().to_owned() + "\n")
        }
        _ => None,
    };
    let plans = replies.iter().filter_map(|reply| reply["text"].as_str()).zip(1..);
    let plans: String = plans
        .map(|(text, number)| format!("-- q{number}\n{}", text.lines().filter_map(operator).collect::<String>()))
        .collect();
    if std::env::var_os("PXTUNE_ACCEPT_PLANS").is_some() {
        std::fs::write(stored, &plans).unwrap();
    }
    let stored = std::fs::read_to_string(stored).unwrap();
    assert_eq!(stored.matches("-- q").count(), 22);
    plans
        .split("-- ")
        .zip(stored.split("-- "))
        .for_each(|(plan, stored)| assert!(plan == stored, "now\n{plan}\nwas\n{stored}"));
    assert_eq!(plans.len(), stored.len());
}
