//! A statement's curves against DOP.

use anyhow::Result;
use itertools::Itertools;

use super::axis::{Unit, is_drawable};
use super::chart::{Chart, Dot, Ink, Plot, Trace};
use crate::report::words;
use pxtune_advisor::record::{Point, Run, Statement};

const SPARK_SIZE: (f64, f64) = (84.0, 20.0);

pub fn time(point: &Point) -> Dot {
    Dot {
        dop: point.dop,
        value: point.seconds,
        interval: Some((point.low, point.high)),
        likely: point.likely.map(Into::into),
        samples: point.samples.clone(),
    }
}

fn speedup(base: &Point, point: &Point) -> Dot {
    let value = base.seconds / point.seconds;
    Dot {
        dop: point.dop,
        value,
        interval: Some((base.seconds / point.high, base.seconds / point.low)),
        likely: point.likely.map(|_| (words::least_speedup(value, base, point).min(value), value)),
        samples: point.samples.iter().map(|seconds| base.seconds / seconds).collect(),
    }
}

/// The point that speed-ups are against: DOP 1, or the lowest that was run.
fn base(statement: &Statement) -> Option<&Point> {
    statement.points.iter().filter(|point| is_drawable(point.seconds)).min_by_key(|point| point.dop)
}

pub fn likely_speedup(statement: &Statement, point: &Point) -> String {
    base(statement)
        .map_or(words::UNKNOWN.into(), |base| words::likely_speedup(base.seconds / point.seconds, base, point))
}

pub fn charts(run: &Run, statement: &Statement) -> Result<Vec<Chart>> {
    let Some(base) = base(statement) else { return Ok(Vec::new()) };
    let advice = statement.advice.as_ref();
    let marks = advice.into_iter().map(|advice| (Ink::Main, advice.dop));
    let rule = advice.and_then(|advice| Some((Ink::Rule, advice.rule_dop?)));
    let other = advice.and_then(|advice| words::other_choice(run.goal, advice)).map(|(_, dop)| (Ink::OtherChoice, dop));
    let marks = marks.chain(other).chain(rule).chain([(Ink::Cores, run.cores)]).collect_vec();
    let plot = |title: String, unit, dot: &dyn Fn(&Point) -> Option<Dot>| Plot {
        title,
        across: "DOP",
        unit,
        series: vec![Trace { name: "", ink: Ink::Main, dots: statement.points.iter().filter_map(dot).collect() }],
        model: Vec::new(),
        marks: marks.clone(),
        ties: advice.map(|advice| advice.range),
    };
    // A server may count workers at DOP 1 too, but that is the one thread that the others are measured by.
    let workers = |point: &Point| f64::from(if point.dop == 1 { 1 } else { point.workers.max(1) });
    let cores_each = (f64::from(run.cores) / f64::from(run.clients.max(1))).max(1.0);
    let ideal = |point: &Point| (point.dop.into(), workers(point).min(cores_each) / workers(base).min(cores_each));
    let basis = words::basis(run.basis_of(statement));

    let mut plots = vec![plot(format!("Time, {basis}"), Unit::Seconds, &|point| Some(time(point)))];
    if statement.points.len() > 1 {
        let speedups =
            plot(format!("Speed-up over DOP {}", base.dop), Unit::Factor, &|point| Some(speedup(base, point)));
        plots.push(Plot { model: statement.points.iter().map(ideal).collect(), ..speedups });
    }
    let bare = |point: &Point, value: Option<f64>| Some(Dot { dop: point.dop, value: value?, ..Dot::default() });
    let loaded = [
        plot(format!("Statements a second, {} clients", run.clients), Unit::PerSecond, &|point| {
            bare(point, point.throughput)
        }),
        plot("Latency, 95th percentile".into(), Unit::Seconds, &|point| bare(point, point.p95_seconds)),
    ];
    plots.extend(loaded.into_iter().filter(|plot| !plot.series[0].dots.is_empty()));
    plots.into_iter().map(Plot::draw).collect()
}

/// A word-sized curve of speed against DOP, as SVG paths.
pub struct Spark {
    pub line: String,
    pub advised: String,
}

pub fn spark(statement: &Statement) -> Spark {
    let points = statement.points.iter().filter(|point| is_drawable(point.seconds)).collect_vec();
    let fastest = points.iter().map(|point| point.seconds).fold(f64::INFINITY, f64::min);
    let place = |at: usize| {
        let across = at as f64 / (points.len() - 1).max(1) as f64;
        format!("{:.0} {:.1}", across * SPARK_SIZE.0, (1.0 - fastest / points[at].seconds) * SPARK_SIZE.1)
    };
    let advised =
        points.iter().position(|point| statement.advice.as_ref().is_some_and(|advice| advice.dop == point.dop));
    Spark {
        line: (0..points.len()).map(|at| format!("{}{}", if at == 0 { 'M' } else { 'L' }, place(at))).join(""),
        advised: advised.map(|at| format!("M{}h0", place(at))).unwrap_or_default(),
    }
}
