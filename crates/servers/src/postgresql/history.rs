//! PostgreSQL's heaviest statements: ranked by pg_stat_statements, with their values from the log.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use pxtune_sql::parameters::{self, Bound};
use pxtune_sql::{Kind, Quoting, recorded};
use regex::Regex;
use serde_json::Value;

use super::log::{self, SOURCE_OF_VALUES};
use super::{PostgreSql, PostgreSqlServer};
use crate::Failure;
use crate::history::{History, HistoryViews, Log, PastStatement, Relation, is_marked, ranked};
use crate::link::Link;
use crate::safety::Tokens;
use crate::server::{Request, Server};

const QUOTING: Quoting = Quoting::PostgreSql;
const HIDDEN: &str = "<insufficient privilege>";
const TO_INSTALL: &str = "add pg_stat_statements to shared_preload_libraries, restart the server, and run CREATE \
                          EXTENSION pg_stat_statements in this database";

impl HistoryViews for PostgreSqlServer {
    fn history(&self, link: &mut Link, log: Option<Log>, _: f64) -> Result<History, Failure> {
        let [database, user] =
            link.texts("SELECT current_database(), quote_ident(current_user)")?.pop().unwrap_or_default();
        let counted = match self.counted(link) {
            Err(Failure::Statement(cause)) => Err(cause),
            outcome => Ok(outcome?),
        };
        let hidden = counted.iter().flatten().filter(|statement| statement.text == HIDDEN).count();
        let to_grant = format!(
            "pg_stat_statements hides {hidden} statements of other users; have a DBA run: GRANT pg_read_all_stats TO {user}"
        );
        let (mut statements, log) = match (counted, log) {
            (Err(cause), None) => {
                return Err(Failure::Fatal(format!("{cause}. Or rank by the server's log, with --log FILE")));
            }
            (Err(cause), Some(log)) => return by_log_alone(log, &database, &cause),
            (Ok(_), Some(log)) if hidden > 0 => return by_log_alone(log, &database, &to_grant),
            (Ok(statements), log) => (statements, log),
        };
        statements.iter_mut().filter(|statement| statement.text == HIDDEN).for_each(|statement| statement.text.clear());
        let mut history = History {
            source: "pg_stat_statements".into(),
            warnings: Vec::from_iter((hidden > 0).then_some(to_grant)),
            source_of_values: SOURCE_OF_VALUES,
            ..History::default()
        };
        if let Some(log) = log {
            history.warnings.extend(take_values(&mut statements, log, &database)?);
        }
        history.statements = ranked(statements, QUOTING);
        for statement in history.statements.iter_mut().filter(|statement| !statement.can_run(QUOTING)) {
            statement.text = with_casts(&statement.text);
        }
        Ok(history)
    }

    /// Plans a query without running it. That shows its DOP, and whether the server can tell the types of its values.
    fn complete(&self, link: &mut Link, statement: &mut PastStatement) -> Result<(), Failure> {
        if pxtune_sql::classify(&statement.text, QUOTING) != Kind::Query {
            statement.dop = Some(1);
            return Ok(());
        }
        if !statement.can_run(QUOTING) {
            return Ok(());
        }
        for values in typings(&statement.text, &statement.values) {
            match self.workers_planned(link, &statement.text, &values) {
                Ok(workers) => {
                    statement.is_dop_planned = statement.dop.is_none();
                    statement.dop.get_or_insert(self.workers().dop_of(workers));
                    (statement.values, statement.planning_error) = (values, None);
                    break;
                }
                Err(Failure::Statement(cause)) => drop(statement.planning_error.get_or_insert(cause)),
                Err(failure) => return Err(failure),
            }
        }
        Ok(())
    }

    fn schema(&self, _: &mut Link, _: &BTreeSet<String>) -> Result<Vec<Relation>, Failure> {
        Err(Failure::Fatal(
            "--schema is for OceanBase, whose SQL and execution model the built-in engine follows".into(),
        ))
    }
}

impl PostgreSqlServer {
    /// A refusal is `Failure::Statement`, with its cure.
    fn counted(&self, link: &mut Link) -> Result<Vec<PastStatement>, Failure> {
        let schema = link
            .column("SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'pg_stat_statements'")?
            .pop();
        let schema =
            schema.ok_or_else(|| Failure::Statement(format!("pg_stat_statements is not installed; {TO_INSTALL}")))?;
        // The view's columns differ between versions.
        let rows = link.column(&format!(
            "SELECT to_json(s) FROM {schema}.pg_stat_statements s \
             WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())"
        ));
        let rows = rows.map_err(|failure| match failure {
            Failure::Statement(cause) if cause.ends_with("(SQLSTATE 42501)") => Failure::Statement(format!(
                "{cause}; have a DBA grant USAGE on the schema {schema}, and SELECT on pg_stat_statements"
            )),
            Failure::Statement(cause) => Failure::Statement(format!("{cause}; {TO_INSTALL}")),
            other => other,
        })?;
        let rows = rows.iter().filter_map(|row| serde_json::from_str::<Value>(row).ok());
        Ok(rows.filter(|row| row["toplevel"] != false && row["calls"] != 0).map(|row| self.statement(&row)).collect())
    }

