//! Workloads give on a server the rows that they give on the built-in engine.

use serde_json::Value;

use super::harness::{Sweep, finding, points};
use super::private::{Engine, Server};
use crate::support::pxtune;

on_both!(
    the_bundled_workloads_give_the_built_in_row_counts,
    files_and_generated_rows_load,
    generated_rows_serve_the_statements
);

fn row_counts(statements: &[Value]) -> Vec<(String, u64)> {
    statements.iter().map(|statement| (statement["name"].to_string(), statement["rows"].as_u64().unwrap())).collect()
}

fn the_bundled_workloads_give_the_built_in_row_counts(engine: Engine) {
    let server = Server::start(engine);
    for workload in ["standard", "tpch"] {
        let flags = "--scale 0.002 --dop 1,2 --runs 1 --format json";
        let out = tempfile::tempdir().unwrap();
        let built_in =
            pxtune().args(["sweep", workload, "--out"]).arg(out.path()).args(flags.split(' ')).assert().success();
        let built_in: Value = serde_json::from_slice(&built_in.get_output().stdout).unwrap();

        let statements = Sweep::bundled(workload).start(&server.url, flags).end().with_status(0).statements();
        assert_eq!(row_counts(&statements), row_counts(built_in["statements"].as_array().unwrap()));
        if workload == "standard" && engine == Engine::OceanBase {
            for (ours, theirs) in built_in["statements"].as_array().unwrap().iter().zip(&statements) {
                assert_eq!(ours["shape"], theirs["shape"], "{}", ours["name"]);
                assert_eq!(points(ours, "parallel_write")[1], points(theirs, "parallel_write")[1], "{}", ours["name"]);
                assert_eq!(finding(theirs, "hint-ignored"), "");
            }
        }
    }
    assert!(server.scratch_names().is_empty());
}

fn files_and_generated_rows_load(engine: Engine) {
    let server = Server::start(engine);
    let (counter, partitions, only_theirs) = server.pick(
        ("INT AUTO_INCREMENT", "PARTITION BY LIST (shelf) (PARTITION p VALUES IN (3, 5))", "note SOUNDS LIKE note"),
        ("serial", "", "note ILIKE '%' AND '{\"a\": 1}'::jsonb #> '{a}' IS NOT NULL"),
    );
    let sweep = Sweep::of(&format!(
        "CREATE TABLE makers (id {counter} PRIMARY KEY, note VARCHAR(20), land CHAR(2) NOT NULL DEFAULT 'NZ', since DATE,
           seen TIMESTAMP DEFAULT CURRENT_TIMESTAMP, UNIQUE (note));
         CREATE TABLE items (shelf INT NOT NULL, maker INT NOT NULL, price DECIMAL(6,2), sold BOOLEAN, seen TIMESTAMP NULL, extra JSON,
           code SMALLINT NOT NULL, UNIQUE (shelf, code),
           FOREIGN KEY (maker) REFERENCES makers (id)) {partitions};
         -- load: makers makers.csv
         -- load: items generate 300
         -- load: items generate 200
         INSERT INTO makers (note) VALUES ('later');
         SELECT * FROM makers WHERE land = 'NZ' AND CHAR_LENGTH(note) = 9 AND since = DATE '2020-02-29';
         SELECT * FROM items JOIN makers ON id = maker;
         SELECT * FROM makers WHERE id = 3 AND {only_theirs};"
    ));
    std::fs::write(sweep.folder.path().join("makers.csv"), "note,since\n\"é'\\\"\"; \n,x\",2020-02-29\nplain,\n")
        .unwrap();
    let statements = sweep.start(&server.url, "").end().with_status(0).statements();
    assert_eq!(statements.iter().map(|statement| &statement["rows"]).collect::<Vec<_>>(), [1, 500, 1]);
}

fn generated_rows_serve_the_statements(engine: Engine) {
    let server = Server::start(engine);
    let labels = "ENUM ('open', 'it''s shut')";
    let (create_type, status) =
        server.pick((String::new(), labels), (format!("CREATE TYPE state AS {labels};"), "state"));
    let sweep = Sweep::of(&format!(
        "{create_type}
         CREATE TABLE cities (name VARCHAR(20));
         INSERT INTO cities VALUES ('Oslo'), ('Lima');
         CREATE TABLE orders (buyer VARCHAR(30) NOT NULL, city VARCHAR(9) NOT NULL, status {status} NOT NULL, note TEXT);
         -- load: orders generate 400
         CREATE TABLE buyers (code CHAR(6) PRIMARY KEY);
         -- load: buyers generate 20
         SELECT * FROM orders JOIN buyers ON code = buyer JOIN cities ON name = city;
         SELECT DISTINCT status FROM orders;
         SELECT DISTINCT note FROM orders WHERE note = 'rush' AND status = 'it''s shut';"
    ));
    let statements = sweep.start(&server.url, "").end().with_status(0).statements();
    assert_eq!(statements.iter().map(|statement| &statement["rows"]).collect::<Vec<_>>(), [400, 2, 1]);
}
