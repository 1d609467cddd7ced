//! Figures and phrases, worded the same in the terminal and on the page.

use std::time::Duration;

use itertools::Itertools;
use pxtune_advisor::findings::Code;
use pxtune_advisor::record::{Advice, Basis, CoresFrom, GoalName, Point, Price, Run, ShapeAdvice, Statement, Verdict};
use pxtune_plan::EngineId;

use crate::targets::command::TIME_PATTERN_SETTING;

/// Stands for a figure that is not known.
pub const UNKNOWN: &str = "-";

/// To three significant digits, or whole from 1000 up.
pub fn number(value: f64) -> String {
    match value.abs() {
        size if !size.is_finite() => UNKNOWN.into(),
        0.0 => "0".into(),
        size if !(1e-4..1e9).contains(&size) => format!("{value:.1e}"),
        size => format!("{value:.*}", (2.0 - (size * 1.0005).log10().floor()).max(0.0) as usize),
    }
}

pub fn seconds(value: f64) -> String {
    match value {
        _ if !value.is_finite() => UNKNOWN.into(),
        0.0 => "0".into(),
        ..0.000_999_5 => format!("{} µs", number(value * 1e6)),
        ..0.9995 => format!("{} ms", number(value * 1e3)),
        _ => format!("{} s", number(value)),
    }
}

/// A limit as the user gave it, such as `1m 30s`.
pub fn duration(seconds: f64) -> String {
    Duration::try_from_secs_f64(seconds).map_or(UNKNOWN.into(), |time| humantime::format_duration(time).to_string())
}

pub fn percent(fraction: f64) -> String {
    if fraction.abs() < 1e6 { format!("{:.0}%", fraction * 100.0) } else { UNKNOWN.into() }
}

/// `1 row`, `150,000 rows`.
pub fn count(count: impl ToString, noun: &str) -> String {
    let digits = count.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",");
    format!("{groups} {noun}{}", if digits == "1" { "" } else { "s" })
}

pub fn factor(value: f64) -> String {
    if value.abs() < 1e6 { format!("{value:.1}×") } else { UNKNOWN.into() }
}

/// A change in time, with its sign.
pub fn change(fraction: f64) -> String {
    if fraction >= 0.005 { format!("+{}", percent(fraction)) } else { percent(fraction).replace("-0%", "0%") }
}

pub fn range([low, high]: [u32; 2]) -> String {
    if low == high { low.to_string() } else { format!("{low}–{high}") }
}

pub fn basis(basis: Basis) -> &'static str {
    match basis {
        Basis::Measured => "measured",
        Basis::Projected => "projected",
        Basis::Modelled => "modelled",
    }
}

pub fn is_command(run: &Run) -> bool {
    run.target.engine == EngineId::Command
}

/// Where the run's times come from, to follow the word for its basis.
pub fn basis_detail(run: &Run) -> String {
    let cores = count(run.cores, "core");
    match run.basis {
        Basis::Measured if is_command(run) && run.target.settings.contains_key(TIME_PATTERN_SETTING) => {
            "by the time that the command printed".into()
        }
        Basis::Measured if is_command(run) => "on the wall clock, from the command's start to its end".into(),
        Basis::Measured if run.target.engine == EngineId::Builtin => {
            format!("on the wall clock, on {cores} of this machine")
        }
        Basis::Measured if run.cores_from == Some(CoresFrom::Flag) => {
            format!("on the wall clock, on the server itself, which has {cores} as --cores says")
        }
        Basis::Measured => "on the wall clock, on the server itself".into(),
        Basis::Modelled => {
            let server = run.costs.as_ref().map_or("a server", |costs| &costs.server);
            format!("at the costs of {server}, not measured on a server")
        }
        Basis::Projected if run.cores_run_on == Some(run.cores) => {
            "from real runs on smaller tables, not measured at this size".into()
        }
        Basis::Projected => {
            format!(
                "from real runs on {}, not measured on {}",
                count(run.cores_run_on.unwrap_or(run.machine.usable_cores), "core"),
                run.cores
            )
        }
    }
}

/// What was run, and on what.
pub fn setting(run: &Run) -> Vec<String> {
    let engine = run.target.engine.to_string();
    let parts = [
        Some(if run.target.version.contains(&engine) {
            run.target.version.clone()
        } else {
            format!("{engine} {}", run.target.version).trim_end().into()
        }),
        (!is_command(run)).then(|| format!("workload {}", run.workload)),
        run.scale.map(|scale| format!("TPC-H scale {scale}")),
        run.grow.map(|grow| {
            format!("tables {} times as large", number(grow).trim_end_matches(".00").trim_end_matches(".0"))
        }),
        (run.clients > 1).then(|| format!("{} clients at once", run.clients)),
        (run.goal == GoalName::Balanced).then(|| "goal balanced".into()),
        run.deadline_seconds.map(|deadline| format!("deadline {}", duration(deadline))),
        run.max_workers.map(|most| format!("at most {}", count(most, "worker"))),
        (run.io_latency_seconds > 0.0).then(|| format!("{} for each read", seconds(run.io_latency_seconds))),
    ];
    parts.into_iter().flatten().collect()
}

/// An RFC 3339 time to the minute, with its zone.
pub fn moment(text: &str) -> String {
    let Ok(time) = chrono::DateTime::parse_from_rfc3339(text) else { return text.into() };
    time.format("%-d %B %Y, %H:%M UTC%:z").to_string().replace("+00:00", "")
}

/// The first `count` sentences, and the rest.
pub fn split_sentences(text: &str, count: usize) -> (&str, &str) {
    let starts = text.match_indices(". ").map(|(at, _)| at + 2);
    let next = starts.filter(|at| text[*at..].starts_with(char::is_uppercase)).nth(count - 1);
    next.map_or((text, ""), |at| (text[..at].trim_end(), &text[at..]))
}

