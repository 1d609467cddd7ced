//! The plan that really ran, from `GV$OB_PLAN_CACHE_PLAN_EXPLAIN` or `GV$SQL_PLAN_MONITOR`.
//!
//! Both name physical operators, such as `PHY_TABLE_SCAN`. Users select the columns that they like, so only the
//! operator's is required. The monitor has a row for each thread, unless the query counts them.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{OperatorTimes, add_times, classify, into_plan};
use crate::Role;
use crate::read::outline::{Inputs, Listed};
use crate::read::signs::WorkerLoads;
use crate::read::{Gap, ReadPlan, ensure_few_operators};

/// Both are above what the views have.
const MAX_COLUMNS: usize = 100;
const MAX_NAME_BYTES: usize = 200;

/// What users call the count of an operator's threads.
const THREAD_COUNTS: [&str; 10] = [
    "THREADS",
    "THREAD_NUM",
    "THREAD_COUNT",
    "THREAD_CNT",
    "WORKERS",
    "PARALLEL",
    "DOP",
    "COUNT(*)",
    "COUNT(1)",
    "CNT",
];

/// One row of a view.
#[derive(Default)]
struct Record<'t> {
    indent: usize,
    /// Without its `PHY_`.
    operator: &'t str,
    /// By column, in upper case.
    cells: BTreeMap<String, &'t str>,
}

impl<'t> Record<'t> {
    fn set(&mut self, column: &str, cell: &'t str) {
        if let Some((indent, operator)) = physical_operator(cell) {
            (self.indent, self.operator) = (indent, operator);
        }
        self.cells.insert(column.trim().trim_matches('"').to_uppercase(), cell.trim().trim_matches('"'));
    }

    fn text(&self, columns: &[&str]) -> Option<&'t str> {
        columns.iter().find_map(|column| self.cells.get(*column)).copied().filter(|cell| *cell != "NULL")
    }

    fn count(&self, columns: &[&str]) -> Option<u32> {
        self.text(columns)?.parse().ok()
    }

    fn number(&self, columns: &[&str]) -> Option<f64> {
        self.text(columns)?.parse().ok().filter(|number: &f64| number.is_finite())
    }
}

/// The indent and the name, if a cell holds an operator.
fn physical_operator(cell: &str) -> Option<(usize, &str)> {
    let found = regex!(r#"^([^A-Za-z0-9]*)PHY_(?:VEC_)?([A-Z0-9_]+)["\s]*$"#).captures(cell)?;
    Some((found[1].chars().filter(|mark| *mark != '"').count(), found.get(2)?.as_str()))
}

pub fn read_views(text: &str) -> anyhow::Result<Vec<ReadPlan>> {
    if !text.contains("PHY_") {
        return Ok(Vec::new());
    }
    let lines = text.split(['\n', '\r']).collect_vec();
    let mut results = read_tables(&lines)?;
    if results.is_empty() {
        results.push(read_vertical(&lines)?);
    }
    results.iter().flat_map(|records| split_plans(records)).map(|records| read_plan(&records)).collect()
}

/// Boxed, tab-separated or CSV output: the records of each result.
fn read_tables<'t>(lines: &[&'t str]) -> anyhow::Result<Vec<Vec<Record<'t>>>> {
    let mut results: Vec<Vec<Record>> = Vec::new();
    let (mut heading, mut is_new_result, mut records_read) = (Vec::new(), true, 0);
    for line in lines {
        let Some(separator) = ['|', '\t', ','].into_iter().find(|separator| line.contains(*separator)) else {
            continue;
        };
        let cells = line.split(separator).take(MAX_COLUMNS).collect_vec();
        if !cells.iter().any(|cell| physical_operator(cell).is_some()) {
            if cells.iter().any(|cell| regex!(r#"(?i)^[\s"]*\w*(?:operat|op\b|_line_id)"#).is_match(cell)) {
                (heading, is_new_result) = (cells, true);
            }
            continue;
        }
        let mut record = Record::default();
        for (position, cell) in cells.iter().enumerate() {
            record.set(heading.get(position).filter(|name| name.len() <= MAX_NAME_BYTES).unwrap_or(&""), cell);
        }
        records_read += 1;
        ensure_few_operators(records_read)?;
        match results.last_mut() {
            Some(result) if !is_new_result => result.push(record),
            _ => results.push(vec![record]),
        }
        is_new_result = false;
    }
    Ok(results)
}

