//! ROUND, TRUNCATE, FLOOR and CEIL.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Float64Array};

use super::{at, each_row, extent};
use crate::error::{Error, Result};
use crate::types::exact::{self, Rounding, Units, power_of_ten};
use crate::types::number_text::print_decimal;
use crate::types::{MAX_PRECISION, SqlType};

/// `arguments` are numbers of the type `from`, and the digits to keep after the point.
pub fn round(rounding: Rounding, arguments: &[ArrayRef], from: SqlType, to: SqlType) -> Result<ArrayRef> {
    let digits = Units::of(&arguments[1]);
    if let Some(doubles) = arguments[0].as_primitive_opt::<Float64Type>() {
        let rounded = |row| Ok(Some(round_double(at(doubles.values(), row), digits.at(row), rounding)));
        return Ok(Arc::new(Float64Array::from(each_row(arguments, rounded)?)));
    }
    let (numbers, scale, (least, greatest)) = (Units::of(&arguments[0]), from.scale(), to.bounds());
    let rounded = each_row(arguments, |row| {
        let dropped = (i128::from(scale) - digits.at(row)).max(0);
        if dropped > MAX_PRECISION.into() {
            return Ok(Some(0));
        }
        let kept = exact::divide(numbers.at(row), power_of_ten(dropped as u8), rounding);
        let zeros = i128::from(to.scale()) + dropped - i128::from(scale);
        let units = kept.saturating_mul(power_of_ten(zeros.clamp(0, MAX_PRECISION.into()) as u8));
        if !(least..=greatest).contains(&units) {
            let number = print_decimal(numbers.at(row), scale);
            return Err(Error::data(format!("overflow: {number} rounds to a value out of range for {to}")));
        }
        Ok(Some(units))
    })?;
    Ok(Units::Wide(&rounded.into_iter().map(Option::unwrap_or_default).collect()).array(to, extent(arguments).1))
}

/// As in MySQL, a double's halves go to the even neighbour.
fn round_double(number: f64, digits: i128, rounding: Rounding) -> f64 {
    let whole = match rounding {
        Rounding::Nearest => f64::round_ties_even,
        Rounding::TowardZero => f64::trunc,
        Rounding::Floor => f64::floor,
        Rounding::Ceiling => f64::ceil,
    };
    let factor = 10_f64.powi(digits.abs().min(f64::MAX_10_EXP.into()) as i32);
    let rounded = if digits < 0 { whole(number / factor) * factor } else { whole(number * factor) / factor };
    if rounded.is_finite() { rounded + 0.0 } else { number }
}
