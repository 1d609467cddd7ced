//! Arithmetic. A fast loop flags anything unusual; only then does an exact one look at the rows that are not NULL.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Float64Array};
use arrow_buffer::{BooleanBuffer, NullBuffer, i256};

use super::super::{Expr, Function};
use super::{at, extent, spread, zip_bits, zip_flagged};
use crate::error::{Error, Result};
use crate::types::exact::{self, Rounding, Units, narrow_array, power_of_ten, wide_array};
use crate::types::{ArrayValue, MAX_PRECISION, SqlType, Value};

pub struct Operation<'a> {
    function: &'a Function,
    operands: &'a [Expr],
    values: &'a [ArrayRef],
    ty: SqlType,
    rows: usize,
    valid: Option<NullBuffer>,
}

impl<'a> Operation<'a> {
    pub fn new(function: &'a Function, operands: &'a [Expr], values: &'a [ArrayRef], ty: SqlType) -> Self {
        let (rows, valid) = extent(values);
        Self { function, operands, values, ty, rows, valid }
    }

    pub fn run(mut self) -> Result<ArrayRef> {
        if self.ty == SqlType::Double {
            return self.doubles();
        }
        match self.function {
            Function::Divide | Function::IntegerDivide => self.quotient(Rounding::TowardZero),
            Function::Modulo => {
                self.exclude_zero_divisors();
                self.exactly(|left, right| Some(left - exact::divide(left, right, Rounding::TowardZero) * right))
            }
            Function::Multiply => self.product(),
            Function::Subtract => self.sum::<true>(),
            _ => self.sum::<false>(),
        }
    }

    fn units(&self) -> (Units<'a>, Units<'a>) {
        (Units::of(&self.values[0]), Units::of(&self.values[1]))
    }

    fn scales(&self) -> (u8, u8) {
        (self.operands[0].ty.scale(), self.operands[1].ty.scale())
    }

    /// Both operands have the result's scale and width. Below 38 digits, its precision has room for any carry.
    fn sum<const SUBTRACT: bool>(self) -> Result<ArrayRef> {
        match self.units() {
            (Units::Narrow(left), Units::Narrow(right)) => {
                let (sums, overflowed) = zip_flagged(left, right, |left, right| {
                    let sum = if SUBTRACT { left.wrapping_sub(right) } else { left.wrapping_add(right) };
                    (sum, (left ^ sum) & (if SUBTRACT { left ^ right } else { right ^ sum }) < 0)
                });
                if !overflowed {
                    return Ok(narrow_array(self.ty, sums.into(), self.valid));
                }
            }
            (Units::Wide(left), Units::Wide(right)) => {
                let limit = power_of_ten(MAX_PRECISION).unsigned_abs();
                let (sums, overflowed) = zip_flagged(left, right, |left, right| {
                    let (sum, wrapped) =
                        if SUBTRACT { left.overflowing_sub(right) } else { left.overflowing_add(right) };
                    (sum, wrapped | (sum.unsigned_abs() >= limit))
                });
                if !overflowed {
                    return Ok(wide_array(self.ty, sums.into(), self.valid));
                }
            }
            _ => {}
        }
        self.exactly(if SUBTRACT { i128::checked_sub } else { i128::checked_add })
    }

    fn product(self) -> Result<ArrayRef> {
        let dropped = self.scales().0 + self.scales().1 - self.ty.scale();
        if dropped == 0
            && let Some(product) = self.quick_product()
        {
            return Ok(product);
        }
        let divisor = wide_power_of_ten(dropped);
        self.exactly(|left, right| {
            divide_wide(i256::from_i128(left).wrapping_mul(i256::from_i128(right)), divisor?, Rounding::Nearest)
        })
    }

    /// The product of two 64-bit numbers has at most 38 digits, so it needs no check.
    fn quick_product(&self) -> Option<ArrayRef> {
        let widening = |left: i64, right: i64| i128::from(left) * i128::from(right);
        let is_wide = |units: i128| i128::from(units as i64) != units;
        let (products, flagged) = match self.units() {
            (Units::Narrow(left), Units::Narrow(right)) if !self.ty.is_wide() => {
                let (products, overflowed) = zip_flagged(left, right, i64::overflowing_mul);
                return (!overflowed).then(|| narrow_array(self.ty, products.into(), self.valid.clone()));
            }
            _ if !self.ty.is_wide() => return None,
            (Units::Narrow(left), Units::Narrow(right)) => zip_flagged(left, right, |l, r| (widening(l, r), false)),
            (Units::Wide(wide), Units::Narrow(narrow)) | (Units::Narrow(narrow), Units::Wide(wide)) => {
                zip_flagged(wide, narrow, |wide, narrow| (widening(wide as i64, narrow), is_wide(wide)))
            }
            (Units::Wide(left), Units::Wide(right)) => {
                zip_flagged(left, right, |l, r| (widening(l as i64, r as i64), is_wide(l) | is_wide(r)))
            }
        };
        (!flagged).then(|| wide_array(self.ty, products.into(), self.valid.clone()))
    }

