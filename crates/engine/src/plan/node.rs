//! The operator tree. Binding builds it serial; parallel planning adds exchanges; execution runs it as it stands.

use std::sync::Arc;

pub use super::grouping::{Aggregate, AggregateCall, AggregateFunction, Concatenation, Expansion, OrderKey};
use super::window::Window;
use crate::batch::{Batch, ColumnId};
use crate::expr::Expr;
use crate::storage::partition::Partitioner;
use crate::storage::{Store, Table};
use crate::types::SqlType;

#[derive(Debug, Clone)]
pub struct Node {
    pub op: Op,
    pub inputs: Vec<Node>,
    /// Scan, Filter, Join, Expand, Window, Sort, Limit and Exchange emit just these out of what they hold, in this order.
    /// Empty from a Write upwards: write operators pass on what the next needs by themselves.
    pub output: Vec<Field>,
    /// Estimated.
    pub rows: f64,
}

/// Its type is never `Bool`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Field {
    pub id: ColumnId,
    pub ty: SqlType,
}

#[derive(Debug, Clone)]
pub enum Op {
    Scan(Scan),
    /// Rows of constant expressions, one for each output field. In a DFO, only its first worker emits them.
    Values(Vec<Vec<Expr>>),
    Filter(Expr),
    /// One expression for each output field.
    Project(Vec<Expr>),
    /// The first input builds the hash table and the second probes it.
    Join(Join),
    /// Emits its keys, then its calls. With no keys it always emits one row.
    Aggregate(Aggregate),
    /// Repeats each row once for each grouping set of a ROLLUP.
    Expand(Expansion),
    /// Sorts its input, and adds a column for each call.
    Window(Window),
    /// Above a Gather of sorted inputs it costs only a merge.
    Sort {
        keys: Vec<SortKey>,
        fetch: Option<u64>,
    },
    Limit {
        skip: u64,
        fetch: Option<u64>,
    },
    /// The inputs' fields match the output's by position and have its types.
    UnionAll,
    /// Both ends of an exchange: its input is a DFO. One that has DFOs below it and does not Gather buffers its output.
    Exchange(Exchange),
    /// One for each target of a multi-table write, or each clause of a MERGE.
    Write(Vec<Write>),
    /// The part of the Write below that was left to a further DFO. It needs `Route::Owner` directly below it.
    WriteStep(DeferredStep),
}

#[derive(Debug, Clone)]
pub struct Scan {
    pub table: Arc<Table>,
    /// In lower case.
    pub alias: String,
    /// Position in `SerialPlan::blocks`.
    pub block: usize,
    /// The id given to each table column that the filter or the output needs.
    pub columns: Vec<(usize, ColumnId)>,
    /// An `Int` that a Write finds the row by.
    pub row_id: Option<ColumnId>,
    pub filter: Option<Expr>,
    /// Position of the index to read; terms of the filter that it covers are applied before the table is looked up.
    pub index: Option<usize>,
    /// Those left by pruning, of the index where one is read; `None` is all.
    pub partitions: Option<Vec<u32>>,
    /// Where the filter lists every unique key that it can pass, those keys: only their segments are read.
    pub keys: Option<Batch>,
    /// Worker `w` of `n` reads the whole of each partition `p` with `p % n == w`, in place of any free block range.
    pub by_partition: bool,
    pub join_filters: Vec<JoinFilterUse>,
}

/// Drops rows whose `column` cannot match the build side of the join that has the filter `id`.
#[derive(Debug, Clone, PartialEq)]
pub struct JoinFilterUse {
    pub id: usize,
    pub column: ColumnId,
}

/// A runtime filter over one of a join's keys, for scans anywhere on its probe side.
#[derive(Debug, Clone, PartialEq)]
pub struct JoinFilter {
    /// Unique in the plan.
    pub id: usize,
    /// Position in `Join::keys`.
    pub key: usize,
}

#[derive(Debug, Clone)]
pub struct Join {
    pub kind: JoinKind,
    /// With none, every pair of rows is tried.
    pub keys: Vec<JoinKey>,
    /// A further condition for two rows to match.
    pub residual: Option<Expr>,
    pub filters: Vec<JoinFilter>,
    /// The DFO's workers pool their build rows and probe one table (BC2HOST). Not for kinds that emit build rows alone.
    pub shared: bool,
}

