//! SQL types and single values.
//!
//! The engine calls these for every row, so they are `#[inline]`: that compiles them into the engine, at its level of
//! optimisation.

pub mod calendar;
mod column;
pub mod exact;
pub mod number_text;
mod value;

use std::fmt;

pub use column::{ColumnType, Members, TypeError};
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
    /// A decimal of that many digits, or as many as there can be.
    #[inline]
    pub fn decimal(precision: u8, scale: u8) -> Self {
        Self::Decimal { precision: precision.max(scale).clamp(1, MAX_PRECISION), scale }
    }

    #[inline]
    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Bool | Self::Int | Self::Decimal { .. } | Self::Double)
    }

    #[inline]
    pub fn is_temporal(self) -> bool {
        matches!(self, Self::Date | Self::DateTime { .. })
    }

    /// The precision and scale of an integer or decimal.
    #[inline]
    pub fn digits(self) -> Option<(u8, u8)> {
        match self {
            Self::Int => Some((19, 0)),
            Self::Decimal { precision, scale } => Some((precision, scale)),
            _ => None,
        }
    }

    /// The digits after the point of a decimal or a time; 0 for other types.
    #[inline]
    pub fn scale(self) -> u8 {
        match self {
            Self::Decimal { scale, .. } | Self::DateTime { fraction: scale } => scale,
            _ => 0,
        }
    }

    /// The least and greatest value of an integer or decimal, in units of its last digit.
    #[inline]
    pub fn bounds(self) -> (i128, i128) {
        match self {
            Self::Decimal { precision, .. } => (1 - exact::power_of_ten(precision), exact::power_of_ten(precision) - 1),
            _ => (i64::MIN.into(), i64::MAX.into()),
        }
    }

    /// Whether values take 128 bits.
    #[inline]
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
