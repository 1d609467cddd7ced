//! Declared column types, and storing values in them.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, StringViewArray};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::DataType as ArrowType;
use sqlparser::ast::{BinaryLength, CharacterLength, DataType, EnumMember, ExactNumberInfo};

use super::convert::{Conversion, Misfit};
use super::{MAX_PRECISION, SqlType};
use crate::error::{Error, Result};

/// Oracle's NUMBER floats its point; here it is fixed.
const BARE_NUMBER: SqlType = SqlType::Decimal { precision: MAX_PRECISION, scale: 10 };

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
}

impl ColumnType {
    pub fn declared(declared: &DataType) -> Result<Self> {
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
                let width =
                    |(EnumMember::Name(name) | EnumMember::NamedValue(name, _)): &EnumMember| name.chars().count();
                Self::text(members.iter().map(|member| width(member) as u64).max())
            }
            D::TinyText | D::TinyBlob => Self::text(Some(255)),
            D::Text | D::MediumText | D::LongText | D::Clob(_) | D::Blob(_) | D::MediumBlob | D::LongBlob => {
                Self::text(None)
            }
            D::JSON | D::Set(_) | D::Time(..) => Self::text(None),
            D::Date => Self::holding(SqlType::Date),
            // Oracle's nanoseconds are rounded to microseconds.
            D::Datetime(fraction) | D::Timestamp(fraction, _) => {
                Self::holding(SqlType::DateTime { fraction: fraction.unwrap_or(0).min(6) as u8 })
            }
            D::Custom(name, modifiers) => {
                let modifiers: Vec<String> = modifiers.iter().map(ToString::to_string).collect();
                return Self::named(&name.to_string().to_uppercase(), &modifiers)
                    .unwrap_or_else(|| Err(Error::unsupported(format!("the type {declared}"))));
            }
            _ => return Err(Error::unsupported(format!("the type {declared}"))),
        })
    }

    /// The types that the parser knows only as a name, mostly Oracle's.
    fn named(name: &str, modifiers: &[String]) -> Option<Result<Self>> {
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
            "YEAR" => Self { range: Some((0, 2155)), ..Self::holding(SqlType::Int) },
            "SERIAL" => Self::unsigned(64),
            _ => return None,
        }))
    }

    /// The column that CREATE TABLE AS makes for values of `ty`.
    pub fn holding(ty: SqlType) -> Self {
        let ty = if matches!(ty, SqlType::Null | SqlType::Bool) { SqlType::Int } else { ty };
        Self { ty, range: None, max_chars: None, fixed_width: false, bit_field: false }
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

    fn decimal(digits: &ExactNumberInfo) -> Result<Self> {
        let (precision, scale) = match *digits {
            ExactNumberInfo::None => (10, 0),
            ExactNumberInfo::Precision(precision) => (precision, 0),
            ExactNumberInfo::PrecisionAndScale(precision, scale) => (precision, scale),
        };
        if precision > MAX_PRECISION.into() {
            return Err(Error::unsupported(format!("DECIMAL{digits}, with more than {MAX_PRECISION} digits,")));
        }
        if precision == 0 || !(0..=precision as i64).contains(&scale) {
            return Err(Error::invalid(format!("DECIMAL{digits} needs a precision above 0 and a scale from 0 to it")));
        }
        Ok(Self::holding(SqlType::decimal(precision as u8, scale as u8)))
    }

    fn text(max_chars: Option<u64>) -> Self {
        Self { max_chars: max_chars.and_then(|chars| chars.try_into().ok()), ..Self::holding(SqlType::Text) }
    }

    fn bounds(&self) -> (i128, i128) {
        self.range.unwrap_or(self.ty.bounds())
    }

    /// Whether every value of `ty` is stored as it is.
    pub fn admits_all(&self, ty: SqlType) -> bool {
        self.ty == ty && self.bounds() == ty.bounds() && self.max_chars.is_none() && !self.fixed_width
    }

    /// Converts an array of any Arrow type as an INSERT would. A bad value is `Error::Data` with its row.
    pub fn store(&self, values: &ArrayRef) -> Result<ArrayRef> {
        let (values, ty) = adopt(values)?;
        self.fit(&values, ty, Misfit::Refuse)
    }

    /// Converts an array of the type `from` to this column's type and limits.
    pub fn fit(&self, values: &ArrayRef, from: SqlType, misfit: Misfit) -> Result<ArrayRef> {
        let conversion = Conversion { values, from, to: self.ty, misfit, bounds: self.bounds() };
        let converted = conversion.run()?;
        let (Some(max_chars), Some(texts)) = (self.max_chars, converted.as_string_view_opt()) else {
            return Ok(converted);
        };
        let padded = self.fixed_width && texts.bytes_iter().any(|text| text.ends_with(b" "));
        if !padded && texts.lengths().fold(0, u32::max) <= max_chars {
            return Ok(converted);
        }
        let mut fitted = Vec::with_capacity(texts.len());
        for (row, text) in texts.iter().enumerate() {
            let end = |text: &str| text.char_indices().nth(max_chars as usize).map_or(text.len(), |(end, _)| end);
            let parts = text.map(|text| text.split_at(end(text)));
            if misfit == Misfit::Refuse && parts.is_some_and(|(_, lost)| lost.bytes().any(|byte| byte != b' ')) {
                return Err(conversion.refusal(row, &format!("is too long (at most {max_chars} characters)")));
            }
            fitted.push(parts.map(|(kept, _)| if self.fixed_width { kept.trim_end_matches(' ') } else { kept }));
        }
        Ok(Arc::new(StringViewArray::from(fitted)))
    }
}

/// A file's array in the layout of the nearest SQL type.
fn adopt(values: &ArrayRef) -> Result<(ArrayRef, SqlType)> {
    use ArrowType as A;
    let cast = |to: &ArrowType| {
        cast_with_options(values, to, &CastOptions { safe: false, ..CastOptions::default() }).map_err(|error| {
            Error::data(format!("values of the type {} cannot be stored: {error}", values.data_type()))
        })
    };
    let ty = match values.data_type() {
        A::Dictionary(_, plain) => return adopt(&cast(plain)?),
        A::Null => SqlType::Null,
        A::Boolean => SqlType::Bool,
        A::UInt64 => SqlType::decimal(20, 0),
        integer if integer.is_integer() => SqlType::Int,
        // Through its shortest digits, so that 1.1 does not become 1.100000023841858.
        A::Float32 => SqlType::Text,
        A::Float16 | A::Float64 => SqlType::Double,
        A::Decimal32(precision, scale) | A::Decimal64(precision, scale) if *scale >= 0 => {
            SqlType::decimal(*precision, *scale as u8)
        }
        A::Decimal128(_, scale @ 0..) => SqlType::decimal(MAX_PRECISION, *scale as u8),
        A::Date32 | A::Date64 => SqlType::Date,
        A::Timestamp(..) => SqlType::DateTime { fraction: 6 },
        _ => SqlType::Text,
    };
    if let (A::Decimal128(..), SqlType::Decimal { .. }) = (values.data_type(), ty) {
        return Ok((values.clone(), ty));
    }
    let adopted = cast(&ty.arrow())?;
    let Some(doubles) = adopted.as_primitive_opt::<Float64Type>() else { return Ok((adopted, ty)) };
    match doubles.iter().position(|double| double.is_some_and(|double| !double.is_finite())) {
        Some(row) => Err(Error::Data { message: format!("{} is not a number", doubles.value(row)), row: Some(row) }),
        None => Ok((Arc::new(doubles.unary::<_, Float64Type>(|double| double + 0.0)), ty)),
    }
}
