//! `-- bind:` on the built-in engine.

use serde_json::Value;

use crate::support::{pxtune, rows, sql_error};

const TABLE: &str = "CREATE TABLE t (id INT PRIMARY KEY, note VARCHAR(20), day DATE);
INSERT INTO t VALUES (1, 'it''s', '2025-01-01'), (2, '?', '2025-02-01'), (3, NULL, '2025-03-01');\n";

#[test]
fn values_take_the_place_of_both_kinds_of_placeholder() {
    let numbered = "-- bind: DATE '2025-02-01', -1\nSELECT id-$2 FROM t WHERE day = $1 AND note = '?' AND id > $2";
    assert_eq!(rows(&format!("{TABLE}{numbered}")), ["3"]);
    let marks = "-- bind: 'it''s', NULL, 1\nSELECT id FROM t WHERE note = ? OR note <=> ? ORDER BY id DESC LIMIT ?";
    assert_eq!(rows(&format!("{TABLE}{marks}")), ["3"]);
    assert!(sql_error(&format!("{TABLE}SELECT id FROM t WHERE id = ?")).contains("-- bind: <value 1>"));
}

#[test]
fn a_sweep_binds_and_shows_the_line_that_is_missing() {
    let statements = "-- name: bound\n-- bind: 2\nDELETE FROM t WHERE id >= $1;
        -- name: unbound\n-- bind: 2\nSELECT id FROM t WHERE id BETWEEN $1 AND $2;";
    let folder = tempfile::tempdir().unwrap();
    let mut sweep = pxtune();
    sweep.args(["sweep", "-", "--dop=1,2", "--runs=1", "--format=json", "--out"]).arg(folder.path());
    let output = sweep.write_stdin(format!("{TABLE}{statements}")).output().unwrap();
    let run: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &run["statements"][0]["rows"]), (Some(1), &2.into()));
    let error = run["statements"][1]["error"].as_str().unwrap();
    assert!(error.contains(":8: the placeholder $2") && error.ends_with("-- bind: 2, <value 2>"), "{error}");
}
