//! Dates to and from text in a stated format: MySQL's `%Y-%m-%d`, into which Oracle's `YYYY-MM-DD` is translated.

use std::fmt::Write;

use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike};

use super::date::week;
use crate::error::{Error, Result};
use crate::types::calendar;
use crate::types::number_text::Numeral;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// Oracle's elements, longest first. MySQL has no specifier for some, which get private-use characters.
const ORACLE_ELEMENTS: [(&str, char); 25] = [
    ("SYYYY", 'Y'),
    ("YYYY", 'Y'),
    ("RRRR", NEAREST_LONG_YEAR),
    ("IYYY", 'x'),
    ("HH24", 'H'),
    ("HH12", 'h'),
    ("FF3", MILLISECONDS),
    ("FF6", 'f'),
    ("MON", CAPITAL_MONTH),
    ("Mon", 'b'),
    ("mon", SMALL_MONTH),
    ("DDD", 'j'),
    ("YY", 'y'),
    ("RR", NEAREST_YEAR),
    ("MM", 'm'),
    ("DD", 'd'),
    ("Dy", 'a'),
    ("HH", 'h'),
    ("MI", 'i'),
    ("SS", 's'),
    ("FF", 'f'),
    ("AM", 'p'),
    ("PM", 'p'),
    ("IW", 'v'),
    ("Q", QUARTER),
];
const MILLISECONDS: char = '\u{e000}';
const CAPITAL_MONTH: char = '\u{e001}';
const SMALL_MONTH: char = '\u{e003}';
const QUARTER: char = '\u{e002}';
const NEAREST_YEAR: char = '\u{e004}';
const NEAREST_LONG_YEAR: char = '\u{e005}';

pub fn translate_oracle_format(format: &str) -> Result<String> {
    let (mut translated, mut rest) = (String::new(), format);
    while let Some(first) = rest.chars().next() {
        // The letter case of a name's element is the letter case that it prints in.
        let starts_with = |element: &str| match element {
            "MON" | "Mon" | "mon" | "Dy" => rest.starts_with(element),
            _ => rest.get(..element.len()).is_some_and(|start| start.eq_ignore_ascii_case(element)),
        };
        let (literal, after) = if let Some((element, code)) = ORACLE_ELEMENTS.iter().find(|(name, _)| starts_with(name))
        {
            translated.extend(['%', *code]);
            ("", &rest[element.len()..])
        } else if let Some(quoted) = rest.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
            quoted
        } else if first.is_ascii_alphanumeric() {
            return Err(Error::unsupported(format!("the date format '{format}', from '{rest}' on,")));
        } else {
            rest.split_at(first.len_utf8())
        };
        translated.push_str(&literal.replace('%', "%%"));
        rest = after;
    }
    Ok(translated)
}

/// Each character of a format, and whether it is a specifier.
fn elements(format: &str) -> impl Iterator<Item = (char, bool)> {
    let mut chars = format.chars();
    std::iter::from_fn(move || match chars.next()? {
        '%' => Some(chars.next().map_or(('%', false), |code| (code, code != '%'))),
        c => Some((c, false)),
    })
}

/// The digits after the seconds that a format has, if it has a time of day at all.
pub fn has_time_of_day(format: &str) -> Option<u8> {
    let digits = |(code, is_specifier)| match code {
        'f' | MILLISECONDS if is_specifier => Some(6),
        _ => (is_specifier && "HhIiklprSsT".contains(code)).then_some(0),
    };
    elements(format).filter_map(digits).max()
}

pub fn format(time: NaiveDateTime, pattern: &str, out: &mut String) -> Option<()> {
    let (month, weekday) = (MONTHS[time.month0() as usize], time.weekday().num_days_from_sunday() as usize);
    let (is_afternoon, hour12) = time.hour12();
    for (code, is_specifier) in elements(pattern) {
        let written = match code {
            _ if !is_specifier => out.write_char(code),
            'Y' | NEAREST_LONG_YEAR => write!(out, "{:04}", time.year()),
            'y' | NEAREST_YEAR => write!(out, "{:02}", time.year() % 100),
            'm' => write!(out, "{:02}", time.month()),
            'c' => write!(out, "{}", time.month()),
            'M' => out.write_str(month),
            'b' => out.write_str(&month[..3]),
            CAPITAL_MONTH => out.write_str(&month[..3].to_uppercase()),
            SMALL_MONTH => out.write_str(&month[..3].to_lowercase()),
            QUARTER => write!(out, "{}", time.quarter()),
            'd' => write!(out, "{:02}", time.day()),
            'e' => write!(out, "{}", time.day()),
            'D' => write!(out, "{}{}", time.day(), ordinal_suffix(time.day())),
            'j' => write!(out, "{:03}", time.ordinal()),
            'W' => out.write_str(WEEKDAYS[weekday]),
            'a' => out.write_str(&WEEKDAYS[weekday][..3]),
            'w' => write!(out, "{weekday}"),
            'U' | 'u' | 'V' | 'v' => write!(out, "{:02}", week(time.date(), "UuVv".find(code)? as i64)?.1),
            'X' | 'x' => write!(out, "{:04}", week(time.date(), 2 + i64::from(code == 'x'))?.0),
            'H' => write!(out, "{:02}", time.hour()),
            'k' => write!(out, "{}", time.hour()),
            'h' | 'I' => write!(out, "{hour12:02}"),
            'l' => write!(out, "{hour12}"),
            'i' => write!(out, "{:02}", time.minute()),
            's' | 'S' => write!(out, "{:02}", time.second()),
            'f' => write!(out, "{:06}", time.nanosecond() / 1000),
            MILLISECONDS => write!(out, "{:03}", time.nanosecond() / 1_000_000),
            'p' => out.write_str(if is_afternoon { "PM" } else { "AM" }),
            'T' => Ok(format(time, "%H:%i:%s", out)?),
            'r' => Ok(format(time, "%h:%i:%s %p", out)?),
            _ => out.write_char(code),
        };
        written.ok()?;
    }
    (!pattern.is_empty()).then_some(())
}

