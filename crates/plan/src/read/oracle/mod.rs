//! Oracle's DBMS_XPLAN output and SQL Monitor text reports.

mod monitor;
mod remarks;
mod times;

use std::collections::BTreeSet;

use itertools::Itertools;

use super::grid::{Grid, GridRow};
use super::outline::{Inputs, Listed, Outline, ancestors, parents};
use super::signs::{Reads, SerialCause, WriteKind};
use super::{EngineId, Gap, ReadPlan};
use crate::Role;
use monitor::ServersGranted;

pub fn recognises(grid: &Grid) -> bool {
    let own_operator = regex!(r"^PX (?:SEND|RECEIVE)|^TABLE ACCESS| STATEMENT$");
    grid.has_column("OPERATION") || grid.rows.iter().any(|row| own_operator.is_match(&row.operator))
}

pub fn read_table(grid: &Grid) -> anyhow::Result<ReadPlan> {
    let execution = monitor::read(grid.before);
    let notes = remarks::notes(grid.after);
    let noted_dop =
        |note: &String| regex!(r"(?i)Degree of Parallelism (?:is|of) (\d+)").captures(note)?[1].parse().ok();
    let dop = execution.as_ref().and_then(|run| run.dop).or_else(|| notes.iter().find_map(noted_dop));
    let dop = dop.filter(|dop| *dop > 0);

    let rows = grid.rows.iter().filter(|row| !row.inactive);
    let mut operators =
        rows.map(|row| classify(grid, row, if sends_alone(grid, row) { Some(1) } else { dop })).collect_vec();
    let parents = parents(&operators)?;
    settle_writes(&mut operators, grid.is_closed);
    excuse_rowid_accesses(&mut operators, &parents, grid.is_closed);
    let parallel_dfos = operators.iter().filter(|listed| runs_on_several(listed)).count();
    let SingleServers { senders, branch_scans } = single_servers(&operators, &parents);
    // A tree of DFOs gets two sets of servers at most. The coordinator runs the serial DFOs that no server does.
    let server_sets =
        (parallel_dfos + senders.iter().filter(|at| !runs_on_several(&operators[**at])).count()).min(2) as u32;
    for position in senders {
        if let Role::ExchangeOut { dop, .. } = &mut operators[position].role {
            *dop = Some(1);
        }
    }
    let forced_serial = operators.iter().any(|listed| listed.label.ends_with("FORCED SERIAL"));
    let is_definition = operators
        .iter()
        .any(|listed| regex!(r"^(?:CREATE|ALTER|DDL) .*STATEMENT|^INDEX BUILD").is_match(&listed.label));
    let outline = Outline { engine: EngineId::Oracle, operators, gaps: grid.gaps(), is_closed: grid.is_closed };
    let mut plan = outline.into_plan()?;

    // Each coordinator has server sets and a DOP of its own, and the plan does not show whether they overlap.
    let has_one_tree = plan.facts.shape.is_some() && plan.signs.coordinators + usize::from(forced_serial) <= 1;
    let server_sets = if forced_serial { 0 } else { server_sets };
    let servers = if server_sets == 0 { Some(0) } else { dop.map(|dop| dop.saturating_mul(server_sets)) };
    plan.facts.concurrent_dfos = has_one_tree.then_some(server_sets);
    plan.facts.peak_workers = servers.filter(|_| has_one_tree);
    if plan.facts.dfos != Some(0) {
        plan.facts.max_dop = dop;
    }
    if let Some(scan_dops) = &mut plan.facts.scan_dop {
        scan_dops.extend(branch_scans.iter().map(|table| (table.clone(), Some(1))));
    }
    if is_definition {
        plan.signs.write = WriteKind::Definition;
    }
    plan.signs.serial_branches = branch_scans;
    plan.signs.serial_cause = forced_serial.then_some(SerialCause::ForcedSerial);
    plan.signs.serial_time = times::serial_time(grid, plan.facts.max_dop);
    plan.signs.unused_hints = remarks::unused_hints(grid.after);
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
    let outline = Outline { engine: EngineId::Oracle, operators: Vec::new(), gaps: vec![Gap::End], is_closed: false };
    let mut plan = outline.into_plan()?;
    plan.facts.max_dop = execution.dop;
    plan.signs.send_blocked = text.contains("send blkd");
    add_execution(&mut plan, execution);
    Ok(vec![plan])
}

fn add_execution(plan: &mut ReadPlan, execution: ServersGranted) {
    plan.facts.peak_workers = execution.allocated.or(plan.facts.peak_workers);
    plan.workers_planned = execution.requested.or(execution.allocated);
    plan.workers_launched = execution.allocated;
    plan.signs.shortfall = execution.requested.zip(execution.allocated).filter(|(asked, granted)| granted < asked);
    plan.signs.worker_loads = execution.loads;
}

