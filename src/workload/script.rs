//! A workload file's text as steps: set-up, loads and the statements to measure.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use pxtune_sql::{self as sql, Kind, Piece, Position, Quoting, Source, SyntaxError};

use super::directive::{self, Directive, Today};
use super::load_line::Data;

#[derive(Debug, Clone, Default)]
pub struct Script {
    pub steps: Vec<Step>,
    pub io_latency: Option<Duration>,
    pub production_rows: Vec<ProductionRows>,
    /// Comments that begin as a directive does and were passed over, with why.
    pub passed_over: Vec<SyntaxError>,
}

#[derive(Debug, Clone)]
pub enum Step {
    SetUp(Source),
    Load(Load),
    Measure(NamedStatement),
}

#[derive(Debug, Clone)]
pub struct NamedStatement {
    pub name: String,
    pub kind: Kind,
    pub source: Source,
    /// From `-- today:`.
    pub today: Option<Today>,
    /// From `-- bind:`: a SQL literal, as it was written, for each of `$1`, `$2` and so on, or each `?`.
    pub bind: Vec<String>,
    /// Set once the statements to sweep are selected.
    pub step: pxtune_advisor::job::StepFacts,
    /// A step of a chain that runs in its place, but is not measured.
    pub is_left_out: bool,
}

#[derive(Debug, Clone)]
pub struct Load {
    pub table: String,
    pub data: Data,
    pub position: Position,
}

/// From `-- rows:`: what a table holds in production, which its loaded rows stand for.
#[derive(Debug, Clone)]
pub struct ProductionRows {
    pub table: String,
    pub rows: u64,
    pub position: Position,
}

/// What the lines above a statement say of it, each with its place.
#[derive(Default)]
struct Heading {
    name: Option<(String, Position)>,
    today: Option<(Today, Position)>,
    bind: Option<(Vec<String>, Position)>,
}

#[derive(Default)]
struct Parser {
    script: Script,
    lines_of_names: HashMap<String, u64>,
    heading: Heading,
    /// By the step of their statement. In a file with no names, only its end tells which statements are measured.
    headings: Vec<(usize, Heading)>,
}

/// Data files are found relative to `folder`.
pub fn parse(text: &str, folder: &Path, quoting: Quoting) -> Result<Script, SyntaxError> {
    let mut parser = Parser::default();
    for piece in sql::split(text, quoting)? {
        match piece {
            Piece::Statement(source) => parser.statement(source, quoting)?,
            Piece::Comment(Source { text, position }) => {
                let directive = directive::read(&text, folder, quoting).map_err(|cause| error(cause, position))?;
                directive.map_or(Ok(()), |directive| parser.directive(directive, position))?;
            }
        }
    }
    parser.finish(quoting)
}

fn error(message: impl Into<String>, position: Position) -> SyntaxError {
    SyntaxError { message: message.into(), position }
}

fn dangling((name, position): (String, Position)) -> SyntaxError {
    error(format!("no statement follows the name {name}"), position)
}

impl Parser {
    fn statement(&mut self, source: Source, quoting: Quoting) -> Result<(), SyntaxError> {
        let mut heading = std::mem::take(&mut self.heading);
        self.script.steps.push(match heading.name.take() {
            Some((name, position)) if is_set_up(&source, quoting) => {
                let measured = "only a query, INSERT, UPDATE, DELETE, MERGE, CREATE TABLE AS, CREATE INDEX or TRUNCATE can be measured";
                return Err(error(format!("the name {name} stands before set-up; {measured}"), position));
            }
            Some((name, _)) => Step::Measure(NamedStatement::new(name, sql::classify(&source.text, quoting), source)),
            None => Step::SetUp(source),
        });
        if heading.today.is_some() || heading.bind.is_some() {
            self.headings.push((self.script.steps.len() - 1, heading));
        }
        Ok(())
    }

