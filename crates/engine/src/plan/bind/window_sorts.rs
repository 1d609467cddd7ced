//! Shares a query block's window functions out among as few sorts as will serve, as OceanBase does.

use std::cmp::Reverse;

use itertools::Itertools;

use super::Binder;
use super::window::PendingWindow;
use crate::batch::ColumnId;
use crate::error::{Error, Result};
use crate::expr::Expr;
use crate::plan::logical::relation::{LogicalOp, Relation};
use crate::plan::node::SortKey;
use crate::plan::window::{Window, WindowCall};

/// Each sort is an operator of its own, and holds all the rows.
const MAX_SORTS: usize = 64;

/// A call, with its keys as columns.
struct KeyedCall {
    id: ColumnId,
    call: WindowCall,
    partition: Vec<ColumnId>,
    order: Vec<SortKey>,
}

impl KeyedCall {
    /// A sort serves if it starts with the partition's columns, in any order, and goes on as the ORDER BY does.
    fn is_served_by(&self, sort: &[SortKey]) -> bool {
        sort.split_at_checked(self.partition.len()).is_some_and(|(first, rest)| {
            first.iter().all(|key| self.partition.contains(&key.column)) && rest.starts_with(&self.order)
        })
    }
}

impl Binder<'_> {
    pub(super) fn add_windows(&mut self, mut relation: Relation, pending: Vec<PendingWindow>) -> Result<Relation> {
        let incoming_order = order_of(&relation);
        let mut calls = pending.into_iter().map(|window| self.keyed(&mut relation, window)).collect_vec();
        // The columns that most calls partition by go first in a sort, where it can serve the most.
        let uses = calls.iter().flat_map(|call| call.partition.clone()).counts();
        calls.iter_mut().for_each(|call| call.partition.sort_by_key(|id| Reverse(uses[id])));
        calls.sort_by_key(|call| Reverse(call.partition.len() + call.order.len()));

        let mut windows: Vec<Window> = Vec::new();
        for keyed in calls {
            let position = windows.iter().position(|window| keyed.is_served_by(&window.sort)).unwrap_or_else(|| {
                let sort = keyed.partition.iter().copied().map(SortKey::ascending).chain(keyed.order.clone()).collect();
                windows.push(Window { sort, calls: Vec::new(), pooled: false });
                windows.len() - 1
            });
            let (partition_keys, peer_keys) = (keyed.partition.len(), keyed.partition.len() + keyed.order.len());
            windows[position].calls.push((keyed.id, WindowCall { partition_keys, peer_keys, ..keyed.call }));
        }
        if windows.len() > MAX_SORTS {
            return Err(Error::invalid(format!("the window functions of one query need more than {MAX_SORTS} sorts")));
        }
        // Those that need all rows in one thread come last, so that the others stay parallel.
        windows.sort_by_key(|window| Reverse(window.shared_partition().count()));
        for mut window in windows {
            // `ROW_NUMBER() OVER ()` numbers the rows of a sorted derived table in that order.
            if window.sort.is_empty() && window.depends_on_ties() {
                window.sort.clone_from(&incoming_order);
            }
            relation = relation.under(LogicalOp::Window(window));
        }
        Ok(relation)
    }

    /// Leaves out the keys that order nothing: constants, and columns that come earlier.
    fn keyed(&mut self, relation: &mut Relation, PendingWindow { id, mut over, call }: PendingWindow) -> KeyedCall {
        let varies = |value: &Expr| !value.columns().is_empty() || value.is_volatile();
        over.partition.retain(varies);
        over.order.retain(|key| varies(&key.value));
        let partition = relation.materialize(&mut over.partition, &mut self.columns).into_iter().unique().collect_vec();
        let columns = relation.materialize(over.order.iter_mut().map(|key| &mut key.value), &mut self.columns);
        let order = (columns.into_iter().zip(over.order))
            .filter(|(column, _)| !partition.contains(column))
            .map(|(column, key)| SortKey { column, descending: key.descending, nulls_first: key.nulls_first })
            .unique_by(|key| key.column)
            .collect();
        KeyedCall { id, call, partition, order }
    }
}

/// The keys that the relation's rows are sorted by, if any.
fn order_of(relation: &Relation) -> Vec<SortKey> {
    match &relation.op {
        LogicalOp::Sort(keys) => keys.clone(),
        LogicalOp::Filter(_) | LogicalOp::Compute(_) | LogicalOp::Limit { .. } => order_of(&relation.inputs[0]),
        _ => Vec::new(),
    }
}
