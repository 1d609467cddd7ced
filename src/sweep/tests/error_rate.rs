//! How often `clear` is wrong, under the sweep's own stopping rule, on published curves with noise, drift and stalls.

use std::cell::RefCell;
use std::collections::BTreeMap;

use itertools::Itertools;
use pxtune_advisor::record::{Basis, Verdict};
use rand_distr::StandardNormal;

use super::scripted::{pipeline, settings};
use super::*;
use crate::targets::Execution;

/// Seconds by DOP.
type Curve = BTreeMap<u32, f64>;

/// Those with four points or more, each with its machine's cores. The 80 that stand in both files are taken once.
fn public_curves() -> Vec<(Curve, Option<u32>)> {
    let read = |file: &str, key: &[&str]| {
        let path = format!("{}/../shared/curves/{file}", env!("CARGO_MANIFEST_DIR"));
        let mut curves = BTreeMap::<String, (Curve, Option<u32>)>::new();
        for row in csv::Reader::from_path(path).unwrap().deserialize::<BTreeMap<String, String>>().map(Result::unwrap) {
            let (curve, cores) = curves.entry(key.iter().map(|column| &row[*column]).join(" ")).or_default();
            curve.insert(row["dop"].parse().unwrap(), row["seconds"].parse().unwrap());
            *cores = row["cores"].parse().ok().max(*cores);
        }
        curves
    };
    let many_core = read("many-core.csv", &["source", "engine", "version", "workload", "query"]);
    let others = read("curves.csv", &["curve"]).into_iter().filter(|(name, _)| !name.starts_with("clickbench"));
    let curves = many_core.into_iter().chain(others).map(|(_, curve)| curve);
    curves.filter(|(curve, _)| curve.len() >= 4 && curve.values().all(|seconds| *seconds > 0.0)).collect()
}

fn loss(curve: &Curve, dop: u32) -> f64 {
    curve[&dop] / curve.values().copied().fold(f64::INFINITY, f64::min) - 1.0
}

/// A machine whose speed wanders from run to run, and which now and then stalls.
struct NoisyMachine {
    random: Xoshiro256PlusPlus,
    noise: f64,
    drift: f64,
}

impl NoisyMachine {
    fn normal(&mut self) -> f64 {
        self.random.sample(StandardNormal)
    }

    /// By how much the next run's work is slowed, and by how much more its busiest worker.
    fn slowdowns(&mut self) -> (f64, f64) {
        self.drift = 0.95 * self.drift + 0.3 * self.noise * self.normal();
        let stall = if self.random.random_bool(0.03) { self.random.random_range(2.0..5.0) } else { 1.0 };
        ((self.drift + self.noise * self.normal()).exp(), (0.4 * self.noise * self.normal()).exp() * stall)
    }
}

/// The advice's loss against the curve's best, and whether it was `clear`.
fn sweep_curve(curve: &Curve, basis: Basis, case: usize) -> (f64, bool) {
    let (&lowest, &slowest) = curve.first_key_value().unwrap();
    // Quick statements get many rounds, and slow ones only the fewest.
    let (noise, lowest_seconds) = ([0.05, 0.15, 0.3][case % 3], [0.1, 1.0, 10.0][case / 3 % 3]);
    let machine =
        RefCell::new(NoisyMachine { random: Xoshiro256PlusPlus::seed_from_u64(case as u64), noise, drift: 0.0 });
    let times = curve.clone();
    let mut target = Scripted::new(move |call| {
        let (all, busiest) = machine.borrow_mut().slowdowns();
        let time = times.get(&call.dop).unwrap_or(&slowest) / slowest * lowest_seconds;
        if basis == Basis::Measured {
            return Ok(taking(time * all * busiest));
        }
        // The work grows with the DOP, and lies on as few workers as can do it in the curve's time.
        let work = time.max(lowest_seconds * (f64::from(call.dop) / f64::from(lowest)).powf(0.15));
        let others = ((work - time) / time * 1.5).ceil();
        let loads = [time * busiest].into_iter().chain(vec![(work - time) / others; others as usize]);
        let mut run = pipeline(call, 0.0, &loads.map(|load| load * all).collect_vec());
        run.profile.iter_mut().for_each(|profile| drop((profile.dfos.pop(), profile.phases[0].tasks.remove(0))));
        Ok(Execution { seconds: work * all / 2.0, ..run })
    });
    // The cores never limit it, so the time is that of the busiest worker.
    let given = Settings { basis, cores: 1000, dops: curve.keys().copied().collect(), dops_given: true, ..settings() };
    let choice = target.choice(&given);
    (loss(curve, choice.dop), choice.verdict() == Verdict::Clear)
}

#[test]
#[ignore = "needs the public curves"]
fn at_most_one_clear_verdict_in_ten_loses_over_ten_percent() {
    let curves = public_curves();
    assert!(curves.len() > 400, "{}", curves.len());
    let nearest = |curve: &Curve, cores: u32| *curve.keys().min_by_key(|dop| dop.abs_diff(cores)).unwrap();
    let at_cores =
        curves.iter().filter_map(|(curve, cores)| Some(loss(curve, nearest(curve, (*cores)?)))).collect_vec();
    println!(
        "DOP = cores loses over 10% on {} of {}",
        at_cores.iter().filter(|loss| **loss > 0.1).count(),
        at_cores.len()
    );
    for basis in [Basis::Measured, Basis::Projected] {
        let results = curves.iter().enumerate().map(|(case, (curve, _))| sweep_curve(curve, basis, case));
        let losses = results.filter_map(|(loss, is_clear)| is_clear.then_some(loss)).collect_vec();
        let wrong = losses.iter().filter(|loss| **loss > 0.1).count();
        println!(
            "{basis}: {} of {} verdicts are clear, and {wrong} of those lose over 10%",
            losses.len(),
            curves.len()
        );
        assert!(wrong * 10 <= losses.len() && losses.len() * 3 >= curves.len());
    }
}
