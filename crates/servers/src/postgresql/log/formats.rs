//! Cuts a log into entries, whether it was written as stderr, csvlog or jsonlog.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use memchr::memmem;
use serde_json::Value;

use crate::history::Log;

/// A longer statement counts as cut off.
const MOST_ENTRY_BYTES: usize = 1 << 20;
/// A CSV record cannot be passed over without being read, and one this long has lost a quote.
const MOST_RECORD_BYTES: u64 = 32 << 20;
/// The format is judged on so much of the start.
const START_BYTES: u64 = 2 << 20;

#[derive(Default)]
pub struct LogEntry<'a> {
    pub message: &'a str,
    pub detail: &'a str,
    /// 0 if the log does not tell.
    pub process: u64,
    pub database: Option<&'a str>,
    pub application: &'a str,
    pub is_cut: bool,
}

#[derive(Clone, Copy)]
enum Format {
    Stderr,
    Csv,
    Json,
}

/// Shows `visit` each entry of the level LOG. Returns warnings.
pub fn read(mut log: Log, mut visit: impl FnMut(LogEntry)) -> Result<Vec<String>, String> {
    let unreadable = |error: io::Error| format!("cannot read {}: {error}", log.name);
    let mut start = Vec::new();
    log.bytes.by_ref().take(START_BYTES).read_to_end(&mut start).map_err(unreadable)?;
    let start = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&start);
    let format = start.split(|byte| *byte == b'\n').find_map(|line| format_of(&String::from_utf8_lossy(line)));
    let format = format.ok_or_else(|| match start {
        [0x1f, 0x8b, ..] => format!("{0} is compressed; pipe it in: zcat {0} | pxtune capture --log - ...", log.name),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            format!("{} is in UTF-16; save it as UTF-8, as the server wrote it", log.name)
        }
        _ => format!("{} is no PostgreSQL log as stderr, csvlog or jsonlog write it, with lc_messages = 'C'", log.name),
    })?;
    let bytes = BufReader::with_capacity(1 << 16, Cursor::new(start).chain(log.bytes));
    let mut damage = Damage::default();
    let outcome = match format {
        Format::Stderr => read_stderr(bytes, &mut visit),
        Format::Csv => read_csv(bytes, &mut visit, &mut damage),
        Format::Json => read_json(bytes, &mut visit, &mut damage),
    };
    outcome.map_err(unreadable)?;
    let warning = |line| {
        format!(
            "{}:{line}: this entry is damaged or too long, and was passed over; so were {} more",
            log.name,
            damage.count - 1
        )
    };
    Ok(Vec::from_iter(damage.first_line.map(warning)))
}

/// The entries that could not be read.
#[derive(Default)]
struct Damage {
    first_line: Option<u64>,
    count: u64,
}

impl Damage {
    fn note(&mut self, line: u64) {
        self.first_line.get_or_insert(line);
        self.count += 1;
    }
}

fn format_of(line: &str) -> Option<Format> {
    let first_field = line.split_once(',').map_or("", |(first, _)| first.trim_matches('"'));
    let is_time =
        first_field.get(..10).is_some_and(|day| day.parse::<chrono::NaiveDate>().is_ok()) && first_field.len() <= 32;
    if line.trim_start().starts_with('{') && line.contains("\"error_severity\"") {
        Some(Format::Json)
    } else if is_time && line.split(',').take(16).any(|field| is_level(field.trim_matches('"'))) {
        Some(Format::Csv)
    } else {
        split_at_level(line).map(|_| Format::Stderr)
    }
}

fn is_level(word: &str) -> bool {
    ["LOG", "DETAIL", "STATEMENT", "ERROR", "FATAL", "PANIC", "WARNING", "NOTICE", "INFO", "HINT", "CONTEXT", "DEBUG"]
        .contains(&word)
}

/// A stderr line's prefix, level and message.
fn split_at_level(line: &str) -> Option<(&str, &str, &str)> {
    let colon = memmem::find(line.as_bytes(), b":  ").filter(|_| !line.starts_with('\t'))?;
    let prefix = line[..colon].trim_end_matches(|letter: char| letter.is_ascii_uppercase());
    let level = &line[prefix.len()..colon];
    is_level(level).then(|| (prefix, level, &line[colon + 3..]))
}

