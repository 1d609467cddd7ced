//! The aggregate functions, over groups or over windows.

use itertools::Itertools;
use sqlparser::ast::{self, FunctionArgumentClause as ArgumentClause};
use sqlparser::tokenizer::Span;

use super::query::order_key;
use super::scope::{self, Frame};
use super::{Binder, refuse};
use crate::batch::ColumnId;
use crate::error::{Error, Result};
use crate::expr::bind::constant;
use crate::expr::{Expr, Function};
use crate::plan::logical::columns::PlanColumns;
use crate::plan::logical::terms::{self, ColumnSet};
use crate::plan::node::{AggregateCall, AggregateFunction, Concatenation, OrderKey};
use crate::types::{SqlType, Value};

pub const NAMES: [&str; 14] = [
    "count",
    "sum",
    "min",
    "max",
    "avg",
    "group_concat",
    "listagg",
    "variance",
    "var_pop",
    "var_samp",
    "std",
    "stddev",
    "stddev_pop",
    "stddev_samp",
];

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
    let repeatable = !call.expressions().any(Expr::is_volatile);
    if let Some((id, _)) = calls.iter().find(|(_, known)| repeatable && *known == call) {
        return columns.read(*id);
    }
    let id = columns.add(call.result_type());
    calls.push((id, call));
    columns.read(id)
}

/// The function `name` of what is `written` in its brackets, in terms of the calls that operators carry out. `add`
/// returns the result of one of those.
pub fn compose(name: &str, written: AggregateCall, add: &mut dyn FnMut(AggregateCall) -> Expr) -> Result<Expr> {
    use AggregateFunction::{Count, Max, Min, Sum};
    let (Some(argument), None) = (written.argument.clone(), &written.concatenation) else { return Ok(add(written)) };
    let (scale, argument, distinct) = (argument.ty.scale(), argument.unrounded(), written.distinct);
    let mut call =
        |function, argument: &Expr, distinct| add(AggregateCall::new(function, Some(argument.clone()), distinct));
    Ok(match name {
        "count" => call(Count, &argument, distinct),
        "min" => call(Min, &argument, false).shown_with_scale(scale),
        "max" => call(Max, &argument, false).shown_with_scale(scale),
        "sum" => call(Sum, &summable(argument)?, distinct).shown_with_scale(scale),
        "avg" => {
            let argument = summable(argument)?;
            let parts = vec![call(Sum, &argument, distinct), call(Count, &argument, distinct)];
            Expr::call(Function::Divide, parts)?.shown_with_scale(scale + AVERAGE_DIGITS)
        }
        _ => {
            let clauses =
                [(distinct, "DISTINCT in a variance"), (argument.is_volatile(), "a variance of random values")];
            refuse(&clauses, Span::empty)?;
            let [value, square] = summable(argument)?.with_square()?;
            let (count, sum, squares) =
                (call(Count, &value, false), call(Sum, &value, false), call(Sum, &square, false));
            let variance = Expr::variance(count, sum, squares, name.ends_with("_samp"))?;
            if name.starts_with("std") { variance.square_root()? } else { variance }
        }
    })
}

