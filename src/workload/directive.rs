//! The comment lines that direct pxtune, each read by itself.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use pxtune_sql::{self as sql, Quoting};
use regex::Regex;

use super::load_line::{self, Data, unquoted};

const MOST_IO_LATENCY: Duration = Duration::from_secs(10);
const MOST_PRODUCTION_ROWS: u64 = 10_u64.pow(15);
const MOST_DOP: u32 = 100_000;

pub enum Directive {
    Name(String),
    Load(String, Data),
    IoLatency(Duration),
    Rows(String, u64),
    Today(Today),
    Bind(Vec<String>),
    /// A comment that begins as a directive does, such as `-- today: we archive`, and why it is none.
    Remark(String),
}

/// What a statement takes in production now.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Today {
    pub time: Duration,
    pub dop: Option<u32>,
}

/// `None` for an ordinary comment.
pub fn read(comment: &str, folder: &Path, quoting: Quoting) -> Result<Option<Directive>, String> {
    let comment = comment.trim_start_matches('-').trim();
    let (word, written, has_colon) = match comment.split_once([':', '\u{ff1a}']) {
        Some((word, rest)) if !word.trim().contains(' ') || word.eq_ignore_ascii_case("io latency") => {
            (word, rest, true)
        }
        _ => comment.split_once([' ', '\t', '=']).map_or((comment, "", false), |(word, rest)| (word, rest, false)),
    };
    let word = word.trim().to_lowercase();
    let rest = written.trim_start_matches([' ', '=']).trim_end_matches(';').trim();
    let directive = match word.as_str() {
        "bind" if has_colon => bind(rest, quoting),
        // pg_dump heads every object with `-- Name: orders; Type: TABLE; ...`.
        _ if rest.contains("; Type: ") => return Ok(None),
        "name" if has_colon => name(written)?,
        "load" if has_colon => load_line::read(rest, folder).map(|(table, data)| Directive::Load(table, data))?,
        "io-latency" if has_colon => io_latency(rest)?,
        "rows" if has_colon => rows(without_remark(rest))?,
        "today" if has_colon => today(without_remark(rest))?,
        _ => {
            let Some(keyword) = meant_keyword(&word, rest, has_colon, folder, quoting) else { return Ok(None) };
            let cause =
                format!("`-- {comment}` is not a directive; write `-- {keyword}: {rest}`, or reword the comment");
            return if is_everyday_word(keyword) { Ok(Some(Directive::Remark(cause))) } else { Err(cause) };
        }
    };
    Ok(Some(directive))
}

/// Remarks begin with these too, so a line that does not suit them is passed over with a warning.
fn is_everyday_word(keyword: &str) -> bool {
    matches!(keyword, "rows" | "today" | "bind")
}

/// The directive that a line nearly is: its keyword is misspelt or has no colon, and the rest of the line suits it.
fn meant_keyword(word: &str, rest: &str, has_colon: bool, folder: &Path, quoting: Quoting) -> Option<&'static str> {
    let is_near = |keyword: &str| word == keyword || (has_colon && sql::is_near_miss(word, keyword));
    let suits_load = || match load_line::read(rest, folder) {
        Ok((_, Data::File { path, .. })) => {
            is_near("load") && (has_colon || (path.extension().is_some() && !path.to_string_lossy().contains(' ')))
        }
        // Nothing else ends in `tpch` or `generate 1000`, whatever word it begins with.
        Ok(_) => has_colon || word == "load",
        Err(_) => false,
    };
    let keywords = [
        ("name", is_near("name") && !rest.is_empty() && !unquoted(rest).contains(' ')),
        ("load", suits_load()),
        ("io-latency", is_near("io-latency") && io_latency(rest).is_ok()),
        ("rows", is_near("rows") && matches!(rows(rest), Ok(Directive::Rows(..)))),
        ("today", is_near("today") && matches!(today(rest), Ok(Directive::Today(_)))),
        ("bind", is_near("bind") && matches!(bind(rest, quoting), Directive::Bind(_))),
    ];
    keywords.into_iter().find_map(|(keyword, is_meant)| is_meant.then_some(keyword))
}

fn without_remark(text: &str) -> &str {
    text.split(" --").next().unwrap_or(text).trim_end()
}

