//! The readers that are private to the pxtune package, included by path. The targets call the crates' directly.

#[path = "../../src/input/mod.rs"]
pub mod input;

#[path = "../../src/workload/directive.rs"]
mod directive;
#[path = "../../src/workload/load_line.rs"]
mod load_line;
#[path = "../../src/workload/script.rs"]
pub mod script;
