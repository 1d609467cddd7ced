//! PostgreSQL's EXPLAIN, with or without ANALYZE. A Gather is the top of a DFO, and its workers run all of it.

mod marks;
mod text;

use itertools::Itertools;

use super::json::Document;
use super::outline::{Inputs, Listed, Outline};
use super::signs::{Reads, SerialCause, SerialTime, TimeSource, WorkerLoads};
use super::{EngineId, Gap, ReadPlan, ensure_few_operators};
use crate::{PlanNode, Role};

/// Stands above a subquery that the leader runs before the node that holds it.
const INIT_PLAN: &str = "InitPlan";

/// The planner prices a row at about 0.02 units, and a scan takes about 0.1 microseconds for one.
const SECONDS_PER_COST: f64 = 5e-6;

/// A plan in either format.
#[derive(Default)]
struct Explain {
    nodes: Vec<ExplainNode>,
    gaps: Vec<Gap>,
    /// The text that may hold the settings and the execution time.
    summary: String,
    /// From the line that auto_explain logs before the plan.
    logged_milliseconds: Option<f64>,
}

/// A plan node, from either format.
#[derive(Default)]
struct ExplainNode {
    depth: usize,
    /// Such as `Parallel Seq Scan`.
    kind: String,
    /// The alias of the table that it reads or writes.
    relation: String,
    /// The table's own name, quoted for use in a statement.
    table: Option<String>,
    cost: Option<f64>,
    actual_milliseconds: Option<f64>,
    /// The statement was run, and never reached this node.
    never_executed: bool,
    workers_planned: Option<u32>,
    workers_launched: Option<u32>,
    actual_rows: Option<f64>,
    /// Shown with VERBOSE.
    worker_rows: Vec<f64>,
}

pub fn read_text(lines: &[String]) -> anyhow::Result<Vec<ReadPlan>> {
    let plans = text::find_plans(lines);
    ensure_few_operators(plans.len())?;
    plans.into_iter().map(into_plan).collect()
}

