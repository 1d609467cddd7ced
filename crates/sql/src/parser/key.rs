//! Keys, indexes and constraints.

use sqlparser::ast::{Ident, OptimizerHint};
use sqlparser::tokenizer::Token;

use super::Parsing;
use super::reader::StatementReader;
use crate::schema::Referential;
use crate::statement::{Definition, ForeignKeyClause, Index, TableChange};

const CONSTRAINTS: [&str; 4] = ["PRIMARY KEY", "UNIQUE", "FOREIGN KEY", "CHECK ("];
const SEARCH_INDEXES: [&str; 4] = ["FULLTEXT", "SPATIAL", "VECTOR KEY", "VECTOR INDEX"];

pub const SEARCH_INDEX_WARNING: &str =
    "FULLTEXT, SPATIAL and VECTOR indexes are left out, so writes do not pay for them";

/// What may follow a constraint and leaves it in force.
const CONSTRAINT_STATES: [&str; 13] = [
    "ENABLE",
    "VALIDATE",
    "NOVALIDATE",
    "NOT VALID",
    "ENFORCED",
    "RELY",
    "NORELY",
    "NOT DEFERRABLE",
    "DEFERRABLE",
    "INITIALLY IMMEDIATE",
    "INITIALLY DEFERRED",
    "MATCH SIMPLE",
    "MATCH FULL",
];

