//! A starting DOP and findings from a plan alone.

mod findings;
mod syntax;

use serde::Serialize;

use crate::record::Verdict;
use pxtune_plan::{Dfo, EngineId, PlanFacts, PlanNode, ReadPlan, Shape};

#[derive(Debug, Serialize)]
pub struct Review {
    pub engine: EngineId,
    pub cores: u32,
    pub plan: PlanFacts,
    /// `None` when the text has lost its nesting.
    pub dfos: Option<Vec<Dfo>>,
    /// What is left to the coordinator.
    pub coordinator: Option<String>,
    pub advice: StartingValue,
    /// Most important first.
    pub findings: Vec<PlanFinding>,
    pub notes: Vec<String>,
}

/// The values are `None` when the text does not show the plan's shape.
#[derive(Debug, Serialize)]
pub struct StartingValue {
    pub dop: Option<u32>,
    pub rule_dop: Option<u32>,
    /// Where tuning usually ends.
    pub range: Option<[u32; 2]>,
    /// Never `clear`: nothing was measured.
    pub verdict: Verdict,
    pub hint: Option<String>,
    pub reason: String,
}

#[derive(Debug, Serialize)]
pub struct PlanFinding {
    pub code: &'static str,
    pub message: String,
    /// Statements or hints in the engine's own syntax.
    pub fix: Vec<String>,
}

pub fn review(plan: &ReadPlan, cores: u32) -> Review {
    let advice = match plan.facts.shape {
        Some(shape) => starting_value(plan, shape, cores),
        None => without_shape(cores),
    };
    Review {
        engine: plan.engine,
        cores,
        plan: plan.facts.clone(),
        dfos: plan.tree.as_ref().map(PlanNode::dfos),
        coordinator: plan.tree.as_ref().map(PlanNode::coordinator_summary),
        findings: findings::find(plan, cores, advice.dop),
        advice,
        notes: plan.notes.clone(),
    }
}

const NOT_MEASURED: &str = "This is a starting value, not a measurement.";

fn starting_value(plan: &ReadPlan, shape: Shape, cores: u32) -> StartingValue {
    let rule_dop = shape.rule_dop(cores);
    let (low, high) = shape.tuned_range(cores);
    let assumed = shape.assumed_dfos();
    let share = if assumed == 1 { "one worker a core".into() } else { format!("the cores divided by {assumed}") };
    let tuned = if low == high { low.to_string() } else { format!("{low} to {high}") };
    let mut reason =
        format!("{NOT_MEASURED} The rule gives a {shape} plan {share}: {rule_dop}. Tuning usually ends near {tuned}.");

    let partitions = plan.signs.partition_scans.iter().map(|scan| scan.partitions).max();
    let mut limit = partitions.filter(|count| plan.facts.dfos == Some(1) && (2..rule_dop).contains(count));
    if plan.engine == EngineId::PostgreSql && plan.facts.parallel_write.is_some() && plan.facts.dfos == Some(0) {
        reason += " But PostgreSQL runs this write in one process at any setting.";
        limit = Some(1);
    } else if let Some(count) = limit {
        reason +=
            &format!(" But this plan hands out {count} whole partitions, so more than {count} workers would idle.");
    } else if plan.engine == EngineId::PostgreSql && assumed > 1 {
        reason += &format!(
            " PostgreSQL runs a whole join in one set of workers, so values up to {cores} are worth timing too."
        );
    } else if let Some(running) = plan.facts.concurrent_dfos.filter(|running| *running > 0 && *running != assumed) {
        reason += &format!(
            " The rule assumes {assumed} busy at once and this plan runs {running} of its DFOs at once, so time {} too.",
            cores.div_ceil(running)
        );
    }
    let dop = limit.unwrap_or(rule_dop);
    StartingValue {
        dop: Some(dop),
        rule_dop: Some(rule_dop),
        range: Some([low, high]),
        verdict: Verdict::Inconclusive,
        hint: Some(syntax::ask_for_dop(
            plan,
            Some(if plan.engine == EngineId::PostgreSql && dop == 1 { 0 } else { dop }),
        )),
        reason,
    }
}

fn without_shape(cores: u32) -> StartingValue {
    let [single, join, deep] = [Shape::SingleTable, Shape::Join, Shape::RightDeep].map(|shape| shape.rule_dop(cores));
    let reason = format!(
        "The text does not show the plan's shape. The rule gives {single} for a single table, {join} for a join or a \
         global index, and {deep} for a right-deep join. Each is a starting value, not a measurement."
    );
    StartingValue { dop: None, rule_dop: None, range: None, verdict: Verdict::Inconclusive, hint: None, reason }
}
