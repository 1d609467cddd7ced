//! Single values out of arrays, and into them.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Float64Type};
use arrow_array::{Array, ArrayRef, BooleanArray, Date32Array, Float64Array, StringViewArray};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;

use super::exact::{self, Units};
use super::{SqlType, Value, calendar};
use crate::error::{Error, Result};

pub trait ArrayValue: Sized {
    fn at(array: &dyn Array, row: usize) -> Self;

    /// An array of `ty` from values that are of that type, or NULL.
    fn array(values: &[Self], ty: SqlType) -> Result<ArrayRef>;
}

impl ArrayValue for Value {
    fn at(array: &dyn Array, row: usize) -> Self {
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

    fn array(values: &[Value], ty: SqlType) -> Result<ArrayRef> {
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
}
