//! Reads from the measured statements what their generated tables must hold, so that they touch rows.
//!
//! It does what it can: a statement that does not parse here, as a server's own syntax may not, asks for nothing.

mod comparisons;
mod scope;

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use pxtune_load::generate::demands::{Condition, Demands, Join};
use pxtune_sql::statement::{Definition, Statement, TableChange};
use pxtune_sql::{self as sql, Quoting, Source};
use sqlparser::ast::{self, Ident};
use sqlparser::dialect::{Dialect, MySqlDialect, PostgreSqlDialect};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::{Data, Load, NamedStatement, Step, load_line};
use scope::{Analysis, Column};

const MOST_STATEMENTS: usize = 1000;
/// A longer chain of operators could overflow the stack in the parser's own trees.
const MOST_TOKENS: usize = 20_000;

/// What the set-up says of a table. All names are in lower case.
#[derive(Default)]
struct TableOutline {
    columns: Vec<String>,
    primary_key: Vec<String>,
    /// Those of one column: it, the parent, and the parent's column unless that is its primary key.
    foreign_keys: Vec<(String, String, Option<String>)>,
}

type Schema = HashMap<String, TableOutline>;

fn lower(name: &Ident) -> String {
    name.value.to_lowercase()
}

/// Fills in the demands of each `generate` line.
pub fn attach(steps: &mut [Step], quoting: Quoting) {
    if !steps.iter().any(|step| matches!(step, Step::Load(Load { data: Data::Generate { .. }, .. }))) {
        return;
    }
    let (mut schema, mut sources, mut to_come) = (Schema::new(), HashMap::<String, usize>::new(), HashMap::new());
    for step in steps.iter() {
        let filled = match step {
            Step::SetUp(source) => {
                outline(source, &mut schema);
                inserted_into(&source.text)
            }
            Step::Load(load) => {
                if let Data::Generate { rows, .. } = load.data {
                    *to_come.entry(load.table.to_lowercase()).or_insert(0) += rows;
                }
                Some(load.table.clone())
            }
            Step::Measure(_) => None,
        };
        if let Some(table) = filled {
            *sources.entry(table.to_lowercase()).or_default() += 1;
        }
    }
    let mut by_table: HashMap<String, Demands> = HashMap::new();
    let measured =
        steps.iter().filter_map(|step| if let Step::Measure(measured) = step { Some(measured) } else { None });
    for statement in measured.take(MOST_STATEMENTS).filter_map(|statement| tree(statement, quoting)) {
        let analysis = Analysis::of(&statement, &schema);
        add_conditions(&analysis, &schema, &mut by_table);
        add_joins(&analysis, &mut by_table);
    }
    for step in steps {
        let Step::Load(Load { table, data: Data::Generate { demands, .. }, .. }) = step else { continue };
        let table = table.to_lowercase();
        *demands = by_table.get(&table).cloned().unwrap_or_default();
        demands.is_only_source = sources[&table] == 1;
        demands.joins.iter_mut().for_each(|join| join.other_rows = to_come.get(&join.other).copied());
        // A table that is loaded twice must number its keys the same way both times.
        if demands.is_only_source {
            to_come.remove(&table);
        }
    }
}

fn begins_with(text: &str, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| text.get(..keyword.len()).is_some_and(|start| start.eq_ignore_ascii_case(keyword)))
}

/// Read from its first words, since a dump's INSERTs are many and long.
fn inserted_into(statement: &str) -> Option<String> {
    if !begins_with(statement, &["INSERT", "REPLACE", "MERGE"]) {
        return None;
    }
    let start = statement[..statement.floor_char_boundary(400)].replace('(', " (").to_lowercase();
    let (_, after_into) = start.split_once("into")?;
    load_line::table_and_rest(after_into.trim_start()).map(|(table, _)| table)
}

fn outline(source: &Source, schema: &mut Schema) {
    let parsed = begins_with(&source.text, &["CREATE", "ALTER"]).then(|| sql::parse(source).ok()).flatten();
    let (name, changes) = match parsed.map(|parsed| parsed.statement) {
        Some(Statement::Define(Definition::CreateTable(table))) if table.like.is_none() && table.query.is_none() => {
            let columns = table.columns.iter().map(|column| lower(&column.name)).collect();
            schema.insert(lower(&table.name), TableOutline { columns, ..TableOutline::default() });
            (table.name, table.changes)
        }
        Some(Statement::Define(Definition::AlterTable { table, changes })) => (table, changes),
        _ => return,
    };
    let Some(table) = schema.get_mut(&lower(&name)) else { return };
    for change in changes {
        match change {
            TableChange::AddPrimaryKey(columns) => table.primary_key = columns.iter().map(lower).collect(),
            TableChange::AddForeignKey(key) if key.columns.len() == 1 => {
                let referred = key.parent_columns.first().map(lower);
                table.foreign_keys.push((lower(&key.columns[0]), lower(&key.parent), referred));
            }
            _ => {}
        }
    }
}

