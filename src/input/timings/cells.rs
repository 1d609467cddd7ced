//! One cell of a timings table: a DOP, a time or a throughput, with whatever people write beside it.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::chinese::in_english;
use super::columns::{self, Values};
use crate::input::table::{Row, Table};

const MAX_DOP: f64 = 1e6;
const VALUE_RANGE: std::ops::RangeInclusive<f64> = 1e-12..=1e12;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static NOTE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(.*?\S)\s*[(\[]([^()\[\]]*)[)\]]$"));
static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([^\d.-]*)(\d(?:[\d.,]*\d)?)(\D*)$"));
static SPREAD: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(.*?)\s*(?:±|\+/?-)\s*[\d.,]+\s*(\pL*)%?$"));
static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix) ^(?:t/o|error|fail|failure|crash|hang)(?:\W|$)
        | \b(?:timeout|timed?[\ _-]out|(?:not|never|n't)\ (?:finish|complete)\w*|dnf|oom|out\ of\ memory)\b
        | \b(?:killed|cancell?ed|aborted|failed|crashed|hung)\b",
    )
});
/// Such as `> 10 min` and `600+`.
static LOWER_BOUND: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[>≥]=?\s*\d|^\d[\d.,]*\s*\pL*\+\s*\pL*$|^∞$"));

/// Without Markdown's emphasis and footnote marks.
pub fn plain(cell: &str) -> String {
    in_english(cell.replace(['*', '`', '†'], "").trim().trim_matches('_'))
}

/// Nearly every cell is, and needs none of the patterns.
fn is_bare_number(cell: &str) -> bool {
    cell.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.' || byte == b',')
}

/// Whether a row's first cell starts a comment. `#3` numbers a run, and `#DIV/0!` is a spreadsheet's error.
pub fn is_comment(cell: &str) -> bool {
    cell.strip_prefix('#').is_some_and(|rest| {
        let is_error = rest == "N/A" || (rest.ends_with(['!', '?']) && !rest.contains(char::is_lowercase));
        !is_error && rest.parse::<u32>().is_err()
    })
}

/// Whether a cell in a column of results says that the run did not finish.
pub fn says_unfinished(cell: &str) -> bool {
    says_failed(cell) || (!is_bare_number(cell) && LOWER_BOUND.is_match(&plain(cell)))
}

/// Whether a cell says so in words.
pub fn says_failed(cell: &str) -> bool {
    !is_bare_number(cell) && FAILURE.is_match(&plain(cell))
}

/// The line under a Markdown table's header.
pub fn is_rule(row: &Row) -> bool {
    row.cells().all(|cell| cell.chars().all(|mark| "-:".contains(mark)))
}

fn says_serial(text: &str) -> bool {
    let letters = text.replace([' ', '-', '_'], "").to_lowercase();
    ["serial", "sequential", "noparallel", "nonparallel", "noparallelism"].contains(&letters.as_str())
}

/// The label of a row that a spreadsheet adds below the data.
pub fn is_summary(cell: &str) -> bool {
    let label = plain(cell).trim_end_matches(':').to_lowercase();
    ["total", "totals", "grand total", "sum", "average", "avg", "mean", "median", "min", "max"]
        .contains(&label.as_str())
}

/// The cell's text, and a note in brackets after it.
fn split_note(cell: &str) -> (&str, &str) {
    cell.ends_with([')', ']']).then(|| NOTE.captures(cell)).flatten().map_or((cell, ""), |found| {
        let (_, [text, note]) = found.extract();
        (text, note.trim())
    })
}

fn parse_number(table: &Table, column: usize, cell: &str) -> Result<f64, String> {
    table.number(column, cell)?.parse().map_err(|_| format!("{cell:?} is not a number"))
}

/// What a column of DOPs holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Count {
    Serial,
    Of(u32),
}

/// Reads `8`, `8 (default)`, `8 - default`, `8 threads`, `PARALLEL(8)` and `serial`.
pub fn parse_count(table: &Table, column: usize, cell: &str) -> Result<Count, String> {
    let text = plain(cell);
    let (before_note, note) = split_note(&text);
    let before_note = before_note.split(' ').take_while(|word| !["-", "–", "—"].contains(word)).join(" ");
    let before_note = before_note.as_str();
    let has_number = before_note.contains(|mark: char| mark.is_ascii_digit());
    if says_serial(before_note) || (!has_number && says_serial(note)) {
        return Ok(Count::Serial);
    }
    let counted = if has_number || note.is_empty() { before_note } else { note };
    let with_words = (!is_bare_number(counted)).then(|| NUMBER.captures(counted)).flatten();
    let number = match with_words.map(|found| found.extract().1) {
        Some([before, number, after]) if columns::only_names_axis(&format!("{before} {after}")) => number,
        _ => counted,
    };
    match parse_number(table, column, number).map_err(|cause| format!("the DOP {cause}"))? {
        count if count.fract() == 0.0 && (0.0..=MAX_DOP).contains(&count) => Ok(Count::Of(count as u32)),
        _ => Err(format!("the DOP {cell:?} is not a whole number from 1 to {MAX_DOP}")),
    }
}

