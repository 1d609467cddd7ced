//! Dates as days and times as microseconds since 1970, and their text.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime};

use super::exact::power_of_ten;
use super::number_text::Numeral;

pub const SECOND: i64 = 1_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// 0000-01-01 to 9999-12-31.
const DAYS: std::ops::RangeInclusive<i32> = -719_528..=2_932_896;

/// MySQL's `0000-00-00`, which dumps are full of. It sorts before every date and is no day of the calendar.
pub const ZERO_DATE: i32 = *DAYS.start() - 1;

#[inline]
pub fn is_in_range(days: i32) -> bool {
    DAYS.contains(&days)
}

#[inline]
pub fn day_of(micros: i64) -> i32 {
    micros.div_euclid(DAY) as i32
}

#[inline]
pub fn midnight(days: i32) -> i64 {
    i64::from(days).wrapping_mul(DAY)
}

#[inline]
pub fn date(days: i32) -> Option<NaiveDate> {
    NaiveDate::from_epoch_days(days).filter(|_| is_in_range(days))
}

#[inline]
pub fn date_time(micros: i64) -> Option<NaiveDateTime> {
    DateTime::from_timestamp_micros(micros).filter(|_| is_in_range(day_of(micros))).map(|time| time.naive_utc())
}

/// The time with these fields, if the calendar has it.
#[inline]
pub fn compose([year, month, day, hour, minute, second]: [u32; 6]) -> Option<i64> {
    let time = NaiveDate::from_ymd_opt(year.try_into().ok()?, month, day)?.and_hms_opt(hour, minute, second)?;
    (year <= 9999).then(|| time.and_utc().timestamp_micros())
}

#[inline]
pub fn year_of_two_digits(year: u32) -> u32 {
    if year < 70 { 2000 + year } else { 1900 + year }
}

/// Rounds to `fraction` digits after the seconds.
#[inline]
pub fn round(micros: i64, fraction: u8) -> i64 {
    let step = power_of_ten(6 - fraction) as i64;
    micros.saturating_add(step / 2).div_euclid(step).wrapping_mul(step)
}

/// A date or time read from text.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Moment {
    pub micros: i64,
    /// The digits written after the seconds; `None` for a date without a time.
    pub fraction: Option<u8>,
}

/// Reads year, month, day and any time of day, in that order: with any punctuation between them, or none at all.
#[inline]
pub fn parse(text: &str) -> Option<Moment> {
    let text = text.trim_ascii();
    let text = text.strip_suffix('Z').unwrap_or(text);
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let packed = digits(text) > 4;
    let year_width = match digits(text) {
        8 | 14 => 4,
        6 | 12 => 2,
        width @ 1..=4 => width,
        _ => return None,
    };
    let (mut fields, mut count, mut rest) = ([0; 6], 0, text);
    while count < fields.len() && !rest.is_empty() {
        if count > 0 && !packed {
            let separates = |c: char| c.is_ascii_punctuation() || (count == 3 && matches!(c, ' ' | 'T'));
            rest = rest.strip_prefix(separates)?.trim_start_matches(separates);
        }
        let (field, after) = rest.split_at(digits(rest).min(if count == 0 { year_width } else { 2 }));
        fields[count] = field.parse().ok()?;
        (count, rest) = (count + 1, after);
    }
    let fraction = if rest.is_empty() { rest } else { rest.strip_prefix('.')? };
    if count < 3 || digits(fraction) < fraction.len() {
        return None;
    }
    let micros = if fields == [0; 6] {
        midnight(ZERO_DATE)
    } else {
        if year_width == 2 {
            fields[0] = year_of_two_digits(fields[0]);
        }
        compose(fields)? + Numeral::read(rest).units(6) as i64
    };
    Some(Moment { micros, fraction: (count > 3).then_some(fraction.len().min(6) as u8) })
}

#[inline]
pub fn print_date(days: i32) -> String {
    let (year, month, day) = date(days).map_or((0, 0, 0), |date| (date.year(), date.month(), date.day()));
    format!("{year:04}-{month:02}-{day:02}")
}

#[inline]
pub fn print_time(micros: i64, fraction: u8) -> String {
    let time = micros.rem_euclid(DAY);
    let mut text =
        format!("{:02}:{:02}:{:02}.{:06}", time / HOUR, time / MINUTE % 60, time / SECOND % 60, time % SECOND);
    text.truncate(if fraction == 0 { 8 } else { 9 + usize::from(fraction) });
    text
}

#[inline]
pub fn print_date_time(micros: i64, fraction: u8) -> String {
    format!("{} {}", print_date(day_of(micros)), print_time(micros, fraction))
}
