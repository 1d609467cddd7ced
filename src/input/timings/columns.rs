//! What the names in a timings file's header mean.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use itertools::Itertools;
use pxtune_advisor::fit::Axis;
use regex::Regex;

use super::chinese::in_english;

/// Earlier groups win: a file with `dop` and `cores` was swept by DOP.
const AXES: [(Axis, &str); 5] = [
    (Axis::Dop, "dop maxdop degree parallelism px"),
    (Axis::Dop, "parallel threads thread nthreads workers worker slaves processes procs nproc jobs"),
    (Axis::Load, "load users clients concurrency connections sessions vus"),
    (Axis::Dop, "cores cpus vcpus processors partitions"),
    (Axis::Dop, "n p"),
];
const THROUGHPUT: &str = "throughput tput tps qps rps iops ops tpm tpmc qph qphh rate speedup";
/// Throughput that counts requests, which a fixed job's figures do not.
const REQUEST_RATES: &str = "throughput tput tps qps rps ops tpm tpmc qph qphh req requests txn transactions queries";
const LATENCY: &str = "latency lat response rt percentile";
static PERCENTILE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)(?:^|[^a-z])p\d\d|\d\d ?(?:%|th\b)|percentile").expect("the pattern is valid"));
/// Earlier groups win, and a bare unit counts with the first.
const TIMES: [&str; 4] = [
    "elapsed duration runtime wall walltime real time times timing latency lat response rt",
    "median",
    "mean avg average",
    "run trial try",
];
/// Columns in seconds that are not the time a run took, or not the whole of it.
const SIDE_FIGURES: &str = "cpu user sys system wait io planning parse compile start started end date stamp std stddev stdev sd error max low high";
const LABELS: &str = "query statement curve name sql test benchmark workload engine case table scale series";
/// Columns that tell the repeats of one curve apart.
const COUNTERS: &str = "run trial try iteration iter rep repeat repetition round attempt pass sample seed id no nr index \
                        timestamp when";

/// What a column of values holds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Values {
    /// The time of one fixed job; the unit in seconds, if the name gives one.
    Time(Option<f64>),
    /// The time of one request among as many as the load.
    Latency(Option<f64>),
    Throughput,
}

/// In lower case, and split at punctuation, digits and the humps of camel case.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (previous, letter) in std::iter::once(' ').chain(in_english(name).chars()).tuple_windows() {
        match letter {
            '/' => spaced.push_str(" per "),
            _ if !letter.is_alphabetic() => spaced.push(' '),
            _ if previous.is_lowercase() && letter.is_uppercase() => spaced.extend([' ', letter]),
            _ => spaced.push(letter),
        }
    }
    let whole = name.trim().to_lowercase();
    spaced.split_whitespace().map(str::to_lowercase).chain((whole == "dop").then_some(whole)).collect()
}

fn has_any(words: &[String], known: &str) -> bool {
    known.split(' ').any(|word| words.iter().any(|own| own == word))
}

/// How many seconds a unit is.
pub fn unit_seconds(unit: &str) -> Option<f64> {
    Some(match unit {
        "ns" | "nanos" | "nanoseconds" => 1e-9,
        "us" | "µs" | "μs" | "usec" | "micros" | "microseconds" => 1e-6,
        "ms" | "msec" | "msecs" | "millis" | "millisecond" | "milliseconds" => 1e-3,
        "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
        "min" | "mins" | "minute" | "minutes" => 60.0,
        "h" | "hr" | "hrs" | "hour" | "hours" => 3600.0,
        _ => return None,
    })
}

pub fn is_known(name: &str) -> bool {
    let is_figure = name.trim_start().starts_with(|first: char| first.is_ascii_digit()) && !PERCENTILE.is_match(name);
    // Cut at the wrong separator, a row such as `threads,1,2` is one cell.
    let is_row = name.split([',', ';', '\t', '|']).skip(1).any(|cell| cell.trim().parse::<f64>().is_ok());
    let is_short = words(name).len() <= 5 && !is_figure && !is_row;
    is_short && (is_axis(name) || value_rank(name, Axis::Dop).is_some())
}