/// `\G` output, in which a record ends where a column comes again.
fn read_vertical<'t>(lines: &[&'t str]) -> anyhow::Result<Vec<Record<'t>>> {
    let mut records = vec![Record::default()];
    for line in lines {
        let Some((column, cell)) = line.split_once(": ") else { continue };
        if records.last().is_some_and(|record| record.cells.contains_key(&column.trim().to_uppercase())) {
            records.push(Record::default());
            ensure_few_operators(records.len())?;
        }
        if let Some(record) = records.last_mut() {
            record.set(column, cell);
        }
    }
    records.retain(|record| !record.operator.is_empty());
    Ok(records)
}

/// A result may hold several executions, or the plans that several nodes have cached.
fn split_plans<'r, 't>(records: &'r [Record<'t>]) -> Vec<Vec<&'r Record<'t>>> {
    let key = |record: &Record<'t>| match (record.text(&["TRACE_ID"]), record.text(&["PLAN_ID"])) {
        (None, Some(plan)) => (Some(plan), record.text(&["SVR_IP"])),
        (trace, _) => (trace, None),
    };
    let mut plans = records.iter().into_group_map_by(|record| key(record));
    records.iter().filter_map(|record| plans.remove(&key(record))).collect()
}

fn read_plan(records: &[&Record]) -> anyhow::Result<ReadPlan> {
    let mut by_id = BTreeMap::<u32, Vec<&Record>>::new();
    for (position, record) in (0..).zip(records) {
        by_id
            .entry(record.count(&["PLAN_LINE_ID", "LINE_ID", "OP_ID", "ID"]).unwrap_or(position))
            .or_default()
            .push(record);
    }
    let is_monitor = records[0].text(&["PLAN_OPERATION", "PROCESS_NAME", "THREAD_ID", "OUTPUT_ROWS"]).is_some();
    let lists_threads = records[0].text(&["PROCESS_NAME", "THREAD_ID"]).is_some()
        || (is_monitor && by_id.values().any(|rows| rows.len() > 1));

    let mut operators: Vec<Listed> = Vec::new();
    for rows in by_id.values() {
        let record = rows[0];
        let follows_join =
            operators.last().is_some_and(|last| matches!(last.role, Role::Join | Role::JoinFilterCreate));
        let depth = record.count(&["PLAN_DEPTH", "DEPTH"]).map_or(record.indent, |depth| depth as usize);
        let name = record.text(&["NAME", "OBJECT_NAME"]).unwrap_or("").to_owned();
        let mut listed = classify(depth, &explain_label(record.operator, follows_join), name, "");
        if let Role::ExchangeOut { dop, .. } = &mut listed.role {
            // A query may count the threads of each node apart.
            let counted = rows.iter().try_fold(0u32, |sum, row| sum.checked_add(row.count(&THREAD_COUNTS)?));
            *dop = counted.or(lists_threads.then_some(rows.len() as u32)).filter(|dop| *dop > 0);
        }
        operators.push(listed);
    }
    mark_index_writes(&mut operators);
    if operators.iter().map(|listed| listed.depth).all_equal() {
        nest_by_inputs(&mut operators);
    }

    let times = operators.iter().zip(by_id.values()).map(|(listed, rows)| OperatorTimes {
        depth: listed.depth,
        label: listed.label.clone(),
        rows: rows[0].number(&["ROWS"]),
        estimated_micros: rows[0].number(&["COST"]),
        actual_micros: None,
    });
    let times = times.collect_vec();
    let lacks_start = by_id.keys().next() != Some(&0);
    let skips = by_id.keys().tuple_windows().any(|(id, next)| id + 1 != *next);
    let gaps = lacks_start.then_some(Gap::Start).into_iter().chain(skips.then_some(Gap::Middle)).collect();
    let mut plan = into_plan(operators.into_iter().map(|listed| (listed, "")).collect(), gaps, true)?;
    add_times(&mut plan, &times);
    // This one operator stands for hash, broadcast and every other method.
    if records.iter().any(|record| record.operator == "PX_DIST_TRANSMIT") {
        plan.facts.distributions = None;
    }
    if lists_threads {
        let inputs = by_id.values().filter(|rows| regex!("RECEIVE$|TABLE_SCAN$").is_match(rows[0].operator));
        let loads = inputs.filter_map(|rows| rows.iter().map(|row| row.number(&["OUTPUT_ROWS"])).collect());
        plan.signs.worker_loads = loads.map(WorkerLoads::Rows).collect();
    }
    Ok(plan)
}

