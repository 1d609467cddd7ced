//! PostgreSQL's EXPLAIN, with or without ANALYZE. A Gather is the top of a DFO, and its workers run all of it.

mod text;

use super::json::Document;
use super::outline::{Inputs, Outline, Step};
use super::{EngineId, Gap, ReadPlan, WorkerLoads, ensure_few_operators};
use crate::{PlanNode, Role};

/// Stands above a subquery that the leader runs before the node that holds it.
const INIT_PLAN: &str = "InitPlan";

/// A plan node, from either format.
#[derive(Default)]
struct Node {
    depth: usize,
    /// Such as `Parallel Seq Scan`.
    kind: String,
    /// The alias of the table that it reads or writes.
    relation: String,
    workers_planned: Option<u32>,
    workers_launched: Option<u32>,
    actual_rows: Option<f64>,
    /// Shown with VERBOSE.
    worker_rows: Vec<f64>,
}

pub fn read_text(lines: &[String]) -> anyhow::Result<Vec<ReadPlan>> {
    let plans = text::find_plans(lines);
    ensure_few_operators(plans.len())?;
    plans.into_iter().map(|(nodes, gaps)| into_plan(&nodes, gaps)).collect()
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
            nodes.push(Node { depth, kind: INIT_PLAN.into(), ..Node::default() });
            depth += 1;
        }
        let parallel = if object.text("Parallel Aware") == Some("true") { "Parallel " } else { "" };
        let kind = if node_type == "ModifyTable" { object.text("Operation").unwrap_or("Update") } else { node_type };
        nodes.push(Node {
            depth,
            kind: format!("{parallel}{kind}"),
            relation: object.text("Alias").or(object.text("Relation Name")).unwrap_or("").to_owned(),
            workers_planned: object.count("Workers Planned"),
            workers_launched: object.count("Workers Launched"),
            actual_rows: object.number("Actual Rows"),
            worker_rows,
        });
    }
    let starts_inside = document.objects[0].text("Parent Relationship").is_some();
    let gaps = [(starts_inside, Gap::Start), (!document.is_closed, Gap::End)];
    into_plan(&nodes, gaps.into_iter().filter(|(found, _)| *found).map(|(_, gap)| gap).collect())
}

fn into_plan(nodes: &[Node], gaps: Vec<Gap>) -> anyhow::Result<ReadPlan> {
    let steps = nodes.iter().map(step).collect();
    // Nothing has to follow a plan's last node, so only a node that lacks an input shows a cut.
    let mut plan = Outline { engine: EngineId::PostgreSql, steps, gaps, is_closed: true }.into_plan()?;
    if let Some(tree) = &mut plan.tree {
        lift_init_plans(tree);
        plan.facts.scan_dop = tree.facts().scan_dop;
    }
    let gathers = || nodes.iter().filter(|node| is_gather(node));
    plan.workers_planned = gathers().filter_map(|node| node.workers_planned).max();
    plan.workers_launched = gathers().filter_map(|node| node.workers_launched).max();
    // Whether several Gathers hold their workers at once depends on how their rows are fetched.
    let known = plan.facts.shape.is_some() && gathers().count() <= 1;
    plan.facts.concurrent_dfos = plan.facts.dfos.filter(|_| known);
    plan.facts.peak_workers = gathers().next().map_or(Some(0), |node| node.workers_planned).filter(|_| known);

    let signs = &mut plan.signs;
    signs.coordinators = gathers().count();
    // One worker and the leader are two processes.
    signs.serial_dfos = 0;
    let granted = gathers().filter_map(|node| node.workers_planned.zip(node.workers_launched));
    signs.shortfall =
        granted.filter(|(planned, launched)| launched < planned).max_by_key(|(planned, launched)| planned - launched);
    signs.gathered_rows =
        gathers().filter_map(|node| node.actual_rows).filter(|rows| rows.is_finite()).reduce(f64::max);
    let shared_scans = nodes.iter().filter(|node| node.kind.starts_with("Parallel") && node.kind.ends_with("Scan"));
    let by_all = shared_scans.filter(|node| Some(node.worker_rows.len() as u32) == plan.workers_launched);
    signs.worker_loads = by_all.map(|node| WorkerLoads::Rows(node.worker_rows.clone())).collect();
    Ok(plan)
}

fn is_gather(node: &Node) -> bool {
    node.kind == "Gather" || node.kind == "Gather Merge"
}

fn step(node: &Node) -> Step {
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
    Step::new(node.depth, node.kind.clone(), node.relation.clone(), role, Inputs::AtLeast(least_inputs))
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