/// The statement's tree, with the values of its `-- bind:` line in place.
fn tree(statement: &NamedStatement, quoting: Quoting) -> Option<ast::Statement> {
    let dialect: &dyn Dialect = if quoting == Quoting::MySql { &MySqlDialect {} } else { &PostgreSqlDialect {} };
    let tokens = Tokenizer::new(dialect, &statement.source.text).with_unescape(false).tokenize().ok()?;
    let is_short = tokens.iter().filter(|token| !matches!(token, Token::Whitespace(_))).count() <= MOST_TOKENS;
    let mut in_order = statement.bind.iter();
    let written = |token: &Token| {
        let text = token.to_string();
        let numbered = || statement.bind.get(text.strip_prefix('$')?.parse::<usize>().ok()?.checked_sub(1)?);
        if text == "?" { in_order.next() } else { numbered() }.cloned().unwrap_or(text)
    };
    let text =
        if statement.bind.is_empty() { statement.source.text.clone() } else { tokens.iter().map(written).collect() };
    let source = Source { text, ..statement.source };
    let as_the_engine_does = || match sql::parse(&source).ok()?.statement {
        Statement::Data(statement) => Some(*statement),
        Statement::Define(Definition::CreateTable(table)) => table.query.map(ast::Statement::Query),
        _ => None,
    };
    let in_its_dialect = || is_short.then(|| Parser::parse_sql(dialect, &source.text).ok()?.pop()).flatten();
    match quoting {
        Quoting::MySql => as_the_engine_does().or_else(in_its_dialect),
        _ => in_its_dialect(),
    }
}

/// A condition holds as well for the columns that its own is joined to or refers to.
fn add_conditions(analysis: &Analysis, schema: &Schema, by_table: &mut HashMap<String, Demands>) {
    let place = |column: &Column| (analysis.tables[column.table].clone(), column.name.clone());
    let both_ways = |(left, right): &(Column, Column)| [(place(left), place(right)), (place(right), place(left))];
    let joined = analysis.equalities.iter().flat_map(both_ways).into_group_map();
    let parents = |(table, column): &(String, String)| {
        let keys = schema.get(table).into_iter().flat_map(|table| &table.foreign_keys);
        let parent_column = |(_, parent, referred): &(String, String, Option<String>)| {
            Some((parent.clone(), referred.as_ref().or_else(|| schema.get(parent)?.primary_key.first())?.clone()))
        };
        keys.filter(|(own, ..)| own == column).filter_map(parent_column).collect_vec()
    };
    let mut of_statement: BTreeMap<String, Vec<(String, Condition)>> = BTreeMap::new();
    for (column, condition) in &analysis.conditions {
        let mut reached = vec![place(column)];
        let mut followed = 0;
        while let Some(from) = reached.get(followed) {
            let next = joined.get(from).into_iter().flatten().cloned().chain(parents(from));
            let new = next.unique().filter(|next| !reached.contains(next)).collect_vec();
            reached.extend(new);
            followed += 1;
        }
        for (table, column) in reached {
            of_statement.entry(table).or_default().push((column, condition.clone()));
        }
    }
    for (table, conditions) in of_statement {
        by_table.entry(table).or_default().conditions.push(conditions);
    }
}

/// The equalities between two tables of one FROM are one join, so that rows match in all of its columns.
fn add_joins(analysis: &Analysis, by_table: &mut HashMap<String, Demands>) {
    let mut joins: BTreeMap<(usize, usize), Vec<(String, String)>> = BTreeMap::new();
    for (own, other) in analysis.equalities.iter().flat_map(|(left, right)| [(left, right), (right, left)]) {
        let is_itself = analysis.tables[own.table] == analysis.tables[other.table] && own.name == other.name;
        if !is_itself {
            joins.entry((own.table, other.table)).or_default().push((own.name.clone(), other.name.clone()));
        }
    }
    for ((own, other), columns) in joins {
        let (other, columns) = (&analysis.tables[other], columns.into_iter().sorted().dedup().collect_vec());
        let known = &mut by_table.entry(analysis.tables[own].clone()).or_default().joins;
        let needs_unmatched = analysis.looks_for_unmatched();
        match known.iter_mut().find(|join| join.other == *other && join.columns == columns) {
            Some(join) => join.needs_unmatched |= needs_unmatched,
            None => known.push(Join { other: other.clone(), columns, other_rows: None, needs_unmatched }),
        }
    }
}