/// The count in a heading such as `4 workers`, `DOP 4 (ms)` or `serial`.
pub fn heading_count(heading: &str) -> Option<Count> {
    let text = plain(heading);
    if says_serial(split_note(&text).0) {
        return Some(Count::Serial);
    }
    columns::mentions_axis(&text)?;
    let mut numbers = text.split(|mark: char| !mark.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let count = numbers.next()?.parse().ok().filter(|count| f64::from(*count) <= MAX_DOP)?;
    numbers.next().is_none().then_some(Count::Of(count))
}

/// Seconds or throughput.
#[derive(Debug, Clone, Copy)]
pub struct CellValue {
    pub amount: f64,
    /// The cell or the header gives the unit.
    pub has_unit: bool,
}

/// Reads `1.5`, `~200 ms`, `1m30s`, `00:01:30.5`, `14.9 s (best)` and `14.9 ± 0.3 s`.
pub fn parse_value(table: &Table, column: usize, cell: &str, holds: Values) -> Result<CellValue, String> {
    let text = plain(cell).replace('分', " min ");
    let (text, note) = split_note(text.trim_start_matches(['~', '≈']).trim());
    let with_spread = text.contains(['±', '+']).then(|| SPREAD.captures(text)).flatten();
    let (text, unit_after) = match with_spread.map(|found| found.extract().1) {
        Some([figure, unit]) => (figure, unit),
        None => (text, note),
    };
    let lacks_own_unit = !text.ends_with(char::is_alphabetic) && columns::unit_seconds(unit_after).is_some();
    let value = match holds {
        Values::Throughput => {
            CellValue { amount: parse_number(table, column, text.trim_end_matches(['x', '×']))?, has_unit: true }
        }
        Values::Time(unit) | Values::Latency(unit) if lacks_own_unit => {
            parse_time(table, column, &format!("{text}{unit_after}"), unit)?
        }
        Values::Time(unit) | Values::Latency(unit) => parse_time(table, column, text, unit)?,
    };
    if !VALUE_RANGE.contains(&value.amount) {
        return Err(format!("{cell:?} is no possible timing: it must be above zero and below 1e12"));
    }
    Ok(value)
}

fn parse_time(table: &Table, column: usize, text: &str, header_unit: Option<f64>) -> Result<CellValue, String> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let (number, unit) = (number.trim_end(), columns::unit_seconds(&text[number.len()..].to_lowercase()));
    let not_a_time = || format!("{text:?} is not a time; write \"timeout\" if the run did not finish");
    let seconds = if text.contains(':') {
        clock_seconds(text).ok_or_else(|| format!("{text:?} is not a time such as 01:02:03.5"))?
    } else if number == text {
        let amount = parse_number(table, column, text)? * header_unit.unwrap_or(1.0);
        return Ok(CellValue { amount, has_unit: header_unit.is_some() });
    } else if let Some(unit) =
        unit.filter(|_| !number.contains(|mark: char| mark.is_alphabetic() && !"eE".contains(mark)))
    {
        parse_number(table, column, number)? * unit
    } else {
        // Several units, as in `1m30.5s`.
        humantime::parse_duration(&text.to_lowercase()).map_err(|_| not_a_time())?.as_secs_f64()
    };
    Ok(CellValue { amount: seconds, has_unit: true })
}

/// Minutes and seconds, or hours, minutes and seconds.
fn clock_seconds(text: &str) -> Option<f64> {
    let (larger, seconds) = text.rsplit_once(':')?;
    let (hours, minutes) = larger.split_once(':').unwrap_or(("0", larger));
    let (hours, minutes): (u32, u32) = (hours.parse().ok()?, minutes.parse().ok()?);
    let seconds = seconds.replace(',', ".").parse::<f64>().ok().filter(|seconds| (0.0..60.0).contains(seconds))?;
    Some(f64::from(hours) * 3600.0 + f64::from(minutes) * 60.0 + seconds)
}
