//! MySQL's rules for the types of arguments and results, and constant folding.

mod arithmetic;
mod comparison;
mod variance;

use std::sync::Arc;

use itertools::Itertools;

use super::library::{self, LibraryFunction};
use super::{Expr, ExprKind, Function, StoredColumn};
use crate::batch::Batch;
use crate::error::{Error, Result};
use crate::types::{ArrayValue, ColumnType, SqlType, Value, calendar};

/// An expression of up to this many nodes is copied where it is needed twice, which keeps it visible to the planner.
const COPIED_NODES: usize = 16;

/// Longer text is made while the statement runs, where the memory limit counts it.
const MAX_FOLDED_BYTES: usize = 4096;

impl Expr {
    /// Checks and coerces the arguments, works out the result type, and folds constants.
    pub fn call(function: Function, arguments: Vec<Expr>) -> Result<Self> {
        use Function as F;
        let carries_hidden_digits = matches!(
            function,
            F::Add | F::Subtract | F::Multiply | F::Divide | F::Modulo | F::Round(_) | F::Case | F::Coalesce
        );
        if !(carries_hidden_digits && arguments.iter().any(Self::has_hidden_digits)) {
            return Self::typed(function, arguments);
        }
        let stand_in = |argument: &Self| match argument.kind {
            ExprKind::Literal(_) => argument.clone(),
            _ => Self::node(F::Shared, Vec::new(), argument.ty),
        };
        match Self::typed(function.clone(), arguments.iter().map(stand_in).collect())?.ty {
            SqlType::Text => Self::typed(function, arguments),
            shown => {
                let unrounded = Self::typed(function, arguments.into_iter().map(Self::unrounded).collect())?;
                Ok(unrounded.shown_with_scale(shown.scale()))
            }
        }
    }

    fn typed(function: Function, mut arguments: Vec<Expr>) -> Result<Self> {
        use Function as F;
        let all_as = |arguments: Vec<Self>, ty| arguments.into_iter().map(|argument| argument.cast(ty)).try_collect();
        match function {
            F::And | F::Or => Self::connect(function, arguments),
            F::Not | F::IsTrue => Ok(Self::node(function, all_as(arguments, SqlType::Bool)?, SqlType::Bool)),
            F::IsNull => Ok(Self::node(function, arguments, SqlType::Bool)),
            F::Like => Ok(Self::node(function, all_as(arguments, SqlType::Text)?, SqlType::Bool)),
            F::Compare(comparison) => comparison::compare(comparison, pair(arguments)?),
            F::InList => comparison::in_list(arguments.remove(0), arguments),
            F::Greatest | F::Least => comparison::extreme(function, arguments),
            F::Coalesce => {
                let ty = result_type(&arguments.iter().collect_vec());
                Ok(Self::node(function, all_as(arguments, ty)?, ty))
            }
            F::Case => {
                let last = arguments.len() - 1;
                let is_result = |position: usize| position % 2 == 1 || position == last;
                let ty = result_type(&(0..=last).filter(|at| is_result(*at)).map(|at| &arguments[at]).collect_vec());
                let cast =
                    |(at, argument): (usize, Self)| argument.cast(if is_result(at) { ty } else { SqlType::Bool });
                Ok(Self::node(function, arguments.into_iter().enumerate().map(cast).try_collect()?, ty))
            }
            F::Add | F::Subtract | F::Multiply | F::Divide | F::IntegerDivide | F::Modulo => {
                arithmetic::binary(function, pair(arguments)?)
            }
            F::Round(rounding) => arithmetic::round(rounding, pair(arguments)?),
            F::AddInterval(unit) => {
                let [date, count] = pair(arguments)?;
                let date = if date.ty == SqlType::Text { date } else { date.into_temporal()? };
                let ty = match date.ty {
                    SqlType::Text => SqlType::Text,
                    SqlType::Date if unit.micros % calendar::DAY == 0 => SqlType::Date,
                    ty => {
                        SqlType::DateTime { fraction: if unit.micros % calendar::SECOND == 0 { ty.scale() } else { 6 } }
                    }
                };
                Ok(Self::node(function, vec![date.cast(ty)?, count.into_integer()?], ty))
            }
            F::Builtin(builtin) => Self::builtin(builtin, arguments),
            F::NextValue(_) => Ok(Self::node(function, arguments, SqlType::Int)),
            F::Random => Ok(Self::node(function, arguments, SqlType::Double)),
            _ => Err(Error::Internal(format!("{function:?} has a constructor of its own"))),
        }
    }

