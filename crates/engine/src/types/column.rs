//! Storing arrays in columns of a declared type.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Float64Type, TimestampMicrosecondType};
use arrow_array::{Array, ArrayRef, StringViewArray};
use arrow_schema::DataType as ArrowType;

use super::convert::{Conversion, Misfit};
use super::{ColumnType, MAX_PRECISION, SqlType, calendar};
use crate::error::{Error, Result};

pub trait Storing {
    /// Converts an array from outside the engine, laid out as any SQL type is, as an INSERT would. A bad value is `Error::Data` with its row.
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

/// Finds an array's SQL type, and refuses the values that no column of that type holds.
fn adopt(values: &ArrayRef) -> Result<(ArrayRef, SqlType)> {
    let refuse = |row: Option<usize>, message: &str| match row {
        Some(row) => Err(Error::Data { message: message.into(), row: Some(row) }),
        None => Ok(()),
    };
    let is_no_date = |day: i32| day != calendar::ZERO_DATE && !calendar::is_in_range(day);
    let no_date = "the date is infinite or outside the years 0 to 9999; write an open end as 9999-12-31";
    let ty = match values.data_type() {
        ArrowType::Boolean => SqlType::Bool,
        ArrowType::Int64 => SqlType::Int,
        ArrowType::Utf8View => SqlType::Text,
        ArrowType::Decimal64(precision, scale @ 0..) => SqlType::decimal(*precision, *scale as u8),
        ArrowType::Decimal128(_, scale @ 0..) => SqlType::decimal(MAX_PRECISION, *scale as u8),
        ArrowType::Date32 => {
            refuse(values.as_primitive::<Date32Type>().iter().position(|day| day.is_some_and(is_no_date)), no_date)?;
            SqlType::Date
        }
        ArrowType::Timestamp(..) => {
            let mut times = values.as_primitive::<TimestampMicrosecondType>().iter();
            refuse(times.position(|micros| micros.map(calendar::day_of).is_some_and(is_no_date)), no_date)?;
            SqlType::DateTime { fraction: 6 }
        }
        ArrowType::Float64 => {
            let doubles = values.as_primitive::<Float64Type>();
            let unbounded = doubles.iter().position(|double| double.is_some_and(|double| !double.is_finite()));
            refuse(unbounded, "the value is not a finite number")?;
            // Adding 0 turns -0 into 0, so that equal values have equal bits.
            return Ok((Arc::new(doubles.unary::<_, Float64Type>(|double| double + 0.0)), SqlType::Double));
        }
        other => return Err(Error::Internal(format!("no SQL type is laid out as {other}"))),
    };
    Ok((Arc::clone(values), ty))
}