pub fn is_axis(name: &str) -> bool {
    axis_rank(name).is_some()
}

/// Whether every word says what is counted, as in `4 threads`, `DOP=4` or `4x`.
pub fn only_names_axis(text: &str) -> bool {
    let is_allowed = |word: &String| {
        let word = std::slice::from_ref(word);
        has_any(word, "x j core cpu process client user job 个 核")
            || AXES.iter().any(|(_, known)| has_any(word, known))
    };
    words(text).iter().all(is_allowed)
}

/// Whether a heading such as `4 workers (s)` names what was varied. A lone `p` or `n` is too little beside a number.
pub fn mentions_axis(heading: &str) -> Option<Axis> {
    let words = words(heading);
    let named = AXES[..AXES.len() - 1].iter().find(|(_, known)| has_any(&words, known)).map(|(axis, _)| *axis);
    let singular = || has_any(&words, "core cpu process job 核").then_some(Axis::Dop);
    named.or_else(singular).or_else(|| has_any(&words, "client user").then_some(Axis::Load))
}

/// PostgreSQL's settings and EXPLAIN count the workers without the leader.
pub fn counts_postgresql_workers(name: &str) -> bool {
    let words = words(name);
    name.to_lowercase().ends_with("parallel_workers")
        || has_any(&words, "gather")
        || (has_any(&words, "workers") && has_any(&words, "planned launched maintenance"))
}

pub fn counts_workers(name: &str) -> bool {
    has_any(&words(name), "workers worker")
}

pub fn counts_requests(name: &str) -> bool {
    has_any(&words(name), REQUEST_RATES)
}

pub fn is_speedup(name: &str) -> bool {
    has_any(&words(name), "speedup")
}

/// Also a name with no words, such as `#`.
pub fn counts_repeats(name: &str) -> bool {
    let words = words(name);
    !is_label(name) && (words.is_empty() || has_any(&words, COUNTERS))
}

/// Whether the column holds a result, which cannot tell curves apart.
pub fn is_result(name: &str) -> bool {
    !is_label(name) && (value_rank(name, Axis::Dop).is_some() || has_any(&words(name), SIDE_FIGURES))
}

/// The first column of throughput that is not worked out from the times.
pub fn find_throughput(header: &[&str]) -> Option<usize> {
    let is_throughput = |name: &str| values_of(name) == Values::Throughput && value_rank(name, Axis::Dop).is_some();
    header.iter().position(|name| is_throughput(name) && !is_speedup(name))
}

pub fn is_label(name: &str) -> bool {
    has_any(&words(name), LABELS)
}

fn axis_rank(name: &str) -> Option<(usize, usize)> {
    let words = words(name);
    let group = AXES.iter().position(|(_, known)| has_any(&words, known))?;
    // The `s` of `thread(s)` is no unit.
    let has_unit = unit_in(&words).is_some() && !name.ends_with("(s)");
    let is_value = has_any(&words, THROUGHPUT) || has_any(&words, TIMES[0]) || has_unit;
    (!is_value).then_some((group, words.len()))
}

pub fn axis_of(name: &str) -> Axis {
    axis_rank(name).map_or(Axis::Dop, |(group, _)| AXES[group].0)
}

/// `min` is a unit only at the end of a longer name; elsewhere it is the minimum.
fn unit_in(words: &[String]) -> Option<f64> {
    let is_minimum = |position: usize| words[position] == "min" && (position == 0 || position + 1 < words.len());
    (0..words.len()).rev().filter(|position| !is_minimum(*position)).find_map(|position| unit_seconds(&words[position]))
}

