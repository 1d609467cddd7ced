//! One DOP for all the statements of a shape, and what the other choices cost beside it.

use itertools::Itertools;
use pxtune_plan::Shape;

use crate::goal::{Candidate, Goal, Objective};
use crate::recommend::{Choice, Doubt};
use crate::record::{Price, ShapeAdvice, Verdict};

/// Of each statement's plausible times; enough for a probability to within two points.
const DRAWS: usize = 200;

/// One statement's say in its shape's value.
#[derive(Debug, Clone)]
pub struct Curve {
    pub shape: Shape,
    pub choice: Choice,
    /// Whether a higher DOP runs as the last one does, as when the plan has no more partitions to hand out.
    pub levels_off: bool,
}

/// A statement's candidates, as estimated or as one plausible draw has them.
struct Times {
    candidates: Vec<Candidate>,
    levels_off: bool,
}

impl Curve {
    fn estimated(&self) -> Times {
        Times { candidates: self.choice.candidates(), levels_off: self.levels_off }
    }

    fn plausible(&self, draw: usize) -> Times {
        let draws = &self.choice.plausible;
        let drawn = draws.get(draw % draws.len().max(1)).cloned();
        Times { candidates: drawn.unwrap_or_else(|| self.choice.candidates()), levels_off: self.levels_off }
    }
}

impl Times {
    fn at(&self, dop: u32) -> Option<Candidate> {
        let highest = self.candidates.last().filter(|highest| self.levels_off && highest.dop < dop);
        highest.copied().or_else(|| Candidate::between(&self.candidates, dop))
    }
}

/// For each shape, the smallest DOP whose worst loss over its statements is within the tolerance of the least.
pub fn advise_shapes(curves: &[Curve], cores: u32, goal: &Goal) -> Vec<ShapeAdvice> {
    let by_shape = curves.iter().into_group_map_by(|curve| curve.shape).into_iter().sorted_by_key(|(shape, _)| *shape);
    by_shape.map(|(shape, curves)| advise_shape(shape, curves, cores, goal)).collect()
}

fn advise_shape(shape: Shape, mut curves: Vec<&Curve>, cores: u32, goal: &Goal) -> ShapeAdvice {
    // A statement that can run at one DOP only has no say in what the others get.
    if curves.iter().any(|curve| curve.choice.estimates.len() > 1) {
        curves.retain(|curve| curve.choice.estimates.len() > 1);
    }
    let statements = curves.iter().map(|curve| curve.estimated()).collect_vec();
    let (fastest_dop, balanced_dop) = choose_both(&statements, goal);
    let dop = match goal.objective {
        Objective::Fastest => fastest_dop,
        Objective::Balanced => balanced_dop,
        Objective::Deadline { .. } => choose(&statements, goal),
    };
    let rule_dop = shape.rule_dop(cores);
    let worst_loss = |dop: u32| worst_ratios(&statements, &[dop], &goal.with(Objective::Fastest))[0] - 1.0;
    let rule_was_timed =
        shared_dops(&statements).contains(&rule_dop) && statements.iter().all(|one| one.at(rule_dop).is_some());
    let price = |dop: u32| price(&statements, dop, fastest_dop);
    ShapeAdvice {
        shape,
        dop,
        rule_dop,
        worst_loss: worst_loss(dop),
        rule_worst_loss: rule_was_timed.then(|| worst_loss(rule_dop)),
        fastest_dop: Some(fastest_dop),
        balanced_dop: Some(balanced_dop),
        verdict: Some(verdict(&curves, &shared_dops(&statements), dop, goal)),
        price: price(dop),
        balanced_price: price(balanced_dop),
        rule_price: price(rule_dop).filter(|_| rule_was_timed),
    }
}

/// For statements of one shape whose times are known without doubt; `None` if there is none.
pub fn fastest_and_balanced(curves: Vec<Vec<Candidate>>, goal: &Goal) -> Option<(u32, u32)> {
    let statements = curves.into_iter().map(|candidates| Times { candidates, levels_off: true }).collect_vec();
    (!statements.is_empty()).then(|| choose_both(&statements, goal))
}

