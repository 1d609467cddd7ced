//! What differs between engines: how each runs a plan, and each fix in its own syntax.
//!
//! The trait has no default methods, so that a new engine cannot get another's SQL unnoticed.

mod oceanbase;
mod oracle;
mod postgresql;

use pxtune_plan::{EngineId, ReadPlan};

use super::Caution;
use crate::findings::{WhySerial, WriteObstacle};

/// A `dop` of `None` is one that is not known.
pub trait EngineRules {
    /// Whether the process that gathers the rows shares the workers' job, and so counts towards the DOP.
    fn leader_works(&self, plan: &ReadPlan) -> bool;
    /// Whether the same workers run all of a plan's parallel part, joins included.
    fn has_one_set_of_workers(&self) -> bool;
    fn highest_dop(&self) -> Option<u32>;
    /// What to say of a serial plan that shows no cause.
    fn why_serial(&self) -> WhySerial;
    /// Of a plan whose write is serial.
    fn write_obstacle(&self, plan: &ReadPlan) -> WriteObstacle;
    /// Whether the plan shows that a hint for the whole statement is in force.
    fn has_statement_hint(&self, plan: &ReadPlan) -> bool;

    fn ask_for_dop(&self, plan: &ReadPlan, dop: Option<u32>) -> Vec<String>;
    /// What to know before pasting `ask_for_dop`.
    fn cautions(&self, plan: &ReadPlan, dop: u32) -> Vec<Caution>;
    fn make_write_parallel(&self, plan: &ReadPlan, dop: Option<u32>) -> Vec<String>;
    /// Room for the workers that the plan `asked` for, and for those of `dop`.
    fn allow_workers(&self, plan: &ReadPlan, asked: u32, dop: Option<u32>) -> Vec<String>;
    /// Redistributes a join's inputs, so that neither is read partition by partition.
    fn join_by_hash(&self) -> Option<String>;
    fn declare_function_safe(&self) -> Vec<String>;
    fn gather_statistics(&self) -> &'static str;
    /// How to get a plan that shows each DOP.
    fn show_dop(&self) -> &'static str;
}

pub fn rules(engine: EngineId) -> &'static dyn EngineRules {
    match engine {
        // The built-in engine has OceanBase's hints and execution model. A command has no plan to review.
        EngineId::OceanBase | EngineId::Builtin | EngineId::Command => &oceanbase::OceanBase,
        EngineId::Oracle => &oracle::Oracle,
        EngineId::PostgreSql => &postgresql::PostgreSql,
    }
}

/// The note in which OceanBase or Oracle says that parallel DML is off.
pub fn parallel_dml_note(plan: &ReadPlan) -> Option<&String> {
    plan.notes.iter().find(|note| note.starts_with("PDML") && note.contains("disabled"))
}

/// Whether that note names a cause that no hint removes.
fn note_names_obstacle(plan: &ReadPlan) -> bool {
    let is_only_not_asked_for =
        |note: &str| ["not decorated", "session", "hint"].iter().any(|words| note.contains(words));
    parallel_dml_note(plan).is_some_and(|note| note.contains("because") && !is_only_not_asked_for(note))
}

/// The hint comment that OceanBase and Oracle share.
fn parallel_hint(dop: Option<u32>, enables_dml: bool) -> String {
    match dop {
        Some(1) => "/*+ NO_PARALLEL */".into(),
        _ if enables_dml => format!("/*+ ENABLE_PARALLEL_DML PARALLEL({}) */", degree(dop)),
        _ => format!("/*+ PARALLEL({}) */", degree(dop)),
    }
}

fn degree(dop: Option<u32>) -> String {
    dop.map_or_else(|| "n".into(), |dop| dop.to_string())
}
