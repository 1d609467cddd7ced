//! The logical plan: what a statement reads, before join sides, keys and outputs are settled.

use super::columns::PlanColumns;
use super::terms::{self, ColumnSet, Renaming};
use crate::batch::ColumnId;
use crate::error::{Error, Result};
use crate::expr::Expr;
use crate::plan::node::{AggregateCall, Expansion, Scan, SortKey};
use crate::plan::window::Window;

/// The most tables and subqueries that are joined to each other.
pub const MAX_JOINED: usize = 128;

pub fn check_joined(count: usize) -> Result<()> {
    if count > MAX_JOINED {
        return Err(Error::invalid(format!(
            "too many tables: a join takes at most {MAX_JOINED} tables and subqueries"
        )));
    }
    Ok(())
}

#[derive(Debug, Clone)]
pub struct Relation {
    pub op: LogicalOp,
    pub inputs: Vec<Relation>,
    /// Estimated when the joins are ordered.
    pub rows: f64,
}

#[derive(Debug, Clone)]
pub enum LogicalOp {
    /// It always has a row id, which also tells it from other scans.
    Scan(Box<Scan>),
    Values {
        columns: Vec<ColumnId>,
        rows: Vec<Vec<Expr>>,
    },
    Filter(Vec<Expr>),
    /// Adds columns to those of its input.
    Compute(Vec<(ColumnId, Expr)>),
    Join {
        kind: LogicalJoin,
        on: Vec<Expr>,
        left_builds: bool,
    },
    /// A key that is a column of the input keeps its id.
    Aggregate {
        keys: Vec<(ColumnId, Expr)>,
        calls: Vec<(ColumnId, AggregateCall)>,
    },
    Expand(Expansion),
    Window(Window),
    Sort(Vec<SortKey>),
    Limit {
        skip: u64,
        fetch: Option<u64>,
    },
    /// `branches` has, for each input, the column that feeds each of `columns`.
    Union {
        columns: Vec<ColumnId>,
        branches: Vec<Vec<ColumnId>>,
    },
}

/// As `JoinKind`, where the side that is kept is the left.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogicalJoin {
    Inner,
    Left,
    Full,
    Semi,
    Anti,
    Mark(ColumnId),
    Single,
}

impl LogicalJoin {
    pub fn shows_right(self) -> bool {
        matches!(self, Self::Inner | Self::Left | Self::Full | Self::Single)
    }
}

/// Lists an operator's expressions, by shared or by mutable reference.
macro_rules! expressions {
    ($op:expr, $iter:ident, $of_call:ident) => {
        match $op {
            LogicalOp::Scan(scan) => scan.filter.$iter().collect(),
            LogicalOp::Values { rows, .. } => rows.$iter().flatten().collect(),
            LogicalOp::Filter(terms) | LogicalOp::Join { on: terms, .. } => terms.$iter().collect(),
            LogicalOp::Compute(computed) => computed.$iter().map(|(_, value)| value).collect(),
            LogicalOp::Aggregate { keys, calls } => {
                let arguments = calls.$iter().flat_map(|(_, call)| call.$of_call());
                keys.$iter().map(|(_, key)| key).chain(arguments).collect()
            }
            LogicalOp::Window(window) => window.calls.$iter().flat_map(|(_, call)| call.$of_call()).collect(),
            LogicalOp::Expand(_) | LogicalOp::Sort(_) | LogicalOp::Limit { .. } | LogicalOp::Union { .. } => Vec::new(),
        }
    };
}

impl LogicalOp {
    pub fn expressions(&self) -> Vec<&Expr> {
        expressions!(self, iter, expressions)
    }

    pub fn expressions_mut(&mut self) -> Vec<&mut Expr> {
        expressions!(self, iter_mut, expressions_mut)
    }

