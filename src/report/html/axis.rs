//! A chart's axes: finite, non-empty ranges whatever the data, and round ticks.

use std::ops::Range;

use itertools::Itertools;
use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

use crate::report::words;

const MOST_TICKS: usize = 6;
/// The characters that fit beside a chart.
const LONGEST_TICK: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Seconds,
    Factor,
    PerSecond,
}

impl Unit {
    pub fn print(self, value: f64) -> String {
        match self {
            Self::Seconds => words::seconds(value),
            Self::Factor => words::factor(value),
            Self::PerSecond => words::number(value),
        }
    }

    /// Short: without the zeros that end a round number's fraction, or else as a power of ten.
    pub fn print_tick(self, value: f64) -> String {
        let text = if self == Self::Factor { format!("{}×", words::number(value)) } else { self.print(value) };
        let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
        let digits = if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits };
        match (format!("{digits}{unit}"), self) {
            (text, _) if text.chars().count() <= LONGEST_TICK => text,
            (_, Self::Seconds) => format!("{value:.0e} s"),
            _ => format!("{value:.1e}"),
        }
    }
}

/// The one check that every drawn value passes: plotters hangs on an infinite range, and draws NaN as garbage.
pub fn is_drawable(value: f64) -> bool {
    (1e-12..1e15).contains(&value)
}

/// A part of a whole: none, if it cannot be drawn.
pub fn amount(value: f64) -> f64 {
    if is_drawable(value) { value } else { 0.0 }
}

pub struct Axis {
    low: f64,
    high: f64,
    pub logarithmic: bool,
}

impl Axis {
    pub fn logarithmic(values: impl Iterator<Item = f64>) -> Self {
        let (low, high) = extent(values);
        let margin = (high / low).powf(0.05).max(1.03);
        Self { low: low / margin, high: high * margin, logarithmic: true }
    }

    /// From zero, except for times that span so much that their flat end could not be read.
    pub fn of(unit: Unit, values: impl Iterator<Item = f64>) -> Self {
        let (low, high) = extent(values);
        if unit == Unit::Seconds && high > 5.0 * low {
            return Self::logarithmic([low, high].into_iter());
        }
        Self { low: 0.0, high: high * 1.06, logarithmic: false }
    }

    pub fn range(&self) -> Range<f64> {
        self.place(self.low)..self.place(self.high)
    }

    /// A value's coordinate within `range`.
    pub fn place(&self, value: f64) -> f64 {
        let value = if value.is_nan() { self.low } else { value.clamp(self.low, self.high) };
        if self.logarithmic { value.ln() } else { value }
    }

    /// A value's pixel, on an axis that is drawn from `start` to `end`.
    pub fn between(&self, value: f64, start: i32, end: i32) -> i32 {
        let range = self.range();
        start + ((self.place(value) - range.start) / (range.end - range.start) * f64::from(end - start)).round() as i32
    }

    pub fn holds(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    pub fn ticks(&self) -> Vec<f64> {
        if !self.logarithmic {
            return RangedCoordf64::from(self.range()).key_points(MOST_TICKS);
        }
        let ticks = |leads: &[f64]| {
            (-12..15)
                .cartesian_product(leads)
                .map(|(power, lead)| lead * 10_f64.powi(power))
                .filter(|tick| self.holds(*tick))
                .collect_vec()
        };
        let ticks =
            Some(ticks(&[1.0, 2.0, 5.0])).filter(|fine| fine.len() <= MOST_TICKS + 1).unwrap_or_else(|| ticks(&[1.0]));
        ticks.iter().copied().step_by(ticks.len().div_ceil(MOST_TICKS + 1).max(1)).collect()
    }
}

fn extent(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.filter(|value| is_drawable(*value)).minmax().into_option().unwrap_or((1.0, 1.0))
}
