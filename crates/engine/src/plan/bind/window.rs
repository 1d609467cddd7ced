//! Calls of window functions.

use itertools::Itertools;
use sqlparser::ast::{self, Ident, NamedWindowExpr, NullTreatment, Spanned, WindowSpec, WindowType};
use sqlparser::tokenizer::Span;

use super::names::same_name;
use super::query::order_key;
use super::scope::{self, Clause};
use super::{Binder, aggregate, refuse};
use crate::batch::ColumnId;
use crate::error::{Error, Result};
use crate::expr::{Expr, Function};
use crate::plan::logical::terms;
use crate::plan::node::{AggregateCall, AggregateFunction, OrderKey};
use crate::plan::window::{FrameEdge, WindowCall, WindowFrame, WindowFunction};
use pxtune_sql::Copied;

/// The functions that are not aggregates too.
pub const NAMES: [&str; 12] = [
    "row_number",
    "rank",
    "dense_rank",
    "percent_rank",
    "cume_dist",
    "ntile",
    "lag",
    "lead",
    "first_value",
    "last_value",
    "nth_value",
    "ratio_to_report",
];

/// A call that waits for the rows of its query block to be grouped and filtered.
#[derive(Debug)]
pub struct PendingWindow {
    pub id: ColumnId,
    pub over: Over,
    /// Its numbers of keys are set once it is given a sort.
    pub call: WindowCall,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Over {
    pub partition: Vec<Expr>,
    pub order: Vec<OrderKey>,
}

impl PendingWindow {
    pub fn expressions_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let keys = self.over.partition.iter_mut().chain(self.over.order.iter_mut().map(|key| &mut key.value));
        keys.chain(self.call.expressions_mut())
    }
}

