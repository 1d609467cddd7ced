use super::{max_dop, warnings};
use crate::support::sql;

const TABLE: &str = "CREATE TABLE t (id INT PRIMARY KEY, k INT, v VARCHAR(3)) PARTITION BY HASH (id) PARTITIONS 4;
    INSERT INTO t VALUES (1, 5, 'a'), (2, 5, NULL), (3, 6, 'c');";

#[test]
fn every_spelling_of_the_parallel_attribute_counts() {
    for attribute in ["PARALLEL 3", "parallel = 3", "PARALLEL (DEGREE 3)", "PARALLEL(3)", "ENGINE=x, PARALLEL=3"] {
        assert_eq!(max_dop(&format!("CREATE TABLE t (a INT) {attribute}; EXPLAIN SELECT * FROM t")), 3);
        assert_eq!(max_dop(&format!("{TABLE} ALTER TABLE t {attribute}; EXPLAIN SELECT * FROM t")), 3);
    }
    assert_eq!(max_dop("CREATE TABLE t (a INT) PARALLEL 3; ALTER TABLE t NOPARALLEL; EXPLAIN SELECT * FROM t"), 1);
    for definition in [
        "CREATE INDEX i ON t (k) GLOBAL PARALLEL 5",
        "CREATE INDEX i ON t (k); ALTER INDEX i PARALLEL 5",
        "ALTER TABLE t ADD KEY i (k), ALTER INDEX i PARALLEL 5",
    ] {
        assert_eq!(max_dop(&format!("{TABLE} {definition}; EXPLAIN SELECT /*+ INDEX(t i) */ k FROM t")), 5);
    }
    assert_eq!(
        max_dop(&format!("{TABLE} ALTER TABLE t PARALLEL 2; CREATE TABLE u LIKE t; EXPLAIN SELECT * FROM u")),
        2
    );
    assert!(warnings("CREATE TABLE t (a INT) PARALEL = 3")[0].contains("did you mean PARALLEL"));
}

#[test]
fn create_table_as_writes_in_parallel_without_being_asked() {
    for create in ["CREATE /*+ PARALLEL(3) */ TABLE u AS SELECT", "CREATE TABLE u SELECT /*+ PARALLEL(3) */"] {
        let replies = sql(&format!("{TABLE} EXPLAIN {create} * FROM t; {create} * FROM t"));
        assert_eq!(replies[2]["plan"]["parallel_write"], true);
        assert_eq!(replies[2]["plan"]["peak_workers"], 6);
        assert_eq!(replies[3]["affected"], 3);
    }
}

#[test]
fn dropping_auto_increment_makes_a_copy_parallel() {
    let tables = "CREATE TABLE a (id INT NOT NULL AUTO_INCREMENT PRIMARY KEY, v INT); CREATE TABLE b LIKE a;";
    let copy = "EXPLAIN INSERT /*+ ENABLE_PARALLEL_DML PARALLEL(4) */ INTO b SELECT * FROM a;";
    let replies = sql(&format!("{tables} {copy} ALTER TABLE b MODIFY id INT NOT NULL; {copy}"));
    assert_eq!([2, 4].map(|at| replies[at]["plan"]["parallel_write"].as_bool()), [Some(false), Some(true)]);
}

#[test]
fn an_index_is_built_at_the_dop_of_its_hint_or_clause() {
    for (create, dop) in [
        ("CREATE /*+ PARALLEL(3) */ INDEX i ON t (k)", 3),
        ("CREATE INDEX i ON t (k) GLOBAL PARALLEL 2", 2),
        ("CREATE /*+ PARALLEL(3) */ UNIQUE INDEX i ON t (id, k) PARALLEL 2", 3),
    ] {
        let reply = sql(&format!("{TABLE} EXPLAIN ANALYZE {create}")).pop().unwrap();
        assert_eq!(
            (&reply["plan"]["max_dop"], &reply["plan"]["parallel_write"]),
            (&dop.into(), &true.into()),
            "{create}"
        );
        let text = reply["text"].as_str().unwrap();
        assert!(text.contains(&format!("Most workers at once: {}.", 2 * dop)), "{text}");
    }
}