impl Binder<'_> {
    /// `name` is one of `NAMES`.
    pub(super) fn aggregate(&mut self, name: &str, function: &ast::Function) -> Result<Expr> {
        let subqueries = self.frame().subqueries.len();
        let outer = std::mem::replace(&mut self.frame().in_aggregate, true);
        let written = self.aggregate_arguments(name, function)?;
        self.frame().in_aggregate = outer;

        // An aggregate belongs to the innermost query whose columns it reads.
        let read = terms::columns_of(written.expressions());
        let innermost = self.frames.len() - 1;
        let has_subquery = self.frame().subqueries.len() > subqueries;
        let owner = if has_subquery || innermost == 0 { None } else { owner(&self.frames, &read) };
        let frame = &mut self.frames[owner.unwrap_or(innermost)];
        if !frame.allows_aggregates() || !frame.results_of_groups().is_disjoint(&read) {
            let (shown, clause) = (name.to_uppercase(), frame.clause.name());
            return Err(Error::invalid(format!("invalid use of the group function {shown} in {clause}")));
        }
        compose(name, written, &mut |call| add_call(&mut frame.calls, call, &mut self.columns))
    }

    /// What stands in the function's brackets, as a COUNT or a concatenation of it.
    pub(super) fn aggregate_arguments(&mut self, name: &str, function: &ast::Function) -> Result<AggregateCall> {
        let takes_one = || Error::invalid(format!("{} takes one argument", name.to_uppercase()));
        let ast::FunctionArguments::List(list) = &function.args else { return Err(takes_one()) };
        let distinct = list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
        let concatenates = matches!(name, "group_concat" | "listagg");
        let has_clause = (!concatenates && (!list.clauses.is_empty() || !function.within_group.is_empty()))
            || function.null_treatment.is_some()
            || function.parameters != ast::FunctionArguments::None;
        let clauses = [
            (function.filter.is_some(), "FILTER after an aggregate"),
            (has_clause, "a clause in an aggregate"),
            (name == "count" && distinct && list.args.len() > 1, "COUNT(DISTINCT) of several expressions"),
            (
                name == "group_concat" && distinct && list.args.len() > 1,
                "GROUP_CONCAT(DISTINCT) of several expressions",
            ),
        ];
        refuse(&clauses, Span::empty)?;
        let argument = match &list.args[..] {
            [_, ..] if concatenates => return self.concatenation(name, function, &list.clauses, distinct),
            [ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Wildcard)] if name == "count" && !distinct => None,
            [_] => Some(self.expr(scope::arguments(function)?[0])?.stored()),
            _ => return Err(takes_one()),
        };
        Ok(AggregateCall::new(AggregateFunction::Count, argument, distinct))
    }

    fn concatenation(
        &mut self,
        name: &str,
        function: &ast::Function,
        clauses: &[ArgumentClause],
        distinct: bool,
    ) -> Result<AggregateCall> {
        let mut arguments = scope::arguments(function)?;
        let (mut separator, max_bytes) = match (name, &arguments[..]) {
            ("group_concat", _) => (",".to_owned(), self.group_concat_max_len()),
            (_, [_]) => (String::new(), usize::MAX),
            (_, [_, separator]) => {
                let separator = constant(separator, self.environment)?;
                arguments.pop();
                (separator.print(separator.sql_type()).unwrap_or_default(), usize::MAX)
            }
            _ => return Err(Error::invalid("LISTAGG takes a value and a separator")),
        };
        let mut written_order = &function.within_group;
        for clause in clauses {
            match clause {
                ArgumentClause::OrderBy(keys) => written_order = keys,
                ArgumentClause::Separator(text) if let Some(text) = text.value.clone().into_string() => {
                    separator = text
                }
                ArgumentClause::OnOverflow(ast::ListAggOnOverflow::Error) => {}
                other => return Err(Error::unsupported(format!("{other} in {}", name.to_uppercase()))),
            }
        }

        let values: Vec<Expr> = arguments.into_iter().map(|argument| self.expr(argument)).try_collect()?;
        let mut order = Vec::new();
        for key in written_order {
            // In GROUP_CONCAT a number is a position among the values.
            let position = key.expr.to_string().parse::<usize>().ok().and_then(|ordinal| ordinal.checked_sub(1));
            let numbered = position.and_then(|position| values.get(position)).cloned();
            order.push(order_key(numbered.map_or_else(|| self.expr(&key.expr), Ok)?.unrounded().stored(), key)?);
        }
        for value in values.iter().filter(|value| !value.is_volatile()).map(|value| value.clone().stored()) {
            if order.iter().all(|key| key.value != value) {
                order.push(OrderKey { value, descending: false, nulls_first: true });
            }
        }
        Ok(AggregateCall {
            concatenation: Some(Concatenation { order, separator, max_bytes }),
            ..AggregateCall::new(AggregateFunction::Concat, Some(Expr::concatenated(values)?), distinct)
        })
    }

    fn group_concat_max_len(&self) -> usize {
        match self.environment.variables.lock().get("@@group_concat_max_len") {
            Some(Value::Int(bytes)) => usize::try_from(*bytes).unwrap_or(usize::MAX),
            _ => usize::MAX,
        }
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