    pub fn quotient(mut self, rounding: Rounding) -> Result<ArrayRef> {
        self.exclude_zero_divisors();
        let (dividend_scale, divisor_scale) = (self.scales().0, self.scales().1 + self.ty.scale());
        let (up, down) = (divisor_scale.saturating_sub(dividend_scale), dividend_scale.saturating_sub(divisor_scale));
        let small_factor = (down == 0 && up <= 18).then(|| power_of_ten(up) as i64);
        let (up, down) = (wide_power_of_ten(up), wide_power_of_ten(down));
        self.exactly(|dividend, divisor| match (i64::try_from(dividend), small_factor) {
            (Ok(dividend), Some(factor)) => {
                Some(exact::divide(i128::from(dividend) * i128::from(factor), divisor, rounding))
            }
            _ => {
                let dividend = i256::from_i128(dividend).checked_mul(up?)?;
                divide_wide(dividend, i256::from_i128(divisor).checked_mul(down?)?, rounding)
            }
        })
    }

    fn exclude_zero_divisors(&mut self) {
        self.keep(&match self.units().1 {
            Units::Narrow(divisors) => zip_bits(divisors, &[0], |divisor, zero| divisor != zero),
            Units::Wide(divisors) => zip_bits(divisors, &[0], |divisor, zero| divisor != zero),
        });
    }

    fn keep(&mut self, rows: &BooleanBuffer) {
        if rows.has_false() {
            self.valid = NullBuffer::union(self.valid.as_ref(), Some(&NullBuffer::new(spread(rows, self.rows))));
        }
    }

    fn is_valid(&self, row: usize) -> bool {
        self.valid.as_ref().is_none_or(|valid| valid.is_valid(row))
    }

    /// `operation` returns `None` on overflow.
    fn exactly(self, operation: impl Fn(i128, i128) -> Option<i128>) -> Result<ArrayRef> {
        let ((left, right), (least, greatest)) = (self.units(), self.ty.bounds());
        let mut results = vec![0; self.rows];
        for (row, slot) in results.iter_mut().enumerate().filter(|(row, _)| self.is_valid(*row)) {
            let result = operation(left.at(row), right.at(row)).filter(|result| (least..=greatest).contains(result));
            *slot = result.ok_or_else(|| self.overflow(row))?;
        }
        Ok(Units::Wide(&results.into()).array(self.ty, self.valid))
    }

    fn doubles(mut self) -> Result<ArrayRef> {
        let values = self.values;
        let [left, right] = [0, 1].map(|side| values[side].as_primitive::<Float64Type>().values().as_ref());
        // Adding zero turns -0.0 into 0.0.
        let checked = |result: f64| (result + 0.0, !result.is_finite());
        let (mut results, flagged) = match self.function {
            Function::Add => zip_flagged(left, right, |left, right| checked(left + right)),
            Function::Subtract => zip_flagged(left, right, |left, right| checked(left - right)),
            Function::Multiply => zip_flagged(left, right, |left, right| checked(left * right)),
            Function::Divide => zip_flagged(left, right, |left, right| checked(left / right)),
            _ => zip_flagged(left, right, |left, right| checked(left % right)),
        };
        if flagged {
            if matches!(self.function, Function::Divide | Function::Modulo) {
                self.keep(&BooleanBuffer::collect_bool(self.rows, |row| at(right, row) != 0.0));
            }
            for (row, result) in results.iter_mut().enumerate().filter(|(_, result)| !result.is_finite()) {
                if self.is_valid(row) {
                    return Err(self.overflow(row));
                }
                *result = 0.0;
            }
        }
        Ok(Arc::new(Float64Array::new(results.into(), self.valid)))
    }

    #[cold]
    fn overflow(&self, row: usize) -> Error {
        let [left, right] = [0, 1].map(|side| {
            let value = Value::at(&self.values[side], row.min(self.values[side].len() - 1));
            value.print(self.operands[side].ty).unwrap_or_default()
        });
        let operator = self.function.operator().unwrap_or_default();
        let message = format!("overflow: {left} {operator} {right} is out of range for {}", self.ty);
        Error::Data { message, row: Some(row) }
    }
}

fn wide_power_of_ten(exponent: u8) -> Option<i256> {
    i256::from_i128(10).checked_pow(exponent.into())
}

/// `rounding` is to nearest or toward zero.
fn divide_wide(dividend: i256, divisor: i256, rounding: Rounding) -> Option<i128> {
    if let (Some(dividend), Some(divisor)) = (dividend.to_i128(), divisor.to_i128()) {
        return Some(exact::divide(dividend, divisor, rounding));
    }
    let remainder = dividend.wrapping_rem(divisor).wrapping_abs();
    let away = rounding == Rounding::Nearest && remainder >= divisor.wrapping_abs().wrapping_sub(remainder);
    let step = if dividend.is_negative() == divisor.is_negative() { 1 } else { -1 };
    dividend.wrapping_div(divisor).to_i128()?.checked_add(step * i128::from(away))
}