    fn directive(&mut self, directive: Directive, position: Position) -> Result<(), SyntaxError> {
        let twice = |keyword: &str, earlier: Position| {
            Err(error(format!("`-- {keyword}:` is already given on line {}", earlier.line), position))
        };
        match directive {
            Directive::Name(name) => {
                if let Some(line) = self.lines_of_names.insert(name.to_lowercase(), position.line) {
                    return Err(error(format!("the name {name} is already used on line {line}"), position));
                }
                if let Some(unused) = self.heading.name.replace((name, position)) {
                    return Err(dangling(unused));
                }
            }
            Directive::Today(today) => {
                if let Some((_, earlier)) = self.heading.today.replace((today, position)) {
                    return twice("today", earlier);
                }
            }
            Directive::Bind(values) => {
                if let Some((_, earlier)) = self.heading.bind.replace((values, position)) {
                    return twice("bind", earlier);
                }
            }
            Directive::Load(table, data) => self.script.steps.push(Step::Load(Load { table, data, position })),
            Directive::Rows(table, rows) => self.script.production_rows.push(ProductionRows { table, rows, position }),
            Directive::IoLatency(latency) => {
                if self.script.io_latency.replace(latency).is_some() {
                    return Err(error("io-latency is set twice; it holds for the whole file", position));
                }
            }
            Directive::Remark(cause) => self.script.passed_over.push(error(cause, position)),
        }
        Ok(())
    }

    fn finish(mut self, quoting: Quoting) -> Result<Script, SyntaxError> {
        if let Some(unused) = self.heading.name.take() {
            return Err(dangling(unused));
        }
        let mut script = self.script;
        if self.lines_of_names.is_empty() {
            name_by_kind(&mut script.steps, quoting);
        }
        for (step, Heading { today, bind, .. }) in self.headings.into_iter().chain([(usize::MAX, self.heading)]) {
            if let Some(Step::Measure(statement)) = script.steps.get_mut(step) {
                statement.today = today.map(|(today, _)| today);
                statement.bind = bind.map(|(values, _)| values).unwrap_or_default();
            } else {
                let places = today.map(|(_, place)| place).into_iter().chain(bind.map(|(_, place)| place));
                script.passed_over.extend(places.map(|place| error("no measured statement follows it", place)));
            }
        }
        script.check_production_rows()?;
        script.passed_over.sort_by_key(|remark| remark.position.line);
        Ok(script)
    }
}

impl NamedStatement {
    /// For the built-in engine: the statement with the values of `-- bind:` written into it.
    pub fn with_values(&self) -> Result<Source, String> {
        let text = sql::parameters::inline(&self.source.text, Quoting::MySql, &self.bind)?;
        Ok(Source { text, position: self.source.position })
    }

    pub fn new(name: String, kind: Kind, source: Source) -> Self {
        Self { name, kind, source, today: None, bind: Vec::new(), step: Default::default(), is_left_out: false }
    }
}

impl Script {
    /// `-- rows: about 2000` reads as a directive, but names no table of the file.
    fn check_production_rows(&mut self) -> Result<(), SyntaxError> {
        let mut lines = HashMap::new();
        for stated in std::mem::take(&mut self.production_rows) {
            let (table, position) = (stated.table.to_lowercase(), stated.position);
            if !self.mentions(&table) {
                self.passed_over.push(error(format!("this file has no table {}", stated.table), position));
            } else if let Some(line) = lines.insert(table, position.line) {
                return Err(error(format!("the rows of {} are already given on line {line}", stated.table), position));
            } else {
                self.production_rows.push(stated);
            }
        }
        Ok(())
    }

    /// Whether a load line or a statement has the name, which is in lower case.
    fn mentions(&self, name: &str) -> bool {
        let is_in_word = |character: char| character.is_alphanumeric() || character == '_';
        let has_word = |text: String| {
            let stands_alone =
                |at: usize| !text[..at].ends_with(is_in_word) && !text[at + name.len()..].starts_with(is_in_word);
            text.match_indices(name).any(|(at, _)| stands_alone(at))
        };
        self.steps.iter().any(|step| matches!(step, Step::Load(load) if load.table.to_lowercase() == name))
            || self.steps.iter().any(|step| match step {
                Step::SetUp(source) | Step::Measure(NamedStatement { source, .. }) => {
                    has_word(source.text.to_lowercase())
                }
                Step::Load(_) => false,
            })
    }
}