fn choose_both(statements: &[Times], goal: &Goal) -> (u32, u32) {
    let fastest = choose(statements, &goal.with(Objective::Fastest));
    (fastest, choose(statements, &goal.with(Objective::Balanced)).min(fastest))
}

/// The timed DOPs that the most statements can have, in rising order; not empty.
fn shared_dops(statements: &[Times]) -> Vec<u32> {
    let dops = statements.iter().flat_map(|one| &one.candidates).map(|candidate| candidate.dop).sorted().dedup();
    dops.max_set_by_key(|dop| statements.iter().filter(|one| one.at(*dop).is_some()).count())
}

/// For each DOP, the most that any statement pays there against its own best, as a ratio.
fn worst_ratios(statements: &[Times], dops: &[u32], goal: &Goal) -> Vec<f64> {
    let mut worst = vec![1.0_f64; dops.len()];
    for statement in statements {
        let yardstick = goal.yardstick(&statement.candidates);
        for (worst, dop) in worst.iter_mut().zip(dops) {
            *worst = statement.at(*dop).map_or(*worst, |candidate| worst.max(yardstick.ratio(&candidate)));
        }
    }
    worst
}

fn choose(statements: &[Times], goal: &Goal) -> u32 {
    // More than any of its statements is told to use would be a gain that none of them found worth having.
    let own_answers = statements.iter().map(|one| one.candidates[goal.pick(&one.candidates).answer].dop);
    let (highest, mut dops) = (own_answers.max().unwrap_or(1), shared_dops(statements));
    dops.truncate(dops.partition_point(|dop| *dop <= highest).max(1));
    let worst = worst_ratios(statements, &dops, goal);
    let ties_up_to = statements.iter().map(|one| goal.yardstick(&one.candidates).ties_up_to).fold(1.0, f64::max);
    let good_enough = worst.iter().copied().fold(f64::INFINITY, f64::min) * ties_up_to;
    // Where each DOP makes some statement miss a deadline, the highest misses it least.
    let answer = worst.iter().position(|ratio| ratio.is_finite() && *ratio <= good_enough);
    dops[answer.unwrap_or(dops.len() - 1)]
}

/// By a statement's standard: the worst loss at `dop` is within the allowed loss of the least that any DOP has.
fn verdict(curves: &[&Curve], dops: &[u32], dop: u32, goal: &Goal) -> Verdict {
    if let [only] = curves {
        return only.choice.verdict();
    }
    let answer = dops.partition_point(|other| *other < dop).min(dops.len() - 1);
    let holds = |draw: &usize| {
        // Each statement starts at another of its draws, since they all come from one seed.
        let drawn = curves.iter().enumerate().map(|(index, curve)| curve.plausible(draw + 37 * index)).collect_vec();
        let worst = worst_ratios(&drawn, dops, goal);
        worst[answer].is_finite() && worst.iter().all(|other| worst[answer] <= other * (1.0 + goal.allowed_loss()))
    };
    let confidence = (0..DRAWS).filter(holds).count() as f64 / DRAWS as f64;
    let is_sure = |curve: &&Curve| {
        matches!(curve.choice.doubt, None | Some(Doubt::Noise { .. } | Doubt::ModelError))
            && confidence >= curve.choice.needed_confidence()
    };
    if curves.iter().all(is_sure) { Verdict::Clear } else { Verdict::Inconclusive }
}