pub fn read_json(document: &Document) -> anyhow::Result<ReadPlan> {
    let mut worker_rows = vec![Vec::new(); document.objects.len()];
    for worker in document.objects.iter().filter(|object| object.text("Worker Number").is_some()) {
        if let Some((parent, rows)) = worker.parent.zip(worker.number("Actual Rows")) {
            worker_rows[parent].push(rows);
        }
    }
    let mut nodes = Vec::new();
    for (object, worker_rows) in document.objects.iter().zip(worker_rows) {
        let Some(node_type) = object.text("Node Type") else { continue };
        let mut depth = 2 * object.depth;
        if object.text("Parent Relationship") == Some(INIT_PLAN) {
            nodes.push(ExplainNode { depth, kind: INIT_PLAN.into(), ..ExplainNode::default() });
            depth += 1;
        }
        let parallel = if object.text("Parallel Aware") == Some("true") { "Parallel " } else { "" };
        let kind = if node_type == "ModifyTable" { object.text("Operation").unwrap_or("Update") } else { node_type };
        nodes.push(ExplainNode {
            depth,
            kind: format!("{parallel}{kind}"),
            relation: object.text("Alias").or(object.text("Relation Name")).unwrap_or("").to_owned(),
            table: object.text("Relation Name").map(|table| {
                let parts = object.text("Schema").into_iter().chain([table]);
                parts.map(|part| quoted(&part.replace("\\\"", "\"").replace("\\\\", "\\"))).join(".")
            }),
            cost: object.number("Total Cost"),
            actual_milliseconds: object.number("Actual Total Time"),
            never_executed: object.number("Actual Loops") == Some(0.0),
            workers_planned: object.count("Workers Planned"),
            workers_launched: object.count("Workers Launched"),
            actual_rows: object.number("Actual Rows"),
            worker_rows,
        });
    }
    let starts_inside = document.objects[0].text("Parent Relationship").is_some();
    let gaps = starts_inside.then_some(Gap::Start).into_iter().chain((!document.is_closed).then_some(Gap::End));
    into_plan(Explain { nodes, gaps: gaps.collect(), summary: document.around.clone(), logged_milliseconds: None })
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn into_plan(explain: Explain) -> anyhow::Result<ReadPlan> {
    let nodes = &explain.nodes;
    let (operators, gaps) = (nodes.iter().map(classify).collect(), explain.gaps.clone());
    // Nothing has to follow a plan's last node, so only a node that lacks an input shows a cut.
    let mut plan = Outline { engine: EngineId::PostgreSql, operators, gaps, is_closed: true }.into_plan()?;
    if let Some(tree) = &mut plan.tree {
        lift_init_plans(tree);
        plan.facts.scan_dop = tree.facts().scan_dop;
    }
    let gathers = || nodes.iter().filter(|node| is_gather(node));
    // A Gather that was never reached prints `Workers Launched: 0` too.
    let reached = || gathers().filter(|node| !node.never_executed);
    plan.workers_planned = gathers().filter_map(|node| node.workers_planned).max();
    plan.workers_launched = reached().filter_map(|node| node.workers_launched).max();
    // Whether several Gathers hold their workers at once depends on how their rows are fetched.
    let held = reached().map(|node| node.workers_launched.or(node.workers_planned)).filter(|held| *held != Some(0));
    let is_whole = plan.facts.shape.is_some();
    plan.facts.concurrent_dfos = plan.facts.dfos.filter(|dfos| is_whole && *dfos <= 1);
    plan.facts.peak_workers = match held.at_most_one() {
        Ok(only) if is_whole => only.unwrap_or(Some(0)),
        _ => None,
    };

    let signs = &mut plan.signs;
    signs.coordinators = gathers().count();
    // One worker and the leader are two processes.
    signs.serial_dfos = 0;
    // The planner uses no workers anywhere in a statement that locks rows.
    let locks_rows = signs.coordinators == 0 && nodes.iter().any(|node| node.kind == "LockRows");
    signs.serial_cause = locks_rows.then_some(SerialCause::LocksRows);
    let granted = reached().filter_map(|node| node.workers_planned.zip(node.workers_launched));
    signs.shortfall =
        granted.filter(|(planned, launched)| launched < planned).max_by_key(|(planned, launched)| planned - launched);
    let with_workers = reached().filter(|node| node.workers_launched != Some(0));
    signs.gathered_rows =
        with_workers.filter_map(|node| node.actual_rows).filter(|rows| rows.is_finite()).reduce(f64::max);
    let shared_scans = nodes.iter().filter(|node| node.kind.starts_with("Parallel") && node.kind.ends_with("Scan"));
    let by_all = shared_scans.filter(|node| Some(node.worker_rows.len() as u32) == plan.workers_launched);
    signs.worker_loads = by_all.map(|node| WorkerLoads::Rows(node.worker_rows.clone())).collect();
    signs.tables = scanned_tables(nodes);
    let setting = regex!(r#"\b((?:max|parallel)_\w+)(?: = '|"\s*:\s*")(\w+)"#);
    signs.settings = setting.captures_iter(&explain.summary).map(|found| (found[1].into(), found[2].into())).collect();
    plan.signs.serial_time = serial_time(&explain, &plan);
    Ok(plan)
}

/// Those that take the storage parameter `parallel_workers`, which foreign tables and the catalogs do not.
fn scanned_tables(nodes: &[ExplainNode]) -> Vec<String> {
    let scans =
        nodes.iter().filter(|node| regex!(r"(?:Seq|Only|Heap) Scan|^(?:Parallel )?Index Scan").is_match(&node.kind));
    let costliest_first = scans.sorted_by(|one, other| other.cost.unwrap_or(0.0).total_cmp(&one.cost.unwrap_or(0.0)));
    let tables = costliest_first.filter_map(|node| node.table.clone());
    tables.filter(|table| !table.trim_start_matches('"').starts_with("pg_")).unique().collect()
}

fn serial_time(explain: &Explain, plan: &ReadPlan) -> Option<SerialTime> {
    let root = explain.nodes.first().filter(|_| !plan.gaps.contains(&Gap::Start));
    let stated = regex!(r#"(?:Execution ?[Tt]ime|Total runtime)"?\s*:\s*"?(\d[\d.eE+-]*)\s*(?:ms|[",}])"#)
        .captures(&explain.summary);
    let milliseconds = stated.and_then(|found| found[1].parse().ok());
    let processes = plan.workers_launched.or(plan.workers_planned).unwrap_or(0).saturating_add(1);
    let gather = explain.nodes.iter().filter(|node| is_gather(node)).exactly_one().ok();
    let (seconds, gather_seconds, source) = match milliseconds
        .or(explain.logged_milliseconds)
        .or(root.and_then(|root| root.actual_milliseconds))
    {
        Some(total) => (total / 1e3, gather.and_then(|node| Some(node.actual_milliseconds? / 1e3)), TimeSource::Actual),
        None => (
            root?.cost? * SECONDS_PER_COST,
            gather.and_then(|node| Some(node.cost? * SECONDS_PER_COST)),
            TimeSource::Cost,
        ),
    };
    SerialTime::partly_parallel(seconds, gather_seconds, processes, source)
}

fn is_gather(node: &ExplainNode) -> bool {
    node.kind == "Gather" || node.kind == "Gather Merge"
}

fn classify(node: &ExplainNode) -> Listed {
    let kind = node.kind.as_str();
    let (role, least_inputs) = if is_gather(node) {
        (Role::ExchangeOut { id: None, distribution: None, dop: node.workers_planned }, 1)
    } else if matches!(kind, "Insert" | "Update" | "Delete" | "Merge") {
        (Role::Write, 1)
    } else if kind.ends_with(" Join") || kind.starts_with("Nested Loop") {
        (Role::Join, 2)
    } else if regex!(r"(?:Seq|Only|Heap|Sample|Tid|Range|Foreign) Scan$|^(?:Parallel )?Index Scan").is_match(kind) {
        (Role::Scan { alias: node.relation.to_lowercase() }, usize::from(kind.ends_with("Heap Scan")))
    } else {
        let has_input =
            regex!(r"Aggregate|Sort|Hash$|Append|Limit|Materialize|Memoize|Unique|WindowAgg|^Group|InitPlan");
        (Role::Other, usize::from(has_input.is_match(kind)))
    };
    let reads = if matches!(kind, "Result" | "Values Scan" | "Function Scan") { Reads::NoTable } else { Reads::Tables };
    Listed {
        reads,
        ..Listed::new(node.depth, node.kind.clone(), node.relation.clone(), role, Inputs::AtLeast(least_inputs))
    }
}

/// The InitPlans of a Gather are printed below it, but its workers do not run them.
fn lift_init_plans(node: &mut PlanNode) {
    node.children.iter_mut().for_each(lift_init_plans);
    if matches!(node.role, Role::ExchangeOut { .. }) && node.children.iter().any(|child| child.operator == INIT_PLAN) {
        let mut children: Vec<PlanNode> = node.children.extract_if(.., |child| child.operator == INIT_PLAN).collect();
        let leader = PlanNode { operator: String::new(), name: String::new(), role: Role::Other, children: Vec::new() };
        children.push(std::mem::replace(node, leader));
        node.children = children;
    }
}
