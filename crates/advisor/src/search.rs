//! Which DOP is most worth timing next.
//!
//! The search bisects, on a logarithmic scale, the gaps beside the fastest timing. It assumes no model, only that
//! twice the workers are at most twice as fast. That alone rules out the low end of a gap: after 60 s at DOP 1 and
//! 3 s at DOP 100, nothing below DOP 20 can win, so the next timing is near 45 and not near 10.

use itertools::Itertools;

use crate::goal::{Candidate, Goal, Objective, Pick};

/// Two DOPs in this ratio or closer are neighbours: what lies between them is not worth a run.
const NEIGHBOURS: f64 = 4.0 / 3.0;
/// DOPs in this ratio or closer are as good as the same.
const ALIKE: f64 = 1.15;

/// `timed` holds (DOP, seconds) in rising DOP order. The answer lies strictly between two of them; `None` once settled.
pub fn next_dop(timed: &[(u32, f64)], cores: Option<u32>, goal: &Goal) -> Option<u32> {
    let candidates = timed.iter().map(|&(dop, seconds)| Candidate { dop, workers: dop, seconds }).collect_vec();
    let Pick { answer: first_good, best } = goal.with(Objective::Fastest).pick(&candidates);
    let good_enough = goal.good_enough(timed.get(best)?.1);

    let gaps = timed.iter().tuple_windows().enumerate().filter_map(|(gap, (&(low, seconds), &(high, _)))| {
        // A faster DOP may lie beside the best, and a smaller one that is as good just below the first good one.
        let matters = gap == best || gap + 1 == best || gap + 1 == first_good;
        let is_open = high > low.saturating_add(1) && f64::from(high) > f64::from(low) * NEIGHBOURS;
        let least_useful = f64::from(low) * (seconds / good_enough).max(1.0);
        let span = f64::from(high) / least_useful;
        (matters && is_open && span > ALIKE).then(|| (span, low, high, least_useful * span.sqrt()))
    });
    let (_, low, high, middle) = gaps.min_by(|one, other| other.0.total_cmp(&one.0))?;
    // Curves bend where the cores run out.
    let at_cores = cores.filter(|cores| (1.0 / ALIKE..ALIKE).contains(&(f64::from(*cores) / middle)));
    Some(at_cores.unwrap_or(middle.round() as u32).clamp(low + 1, high - 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Follows the search from both ends until it settles.
    fn follow(highest: u32, seconds: impl Fn(f64) -> f64) -> Vec<(u32, f64)> {
        let mut timed = vec![(1, seconds(1.0)), (highest, seconds(f64::from(highest)))];
        while let Some(dop) = next_dop(&timed, None, &Goal::within(5.0)) {
            let position = timed.binary_search_by_key(&dop, |point| point.0).expect_err("a DOP is timed once");
            timed.insert(position, (dop, seconds(f64::from(dop))));
        }
        timed
    }

    #[test]
    fn dops_that_cannot_win_are_passed_over() {
        assert_eq!(next_dop(&[(1, 60.0), (100, 3.0)], None, &Goal::within(0.0)), Some(45));
        assert_eq!(next_dop(&[(1, 60.0), (100, 3.0)], Some(48), &Goal::within(0.0)), Some(48));
    }

    #[test]
    fn perfect_scaling_or_neighbouring_dops_are_settled() {
        assert_eq!(next_dop(&[(1, 16.0), (16, 1.0)], None, &Goal::within(5.0)), None);
        assert_eq!(next_dop(&[(1, 3.0), (2, 2.0), (3, 2.5)], None, &Goal::within(5.0)), None);
        assert_eq!(next_dop(&[(4, 1.0)], None, &Goal::within(5.0)), None);
    }

    #[test]
    fn the_search_settles_near_the_best_of_any_smooth_curve() {
        for (serial, crosstalk) in [0.0, 0.02, 0.2, 0.9].into_iter().cartesian_product([0.0, 1e-4, 1e-3, 0.05]) {
            let seconds = |dop: f64| serial + (1.0 - serial) / dop + crosstalk * (dop - 1.0);
            let best = (1..=128).map(|dop| seconds(f64::from(dop))).fold(f64::MAX, f64::min);
            let timed = follow(128, seconds);
            let found = timed.iter().map(|point| point.1).fold(f64::MAX, f64::min);
            assert!(found < 1.03 * best && timed.len() <= 12, "{serial} {crosstalk}: {timed:?}");
        }
    }
}
