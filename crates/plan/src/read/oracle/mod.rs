//! Oracle's DBMS_XPLAN output and SQL Monitor text reports.

mod monitor;

use itertools::Itertools;

use super::grid::{Grid, Row};
use super::outline::{Inputs, Outline, Step};
use super::{EngineId, Gap, ReadPlan, SerialCause};
use crate::Role;
use monitor::Execution;

pub fn recognises(grid: &Grid) -> bool {
    let own_operator = regex!(r"^PX (?:SEND|RECEIVE)|^TABLE ACCESS| STATEMENT$");
    grid.has_column("OPERATION") || grid.rows.iter().any(|row| own_operator.is_match(&row.operator))
}

pub fn read_table(grid: &Grid) -> anyhow::Result<ReadPlan> {
    let execution = monitor::read(grid.before);
    let notes = notes(grid.after);
    let noted_dop =
        |note: &String| regex!(r"(?i)Degree of Parallelism (?:is|of) (\d+)").captures(note)?[1].parse().ok();
    let dop = execution.as_ref().and_then(|run| run.dop).or_else(|| notes.iter().find_map(noted_dop));
    let dop = dop.filter(|dop| *dop > 0);

    let rows: Vec<&Row> = grid.rows.iter().filter(|row| !row.inactive).collect();
    let step_at = |(position, row): (usize, &&Row)| {
        let next = rows.get(position + 1).map_or("", |next| next.operator.as_str());
        step(grid, row, if sends_alone(grid, row, next) { Some(1) } else { dop })
    };
    let mut steps: Vec<Step> = rows.iter().enumerate().map(step_at).collect();
    settle_writes(&mut steps, grid.is_closed);
    let server_sets = server_sets(&steps);
    let forced_serial = steps.iter().any(|step| step.operator.ends_with("FORCED SERIAL"));
    let outline = Outline { engine: EngineId::Oracle, steps, gaps: grid.gaps(), is_closed: grid.is_closed };
    let mut plan = outline.into_plan()?;

    // Each coordinator has server sets and a DOP of its own, and the plan does not show whether they overlap.
    let whole = plan.facts.shape.is_some() && plan.signs.coordinators <= 1;
    plan.facts.concurrent_dfos = whole.then_some(server_sets);
    plan.facts.peak_workers =
        dop.or((server_sets == 0).then_some(1)).filter(|_| whole).map(|dop| dop.saturating_mul(server_sets));
    if plan.facts.dfos != Some(0) {
        plan.facts.max_dop = dop;
    }
    plan.signs.serial_cause = forced_serial.then_some(SerialCause::ForcedSerial);
    plan.signs.send_blocked = [grid.before, grid.after].iter().any(|text| text.contains("send blkd"))
        || grid.rows.iter().any(|row| row.mentions("send blkd"));
    plan.notes = notes;
    if let Some(execution) = execution {
        add_execution(&mut plan, execution);
    }
    Ok(plan)
}

/// A SQL Monitor report that stops before its operator table.
pub fn read_report_without_plan(lines: &[String]) -> anyhow::Result<Vec<ReadPlan>> {
    let text = lines.join("\n");
    let Some(execution) = monitor::read(&text) else { return Ok(Vec::new()) };
    let outline = Outline { engine: EngineId::Oracle, steps: Vec::new(), gaps: vec![Gap::End], is_closed: false };
    let mut plan = outline.into_plan()?;
    plan.facts.max_dop = execution.dop;
    plan.signs.send_blocked = text.contains("send blkd");
    add_execution(&mut plan, execution);
    Ok(vec![plan])
}

fn add_execution(plan: &mut ReadPlan, execution: Execution) {
    plan.facts.peak_workers = execution.allocated.or(plan.facts.peak_workers);
    plan.workers_planned = execution.requested.or(execution.allocated);
    plan.workers_launched = execution.allocated;
    plan.signs.shortfall = execution.requested.zip(execution.allocated).filter(|(asked, granted)| granted < asked);
    plan.signs.worker_loads = execution.loads;
}

/// Whether a row is a `PX SEND` that one process runs.
fn sends_alone(grid: &Grid, row: &Row, next_operator: &str) -> bool {
    grid.cell(row, "IN-OUT").or_else(|| grid.cell(row, "INOUT")).is_some_and(|flow| flow.starts_with("S->"))
        || grid.cell(row, "EXECS").is_some_and(|processes| processes == "1")
        || next_operator == "PX SELECTOR"
}

/// A tree of DFOs gets two sets of servers at most. The coordinator runs a serial DFO unless a `PX SELECTOR` does.
fn server_sets(steps: &[Step]) -> u32 {
    let on_servers = |step: &&Step| match step.role {
        Role::ExchangeOut { dop, .. } => dop != Some(1),
        _ => step.operator == "PX SELECTOR",
    };
    steps.iter().filter(on_servers).take(2).count() as u32
}