/// Whether the columns show that one process runs a `PX SEND`.
fn sends_alone(grid: &Grid, row: &GridRow) -> bool {
    grid.cell(row, "IN-OUT").or_else(|| grid.cell(row, "INOUT")).is_some_and(|flow| flow.starts_with("S->"))
        || grid.cell(row, "EXECS").is_some_and(|processes| processes == "1")
}

fn runs_on_several(listed: &Listed) -> bool {
    matches!(listed.role, Role::ExchangeOut { dop, .. } if dop != Some(1))
}

/// The work that Oracle gives to one server of a set.
#[derive(Default)]
struct SingleServers {
    /// The positions of the `PX SEND`s whose whole DFO one server runs.
    senders: BTreeSet<usize>,
    /// The tables that are scanned only in the serial branches of a concurrent UNION ALL.
    branch_scans: Vec<String>,
}

/// One server runs what is below a `PX SELECTOR`, and the DFO that a `PX SEND 1 SLAVE` feeds.
fn single_servers(operators: &[Listed], parents: &[Option<usize>]) -> SingleServers {
    let in_same_dfo = |position: usize| ancestors(parents, position).take_while(|above| !operators[*above].sends());
    let is_in_union = |position: usize| in_same_dfo(position).any(|above| operators[above].label.starts_with("UNION"));
    let selectors = operators.iter().positions(|listed| listed.label == "PX SELECTOR");
    let branches: BTreeSet<usize> = selectors.filter(|position| is_in_union(*position)).collect();
    let is_branch = |position: usize| branches.contains(&position);
    let mut senders = BTreeSet::new();
    let (mut in_branches, mut elsewhere) = (BTreeSet::new(), BTreeSet::new());
    for (position, listed) in operators.iter().enumerate() {
        let sender_above = || ancestors(parents, position).find(|above| operators[*above].sends());
        if let Role::Scan { alias } = &listed.role {
            if in_same_dfo(position).any(is_branch) {
                in_branches.insert(alias)
            } else {
                elsewhere.insert(alias)
            };
        } else if listed.label.starts_with("PX SEND 1 S") {
            senders.extend(sender_above());
        } else if listed.label == "PX SELECTOR" && !is_branch(position) {
            // Without indentation, the row before is the only clue.
            let row_before = position.checked_sub(1).filter(|before| operators[*before].sends());
            senders.extend(sender_above().or(row_before));
        }
    }
    SingleServers { senders, branch_scans: in_branches.difference(&elsewhere).map(|alias| (*alias).clone()).collect() }
}

/// From 11g on, an index join is two nested loops, and the second input of the outer is a rowid access with no input.
/// Elsewhere such an access shows a cut, unless the table is known to be whole.
fn excuse_rowid_accesses(operators: &mut [Listed], parents: &[Option<usize>], is_closed: bool) {
    for position in 0..operators.len() {
        let is_loop = |at: usize| operators[at].label.starts_with("NESTED LOOPS");
        let in_outer_loop = parents[position].is_some_and(|parent| is_loop(parent) && is_loop(parent + 1));
        if operators[position].label.contains("INDEX ROWID") && (is_closed || in_outer_loop) {
            operators[position].inputs = Inputs::AtLeast(0);
        }
    }
}

fn classify(grid: &Grid, row: &GridRow, dop: Option<u32>) -> Listed {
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
    let reads = if regex!(r"^(?:FAST DUAL|LOAD TABLE|INSERT STATEMENT|SEQUENCE|VALUES SCAN)").is_match(operator) {
        Reads::NoTable
    } else if regex!(r"^INDEX UNIQUE SCAN|(?:INDEX|USER) ROWID").is_match(operator) {
        Reads::Keys
    } else {
        Reads::Tables
    };
    Listed { partitions, reads, ..Listed::new(row.depth, operator.to_owned(), name, role, inputs) }
}

/// Leaves the role of a write with the statement's own: the loads that fill a `WITH` clause's temporary table are none.
fn settle_writes(operators: &mut [Listed], is_closed: bool) {
    let is_query = operators.first().is_some_and(|root| root.label == "SELECT STATEMENT");
    let transformation = operators.iter().position(|listed| listed.label == "TEMP TABLE TRANSFORMATION");
    let writes: Vec<usize> = operators.iter().positions(|listed| listed.role == Role::Write).collect();
    for &position in &writes {
        let listed = &mut operators[position];
        let named_temporary = listed.name.starts_with("SYS_TEMP") || listed.label.contains("CURSOR DURATION");
        // Where names are not shown: the statement's own load is above the transformation, or else comes last.
        let placed_temporary =
            transformation.is_some_and(|at| position > at && (writes[0] < at || Some(&position) != writes.last()));
        if is_query || named_temporary || (placed_temporary && listed.label.starts_with("LOAD AS SELECT")) {
            listed.role = Role::Other;
        }
    }
    // Before 11g a conventional insert has no row of its own.
    if is_closed
        && !operators.iter().any(|listed| listed.role.writes())
        && let Some(root) = operators.first_mut().filter(|root| root.label == "INSERT STATEMENT")
    {
        root.role = Role::Write;
    }
}
