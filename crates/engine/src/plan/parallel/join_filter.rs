//! Runtime join filters: a join tells scans on its probe side which key values it has built.

use super::hints::{HintUse, Hints, scans};
use crate::batch::ColumnId;
use crate::expr::Expr;
use crate::plan::node::{JoinFilter, JoinFilterUse, JoinKind, Node, Op, Scan, Side};
use pxtune_sql::hint::HintKind;

/// Unhinted, a filter is made for a scan of at least this many rows, of which it should pass at most this share.
const LEAST_SCANNED_ROWS: f64 = 10_000.0;
const MOST_PASSED_SHARE: f64 = 0.6;

pub fn add(root: &mut Node, hints: &Hints) {
    let mut next_id = 0;
    let mut pending = vec![root];
    while let Some(Node { op, inputs, .. }) = pending.pop() {
        if let (Op::Join(join), [build, probe]) = (op, &mut inputs[..])
            && drops_unmatched_probe_rows(join.kind)
        {
            for (at, key) in join.keys.iter().enumerate().filter(|(_, key)| !key.nulls_match) {
                let Some(column) = key.probe.as_column() else { continue };
                let mut used = false;
                each_source(probe, column, &mut |scan, rows, column| {
                    if hinted(hints, scan, build).unwrap_or_else(|| pays(scan, rows, column, build.rows)) {
                        scan.join_filters.push(JoinFilterUse { id: next_id, column });
                        used = true;
                    }
                });
                if used {
                    join.filters.push(JoinFilter { id: next_id, key: at });
                    next_id += 1;
                }
            }
        }
        pending.extend(inputs);
    }
}

fn drops_unmatched_probe_rows(kind: JoinKind) -> bool {
    matches!(kind, JoinKind::Inner | JoinKind::Semi(_) | JoinKind::Outer(Side::Build) | JoinKind::Anti(Side::Build))
}

/// Visits each scan that `column` comes from unchanged, with its rows and its own id for the column, provided that
/// leaving a value out there changes nothing above but the rows with that value or with NULL.
fn each_source(node: &mut Node, column: ColumnId, visit: &mut impl FnMut(&mut Scan, f64, ColumnId)) {
    let Some(at) = node.output.iter().position(|field| field.id == column) else { return };
    let copied = |values: &[Expr]| values.get(at).and_then(Expr::as_column);
    let (inputs, below) = match &mut node.op {
        Op::Scan(scan) => return visit(scan, node.rows, column),
        Op::UnionAll => {
            for branch in &mut node.inputs {
                each_source(branch, branch.output[at].id, visit);
            }
            return;
        }
        Op::Project(values) if !values.iter().any(Expr::is_volatile) => (&mut node.inputs[..], copied(values)),
        Op::Filter(condition) if !condition.is_volatile() => (&mut node.inputs[..], Some(column)),
        Op::Aggregate(aggregate) => (&mut node.inputs[..], copied(&aggregate.keys)),
        Op::Sort { fetch: None, .. } => (&mut node.inputs[..], Some(column)),
        // A scalar subquery must keep all its rows, to fail when there are several.
        Op::Join(join) if join.kind == JoinKind::Single => (&mut node.inputs[1..], Some(column)),
        Op::Join(_) => (&mut node.inputs[..], Some(column)),
        _ => return,
    };
    if let Some(column) = below {
        inputs.iter_mut().for_each(|input| each_source(input, column, visit));
    }
}

/// `PX_JOIN_FILTER(t)` names the scan that uses the filter, and `PX_JOIN_FILTER(t b)` also a table that builds it.
fn hinted(hints: &Hints, scan: &Scan, build: &Node) -> Option<bool> {
    let forbids = |entry: &HintUse| match entry.kind() {
        HintKind::JoinFilter { right, enabled: false } => {
            right.iter().any(|table| hints.covers(entry, table, scan)) || right.is_empty()
        }
        _ => false,
    };
    let mut wanted = false;
    for entry in &hints.entries {
        let HintKind::JoinFilter { right, enabled: true } = entry.kind() else { continue };
        let Some((user, builders)) = right.split_first() else { continue };
        let builds = |table| scans(build).iter().any(|scan| hints.covers(entry, table, scan));
        if !hints.covers(entry, user, scan) || !builders.iter().all(builds) {
            continue;
        }
        match hints.of_kind(&HintKind::JoinFilter { right: right.clone(), enabled: false }).first() {
            Some(opposite) => entry.ignore(format!("{} contradicts it", opposite.text())),
            None => {
                entry.obey();
                wanted = true;
            }
        }
    }
    (wanted || hints.entries.iter().any(forbids)).then_some(wanted)
}

fn pays(scan: &Scan, scanned_rows: f64, column: ColumnId, build_rows: f64) -> bool {
    let position = scan.columns.iter().find(|(_, id)| *id == column).map(|(position, _)| *position);
    scanned_rows >= LEAST_SCANNED_ROWS
        && position.is_some_and(|at| build_rows <= scan.table.distinct_values(at).min(scanned_rows) * MOST_PASSED_SHARE)
}
