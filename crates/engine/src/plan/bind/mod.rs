//! Resolves a statement's names, and says what it reads and writes.

mod aggregate;
mod assign;
mod from;
mod grouping;
mod grouping_sets;
mod guard;
mod insert;
mod merge;
mod names;
mod numbering;
mod query;
mod scope;
mod select;
mod sequence;
mod subquery;
mod update;
mod view;
mod window;
mod window_frame;
mod window_sorts;

pub(crate) use names::same_name;
use std::collections::HashMap;

use itertools::Itertools;
use sqlparser::ast::{self, Spanned};
use sqlparser::tokenizer::{Location, Span};

pub use self::assign::implicit_default;
use self::query::NamedQuery;
use self::scope::Frame;
pub use self::sequence::names_sequence;
use super::logical::columns::PlanColumns;
use super::logical::relation::Relation;
use super::logical::{BlockSource, QueryBlock, Traits, terms};
use crate::batch::ColumnId;
use crate::error::{Error, Result};
use crate::expr::Expr;
use crate::expr::bind::without_brackets;
use crate::expr::bind::{Environment, check_variables};
use crate::plan::node::{OnConflict, Write, WriteAction};
use crate::storage::Catalog;
use pxtune_sql::hint::{self, HintKind};

pub struct Resolved {
    pub relation: Relation,
    pub goal: RowsUse,
    pub columns: PlanColumns,
    pub blocks: Vec<QueryBlock>,
    pub sources: Vec<BlockSource>,
    pub traits: Traits,
}

/// What becomes of the relation's rows.
pub enum RowsUse {
    Rows { columns: Vec<ColumnId>, names: Vec<String> },
    Writes(Vec<Write>),
}

impl RowsUse {
    /// The columns of the relation that it needs, each once.
    pub fn columns(&self) -> Vec<ColumnId> {
        match self {
            Self::Rows { columns, .. } => columns.clone(),
            Self::Writes(writes) => writes.iter().flat_map(written_from).unique().collect(),
        }
    }
}

fn written_from(write: &Write) -> Vec<ColumnId> {
    let mut read = match &write.action {
        WriteAction::Insert { values, on_conflict: OnConflict::Update { existing, set } } => {
            let assigned = set.iter().flat_map(|(_, value)| value.columns());
            values.iter().copied().chain(assigned.filter(|id| !existing.contains(id))).collect()
        }
        WriteAction::Insert { values, .. } => values.clone(),
        WriteAction::Update { row_id, set, .. } => {
            std::iter::once(*row_id).chain(set.iter().map(|(_, id)| *id)).collect()
        }
        WriteAction::Delete { row_id } => vec![*row_id],
        WriteAction::FillIndex(_) => Vec::new(),
    };
    read.extend(terms::columns_of(&write.when));
    read
}

pub fn statement(
    statement: &ast::Statement,
    catalog: &Catalog,
    environment: &Environment,
    strict: bool,
) -> Result<Resolved> {
    let block_numbers = numbering::number_blocks(statement);
    let mut binder = Binder {
        catalog,
        environment,
        strict,
        columns: PlanColumns::default(),
        blocks: Vec::new(),
        sources: Vec::new(),
        traits: Traits { assigns_variable: check_variables(statement)?, ..Traits::default() },
        frames: Vec::new(),
        named_queries: Vec::new(),
        depth: 0,
        open_views: Vec::new(),
        last_block_number: block_numbers.len(),
        block_numbers,
    };
    let (relation, goal) = binder.statement(statement)?;
    let Binder { columns, blocks, sources, traits, .. } = binder;
    Ok(Resolved { relation, goal, columns, blocks, sources, traits })
}

