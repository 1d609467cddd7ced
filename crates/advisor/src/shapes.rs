//! One DOP for all the statements of a shape.

use itertools::Itertools;

use crate::record::ShapeAdvice;
use pxtune_plan::Shape;

/// A statement's (DOP, seconds) at the DOPs that may be advised, in rising order.
#[derive(Debug, Clone)]
pub struct Curve {
    pub shape: Shape,
    pub times: Vec<(u32, f64)>,
    /// Whether a higher DOP runs as the last one does, as when the plan has no more partitions to hand out.
    pub levels_off: bool,
}

impl Curve {
    /// The loss against the statement's own best. A DOP that it skipped is read off the line between its neighbours.
    fn loss(&self, dop: u32) -> Option<f64> {
        let seconds = match self.times.binary_search_by_key(&dop, |(dop, _)| *dop) {
            Ok(index) => self.times[index].1,
            Err(index) if index == self.times.len() && self.levels_off => self.times.last()?.1,
            Err(index) => {
                let (&(low, low_time), &(high, high_time)) =
                    (self.times.get(index.checked_sub(1)?)?, self.times.get(index)?);
                let along = (f64::from(dop) / f64::from(low)).log(f64::from(high) / f64::from(low));
                low_time * (high_time / low_time).powf(along)
            }
        };
        Some(seconds / self.times.iter().map(|(_, seconds)| *seconds).fold(f64::INFINITY, f64::min) - 1.0)
    }
}

/// For each shape, the DOP with the least worst loss over its statements.
pub fn advise_shapes(curves: &[Curve], cores: u32) -> Vec<ShapeAdvice> {
    let by_shape = curves.iter().into_group_map_by(|curve| curve.shape).into_iter().sorted_by_key(|(shape, _)| *shape);
    by_shape.filter_map(|(shape, curves)| advise_shape(shape, curves, cores)).collect()
}

fn advise_shape(shape: Shape, mut curves: Vec<&Curve>, cores: u32) -> Option<ShapeAdvice> {
    // A statement that can run at one DOP only has no say in what the others get.
    if curves.iter().any(|curve| curve.times.len() > 1) {
        curves.retain(|curve| curve.times.len() > 1);
    }
    // First the number of statements that cannot have the DOP, then the worst loss of the rest.
    let cost = |dop: u32| {
        let losses = curves.iter().filter_map(|curve| curve.loss(dop)).collect_vec();
        (curves.len() - losses.len(), losses.into_iter().fold(0.0, f64::max))
    };
    let dops = curves.iter().flat_map(|curve| &curve.times).map(|(dop, _)| *dop).sorted().dedup();
    let costs = dops.map(|dop| (dop, cost(dop))).collect_vec();
    // Losses that differ only by rounding are equal, and then the smaller DOP wins.
    let &(dop, (_, worst_loss)) =
        costs.iter().min_by_key(|(_, (left_out, loss))| (*left_out, (loss * 1e9).round() as u64))?;
    let rule_dop = shape.rule_dop(cores);
    let rule_worst_loss = costs.iter().find(|(dop, (left_out, _))| *dop == rule_dop && *left_out == 0);
    Some(ShapeAdvice { shape, dop, rule_dop, worst_loss, rule_worst_loss: rule_worst_loss.map(|(_, (_, loss))| *loss) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn join(times: &[(u32, f64)]) -> Curve {
        Curve { shape: Shape::Join, times: times.to_vec(), levels_off: false }
    }

    #[test]
    fn the_least_worst_loss_wins_though_it_is_nobodys_best() {
        let curves = [join(&[(10, 1.0), (15, 1.125), (20, 1.5)]), join(&[(10, 200.0), (15, 125.0), (20, 100.0)])];
        let expected =
            ShapeAdvice { shape: Shape::Join, dop: 15, rule_dop: 10, worst_loss: 0.25, rule_worst_loss: Some(1.0) };
        assert_eq!(advise_shapes(&curves, 20), [expected]);
    }

    #[test]
    fn a_dop_that_one_statement_cannot_have_is_passed_over_unless_it_is_serial_anyway() {
        let curves = [join(&[(1, 8.0), (4, 2.0), (8, 1.0)]), join(&[(1, 4.0), (4, 1.0)]), join(&[(1, 5.0)])];
        let advice = &advise_shapes(&curves, 20)[0];
        assert_eq!((advice.dop, advice.rule_worst_loss), (4, None));
    }

    #[test]
    fn a_statement_that_merely_levels_off_does_not_hold_the_others_back() {
        let capped = Curve { levels_off: true, ..join(&[(1, 4.0), (4, 1.0)]) };
        let advice = &advise_shapes(&[join(&[(1, 8.0), (4, 2.0), (8, 1.0)]), capped], 20)[0];
        assert_eq!((advice.dop, advice.worst_loss), (8, 0.0));
    }

    #[test]
    fn a_skipped_dop_is_interpolated() {
        assert!((join(&[(2, 8.0), (8, 2.0)]).loss(4).unwrap() - 1.0).abs() < 1e-9);
    }
}
