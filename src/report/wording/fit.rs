//! The advice from timings, and the model fitted to them, in words.

use itertools::Itertools;
use pxtune_advisor::findings::{Figures, FromTimings};
use pxtune_advisor::fit::{BlindSpot, Fit, LEAST_POINTS, Origin};
use pxtune_advisor::record::Verdict;

use super::doubt::{Timer, doubt};
use crate::report::words::percent;

pub fn fit_reason(fit: &Fit) -> String {
    let (choice, axis) = (&fit.choice, fit.axis);
    let (advised, lowest) = (choice.advised(), &choice.estimates[0]);
    let standing = if choice.estimates.len() == 1 {
        format!("Only {axis} {} was timed", choice.dop)
    } else if choice.dop == choice.best {
        format!("Of the values timed, {axis} {} is the fastest", choice.dop)
    } else {
        let tolerance = fit.goal.tolerance_percent;
        format!(
            "Of the values timed, {axis} {} is the smallest within {tolerance}% of the best, {}",
            choice.dop, choice.best
        )
    };
    let gain = if advised.dop != lowest.dop {
        format!("; it is {:.1} times as fast as {axis} {}", lowest.seconds / advised.seconds, lowest.dop)
    } else if advised.dop == 1 && choice.estimates.len() > 1 {
        ", so parallelism does not pay at those".into()
    } else {
        String::new()
    };
    let doubt = choice.doubt.map(|cause| doubt(cause, choice, &fit.goal, Timer::User));
    let workers = fit
        .workers_column
        .as_ref()
        .map(|name| format!("It counts the leader, so it is {} in the file's {name:?}.", choice.dop.saturating_sub(1)));
    let unseen = fit.blind_spot.map(|spot| blind_spot(spot, fit));
    let next = fit.next_dop.map(|next| match fit.verdict() {
        Verdict::Clear => format!("To refine it, time {axis} {next} next."),
        Verdict::Inconclusive => format!("Time {axis} {next} next."),
    });
    [format!("{standing}{gain}.")].into_iter().chain(workers).chain(doubt).chain(unseen).chain(next).join(" ")
}

fn blind_spot(spot: BlindSpot, fit: &Fit) -> String {
    let axis = fit.axis;
    match spot {
        BlindSpot::MixedOrigins => "The rows are not all of one basis, so they cannot be compared.".into(),
        BlindSpot::FasterWhenFinished { dop } => {
            format!(
                "In the runs that finished, {axis} {dop} was faster; time it again to see whether the rest were chance."
            )
        }
        BlindSpot::Gap { low, high } => {
            format!("A much better value may lie between {low} and {high}, where none was timed.")
        }
        BlindSpot::IdleCores => "It leaves cores idle, and no higher value was timed.".into(),
    }
}

pub fn message(figures: &FromTimings) -> String {
    match figures {
        FromTimings::NotMeasured { origin: Origin::Mixed } => {
            "The file mixes measured, projected or modelled timings. Choose one basis with --only, as in --only measured.".into()
        }
        FromTimings::NotMeasured { origin } => format!(
            "The file marks these timings as {}, not measured, and so is this advice.",
            if *origin == Origin::Modelled { "modelled" } else { "projected" }
        ),
        FromTimings::Unfinished { axis, dops } => format!(
            "At {axis} {} a run timed out or failed. That counts as slower than every value timed, and is left out of the \
             table and the model.",
            dops.iter().join(", ")
        ),
        FromTimings::BestIsHighest { highest } => {
            format!("The highest value timed is the best, so one above {highest} may be better.")
        }
        FromTimings::BestIsLowest { lowest } => {
            format!("The lowest value timed is as good as any, so one below {lowest} may do.")
        }
        FromTimings::PoorFit { axis, error } => format!(
            "The model misses the timings by {} of the best throughput. Noise, other load, or a plan that changes with \
             the {axis} can cause that. The advice does not rest on the model.",
            percent(*error)
        ),
        FromTimings::Superlinear { axis, from, to, gain } => format!(
            "From {axis} {from} to {to} the speed grows {gain:.1} times, which is more than the workers do. A cold cache, \
             a different plan or a disturbed run is the usual cause: time both again."
        ),
        FromTimings::AboveCores { dop, cores } => format!(
            "DOP {dop} is above the cores, {cores}. That pays when workers wait, for storage or for each other, and \
             leaves no core to other statements."
        ),
    }
}

pub fn model_summary(fit: &Fit) -> String {
    let (model, axis) = (&fit.model, fit.axis);
    let Some(sigma) = model.sigma else { return format!("The model needs timings at {LEAST_POINTS} values or more.") };
    if model.fits == Some(false) {
        return "The model does not fit these timings, so its serial share and its peak mean little.".into();
    }
    let serial = match sigma {
        ..0.0005 => "Almost none of the work is serial.".to_owned(),
        0.995.. => "The work behaves as if all of it were serial.".to_owned(),
        share => format!(
            "About {:.1}% of the work is serial, which alone caps the speed-up at {:.1} times.",
            share * 100.0,
            1.0 / share
        ),
    };
    let (choice, highest) = (&fit.choice, fit.points.last().map_or(0, |point| point.dop));
    let turns_down = choice.range[1] < highest
        || fit.findings.iter().any(|finding| {
            matches!(&finding.figures, Figures::Timings(FromTimings::Unfinished { dops, .. }) if dops.last() > Some(&highest))
        });
    let peak = match model.peak_dop {
        peak if turns_down && peak.is_none_or(|peak| peak > highest) => {
            "The model shows no peak among these values; the timings do, and the advice follows them.".to_owned()
        }
        Some(peak) if choice.dop == highest && peak < highest => {
            format!("The model's gains end near {axis} {peak}, so a value above {highest} is unlikely to be better.")
        }
        None => "Adding workers shows no cost of its own, so the model has no peak.".to_owned(),
        Some(1) => format!("Coordination costs more than it gains from the start: the peak is at {axis} 1."),
        Some(peak) if fit.points.iter().all(|point| point.dop < peak) => {
            format!("Coordination would slow it beyond {axis} {peak}, but that is extrapolated and may be far off.")
        }
        Some(peak) => format!("It peaks near {axis} {peak}; beyond that, coordination costs more than it gains."),
    };
    let untested =
        if model.fits.is_none() { " Three points cannot test three coefficients: add a fourth." } else { "" };
    format!("{serial} {peak}{untested}")
}
