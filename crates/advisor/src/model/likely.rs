//! How much slower than its projection a real machine with many cores is likely to be.

use super::ModelError;

/// The published runs that the curve is fitted to start from two threads, and end here.
const BASE_THREADS: f64 = 2.0;
const MOST_THREADS: f64 = 64.0;
const PER_THREAD: f64 = 0.03;
const PER_PAIR: f64 = 0.0005;

/// Real time over perfect scaling that four in five published runs stay within, with so many cores busy.
///
/// It covers four points in five of DuckDB and DataFusion on an 88-core machine; docs/accuracy.md has the source.
pub fn crowding(busy_cores: f64) -> f64 {
    let more = (busy_cores.min(MOST_THREADS) - BASE_THREADS).max(0.0);
    // Beyond the last point that was fitted, more cores are taken to gain nothing.
    (1.0 + PER_THREAD * more + PER_PAIR * more * more) * (busy_cores / MOST_THREADS).max(1.0)
}

/// A projection is a best case, so only a calibration's error reaches below it.
///
/// `seen_cores` are those that the work was recorded or calibrated on, whose crowding is in the time already.
pub fn likely_range(seconds: f64, busy_cores: f64, seen_cores: u32, error: Option<ModelError>) -> [f64; 2] {
    let unseen = (crowding(busy_cores) / crowding(seen_cores.into())).max(1.0);
    let either_way = error.map_or(1.0, |error| error.time_variance().sqrt().exp());
    [seconds / either_way, seconds * either_way * unseen]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_range_reaches_only_upwards_and_only_beyond_the_cores_that_were_seen() {
        assert_eq!(likely_range(1.0, 2.0, 2, None), [1.0, 1.0]);
        assert_eq!(likely_range(1.0, 16.0, 16, None), [1.0, 1.0]);
        let [low, high] = likely_range(1.0, 16.0, 2, None);
        assert!(low == 1.0 && (high - 1.52).abs() < 0.01, "{high}");
    }

    #[test]
    fn a_calibrations_error_widens_it_both_ways() {
        let [low, high] = likely_range(1.0, 1.0, 2, Some(ModelError { time: 0.2, speed_up: 0.1, statements: 8 }));
        assert!(low < 1.0 / 1.2 && high > 1.2, "{low} {high}");
    }
}
