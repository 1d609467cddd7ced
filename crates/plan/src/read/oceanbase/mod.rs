//! OceanBase's EXPLAIN, 2.x to 4.x: an operator table, then details by operator id and, if extended, notes.

mod views;

use std::collections::BTreeMap;

use itertools::Itertools;

use super::grid::{Grid, GridRow};
use super::json::Document;
use super::outline::{Inputs, Listed, Outline};
use super::signs::{Reads, SerialCause, SerialTime, TimeSource, WriteKind};
use super::{EngineId, Gap, ReadPlan};
use crate::Role;
pub use views::read_views;

pub fn recognises(grid: &Grid) -> bool {
    let own_operator = regex!(r"^EXCHANGE |TABLE (?:FULL |RANGE )?SCAN$|TABLE GET$");
    grid.has_column("OPERATOR") || grid.rows.iter().any(|row| own_operator.is_match(&row.operator))
}

pub fn starts_detail(line: &str) -> bool {
    regex!(r"^\W*\d+\s+-\s").is_match(line)
}

pub fn read_table(grid: &Grid) -> anyhow::Result<ReadPlan> {
    let details = details_by_id(grid.after);
    let mut gaps = grid.gaps();
    if details.keys().next_back() > grid.rows.last().map(|row| &row.id) {
        gaps.push(Gap::End);
    }
    let operators = grid.rows.iter().map(|row| {
        let detail = details.get(&row.id).copied().unwrap_or("");
        (classify(row.depth, &row.operator, grid.name(row), detail), detail)
    });
    let mut plan = into_plan(operators.collect(), gaps, grid.is_closed)?;
    plan.notes = notes(grid.after);
    let noted_dop = |note: &String| regex!(r"Degree of Parallelisi?m is (\d+)").captures(note)?[1].parse().ok();
    plan.facts.max_dop = plan.facts.max_dop.or_else(|| plan.notes.iter().find_map(noted_dop));
    let figures = |row: &GridRow| OperatorTimes {
        depth: row.depth,
        label: row.operator.clone(),
        rows: grid.number(row, "EST.ROWS"),
        estimated_micros: grid.number(row, "EST.TIME(US)").or(grid.number(row, "COST")),
        actual_micros: grid.number(row, "REAL.TIME(US)"),
    };
    add_times(&mut plan, &grid.rows.iter().map(figures).collect_vec());
    Ok(plan)
}

/// An operator's figures. Its times include those of its inputs; older versions call the estimate its cost.
struct OperatorTimes {
    depth: usize,
    label: String,
    rows: Option<f64>,
    estimated_micros: Option<f64>,
    actual_micros: Option<f64>,
}

fn add_times(plan: &mut ReadPlan, operators: &[OperatorTimes]) {
    let is_remote = plan.signs.serial_cause == Some(SerialCause::Remote);
    let (Some(root), Some(dop)) = (operators.first(), plan.facts.max_dop.or(is_remote.then_some(1))) else { return };
    if plan.gaps.contains(&Gap::Start) {
        return;
    }
    let full_scans = operators.iter().filter(|times| regex!(r"TABLE (?:FULL )?SCAN$").is_match(&times.label));
    // An empty table, or one without statistics, is estimated at one row that takes next to no time.
    let looks_empty = |scan: &OperatorTimes| {
        scan.rows.is_some_and(|rows| rows <= 1.0) && scan.estimated_micros.is_some_and(|micros| micros < 100.0)
    };
    let all_empty = full_scans.map(looks_empty).all_equal_value() == Ok(true);
    let coordinator = operators.iter().filter(|times| times.label.starts_with("PX COORDINATOR")).exactly_one().ok();
    let time = |micros: f64, source| {
        let parallel = coordinator
            .and_then(|times| if source == TimeSource::Actual { times.actual_micros } else { times.estimated_micros });
        SerialTime::partly_parallel(micros / 1e6, parallel.map(|micros| micros / 1e6), dop, source)
    };
    plan.signs.serial_time = match (root.actual_micros, root.estimated_micros) {
        (Some(micros), _) if micros > 0.0 => time(micros, TimeSource::Actual),
        (_, Some(micros)) if all_empty => time(micros, TimeSource::EmptyTables),
        (_, Some(micros)) if micros > 0.0 => time(micros, TimeSource::Estimate),
        _ => None,
    };
    if plan.facts.parallel_write == Some(false) && !all_empty {
        let input = operators.get(1).filter(|input| input.depth > root.depth);
        let times = root.estimated_micros.zip(input.and_then(|input| input.estimated_micros));
        plan.signs.read_over_write =
            times.filter(|(total, read)| total > read).map(|(total, read)| read * f64::from(dop) / (total - read));
    }
}

