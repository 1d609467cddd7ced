//! Measurements and a goal in; advice and findings out, as data.
//!
//! Everything here is a pure function: it knows no engine, clock or file, and it writes no sentence. [`conclude`] is
//! the way in for a sweep's measurements.
//!
//! This crate is internal to pxtune: any release may change it.

pub mod balance;
pub mod compare;
pub mod conclude;
pub mod findings;
pub mod fit;
pub mod goal;
pub mod job;
pub mod measurements;
pub mod model;
pub mod plan_review;
mod pooling;
pub mod projection;
pub mod recommend;
pub mod record;
pub mod schedule;
pub mod search;
pub mod shapes;
pub mod statistics;

pub use conclude::conclude;
