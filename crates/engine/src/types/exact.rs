//! Arrays of integers and decimals, as whole numbers of their last digit.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal64Type, Decimal128Type, Int64Type, TimestampMicrosecondType};
use arrow_array::{Array, ArrayRef, Decimal64Array, Decimal128Array, Int64Array, TimestampMicrosecondArray};
use arrow_buffer::{NullBuffer, ScalarBuffer};
use arrow_schema::DataType;

use super::{ArrowLayout, SqlType};
pub use pxtune_sql::types::exact::{Rounding, divide, power_of_ten, rescale, to_double};

/// The values of an array of integers, decimals or times.
#[derive(Clone, Copy)]
pub enum Units<'a> {
    Narrow(&'a ScalarBuffer<i64>),
    Wide(&'a ScalarBuffer<i128>),
}

impl<'a> Units<'a> {
    pub fn of(array: &'a dyn Array) -> Self {
        match array.data_type() {
            DataType::Decimal128(..) => Self::Wide(array.as_primitive::<Decimal128Type>().values()),
            DataType::Decimal64(..) => Self::Narrow(array.as_primitive::<Decimal64Type>().values()),
            DataType::Timestamp(..) => Self::Narrow(array.as_primitive::<TimestampMicrosecondType>().values()),
            _ => Self::Narrow(array.as_primitive::<Int64Type>().values()),
        }
    }

    /// An array of one value stands for every row.
    #[inline]
    pub fn at(self, row: usize) -> i128 {
        match self {
            Self::Narrow(values) => values[row.min(values.len() - 1)].into(),
            Self::Wide(values) => values[row.min(values.len() - 1)],
        }
    }

    /// Whether every slot, NULL or not, lies within the bounds.
    pub fn within(self, (least, greatest): (i128, i128)) -> bool {
        match self {
            Self::Narrow(values) => {
                let [least, greatest] = [least, greatest].map(|end| end.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
                // Subtractions and ORs vectorise on every x86-64; 64-bit comparisons do not.
                let signs = |all, value: &i64| all | value.wrapping_sub(least) | greatest.wrapping_sub(*value);
                (least, greatest) == (i64::MIN, i64::MAX)
                    || values.iter().fold(0, signs) >= 0
                    || values.iter().all(|value| (least..=greatest).contains(value))
            }
            Self::Wide(values) => {
                let span = greatest.abs_diff(least);
                values.iter().all(|value| value.wrapping_sub(least) as u128 <= span)
            }
        }
    }

    /// The same numbers as an array of `ty`, which must hold them. Nothing is copied unless the width changes.
    pub fn array(self, ty: SqlType, nulls: Option<NullBuffer>) -> ArrayRef {
        match (self, ty.is_wide()) {
            (Self::Narrow(values), false) => narrow_array(ty, values.clone(), nulls),
            (Self::Narrow(values), true) => wide_array(ty, values.iter().map(|v| i128::from(*v)).collect(), nulls),
            (Self::Wide(values), false) => narrow_array(ty, values.iter().map(|v| *v as i64).collect(), nulls),
            (Self::Wide(values), true) => wide_array(ty, values.clone(), nulls),
        }
    }
}

pub fn narrow_array(ty: SqlType, values: ScalarBuffer<i64>, nulls: Option<NullBuffer>) -> ArrayRef {
    match ty {
        SqlType::Decimal { .. } => Arc::new(Decimal64Array::new(values, nulls).with_data_type(ty.arrow())),
        SqlType::DateTime { .. } => Arc::new(TimestampMicrosecondArray::new(values, nulls)),
        _ => Arc::new(Int64Array::new(values, nulls)),
    }
}

pub fn wide_array(ty: SqlType, values: ScalarBuffer<i128>, nulls: Option<NullBuffer>) -> ArrayRef {
    Arc::new(Decimal128Array::new(values, nulls).with_data_type(ty.arrow()))
}