pub fn is_inconclusive(advice: &Advice) -> bool {
    advice.verdict == Verdict::Inconclusive
}

/// Its likely range, unless that is the time itself.
fn wide_likely(point: &Point) -> Option<[f64; 2]> {
    point.likely.filter(|[low, high]| *high > 1.02 * low)
}

/// Such as `3.4–5.1 ms`.
pub fn seconds_range([low, high]: [f64; 2]) -> String {
    let (unit, name) = match high {
        ..0.000_999_5 => (1e-6, "µs"),
        ..0.9995 => (1e-3, "ms"),
        _ => (1.0, "s"),
    };
    format!("{} {name}", short_range([low / unit, high / unit]))
}

/// A range is too rough for more than two digits.
fn short_range(ends: [f64; 2]) -> String {
    let decimals = |end: f64| if end < 0.995 { 2 } else { usize::from(end < 9.95) };
    ends.map(|end| if end.abs() < 1e9 { format!("{end:.*}", decimals(end)) } else { number(end) })
        .iter()
        .dedup()
        .join("–")
}

/// A point's likely range, or its time where it has none.
pub fn likely_time(point: &Point) -> String {
    wide_likely(point).map_or_else(|| seconds(point.seconds), seconds_range)
}

/// `speedup` with the crowding that the point may meet. A calibration's error in level is in both times, and cancels.
pub fn least_speedup(speedup: f64, base: &Point, point: &Point) -> f64 {
    let far_end = |point: &Point| point.likely.map_or(1.0, |[_, high]| high / point.seconds);
    speedup * far_end(base) / far_end(point)
}

pub fn likely_speedup(speedup: f64, base: &Point, point: &Point) -> String {
    let least = least_speedup(speedup, base, point);
    if least < speedup / 1.02 && speedup < 1e6 {
        format!("{}×", short_range([least, speedup]))
    } else {
        factor(speedup)
    }
}

pub fn advised_time(statement: &Statement) -> String {
    statement.advised_point().map_or(UNKNOWN.into(), likely_time)
}

pub fn speedup(statement: &Statement, advice: &Advice) -> String {
    let points = statement.points.first().zip(statement.advised_point());
    advice.speedup.zip(points).map_or(UNKNOWN.into(), |(speedup, (base, point))| likely_speedup(speedup, base, point))
}

/// The rule DOP, and how its time differs from the advice's.
pub fn at_rule(advice: &Advice) -> String {
    let Some(dop) = advice.rule_dop else { return UNKNOWN.into() };
    let cost = if dop == advice.dop { "same".into() } else { worst_loss(advice.rule_loss) };
    format!("{dop}: {cost:>4}")
}

/// The choice of the goal that was not asked for, by its name.
pub fn other_choice(goal: GoalName, advice: &Advice) -> Option<(&'static str, u32)> {
    if goal == GoalName::Fastest {
        Some(("balanced", advice.balanced_dop?))
    } else {
        Some(("fastest", advice.fastest_dop?))
    }
}

/// The most that a statement loses against its own best.
pub fn worst_loss(loss: Option<f64>) -> String {
    loss.map_or("not run".into(), change)
}

pub fn is_uncertain(run: &Run, shape: &ShapeAdvice) -> bool {
    // A run that was saved without shapes' verdicts has only its statements' to go by.
    let of_shape = run.statements.iter().filter(|statement| statement.shape == Some(shape.shape));
    let by_statements = || of_shape.filter_map(|statement| statement.advice.as_ref()).any(is_inconclusive);
    shape.verdict.map_or_else(by_statements, |verdict| verdict == Verdict::Inconclusive)
}

/// A DOP's time and workers against the fastest DOP's.
pub fn price(price: Option<Price>) -> [String; 2] {
    price.map_or([UNKNOWN; 2].map(String::from), |price| [price.time, price.workers].map(|ratio| change(ratio - 1.0)))
}

/// What to do in place of pasting the hint, where there is nothing to paste.
pub fn instead_of_hint(statement: &Statement, advice: &Advice) -> Option<&'static str> {
    let has_own_dop = statement.findings.iter().any(|finding| finding.code.parse() == Ok(Code::HintReplaced));
    match advice.dop {
        _ if statement.form == pxtune_advisor::job::Form::Truncate => Some("no hint: it takes no DOP"),
        _ if statement.touches_no_rows() => Some("no hint: it touched no rows"),
        // A command needs its number even when that is 1.
        _ if statement.plan.is_empty() && advice.rule_dop.is_none() => None,
        1 if has_own_dop => Some("leave it serial: remove its PARALLEL hint"),
        1 => Some("leave it serial"),
        _ => None,
    }
}

pub fn failure(statement: &Statement) -> &str {
    statement.error.as_deref().unwrap_or("not measured")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_round_without_gaining_a_digit() {
        let times = [0.000_85, 0.009_999_9, 0.999_9, 12.34, 4321.0, 0.0, f64::NAN].map(seconds);
        assert_eq!(times, ["850 µs", "10.0 ms", "1.00 s", "12.3 s", "4321 s", "0", "-"]);
        assert_eq!([0.184, -0.002, -0.03].map(change), ["+18%", "0%", "-3%"]);
        assert_eq!([count(1, "row"), count(1_500_000, "row")], ["1 row", "1,500,000 rows"]);
    }

    #[test]
    fn a_time_names_its_zone() {
        let times = ["2026-01-31T09:30:00Z", "2026-01-31T09:30:00+08:00"].map(moment);
        assert_eq!(times, ["31 January 2026, 09:30 UTC", "31 January 2026, 09:30 UTC+08:00"]);
    }
}
