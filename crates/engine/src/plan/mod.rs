//! From a parsed statement to a tree of operators cut into DFOs.

pub mod node;

pub mod bind;

mod operators;

pub mod parallel;

pub mod explain;
