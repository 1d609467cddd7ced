//! Converts an array from one SQL type to another.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Float64Type, TimestampMicrosecondType};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, BooleanArray, PrimitiveArray, StringViewArray, new_null_array};

use super::exact::{self, Units, power_of_ten};
use super::number_text::Numeral;
use super::{ArrayValue, ArrowLayout, SqlType, Value, calendar};
use crate::error::{Error, Result, abridged};

/// What becomes of a value that the new type cannot hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Misfit {
    /// An error, as in a strict INSERT.
    Refuse,
    /// Text counts as the number it starts with and a bad date is NULL, but overflow is an error, as in arithmetic.
    Coerce,
    /// As `Coerce`, but a number too large becomes the largest there is, as in CAST.
    Clip,
    /// As `Clip`, but a bad date is `0000-00-00`, as in INSERT IGNORE.
    Ignore,
}

pub fn convert(values: &ArrayRef, from: SqlType, to: SqlType, misfit: Misfit) -> Result<ArrayRef> {
    Conversion { values, from, to, misfit, bounds: to.bounds() }.run()
}

#[derive(Clone, Copy)]
pub(super) struct Conversion<'a> {
    pub values: &'a ArrayRef,
    pub from: SqlType,
    pub to: SqlType,
    pub misfit: Misfit,
    /// The range of an integer or decimal result.
    pub bounds: (i128, i128),
}

