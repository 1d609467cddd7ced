//! Dates and times as people and programs write them.

use chrono::{FixedOffset, Month, NaiveDate, NaiveDateTime, NaiveTime};
use itertools::Itertools;
use pxtune_sql::types::calendar;

/// What a cell means if its day comes before its month, and if after.
#[derive(Debug, PartialEq)]
pub struct Readings {
    pub day_first: Option<NaiveDateTime>,
    pub month_first: Option<NaiveDateTime>,
}

impl Readings {
    pub fn of(cell: &str) -> Self {
        Self { day_first: read(cell, true), month_first: read(cell, false) }
    }

    /// Whether the cell proves that days come first, as `31/01/2024` does, or that they do not.
    pub fn proof(&self) -> Option<bool> {
        (self.day_first.is_some() != self.month_first.is_some()).then_some(self.day_first.is_some())
    }
}

/// A time with an offset is converted to UTC.
fn read(cell: &str, day_first: bool) -> Option<NaiveDateTime> {
    let Some(colon) = cell.find(':') else { return Some(date(cell, day_first)?.into()) };
    let (day, clock) = cell.split_at(cell[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let day = date(day.strip_suffix('T').unwrap_or(day), day_first)?;

    let clock = clock.trim_end_matches("UTC").trim_end_matches('Z');
    let (clock, zone) = clock.split_at(clock.find(['+', '-']).unwrap_or(clock.len()));
    let formats = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];
    let time = formats.iter().find_map(|format| NaiveTime::parse_from_str(clock.trim(), format).ok())?;
    let offset: FixedOffset = match zone.trim().len() {
        0 => return Some(day.and_time(time)),
        3 => format!("{}:00", zone.trim()).parse().ok()?,
        _ => zone.trim().parse().ok()?,
    };
    day.and_time(time).checked_sub_offset(offset)
}

fn date(text: &str, day_first: bool) -> Option<NaiveDate> {
    let text = text.trim();
    if text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_digit()) {
        return ymd(&text[..4], &text[4..6], &text[6..]);
    }
    let parts = text.split(['-', '/', '.', ',', ' ', '年', '月', '日']).filter(|part| !part.is_empty());
    let (first, second, third) = parts.collect_tuple()?;
    let is_word = |part: &str| part.starts_with(char::is_alphabetic);
    match () {
        _ if is_word(first) => ymd(third, first, second),
        _ if first.len() == 4 => ymd(first, second, third),
        _ if is_word(second) || text.contains('.') => ymd(third, second, first),
        // 24-02-01 may begin with its year too.
        _ if third.len() == 2 && text.contains('-') => None,
        _ if day_first => ymd(third, second, first),
        _ => ymd(third, first, second),
    }
}

fn ymd(year: &str, month: &str, day: &str) -> Option<NaiveDate> {
    let year = match year.len() {
        4 => year.parse().ok()?,
        2 => calendar::year_of_two_digits(year.parse().ok()?) as i32,
        _ => return None,
    };
    let month = month.parse().ok().or_else(|| Some(month.parse::<Month>().ok()?.number_from_month()))?;
    NaiveDate::from_ymd_opt(year, month, day.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unambiguous_spellings_read_alike() {
        let read = |cell| match Readings::of(cell) {
            Readings { day_first: Some(one), month_first: Some(other) } if one == other => one.to_string(),
            other => format!("{other:?}"),
        };
        for cell in
            ["2024-02-01", "2024/2/1", "20240201", "01.02.2024", "01-FEB-24", "February 1, 2024", "2024年2月1日"]
        {
            assert_eq!(read(cell), "2024-02-01 00:00:00", "{cell}");
        }
        for cell in
            ["2024-02-01T13:05:00Z", "1 Feb 2024 1:05 PM", "2024-02-01 21:05:00+08", "2024-02-01T08:05:00-05:00"]
        {
            assert_eq!(read(cell), "2024-02-01 13:05:00", "{cell}");
        }
    }

    #[test]
    fn only_a_day_above_twelve_proves_the_order() {
        let proofs = ["31/01/2024", "1/31/24", "01/02/2024", "2024-02-30"].map(|cell| Readings::of(cell).proof());
        assert_eq!(proofs, [Some(true), Some(false), None, None]);
    }
}
