//! One plan tree for every engine, what follows from it (DFOs, peak workers and shape), and what its workers did.
//!
//! This crate is internal to pxtune: any release may change it.

mod dfo;
mod engine_id;
pub mod profile;
mod read;
mod shape;
pub mod tally;
mod tree;

pub use dfo::{Actor, Dfo, admitted_dop, first_child};
pub use engine_id::EngineId;
pub use read::{Gap, MAX_PLAN_BYTES, ReadPlan, read_plan, read_plans, signs};
pub use shape::Shape;
pub use tree::{PlanFacts, PlanNode, Role};
