//! CREATE TABLE and ALTER TABLE.

use sqlparser::ast::OptimizerHint;
use sqlparser::parser::Parser;

use super::Parsing;
use super::reader::StatementReader;
use crate::statement::{Collation, CreateTable, Definition, IndexChange, TableChange};

/// These make a table of a kind that the engine lacks.
const UNRUNNABLE_CLAUSES: [&str; 7] =
    ["PARTITION OF", "INHERITS", "OF", "ORGANIZATION EXTERNAL", "NESTED TABLE", "CLUSTER", "WITH SYSTEM VERSIONING"];

/// The changes that bear on neither rows nor parallelism, by their first words.
const IDLE_ALTERATIONS: [&str; 11] = [
    "DISABLE KEYS",
    "ENABLE KEYS",
    "DROP CHECK",
    "ADD SUPPLEMENTAL LOG",
    "REPLICA IDENTITY",
    "CLUSTER ON",
    "SHRINK SPACE",
    "OWNER TO",
    "ENABLE CONSTRAINT",
    "VALIDATE CONSTRAINT",
    "ENABLE ALL TRIGGERS",
];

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
                if reader.take("SUPPLEMENTAL LOG") {
                    reader.skip_item()?;
                } else if reader.at_key() {
                    table.changes.extend(reader.key()?);
                } else {
                    table.columns.push(reader.column(&mut table.changes)?);
                }
                Ok(())
            })?;
        }
        table.collation = self.options(&mut table.changes)?;
        if let Some(clause) = UNRUNNABLE_CLAUSES.into_iter().find(|clause| self.at(clause)) {
            self.unrunnable.push(format!("the clause {clause}"));
            self.skip_body();
        } else if self.take("AS") || self.at_query() {
            table.query = Some(self.library(Parser::parse_query)?);
        } else if table.columns.is_empty() {
            return Err(self.expected("columns, LIKE or AS SELECT"));
        } else if !self.at_end() {
            return Err(self.expected("a table option or the end of the statement"));
        }
        table.changes.extend(self.take_unrunnable());
        Ok(table)
    }

    pub fn take_unrunnable(&mut self) -> Vec<TableChange> {
        self.unrunnable.drain(..).map(TableChange::Unrunnable).collect()
    }

    fn at_query(&self) -> bool {
        self.at_any(&["SELECT", "WITH", "( SELECT", "( WITH", "( ("])
    }

    pub fn alter_table(&mut self) -> Parsing<Definition> {
        while self.take_any(&["IF EXISTS", "ONLY"]) {}
        let table = self.name()?;
        let mut changes = Vec::new();
        loop {
            self.alteration(&mut changes)?;
            // Oracle puts no commas between its lists in brackets.
            if !self.take(",") && !self.at_any(&["ADD", "MODIFY"]) {
                changes.extend(self.take_unrunnable());
                return Ok(Definition::AlterTable { table, changes });
            }
        }
    }

    fn alteration(&mut self, changes: &mut Vec<TableChange>) -> Parsing<()> {
        let start = self.parser.index();
        if self.at_any(&["ADD PARTITION", "ATTACH PARTITION"]) {
            self.unrunnable.push("a partition that ALTER TABLE adds".into());
            self.skip_body();
        } else if self.at_any_ahead(1, &["PARTITION", "SUBPARTITION"]) && !self.at_any_ahead(2, &["BY"]) {
            return Err(self.refuse("ALTER TABLE", 2));
        } else if self.take_any(&IDLE_ALTERATIONS) {
            self.skip_item()?;
        } else if self.take("ADD") {
            self.additions(changes)?;
        } else if self.take("MODIFY") {
            self.modified_columns(changes)?;
        } else if self.take("CHANGE") {
            self.changed_column(changes)?;
        } else if self.take("RENAME COLUMN") {
            changes.push(TableChange::Column(self.renamed_column()?));
        } else if self.take("DROP PRIMARY KEY") {
            changes.push(TableChange::DropPrimaryKey);
        } else if self.take_any(&["DROP FOREIGN KEY", "DROP CONSTRAINT"]) {
            changes.push(TableChange::DropConstraint(self.name()?));
        } else if self.take_any(&["DROP INDEX", "DROP KEY"]) {
            changes.push(TableChange::Index(self.name()?, IndexChange::Drop));
        } else if self.take("DROP") {
            self.dropped_columns(changes)?;
        } else if self.take("ALTER INDEX") {
            let index = self.name()?;
            let degree = self.parallel()?.ok_or_else(|| self.refuse("ALTER INDEX", 1))?;
            changes.push(TableChange::Index(index, IndexChange::Parallel(degree)));
        } else if self.take("ALTER") {
            let change = self.altered_column(changes)?;
            changes.push(TableChange::Column(change));
        } else if self.take("REMOVE PARTITIONING") {
            changes.push(TableChange::Partition(None));
        } else {
            self.take_any(&["SET", "MOVE", "CONVERT TO"]);
            self.options(changes)?;
            if self.parser.index() == start {
                return Err(if self.at_end() { self.expected("a change") } else { self.refuse("ALTER TABLE", 1) });
            }
        }
        Ok(())
    }
}
