use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::LogNormal;

use super::*;
use crate::statistics::Sample;

const DOPS: [u32; 9] = [1, 2, 4, 7, 10, 15, 20, 30, 50];

type Curve = fn(f64) -> f64;

/// The last three are not in the family that the verdict assumes.
const CURVES: [Curve; 8] = [
    |dop| 0.05 + 0.95 / dop,
    |dop| (1.0 + 0.03 * (dop - 1.0) + 0.002 * dop * (dop - 1.0)) / dop,
    |dop| 1.0 / dop.min(10.0) + 0.01 + 0.0005 * dop,
    |dop| 1.0 / dop.min(20.0) + 0.005 + 0.0002 * dop,
    |dop| (1.0 / dop).max(0.4) + 0.002 * dop,
    |dop| (16.0 / dop).ceil() / 16.0 + 0.01 + 0.0006 * dop,
    |dop| dop.powf(-0.6) + 0.0002 * dop * dop,
    |dop| if dop == 1.0 { 0.3 } else { 1.0 / dop.min(20.0) + 0.05 + 0.0003 * dop },
];

/// Rounds of runs whose standard deviation is 30% of their mean.
fn noisy(curve: Curve, runs: u32, seed: u64) -> Vec<Series> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let noise = LogNormal::from_mean_cv(1.0, 0.3).unwrap();
    let mut series = |dop: u32| {
        let sample = |round| Sample { round, seconds: curve(f64::from(dop)) * random.sample(noise) };
        Series { dop, samples: (0..runs).map(sample).collect() }
    };
    DOPS.map(&mut series).to_vec()
}

/// Of 1,000 trials, how many were `clear`, and how many of those were within 10% of the best.
fn clear_and_right(runs: u32) -> (usize, usize) {
    let mut counts = (0, 0);
    for (seed, curve) in (0..1000).zip(CURVES.into_iter().cycle()) {
        let choice = choose(&noisy(curve, runs, seed), &Goal::within(5.0));
        let best = DOPS.map(|dop| curve(f64::from(dop))).into_iter().fold(f64::INFINITY, f64::min);
        if choice.verdict() == Verdict::Clear {
            counts = (counts.0 + 1, counts.1 + usize::from(curve(f64::from(choice.dop)) <= 1.1 * best));
        }
    }
    println!("{runs} runs: {} clear, {} of them right", counts.0, counts.1);
    counts
}

#[test]
fn twenty_noisy_runs_are_mostly_clear_and_clear_is_right() {
    let (clear, right) = clear_and_right(20);
    assert!(clear >= 500 && right * 10 >= clear * 9, "{right} right of {clear} clear");
}

#[test]
fn clear_is_right_with_few_noisy_runs_too() {
    for runs in [3, 5] {
        let (clear, right) = clear_and_right(runs);
        assert!(clear > 0 && right * 10 >= clear * 9, "{runs} runs: {right} right of {clear} clear");
    }
}

#[test]
fn a_flat_curve_gets_one_or_inconclusive() {
    for (seed, runs) in (0..1000).zip([3, 5, 20].into_iter().cycle()) {
        let choice = choose(&noisy(|_| 1.0, runs, seed), &Goal::within(5.0));
        assert!(choice.dop == 1 || choice.verdict() == Verdict::Inconclusive, "seed {seed}: {choice:?}");
    }
}

#[test]
fn nine_intervals_in_ten_hold_the_true_time() {
    // The noise has a mean of 1, so this is its median.
    let truth = 1.09_f64.powf(-0.5);
    for runs in [2, 3, 5, 20] {
        let estimates = (0..200).flat_map(|seed| estimate(&noisy(|_| 1.0, runs, seed)).by_dop).collect_vec();
        let held = estimates.iter().filter(|estimate| (estimate.low..estimate.high).contains(&truth)).count();
        let share = held as f64 / estimates.len() as f64;
        assert!((0.88..0.98).contains(&share), "{runs} runs: {share}");
    }
}

fn precise(times: &[(u32, f64)]) -> Vec<Series> {
    times.iter().map(|&(dop, time)| Series::unpaired(dop, &[0.999, 1.0, 1.001, 1.0].map(|by| time * by))).collect()
}

#[test]
fn the_smallest_dop_within_the_tolerance_is_advised() {
    let series = precise(&[(1, 8.0), (4, 2.0), (8, 1.2), (12, 1.04), (16, 1.0), (24, 1.03), (48, 1.5)]);
    let choice = choose(&series, &Goal::within(5.0));
    assert_eq!((choice.dop, choice.best, choice.range, choice.verdict()), (12, 16, [12, 24], Verdict::Clear));
    assert_eq!(choose(&series, &Goal::within(0.0)).dop, 16);
    let lenient = choose(&series, &Goal::within(25.0));
    assert_eq!((lenient.dop, lenient.verdict()), (8, Verdict::Clear));
}

#[test]
fn precise_samples_that_fit_no_curve_are_believed() {
    let choice = choose(&precise(&[(1, 4.0), (2, 9.0), (4, 1.0), (8, 7.0), (16, 2.0)]), &Goal::within(5.0));
    assert_eq!((choice.dop, choice.range, choice.verdict()), (4, [4, 4], Verdict::Clear));
}

#[test]
fn noise_never_widens_the_tolerance() {
    let series = [(1, 1.5), (2, 1.2), (4, 1.0)].map(|(dop, t)| Series::unpaired(dop, &[t * 0.5, t, t * 2.0]));
    let choice = choose(&series, &Goal::within(5.0));
    assert_eq!((choice.dop, choice.verdict()), (4, Verdict::Inconclusive));
    assert!(matches!(choice.doubt, Some(Doubt::Noise { runs }) if runs > 3), "{choice:?}");
}

#[test]
fn an_eightfold_gain_is_not_doubted_for_want_of_repeats() {
    let choice = choose(&[Series::unpaired(1, &[8.0]), Series::unpaired(16, &[1.0, 1.02])], &Goal::within(5.0));
    assert_eq!((choice.dop, choice.doubt), (16, None));
}

#[test]
fn single_runs_and_single_dops_settle_nothing() {
    let single_runs = choose(&[Series::unpaired(1, &[9.0]), Series::unpaired(8, &[1.0])], &Goal::within(5.0));
    assert_eq!((single_runs.dop, single_runs.doubt), (8, Some(Doubt::OneSample)));
    assert_eq!(choose(&precise(&[(4, 1.0)]), &Goal::within(5.0)).doubt, Some(Doubt::OneDop));
}

#[test]
fn a_dop_that_was_far_slower_is_no_tie_and_ends_the_range() {
    let single = |times: &[(u32, f64)]| times.iter().map(|&(dop, time)| Series::unpaired(dop, &[time])).collect_vec();
    assert_eq!(choose(&single(&[(1, 2.6), (64, 1.0)]), &Goal::within(5.0)).range, [64, 64]);
    assert_eq!(choose(&single(&[(4, 1.0), (8, 2.6), (16, 1.01)]), &Goal::within(5.0)).range, [4, 4]);
}

#[test]
fn a_deadline_within_the_interval_is_in_doubt() {
    let series =
        [(1, 8.0), (4, 2.0)].map(|(dop, time)| Series::unpaired(dop, &[0.9, 0.95, 1.0, 1.05, 1.1].map(|by| time * by)));
    let doubt = |seconds| choose(&series, &Goal::within(5.0).with(Objective::Deadline { seconds })).doubt;
    assert_eq!([doubt(2.02), doubt(4.0)], [Some(Doubt::CloseToDeadline), None]);
}
