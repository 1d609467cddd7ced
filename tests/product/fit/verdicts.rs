//! When the advice is `clear`, and that its sentences agree.

use super::{fit, fit_with, has_finding};
use crate::support::pxtune;

/// Five steady runs at each DOP.
fn steady(times: &[(u32, f64)]) -> String {
    let runs = |(dop, seconds): &(u32, f64)| {
        [0.998, 0.999, 1.0, 1.001, 1.002].map(|noise| format!("{dop},{}\n", seconds * noise)).concat()
    };
    format!("dop,seconds\n{}", times.iter().map(runs).collect::<String>())
}

fn verdict(flags: &[&str], timings: &str) -> String {
    fit_with(flags, timings)["advice"]["verdict"].as_str().unwrap().to_owned()
}

#[test]
fn steady_runs_prove_nothing_of_the_dops_between_or_above_them() {
    for far_apart in
        [&[(1, 60.0), (64, 4.1)][..], &[(1, 60.0), (64, 70.0)], &[(1, 60.0), (2, 31.0), (4, 17.0), (64, 30.0)]]
    {
        let result = fit(&steady(far_apart));
        assert!(result["advice"]["verdict"] == "inconclusive" && result["next_dop"].is_u64(), "{result:#}");
    }
    let rising = steady(&[(1, 80.0), (2, 40.5), (4, 20.8), (8, 11.0)]);
    assert_eq!([verdict(&["--cores", "8"], &rising), verdict(&["--cores", "32"], &rising)], ["clear", "inconclusive"]);
}

#[test]
fn a_dop_that_was_faster_until_it_failed_leaves_doubt() {
    let timings = steady(&[(1, 80.0), (2, 40.5), (4, 20.8)]);
    assert_eq!(verdict(&[], &format!("{timings}8,timeout\n")), "clear");
    assert_eq!(verdict(&[], &format!("{timings}8,timeout\n8,11\n")), "inconclusive");
}

#[test]
fn rows_of_different_bases_are_never_clear() {
    let with_basis =
        |basis: &str, times| steady(times).lines().skip(1).map(|row| format!("{row},{basis}\n")).collect::<String>();
    for other in ["projected", "modelled"] {
        let measured = with_basis("measured", &[(1, 80.0), (2, 41.0)]);
        let timings = format!("dop,seconds,basis\n{measured}{}", with_basis(other, &[(4, 22.0), (8, 30.0)]));
        assert_eq!([verdict(&[], &timings), verdict(&["--only", "measured"], &timings)], ["inconclusive", "clear"]);
        let result = fit_with(&["--only", other], &timings);
        assert!(result["basis"] == other && result["findings"][0]["message"].as_str().unwrap().contains(other));
    }
}

#[test]
fn a_peak_below_the_highest_dop_is_not_followed_by_advice_to_go_higher() {
    let seconds =
        |dop: u32| 100.0 * (1.0 + 0.02 * f64::from(dop - 1) + 0.00134 * f64::from(dop * (dop - 1))) / f64::from(dop);
    let result = fit(&steady(&[1, 2, 4, 8, 16, 32].map(|dop| (dop, seconds(dop)))));
    assert_eq!([&result["model"]["peak_dop"], &result["advice"]["dop"]], [27, 32]);
    assert!(!has_finding(&result, "range-too-low") && !result["model"]["summary"].as_str().unwrap().contains("peaks"));
}

#[test]
fn the_page_marks_the_next_dop() {
    let folder = tempfile::tempdir().unwrap();
    pxtune()
        .args(["fit", "-", "--out"])
        .arg(folder.path())
        .write_stdin("dop,seconds\n1,60\n100,3\n")
        .assert()
        .success();
    let page = std::fs::read_to_string(folder.path().join("fit.html")).unwrap();
    assert!(page.contains("time next: 44") && page.contains("\n44\n</text>"), "{page}");
}

#[test]
fn a_dop_that_took_over_twice_as_long_is_no_tie() {
    let advice = &fit("dop,seconds\n1,1900\n2,1000\n4,2600\n")["advice"];
    assert_eq!([&advice["dop"], &advice["range"][1]], [2, 2]);
}
