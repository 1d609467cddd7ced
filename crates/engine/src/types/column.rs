//! Storing arrays in columns of a declared type.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, StringViewArray};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::DataType as ArrowType;

use super::convert::{Conversion, Misfit};
use super::{ArrowLayout, ColumnType, MAX_PRECISION, SqlType};
use crate::error::{Error, Result};

pub trait Storing {
    /// Converts an array of any Arrow type as an INSERT would. A bad value is `Error::Data` with its row.
    fn store(&self, values: &ArrayRef) -> Result<ArrayRef>;

    /// Converts an array of the type `from` to this column's type and limits.
    fn fit(&self, values: &ArrayRef, from: SqlType, misfit: Misfit) -> Result<ArrayRef>;
}

impl Storing for ColumnType {
    fn store(&self, values: &ArrayRef) -> Result<ArrayRef> {
        let (values, ty) = adopt(values)?;
        self.fit(&values, ty, Misfit::Refuse)
    }

    fn fit(&self, values: &ArrayRef, from: SqlType, misfit: Misfit) -> Result<ArrayRef> {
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
