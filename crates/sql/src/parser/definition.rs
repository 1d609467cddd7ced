//! CREATE, ALTER and DROP of every kind of object.

use sqlparser::ast::{OptimizerHint, OptimizerHintStyle};
use sqlparser::tokenizer::{Token, Whitespace};

use super::Parsing;
use super::key::SEARCH_INDEX_WARNING;
use super::reader::StatementReader;
use crate::schema::TriggerEvent;
use crate::statement::{Definition, Existing, IndexChange, ObjectKind};
use crate::{SyntaxError, suggestion};

const NO_EFFECT: Definition = Definition::Mention(Vec::new());
const STORED_OBJECTS: [&str; 5] = ["TRIGGER", "FUNCTION", "PROCEDURE", "EVENT", "VIEW"];

/// The kinds of object that the engine lacks. One of them stops no schema from loading.
const UNRUNNABLE_OBJECTS: [(&str, &str); 13] = [
    ("PROCEDURE", "procedure"),
    ("EVENT", "event"),
    ("PACKAGE BODY", "package"),
    ("PACKAGE", "package"),
    ("TYPE BODY", "type"),
    ("TYPE", "type"),
    ("DOMAIN", "type"),
    ("AGGREGATE", "aggregate"),
    ("SYNONYM", "synonym"),
    ("PUBLIC SYNONYM", "synonym"),
    ("MATERIALIZED VIEW", "materialized view"),
    ("EXTERNAL TABLE", "external table"),
    ("FOREIGN TABLE", "foreign table"),
];

