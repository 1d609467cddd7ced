//! Building conditions, and taking them apart.

use std::collections::{BTreeSet, HashMap};

use crate::batch::ColumnId;
use crate::error::Result;
use crate::expr::{Comparator, Expr, ExprKind, Function};
use crate::types::{ArrowLayout, Value};

pub type ColumnSet = BTreeSet<ColumnId>;

/// New ids for some columns.
pub type Renaming = HashMap<ColumnId, ColumnId>;

pub fn truth(value: bool) -> Expr {
    Expr::literal(Value::Bool(value))
}

pub fn integer(value: i64) -> Expr {
    Expr::literal(Value::Int(value))
}

pub fn null() -> Expr {
    Expr::literal(Value::Null)
}

pub fn all(terms: Vec<Expr>) -> Result<Expr> {
    connect(Function::And, terms, true)
}

pub fn any(terms: Vec<Expr>) -> Result<Expr> {
    connect(Function::Or, terms, false)
}

fn connect(function: Function, mut terms: Vec<Expr>, when_empty: bool) -> Result<Expr> {
    if terms.len() > 1 { Expr::call(function, terms) } else { Ok(terms.pop().unwrap_or_else(|| truth(when_empty))) }
}

/// `None` when there is nothing to test.
pub fn condition(terms: Vec<Expr>) -> Result<Option<Expr>> {
    if terms.is_empty() { Ok(None) } else { all(terms).map(Some) }
}

pub fn not(term: Expr) -> Result<Expr> {
    Expr::call(Function::Not, vec![term])
}

/// True where the term is false or NULL.
pub fn not_true(term: Expr) -> Result<Expr> {
    not(Expr::call(Function::IsTrue, vec![term])?)
}

pub fn is_null(value: Expr) -> Result<Expr> {
    Expr::call(Function::IsNull, vec![value])
}

pub fn compare(left: Expr, comparison: Comparator, right: Expr) -> Result<Expr> {
    Expr::call(Function::Compare(comparison), vec![left, right])
}

/// NULL where the condition is not true.
pub fn only_when(condition: Expr, value: Expr) -> Result<Expr> {
    Expr::call(Function::Case, vec![condition, value, null()])
}

/// The terms that must all be true for the condition to be.
pub fn conjuncts(condition: Expr) -> Vec<Expr> {
    match condition.kind {
        ExprKind::Call(Function::And, terms) => terms.into_iter().flat_map(conjuncts).collect(),
        ExprKind::Literal(Value::Bool(true)) => Vec::new(),
        _ => vec![condition],
    }
}

pub fn disjuncts(condition: &Expr) -> Vec<&Expr> {
    match &condition.kind {
        ExprKind::Call(Function::Or, terms) => terms.iter().flat_map(disjuncts).collect(),
        _ => vec![condition],
    }
}

pub fn columns_of<'e>(expressions: impl IntoIterator<Item = &'e Expr>) -> ColumnSet {
    expressions.into_iter().flat_map(Expr::columns).collect()
}

pub fn reads_any(expr: &Expr, columns: &ColumnSet) -> bool {
    expr.columns().iter().any(|column| columns.contains(column))
}

pub fn reads_only(expr: &Expr, columns: &ColumnSet) -> bool {
    expr.columns().iter().all(|column| columns.contains(column))
}

pub fn size(expr: &Expr) -> usize {
    1 + if let ExprKind::Call(_, arguments) = &expr.kind { arguments.iter().map(size).sum() } else { 0 }
}

/// Replaces the largest parts of an expression for which `replacement` has another.
pub fn replace(expr: &mut Expr, replacement: &impl Fn(&Expr) -> Option<Expr>) {
    if let Some(replaced) = replacement(expr) {
        *expr = replaced;
    } else if let ExprKind::Call(_, arguments) = &mut expr.kind {
        arguments.iter_mut().for_each(|argument| replace(argument, replacement));
    }
}

pub fn rename(expr: &mut Expr, renaming: &Renaming) {
    replace(expr, &|part| Some(Expr::column(*renaming.get(&part.as_column()?)?, part.ty)));
}

/// Puts the definitions of computed columns in the place of those columns.
pub fn inline(expr: &Expr, computed: &[(ColumnId, Expr)]) -> Expr {
    expr.substitute(&|column| computed.iter().find(|(id, _)| *id == column).map(|(_, value)| value.clone()))
}

/// Puts computed columns in the place of their definitions.
pub fn outline(expr: &mut Expr, computed: &[(ColumnId, Expr)]) {
    replace(expr, &|part| {
        let (id, _) = computed.iter().find(|(_, value)| value == part)?;
        (!matches!(part.kind, ExprKind::Literal(_))).then(|| Expr::column(*id, part.ty))
    });
}

/// `=` or `<=>`, as a hash table can test it.
pub struct Equality<'e> {
    pub left: &'e Expr,
    pub right: &'e Expr,
    pub nulls_match: bool,
}