/// Reads a line without its end. Returns whether it was too long and so was cut, or `None` at the log's end.
fn read_line(bytes: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<Option<bool>> {
    line.clear();
    let length = bytes.by_ref().take(MOST_ENTRY_BYTES as u64).read_until(b'\n', line)?;
    let is_cut = length == MOST_ENTRY_BYTES && line.last() != Some(&b'\n');
    if is_cut {
        bytes.skip_until(b'\n')?;
    }
    line.pop_if(|last| *last == b'\n');
    line.pop_if(|last| *last == b'\r');
    Ok((length > 0).then_some(is_cut))
}

fn text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

/// An entry of stderr, whose message and detail may each go on over many lines.
#[derive(Default)]
struct OpenEntry {
    prefix: String,
    message: String,
    detail: String,
    is_cut: bool,
    /// Whether further lines belong to something that is not kept.
    is_closed: bool,
}

impl OpenEntry {
    fn extend(&mut self, line: &str, is_cut: bool) {
        let part = if self.detail.is_empty() { &mut self.message } else { &mut self.detail };
        self.is_cut |= is_cut || part.len() + line.len() > MOST_ENTRY_BYTES;
        if !self.is_cut {
            part.push('\n');
            part.push_str(line);
        }
    }

    /// The usual settings of log_line_prefix write `[pid]`, and `user@database` or `db=database`.
    fn entry(&self) -> LogEntry<'_> {
        let prefix = self.prefix.as_str();
        let process = prefix.split('[').skip(1).find_map(|part| part.split_once(']')?.0.parse().ok());
        let after = |start: &str| prefix.rsplit_once(start)?.1.split([' ', ',', ':', '[', '/', '(', ']']).next();
        // log_error_verbosity = verbose puts the SQLSTATE first.
        let message = self.message.strip_prefix("00000: ").unwrap_or(&self.message);
        LogEntry {
            message,
            detail: &self.detail,
            process: process.unwrap_or(0),
            database: after("db=").or_else(|| after("@")).filter(|name| !name.is_empty()),
            application: after("app=").unwrap_or_default(),
            is_cut: self.is_cut,
        }
    }
}

/// The server puts a tab before each further line of a message, so no statement can forge an entry.
fn read_stderr(mut bytes: impl BufRead, visit: &mut impl FnMut(LogEntry)) -> io::Result<()> {
    let (mut line, mut open) = (Vec::new(), None::<OpenEntry>);
    while let Some(is_cut) = read_line(&mut bytes, &mut line)? {
        let line = text(&line);
        if let Some(further) = line.strip_prefix('\t') {
            if let Some(entry) = open.as_mut().filter(|entry| !entry.is_closed) {
                entry.extend(further, is_cut);
            }
            continue;
        }
        match (split_at_level(&line), &mut open) {
            (Some((_, "DETAIL", detail)), Some(entry)) if !entry.is_closed && entry.detail.is_empty() => {
                entry.detail = detail.into();
                entry.is_cut |= is_cut;
            }
            (Some((prefix, "LOG", message)), _) => {
                let next = OpenEntry { prefix: prefix.into(), message: message.into(), is_cut, ..OpenEntry::default() };
                if let Some(ended) = open.replace(next) {
                    visit(ended.entry());
                }
            }
            (_, Some(entry)) if !line.trim().is_empty() => entry.is_closed = true,
            _ => {}
        }
    }
    if let Some(ended) = open {
        visit(ended.entry());
    }
    Ok(())
}

fn read_csv(bytes: impl Read, visit: &mut impl FnMut(LogEntry), damage: &mut Damage) -> io::Result<()> {
    // The columns of "Using CSV-Format Log Output" in the manual.
    const DATABASE: usize = 2;
    const PROCESS: usize = 3;
    const LEVEL: usize = 11;
    const MESSAGE: usize = 13;
    const DETAIL: usize = 14;
    const APPLICATION: usize = 22;
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(bytes.take(MOST_RECORD_BYTES));
    let mut record = csv::ByteRecord::new();
    while reader.read_byte_record(&mut record)? {
        let line = record.position().map_or(0, csv::Position::line);
        if reader.get_ref().limit() == 0 {
            let cause =
                format!("the entry at line {line} is longer than {} MiB; is a quote missing?", MOST_RECORD_BYTES >> 20);
            return Err(io::Error::other(cause));
        }
        reader.get_mut().set_limit(MOST_RECORD_BYTES);
        if record.len() <= DETAIL {
            if !record.as_slice().trim_ascii().is_empty() {
                damage.note(line);
            }
        } else if &record[LEVEL] == b"LOG" {
            let field =
                |at: usize| record.get(at).map_or("".into(), |field| text(&field[..field.len().min(MOST_ENTRY_BYTES)]));
            visit(LogEntry {
                message: &field(MESSAGE),
                detail: &field(DETAIL),
                process: field(PROCESS).parse().unwrap_or(0),
                database: Some(&*field(DATABASE)).filter(|name| !name.is_empty()),
                application: &field(APPLICATION),
                is_cut: record[MESSAGE].len().max(record[DETAIL].len()) > MOST_ENTRY_BYTES,
            });
        }
    }
    Ok(())
}

fn read_json(mut bytes: impl BufRead, visit: &mut impl FnMut(LogEntry), damage: &mut Damage) -> io::Result<()> {
    let (mut line, mut number) = (Vec::new(), 0);
    while read_line(&mut bytes, &mut line)?.is_some() {
        number += 1;
        let Ok(entry) = serde_json::from_str::<Value>(&text(&line)) else {
            if !line.trim_ascii().is_empty() {
                damage.note(number);
            }
            continue;
        };
        let field = |name: &str| entry[name].as_str().unwrap_or_default();
        if field("error_severity") == "LOG" {
            visit(LogEntry {
                message: field("message"),
                detail: field("detail"),
                process: entry["pid"].as_u64().unwrap_or(0),
                database: entry["dbname"].as_str(),
                application: field("application_name"),
                is_cut: false,
            });
        }
    }
    Ok(())
}
