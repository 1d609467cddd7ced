//! Published scaling curves, from ../shared.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::fit;

type Curve = BTreeMap<u64, f64>;

fn shared(file: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/curves").join(file)).unwrap()
}

/// The advice after at most five timings, starting from both ends.
fn follow(curve: &Curve) -> u64 {
    let mut timed = vec![*curve.keys().next().unwrap(), *curve.keys().next_back().unwrap()];
    loop {
        let rows: Vec<String> = timed.iter().map(|dop| format!("{dop},{}\n", curve[dop])).collect();
        let result = fit(&format!("dop,seconds\n{}", rows.concat()));
        let nearest = result["next_dop"].as_u64().and_then(|next| curve.keys().min_by_key(|dop| dop.abs_diff(next)));
        match nearest {
            Some(dop) if timed.len() < 5 && !timed.contains(dop) => timed.push(*dop),
            _ => return result["advice"]["dop"].as_u64().unwrap(),
        }
    }
}

#[test]
#[ignore = "needs ../shared/curves"]
fn five_timings_find_a_dop_within_a_tenth_of_the_best() {
    let mut curves = BTreeMap::<String, Curve>::new();
    for line in shared("curves.csv").lines().skip(1) {
        let cells: Vec<&str> = line.split(',').collect();
        curves.entry(cells[0].into()).or_default().insert(cells[3].parse().unwrap(), cells[4].parse().unwrap());
    }
    let is_missed = |curve: &Curve| curve[&follow(curve)] > 1.1 * curve.values().copied().fold(f64::MAX, f64::min);
    let missed: Vec<&String> = curves.iter().filter(|(_, curve)| is_missed(curve)).map(|(name, _)| name).collect();
    println!("missed {missed:?} of {}", curves.len());
    assert!(curves.len() - missed.len() >= 90);
}

#[test]
#[ignore = "needs ../shared/curves"]
fn sdm91_gives_the_published_coefficients() {
    let model = &fit(&shared("sdm91.csv"))["model"];
    for (name, published) in [("sigma", 0.027_728_5), ("kappa", 0.000_104_4), ("gamma", 89.995), ("peak_dop", 96.0)] {
        assert!((model[name].as_f64().unwrap() / published - 1.0).abs() < 0.002, "{model}");
    }
}

/// For each source in many-core.csv: its points within the `likely` range, and all its points.
///
/// A point is held against perfect scaling from the curve's lowest DOP above 1, or from DOP 1 if it has only two. That
/// is stricter than a projection, which knows of a statement's serial parts.
fn likely_coverage() -> BTreeMap<String, (u32, u32)> {
    let mut curves = BTreeMap::<[String; 5], Curve>::new();
    let file = shared("many-core.csv");
    for row in csv::Reader::from_reader(file.as_bytes()).deserialize::<BTreeMap<String, String>>().map(Result::unwrap) {
        let dop = row["dop"].parse().unwrap();
        // Each of ClickBench's points is another machine, with as many threads as its DOP.
        if row["source"] == "clickbench" || row["cores"].parse().ok().is_none_or(|cores: u64| dop <= cores) {
            let name = ["source", "engine", "version", "workload", "query"].map(|column| row[column].clone());
            curves.entry(name).or_default().insert(dop, row["seconds"].parse().unwrap());
        }
    }
    let mut coverage = BTreeMap::<String, (u32, u32)>::new();
    for ([source, ..], curve) in curves {
        let mut points = curve.iter().filter(|(dop, _)| **dop > 1 || curve.len() == 2);
        let Some((&base, &base_seconds)) = points.next() else { continue };
        let work = base_seconds * base as f64;
        for (&dop, &seconds) in points.filter(|_| work > 0.5) {
            let [_, high] = pxtune_advisor::model::likely_range(work / dop as f64, dop as f64, base as u32, None);
            let (within, all) = coverage.entry(source.clone()).or_default();
            (*within, *all) = (*within + u32::from(seconds <= high), *all + 1);
        }
    }
    coverage
}

#[test]
#[ignore = "needs ../shared/curves"]
fn the_likely_range_covers_its_own_source_and_clickbench() {
    let coverage = likely_coverage();
    println!("{coverage:?}");
    for (source, percent) in [("df-duckdb-bench", 80), ("clickbench", 75)] {
        let (within, all) = coverage[source];
        assert!(all > 200 && within * 100 >= all * percent, "{source}");
    }
}
