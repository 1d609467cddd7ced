//! Generated rows hold what the workload's statements look for.

use crate::support::{rows, rows_of, sql};

/// The single number that each query at the end of a script gives.
fn counts(set_up: &str, queries: &[&str]) -> Vec<u64> {
    let replies = sql(&format!("{set_up}\n{};", queries.join(";\n")));
    replies[replies.len() - queries.len()..].iter().map(|reply| rows_of(reply)[0].parse().unwrap()).collect()
}

#[test]
fn an_enum_or_set_takes_its_own_members() {
    let table =
        "CREATE TABLE t (e ENUM('open', 'it''s shut') NOT NULL, s SET('a', 'b') NOT NULL);\n-- load: t generate 500\n";
    assert_eq!(
        rows(&format!("{table}SELECT DISTINCT e FROM t WHERE e <> '' OR e = 'other' ORDER BY 1")),
        ["it's shut", "open"]
    );
    assert_eq!(rows(&format!("{table}SELECT DISTINCT s FROM t ORDER BY 1")), ["a", "a,b", "b"]);
}

#[test]
fn every_kind_of_condition_finds_some_rows_and_not_all() {
    let table = "CREATE TABLE t (id BIGINT PRIMARY KEY, code VARCHAR(12) UNIQUE, city VARCHAR(30), kind CHAR(2), n INT, \
                 amount DECIMAL(12,2), day DATE, at DATETIME);\n-- load: t generate 4000";
    let conditions = [
        "city = 'Zürich' AND kind IN ('EU', 'US') AND n = -7 AND amount = 12.34 AND day = '1999-12-31'",
        "id = 900000001",
        "code = 'A-17'",
        "5000000 < n AND n < 5000010",
        "amount BETWEEN 1e6 AND 2e6",
        "UPPER(city) LIKE 'SAN_%SE'",
        "YEAR(day) = 1994",
        "day < DATE '1998-12-01' - INTERVAL 90 DAY",
        "at > NOW() - INTERVAL 1 HOUR",
        "at >= '2024-03-01 10:00' AND at < '2024-03-01 10:01'",
        "(kind, n) = ('ZZ', 0)",
        "id IN (SELECT k FROM (SELECT id AS k, city AS town FROM t) x WHERE town = 'Bern')",
    ];
    let queries = conditions.map(|condition| format!("SELECT COUNT(*) FROM t WHERE {condition}"));
    for (condition, count) in conditions.iter().zip(counts(table, &queries.each_ref().map(String::as_str))) {
        assert!((1..400).contains(&count), "{condition}: {count}");
    }
}

#[test]
fn constants_that_the_table_cannot_hold_are_left_out() {
    let tables = "CREATE TABLE p (id INT PRIMARY KEY); INSERT INTO p VALUES (1), (2);
        CREATE TABLE t (a INT, s CHAR(2), p INT, FOREIGN KEY (p) REFERENCES p (id))
          PARTITION BY RANGE (a) (PARTITION x VALUES LESS THAN (100));\n-- load: t generate 500";
    assert_eq!(counts(tables, &["SELECT COUNT(*) FROM t WHERE a = 500 OR s = 'long' OR p = 3"]), [0]);
}

#[test]
fn a_constant_reaches_the_parent_of_its_column() {
    let tables = "CREATE TABLE p (code CHAR(2) PRIMARY KEY);\n-- load: p generate 300
        CREATE TABLE t (c CHAR(2), FOREIGN KEY (c) REFERENCES p (code));\n-- load: t generate 100";
    assert!(counts(tables, &["SELECT COUNT(*) FROM t WHERE c = 'DE'"])[0] > 0);
}

#[test]
fn joined_columns_match_with_no_foreign_key_in_either_order_of_loading() {
    for (parent, child, join) in [
        ("id INT PRIMARY KEY", "ref INT NOT NULL", "JOIN p ON p.id = c.ref"),
        ("id VARCHAR(40) PRIMARY KEY", "ref CHAR(6) NOT NULL", ", p WHERE ref = id"),
        ("id DATE PRIMARY KEY", "id DATE NOT NULL", "JOIN p USING (id)"),
        ("id BIGINT PRIMARY KEY", "ref VARCHAR(20) NOT NULL", "WHERE ref IN (SELECT id FROM p)"),
        (
            "id INT PRIMARY KEY",
            "ref INT, line INT, PRIMARY KEY (ref, line)",
            "WHERE EXISTS (SELECT 1 FROM p WHERE id = ref)",
        ),
        ("a INT, b CHAR(3), PRIMARY KEY (a, b)", "a INT NOT NULL, b CHAR(3) NOT NULL", "NATURAL JOIN p"),
    ] {
        let parent = format!("CREATE TABLE p ({parent});\n-- load: p generate 100\n");
        let child = format!("CREATE TABLE c ({child});\n-- load: c generate 3000\n");
        for tables in [format!("{parent}{child}"), format!("{child}{parent}")] {
            assert_eq!(counts(&tables, &[&format!("SELECT COUNT(*) FROM c {join}")]), [3000], "{tables}");
        }
    }
}

#[test]
fn generated_rows_join_to_rows_from_elsewhere() {
    let tables = "CREATE TABLE p (name TEXT); INSERT INTO p VALUES ('Oslo'), ('Lima'), ('far too long'), (NULL);
        CREATE TABLE c (city VARCHAR(5) NOT NULL);\n-- load: c generate 200";
    assert_eq!(counts(tables, &["SELECT COUNT(*) FROM c JOIN p ON name = city"]), [200]);
}

#[test]
fn a_search_for_rows_with_no_match_finds_some_on_both_sides() {
    let tables = "CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b (id INT PRIMARY KEY);
        -- load: a generate 1000\n-- load: b generate 1000";
    let queries = [
        "SELECT COUNT(*) FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE b.id = a.id)",
        "SELECT COUNT(*) FROM b LEFT JOIN a ON b.id = a.id WHERE a.id IS NULL",
    ];
    assert_eq!(counts(tables, &queries), [500, 500]);
}

#[test]
fn keys_stay_unique_when_other_rows_fill_the_table_too() {
    let tables = "CREATE TABLE t (id INT PRIMARY KEY);\n-- load: t generate 100\nINSERT INTO t VALUES (500);";
    assert_eq!(counts(tables, &["SELECT COUNT(*) FROM t WHERE id = 500"]), [1]);
}
