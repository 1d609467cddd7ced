use itertools::Itertools;

use super::signs::*;
use super::*;
use crate::Shape;

const OCEANBASE: &str = include_str!("../../samples/oceanbase-right-deep.txt");
const ORACLE: &str = include_str!("../../samples/oracle-serial-load.txt");
const MONITOR: &str = include_str!("../../samples/oracle-monitor.txt");
const POSTGRES: &str = include_str!("../../samples/postgresql.txt");
const POSTGRES_JSON: &str = include_str!("../../samples/postgresql.json");
const ALL: [&str; 5] = [OCEANBASE, ORACLE, MONITOR, POSTGRES, POSTGRES_JSON];

fn read(text: &str) -> ReadPlan {
    read_plan(text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn scans(plan: &ReadPlan) -> String {
    plan.facts.scan_dop.iter().flatten().map(|(table, dop)| format!("{table}={}", dop.unwrap())).join(" ")
}

fn each_line(text: &str, change: impl Fn(usize, &str) -> String) -> String {
    text.lines().enumerate().map(|(index, line)| change(index + 1, line)).join("\n")
}

fn wrapped(text: &str, width: usize) -> String {
    each_line(text, |_, line| line.chars().collect_vec().chunks(width).map(String::from_iter).join("\n"))
}

fn boxed(text: &str, side: char) -> String {
    let width = text.lines().map(|line| line.chars().count()).max().unwrap();
    let rule = format!("+{}+", "-".repeat(width + 2));
    let rows = each_line(text, |_, line| format!("{side} {line:width$} {side}"));
    format!("{rule}\n{side} {:width$} {side}\n{rule}\n{rows}\n{rule}\n40 rows in set", "Query Plan")
}

/// An Oracle table of the given operators.
fn oracle(operators: &[&str]) -> ReadPlan {
    let rows = operators.iter().enumerate().map(|(id, operator)| format!("| {id} | {operator} | |")).join("\n");
    read(&format!("| Id | Operation | Name |\n{rows}\n----------\n"))
}

#[test]
fn oceanbase_gives_each_dfo_its_own_dop() {
    let plan = read(OCEANBASE);
    let PlanFacts { shape, max_dop, parallel_write, dfos, concurrent_dfos, peak_workers, .. } = plan.facts;
    assert_eq!((shape, max_dop, parallel_write), (Some(Shape::RightDeep), Some(16), Some(false)));
    assert_eq!((dfos, concurrent_dfos, peak_workers), (Some(5), Some(3), Some(28)));
    assert_eq!(scans(&plan), "depot=1 p=16 route=12");
    assert_eq!(
        plan.signs.partition_scans,
        [PartitionScan { table: "route".into(), partitions: 8, dop: Some(12), is_partition_wise: false }]
    );
    assert_eq!(plan.gaps, []);
}

#[test]
fn oceanbase_json_nests_by_its_objects() {
    let plan = read(
        r#"{"ID":0, "OPERATOR":"PX COORDINATOR", "NAME":"", "CHILD_1": {"ID":1, "OPERATOR":"EXCHANGE OUT DISTR",
            "CHILD_1": {"ID":2, "OPERATOR":"TABLE FULL SCAN", "NAME":"t"}}}"#,
    );
    assert_eq!((plan.engine, plan.facts.dfos, plan.gaps), (EngineId::OceanBase, Some(1), vec![Gap::Dop]));
}

#[test]
fn oracle_takes_its_dop_from_the_note_or_the_monitor() {
    let plan = read(ORACLE);
    assert_eq!(
        (plan.facts.max_dop, plan.facts.peak_workers, plan.facts.parallel_write),
        (Some(16), Some(32), Some(false))
    );
    assert_eq!(scans(&plan), "depot=1 parcel=16");
    assert_eq!(plan.notes[1], "PDML is disabled in current session");

    let plan = read(MONITOR);
    assert_eq!((plan.facts.max_dop, plan.facts.dfos, plan.signs.shortfall), (Some(2), Some(2), Some((16, 4))));
    assert_eq!(plan.signs.worker_loads[0], WorkerLoads::Seconds(vec![61.0, 9.0]));
}

#[test]
fn the_load_of_a_temporary_table_is_not_the_statements_write() {
    let load = ["  PX COORDINATOR", "   PX SEND QC (RANDOM)", "    LOAD AS SELECT", "     TABLE ACCESS FULL"];
    let side = |root: &str, rest: &[&str]| {
        oracle(&[&[root, " TEMP TABLE TRANSFORMATION"], &load[..], rest].concat()).facts.parallel_write
    };
    assert_eq!(side("SELECT STATEMENT", &["  TABLE ACCESS FULL"]), None);
    assert_eq!(side("INSERT STATEMENT", &["  LOAD AS SELECT", "   TABLE ACCESS FULL"]), Some(false));
    assert_eq!(side("INSERT STATEMENT", &load), Some(true));
}

