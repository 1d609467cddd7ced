//! The functions whose arguments and results have fixed types, as tables.
//!
//! A name that starts with `$` serves another function's translation and cannot be called from SQL.

mod date;
mod date_format;
mod number;
mod regexp;
mod text;

use std::fmt;
use std::sync::Arc;

use arrow_array::builder::StringViewBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Float64Type};
use arrow_array::{Array, ArrayRef, Date32Array, Decimal128Array, Float64Array, Int64Array};
use arrow_array::{StringViewArray, TimestampMicrosecondArray};
use arrow_schema::DataType;
use chrono::{NaiveDate, NaiveDateTime};

use super::kernels::{at, each_row, extent, text_at};
use crate::error::{Error, Result};
use crate::types::exact::Units;
use crate::types::{ArrowLayout, SqlType, calendar};

pub use date_format::{has_time_of_day, translate_oracle_format};
pub use number::big_endian;

/// As MySQL's `max_allowed_packet`: a longer result is NULL.
const MAX_TEXT_BYTES: usize = 16 << 20;
const MAX_BATCH_TEXT_BYTES: usize = 256 << 20;

const TIME: SqlType = SqlType::DateTime { fraction: 6 };
/// Holds any signed or unsigned 64-bit integer.
const BITS: SqlType = SqlType::Decimal { precision: 20, scale: 0 };

pub struct LibraryFunction {
    /// Its spellings, with spaces between.
    names: &'static str,
    parameters: &'static [SqlType],
    /// The fewest and the most arguments. The last parameter stands for any after it.
    counts: (usize, usize),
    /// Whether it is called even where an argument after the first is NULL.
    takes_nulls: bool,
    kernel: Kernel,
}

/// A function of one row, by its result's type. `None` is NULL.
enum Kernel {
    Int(fn(CallRow) -> Option<i64>),
    Bits(fn(CallRow) -> Option<i128>),
    /// NaN is NULL, and infinity an error.
    Double(fn(CallRow) -> f64),
    /// Part of the first argument.
    Slice(for<'a> fn(CallRow<'a>) -> Option<&'a str>),
    Text(fn(CallRow, &mut String) -> Option<()>),
    Date(fn(CallRow) -> Option<NaiveDate>),
    Time(fn(CallRow) -> Option<i64>),
    /// A function of the whole batch.
    Batch(SqlType, fn(&[ArrayRef]) -> Result<ArrayRef>),
}

const fn define(names: &'static str, parameters: &'static [SqlType], kernel: Kernel) -> LibraryFunction {
    LibraryFunction { names, parameters, counts: (parameters.len(), parameters.len()), takes_nulls: false, kernel }
}

fn all() -> impl Iterator<Item = &'static LibraryFunction> {
    [text::FUNCTIONS, regexp::FUNCTIONS, number::FUNCTIONS, date::FUNCTIONS].into_iter().flatten()
}

/// `name` is in upper case.
pub fn find(name: &str) -> Option<&'static LibraryFunction> {
    all().find(|builtin| builtin.names.split(' ').any(|spelling| spelling == name))
}

pub fn check_count(name: &str, given: usize, (fewest, most): (usize, usize)) -> Result<()> {
    let wanted = match most {
        _ if (fewest..=most).contains(&given) => return Ok(()),
        usize::MAX => format!("at least {fewest}"),
        _ if fewest == most => most.to_string(),
        _ => format!("{fewest} to {most}"),
    };
    let plural = if wanted == "1" || wanted == "at least 1" { "" } else { "s" };
    Err(Error::invalid(format!("{name} takes {wanted} argument{plural}, not {given}")))
}

impl LibraryFunction {
    const fn requiring(self, fewest: usize) -> Self {
        Self { counts: (fewest, self.counts.1), ..self }
    }

    const fn repeating(self) -> Self {
        Self { counts: (self.counts.0, usize::MAX), ..self }
    }

    const fn taking_nulls(self) -> Self {
        Self { takes_nulls: true, ..self }
    }

    pub fn name(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or_default().trim_start_matches('$')
    }

    pub fn check_count(&self, given: usize) -> Result<()> {
        check_count(self.name(), given, self.counts)
    }

    pub fn parameter(&self, position: usize) -> SqlType {
        at(self.parameters, position)
    }

    pub fn result(&self) -> SqlType {
        match self.kernel {
            Kernel::Int(_) => SqlType::Int,
            Kernel::Bits(_) => BITS,
            Kernel::Double(_) => SqlType::Double,
            Kernel::Slice(_) | Kernel::Text(_) => SqlType::Text,
            Kernel::Date(_) => SqlType::Date,
            Kernel::Time(_) => TIME,
            Kernel::Batch(ty, _) => ty,
        }
    }

