//! Keeps generated values inside a table's RANGE or LIST partitions, and spreads them over all of those.

use anyhow::{Result, ensure};
use arrow_array::ArrayRef;
use itertools::Itertools;

use super::domain::{Domain, Line};
use super::groups::Group;
use pxtune_engine::batch::{Batch, ColumnId, KeptRows};
use pxtune_engine::expr::Expr;
use pxtune_engine::storage::Table;
use pxtune_engine::storage::partition::{NO_PARTITION, Partitioner, Scheme};
use pxtune_engine::types::ArrayValue;
use pxtune_sql::types::Value;

const MOST_CANDIDATES: u64 = 4_000_000;

/// The columns that decide a row's partition, where not every value has one.
pub fn columns(table: &Table) -> Vec<usize> {
    match table.partitioner() {
        Some(Partitioner { keys, scheme: Scheme::Range(_) | Scheme::List(_), .. }) => {
            keys.iter().flat_map(Expr::columns).map(|id| id.0 as usize).unique().collect()
        }
        _ => Vec::new(),
    }
}

/// The values that LIST partitions name, where their keys are plain columns.
pub fn listed(table: &Table) -> Result<Option<Group>> {
    let Some(Partitioner { keys, scheme: Scheme::List(lists), .. }) = table.partitioner() else { return Ok(None) };
    let tuples = lists.iter().flatten().filter(|tuple| !tuple.contains(&Value::Null)).collect_vec();
    if tuples.is_empty() || keys.iter().any(|key| key.as_column().is_none()) {
        return Ok(None);
    }
    let array =
        |(at, key): (usize, &Expr)| Value::array(&tuples.iter().map(|tuple| tuple[at].clone()).collect_vec(), key.ty);
    let domain = Domain::Listed(keys.iter().enumerate().map(array).try_collect()?);
    Ok(Some(Group { is_closed: true, ..Group::new(columns(table), domain) }))
}

/// Narrows or moves the domain of the group that decides the partition.
pub fn confine(table: &Table, groups: &mut [Group], rows: u64) -> Result<()> {
    let (Some(partitioning), deciding) = (table.partitioner(), columns(table)) else { return Ok(()) };
    let Some(group) =
        groups.iter_mut().find(|group| deciding.first().is_some_and(|first| group.columns.contains(first)))
    else {
        return Ok(());
    };
    if let (Scheme::Range(bounds), Domain::Line(line)) = (&partitioning.scheme, &group.domain)
        && partitioning.keys[0].columns().len() == 1
        && let Some(spread) = over_ranges(&partitioning.keys[0], bounds, line, group.is_key.then_some(rows))?
    {
        group.domain = Domain::Line(spread);
    } else if deciding.iter().all(|column| group.columns.contains(column))
        && !matches!(group.domain, Domain::Matching(_))
    {
        let mut fitting = fitting(partitioning, &group.columns, &group.domain)?;
        if let (true, Domain::Line(line)) = (fitting[0].is_empty(), &group.domain)
            && let Some(whole) = Line::whole(&line.column_type)
        {
            let step = 1 + i128::from(whole.size() / MOST_CANDIDATES);
            fitting = self::fitting(partitioning, &group.columns, &Domain::Line(Line { step, ..whole }))?;
        }
        ensure!(
            !fitting[0].is_empty(),
            "no value that {} can take fits a partition",
            table.def.columns[deciding[0]].name
        );
        group.domain = Domain::Listed(fitting);
    }
    Ok(())
}

/// Whether some partition takes this value, an array of one, in the only column that decides.
pub fn holds(table: &Table, column: usize, value: &ArrayRef) -> bool {
    let fits = |partitioner| fitting(partitioner, &[column], &Domain::Listed(vec![value.clone()]));
    table.partitioner().is_none_or(|partitioner| fits(partitioner).is_ok_and(|fitting| !fitting[0].is_empty()))
}

fn batch(columns: &[usize], values: Vec<ArrayRef>) -> Batch {
    Batch {
        ids: columns.iter().map(|column| ColumnId(*column as u32)).collect(),
        rows: values[0].len(),
        columns: values,
    }
}

/// Those of a domain's values that have a partition.
fn fitting(partitioning: &Partitioner, columns: &[usize], domain: &Domain) -> Result<Vec<ArrayRef>> {
    let count = if matches!(domain, Domain::Listed(_)) { domain.size() } else { domain.size().min(MOST_CANDIDATES) };
    let step = domain.size() / count;
    let batch = batch(columns, domain.values((0..count).map(|at| at * step).collect(), &[])?);
    let keys: Vec<_> = partitioning.keys.iter().map(|key| key.evaluate(&batch)).try_collect()?;
    let fitting = KeptRows::new(&partitioning.locate(&keys).into_iter().map(|at| at != NO_PARTITION).collect());
    Ok(batch.columns.iter().map(|column| fitting.of(column)).collect())
}

/// The stretch from the first range to the last, an open end being as wide as the others. `None` unless the key
/// rises with its column, as `YEAR(d)` does and `MONTH(d)` does not.
fn over_ranges(key: &Expr, bounds: &[Vec<Option<Value>>], usual: &Line, distinct: Option<u64>) -> Result<Option<Line>> {
    let Some(whole) = Line::whole(&usual.column_type) else { return Ok(None) };
    let column = key.columns()[0].0 as usize;
    let key_at = |unit: i128| {
        let keys = key.evaluate(&batch(&[column], vec![whole.array([unit].into_iter()).ok()?])).ok()?;
        Some(Value::at(&keys, 0))
    };
    let reaches = |value: &Option<Value>, bound: &Value| {
        value.as_ref().and_then(|value| value.compare(bound)).is_some_and(|order| order.is_ge())
    };
    let probes = (0..=100).map(|at| key_at(usual.first + (usual.last - usual.first) * at / 100));
    if !probes.tuple_windows().all(|(before, after)| before.is_some_and(|before| reaches(&after, &before))) {
        return Ok(None);
    }
    let first_reaching = |bound: &Value| {
        let (mut low, mut high) = (whole.first, whole.last + 1);
        while low < high {
            let middle = low + (high - low) / 2;
            (low, high) = if reaches(&key_at(middle), bound) { (low, middle) } else { (middle + 1, high) };
        }
        low
    };
    let finite = bounds.iter().filter_map(|bound| bound[0].as_ref()).collect_vec();
    let (Some(lowest), Some(highest)) = (finite.first(), finite.last()) else { return Ok(Some(usual.clone())) };
    let (lowest, highest) = (first_reaching(lowest), first_reaching(highest));
    let width = if lowest < highest { (highest - lowest) / (finite.len() as i128 - 1) } else { usual.size().into() };

    let needed = i128::from(distinct.unwrap_or(1));
    let floor = if lowest > 1 { whole.first.max(1) } else { whole.first };
    let first = (lowest - width).max(floor);
    let is_open = finite.len() < bounds.len();
    let is_counter = usual.first == 1;
    let last =
        if is_open { (highest + width).max(if is_counter { first + needed } else { first }) } else { highest } - 1;
    let last = last.min(whole.last);
    let first = if is_counter { first.min(last + 1 - needed).max(floor) } else { first };
    ensure!(first <= last, "the partitions' ranges hold no value that can be generated");
    let step = distinct.map_or(1, |rows| ((last - first + 1) / i128::from(rows.max(1))).max(1));
    Ok(Some(Line { first, last, step, ..whole }))
}
