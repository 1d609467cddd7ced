//! A Parquet column as an array of the nearest SQL type.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail};
use arrow_array::builder::StringViewBuilder;
use arrow_array::{ArrayRef, BooleanArray, Date32Array, Float64Array, new_null_array};
use arrow_buffer::{BooleanBuffer, NullBuffer, i256};
use chrono::NaiveTime;
use itertools::Itertools;
use parquet::basic::{ConvertedType, Encoding, LogicalType, TimeUnit, Type as Physical};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{
    BoolType, ByteArray, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type, Int64Type,
    Int96, Int96Type,
};
use parquet::file::reader::RowGroupReader;
use parquet::schema::types::ColumnDescriptor;
use pxtune_engine::error::Error;
use pxtune_engine::types::exact::{narrow_array, wide_array};
use pxtune_sql::types::{MAX_PRECISION, SqlType, calendar};

/// INT96 counts Julian days.
const JULIAN_DAY_OF_1970: i64 = 2_440_588;
const MOMENT: SqlType = SqlType::DateTime { fraction: 6 };

/// Some rows of a column, as Parquet stores them.
struct Stored<V> {
    /// Without the NULLs.
    values: Vec<V>,
    nulls: Option<NullBuffer>,
}

pub fn read(group: &dyn RowGroupReader, leaf: usize, rows: &Range<usize>) -> Result<ArrayRef> {
    let chunk = group.metadata().column(leaf);
    let column = chunk.column_descr();
    if column.logical_type_ref() == Some(&LogicalType::Unknown) {
        return Ok(new_null_array(&arrow_schema::DataType::Utf8View, rows.len()));
    }
    let has_only_deltas = chunk.encodings_mask().is_set(Encoding::DELTA_BINARY_PACKED)
        && chunk.encodings().all(|encoding| matches!(encoding, Encoding::DELTA_BINARY_PACKED | Encoding::RLE));
    match column.physical_type() {
        Physical::BOOLEAN => {
            let stored = decode::<BoolType>(group, leaf, rows)?;
            Ok(Arc::new(BooleanArray::new(stored.each_row(|truth| *truth).into(), stored.nulls)))
        }
        // DuckDB starts unsigned deltas from a 33-bit number, which the 32-bit decoder refuses.
        Physical::INT32 if has_only_deltas => {
            small_integers(column, decode::<Int64Type>(group, leaf, rows)?.map(|value| value as i32))
        }
        Physical::INT32 => small_integers(column, decode::<Int32Type>(group, leaf, rows)?),
        Physical::INT64 => integers(column, decode::<Int64Type>(group, leaf, rows)?),
        Physical::INT96 => Ok(decode::<Int96Type>(group, leaf, rows)?.map(int96_micros).array(MOMENT)),
        // Through its shortest digits, so that 1.1 does not become 1.100000023841858.
        Physical::FLOAT => {
            let stored = decode::<FloatType>(group, leaf, rows)?;
            Ok(doubles(stored.map(|single| single.to_string().parse().unwrap_or(f64::NAN))))
        }
        Physical::DOUBLE => Ok(doubles(decode::<DoubleType>(group, leaf, rows)?)),
        Physical::BYTE_ARRAY => byte_strings(column, decode::<ByteArrayType>(group, leaf, rows)?),
        Physical::FIXED_LEN_BYTE_ARRAY => {
            byte_strings(column, decode::<FixedLenByteArrayType>(group, leaf, rows)?.map(ByteArray::from))
        }
    }
}

/// The reader is made here, and not by the parquet crate, so that its loops are compiled with this crate's optimisation.
fn decode<T: DataType>(group: &dyn RowGroupReader, leaf: usize, rows: &Range<usize>) -> Result<Stored<T::T>> {
    let column = group.metadata().column(leaf).column_descr_ptr();
    let mut reader = ColumnReaderImpl::<T>::new(column, group.get_column_page_reader(leaf)?);
    reader.skip_records(rows.start)?;
    let (mut levels, mut values) = (Vec::with_capacity(rows.len()), Vec::with_capacity(rows.len()));
    reader.read_records(rows.len(), Some(&mut levels), None, &mut values)?;
    let present = || BooleanBuffer::collect_bool(levels.len(), |row| levels[row] == 1);
    Ok(Stored { nulls: (values.len() < levels.len()).then(|| present().into()), values })
}

