//! Skew and a busy leader, from the rows that EXPLAIN ANALYZE shows for each worker.

use itertools::Itertools;
use pxtune_advisor::findings::{Finding, FromWorkers, Unevenness, thresholds};
use serde_json::Value;

/// With fewer, one block decides who gets most.
const FEWEST_ROWS: f64 = 10_000.0;
/// A process that started early, or had more of a core, reads more blocks and so gets more rows. Only rows beyond
/// that are skew.
const ROWS_OVER_BLOCKS: f64 = 1.25;
/// In a longer run, a process that got all the blocks did not just start early.
const STARTING_SECONDS: f64 = 0.25;

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(0.0)
}

fn children(node: &Value) -> impl Iterator<Item = &Value> {
    node["Plans"].as_array().into_iter().flatten()
}

/// Rows are shown as a mean over the loops.
fn rows(node: &Value) -> f64 {
    number(&node["Actual Rows"]) * number(&node["Actual Loops"])
}

fn blocks(node: &Value) -> f64 {
    number(&node["Shared Hit Blocks"]) + number(&node["Shared Read Blocks"])
}

fn gathers(node: &Value) -> Vec<&Value> {
    let own = Some(node).filter(|node| number(&node["Workers Launched"]) > 0.0);
    own.into_iter().chain(children(node).flat_map(gathers)).collect()
}

/// Each worker's part of a node's figure, and last the leader's, which is what they leave.
fn by_process(node: &Value, workers: usize, leader_works: bool, figure: fn(&Value) -> f64) -> Vec<f64> {
    let shown = node["Workers"].as_array().map_or(&[][..], Vec::as_slice);
    let of_worker = |number: usize| shown.iter().find(|worker| worker["Worker Number"] == number).map_or(0.0, figure);
    let parts = (0..workers).map(of_worker).collect_vec();
    let rest = (figure(node) - parts.iter().sum::<f64>()).max(0.0);
    parts.into_iter().chain(leader_works.then_some(rest)).collect()
}

/// The lowest node whose rows are uneven, among those that share out the Gather's input.
fn skew(gather: &Value, dop: u32, seconds: f64, leader_works: bool) -> Option<FromWorkers> {
    let workers = number(&gather["Workers Launched"]) as usize;
    let outer = |node| children(node).find(|child| child["Parent Relationship"] == "Outer");
    let shared = std::iter::successors(outer(gather), |node| outer(*node)).collect_vec();
    let read = by_process(shared.last()?, workers, leader_works, blocks);
    shared.into_iter().rev().find_map(|node| {
        let rows = by_process(node, workers, leader_works, rows);
        let busiest = rows.iter().position_max_by(|a, b| a.total_cmp(b)).filter(|at| rows[*at] >= FEWEST_ROWS)?;
        let (load, share_of_blocks) = (Unevenness::of(&rows)?, read[busiest] / read.iter().sum::<f64>());
        let is_by_data =
            load.share >= share_of_blocks * ROWS_OVER_BLOCKS || (share_of_blocks > 0.99 && seconds >= STARTING_SECONDS);
        let column = ["Hash Cond", "Merge Cond", "Join Filter", "Filter"].iter().find_map(|key| node[key].as_str());
        let names = [node["Node Type"].as_str(), node["Relation Name"].as_str()];
        let node = names.into_iter().flatten().join(" on ");
        is_by_data.then(|| FromWorkers::UnevenRows { dop, node, column: column.map(String::from), load })
    })
}

pub fn findings(plan: &Value, dop: u32, seconds: f64, leader_works: bool) -> Vec<Finding> {
    let gathers = gathers(plan);
    let gathered = gathers.iter().map(|gather| rows(gather)).find(|rows| *rows >= thresholds::LEADER_BOUND_ROWS);
    let busy_leader = gathered.map(|rows| FromWorkers::BusyLeader { dop, gathered_rows: rows as u64 });
    let skew = gathers.iter().find_map(|gather| skew(gather, dop, seconds, leader_works));
    skew.into_iter().chain(busy_leader).map(Finding::from).collect()
}

#[cfg(test)]
mod tests {
    use pxtune_advisor::findings::Code;
    use serde_json::json;

    use super::*;

    /// A scan of 100,000 rows in 1,000 blocks, of which one worker got these and the leader the rest.
    fn codes(worker_rows: u32, worker_blocks: u32) -> Vec<Code> {
        let worker = json!({"Worker Number": 0, "Actual Rows": worker_rows, "Actual Loops": 1, "Shared Hit Blocks": worker_blocks});
        let scan = json!({"Parent Relationship": "Outer", "Actual Rows": 50_000, "Actual Loops": 2,
            "Shared Hit Blocks": 1000, "Workers": [worker]});
        let gather = json!({"Workers Launched": 1, "Actual Rows": 2, "Actual Loops": 1, "Plans": [scan]});
        findings(&gather, 2, 0.01, true).iter().map(Finding::code).collect()
    }

    #[test]
    fn a_worker_that_only_started_late_is_no_skew() {
        assert_eq!([codes(50_000, 500), codes(10_000, 100), codes(0, 0)], [[]; 3]);
        assert_eq!([codes(95_000, 400), codes(5_000, 600)], [[Code::Skew]; 2]);
    }
}
