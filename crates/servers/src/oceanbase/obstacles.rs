//! Everything that keeps a write from being parallel DML. The plan's note names one obstacle at most.

use itertools::Itertools;
use pxtune_advisor::findings::{Figures, Finding, FromServer, FromWorkers, Obstacle};
use sqlparser::tokenizer::Token;

use super::OceanBase;
use crate::Failure;
use crate::dialect::Syntax;
use crate::link::{Link, optional};
use crate::safety::{Table, Tokens};
use crate::script::Subject;

/// Adds to a finding of a serial write what the text and the catalog show.
pub fn name_all(link: &mut Link, subject: &Subject, findings: &mut [Finding]) -> Result<(), Failure> {
    for finding in findings {
        let Figures::Server(FromServer::ParallelDmlRefused { notes }) = &finding.figures else { continue };
        let (tokens, tables) = (&subject.tokens, &subject.effects.written);
        let mut obstacles = Vec::from_iter(tokens.is(1, &["IGNORE"]).then_some(Obstacle::Ignore));
        obstacles.extend((tables.len() > 1 && names_its_targets(tokens)).then_some(Obstacle::SeveralTables));
        for table in tables {
            obstacles.extend(of_table(link, tokens, table)?);
        }
        if !obstacles.is_empty() {
            let obstacles = obstacles.into_iter().unique().collect();
            *finding = FromWorkers::WriteKeptSerial { notes: notes.clone(), obstacles }.into();
        }
    }
    Ok(())
}

/// A joined UPDATE whose columns have no table before them may write any of its tables.
fn names_its_targets(tokens: &Tokens) -> bool {
    let assignments = tokens.top_level().skip_while(|at| !tokens.is(*at, &["SET"]));
    let mut starts = assignments.filter(|at| tokens.is(*at, &["SET"]) || *tokens.token(*at) == Token::Comma);
    starts.all(|at| *tokens.token(at + 2) == Token::Period)
}

fn of_table(link: &mut Link, tokens: &Tokens, table: &Table) -> Result<Vec<Obstacle>, Failure> {
    let database = table.namespace.as_ref().map_or("DATABASE()".into(), |name| OceanBase.literal(name));
    let is_it =
        |schema: &str, name: &str| format!("({schema} = {database} AND {name} = {})", OceanBase.literal(&table.name));
    let mut names = |query: String| optional(link.column(&query)).map(Option::unwrap_or_default);
    let is_upsert = tokens.is(0, &["REPLACE"]) || tokens.has_pair(&["DUPLICATE"], &["KEY"]);
    let events = [
        ("INSERT", "INSERT"),
        ("REPLACE", "INSERT"),
        ("REPLACE", "DELETE"),
        ("UPDATE", "UPDATE"),
        ("DELETE", "DELETE"),
    ];
    let events = events.iter().filter(|(word, _)| tokens.top_level().any(|at| tokens.is(at, &[*word])));
    let events = events.map(|(_, event)| format!("'{event}'")).chain(["''".into()]).join(", ");

    let keys = names(format!(
        "SELECT constraint_name FROM information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL AND ({} OR {})",
        is_it("table_schema", "table_name"),
        is_it("referenced_table_schema", "referenced_table_name")
    ))?;
    let triggers = names(format!(
        "SELECT trigger_name FROM information_schema.triggers WHERE {} AND event_manipulation IN ({events})",
        is_it("event_object_schema", "event_object_table")
    ))?;
    let counters = names(format!(
        "SELECT column_name FROM information_schema.columns WHERE {} AND extra LIKE '%auto_increment%' AND column_key = 'PRI'",
        is_it("table_schema", "table_name")
    ))?;
    let mut obstacles = keys.into_iter().map(|name| Obstacle::ForeignKey { name }).collect_vec();
    obstacles.extend(triggers.into_iter().map(|name| Obstacle::Trigger { name }));
    let supplied = counters.into_iter().filter(|column| supplies(tokens, column));
    obstacles.extend(supplied.map(|column| Obstacle::SuppliedCounter { column }));
    if is_upsert {
        obstacles.push(Obstacle::Upsert { global_indexes: global_indexes(link, table)? });
    }
    Ok(obstacles)
}

/// Whether an INSERT gives the column a value, as it does to all if it lists none.
fn supplies(tokens: &Tokens, column: &str) -> bool {
    let head = tokens.positions().take_while(|at| !tokens.is(*at, &["SELECT", "WITH", "VALUES"]));
    let listed =
        head.skip_while(|at| *tokens.token(*at) != Token::LParen).filter_map(|at| tokens.name(at)).collect_vec();
    tokens.is(0, &["INSERT", "REPLACE"]) && (listed.is_empty() || listed.contains(&column.to_lowercase()))
}

fn global_indexes(link: &mut Link, table: &Table) -> Result<Vec<String>, Failure> {
    let name = table.namespace.iter().chain([&table.name]).map(|part| OceanBase.quote(part)).join(".");
    let shown = optional(link.texts(&format!("SHOW CREATE TABLE {name}")))?.and_then(|mut rows| rows.pop());
    let [_, definition] = shown.unwrap_or_default();
    let global = definition.lines().filter(|line| line.contains("KEY `") && line.contains(" GLOBAL"));
    Ok(global.filter_map(|line| line.split('`').nth(1)).map(String::from).collect())
}
