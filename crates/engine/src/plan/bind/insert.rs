//! INSERT and REPLACE.

use std::sync::Arc;

use itertools::Itertools;
use sqlparser::ast::{self, Ident, Spanned};

use super::assign::{self, assigned_names, column_position, stored};
use super::names::{FromItem, Named, Names};
use super::query::Selected;
use super::scope::Clause;
use super::{Binder, last_part, name_parts, refuse};
use crate::batch::{Batch, ColumnId};
use crate::error::{Error, Result};
use crate::expr::Expr;
use crate::plan::logical::relation::{LogicalOp, Relation};
use crate::plan::logical::terms;
use crate::plan::node::{OnConflict, Write, WriteAction};
use crate::storage::Table;
use pxtune_sql::schema::TableDef;

/// How an assignment of ON DUPLICATE KEY UPDATE may grow as it takes in the earlier ones.
const MAX_ASSIGNMENT_SIZE: usize = 100_000;

/// The table that rows go into.
pub struct InsertTarget {
    pub table: Arc<Table>,
    /// The positions of the columns that the statement gives values for.
    pub supplied: Vec<usize>,
    pub strict: bool,
}

impl InsertTarget {
    /// With no names, every column is supplied.
    pub fn new(table: Arc<Table>, alias: &str, names: &[Vec<Ident>], strict: bool) -> Result<Self> {
        let mut supplied = Vec::new();
        for parts in names {
            let position = column_position(&table.def, alias, parts)?;
            if supplied.contains(&position) {
                let message = format!("column '{}' is specified twice", table.def.columns[position].name);
                return Err(Error::invalid(message).at(parts[0].span));
            }
            supplied.push(position);
        }
        if names.is_empty() {
            supplied.extend(0..table.def.columns.len());
        }
        Ok(Self { table, supplied, strict })
    }

    pub fn check_width(&self, values: usize, row: usize) -> Result<()> {
        let columns = self.supplied.len();
        if values == columns {
            return Ok(());
        }
        Err(Error::invalid(format!("column count ({columns}) doesn't match value count ({values}) at row {row}")))
    }
}

