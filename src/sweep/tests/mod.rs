//! Sweeps of a scripted target, which need no clock.

mod advice;
mod error_rate;
mod jobs;
mod pooling;
mod rounds;
mod scripted;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::LogNormal;

use crate::sweep::Settings;
use pxtune_advisor::record::Statement;
use scripted::{Call, Scripted, taking};

const QUERY: &str = "-- name: a\nSELECT 1 FROM t;";
const TWO_QUERIES: &str = "-- name: a\nSELECT 1 FROM t;\n-- name: b\nSELECT 2 FROM t;";

/// Fastest at DOP 15, which DOP 20 and 30 tie with.
fn knee(dop: u32) -> f64 {
    1.0 / f64::from(dop.min(15)) + 0.0002 * f64::from(dop)
}

fn with_knee() -> Scripted {
    Scripted::new(|call| Ok(taking(knee(call.dop))))
}

fn noise(call: &Call, size: f64) -> f64 {
    Xoshiro256PlusPlus::seed_from_u64(call.index as u64).sample(LogNormal::new(0.0, size).unwrap())
}

fn only_statement(target: &mut Scripted, settings: &Settings) -> Statement {
    target.sweep(QUERY, settings).run.statements.remove(0)
}

fn dops(statement: &Statement) -> Vec<u32> {
    statement.points.iter().map(|point| point.dop).collect()
}

fn codes(statement: &Statement) -> Vec<&str> {
    statement.findings.iter().map(|finding| finding.code.as_str()).collect()
}
