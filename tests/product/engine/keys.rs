//! Primary, unique and foreign keys, serial and parallel.

use crate::support::{pxtune, rows_of, sql};

/// Runs a script past its errors, and returns them with the rows of its last `queries` statements.
fn despite_errors(script: &str, queries: usize) -> (String, Vec<String>) {
    let output = pxtune().args(["sql", "--force", "--format", "json", "-"]).write_stdin(script).output().unwrap();
    let replies: Vec<_> = String::from_utf8(output.stdout).unwrap().lines().map(|line| line.parse().unwrap()).collect();
    (String::from_utf8(output.stderr).unwrap(), replies[replies.len() - queries..].iter().flat_map(rows_of).collect())
}

const SOURCE: &str = "CREATE TABLE source (id INT PRIMARY KEY);\n-- load: source generate 30000\n";

#[test]
fn a_duplicate_met_by_one_worker_undoes_the_statement() {
    let targets = [
        "CREATE TABLE t (id INT PRIMARY KEY, u INT)",
        "CREATE TABLE t (id INT PRIMARY KEY, u INT) PARTITION BY HASH (id) PARTITIONS 3",
        "CREATE TABLE t (id INT, u INT, UNIQUE KEY (id))",
        "CREATE TABLE t (id INT, u INT PRIMARY KEY) PARTITION BY KEY (u) PARTITIONS 5;
         CREATE UNIQUE INDEX i ON t (id) GLOBAL PARTITION BY HASH (id) PARTITIONS 4",
    ];
    for target in targets {
        let mut script = format!("{SOURCE} {target}; INSERT INTO t VALUES (-1, -1);");
        for dop in [1, 7] {
            // The clash is with another new row, then with a stored one.
            for clash in [5, -1] {
                script += &format!(
                    "INSERT /*+ PARALLEL({dop}) ENABLE_PARALLEL_DML */ INTO t SELECT IF(id = 29000, {clash}, id), id FROM source;"
                );
            }
        }
        let (errors, rows) = despite_errors(&format!("{script} SELECT * FROM t; CHECK TABLE t"), 2);
        assert_eq!(errors.matches("duplicate entry '5'").count(), 2, "{target}: {errors}");
        assert_eq!(errors.matches("duplicate entry '-1'").count(), 2, "{target}: {errors}");
        assert!(rows[0] == "-1|-1" && rows[1].ends_with("OK"), "{target}: {rows:?}");
    }
}

#[test]
fn an_update_may_take_keys_that_it_frees() {
    let replies = sql(&format!(
        "{SOURCE} CREATE TABLE t (id INT PRIMARY KEY, u INT, UNIQUE KEY (u)); INSERT INTO t SELECT id, id FROM source;
         UPDATE /*+ PARALLEL(4) ENABLE_PARALLEL_DML */ t SET u = 30001 - u;
         UPDATE /*+ PARALLEL(3) ENABLE_PARALLEL_DML */ t SET id = id + 1;
         CHECK TABLE t; SELECT COUNT(*), MIN(id), MIN(id + u), MAX(id + u) FROM t"
    ));
    assert!(rows_of(&replies[replies.len() - 2])[0].ends_with("OK"));
    assert_eq!(rows_of(replies.last().unwrap()), ["30000|2|30002|30002"]);
}

#[test]
fn keys_hold_after_many_small_writes() {
    let mut script = "CREATE TABLE t (id INT PRIMARY KEY, u VARCHAR(30), UNIQUE KEY (u));".to_owned();
    for id in 0..200 {
        script += &format!("INSERT INTO t VALUES ({id}, IF({id} % 5, 'longer than twelve bytes {id}', NULL));");
        if id % 3 == 2 {
            script += &format!("DELETE FROM t WHERE id = {};", id - 2);
        }
    }
    script += "INSERT INTO t VALUES (1, 'x'); INSERT INTO t VALUES (900, 'longer than twelve bytes 2');
               INSERT INTO t VALUES (3, 'longer than twelve bytes 3'); SELECT COUNT(*) FROM t; CHECK TABLE t";
    let (errors, rows) = despite_errors(&script, 2);
    assert_eq!(errors.matches("duplicate entry").count(), 2, "{errors}");
    assert!(rows[0] == "135" && rows[1].ends_with("OK"), "{rows:?}");
}
