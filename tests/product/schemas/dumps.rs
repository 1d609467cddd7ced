use super::{assert_refused, max_dop, warnings};
use crate::support::rows;

const MYSQLDUMP: &str = include_str!("mysqldump.sql");
const OCEANBASE: &str = include_str!("oceanbase.sql");

fn after_dump(statements: &str) -> Vec<String> {
    rows(&format!("{MYSQLDUMP}{statements}"))
}

#[test]
fn a_dump_loads_its_rows() {
    let query = "SELECT b.id, name, about, total, changed FROM basket b JOIN buyer u ON u.id = buyer_id ORDER BY 1";
    let expected = ["1|guest|NULL|19.90|2024-03-01 10:00:00.250", r#"2|L'étoile; "Ltd"|a\b -- c /* d */|5.00|NULL"#];
    assert_eq!(after_dump(query), expected);
    assert_eq!(rows(&format!("\u{feff}{MYSQLDUMP}{query}").replace('\n', "\r\n")), expected);
    assert_eq!(after_dump("SELECT * FROM paid"), ["1"]);
    assert_eq!(after_dump("SELECT page, seconds FROM visit PARTITION (rest)"), ["cart|-0.002"]);
}

#[test]
fn what_a_dump_declares_is_in_force() {
    let insert = "INSERT INTO basket (buyer_id) VALUES (7); SELECT id, total, state FROM basket WHERE id > 3";
    assert_eq!(after_dump(insert), ["40|0.00|open"]);
    assert_eq!(after_dump("DELETE FROM buyer WHERE id = 7; SELECT id FROM basket ORDER BY id"), ["1", "3"]);
    assert_refused(
        MYSQLDUMP,
        &[
            ("INSERT INTO basket (buyer_id) VALUES (99)", "foreign key"),
            ("INSERT INTO basket (buyer_id) VALUES (-1)", "buyer_id"),
            ("UPDATE buyer SET name = 'guest'", "guest"),
            ("UPDATE visit SET seconds = 1", "no_negative"),
        ],
    );
}

#[test]
fn what_differs_from_the_server_is_said_once() {
    let said = warnings(MYSQLDUMP);
    for subject in ["collation", "CHECK", "FULLTEXT", "procedure tidy"] {
        assert_eq!(said.iter().filter(|line| line.contains(subject)).count(), 1, "{subject}: {said:?}");
    }
    assert_eq!(said.len(), 4, "{said:?}");
    let binary = "CREATE TABLE a (s TEXT) CHARSET utf8mb4 COLLATE utf8mb4_bin; CREATE TABLE b (n INT) CHARSET latin1";
    assert_eq!(warnings(binary), [""; 0]);
}

#[test]
fn show_create_table_output_loads() {
    let insert = "INSERT INTO sale (day) VALUES ('2024-05-01'); SELECT id, flag, bits, kind FROM sale PARTITION (p2)";
    assert_eq!(rows(&format!("{OCEANBASE}{insert}")), ["100|1|5|a"]);
    let insert = "INSERT INTO sub2 (a) VALUES (NULL), (2), (3); SELECT a FROM sub2 PARTITION (y)";
    assert_eq!(rows(&format!("{OCEANBASE}{insert}")), ["3"]);
    for (table, dop) in [("sale", 4), ("ledger", 6), ("staff", 2), ("region", 1)] {
        assert_eq!(max_dop(&format!("{OCEANBASE}EXPLAIN SELECT * FROM {table}")), dop);
    }
    assert_refused(OCEANBASE, &[("INSERT INTO lc VALUES (1, 'b')", "partition")]);
}

#[test]
fn an_oracle_script_loads_with_one_summary_of_what_was_passed_over() {
    let script = include_str!("oracle.sql");
    assert_eq!(rows(&format!("{script} SELECT * FROM busy_ward")), ["10|20"]);
    let [summary] = &warnings(script)[..] else { panic!("{:?}", warnings(script)) };
    for part in ["COMMENT ON (2)", "GRANT", "SQL*Plus", "the package rota", "the table audit_log", "the view ward_tree"]
    {
        assert!(summary.contains(part), "{part}: {summary}");
    }
    assert_refused(
        script,
        &[
            ("SELECT * FROM audit_log", "the table 'audit_log', with INTERVAL partitioning, is not supported"),
            ("SELECT * FROM ward_tree", "CONNECT BY, in the view 'ward_tree', is not supported"),
        ],
    );
}
