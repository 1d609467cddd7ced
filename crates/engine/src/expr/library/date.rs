//! Date and time functions. The time zone is UTC.

use chrono::{Datelike, Days, Months, NaiveDate, NaiveDateTime, Timelike};

use super::date_format::{format, parse};
use super::{CallRow, Kernel, LibraryFunction, TIME, define};
use crate::types::SqlType::{Date, Decimal, Int, Text};
use crate::types::calendar::{self, DAY, HOUR, MINUTE, SECOND};

/// What TO_DAYS gives for 1970-01-01.
const EPOCH_DAY_NUMBER: i64 = 719_528;

pub const FUNCTIONS: &[LibraryFunction] = &[
    define("YEAR", &[Date], Kernel::Int(|row| Some(row.date(0).map_or(0, |date| date.year().into())))),
    define("QUARTER", &[Date], Kernel::Int(|row| Some(row.date(0).map_or(0, |date| date.quarter().into())))),
    define("MONTH", &[Date], Kernel::Int(|row| Some(row.date(0).map_or(0, |date| date.month().into())))),
    define("DAY DAYOFMONTH", &[Date], Kernel::Int(|row| Some(row.date(0).map_or(0, |date| date.day().into())))),
    define("DAYOFYEAR", &[Date], Kernel::Int(|row| Some(row.date(0)?.ordinal().into()))),
    define("DAYOFWEEK", &[Date], Kernel::Int(|row| Some(row.date(0)?.weekday().number_from_sunday().into()))),
    define("WEEKDAY", &[Date], Kernel::Int(|row| Some(row.date(0)?.weekday().num_days_from_monday().into()))),
    define("WEEKOFYEAR", &[Date], Kernel::Int(|row| Some(row.date(0)?.iso_week().week().into()))),
    define("WEEK", &[Date, Int], Kernel::Int(|row| Some(week(row.date(0)?, row.int_or(1, 0))?.1))).requiring(1),
    define("YEARWEEK", &[Date, Int], Kernel::Int(year_and_week)).requiring(1),
    define(
        "$YEAR_MONTH",
        &[Date],
        Kernel::Int(|row| row.date(0).map(|date| i64::from(date.year() * 100 + date.month() as i32))),
    ),
    define("HOUR", &[Text], Kernel::Int(|row| Some(clock(row.text(0))? / HOUR))),
    define("MINUTE", &[Text], Kernel::Int(|row| Some(clock(row.text(0))? % HOUR / MINUTE))),
    define("SECOND", &[Text], Kernel::Int(|row| Some(clock(row.text(0))? % MINUTE / SECOND))),
    define("MICROSECOND", &[Text], Kernel::Int(|row| Some(clock(row.text(0))? % SECOND))),
    define("$TIME_PART", &[TIME, Int, Int], Kernel::Int(|row| Some(row.int(0).rem_euclid(row.int(2)) / row.int(1)))),
    define("TO_DAYS", &[Date], Kernel::Int(|row| Some(i64::from(row.date(0)?.to_epoch_days()) + EPOCH_DAY_NUMBER))),
    define(
        "TO_SECONDS",
        &[TIME],
        Kernel::Int(|row| Some(row.time(0)?.and_utc().timestamp() + EPOCH_DAY_NUMBER * DAY / SECOND)),
    ),
    define(
        "FROM_DAYS",
        &[Int],
        Kernel::Date(|row| calendar::date(row.int(0).checked_sub(EPOCH_DAY_NUMBER)?.try_into().ok()?)),
    ),
    define("DATEDIFF", &[Date, Date], Kernel::Int(|row| Some((row.date(0)? - row.date(1)?).num_days()))),
    define("$MICROS_FROM", &[TIME, TIME], Kernel::Int(|row| (row.time(1)? - row.time(0)?).num_microseconds())),
    define("$MONTHS_FROM", &[TIME, TIME], Kernel::Int(|row| Some(whole_months(row.time(0)?, row.time(1)?)))),
    define("MONTHS_BETWEEN", &[TIME, TIME], Kernel::Double(|row| months_between(row).unwrap_or(f64::NAN))),
    define("LAST_DAY", &[Date], Kernel::Date(|row| last_day(row.date(0)?))),
    define("MAKEDATE", &[Int, Int], Kernel::Date(make_date)),
    define("$ADD_MONTHS", &[TIME, Int], Kernel::Time(add_months)),
    define("$TRUNC", &[Date, Text], Kernel::Date(truncate)),
    define("$UNIX_MICROS", &[TIME], Kernel::Int(|row| Some(row.int(0).max(0)))),
    define("$FROM_UNIXTIME", &[Decimal { precision: 18, scale: 6 }], Kernel::Time(from_unix_time)),
    define("DATE_FORMAT", &[TIME, Text], Kernel::Text(|row, out| format(row.time(0)?, row.text(1), out))),
    define("DAYNAME", &[TIME], Kernel::Text(|row, out| format(row.time(0)?, "%W", out))),
    define("MONTHNAME", &[TIME], Kernel::Text(|row, out| format(row.time(0)?, "%M", out))),
    define("$STR_TO_DATE", &[Text, Text, Date], Kernel::Time(|row| parse(row.text(0), row.text(1), row.date(2)))),
];