/// The two sides have one Arrow type.
#[derive(Debug, Clone, PartialEq)]
pub struct JoinKey {
    pub build: Expr,
    pub probe: Expr,
    pub nulls_match: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Build,
    Probe,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    /// Also keeps this side's unmatched rows.
    Outer(Side),
    Full,
    /// This side's rows that have a match.
    Semi(Side),
    /// This side's rows that have none.
    Anti(Side),
    /// Every probe row, with an `Int` column that is 1 when it has a match, else 0.
    Mark(ColumnId),
    /// `Outer(Probe)`, but a second match is the error "subquery returns more than 1 row".
    Single,
}

/// Whether the join emits a row of this side on the strength of all its matches, or of having none.
pub fn emits_alone(kind: JoinKind, side: Side) -> bool {
    match kind {
        JoinKind::Inner => false,
        JoinKind::Full => true,
        JoinKind::Outer(kept) | JoinKind::Semi(kept) | JoinKind::Anti(kept) => kept == side,
        JoinKind::Mark(_) | JoinKind::Single => side == Side::Probe,
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct SortKey {
    pub column: ColumnId,
    pub descending: bool,
    pub nulls_first: bool,
}

impl SortKey {
    pub fn ascending(column: ColumnId) -> Self {
        Self { column, descending: false, nulls_first: true }
    }
}

#[derive(Debug, Clone)]
pub struct Exchange {
    /// The number of the DFO below: unique in the plan, counted from 0.
    pub id: usize,
    /// The workers of the DFO below.
    pub dop: u32,
    pub route: Route,
}

#[derive(Debug, Clone)]
pub enum Route {
    /// To the coordinator, and the only route that may lead there. Inside a DFO: all rows to its first worker.
    Gather,
    Hash(Vec<Expr>),
    Broadcast,
    /// Each row to any one worker, for a join with a shared hash table.
    Bc2Host,
    /// Each row to any one worker.
    Random,
    /// To the worker that reads the partition of these keys in a scan `by_partition`.
    Partition(Partitioner, Vec<Expr>),
    /// To the writer that owns the row, for the Write or WriteStep directly above. EXPLAIN shows the label.
    Owner(&'static str),
}

#[derive(Debug, Clone)]
pub struct Write {
    pub table: Arc<Table>,
    /// The rows it applies to; rows whose row id is NULL are passed over anyway.
    pub when: Option<Expr>,
    pub action: WriteAction,
}

/// Values are columns of the input, already `stored_as` their table columns.
#[derive(Debug, Clone)]
pub enum WriteAction {
    /// One value for each table column; NULL or 0 in an auto-increment column takes the next number.
    Insert {
        values: Vec<ColumnId>,
        on_conflict: OnConflict,
    },
    /// A row met twice is changed once, or is an error where `once_only`, as for MERGE.
    Update {
        row_id: ColumnId,
        set: Vec<(usize, ColumnId)>,
        ignore: bool,
        once_only: bool,
    },
    Delete {
        row_id: ColumnId,
    },
    /// Fills a new index, by its position. The input's columns are the entries', under the ids that they are stored by.
    FillIndex(usize),
}

/// Anything but `Fail` needs a serial or partition-wise write.
#[derive(Debug, Clone)]
pub enum OnConflict {
    Fail,
    Ignore,
    Replace,
    /// `set` reads the input's columns, and the row in the table as `existing`, which has an id for each table column.
    Update {
        existing: Vec<ColumnId>,
        set: Vec<(usize, Expr)>,
    },
}

/// A Write does all its work itself, except for the steps that stand above it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeferredStep {
    /// The insert half of an UPDATE that changes the primary or partition key. It comes before any index step.
    InsertMoved,
    /// By position in `TableDef::indexes`; an index's delete comes before its insert.
    IndexDelete(usize),
    IndexInsert(usize),
}

impl Scan {
    /// The table's rows or the index's entries, whichever it reads.
    pub fn store(&self) -> &Store {
        &self.table.stores[self.index.map_or(0, |index| index + 1)]
    }
}

impl Node {
    /// This node and all below it, parents first.
    pub fn descendants(&self) -> Vec<&Node> {
        let mut nodes = Vec::new();
        let mut pending = vec![self];
        while let Some(node) = pending.pop() {
            nodes.push(node);
            pending.extend(node.inputs.iter().rev());
        }
        nodes
    }
}

impl Op {
    pub fn writes(&self) -> bool {
        matches!(self, Self::Write(_) | Self::WriteStep(_))
    }
}
