//! GROUP BY.

use sqlparser::ast::{self, Spanned};
use sqlparser::tokenizer::Span;

use super::Binder;
use super::aggregate::add_call;
use super::grouping_sets::has_sets;
use super::scope::{Clause, Frame};
use crate::batch::ColumnId;
use crate::error::{Error, Result};
use crate::expr::Expr;
use crate::plan::logical::dependency;
use crate::plan::logical::relation::{LogicalOp, Relation};
use crate::plan::logical::terms::{self, ColumnSet};
use crate::plan::node::{AggregateCall, AggregateFunction};

impl Binder<'_> {
    pub(super) fn group_by(&mut self, group_by: &ast::GroupByExpr) -> Result<()> {
        let ast::GroupByExpr::Expressions(keys, modifiers) = group_by else {
            return Err(Error::unsupported("GROUP BY ALL"));
        };
        self.frame().clause = Clause::GroupBy;
        if has_sets(group_by) {
            return self.grouping_sets(keys, modifiers);
        }
        let is_empty = |key: &&ast::Expr| matches!(key, ast::Expr::Tuple(values) if values.is_empty());
        keys.iter().filter(|key| !is_empty(key)).try_for_each(|written| self.group_key(written).map(drop))
    }

    /// Adds a key to the frame unless it is there already, and returns its position.
    pub(super) fn group_key(&mut self, written: &ast::Expr) -> Result<usize> {
        // Expressions over a quotient read its hidden digits.
        let key = self.ordinal_or_expr(written)?.unrounded();
        let frame = self.frame();
        if terms::reads_any(&key, &frame.results_of_groups()) {
            return Err(Error::invalid(format!("can't group on '{written}', an aggregate")).at(written.span()));
        }
        let known = frame.keys.iter().position(|known| *known == key);
        frame.keys.extend(known.is_none().then_some(key));
        Ok(known.unwrap_or(frame.keys.len() - 1))
    }

    /// Gives each distinct key the column that an aggregate of the relation emits it as.
    pub(super) fn key_columns(&mut self, relation: &Relation, values: Vec<Expr>) -> Vec<(ColumnId, Expr)> {
        let own = relation.columns();
        let mut keys: Vec<(ColumnId, Expr)> = Vec::new();
        for value in values {
            let key = value.stored();
            if keys.iter().all(|(_, known)| *known != key) {
                keys.push((
                    key.as_column().filter(|id| own.contains(id)).unwrap_or_else(|| self.columns.add_for(&key)),
                    key,
                ));
            }
        }
        keys
    }

    /// Groups the rows. The expressions `above` it, and the subqueries left in the frame, then read the groups.
    pub(super) fn group(&mut self, relation: Relation, frame: &mut Frame, above: Vec<&mut Expr>) -> Result<Relation> {
        let mut calls = std::mem::take(&mut frame.calls);
        let mut read_below =
            terms::columns_of(frame.keys.iter().chain(calls.iter().flat_map(|(_, call)| call.expressions())));
        let mut below = Vec::new();
        for position in (0..frame.subqueries.len()).rev() {
            if !frame.subqueries[position].provided().is_disjoint(&read_below) {
                read_below.extend(frame.subqueries[position].read());
                below.insert(0, frame.subqueries.remove(position));
            }
        }
        let relation = self.join_subqueries(relation, below)?;
        let (relation, values, groupings) = self.expand(relation, frame)?;
        let mut keys = self.key_columns(&relation, values.clone());

        let mut above: Vec<&mut Expr> = above.into_iter().map(|expr| &mut *expr).collect();
        for subquery in &mut frame.subqueries {
            above.extend(&mut subquery.on);
            above.extend(subquery.relation.operators_mut().into_iter().flat_map(LogicalOp::expressions_mut));
        }
        // A key that is a truth value is emitted as a number.
        let mut grouped = Vec::new();
        for (written, value) in frame.keys.iter().zip(values.into_iter().map(Expr::stored)) {
            for (id, _) in
                keys.iter().filter(|(_, key)| *key == value && (!key.columns().is_empty() || key.is_volatile()))
            {
                grouped.push((written, self.columns.read(*id).cast(written.ty)?));
            }
        }
        let read_of = |part: &Expr| grouped.iter().find(|(key, _)| *key == part).map(|(_, read)| read.clone());
        for expr in &mut above {
            // A constant key of a ROLLUP stands only for a whole value, not for each use of that constant.
            match read_of(expr) {
                Some(read) => **expr = read,
                None => terms::replace(expr, &|part| read_of(part).filter(|_| part.as_literal().is_none())),
            }
            **expr = terms::inline(expr, &groupings);
        }

        let key_ids: ColumnSet = keys.iter().map(|(id, _)| *id).collect();
        let loose = &(&terms::columns_of(above.iter().map(|expr| &**expr)) & &relation.columns()) - &key_ids;
        if !loose.is_empty() {
            let determined = dependency::determined(&relation, key_ids);
            if let Some(ungrouped) = loose.difference(&determined).next() {
                return Err(not_grouped(frame, *ungrouped));
            }
        }
        if keys.is_empty() {
            // There is a row even for no input, which a key would take away.
            for id in loose {
                let call = AggregateCall::new(AggregateFunction::Min, Some(self.columns.read(id)), false);
                let only_value = [(id, add_call(&mut calls, call, &mut self.columns))];
                above.iter_mut().for_each(|expr| **expr = terms::inline(expr, &only_value));
            }
        } else {
            keys.extend(loose.into_iter().map(|id| (id, self.columns.read(id))));
        }
        Ok(relation.under(LogicalOp::Aggregate { keys, calls }))
    }
}

fn not_grouped(frame: &Frame, id: ColumnId) -> Error {
    let mut columns = frame.names.sources.iter().flat_map(|source| &source.columns);
    let name = columns.find(|column| column.value.columns().contains(&id)).map_or("", |column| &column.name);
    let span = frame.mentions.iter().find(|(mentioned, _)| *mentioned == id).map_or(Span::empty(), |(_, span)| *span);
    Error::invalid(format!(
        "column '{name}' is not in GROUP BY and may differ within a group; group by it or use MIN({name})"
    ))
    .at(span)
}
