//! GROUP BY and the aggregate functions.

use sqlparser::ast::{self, Spanned};
use sqlparser::tokenizer::Span;

use super::scope::{self, Clause, Frame};
use super::{Binder, refuse};
use crate::batch::ColumnId;
use crate::error::{Error, Result};
use crate::expr::{Expr, Function};
use crate::plan::logical::columns::PlanColumns;
use crate::plan::logical::dependency;
use crate::plan::logical::relation::{LogicalOp, Relation};
use crate::plan::logical::terms::{self, ColumnSet};
use crate::plan::node::{AggregateCall, AggregateFunction};
use crate::types::SqlType;

/// The digits that AVG prints beyond those of its argument.
const AVERAGE_DIGITS: u8 = 4;

/// Adds a call to `calls` unless it is there already, and returns its result.
pub fn add_call(
    calls: &mut Vec<(ColumnId, AggregateCall)>,
    mut call: AggregateCall,
    columns: &mut PlanColumns,
) -> Expr {
    if call.function == AggregateFunction::Count && !call.distinct {
        call.argument = call.argument.filter(|argument| !columns.never_null(argument));
    }
    let repeatable = !call.argument.as_ref().is_some_and(Expr::is_volatile);
    if let Some((id, _)) = calls.iter().find(|(_, known)| repeatable && *known == call) {
        return columns.read(*id);
    }
    let id = columns.add(match (call.function, call.argument.as_ref().map(|argument| argument.ty)) {
        (AggregateFunction::Sum, Some(SqlType::Int)) => SqlType::Decimal { precision: 38, scale: 0 },
        (AggregateFunction::Sum, Some(SqlType::Decimal { scale, .. })) => SqlType::Decimal { precision: 38, scale },
        (AggregateFunction::Sum | AggregateFunction::Min | AggregateFunction::Max, Some(ty)) => ty,
        _ => SqlType::Int,
    });
    calls.push((id, call));
    columns.read(id)
}

