//! A variance, from the count, the sum and the sum of squares of its values.

use super::super::{Expr, Function, library};
use crate::error::{Error, Result};
use crate::types::{MAX_PRECISION, SqlType, Value};

/// With more digits after the point, squares would leave too few of the 38 before it.
const MAX_EXACT_SCALE: u8 = 6;

impl Expr {
    /// A number as a variance sums it, and its square. Exact numbers stay exact, so every DOP gives the same digits.
    pub fn with_square(self) -> Result<[Self; 2]> {
        let value = match self.ty.digits() {
            Some((_, scale @ ..=MAX_EXACT_SCALE)) => self.cast(SqlType::decimal(MAX_PRECISION, scale))?,
            _ => self.cast(SqlType::Double)?,
        };
        Ok([value.clone(), Self::call(Function::Multiply, vec![value.clone(), value])?])
    }

    /// `sum` and `squares` add up the two results of `with_square`. Too few values give NULL.
    pub fn variance(count: Self, sum: Self, squares: Self, of_sample: bool) -> Result<Self> {
        let number = |value: i64| Self::literal(Value::Int(value));
        let apply = |function, left: &Self, right: &Self| Self::call(function, vec![left.clone(), right.clone()]);
        let divisor = apply(Function::Subtract, &count, &number(of_sample.into()))?;
        if sum.ty != SqlType::Double {
            let exact = library::find("$VARIANCE").ok_or_else(|| Error::Internal("no exact variance".into()))?;
            let scale = number(sum.ty.scale().into());
            return Ok(Self::node(
                Function::Builtin(exact),
                vec![count, sum, squares, scale, divisor],
                SqlType::Double,
            ));
        }
        let squared_sum = apply(Function::Divide, &apply(Function::Multiply, &sum, &sum)?, &count)?;
        // Rounding can leave the difference of equal values a little below zero.
        let spread = apply(Function::Greatest, &apply(Function::Subtract, &squares, &squared_sum)?, &number(0))?;
        apply(Function::Divide, &spread, &divisor)
    }

    pub fn square_root(self) -> Result<Self> {
        Self::library("SQRT", vec![self])
    }
}
