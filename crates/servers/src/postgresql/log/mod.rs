//! The statements in PostgreSQL's log, with their times and values. Memory stays bounded however long the log is.

mod formats;
mod tally;

use std::collections::HashSet;

use pxtune_sql::{Kind, Quoting, recorded};

use crate::Failure;
use crate::history::{History, Log, PastStatement, is_marked, ranked};
use formats::LogEntry;
use tally::Tally;

const QUOTING: Quoting = Quoting::PostgreSql;
pub const SOURCE_OF_VALUES: &str = "Values come from the server's log: set log_min_duration_statement and \
                                    log_parameter_max_length = -1, let the statements run, and pass --log FILE.";
const TO_LOG: &str = "set log_min_duration_statement, such as to 100ms, and lc_messages = 'C'";

/// Ranks by the log alone. Entries that name another `database` are passed over.
pub fn read_log(log: Log, database: Option<&str>) -> Result<History, Failure> {
    let name = log.name.clone();
    let (tally, mut warnings) = tally(log, database, None)?;
    let unlisted_seconds = tally.forgotten_seconds;
    let mut statements = tally.into_statements();
    statements.retain(|statement| statement.executions > 0);
    if statements.is_empty() {
        let scope = database.map(|database| format!(" in the database {database}")).unwrap_or_default();
        return Err(Failure::Fatal(format!("{name} has no statement with a duration{scope}; {TO_LOG}")));
    }
    if unlisted_seconds > 0.0 {
        warnings.push(format!(
            "{name} has more different statements than fit in memory, so the totals of rare ones are too low"
        ));
    }
    let (source, statements) = ("the log".into(), ranked(statements, QUOTING));
    Ok(History { source, statements, unlisted_seconds, warnings, source_of_values: SOURCE_OF_VALUES })
}

/// One execution of each statement whose fingerprint is `wanted`, and warnings.
pub fn examples(log: Log, database: &str, wanted: HashSet<u64>) -> Result<(Vec<PastStatement>, Vec<String>), Failure> {
    let name = log.name.clone();
    let (tally, mut warnings) = tally(log, Some(database), Some(wanted))?;
    let statements = tally.into_statements();
    if statements.is_empty() {
        warnings.push(format!("{name} has none of the statements of the database {database}; {TO_LOG}"));
    }
    Ok((statements, warnings))
}

fn tally(log: Log, database: Option<&str>, wanted: Option<HashSet<u64>>) -> Result<(Tally, Vec<String>), Failure> {
    let mut tally = Tally::new(wanted);
    let warnings = formats::read(log, |entry| {
        if entry.database.zip(database).is_none_or(|(logged, wanted)| logged == wanted) {
            add(&entry, &mut tally);
        }
    });
    Ok((tally, warnings.map_err(Failure::Fatal)?))
}

/// The messages are those of src/backend/tcop/postgres.c.
fn add(entry: &LogEntry, tally: &mut Tally) {
    let timed = entry.message.strip_prefix("duration: ").and_then(|rest| rest.split_once(" ms"));
    let seconds = timed.and_then(|(number, _)| number.parse::<f64>().ok()).map(|milliseconds| milliseconds / 1e3);
    let seconds = seconds.filter(|seconds| seconds.is_finite() && *seconds >= 0.0);
    let rest = timed.map_or(entry.message, |(_, rest)| rest.trim_start());
    if let Some(seconds) = seconds.filter(|_| rest.is_empty()) {
        // With log_statement, the time follows in a line of its own.
        return tally.time_latest(entry.process, seconds);
    }
    let Some((step, text)) = rest.split_once(": ") else { return };
    if step != "statement" && !step.starts_with("execute ") {
        return;
    }
    let text = if text.trim_end().trim_end_matches(';').contains(';') { only_tunable(text) } else { text };
    let is_own = is_marked(text) || entry.application.starts_with("pxtune");
    let execution = |text, values| tally::LoggedExecution {
        text,
        values,
        seconds,
        is_own,
        is_cut: entry.is_cut,
        is_further_fetch: step.starts_with("execute fetch from "),
    };
    match entry.detail.split_once(": ") {
        Some(("prepare" | "Prepare", prepared)) => {
            let arguments = text.split_once('(').and_then(|(_, rest)| Some(rest.rsplit_once(')')?.0));
            let values = Values::Arguments(arguments.unwrap_or_default());
            tally.add(entry.process, execution(prepared_text(prepared, text), values));
        }
        Some(("parameters" | "Parameters", list)) => {
            tally.add(entry.process, execution(text, Values::Parameters(list)))
        }
        _ => tally.add(entry.process, execution(text, Values::None)),
    }
}

/// Of `BEGIN; SELECT ...; COMMIT`, the query. The whole text where it has several that could be tuned.
fn only_tunable(text: &str) -> &str {
    let mut statements = recorded::statements(text, QUOTING);
    if statements.len() > 1 {
        statements.retain(|statement| pxtune_sql::classify(statement, QUOTING) != Kind::Other);
        if let [only] = statements[..] {
            return only;
        }
    }
    text
}

/// The statement that `execute` names, out of the text that prepared it.
fn prepared_text<'t>(prepared: &'t str, execute: &str) -> &'t str {
    let name = |text: &str| recorded::words(text, QUOTING).into_iter().nth(1);
    let mut statements = recorded::statements(prepared, QUOTING).into_iter();
    let own = statements.find(|one| without_prepare(one) != *one && name(one) == name(execute));
    without_prepare(own.unwrap_or(prepared))
}

/// The text after `PREPARE name (types) AS`, if it begins so.
pub fn without_prepare(text: &str) -> &str {
    static PREPARE: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r#"(?is)^\s*PREPARE\s+(?:"[^"]*"|[^\s(]+)\s*(?:\(.*?\)\s*)?\bAS\b\s*"#)
            .expect("the pattern is valid")
    });
    PREPARE.find(text).map_or(text, |start| &text[start.end()..])
}

/// An execution's values, as the log has them.
#[derive(Clone, Copy)]
enum Values<'a> {
    None,
    /// `$1 = '42', $2 = NULL`
    Parameters(&'a str),
    /// Those of `EXECUTE name(42, NULL)`.
    Arguments(&'a str),
}

impl Values<'_> {
    /// Empty if they cannot be read.
    fn literals(self) -> Vec<String> {
        match self {
            Self::None => None,
            Self::Parameters(list) => parameters(list),
            Self::Arguments(list) => recorded::literals(list, QUOTING),
        }
        .unwrap_or_default()
    }
}

fn parameters(list: &str) -> Option<Vec<String>> {
    let (mut literals, mut rest) = (Vec::new(), list.trim_end());
    while !rest.is_empty() {
        rest = rest.strip_prefix(&format!("${} = ", literals.len() + 1))?;
        if let Some(after) = rest.strip_prefix("NULL") {
            literals.push("NULL".into());
            rest = after;
        } else {
            let inside = rest.strip_prefix('\'')?;
            // A quote within the value is doubled.
            let mut end = inside.find('\'')?;
            while inside[end + 1..].starts_with('\'') {
                end += 2 + inside[end + 2..].find('\'')?;
            }
            literals.push(recorded::string_literal(&inside[..end].replace("''", "'"), QUOTING));
            rest = &inside[end + 1..];
        }
        rest = rest.strip_prefix(", ").unwrap_or(rest);
    }
    Some(literals)
}