    /// A call whose arguments have the right types already.
    pub(super) fn node(function: Function, arguments: Vec<Self>, ty: SqlType) -> Self {
        let is_constant = |argument: &Self| match &argument.kind {
            ExprKind::Call(Function::Shown, unrounded) => unrounded[0].as_literal().is_some(),
            kind => matches!(kind, ExprKind::Literal(_)),
        };
        let constant = !arguments.is_empty() && arguments.iter().all(is_constant);
        let call = Self { kind: ExprKind::Call(function, arguments), ty };
        // A constant that fails is kept, to fail only if some row reaches it.
        match (constant && !call.is_volatile()).then(|| call.value()) {
            Some(Ok(Value::Text(text))) if text.len() > MAX_FOLDED_BYTES => call,
            Some(Ok(value)) => Self { kind: ExprKind::Literal(value), ty },
            _ => call,
        }
    }

    /// The value of an expression that reads no column.
    pub(super) fn value(&self) -> Result<Value> {
        Ok(Value::at(&self.evaluate(&Batch::unit())?, 0))
    }

    /// AND or OR, flattened and without its constants.
    fn connect(function: Function, arguments: Vec<Self>) -> Result<Self> {
        let deciding = function == Function::Or;
        let mut terms = Vec::new();
        for argument in arguments {
            match argument.cast(SqlType::Bool)?.kind {
                ExprKind::Literal(Value::Bool(value)) if value != deciding => {}
                ExprKind::Literal(Value::Bool(value)) if !terms.iter().any(Self::is_volatile) => {
                    return Ok(Self::literal(Value::Bool(value)));
                }
                ExprKind::Call(inner, nested) if inner == function && terms.is_empty() => terms = nested,
                ExprKind::Call(inner, nested) if inner == function => terms.extend(nested),
                kind => terms.push(Self { kind, ty: SqlType::Bool }),
            }
        }
        Ok(match terms.len() {
            0 => Self::literal(Value::Bool(!deciding)),
            1 => terms.remove(0),
            _ => Self::node(function, terms, SqlType::Bool),
        })
    }

    fn builtin(builtin: &'static LibraryFunction, arguments: Vec<Self>) -> Result<Self> {
        builtin.check_count(arguments.len())?;
        let fit = |(position, argument): (usize, Self)| match builtin.parameter(position) {
            SqlType::Int => argument.into_integer(),
            ty => argument.clip(ty),
        };
        let arguments = arguments.into_iter().enumerate().map(fit).try_collect()?;
        Ok(Self::node(Function::Builtin(builtin), arguments, builtin.result()))
    }

    /// A call of the library's function `name`.
    pub(super) fn library(name: &str, arguments: Vec<Self>) -> Result<Self> {
        let builtin = library::find(name).ok_or_else(|| Error::unsupported(format!("the function {name}")))?;
        Self::builtin(builtin, arguments)
    }

    /// The values as one text, which is NULL if any of them is.
    pub fn concatenated(mut values: Vec<Self>) -> Result<Self> {
        if values.len() == 1 { values.remove(0).stored().cast(SqlType::Text) } else { Self::library("CONCAT", values) }
    }

    /// The implicit conversion; nothing is added when the type is already right.
    pub fn cast(self, ty: SqlType) -> Result<Self> {
        Ok(self.converted(Function::Cast, ty))
    }

    /// The conversion of CAST, which clips a number that is too large.
    pub(super) fn clip(self, ty: SqlType) -> Result<Self> {
        let safe = ty.digits().is_none() || common_type(self.ty, ty) == ty && self.ty.scale() == ty.scale();
        Ok(self.converted(if safe { Function::Cast } else { Function::Clip }, ty))
    }

    fn converted(self, function: Function, ty: SqlType) -> Self {
        match self.ty == ty {
            true => self,
            false => Self::node(function, vec![if ty.is_numeric() { self.numeric_reading() } else { self }], ty),
        }
    }

    /// What a quotient or a hexadecimal literal is where a number is wanted.
    pub(super) fn numeric_reading(self) -> Self {
        match self.kind {
            ExprKind::Call(Function::Hexadecimal, mut readings) => readings.remove(1),
            _ => self.unrounded(),
        }
    }

    /// As CAST to SIGNED: a number is rounded, but text is read only up to its point.
    pub(super) fn into_integer(self) -> Result<Self> {
        self.without_text_fraction()?.clip(SqlType::Int)
    }

