//! A workload file's text: its statements, and the comment lines that direct pxtune.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use encoding_rs::Encoding;

use pxtune_sql::{self as sql, Kind, Piece, Position, Quoting, Source, SyntaxError};

const MOST_GENERATED_ROWS: f64 = 1e10;
const MOST_SKEW: f64 = 10.0;
const MOST_IO_LATENCY: Duration = Duration::from_secs(10);
const LOAD_FORMS: &str = "write `-- load: TABLE tpch`, `-- load: TABLE generate ROWS [skew S]` or `-- load: TABLE \
                          FILE [encoding E] [dates dmy|mdy] [decimal point|comma]`";

#[derive(Debug, Clone, Default)]
pub struct Script {
    pub steps: Vec<Step>,
    pub io_latency: Option<Duration>,
}

#[derive(Debug, Clone)]
pub enum Step {
    SetUp(Source),
    Load(Load),
    Measure(NamedStatement),
}

#[derive(Debug, Clone)]
pub struct NamedStatement {
    pub name: String,
    pub kind: Kind,
    pub source: Source,
}

#[derive(Debug, Clone)]
pub struct Load {
    pub table: String,
    pub data: Data,
    pub position: Position,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Data {
    Tpch,
    File { path: PathBuf, spelling: Spelling },
    Generate { rows: u64, skew: f64 },
}

/// What the user has said about a text file that the file itself may not show.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Spelling {
    pub encoding: Option<&'static Encoding>,
    pub day_first: Option<bool>,
    pub decimal_comma: Option<bool>,
}

enum Directive {
    Name(String),
    Load(String, Data),
    IoLatency(Duration),
}

/// Data files are found relative to `folder`.
pub fn parse(text: &str, folder: &Path, quoting: Quoting) -> Result<Script, SyntaxError> {
    let mut script = Script::default();
    let mut lines_of_names = HashMap::new();
    let mut pending: Option<(String, Position)> = None;
    let dangling =
        |(name, position)| SyntaxError { message: format!("no statement follows the name {name}"), position };

    for piece in sql::split(text, quoting)? {
        match piece {
            Piece::Statement(source) => {
                script.steps.push(match pending.take() {
                    Some((name, position)) if is_set_up(&source, quoting) => {
                        let message = format!("the name {name} stands before set-up, which is not measured; move it");
                        return Err(SyntaxError { message, position });
                    }
                    Some((name, _)) => {
                        Step::Measure(NamedStatement { name, kind: sql::classify(&source.text, quoting), source })
                    }
                    None => Step::SetUp(source),
                });
            }
            Piece::Comment(Source { text, position }) => {
                let error = |message| SyntaxError { message, position };
                match directive(&text, folder).map_err(error)? {
                    Some(Directive::Name(name)) => {
                        if let Some(line) = lines_of_names.insert(name.to_lowercase(), position.line) {
                            return Err(error(format!("the name {name} is already used on line {line}")));
                        }
                        if let Some(unused) = pending.replace((name, position)) {
                            return Err(dangling(unused));
                        }
                    }
                    Some(Directive::Load(table, data)) => script.steps.push(Step::Load(Load { table, data, position })),
                    Some(Directive::IoLatency(_)) if script.io_latency.is_some() => {
                        return Err(error("io-latency is set twice; it holds for the whole file".into()));
                    }
                    Some(Directive::IoLatency(latency)) => script.io_latency = Some(latency),
                    None => {}
                }
            }
        }
    }
    if let Some(unused) = pending {
        return Err(dangling(unused));
    }
    if lines_of_names.is_empty() {
        name_by_kind(&mut script.steps, quoting);
    }
    Ok(script)
}

fn is_set_up(source: &Source, quoting: Quoting) -> bool {
    let keyword = source.text.split_whitespace().next().unwrap_or_default().to_lowercase();
    ["create", "set", "use"].contains(&keyword.as_str()) && sql::classify(&source.text, quoting) == Kind::Other
}

/// Measures every query and bulk write, as `select_1`, `update_1`, `select_2` and so on.
fn name_by_kind(steps: &mut [Step], quoting: Quoting) {
    let mut counts = HashMap::new();
    for step in steps {
        let Step::SetUp(source) = step else { continue };
        let kind = sql::classify(&source.text, quoting);
        let verb = match kind {
            Kind::Query => "select",
            Kind::InsertSelect => "insert",
            Kind::Update => "update",
            Kind::Delete => "delete",
            Kind::Merge => "merge",
            Kind::InsertValues | Kind::CreateTableAs | Kind::Other => continue,
        };
        let count = counts.entry(verb).and_modify(|count| *count += 1).or_insert(1);
        *step = Step::Measure(NamedStatement { name: format!("{verb}_{count}"), kind, source: source.clone() });
    }
}

