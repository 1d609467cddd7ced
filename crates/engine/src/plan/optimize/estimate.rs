//! How many rows a relation has, from table statistics and samples.

use crate::batch::ColumnId;
use crate::expr::{Comparator, Expr, ExprKind, Function};
use crate::plan::logical::columns::PlanColumns;
use crate::plan::logical::dependency;
use crate::plan::logical::relation::{LogicalOp, Relation};
use crate::plan::logical::terms::{self, ColumnSet};
use crate::plan::node::Scan;

/// The share of rows assumed to pass an equality when nothing is known, and to pass any other test.
const EQUAL_SHARE: f64 = 0.01;
const OTHER_SHARE: f64 = 1.0 / 3.0;

/// The rows of anything but a join, given those of its inputs. It is at least 1.
pub fn rows(relation: &Relation, columns: &PlanColumns) -> f64 {
    let input = relation.inputs.iter().map(|input| input.rows).sum::<f64>();
    let rows = match &relation.op {
        LogicalOp::Scan(scan) => {
            scan.table.row_count() as f64 * scan.filter.as_ref().map_or(1.0, |filter| scan_share(scan, filter, columns))
        }
        LogicalOp::Values { rows, .. } => rows.len() as f64,
        LogicalOp::Filter(terms) => input * terms.iter().map(|term| share(term, columns)).product::<f64>(),
        LogicalOp::Aggregate { keys, .. } => {
            keys.iter().map(|(_, key)| distinct(key, columns).unwrap_or(input)).product::<f64>().min(input)
        }
        LogicalOp::Expand(expansion) => input * expansion.sets.len() as f64,
        LogicalOp::Limit { skip, fetch } => (input - *skip as f64).min(fetch.map_or(input, |fetch| fetch as f64)),
        _ => input,
    };
    rows.max(1.0)
}

/// At most how many values an expression has over its whole tables, where they have statistics.
pub fn distinct(value: &Expr, columns: &PlanColumns) -> Option<f64> {
    let of_column = |id: ColumnId| {
        let (table, position) = columns.origin(id)?;
        let rows = table.row_count() as f64;
        let distinct = if table.def.primary_key == [position] { rows } else { table.distinct_values(position) };
        (rows > 0.0).then_some(distinct.max(1.0))
    };
    value.columns().into_iter().map(of_column).product()
}

/// The share of a table's rows that pass a filter, found by trying it on the table's sample.
pub fn scan_share(scan: &Scan, filter: &Expr, columns: &PlanColumns) -> f64 {
    let rows = scan.table.row_count() as f64;
    if rows == 0.0 {
        return share(filter, columns);
    }
    let lists: Vec<_> = terms::conjuncts(filter.clone()).iter().filter_map(terms::allowed_values).collect();
    let fixed: ColumnSet = lists.iter().filter(|(_, values)| values.len() == 1).map(|(id, _)| *id).collect();
    if dependency::unique_keys(scan).iter().any(|key| key.iter().all(|id| fixed.contains(id))) {
        return 1.0 / rows;
    }
    let mut on_sample = filter.clone();
    terms::rename(
        &mut on_sample,
        &scan.columns.iter().map(|(position, id)| (*id, ColumnId(*position as u32))).collect(),
    );
    let sample = scan.table.sample();
    let tried = sample.rows.max(1) as f64;
    // A filter that fails on the sample is left to fail when the statement runs.
    match on_sample.select(sample).map(|passed| passed.count_set_bits()) {
        Ok(0) => share(filter, columns).min(0.5 / tried),
        Ok(passed) => passed as f64 / tried,
        Err(_) => share(filter, columns),
    }
}

/// The share of rows expected to pass a term, where there is no sample to try it on.
pub fn share(term: &Expr, columns: &PlanColumns) -> f64 {
    let ExprKind::Call(function, arguments) = &term.kind else { return 1.0 };
    let equal = |sides: &[Expr]| {
        let varying = sides.iter().filter(|side| !side.columns().is_empty());
        varying.filter_map(|side| distinct(side, columns)).reduce(f64::max).map_or(EQUAL_SHARE, f64::recip)
    };
    match function {
        Function::And => arguments.iter().map(|term| share(term, columns)).product(),
        Function::Or => 1.0 - arguments.iter().map(|term| 1.0 - share(term, columns)).product::<f64>(),
        Function::Not => (1.0 - share(&arguments[0], columns)).max(EQUAL_SHARE),
        Function::Compare(Comparator::Equal | Comparator::NullSafeEqual) => equal(arguments),
        Function::Compare(Comparator::NotEqual) => (1.0 - equal(arguments)).max(OTHER_SHARE),
        Function::InList => (equal(&arguments[..1]) * (arguments.len() - 1) as f64).min(1.0),
        Function::InSet(set) => (equal(arguments) * set.values().len() as f64).min(1.0),
        _ => OTHER_SHARE,
    }
}
