//! Advice from timings, and the model fitted to them, for a terminal.

use super::terminal::{join, list, paragraph, table};
use super::{wording, words};
use pxtune_advisor::fit::{Fit, Measure};
use pxtune_advisor::record::Verdict;

pub fn fit_text(fit: &Fit) -> String {
    let advice = &fit.choice;
    let verdict = if fit.verdict() == Verdict::Clear { "clear" } else { "inconclusive" };
    let ties = if advice.range[0] < advice.range[1] {
        format!("; {} may be as good", words::range(advice.range))
    } else {
        String::new()
    };
    let next = match fit.next_dop {
        Some(next) => format!("Next to time: {} {next}", fit.axis),
        None if fit.points.len() > 1 => "Next to time: nothing more between these values".into(),
        None => String::new(),
    };
    join([
        format!("Advice: {} {} ({verdict}{ties})\n{}", fit.axis, advice.dop, paragraph(&wording::fit_reason(fit))),
        points(fit),
        model(fit),
        list(
            "Findings",
            fit.findings.iter().map(wording::finding).map(|finding| format!("{}: {}", finding.code, finding.message)),
        ),
        next,
    ])
}

fn points(fit: &Fit) -> String {
    let (name, figure): (_, fn(f64) -> String) = match fit.measure {
        Measure::Seconds => ("Time", words::seconds),
        Measure::Throughput => ("Throughput", words::number),
    };
    let rows = fit.points.iter().map(|point| {
        let growth = point.value / fit.points[0].value;
        let interval = point.low.zip(point.high).map(|(low, high)| format!("{} to {}", figure(low), figure(high)));
        vec![
            point.dop.to_string(),
            point.samples.len().to_string(),
            figure(point.value),
            interval.unwrap_or(words::UNKNOWN.into()),
            words::factor(if fit.measure == Measure::Seconds { 1.0 / growth } else { growth }),
            fit.predicted(point.dop.into()).map_or(words::UNKNOWN.into(), figure),
            if point.dop == fit.choice.dop { "advised" } else { "" }.into(),
        ]
    });
    table(&[&fit.axis.to_string(), "Runs", name, "90% interval", "Speed-up", "Model", ""], rows)
}

fn model(fit: &Fit) -> String {
    let model = &fit.model;
    let coefficients = model.sigma.zip(model.kappa).map(|(sigma, kappa)| {
        let error = model.error.map(|error| format!(", error {}", words::percent(error))).unwrap_or_default();
        format!(": sigma {}, kappa {}{error}", words::number(sigma), words::number(kappa))
    });
    format!(
        "Universal Scalability Law{}\n{}",
        coefficients.unwrap_or_default(),
        paragraph(&wording::model_summary(fit))
    )
}
