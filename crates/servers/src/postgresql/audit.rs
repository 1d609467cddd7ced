//! What PostgreSQL's plan and catalog tell of the tables that a statement touches.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::Value;

use super::PostgreSql;
use super::stored_code::{self, Reach};
use crate::Failure;
use crate::dialect::Syntax;
use crate::link::Link;
use crate::script::Subject;
use crate::server::{Request, unreadable_plan};

pub struct ScannedTable {
    /// As the session would have to spell it.
    pub name: String,
    /// Whether its `parallel_workers` option is set.
    pub has_own_workers: bool,
}

pub fn text_array(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    format!("ARRAY[{}]::text[]", texts.into_iter().map(|text| PostgreSql.literal(text.as_ref())).join(", "))
}

/// The nodes of a plan that name a table, each with that table's quoted name.
fn table_nodes(link: &mut Link, request: &Request) -> Result<Vec<(String, Value)>, Failure> {
    let explained = request.explain(link, "EXPLAIN (VERBOSE, FORMAT JSON)")?;
    let explained: Vec<Value> = serde_json::from_str(&explained).map_err(|error| unreadable_plan(error.into()))?;
    let mut waiting = explained.into_iter().map(|mut statement| statement["Plan"].take()).collect_vec();
    let mut nodes = Vec::new();
    while let Some(mut node) = waiting.pop() {
        if let Some(Value::Array(children)) = node.get_mut("Plans").map(Value::take) {
            waiting.extend(children);
        }
        if let (Some(schema), Some(table)) = (node["Schema"].as_str(), node["Relation Name"].as_str()) {
            nodes.push((format!("{}.{}", PostgreSql.quote(schema), PostgreSql.quote(table)), node));
        }
    }
    Ok(nodes)
}

/// The tables that workers share. For a partitioned table these are its partitions, which alone take the option.
pub fn parallel_scans(link: &mut Link, request: &Request) -> Result<Vec<ScannedTable>, Failure> {
    let shared = table_nodes(link, request)?.into_iter().filter(|(_, node)| node["Parallel Aware"] == true);
    let tables = link.texts(&format!(
        "SELECT oid::regclass, reloptions::text LIKE '%parallel_workers=%' FROM pg_class \
         WHERE oid = ANY({}::regclass[]) AND relkind IN ('r', 'm') ORDER BY relname",
        text_array(shared.map(|(table, _)| table))
    ))?;
    Ok(tables.into_iter().map(|[name, has_option]| ScannedTable { name, has_own_workers: has_option == "t" }).collect())
}

pub fn live_tables(link: &mut Link, subject: &Subject, is_pooled: bool) -> Result<Vec<String>, Failure> {
    // Planning can call a function, so what the text leads to is judged first.
    let mut reach =
        Reach { creates: subject.effects.creates || subject.effects.ddl.is_some(), ..Reach::of(&subject.tokens) };
    reach.written.extend(subject.effects.written.iter().map(|table| table.name.to_lowercase()));
    stored_code::follow(link, reach.clone(), is_pooled)?;
    let mut read = BTreeSet::new();
    let nodes = if subject.effects.has_plan() {
        table_nodes(link, &Request::plain(&subject.text, &subject.parameters))?
    } else {
        Vec::new()
    };
    for (table, node) in nodes {
        if node["Node Type"] == "ModifyTable" {
            reach.written.extend(node["Relation Name"].as_str().map(str::to_lowercase));
        } else {
            read.insert(table);
        }
    }
    let followed = stored_code::follow(link, reach, is_pooled)?;

    // Before version 14 a table that was never analysed counts 0 pages, and not -1 rows.
    let unanalysed = link.column(&format!(
        "SELECT oid::regclass FROM pg_class WHERE oid = ANY({}::regclass[]) AND relkind = 'r' \
         AND (reltuples < 0 OR relpages = 0 AND pg_relation_size(oid) > 0)",
        text_array(&read)
    ))?;
    let advice = |table| format!("{table} has no statistics, so its plans may change after ANALYZE");
    let mut warnings = unanalysed.into_iter().map(advice).collect_vec();
    if followed.reach.calls.contains("nextval") && !subject.is_read_only {
        warnings.push(format!("{} takes values from a sequence, which a rollback does not give back", subject.name));
    }
    let trigger = |name| format!("it may fire the trigger {name}, whose writes take locks and are rolled back too");
    warnings.extend(followed.triggers.iter().map(|name| format!("{}: {}", subject.name, trigger(name))));
    Ok(warnings)
}
