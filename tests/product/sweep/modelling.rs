//! Advice for a server's costs and for larger tables. A modelled time follows from rows, so it never varies.

use serde_json::{Value, json};

use super::{Job, each, has_finding};
use crate::support::pxtune;

/// Saved with format 1 of the costs. It must never be regenerated: users hold files like it.
const COSTS: &str = include_str!("costs-1.json");
const COPY: &str = "-- name: copy\nUPDATE sales SET amount = amount + 1;";
const FLAGS: &str = "--cores 32 --dop 1,2,4,8,16,32 --runs 1";

fn seconds(run: &Value) -> Vec<f64> {
    each(&run["statements"][0]["points"], "seconds").iter().map(|seconds| seconds.as_f64().unwrap()).collect()
}

fn dop(run: &Value) -> u64 {
    run["statements"][0]["advice"]["dop"].as_u64().unwrap()
}

fn with_costs(statements: &str, change: impl Fn(&mut Value)) -> Job {
    let job = Job::new(statements);
    let mut costs = serde_json::from_str(COSTS).unwrap();
    change(&mut costs);
    std::fs::write(job.path("costs.json"), serde_json::to_string_pretty(&costs).unwrap()).unwrap();
    job
}

#[test]
fn a_servers_costs_make_everything_modelled() {
    let job = with_costs(COPY, |_| ());
    let run = job.sweep(&format!("{FLAGS} --like costs.json"), 0);
    assert_eq!((&run["basis"], &run["like"]), (&json!("modelled"), &json!("costs.json")));
    assert!(each(&run["other_cores"], "basis").iter().all(|basis| basis == "modelled"));
    for point in run["statements"][0]["points"].as_array().unwrap() {
        let [low, time, high] =
            [&point["likely"][0], &point["seconds"], &point["likely"][1]].map(|x| x.as_f64().unwrap());
        assert!(low < time && time < high, "{point}");
    }
    let printed =
        String::from_utf8(job.command(&format!("job.sql --out text {FLAGS} --like OceanBase")).stdout).unwrap();
    assert!(printed.contains("modelled") && printed.contains("seekdb") && !printed.contains("projected"), "{printed}");
}

#[test]
fn twice_the_costs_give_twice_the_times() {
    let double = |costs: &mut Value| {
        for cost in costs["microseconds"].as_object_mut().unwrap().values_mut() {
            *cost = json!(cost.as_f64().unwrap() * 2.0);
        }
    };
    let serial = |job: Job| seconds(&job.sweep(&format!("{FLAGS} --like costs.json"), 0))[0];
    let ratio = serial(with_costs(COPY, double)) / serial(with_costs(COPY, |_| ()));
    assert!((ratio - 2.0).abs() < 1e-6, "{ratio}");
}

#[test]
fn larger_tables_take_longer_and_pay_for_more_workers() {
    let total = "-- name: total\nSELECT SUM(amount) FROM sales;";
    let flags = format!("{FLAGS} --like oceanbase");
    let small = Job::new(total).sweep(&flags, 0);
    let grown = Job::new(total).sweep(&format!("{flags} --grow 100000"), 0);
    let declared = Job::new(&format!("-- rows: sales 500000000\n{total}")).sweep(&flags, 0);
    assert!(dop(&small) == 1 && has_finding(&small["statements"][0], "too-small"));
    assert!(dop(&grown) >= 16 && !has_finding(&grown["statements"][0], "too-small"), "{:?}", seconds(&grown));
    // What starting a statement costs does not grow.
    assert!(seconds(&grown)[0] < 100_000.0 * seconds(&small)[0] && seconds(&grown)[0] > 1000.0 * seconds(&small)[0]);
    assert!((seconds(&declared)[0] / seconds(&grown)[0] - 1.0).abs() < 0.01);
}

#[test]
fn grown_tables_are_never_called_measured() {
    assert_eq!(Job::new(COPY).sweep("--dop 1,2 --runs 1 --grow 10", 0)["basis"], "projected");
}

