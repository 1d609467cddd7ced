//! The Arrow arrays that hold the types and values of `pxtune_sql::types`.

mod column;
mod convert;
pub mod exact;
mod value;

use arrow_schema::{DataType, TimeUnit};

pub use column::Storing;
pub use convert::{Misfit, convert};
pub(crate) use pxtune_sql::types::{ColumnType, MAX_PRECISION, SqlType, Value, calendar, number_text};
pub use value::ArrayValue;

pub trait ArrowLayout {
    /// The type of the arrays that hold it.
    fn arrow(self) -> DataType;
}

impl ArrowLayout for SqlType {
    #[inline]
    fn arrow(self) -> DataType {
        match self {
            Self::Bool => DataType::Boolean,
            Self::Null | Self::Int => DataType::Int64,
            Self::Decimal { precision: precision @ ..=18, scale } => DataType::Decimal64(precision, scale as i8),
            Self::Decimal { precision, scale } => DataType::Decimal128(precision, scale as i8),
            Self::Double => DataType::Float64,
            Self::Text => DataType::Utf8View,
            Self::Date => DataType::Date32,
            Self::DateTime { .. } => DataType::Timestamp(TimeUnit::Microsecond, None),
        }
    }
}
