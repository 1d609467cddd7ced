//! ALTER TABLE's changes to columns, in the spellings of MySQL, Oracle and PostgreSQL.

use sqlparser::ast::DataType;

use super::Parsing;
use super::reader::StatementReader;
use crate::statement::{ColumnChange, ColumnClause, ColumnPlace, TableChange};

impl StatementReader<'_> {
    /// After ADD: a column, a key, or a list of them in brackets.
    pub fn additions(&mut self, changes: &mut Vec<TableChange>) -> Parsing<()> {
        let is_column = self.take("COLUMN");
        self.one_or_bracketed(|reader| {
            if !is_column && reader.at_key() {
                changes.extend(reader.key()?);
            } else {
                let column = Box::new(reader.column(changes)?);
                changes.push(TableChange::Column(ColumnChange::Add(column, reader.column_place()?)));
            }
            Ok(())
        })
    }

    /// After DROP.
    pub fn dropped_columns(&mut self, changes: &mut Vec<TableChange>) -> Parsing<()> {
        self.take("COLUMN");
        self.one_or_bracketed(|reader| {
            changes.push(TableChange::Column(ColumnChange::Drop(reader.name()?)));
            Ok(())
        })?;
        self.take_any(&["CASCADE CONSTRAINTS", "CASCADE", "RESTRICT"]);
        Ok(())
    }

    /// After MODIFY. In MySQL it states the whole column anew, and in Oracle it changes only what it names. Brackets, a
    /// type of Oracle's or no type at all show that Oracle's is meant.
    pub fn modified_columns(&mut self, changes: &mut Vec<TableChange>) -> Parsing<()> {
        let is_mysql = self.take("COLUMN");
        let is_bracketed = self.at("(");
        self.one_or_bracketed(|reader| {
            let name = reader.name()?;
            let is_oracle_type = reader.at_any(&["NUMBER", "VARCHAR2", "NVARCHAR2", "RAW", "CLOB"]);
            let data_type = if reader.at_type() { Some(reader.data_type()?) } else { None };
            let (start, stated_type) = (reader.parser.index(), data_type.clone().unwrap_or(DataType::Unspecified));
            let mut column = ColumnClause::new(name.clone(), stated_type);
            reader.column_attributes(&mut column, changes)?;
            if data_type.is_none() && reader.parser.index() == start {
                return Err(reader.expected("a type or an attribute"));
            }
            let is_oracle = !is_mysql && (is_bracketed || is_oracle_type) && !column.auto_increment;
            if data_type.is_some() && !is_oracle {
                changes.push(TableChange::Column(ColumnChange::Replace(
                    name,
                    Box::new(column),
                    reader.column_place()?,
                )));
                return Ok(());
            }
            let stated = [
                data_type.map(|data_type| ColumnChange::SetType(name.clone(), data_type)),
                column.default.map(|default| ColumnChange::SetDefault(name.clone(), Some(Box::new(default)))),
                column.nullable.map(|nullable| ColumnChange::SetNullable(name, nullable)),
            ];
            changes.extend(stated.into_iter().flatten().map(TableChange::Column));
            Ok(())
        })
    }

    /// After CHANGE.
    pub fn changed_column(&mut self, changes: &mut Vec<TableChange>) -> Parsing<()> {
        self.take("COLUMN");
        let (name, column) = (self.name()?, Box::new(self.column(changes)?));
        changes.push(TableChange::Column(ColumnChange::Replace(name, column, self.column_place()?)));
        Ok(())
    }

    /// After RENAME COLUMN.
    pub fn renamed_column(&mut self) -> Parsing<ColumnChange> {
        let from = self.name()?;
        self.expect("TO")?;
        Ok(ColumnChange::Rename { from, to: self.name()? })
    }

    /// After ALTER.
    pub fn altered_column(&mut self, changes: &mut Vec<TableChange>) -> Parsing<ColumnChange> {
        self.take("COLUMN");
        let name = self.name()?;
        Ok(if self.take("SET DEFAULT") {
            ColumnChange::SetDefault(name, Some(Box::new(self.expression()?)))
        } else if self.take("DROP DEFAULT") {
            ColumnChange::SetDefault(name, None)
        } else if let Some(nullable) = self.choose(&[("SET NOT NULL", false), ("DROP NOT NULL", true)]) {
            ColumnChange::SetNullable(name, nullable)
        } else if self.at("ADD GENERATED") && self.take("ADD") {
            self.column_attributes(&mut ColumnClause::new(name.clone(), DataType::Unspecified), changes)?;
            ColumnChange::SetAutoIncrement(name)
        } else if self.take_any(&["SET DATA TYPE", "TYPE"]) {
            ColumnChange::SetType(name, self.data_type()?)
        } else {
            return Err(self.expected("TYPE, or SET or DROP of DEFAULT or NOT NULL"));
        })
    }

    fn column_place(&mut self) -> Parsing<Option<ColumnPlace>> {
        Ok(if self.take("AFTER") {
            Some(ColumnPlace::After(self.name()?))
        } else {
            self.take("FIRST").then_some(ColumnPlace::First)
        })
    }

    fn one_or_bracketed(&mut self, mut item: impl FnMut(&mut Self) -> Parsing<()>) -> Parsing<()> {
        if self.at("(") { self.bracketed(item).map(drop) } else { item(self) }
    }
}