impl<'e> Equality<'e> {
    pub fn of(term: &'e Expr) -> Option<Self> {
        let ExprKind::Call(Function::Compare(comparison), sides) = &term.kind else { return None };
        let nulls_match = *comparison == Comparator::NullSafeEqual;
        let hashable = (nulls_match || *comparison == Comparator::Equal) && !term.is_volatile();
        hashable.then(|| Self { left: &sides[0], right: &sides[1], nulls_match })
    }

    /// The term, turned so that its left side reads only `columns` and its right side reads none of them.
    pub fn across(term: &'e Expr, columns: &ColumnSet) -> Option<Self> {
        let Self { left, right, nulls_match } = Self::of(term)?;
        [(left, right), (right, left)]
            .into_iter()
            .find(|(inside, outside)| {
                reads_any(inside, columns) && reads_only(inside, columns) && !reads_any(outside, columns)
            })
            .map(|(left, right)| Self { left, right, nulls_match })
    }
}

/// The columns of a term `a = b`.
pub fn equal_columns(term: &Expr) -> Option<(ColumnId, ColumnId)> {
    let equality = Equality::of(term).filter(|equality| !equality.nulls_match)?;
    equality.left.as_column().zip(equality.right.as_column())
}

/// A term that compares a column with a constant, turned so that the column is on the left.
pub fn column_against_constant(term: &Expr) -> Option<(ColumnId, Comparator, &Value)> {
    let ExprKind::Call(Function::Compare(comparison), sides) = &term.kind else { return None };
    match (&sides[0].kind, &sides[1].kind) {
        (ExprKind::Column(column), ExprKind::Literal(value)) => Some((*column, *comparison, value)),
        (ExprKind::Literal(value), ExprKind::Column(column)) => Some((*column, mirrored(*comparison), value)),
        _ => None,
    }
}

/// The comparison with its sides exchanged.
pub fn mirrored(comparison: Comparator) -> Comparator {
    match comparison {
        Comparator::Less => Comparator::Greater,
        Comparator::LessOrEqual => Comparator::GreaterOrEqual,
        Comparator::Greater => Comparator::Less,
        Comparator::GreaterOrEqual => Comparator::LessOrEqual,
        symmetric => symmetric,
    }
}

/// The column that a term holds to a list of constants, and that list.
pub fn allowed_values(term: &Expr) -> Option<(ColumnId, Vec<Value>)> {
    match &term.kind {
        ExprKind::Call(Function::InList, arguments) => {
            let (tested, list) = arguments.split_first()?;
            let constant = |item: &Expr| match &item.kind {
                ExprKind::Literal(value) if item.ty.arrow() == tested.ty.arrow() => Some(value.clone()),
                _ => None,
            };
            Some((tested.as_column()?, list.iter().map(constant).collect::<Option<_>>()?))
        }
        ExprKind::Call(Function::InSet(set), tested) => Some((tested[0].as_column()?, set.values().to_vec())),
        ExprKind::Call(Function::Or, branches) => {
            let lists = branches.iter().map(allowed_values).collect::<Option<Vec<_>>>()?;
            let column = lists.first()?.0;
            let one_column = lists.iter().all(|(other, _)| *other == column);
            one_column.then(|| (column, lists.into_iter().flat_map(|(_, values)| values).collect()))
        }
        _ => match column_against_constant(term)? {
            (column, Comparator::Equal, value) => Some((column, vec![value.clone()])),
            _ => None,
        },
    }
}

/// Whether the function evaluates all its arguments, and is NULL when any of them is.
pub fn is_arithmetic(function: &Function) -> bool {
    use Function::{Add, Cast, Clip, Divide, IntegerDivide, Modulo, Multiply, Shown, Subtract};
    matches!(function, Add | Subtract | Multiply | Divide | IntegerDivide | Modulo | Cast | Clip | Shown)
}

/// Whether the value is sure to be NULL when all of `columns` are.
pub fn follows_null(value: &Expr, columns: &ColumnSet) -> bool {
    use Function::{AddInterval, Compare, InList, InSet, Like, Not, Round};
    match &value.kind {
        ExprKind::Column(column) => columns.contains(column),
        ExprKind::Call(Compare(Comparator::NullSafeEqual), _) => false,
        ExprKind::Call(InList | InSet(_) | Like | Not | Round(_) | AddInterval(_), arguments) => {
            follows_null(&arguments[0], columns)
        }
        ExprKind::Call(function, arguments) if matches!(function, Compare(_)) || is_arithmetic(function) => {
            arguments.iter().any(|argument| follows_null(argument, columns))
        }
        _ => false,
    }
}

/// Whether the term cannot be true when all of `columns` are NULL.
pub fn rejects_null(term: &Expr, columns: &ColumnSet) -> bool {
    match &term.kind {
        ExprKind::Call(Function::And, terms) => terms.iter().any(|term| rejects_null(term, columns)),
        ExprKind::Call(Function::Or, terms) => terms.iter().all(|term| rejects_null(term, columns)),
        ExprKind::Call(Function::Not, negated) => match &negated[0].kind {
            ExprKind::Call(Function::IsNull, tested) => follows_null(&tested[0], columns),
            _ => follows_null(term, columns),
        },
        _ => follows_null(term, columns),
    }
}
