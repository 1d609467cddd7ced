//! Each shape's DOP for statements of several sizes, from the work of one sweep at a server's prices.

use std::collections::BTreeMap;

use itertools::Itertools;
use pxtune_plan::Shape;

use super::{Prices, Restated};
use crate::conclude::View;
use crate::goal::Candidate;
use crate::measurements::AtDop;
use crate::record::SizeAdvice;
use crate::shapes::fastest_and_balanced;

/// The last stands for anything longer too: by then the fixed costs no longer matter.
pub const SERIAL_SECONDS: [f64; 4] = [0.1, 1.0, 10.0, 100.0];

/// Statements that were not run at DOP 1 have no serial time to be sized by, and are left out.
pub fn advise_by_size(statements: &[&View], prices: &Prices) -> Vec<SizeAdvice> {
    let by_shape = statements.iter().filter_map(|view| Some((view.shape()?, view))).into_group_map();
    let advise = |((shape, views), serial_seconds): ((&Shape, &Vec<&&View>), f64)| {
        let curves = views.iter().filter_map(|view| curve_at(view, prices, serial_seconds)).collect_vec();
        let (dop, balanced_dop) = fastest_and_balanced(curves, &views.first()?.goal)?;
        Some(SizeAdvice { shape: *shape, serial_seconds, dop, balanced_dop })
    };
    by_shape.iter().sorted_by_key(|(shape, _)| **shape).cartesian_product(SERIAL_SECONDS).filter_map(advise).collect()
}

/// The statement's modelled times, with its tables grown or shrunk until DOP 1 takes `serial_seconds`.
fn curve_at(view: &View, prices: &Prices, serial_seconds: f64) -> Option<Vec<Candidate>> {
    // The rows that each worker gets hardly differ between runs, so one run a DOP will do.
    let seconds = |at: &AtDop, grow: f64| {
        let profile = at.runs.first()?.profile.as_ref()?;
        let demand = Restated { profile, production_rows: &BTreeMap::new(), grow, prices: Some(prices) }.demand();
        Some(demand.seconds(view.machinery.cores_for(&demand)))
    };
    let serial = view.runs.dops.get(&1)?;
    let (as_run, doubled) = (seconds(serial, 1.0)?, seconds(serial, 2.0)?);
    let grow =
        Some(1.0 + (serial_seconds - as_run) / (doubled - as_run)).filter(|grow| grow.is_finite() && *grow > 0.0)?;
    let allowed = view.runs.timed().filter(|at| view.may_be_advised(at) && !view.runs.only_adds_idle_workers(at));
    let curve: Vec<_> = allowed
        .map(|at| Some(Candidate { dop: at.dop, workers: at.workers(), seconds: seconds(at, grow)? }))
        .collect::<Option<_>>()?;
    (curve.len() > 1).then_some(curve)
}
