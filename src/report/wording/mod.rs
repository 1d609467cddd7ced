//! Every sentence that explains the advisor's data: reasons, limits, findings, caveats and comparisons.

mod caveats;
mod command;
mod compare;
mod doubt;
mod findings;
mod fit;
pub mod job;
mod limit;
mod plan_findings;
mod plan_review;
mod reason;
mod server_findings;
pub mod terms;
mod worker_findings;

pub use caveats::{caveat, no_advice};
pub use compare::{incomparable, instability, next_step, not_compared, remark, statement_difference};
pub use doubt::verdicts;
pub use findings::finding;
pub use fit::{fit_reason, model_summary};
pub use limit::limit;
pub use plan_review::plan_reason;
pub use reason::reason;

use pxtune_advisor::findings::NamedActor;
use pxtune_plan::Actor;

/// A DFO by its number and job, or the coordinator.
fn actor(named: &NamedActor) -> String {
    match named.actor {
        Actor::Coordinator => "the coordinator".into(),
        Actor::Dfo(id) if named.job.is_empty() => format!("DFO {id}"),
        Actor::Dfo(id) => format!("DFO {id} ({})", named.job),
    }
}