impl<V> Stored<V> {
    fn map<U>(self, convert: impl Fn(V) -> U) -> Stored<U> {
        Stored { values: self.values.into_iter().map(convert).collect(), nulls: self.nulls }
    }

    /// With a filler in each row that is NULL.
    fn each_row<U: Clone + Default>(&self, convert: impl Fn(&V) -> U) -> Vec<U> {
        let Some(nulls) = &self.nulls else { return self.values.iter().map(convert).collect() };
        let mut rows = vec![U::default(); nulls.len()];
        nulls.valid_indices().zip(&self.values).for_each(|(row, value)| rows[row] = convert(value));
        rows
    }

    /// `write` appends a value's text, or says why it has none.
    fn texts(&self, write: impl Fn(&V, &mut StringViewBuilder) -> Result<(), &'static str>) -> Result<ArrayRef> {
        let rows = self.nulls.as_ref().map_or(self.values.len(), NullBuffer::len);
        let (mut texts, mut values) = (StringViewBuilder::with_capacity(rows), self.values.iter());
        for row in 0..rows {
            let is_valid = self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
            match is_valid.then(|| values.next()).flatten() {
                Some(value) => {
                    write(value, &mut texts).map_err(|cause| Error::Data { message: cause.into(), row: Some(row) })?;
                }
                None => texts.append_null(),
            }
        }
        Ok(Arc::new(texts.finish()))
    }

    fn printed(&self, print: &dyn Fn(&V) -> Option<String>) -> Result<ArrayRef> {
        self.texts(|value, texts| print(value).map(|text| texts.append_value(text)).ok_or("the value is damaged"))
    }
}

impl Stored<i64> {
    fn array(self, ty: SqlType) -> ArrayRef {
        let values = if self.nulls.is_some() { self.each_row(|value| *value) } else { self.values };
        narrow_array(ty, values.into(), self.nulls)
    }
}

fn small_integers(column: &ColumnDescriptor, stored: Stored<i32>) -> Result<ArrayRef> {
    match column.converted_type() {
        ConvertedType::DATE => Ok(Arc::new(Date32Array::new(stored.each_row(|day| *day).into(), stored.nulls))),
        ConvertedType::UINT_32 => integers(column, stored.map(|bits| bits.cast_unsigned().into())),
        _ => integers(column, stored.map(i64::from)),
    }
}

fn integers(column: &ColumnDescriptor, stored: Stored<i64>) -> Result<ArrayRef> {
    use ConvertedType as C;
    let time_of_day = |nanos_in_unit: i64| {
        stored.printed(&|units| {
            let nanos = u64::try_from(units.checked_mul(nanos_in_unit)?).ok()?;
            let (seconds, nanos) = (u32::try_from(nanos / 1_000_000_000).ok()?, (nanos % 1_000_000_000) as u32);
            let time = NaiveTime::from_num_seconds_from_midnight_opt(seconds, nanos).map(|time| time.to_string());
            time.or_else(|| (seconds == 86_400).then(|| "24:00:00".into()))
        })
    };
    // Only nanoseconds have no converted type.
    Ok(match (column.logical_type_ref(), column.converted_type()) {
        (_, C::DECIMAL) => stored.array(SqlType::decimal(18, column.type_scale().clamp(0, 18) as u8)),
        (_, C::UINT_64) => wide_array(
            SqlType::decimal(20, 0),
            stored.each_row(|bits| bits.cast_unsigned().into()).into(),
            stored.nulls,
        ),
        (Some(LogicalType::Timestamp(moment)), _) if moment.unit == TimeUnit::NANOS => {
            // The two ends stand for infinity, and must not become days in 1677 and 2262.
            let is_infinite = |nanos: i64| nanos.unsigned_abs() >= i64::MAX as u64;
            stored.map(|nanos| if is_infinite(nanos) { nanos } else { nanos.div_euclid(1000) }).array(MOMENT)
        }
        (_, C::TIMESTAMP_MILLIS) => stored.map(|millis| millis.saturating_mul(1000)).array(MOMENT),
        (_, C::TIMESTAMP_MICROS) => stored.array(MOMENT),
        (_, C::TIME_MILLIS) => time_of_day(1_000_000)?,
        (_, C::TIME_MICROS) => time_of_day(1000)?,
        (Some(LogicalType::Time(_)), _) => time_of_day(1)?,
        _ => stored.array(SqlType::Int),
    })
}

