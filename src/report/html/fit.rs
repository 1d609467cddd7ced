//! The page of timings taken elsewhere, with the curve fitted to them.

use anyhow::Result;
use askama::Template;
use itertools::Itertools;

use super::axis::Unit;
use super::chart::{Chart, Dot, Ink, Plot, Trace};
use crate::report::{wording, words};
use pxtune_advisor::fit::{Axis, Fit, FitPoint, Measure};
use pxtune_advisor::record::Verdict;

const MODEL_STEPS: u32 = 80;

#[derive(Template)]
#[template(path = "fit.html")]
struct Page<'f> {
    fit: &'f Fit,
    across: &'static str,
    measure: &'static str,
    unit: Unit,
    chart: Chart,
}

pub fn page(fit: &Fit) -> Result<String> {
    let across = if fit.axis == Axis::Dop { "DOP" } else { "Load" };
    let (measure, unit) = match fit.measure {
        Measure::Seconds => ("Time", Unit::Seconds),
        Measure::Throughput => ("Throughput", Unit::PerSecond),
    };
    let dot = |point: &FitPoint| Dot {
        dop: point.dop,
        value: point.value,
        interval: point.low.zip(point.high),
        likely: None,
        samples: point.samples.clone(),
    };
    let (lowest, highest) =
        fit.points.iter().map(|point| f64::from(point.dop)).minmax().into_option().unwrap_or((1.0, 1.0));
    let steps =
        (0..=MODEL_STEPS).map(|step| lowest * (highest / lowest).powf(f64::from(step) / f64::from(MODEL_STEPS)));
    let plot = Plot {
        title: measure.into(),
        across,
        unit,
        series: vec![Trace { name: "", ink: Ink::Main, dots: fit.points.iter().map(dot).collect() }],
        model: steps.filter_map(|dop| Some((dop, fit.predicted(dop)?))).collect(),
        marks: [(Ink::Main, fit.choice.dop)].into_iter().chain(fit.next_dop.map(|next| (Ink::Rule, next))).collect(),
        ties: Some(fit.choice.range),
    };
    Ok(Page { fit, across, measure, unit, chart: plot.draw()? }.render()?)
}

impl Page<'_> {
    /// The point's value, its interval and the model's value.
    fn figures(&self, point: &FitPoint) -> [String; 3] {
        let print = |value| self.unit.print(value);
        let interval = point.low.zip(point.high).map(|(low, high)| format!("{} to {}", print(low), print(high)));
        [Some(print(point.value)), interval, self.fit.predicted(point.dop.into()).map(print)]
            .map(|text| text.unwrap_or(words::UNKNOWN.into()))
    }
}