impl StatementReader<'_> {
    pub fn at_key(&self) -> bool {
        self.at_any(&CONSTRAINTS) || self.at_any(&SEARCH_INDEXES) || self.at_any(&["CONSTRAINT", "KEY", "INDEX"])
    }

    /// One that stands among a table's columns or after ADD. `None` when it is left out.
    pub fn key(&mut self) -> Parsing<Option<TableChange>> {
        let key = self.stated_key()?;
        Ok(if self.is_disabled() { None } else { key })
    }

    /// Reads the state of the constraint just read.
    pub fn is_disabled(&mut self) -> bool {
        while self.take_any(&CONSTRAINT_STATES) {}
        let is_disabled = self.take("DISABLE");
        while self.take_any(&CONSTRAINT_STATES) {}
        is_disabled
    }

    fn stated_key(&mut self) -> Parsing<Option<TableChange>> {
        let named = self.take("CONSTRAINT") && !self.at_any(&CONSTRAINTS);
        let constraint = if named { Some(self.name()?) } else { None };
        if self.take("CHECK") {
            self.check_constraint()?;
            Ok(None)
        } else if self.take_any(&SEARCH_INDEXES) {
            self.warn(SEARCH_INDEX_WARNING);
            self.skip_item()?;
            Ok(None)
        } else if self.take("FOREIGN KEY") {
            let name = self.key_name()?;
            let columns = self.bracketed(Self::name)?;
            Ok(Some(self.references(constraint.or(name), columns)?))
        } else if self.take("PRIMARY KEY") {
            let name = self.key_name()?;
            Ok(self.index(name, true)?.map(|index| TableChange::AddPrimaryKey(index.columns)))
        } else {
            let unique = self.take("UNIQUE");
            if !self.take_any(&["KEY", "INDEX"]) && !unique {
                return Err(self.expected("PRIMARY KEY, UNIQUE, FOREIGN KEY or CHECK"));
            }
            let name = self.key_name()?.or(constraint);
            Ok(self.index(name, unique)?.map(|index| TableChange::AddIndex(Box::new(index))))
        }
    }

    pub fn create_index(&mut self, hints: Vec<OptimizerHint>) -> Parsing<Definition> {
        let unique = self.take("UNIQUE");
        self.take_any(&["BITMAP INDEX", "INDEX CONCURRENTLY", "INDEX"]);
        let if_not_exists = self.take("IF NOT EXISTS");
        let name = self.key_name()?;
        self.expect("ON")?;
        self.take("ONLY");
        let table = self.name()?;
        if self.take("USING") {
            self.name()?;
        }
        let mut index = self.index(name, unique)?;
        if self.take("WHERE") {
            self.expression()?;
            index = None;
            self.leave_out_index(unique, "a condition");
        }
        Ok(match index {
            Some(index) => Definition::CreateIndex { table, index: Box::new(Index { if_not_exists, ..index }), hints },
            None => Definition::AlterTable { table, changes: self.take_unrunnable() },
        })
    }

    /// Only a unique index bears on the table's rows.
    fn leave_out_index(&mut self, unique: bool, basis: &str) {
        if unique {
            self.unrunnable.push(format!("a unique key on {basis}"));
        } else {
            self.warn("indexes on expressions or conditions are left out, so writes do not pay for them");
        }
    }

    fn key_name(&mut self) -> Parsing<Option<Ident>> {
        let name = if self.at_any(&["(", "USING", "ON"]) { None } else { Some(self.name()?) };
        self.take_any(&["USING BTREE", "USING HASH"]);
        Ok(name)
    }

    /// The columns and options. `None` for an index on an expression.
    fn index(&mut self, name: Option<Ident>, unique: bool) -> Parsing<Option<Index>> {
        let columns: Option<Vec<Ident>> = self.bracketed(|reader| reader.key_part(unique))?.into_iter().collect();
        let mut index = Index::new(name, columns.unwrap_or_default(), unique);
        loop {
            if let Some(global) = self.choose(&[("GLOBAL", true), ("LOCAL", false)]) {
                index.global = Some(global);
            } else if self.at("PARTITION BY") {
                index.partitioning = Some(self.partitioning()?);
            } else if let Some(degree) = self.parallel()? {
                index.parallel = degree;
            } else if self.at("( PARTITION") || self.take("INCLUDE") {
                self.skip()?;
            } else if !self.take_any(&CONSTRAINT_STATES) && !self.idle_option()? {
                return Ok(Some(index).filter(|index| !index.columns.is_empty()));
            }
        }
    }

    fn key_part(&mut self, unique: bool) -> Parsing<Option<Ident>> {
        // A bracket after a name holds a prefix's length, or else a function's arguments.
        let is_call = *self.peek(1) == Token::LParen && !matches!(self.peek(2), Token::Number(..));
        if self.at("(") || is_call || self.at("CASE") {
            self.leave_out_index(unique, "an expression");
            self.skip_item()?;
            return Ok(None);
        }
        let column = self.name()?;
        if self.at("(") {
            self.bracketed(|reader| reader.number::<u32>("the length of the column's prefix"))?;
            if unique {
                self.warn(&format!("the unique key on a prefix of {} compares whole values here", column.value));
            }
        }
        while self.take_any(&["ASC", "DESC", "NULLS FIRST", "NULLS LAST"]) {}
        Ok(Some(column))
    }

    pub fn references(&mut self, name: Option<Ident>, columns: Vec<Ident>) -> Parsing<TableChange> {
        self.expect("REFERENCES")?;
        let parent = self.name()?;
        let parent_columns = if self.at("(") { self.bracketed(Self::name)? } else { Vec::new() };
        let (mut on_delete, mut on_update) = (Referential::Restrict, Referential::Restrict);
        loop {
            if self.take("ON DELETE") {
                on_delete = self.referential()?;
            } else if self.take("ON UPDATE") {
                on_update = self.referential()?;
            } else if !self.take_any(&CONSTRAINT_STATES) {
                let key = ForeignKeyClause { name, columns, parent, parent_columns, on_delete, on_update };
                return Ok(TableChange::AddForeignKey(key));
            }
        }
    }

    fn referential(&mut self) -> Parsing<Referential> {
        let action = self.choose(&[
            ("RESTRICT", Referential::Restrict),
            ("NO ACTION", Referential::Restrict),
            ("CASCADE", Referential::Cascade),
            ("SET NULL", Referential::SetNull),
        ]);
        action.ok_or_else(|| self.expected("RESTRICT, NO ACTION, CASCADE or SET NULL"))
    }

    pub fn check_constraint(&mut self) -> Parsing<()> {
        self.skip()?;
        if !self.take("NOT ENFORCED") {
            self.warn("CHECK constraints are not enforced by the built-in engine");
        }
        Ok(())
    }
}