impl Conversion<'_> {
    pub fn run(self) -> Result<ArrayRef> {
        use SqlType::{Bool, Date, DateTime, Decimal, Double, Int, Null, Text};
        let values = self.values;
        match (self.from, self.to) {
            (Null, _) | (_, Null) => Ok(new_null_array(&self.to.arrow(), values.len())),
            (Int | Decimal { .. }, Int | Decimal { .. }) => self.rescale(),
            (from, to) if from == to => Ok(values.clone()),
            (Bool, _) => {
                let bits = values.as_boolean().values().iter().map(i64::from).collect();
                Conversion { values: &exact::narrow_array(Int, bits, values.nulls().cloned()), from: Int, ..self }.run()
            }
            (_, Bool) => {
                let numbers = convert(values, self.from, Double, Misfit::Clip)?;
                Ok(Arc::new(BooleanArray::from_unary(numbers.as_primitive::<Float64Type>(), |number| number != 0.0)))
            }
            (_, Text) => Ok(Arc::new((0..values.len()).map(|row| self.print(row)).collect::<StringViewArray>())),
            (Int | Decimal { .. }, Double) => {
                let (units, scale) = (Units::of(values), self.from.scale());
                let doubles = (0..values.len()).map(|row| exact::to_double(units.at(row), scale)).collect();
                Ok(Arc::new(PrimitiveArray::<Float64Type>::new(doubles, values.nulls().cloned())))
            }
            (Double, Int) => {
                let doubles = values.as_primitive::<Float64Type>();
                self.exact(|row| Ok(doubles.value(row).round_ties_even() as i128))
            }
            (Double, Decimal { scale, .. }) => {
                let doubles = values.as_primitive::<Float64Type>();
                self.exact(|row| Ok(Numeral::read(&format!("{:e}", doubles.value(row))).units(scale)))
            }
            (Text, Int | Decimal { .. }) => self.exact(|row| Ok(self.numeral(row)?.units(self.to.scale()))),
            (Text, Double) => self.each::<Float64Type>(|row| match self.numeral(row)?.double() {
                number if number.is_infinite() && self.misfit == Misfit::Refuse => Err(self.out_of_range(row)),
                number => Ok(Some(number.clamp(f64::MIN, f64::MAX))),
            }),
            (Date | DateTime { .. }, Int | Decimal { .. } | Double) => {
                let digits = |row| self.print(row).map(|text| text.replace(['-', ' ', ':'], ""));
                let digits: ArrayRef = Arc::new((0..values.len()).map(digits).collect::<StringViewArray>());
                Conversion { values: &digits, from: Text, ..self }.run()
            }
            (Date, _) => Ok(Arc::new(
                values.as_primitive::<Date32Type>().unary::<_, TimestampMicrosecondType>(calendar::midnight),
            )),
            (DateTime { fraction }, DateTime { fraction: kept }) if kept >= fraction => Ok(values.clone()),
            (DateTime { .. }, _) => {
                let times = values.as_primitive::<TimestampMicrosecondType>();
                self.temporal(|row| Some(times.value(row)))
            }
            (Text, _) => {
                let texts = values.as_string_view();
                self.temporal(|row| Some(calendar::parse(texts.value(row))?.micros))
            }
            (Int | Decimal { .. } | Double, _) => self.temporal(|row| {
                let digits = self.print(row)?;
                Some(calendar::parse(if digits == "0" { "00000000" } else { &digits })?.micros)
            }),
        }
    }

    fn rescale(self) -> Result<ArrayRef> {
        let (units, nulls) = (Units::of(self.values), self.values.nulls().cloned());
        let (from, to) = (self.from.scale(), self.to.scale());
        if let Some(added) = to.checked_sub(from) {
            let factor = power_of_ten(added);
            let admitted = (self.bounds.0 / factor, self.bounds.1 / factor);
            let (least, greatest) = self.from.bounds();
            if (admitted.0 <= least && greatest <= admitted.1) || units.within(admitted) {
                return Ok(match units {
                    _ if added == 0 => units.array(self.to, nulls),
                    Units::Narrow(values) if !self.to.is_wide() => {
                        let scaled = values.iter().map(|value| value.wrapping_mul(factor as i64));
                        exact::narrow_array(self.to, scaled.collect(), nulls)
                    }
                    _ => {
                        let scaled = (0..self.values.len()).map(|row| units.at(row).wrapping_mul(factor));
                        Units::Wide(&scaled.collect()).array(self.to, nulls)
                    }
                });
            }
        }
        self.exact(|row| Ok(exact::rescale(units.at(row), from, to)))
    }

    fn exact(self, units_at: impl Fn(usize) -> Result<i128>) -> Result<ArrayRef> {
        let nulls = self.values.nulls();
        let mut fitted = vec![0; self.values.len()];
        for (row, slot) in fitted.iter_mut().enumerate().filter(|(row, _)| nulls.is_none_or(|n| n.is_valid(*row))) {
            let units = units_at(row)?;
            *slot = units.clamp(self.bounds.0, self.bounds.1);
            if *slot != units && matches!(self.misfit, Misfit::Refuse | Misfit::Coerce) {
                return Err(self.out_of_range(row));
            }
        }
        Ok(Units::Wide(&fitted.into()).array(self.to, nulls.cloned()))
    }

    fn temporal(self, micros_at: impl Fn(usize) -> Option<i64>) -> Result<ArrayRef> {
        let checked = |row, fraction| {
            let is_date = |day| day == calendar::ZERO_DATE || calendar::is_in_range(day);
            match micros_at(row).map(|micros| calendar::round(micros, fraction)) {
                Some(micros) if is_date(calendar::day_of(micros)) => Ok(Some(micros)),
                _ if self.misfit == Misfit::Refuse => Err(self.refusal(row, "is not a date (year-month-day)")),
                _ => Ok((self.misfit == Misfit::Ignore).then_some(calendar::midnight(calendar::ZERO_DATE))),
            }
        };
        match self.to {
            SqlType::DateTime { fraction } => self.each::<TimestampMicrosecondType>(|row| checked(row, fraction)),
            _ => self.each::<Date32Type>(|row| Ok(checked(row, 6)?.map(calendar::day_of))),
        }
    }

    fn each<T: ArrowPrimitiveType>(self, value_at: impl Fn(usize) -> Result<Option<T::Native>>) -> Result<ArrayRef> {
        let (mut converted, nulls) = (PrimitiveArray::<T>::builder(self.values.len()), self.values.nulls());
        for row in 0..self.values.len() {
            converted.append_option(if nulls.is_some_and(|nulls| nulls.is_null(row)) { None } else { value_at(row)? });
        }
        Ok(Arc::new(converted.finish()))
    }

    fn numeral(&self, row: usize) -> Result<Numeral<'_>> {
        let numeral = Numeral::read(self.values.as_string_view().value(row));
        if numeral.complete || self.misfit != Misfit::Refuse {
            Ok(numeral)
        } else {
            Err(self.refusal(row, "is not a number"))
        }
    }

    fn print(self, row: usize) -> Option<String> {
        Value::at(self.values, row).print(self.from)
    }

    fn out_of_range(self, row: usize) -> Error {
        let [least, greatest] =
            [self.bounds.0, self.bounds.1].map(|end| super::number_text::print_decimal(end, self.to.scale()));
        match self.to {
            SqlType::Double => self.refusal(row, "is out of range for DOUBLE"),
            _ => self.refusal(row, &format!("is out of range ({least} to {greatest})")),
        }
    }

    pub fn refusal(self, row: usize, cause: &str) -> Error {
        let shown = abridged(self.print(row).unwrap_or_default());
        Error::Data { message: format!("the value '{shown}' {cause}"), row: Some(row) }
    }
}