    /// The columns that it brings into being.
    pub fn defined(&self) -> Vec<ColumnId> {
        match self {
            Self::Scan(scan) => scan.columns.iter().map(|(_, id)| *id).chain(scan.row_id).collect(),
            Self::Values { columns, .. } | Self::Union { columns, .. } => columns.clone(),
            Self::Compute(computed) => computed.iter().map(|(id, _)| *id).collect(),
            Self::Join { kind: LogicalJoin::Mark(mark), .. } => vec![*mark],
            Self::Expand(expansion) => {
                expansion.copies.iter().map(|(id, _)| *id).chain([expansion.set_number]).collect()
            }
            Self::Window(window) => window.calls.iter().map(|(id, _)| *id).collect(),
            Self::Aggregate { keys, calls } => {
                keys.iter().map(|(id, _)| *id).chain(calls.iter().map(|(id, _)| *id)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The columns that it reads.
    pub fn read(&self) -> ColumnSet {
        match self {
            Self::Sort(keys) => keys.iter().map(|key| key.column).collect(),
            Self::Union { branches, .. } => branches.iter().flatten().copied().collect(),
            Self::Expand(expansion) => expansion.copies.iter().map(|(_, source)| *source).collect(),
            Self::Window(window) => {
                window.sort.iter().map(|key| key.column).chain(terms::columns_of(self.expressions())).collect()
            }
            _ => terms::columns_of(self.expressions()),
        }
    }

    /// Every id that it holds outside its expressions.
    fn ids_mut(&mut self) -> Vec<&mut ColumnId> {
        match self {
            Self::Scan(scan) => scan.columns.iter_mut().map(|(_, id)| id).chain(&mut scan.row_id).collect(),
            Self::Values { columns, .. } => columns.iter_mut().collect(),
            Self::Union { columns, branches } => columns.iter_mut().chain(branches.iter_mut().flatten()).collect(),
            Self::Compute(computed) => computed.iter_mut().map(|(id, _)| id).collect(),
            Self::Join { kind: LogicalJoin::Mark(mark), .. } => vec![mark],
            Self::Expand(Expansion { copies, set_number, .. }) => {
                copies.iter_mut().flat_map(|(id, source)| [id, source]).chain([set_number]).collect()
            }
            Self::Window(Window { sort, calls, .. }) => {
                sort.iter_mut().map(|key| &mut key.column).chain(calls.iter_mut().map(|(id, _)| id)).collect()
            }
            Self::Aggregate { keys, calls } => {
                keys.iter_mut().map(|(id, _)| id).chain(calls.iter_mut().map(|(id, _)| id)).collect()
            }
            Self::Sort(keys) => keys.iter_mut().map(|key| &mut key.column).collect(),
            _ => Vec::new(),
        }
    }

    pub fn is_volatile(&self) -> bool {
        self.expressions().into_iter().any(Expr::is_volatile)
    }
}

impl Relation {
    pub fn new(op: LogicalOp, inputs: Vec<Self>) -> Self {
        let rows = inputs.first().map_or(1.0, |input| input.rows);
        Self { op, inputs, rows }
    }

    /// One row with no columns.
    pub fn unit() -> Self {
        Self::new(LogicalOp::Values { columns: Vec::new(), rows: vec![Vec::new()] }, Vec::new())
    }

    pub fn is_unit(&self) -> bool {
        matches!(&self.op, LogicalOp::Values { columns, rows } if columns.is_empty() && rows.len() == 1)
    }

    /// An aggregate without keys, which has exactly one row.
    pub fn is_total(&self) -> bool {
        matches!(&self.op, LogicalOp::Aggregate { keys, .. } if keys.is_empty())
    }

    pub fn under(self, op: LogicalOp) -> Self {
        Self::new(op, vec![self])
    }

    pub fn into_input(mut self) -> Self {
        self.inputs.swap_remove(0)
    }

    pub fn filter(self, terms: Vec<Expr>) -> Self {
        if terms.is_empty() { self } else { self.under(LogicalOp::Filter(terms)) }
    }

    pub fn compute(mut self, computed: Vec<(ColumnId, Expr)>) -> Self {
        if computed.is_empty() {
            return self;
        }
        if let LogicalOp::Compute(earlier) = &mut self.op {
            let read = terms::columns_of(computed.iter().map(|(_, value)| value));
            if earlier.iter().all(|(id, _)| !read.contains(id)) {
                earlier.extend(computed);
                return self;
            }
        }
        self.under(LogicalOp::Compute(computed))
    }

    pub fn join(self, kind: LogicalJoin, right: Self, on: Vec<Expr>) -> Self {
        Self::new(LogicalOp::Join { kind, on, left_builds: false }, vec![self, right])
    }

    /// Computes each value that is not yet one of its columns, and makes the value read that column.
    pub fn materialize<'e>(
        &mut self,
        values: impl IntoIterator<Item = &'e mut Expr>,
        columns: &mut PlanColumns,
    ) -> Vec<ColumnId> {
        let own = self.columns();
        let (mut ids, mut computed) = (Vec::new(), Vec::<(ColumnId, Expr)>::new());
        for value in values {
            let stored = value.clone().stored();
            let same = computed.iter().find(|(_, other)| *other == stored && !stored.is_volatile());
            let known = stored.as_column().filter(|id| own.contains(id)).or(same.map(|(id, _)| *id));
            let id = known.unwrap_or_else(|| {
                let id = columns.add_for(&stored);
                computed.push((id, stored));
                id
            });
            *value = columns.read(id);
            ids.push(id);
        }
        *self = self.take().compute(computed);
        ids
    }

    /// As `materialize`, but the column of a quotient keeps the digits that are not printed, as in OceanBase.
    pub fn hold<'e>(
        &mut self,
        values: impl IntoIterator<Item = &'e mut Expr>,
        columns: &mut PlanColumns,
    ) -> Vec<ColumnId> {
        let values: Vec<_> = values.into_iter().collect();
        let mut unrounded: Vec<_> = values.iter().map(|value| (**value).clone().unrounded()).collect();
        let ids = self.materialize(&mut unrounded, columns);
        for (value, read) in values.into_iter().zip(unrounded) {
            *value = read.shown_with_scale(value.ty.scale());
        }
        ids
    }

    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::unit())
    }

