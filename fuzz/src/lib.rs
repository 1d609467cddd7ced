//! pxtune's text readers, included by path: they are not public, and this way the engine need not be built.

pub use pxtune_sql as sql;

pub use pxtune_plan as shape;

#[path = "../../src/workload/script.rs"]
pub mod script;
