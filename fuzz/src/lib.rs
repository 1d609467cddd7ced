//! pxtune's text readers, included by path: they are not public.

pub use pxtune_sql as sql;

pub use pxtune_plan as shape;

#[path = "../../src/workload/directive.rs"]
mod directive;
#[path = "../../src/workload/load_line.rs"]
mod load_line;
#[path = "../../src/workload/script.rs"]
pub mod script;
