//! Numbers to and from text, as MySQL reads and prints them.

use super::exact::power_of_ten;

/// The number that a text starts with; zero if there is none.
pub struct Numeral<'a> {
    text: &'a str,
    whole: &'a str,
    fraction: &'a str,
    exponent: Option<i64>,
    /// Whether the text is a number and nothing else, spaces aside.
    pub complete: bool,
}

#[inline]
fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

#[inline]
fn unsigned(text: &str) -> &str {
    text.strip_prefix(['-', '+']).unwrap_or(text)
}

impl<'a> Numeral<'a> {
    #[inline]
    pub fn read(text: &'a str) -> Self {
        let text = text.trim_ascii();
        let (whole, rest) = split_digits(unsigned(text));
        let (fraction, mut rest) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let has_digits = !(whole.is_empty() && fraction.is_empty());
        let mut exponent = None;
        if let Some(signed) = rest.strip_prefix(['e', 'E'])
            && let (digits, after) = split_digits(unsigned(signed))
            && !digits.is_empty()
        {
            let size = i64::from(digits.parse().unwrap_or(i32::MAX));
            exponent = Some(if signed.starts_with('-') { -size } else { size });
            rest = after;
        }
        Self {
            text: &text[..text.len() - rest.len()],
            whole,
            fraction,
            exponent,
            complete: has_digits && rest.is_empty(),
        }
    }

    /// The digits before and after the point, unless there is an exponent.
    #[inline]
    pub fn plain_digits(&self) -> Option<(usize, usize)> {
        self.exponent.is_none().then(|| (self.whole.trim_start_matches('0').len(), self.fraction.len()))
    }

    /// Infinite when too large.
    #[inline]
    pub fn double(&self) -> f64 {
        self.text.parse().unwrap_or(0.0) + 0.0
    }

    /// Rounded to `scale` digits after the point; saturates when too large.
    #[inline]
    pub fn units(&self, scale: u8) -> i128 {
        let kept = self.whole.len() as i64 + self.exponent.unwrap_or(0) + i64::from(scale);
        let Ok(kept) = usize::try_from(kept) else { return 0 };
        let mut digits = self.whole.bytes().chain(self.fraction.bytes()).map(|digit| digit - b'0');
        let push = |units: u128, digit: u8| units.saturating_mul(10).saturating_add(digit.into());
        let written = digits.by_ref().take(kept).fold(0, push);
        let zeros = kept.saturating_sub(self.whole.len() + self.fraction.len());
        let padded = (0..zeros.min(40)).fold(written, |units, _| push(units, 0));
        let rounded = padded.saturating_add(digits.next().is_some_and(|digit| digit >= 5).into());
        let size = i128::try_from(rounded).unwrap_or(i128::MAX);
        if self.text.starts_with('-') { -size } else { size }
    }

    /// The digits before the point, which is all that a cast to an integer reads.
    #[inline]
    pub fn integer(&self) -> i128 {
        Self { fraction: "", exponent: None, ..*self }.units(0)
    }
}

#[inline]
pub fn print_decimal(units: i128, scale: u8) -> String {
    if scale == 0 {
        return units.to_string();
    }
    let (size, one) = (units.unsigned_abs(), power_of_ten(scale).unsigned_abs());
    let sign = if units < 0 { "-" } else { "" };
    format!("{sign}{}.{:0width$}", size / one, size % one, width = usize::from(scale))
}

/// The shortest digits that read back as `value`, with an exponent only where MySQL uses one.
#[inline]
pub fn print_double(value: f64) -> String {
    let size = value.abs();
    let plain = size == 0.0 || (1e-15..1e15).contains(&size) || (size >= 1e15 && size.fract() != 0.0);
    if plain { value.to_string() } else { format!("{value:e}") }
}