struct Binder<'a> {
    catalog: &'a Catalog,
    environment: &'a Environment,
    strict: bool,
    columns: PlanColumns,
    blocks: Vec<QueryBlock>,
    sources: Vec<BlockSource>,
    traits: Traits,
    /// The queries whose columns are in sight, outermost first.
    frames: Vec<Frame>,
    /// The WITH queries in sight, outermost first.
    named_queries: Vec<NamedQuery>,
    /// How many queries enclose the one being bound.
    depth: usize,
    /// The views that are being bound, outermost first.
    open_views: Vec<String>,
    /// For the statement's own text, or that of the view being bound.
    block_numbers: HashMap<Location, usize>,
    /// The highest number given to a block so far.
    last_block_number: usize,
}

impl Binder<'_> {
    fn statement(&mut self, statement: &ast::Statement) -> Result<(Relation, RowsUse)> {
        use ast::SetExpr::{Delete, Insert, Merge, Update};
        let (relation, writes) = match statement {
            ast::Statement::Query(query) => {
                let (Insert(write) | Update(write) | Delete(write) | Merge(write)) = &*query.body else {
                    return self.rows(query);
                };
                self.declare(query.with.as_ref())?;
                return self.statement(write);
            }
            ast::Statement::Insert(insert) => self.insert(insert),
            ast::Statement::Update(update) => self.update(update),
            ast::Statement::Delete(delete) => self.delete(delete),
            ast::Statement::Merge(merge) => self.merge(merge),
            _ => Err(Error::unsupported("planning anything but a query or a write").at(statement.span())),
        }?;
        Ok((relation, RowsUse::Writes(writes)))
    }

    fn rows(&mut self, query: &ast::Query) -> Result<(Relation, RowsUse)> {
        let selected = self.query(query)?;
        let (names, values) = selected.items.into_iter().map(|item| (item.name, item.value)).unzip();
        let (relation, columns) = self.separate_columns(selected.relation, values);
        Ok((relation, RowsUse::Rows { columns, names }))
    }

    /// Gives each value a column of its own, even one that is asked for twice.
    fn separate_columns(&mut self, relation: Relation, values: Vec<Expr>) -> (Relation, Vec<ColumnId>) {
        let mut unclaimed = relation.columns();
        let (mut ids, mut computed) = (Vec::new(), Vec::new());
        for value in values {
            let value = value.stored();
            ids.push(value.as_column().filter(|id| unclaimed.remove(id)).unwrap_or_else(|| {
                let id = self.columns.add_for(&value);
                computed.push((id, value));
                id
            }));
        }
        (relation.compute(computed), ids)
    }

    /// Opens a query block and returns its position.
    fn open_block(&mut self, name: String, comments: &[ast::OptimizerHint]) -> Result<usize> {
        self.columns.count_read()?;
        let hints = hint::read(comments);

        let given = hints.iter().filter_map(|hint| match &hint.kind {
            HintKind::QbName(name) => Some(name.clone()),
            _ => None,
        });
        let names = std::iter::once(name).chain(given).collect();
        self.blocks.push(QueryBlock { names, hints, derived: Vec::new() });
        Ok(self.blocks.len() - 1)
    }
}

/// Refuses the first of the named clauses that is present.
fn refuse(clauses: &[(bool, &str)], span: impl FnOnce() -> Span) -> Result<()> {
    match clauses.iter().find(|(present, _)| *present) {
        Some((_, name)) => Err(Error::unsupported(*name).at(span())),
        None => Ok(()),
    }
}

/// The identifiers of a dotted name; there is at least one.
fn name_parts(name: &ast::ObjectName) -> Result<Vec<ast::Ident>> {
    let parts: Option<Vec<_>> = name.0.iter().map(|part| part.as_ident().cloned()).collect();
    parts
        .filter(|parts| !parts.is_empty())
        .ok_or_else(|| Error::unsupported(format!("the name {name}")).at(name.span()))
}

/// A name without the database or table before it.
fn last_part(name: &ast::ObjectName) -> Result<ast::Ident> {
    name_parts(name).map(|mut parts| parts.swap_remove(parts.len() - 1))
}

/// Whether the expression is this bare word, such as DEFAULT.
fn is_keyword(expr: &ast::Expr, keyword: &str) -> bool {
    matches!(expr, ast::Expr::Identifier(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(keyword))
}
