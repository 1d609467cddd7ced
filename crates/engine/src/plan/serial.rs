//! The best serial plan of a statement.

use sqlparser::ast;

use super::bind::{self, Resolved, RowsUse};
use super::logical::{QueryBlock, Traits};
use super::node::{Node, Op};
use super::{lower, optimize};
use crate::error::Result;
use crate::expr::bind::Environment;
use crate::storage::Catalog;

#[derive(Debug, Clone)]
pub struct SerialPlan {
    /// Has no exchanges and no join filters. Index scans are chosen and partitions pruned.
    pub root: Node,
    /// A query's headings, one for each field of `root.output`.
    pub column_names: Vec<String>,
    /// The statement's own block comes first.
    pub blocks: Vec<QueryBlock>,
    pub traits: Traits,
    /// Hints about join order, join method and access path that had no effect: the text and the reason.
    pub ignored_hints: Vec<(String, String)>,
    /// The lowest `ColumnId` not in use.
    pub next_column: u32,
}

/// `strict` says whether `sql_mode` refuses values that do not fit their column.
pub fn plan(
    statement: &ast::Statement,
    catalog: &Catalog,
    environment: &Environment,
    strict: bool,
) -> Result<SerialPlan> {
    let Resolved { relation, goal, mut columns, blocks, sources, traits } =
        bind::statement(statement, catalog, environment, strict)?;
    let wanted = goal.columns();
    let (relation, ignored_hints) = optimize::optimize(relation, &wanted, &mut columns, &blocks, &sources)?;
    let input = lower::lower(relation, &wanted, &columns)?;
    let (root, column_names) = match goal {
        RowsUse::Rows { names, .. } => (input, names),
        RowsUse::Writes(writes) => {
            (Node { op: Op::Write(writes), rows: input.rows, inputs: vec![input], output: Vec::new() }, Vec::new())
        }
    };
    Ok(SerialPlan { root, column_names, blocks, traits, ignored_hints, next_column: columns.next_id().0 })
}

/// Fails unless the statement's names and types are right.
pub fn check(statement: &ast::Statement, catalog: &Catalog, environment: &Environment) -> Result<()> {
    bind::statement(statement, catalog, environment, true).map(drop)
}