#[test]
fn a_known_time_scales_the_curve_through_it() {
    let with_today = |today: &str| Job::new(&COPY.replace('\n', &format!("\n-- today: {today}\n")));
    let run = with_today("12m dop 4").sweep(&format!("{FLAGS} --like oceanbase"), 0);
    let unscaled = seconds(&Job::new(COPY).sweep(&format!("{FLAGS} --like oceanbase"), 0));
    for (scaled, own) in seconds(&run).iter().zip(&unscaled) {
        assert!((scaled / 720.0 - own / unscaled[2]).abs() < 1e-6, "{:?}", seconds(&run));
    }
}

#[test]
fn a_hash_table_that_outgrows_the_servers_memory_is_a_finding() {
    let join = "-- name: join\nSELECT COUNT(*) FROM sales a JOIN sales b ON a.amount = b.id;";
    let may_spill = |work_area: Value, grow: u32| {
        let job = with_costs(join, |costs| costs["work_area_bytes"] = work_area.clone());
        let run = job.sweep(&format!("--cores 8 --dop 1,8 --runs 1 --like costs.json --grow {grow}"), 0);
        has_finding(&run["statements"][0], "may-spill")
    };
    let gigabyte = json!(1 << 30);
    assert!(may_spill(gigabyte.clone(), 100_000) && !may_spill(gigabyte, 10) && !may_spill(Value::Null, 100_000));
}

#[test]
fn a_saved_sweep_is_modelled_and_grown_afterwards() {
    let job = Job::new(COPY);
    let projected = job.sweep(FLAGS, 0);
    let arguments = "report out --format json --like oceanbase --grow 10".split(' ');
    let output = pxtune().current_dir(&job.0).args(arguments).assert().success();
    let again: Value = serde_json::from_slice(&output.get_output().stdout).unwrap();
    let direct = Job::new(COPY).sweep(&format!("{FLAGS} --like oceanbase --grow 10"), 0);
    assert_eq!((&projected["basis"], &again["basis"]), (&json!("projected"), &json!("modelled")));
    assert!((seconds(&again)[0] / seconds(&direct)[0] - 1.0).abs() < 1e-6);
}

#[test]
fn the_standard_set_gives_each_shape_its_dops_by_size() {
    let run: Value = {
        let output = Job::new("").command("--cores 20 --scale 0.01 --runs 1 --out out --format json");
        serde_json::from_slice(&output.stdout).unwrap()
    };
    let rows = run["by_size"].as_array().unwrap();
    assert_eq!(rows.len(), 16);
    for sizes in rows.chunks(4) {
        assert_eq!(each(&json!(sizes), "serial_seconds"), [0.1, 1.0, 10.0, 100.0]);
        assert!(sizes[0]["dop"].as_u64() <= sizes[3]["dop"].as_u64(), "{sizes:?}");
        assert!(sizes.iter().all(|size| size["balanced_dop"].as_u64() <= size["dop"].as_u64()), "{sizes:?}");
    }
}

#[test]
fn unusable_costs_are_refused_with_their_cause() {
    let refusal = |change: fn(&mut Value)| {
        let output = with_costs(COPY, change).command("job.sql --out out --like costs.json");
        assert_eq!(output.status.code(), Some(2));
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(refusal(|costs| costs["microseconds"]["built_row"] = json!(-1)).contains("built_row"));
    assert!(refusal(|costs| costs["format"] = json!(99)).contains("format 99"));
    let wrong_type = refusal(|costs| costs["cores"] = json!("two"));
    assert!(wrong_type.contains("costs.json") && wrong_type.contains("line"), "{wrong_type}");
}

#[test]
fn postgresql_is_not_calibrated_and_is_not_even_contacted() {
    let job = Job::new("");
    let url = format!("postgres://me:secret@/shop?host={}", job.path("no-server").display());
    let output = pxtune().current_dir(&job.0).args(["calibrate", "--target", &url]).assert().code(2);
    let message = String::from_utf8_lossy(&output.get_output().stderr);
    assert!(message.contains("pxtune sweep job.sql --target") && !message.contains("secret"), "{message}");
    assert!(!job.path("costs.json").exists());
}

#[test]
fn a_resumed_sweep_must_be_for_the_same_size_and_costs() {
    let job = Job::new(COPY);
    job.sweep(&format!("{FLAGS} --grow 100 --like oceanbase"), 0);
    let refusal = String::from_utf8(job.command(&format!("job.sql --out out --resume {FLAGS}")).stderr).unwrap();
    assert!(refusal.contains("--grow") && refusal.contains("--like"), "{refusal}");
}
