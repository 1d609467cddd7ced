//! The built-in engine: in memory, columnar, with OceanBase's model of parallel execution.
//!
//! A statement's path: `session` parses it; `plan::serial` resolves its names and orders its joins; `plan::parallel`
//! cuts it into DFOs; `exec` runs those on threads against a snapshot of `storage`, and hands back the next snapshot.
//!
//! This crate is internal to pxtune: any release may change it.

pub mod clock;

pub mod error;

pub mod types;

pub mod batch;

pub mod expr;

pub mod storage;

pub mod plan;

pub mod exec;

pub mod session;

pub mod yardstick;
