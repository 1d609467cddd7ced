//! One SELECT block, and the WHERE clause that writes share with it.

use itertools::Itertools;
use sqlparser::ast::{self, BinaryOperator, SelectItem, Spanned};

use super::from::FromRows;
use super::grouping_sets::has_sets;
use super::names::{Named, Names};
use super::query::Selected;
use super::scope::Clause;
use super::subquery::{Test, comparison};
use super::window::PendingWindow;
use super::{Binder, is_keyword, last_part, refuse, without_brackets};
use crate::batch::ColumnId;
use crate::error::{Error, Result};
use crate::expr::{Comparator, Expr};
use crate::plan::logical::decorrelate::Subquery;
use crate::plan::logical::relation::{self, LogicalOp, Relation};
use crate::plan::logical::terms;
use pxtune_sql::Copied;

impl Binder<'_> {
    pub(super) fn select(&mut self, select: &ast::Select, order_by: &[ast::OrderByExpr]) -> Result<Selected> {
        let span = select.select_token.0.span;
        refuse_foreign_clauses(select)?;
        let number = self.block_numbers.get(&span.start).unwrap_or(&1);
        let block =
            self.open_block(format!("sel${number}"), &select.optimizer_hints).map_err(|error| error.at(span))?;
        let FromRows { mut relation, mut names } = self.tables(&select.from, block)?;
        if has_sets(&select.group_by) {
            relation = self.separate_names(relation, &mut names);
        }
        self.enter(names, Clause::Where);
        self.frame().named_windows = select.named_window.copied();
        let mut relation = self.where_clause(relation, select.selection.as_ref())?;
        self.frame().clause = Clause::Select;
        for item in &select.projection {
            self.select_item(item)?;
        }

        self.group_by(&select.group_by).map_err(|error| error.at(span))?;

        // HAVING and ORDER BY must see the same random value as the select list does.
        let mut volatile = Vec::new();
        let mut items = std::mem::take(&mut self.frame().items);
        for item in items.iter_mut().filter(|item| item.value.is_volatile()) {
            let value = item.value.clone().stored();
            let id = self.columns.add_for(&value);
            item.value = self.columns.read(id);
            volatile.push((id, value));
        }
        self.frame().items = items;
        self.frame().clause = Clause::Having;
        let mut having = select.having.as_ref().map(|having| self.expr(having)).transpose()?;
        let mut order = self.order(order_by)?;

        let mut frame = self.leave();
        let mut items = std::mem::take(&mut frame.items);
        let (mut late, mut windows) = (frame.window_results(), std::mem::take(&mut frame.windows));
        if having.as_ref().is_some_and(|having| terms::reads_any(having, &late)) {
            return Err(
                Error::invalid("HAVING cannot read a window function; select it in a derived table first").at(span)
            );
        }
        let is_grouped =
            !frame.keys.is_empty() || !frame.calls.is_empty() || !frame.groupings.is_empty() || frame.sets.is_some();
        if is_grouped {
            // A single row needs no order, whatever ORDER BY names.
            order.retain(|_| !frame.keys.is_empty() || frame.sets.is_some());
            let above = (items.iter_mut().map(|item| &mut item.value))
                .chain(volatile.iter_mut().map(|(_, value)| value))
                .chain(&mut having)
                .chain(windows.iter_mut().flat_map(PendingWindow::expressions_mut))
                .chain(order.iter_mut().map(|key| &mut key.value));
            relation = self.group(relation, &mut frame, above.collect()).map_err(|error| error.at(span))?;
        }
        // The others wait until the rows are sorted, so that `@n := @n + 1` numbers them in order.
        let mut read_early = terms::columns_of(having.iter().chain(order.iter().map(|key| &key.value)));
        read_early.extend(frame.subqueries.iter().flat_map(|subquery| subquery.read()));
        read_early
            .extend(windows.iter_mut().flat_map(PendingWindow::expressions_mut).flat_map(|value| value.columns()));
        let mut early = volatile.extract_if(.., |(id, _)| read_early.contains(id)).collect_vec();
        items.iter_mut().for_each(|item| item.value = terms::inline(&item.value, &volatile));

        // What reads a window function comes after the windows, and all else before them.
        let mut subqueries = frame.subqueries;
        let reads_late = |subquery: &mut Subquery| {
            let reads_late = !subquery.read().is_disjoint(&late);
            late.extend(subquery.provided().into_iter().filter(|_| reads_late));
            reads_late
        };
        let late_subqueries = subqueries.extract_if(.., reads_late).collect();
        let late_values = early.extract_if(.., |(_, value)| terms::reads_any(value, &late)).collect();
        let relation = self.join_subqueries(relation, subqueries)?.compute(early);
        let relation = relation.filter(having.map(terms::conjuncts).unwrap_or_default());
        let relation = self.add_windows(relation, windows).map_err(|error| error.at(span))?;
        let relation = self.join_subqueries(relation, late_subqueries)?.compute(late_values);

        let tables = if is_grouped { Names::default() } else { frame.names };
        let mut selected = Selected { relation, items, tables };
        if matches!(select.distinct, Some(ast::Distinct::Distinct)) {
            let before = selected.relation.columns();
            let keys = self.distinct(&mut selected);
            let lost = &before - &selected.relation.columns();
            for (key, written) in order.iter_mut().zip(order_by) {
                terms::outline(&mut key.value, &keys);
                if terms::reads_any(&key.value, &lost) {
                    let message = format!("ORDER BY {} is not in the select list, as DISTINCT requires", written.expr);
                    return Err(Error::invalid(message).at(written.span()));
                }
            }
        }
        if !order.is_empty() {
            // Worked out before the sort, values are left to the workers and not to the coordinator. A quotient waits,
            // since its hidden digits might overflow where the printed ones do not.
            let listed = selected.items.iter_mut().map(|item| &mut item.value);
            let listed = listed.filter(|value| !value.is_volatile() && !value.has_hidden_digits());
            let keys = order.iter_mut().map(|key| &mut key.value).filter(|value| !value.columns().is_empty());
            selected.relation.hold(listed.chain(keys), &mut self.columns);
        }
        selected.relation = self.sort(selected.relation, order);
        Ok(selected)
    }

    fn select_item(&mut self, item: &SelectItem) -> Result<()> {
        let added = match item {
            SelectItem::UnnamedExpr(expr) => vec![Named { value: self.expr(expr)?, name: heading(expr) }],
            SelectItem::ExprWithAlias { expr, alias } => {
                vec![Named { value: self.expr(expr)?, name: alias.value.clone() }]
            }
            SelectItem::Wildcard(options) if is_plain(options) => {
                let columns = self.frame().names.unqualified.clone();
                if columns.is_empty() {
                    return Err(Error::invalid("no tables used: * has no columns").at(options.wildcard_token.0.span));
                }
                columns
            }
            SelectItem::QualifiedWildcard(ast::SelectItemQualifiedWildcardKind::ObjectName(name), options)
                if is_plain(options) =>
            {
                let table = last_part(name)?;
                let source = self.frame().names.source(&table.value).filter(|source| !source.columns.is_empty());
                let unknown = || Error::invalid(format!("unknown table '{}'", table.value)).at(table.span);
                source.ok_or_else(unknown)?.columns.clone()
            }
            _ => return Err(Error::unsupported(format!("{item} in a select list")).at(item.span())),
        };
        self.frame().items.extend(added);
        Ok(())
    }

    pub(super) fn where_clause(&mut self, relation: Relation, condition: Option<&ast::Expr>) -> Result<Relation> {
        match condition {
            Some(condition) => self.filter(relation, condition),
            None => Ok(relation),
        }
    }

    /// Applies the terms without subqueries first, so that those with them are evaluated for fewer rows.
    pub(super) fn filter(&mut self, relation: Relation, condition: &ast::Expr) -> Result<Relation> {
        let (mut plain, mut with_subqueries, mut limits) = (Vec::new(), Vec::new(), Vec::new());
        let mut pending = vec![condition];
        while let Some(term) = pending.pop().map(without_brackets) {
            if let ast::Expr::BinaryOp { left, op: BinaryOperator::And, right } = term {
                pending.extend([&**right, &**left]);
            } else if let Some(limit) = self.rownum_limit(term)? {
                limits.push(limit);
            } else {
                let bound = match Test::of(term) {
                    Some(test) => self.test(test, true)?,
                    None => self.expr(term)?,
                };
                match std::mem::take(&mut self.frame().subqueries) {
                    subqueries if subqueries.is_empty() => plain.extend(terms::conjuncts(bound)),
                    subqueries => with_subqueries.push((subqueries, terms::conjuncts(bound))),
                }
            }
        }
        relation::check_joined(with_subqueries.iter().map(|(subqueries, _)| subqueries.len()).sum())?;
        let mut relation = relation.filter(plain);
        for (subqueries, terms) in with_subqueries {
            relation = self.join_subqueries(relation, subqueries)?.filter(terms);
        }
        Ok(match limits.into_iter().min() {
            Some(limit) => relation.under(LogicalOp::Limit { skip: 0, fetch: Some(limit) }),
            None => relation,
        })
    }

    /// How many rows Oracle's `ROWNUM <= n`, `ROWNUM < n` or `ROWNUM = n` lets through.
    fn rownum_limit(&mut self, term: &ast::Expr) -> Result<Option<u64>> {
        let ast::Expr::BinaryOp { left, op, right } = term else { return Ok(None) };
        let (comparison, count) = match comparison(op) {
            Some(comparison) if is_keyword(left, "rownum") => (comparison, right),
            Some(comparison) if is_keyword(right, "rownum") => (terms::mirrored(comparison), left),
            _ => return Ok(None),
        };
        let frame = self.frame();
        let is_column = frame.names.unqualified.iter().map(|it| it.name.to_lowercase()).contains("rownum");
        if is_column || frame.clause != Clause::Where {
            return Ok(None);
        }
        Ok(match comparison {
            Comparator::LessOrEqual => Some(self.row_count(count)?),
            Comparator::Less => Some(self.row_count(count)?.saturating_sub(1)),
            // A row is numbered only once it passes, so no second row ever does.
            Comparator::Equal => Some(u64::from(self.row_count(count)? == 1)),
            _ => None,
        })
    }

    /// Removes duplicate rows, and returns the columns that now stand for the select list's values.
    pub(super) fn distinct(&mut self, selected: &mut Selected) -> Vec<(ColumnId, Expr)> {
        let keys = self.key_columns(&selected.relation, selected.values().into_iter().map(Expr::unrounded).collect());
        for item in &mut selected.items {
            let value = item.value.clone().unrounded().stored();
            let read = keys.iter().find(|(_, key)| *key == value).map_or(value, |(id, _)| self.columns.read(*id));
            item.value = read.shown_with_scale(item.value.ty.scale());
        }
        selected.relation =
            selected.relation.take().under(LogicalOp::Aggregate { keys: keys.clone(), calls: Vec::new() });
        selected.tables = Names::default();
        keys
    }
}

