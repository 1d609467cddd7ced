//! Statements about the session: transactions, SET, SHOW and USE.

use sqlparser::ast;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::Parsing;
use super::reader::StatementReader;
use crate::statement::{Assignment, Statement};

const SCOPES: [&str; 3] = ["SESSION", "GLOBAL", "LOCAL"];

impl StatementReader<'_> {
    pub fn session_statement(&mut self) -> Parsing<Option<Statement>> {
        Ok(Some(if self.take_any(&["BEGIN WORK", "BEGIN TRANSACTION", "BEGIN", "START TRANSACTION"]) {
            self.take_any(&["READ WRITE", "WITH CONSISTENT SNAPSHOT"]);
            self.nothing_more("a transaction with", Statement::Begin)?
        } else if self.take_any(&["COMMIT WORK", "COMMIT"]) {
            self.nothing_more("COMMIT", Statement::Commit)?
        } else if self.take_any(&["ROLLBACK WORK", "ROLLBACK"]) {
            self.nothing_more("ROLLBACK", Statement::Rollback)?
        } else if let Some(is_altered) =
            self.choose(&[("ALTER SESSION SET", true), ("ALTER SYSTEM SET", true), ("SET", false)])
        {
            let assignments = self.list(|reader| reader.assignment(is_altered))?;
            while is_altered && self.idle_option()? {}
            Statement::Set(assignments.into_iter().flatten().collect())
        } else if self.take("ALTER SESSION") {
            self.alter_session()?
        } else if self.take("SHOW") {
            self.show()?
        } else if self.take("CHECK TABLE") {
            Statement::CheckTables(self.list(Self::name)?)
        } else if self.take("USE") {
            Statement::Use(self.name()?)
        } else if self.take_any(&["UNLOCK TABLES", "UNLOCK TABLE"]) {
            Statement::NoEffect
        } else {
            return Ok(None);
        }))
    }

    fn nothing_more(&self, prefix: &str, statement: Statement) -> Parsing<Statement> {
        if self.at_any(&["TO", "AND", "READ", "RELEASE"]) { Err(self.refuse(prefix, 2)) } else { Ok(statement) }
    }

    /// `None` for the character set and isolation level, which one session reading UTF-8 has no use for.
    fn assignment(&mut self, is_altered: bool) -> Parsing<Option<Assignment>> {
        let is_global = self.take_any(&["GLOBAL", "PERSIST", "PERSIST_ONLY"]);
        self.take_any(&SCOPES);
        if self.take_any(&["NAMES", "CHARACTER SET", "CHARSET"]) {
            self.skip()?;
            if self.take("COLLATE") {
                self.skip()?;
            }
            return Ok(None);
        }
        if self.take("TRANSACTION ISOLATION LEVEL") {
            let levels = ["READ COMMITTED", "READ UNCOMMITTED", "REPEATABLE READ", "SERIALIZABLE"];
            return if self.take_any(&levels) { Ok(None) } else { Err(self.expected("an isolation level")) };
        }
        if self.take("TIME ZONE") {
            let (name, span) = ("@@time_zone".to_owned(), self.span());
            return Ok(Some(Assignment { name, span, value: Some(self.expression()?), is_server_setting: true }));
        }
        let typed = self.library(Parser::parse_identifier)?;
        let mut name = typed.value.to_lowercase();
        let is_server_setting = is_altered || is_global || self.is_versioned || name.starts_with("@@global.");
        let is_user_variable = name.starts_with('@') && !name.starts_with("@@");
        if !is_user_variable {
            name = format!("@@{}", name.trim_start_matches('@').rsplit('.').next().unwrap_or_default());
        }
        if !self.take_any(&["=", ":=", "TO"]) {
            return Err(self.expected("`=`"));
        }
        let value = match (self.peek(0), self.peek(1)) {
            _ if !is_user_variable && self.at("DEFAULT") => {
                self.skip()?;
                None
            }
            // A bare word such as AUTO or ON stands for itself.
            (Token::Word(word), Token::Comma | Token::EOF)
                if !is_user_variable && !word.value.starts_with('@') && !self.at_any(&["TRUE", "FALSE", "NULL"]) =>
            {
                let text = ast::Value::SingleQuotedString(word.value.clone()).with_span(self.span());
                self.skip()?;
                Some(ast::Expr::Value(text))
            }
            _ => Some(self.expression()?),
        };
        Ok(Some(Assignment { name, span: typed.span, value, is_server_setting }))
    }

    fn alter_session(&mut self) -> Parsing<Statement> {
        let force = self.at("FORCE");
        let enabled = self.choose(&[("ENABLE", true), ("FORCE", true), ("DISABLE", false)]);
        let enabled = enabled.ok_or_else(|| self.expected("ENABLE, DISABLE, FORCE or SET"))?;
        self.expect("PARALLEL")?;
        let dml = self.choose(&[("DML", Some(true)), ("QUERY", Some(false)), ("DDL", None)]);
        let dml = dml.ok_or_else(|| self.expected("QUERY or DML"))?;
        let forced = if force && self.take("PARALLEL") { Some(self.degree()?) } else { None };
        Ok(dml.map_or(Statement::NoEffect, |dml| Statement::AlterSession { dml, enabled, forced }))
    }

    fn show(&mut self) -> Parsing<Statement> {
        self.take_any(&SCOPES);
        let variables = self.choose(&[("VARIABLES", true), ("TABLES", false)]);
        let variables = variables.ok_or_else(|| self.refuse("SHOW", 1 + usize::from(self.at("CREATE"))))?;
        let like = if self.take("LIKE") { Some(self.library(Parser::parse_literal_string)?) } else { None };
        Ok(if variables { Statement::ShowVariables { like } } else { Statement::ShowTables { like } })
    }
}
