//! pxtune measures a SQL statement at a sweep of degrees of parallelism (DOP) and says which to use.
//!
//! The items here keep working in later releases. The `pxtune-*` crates below this one are internal.

mod capture;
mod cli;
mod database;
mod input;
mod machine;
mod report;
mod sweep;
mod targets;
mod workload;

pub use cli::main;
pub use database::{Database, Trial};