#[test]
fn rows_that_an_adaptive_plan_did_not_use_are_not_counted() {
    let plan = read(&ORACLE.replace("|   6 |", "|-  6 |").replace("|   5 |", "|-  5 |"));
    assert_eq!((plan.facts.dfos, plan.gaps), (Some(1), vec![]));
}

#[test]
fn postgresql_reads_alike_as_text_without_costs_and_as_json() {
    let plan = read(POSTGRES);
    assert_eq!((plan.facts.shape, plan.facts.dfos, plan.facts.max_dop), (Some(Shape::Join), Some(1), Some(12)));
    assert_eq!(scans(&plan), "cutoff=1 depot=1 p=12");
    assert_eq!((plan.workers_launched, plan.signs.gathered_rows), (Some(3), Some(251_000.0)));
    assert_eq!(read(POSTGRES_JSON).facts, plan.facts);
    assert_eq!(read(&each_line(POSTGRES, |_, line| line.split("  (cost").next().unwrap().into())).facts, plan.facts);
}

#[test]
fn the_way_a_plan_was_pasted_changes_nothing() {
    for text in ALL {
        let padded = |mark: &str| each_line(text, |_, line| format!(" {line:150}{mark}"));
        let pastes = [
            text.replace('\n', "\r\n"),
            text.replace(' ', "\u{a0}"),
            text.replace('>', "&gt;"),
            text.replace('\n', "\\n"),
            format!("Hello, any idea?\n\nResult\n\ndb=> EXPLAIN SELECT a || b FROM t;\n{text}\nThanks -> Kim, dop=99"),
            format!("*********** 1. row ***********\nQuery Plan:\n{text}"),
            each_line(text, |_, line| format!("> > {line}")),
            each_line(text, |_, line| format!("-- {line}")),
            each_line(text, |number, line| format!("{number:4}\t{line}")),
            each_line(text, |number, line| format!("{number}. {line}")),
            each_line(text, |_, line| format!("\"{}\"", line.replace('"', "\"\""))),
            each_line(text, |number, line| {
                format!("{line}{}", if number % 7 == 0 { "\n\nPLAN_TABLE_OUTPUT\n------" } else { "" })
            }),
            each_line(text, |number, line| format!("-[ RECORD {number} ]{:-<130}\nQUERY PLAN | {line}", "")),
            each_line(text, |number, line| format!("****** {number}. row ******\nQuery Plan: {line}")),
            boxed(text, '│').replace("--+", "─┤").replace("+--", "├─"),
            padded("+"),
            padded("↵"),
            boxed(text, '|'),
            boxed(text, '│'),
        ];
        let expected = read(text);
        for paste in pastes.into_iter().chain([62, 71, 80, 98].map(|width| wrapped(text, width))) {
            let plan = read(&paste);
            assert_eq!((&plan.facts, &plan.gaps), (&expected.facts, &expected.gaps), "\n{paste}");
        }
    }
}

#[test]
fn psqls_own_wrapping_may_break_a_name() {
    let plan = read(
        " Gather  (cost=0.00..9.00 rows=1.\n.0 width=8)\n   Workers Planned: 3\n   ->  Parallel Seq Scan on par.\n.cel",
    );
    assert_eq!(scans(&plan), "parcel=3");
}

#[test]
fn a_flattened_plan_keeps_what_needs_no_nesting() {
    for text in [OCEANBASE, ORACLE, MONITOR, POSTGRES] {
        let whole = read(text).facts;
        let squeezed = each_line(text, |_, line| line.split_whitespace().join(" "));
        for paste in [squeezed.replace('\n', " "), squeezed] {
            let plan = read(&paste);
            let PlanFacts { max_dop, dfos, parallel_write, ref scan_dop, shape, .. } = plan.facts;
            assert_eq!((max_dop, dfos, parallel_write), (whole.max_dop, whole.dfos, whole.parallel_write), "{paste}");
            assert_eq!((plan.gaps, plan.tree, scan_dop), (vec![Gap::Nesting], None, &None), "{paste}");
            assert_eq!(shape, whole.shape.filter(|_| text != OCEANBASE));
        }
    }
}

#[test]
fn a_plan_cut_at_any_line_gives_no_wrong_fact_without_saying_so() {
    for text in [OCEANBASE, ORACLE, POSTGRES, POSTGRES_JSON] {
        let whole = read(text).facts;
        let lines = text.lines().collect_vec();
        let parts = (1..lines.len()).flat_map(|cut| [lines[..cut].join("\n"), lines[cut..].join("\n")]);
        for (plan, part) in parts.filter_map(|part| Some((read_plan(&part).ok()?, part))) {
            let facts = &plan.facts;
            assert!(!plan.gaps.is_empty() || *facts == whole, "{facts:?}\n{part}");
            assert!(facts.shape.is_none() || facts.shape == whole.shape, "{facts:?}\n{part}");
            assert!(facts.peak_workers.is_none() || facts.peak_workers == whole.peak_workers, "{facts:?}\n{part}");
            assert!(facts.parallel_write.is_none() || facts.parallel_write == whole.parallel_write, "{part}");
        }
    }
}

