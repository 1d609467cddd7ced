//! What the operators of GROUP BY hold.

use crate::batch::ColumnId;
use crate::expr::Expr;
use crate::types::{MAX_PRECISION, SqlType};

#[derive(Debug, Clone)]
pub struct Aggregate {
    pub keys: Vec<Expr>,
    pub calls: Vec<AggregateCall>,
    /// A first phase, which may emit a group more than once.
    pub partial: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct AggregateCall {
    pub function: AggregateFunction,
    /// `None` is `COUNT(*)`. Never `Bool`.
    pub argument: Option<Expr>,
    pub distinct: bool,
    /// Present just where the function is `Concat`.
    pub concatenation: Option<Concatenation>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AggregateFunction {
    Count,
    /// Adds up partial counts, as `Int`.
    CountSum,
    /// `Double` for doubles; for integers and decimals, `Decimal` of 38 digits and the argument's scale.
    Sum,
    Min,
    Max,
    /// Joins texts. It has no partial results, so all rows of a group must meet in one worker.
    Concat,
}

/// How GROUP_CONCAT or LISTAGG joins its values.
#[derive(Debug, Clone, PartialEq)]
pub struct Concatenation {
    /// Ends in the values themselves, so that the result does not depend on the order in which rows arrive.
    pub order: Vec<OrderKey>,
    pub separator: String,
    /// A longer result is cut.
    pub max_bytes: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub struct OrderKey {
    pub value: Expr,
    pub descending: bool,
    pub nulls_first: bool,
}

impl AggregateCall {
    pub fn new(function: AggregateFunction, argument: Option<Expr>, distinct: bool) -> Self {
        Self { function, argument, distinct, concatenation: None }
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let order = self.concatenation.iter().flat_map(|concatenation| &concatenation.order);
        self.argument.iter().chain(order.map(|key| &key.value))
    }

    pub fn expressions_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let order = self.concatenation.iter_mut().flat_map(|concatenation| &mut concatenation.order);
        self.argument.iter_mut().chain(order.map(|key| &mut key.value))
    }

    pub fn result_type(&self) -> SqlType {
        use AggregateFunction::{Concat, Max, Min, Sum};
        match (self.function, self.argument.as_ref().map(|argument| argument.ty)) {
            (Sum, Some(ty @ (SqlType::Int | SqlType::Decimal { .. }))) => SqlType::decimal(MAX_PRECISION, ty.scale()),
            (Sum | Min | Max | Concat, Some(ty)) => ty,
            _ => SqlType::Int,
        }
    }
}

impl AggregateFunction {
    /// The function that makes one result of several workers' results.
    pub fn combining(self) -> Self {
        if self == Self::Count { Self::CountSum } else { self }
    }
}

/// The grouping sets of ROLLUP, CUBE or GROUPING SETS.
#[derive(Debug, Clone)]
pub struct Expansion {
    /// Each new column, and the column of the input that it copies.
    pub copies: Vec<(ColumnId, ColumnId)>,
    /// For each set, whether it groups by each copy. Where it does not, the copy is NULL.
    pub sets: Vec<Vec<bool>>,
    /// A new `Int` column: the position of the row's set.
    pub set_number: ColumnId,
}
