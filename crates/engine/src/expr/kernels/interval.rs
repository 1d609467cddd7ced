//! Adding intervals to dates and times.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Date32Type;
use arrow_array::{ArrayRef, Date32Array, StringViewArray, TimestampMicrosecondArray};
use chrono::Months;

use super::{at, each_row, text_at};
use crate::error::Result;
use crate::types::SqlType;
use crate::types::calendar::{self, DAY, HOUR, MINUTE, SECOND};
use crate::types::exact::Units;

/// A number of months or a number of microseconds; the other is zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct IntervalUnit {
    pub name: &'static str,
    pub months: i64,
    pub micros: i64,
}

impl IntervalUnit {
    pub const MICROSECOND: Self = Self { name: "MICROSECOND", months: 0, micros: 1 };
    pub const SECOND: Self = Self { name: "SECOND", months: 0, micros: SECOND };
    pub const DAY: Self = Self { name: "DAY", months: 0, micros: DAY };

    const ALL: [Self; 9] = [
        Self::MICROSECOND,
        Self::SECOND,
        Self { name: "MINUTE", months: 0, micros: MINUTE },
        Self { name: "HOUR", months: 0, micros: HOUR },
        Self::DAY,
        Self { name: "WEEK", months: 0, micros: 7 * DAY },
        Self { name: "MONTH", months: 1, micros: 0 },
        Self { name: "QUARTER", months: 3, micros: 0 },
        Self { name: "YEAR", months: 12, micros: 0 },
    ];

    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_uppercase();
        let name = name.trim_start_matches("SQL_TSI_").trim_end_matches('S');
        Self::ALL.into_iter().find(|unit| unit.name == name)
    }

    /// A day that the month lacks becomes its last. `None` outside the years 0 to 9999.
    pub fn add(self, micros: i64, count: i64) -> Option<i64> {
        let in_range = |micros: &i64| calendar::is_in_range(calendar::day_of(*micros));
        let start = Some(micros).filter(in_range)?;
        let sum = if self.months == 0 {
            start.checked_add(count.checked_mul(self.micros)?)?
        } else {
            let months = Months::new(count.checked_mul(self.months)?.unsigned_abs().try_into().ok()?);
            let time = calendar::date_time(start)?;
            let sum = if count < 0 { time.checked_sub_months(months) } else { time.checked_add_months(months) };
            sum?.and_utc().timestamp_micros()
        };
        Some(sum).filter(in_range)
    }
}

/// `arguments` are values of the type `ty`, and counts.
pub fn add(unit: IntervalUnit, arguments: &[ArrayRef], ty: SqlType) -> Result<ArrayRef> {
    let counts = Units::of(&arguments[1]);
    let sum = |micros, row| unit.add(micros, counts.at(row) as i64);
    Ok(match ty {
        SqlType::Date => {
            let days = arguments[0].as_primitive::<Date32Type>().values();
            let sums = each_row(arguments, |row| Ok(sum(calendar::midnight(at(days, row)), row).map(calendar::day_of)));
            Arc::new(Date32Array::from(sums?))
        }
        SqlType::Text => {
            let texts = arguments[0].as_string_view();
            let printed = |row| {
                let moment = calendar::parse(text_at(texts, row))?;
                let micros = sum(moment.micros, row)?;
                Some(match moment.fraction {
                    None if unit.micros % DAY == 0 => calendar::print_date(calendar::day_of(micros)),
                    _ => calendar::print_date_time(micros, if micros % SECOND == 0 { 0 } else { 6 }),
                })
            };
            Arc::new(StringViewArray::from(each_row(arguments, |row| Ok(printed(row)))?))
        }
        _ => {
            let times = Units::of(&arguments[0]);
            Arc::new(TimestampMicrosecondArray::from(each_row(arguments, |row| Ok(sum(times.at(row) as i64, row)))?))
        }
    })
}