fn name(text: &str) -> Result<Directive, String> {
    // After plain words, a semicolon is there from the habit of ending lines with one.
    let bare = unquoted(text.trim().trim_end_matches(';').trim_end());
    let is_plain = bare.chars().all(|character| character.is_alphanumeric() || " _-.".contains(character));
    match if is_plain { bare } else { unquoted(text.trim()) } {
        "" => Err("the name is missing; write `-- name: NAME`".into()),
        name => Ok(Directive::Name(name.into())),
    }
}

fn io_latency(text: &str) -> Result<Directive, String> {
    match humantime::parse_duration(&text.to_lowercase()) {
        Ok(latency) if latency <= MOST_IO_LATENCY => Ok(Directive::IoLatency(latency)),
        _ => Err(format!("io-latency is {text:?}; give a time with its unit, such as 2ms, of at most 10s")),
    }
}

fn rows(text: &str) -> Result<Directive, String> {
    let remark = || Directive::Remark("to give a table's size in production, write `-- rows: TABLE 2000000000`".into());
    let Some((table, count)) = load_line::table_and_rest(text) else { return Ok(remark()) };
    let count = count.to_lowercase();
    let count = count.strip_suffix("rows").unwrap_or(&count).trim_end();
    match load_line::row_count(count) {
        Some(rows @ 1..=MOST_PRODUCTION_ROWS) => Ok(Directive::Rows(table, rows)),
        _ if count.parse::<f64>().is_ok_and(f64::is_finite) => {
            Err(format!("{table} cannot hold {count} rows; give a whole number from 1 to {MOST_PRODUCTION_ROWS}"))
        }
        _ => Ok(remark()),
    }
}

fn today(text: &str) -> Result<Directive, String> {
    static WITH_DOP: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^([-0-9].*?),?\s+(?:at\s+)?dop[\s=]*([-0-9.]*)$").expect("the pattern is valid"));
    let text = text.to_lowercase();
    let time = |text: &str| humantime::parse_duration(text).ok().filter(|time| !time.is_zero());
    let form = "write a time with its unit, as in `-- today: 12m` or `-- today: 12m dop 4`";
    let Some((_, [written_time, dop])) = WITH_DOP.captures(&text).map(|found| found.extract()) else {
        let remark = || Directive::Remark(format!("to say what the next statement takes now, {form}"));
        return Ok(time(&text).map_or_else(remark, |time| Directive::Today(Today { time, dop: None })));
    };
    let time = time(written_time).ok_or_else(|| format!("today's time is {written_time:?}; {form}"))?;
    match dop.parse() {
        Ok(dop @ 1..=MOST_DOP) => Ok(Directive::Today(Today { time, dop: Some(dop) })),
        _ => Err(format!("today's DOP is {dop:?}; give a whole number from 1 to {MOST_DOP}")),
    }
}

/// Only literals are taken, so that a value can be written into a statement and stay a value.
fn bind(text: &str, quoting: Quoting) -> Directive {
    const ESCAPED_TEXT: &str = r"'(?:[^'\\]|\\.|'')*'";
    fn next_literal(text: &str) -> Regex {
        let number = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|0x[0-9a-f]+";
        let prefix = r"(?:date|time|timestamp|timestamptz|datetime|interval)\s*|[xbn]";
        let interval = format!(r"interval\s+(?:{text}|-?[0-9]+)\s+[a-z_]+");
        let cast = r"::[a-z_][a-z0-9_]*(?:\[\])?";
        let literal = format!("(?:{number}|null|true|false|{interval}|(?:{prefix})?(?:{text}))(?:{cast})?");
        Regex::new(&format!(r"(?i)^({literal})\s*(?:(,)\s*|--.*$|$)")).expect("the pattern is valid")
    }
    static MYSQL: LazyLock<Regex> = LazyLock::new(|| next_literal(ESCAPED_TEXT));
    static POSTGRESQL: LazyLock<Regex> = LazyLock::new(|| next_literal(&format!("'(?:[^']|'')*'|e{ESCAPED_TEXT}")));

    let pattern = if quoting == Quoting::MySql { &MYSQL } else { &POSTGRESQL };
    let (mut values, mut rest) = (Vec::new(), text);
    while let Some(found) = pattern.captures(rest) {
        values.push(found[1].to_string());
        if found.get(2).is_none() {
            return Directive::Bind(values);
        }
        rest = &rest[found[0].len()..];
    }
    let form = "write `-- bind: 42, 'text', DATE '2025-01-01', NULL`";
    Directive::Remark(format!("value {} is missing or is no SQL literal; {form}", values.len() + 1))
}
