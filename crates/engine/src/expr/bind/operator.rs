//! Operators, and comparisons of rows.

use itertools::Itertools;
use sqlparser::ast::{self, BinaryOperator as Op, UnaryOperator};

use super::super::{Comparator, Expr, Function};
use super::{ExprBinder, compare, minus, negate};
use crate::error::{Error, Result};
use crate::types::{SqlType, Value};

/// A row's values are copied into several comparisons, so their size is bounded.
const MAX_ROW_NODES: usize = 200;

pub fn comparison(operator: &Op) -> Option<Comparator> {
    Some(match operator {
        Op::Eq => Comparator::Equal,
        Op::NotEq => Comparator::NotEqual,
        Op::Lt => Comparator::Less,
        Op::LtEq => Comparator::LessOrEqual,
        Op::Gt => Comparator::Greater,
        Op::GtEq => Comparator::GreaterOrEqual,
        Op::Spaceship => Comparator::NullSafeEqual,
        _ => return None,
    })
}

fn pipes_for_or() -> Error {
    Error::invalid("|| joins strings here, as in Oracle mode; write OR between conditions")
}

/// Refuses `a = 'x' || b = 'y'`. MySQL reads that as OR, but it was parsed as `(a = ('x' || b)) = 'y'`.
pub fn check_pipes(expr: &ast::Expr) -> Result<()> {
    use ast::Expr as E;
    let tested = match expr {
        E::BinaryOp { left, op, .. } if comparison(op).is_some() => left,
        E::IsNull(tested) | E::IsNotNull(tested) => tested,
        E::In { expr, .. } | E::Between { expr, .. } | E::Like { expr, .. } | E::RLike { expr, .. } => expr,
        _ => return Ok(()),
    };
    let is_pipes = |expr: &E| matches!(expr, E::BinaryOp { op: Op::StringConcat, .. });
    let ends_in_pipes = match &**tested {
        E::BinaryOp { op, right, .. } => comparison(op).is_some() && is_pipes(right),
        E::Like { pattern: last, .. } | E::Between { high: last, .. } => is_pipes(last),
        _ => false,
    };
    if ends_in_pipes { Err(pipes_for_or()) } else { Ok(()) }
}