fn refuse_foreign_clauses(select: &ast::Select) -> Result<()> {
    let clauses = [
        (matches!(select.distinct, Some(ast::Distinct::On(_))), "DISTINCT ON"),
        (select.select_modifiers.as_ref().is_some_and(|it| it.sql_calc_found_rows), "SQL_CALC_FOUND_ROWS"),
        (select.top.is_some(), "TOP"),
        (select.exclude.is_some(), "EXCLUDE"),
        (select.into.is_some(), "SELECT ... INTO"),
        (!select.lateral_views.is_empty(), "LATERAL VIEW"),
        (select.prewhere.is_some(), "PREWHERE"),
        (!select.connect_by.is_empty(), "CONNECT BY"),
        (!select.cluster_by.is_empty(), "CLUSTER BY"),
        (!select.distribute_by.is_empty(), "DISTRIBUTE BY"),
        (!select.sort_by.is_empty(), "SORT BY"),
        (select.qualify.is_some(), "QUALIFY"),
        (select.value_table_mode.is_some(), "SELECT AS"),
        (select.projection.is_empty(), "an empty select list"),
    ];
    refuse(&clauses, || select.select_token.0.span)
}

fn is_plain(options: &ast::WildcardAdditionalOptions) -> bool {
    // EXCEPT, REPLACE and their kin are all that it can print.
    options.to_string().is_empty()
}

fn heading(expr: &ast::Expr) -> String {
    match without_brackets(expr) {
        ast::Expr::Identifier(name) => name.value.clone(),
        ast::Expr::CompoundIdentifier(parts) if !parts[0].value.starts_with('@') => {
            parts[parts.len() - 1].value.clone()
        }
        ast::Expr::Value(literal) => literal.value.clone().into_string().unwrap_or_else(|| literal.to_string()),
        _ => expr.to_string(),
    }
}
