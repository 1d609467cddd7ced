//! A whole query: WITH, set operations, ORDER BY and LIMIT.

use std::rc::Rc;

use itertools::{Itertools, izip};
use sqlparser::ast::{self, Ident, SetExpr, SetOperator, SetQuantifier, Spanned};

use super::from::rename_columns;
use super::names::{self, Named, Names, same_name};
use super::scope::Clause;
use super::{Binder, refuse, without_brackets};

use crate::error::{Error, Result};
use crate::expr::bind::constant;
use crate::expr::{Comparator, Expr};
use crate::plan::logical::relation::{self, LogicalJoin, LogicalOp, Relation};
use crate::plan::logical::terms;
use crate::plan::node::{OrderKey, SortKey};
use crate::types::{SqlType, Value};
use pxtune_sql::Copied;
use pxtune_sql::reads_table;

/// How deep queries may nest, through WITH too. MySQL's limit is 63.
const MAX_DEPTH: usize = 64;

/// A query's rows, and its select list as expressions over them.
pub struct Selected {
    pub relation: Relation,
    pub items: Vec<Named>,
    /// The columns of its tables, where each row still stands for one row of those.
    pub tables: Names,
}

impl Selected {
    pub fn values(&self) -> Vec<Expr> {
        self.items.iter().map(|item| item.value.clone()).collect()
    }
}

/// A WITH query, which is bound anew for each use.
pub struct NamedQuery {
    definition: Rc<ast::Cte>,
    /// How many frames were in sight where it was declared.
    frames: usize,
    recursive: bool,
    used: bool,
}