/// `EXPLAIN FORMAT=JSON`.
pub fn read_json(document: &Document) -> anyhow::Result<ReadPlan> {
    let details: Vec<String> = document.objects.iter().map(|object| object.values().join(", ")).collect();
    let operators = document.objects.iter().zip(&details).filter_map(|(object, detail)| {
        let name = object.text("NAME").unwrap_or("").to_owned();
        Some((classify(object.depth, object.text("OPERATOR")?.trim(), name, detail), detail.as_str()))
    });
    let gaps = if document.is_closed { Vec::new() } else { vec![Gap::End] };
    let mut plan = into_plan(operators.collect(), gaps, document.is_closed)?;
    let figures = document.objects.iter().filter_map(|object| {
        Some(OperatorTimes {
            depth: object.depth,
            label: object.text("OPERATOR")?.trim().to_owned(),
            rows: object.number("EST.ROWS"),
            estimated_micros: object.number("EST.TIME(us)").or(object.number("COST")),
            actual_micros: None,
        })
    });
    add_times(&mut plan, &figures.collect_vec());
    Ok(plan)
}

/// `described` holds each operator with its details.
fn into_plan(described: Vec<(Listed, &str)>, gaps: Vec<Gap>, is_closed: bool) -> anyhow::Result<ReadPlan> {
    let mut operators = Vec::with_capacity(described.len());
    // The partitions that an iterator hands out are listed with the scan below it.
    let mut partitions_below = None;
    for (mut listed, detail) in described.into_iter().rev() {
        if matches!(listed.role, Role::Scan { .. }) {
            partitions_below = count_partitions(detail);
        } else if listed.label.starts_with("PX PARTITION") {
            listed.partitions = partitions_below;
        }
        operators.push(listed);
    }
    operators.reverse();
    let senders = operators.iter().filter(|listed| listed.sends());
    let is_remote = senders.map(|sender| sender.label.contains("REMOTE")).all_equal_value() == Ok(true);
    let is_upsert =
        operators.iter().any(|listed| listed.role.writes() && regex!("INSERT.UP|REPLACE").is_match(&listed.label));
    let mut plan = Outline { engine: EngineId::OceanBase, operators, gaps, is_closed }.into_plan()?;
    if is_remote {
        plan.signs.serial_cause = Some(SerialCause::Remote);
        plan.gaps.retain(|gap| *gap != Gap::Dop);
    }
    if is_upsert {
        plan.signs.write = WriteKind::Upsert;
    }
    Ok(plan)
}

