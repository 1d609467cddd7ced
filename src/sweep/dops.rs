//! The DOPs that a sweep visits unless told which.

use itertools::Itertools;

use pxtune_plan::Shape;

/// Each worker is a thread, and an exchange joins every pair of workers.
pub const MOST_DOP: u32 = 1024;

/// From 1 to 2.5 times the cores: each shape's rule DOP and tuned values, and powers of two below them.
pub fn default_dops(cores: u32) -> Vec<u32> {
    let shapes = [Shape::SingleTable, Shape::Join, Shape::GlobalIndex, Shape::RightDeep];
    let named = shapes.into_iter().flat_map(|shape| {
        let (low, high) = shape.tuned_range(cores);
        [shape.rule_dop(cores), low, high]
    });
    let lowest_rule = Shape::RightDeep.rule_dop(cores);
    let powers = (0..).map(|exponent| 1 << exponent).take_while(|dop| *dop <= 2 || dop * 4 < lowest_rule * 3);
    powers.chain(named).chain([cores * 5 / 2]).map(|dop| dop.min(MOST_DOP)).sorted().dedup().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_defaults_follow_the_cores() {
        assert_eq!(default_dops(1), [1, 2]);
        assert_eq!(default_dops(2), [1, 2, 3, 5]);
        assert_eq!(default_dops(20), [1, 2, 4, 7, 10, 15, 20, 30, 50]);
        assert_eq!(default_dops(64), [1, 2, 4, 8, 21, 32, 48, 64, 96, 160]);
    }
}