fn step(grid: &Grid, row: &Row, dop: Option<u32>) -> Step {
    let (operator, name) = (row.operator.as_str(), grid.name(row));
    let write = regex!(r"^(?:LOAD (?:AS SELECT|TABLE)|MULTI-TABLE INSERT|INDEX BUILD)|^(?:UPDATE|DELETE|MERGE)$");
    let scan = regex!(r"^(?:EXTERNAL )?TABLE ACCESS|^MAT_VIEW (?:REWRITE )?ACCESS|^INDEX .*SCAN|^BITMAP INDEX");
    let (role, inputs) = if let Some(method) = operator.strip_prefix("PX SEND") {
        let method = method.trim();
        let label = method.strip_prefix('(').map_or(method, |inner| inner.trim_end_matches(')'));
        let distribution = (!label.is_empty() && !label.starts_with("QC")).then(|| label.to_owned());
        (Role::ExchangeOut { id: None, distribution, dop }, Inputs::AtLeast(1))
    } else if operator == "PX RECEIVE" {
        (Role::ExchangeIn, Inputs::AtLeast(1))
    } else if operator == "PX COORDINATOR" {
        (Role::Coordinator, Inputs::AtLeast(1))
    } else if operator == "INDEX MAINTENANCE" {
        (Role::GlobalIndexWrite, Inputs::AtLeast(1))
    } else if write.is_match(operator) {
        // A conventional load of `VALUES` has no input.
        (Role::Write, Inputs::AtLeast(usize::from(!operator.starts_with("LOAD TABLE") || !grid.is_closed)))
    } else if regex!(r"^(?:HASH JOIN|MERGE JOIN|NESTED LOOPS)").is_match(operator) {
        (Role::Join, Inputs::AtLeast(2))
    } else if scan.is_match(operator) {
        (Role::Scan { alias: name.to_lowercase() }, Inputs::AtLeast(usize::from(operator.contains("INDEX ROWID"))))
    } else if operator.ends_with(" STATEMENT") {
        (Role::Other, Inputs::AtLeast(usize::from(!grid.is_closed)))
    } else if regex!(r"^(?:UNION|CONCATENATION|MINUS|INTERSECT|FILTER|TEMP TABLE TRANS)").is_match(operator) {
        (Role::Other, Inputs::Open)
    } else {
        let has_input = regex!(r"^(?:PX|SORT|HASH|BUFFER|WINDOW|PARTITION|OPTIMIZER)\b|JOIN FILTER|^VIEW$");
        (Role::Other, Inputs::AtLeast(usize::from(has_input.is_match(operator))))
    };
    let bound = |column| grid.cell(row, column)?.parse::<u32>().ok();
    let partitions = bound("PSTART").zip(bound("PSTOP")).map(|(first, last)| first.abs_diff(last).saturating_add(1));
    let partitions = partitions.filter(|_| operator.starts_with("PX PARTITION"));
    Step { partitions, ..Step::new(row.depth, operator.to_owned(), name, role, inputs) }
}

/// Leaves the role of a write with the statement's own: the loads that fill a `WITH` clause's temporary table are none.
fn settle_writes(steps: &mut [Step], is_closed: bool) {
    let is_query = steps.first().is_some_and(|root| root.operator == "SELECT STATEMENT");
    let transformation = steps.iter().position(|step| step.operator == "TEMP TABLE TRANSFORMATION");
    let writes: Vec<usize> = steps.iter().positions(|step| step.role == Role::Write).collect();
    for &position in &writes {
        let step = &mut steps[position];
        let named_temporary = step.name.starts_with("SYS_TEMP") || step.operator.contains("CURSOR DURATION");
        // Where names are not shown: the statement's own load is above the transformation, or else comes last.
        let placed_temporary =
            transformation.is_some_and(|at| position > at && (writes[0] < at || Some(&position) != writes.last()));
        if is_query || named_temporary || (placed_temporary && step.operator.starts_with("LOAD AS SELECT")) {
            step.role = Role::Other;
        }
    }
    // Before 11g a conventional insert has no row of its own.
    if is_closed
        && !steps.iter().any(|step| step.role.writes())
        && let Some(root) = steps.first_mut().filter(|root| root.operator == "INSERT STATEMENT")
    {
        root.role = Role::Write;
    }
}

/// The items under `Note` and `Automatic Degree of Parallelism Information`, the former first.
fn notes(after: &str) -> Vec<String> {
    let item =
        regex!(r"(?i)(?:^|\s)-{1,2} ((?:automatic DOP|Degree of Parallelism|PDML|Direct Load|parallel )[^\n|]*)");
    // A note that was wrapped at a space goes on in the next line.
    let text = regex!(r"(?i)(Degree|of|Parallelism|is) *\n+ *(of|Parallelism|is|\d)").replace_all(after, "$1 $2");
    let items = item.captures_iter(&text).map(|found| found[1].split_whitespace().join(" "));
    items.sorted_by_key(|note| note.contains("is derived from")).collect()
}