/// The geometric mean over the statements that can have both DOPs.
fn price(statements: &[Times], dop: u32, fastest_dop: u32) -> Option<Price> {
    let pairs = statements.iter().filter_map(|one| one.at(dop).zip(one.at(fastest_dop))).collect_vec();
    let mean = |of: fn(&Candidate) -> f64| {
        (pairs.iter().map(|(own, fastest)| (of(own) / of(fastest)).ln()).sum::<f64>() / pairs.len() as f64).exp()
    };
    (!pairs.is_empty()).then(|| Price { time: mean(|one| one.seconds), workers: mean(|one| one.workers.into()) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recommend;
    use crate::statistics::Series;

    fn with_noise(times: &[(u32, f64)], noise: f64) -> Curve {
        let series = |&(dop, time): &(u32, f64)| {
            Series::unpaired(dop, &[-1.0, 0.0, 0.0, 0.0, 1.0].map(|by| time * (1.0 + by * noise)))
        };
        let choice = recommend::choose(&times.iter().map(series).collect_vec(), &Goal::within(5.0));
        Curve { shape: Shape::Join, choice, levels_off: false }
    }

    fn join(times: &[(u32, f64)]) -> Curve {
        with_noise(times, 0.001)
    }

    fn advice(curves: &[Curve]) -> ShapeAdvice {
        advise_shapes(curves, 20, &Goal::within(5.0)).remove(0)
    }

    #[test]
    fn the_least_worst_loss_wins_though_it_is_nobodys_best() {
        let shape =
            advice(&[join(&[(10, 1.0), (15, 1.125), (20, 1.5)]), join(&[(10, 200.0), (15, 125.0), (20, 100.0)])]);
        assert_eq!((shape.dop, shape.worst_loss, shape.rule_worst_loss), (15, 0.25, Some(1.0)));
        assert_eq!(shape.verdict, Some(Verdict::Clear));
    }

    #[test]
    fn a_lone_statement_gives_its_shape_its_own_dop() {
        assert_eq!(advice(&[join(&[(1, 2.0), (4, 1.04), (10, 1.01), (24, 1.0)])]).dop, 4);
    }

    #[test]
    fn a_shape_is_never_above_all_its_statements() {
        let curves = [join(&[(1, 1.04), (2, 1.2), (5, 1.0)]), join(&[(1, 2.0), (2, 1.04), (5, 1.0)])];
        assert_eq!(advice(&curves).dop, 2);
    }

    #[test]
    fn noise_leaves_a_shape_inconclusive() {
        let noisy = || with_noise(&[(4, 1.2), (10, 1.0), (20, 1.1)], 0.6);
        assert_eq!(advice(&[noisy(), noisy()]).verdict, Some(Verdict::Inconclusive));
    }

    #[test]
    fn balanced_and_the_rule_are_priced_against_the_fastest() {
        let times = [(1, 110.0), (5, 30.0), (10, 20.0), (40, 12.5)];
        let shape = advice(&[join(&times), join(&times)]);
        assert_eq!((shape.fastest_dop, shape.balanced_dop), (Some(40), Some(10)));
        let Price { time, workers } = shape.balanced_price.unwrap();
        assert!((time - 1.6).abs() < 1e-9 && (workers - 0.25).abs() < 1e-9 && shape.rule_price == shape.balanced_price);
    }

    #[test]
    fn a_dop_that_one_statement_cannot_have_is_passed_over_unless_it_is_serial_anyway() {
        let shape = advice(&[join(&[(1, 8.0), (4, 2.0), (8, 1.0)]), join(&[(1, 4.0), (4, 1.0)]), join(&[(1, 5.0)])]);
        assert_eq!((shape.dop, shape.rule_worst_loss), (4, None));
    }

    #[test]
    fn a_statement_that_merely_levels_off_does_not_hold_the_others_back() {
        let capped = Curve { levels_off: true, ..join(&[(1, 4.0), (4, 1.0)]) };
        let shape = advice(&[join(&[(1, 8.0), (4, 2.0), (8, 1.0)]), capped]);
        assert_eq!((shape.dop, shape.worst_loss), (8, 0.0));
    }

    #[test]
    fn a_skipped_dop_is_interpolated() {
        assert!((join(&[(2, 8.0), (8, 2.0)]).estimated().at(4).unwrap().seconds - 4.0).abs() < 1e-9);
    }
}
