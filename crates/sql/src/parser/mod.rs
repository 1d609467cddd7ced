//! The built-in engine's grammar. sqlparser reads queries, writes, expressions and types; the rest is read here,
//! since OceanBase's DDL and session statements are in none of its dialects.

mod column;
mod column_change;
mod definition;
mod dialect;
mod key;
mod limits;
mod option;
mod partition;
mod passed_over;
mod reader;
mod respell;
mod sequence;
mod session;
mod table;
mod tokens;
mod view;

use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Location, Token};

use super::lexer::HINTED_KEYWORDS;
use super::statement::{Definition, Statement};
use super::{Position, Source, SyntaxError, is_client_line, suggestion};
use reader::StatementReader;

type Parsing<T> = Result<T, SyntaxError>;

#[derive(Debug)]
pub struct Parsed {
    pub statement: Statement,
    /// What was accepted but has no effect.
    pub warnings: Vec<String>,
}

/// Parses one statement. Spans and errors count within the source's script.
pub fn parse(source: &Source) -> Parsing<Parsed> {
    if source.text.len() > limits::MAX_BYTES {
        let message = format!("the statement is longer than the limit of {} MiB; split it up", limits::MAX_BYTES >> 20);
        return Err(SyntaxError { message, position: source.position });
    }
    let mut warnings = Vec::new();
    if is_client_line(&source.text) {
        return Ok(Parsed { statement: Statement::PassedOver("lines for SQL*Plus or psql".into()), warnings });
    }
    let mut tokens = tokens::tokenize(source, &mut warnings)?;
    respell::respell(&mut tokens)?;
    limits::check(&tokens)?;
    let dialect = dialect::OceanBaseSyntax::for_tokens(&tokens);
    let mut reader = StatementReader::new(&dialect, tokens, warnings, source.text.starts_with("/*!"));
    let statement = reader.statement()?;
    if !reader.at_end() {
        return Err(reader.expected("the end of the statement"));
    }
    Ok(Parsed { statement, warnings: reader.warnings })
}

impl StatementReader<'_> {
    fn statement(&mut self) -> Parsing<Statement> {
        if let Some(statement) = self.passed_over()? {
            Ok(statement)
        } else if self.at_data() {
            let statement = self.library(Parser::parse_statement)?;
            self.take("LOCK IN SHARE MODE");
            Ok(Statement::Data(Box::new(statement)))
        } else if self.take_any(&["EXPLAIN", "DESCRIBE", "DESC"]) {
            self.explain()
        } else if let Some(statement) = self.session_statement()? {
            Ok(statement)
        } else if let Some(definition) = self.definition()? {
            Ok(Statement::Define(definition))
        } else {
            Err(self.unknown_statement())
        }
    }

    fn at_data(&self) -> bool {
        self.at_any(&HINTED_KEYWORDS) || self.at_any(&["WITH", "("])
    }

    fn explain(&mut self) -> Parsing<Statement> {
        let mut analyze = false;
        let layouts = ["BASIC", "EXTENDED", "EXTENDED_NOADDR", "OUTLINE", "PARTITIONS", "PRETTY", "PRETTY_COLOR"];
        loop {
            if self.take("ANALYZE") {
                analyze = true;
            } else if self.at("FORMAT") && !self.at("FORMAT = TRADITIONAL") {
                return Err(self.refuse("EXPLAIN FORMAT (use --format json)", 0));
            } else if !self.take_any(&layouts) && !self.take_any(&["PLAN FOR", "FORMAT = TRADITIONAL"]) {
                break;
            }
        }
        if matches!(self.peek(0), Token::Word(_)) && *self.peek(1) == Token::EOF {
            return Err(self.refuse("DESCRIBE of a table", 0));
        }
        let not_plannable = self.expected("a query, a write, CREATE TABLE AS or CREATE INDEX to explain");
        if !self.at_data() && !self.at("CREATE") {
            return Err(not_plannable);
        }
        let statement = self.statement()?;
        match &statement {
            Statement::Data(_) | Statement::Define(Definition::CreateIndex { .. }) => {}
            Statement::Define(Definition::CreateTable(table)) if table.query.is_some() => {}
            _ => return Err(not_plannable),
        }
        Ok(Statement::Explain { analyze, statement: Box::new(statement) })
    }

    fn unknown_statement(&self) -> SyntaxError {
        let Token::Word(word) = self.peek(0) else { return self.expected("a statement") };
        let verbs = [
            "CREATE", "ALTER", "DROP", "EXPLAIN", "TRUNCATE", "COMMIT", "ROLLBACK", "BEGIN", "SHOW", "SET", "GRANT",
            "REVOKE", "COMMENT",
        ];
        let mut error = match word.keyword {
            Keyword::NoKeyword => self.expected("a statement"),
            _ => return self.refuse("", 1 + usize::from(self.at_any(&["LOAD", "RENAME", "FLUSH", "START"]))),
        };
        error.message += &suggestion(&word.value, HINTED_KEYWORDS.into_iter().chain(verbs));
        error
    }
}

fn keyword(token: &Token) -> Keyword {
    if let Token::Word(word) = token { word.keyword } else { Keyword::NoKeyword }
}

fn is_word(token: &Token, text: &str) -> bool {
    matches!(token, Token::Word(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(text))
}

fn error_at(location: Location, message: impl Into<String>) -> SyntaxError {
    SyntaxError { message: message.into(), position: Position { line: location.line, column: location.column } }
}

fn unsupported(location: Location, feature: &str) -> SyntaxError {
    error_at(location, format!("{feature} is not supported by the built-in engine"))
}
