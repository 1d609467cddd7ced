//! Numbers as people write them: with a decimal point or comma, and with thousands separators.

use std::borrow::Cow;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

/// What a cell means under each decimal mark, as plain digits with a point.
#[derive(Debug, PartialEq)]
pub struct Readings<'a> {
    pub with_point: Option<Cow<'a, str>>,
    pub with_comma: Option<Cow<'a, str>>,
}

impl<'a> Readings<'a> {
    pub fn of(cell: &'a str) -> Self {
        Self { with_point: read(cell, '.', ','), with_comma: read(cell, ',', '.') }
    }

    /// The mark that the cell proves its file to use, as `0,5` and `1,234.5` do but `1,234` and `12` do not.
    pub fn proof(&self) -> Option<DecimalMark> {
        match (&self.with_point, &self.with_comma) {
            (Some(_), None) => Some(DecimalMark::Point),
            (None, Some(_)) => Some(DecimalMark::Comma),
            _ => None,
        }
    }
}

fn all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn read(cell: &str, mark: char, thousands: char) -> Option<Cow<'_, str>> {
    let unsigned = cell.strip_prefix(['-', '\u{2212}', '+']).unwrap_or(cell);
    let (mantissa, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    if let Some(power) = exponent.get(1..) {
        power.parse::<i16>().ok()?;
    }
    let (whole, fraction) = mantissa.split_once(mark).unwrap_or((mantissa, ""));
    if !all_digits(fraction) || whole.len() + fraction.len() == 0 {
        return None;
    }
    if all_digits(whole) && cell.is_ascii() && !mantissa.contains(',') {
        return Some(Cow::Borrowed(cell));
    }
    let groups: Vec<&str> = whole.split([thousands, ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}']).collect();
    if !groups.iter().all(|group| all_digits(group)) || !is_grouped(&groups) {
        return None;
    }
    let sign = if cell.starts_with(['-', '\u{2212}']) { "-" } else { "" };
    let point = if fraction.is_empty() { "" } else { "." };
    Some(Cow::Owned(format!("{sign}{}{point}{fraction}{exponent}", groups.concat())))
}

/// In threes, or in the Indian way: 12,34,567.
fn is_grouped(groups: &[&str]) -> bool {
    let [first, middle @ .., last] = groups else { return true };
    let middles_are = |size: usize| first.len() <= size && middle.iter().all(|group| group.len() == size);
    !first.is_empty() && !first.starts_with('0') && last.len() == 3 && (middles_are(3) || middles_are(2))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_has_the_readings_that_its_marks_allow() {
        for (cell, with_point, with_comma) in [
            ("12", Some("12"), Some("12")),
            ("-0.125", Some("-0.125"), None),
            ("0,125", None, Some("0.125")),
            ("1,234", Some("1234"), Some("1.234")),
            ("1.234.567,5", None, Some("1234567.5")),
            ("12,34,567.5", Some("1234567.5"), None),
            ("\u{2212}1\u{a0}234,5", None, Some("-1234.5")),
            ("1,5E-03", None, Some("1.5E-03")),
            ("1,23,4", None, None),
            ("01.02.2024", None, None),
            ("NaN", None, None),
            ("1e", None, None),
            ("-", None, None),
        ] {
            let readings = Readings::of(cell);
            assert_eq!(
                (readings.with_point.as_deref(), readings.with_comma.as_deref()),
                (with_point, with_comma),
                "{cell}"
            );
        }
    }
}