impl Binder<'_> {
    pub(super) fn query(&mut self, query: &ast::Query) -> Result<Selected> {
        let clauses = [
            (query.for_clause.is_some(), "FOR XML, JSON or BROWSE"),
            (query.settings.is_some() || query.format_clause.is_some(), "SETTINGS or FORMAT"),
            (!query.pipe_operators.is_empty(), "a pipe operator"),
        ];
        refuse(&clauses, || query.span())?;
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Error::invalid(format!("queries are nested more than {MAX_DEPTH} deep")).at(start(query)));
        }
        let declared = self.named_queries.len();
        self.declare(query.with.as_ref())?;
        let order_by = match &query.order_by {
            None => &[][..],
            Some(ast::OrderBy { kind: ast::OrderByKind::Expressions(list), interpolate: None }) => list,
            Some(other) => return Err(Error::unsupported(other.to_string()).at(start(query))),
        };
        let mut selected = match &*query.body {
            SetExpr::Select(select) => self.select(select, order_by)?,
            body => {
                let selected = self.set_expression(body)?;
                self.order_result(selected, order_by)?
            }
        };
        selected.relation = self.limit(selected.relation, query)?;
        self.named_queries.truncate(declared);
        self.depth -= 1;
        Ok(selected)
    }

    pub(super) fn declare(&mut self, with: Option<&ast::With>) -> Result<()> {
        let Some(with) = with else { return Ok(()) };
        let names = with.cte_tables.iter().map(|definition| &definition.alias.name);
        if let Some(twice) = names.duplicates_by(|name| name.value.to_lowercase()).next() {
            return Err(Error::invalid(format!("not unique table/alias: '{}'", twice.value)).at(twice.span));
        }
        self.named_queries.extend(with.cte_tables.iter().map(|definition| NamedQuery {
            definition: Rc::new(definition.copied()),
            frames: self.frames.len(),
            recursive: with.recursive,
            used: false,
        }));
        Ok(())
    }

    /// Binds the WITH query of this name, if there is one, with only what was in sight where it was declared.
    pub(super) fn named_query(&mut self, name: &Ident) -> Result<Option<Selected>> {
        let is_named = |named: &NamedQuery| same_name(&named.definition.alias.name.value, &name.value);
        let Some(position) = self.named_queries.iter().rposition(is_named) else { return Ok(None) };
        let mut later = self.named_queries.split_off(position);
        let named = &mut later[0];
        let reads_itself = named.recursive
            && reads_table(
                &named.definition.query,
                |table| matches!(&table.0[..], [only] if only.as_ident().is_some_and(|it| same_name(&it.value, &name.value))),
            );
        refuse(&[(reads_itself, "a recursive WITH query")], || named.definition.alias.name.span)?;
        let inner_frames = self.frames.split_off(named.frames);
        let mut selected = self.query(&named.definition.query)?;
        rename_columns(&mut selected.items, &named.definition.alias)?;
        let differs = named.used
            && (selected.relation.is_volatile() || selected.items.iter().any(|item| item.value.is_volatile()));
        refuse(&[(differs, "a second use of a WITH query that has random values")], || name.span)?;
        named.used = true;
        self.frames.extend(inner_frames);
        self.named_queries.extend(later);
        Ok(Some(selected))
    }

    fn set_expression(&mut self, body: &SetExpr) -> Result<Selected> {
        let (first, steps) = as_written(body);
        let mut branches = vec![match first {
            SetExpr::Select(select) => self.select(select, &[])?,
            SetExpr::Query(query) => self.query(query)?,
            SetExpr::Values(_) => return Err(Error::unsupported("VALUES as a query").at(first.span())),
            _ => return Err(Error::unsupported("a write or TABLE inside a query").at(first.span())),
        }];
        // A UNION removes the duplicates of all the branches before it, so a run of them needs one pass.
        let (mut distinct_branches, mut passes) = (0, 0);
        for (op, quantifier, right) in steps {
            let all = *quantifier == SetQuantifier::All;
            let plain = matches!(quantifier, SetQuantifier::Distinct | SetQuantifier::None);
            if !(plain || (all && *op == SetOperator::Union)) {
                return Err(Error::unsupported(format!("{op} {quantifier}")).at(right.span()));
            }
            let selected = self.set_expression(right)?;
            if selected.items.len() != branches[0].items.len() {
                let message = format!("the queries of {op} have a different number of columns");
                return Err(Error::invalid(message).at(right.span()));
            }
            if *op == SetOperator::Union {
                branches.push(selected);
                distinct_branches = if all { distinct_branches } else { branches.len() };
            } else {
                passes += 1;
                relation::check_joined(passes)?;
                let left = self.union(branches, std::mem::take(&mut distinct_branches))?;
                let kind = if *op == SetOperator::Intersect { LogicalJoin::Semi } else { LogicalJoin::Anti };
                branches = vec![self.compare_sets(left, kind, selected)?];
            }
        }
        self.union(branches, distinct_branches)
    }

    /// The rows of all branches; those of the first `distinct` branches appear once.
    fn union(&mut self, mut branches: Vec<Selected>, distinct: usize) -> Result<Selected> {
        if distinct > 0 {
            let mut merged = self.union_all(branches.drain(..distinct).collect())?;
            self.distinct(&mut merged);
            branches.insert(0, merged);
        }
        self.union_all(branches)
    }

    pub(super) fn union_all(&mut self, mut branches: Vec<Selected>) -> Result<Selected> {
        if branches.len() == 1 {
            return Ok(branches.remove(0));
        }
        let scales = unify_types(&mut branches)?;
        let columns = branches[0].items.iter().map(|item| self.columns.add(item.value.ty)).collect_vec();
        let items = izip!(&branches[0].items, &columns, scales)
            .map(|(item, id, scale)| Named {
                name: item.name.clone(),
                value: self.columns.read(*id).shown_with_scale(scale),
            })
            .collect();
        let separate = |branch: Selected| {
            let values = branch.values();
            self.separate_columns(branch.relation, values)
        };
        let (inputs, branches) = branches.into_iter().map(separate).unzip();
        Ok(Selected {
            relation: Relation::new(LogicalOp::Union { columns, branches }, inputs),
            items,
            tables: Names::default(),
        })
    }

    /// INTERSECT and EXCEPT, for which two NULLs are the same.
    fn compare_sets(&mut self, left: Selected, kind: LogicalJoin, right: Selected) -> Result<Selected> {
        let mut sides = [left, right];
        let scales = unify_types(&mut sides)?;
        for side in &mut sides {
            side.relation.hold(side.items.iter_mut().map(|item| &mut item.value), &mut self.columns);
        }
        let [mut left, right] = sides;
        let pairs = left.values().into_iter().zip(right.values());
        let on = pairs.map(|(ours, theirs)| terms::compare(ours, Comparator::NullSafeEqual, theirs)).try_collect()?;
        left.relation = left.relation.join(kind, right.relation, on);
        self.distinct(&mut left);
        for (item, scale) in left.items.iter_mut().zip(scales) {
            item.value = item.value.clone().shown_with_scale(scale);
        }
        Ok(left)
    }

    /// ORDER BY after a set operation or brackets, which sees only the result's columns.
    fn order_result(&mut self, mut selected: Selected, order_by: &[ast::OrderByExpr]) -> Result<Selected> {
        if order_by.is_empty() {
            return Ok(selected);
        }
        selected.relation.hold(selected.items.iter_mut().map(|item| &mut item.value), &mut self.columns);
        self.enter(Names::default(), Clause::OrderBy);
        self.frame().items = selected.items;
        let relation = self.order_rows(selected.relation, order_by)?;
        Ok(Selected { relation, items: self.leave().items, tables: selected.tables })
    }

    /// An ORDER BY over rows that are not grouped.
    pub(super) fn order_rows(&mut self, relation: Relation, order_by: &[ast::OrderByExpr]) -> Result<Relation> {
        let order = self.order(order_by)?;
        if !self.frame().calls.is_empty() {
            return Err(Error::invalid("invalid use of a group function in the ORDER BY clause").at(order_by[0].span()));
        }
        refuse(&[(!self.frame().windows.is_empty(), "a window function in this ORDER BY")], || order_by[0].span())?;
        let relation = self.join_pending(relation)?;
        Ok(self.sort(relation, order))
    }

    pub(super) fn order(&mut self, order_by: &[ast::OrderByExpr]) -> Result<Vec<OrderKey>> {
        self.frame().clause = Clause::OrderBy;
        let order = |key: &ast::OrderByExpr| {
            let aliased = match without_brackets(&key.expr) {
                ast::Expr::Identifier(name) => names::find(&self.frame().items, name, Clause::OrderBy.name())?.cloned(),
                _ => None,
            };
            order_key(aliased.map_or_else(|| self.ordinal_or_expr(&key.expr), Ok)?, key)
        };
        order_by.iter().map(order).collect()
    }

    /// A key of GROUP BY or ORDER BY, where a whole number is a position in the select list.
    pub(super) fn ordinal_or_expr(&mut self, key: &ast::Expr) -> Result<Expr> {
        if let ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, _), span }) = key
            && let Ok(ordinal) = digits.parse::<usize>()
        {
            let frame = self.frame();
            let item = ordinal.checked_sub(1).and_then(|position| frame.items.get(position));
            let unknown = || names::unknown_column(&[Ident::with_span(*span, digits)], frame.clause.name());
            return item.map(|item| item.value.clone()).ok_or_else(unknown);
        }
        self.expr(key)
    }

    pub(super) fn sort(&mut self, mut relation: Relation, mut order: Vec<OrderKey>) -> Relation {
        order.retain(|key| !key.value.columns().is_empty() || key.value.is_volatile());
        if order.is_empty() {
            return relation;
        }
        let ids = relation.hold(order.iter_mut().map(|key| &mut key.value), &mut self.columns);
        let key =
            |(column, key): (_, OrderKey)| SortKey { column, descending: key.descending, nulls_first: key.nulls_first };
        relation.under(LogicalOp::Sort(ids.into_iter().zip(order).map(key).unique_by(|key| key.column).collect()))
    }

    fn limit(&self, relation: Relation, query: &ast::Query) -> Result<Relation> {
        let (skip, limit) = match &query.limit_clause {
            None => (None, None),
            Some(ast::LimitClause::OffsetCommaLimit { offset, limit }) => (Some(offset), Some(limit)),
            Some(ast::LimitClause::LimitOffset { limit, offset, limit_by }) => {
                refuse(&[(!limit_by.is_empty(), "LIMIT BY")], || limit_by[0].span())?;
                (offset.as_ref().map(|offset| &offset.value), limit.as_ref())
            }
        };
        let skip = skip.map_or(Ok(0), |skip| self.row_count(skip))?;
        let mut fetch = limit.map(|limit| self.row_count(limit)).transpose()?;
        if let Some(first) = &query.fetch {
            let clauses = [
                (first.with_ties, "FETCH ... WITH TIES"),
                (first.percent, "FETCH ... PERCENT"),
                (fetch.is_some(), "LIMIT together with FETCH"),
            ];
            refuse(&clauses, || first.quantity.as_ref().map_or_else(|| start(query), Spanned::span))?;
            fetch = Some(first.quantity.as_ref().map_or(Ok(1), |quantity| self.row_count(quantity))?);
        }
        Ok(if skip == 0 && fetch.is_none() { relation } else { relation.under(LogicalOp::Limit { skip, fetch }) })
    }

    pub(super) fn row_count(&self, count: &ast::Expr) -> Result<u64> {
        let whole = match constant(count, self.environment)? {
            Value::Int(count) => u64::try_from(count).ok(),
            Value::Decimal { units, scale: 0 } => u64::try_from(units).ok(),
            _ => None,
        };
        whole.ok_or_else(|| Error::invalid(format!("{count} is not a number of rows")).at(count.span()))
    }
}

