//! Date arithmetic, and the date functions whose types depend on their arguments.

use sqlparser::ast;

use super::super::kernels::interval::IntervalUnit;
use super::super::library::{check_count, has_time_of_day, translate_oracle_format};
use super::super::{Expr, Function};
use super::function::exactly;
use super::{ExprBinder, integer, minus, text, without_brackets};
use crate::error::{Error, Result};
use crate::types::calendar::{self, DAY, HOUR, MINUTE, SECOND};
use crate::types::exact::Rounding;
use crate::types::{SqlType, Value};

/// The names that `function` translates.
pub const FUNCTIONS: [&str; 26] = [
    "NOW",
    "CURRENT_TIMESTAMP",
    "LOCALTIME",
    "LOCALTIMESTAMP",
    "UTC_TIMESTAMP",
    "SYSDATE",
    "SYSTIMESTAMP",
    "CURDATE",
    "CURRENT_DATE",
    "UTC_DATE",
    "CURTIME",
    "CURRENT_TIME",
    "DATE",
    "TIME",
    "TIMESTAMP",
    "UNIX_TIMESTAMP",
    "FROM_UNIXTIME",
    "STR_TO_DATE",
    "TO_DATE",
    "TO_TIMESTAMP",
    "ADD_MONTHS",
    "HOUR",
    "MINUTE",
    "SECOND",
    "MICROSECOND",
    "UTC_TIME",
];

const DAYS_WARNING: &str = "a date plus or minus a number counts days here, as in Oracle mode; MySQL mode would add to \
    the number YYYYMMDD, so write + INTERVAL n DAY for it";

/// Whether this is a clock that is read without brackets, and that the parser takes for a column.
pub fn is_bare_clock(expr: &ast::Expr) -> bool {
    let is_clock = |name: &str| {
        ["SYSDATE", "SYSTIMESTAMP", "UTC_DATE", "UTC_TIMESTAMP"].iter().any(|clock| clock.eq_ignore_ascii_case(name))
    };
    matches!(expr, ast::Expr::Identifier(name) if name.quote_style.is_none() && is_clock(&name.value))
}

/// Whether a date is spelt as only Oracle mode spells one, so that a number added to it means days.
fn is_oracle_date(expr: &ast::Expr) -> bool {
    match expr {
        ast::Expr::Nested(inner) | ast::Expr::BinaryOp { left: inner, .. } => is_oracle_date(inner),
        ast::Expr::Function(call) => match call.name.to_string().to_uppercase().as_str() {
            "TO_DATE" | "TO_TIMESTAMP" | "TRUNC" | "ADD_MONTHS" => true,
            _ => super::function::arguments(call).is_ok_and(|arguments| arguments.into_iter().any(is_oracle_date)),
        },
        _ => is_bare_clock(expr) && expr.to_string().to_uppercase().starts_with("SYS"),
    }
}

fn unit(name: &str) -> Result<IntervalUnit> {
    IntervalUnit::named(name).ok_or_else(|| Error::unsupported(format!("the time unit {name}")))
}

