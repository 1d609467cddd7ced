//! Literals and CAST.

use sqlparser::ast::{self, DataType};

use super::super::library::big_endian;
use super::super::{Expr, ExprKind, Function};
use super::{integer, text};
use crate::error::{Error, Result};
use crate::types::{ColumnType, MAX_PRECISION, SqlType, Value, calendar};

pub fn value(value: &ast::Value) -> Result<Expr> {
    Ok(Expr::literal(match value {
        ast::Value::Null => Value::Null,
        ast::Value::Boolean(value) => Value::Bool(*value),
        ast::Value::Number(digits, _) => Value::number(digits).ok_or_else(|| {
            Error::invalid(format!(
                "the number is out of range: a DECIMAL has at most {MAX_PRECISION} digits, a DOUBLE is below 1.8e308"
            ))
        })?,
        ast::Value::SingleQuotedString(text)
        | ast::Value::DoubleQuotedString(text)
        | ast::Value::NationalStringLiteral(text) => Value::Text(text.as_str().into()),
        ast::Value::SingleQuotedByteStringLiteral(bits) => {
            Value::Int(i64::from_str_radix(bits, 2).map_err(|_| Error::unsupported(format!("the bit string {value}")))?)
        }
        ast::Value::HexStringLiteral(digits) => return hexadecimal(digits),
        ast::Value::Placeholder(name) => return Err(Error::invalid(format!("the placeholder {name} needs a value"))),
        _ => return Err(Error::unsupported(format!("the literal {value}"))),
    }))
}

/// Bytes that are not UTF-8, as in a dump of a BLOB, become one character each.
fn hexadecimal(digits: &str) -> Result<Expr> {
    let nibbles: Option<Vec<u8>> = digits.chars().map(|digit| Some(digit.to_digit(16)? as u8)).collect();
    let nibbles = nibbles.ok_or_else(|| Error::invalid(format!("'{digits}' is not hexadecimal")))?;
    let bytes: Vec<u8> = nibbles.rchunks(2).rev().map(|pair| pair.iter().fold(0, |byte, n| byte << 4 | n)).collect();
    let spelt = str::from_utf8(&bytes).map_or_else(|_| bytes.iter().copied().map(char::from).collect(), str::to_owned);
    let number = big_endian(&bytes);
    let number = i64::try_from(number).map_or(Value::Decimal { units: number.into(), scale: 0 }, Value::Int);
    let readings = vec![text(&spelt), Expr::literal(number)];
    Ok(Expr { kind: ExprKind::Call(Function::Hexadecimal, readings), ty: SqlType::Text })
}

/// `DATE '...'` or `TIMESTAMP '...'`.
pub fn typed(literal: &ast::TypedString) -> Result<Expr> {
    let text = value(&literal.value.value)?;
    let moment = text.as_literal().and_then(Value::as_text).and_then(calendar::parse);
    match (&literal.data_type, moment.map(|moment| moment.fraction)) {
        (DataType::Date, Some(None)) => text.cast(SqlType::Date),
        (DataType::Timestamp(..) | DataType::Datetime(_), Some(fraction)) => {
            text.cast(SqlType::DateTime { fraction: fraction.unwrap_or(0) })
        }
        (DataType::Date | DataType::Timestamp(..) | DataType::Datetime(_), _) => {
            Err(Error::invalid(format!("{} is not a valid {}", literal.value, literal.data_type)))
        }
        (DataType::Binary(None), _) => Ok(text),
        (other, _) => Err(Error::unsupported(format!("a {other} literal"))),
    }
}

pub fn cast(value: Expr, declared: &DataType) -> Result<Expr> {
    match declared {
        DataType::Char(None) | DataType::Character(None) | DataType::Binary(None) => value.cast(SqlType::Text),
        DataType::Unsigned | DataType::UnsignedInteger => {
            Expr::library("$UNSIGNED", vec![value.without_text_fraction()?])
        }
        DataType::Time(..) | DataType::JSON | DataType::Binary(_) => {
            Err(Error::unsupported(format!("CAST to {declared}")))
        }
        _ => match ColumnType::declared(declared)? {
            ColumnType { max_chars: Some(chars), .. } => Expr::library("LEFT", vec![value, integer(chars.into())]),
            ColumnType { ty: SqlType::Int, .. } => value.into_integer(),
            ColumnType { ty, .. } => if ty.is_numeric() { value.unrounded() } else { value }.clip(ty),
        },
    }
}