/// The value with the direction that is written after it.
pub fn order_key(value: Expr, written: &ast::OrderByExpr) -> Result<OrderKey> {
    let by_operator = matches!(written.options.sort, Some(ast::OrderBySort::Using(_)));
    refuse(&[(by_operator, "ORDER BY ... USING"), (written.with_fill.is_some(), "WITH FILL")], || written.span())?;
    let descending = matches!(written.options.sort, Some(ast::OrderBySort::Desc));
    Ok(OrderKey { value, descending, nulls_first: written.options.nulls_first.unwrap_or(!descending) })
}

/// Where a query begins, without the walk over all of it that its whole span takes.
pub fn start(query: &ast::Query) -> sqlparser::tokenizer::Span {
    let mut body = &*query.body;
    loop {
        body = match body {
            SetExpr::Select(select) => return select.select_token.0.span,
            SetExpr::SetOperation { left, .. } => left,
            SetExpr::Query(query) => &query.body,
            _ => return body.span(),
        };
    }
}

/// A chain's first query, and each operator with the query after it. OceanBase applies them from left to right, whereas
/// MySQL and the parser do INTERSECT first. A chain may be long, so it is not recursed into.
fn as_written(chain: &SetExpr) -> (&SetExpr, Vec<(&SetOperator, &SetQuantifier, &SetExpr)>) {
    let (mut first, mut steps, mut pending) = (chain, Vec::new(), vec![(None, chain)]);
    while let Some((before, part)) = pending.pop() {
        match (part, before) {
            (SetExpr::SetOperation { left, op, set_quantifier, right }, _) => {
                pending.extend([(Some((op, set_quantifier)), &**right), (before, &**left)]);
            }
            (_, Some((op, quantifier))) => steps.push((op, quantifier, part)),
            (_, None) => first = part,
        }
    }
    (first, steps)
}

/// Gives each column one type in all branches, which holds a quotient's hidden digits too. Returns the scales to print.
fn unify_types(branches: &mut [Selected]) -> Result<Vec<u8>> {
    let width = branches[0].items.len();
    let common = |values: &[&mut Expr]| values.iter().map(|value| value.ty).try_fold(SqlType::Null, Expr::common_type);
    let unify = |position: usize| {
        let mut values = branches.iter_mut().map(|branch| &mut branch.items[position].value).collect_vec();
        let shown = common(&values)?;
        if shown.is_numeric() {
            values.iter_mut().for_each(|value| **value = value.clone().unrounded());
        }
        let ty = common(&values)?;
        for value in values {
            *value = value.clone().cast(ty)?;
        }
        Ok(shown.scale())
    };
    (0..width).map(unify).collect()
}
