use super::{max_dop, warnings};

const TABLE: &str = "CREATE TABLE t (a INT);";

#[test]
fn every_spelling_of_set_reaches_the_planner() {
    for set in [
        "SET _force_parallel_query_dop = 3",
        "set session _FORCE_PARALLEL_QUERY_DOP := 1 + 2",
        "SET @n = 3; SET NAMES utf8, @@session._force_parallel_query_dop = @n",
        r#"ALTER SESSION SET "_force_parallel_query_dop" = 3"#,
        "ALTER SESSION FORCE PARALLEL QUERY PARALLEL 3",
    ] {
        assert_eq!(max_dop(&format!("{TABLE} {set}; EXPLAIN SELECT * FROM t")), 3, "{set}");
    }
}

#[test]
fn every_spelling_of_explain_gives_the_plan() {
    for explain in ["EXPLAIN BASIC", "explain extended", "EXPLAIN PLAN FOR", "EXPLAIN ANALYZE", "DESC"] {
        assert_eq!(max_dop(&format!("{TABLE} {explain} SELECT /*+ PARALLEL(2) */ * FROM t")), 2);
    }
}

#[test]
fn a_misplaced_hint_is_pointed_out() {
    assert!(warnings("/*+ PARALLEL(4) */ SELECT 1")[0].contains("line 1 is ignored"));
}

#[test]
fn days_added_to_a_date_draw_a_warning_unless_it_is_plainly_oracles() {
    assert!(warnings("SELECT DATE '2020-01-31' + 1")[0].contains("counts days here"));
    assert_eq!(warnings("SELECT SYSDATE + 1"), [""; 0]);
}
