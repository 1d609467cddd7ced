//! Subqueries in expressions: each becomes one or two joins, and an expression over their columns.

use sqlparser::ast::{self, BinaryOperator};
use sqlparser::tokenizer::Span;

use super::aggregate::add_call;
use super::query::start;
use super::{Binder, without_brackets};
use crate::batch::ColumnId;
use crate::error::{Error, Result};
use crate::expr::{Comparator, Expr, bind};
use crate::plan::logical::decorrelate::Subquery;
use crate::plan::logical::relation::{LogicalJoin, LogicalOp, Relation};
use crate::plan::logical::terms::{self, all, any, compare, integer, is_null, not, null};
use crate::plan::node::{AggregateCall, AggregateFunction, SortKey};
use crate::types::SqlType;

/// The value before IN or ANY is copied, so without a bound nesting them would double it at each level.
const MAX_COMPARED_TERMS: usize = 10_000;

/// `[NOT] EXISTS (query)` or `[NOT] (left comparison ANY (query))`, which IN and ALL are forms of.
pub struct Test<'e> {
    compared: Option<(&'e ast::Expr, Comparator)>,
    query: &'e ast::Query,
    negated: bool,
}

impl<'e> Test<'e> {
    pub fn of(mut expr: &'e ast::Expr) -> Option<Self> {
        let mut inverted = false;
        while let ast::Expr::UnaryOp { op: ast::UnaryOperator::Not, expr: inner } = expr {
            (expr, inverted) = (without_brackets(inner), !inverted);
        }
        let query_of = |right: &'e ast::Expr| match without_brackets(right) {
            ast::Expr::Subquery(query) => Some(&**query),
            _ => None,
        };
        let (compared, query, negated) = match expr {
            ast::Expr::Exists { subquery, negated } => (None, &**subquery, *negated),
            ast::Expr::In { expr, target: ast::InTarget::Subquery(query), negated, .. } => {
                (Some((&**expr, Comparator::Equal)), &**query, *negated)
            }
            ast::Expr::AnyOp { left, compare_op, right, .. } => {
                (Some((&**left, comparison(compare_op)?)), query_of(right)?, false)
            }
            ast::Expr::AllOp { left, compare_op, right } => {
                (Some((&**left, opposite(comparison(compare_op)?))), query_of(right)?, true)
            }
            _ => return None,
        };
        Some(Self { compared, query, negated: negated != inverted })
    }
}

/// One of the six comparisons that give NULL for NULL.
pub fn comparison(operator: &BinaryOperator) -> Option<Comparator> {
    bind::comparison(operator).filter(|comparison| *comparison != Comparator::NullSafeEqual)
}

fn opposite(comparison: Comparator) -> Comparator {
    match comparison {
        Comparator::Equal | Comparator::NullSafeEqual => Comparator::NotEqual,
        Comparator::NotEqual => Comparator::Equal,
        Comparator::Less => Comparator::GreaterOrEqual,
        Comparator::LessOrEqual => Comparator::Greater,
        Comparator::Greater => Comparator::LessOrEqual,
        Comparator::GreaterOrEqual => Comparator::Less,
    }
}

/// A bound subquery and its select list.
struct SubqueryRows {
    relation: Relation,
    values: Vec<Expr>,
    span: Span,
}

type Calls = Vec<(ColumnId, AggregateCall)>;

