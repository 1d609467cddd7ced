//! CREATE TABLE, with LIKE and AS SELECT.

use std::collections::HashSet;

use sqlparser::ast::{self, Ident};

use super::{invalid, same_name, taken};
use crate::batch::Batch;
use crate::error::{Error, Result};
use crate::expr::Expr;
use crate::expr::bind::constant;
use crate::plan::names_sequence;
use crate::plan::node::{Field, Op};
use crate::plan::serial::{self, SerialPlan};
use crate::session::query::{PreparedPlan, own_statement};
use crate::session::{Reply, Session};
use crate::storage::Table;
use crate::types::{ColumnType, SqlType};
use pxtune_plan::profile::Profile;
use pxtune_sql::Copied;
use pxtune_sql::schema::{ColumnDef, TableDef};
use pxtune_sql::statement::{ColumnClause, CreateTable};

/// As in OceanBase.
const MAX_COLUMNS: usize = 4096;

const COLLATION_WARNING: &str = "strings compare by their bytes here, so letter case and trailing spaces count; under \
                                 the schema's collation they would not, and comparisons, groups and keys may differ";

impl Session {
    pub(super) fn create_table(&mut self, create: &CreateTable) -> Result<(Reply, Option<Profile>)> {
        if self.catalog.has_relation(&create.name.value) {
            return if create.if_not_exists {
                Ok((Reply::Affected(0), None))
            } else {
                Err(taken("table", &create.name))
            };
        }
        if let Some(query) = &create.query {
            let (reply, profile) = self.run(&self.prepare_create_table_as(create, query)?)?;
            return Ok((reply, Some(profile)));
        }
        let columns = create.columns.iter().map(|column| self.column_def(column)).collect::<Result<Vec<_>>>()?;
        let declared = create.columns.iter().zip(&columns);
        if declared
            .filter(|(_, def)| def.column_type.ty == SqlType::Text)
            .any(|(column, _)| ignores_case(column, create))
        {
            self.warnings.push(COLLATION_WARNING.into());
        }
        self.add_table(create, columns)?;
        Ok((Reply::Affected(0), None))
    }

    /// Plans it as an INSERT into the new, empty table.
    pub(in crate::session) fn prepare_create_table_as(
        &self,
        create: &CreateTable,
        query: &ast::Query,
    ) -> Result<PreparedPlan> {
        let select = ast::Statement::Query(Box::new(query.copied()));
        let bound = serial::plan(&select, &self.catalog, &self.environment(), self.settings.is_strict())?;

        // As in MySQL, columns that are only declared come first, and a declaration overrides a selected column's type.
        let is_selected =
            |column: &&ColumnClause| bound.column_names.iter().any(|name| same_name(name, &column.name.value));
        let (overrides, others): (Vec<_>, Vec<_>) = create.columns.iter().partition(is_selected);
        let mut columns = others.into_iter().map(|column| self.column_def(column)).collect::<Result<Vec<_>>>()?;
        for (name, field) in bound.column_names.iter().zip(&bound.root.output) {
            columns.push(match overrides.iter().find(|column| same_name(name, &column.name.value)) {
                Some(column) => self.column_def(column)?,
                None => selected_column(name, *field, &bound),
            });
        }
        let mut next = self.clone();
        next.add_table(create, columns)?;

        let mut statement = own_statement("INSERT INTO t SELECT 1".into())?;
        if let ast::Statement::Insert(insert) = &mut statement {
            insert.table = ast::TableObject::TableName(vec![create.name.clone()].into());
            insert.columns = bound.column_names.iter().map(|name| vec![Ident::with_quote('`', name)].into()).collect();
            insert.source = Some(Box::new(query.copied()));
            insert.optimizer_hints.clone_from(&create.hints);
        }
        self.prepare_on(&statement, next.catalog, &self.settings.for_ddl())
    }

    fn add_table(&mut self, create: &CreateTable, columns: Vec<ColumnDef>) -> Result<()> {
        if self.catalog.has_relation(&create.name.value) {
            return Err(taken("table", &create.name));
        }
        check_columns(&create.name, &columns)?;
        let blank = TableDef::new(create.name.value.clone(), columns);
        let def = match &create.like {
            Some(model) => {
                let TableDef { columns, primary_key, partitioning, indexes, parallel, .. } = self.def(model)?;
                TableDef { columns, primary_key, partitioning, indexes, parallel, ..blank }
            }
            None => self.changed(blank, &create.changes)?,
        };
        self.catalog.put(Table::new(def)?);
        Ok(())
    }