impl ExprBinder<'_> {
    /// `+` or `-`, of numbers or of dates.
    pub(super) fn sum(&mut self, left: &ast::Expr, subtract: bool, right: &ast::Expr) -> Result<Expr> {
        match (without_brackets(left), without_brackets(right)) {
            (_, ast::Expr::Interval(interval)) => return self.add_interval(left, interval, subtract),
            (ast::Expr::Interval(interval), _) if !subtract => return self.add_interval(right, interval, false),
            _ => {}
        }
        let operands = self.bind_all([left, right])?;
        let is_zero = |operand: &Expr| operand.as_literal() == Some(&Value::Int(0));
        if operands.iter().all(|operand| !operand.ty.is_temporal())
            || operands.iter().any(is_zero) && !is_oracle_date(left)
        {
            return Expr::call(if subtract { Function::Subtract } else { Function::Add }, operands);
        }
        let [mut first, mut second] = exactly("+", operands)?;
        if !subtract && !first.ty.is_temporal() {
            std::mem::swap(&mut first, &mut second);
        }
        let is_oracle = is_oracle_date(left) || is_oracle_date(right);
        if !is_oracle {
            self.scope.environment().warnings.lock().insert(DAYS_WARNING);
        }
        match (first.ty.is_temporal(), second.ty.is_temporal()) {
            (true, false) if matches!(second.ty, SqlType::Int | SqlType::Null | SqlType::Decimal { scale: 0, .. }) => {
                add(first, second, IntervalUnit::DAY, subtract)
            }
            (true, false) => {
                let seconds = Expr::call(Function::Multiply, vec![second, integer(DAY / SECOND)])?;
                add(first, seconds.clip(SqlType::Int)?, IntervalUnit::SECOND, subtract)
            }
            (true, true) if subtract && is_oracle => {
                let micros = Expr::library("$MICROS_FROM", vec![second, first])?.cast(SqlType::Double)?;
                Expr::call(Function::Divide, vec![micros, integer(DAY)])
            }
            _ => Err(Error::invalid(
                "this use of dates with + or - differs between Oracle mode and MySQL mode; write DATEDIFF",
            )),
        }
    }

    fn add_interval(&mut self, date: &ast::Expr, interval: &ast::Interval, subtract: bool) -> Result<Expr> {
        let (Some(field), None) = (&interval.leading_field, &interval.last_field) else {
            return Err(Error::unsupported(format!("the interval {interval}")));
        };
        add(self.bind(date)?, self.bind(&interval.value)?, unit(&field.to_string())?, subtract)
    }

    /// The functions that take an interval or the name of a unit, neither of which is a value.
    pub(super) fn function_with_unit(&mut self, name: &str, arguments: &[&ast::Expr]) -> Result<Option<Expr>> {
        let call = match name {
            "DATE_ADD" | "DATE_SUB" | "ADDDATE" | "SUBDATE" => match exactly(name, arguments.to_vec())? {
                [date, ast::Expr::Interval(interval)] => self.add_interval(date, interval, name.contains("SUB")),
                _ if name.starts_with("DATE_") => Err(Error::invalid(format!("{name} takes a date and an INTERVAL"))),
                [date, days] => add(self.bind(date)?, self.bind(days)?, IntervalUnit::DAY, name.contains("SUB")),
            },
            "TIMESTAMPADD" => {
                let [field, count, date] = exactly(name, arguments.to_vec())?;
                add(with_time(self.bind(date)?)?, self.bind(count)?, unit(&field.to_string())?, false)
            }
            "TIMESTAMPDIFF" => {
                let [field, from, to] = exactly(name, arguments.to_vec())?;
                let IntervalUnit { months, micros, .. } = unit(&field.to_string())?;
                let span = Expr::library(
                    if months > 0 { "$MONTHS_FROM" } else { "$MICROS_FROM" },
                    self.bind_all([from, to])?,
                )?;
                Expr::call(Function::IntegerDivide, vec![span, integer(months + micros)])
            }
            _ => return Ok(None),
        };
        call.map(Some)
    }
}

fn add(date: Expr, count: Expr, unit: IntervalUnit, subtract: bool) -> Result<Expr> {
    let count = count.as_literal().and_then(Value::as_text).and_then(Value::number).map_or(count, Expr::literal);
    let (count, unit) = match count.ty {
        SqlType::Int => (count, unit),
        ty if unit == IntervalUnit::SECOND && (ty.scale() > 0 || ty == SqlType::Double) => {
            (Expr::call(Function::Multiply, vec![count, integer(SECOND)])?, IntervalUnit::MICROSECOND)
        }
        _ => (Expr::call(Function::Round(Rounding::TowardZero), vec![count, integer(0)])?, unit),
    };
    Expr::call(Function::AddInterval(unit), vec![date, if subtract { minus(count)? } else { count }])
}

