//! Statements too long to write out: those within the limits run, and the others are refused.

use itertools::Itertools;

use crate::support::{rows, sql_error};

const TABLES: &str = "
    CREATE TABLE dept (id INT PRIMARY KEY); INSERT INTO dept VALUES (1), (2), (3), (4);
    CREATE TABLE emp (id INT PRIMARY KEY, n INT); INSERT INTO emp VALUES (1, 7), (2, -3), (3, 0), (4, NULL), (5, 0), (6, 0);";

fn fails_with(cases: &[(&str, &str)]) {
    for (statement, cause) in cases {
        let message = sql_error(&format!("{TABLES}\n{statement}"));
        assert!(message.contains(cause), "{statement}: {message}");
    }
}

#[test]
fn long_chains_of_joins_and_unions_are_planned() {
    let joins: String = (1..60).map(|n| format!(" JOIN dept d{n} ON d{n}.id = d{}.id", n - 1)).collect();
    assert_eq!(rows(&format!("{TABLES} SELECT COUNT(*) FROM dept d0{joins}")), ["4"]);
    let branches: Vec<_> = (1..=500).map(|n| format!("SELECT {n} AS n")).collect();
    assert_eq!(rows(&format!("SELECT SUM(n) FROM ({}) t", branches.join(" UNION ALL "))), ["125250"]);
}

#[test]
fn one_insert_takes_many_thousands_of_rows() {
    let values: Vec<_> = (1..=10_000).map(|n| format!("({n},'r{n}')")).collect();
    let script =
        format!("CREATE TABLE t (n INT, s TEXT); INSERT INTO t VALUES {}; SELECT SUM(n) FROM t", values.join(","));
    assert_eq!(rows(&script), ["50005000"]);
}

#[test]
fn a_plan_past_a_limit_is_refused_before_it_runs() {
    let doubling: String =
        (1..40).map(|n| format!(", w{n} AS (SELECT * FROM w{0} UNION ALL SELECT * FROM w{0})", n - 1)).collect();
    let tables = |count| (0..count).map(|n| format!("emp e{n}")).collect::<Vec<_>>().join(", ");
    fails_with(&[
        (&format!("WITH w0 AS (SELECT 1){doubling} SELECT * FROM w39"), "more than 4096 tables and query blocks"),
        (&format!("SELECT 1 FROM {}", tables(200)), "at most 128 tables"),
        (&format!("SELECT COUNT(*) FROM {}", tables(14)), "over the limit of 10000000000 pairs"),
    ]);
}

#[test]
fn statements_over_a_limit_are_refused() {
    let chain = |link: &str| format!("SELECT 1{}", link.repeat(100_000));
    let nest = |open: &str, close: &str| format!("SELECT {}1{}", open.repeat(10_000), close.repeat(10_000));
    for statement in [
        chain(" + 1"),
        chain(" OR 1"),
        chain(" IS NULL"),
        chain(" UNION SELECT 1"),
        nest("(", ")"),
        nest("(SELECT ", ")"),
        nest("NOT ", ""),
        nest("CASE WHEN 1 THEN ", " END"),
    ] {
        let message = sql_error(&statement);
        assert!(message.contains("over the limit"), "{}: {message}", &statement[..40]);
    }
}

#[test]
fn statements_within_the_limits_run() {
    let list = |item: fn(u32) -> String, separator| (0..5_000).map(item).collect::<Vec<_>>().join(separator);
    let script = format!(
        "CREATE TABLE t (a INT); INSERT INTO t VALUES {};
        SELECT /*+ PARALLEL(2) */ COUNT(*), MAX({}a{}{}) FROM t WHERE a IN ({}) AND a < 9 AND ({})",
        list(|n| format!("({n})"), ","),
        "(".repeat(100),
        ")".repeat(100),
        " + a".repeat(800),
        list(|n| (2 * n).to_string(), ","),
        list(|n| format!("a = {}", 3 * n), " OR "),
    );
    assert_eq!(rows(&script), ["2|4806"]);
}

#[test]
fn long_batches_give_each_row_its_own_answer() {
    let values = (0..1000).map(|id| format!("({id}, 'row number {id}')")).join(", ");
    let condition = "id % 7 = 0 AND s LIKE '%3%' OR id > 990";
    let choice =
        "CASE WHEN id % 5 = 0 THEN UPPER(s) WHEN id < 129 THEN 'low' ELSE COALESCE(NULLIF(id % 3, 0), RIGHT(s, 1)) END";
    let answer = rows(&format!(
        "CREATE TABLE many (id INT, s TEXT); INSERT INTO many VALUES {values};
         SELECT {condition}, {choice} FROM many ORDER BY id"
    ));
    let expected = (0..1000).map(|id| {
        let choice = match (id % 5, id % 3) {
            (0, _) => format!("ROW NUMBER {id}"),
            _ if id < 129 => "low".into(),
            (_, 0) => (id % 10).to_string(),
            (_, remainder) => remainder.to_string(),
        };
        format!("{}|{choice}", u8::from(id % 7 == 0 && id.to_string().contains('3') || id > 990))
    });
    assert_eq!(answer, expected.collect_vec());
}

#[test]
fn an_operand_used_twice_does_not_double_the_work_at_each_level() {
    let nested = (0..40).fold("n".to_owned(), |inner, _| format!("ABS(NULLIF({inner}, 7))"));
    assert_eq!(
        rows(&format!("{TABLES} SELECT {nested} FROM emp WHERE id < 5 ORDER BY id")),
        ["NULL", "3", "0", "NULL"]
    );
    let nested = (0..30).fold("id".to_owned(), |inner, _| format!("({inner} <> ANY (SELECT id FROM dept))"));
    fails_with(&[(&format!("SELECT {nested} FROM emp"), "more than 10000 terms")]);
}

#[test]
fn a_long_sum_runs_in_the_workers() {
    let sum = ["n"; 400].join(" + ");
    assert_eq!(rows(&format!("{TABLES} SELECT /*+ PARALLEL(2) */ SUM({sum}) FROM emp")), ["1600"]);
}

/// A sweep compares each DOP's rows with the serial run's, so rows that tie must be numbered alike at every DOP.
#[test]
fn windows_and_concatenations_over_many_tied_rows_do_not_depend_on_the_dop() {
    let query = |dop: u32| {
        rows(&format!(
            "CREATE TABLE t (id INT PRIMARY KEY);\n-- load: t generate 30000\n
             SELECT /*+ PARALLEL({dop}) */ id % 3, SUM(id * n), SUM(id * earlier), SUM(moving), MAX(everything), STDDEV(id),
                 GROUP_CONCAT(id)
             FROM (SELECT id, ROW_NUMBER() OVER w AS n, LAG(id) OVER w AS earlier,
                       SUM(id) OVER (w ROWS 5000 PRECEDING) AS moving
                   FROM t WINDOW w AS (PARTITION BY id % 4 ORDER BY id % 3)) numbered
             JOIN (SELECT id, SUM(id) OVER () AS everything FROM t) pooled USING (id) GROUP BY 1 ORDER BY 1"
        ))
    };
    let serial = query(1);
    assert!(serial.len() == 3 && serial[0].contains("|450015000|"), "{serial:?}");
    assert_eq!(query(5), serial);
}