/// What EXPLAIN calls a physical operator.
fn explain_label(operator: &str, follows_join: bool) -> String {
    let write = regex!(
        r"^(?:PX_)?(?:MULTI_(?:PART|TABLE)_)?(?:SSTABLE_|TABLE_DIRECT_)?(INSERT|UPDATE|DELETE|REPLACE|MERGE)(?:_RETURNING)?$"
    );
    let label = match operator {
        "DIRECT_TRANSMIT" => "EXCHANGE OUT REMOTE",
        "PX_REPART_TRANSMIT" => "EXCHANGE OUT DISTR (PKEY)",
        "GRANULE_ITERATOR" => "PX GRANULE ITERATOR",
        "EXPR_VALUES" => "EXPRESSION",
        "SCALAR_AGGREGATE" => "SCALAR GROUP BY",
        "ROW_SAMPLE_SCAN" | "BLOCK_SAMPLE_SCAN" => "TABLE SAMPLE SCAN",
        // A filter is created in a join's first input, and used in its second.
        "JOIN_FILTER" if follows_join => "JOIN FILTER CREATE",
        _ if operator.ends_with("_COORD") => "PX COORDINATOR",
        _ if operator.ends_with("_TRANSMIT") => "EXCHANGE OUT DISTR",
        _ if operator.contains("_RECEIVE") => "EXCHANGE IN DISTR",
        _ if operator.contains("INSERT_ON_DUP") || operator.ends_with("INSERT_UP") => "INSERT_UP",
        _ => return write.captures(operator).map_or_else(|| operator.replace('_', " "), |found| found[1].to_owned()),
    };
    label.to_owned()
}

/// The views name the write of a global index as they do a table's. The table's comes last, and is an insert above a
/// delete where an update moves rows.
fn mark_index_writes(operators: &mut [Listed]) {
    let writes = operators.iter().positions(|listed| listed.role == Role::Write).collect_vec();
    let moves_rows = matches!(writes[..], [.., upper, lower]
        if operators[upper].label == "INSERT" && operators[lower].label == "DELETE");
    let of_table = if moves_rows { 2 } else { 1 };
    for position in &writes[..writes.len().saturating_sub(of_table)] {
        operators[*position].role = Role::GlobalIndexWrite;
    }
}

/// Gives depths to operators that were listed without any, if each has a known number of inputs.
fn nest_by_inputs(operators: &mut [Listed]) {
    if operators.iter().any(|listed| listed.inputs == Inputs::Open) {
        return;
    }
    // The depth of each input that is still to come, the next one last.
    let mut awaited = vec![0];
    for position in 0..operators.len() {
        let is_last = position + 1 == operators.len();
        let listed = &mut operators[position];
        listed.depth = awaited.pop().unwrap_or(0);
        // An operator that is not known has an input unless the plan ends with it.
        let is_unknown =
            listed.role == Role::Other && !regex!("EXPRESSION|VALUES|ACCESS|TABLE$").is_match(&listed.label);
        let inputs = listed.inputs.least().max(usize::from(is_unknown && !is_last));
        awaited.extend(std::iter::repeat_n(listed.depth + 1, inputs));
    }
}
