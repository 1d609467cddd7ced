//! What OceanBase's catalog adds to a statement's text: stored code, the kinds of its tables, their statistics.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::targets::Failure;
use crate::targets::server::flavor::Flavor::OceanBase;
use crate::targets::server::link::{Link, optional};
use crate::targets::server::safety::{Table, Tokens};
use crate::targets::server::script::Subject;

/// In stored code these act outside the transaction. The server itself forbids a commit there.
const LASTING: [&str; 7] = ["global", "@@global", "persist", "password", "outfile", "dumpfile", "kill"];
const SYSTEM_DATABASES: [&str; 4] = ["oceanbase", "mysql", "information_schema", "sys"];

fn list<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().map(|name| OceanBase.literal(name)).chain(["NULL".into()]).join(", ")
}

/// Follows stored routines of these names, in any database, into those that they call.
pub fn check_calls(link: &mut Link, calls: &BTreeSet<String>) -> Result<(), Failure> {
    let mut seen = calls.clone();
    let mut waiting = calls.clone();
    while !waiting.is_empty() {
        let routines = link.texts(&format!(
            "SELECT routine_name, routine_definition FROM information_schema.routines \
             WHERE LOWER(routine_name) IN ({}) AND routine_schema <> 'oceanbase'",
            list(&waiting)
        ))?;
        waiting.clear();
        for [name, body] in routines {
            waiting.extend(check_body(&name, &body)?.into_iter().filter(|called| seen.insert(called.clone())));
        }
    }
    Ok(())
}

/// Returns the names that the body may call.
fn check_body(name: &str, body: &str) -> Result<BTreeSet<String>, Failure> {
    let refuse = |cause: &str| Failure::Statement(format!("it runs {name}, which {cause}"));
    let names = Tokens::read(body, OceanBase).map_err(|_| refuse("cannot be read"))?.names();
    match names.iter().find(|word| LASTING.contains(&word.as_str()) || word.starts_with("dbms_")) {
        Some(word) => Err(refuse(&format!("uses {}, and no rollback would undo that", word.to_uppercase()))),
        None => Ok(names),
    }
}

pub fn live_tables(link: &mut Link, subject: &Subject) -> Result<Vec<String>, Failure> {
    let names = subject.tokens.names();
    if let Some(package) = names.iter().find(|name| name.starts_with("dbms_")) {
        return Err(Failure::Statement(format!("it calls {package}, whose work no rollback may undo")));
    }
    // Any name in the text may be a table's, of the current database or of one that the text names.
    let named = |database: &str, table: &str| {
        format!("({database} = DATABASE() OR LOWER({database}) IN ({0})) AND LOWER({table}) IN ({0})", list(&names))
    };
    let unanalysed = optional(link.column(&format!(
        "SELECT table_name FROM oceanbase.DBA_TAB_STATISTICS WHERE object_type = 'TABLE' AND last_analyzed IS NULL AND {}",
        named("owner", "table_name")
    )))?;
    let advice = |table| format!("{table} has no statistics, so its plans may change after ANALYZE TABLE");
    let mut warnings: Vec<_> = unanalysed.into_iter().flatten().map(advice).collect();

    let views = format!(
        "SELECT table_name, view_definition FROM information_schema.views WHERE {}",
        named("table_schema", "table_name")
    );
    for [view, definition] in link.texts(&views)? {
        let calls = Tokens::read(&definition, OceanBase).map(|tokens| tokens.calls());
        check_calls(link, &calls.map_err(|_| Failure::Statement(format!("the view {view} cannot be read")))?)?;
    }
    if !subject.effects.writes {
        return Ok(warnings);
    }
    let tables = format!(
        "SELECT table_schema, table_name, table_type FROM information_schema.tables WHERE {}",
        named("table_schema", "table_name")
    );
    for [database, name, kind] in link.texts(&tables)? {
        let is_it = |table: &Table| {
            table.name.eq_ignore_ascii_case(&name)
                && table.namespace.iter().all(|named| named.eq_ignore_ascii_case(&database))
        };
        if subject.effects.written.is_empty() || subject.effects.written.iter().any(is_it) {
            warnings.extend(written_table(link, subject, [&database, &name, &kind])?);
        }
    }
    if let Some(link) = names.iter().find(|name| name.rfind('@').is_some_and(|at| at > 1)) {
        return Err(Failure::Statement(format!("{link} is on another server, where a rollback is not sure to reach")));
    }
    Ok(warnings)
}

/// OceanBase stores every base table transactionally, whatever its ENGINE clause says.
fn written_table(
    link: &mut Link,
    subject: &Subject,
    [database, name, kind]: [&str; 3],
) -> Result<Vec<String>, Failure> {
    if SYSTEM_DATABASES.contains(&database) || !["BASE TABLE", "VIEW"].contains(&kind) {
        return Err(Failure::Statement(format!(
            "{database}.{name} is no ordinary table, so a rollback may not undo a write"
        )));
    }
    let (database, table) = (OceanBase.literal(database), OceanBase.literal(name));
    let counters = link.column(&format!(
        "SELECT column_name FROM information_schema.columns \
         WHERE table_schema = {database} AND table_name = {table} AND extra LIKE '%auto_increment%'"
    ))?;
    let gap = |column| format!("{name}.{column} is AUTO_INCREMENT: rolled-back inserts leave a gap in its values");
    let inserts = subject
        .tokens
        .find(&["UPDATE", "DELETE", "INSERT", "REPLACE", "MERGE"])
        .is_some_and(|verb| !subject.tokens.is(verb, &["UPDATE", "DELETE"]));
    let mut warnings: Vec<_> = counters.into_iter().filter(|_| inserts).map(gap).collect();
    let triggers = link.texts(&format!(
        "SELECT trigger_name, action_statement FROM information_schema.triggers \
         WHERE event_object_schema = {database} AND event_object_table = {table}"
    ))?;
    for [trigger, body] in triggers {
        check_calls(link, &check_body(&trigger, &body)?)?;
        warnings.push(format!("{name} has the trigger {trigger}, whose writes take locks and are rolled back too"));
    }
    Ok(warnings)
}