fn ordinal_suffix(day: u32) -> &'static str {
    match day {
        1 | 21 | 31 => "st",
        2 | 22 => "nd",
        3 | 23 => "rd",
        _ => "th",
    }
}

/// With a `default` this is Oracle's reading: what the format leaves out of the date comes from there, and the text must
/// hold the rest and no more. With none it is MySQL's.
pub fn parse(text: &str, pattern: &str, default: Option<NaiveDate>) -> Option<i64> {
    let mut reader =
        DateReader { rest: text, this_year: default.map(|date| date.year() as u32), ..DateReader::default() };
    if let Some(date) = default {
        reader.fields[..3].copy_from_slice(&[date.year() as u32, date.month(), date.day()]);
    }
    reader.read(pattern)?;
    if default.is_some() && (text.is_empty() || !reader.rest.trim().is_empty()) {
        return None;
    }
    let DateReader { mut fields, micros, half_day, day_of_year, .. } = reader;
    if let Some(hours) = half_day {
        fields[3] = Some(fields[3]).filter(|hour| (1..=12).contains(hour))? % 12 + hours;
    }
    if let Some(day) = day_of_year {
        let date = NaiveDate::from_yo_opt(fields[0] as i32, day)?;
        (fields[1], fields[2]) = (date.month(), date.day());
    }
    Some(calendar::compose(fields)? + micros)
}

#[derive(Default)]
struct DateReader<'a> {
    rest: &'a str,
    /// Year, month, day, hour, minute and second.
    fields: [u32; 6],
    micros: i64,
    /// On a twelve-hour clock: 0 before noon and 12 after.
    half_day: Option<u32>,
    day_of_year: Option<u32>,
    /// Known in Oracle's reading only.
    this_year: Option<u32>,
}

impl<'a> DateReader<'a> {
    fn read(&mut self, pattern: &str) -> Option<()> {
        let mut elements = elements(pattern).peekable();
        while let Some((code, is_specifier)) = elements.next() {
            self.rest = self.rest.trim_start();
            let may_be_left_out =
                !is_specifier || self.this_year.is_none() || "Hhisfp".contains(code) || code == MILLISECONDS;
            match code {
                _ if self.rest.is_empty() => may_be_left_out.then_some(())?,
                _ if !is_specifier && code.is_whitespace() => {}
                _ if !is_specifier => self.rest = self.rest.strip_prefix(code)?,
                'Y' | 'y' | NEAREST_YEAR | NEAREST_LONG_YEAR if let Some(this_year) = self.this_year => {
                    let is_crowded = matches!((code, elements.peek()), ('y' | NEAREST_YEAR, Some((_, true))));
                    let digits = self.digits(if is_crowded { 2 } else { 4 });
                    let year = digits.parse().ok()?;
                    self.fields[0] = match code {
                        _ if code == 'Y' || digits.len() > 2 => year,
                        'y' => this_year / 100 * 100 + year,
                        _ => (this_year + 50) / 100 * 100 + year - if year < 50 { 0 } else { 100 },
                    };
                }
                'Y' | 'y' => {
                    let digits = self.digits(if code == 'Y' { 4 } else { 2 });
                    let year = digits.parse().ok()?;
                    self.fields[0] = if digits.len() <= 2 { calendar::year_of_two_digits(year) } else { year };
                }
                'm' | 'c' => self.fields[1] = self.number(2)?,
                'M' | 'b' | CAPITAL_MONTH | SMALL_MONTH => self.fields[1] = self.name(&MONTHS, code == 'M')? + 1,
                'd' | 'e' => self.fields[2] = self.number(2)?,
                'D' => (self.fields[2], self.rest) = (self.number(2)?, self.rest.get(2..)?),
                'j' => self.day_of_year = Some(self.number(3)?),
                'W' | 'a' => _ = self.name(&WEEKDAYS, code == 'W')?,
                'H' | 'k' => self.fields[3] = self.number(2)?,
                'h' | 'I' | 'l' => (self.fields[3], self.half_day) = (self.number(2)?, self.half_day.or(Some(0))),
                'i' => self.fields[4] = self.number(2)?,
                's' | 'S' => self.fields[5] = self.number(2)?,
                'f' | MILLISECONDS => self.micros = Numeral::read(&format!(".{}", self.digits(6))).units(6) as i64,
                'p' => self.half_day = Some(12 * self.name(&["AM", "PM"], true)?),
                'T' => self.read("%H:%i:%s")?,
                'r' => self.read("%h:%i:%s %p")?,
                _ => return None,
            }
        }
        Some(())
    }

    fn digits(&mut self, most: usize) -> &'a str {
        let digits;
        (digits, self.rest) = self.rest.split_at(self.rest.bytes().take(most).take_while(u8::is_ascii_digit).count());
        digits
    }

    fn number(&mut self, most_digits: usize) -> Option<u32> {
        self.digits(most_digits).parse().ok()
    }

    /// Which of `names` comes next, in full or as its first three letters.
    fn name(&mut self, names: &[&str], in_full: bool) -> Option<u32> {
        names.iter().zip(0..).find_map(|(name, position)| {
            let name = if in_full { name } else { &name[..3] };
            let (start, rest) = self.rest.split_at_checked(name.len())?;
            start.eq_ignore_ascii_case(name).then(|| self.rest = rest).map(|()| position)
        })
    }
}
