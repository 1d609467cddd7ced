//! From a parsed statement to a tree of operators cut into DFOs.
//!
//! `bind` turns a statement into a `logical` relation, with its subqueries as joins. `optimize` rewrites that by a list
//! of rules, and `lower` makes operators of it: `serial` runs these three. `parallel` then adds the exchanges.

mod bind;
pub mod explain;
mod grouping;
pub mod index_build;
mod logical;
mod lower;
pub mod node;
mod operators;
mod optimize;
pub mod parallel;
pub mod serial;
pub mod window;

pub(crate) use bind::same_name;
pub use bind::{implicit_default, names_sequence};
