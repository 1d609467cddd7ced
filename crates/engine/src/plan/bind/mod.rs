//! Resolves names and builds the best serial plan.
//!
//! `resolve` turns a statement into a `Relation`, with its subqueries as joins; `optimize` rewrites that by a list of
//! rules; `lower` makes operators of it.

mod terms;

mod columns;

mod relation;

mod dependency;

mod decorrelate;

mod resolve;

mod optimize;

mod lower;

use sqlparser::ast;

use self::resolve::{Goal, Resolved};
use super::node::{Node, Op};
use crate::error::Result;
use crate::expr::bind::Environment;
use crate::storage::Catalog;
use pxtune_sql::hint::Hint;

#[derive(Debug, Clone)]
pub struct Bound {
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

#[derive(Debug, Clone)]
pub struct QueryBlock {
    /// In lower case: `sel$1`, `ins$1`, `upd$1`, `del$1` or `mrg$1`, and any QB_NAME.
    pub names: Vec<String>,
    pub hints: Vec<Hint>,
    /// The alias of each derived table or WITH query in its FROM, and the blocks inside that.
    pub derived: Vec<(String, Vec<usize>)>,
}

/// What limits a statement's parallelism but does not show in its operators.
#[derive(Debug, Clone, Default)]
pub struct Traits {
    pub insert_values: bool,
    pub supplies_auto_increment: bool,
    pub assigns_variable: bool,
    /// An UPDATE or MERGE sets an ON UPDATE CURRENT_TIMESTAMP column that it does not name.
    pub stamps_update_time: bool,
    /// Such a statement can be planned but not run.
    pub stored_function: Option<String>,
    pub database_link: Option<String>,
}

/// `strict` says whether `sql_mode` refuses values that do not fit their column.
pub fn bind(statement: &ast::Statement, catalog: &Catalog, environment: &Environment, strict: bool) -> Result<Bound> {
    let Resolved { relation, goal, mut columns, blocks, sources, traits } =
        resolve::statement(statement, catalog, environment, strict)?;
    let wanted = goal.columns();
    let (relation, ignored_hints) = optimize::optimize(relation, &wanted, &mut columns, &blocks, &sources)?;
    let input = lower::lower(relation, &wanted, &columns)?;
    let (root, column_names) = match goal {
        Goal::Rows { names, .. } => (input, names),
        Goal::Writes(writes) => {
            (Node { op: Op::Write(writes), rows: input.rows, inputs: vec![input], output: Vec::new() }, Vec::new())
        }
    };
    Ok(Bound { root, column_names, blocks, traits, ignored_hints, next_column: columns.next_id().0 })
}