pub fn extract(field: &str, date: Expr) -> Result<Expr> {
    let (step, cycle) = match field {
        "YEAR" | "QUARTER" | "MONTH" | "WEEK" | "DAY" => return Expr::library(field, vec![date]),
        "YEAR_MONTH" => return Expr::library("$YEAR_MONTH", vec![date]),
        "HOUR" => (HOUR, DAY),
        "MINUTE" => (MINUTE, HOUR),
        "SECOND" => (SECOND, MINUTE),
        "MICROSECOND" => (1, SECOND),
        _ => return Err(Error::unsupported(format!("EXTRACT of {field}"))),
    };
    match date.ty {
        SqlType::Text => Expr::library(field, vec![date]),
        _ => Expr::library("$TIME_PART", vec![date, integer(step), integer(cycle)]),
    }
}

pub fn function(name: &str, mut values: Vec<Expr>, now: i64) -> Result<Expr> {
    let count = values.len();
    let takes = |fewest, most| check_count(name, count, (fewest, most));
    let time_of_day = |time| Expr::library("SUBSTR", vec![time, integer("YYYY-MM-DD ".len() as i64 + 1)]);
    match name {
        "CURDATE" | "CURRENT_DATE" | "UTC_DATE" => {
            takes(0, 0).map(|()| Expr::literal(Value::Date(calendar::day_of(now))))
        }
        "CURTIME" | "CURRENT_TIME" | "UTC_TIME" => time_of_day(clock(name, &values, now)?),
        "DATE" => takes(1, 1).and_then(|()| values.remove(0).cast(SqlType::Date)),
        "TIMESTAMP" => takes(1, 1).and_then(|()| with_time(values.remove(0))),
        "TIME" if count == 1 && !values[0].ty.is_temporal() => Err(Error::unsupported("TIME of text or a number")),
        "TIME" => takes(1, 1).and_then(|()| time_of_day(with_time(values.remove(0))?)),
        "HOUR" | "MINUTE" | "SECOND" | "MICROSECOND" => takes(1, 1).and_then(|()| extract(name, values.remove(0))),
        "UNIX_TIMESTAMP" => {
            takes(0, 1)?;
            let time = values.pop().map_or_else(|| clock(name, &[], now), Expr::into_temporal)?;
            let ty = if time.ty.scale() == 0 { SqlType::Int } else { SqlType::decimal(18, time.ty.scale()) };
            let millionth = Expr::literal(Value::Decimal { units: 1, scale: 6 });
            Expr::call(Function::Multiply, vec![Expr::library("$UNIX_MICROS", vec![time])?, millionth])?.cast(ty)
        }
        "FROM_UNIXTIME" => {
            takes(1, 2)?;
            let seconds = values.remove(0).into_number()?;
            let fraction = seconds.ty.digits().map_or(6, |(_, scale)| scale.min(6));
            let time = Expr::library("$FROM_UNIXTIME", vec![seconds])?.cast(SqlType::DateTime { fraction })?;
            match values.pop() {
                Some(format) => Expr::library("DATE_FORMAT", vec![time, format]),
                None => Ok(time),
            }
        }
        "STR_TO_DATE" => {
            let [value, format] = exactly(name, values)?;
            read_date(value, format, calendar::ZERO_DATE)
        }
        "TO_DATE" | "TO_TIMESTAMP" | "TO_CHAR" if count == 3 => {
            let settings = values.remove(2);
            let settings = constant_text(name, &settings)?.to_uppercase();
            if !["ENGLISH", "AMERICAN", "GREGORIAN"].iter().any(|usual| settings.contains(usual)) {
                return Err(Error::unsupported(format!("{name} with {settings}")));
            }
            function(name, values, now)
        }
        "TO_DATE" | "TO_TIMESTAMP" if count == 1 => values.remove(0).into_temporal(),
        "TO_DATE" | "TO_TIMESTAMP" => {
            let [value, format] = exactly(name, values)?;
            let format = oracle_format(name, &format)?;
            // Oracle fills in what the format leaves out from the first day of this month.
            let today = calendar::date(calendar::day_of(now));
            let first = today.and_then(|today| chrono::Datelike::with_day(&today, 1)).unwrap_or_default();
            let date = read_date(value, format, first.to_epoch_days())?;
            if name == "TO_DATE" { Ok(date) } else { with_time(date) }
        }
        "TO_CHAR" => {
            let [value, format] = exactly(name, values)?;
            Expr::library("DATE_FORMAT", vec![value, oracle_format(name, &format)?])
        }
        "ADD_MONTHS" => {
            let [date, months] = exactly(name, values)?;
            let (date, months) =
                (date.into_temporal()?, Expr::call(Function::Round(Rounding::TowardZero), vec![months, integer(0)])?);
            let ty = date.ty;
            Expr::library("$ADD_MONTHS", vec![date, months])?.cast(ty)
        }
        "TRUNC" => takes(1, 2).and_then(|()| truncate(values.remove(0), values.first())),
        _ => clock(name, &values, now),
    }
}