impl Binder<'_> {
    pub(super) fn insert(&mut self, insert: &ast::Insert) -> Result<(Relation, Vec<Write>)> {
        let span = insert.insert_token.0.span;
        refuse_foreign_clauses(insert)?;
        let ast::TableObject::TableName(name) = &insert.table else {
            return Err(Error::unsupported("INSERT into anything but a table").at(span));
        };
        self.open_block("ins$1".into(), &insert.optimizer_hints)?;
        let name = last_part(name)?;
        let alias = insert.table_alias.as_ref().map_or(&name, |alias| &alias.alias).value.to_lowercase();
        self.traits.insert_alias = Some(alias.clone());
        let mut columns: Vec<_> = insert.columns.iter().map(name_parts).try_collect()?;
        for assignment in &insert.assignments {
            columns.extend(assigned_names(assignment)?);
        }
        let destination = InsertTarget::new(self.table(&name)?, &alias, &columns, self.strict && !insert.ignore)?;

        let mut selected = match insert.source.as_deref() {
            Some(query) => match listed_rows(query) {
                Some(rows) => self.listed(&destination, rows.iter().map(|row| row.content.iter().collect())),
                None => self.selected(&destination, query),
            },
            None => self.listed(&destination, [insert.assignments.iter().map(|it| &it.value).collect()]),
        }
        .map_err(|error| error.at(name.span))?;
        let values =
            selected.relation.materialize(selected.items.iter_mut().map(|it| &mut it.value), &mut self.columns);
        let on_conflict = match &insert.on {
            Some(ast::OnInsert::DuplicateKeyUpdate(assignments)) => {
                if let Some(row) = &insert.insert_alias {
                    selected.tables = row_alias(row, &destination, &selected.items)?;
                }
                self.on_duplicate_key(&destination, alias, &mut selected, assignments)?
            }
            Some(_) => return Err(Error::unsupported("ON CONFLICT").at(span)),
            None if insert.replace_into => OnConflict::Replace,
            None if insert.ignore => OnConflict::Ignore,
            None => OnConflict::Fail,
        };
        let write = Write { table: destination.table, when: None, action: WriteAction::Insert { values, on_conflict } };
        Ok((selected.relation, vec![write]))
    }

    /// A value for each column of the table, in its order: those `supplied`, and defaults for the others.
    pub(super) fn full_row(&mut self, destination: &InsertTarget, supplied: Vec<Expr>) -> Result<Vec<Expr>> {
        let columns = &destination.table.def.columns;
        let mut row = vec![None; columns.len()];
        for (position, value) in destination.supplied.iter().zip(supplied) {
            self.traits.supplies_auto_increment |= columns[*position].auto_increment;
            row[*position] = Some(value);
        }
        let complete = |(value, column): (Option<Expr>, _)| match value {
            Some(value) => Ok(value),
            None => self.default_value(column, destination.strict),
        };
        row.into_iter().zip(columns).map(complete).collect()
    }

    fn stored_row(&mut self, destination: &InsertTarget, supplied: Vec<Expr>) -> Result<Vec<Expr>> {
        let row = self.full_row(destination, supplied)?.into_iter().zip(&destination.table.def.columns);
        row.map(|(value, column)| stored(value, column, destination.strict)).collect()
    }

    fn selected(&mut self, destination: &InsertTarget, query: &ast::Query) -> Result<Selected> {
        let selected = self.query(query)?;
        destination.check_width(selected.items.len(), 1)?;
        let row = self.stored_row(destination, selected.values())?;
        Ok(Selected { items: named(&destination.table.def, row), ..selected })
    }

    /// The rows of VALUES. Those with subqueries each become a branch of a union, between runs of the others.
    fn listed<'e>(
        &mut self,
        destination: &InsertTarget,
        rows: impl IntoIterator<Item = Vec<&'e ast::Expr>>,
    ) -> Result<Selected> {
        self.traits.insert_values = true;
        let def = &destination.table.def;
        let (mut branches, mut run) = (Vec::new(), Vec::new());
        let default = ast::Expr::Identifier(Ident::new("DEFAULT"));
        self.enter(Names::default(), Clause::Assignments);
        for (number, mut written) in (1..).zip(rows) {
            self.frame().sequences.clear();
            if written.is_empty() {
                written = vec![&default; destination.supplied.len()];
            }
            destination.check_width(written.len(), number).map_err(|error| error.at(written[0].span()))?;
            let supplied = written.iter().zip(&destination.supplied);
            let supplied = supplied
                .map(|(value, at)| self.value_for(value, &def.columns[*at], destination.strict))
                .try_collect()?;
            let mut row = self.stored_row(destination, supplied)?;
            check_constants(&row, number).map_err(|error| error.at(written[0].span()))?;
            if self.frame().subqueries.is_empty() {
                run.push(row);
            } else {
                branches.extend(self.constant_rows(def, std::mem::take(&mut run)));
                let mut relation = self.join_pending(Relation::unit())?;
                relation.materialize(&mut row, &mut self.columns);
                branches.push(Selected { relation, items: named(def, row), tables: Names::default() });
            }
        }
        self.leave();
        branches.extend(self.constant_rows(def, run));
        self.union_all(branches)
    }

    fn constant_rows(&mut self, def: &TableDef, rows: Vec<Vec<Expr>>) -> Option<Selected> {
        if rows.is_empty() {
            return None;
        }
        let (columns, values) = self.row_columns(def);
        let relation = Relation::new(LogicalOp::Values { columns, rows }, Vec::new());
        Some(Selected { relation, items: named(def, values), tables: Names::default() })
    }

    /// New columns for a row of the table, and the expressions that read them.
    fn row_columns(&mut self, def: &TableDef) -> (Vec<ColumnId>, Vec<Expr>) {
        let types = def.columns.iter().map(|column| column.column_type.ty);
        types.map(|ty| (self.columns.add(ty), ty)).map(|(id, ty)| (id, Expr::column(id, ty))).unzip()
    }

    /// A bare name means the row in the table; failing that, a column of the query's tables or of the row alias.
    fn on_duplicate_key(
        &mut self,
        destination: &InsertTarget,
        alias: String,
        selected: &mut Selected,
        assignments: &[ast::Assignment],
    ) -> Result<OnConflict> {
        let (def, strict) = (&destination.table.def, destination.strict);
        let (existing, old) = self.row_columns(def);
        self.enter(std::mem::take(&mut selected.tables), Clause::Assignments);
        self.enter(Names::default(), Clause::Assignments);
        self.frame().inserted.clone_from(&selected.items);
        let (mut set, mut current) = (Vec::new(), old.clone());
        for assignment in assignments {
            // Each assignment sees those before it.
            self.frame().names =
                Names::of(FromItem { alias: alias.clone(), columns: named(def, current.clone()), stored: None });
            let positions: Vec<_> =
                assigned_names(assignment)?.iter().map(|it| column_position(def, &alias, it)).try_collect()?;
            let columns = positions.iter().map(|at| &def.columns[*at]).collect_vec();
            for (position, value) in
                positions.into_iter().zip(self.assigned_values(&assignment.value, &columns, strict)?)
            {
                let too_large = terms::size(&value) > MAX_ASSIGNMENT_SIZE;
                refuse(&[(too_large, "so long a chain of assignments that read each other")], || assignment.span())?;
                current[position] = stored(value, &def.columns[position], strict)?;
                assign::record(&mut set, position, current[position].clone());
            }
        }
        set.extend(self.timestamps(def, &old, &set)?);
        let subqueries = self.leave().subqueries;
        self.leave();
        if let Some(subquery) = subqueries.iter().find(|it| existing.iter().any(|id| it.read().contains(id))) {
            let feature = "a subquery in ON DUPLICATE KEY UPDATE that reads the existing row";
            return Err(Error::unsupported(feature).at(subquery.span));
        }
        selected.relation = self.join_subqueries(selected.relation.take(), subqueries)?;
        Ok(OnConflict::Update { existing, set })
    }
}

