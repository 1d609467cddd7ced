//! Function calls whose types depend on their arguments. The rest come from the library.

use itertools::Itertools;
use sqlparser::ast::{self, FunctionArg, FunctionArgExpr, FunctionArguments};

use super::super::library::check_count;
use super::super::{Comparator, Expr, Function};
use super::{ExprBinder, case, compare, date, integer, minus, negate, switch};
use crate::error::{Error, Result};
use crate::types::exact::Rounding;
use crate::types::{MAX_PRECISION, SqlType, Value};

const ANY: usize = usize::MAX;

/// The arguments of a plain call.
pub fn arguments(call: &ast::Function) -> Result<Vec<&ast::Expr>> {
    let unusual = || Error::unsupported(format!("this form of the function {}", call.name));
    let list = match &call.args {
        _ if call.over.is_some() => return Err(Error::unsupported(format!("{} as a window function here", call.name))),
        _ if call.filter.is_some() || !call.within_group.is_empty() => return Err(unusual()),
        FunctionArguments::None => return Ok(Vec::new()),
        FunctionArguments::List(list) if list.duplicate_treatment.is_none() && list.clauses.is_empty() => &list.args,
        _ => return Err(unusual()),
    };
    list.iter()
        .map(|argument| match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Ok(expr),
            _ => Err(unusual()),
        })
        .collect()
}

/// The arguments of a function that takes exactly `N`.
pub fn exactly<const N: usize, T>(name: &str, arguments: Vec<T>) -> Result<[T; N]> {
    check_count(name, arguments.len(), (N, N))?;
    arguments.try_into().map_err(|_| Error::Internal("the arguments were counted".into()))
}

impl ExprBinder<'_> {
    pub(super) fn call(&mut self, call: &ast::Function) -> Result<Expr> {
        let name = call.name.to_string().replace('`', "").to_uppercase();
        if name.starts_with('$') {
            return Err(Error::unsupported(format!("the function {name}")));
        }
        self.function(&name, &arguments(call)?)
    }

    /// `name` is in upper case.
    pub(super) fn function(&mut self, name: &str, arguments: &[&ast::Expr]) -> Result<Expr> {
        if let Some(call) = self.function_with_unit(name, arguments)? {
            return Ok(call);
        }
        let values = self.bind_all(arguments.iter().copied())?;
        let is_about_dates = match name {
            "TO_CHAR" => values.len() >= 2 && !values[0].ty.is_numeric(),
            "TRUNC" => values.first().is_some_and(|value| value.ty.is_temporal()),
            _ => date::FUNCTIONS.contains(&name),
        };
        if is_about_dates { date::function(name, values, self.scope.environment().now) } else { general(name, values) }
    }
}

fn general(name: &str, mut values: Vec<Expr>) -> Result<Expr> {
    let count = values.len();
    let takes = |fewest, most| check_count(name, count, (fewest, most));
    match name {
        "COALESCE" => takes(1, ANY).and_then(|()| Expr::call(Function::Coalesce, values)),
        "IFNULL" | "NVL" => takes(2, 2).and_then(|()| Expr::call(Function::Coalesce, values)),
        "ISNULL" => takes(1, 1).and_then(|()| Expr::call(Function::IsNull, values)),
        "IF" => takes(3, 3).and_then(|()| case(values)),
        "NVL2" => {
            let [tested, present, absent] = exactly(name, values)?;
            case(vec![Expr::call(Function::IsNull, vec![tested])?, absent, present])
        }
        "LNNVL" => takes(1, 1).and_then(|()| negate(Expr::call(Function::IsTrue, values)?, true)),
        "NULLIF" => {
            let [value, other] = exactly(name, values)?;
            value.share(|value| {
                case(vec![compare(Comparator::Equal, value.clone(), other)?, Expr::null(SqlType::Null), value])
            })
        }
        "DECODE" => takes(3, ANY).and_then(|()| switch(values.remove(0), Comparator::NullSafeEqual, values)),
        "FIELD" => {
            takes(2, ANY)?;
            let sought = values.remove(0);
            let branches = values.into_iter().zip(1..).flat_map(|(value, position)| [value, integer(position)]);
            switch(sought, Comparator::Equal, branches.chain([integer(0)]).collect_vec())
        }
        "GREATEST" => takes(2, ANY).and_then(|()| Expr::call(Function::Greatest, values)),
        "LEAST" => takes(2, ANY).and_then(|()| Expr::call(Function::Least, values)),
        "MOD" => takes(2, 2).and_then(|()| Expr::call(Function::Modulo, values)),
        "ABS" => {
            let [number] = exactly(name, values)?;
            let absolute = |number: Expr| {
                case(vec![compare(Comparator::Less, number.clone(), integer(0))?, minus(number.clone())?, number])
            };
            number.into_number()?.share(absolute)
        }
        "ROUND" | "TRUNCATE" | "TRUNC" | "CEIL" | "CEILING" | "FLOOR" => {
            let (rounding, most) = match name {
                "ROUND" => (Rounding::Nearest, 2),
                "TRUNCATE" | "TRUNC" => (Rounding::TowardZero, 2),
                "FLOOR" => (Rounding::Floor, 1),
                _ => (Rounding::Ceiling, 1),
            };
            takes(1, most)?;
            if values[0].ty.is_temporal() {
                return Err(Error::unsupported(format!("{name} of a date")));
            }
            values.resize(2, integer(0));
            Expr::call(Function::Round(rounding), values)
        }
        "FORMAT" => {
            let [number, digits] = exactly(name, values)?;
            let number = number.unrounded().into_number()?;
            let exact = if number.ty == SqlType::Double {
                number.cast(SqlType::decimal(MAX_PRECISION, f64::DIGITS as u8))?
            } else {
                number
            };
            digits.into_integer()?.share(|digits| {
                let kept = Expr::call(Function::Greatest, vec![digits.clone(), integer(0)])?;
                Expr::library(
                    "$FORMAT",
                    vec![Expr::call(Function::Round(Rounding::Nearest), vec![exact, kept])?, digits],
                )
            })
        }
        "HEX" if count == 1 && values[0].ty.is_numeric() => Expr::library("$HEX", values),
        "TO_CHAR" | "TO_NUMBER" if count > 1 => Err(Error::unsupported(format!("{name} with a number format"))),
        "TO_CHAR" => takes(1, 1).and_then(|()| values.remove(0).cast(SqlType::Text)),
        "TO_NUMBER" => {
            let [value] = exactly(name, values)?;
            let spelt = value.as_literal().and_then(Value::as_text).and_then(Value::number);
            spelt.map_or(value, Expr::literal).into_number()
        }
        "PI" => takes(0, 0).map(|()| Expr::literal(Value::Double(std::f64::consts::PI))),
        "RAND" if count > 0 => Err(Error::unsupported("RAND with a seed")),
        "RAND" => Expr::call(Function::Random, values),
        _ => Expr::library(name, values),
    }
}