    /// The inputs whose columns can be read above it.
    pub fn shown_inputs(&self) -> &[Self] {
        match &self.op {
            LogicalOp::Aggregate { .. } | LogicalOp::Union { .. } => &[],
            LogicalOp::Join { kind, .. } if !kind.shows_right() => &self.inputs[..1],
            _ => &self.inputs,
        }
    }

    /// The columns that can be read above it.
    pub fn columns(&self) -> ColumnSet {
        let (mut columns, mut pending) = (Vec::new(), vec![self]);
        while let Some(relation) = pending.pop() {
            columns.extend(relation.op.defined());
            pending.extend(relation.shown_inputs());
        }
        columns.into_iter().collect()
    }

    /// Its operator and all those below.
    pub fn operators(&self) -> Vec<&LogicalOp> {
        let (mut operators, mut pending) = (Vec::new(), vec![self]);
        while let Some(relation) = pending.pop() {
            operators.push(&relation.op);
            pending.extend(&relation.inputs);
        }
        operators
    }

    pub fn operators_mut(&mut self) -> Vec<&mut LogicalOp> {
        let (mut operators, mut pending) = (Vec::new(), vec![self]);
        while let Some(relation) = pending.pop() {
            operators.push(&mut relation.op);
            pending.extend(&mut relation.inputs);
        }
        operators
    }

    /// The columns read at any depth, those of enclosing queries among them.
    pub fn read(&self) -> ColumnSet {
        self.operators().into_iter().flat_map(LogicalOp::read).collect()
    }

    pub fn is_volatile(&self) -> bool {
        self.operators().into_iter().any(LogicalOp::is_volatile)
    }

    /// A copy with columns of its own.
    pub fn duplicate(&self, columns: &mut PlanColumns) -> Result<(Self, Renaming)> {
        let mut renaming = Renaming::new();
        for op in self.operators() {
            if matches!(op, LogicalOp::Scan(_) | LogicalOp::Values { .. }) {
                columns.count_read()?;
            }
            for id in op.defined() {
                renaming.entry(id).or_insert_with(|| columns.add_like(id));
            }
        }
        let mut copy = self.clone();
        for op in copy.operators_mut() {
            op.ids_mut().into_iter().for_each(|id| *id = *renaming.get(id).unwrap_or(id));
            op.expressions_mut().into_iter().for_each(|expr| terms::rename(expr, &renaming));
        }
        Ok((copy, renaming))
    }
}