/// `None` for an ordinary comment. A near miss is an error only when the rest of the line suits the directive too.
fn directive(comment: &str, folder: &Path) -> Result<Option<Directive>, String> {
    let comment = comment.trim_start_matches('-').trim();
    let (word, rest, has_colon) = match comment.split_once([':', '\u{ff1a}']) {
        Some((word, rest)) if !word.trim().contains(' ') || word.eq_ignore_ascii_case("io latency") => {
            (word, rest, true)
        }
        _ => comment.split_once([' ', '\t', '=']).map_or((comment, "", false), |(word, rest)| (word, rest, false)),
    };
    let word = word.trim().to_lowercase();
    let rest = rest.trim_start_matches([' ', '=']).trim_end_matches(';').trim();
    let read = |keyword| match keyword {
        "name" if rest.is_empty() => Err("the name is missing; write `-- name: NAME`".to_string()),
        "name" => Ok(Directive::Name(unquoted(rest).to_string())),
        "load" => load(rest, folder),
        _ => io_latency(rest),
    };
    // pg_dump heads every object with `-- Name: orders; Type: TABLE; ...`.
    if rest.contains("; Type: ") {
        return Ok(None);
    }
    for (keyword, slips) in [("name", 1), ("load", 1), ("io-latency", 3)] {
        if has_colon && word == keyword {
            return read(keyword).map(Some);
        }
        let is_near = word == keyword || (has_colon && strsim::damerau_levenshtein(&word, keyword) <= slips);
        let suits = || match read(keyword) {
            Ok(Directive::Name(name)) => !name.contains(' '),
            Ok(Directive::Load(_, Data::File { path, .. })) => has_colon || !path.to_string_lossy().contains(' '),
            other => other.is_ok(),
        };
        if is_near && suits() {
            return Err(format!(
                "`-- {comment}` is not a directive; write `-- {keyword}: {rest}`, or reword the comment"
            ));
        }
    }
    match load(rest, folder) {
        Ok(Directive::Load(_, Data::Tpch | Data::Generate { .. })) if has_colon => {
            Err(format!("`{word}:` is not a directive; write `-- load: {rest}`"))
        }
        _ => Ok(None),
    }
}

fn unquoted(text: &str) -> &str {
    ['`', '"', '\''].iter().find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote)).unwrap_or(text)
}

fn io_latency(text: &str) -> Result<Directive, String> {
    match humantime::parse_duration(&text.to_lowercase()) {
        Ok(latency) if latency <= MOST_IO_LATENCY => Ok(Directive::IoLatency(latency)),
        _ => Err(format!("io-latency is {text:?}; give a time with its unit, such as 2ms, of at most 10s")),
    }
}

fn load(text: &str, folder: &Path) -> Result<Directive, String> {
    let text = text.split(" --").next().unwrap_or(text);
    let table_end = text.strip_prefix('`').and_then(|quoted| quoted.find('`')).map_or(0, |inside| inside + 2);
    let gap = text[table_end..].find(char::is_whitespace).ok_or(format!("the data is missing; {LOAD_FORMS}"))?;
    let (table, source) = text.split_at(table_end + gap);
    let table = unquoted(table.rsplit('.').next().unwrap_or(table)).to_string();

    let lower = source.to_lowercase().replace('=', " ");
    let data = match lower.split_whitespace().collect::<Vec<_>>()[..] {
        ["tpch" | "tpc-h"] => Data::Tpch,
        ["generate", rows] | ["generate", rows, "rows"] => Data::Generate { rows: row_count(rows)?, skew: 0.0 },
        ["generate", rows, "skew", skew] => match skew.parse() {
            Ok(skew @ 0.0..=MOST_SKEW) => Data::Generate { rows: row_count(rows)?, skew },
            _ => return Err(format!("the skew is {skew}; give a number from 0 (even) to {MOST_SKEW}, such as 1.2")),
        },
        _ => file(source.trim(), folder)?,
    };
    Ok(Directive::Load(table, data))
}

fn row_count(text: &str) -> Result<u64, String> {
    let (digits, unit) = match (text.strip_suffix('k'), text.strip_suffix('m')) {
        (Some(digits), _) => (digits, 1e3),
        (_, Some(digits)) => (digits, 1e6),
        _ => (text, 1.0),
    };
    let in_threes = digits.split([',', '_']).skip(1).all(|group| group.len() == 3);
    let is_whole = |rows: f64| (rows - rows.round()).abs() < 1e-3 && !(digits.ends_with(".000") && unit == 1.0);
    match digits.replace([',', '_'], "").parse::<f64>().map(|number| number * unit) {
        Ok(rows @ 0.0..=MOST_GENERATED_ROWS) if in_threes && is_whole(rows) => Ok(rows.round() as u64),
        _ => Err(format!(
            "cannot generate {text} rows; give a whole number up to {MOST_GENERATED_ROWS}, such as 2000000"
        )),
    }
}

/// Options are taken off the end, so that a path may hold spaces.
fn file(source: &str, folder: &Path) -> Result<Data, String> {
    let mut spelling = Spelling::default();
    let mut path = source;
    while let Some((before, value)) = path.rsplit_once([' ', '\t', '='])
        && let Some((before, option)) = before.trim_end().rsplit_once(char::is_whitespace)
    {
        match (option.to_lowercase().as_str(), unquoted(value).to_lowercase().as_str()) {
            ("encoding", label) => {
                let unknown = format!("{value} is no known encoding; try windows-1252, gbk, shift_jis or utf-16le");
                spelling.encoding = Some(Encoding::for_label_no_replacement(label.as_bytes()).ok_or(unknown)?);
            }
            ("dates", order @ ("dmy" | "mdy")) => spelling.day_first = Some(order == "dmy"),
            ("decimal", mark @ ("point" | "comma")) => spelling.decimal_comma = Some(mark == "comma"),
            _ => break,
        }
        path = before.trim_end();
    }
    let path = folder.join(unquoted(path).replace('\\', "/"));
    let is_extension = |text: &str| text.chars().all(char::is_alphanumeric) && text.starts_with(char::is_alphabetic);
    if path.extension().and_then(|extension| extension.to_str()).is_some_and(is_extension) {
        Ok(Data::File { path, spelling })
    } else {
        Err(format!("cannot load from `{source}`; {LOAD_FORMS}"))
    }
}