impl StatementReader<'_> {
    pub fn definition(&mut self) -> Parsing<Option<Definition>> {
        Ok(Some(if self.take("CREATE") {
            self.create()?
        } else if self.take("ALTER") {
            self.alter()?
        } else if self.take("DROP") {
            self.drop()?
        } else if self.take_any(&["TRUNCATE TABLE", "TRUNCATE"]) {
            Definition::Truncate(self.name()?)
        } else if self.take_any(&["ANALYZE TABLE", "OPTIMIZE TABLE", "ANALYZE"]) {
            let tables = self.list(Self::name)?;
            if self.at_any(&["COMPUTE", "ESTIMATE", "UPDATE HISTOGRAM", "DROP HISTOGRAM"]) {
                self.skip_body();
            }
            Definition::Mention(tables)
        } else if self.take_any(&["LOCK TABLES", "LOCK TABLE"]) {
            Definition::Mention(self.list(|reader| {
                let table = reader.name()?;
                reader.take_any(&["READ LOCAL", "READ", "WRITE", "LOW_PRIORITY WRITE", "IN EXCLUSIVE MODE"]);
                Ok(table)
            })?)
        } else {
            return Ok(None);
        }))
    }

    fn create(&mut self) -> Parsing<Definition> {
        let mut hints = Vec::new();
        while let Token::Whitespace(Whitespace::MultiLineComment(comment)) = self.parser.peek_token_no_skip().token {
            let (prefix, text) = (String::new(), comment[1..].to_owned());
            hints.push(OptimizerHint { prefix, text, style: OptimizerHintStyle::MultiLine });
            self.parser.next_token_no_skip();
        }
        if self.take_any(&["TABLE", "TEMPORARY TABLE", "TEMP TABLE", "GLOBAL TEMPORARY TABLE", "UNLOGGED TABLE"]) {
            return Ok(Definition::CreateTable(Box::new(self.create_table(hints)?)));
        }
        if self.at_any(&["INDEX", "UNIQUE INDEX", "BITMAP INDEX"]) {
            return self.create_index(hints);
        }
        if self.at_any(&["FULLTEXT INDEX", "SPATIAL INDEX", "VECTOR INDEX"]) {
            self.warn(SEARCH_INDEX_WARNING);
            self.skip_body();
            return Ok(NO_EFFECT);
        }
        let replace = self.take("OR REPLACE");
        let is_forced = self.take("FORCE");
        while self.take_any(&["NO FORCE", "NOFORCE", "EDITIONABLE", "NONEDITIONABLE"]) {}
        self.skip_definer()?;
        if self.take("VIEW") {
            let existing = self.existing(replace);
            return self.view(existing, is_forced);
        }
        if self.take("SEQUENCE") {
            let (existing, name) = (self.existing(replace), self.name()?);
            return Ok(Definition::CreateSequence { name, options: self.sequence_options()?, existing });
        }
        let definition = if self.take("TRIGGER") {
            self.trigger(replace)?
        } else if self.take("FUNCTION") {
            Definition::CreateFunction { existing: self.existing(replace), name: self.name()? }
        } else if self.take_any(&["DATABASE LINK", "PUBLIC DATABASE LINK"]) {
            Definition::CreateDatabaseLink { existing: self.existing(replace), name: self.name()? }
        } else if self.take_any(&["DATABASE", "SCHEMA"]) {
            self.existing(replace);
            self.name()?;
            if self.take("AUTHORIZATION") {
                self.name()?;
            }
            self.database_options()?;
            return Ok(NO_EFFECT);
        } else if let Some(kind) = self.choose(&UNRUNNABLE_OBJECTS) {
            self.existing(replace);
            Definition::CreateUnrunnable { kind, name: self.name()? }
        } else {
            return Err(self.unknown_object("CREATE"));
        };
        self.skip_body();
        Ok(definition)
    }

    fn database_options(&mut self) -> Parsing<()> {
        // PostgreSQL's.
        if self.at_any(&["WITH", "SET"]) {
            self.skip_body();
        }
        self.options(&mut Vec::new()).map(drop)
    }

    fn skip_definer(&mut self) -> Parsing<()> {
        if self.at_any(&["DEFINER", "ALGORITHM", "SQL SECURITY"]) {
            while !self.at_any(&STORED_OBJECTS) {
                self.skip()?;
            }
        }
        Ok(())
    }

    /// A kind of object that is mistyped, or else one that may bear on rows.
    fn unknown_object(&self, verb: &str) -> SyntaxError {
        let kinds = ["TABLE", "INDEX", "UNIQUE", "SEQUENCE", "DATABASE"].into_iter().chain(STORED_OBJECTS);
        let typed = self.peek(0).to_string();
        let advice = suggestion(&typed, kinds.filter(|kind| !kind.eq_ignore_ascii_case(&typed)));
        let mut error = if advice.is_empty() { self.refuse(verb, 1) } else { self.expected("a kind of object") };
        error.message += &advice;
        error
    }

    fn existing(&mut self, replace: bool) -> Existing {
        match self.take("IF NOT EXISTS") {
            true => Existing::Keep,
            false if replace => Existing::Replace,
            false => Existing::Refuse,
        }
    }

    fn trigger(&mut self, replace: bool) -> Parsing<Definition> {
        let (existing, name) = (self.existing(replace), self.name()?);
        if !self.take_any(&["BEFORE", "AFTER", "INSTEAD OF"]) {
            return Err(self.expected("BEFORE or AFTER"));
        }
        if self.at_any(&["LOGON", "LOGOFF", "STARTUP", "SHUTDOWN", "SERVERERROR", "DDL"]) {
            return Ok(Definition::CreateUnrunnable { kind: "trigger", name });
        }
        let mut events = Vec::new();
        while events.is_empty() || self.take("OR") {
            let event = self.choose(&[
                ("INSERT", TriggerEvent::Insert),
                ("UPDATE", TriggerEvent::Update),
                ("DELETE", TriggerEvent::Delete),
            ]);
            events.push(event.ok_or_else(|| self.expected("INSERT, UPDATE or DELETE"))?);
            if self.take("OF") {
                self.list(Self::name)?;
            }
        }
        self.expect("ON")?;
        Ok(Definition::CreateTrigger { name, table: self.name()?, events, existing })
    }

    fn alter(&mut self) -> Parsing<Definition> {
        if self.take("TABLE") {
            self.alter_table()
        } else if self.take("INDEX") {
            let index = self.name()?;
            let (start, mut degree) = (self.parser.index(), None);
            loop {
                match self.parallel()? {
                    Some(stated) => degree = Some(stated),
                    None if self.take_any(&["REBUILD", "COALESCE", "MONITORING USAGE"]) || self.idle_option()? => {}
                    None if self.parser.index() == start => return Err(self.expected("PARALLEL or NOPARALLEL")),
                    None => break,
                }
            }
            let change = |degree| Definition::AlterIndex {
                index,
                table: None,
                change: IndexChange::Parallel(degree),
                if_exists: false,
            };
            Ok(degree.map_or(NO_EFFECT, change))
        } else if self.take("SEQUENCE") {
            Ok(Definition::AlterSequence { name: self.name()?, options: self.sequence_options()? })
        } else if self.take("VIEW") {
            self.view(Existing::Replace, false)
        } else if self.at("TRIGGER") && (self.at_any_ahead(2, &["ENABLE"]) || self.at_any_ahead(4, &["ENABLE"])) {
            self.skip_body();
            Ok(NO_EFFECT)
        } else if self.take_any(&["DATABASE", "SCHEMA"]) {
            self.name()?;
            self.database_options()?;
            Ok(NO_EFFECT)
        } else {
            Err(self.unknown_object("ALTER"))
        }
    }

    fn drop(&mut self) -> Parsing<Definition> {
        if self.take("INDEX") {
            let (if_exists, index) = (self.take("IF EXISTS"), self.name()?);
            let table = if self.take("ON") { Some(self.name()?) } else { None };
            return Ok(Definition::AlterIndex { index, table, change: IndexChange::Drop, if_exists });
        }
        let object = self.choose(&[
            ("TABLE", ObjectKind::Table),
            ("TEMPORARY TABLE", ObjectKind::Table),
            ("VIEW", ObjectKind::View),
            ("MATERIALIZED VIEW", ObjectKind::View),
            ("SEQUENCE", ObjectKind::Sequence),
            ("TRIGGER", ObjectKind::Trigger),
            ("FUNCTION", ObjectKind::Function),
            ("DATABASE LINK", ObjectKind::DatabaseLink),
            ("PUBLIC DATABASE LINK", ObjectKind::DatabaseLink),
            ("DATABASE", ObjectKind::Database),
            ("SCHEMA", ObjectKind::Database),
        ]);
        let object = object.ok_or_else(|| self.unknown_object("DROP"))?;
        let (if_exists, names) = (self.take("IF EXISTS"), self.list(Self::name)?);
        while self.take_any(&["CASCADE CONSTRAINTS", "CASCADE", "RESTRICT", "PURGE"]) {}
        Ok(Definition::Drop { object, names, if_exists })
    }
}
