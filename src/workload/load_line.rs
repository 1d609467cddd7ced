//! What follows `-- load:`.

use std::path::{Path, PathBuf};

use encoding_rs::Encoding;
use pxtune_load::generate::demands::Demands;
use pxtune_load::table::Escaping;
use pxtune_load::table::number::DecimalMark;
use pxtune_load::{Spelling, files};

const MOST_GENERATED_ROWS: u64 = 10_000_000_000;
const MOST_SKEW: f64 = 10.0;
const FORMS: &str = "write `-- load: TABLE tpch`, `-- load: TABLE generate ROWS [skew S]` or `-- load: TABLE FILE \
                     [encoding E] [dates dmy|mdy] [decimal point|comma] [escapes backslash|none]`";

#[derive(Debug, Clone)]
pub enum Data {
    Tpch,
    /// One file, a folder of them, or a pattern.
    File {
        path: PathBuf,
        spelling: Spelling,
    },
    Generate {
        rows: u64,
        skew: f64,
        /// Filled in once the whole file is read.
        demands: Demands,
    },
}

/// The table and its data. Files are found relative to `folder`.
pub fn read(text: &str, folder: &Path) -> Result<(String, Data), String> {
    let (table, source) = table_and_rest(text).ok_or(format!("the data is missing; {FORMS}"))?;
    let source = source.split(" --").next().unwrap_or(source).trim_end();
    let count = |text: &str| {
        row_count(text).filter(|rows| *rows <= MOST_GENERATED_ROWS).ok_or(format!(
            "cannot generate {text} rows; give a whole number up to {MOST_GENERATED_ROWS}, such as 2000000. \
             A larger size in production goes on a `-- rows:` line"
        ))
    };
    let lower = source.to_lowercase().replace('=', " ");
    let data = match lower.split_whitespace().collect::<Vec<_>>()[..] {
        ["tpch" | "tpc-h"] => Data::Tpch,
        ["generate", rows] | ["generate", rows, "rows"] => {
            Data::Generate { rows: count(rows)?, skew: 0.0, demands: Demands::default() }
        }
        ["generate", rows, "skew", skew] => match skew.parse() {
            Ok(skew @ 0.0..=MOST_SKEW) => Data::Generate { rows: count(rows)?, skew, demands: Demands::default() },
            _ => return Err(format!("the skew is {skew}; give a number from 0 (even) to {MOST_SKEW}, such as 1.2")),
        },
        _ => file(source, folder)?,
    };
    Ok((table, data))
}

/// The name that `text` begins with, without its schema and quotes, and what follows it.
pub fn table_and_rest(mut text: &str) -> Option<(String, &str)> {
    loop {
        let (name, rest) = match text.chars().next()? {
            quote @ ('`' | '"' | '\'') => quoted_name(&text[1..], quote)?,
            _ => {
                let (name, rest) = text.split_at(text.find(|next: char| next == '.' || next.is_whitespace())?);
                (name.to_string(), rest)
            }
        };
        match rest.strip_prefix('.') {
            Some(after_schema) => text = after_schema,
            None => return rest.starts_with(char::is_whitespace).then_some((name, rest.trim_start())),
        }
    }
}

/// `text` begins after the opening quote. Inside the name, a quote is doubled.
fn quoted_name(mut text: &str, quote: char) -> Option<(String, &str)> {
    let mut name = String::new();
    loop {
        let (part, rest) = text.split_once(quote)?;
        name.push_str(part);
        let Some(after_second) = rest.strip_prefix(quote) else { return Some((name, rest)) };
        name.push(quote);
        text = after_second;
    }
}

pub fn unquoted(text: &str) -> &str {
    ['`', '"', '\''].iter().find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote)).unwrap_or(text)
}

/// A whole number such as `2000000`, `2,000,000`, `2e6`, `2000k` or `2m`, in lower case.
pub fn row_count(text: &str) -> Option<u64> {
    let (digits, unit) = match (text.strip_suffix('k'), text.strip_suffix('m')) {
        (Some(digits), _) => (digits, 1e3),
        (_, Some(digits)) => (digits, 1e6),
        _ => (text, 1.0),
    };
    let rows = digits.replace([',', '_'], "").parse::<f64>().ok()? * unit;
    let in_threes = digits.split([',', '_']).skip(1).all(|group| group.len() == 3);
    let may_mean_thousands = text.ends_with(".000");
    let is_whole = rows >= 0.0 && (rows - rows.round()).abs() < 1e-3;
    (in_threes && is_whole && !may_mean_thousands).then_some(rows.round() as u64)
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
            ("decimal", "point") => spelling.decimal_mark = Some(DecimalMark::Point),
            ("decimal", "comma") => spelling.decimal_mark = Some(DecimalMark::Comma),
            ("escapes", "backslash") => spelling.escaping = Some(Escaping::Backslashes),
            ("escapes", "none") => spelling.escaping = Some(Escaping::Quotes),
            _ => break,
        }
        path = before.trim_end();
    }
    let written = unquoted(path).replace('\\', "/");
    let path = folder.join(&written);
    let is_extension = |text: &str| text.chars().all(char::is_alphanumeric) && text.starts_with(char::is_alphabetic);
    let has_extension = path.extension().and_then(|extension| extension.to_str()).is_some_and(is_extension);
    let is_several = written.ends_with('/') || files::is_pattern(&written);
    // Anything else is more likely a mistyped `tpch` or `generate` than a file that is missing.
    if has_extension || is_several || (!written.is_empty() && path.exists()) {
        Ok(Data::File { path, spelling })
    } else {
        Err(format!("cannot load from `{source}`; {FORMS}"))
    }
}