fn classify(depth: usize, operator: &str, name: String, detail: &str) -> Listed {
    let write = regex!(
        r"^(?:(?:DISTRIBUTED|PX|MULTI|PARTITION|TABLE) )*(?:INSERT(?:_UP| UP| ALL)?|UPDATE|DELETE|REPLACE|MERGE)$"
    );
    let scan = regex!(r"TABLE (?:[A-Z]+ )?(?:SCAN|GET)$|INDEX(?: [A-Z]+)* SCAN$|TEXT RETRIEVAL SCAN$");
    let (role, inputs) = if operator.starts_with("EXCHANGE OUT") {
        let distribution = regex!(r"\((.+)\)").captures(operator).map(|label| label[1].to_owned());
        let dop = regex!(r"(?:^|[^A-Za-z_.])dop\s*=\s*(\d+)").captures_iter(detail).last();
        let dop = dop.and_then(|found| found[1].parse().ok()).filter(|dop| *dop > 0);
        (Role::ExchangeOut { id: None, distribution, dop }, Inputs::AtLeast(1))
    } else if operator.starts_with("EXCHANGE IN") {
        (Role::ExchangeIn, Inputs::AtLeast(1))
    } else if operator.starts_with("PX COORDINATOR") {
        (Role::Coordinator, Inputs::AtLeast(1))
    } else if operator == "JOIN FILTER CREATE" {
        (Role::JoinFilterCreate, Inputs::AtLeast(1))
    } else if regex!(r"^INDEX (?:INSERT|UPDATE|DELETE)$").is_match(operator) {
        (Role::GlobalIndexWrite, Inputs::AtLeast(1))
    } else if write.is_match(operator) {
        (Role::Write, Inputs::AtLeast(1))
    } else if regex!(r" JOIN(?: CARTESIAN| NA| SNA)?$|CONNECT BY$").is_match(operator) {
        (Role::Join, Inputs::AtLeast(2))
    } else if scan.is_match(operator) {
        // An index follows in brackets, with no space before them.
        let index = name.match_indices('(').map(|(at, _)| at).find(|at| !name[..*at].ends_with(' '));
        let alias = name[..index.unwrap_or(name.len())].trim().to_lowercase();
        (Role::Scan { alias }, Inputs::AtLeast(0))
    } else if regex!(r"UNION|INTERSECT|EXCEPT|SUBPLAN FILTER|TRANSFORMATION").is_match(operator) {
        (Role::Other, Inputs::Open)
    } else {
        let has_input = regex!(r"^PX |SORT|GROUP BY|DISTINCT|MATERIAL|SUBPLAN|LIMIT|WINDOW|JOIN FILTER|STATS|INSERT");
        (Role::Other, Inputs::AtLeast(usize::from(has_input.is_match(operator))))
    };
    let reads = if regex!(r"^(?:EXPRESSION|VALUES|FUNCTION.TABLE)").is_match(operator) {
        Reads::NoTable
    } else if operator.ends_with("TABLE GET") {
        Reads::Keys
    } else {
        Reads::Tables
    };
    Listed { reads, ..Listed::new(depth, operator.to_owned(), name, role, inputs) }
}

/// The entries under `Outputs & filters`, each of which starts with its operator's id and a dash.
fn details_by_id(after: &str) -> BTreeMap<u32, &str> {
    let end =
        regex!(r"Used Hint:|Outline Data:|Optimization Info:").find(after).map_or(after.len(), |found| found.start());
    let text = &after[..end];
    let start =
        regex!(r"(?m)\b(\d{1,6})\s+-\s+(?:output\s*\(|\(#keys|dop\s*=)|^[ \t|]*(\d{1,6}) - (?:is_|partitions|access)");
    let starts: Vec<(u32, usize)> = start
        .captures_iter(text)
        .filter_map(|found| {
            let id = found.get(1).or(found.get(2))?;
            Some((id.as_str().parse().ok()?, id.start()))
        })
        .collect();
    let ends = starts.iter().skip(1).map(|(_, start)| *start).chain([text.len()]);
    let mut details = BTreeMap::new();
    for (&(id, start), end) in starts.iter().zip(ends) {
        details.entry(id).or_insert(&text[start..end]);
    }
    details
}

/// Counts a list such as `partitions(p0, p[2-5], p6sp[0-3])`.
fn count_partitions(detail: &str) -> Option<u32> {
    let list = regex!(r"partitions\(([^)]+)\)").captures(detail)?;
    let count_item = |item: &str| {
        regex!(r"\[(\d+)-(\d+)\]").captures_iter(item).try_fold(1u32, |count, range| {
            let (first, last): (u32, u32) = (range[1].parse().ok()?, range[2].parse().ok()?);
            count.checked_mul(last.checked_sub(first)?.checked_add(1)?)
        })
    };
    list[1].split(',').try_fold(0u32, |total, item| total.checked_add(count_item(item)?))
}

fn notes(after: &str) -> Vec<String> {
    let Some((_, section)) = after.split_once("Note:") else { return Vec::new() };
    let lines = section.split(['\n', '|', '│']).map(str::trim);
    let known = regex!(r"^(?:PDML|Degree of|The degree of|Direct-mode|Overwrite table)");
    lines.filter(|line| known.is_match(line)).map(String::from).collect()
}
