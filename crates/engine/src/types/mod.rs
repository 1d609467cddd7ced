//! SQL types and values, and the Arrow arrays that hold them.

pub mod calendar;
mod column;
mod convert;
pub mod exact;
pub mod number_text;
mod value;

use std::fmt;

use arrow_schema::{DataType, TimeUnit};

pub use column::ColumnType;
pub use convert::{Misfit, convert};
pub use value::Value;

/// The most digits that a decimal holds.
pub const MAX_PRECISION: u8 = 38;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum SqlType {
    /// An untyped NULL.
    Null,
    /// Only inside expressions: a column between operators holds a truth value as `Int`.
    Bool,
    Int,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Double,
    Text,
    Date,
    /// `fraction` is the digits printed after the seconds.
    DateTime {
        fraction: u8,
    },
}

impl SqlType {
    pub fn arrow(self) -> DataType {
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

    /// A decimal of that many digits, or as many as there can be.
    pub fn decimal(precision: u8, scale: u8) -> Self {
        Self::Decimal { precision: precision.max(scale).clamp(1, MAX_PRECISION), scale }
    }

    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Bool | Self::Int | Self::Decimal { .. } | Self::Double)
    }

    pub fn is_temporal(self) -> bool {
        matches!(self, Self::Date | Self::DateTime { .. })
    }

    /// The precision and scale of an integer or decimal.
    pub fn digits(self) -> Option<(u8, u8)> {
        match self {
            Self::Int => Some((19, 0)),
            Self::Decimal { precision, scale } => Some((precision, scale)),
            _ => None,
        }
    }

    /// The digits after the point of a decimal or a time; 0 for other types.
    pub fn scale(self) -> u8 {
        match self {
            Self::Decimal { scale, .. } | Self::DateTime { fraction: scale } => scale,
            _ => 0,
        }
    }

    /// The least and greatest value of an integer or decimal, in units of its last digit.
    pub fn bounds(self) -> (i128, i128) {
        match self {
            Self::Decimal { precision, .. } => (1 - exact::power_of_ten(precision), exact::power_of_ten(precision) - 1),
            _ => (i64::MIN.into(), i64::MAX.into()),
        }
    }

    /// Whether values take 128 bits.
    pub fn is_wide(self) -> bool {
        matches!(self, Self::Decimal { precision: 19.., .. })
    }
}

impl fmt::Display for SqlType {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Null => out.write_str("NULL"),
            Self::Bool => out.write_str("BOOLEAN"),
            Self::Int => out.write_str("BIGINT"),
            Self::Decimal { precision, scale } => write!(out, "DECIMAL({precision},{scale})"),
            Self::Double => out.write_str("DOUBLE"),
            Self::Text => out.write_str("TEXT"),
            Self::Date => out.write_str("DATE"),
            Self::DateTime { fraction: 0 } => out.write_str("DATETIME"),
            Self::DateTime { fraction } => write!(out, "DATETIME({fraction})"),
        }
    }
}
