//! A starting DOP and findings from a plan alone.

mod by_size;
mod engines;
mod findings;
mod start;

use pxtune_plan::signs::SerialTime;
use pxtune_plan::{Dfo, EngineId, PlanFacts, PlanNode, ReadPlan};

use crate::findings::Finding;
use engines::EngineRules;
pub use start::{Cap, Caution, OtherDop, StartingValue};

#[derive(Debug)]
pub struct Review {
    pub engine: EngineId,
    pub cores: u32,
    pub facts: PlanFacts,
    /// The DOP that the plan has now. Unlike `facts.max_dop`, it counts a leader that works.
    pub current_dop: Option<u32>,
    /// Whether the process that gathers the rows shares the workers' job, as PostgreSQL's leader does.
    pub leader_works: bool,
    pub serial_time: Option<SerialTime>,
    /// `None` when the text has lost its nesting.
    pub dfos: Option<Vec<Dfo>>,
    /// What is left to the coordinator.
    pub coordinator: Option<String>,
    /// `None` when the text does not show the plan's shape.
    pub advice: Option<StartingValue>,
    /// Most important first.
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
}

/// A plan, with what is needed to judge it.
struct Reviewer<'p> {
    plan: &'p ReadPlan,
    rules: &'static dyn EngineRules,
    cores: u32,
}

pub fn review(plan: &ReadPlan, cores: u32) -> Review {
    let reviewer = Reviewer { plan, rules: engines::rules(plan.engine), cores };
    let advice = reviewer.starting_value();
    Review {
        engine: plan.engine,
        cores,
        facts: plan.facts.clone(),
        current_dop: reviewer.current_dop(),
        leader_works: reviewer.rules.leader_works(plan),
        serial_time: plan.signs.serial_time,
        dfos: plan.tree.as_ref().map(PlanNode::dfos),
        coordinator: plan.tree.as_ref().map(PlanNode::coordinator_summary),
        findings: reviewer.findings(advice.as_ref()),
        advice,
        notes: plan.notes.clone(),
    }
}

impl Reviewer<'_> {
    fn has_dfos(&self) -> bool {
        self.plan.facts.dfos.is_some_and(|dfos| dfos > 0)
    }

    fn current_dop(&self) -> Option<u32> {
        let leader = u32::from(self.has_dfos() && self.rules.leader_works(self.plan));
        Some(self.plan.facts.max_dop?.saturating_add(leader))
    }

    /// A plan whose DOP is not shown counts as parallel if it has exchanges.
    fn is_parallel(&self) -> bool {
        self.has_dfos() && self.current_dop() != Some(1) && self.plan.signs.serial_cause.is_none()
    }
}