    pub(super) fn column_def(&self, column: &ColumnClause) -> Result<ColumnDef> {
        let def = ColumnDef {
            name: column.name.value.clone(),
            column_type: declared_type(&column.data_type, &column.name)?,
            nullable: column.nullable != Some(false) && !column.auto_increment,
            default: column.default.as_ref().map(Copied::copied),
            auto_increment: column.auto_increment,
            on_update_now: column.on_update_now,
        };
        self.check_column(&def, &column.name).map(|()| def)
    }

    pub(super) fn check_column(&self, column: &ColumnDef, name: &Ident) -> Result<()> {
        let ty = column.column_type.ty;
        if column.auto_increment && !matches!(ty, SqlType::Int | SqlType::Decimal { scale: 0, .. }) {
            return Err(invalid(name, format!("the AUTO_INCREMENT column '{}' must be an integer", name.value)));
        }
        if column.on_update_now && !matches!(ty, SqlType::DateTime { .. }) {
            return Err(invalid(name, format!("ON UPDATE needs '{}' to be a DATETIME or TIMESTAMP", name.value)));
        }
        match &column.default {
            Some(default) if !names_sequence(default) => self.check_default(default, &column.column_type, name),
            _ => Ok(()),
        }
    }

    /// A default that only this engine cannot compute, such as `UUID()`, is refused when a row needs it.
    fn check_default(&self, default: &ast::Expr, column_type: &ColumnType, name: &Ident) -> Result<()> {
        let value = match constant(default, &self.environment()) {
            Err(Error::Unsupported { .. }) => return Ok(()),
            Err(_) if ["USER", "UID", "SESSION_USER"].contains(&default.to_string().to_uppercase().as_str()) => {
                return Ok(());
            }
            value => value.map_err(|error| error.at(name.span))?,
        };
        let stored = Expr::literal(value).stored_as(column_type, &name.value, self.settings.is_strict());
        match stored.and_then(|stored| stored.evaluate(&Batch::unit())) {
            Ok(_) => Ok(()),
            Err(error) => Err(invalid(name, format!("invalid default: {error}"))),
        }
    }
}

/// A table's column that is selected as it stands keeps its declared type.
fn selected_column(name: &str, field: Field, bound: &SerialPlan) -> ColumnDef {
    let declared = bound.root.descendants().into_iter().find_map(|node| {
        let Op::Scan(scan) = &node.op else { return None };
        let (position, _) = scan.columns.iter().find(|(_, id)| *id == field.id)?;
        Some(scan.table.def.columns[*position].column_type.clone())
    });
    ColumnDef::new(name.to_owned(), declared.unwrap_or_else(|| ColumnType::holding(field.ty)))
}

pub fn declared_type(data_type: &ast::DataType, column: &Ident) -> Result<ColumnType> {
    ColumnType::declared(data_type).map_err(|error| Error::from(error).at(column.span))
}

pub fn check_columns(table: &Ident, columns: &[ColumnDef]) -> Result<()> {
    let mut names = HashSet::new();
    let fault = if columns.len() > MAX_COLUMNS {
        format!("more than {MAX_COLUMNS} columns")
    } else if let Some(repeated) = columns.iter().find(|column| !names.insert(column.name.to_lowercase())) {
        format!("two columns named '{}'", repeated.name)
    } else if columns.iter().filter(|column| column.auto_increment).count() > 1 {
        "two AUTO_INCREMENT columns".to_owned()
    } else {
        return Ok(());
    };
    Err(Error::invalid(format!("table '{}' cannot have {fault}", table.value)).at(table.span))
}

/// Whether the schema states a collation other than a binary one. A character set alone means its default, `_ci`.
fn ignores_case(column: &ColumnClause, table: &CreateTable) -> bool {
    let stated = [&column.collation, &table.collation]
        .into_iter()
        .find_map(|collation| collation.name.as_deref().or(collation.character_set.as_deref()));
    stated.is_some_and(|name| name != "binary" && !name.ends_with("_bin"))
}
