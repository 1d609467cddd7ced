//! What the names, aggregates and subqueries in an expression mean.

use sqlparser::ast::{self, Ident, Spanned};
use sqlparser::tokenizer::Span;

use super::aggregate;
use super::grouping_sets::GroupingSets;
use super::guard::guard;
use super::names::{self, Named, Names};
use super::subquery::Test;
use super::window::PendingWindow;
use super::{Binder, is_keyword};
use crate::batch::ColumnId;
use crate::error::{Error, Result};
use crate::expr::Expr;
use crate::expr::bind::{self, Environment, Scope};
use crate::plan::logical::decorrelate::Subquery;
use crate::plan::logical::relation::{self, Relation};
use crate::plan::logical::terms::{self, ColumnSet};
use crate::plan::node::AggregateCall;

/// What Oracle reads as if it were a column, and the engine lacks.
const PSEUDO_COLUMNS: [&str; 3] = ["USER", "SESSION_USER", "ORA_ROWSCN"];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Clause {
    /// SET or VALUES.
    #[default]
    Assignments,
    Select,
    On,
    Where,
    GroupBy,
    Having,
    OrderBy,
}

impl Clause {
    pub fn name(self) -> &'static str {
        match self {
            Self::Assignments | Self::Select => "the field list",
            Self::On => "the ON clause",
            Self::Where => "the WHERE clause",
            Self::GroupBy => "the GROUP BY clause",
            Self::Having => "the HAVING clause",
            Self::OrderBy => "the ORDER BY clause",
        }
    }
}

/// One query block while its expressions are bound.
#[derive(Debug, Default)]
pub struct Frame {
    pub names: Names,
    pub clause: Clause,
    /// The select list, which GROUP BY, HAVING and ORDER BY see.
    pub items: Vec<Named>,
    pub keys: Vec<Expr>,
    pub calls: Vec<(ColumnId, AggregateCall)>,
    pub in_aggregate: bool,
    /// Present for ROLLUP and its kin.
    pub sets: Option<GroupingSets>,
    /// The column that stands for each `GROUPING(key)` until the rows are grouped.
    pub groupings: Vec<(ColumnId, Expr)>,
    /// Those of the WINDOW clause.
    pub named_windows: Vec<ast::NamedWindowDefinition>,
    pub windows: Vec<PendingWindow>,
    /// The sequences that the current row has named, each with whether it was for NEXTVAL.
    pub sequences: Vec<(String, bool)>,
    /// Those met since the last were joined.
    pub subqueries: Vec<Subquery>,
    /// Where columns were named outside aggregates, to point at one that is not grouped.
    pub mentions: Vec<(ColumnId, Span)>,
    /// The new row of ON DUPLICATE KEY UPDATE, for `VALUES(c)`.
    pub inserted: Vec<Named>,
}

impl Frame {
    /// The columns that exist only once the rows are grouped.
    pub fn results_of_groups(&self) -> ColumnSet {
        let results = self.calls.iter().map(|(id, _)| *id).chain(self.groupings.iter().map(|(id, _)| *id));
        results.chain(self.window_results()).collect()
    }

    /// The columns that its window functions will add.
    pub fn window_results(&self) -> ColumnSet {
        self.windows.iter().map(|window| window.id).collect()
    }

    pub fn allows_aggregates(&self) -> bool {
        matches!(self.clause, Clause::Select | Clause::Having | Clause::OrderBy) && !self.in_aggregate
    }

    /// As in MySQL, a table's column hides an alias, except in HAVING, where only a grouped one does.
    fn lookup(&self, parts: &[Ident]) -> Result<Option<&Expr>> {
        let clause = self.clause.name();
        let column = self.names.column(parts, clause);
        let ([name], Clause::GroupBy | Clause::Having | Clause::OrderBy) = (parts, self.clause) else { return column };
        let prefers_alias = self.clause == Clause::Having && !self.in_aggregate;
        match column {
            Ok(Some(value)) if !prefers_alias || self.keys.contains(value) => Ok(Some(value)),
            _ => names::find(&self.items, name, clause)?.map_or(column, |value| Ok(Some(value))),
        }
    }
}

