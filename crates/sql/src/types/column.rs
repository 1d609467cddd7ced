//! Declared column types.

use std::sync::Arc;

use sqlparser::ast::{BinaryLength, CharacterLength, DataType, EnumMember, ExactNumberInfo};

use super::{MAX_PRECISION, SqlType};
use crate::suggestion;

/// Why a declared type cannot be held.
#[derive(Debug, Clone, thiserror::Error)]
pub enum TypeError {
    #[error("{0} is not supported")]
    Unsupported(String),
    #[error("{0}")]
    Invalid(String),
}

/// Oracle's NUMBER floats its point; here it is fixed.
const BARE_NUMBER: SqlType = SqlType::Decimal { precision: MAX_PRECISION, scale: 10 };

/// Held as text, so that a table with one loads. No function reads them.
const OPAQUE_TYPES: &str = "GEOMETRY POINT LINESTRING POLYGON MULTIPOINT MULTILINESTRING MULTIPOLYGON \
    GEOMETRYCOLLECTION GEOMCOLLECTION GEOGRAPHY SDO_GEOMETRY XMLTYPE XML ROWID UROWID BFILE VECTOR INET CIDR MACADDR \
    TSVECTOR ROARINGBITMAP";

/// What a mistyped name is compared with.
const COMMON_TYPES: &str = "INT INTEGER BIGINT SMALLINT TINYINT DECIMAL NUMERIC NUMBER FLOAT DOUBLE BOOLEAN CHAR \
    VARCHAR VARCHAR2 TEXT BLOB CLOB DATE DATETIME TIMESTAMP";

fn unknown(name: &str, declared: &DataType) -> TypeError {
    match suggestion(name, COMMON_TYPES.split(' ')) {
        advice if advice.is_empty() || COMMON_TYPES.split(' ').any(|known| known == name) => {
            TypeError::Unsupported(format!("the type {declared}"))
        }
        advice => TypeError::Invalid(format!("there is no type {name}{advice}")),
    }
}

/// A column's declared type: how it is held, and which values it admits.
#[derive(Debug, Clone, PartialEq)]
pub struct ColumnType {
    pub ty: SqlType,
    /// The least and greatest value of an integer or UNSIGNED column, in units of its last digit.
    pub range: Option<(i128, i128)>,
    pub max_chars: Option<u32>,
    /// CHAR, whose values lose their trailing spaces.
    pub fixed_width: bool,
    /// BIT, which takes a string as its bytes. That is how dumps write it.
    pub bit_field: bool,
    pub members: Option<Members>,
}

/// The texts that an ENUM or SET lists.
#[derive(Debug, Clone, PartialEq)]
pub struct Members {
    pub names: Arc<[String]>,
    /// SET, whose value is any of them with commas between.
    pub combine: bool,
}

impl ColumnType {
    pub fn declared(declared: &DataType) -> Result<Self, TypeError> {
        use DataType as D;
        let chars = |length: &Option<CharacterLength>| match length {
            Some(CharacterLength::IntegerLength { length, .. }) => Some(*length),
            _ => None,
        };
        Ok(match declared {
            D::TinyInt(_) | D::Bool | D::Boolean => Self::signed(8),
            D::SmallInt(_) | D::Int2(_) => Self::signed(16),
            D::MediumInt(_) => Self::signed(24),
            D::Int(_) | D::Integer(_) | D::Int4(_) => Self::signed(32),
            D::BigInt(_) | D::Int8(_) | D::Signed | D::SignedInteger => Self::signed(64),
            D::TinyIntUnsigned(_) => Self::unsigned(8),
            D::SmallIntUnsigned(_) | D::Int2Unsigned(_) => Self::unsigned(16),
            D::MediumIntUnsigned(_) => Self::unsigned(24),
            D::IntUnsigned(_) | D::IntegerUnsigned(_) | D::Int4Unsigned(_) => Self::unsigned(32),
            D::BigIntUnsigned(_) | D::Int8Unsigned(_) | D::Unsigned | D::UnsignedInteger => Self::unsigned(64),
            D::Bit(bits) => Self { bit_field: true, ..Self::unsigned(bits.unwrap_or(1).clamp(1, 64) as u32) },
            D::Decimal(digits) | D::Dec(digits) | D::Numeric(digits) => Self::decimal(digits)?,
            D::DecimalUnsigned(digits) | D::DecUnsigned(digits) => Self::decimal(digits)?.without_sign(),
            D::Zerofill(inner) => Self::declared(inner)?.without_sign(),
            D::Collate(inner, _) => Self::declared(inner)?,
            D::Float(_) | D::Float4 | D::Float8 | D::Real | D::Double(_) | D::DoublePrecision => {
                Self::holding(SqlType::Double)
            }
            D::FloatUnsigned(_) | D::RealUnsigned | D::DoubleUnsigned(_) | D::DoublePrecisionUnsigned => {
                Self::holding(SqlType::Double)
            }
            D::Char(length) | D::Character(length) => {
                Self { fixed_width: true, ..Self::text(chars(length).or(Some(1))) }
            }
            D::Varchar(length) | D::Nvarchar(length) | D::CharVarying(length) | D::CharacterVarying(length) => {
                Self::text(chars(length))
            }
            D::Binary(length) => Self::text(length.or(Some(1))),
            D::Varbinary(Some(BinaryLength::IntegerLength { length })) => Self::text(Some(*length)),
            D::Enum(members, _) => {
                let name = |(EnumMember::Name(name) | EnumMember::NamedValue(name, _)): &EnumMember| name.clone();
                let names: Arc<[String]> = members.iter().map(name).collect();
                let text = Self::text(names.iter().map(|name| name.chars().count() as u64).max());
                Self { members: Some(Members { names, combine: false }), ..text }
            }
            D::Set(names) => {
                Self { members: Some(Members { names: names.as_slice().into(), combine: true }), ..Self::text(None) }
            }
            D::TinyText | D::TinyBlob => Self::text(Some(255)),
            D::Text | D::MediumText | D::LongText | D::Clob(_) | D::Blob(_) | D::MediumBlob | D::LongBlob => {
                Self::text(None)
            }
            D::JSON | D::JSONB | D::Time(..) | D::Uuid | D::Bytea | D::Array(_) => Self::text(None),
            D::Date => Self::holding(SqlType::Date),
            // Oracle's nanoseconds are rounded to microseconds.
            D::Datetime(fraction) | D::Timestamp(fraction, _) => {
                Self::holding(SqlType::DateTime { fraction: fraction.unwrap_or(0).min(6) as u8 })
            }
            D::Custom(name, modifiers) => {
                let modifiers: Vec<String> = modifiers.iter().map(ToString::to_string).collect();
                let name = name.0.last().map(|last| last.to_string().trim_matches(['"', '`']).to_uppercase());
                let name = name.unwrap_or_default();
                return Self::named(&name, &modifiers).unwrap_or_else(|| Err(unknown(&name, declared)));
            }
            _ => return Err(TypeError::Unsupported(format!("the type {declared}"))),
        })
    }

