//! Columns seen by width alone, so that a kernel that only moves or matches values is written once for all types.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Decimal64Type, Decimal128Type, Float64Type, Int64Type, TimestampMicrosecondType};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, PrimitiveArray, StringViewArray};
use arrow_buffer::{Buffer, NullBuffer};
use arrow_schema::DataType;

#[derive(Clone, Copy)]
pub enum Lanes<'a> {
    Four(&'a [i32]),
    /// Doubles too, as their bits.
    Eight(&'a [i64]),
    Sixteen(&'a [i128]),
    Text(&'a StringViewArray),
}

impl<'a> Lanes<'a> {
    pub fn of(array: &'a ArrayRef) -> Self {
        match array.data_type() {
            DataType::Date32 => Self::Four(array.as_primitive::<Date32Type>().values()),
            DataType::Int64 => Self::Eight(array.as_primitive::<Int64Type>().values()),
            DataType::Decimal64(..) => Self::Eight(array.as_primitive::<Decimal64Type>().values()),
            DataType::Timestamp(..) => Self::Eight(array.as_primitive::<TimestampMicrosecondType>().values()),
            DataType::Float64 => Self::Eight(array.as_primitive::<Float64Type>().values().inner().typed_data()),
            DataType::Decimal128(..) => Self::Sixteen(array.as_primitive::<Decimal128Type>().values()),
            DataType::Utf8View => Self::Text(array.as_string_view()),
            other => unreachable!("no column has the type {other}"),
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::Four(values) => size_of_val(values),
            Self::Eight(values) => size_of_val(values),
            Self::Sixteen(values) => size_of_val(values),
            Self::Text(text) if text.data_buffers().is_empty() => text.len() * size_of::<u128>(),
            Self::Text(text) => text.len() * size_of::<u128>() + text.total_buffer_bytes_used(),
        }
    }
}

/// A fixed-width column from its lanes.
pub fn array_of(data_type: &DataType, values: Buffer, nulls: Option<NullBuffer>) -> ArrayRef {
    fn typed<T: ArrowPrimitiveType>(data_type: &DataType, values: Buffer, nulls: Option<NullBuffer>) -> ArrayRef {
        Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(data_type.clone()))
    }
    match data_type {
        DataType::Date32 => typed::<Date32Type>(data_type, values, nulls),
        DataType::Int64 => typed::<Int64Type>(data_type, values, nulls),
        DataType::Decimal64(..) => typed::<Decimal64Type>(data_type, values, nulls),
        DataType::Timestamp(..) => typed::<TimestampMicrosecondType>(data_type, values, nulls),
        DataType::Float64 => typed::<Float64Type>(data_type, values, nulls),
        DataType::Decimal128(..) => typed::<Decimal128Type>(data_type, values, nulls),
        other => unreachable!("{other} has no fixed width"),
    }
}

/// A text column from views that were taken out of other columns.
///
/// Every view must be one of a valid column, and point to the same bytes in `buffers` as it did there. Checking the
/// encoding of those again would take a quarter of an INSERT's time.
pub(super) fn moved_text(views: Vec<u128>, buffers: Arc<[Buffer]>, nulls: Option<NullBuffer>) -> ArrayRef {
    if cfg!(debug_assertions) {
        return Arc::new(StringViewArray::new(views.into(), buffers, nulls));
    }
    assert!(nulls.as_ref().is_none_or(|nulls| nulls.len() == views.len()), "a text column has a bit for each row");
    // SAFETY: `take` and `ColumnBuilder`, the only callers, move whole views together with their bytes.
    #[expect(unsafe_code)]
    Arc::new(unsafe { StringViewArray::new_unchecked(views.into(), buffers, nulls) })
}

/// The longest string that a view holds itself, padded with zeros.
pub const INLINE_BYTES: u32 = 12;
