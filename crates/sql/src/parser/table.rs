//! CREATE TABLE and ALTER TABLE.

use sqlparser::ast::OptimizerHint;
use sqlparser::parser::Parser;

use super::Parsing;
use super::reader::StatementReader;
use crate::statement::{Collation, CreateTable, Definition, IndexChange, TableChange};

impl StatementReader<'_> {
    pub fn create_table(&mut self, hints: Vec<OptimizerHint>) -> Parsing<CreateTable> {
        let mut table = CreateTable {
            if_not_exists: self.take("IF NOT EXISTS"),
            name: self.name()?,
            like: None,
            columns: Vec::new(),
            changes: Vec::new(),
            collation: Collation::default(),
            query: None,
            hints,
        };
        let bracketed = self.at("( LIKE");
        if self.take_any(&["LIKE", "( LIKE"]) {
            table.like = Some(self.name()?);
            if bracketed {
                self.expect(")")?;
            }
            return Ok(table);
        }
        if self.at("(") && !self.at_query() {
            self.bracketed(|reader| {
                if reader.at_key() {
                    table.changes.extend(reader.key()?);
                } else {
                    table.columns.push(reader.column(&mut table.changes)?);
                }
                Ok(())
            })?;
        }
        table.collation = self.options(&mut table.changes)?;
        if self.take("AS") || self.at_query() {
            table.query = Some(self.library(Parser::parse_query)?);
        } else if table.columns.is_empty() {
            return Err(self.expected("columns, LIKE or AS SELECT"));
        } else if !self.at_end() {
            return Err(self.expected("a table option or the end of the statement"));
        }
        Ok(table)
    }

    fn at_query(&self) -> bool {
        self.at_any(&["SELECT", "WITH", "( SELECT", "( WITH", "( ("])
    }

    pub fn alter_table(&mut self) -> Parsing<Definition> {
        let table = self.name()?;
        let mut changes = Vec::new();
        loop {
            self.alteration(&mut changes)?;
            if !self.take(",") {
                return Ok(Definition::AlterTable { table, changes });
            }
        }
    }

    fn alteration(&mut self, changes: &mut Vec<TableChange>) -> Parsing<()> {
        let start = self.parser.index();
        if self.take("ADD") {
            if !self.at_key() {
                return Err(self.refuse_alteration("ADD"));
            }
            changes.extend(self.key()?);
        } else if self.take("DROP PRIMARY KEY") {
            changes.push(TableChange::DropPrimaryKey);
        } else if self.take_any(&["DROP FOREIGN KEY", "DROP CONSTRAINT"]) {
            changes.push(TableChange::DropConstraint(self.name()?));
        } else if self.take_any(&["DROP INDEX", "DROP KEY"]) {
            changes.push(TableChange::Index(self.name()?, IndexChange::Drop));
        } else if self.take("DROP") {
            return Err(self.refuse_alteration("DROP"));
        } else if self.take("ALTER INDEX") {
            let index = self.name()?;
            let degree = self.parallel()?.ok_or_else(|| self.refuse("ALTER INDEX", 1))?;
            changes.push(TableChange::Index(index, IndexChange::Parallel(degree)));
        } else if self.take("REMOVE PARTITIONING") {
            changes.push(TableChange::Partition(None));
        } else if !self.take_any(&["DISABLE KEYS", "ENABLE KEYS"]) {
            self.take("SET");
            self.options(changes)?;
            if self.parser.index() == start {
                return Err(if self.at_end() { self.expected("a change") } else { self.refuse("ALTER TABLE", 1) });
            }
        }
        Ok(())
    }

    fn refuse_alteration(&self, verb: &str) -> crate::SyntaxError {
        let object = if self.at_any(&["PARTITION", "SUBPARTITION"]) { "PARTITION" } else { "COLUMN" };
        self.refuse(&format!("ALTER TABLE {verb} {object}"), 0)
    }
}