impl Binder<'_> {
    fn subquery(&mut self, query: &ast::Query, width: Option<usize>) -> Result<SubqueryRows> {
        let (selected, span) = (self.query(query)?, start(query));
        let values = selected.values();
        if let Some(width) = width.filter(|width| *width != values.len()) {
            let message =
                format!("the subquery has {} columns, where the operand should contain {width}", values.len());
            return Err(Error::invalid(message).at(span));
        }
        Ok(SubqueryRows { relation: selected.relation, values, span })
    }

    fn copy(&mut self, rows: &SubqueryRows) -> Result<SubqueryRows> {
        let (relation, renaming) = rows.relation.duplicate(&mut self.columns)?;
        let mut values = rows.values.clone();
        values.iter_mut().for_each(|value| terms::rename(value, &renaming));
        Ok(SubqueryRows { relation, values, span: rows.span })
    }

    fn defer(&mut self, kind: LogicalJoin, rows: SubqueryRows, on: Vec<Expr>) {
        self.frame().subqueries.push(Subquery { kind, relation: rows.relation, on, span: rows.span });
    }

    fn defer_total(&mut self, rows: SubqueryRows, calls: Calls) {
        let relation = rows.relation.under(LogicalOp::Aggregate { keys: Vec::new(), calls });
        self.defer(LogicalJoin::Inner, SubqueryRows { relation, ..rows }, Vec::new());
    }

    fn call(&mut self, calls: &mut Calls, function: AggregateFunction, argument: Option<&Expr>) -> Expr {
        let scale = argument.map_or(0, |argument| argument.ty.scale());
        let argument = argument.map(|argument| argument.clone().unrounded().stored());
        add_call(calls, AggregateCall::new(function, argument, false), &mut self.columns).shown_with_scale(scale)
    }

    /// Whether the rows that `calls` aggregate are not none, and whether `value` is NULL in any of them.
    fn presence(&mut self, calls: &mut Calls, value: &Expr) -> Result<(Expr, Expr)> {
        let rows = self.call(calls, AggregateFunction::Count, None);
        let values = self.call(calls, AggregateFunction::Count, Some(value));
        Ok((compare(rows.clone(), Comparator::Greater, integer(0))?, compare(rows, Comparator::Greater, values)?))
    }

    /// The values of a subquery's only row, or NULLs where it has none.
    pub(super) fn row_subquery(&mut self, query: &ast::Query, width: usize) -> Result<Vec<Expr>> {
        let mut rows = self.subquery(query, Some(width))?;
        if has_one_source_row(&rows.relation) {
            return self.lone_row(rows);
        }
        let own: terms::ColumnSet = rows.relation.operators().into_iter().flat_map(LogicalOp::defined).collect();
        if matches!(rows.relation.op, LogicalOp::Limit { skip: 0, fetch: Some(1) })
            && !rows.relation.read().is_subset(&own)
        {
            return self.first_row(rows);
        }
        let (mut values, own) = (std::mem::take(&mut rows.values), rows.relation.columns());
        let mut present = [integer(1)];
        for value in values.iter_mut().filter(|value| !terms::follows_null(value, &own)) {
            rows.relation.hold(&mut present, &mut self.columns);
            *value = terms::only_when(not(is_null(present[0].clone())?)?, value.clone())?;
        }
        self.columns.pad(&rows.relation.columns());
        self.defer(LogicalJoin::Single, rows, Vec::new());
        Ok(values)
    }

    /// `(a, b) = (SELECT ...)`, or the same with `<>`.
    pub(super) fn compare_row(&mut self, row: &[ast::Expr], op: &BinaryOperator, query: &ast::Query) -> Result<Expr> {
        if !matches!(op, BinaryOperator::Eq | BinaryOperator::NotEq) {
            return Err(Error::unsupported(format!("{op} between a row and a subquery")).at(start(query)));
        }
        let pairs = row.iter().zip(self.row_subquery(query, row.len())?);
        let equal = all(pairs
            .map(|(ours, theirs)| compare(self.expr(ours)?, Comparator::Equal, theirs))
            .collect::<Result<_>>()?)?;
        if *op == BinaryOperator::Eq { Ok(equal) } else { not(equal) }
    }

    /// Moves all that stands above a subquery's one source row into its values.
    fn lone_row(&mut self, mut rows: SubqueryRows) -> Result<Vec<Expr>> {
        while !rows.relation.is_total() && !rows.relation.is_unit() {
            for value in &mut rows.values {
                match &rows.relation.op {
                    LogicalOp::Compute(computed) => *value = terms::inline(value, computed),
                    LogicalOp::Filter(having) => *value = terms::only_when(all(having.clone())?, value.clone())?,
                    _ => {}
                }
            }
            rows.relation = rows.relation.into_input();
        }
        let values = std::mem::take(&mut rows.values);
        if rows.relation.is_total() {
            self.defer(LogicalJoin::Inner, rows, Vec::new());
        }
        Ok(values)
    }

    /// A correlated `ORDER BY ... LIMIT 1`: keeps the rows with the best value of each key in turn, then takes one.
    fn first_row(&mut self, mut rows: SubqueryRows) -> Result<Vec<Expr>> {
        rows.relation = rows.relation.into_input();
        let mut keys = take_order(&mut rows.relation);
        // Several values must come from one row, so all but the last break ties.
        let ids = rows.relation.hold(&mut rows.values, &mut self.columns);
        keys.extend(ids.into_iter().skip(1).map(SortKey::ascending));
        if !keys.is_empty() && rows.relation.is_volatile() {
            return Err(Error::unsupported("a random or assigned value in a correlated LIMIT 1").at(rows.span));
        }
        for key in keys {
            let (copy, renaming) = rows.relation.duplicate(&mut self.columns)?;
            let (mut calls, copied) = (Calls::new(), self.columns.read(renaming[&key.column]));
            let extreme = if key.descending { AggregateFunction::Max } else { AggregateFunction::Min };
            let mut best = self.call(&mut calls, extreme, Some(&copied));
            if key.nulls_first && !self.columns.never_null(&copied) {
                best = terms::only_when(not(self.presence(&mut calls, &copied)?.1)?, best)?;
            }
            let on = compare(self.columns.read(key.column), Comparator::NullSafeEqual, best)?;
            let total = copy.under(LogicalOp::Aggregate { keys: Vec::new(), calls });
            rows.relation = rows.relation.join(LogicalJoin::Inner, total, vec![on]);
        }
        let mut calls = Calls::new();
        let values =
            rows.values.iter().map(|value| self.call(&mut calls, AggregateFunction::Min, Some(value))).collect();
        self.defer_total(rows, calls);
        Ok(values)
    }

    /// The truth of a test. Where it is a `whole_term` of a filter, its join may drop rows, and this is what is left
    /// to check.
    pub(super) fn test(&mut self, test: Test, whole_term: bool) -> Result<Expr> {
        let Test { compared, query, negated } = test;
        let dropping = whole_term.then_some(if negated { LogicalJoin::Anti } else { LogicalJoin::Semi });
        let found = match compared {
            None => {
                let mut rows = self.subquery(query, None)?;
                while keeps_a_row(&rows.relation.op) {
                    rows.relation = rows.relation.into_input();
                }
                self.matched(rows, Vec::new(), dropping)?
            }
            Some((left, comparison)) => {
                let mut left: Vec<Expr> = match without_brackets(left) {
                    ast::Expr::Tuple(items) => items.iter().map(|item| self.expr(item)).collect::<Result<_>>()?,
                    single => vec![self.expr(single)?],
                };
                let rows = self.subquery(query, Some(left.len()))?;
                if left.iter().any(|value| value.nodes().nth(MAX_COMPARED_TERMS).is_some()) {
                    let what = format!("comparing a value of more than {MAX_COMPARED_TERMS} terms with a subquery");
                    return Err(Error::unsupported(what).at(rows.span));
                }
                match comparison {
                    Comparator::Equal => self.equals_any(left, rows, dropping)?,
                    _ if left.len() == 1 => self.compares_with_any(left.remove(0), comparison, rows)?,
                    _ => return Err(Error::unsupported("ANY or ALL with a row of values").at(rows.span)),
                }
            }
        };
        if negated { not(found) } else { Ok(found) }
    }

    /// Whether an outer row has a match. That is a constant where a `dropping` join has left only one kind of row.
    fn matched(&mut self, rows: SubqueryRows, on: Vec<Expr>, dropping: Option<LogicalJoin>) -> Result<Expr> {
        if let Some(kind) = dropping {
            self.defer(kind, rows, on);
            return Ok(terms::truth(kind == LogicalJoin::Semi));
        }
        let mark = self.columns.add(SqlType::Int);
        self.defer(LogicalJoin::Mark(mark), rows, on);
        compare(self.columns.read(mark), Comparator::Equal, integer(1))
    }

    /// IN: true with a match, else NULL if a NULL on either side leaves room for one, else false.
    fn equals_any(&mut self, left: Vec<Expr>, rows: SubqueryRows, dropping: Option<LogicalJoin>) -> Result<Expr> {
        let equalities = |rows: &SubqueryRows| -> Result<Vec<Expr>> {
            let pairs = left.iter().cloned().zip(rows.values.iter().cloned());
            pairs.map(|(ours, theirs)| compare(ours, Comparator::Equal, theirs)).collect()
        };
        let on = equalities(&rows)?;
        let certain: Vec<_> = left
            .iter()
            .zip(&rows.values)
            .map(|(a, b)| self.columns.never_null(a) && self.columns.never_null(b))
            .collect();
        if dropping == Some(LogicalJoin::Semi) || !certain.contains(&false) {
            return self.matched(rows, on, dropping);
        }
        let copy = self.copy(&rows)?;
        let possible = if let [value] = &left[..] {
            let mut calls = Calls::new();
            let (has_rows, has_null) = self.presence(&mut calls, &copy.values[0])?;
            self.defer_total(copy, calls);
            all(vec![has_rows, any(vec![is_null(value.clone())?, has_null])?])?
        } else {
            let not_false =
                |(term, certain): (Expr, bool)| if certain { Ok(term) } else { terms::not_true(not(term)?) };
            let on = equalities(&copy)?.into_iter().zip(certain).map(not_false).collect::<Result<_>>()?;
            self.matched(copy, on, None)?
        };
        any(vec![self.matched(rows, on, dropping)?, all(vec![possible, null()])?])
    }

    /// ANY with an inequality, which the subquery's least and greatest values settle.
    fn compares_with_any(&mut self, left: Expr, comparison: Comparator, rows: SubqueryRows) -> Result<Expr> {
        // The extremes must be those of the order that the comparison uses.
        let value = match (left.ty, rows.values[0].clone()) {
            (SqlType::Text | SqlType::Null, value) => value,
            (SqlType::Date | SqlType::DateTime { .. }, value) if value.ty == SqlType::Text => {
                value.cast(SqlType::DateTime { fraction: 6 })?
            }
            (_, value) if value.ty == SqlType::Text => value.cast(SqlType::Double)?,
            (_, value) => value,
        };
        let extremes: &[_] = match comparison {
            Comparator::Less | Comparator::LessOrEqual => &[AggregateFunction::Max],
            Comparator::Greater | Comparator::GreaterOrEqual => &[AggregateFunction::Min],
            _ => &[AggregateFunction::Min, AggregateFunction::Max],
        };
        let mut calls = Calls::new();
        let (has_rows, has_null) = self.presence(&mut calls, &value)?;
        let mut ways = vec![all(vec![has_null, null()])?];
        for extreme in extremes {
            ways.push(compare(left.clone(), comparison, self.call(&mut calls, *extreme, Some(&value)))?);
        }
        self.defer_total(rows, calls);
        all(vec![has_rows, any(ways)?])
    }
}

/// Removes the sort that orders a relation's rows, and returns its keys.
fn take_order(relation: &mut Relation) -> Vec<SortKey> {
    match &mut relation.op {
        LogicalOp::Sort(keys) => {
            let keys = std::mem::take(keys);
            *relation = relation.take().into_input();
            keys
        }
        LogicalOp::Filter(_) | LogicalOp::Compute(_) => take_order(&mut relation.inputs[0]),
        _ => Vec::new(),
    }
}

/// Whether the operator has a row exactly when its input has.
fn keeps_a_row(op: &LogicalOp) -> bool {
    match op {
        LogicalOp::Compute(_) | LogicalOp::Sort(_) => true,
        LogicalOp::Limit { skip, fetch } => *skip == 0 && *fetch != Some(0),
        _ => false,
    }
}

/// Whether the relation only filters and adds to the one row of an aggregate, or of a SELECT without FROM.
fn has_one_source_row(relation: &Relation) -> bool {
    let passes =
        (keeps_a_row(&relation.op) || matches!(relation.op, LogicalOp::Filter(_))) && !relation.op.is_volatile();
    relation.is_total() || relation.is_unit() || (passes && has_one_source_row(&relation.inputs[0]))
}
