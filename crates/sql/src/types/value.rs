//! One value, for literals, bounds and printing. Rows travel as arrays.

use std::cmp::Ordering;
use std::sync::Arc;

use super::number_text::{Numeral, print_decimal, print_double};
use super::{MAX_PRECISION, SqlType, calendar, exact};

#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Decimal {
        units: i128,
        scale: u8,
    },
    Double(f64),
    Text(Arc<str>),
    /// Days since 1970.
    Date(i32),
    /// Microseconds since 1970.
    DateTime(i64),
}

impl Value {
    /// A number as SQL types it: an integer, a decimal, or a double if it has an exponent. `None` if `text` is no
    /// number, or has more digits than its type holds.
    #[inline]
    pub fn number(text: &str) -> Option<Self> {
        let numeral = Some(Numeral::read(text)).filter(|numeral| numeral.complete)?;
        let Some((whole, scale)) = numeral.plain_digits() else {
            return Some(numeral.double()).filter(|value| value.is_finite()).map(Self::Double);
        };
        (whole + scale <= usize::from(MAX_PRECISION)).then(|| {
            let (units, scale) = (numeral.units(scale as u8), scale as u8);
            i64::try_from(units).ok().filter(|_| scale == 0).map_or(Self::Decimal { units, scale }, Self::Int)
        })
    }

    /// The smallest type that holds the value.
    #[inline]
    pub fn sql_type(&self) -> SqlType {
        match self {
            Self::Null => SqlType::Null,
            Self::Bool(_) => SqlType::Bool,
            Self::Int(_) => SqlType::Int,
            Self::Decimal { units, scale } => {
                SqlType::decimal(units.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1, *scale)
            }
            Self::Double(_) => SqlType::Double,
            Self::Text(_) => SqlType::Text,
            Self::Date(_) => SqlType::Date,
            Self::DateTime(micros) => {
                SqlType::DateTime { fraction: if micros % calendar::SECOND == 0 { 0 } else { 6 } }
            }
        }
    }

    /// As MySQL prints a value of `ty`; `None` for NULL.
    #[inline]
    pub fn print(&self, ty: SqlType) -> Option<String> {
        Some(match self {
            Self::Null => return None,
            Self::Bool(value) => u8::from(*value).to_string(),
            Self::Int(value) => value.to_string(),
            Self::Decimal { units, scale } => print_decimal(*units, *scale),
            Self::Double(value) => print_double(*value),
            Self::Text(text) => text.to_string(),
            Self::Date(days) => calendar::print_date(*days),
            Self::DateTime(micros) => calendar::print_date_time(*micros, ty.scale()),
        })
    }

    /// `None` when either is NULL or the two cannot be compared.
    #[inline]
    pub fn compare(&self, other: &Value) -> Option<Ordering> {
        if let (Some((left, left_scale)), Some((right, right_scale))) = (self.units(), other.units()) {
            let scale = left_scale.max(right_scale);
            return Some(exact::rescale(left, left_scale, scale).cmp(&exact::rescale(right, right_scale, scale)));
        }
        match (self, other) {
            (Self::Text(left), Self::Text(right)) => Some(left.cmp(right)),
            (Self::Date(_) | Self::DateTime(_), _) | (_, Self::Date(_) | Self::DateTime(_)) => {
                Some(self.micros()?.cmp(&other.micros()?))
            }
            _ => self.as_f64()?.partial_cmp(&other.as_f64()?),
        }
    }

    /// A number or date as a point on a line, for estimates.
    #[inline]
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Double(value) => Some(*value),
            Self::Date(days) => Some(f64::from(*days)),
            Self::DateTime(micros) => Some(*micros as f64 / calendar::DAY as f64),
            _ => self.units().map(|(units, scale)| exact::to_double(units, scale)),
        }
    }

    #[inline]
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// An exact number's units and scale.
    #[inline]
    pub fn units(&self) -> Option<(i128, u8)> {
        match *self {
            Self::Bool(value) => Some((value.into(), 0)),
            Self::Int(value) => Some((value.into(), 0)),
            Self::Decimal { units, scale } => Some((units, scale)),
            _ => None,
        }
    }

    /// A date or time as microseconds since 1970.
    #[inline]
    pub fn micros(&self) -> Option<i64> {
        match *self {
            Self::Date(days) => Some(calendar::midnight(days)),
            Self::DateTime(micros) => Some(micros),
            _ => None,
        }
    }
}