/// A constant is left unfolded only where it fails, and here its row is still known.
fn check_constants(row: &[Expr], number: usize) -> Result<()> {
    let unfolded = row.iter().filter(|it| it.as_literal().is_none() && it.columns().is_empty() && !it.is_volatile());
    match unfolded.filter_map(|value| value.evaluate(&Batch::unit()).err()).next() {
        Some(error) => Err(Error::invalid(format!("{error} at row {number}"))),
        None => Ok(()),
    }
}

fn listed_rows(query: &ast::Query) -> Option<&[ast::Parens<Vec<ast::Expr>>]> {
    let is_bare =
        query.order_by.is_none() && query.limit_clause.is_none() && query.fetch.is_none() && query.with.is_none();
    match &*query.body {
        ast::SetExpr::Values(values) if is_bare && !values.rows.is_empty() => Some(&values.rows),
        _ => None,
    }
}

fn named(def: &TableDef, row: Vec<Expr>) -> Vec<Named> {
    def.columns.iter().zip(row).map(|(column, value)| Named { name: column.name.clone(), value }).collect()
}

/// `VALUES (...) AS new [(a, b)]`.
fn row_alias(alias: &ast::InsertAliases, destination: &InsertTarget, row: &[Named]) -> Result<Names> {
    let Some(name) = alias.row_alias.0.last().and_then(|part| part.as_ident()) else { return Ok(Names::default()) };
    let mut columns = row.to_vec();
    if let Some(names) = alias.col_aliases.as_ref().filter(|names| !names.is_empty()) {
        destination.check_width(names.len(), 1).map_err(|error| error.at(name.span))?;
        let renamed = |(name, at): (&Ident, &usize)| Named { name: name.value.clone(), value: row[*at].value.clone() };
        columns = names.iter().zip(&destination.supplied).map(renamed).collect();
    }
    Ok(Names::of(FromItem { alias: name.value.to_lowercase(), columns, stored: None }))
}

fn refuse_foreign_clauses(insert: &ast::Insert) -> Result<()> {
    let clauses = [
        (insert.multi_table_insert_type.is_some(), "INSERT ALL or INSERT FIRST"),
        (insert.or.is_some(), "INSERT OR"),
        (insert.by_name, "INSERT BY NAME"),
        (insert.overwrite, "INSERT OVERWRITE"),
        (insert.partitioned.is_some() || !insert.after_columns.is_empty(), "INSERT into named partitions"),
        (insert.overriding.is_some(), "OVERRIDING"),
        (insert.returning.is_some() || insert.output.is_some(), "RETURNING or OUTPUT"),
        (insert.settings.is_some() || insert.format_clause.is_some(), "SETTINGS or FORMAT"),
        (insert.replace_into && insert.on.is_some(), "REPLACE with ON DUPLICATE KEY UPDATE"),
    ];
    refuse(&clauses, || insert.insert_token.0.span)
}