/// It holds the nanoseconds within the day in two words, and then the day.
fn int96_micros(moment: Int96) -> i64 {
    let words = moment.data();
    let nanos = (u64::from(words[1]) << 32 | u64::from(words[0])).cast_signed();
    let days = i64::from(words[2].cast_signed()) - JULIAN_DAY_OF_1970;
    days.saturating_mul(calendar::DAY).saturating_add(nanos / 1000)
}

/// NaN is how data frames mark a missing number, so it is NULL, as it is in a CSV file.
fn doubles(stored: Stored<f64>) -> ArrayRef {
    let values = stored.each_row(|double| *double);
    let numbers = NullBuffer::new(BooleanBuffer::collect_bool(values.len(), |row| !values[row].is_nan()));
    let nulls = NullBuffer::union(stored.nulls.as_ref(), Some(&numbers)).filter(|nulls| nulls.null_count() > 0);
    Arc::new(Float64Array::new(values.into(), nulls))
}

fn byte_strings(column: &ColumnDescriptor, stored: Stored<ByteArray>) -> Result<ArrayRef> {
    match (column.logical_type_ref(), column.converted_type()) {
        (_, ConvertedType::DECIMAL) => decimals(column, stored),
        (_, ConvertedType::INTERVAL) => stored.printed(&|bytes| interval(bytes.data())),
        (Some(LogicalType::Uuid), _) => stored.printed(&|bytes| uuid(bytes.data())),
        (Some(LogicalType::Float16), _) => {
            let half = |bytes: ByteArray| bytes.data().try_into().map(half::f16::from_le_bytes).unwrap_or_default();
            Ok(doubles(stored.map(|bytes| half(bytes).to_f64())))
        }
        _ => stored.texts(|bytes, texts| {
            let binary = "the bytes are not UTF-8 text; write the column as hexadecimal, or leave it out of the table";
            str::from_utf8(bytes.data()).map(|text| texts.append_value(text)).map_err(|_| binary)
        }),
    }
}

fn decimals(column: &ColumnDescriptor, stored: Stored<ByteArray>) -> Result<ArrayRef> {
    /// A big-endian number in N bytes.
    fn widened<const N: usize>(bytes: &[u8]) -> [u8; N] {
        let mut wide = [if bytes.first().is_some_and(|first| *first >= 0x80) { 0xFF } else { 0 }; N];
        wide[N - bytes.len()..].copy_from_slice(bytes);
        wide
    }
    let scale = column.type_scale().max(0) as usize;
    match stored.values.iter().map(ByteArray::len).max().unwrap_or(0) {
        ..=16 if scale <= MAX_PRECISION.into() => {
            let units = stored.each_row(|bytes| i128::from_be_bytes(widened(bytes.data())));
            Ok(wide_array(SqlType::decimal(MAX_PRECISION, scale as u8), units.into(), stored.nulls))
        }
        ..=32 if scale <= 76 => stored.printed(&|bytes| {
            let units = i256::from_be_bytes(widened(bytes.data())).to_string();
            let (sign, digits) = units.split_at(usize::from(units.starts_with('-')));
            let digits = format!("{digits:0>width$}", width = scale + 1);
            let (whole, fraction) = digits.split_at(digits.len() - scale);
            Some(format!("{sign}{whole}{}{fraction}", if scale > 0 { "." } else { "" }))
        }),
        _ => bail!("its decimals have more than 76 digits"),
    }
}

fn uuid(bytes: &[u8]) -> Option<String> {
    let digits = format!("{:032x}", u128::from_be_bytes(bytes.try_into().ok()?));
    Some([0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &digits[group]).join("-"))
}

/// As in `1 mons 2 days 3 hours 4 mins 5.678 secs`, without the parts that are 0.
fn interval(bytes: &[u8]) -> Option<String> {
    let (months, days, millis) = bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect_tuple()?;
    let counts = [(months, "mons"), (days, "days"), (millis / 3_600_000, "hours"), (millis / 60_000 % 60, "mins")];
    let mut parts =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, unit)| format!("{count} {unit}")).collect_vec();
    if millis % 60_000 > 0 || parts.is_empty() {
        parts.push(format!("{}.{:03} secs", millis / 1000 % 60, millis % 1000));
    }
    Some(parts.join(" "))
}
