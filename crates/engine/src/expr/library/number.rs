//! Mathematical functions and bit operators.

use std::fmt::Write;

use arrow_buffer::i256;

use super::{BITS, CallRow, Kernel, LibraryFunction, define};
use crate::types::SqlType::{Double, Int, Text};
use crate::types::number_text::Numeral;

pub const FUNCTIONS: &[LibraryFunction] = &[
    define("SIGN", &[Double], Kernel::Int(|row| row.double(0).partial_cmp(&0.0).map(|order| order as i64))),
    define("SQRT", &[Double], Kernel::Double(|row| row.double(0).sqrt())),
    define("POWER POW", &[Double, Double], Kernel::Double(|row| row.double(0).powf(row.double(1)))),
    define("EXP", &[Double], Kernel::Double(|row| row.double(0).exp())),
    define("LN", &[Double], Kernel::Double(|row| positive(row.double(0)).ln())),
    define("LOG2", &[Double], Kernel::Double(|row| positive(row.double(0)).log2())),
    define("LOG10", &[Double], Kernel::Double(|row| positive(row.double(0)).log10())),
    define("LOG", &[Double, Double], Kernel::Double(log)).requiring(1),
    define("SIN", &[Double], Kernel::Double(|row| row.double(0).sin())),
    define("COS", &[Double], Kernel::Double(|row| row.double(0).cos())),
    define("TAN", &[Double], Kernel::Double(|row| row.double(0).tan())),
    define("ASIN", &[Double], Kernel::Double(|row| row.double(0).asin())),
    define("ACOS", &[Double], Kernel::Double(|row| row.double(0).acos())),
    define("ATAN ATAN2", &[Double, Double], Kernel::Double(atan)).requiring(1),
    define("DEGREES", &[Double], Kernel::Double(|row| row.double(0).to_degrees())),
    define("RADIANS", &[Double], Kernel::Double(|row| row.double(0).to_radians())),
    define("BITAND", &[BITS, BITS], Kernel::Bits(|row| Some((bits(row, 0) & bits(row, 1)).into()))),
    define("$BITOR", &[BITS, BITS], Kernel::Bits(|row| Some((bits(row, 0) | bits(row, 1)).into()))),
    define("$BITXOR", &[BITS, BITS], Kernel::Bits(|row| Some((bits(row, 0) ^ bits(row, 1)).into()))),
    define("$BITNOT", &[BITS], Kernel::Bits(|row| Some((!bits(row, 0)).into()))),
    define("$SHIFT_LEFT", &[BITS, BITS], Kernel::Bits(|row| Some(bits(row, 0).unbounded_shl(shift(row)).into()))),
    define("$SHIFT_RIGHT", &[BITS, BITS], Kernel::Bits(|row| Some(bits(row, 0).unbounded_shr(shift(row)).into()))),
    define("BIT_COUNT", &[BITS], Kernel::Int(|row| Some(bits(row, 0).count_ones().into()))),
    define("$UNSIGNED", &[BITS], Kernel::Bits(|row| Some(bits(row, 0).into()))),
    define("$INTEGER", &[Text], Kernel::Bits(|row| Some(in_64_bits(Numeral::read(row.text(0)).integer())))),
    define("$BYTES", &[Text], Kernel::Bits(|row| Some(big_endian(row.text(0).as_bytes()).into()))),
    define("$HEX", &[BITS], Kernel::Text(|row, out| write!(out, "{:X}", bits(row, 0)).ok())),
    define("BIN", &[BITS], Kernel::Text(|row, out| write!(out, "{:b}", bits(row, 0)).ok())),
    define("$VARIANCE", &[Int, BITS, BITS, Int, Int], Kernel::Double(exact_variance)),
    define("$FORMAT", &[Text, Int], Kernel::Text(with_thousands)),
];

fn positive(number: f64) -> f64 {
    if number > 0.0 { number } else { f64::NAN }
}

fn log(row: CallRow) -> f64 {
    let first = positive(row.double(0)).ln();
    match row.count() {
        1 => first,
        _ if first == 0.0 => f64::NAN,
        _ => positive(row.double(1)).ln() / first,
    }
}

/// Takes the count, the sum, the sum of squares, the values' scale and the divisor: the count, or one less for a sample.
/// The difference is exact, so it loses nothing when the values lie close together.
fn exact_variance(row: CallRow) -> f64 {
    let [count, sum, squares] = [0, 1, 2].map(|position| i256::from_i128(row.wide(position)));
    let (low, high) = count.wrapping_mul(squares).wrapping_sub(sum.wrapping_mul(sum)).to_parts();
    let spread = high as f64 * 2_f64.powi(128) + low as f64;
    spread / (row.int(0) as f64 * row.int(4) as f64 * 100_f64.powi(row.int(3) as i32))
}

fn atan(row: CallRow) -> f64 {
    if row.count() == 1 { row.double(0).atan() } else { row.double(0).atan2(row.double(1)) }
}

/// The number that the last eight bytes spell.
pub fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, byte| number << 8 | u64::from(*byte))
}

fn in_64_bits(number: i128) -> i128 {
    number.clamp(i64::MIN.into(), u64::MAX.into())
}

/// A negative number is its two's complement.
fn bits(row: CallRow, position: usize) -> u64 {
    in_64_bits(row.wide(position)) as u64
}

fn shift(row: CallRow) -> u32 {
    bits(row, 1).try_into().unwrap_or(u32::MAX)
}

/// Takes a rounded number's text, and the digits to print after its point.
fn with_thousands(row: CallRow, out: &mut String) -> Option<()> {
    let (whole, fraction) = row.text(0).split_once('.').unwrap_or((row.text(0), ""));
    for (at, c) in whole.char_indices() {
        let follows_digit = out.ends_with(|c: char| c.is_ascii_digit());
        out.extend((follows_digit && (whole.len() - at) % 3 == 0).then_some(','));
        out.push(c);
    }
    let digits = row.int(1).clamp(0, 30) as usize;
    if digits > 0 { write!(out, ".{fraction:0<digits$.digits$}").ok() } else { Some(()) }
}