impl Binder<'_> {
    /// `name` is in lower case.
    pub(super) fn window_function(&mut self, name: &str, function: &ast::Function, over: &WindowType) -> Result<Expr> {
        let (shown, frame) = (name.to_uppercase(), self.frame());
        if !matches!(frame.clause, Clause::Select | Clause::OrderBy) || frame.in_aggregate {
            let place = if frame.in_aggregate { "an aggregate" } else { frame.clause.name() };
            return Err(Error::invalid(format!(
                "the window function {shown} cannot stand in {place}; select it in a derived table first"
            )));
        }
        let spec = self.window_spec(over)?;
        let partition = spec.partition_by.iter().map(|key| self.window_key(key)).try_collect()?;
        let order = spec.order_by.iter().map(|key| order_key(self.window_key(&key.expr)?, key)).try_collect()?;
        let over = Over { partition, order };
        let frame = self.window_frame(&spec, &over.order)?;

        let result = if aggregate::NAMES.contains(&name) {
            self.windowed_aggregate(name, function, &over, &frame)?
        } else if NAMES.contains(&name) {
            self.analytic(name, function, &over, frame)?
        } else {
            return Err(Error::unsupported(format!("the window function {shown}")));
        };
        let results = self.frame().window_results();
        if self.frame().windows.iter_mut().any(|it| it.expressions_mut().any(|read| terms::reads_any(read, &results))) {
            return Err(Error::invalid("window functions cannot be nested; select the inner one in a derived table"));
        }
        Ok(result)
    }

    /// The window with all that it takes from those it names.
    fn window_spec(&mut self, over: &WindowType) -> Result<WindowSpec> {
        let naming = |name: &Ident| WindowSpec {
            window_name: Some(name.clone()),
            partition_by: Vec::new(),
            order_by: Vec::new(),
            window_frame: None,
        };
        let mut spec = match over {
            WindowType::WindowSpec(spec) => spec.copied(),
            WindowType::NamedWindow(name) => naming(name),
        };
        let mut unused = self.frame().named_windows.iter().collect_vec();
        while let Some(name) = spec.window_name.take() {
            let fault = |fault: &str| Error::invalid(format!("window '{}' {fault}", name.value)).at(name.span);
            let position = unused.iter().position(|named| same_name(&named.0.value, &name.value));
            let base = match &unused.swap_remove(position.ok_or_else(|| fault("is not defined, or names itself"))?).1 {
                NamedWindowExpr::WindowSpec(base) => base.copied(),
                NamedWindowExpr::NamedWindow(name) => naming(name),
            };
            let orders_twice = !spec.order_by.is_empty() && !base.order_by.is_empty();
            if !spec.partition_by.is_empty()
                || orders_twice
                || (spec.window_frame.is_some() && base.window_frame.is_some())
            {
                return Err(fault("can only be given an ORDER BY or a frame that it lacks"));
            }
            let order_by = [spec.order_by, base.order_by].concat();
            spec = WindowSpec { order_by, window_frame: spec.window_frame.or(base.window_frame), ..base };
        }
        Ok(spec)
    }

    fn window_key(&mut self, key: &ast::Expr) -> Result<Expr> {
        Ok(self.expr(key)?.unrounded().stored())
    }

    /// Returns the call's result. A call that is there already is not added again.
    fn add_window(&mut self, function: WindowFunction, over: &Over, frame: WindowFrame) -> Expr {
        let call = WindowCall { function, frame, partition_keys: 0, peer_keys: 0 };
        let repeatable = !call.expressions().into_iter().any(Expr::is_volatile);
        let known = self.frame().windows.iter().find(|known| repeatable && known.call == call && known.over == *over);
        let id = known.map(|known| known.id).unwrap_or_else(|| {
            let id = self.columns.add(call.function.result_type());
            self.frame().windows.push(PendingWindow { id, over: over.clone(), call });
            id
        });
        self.columns.read(id)
    }

    fn windowed_aggregate(
        &mut self,
        name: &str,
        function: &ast::Function,
        over: &Over,
        frame: &WindowFrame,
    ) -> Result<Expr> {
        let written = self.aggregate_arguments(name, function)?;
        let keeps_values = written.concatenation.is_some() || (written.distinct && !matches!(name, "min" | "max"));
        let feature = "DISTINCT, GROUP_CONCAT or LISTAGG over less than a whole partition";
        refuse(&[(keeps_values && *frame != WindowFrame::WHOLE, feature)], Span::empty)?;
        aggregate::compose(name, written, &mut |call| {
            self.add_window(WindowFunction::Aggregate(call), over, frame.clone())
        })
    }

    /// One of `NAMES`.
    fn analytic(&mut self, name: &str, function: &ast::Function, over: &Over, frame: WindowFrame) -> Result<Expr> {
        let (skips_nulls, arguments) = (skips_nulls(function)?, scope::arguments(function)?);
        let ranking = match (name, &arguments[..]) {
            ("row_number", []) => WindowFunction::RowNumber,
            ("rank", []) => WindowFunction::Rank,
            ("dense_rank", []) => WindowFunction::DenseRank,
            ("percent_rank", []) => WindowFunction::PercentRank,
            ("cume_dist", []) => WindowFunction::CumeDist,
            ("ntile", [tiles]) => WindowFunction::Ntile(self.count_above_zero(tiles)?),
            ("first_value" | "last_value", [value]) => {
                let value = self.expr(value)?;
                return Ok(self.pick(value, (1, name == "last_value"), skips_nulls, over, frame));
            }
            ("nth_value", [value, nth]) => {
                let (value, nth) = (self.expr(value)?, self.count_above_zero(nth)?);
                return Ok(self.pick(value, (nth, false), skips_nulls, over, frame));
            }
            ("lag" | "lead", [_] | [_, _] | [_, _, _]) => {
                return self.neighbour(name == "lag", &arguments, skips_nulls, over);
            }
            ("ratio_to_report", [value]) => {
                let value = self.expr(value)?.stored();
                let summed = AggregateCall::new(AggregateFunction::Sum, Some(value.clone()), false);
                let mut add = |call| self.add_window(WindowFunction::Aggregate(call), over, WindowFrame::WHOLE);
                return Expr::call(Function::Divide, vec![value, aggregate::compose("sum", summed, &mut add)?]);
            }
            _ => {
                return Err(Error::invalid(format!(
                    "{} cannot take {} arguments",
                    name.to_uppercase(),
                    arguments.len()
                )));
            }
        };
        Ok(self.add_window(ranking, over, WindowFrame::WHOLE))
    }

    /// The value in a row of the frame: the `nth` from its start, or from its end.
    fn pick(
        &mut self,
        value: Expr,
        (nth, from_last): (usize, bool),
        skips_nulls: bool,
        over: &Over,
        frame: WindowFrame,
    ) -> Expr {
        let (scale, value) = (value.ty.scale(), value.unrounded().stored());
        self.add_window(WindowFunction::Pick { value, nth, from_last, skips_nulls }, over, frame)
            .shown_with_scale(scale)
    }

    /// LAG or LEAD, of a value, a distance and what to give where there is no such row.
    fn neighbour(&mut self, lags: bool, arguments: &[&ast::Expr], skips_nulls: bool, over: &Over) -> Result<Expr> {
        let value = self.expr(arguments[0])?;
        let distance = arguments.get(1).map_or(Ok(1), |distance| self.row_count(distance))? as usize;
        let frame = match (distance, lags) {
            (0, _) => WindowFrame { start: FrameEdge::Rows(0), end: FrameEdge::Rows(0) },
            (_, true) => WindowFrame { start: FrameEdge::Unbounded, end: FrameEdge::Rows(-1) },
            (_, false) => WindowFrame { start: FrameEdge::Rows(1), end: FrameEdge::Unbounded },
        };
        let place = (distance.max(1), lags);
        let found = self.pick(value, place, skips_nulls, over, frame.clone());
        let Some(otherwise) = arguments.get(2) else { return Ok(found) };
        let witness = if skips_nulls { found.clone() } else { self.pick(terms::integer(1), place, false, over, frame) };
        Expr::call(Function::Case, vec![terms::is_null(witness)?, self.expr(otherwise)?, found])
    }

    fn count_above_zero(&self, count: &ast::Expr) -> Result<usize> {
        match self.row_count(count)? {
            0 => Err(Error::invalid(format!("{count} must be 1 or more")).at(count.span())),
            number => Ok(number as usize),
        }
    }
}

/// Whether IGNORE NULLS is written, inside the brackets or after them. Any other clause is refused.
fn skips_nulls(function: &ast::Function) -> Result<bool> {
    let ast::FunctionArguments::List(list) = &function.args else { return Ok(false) };
    let treatment = match &list.clauses[..] {
        [ast::FunctionArgumentClause::IgnoreOrRespectNulls(treatment)] => Some(*treatment),
        _ => None,
    };
    let has_other = list.clauses.len() > usize::from(treatment.is_some())
        || list.duplicate_treatment.is_some()
        || function.filter.is_some()
        || !function.within_group.is_empty();
    refuse(&[(has_other, "a clause in this window function")], Span::empty)?;
    Ok(treatment.or(function.null_treatment) == Some(NullTreatment::IgnoreNulls))
}
