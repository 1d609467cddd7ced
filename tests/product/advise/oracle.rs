//! Oracle's plans.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{ORACLE, advise, codes, finding, plan, says};

/// The review of a plan in the BASIC format, which has no IN-OUT column. A name follows its operator after a colon.
fn basic(operators: &[&str]) -> Value {
    let row = |(id, operator): (usize, &&str)| {
        let (operator, name) = operator.split_once(':').unwrap_or((operator, ""));
        format!("| {id} | {operator} | {name} |")
    };
    let rows = operators.iter().enumerate().map(row).join("\n");
    let note = "Note\n-----\n   - Degree of Parallelism is 8 because of hint";
    advise(&format!("| Id | Operation | Name |\n{rows}\n----------\n\n{note}"), 16)
}

#[test]
fn a_rowid_access_without_an_input_is_no_cut() {
    let whole = plan("oracle-rowid-leaf-last");
    for text in [whole.clone(), whole.lines().take(14).join("\n")] {
        let review = advise(&text, 32);
        assert_eq!((&review["plan"]["shape"], &review["advice"]["dop"]), (&json!("join"), &json!(16)), "{text}");
    }
    let in_the_middle = basic(&[
        "SELECT STATEMENT",
        " HASH JOIN",
        "  NESTED LOOPS",
        "   NESTED LOOPS",
        "    TABLE ACCESS FULL",
        "    INDEX RANGE SCAN",
        "   TABLE ACCESS BY LOCAL INDEX ROWID",
        "  TABLE ACCESS FULL",
    ]);
    assert_eq!(codes(&in_the_middle), ["serial-plan"]);
    let cut = "| Id | Operation |\n| 0 | SELECT STATEMENT |\n| 1 |  TABLE ACCESS BY INDEX ROWID |";
    assert_eq!(codes(&advise(cut, 16)), ["cut-short"]);
}

#[test]
fn a_plan_trimmed_to_its_first_columns_keeps_its_last_row() {
    let trimmed = plan("oracle-two-columns");
    for text in [trimmed.clone(), trimmed.lines().skip(1).join("\n"), format!("{trimmed}\nAny idea WHY?")] {
        let review = advise(&text, 16);
        assert_eq!((codes(&review), &review["advice"]["dop"]), (vec!["serial-plan"], &json!(16)), "{text}");
    }
}

#[test]
fn the_hint_report_says_why_a_hint_did_nothing() {
    let unresolved = plan("oracle-hint-unresolved");
    let message = |text: &str| finding(&advise(text, 16), "hint-ignored")["message"].clone();
    assert!(says(&message(&unresolved), "PARALLEL(p_2024_03, 6) names no table"));
    assert!(says(
        &message(&unresolved.replace("N -  PARALLEL(p_2024_03, 6)", "E -  paralel")),
        "syntax error at paralel"
    ));
    for followed_or_unrelated in ["  -  PARALLEL", "U -  USE_NL"] {
        assert_eq!(codes(&advise(&unresolved.replace("N -  PARALLEL", followed_or_unrelated), 16)), ["serial-plan"]);
    }
}

#[test]
fn a_top_n_is_no_serial_step_and_a_whole_window_gets_no_hint() {
    let top_n = plan("oracle-top-n");
    assert_eq!(codes(&advise(&top_n, 16)), [""; 0]);
    let window = advise(&top_n.replace("WINDOW SORT PUSHED RANK", "WINDOW BUFFER          "), 16);
    assert_eq!(finding(&window, "serial-step")["fix"], json!([]));
}

#[test]
fn a_statement_of_milliseconds_is_left_serial() {
    let dop = |column: &str, cell: &str| {
        let rows = format!("| 0 | SELECT STATEMENT | | {cell} |\n| 1 |  TABLE ACCESS FULL | T | {cell} |");
        advise(&format!("| Id | Operation | Name | {column} |\n{rows}\n----------"), 16)["advice"]["dop"].clone()
    };
    assert_eq!([dop("A-Time", "00:00:00.01"), dop("Cost (%CPU)", "3   (0)")], [1, 1]);
    assert_eq!([dop("A-Time", "00:01:00.01"), dop("Cost (%CPU)", "3K  (1)"), dop("Time", "00:00:01")], [16, 16, 16]);
    assert_eq!(basic(&["INSERT STATEMENT", " LOAD TABLE CONVENTIONAL"])["advice"]["dop"], 1);
    assert_eq!(basic(&["SELECT STATEMENT", " TABLE ACCESS BY INDEX ROWID", "  INDEX UNIQUE SCAN"])["advice"]["dop"], 1);
}

#[test]
fn parallel_dml_comes_with_its_warning_and_ddl_with_its_clause() {
    assert!(says(&finding(&advise(ORACLE, 32), "serial-write")["message"], "ORA-12838"));
    let index =
        basic(&["CREATE INDEX STATEMENT", " INDEX BUILD NON UNIQUE", "  SORT CREATE INDEX", "   TABLE ACCESS FULL"]);
    assert_eq!(index["advice"]["hint"], "PARALLEL 16");
    assert!(says(&index["advice"]["reason"], "NOPARALLEL") && !index.to_string().contains("DML"), "{index:#}");
}

#[test]
fn the_dfo_that_one_server_runs_is_found_without_the_in_out_column() {
    let review = basic(&[
        "SELECT STATEMENT",
        " PX COORDINATOR",
        "  PX SEND QC (RANDOM)",
        "   COUNT",
        "    PX RECEIVE",
        "     PX SEND 1 SLAVE",
        "      PX BLOCK ITERATOR",
        "       TABLE ACCESS FULL:T",
    ]);
    assert_eq!([&review["dfos"][0]["dop"], &review["dfos"][1]["dop"], &review["plan"]["peak_workers"]], [8, 1, 16]);
    let step = finding(&review, "serial-step");
    assert!(says(&step["message"], "ROWNUM") && step["fix"] == json!([]), "{step}");
}

#[test]
fn a_serial_branch_of_a_union_uses_a_server_of_the_same_set() {
    let review = basic(&[
        "SELECT STATEMENT",
        " PX COORDINATOR",
        "  PX SEND QC (RANDOM)",
        "   UNION-ALL",
        "    PX SELECTOR",
        "     TABLE ACCESS FULL:SMALL",
        "    PX BLOCK ITERATOR",
        "     TABLE ACCESS FULL:LARGE",
    ]);
    let facts = &review["plan"];
    assert_eq!([&facts["dfos"], &facts["concurrent_dfos"], &facts["peak_workers"]], [1, 1, 8]);
    assert_eq!(facts["scan_dop"], json!({"large": 8, "small": 1}));
}

#[test]
fn a_plan_that_is_forced_serial_holds_no_servers() {
    let review = advise(&ORACLE.replace("PX COORDINATOR              ", "PX COORDINATOR FORCED SERIAL"), 32);
    assert_eq!((&review["plan"]["peak_workers"], codes(&review)[0]), (&json!(0), "serial-plan"));
}
