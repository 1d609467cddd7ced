//! `pxtune calibrate`, and the cores that a sweep of a server claims.

use serde_json::{Value, json};

use super::harness::{Sweep, assert_has, points};
use super::private::{Engine, Server};
use crate::support::pxtune;

#[test]
#[ignore = "needs seekdb"]
fn a_calibration_leaves_nothing_behind_and_its_costs_model_a_sweep() {
    let server = Server::start(Engine::OceanBase);
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &[&str]| {
        let mut command = pxtune();
        command.timeout(std::time::Duration::from_secs(600)).current_dir(&folder);
        serde_json::from_slice::<Value>(&command.args(arguments).assert().success().get_output().stdout).unwrap()
    };
    run(&["calibrate", "--target", &server.url, "--format", "json"]);
    assert!(server.scratch_names().is_empty());

    let costs: Value = serde_json::from_slice(&std::fs::read(folder.path().join("costs.json")).unwrap()).unwrap();
    assert!(
        costs["microseconds"]["index_entry"].as_f64().unwrap() > 0.0
            && costs["error"]["statements"].as_u64().unwrap() > 0
    );
    let flags = "sweep --like costs.json --only scan --scale 0.01 --dop 1,2 --runs 1 --out out --format json";
    let modelled = run(&flags.split(' ').collect::<Vec<_>>());
    assert_eq!((&modelled["basis"], &modelled["costs"]), (&json!("modelled"), &costs));
}

#[test]
#[ignore = "needs seekdb"]
fn a_sweep_claims_only_the_cores_that_the_server_has() {
    let server = Server::shared(Engine::OceanBase);
    let script = "CREATE TABLE t (a INT PRIMARY KEY);\n-- load: t generate 100\n-- name: q\nSELECT SUM(a) FROM t;";
    let own = Sweep::of(script).start(&server.url, "--cores -").end().with_status(0).run()["cores"].clone();
    let ended = Sweep::of(script).start(&server.url, "--cores 1000").end().with_status(0);
    assert_eq!((&ended.run()["cores"], &ended.run()["basis"]), (&own, &json!("measured")));
    assert_eq!(points(&ended.statements()[0], "dop"), json!([1, 2]));
    assert_has(&ended.stderr, &format!("the server reports {own} cores"));
}
