//! The cores that a sweep of a server claims. `manual` runs `pxtune calibrate`, as the README shows it.

use serde_json::json;

use super::harness::{Sweep, assert_has, points};
use super::private::{Engine, Server};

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