    /// The types that the parser knows only as a name, mostly Oracle's.
    fn named(name: &str, modifiers: &[String]) -> Option<Result<Self, TypeError>> {
        let size = modifiers.first().and_then(|size| size.parse::<u64>().ok());
        Some(Ok(match name {
            "NUMBER" | "FIXED" if !modifiers.is_empty() => {
                let scale = modifiers.get(1).map_or(Some(0), |scale| scale.parse().ok())?;
                let precision = size.unwrap_or(MAX_PRECISION.into());
                return Some(Self::decimal(&ExactNumberInfo::PrecisionAndScale(precision, scale)));
            }
            "NUMBER" => Self::holding(BARE_NUMBER),
            "BINARY_FLOAT" | "BINARY_DOUBLE" => Self::holding(SqlType::Double),
            "VARCHAR2" | "NVARCHAR2" | "RAW" => Self::text(size),
            "NCHAR" => Self { fixed_width: true, ..Self::text(size.or(Some(1))) },
            "NCLOB" | "LONG" | "TEXT" => Self::text(None),
            _ if OPAQUE_TYPES.split(' ').any(|opaque| opaque == name) => Self::text(None),
            "YEAR" => Self { range: Some((0, 2155)), ..Self::holding(SqlType::Int) },
            "SERIAL" => Self::unsigned(64),
            _ => return None,
        }))
    }

    /// The column that CREATE TABLE AS makes for values of `ty`.
    pub fn holding(ty: SqlType) -> Self {
        let ty = if matches!(ty, SqlType::Null | SqlType::Bool) { SqlType::Int } else { ty };
        Self { ty, range: None, max_chars: None, fixed_width: false, bit_field: false, members: None }
    }

    fn signed(bits: u32) -> Self {
        Self { range: Some((-1 << (bits - 1), (1 << (bits - 1)) - 1)), ..Self::holding(SqlType::Int) }
    }

    fn unsigned(bits: u32) -> Self {
        let ty = if bits < 64 { SqlType::Int } else { SqlType::decimal(20, 0) };
        Self { range: Some((0, (1 << bits) - 1)), ..Self::holding(ty) }
    }

    fn without_sign(self) -> Self {
        match (self.ty, self.bounds()) {
            (SqlType::Int, (least, greatest)) => Self::unsigned((greatest - least).count_ones()),
            (SqlType::Decimal { .. }, (_, greatest)) => Self { range: Some((0, greatest)), ..self },
            _ => self,
        }
    }

    fn decimal(digits: &ExactNumberInfo) -> Result<Self, TypeError> {
        let (precision, scale) = match *digits {
            ExactNumberInfo::None => (10, 0),
            ExactNumberInfo::Precision(precision) => (precision, 0),
            ExactNumberInfo::PrecisionAndScale(precision, scale) => (precision, scale),
        };
        if precision > MAX_PRECISION.into() {
            return Err(TypeError::Unsupported(format!("DECIMAL{digits}, with more than {MAX_PRECISION} digits,")));
        }
        if precision == 0 || !(0..=precision as i64).contains(&scale) {
            return Err(TypeError::Invalid(format!(
                "DECIMAL{digits} needs a precision above 0 and a scale from 0 to it"
            )));
        }
        Ok(Self::holding(SqlType::decimal(precision as u8, scale as u8)))
    }

    fn text(max_chars: Option<u64>) -> Self {
        Self { max_chars: max_chars.and_then(|chars| chars.try_into().ok()), ..Self::holding(SqlType::Text) }
    }

    /// The least and greatest value of an integer or decimal column, in units of its last digit.
    pub fn bounds(&self) -> (i128, i128) {
        self.range.unwrap_or(self.ty.bounds())
    }

    /// Whether every value of `ty` is stored as it is.
    pub fn admits_all(&self, ty: SqlType) -> bool {
        self.ty == ty && self.bounds() == ty.bounds() && self.max_chars.is_none() && !self.fixed_width
    }
}