/// The statement's start, cut to the digits asked for.
fn clock(name: &str, arguments: &[Expr], now: i64) -> Result<Expr> {
    check_count(name, arguments.len(), (0, 1))?;
    let fraction = match arguments.first().map(Expr::as_literal) {
        None if name == "SYSTIMESTAMP" => 6,
        None => 0,
        Some(Some(Value::Int(digits @ 0..=6))) => *digits as u8,
        Some(_) => return Err(Error::invalid(format!("{name} takes a number of digits from 0 to 6"))),
    };
    let micros = now - now.rem_euclid(10_i64.pow(u32::from(6 - fraction)));
    Expr::literal(Value::DateTime(micros)).cast(SqlType::DateTime { fraction })
}

fn with_time(value: Expr) -> Result<Expr> {
    let value = value.into_temporal()?;
    let fraction = value.ty.scale();
    value.cast(SqlType::DateTime { fraction })
}

fn read_date(value: Expr, format: Expr, default_day: i32) -> Result<Expr> {
    let fraction = format.as_literal().and_then(Value::as_text).map_or(Some(6), has_time_of_day);
    let time = Expr::library("$STR_TO_DATE", vec![value, format, Expr::literal(Value::Date(default_day))])?;
    time.cast(fraction.map_or(SqlType::Date, |fraction| SqlType::DateTime { fraction }))
}

fn constant_text<'a>(name: &str, format: &'a Expr) -> Result<&'a str> {
    let text = format.as_literal().and_then(Value::as_text);
    text.ok_or_else(|| Error::unsupported(format!("{name} with a format that is not a constant string")))
}

fn oracle_format(name: &str, format: &Expr) -> Result<Expr> {
    Ok(text(&translate_oracle_format(constant_text(name, format)?)?))
}

fn truncate(date: Expr, format: Option<&Expr>) -> Result<Expr> {
    let format = format.map_or(Ok("DD"), |format| constant_text("TRUNC", format))?;
    let within_day =
        |date, kept| Expr::library("DATE_FORMAT", vec![date, text(kept)])?.cast(SqlType::DateTime { fraction: 0 });
    let period = match format.to_uppercase().as_str() {
        "YYYY" | "YEAR" | "YYY" | "YY" | "Y" => "YEAR",
        "Q" => "QUARTER",
        "MM" | "MON" | "MONTH" => "MONTH",
        "IW" => "WEEK",
        "DD" | "DDD" | "J" => "DAY",
        "HH" | "HH12" | "HH24" => return within_day(date, "%Y-%m-%d %H:00"),
        "MI" => return within_day(date, "%Y-%m-%d %H:%i"),
        _ => return Err(Error::unsupported(format!("TRUNC of a date to '{format}'"))),
    };
    Expr::library("$TRUNC", vec![date, text(period)])
}