fn is_set_up(source: &Source, quoting: Quoting) -> bool {
    let keyword = source.text.split_whitespace().next().unwrap_or_default().to_lowercase();
    ["create", "set", "use"].contains(&keyword.as_str()) && sql::classify(&source.text, quoting) == Kind::Other
}

/// Measures every query and bulk write, as `select_1`, `update_1`, `select_2` and so on.
fn name_by_kind(steps: &mut [Step], quoting: Quoting) {
    let mut counts = HashMap::new();
    for step in steps {
        let Step::SetUp(source) = step else { continue };
        let kind = sql::classify(&source.text, quoting);
        let verb = match kind {
            Kind::Query => "select",
            Kind::InsertSelect => "insert",
            Kind::Update => "update",
            Kind::Delete => "delete",
            Kind::Merge => "merge",
            Kind::InsertValues | Kind::CreateTableAs | Kind::CreateIndex | Kind::Truncate | Kind::Other => continue,
        };
        let count = counts.entry(verb).and_modify(|count| *count += 1).or_insert(1);
        *step = Step::Measure(NamedStatement::new(format!("{verb}_{count}"), kind, source.clone()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_measured(text: &str, quoting: Quoting) -> (NamedStatement, Script) {
        let script = parse(text, Path::new(""), quoting).unwrap();
        let Some(Step::Measure(statement)) = script.steps.first().cloned() else { panic!("{script:?}") };
        (statement, script)
    }

    #[test]
    fn directives_reach_their_statement_with_or_without_a_name() {
        let lines = "-- Rows: db.Orders 2,000m\n-- today: 1h 30m DOP 4\n-- bind: -4.5, 'a, ''b'' -- c', DATE '2025-01-01', null";
        for text in [format!("{lines}\n"), format!("-- name: q\n{lines}\n"), format!("{lines}\n-- name: q\n")] {
            let (statement, script) = first_measured(&format!("{text}SELECT ? FROM orders"), Quoting::MySql);
            assert_eq!(statement.today, Some(Today { time: Duration::from_secs(5400), dop: Some(4) }));
            assert_eq!(statement.bind, ["-4.5", "'a, ''b'' -- c'", "DATE '2025-01-01'", "null"]);
            assert_eq!((&*script.production_rows[0].table, script.production_rows[0].rows), ("Orders", 2_000_000_000));
            assert!(script.passed_over.is_empty());
        }
    }

    #[test]
    fn only_literals_of_the_files_dialect_are_bound() {
        let bound = |values: &str, quoting| first_measured(&format!("-- bind: {values}\nSELECT $1"), quoting).0.bind;
        assert_eq!(bound(r"'a\', E'\'', '1'::int8", Quoting::PostgreSql), [r"'a\'", r"E'\''", "'1'::int8"]);
        assert_eq!(bound(r"'a\', b' -- why", Quoting::MySql), [r"'a\', b'"]);
        for values in ["1; DROP TABLE t", "1 OR 1 = 1", "'a", "1,", "(SELECT 1)", ""] {
            assert!(bound(values, Quoting::MySql).is_empty(), "{values}");
        }
    }

    #[test]
    fn a_directive_that_is_given_twice_is_refused() {
        for line in ["-- today: 5s", "-- bind: 1", "-- rows: t 5"] {
            let error = parse(&format!("{line}\n{line}\nSELECT 1 FROM t"), Path::new(""), Quoting::MySql).unwrap_err();
            assert!(error.message.contains("already given on line 1") && error.position.line == 2, "{error}");
        }
    }
}