    fn statement(&self, row: &Value) -> PastStatement {
        let (text, executions) = (row["query"].as_str().unwrap_or_default(), row["calls"].as_u64().unwrap_or(1));
        let milliseconds = |name: &str| row[name].as_f64().unwrap_or(0.0);
        let workers =
            row["parallel_workers_launched"].as_f64().map(|workers| (workers / executions as f64).round() as u32);
        PastStatement {
            text: log::without_prepare(text).into(),
            executions,
            seconds: (milliseconds("total_time") + milliseconds("total_exec_time") + milliseconds("total_plan_time"))
                / 1e3,
            dop: workers.map(|workers| self.workers().dop_of(workers)),
            is_own: is_marked(text),
            ..PastStatement::default()
        }
    }

    fn workers_planned(&self, link: &mut Link, text: &str, values: &[String]) -> Result<u32, Failure> {
        let text = recorded::as_workload_text(text, QUOTING, false)
            .map_err(|_| Failure::Statement("it is not one whole statement".into()))?;
        let Bound { text, parameters } = parameters::bind(&text, QUOTING, values).map_err(Failure::Statement)?;
        link.confirm_reading(&text)?;
        // Planning can call a function.
        self.check_calls(link, &Tokens::read(&text, &PostgreSql).map_err(Failure::Statement)?)?;
        let plan = Request::plain(&text, &parameters).explain(link, "EXPLAIN")?;
        Ok(plan
            .lines()
            .filter_map(|line| line.trim().strip_prefix("Workers Planned: ")?.parse().ok())
            .max()
            .unwrap_or(0))
    }
}

/// The log quotes every value and does not tell its type. Mostly the server infers that. Where it cannot, the
/// application must have declared it: as text if it only tests the value for NULL, and as a number if it looks like one.
fn typings(text: &str, values: &[String]) -> Vec<Vec<String>> {
    let words = recorded::words(text, QUOTING);
    let as_text = |(index, value): (usize, &String)| {
        let name = format!("${}", index + 1);
        let mut uses = words.iter().enumerate().filter(|(_, word)| **word == name);
        let is_only_tested = uses.all(|(at, _)| words.get(at + 1).is_some_and(|next| next == "is"));
        if is_only_tested && !value.contains("::") { format!("{value}::text") } else { value.clone() }
    };
    let as_number = |value: &String| {
        let bare = value.trim_matches('\'');
        let is_number = bare.parse::<f64>().is_ok() && bare.ends_with(|last: char| last.is_ascii_digit());
        if is_number { bare.to_owned() } else { value.clone() }
    };
    let tested: Vec<_> = values.iter().enumerate().map(as_text).collect();
    let numbers = tested.iter().map(as_number).collect();
    let mut typings = vec![values.to_vec(), tested, numbers];
    typings.dedup();
    typings
}

/// The view writes `date '2025-01-01'` as `date $1`, which is no SQL.
fn with_casts(text: &str) -> String {
    static TYPED: LazyLock<Regex> = LazyLock::new(|| {
        let unit = r"\s+(?:year|month|day|hour|minute|second)\b";
        Regex::new(&format!(r"(?i)\b(date|time|timestamp|timestamptz|interval)\s+(\$\d+)({unit})?"))
            .expect("the pattern is valid")
    });
    TYPED.replace_all(text, "CAST(${2} AS ${1}${3})").into()
}

fn by_log_alone(log: Log, database: &str, cause: &str) -> Result<History, Failure> {
    let mut history = log::read_log(log, Some(database))?;
    history.warnings.insert(0, format!("the log alone ranks the statements, since {cause}"));
    Ok(history)
}

/// Gives each statement the text and values of one of its logged executions. Returns warnings.
fn take_values(statements: &mut [PastStatement], log: Log, database: &str) -> Result<Vec<String>, Failure> {
    let fingerprint = |statement: &PastStatement| recorded::fingerprint(&statement.text, QUOTING);
    let (logged, warnings) = log::examples(log, database, statements.iter().map(fingerprint).collect())?;
    let logged: HashMap<_, _> =
        logged.into_iter().filter(|one| !one.is_own).map(|one| (fingerprint(&one), one)).collect();
    for statement in statements {
        if let Some(example) = logged
            .get(&fingerprint(statement))
            .filter(|example| example.can_run(QUOTING) || !statement.can_run(QUOTING))
        {
            // The view keeps the text of whoever ran it first, which may have been a sweep.
            let PastStatement { text, values, is_cut, is_own, .. } = example.clone();
            *statement = PastStatement { text, values, is_cut, is_own, ..statement.clone() };
        }
    }
    Ok(warnings)
}
