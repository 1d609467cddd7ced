//! The values that writes put into columns: defaults, conversions and SET lists.

use sqlparser::ast::{self, Ident, Spanned};

use super::names::{self, Names};
use super::scope::Clause;
use super::{Binder, is_keyword, name_parts, without_brackets};
use crate::error::{Error, Result};
use crate::expr::bind::{self, Scope};
use crate::expr::{Comparator, Expr, Function};
use crate::plan::logical::terms;
use crate::types::{SqlType, Value};
use pxtune_sql::schema::{ColumnDef, TableDef};

pub const FIELD_LIST: &str = "the field list";

/// The columns that an assignment sets: one, or those of `(a, b) = ...`.
pub fn assigned_names(assignment: &ast::Assignment) -> Result<Vec<Vec<Ident>>> {
    match &assignment.target {
        ast::AssignmentTarget::ColumnName(name) => Ok(vec![name_parts(name)?]),
        ast::AssignmentTarget::Tuple(names) if names.is_empty() => Err(Error::invalid("SET names no column")),
        ast::AssignmentTarget::Tuple(names) => names.iter().map(name_parts).collect(),
    }
}

/// The position of a column of the one table that is written, which goes by `alias`.
pub fn column_position(def: &TableDef, alias: &str, parts: &[Ident]) -> Result<usize> {
    let position = match parts {
        [name] => def.column(&name.value),
        [.., table, name] if names::same_name(&table.value, alias) => def.column(&name.value),
        _ => None,
    };
    position.ok_or_else(|| names::unknown_column(parts, FIELD_LIST))
}

/// The value as its column stores it. Unless `strict`, what does not fit is adjusted, a NULL included.
pub fn stored(value: Expr, column: &ColumnDef, strict: bool) -> Result<Expr> {
    let value = value.stored_as(&column.column_type, &column.name, strict)?;
    if strict || column.nullable || column.auto_increment {
        return Ok(value);
    }
    let zero = implicit_default(column).stored_as(&column.column_type, &column.name, false)?;
    Expr::call(Function::Coalesce, vec![value, zero])?.stored_as(&column.column_type, &column.name, false)
}

/// What a NOT NULL column holds where it is given nothing.
pub fn implicit_default(column: &ColumnDef) -> Expr {
    match column.column_type.ty {
        SqlType::Text => Expr::literal(Value::Text("".into())),
        SqlType::Date | SqlType::DateTime { .. } => Expr::literal(Value::Text("0000-00-00".into())),
        _ => terms::integer(0),
    }
}

impl Binder<'_> {
    pub(super) fn default_value(&mut self, column: &ColumnDef, strict: bool) -> Result<Expr> {
        match &column.default {
            Some(default) => {
                // It sees none of the statement's tables.
                let frames = std::mem::take(&mut self.frames);
                self.enter(Names::default(), Clause::Assignments);
                let value = bind::bind(default, self);
                self.frames = frames;
                value
            }
            None if column.nullable || column.auto_increment => Ok(terms::null()),
            None if strict => Err(Error::invalid(format!("field '{}' doesn't have a default value", column.name))),
            None => Ok(implicit_default(column)),
        }
    }

    /// A value of VALUES or SET, which may be the word DEFAULT.
    pub(super) fn value_for(&mut self, value: &ast::Expr, column: &ColumnDef, strict: bool) -> Result<Expr> {
        if is_keyword(value, "default") {
            return self.default_value(column, strict).map_err(|error| error.at(value.span()));
        }
        self.expr(value)
    }

    /// The values that an assignment gives to its `columns`, not yet converted.
    pub(super) fn assigned_values(
        &mut self,
        value: &ast::Expr,
        columns: &[&ColumnDef],
        strict: bool,
    ) -> Result<Vec<Expr>> {
        match (without_brackets(value), columns) {
            (value, [column]) => Ok(vec![self.value_for(value, column, strict)?]),
            (ast::Expr::Subquery(query), _) => self.row_subquery(query, columns.len()),
            (ast::Expr::Tuple(values), _) if values.len() == columns.len() => {
                values.iter().zip(columns).map(|(value, column)| self.value_for(value, column, strict)).collect()
            }
            _ => Err(Error::invalid(format!("the operand should contain {} columns", columns.len())).at(value.span())),
        }
    }

    /// The further assignments of ON UPDATE CURRENT_TIMESTAMP, which leave a row alone when `set` does not change it.
    pub(super) fn timestamps(&self, def: &TableDef, old: &[Expr], set: &[(usize, Expr)]) -> Result<Vec<(usize, Expr)>> {
        let is_assigned = |position: usize| set.iter().any(|(assigned, _)| *assigned == position);
        let stamped = def.columns.iter().enumerate().filter(|(at, column)| column.on_update_now && !is_assigned(*at));
        let stamp = |(position, column): (usize, &ColumnDef)| {
            let same =
                |(at, new): &(usize, Expr)| terms::compare(old[*at].clone(), Comparator::NullSafeEqual, new.clone());
            let unchanged = terms::all(set.iter().map(same).collect::<Result<_>>()?)?;
            // Cut and not rounded, as CURRENT_TIMESTAMP is.
            let fraction = if let SqlType::DateTime { fraction } = column.column_type.ty { fraction } else { 0 };
            let now = self.environment().now;
            let now = Value::DateTime(now - now.rem_euclid(10_i64.pow(6 - u32::from(fraction.min(6)))));
            let now = stored(Expr::literal(now), column, true)?;
            Ok((
                position,
                stored(Expr::call(Function::Case, vec![unchanged, old[position].clone(), now])?, column, true)?,
            ))
        };
        stamped.map(stamp).collect()
    }
}

/// Notes a column's new value; a later assignment to it replaces an earlier one.
pub fn record(set: &mut Vec<(usize, Expr)>, position: usize, value: Expr) {
    set.retain(|(assigned, _)| *assigned != position);
    set.push((position, value));
}