pub fn values_of(name: &str) -> Values {
    let words = words(name);
    let per_time = words.iter().tuple_windows().any(|(per, unit)| per == "per" && unit_seconds(unit).is_some());
    // In `time/s` the slash only introduces the unit.
    if has_any(&words, THROUGHPUT) || (per_time && !has_any(&words, TIMES[0])) {
        Values::Throughput
    } else if has_any(&words, LATENCY) || PERCENTILE.is_match(name) {
        Values::Latency(unit_in(&words))
    } else {
        Values::Time(unit_in(&words))
    }
}

/// Lower is better. Under load, throughput says more than time does.
fn value_rank(name: &str, axis: Axis) -> Option<(usize, usize)> {
    let words = words(name);
    if has_any(&words, SIDE_FIGURES) || words.first().is_some_and(|first| first == "min") {
        return None;
    }
    if values_of(name) == Values::Throughput {
        let derived = usize::from(has_any(&words, "speedup"));
        return Some(if axis == Axis::Load { (0, derived) } else { (TIMES.len() + 1, derived) });
    }
    let unit = unit_in(&words).is_some();
    let group = TIMES.iter().position(|known| has_any(&words, known));
    // A lone `run` numbers the runs, while `run 1` and `run 2` hold their times.
    let counts_runs = group == Some(3) && !unit && !name.contains(|mark: char| mark.is_ascii_digit());
    let group = if unit { Some(0) } else { group.filter(|_| !counts_runs) }?;
    let summary = usize::from(has_any(&words, TIMES[1])) + 2 * usize::from(has_any(&words, TIMES[2]));
    Some((1 + group, summary + 3 * usize::from(has_any(&words, "measured") || PERCENTILE.is_match(name))))
}

pub fn find_axis(header: &[&str]) -> Result<usize> {
    let ranked = header.iter().enumerate().filter_map(|(column, name)| Some((column, axis_rank(name)?)));
    match ranked.min_set_by_key(|(_, rank)| *rank)[..] {
        [(column, _)] => Ok(column),
        [] => bail!("no column is named dop, threads, parallel, workers or load; name one with --dop-column"),
        [(one, _), (other, _), ..] => {
            bail!(
                "both {:?} and {:?} may be the DOP; choose with --dop-column or, if each holds one DOP's timings, name \
                 them like \"DOP 4\"",
                header[one],
                header[other]
            )
        }
    }
}

/// Several columns where they are repeats of one figure, as `run 1` and `run 2` are.
pub fn find_values(header: &[&str], axis_column: usize) -> Result<Vec<usize>> {
    let axis = axis_of(header[axis_column]);
    // Beside a throughput, a latency is that of one request among many, and is least where the least is done.
    let has_throughput = find_throughput(header).is_some();
    let is_outranked = |name: &str| has_throughput && matches!(values_of(name), Values::Latency(_));
    let others = header.iter().enumerate().filter(|(column, name)| *column != axis_column && !is_outranked(name));
    let ranked = others.filter_map(|(column, name)| Some((column, value_rank(name, axis)?)));
    let columns = ranked.min_set_by_key(|(_, rank)| *rank).into_iter().map(|(column, _)| column).collect_vec();
    let Some(&first) = columns.first() else {
        bail!("no column is named seconds, ms, time, elapsed or throughput; name one with --column");
    };
    // Each transaction of a load generator has the same queries, so either figure gives the same curve.
    if columns.iter().map(|column| words(header[*column]).concat()).sorted().eq(["qps", "tps"]) {
        return Ok(vec![first]);
    }
    // `q1 seconds` and `q2 seconds` differ in a number too, but are two statements.
    let is_repeat = |column: &usize| {
        let own = words(header[*column]);
        own == words(header[first]) && !has_any(&own, "q p") && !is_label(header[*column])
    };
    match columns[1..].iter().find(|column| !is_repeat(column)) {
        Some(&other) => {
            bail!("both {:?} and {:?} may be the timing; choose with --column", header[first], header[other])
        }
        None => Ok(columns),
    }
}