impl Binder<'_> {
    /// `name` is in lower case.
    pub(super) fn aggregate(&mut self, name: &str, function: &ast::Function) -> Result<Expr> {
        let shown = name.to_uppercase();
        let ast::FunctionArguments::List(list) = &function.args else {
            return Err(Error::invalid(format!("{shown} takes one argument")));
        };
        let distinct = list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
        let has_clause =
            !list.clauses.is_empty() || !function.within_group.is_empty() || function.null_treatment.is_some();
        let clauses = [
            (function.filter.is_some(), "FILTER after an aggregate"),
            (has_clause || function.parameters != ast::FunctionArguments::None, "a clause in an aggregate"),
            (name == "count" && distinct && list.args.len() > 1, "COUNT(DISTINCT) of several expressions"),
        ];
        refuse(&clauses, Span::empty)?;
        let subqueries = self.frame().subqueries.len();
        let argument = match &list.args[..] {
            [ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Wildcard)] if name == "count" && !distinct => None,
            [_] => {
                let outer = std::mem::replace(&mut self.frame().in_aggregate, true);
                let argument = self.expr(scope::arguments(function)?[0])?;
                self.frame().in_aggregate = outer;
                Some(argument.stored())
            }
            _ => return Err(Error::invalid(format!("{shown} takes one argument"))),
        };

        // An aggregate belongs to the innermost query whose columns it reads.
        let read = terms::columns_of(&argument);
        let innermost = self.frames.len() - 1;
        let has_subquery = self.frame().subqueries.len() > subqueries;
        let owner = if has_subquery || innermost == 0 { None } else { owner(&self.frames, &read) };
        let frame = &mut self.frames[owner.unwrap_or(innermost)];
        if !frame.allows_aggregates() || frame.calls.iter().any(|(id, _)| read.contains(id)) {
            return Err(Error::invalid(format!(
                "invalid use of the group function {shown} in {}",
                frame.clause.name()
            )));
        }

        let scale = argument.as_ref().map_or(0, |argument| argument.ty.scale());
        let argument = match argument.map(Expr::unrounded) {
            Some(argument) if matches!(name, "sum" | "avg") => Some(summable(argument)?),
            other => other,
        };
        let mut call = |function, distinct| {
            add_call(
                &mut frame.calls,
                AggregateCall { function, argument: argument.clone(), distinct },
                &mut self.columns,
            )
        };
        Ok(match name {
            "count" => call(AggregateFunction::Count, distinct),
            "sum" => call(AggregateFunction::Sum, distinct).shown_with_scale(scale),
            "min" => call(AggregateFunction::Min, false).shown_with_scale(scale),
            "max" => call(AggregateFunction::Max, false).shown_with_scale(scale),
            _ => Expr::call(
                Function::Divide,
                vec![call(AggregateFunction::Sum, distinct), call(AggregateFunction::Count, distinct)],
            )?
            .shown_with_scale(scale + AVERAGE_DIGITS),
        })
    }

    pub(super) fn group_by(&mut self, group_by: &ast::GroupByExpr) -> Result<()> {
        let ast::GroupByExpr::Expressions(keys, modifiers) = group_by else {
            return Err(Error::unsupported("GROUP BY ALL"));
        };
        if let Some(modifier) = modifiers.first() {
            return Err(Error::unsupported(format!("GROUP BY ... {modifier}")).at(group_by.span()));
        }
        self.frame().clause = Clause::GroupBy;
        for written in keys {
            let key = self.ordinal_or_expr(written)?;
            let frame = self.frame();
            if terms::reads_any(&key, &frame.calls.iter().map(|(id, _)| *id).collect()) {
                return Err(Error::invalid(format!("can't group on '{written}', an aggregate")).at(written.span()));
            }
            // Expressions over a quotient read its hidden digits.
            frame.keys.push(key.unrounded());
        }
        Ok(())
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
            terms::columns_of(frame.keys.iter().chain(calls.iter().flat_map(|(_, call)| &call.argument)));
        let mut below = Vec::new();
        for position in (0..frame.subqueries.len()).rev() {
            if !frame.subqueries[position].provided().is_disjoint(&read_below) {
                read_below.extend(frame.subqueries[position].read());
                below.insert(0, frame.subqueries.remove(position));
            }
        }
        let relation = self.join_subqueries(relation, below)?;
        let mut keys = self.key_columns(&relation, frame.keys.clone());

        let mut above: Vec<&mut Expr> = above.into_iter().map(|expr| &mut *expr).collect();
        for subquery in &mut frame.subqueries {
            above.extend(&mut subquery.on);
            above.extend(subquery.relation.operators_mut().into_iter().flat_map(LogicalOp::expressions_mut));
        }
        // A key that is a truth value is emitted as a number.
        let mut grouped = Vec::new();
        for written in frame.keys.iter().filter(|key| !key.columns().is_empty() || key.is_volatile()) {
            let stored = written.clone().stored();
            for (id, _) in keys.iter().filter(|(_, key)| *key == stored) {
                grouped.push((written, self.columns.read(*id).cast(written.ty)?));
            }
        }
        for expr in &mut above {
            terms::replace(expr, &|part| grouped.iter().find(|(key, _)| *key == part).map(|(_, read)| read.clone()));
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
                let call = AggregateCall {
                    function: AggregateFunction::Min,
                    argument: Some(self.columns.read(id)),
                    distinct: false,
                };
                let only_value = [(id, add_call(&mut calls, call, &mut self.columns))];
                above.iter_mut().for_each(|expr| **expr = terms::inline(expr, &only_value));
            }
        } else {
            keys.extend(loose.into_iter().map(|id| (id, self.columns.read(id))));
        }
        Ok(relation.under(LogicalOp::Aggregate { keys, calls }))
    }
}

/// The innermost frame that has a column of its own among `read`.
fn owner(frames: &[Frame], read: &ColumnSet) -> Option<usize> {
    let has = |frame: &Frame, id: &ColumnId| {
        frame.names.sources.iter().flat_map(|source| &source.columns).any(|column| column.value.columns().contains(id))
    };
    let levels: Option<Vec<_>> = read.iter().map(|id| frames.iter().rposition(|frame| has(frame, id))).collect();
    levels?.into_iter().max()
}

fn summable(argument: Expr) -> Result<Expr> {
    match argument.ty {
        SqlType::Int | SqlType::Decimal { .. } | SqlType::Double => Ok(argument),
        SqlType::Date | SqlType::DateTime { .. } => Err(Error::unsupported("SUM or AVG of dates")),
        _ => argument.cast(SqlType::Double),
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