#[test]
fn each_of_several_plans_keeps_its_own_note() {
    let plans = read_plans(&format!("{ORACLE}\nAfter the change:\n{}", ORACLE.replace("is 16", "is 4"))).unwrap();
    assert_eq!(plans.iter().map(|plan| plan.facts.max_dop).collect_vec(), [Some(16), Some(4)]);
    assert_eq!(read_plans(&POSTGRES.repeat(2)).unwrap().len(), 2);
    assert_eq!(read_plans(&POSTGRES_JSON.repeat(3)).unwrap().len(), 3);
}

#[test]
fn other_text_and_endless_nesting_are_refused() {
    let error = |text: &str| read_plan(text).unwrap_err().to_string();
    assert!(error("| id | name |\n| 1 | ALICE |\nResult\n-> Next step").starts_with("no plan found"));
    assert!(error("- Plan:\n    Node Type: \"Gather\"").contains("YAML"));
    assert!(error(&r#"{"Node Type": "Limit", "Plans": ["#.repeat(5000)).contains("500 levels"));
}

#[test]
fn what_logs_and_programs_put_around_a_postgresql_plan_changes_nothing() {
    let one_node = "Seq Scan on parcel  (cost=0.00..66022.10 rows=20000 width=20)\n  Filter: (zone = 'north'::text)";
    for text in [POSTGRES, one_node] {
        let escaped = |line: &str| line.replace('\'', "\\'");
        let pastes = [
            each_line(text, |_, line| format!("db-1  | \t{line}")),
            each_line(text, |number, line| format!("2025-04-02T10:00:01.{}Z {line}", number * 97)),
            each_line(text, |number, line| format!("Apr  2 10:00:01 host postgres[77]: [5-{number}] #011{line}")),
            each_line(text, |_, line| format!("[pod/db-0/postgres] {line}")),
            each_line(text, |_, line| format!("psql:night.sql:12: NOTICE:  {line}")),
            each_line(text, |_, line| format!("+ {line}")),
            format!("2025-04-02 10:00:01 INFO night.load - plan: {}", text.trim_start()),
            format!("{{\"message\": \"plan:\\n{}\", \"pid\": 77}}", text.replace('\n', "\\n").replace('>', "\\u003e")),
            format!("[\n{}\n]", each_line(text, |_, line| format!("  {{\"QUERY PLAN\": \"{line}\"}},"))),
            format!("[{}]", text.lines().map(|line| format!("('{}',)", escaped(line))).join(", ")),
            each_line(text, |_, line| format!("('{}',)", escaped(line))),
            each_line(text, |_, line| format!("  {{ 'QUERY PLAN': '{}' }},", escaped(line))),
            each_line(text, |_, line| format!("{{\"QUERY PLAN\"=>\"{line}\"}}")),
            each_line(text, |_, line| format!("`{line}`")),
        ];
        let expected = read(text);
        for paste in pastes {
            let plan = read(&paste);
            assert_eq!((&plan.facts, &plan.gaps), (&expected.facts, &expected.gaps), "\n{paste}");
            assert_eq!(plan.signs.serial_time, expected.signs.serial_time, "\n{paste}");
            assert_eq!(plan.signs.tables, expected.signs.tables, "\n{paste}");
        }
    }
}

#[test]
fn a_tables_name_stays_a_name() {
    let table = |name: &str| read(&format!("Seq Scan on {name}  (cost=0.00..9.00 rows=1 width=4)")).signs.tables;
    assert_eq!(table(r#"sales."Order ""A"".old" o"#), [r#"sales."Order ""A"".old""#]);
    assert_eq!(table("t;commit;--"), [r#""t;commit;--""#]);
    let json = read(r#"{"Plan": {"Node Type": "Seq Scan", "Schema": "s", "Relation Name": "a\"b", "Alias": "x"}}"#);
    assert_eq!(json.signs.tables, [r#""s"."a""b""#]);
}

#[test]
fn a_json_plan_may_be_printed_by_python() {
    let plan = read(
        r#"[{'Plan': {'Node Type': 'Gather', 'Filter': "(tags = '{a}}')", 'Workers Planned': 3,
            'Plans': [{'Node Type': 'Seq Scan', 'Parallel Aware': True, 'Filter': '("A" > 1)', 'Alias': 't'}]}}]"#,
    );
    assert_eq!((scans(&plan), plan.gaps), ("t=3".into(), vec![]));
}