impl ExprBinder<'_> {
    pub(super) fn unary(&mut self, operator: &UnaryOperator, operand: &ast::Expr) -> Result<Expr> {
        let operand = self.bind(operand)?;
        match operator {
            UnaryOperator::Plus => Ok(operand),
            UnaryOperator::Minus => match operand.as_literal() {
                // Typed afresh: the least BIGINT is written as the negative of a number that is none.
                Some(Value::Decimal { units, scale: 0 }) if -units == i128::from(i64::MIN) => {
                    Ok(super::integer(i64::MIN))
                }
                _ => minus(operand),
            },
            UnaryOperator::Not | UnaryOperator::BangNot => negate(operand, true),
            UnaryOperator::BitwiseNot => Expr::library("$BITNOT", vec![operand]),
            _ => Err(Error::unsupported(format!("the operator {operator}"))),
        }
    }

    pub(super) fn binary(&mut self, left: &ast::Expr, operator: &Op, right: &ast::Expr) -> Result<Expr> {
        if let Some(comparison) = comparison(operator) {
            return self.compare(comparison, left, right);
        }
        let mut library = |name| Expr::library(name, self.bind_all([left, right])?);
        match operator {
            Op::BitwiseAnd => library("BITAND"),
            Op::BitwiseOr => library("$BITOR"),
            Op::BitwiseXor => library("$BITXOR"),
            Op::PGBitwiseShiftLeft => library("$SHIFT_LEFT"),
            Op::PGBitwiseShiftRight => library("$SHIFT_RIGHT"),
            Op::Regexp => library("REGEXP_LIKE"),
            Op::And => self.apply(Function::And, [left, right]),
            Op::Or => self.apply(Function::Or, [left, right]),
            Op::Xor => compare(
                Comparator::NotEqual,
                self.bind(left)?.cast(SqlType::Bool)?,
                self.bind(right)?.cast(SqlType::Bool)?,
            ),
            Op::Plus | Op::Minus => self.sum(left, *operator == Op::Minus, right),
            Op::Multiply => self.apply(Function::Multiply, [left, right]),
            Op::Divide => self.apply(Function::Divide, [left, right]),
            Op::MyIntegerDivide => self.apply(Function::IntegerDivide, [left, right]),
            Op::Modulo => self.apply(Function::Modulo, [left, right]),
            Op::StringConcat => {
                let parts = self.bind_all([left, right])?;
                let is_text = parts.iter().any(|part| part.ty == SqlType::Text)
                    && parts.iter().all(|part| part.ty != SqlType::Bool);
                if is_text { Expr::library("CONCAT", parts) } else { Err(pipes_for_or()) }
            }
            Op::Assignment => self.assign(left, right),
            _ => Err(Error::unsupported(format!("the operator {operator}"))),
        }
    }

    pub(super) fn between(&mut self, value: &ast::Expr, low: &ast::Expr, high: &ast::Expr) -> Result<Expr> {
        let (value, low, high) = (self.bind(value)?, self.bind(low)?, self.bind(high)?);
        value.share(|value| {
            let above = compare(Comparator::GreaterOrEqual, value.clone(), low)?;
            Expr::call(Function::And, vec![above, compare(Comparator::LessOrEqual, value, high)?])
        })
    }

    pub(super) fn compare(&mut self, comparison: Comparator, left: &ast::Expr, right: &ast::Expr) -> Result<Expr> {
        compare_rows(comparison, self.row(left)?, self.row(right)?)
    }

    pub(super) fn in_list(&mut self, value: &ast::Expr, list: &[ast::Expr]) -> Result<Expr> {
        let mut row = self.row(value)?;
        if row.len() == 1 && !list.is_empty() {
            row.extend(self.bind_all(list)?);
            return Expr::call(Function::InList, row);
        }
        let equalities = list.iter().map(|item| compare_rows(Comparator::Equal, row.clone(), self.row(item)?));
        Expr::call(Function::Or, equalities.try_collect()?)
    }

    /// The values of `(a, b)` or `ROW(a, b)`; anything else is a row of one.
    fn row(&mut self, expr: &ast::Expr) -> Result<Vec<Expr>> {
        let values = match expr {
            ast::Expr::Tuple(values) if !values.is_empty() => self.bind_all(values)?,
            ast::Expr::Function(call) if call.name.to_string().eq_ignore_ascii_case("ROW") => {
                self.bind_all(super::function::arguments(call)?)?
            }
            _ => return Ok(vec![self.bind(expr)?]),
        };
        if values.iter().any(Expr::is_volatile) {
            return Err(Error::unsupported("RAND or an assignment in a row of values"));
        }
        if values.is_empty() || values.iter().flat_map(Expr::nodes).nth(MAX_ROW_NODES).is_some() {
            return Err(Error::invalid(format!("a row of values needs 1 to {MAX_ROW_NODES} terms")));
        }
        Ok(values)
    }
}

fn compare_rows(comparison: Comparator, left: Vec<Expr>, right: Vec<Expr>) -> Result<Expr> {
    if left.len() != right.len() {
        return Err(Error::invalid(format!("a row of {} is compared with a row of {}", left.len(), right.len())));
    }
    let mut pairs = left.into_iter().zip(right);
    let strictly = match comparison {
        Comparator::Less | Comparator::LessOrEqual => Comparator::Less,
        Comparator::Greater | Comparator::GreaterOrEqual => Comparator::Greater,
        _ => {
            let function = if comparison == Comparator::NotEqual { Function::Or } else { Function::And };
            return Expr::call(function, pairs.map(|(left, right)| compare(comparison, left, right)).try_collect()?);
        }
    };
    let (left, right) = pairs.next_back().ok_or_else(|| Error::Internal("an empty row".into()))?;
    pairs.try_rfold(compare(comparison, left, right)?, |later, (left, right)| {
        let tied = Expr::call(Function::And, vec![compare(Comparator::Equal, left.clone(), right.clone())?, later])?;
        Expr::call(Function::Or, vec![compare(strictly, left, right)?, tied])
    })
}
