//! How the rows of an operator's output are spread over the workers of its DFO.

use itertools::Itertools;

use crate::batch::ColumnId;
use crate::expr::Expr;
use crate::plan::node::{Field, Scan};
use crate::storage::partition::Partitioner;
use crate::types::{ArrowLayout, SqlType};

#[derive(Debug, Clone)]
pub struct Spread {
    pub placement: Placement,
    /// For each value that places a row, the expressions known to equal it.
    pub keys: Vec<Vec<Expr>>,
}

#[derive(Debug, Clone)]
pub enum Placement {
    /// The operators so far are right only on a single worker.
    Single,
    Anywhere,
    Hashed,
    /// Holds once the DFO's scans are made to read whole partitions.
    Partitioned(Partitions),
}

#[derive(Debug, Clone)]
pub struct Partitions {
    /// Its keys read `ColumnId(n)` for the n-th of `Spread::keys`, so that two tables' can be compared.
    pub partitioning: Partitioner,
    /// How many are left by pruning.
    pub count: u32,
    /// Of the DFO's own scans.
    pub row_ids: Vec<ColumnId>,
}

/// The table columns that decide a row's partition.
pub fn partition_columns(partitioning: &Partitioner) -> Vec<usize> {
    partitioning.keys.iter().flat_map(Expr::columns).map(|id| id.0 as usize).unique().collect()
}

impl Partitions {
    pub fn of(partitioning: &Partitioner, column_type: impl Fn(usize) -> SqlType) -> Self {
        let columns = partition_columns(partitioning);
        let renumbered = |id: ColumnId| {
            let at = columns.iter().position(|column| *column == id.0 as usize)?;
            Some(Expr::column(ColumnId(at as u32), column_type(columns[at])))
        };
        let keys = partitioning.keys.iter().map(|key| key.substitute(&renumbered)).collect();
        Self {
            partitioning: Partitioner { keys, ..partitioning.clone() },
            count: partitioning.count() as u32,
            row_ids: Vec::new(),
        }
    }

    /// Whether equal keys get the same partition number in both.
    pub fn is_like(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.partitioning, &other.partitioning);
        let same_key = |(a, b): (&Expr, &Expr)| a.kind == b.kind && a.ty.arrow() == b.ty.arrow();
        ours.scheme == theirs.scheme
            && ours.count() == theirs.count()
            && ours.keys.len() == theirs.keys.len()
            && ours.keys.iter().zip(&theirs.keys).all(same_key)
    }
}

impl Spread {
    pub const SINGLE: Self = Self { placement: Placement::Single, keys: Vec::new() };
    pub const ANYWHERE: Self = Self { placement: Placement::Anywhere, keys: Vec::new() };

    pub fn hashed(keys: &[Expr]) -> Self {
        Self { placement: Placement::Hashed, keys: keys.iter().map(|key| vec![key.clone()]).collect() }
    }

    pub fn of_scan(scan: &Scan) -> Self {
        let table = &scan.table.def;
        let reads_global_index = scan.index.is_some_and(|at| table.indexes[at].global);
        let Some(partitioning) = scan.table.partitioner().filter(|_| !reads_global_index) else {
            return Self::ANYWHERE;
        };
        let column_type = |column: usize| table.columns[column].column_type.ty;
        let mut partitions = Partitions::of(partitioning, column_type);
        partitions.row_ids.extend(scan.row_id);
        if let Some(left) = &scan.partitions {
            partitions.count = left.len().max(1) as u32;
        }
        let read_as = |column: usize| {
            let ids = scan.columns.iter().filter(|(read, _)| *read == column);
            ids.map(|(_, id)| Expr::column(*id, column_type(column))).collect()
        };
        Self {
            placement: Placement::Partitioned(partitions),
            keys: partition_columns(partitioning).into_iter().map(read_as).collect(),
        }
    }

    pub fn partitions(&self) -> Option<&Partitions> {
        if let Placement::Partitioned(partitions) = &self.placement { Some(partitions) } else { None }
    }

    /// For each value that places a row, its position in `values`. `None` unless all are there, in which case rows
    /// with equal `values` are on one worker.
    pub fn positions_in(&self, values: &[Expr]) -> Option<Vec<usize>> {
        let position = |equal: &Vec<Expr>| values.iter().position(|value| is_among(value, equal));
        self.keys.iter().map(position).collect::<Option<_>>().filter(|_| !self.keys.is_empty())
    }

    /// Notes that each of `fields` holds the value of its expression.
    pub fn learn_names(&mut self, values: &[Expr], fields: &[Field]) {
        for equal in &mut self.keys {
            let named = values.iter().zip(fields).filter(|(value, _)| is_among(value, equal));
            let names = named.map(|(_, field)| Expr::column(field.id, field.ty)).collect_vec();
            equal.extend(names);
        }
    }
}

/// Whether the table has a primary key, and `ids` hold all of it.
pub fn scan_key_is_among(scan: &Scan, ids: &[ColumnId]) -> bool {
    let key = &scan.table.def.primary_key;
    !key.is_empty() && key.iter().all(|column| scan.columns.iter().any(|(read, id)| read == column && ids.contains(id)))
}

pub fn is_among(value: &Expr, equal: &[Expr]) -> bool {
    !value.is_volatile() && equal.iter().any(|known| known.kind == value.kind && known.ty.arrow() == value.ty.arrow())
}
