//! What PostgreSQL's plan and catalog add to a statement's text: views, rules, triggers, functions and foreign tables.

use std::collections::BTreeSet;

use itertools::Itertools;
use regex::Regex;
use serde_json::Value;

use crate::targets::Failure;
use crate::targets::server::engine::{Request, unreadable_plan};
use crate::targets::server::flavor::Flavor::PostgreSql;
use crate::targets::server::link::Link;
use crate::targets::server::script::Subject;

/// Volatile, yet they change nothing, or only a sequence, which is warned of and which a read-only transaction guards.
const HARMLESS: &str = "'random', 'random_normal', 'setseed', 'gen_random_uuid', 'gen_random_bytes', 'uuidv4', 'uuidv7', \
    'uuid_generate_v1', 'uuid_generate_v4', 'clock_timestamp', 'timeofday', 'pg_sleep', 'pg_sleep_for', 'nextval', \
    'currval', 'lastval', 'system', 'bernoulli', 'pg_relation_size', 'pg_total_relation_size', 'pg_table_size'";

fn list(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    format!("ARRAY[{}]::text[]", names.into_iter().map(|name| PostgreSql.literal(name.as_ref())).join(", "))
}

/// Follows functions of these names, in any schema, through the SQL and PL/pgSQL that calls others. A volatile function
/// in another language, as `dblink_exec`, `setval` and `pg_terminate_backend` are, can act outside the transaction.
pub fn check_calls(link: &mut Link, calls: &BTreeSet<String>) -> Result<(), Failure> {
    if calls.is_empty() {
        return Ok(());
    }
    let lasting = link.column(&format!(
        r#"WITH RECURSIVE called(name) AS (
             SELECT unnest({}) COLLATE "C"
             UNION
             SELECT lower(found[1]) FROM called JOIN pg_proc p ON lower(p.proname) = name
               JOIN pg_language l ON l.oid = p.prolang AND l.lanname IN ('sql', 'plpgsql'),
               regexp_matches(CASE WHEN p.prosrc = '' THEN pg_get_functiondef(p.oid) ELSE p.prosrc END, '(\w+)"?\s*\(', 'g') found)
           SELECT p.proname FROM called JOIN pg_proc p ON lower(p.proname) = name JOIN pg_language l ON l.oid = p.prolang
           WHERE p.provolatile = 'v' AND l.lanname NOT IN ('sql', 'plpgsql') AND p.proname NOT IN ({HARMLESS})
             AND NOT (l.lanname = 'internal' AND p.prorettype = 'trigger'::regtype)
           LIMIT 1"#,
        list(calls)
    ))?;
    match lasting.first() {
        Some(name) => Err(Failure::Statement(format!("it may call {name}, whose work a rollback is not sure to undo"))),
        None => Ok(()),
    }
}

/// What a verbose plan shows once views and rules are expanded.
#[derive(Default)]
struct Touched {
    read: BTreeSet<String>,
    written: BTreeSet<String>,
    calls: BTreeSet<String>,
}

impl Touched {
    fn add(&mut self, node: &Value, call: &Regex) {
        match node {
            Value::String(text) => self.calls.extend(call.captures_iter(text).map(|found| found[1].to_lowercase())),
            Value::Array(items) => items.iter().for_each(|item| self.add(item, call)),
            Value::Object(fields) => {
                if let (Some(schema), Some(table)) = (node["Schema"].as_str(), node["Relation Name"].as_str()) {
                    let tables = if node["Node Type"] == "ModifyTable" { &mut self.written } else { &mut self.read };
                    tables.insert(format!("{}.{}", PostgreSql.quote(schema), PostgreSql.quote(table)));
                }
                fields.values().for_each(|field| self.add(field, call));
            }
            _ => {}
        }
    }
}

pub fn live_tables(link: &mut Link, subject: &Subject) -> Result<Vec<String>, Failure> {
    let plan =
        Request { settings: Vec::new(), text: subject.text.clone() }.explain(link, "EXPLAIN (VERBOSE, FORMAT JSON)")?;
    let plan = serde_json::from_str(&plan).map_err(|error| unreadable_plan(error.into()))?;
    let mut touched = Touched::default();
    touched.add(&plan, &Regex::new(r#"(\w+)"?\("#).expect("the pattern is valid"));

    let unanalysed = link.column(&format!(
        "SELECT oid::regclass FROM pg_class WHERE oid = ANY({}::regclass[]) AND relkind = 'r' AND reltuples < 0",
        list(&touched.read)
    ))?;
    let advice = |table| format!("{table} has no statistics, so its plans may change after ANALYZE");
    let mut warnings: Vec<_> = unanalysed.into_iter().map(advice).collect();
    if touched.calls.contains("nextval") && !subject.is_read_only {
        warnings.push(format!("{} takes values from a sequence, which a rollback does not give back", subject.name));
    }
    // A write also reaches a table's partitions and, by cascading, the tables that refer to it.
    let reached = link.texts(&format!(
        "WITH RECURSIVE reached(oid) AS (
           SELECT unnest({}::regclass[])::oid
           UNION
           SELECT child FROM reached JOIN (
             SELECT inhparent, inhrelid FROM pg_inherits UNION ALL
             SELECT confrelid, conrelid FROM pg_constraint WHERE confdeltype IN ('c', 'n', 'd') OR confupdtype IN ('c', 'n', 'd')
           ) edge(parent, child) ON parent = reached.oid)
         SELECT c.oid::regclass, c.relkind = 'f' OR c.relnamespace = 'pg_catalog'::regnamespace, t.tgname, lower(p.proname)
         FROM reached JOIN pg_class c USING (oid)
           LEFT JOIN pg_trigger t ON t.tgrelid = c.oid AND NOT t.tgisinternal LEFT JOIN pg_proc p ON p.oid = t.tgfoid",
        list(&touched.written)
    ))?;
    for [table, is_special, trigger, function] in reached {
        if is_special == "t" {
            return Err(Failure::Statement(format!(
                "{table} is a foreign or system table, so a rollback may not undo a write"
            )));
        }
        if !trigger.is_empty() {
            warnings
                .push(format!("{table} has the trigger {trigger}, whose writes take locks and are rolled back too"));
            touched.calls.insert(function);
        }
    }
    check_calls(link, &touched.calls)?;
    Ok(warnings)
}

/// The tables that a plan's text scans in parallel.
pub fn parallel_scans(plan: &str) -> Vec<String> {
    let scan = Regex::new(r#"Parallel (?:Seq|Bitmap Heap|Index|Index Only) Scan .*?\bon ("(?:[^"]|"")+"|\S+)"#);
    scan.expect("the pattern is valid").captures_iter(plan).map(|found| found[1].to_owned()).unique().collect()
}