/// The microseconds since midnight of a date and time, or of a bare time such as a TIME column holds.
fn clock(text: &str) -> Option<i64> {
    let bare_time = || {
        let (hours, rest) = text.trim().trim_start_matches('-').split_once(':')?;
        Some(i64::from(hours.parse::<u16>().ok()?) * HOUR + calendar::parse(&format!("1970-01-01 0:{rest}"))?.micros)
    };
    bare_time().or_else(|| Some(calendar::parse(text)?.micros.rem_euclid(DAY)))
}

/// The year that a week belongs to, and its number, in one of MySQL's eight modes.
pub fn week(date: NaiveDate, mode: i64) -> Option<(i64, i64)> {
    let (from_monday, never_zero) = (mode & 1 != 0, mode & 2 != 0);
    let needs_four_days = from_monday == (mode & 4 == 0);
    let first_week = |year| {
        let new_year = NaiveDate::from_yo_opt(year, 1)?;
        let weekday = (new_year.weekday().num_days_from_sunday() as i32 + 7 - i32::from(from_monday)) % 7;
        let counts = if needs_four_days { weekday < 4 } else { weekday == 0 };
        Some(new_year.to_epoch_days() - weekday + if counts { 0 } else { 7 })
    };
    let day = date.to_epoch_days();
    let year = match date.year() {
        year if never_zero && day < first_week(year)? => year - 1,
        year if never_zero && day >= first_week(year + 1)? => year + 1,
        year => year,
    };
    Some((year.into(), i64::from((day - first_week(year)?).div_euclid(7) + 1)))
}

fn year_and_week(row: CallRow) -> Option<i64> {
    week(row.date(0)?, row.int_or(1, 0) | 2).map(|(year, week)| year * 100 + week)
}

fn last_day(date: NaiveDate) -> Option<NaiveDate> {
    date.with_day(date.num_days_in_month().into())
}

fn month_number(time: NaiveDateTime) -> i64 {
    i64::from(time.year()) * 12 + i64::from(time.month())
}

fn whole_months(from: NaiveDateTime, to: NaiveDateTime) -> i64 {
    if to < from {
        return -whole_months(to, from);
    }
    month_number(to) - month_number(from) - i64::from((to.day(), to.time()) < (from.day(), from.time()))
}

/// Oracle counts a part of a month in days of 31.
fn months_between(row: CallRow) -> Option<f64> {
    let (to, from) = (row.time(0)?, row.time(1)?);
    let ends_month = |time: NaiveDateTime| last_day(time.date()) == Some(time.date());
    let days = |time: NaiveDateTime| f64::from(time.day()) + f64::from(time.num_seconds_from_midnight()) / 86_400.0;
    let is_whole = to.day() == from.day() || (ends_month(to) && ends_month(from));
    Some((month_number(to) - month_number(from)) as f64 + if is_whole { 0.0 } else { (days(to) - days(from)) / 31.0 })
}

/// Unlike an interval, Oracle's ADD_MONTHS keeps the last day of a month the last.
fn add_months(row: CallRow) -> Option<i64> {
    let (time, months) = (row.time(0)?, Months::new(row.int(1).unsigned_abs().try_into().ok()?));
    let date =
        if row.int(1) < 0 { time.date().checked_sub_months(months) } else { time.date().checked_add_months(months) }?;
    let date = if last_day(time.date())? == time.date() { last_day(date)? } else { date };
    calendar::is_in_range(date.to_epoch_days()).then(|| date.and_time(time.time()).and_utc().timestamp_micros())
}

fn make_date(row: CallRow) -> Option<NaiveDate> {
    let year = u32::try_from(row.int(0)).ok()?;
    let year = if year < 100 { calendar::year_of_two_digits(year) } else { year };
    let later = u64::try_from(row.int(1)).ok()?.checked_sub(1)?;
    NaiveDate::from_yo_opt(year.try_into().ok()?, 1)?.checked_add_days(Days::new(later))
}

fn truncate(row: CallRow) -> Option<NaiveDate> {
    let date = row.date(0)?;
    match row.text(1) {
        "YEAR" => date.with_ordinal(1),
        "QUARTER" => NaiveDate::from_ymd_opt(date.year(), date.quarter() * 3 - 2, 1),
        "MONTH" => date.with_day(1),
        "WEEK" => date.checked_sub_days(Days::new(date.weekday().num_days_from_monday().into())),
        _ => Some(date),
    }
}

fn from_unix_time(row: CallRow) -> Option<i64> {
    row.time(0).map(|_| row.int(0)).filter(|micros| *micros >= 0)
}
