//! Integers and decimals as whole numbers of their last digit.

use super::MAX_PRECISION;

const POWERS_OF_TEN: [i128; MAX_PRECISION as usize + 1] = {
    let mut powers = [1; MAX_PRECISION as usize + 1];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

#[inline]
pub fn power_of_ten(exponent: u8) -> i128 {
    POWERS_OF_TEN[usize::from(exponent)]
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    /// Halves go away from zero.
    Nearest,
    TowardZero,
    Floor,
    Ceiling,
}

/// `divisor` is not zero.
#[inline]
pub fn divide(dividend: i128, divisor: i128, rounding: Rounding) -> i128 {
    // A 64-bit division is one instruction; a 128-bit one is a library call.
    let quotient = match (i64::try_from(dividend), i64::try_from(divisor)) {
        (Ok(dividend), Ok(divisor @ 1..)) => i128::from(dividend / divisor),
        _ => dividend.wrapping_div(divisor),
    };
    let remainder = dividend.wrapping_sub(quotient.wrapping_mul(divisor)).unsigned_abs();
    let negative = (dividend < 0) != (divisor < 0);
    let away = match rounding {
        Rounding::Nearest => remainder >= divisor.unsigned_abs() - remainder,
        Rounding::TowardZero => false,
        Rounding::Floor => negative && remainder != 0,
        Rounding::Ceiling => !negative && remainder != 0,
    };
    if negative { quotient - i128::from(away) } else { quotient + i128::from(away) }
}

/// Rounds when digits are dropped, and saturates when they are added.
#[inline]
pub fn rescale(units: i128, from: u8, to: u8) -> i128 {
    if to >= from {
        units.saturating_mul(power_of_ten(to - from))
    } else {
        divide(units, power_of_ten(from - to), Rounding::Nearest)
    }
}

/// The nearest double.
#[inline]
pub fn to_double(units: i128, scale: u8) -> f64 {
    // One division rounds correctly only while both of its operands are exact.
    if units.unsigned_abs() < 1 << f64::MANTISSA_DIGITS && scale <= 18 {
        units as i64 as f64 / power_of_ten(scale) as i64 as f64
    } else {
        format!("{units}e-{scale}").parse().unwrap_or_default()
    }
}