    pub(super) fn without_text_fraction(self) -> Result<Self> {
        let number = self.numeric_reading();
        if number.ty == SqlType::Text { Self::library("$INTEGER", vec![number]) } else { Ok(number) }
    }

    /// As a date or a time: a literal by what it spells, anything else by the type that loses nothing.
    pub(super) fn into_temporal(self) -> Result<Self> {
        let spelt = self.as_literal().and_then(|value| calendar::parse(&value.print(self.ty)?));
        match spelt.map(|moment| moment.fraction) {
            _ if self.ty.is_temporal() => Ok(self),
            Some(None) => self.cast(SqlType::Date),
            fraction => self.cast(SqlType::DateTime { fraction: fraction.flatten().unwrap_or(6) }),
        }
    }

    /// As a column between operators holds it: a truth value becomes an integer.
    pub fn stored(self) -> Self {
        if self.ty == SqlType::Bool { self.converted(Function::Cast, SqlType::Int) } else { self }
    }

    /// The value as the column `name` stores it. Unless `strict`, a value that does not fit is clipped, not refused.
    pub fn stored_as(self, column: &ColumnType, name: &str, strict: bool) -> Result<Self> {
        if column.admits_all(self.ty) {
            return Ok(self);
        }
        let mut value = if column.ty.is_numeric() { self.numeric_reading() } else { self };
        if column.bit_field && value.ty == SqlType::Text {
            value = Self::library("$BYTES", vec![value])?;
        }
        let destination = StoredColumn { column: column.clone(), name: name.into(), strict };
        Ok(Self::node(Function::Store(Arc::new(destination)), vec![value], column.ty))
    }

    /// The type that holds the values of both, as for the branches of a UNION.
    pub fn common_type(left: SqlType, right: SqlType) -> Result<SqlType> {
        Ok(common_type(left, right))
    }

    /// Builds an expression that uses this one several times, yet evaluates it once if that matters.
    pub(super) fn share(self, body: impl FnOnce(Self) -> Result<Self>) -> Result<Self> {
        if self.nodes().nth(COPIED_NODES).is_none() && !self.is_volatile() {
            return body(self);
        }
        let (scale, value) = (self.ty.scale(), self.unrounded());
        let body = body(Self::node(Function::Shared, Vec::new(), value.ty).shown_with_scale(scale))?;
        let (scale, body) = (body.ty.scale(), body.unrounded());
        let ty = body.ty;
        Ok(Self::node(Function::Share, vec![value, body], ty).shown_with_scale(scale))
    }

    /// The precision and scale of an exact number; an integer literal counts only the digits it has.
    fn digits(&self) -> Option<(u8, u8)> {
        match self.as_literal().and_then(Value::units) {
            Some((units, scale)) => Value::Decimal { units, scale }.sql_type().digits(),
            None => self.ty.digits(),
        }
    }
}

fn pair(arguments: Vec<Expr>) -> Result<[Expr; 2]> {
    arguments.try_into().map_err(|_| Error::Internal("an operator takes two arguments".into()))
}

fn common_type(left: SqlType, right: SqlType) -> SqlType {
    use SqlType::{Bool, Date, DateTime, Double, Int, Null, Text};
    match (left, right) {
        (Bool, other) | (other, Bool) => common_type(Int, if other == Bool { Int } else { other }),
        (Null, ty) | (ty, Null) => ty,
        _ if left == right => left,
        (Date | DateTime { .. }, Date | DateTime { .. }) => DateTime { fraction: left.scale().max(right.scale()) },
        _ if !(left.is_numeric() && right.is_numeric()) => Text,
        _ => left.digits().zip(right.digits()).map_or(Double, |((left, left_scale), (right, right_scale))| {
            let scale = left_scale.max(right_scale);
            SqlType::decimal((left - left_scale).max(right - right_scale) + scale, scale)
        }),
    }
}

/// The type of a choice among `results`. Beside decimals, the `0` of `ELSE 0` does not widen it to 19 digits.
fn result_type(results: &[&Expr]) -> SqlType {
    let has_decimal = results.iter().any(|result| matches!(result.ty, SqlType::Decimal { .. }));
    let narrowest = |result: &&Expr| match result.digits() {
        Some((precision, scale)) if has_decimal => SqlType::decimal(precision, scale),
        _ => result.ty,
    };
    results.iter().map(narrowest).fold(SqlType::Null, common_type)
}
