//! The rules that turn a statement's relation into the cheapest one with the same rows.

mod access;
mod estimate;
mod hints;
mod infer;
mod join_graph;
mod join_order;
mod join_search;
mod partitions;
mod prune;
mod pushdown;
mod share;

use self::hints::Directions;
use super::logical::columns::PlanColumns;
use super::logical::relation::Relation;
use super::logical::terms::ColumnSet;
use super::logical::{BlockSource, QueryBlock};
use crate::batch::ColumnId;
use crate::error::Result;

type Rule = fn(Relation, &mut Context) -> Result<Relation>;

/// In the order they are applied.
const RULES: [Rule; 6] = [
    // First, so that the others have fewer columns to look at.
    prune::drop_unused,
    pushdown::push_filters,
    // Again, since a column that only a filter read may stand between two joins.
    prune::drop_unused,
    access::choose_access_paths,
    join_order::order_joins,
    share::share_subexpressions,
];

struct Context<'a> {
    /// The columns that the statement takes from the relation.
    wanted: ColumnSet,
    columns: &'a mut PlanColumns,
    directions: Directions,
}

/// Also returns the hints that had no effect, each with the reason.
pub fn optimize(
    relation: Relation,
    wanted: &[ColumnId],
    columns: &mut PlanColumns,
    blocks: &[QueryBlock],
    sources: &[BlockSource],
) -> Result<(Relation, Vec<(String, String)>)> {
    let directions = Directions::read(blocks, sources);
    let mut context = Context { wanted: wanted.iter().copied().collect(), columns, directions };
    let relation = RULES.iter().try_fold(relation, |relation, rule| rule(relation, &mut context))?;
    Ok((relation, context.directions.into_ignored()))
}
