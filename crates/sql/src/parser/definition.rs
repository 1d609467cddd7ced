//! CREATE, ALTER and DROP of every kind of object.

use sqlparser::ast::{OptimizerHint, OptimizerHintStyle};
use sqlparser::tokenizer::{Token, Whitespace};

use super::Parsing;
use super::reader::StatementReader;
use crate::schema::TriggerEvent;
use crate::statement::{Definition, Existing, IndexChange, ObjectKind};

const NO_EFFECT: Definition = Definition::Mention(Vec::new());
const STORED_OBJECTS: [&str; 5] = ["TRIGGER", "FUNCTION", "PROCEDURE", "EVENT", "VIEW"];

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
        } else if self.take("CALL DBMS_STATS .") {
            // Statistics are always fresh here.
            self.skip_body();
            NO_EFFECT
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
        if self.take_any(&["TABLE", "TEMPORARY TABLE"]) {
            return Ok(Definition::CreateTable(Box::new(self.create_table(hints)?)));
        }
        if self.at_any(&["INDEX", "UNIQUE INDEX"]) {
            return self.create_index();
        }
        let replace = self.take("OR REPLACE");
        if self.at_any(&["DEFINER", "ALGORITHM", "SQL SECURITY", "EDITIONABLE"]) {
            while !self.at_any(&STORED_OBJECTS) {
                self.skip()?;
            }
        }
        let definition = if self.take("TRIGGER") {
            self.trigger(replace)?
        } else if self.take("FUNCTION") {
            Definition::CreateFunction { existing: self.existing(replace), name: self.name()? }
        } else if self.take_any(&["DATABASE LINK", "PUBLIC DATABASE LINK"]) {
            Definition::CreateDatabaseLink { existing: self.existing(replace), name: self.name()? }
        } else if self.take_any(&["DATABASE", "SCHEMA", "TABLEGROUP"]) {
            self.existing(replace);
            self.name()?;
            self.options(&mut Vec::new())?;
            return Ok(NO_EFFECT);
        } else if let Some(kind) = self.left_out_object() {
            self.existing(replace);
            let name = self.name()?.value;
            self.warn(&format!("the {kind} {name} is left out: the built-in engine has no {kind}s"));
            NO_EFFECT
        } else {
            return Err(self.refuse("CREATE", 1 + usize::from(self.at_any(&["MATERIALIZED", "FULLTEXT", "GLOBAL"]))));
        };
        self.skip_body();
        Ok(definition)
    }

    /// These do not stop a dump from loading. A view typed by hand is about to be used, so that is refused at once.
    fn left_out_object(&mut self) -> Option<&'static str> {
        let program = self.choose(&[("PROCEDURE", "procedure"), ("EVENT", "event")]);
        program.or_else(|| (self.is_versioned && self.take("VIEW")).then_some("view"))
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
        if !self.take_any(&["BEFORE", "AFTER"]) {
            return Err(self.expected("BEFORE or AFTER"));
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
            let degree = self.parallel()?.ok_or_else(|| self.expected("PARALLEL or NOPARALLEL"))?;
            Ok(Definition::AlterIndex { index, table: None, change: IndexChange::Parallel(degree), if_exists: false })
        } else if self.take_any(&["DATABASE", "SCHEMA"]) {
            self.name()?;
            self.options(&mut Vec::new())?;
            Ok(NO_EFFECT)
        } else {
            Err(self.refuse("ALTER", 1))
        }
    }

    fn drop(&mut self) -> Parsing<Definition> {
        if self.take("INDEX") {
            let (if_exists, index) = (self.take("IF EXISTS"), self.name()?);
            let table = if self.take("ON") { Some(self.name()?) } else { None };
            return Ok(Definition::AlterIndex { index, table, change: IndexChange::Drop, if_exists });
        }
        if self.take_any(&["VIEW IF EXISTS", "PROCEDURE IF EXISTS", "EVENT IF EXISTS", "TABLEGROUP IF EXISTS"]) {
            self.list(Self::name)?;
            return Ok(NO_EFFECT);
        }
        let object = self.choose(&[
            ("TABLE", ObjectKind::Table),
            ("TEMPORARY TABLE", ObjectKind::Table),
            ("TRIGGER", ObjectKind::Trigger),
            ("FUNCTION", ObjectKind::Function),
            ("DATABASE LINK", ObjectKind::DatabaseLink),
            ("PUBLIC DATABASE LINK", ObjectKind::DatabaseLink),
            ("DATABASE", ObjectKind::Database),
            ("SCHEMA", ObjectKind::Database),
        ]);
        let object = object.ok_or_else(|| self.refuse("DROP", 1))?;
        let (if_exists, names) = (self.take("IF EXISTS"), self.list(Self::name)?);
        while self.take_any(&["CASCADE CONSTRAINTS", "CASCADE", "RESTRICT", "PURGE"]) {}
        Ok(Definition::Drop { object, names, if_exists })
    }
}
