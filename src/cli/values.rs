//! Parsers for the flag values that several commands share.

use std::time::Duration;

use bytesize::ByteSize;
use pxtune_advisor::model::MOST_GROWTH;

use crate::machine;

const MAX_DURATION: Duration = Duration::from_secs(365 * 24 * 3600);
const MAX_CORES: u32 = 100_000;
const MAX_SCALE: f64 = 100_000.0;

/// What `--memory-limit` is unless given: three quarters of what the machine or container has.
pub fn default_memory_limit() -> u64 {
    machine::memory_bytes() / 4 * 3
}

/// Bytes, from `4GiB` or `500 MB`.
pub fn memory(text: &str) -> Result<u64, String> {
    match text.trim().parse::<ByteSize>() {
        Ok(size) if size >= ByteSize::mb(1) => Ok(size.as_u64()),
        _ => Err("give a size of at least 1MB with its unit, such as 4GiB or 500MB".into()),
    }
}

/// From `2ms`, `1.5s` or `1h 30m`; may be zero.
pub fn duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(&text.trim().to_lowercase()) {
        Ok(duration) if duration <= MAX_DURATION => Ok(duration),
        _ => Err("give a time of up to a year with its unit, such as 2ms, 60s or 5m".into()),
    }
}

pub fn positive_duration(text: &str) -> Result<Duration, String> {
    Some(duration(text)?).filter(|duration| !duration.is_zero()).ok_or_else(|| "the time must be above zero".into())
}

/// A TPC-H scale factor.
pub fn scale(text: &str) -> Result<f64, String> {
    match text.trim().parse() {
        Ok(scale) if scale > 0.0 && scale <= MAX_SCALE => Ok(scale),
        _ => Err(format!("give a number above 0 and up to {MAX_SCALE}, such as 0.1; 1 is 6 million line items")),
    }
}

pub fn cores(text: &str) -> Result<u32, String> {
    count(MAX_CORES)(text)
}

/// A parser for `5` or `5%`, up to `most`.
pub fn percent(most: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let percent = text.trim().trim_end_matches('%').trim_end().parse().ok();
        let allowed = percent.filter(|percent| (0.0..=most).contains(percent));
        allowed.ok_or_else(|| format!("give a percentage from 0 to {most}, such as 5"))
    }
}

/// A parser for a whole number from 1 to `most`.
pub fn count(most: u32) -> impl Fn(&str) -> Result<u32, String> + Clone {
    move |text| {
        let count = text.trim().parse().ok().filter(|count| (1..=most).contains(count));
        count.ok_or_else(|| format!("give a whole number from 1 to {most}"))
    }
}

/// A factor, such as `1000`, `2.5` or `10x`.
pub fn growth(text: &str) -> Result<f64, String> {
    let factor = text.trim().trim_end_matches(['x', 'X', '×']).parse().ok();
    let allowed = factor.filter(|factor| (0.001..=MOST_GROWTH).contains(factor));
    allowed.ok_or_else(|| format!("give a number from 0.001 to {MOST_GROWTH:e}, such as 1000"))
}
