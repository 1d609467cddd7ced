//! What the operator of window functions holds.

use super::node::{AggregateCall, AggregateFunction, SortKey};
use crate::batch::ColumnId;
use crate::expr::Expr;
use crate::types::SqlType;

/// Window functions that one sort serves.
#[derive(Debug, Clone)]
pub struct Window {
    pub sort: Vec<SortKey>,
    pub calls: Vec<(ColumnId, WindowCall)>,
    /// Every call is an aggregate of all rows, and the DFO's workers pool their results in place of their rows.
    pub pooled: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct WindowCall {
    pub function: WindowFunction,
    pub frame: WindowFrame,
    /// Rows that agree on this many leading keys of the sort are one partition.
    pub partition_keys: usize,
    /// Rows that agree on this many are peers: the ORDER BY does not tell them apart.
    pub peer_keys: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub enum WindowFunction {
    RowNumber,
    Rank,
    DenseRank,
    PercentRank,
    CumeDist,
    Ntile(usize),
    /// The value in the `nth` row of the frame, counted from 1. LAG and LEAD are this, over frames of their own.
    Pick {
        value: Expr,
        nth: usize,
        from_last: bool,
        skips_nulls: bool,
    },
    Aggregate(AggregateCall),
}

/// The rows of its partition that a row's result is made from, both ends included.
#[derive(Debug, Clone, PartialEq)]
pub struct WindowFrame {
    pub start: FrameEdge,
    pub end: FrameEdge,
}

#[derive(Debug, Clone, PartialEq)]
pub enum FrameEdge {
    /// The partition's own.
    Unbounded,
    /// This many rows after the current one; before it if negative.
    Rows(i64),
    /// That of the current row's peers.
    Peers,
    /// Where the ORDER BY's one `key` passes the current row's `limit`, which has the same type.
    Range { key: Expr, limit: Expr, descending: bool, nulls_first: bool, preceding: bool },
}

impl WindowFrame {
    pub const WHOLE: Self = Self { start: FrameEdge::Unbounded, end: FrameEdge::Unbounded };
}

impl Window {
    /// The columns whose equal values must meet in one worker.
    pub fn shared_partition(&self) -> impl Iterator<Item = ColumnId> {
        let count = self.calls.iter().map(|(_, call)| call.partition_keys).min().unwrap_or(0);
        self.sort[..count].iter().map(|key| key.column)
    }

    /// Whether a result depends on the order of rows that are peers.
    pub fn depends_on_ties(&self) -> bool {
        self.calls.iter().any(|(_, call)| {
            let counts_rows =
                [&call.frame.start, &call.frame.end].iter().any(|edge| matches!(edge, FrameEdge::Rows(_)));
            use WindowFunction::{Ntile, Pick, RowNumber};
            counts_rows || matches!(call.function, RowNumber | Ntile(_) | Pick { .. })
        })
    }

    pub fn can_be_pooled(&self) -> bool {
        let combines = |call: &WindowCall| {
            matches!(&call.function, WindowFunction::Aggregate(aggregate)
                if !aggregate.distinct && aggregate.function != AggregateFunction::Concat)
        };
        self.calls.iter().all(|(_, call)| call.peer_keys == 0 && call.frame == WindowFrame::WHOLE && combines(call))
    }
}

impl WindowFunction {
    pub fn result_type(&self) -> SqlType {
        match self {
            Self::RowNumber | Self::Rank | Self::DenseRank | Self::Ntile(_) => SqlType::Int,
            Self::PercentRank | Self::CumeDist => SqlType::Double,
            Self::Pick { value, .. } => value.ty,
            Self::Aggregate(call) => call.result_type(),
        }
    }
}

impl WindowCall {
    pub fn expressions(&self) -> Vec<&Expr> {
        let mut expressions = match &self.function {
            WindowFunction::Pick { value, .. } => vec![value],
            WindowFunction::Aggregate(call) => call.expressions().collect(),
            _ => Vec::new(),
        };
        for edge in [&self.frame.start, &self.frame.end] {
            if let FrameEdge::Range { key, limit, .. } = edge {
                expressions.extend([key, limit]);
            }
        }
        expressions
    }

    pub fn expressions_mut(&mut self) -> Vec<&mut Expr> {
        let mut expressions = match &mut self.function {
            WindowFunction::Pick { value, .. } => vec![value],
            WindowFunction::Aggregate(call) => call.expressions_mut().collect(),
            _ => Vec::new(),
        };
        for edge in [&mut self.frame.start, &mut self.frame.end] {
            if let FrameEdge::Range { key, limit, .. } = edge {
                expressions.extend([key, limit]);
            }
        }
        expressions
    }
}
