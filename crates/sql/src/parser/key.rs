//! Keys, indexes and constraints.

use sqlparser::ast::Ident;

use super::Parsing;
use super::reader::StatementReader;
use crate::schema::Referential;
use crate::statement::{Definition, ForeignKeyClause, Index, TableChange};

const CONSTRAINTS: [&str; 4] = ["PRIMARY KEY", "UNIQUE", "FOREIGN KEY", "CHECK ("];
const SEARCH_INDEXES: [&str; 4] = ["FULLTEXT", "SPATIAL", "VECTOR KEY", "VECTOR INDEX"];

impl StatementReader<'_> {
    pub fn at_key(&self) -> bool {
        self.at_any(&CONSTRAINTS) || self.at_any(&SEARCH_INDEXES) || self.at_any(&["CONSTRAINT", "KEY", "INDEX"])
    }

    /// One that stands among a table's columns or after ADD. `None` when it is left out.
    pub fn key(&mut self) -> Parsing<Option<TableChange>> {
        let named = self.take("CONSTRAINT") && !self.at_any(&CONSTRAINTS);
        let constraint = if named { Some(self.name()?) } else { None };
        if self.take("CHECK") {
            self.check_constraint()?;
            Ok(None)
        } else if self.take_any(&SEARCH_INDEXES) {
            self.warn("FULLTEXT, SPATIAL and VECTOR indexes are left out, so writes do not pay for them");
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

    pub fn create_index(&mut self) -> Parsing<Definition> {
        let unique = self.take("UNIQUE");
        self.expect("INDEX")?;
        let if_not_exists = self.take("IF NOT EXISTS");
        let name = self.key_name()?;
        self.expect("ON")?;
        let table = self.name()?;
        let index =
            self.index(name, unique)?.map(|index| TableChange::AddIndex(Box::new(Index { if_not_exists, ..index })));
        Ok(Definition::AlterTable { table, changes: index.into_iter().collect() })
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
            } else if self.at("( PARTITION") {
                self.skip()?;
            } else if !self.idle_option()? {
                return Ok(Some(index).filter(|index| !index.columns.is_empty()));
            }
        }
    }

    fn key_part(&mut self, unique: bool) -> Parsing<Option<Ident>> {
        if self.at("(") {
            if unique {
                return Err(self.refuse("a unique key on an expression", 0));
            }
            self.warn("indexes on expressions are left out, so writes do not pay for them");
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
        self.take_any(&["ASC", "DESC"]);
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
            } else if !self.take_any(&["MATCH SIMPLE", "ENABLE", "VALIDATE"]) {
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
        while self.take_any(&["ENFORCED", "ENABLE", "VALIDATE"]) {}
        Ok(())
    }
}