    pub fn apply(&self, arguments: &[ArrayRef]) -> Result<ArrayRef> {
        let columns: Vec<ArgumentValues> = arguments.iter().map(ArgumentValues::new).collect();
        let row = |index| CallRow { columns: &columns, index };
        Ok(match self.kernel {
            Kernel::Int(kernel) => Arc::new(Int64Array::from(each_row(arguments, |index| Ok(kernel(row(index))))?)),
            Kernel::Bits(kernel) => {
                let values = each_row(arguments, |index| Ok(kernel(row(index))))?;
                Arc::new(Decimal128Array::from(values).with_data_type(BITS.arrow()))
            }
            Kernel::Double(kernel) => {
                Arc::new(Float64Array::from(each_row(arguments, |index| match kernel(row(index)) {
                    value if value.is_infinite() => {
                        Err(Error::data(format!("overflow: {} is out of range for DOUBLE", self.name())))
                    }
                    value => Ok((!value.is_nan()).then_some(value + 0.0)),
                })?))
            }
            Kernel::Slice(kernel) => {
                Arc::new(StringViewArray::from(each_row(arguments, |index| Ok(kernel(row(index))))?))
            }
            Kernel::Text(kernel) => self.texts(arguments, |index, out| kernel(row(index), out))?,
            Kernel::Date(kernel) => {
                let days = |index| {
                    kernel(row(index)).map(|date| date.to_epoch_days()).filter(|days| calendar::is_in_range(*days))
                };
                Arc::new(Date32Array::from(each_row(arguments, |index| Ok(days(index)))?))
            }
            Kernel::Time(kernel) => {
                Arc::new(TimestampMicrosecondArray::from(each_row(arguments, |index| Ok(kernel(row(index))))?))
            }
            Kernel::Batch(_, kernel) => kernel(arguments)?,
        })
    }

    fn texts(&self, arguments: &[ArrayRef], write: impl Fn(usize, &mut String) -> Option<()>) -> Result<ArrayRef> {
        let (rows, valid) = extent(arguments);
        let (mut texts, mut text, mut bytes) = (StringViewBuilder::with_capacity(rows), String::new(), 0);
        for row in 0..rows {
            let is_called = match self.takes_nulls {
                true => arguments[0].is_valid(row.min(arguments[0].len() - 1)),
                false => valid.as_ref().is_none_or(|valid| valid.is_valid(row)),
            };
            text.clear();
            let written = is_called && write(row, &mut text).is_some() && text.len() <= MAX_TEXT_BYTES;
            texts.append_option(written.then_some(&text));
            bytes += text.len();
            check_batch_size(self.name(), bytes)?;
        }
        Ok(Arc::new(texts.finish()))
    }
}

fn check_batch_size(name: &str, bytes: usize) -> Result<()> {
    if bytes <= MAX_BATCH_TEXT_BYTES {
        return Ok(());
    }
    Err(Error::data(format!("{name} makes more than {} MiB of text for one batch of rows", MAX_BATCH_TEXT_BYTES >> 20)))
}

impl PartialEq for LibraryFunction {
    fn eq(&self, other: &Self) -> bool {
        self.names == other.names
    }
}

impl fmt::Debug for LibraryFunction {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name())
    }
}

/// An argument's values, downcast once for the batch. Only the field of its type is filled.
#[derive(Default)]
struct ArgumentValues<'a> {
    units: Option<Units<'a>>,
    doubles: &'a [f64],
    days: &'a [i32],
    texts: Option<&'a StringViewArray>,
}

impl<'a> ArgumentValues<'a> {
    fn new(array: &'a ArrayRef) -> Self {
        match array.data_type() {
            DataType::Utf8View => Self { texts: array.as_string_view_opt(), ..Self::default() },
            DataType::Float64 => Self { doubles: array.as_primitive::<Float64Type>().values(), ..Self::default() },
            DataType::Date32 => Self { days: array.as_primitive::<Date32Type>().values(), ..Self::default() },
            _ => Self { units: Some(Units::of(array)), ..Self::default() },
        }
    }
}

/// One row's arguments, by position.
#[derive(Clone, Copy)]
struct CallRow<'a> {
    columns: &'a [ArgumentValues<'a>],
    index: usize,
}

impl<'a> CallRow<'a> {
    fn count(self) -> usize {
        self.columns.len()
    }

    fn wide(self, position: usize) -> i128 {
        self.columns[position].units.map_or(0, |units| units.at(self.index))
    }

    fn int(self, position: usize) -> i64 {
        self.wide(position) as i64
    }

    fn int_or(self, position: usize, default: i64) -> i64 {
        if position < self.count() { self.int(position) } else { default }
    }

    fn double(self, position: usize) -> f64 {
        at(self.columns[position].doubles, self.index)
    }

    fn text(self, position: usize) -> &'a str {
        self.text_or(position, "")
    }

    fn text_or(self, position: usize, default: &'a str) -> &'a str {
        self.columns.get(position).and_then(|column| column.texts).map_or(default, |texts| text_at(texts, self.index))
    }

    fn nullable_text(self, position: usize) -> Option<&'a str> {
        let texts = self.columns.get(position)?.texts?;
        texts.is_valid(self.index.min(texts.len() - 1)).then(|| text_at(texts, self.index))
    }

    fn date(self, position: usize) -> Option<NaiveDate> {
        calendar::date(at(self.columns[position].days, self.index))
    }

    fn time(self, position: usize) -> Option<NaiveDateTime> {
        calendar::date_time(self.int(position))
    }
}
