//! One value, for literals, bounds and printing. Rows travel as arrays.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Float64Type};
use arrow_array::{Array, ArrayRef, BooleanArray, Date32Array, Float64Array, StringViewArray};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;

use super::exact::{self, Units};
use super::number_text::{Numeral, print_decimal, print_double};
use super::{MAX_PRECISION, SqlType, calendar};
use crate::error::{Error, Result};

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
    pub fn at(array: &dyn Array, row: usize) -> Self {
        match array.data_type() {
            _ if array.is_null(row) => Self::Null,
            DataType::Boolean => Self::Bool(array.as_boolean().value(row)),
            DataType::Decimal64(_, scale) | DataType::Decimal128(_, scale) => {
                Self::Decimal { units: Units::of(array).at(row), scale: *scale as u8 }
            }
            DataType::Float64 => Self::Double(array.as_primitive::<Float64Type>().value(row)),
            DataType::Utf8View => Self::Text(array.as_string_view().value(row).into()),
            DataType::Date32 => Self::Date(array.as_primitive::<Date32Type>().value(row)),
            DataType::Timestamp(..) => Self::DateTime(Units::of(array).at(row) as i64),
            _ => Self::Int(Units::of(array).at(row) as i64),
        }
    }

    /// A number as SQL types it: an integer, a decimal, or a double if it has an exponent. `None` if `text` is no
    /// number, or has more digits than its type holds.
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

    /// An array of `ty` from values that are of that type, or NULL.
    pub fn array(values: &[Value], ty: SqlType) -> Result<ArrayRef> {
        fn each<'a, T>(values: &'a [Value], get: impl Fn(&'a Value) -> Option<T>) -> Result<Vec<Option<T>>> {
            let mistyped = |value| Error::Internal(format!("{value:?} is not of its array's type"));
            let slot = |value: &'a Value| match value {
                Value::Null => Ok(None),
                _ => get(value).map(Some).ok_or_else(|| mistyped(value)),
            };
            values.iter().map(slot).collect()
        }
        Ok(match ty {
            SqlType::Bool => Arc::new(BooleanArray::from(each(values, |value| Some(value.units()?.0 != 0))?)),
            SqlType::Double => Arc::new(Float64Array::from(each(values, Self::as_f64)?)),
            SqlType::Text => Arc::new(StringViewArray::from(each(values, Self::as_text)?)),
            SqlType::Date => Arc::new(Date32Array::from(each(values, |value| value.micros().map(calendar::day_of))?)),
            _ => {
                let units = each(values, |value| match ty {
                    SqlType::DateTime { .. } => value.micros().map(i128::from),
                    _ => value.units().map(|(units, scale)| exact::rescale(units, scale, ty.scale())),
                })?;
                let nulls = units.contains(&None).then(|| units.iter().map(Option::is_some).collect::<NullBuffer>());
                Units::Wide(&units.into_iter().map(Option::unwrap_or_default).collect()).array(ty, nulls)
            }
        })
    }

    /// As MySQL prints a value of `ty`; `None` for NULL.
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
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Double(value) => Some(*value),
            Self::Date(days) => Some(f64::from(*days)),
            Self::DateTime(micros) => Some(*micros as f64 / calendar::DAY as f64),
            _ => self.units().map(|(units, scale)| exact::to_double(units, scale)),
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// An exact number's units and scale.
    pub fn units(&self) -> Option<(i128, u8)> {
        match *self {
            Self::Bool(value) => Some((value.into(), 0)),
            Self::Int(value) => Some((value.into(), 0)),
            Self::Decimal { units, scale } => Some((units, scale)),
            _ => None,
        }
    }

    fn micros(&self) -> Option<i64> {
        match *self {
            Self::Date(days) => Some(calendar::midnight(days)),
            Self::DateTime(micros) => Some(micros),
            _ => None,
        }
    }
}