impl Binder<'_> {
    pub(super) fn enter(&mut self, names: Names, clause: Clause) {
        self.frames.push(Frame { names, clause, ..Frame::default() });
    }

    pub(super) fn leave(&mut self) -> Frame {
        self.frames.pop().expect("a frame is entered before it is left")
    }

    pub(super) fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("expressions are bound inside a frame")
    }

    pub(super) fn expr(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let earlier = self.frame().subqueries.len();
        let bound = bind::bind(expr, self)?;
        guard(&bound, &mut self.frame().subqueries[earlier..])?;
        Ok(bound)
    }

    pub(super) fn join_subqueries(&mut self, relation: Relation, subqueries: Vec<Subquery>) -> Result<Relation> {
        relation::check_joined(subqueries.len())?;
        subqueries.into_iter().try_fold(relation, |outer, subquery| subquery.join_to(outer, &mut self.columns))
    }

    /// Joins the subqueries of the expressions just bound to the rows that those will be evaluated on.
    pub(super) fn join_pending(&mut self, relation: Relation) -> Result<Relation> {
        let subqueries = std::mem::take(&mut self.frame().subqueries);
        self.join_subqueries(relation, subqueries)
    }

    fn column(&mut self, expr: &ast::Expr, parts: &[Ident]) -> Result<Option<Expr>> {
        for frame in self.frames.iter_mut().rev() {
            if let Some(value) = frame.lookup(parts)?.cloned() {
                if frame.allows_aggregates() {
                    frame.mentions.extend(value.columns().into_iter().map(|id| (id, parts[0].span)));
                }
                return Ok(Some(value));
            }
        }
        if let Some(row_id) = self.frames.iter().rev().find_map(|frame| frame.names.row_id(parts)) {
            return Ok(Some(self.columns.read(row_id)));
        }
        if is_keyword(expr, "rownum") {
            return Err(Error::unsupported("ROWNUM, other than as a term ROWNUM <= n of WHERE,").at(parts[0].span));
        }
        if let Some(name) = PSEUDO_COLUMNS.into_iter().find(|name| is_keyword(expr, name)) {
            return Err(Error::unsupported(name).at(parts[0].span));
        }
        // Some functions, such as SYSDATE, are written without brackets.
        if bind::constant(expr, self.environment).is_ok() {
            return Ok(None);
        }
        let frame = self.frame();
        let known = frame.names.unqualified.iter().map(|column| column.name.as_str());
        Err(names::misspelt_column(parts, frame.clause.name(), known))
    }

    fn function(&mut self, function: &ast::Function) -> Result<Option<Expr>> {
        let name = super::last_part(&function.name)?;
        let lower_name = name.value.to_lowercase();
        match lower_name.as_str() {
            _ if let Some(over) = &function.over => self.window_function(&lower_name, function, over).map(Some),
            _ if aggregate::NAMES.contains(&lower_name.as_str()) => self.aggregate(&lower_name, function).map(Some),
            _ if super::window::NAMES.contains(&lower_name.as_str()) => {
                Err(Error::invalid(format!("{} needs OVER (...) after it", name.value.to_uppercase())))
            }
            "grouping" | "grouping_id" => self.grouping(function).map(Some),
            "default" => Err(Error::unsupported("the function DEFAULT")),
            "values" => self.inserted_value(function).map(Some),
            _ if self.catalog.stored_functions.contains(&lower_name) => {
                for argument in arguments(function)? {
                    self.expr(argument)?;
                }
                // The statement is only planned, so the value is never asked for.
                self.traits.stored_function = Some(name.value.clone());
                Ok(Some(terms::null()))
            }
            _ => Ok(None),
        }
        .map_err(|error| error.at(name.span))
    }

    fn inserted_value(&mut self, function: &ast::Function) -> Result<Expr> {
        let name = match arguments(function)?[..] {
            [ast::Expr::Identifier(name)] => name,
            [ast::Expr::CompoundIdentifier(parts)] => &parts[parts.len() - 1],
            _ => return Err(Error::invalid("VALUES() takes the name of one column")),
        };
        let frame = self.frames.iter().rfind(|frame| !frame.inserted.is_empty());
        let frame = frame.ok_or_else(|| Error::unsupported("VALUES() outside ON DUPLICATE KEY UPDATE"))?;
        let clause = frame.clause.name();
        let value = names::find(&frame.inserted, name, clause)?;
        value.cloned().ok_or_else(|| names::unknown_column(std::slice::from_ref(name), clause))
    }
}

/// The arguments of a call that has only plain ones.
pub fn arguments(function: &ast::Function) -> Result<Vec<&ast::Expr>> {
    let ast::FunctionArguments::List(list) = &function.args else { return Ok(Vec::new()) };
    list.args
        .iter()
        .map(|argument| match argument {
            ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(expr)) => Ok(expr),
            _ => Err(Error::unsupported(format!("the argument {argument} of {}", function.name)).at(argument.span())),
        })
        .collect()
}

impl Scope for Binder<'_> {
    fn environment(&self) -> &Environment {
        self.environment
    }

    fn resolve(&mut self, expr: &ast::Expr) -> Result<Option<Expr>> {
        if let Some(value) = self.sequence_value(expr)? {
            return Ok(Some(value));
        }
        match expr {
            ast::Expr::Identifier(name) => self.column(expr, std::slice::from_ref(name)),
            ast::Expr::CompoundIdentifier(parts) => self.column(expr, parts),
            ast::Expr::Function(function) => self.function(function),
            ast::Expr::Subquery(query) => Ok(self.row_subquery(query, 1)?.pop()),

            ast::Expr::BinaryOp { left, op, right } => match (&**left, &**right) {
                (ast::Expr::Tuple(row), ast::Expr::Subquery(query))
                | (ast::Expr::Subquery(query), ast::Expr::Tuple(row)) => self.compare_row(row, op, query).map(Some),
                _ => Ok(None),
            },
            _ => Test::of(expr).map(|test| self.test(test, false)).transpose(),
        }
    }
}
