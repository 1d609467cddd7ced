//! What OceanBase's catalog tells of the user's own tables that a statement touches.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::stored_code::Trail;
use super::{OceanBase, planning};
use crate::Failure;
use crate::dialect::Syntax;
use crate::link::{Link, optional};
use crate::script::Subject;
use crate::server::Request;

pub fn literals<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().map(|name| OceanBase.literal(name)).chain(["NULL".into()]).join(", ")
}

/// A condition on two columns. Any word of a text may be a table's name, of the current database or of one that it names.
pub fn is_named(database: &str, table: &str, words: &BTreeSet<String>) -> String {
    format!("({database} = DATABASE() OR LOWER({database}) IN ({0})) AND LOWER({table}) IN ({0})", literals(words))
}

pub fn live_tables(link: &mut Link, subject: &Subject) -> Result<Vec<String>, Failure> {
    let names = subject.tokens.names();
    if let Some(package) = names.iter().find(|name| name.starts_with("dbms_")) {
        return Err(Failure::Statement(format!("it calls {package}, whose work no rollback may undo")));
    }
    if let Some(remote) = names.iter().find(|name| subject.effects.writes && name.rfind('@').is_some_and(|at| at > 1)) {
        return Err(Failure::Statement(format!(
            "{remote} is on another server, where a rollback is not sure to reach"
        )));
    }
    let unanalysed = optional(link.column(&format!(
        "SELECT table_name FROM oceanbase.DBA_TAB_STATISTICS WHERE object_type = 'TABLE' AND last_analyzed IS NULL AND {}",
        is_named("owner", "table_name", &names)
    )))?;
    let advice = |table| format!("{table} has no statistics, so its plans may change once they are gathered");
    let mut warnings = unanalysed.into_iter().flatten().map(advice).collect_vec();

    let trail = Trail::of_statement(link, subject)?;
    if let Some(table) = trail.with_hidden_triggers.first() {
        // A trigger that fires, like any stored code that writes, makes the whole plan serial.
        let (_, plan) =
            planning::explain(link, &Request::plain(&planning::splice(subject, 2, &[])?.text, &subject.parameters))?;
        if plan.facts.max_dop == Some(1) {
            return Err(Failure::Statement(format!(
                "its plan is serial, as it would be with a trigger, and this user may not read the triggers of {table} \
                 to judge them; grant it TRIGGER"
            )));
        }
    }
    let only_changes_rows = subject.tokens.find(&["INSERT", "REPLACE", "MERGE"]).is_none() && trail.triggers.is_empty();
    for (database, table) in trail.written.iter().filter(|_| !only_changes_rows) {
        let counters = link.column(&format!(
            "SELECT column_name FROM information_schema.columns \
             WHERE table_schema = {} AND table_name = {} AND extra LIKE '%auto_increment%'",
            OceanBase.literal(database),
            OceanBase.literal(table)
        ))?;
        let gap = |column| format!("{table}.{column} is AUTO_INCREMENT: rolled-back inserts leave a gap in its values");
        warnings.extend(counters.into_iter().map(gap));
    }
    let trigger = |(table, name): &(String, String)| {
        format!("{table} has the trigger {name}, whose writes take locks and are rolled back too")
    };
    Ok(warnings.into_iter().chain(trail.triggers.iter().map(trigger)).collect())
}
