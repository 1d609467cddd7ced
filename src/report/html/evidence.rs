//! The figure that stands beside a finding.

use itertools::Itertools;
use pxtune_advisor::record::Evidence;

use super::axis::amount;
use crate::report::words;

pub enum Figure<'e> {
    Loads(Loads),
    Blocked { dop: u32, producer: &'e str, consumer: &'e str, working: String, blocked: String },
}

/// A column for each worker, the busiest first, in a box that is one unit wide for each and 100 high.
pub struct Loads {
    pub title: String,
    pub workers: usize,
    pub busiest: String,
    pub even: String,
    pub even_top: f64,
    /// The columns after the busiest, as an SVG path.
    pub others: String,
}

pub fn figure(evidence: Option<&Evidence>) -> Option<Figure<'_>> {
    match evidence? {
        Evidence::Rows { dop, of, by_worker } => {
            loads(format!("Rows of each worker of {of}, at DOP {dop}"), by_worker, |rows| {
                words::count(rows.round(), "row")
            })
        }
        Evidence::Seconds { dop, of, by_worker } => {
            loads(format!("Time of each worker of {of}, at DOP {dop}"), by_worker, words::seconds)
        }
        Evidence::Blocked { dop, producer, consumer, blocked_share } => Some(Figure::Blocked {
            dop: *dop,
            producer,
            consumer,
            working: words::percent(1.0 - blocked_share),
            blocked: words::percent(*blocked_share),
        }),
    }
}

fn loads(title: String, by_worker: &[f64], print: fn(f64) -> String) -> Option<Figure<'static>> {
    let loads = by_worker.iter().copied().map(amount).sorted_by(|a, b| b.total_cmp(a)).collect_vec();
    let (most, total) = (*loads.first().filter(|most| **most > 0.0)?, loads.iter().sum::<f64>());
    let top = |load: f64| (100.0 - 100.0 * load / most).round().min(99.0);
    let label = |load: f64| format!("{}, {}", print(load), words::percent(load / total));
    let even = total / loads.len() as f64;
    Some(Figure::Loads(Loads {
        title,
        workers: loads.len(),
        busiest: label(most),
        even: label(even),
        even_top: top(even),
        others: loads.iter().enumerate().skip(1).map(|(at, load)| format!("M{at}.5 100V{}", top(*load))).join(""),
    }))
}
