//! The DOPs that a default sweep gives for a statement's size, looked up without running one.

use itertools::Itertools;
use pxtune_plan::Shape;

use crate::record::SizeAdvice;

/// Pairs of cores and their advice, in rising order of cores. scripts/size_table.py writes it.
const TABLE: &str = include_str!("by-size.json");

/// The advice for the size that is nearest to `seconds`, by ratio.
pub fn advice_for_size(shape: Shape, seconds: f64, cores: u32) -> Option<SizeAdvice> {
    let table: Vec<(u32, Vec<SizeAdvice>)> = serde_json::from_str(TABLE).expect("the compiled-in table is valid");
    let distance = |advice: &SizeAdvice| (advice.serial_seconds / seconds).ln().abs();
    let nearest = |(cores, rows): (u32, Vec<SizeAdvice>)| {
        let of_shape = rows.into_iter().filter(|advice| advice.shape == shape);
        Some((cores, of_shape.min_by(|a, b| distance(a).total_cmp(&distance(b)))?))
    };
    let by_cores = table.into_iter().filter_map(nearest).collect_vec();
    let (low_cores, low) = *by_cores.iter().rfind(|(listed, _)| *listed <= cores)?;
    let Some(&(high_cores, high)) = by_cores.iter().find(|(listed, _)| *listed > cores) else { return Some(low) };
    let share = f64::from(cores - low_cores) / f64::from(high_cores - low_cores);
    let between = |low: u32, high: u32| (f64::from(low) * (1.0 - share) + f64::from(high) * share).round() as u32;
    Some(SizeAdvice {
        dop: between(low.dop, high.dop),
        balanced_dop: between(low.balanced_dop, high.balanced_dop),
        ..low
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn longer_statements_and_more_cores_get_more_workers() {
        let dop = |seconds, cores| advice_for_size(Shape::Join, seconds, cores).unwrap().dop;
        assert!(dop(0.1, 32) < dop(600.0, 32));
        assert!(dop(600.0, 16) < dop(600.0, 20) && dop(600.0, 20) < dop(600.0, 32));
        assert_eq!((dop(600.0, 1), dop(600.0, 4096)), (1, dop(600.0, 64)));
    }

    #[test]
    fn a_time_takes_the_size_that_is_nearest_by_ratio() {
        let size = |seconds| advice_for_size(Shape::RightDeep, seconds, 20).unwrap().serial_seconds;
        assert_eq!([0.3, 0.4, 3.0, 4.0, 9000.0].map(size), [0.1, 1.0, 1.0, 10.0, 100.0]);
    }
}
