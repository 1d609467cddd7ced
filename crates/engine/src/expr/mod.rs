//! Typed scalar expressions: built from SQL, evaluated a batch at a time.
//!
//! `bind` reads the parser's tree and `typing` applies MySQL's conversions, so that `evaluate` only has to pick one of
//! the `kernels`, or a function of the `library`, for each node.

pub mod bind;
mod display;
mod evaluate;
pub(crate) mod kernels;
mod library;
mod typing;
mod variable;

use std::sync::Arc;

use super::batch::ColumnId;
use super::storage::Sequence;
use super::types::exact::Rounding;
use super::types::{ColumnType, SqlType, Value};
use kernels::interval::IntervalUnit;
use kernels::set::ValueSet;
use library::LibraryFunction;
use variable::Variable;

#[derive(Debug, Clone, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: SqlType,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ExprKind {
    Column(ColumnId),
    Literal(Value),
    Call(Function, Vec<Expr>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// `<=>`
    NullSafeEqual,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Function {
    /// `And` and `Or` take any number of arguments.
    And,
    Or,
    Not,
    /// Both sides have one Arrow type; a literal is converted to the other side's type where that is exact.
    Compare(Comparator),
    IsNull,
    IsTrue,
    /// The value, then the list.
    InList,
    /// What a long list of literals becomes. The value is the only argument.
    InSet(Arc<ValueSet>),
    /// The text, the pattern and any escape character.
    Like,
    /// Pairs of condition and result, then the ELSE result.
    Case,
    Coalesce,
    Greatest,
    Least,
    Add,
    Subtract,
    Multiply,
    Divide,
    IntegerDivide,
    Modulo,
    /// The number, then the digits to keep after the point.
    Round(Rounding),
    /// The date, then how many units to add.
    AddInterval(IntervalUnit),
    /// To the expression's own type.
    Cast,
    /// As `Cast`, but a number too large becomes the largest there is.
    Clip,
    /// Rounds away the hidden digits of a quotient. Further arithmetic reads the argument instead, so `1 / 3 * 3` is 1.
    Shown,
    /// A literal such as `0x41`: its text, then the number that it is wherever one is wanted.
    Hexadecimal,
    Store(Arc<StoredColumn>),
    Builtin(&'static LibraryFunction),
    /// Evaluates its first argument once; the second reads the outcome as `Shared`.
    Share,
    Shared,
    Random,
    NextValue(Arc<Sequence>),
    /// A user variable, as read by its own assignment. Any other read is a literal.
    Variable(Variable),
    Assign(Variable),
}

/// The column that a value is written to.
#[derive(Debug, PartialEq)]
pub struct StoredColumn {
    column: ColumnType,
    name: String,
    strict: bool,
}

impl Expr {
    pub fn column(id: ColumnId, ty: SqlType) -> Self {
        Self { kind: ExprKind::Column(id), ty }
    }

    pub fn literal(value: Value) -> Self {
        Self { ty: value.sql_type(), kind: ExprKind::Literal(value) }
    }

    pub fn null(ty: SqlType) -> Self {
        Self { kind: ExprKind::Literal(Value::Null), ty }
    }

    pub fn as_column(&self) -> Option<ColumnId> {
        if let ExprKind::Column(id) = self.kind { Some(id) } else { None }
    }

    pub fn as_literal(&self) -> Option<&Value> {
        if let ExprKind::Literal(value) = &self.kind { Some(value) } else { None }
    }

    /// The columns read, in order and each once.
    pub fn columns(&self) -> Vec<ColumnId> {
        let mut columns: Vec<ColumnId> = self.nodes().filter_map(Self::as_column).collect();
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    /// Replaces each column for which `replacement` has an expression of the same type.
    pub fn substitute(&self, replacement: &dyn Fn(ColumnId) -> Option<Expr>) -> Self {
        match &self.kind {
            ExprKind::Column(id) => replacement(*id).unwrap_or_else(|| self.clone()),
            ExprKind::Literal(_) => self.clone(),
            ExprKind::Call(function, arguments) => {
                let arguments = arguments.iter().map(|argument| argument.substitute(replacement)).collect();
                Self { kind: ExprKind::Call(function.clone(), arguments), ty: self.ty }
            }
        }
    }

    /// Whether two evaluations on one row may differ or have an effect, as for `RAND()` and `@v := ...`.
    pub fn is_volatile(&self) -> bool {
        self.calls(|function| {
            matches!(function, Function::Random | Function::NextValue(_) | Function::Variable(_) | Function::Assign(_))
        })
    }

    fn calls(&self, wanted: fn(&Function) -> bool) -> bool {
        matches!(&self.kind, ExprKind::Call(function, arguments)
            if wanted(function) || arguments.iter().any(|argument| argument.calls(wanted)))
    }

    /// This node and all below it.
    pub fn nodes(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            if let ExprKind::Call(_, arguments) = &node.kind {
                pending.extend(arguments);
            }
            Some(node)
        })
    }
}
