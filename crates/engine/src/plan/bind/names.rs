//! The tables and columns that a FROM clause puts in sight.

use std::collections::HashMap;
use std::sync::Arc;

use sqlparser::ast::Ident;

use crate::batch::ColumnId;
use crate::error::{Error, Result};
use crate::expr::Expr;
use crate::storage::Table;
use pxtune_sql::suggestion;

#[derive(Debug, Clone)]
pub struct Named {
    pub name: String,
    pub value: Expr,
}

#[derive(Debug, Clone)]
pub struct FromItem {
    /// In lower case.
    pub alias: String,
    pub columns: Vec<Named>,
    /// Present for a table, and for a view that can be written.
    pub stored: Option<StoredRows>,
}

#[derive(Debug, Clone)]
pub struct StoredRows {
    pub table: Arc<Table>,
    pub row_id: ColumnId,
    /// One for each column of the table.
    pub values: Vec<Expr>,
}

#[derive(Debug, Clone, Default)]
pub struct Names {
    pub sources: Vec<FromItem>,
    /// What `*` stands for: a column that USING joins on appears once.
    pub unqualified: Vec<Named>,
}

pub fn same_name(left: &str, right: &str) -> bool {
    if left.is_ascii() { left.eq_ignore_ascii_case(right) } else { left.to_lowercase() == right.to_lowercase() }
}

/// The value that a name has among `columns`, if any. `clause` words the error where it has several.
pub fn find<'n>(columns: &'n [Named], name: &Ident, clause: &str) -> Result<Option<&'n Expr>> {
    let mut values = columns.iter().filter(|column| same_name(&column.name, &name.value)).map(|column| &column.value);
    let first = values.next();
    if values.any(|other| Some(other) != first) {
        return Err(Error::invalid(format!("column '{}' in {clause} is ambiguous", name.value)).at(name.span));
    }
    Ok(first)
}

pub fn unknown_column(parts: &[Ident], clause: &str) -> Error {
    misspelt_column(parts, clause, [])
}

pub fn misspelt_column<'n>(parts: &[Ident], clause: &str, known: impl IntoIterator<Item = &'n str>) -> Error {
    let typed = &parts[parts.len() - 1].value;
    let advice = suggestion(typed, known.into_iter().filter(|name| !same_name(name, typed)));
    let name = parts.iter().map(|part| part.value.as_str()).collect::<Vec<_>>().join(".");
    Error::invalid(format!("unknown column '{name}' in {clause}{advice}")).at(parts[0].span)
}

impl Names {
    pub fn of(source: FromItem) -> Self {
        Self { unqualified: source.columns.clone(), sources: vec![source] }
    }

    pub fn source(&self, alias: &str) -> Option<&FromItem> {
        self.sources.iter().find(|source| same_name(&source.alias, alias))
    }

    /// Looks up `column`, `table.column` or `database.table.column`.
    pub fn column(&self, parts: &[Ident], clause: &str) -> Result<Option<&Expr>> {
        match parts {
            [name] => find(&self.unqualified, name, clause),
            [table, name] | [_, table, name] => {
                self.source(&table.value).map_or(Ok(None), |source| find(&source.columns, name, clause))
            }
            _ => Ok(None),
        }
    }

    /// What `table.ROWID` stands for, or `ROWID` where there is one table.
    pub fn row_id(&self, parts: &[Ident]) -> Option<ColumnId> {
        let (name, source) = match (parts, &self.sources[..]) {
            ([name], [only]) => (name, only),
            ([.., table, name], _) => (name, self.source(&table.value)?),
            _ => return None,
        };
        source.stored.as_ref().filter(|_| same_name(&name.value, "rowid")).map(|stored| stored.row_id)
    }

    pub fn extend(&mut self, other: Self) -> Result<()> {
        if let Some(twice) = other.sources.iter().find(|it| !it.alias.is_empty() && self.source(&it.alias).is_some()) {
            return Err(Error::invalid(format!("not unique table/alias: '{}'", twice.alias)));
        }
        self.sources.extend(other.sources);
        self.unqualified.extend(other.unqualified);
        Ok(())
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let qualified = self.sources.iter_mut().flat_map(|source| &mut source.columns);
        qualified.chain(&mut self.unqualified).map(|column| &mut column.value)
    }

    /// Makes the names of a table's columns, which were `old`, stand for the values that are `set`.
    pub fn redefine(&mut self, old: &[Expr], set: &[(usize, Expr)]) {
        let new: HashMap<_, _> = set.iter().filter_map(|(at, new)| Some((old[*at].as_column()?, new))).collect();
        for value in self.values_mut() {
            if let Some(new) = value.as_column().and_then(|id| new.get(&id)) {
                *value = (*new).clone();
            }
        }
    }
}
