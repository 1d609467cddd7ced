//! The result types of arithmetic, and the hidden digits of quotients.

use super::super::{Expr, ExprKind, Function};
use crate::error::Result;
use crate::types::exact::Rounding;
use crate::types::{MAX_PRECISION, SqlType, Value};

/// MySQL's `div_precision_increment`.
const DIVISION_DIGITS: u8 = 4;
/// MySQL works out a quotient in groups of this many digits, and keeps all that it worked out.
const DIGIT_GROUP: u8 = 9;
/// Hidden digits past this would leave too few of the 38 before the point.
const MAX_HIDDEN_SCALE: u8 = 18;
const MAX_SCALE: u8 = 30;

impl Expr {
    pub fn has_hidden_digits(&self) -> bool {
        matches!(self.kind, ExprKind::Call(Function::Shown, _))
    }

    /// With the digits that a quotient has beyond those it prints.
    pub fn unrounded(self) -> Self {
        match self.kind {
            ExprKind::Call(Function::Shown, mut arguments) => arguments.remove(0),
            _ => self,
        }
    }

    /// A decimal that prints `scale` digits after the point, and keeps the rest for further arithmetic.
    pub fn shown_with_scale(self, scale: u8) -> Self {
        let mut unrounded = self.unrounded();
        let SqlType::Decimal { precision, scale: hidden } = unrounded.ty else { return unrounded };
        if hidden <= scale {
            return unrounded;
        }
        let kept = hidden.min(MAX_HIDDEN_SCALE.max(scale + 2));
        // One more digit before the point, for the carry of rounding.
        let whole = if precision == MAX_PRECISION { MAX_PRECISION } else { precision - hidden + 1 };
        // These two kernels produce whatever scale they are asked for.
        if kept < hidden && matches!(unrounded.kind, ExprKind::Call(Function::Multiply | Function::Divide, _)) {
            unrounded.ty = SqlType::decimal(whole + kept, kept);
        }
        let ty = SqlType::decimal(whole + scale, scale);
        let before = unrounded.as_literal().cloned();
        let shown = Self { kind: ExprKind::Call(Function::Shown, vec![unrounded]), ty };
        match before.map(|before| (shown.value(), before)) {
            Some((Ok(after), before)) if after == Value::Null || after.compare(&before).is_some_and(|o| o.is_eq()) => {
                Self { kind: ExprKind::Literal(after), ty }
            }
            _ => shown,
        }
    }

    /// As an operand of arithmetic: text is a double, and a date is its digits.
    pub(in super::super) fn into_number(self) -> Result<Self> {
        match self.ty {
            SqlType::Null | SqlType::Bool | SqlType::Date | SqlType::DateTime { fraction: 0 } => {
                self.cast(SqlType::Int)
            }
            SqlType::DateTime { fraction } => self.cast(SqlType::decimal(14 + fraction, fraction)),
            SqlType::Text => match self.numeric_reading() {
                text if text.ty == SqlType::Text => text.cast(SqlType::Double),
                number => Ok(number),
            },
            _ => Ok(self),
        }
    }

    /// At the scale and width of `ty`. The declared precision is left alone, since kernels do not read it.
    fn aligned(self, ty: SqlType) -> Result<Self> {
        if self.ty.scale() == ty.scale() && self.ty.is_wide() == ty.is_wide() { Ok(self) } else { self.cast(ty) }
    }

    /// A literal in as few digits as it needs, so that it takes 64 bits if it can.
    fn narrowed(self) -> Result<Self> {
        match self.digits() {
            Some((precision, scale)) if self.ty.is_wide() => self.cast(SqlType::decimal(precision, scale)),
            _ => Ok(self),
        }
    }
}

pub fn binary(function: Function, [left, right]: [Expr; 2]) -> Result<Expr> {
    let (left, right) = (left.into_number()?, right.into_number()?);
    if function == Function::IntegerDivide {
        let exact = |operand: Expr| match operand.ty {
            SqlType::Double => operand.cast(SqlType::decimal(MAX_PRECISION, MAX_HIDDEN_SCALE)),
            _ => Ok(operand.unrounded()),
        };
        return Ok(Expr::node(function, vec![exact(left)?, exact(right)?], SqlType::Int));
    }
    let (Some((left_digits, left_scale)), Some((right_digits, right_scale))) = (left.digits(), right.digits()) else {
        return Ok(Expr::node(
            function,
            vec![left.cast(SqlType::Double)?, right.cast(SqlType::Double)?],
            SqlType::Double,
        ));
    };
    let (left_whole, right_whole) = (left_digits - left_scale, right_digits - right_scale);
    let scale = left_scale.max(right_scale);
    match function {
        Function::Divide => {
            let shown = (left_scale + DIVISION_DIGITS).min(MAX_SCALE);
            let groups = |scale: u8| scale.next_multiple_of(DIGIT_GROUP);
            let hidden =
                (groups(left_scale) + groups(right_scale)).max(groups(left_scale + right_scale + DIVISION_DIGITS));
            let hidden = hidden.min(MAX_HIDDEN_SCALE.max(shown + 2));
            let ty = SqlType::decimal(left_whole + right_scale + hidden, hidden);
            Ok(Expr::node(function, vec![left, right], ty).shown_with_scale(shown))
        }
        _ if (left.ty, right.ty) == (SqlType::Int, SqlType::Int) => {
            Ok(Expr::node(function, vec![left, right], SqlType::Int))
        }
        Function::Multiply => {
            let scale = (left_scale + right_scale).min(MAX_SCALE);
            let ty =
                SqlType::decimal(left_whole + right_whole + scale + u8::from(scale < left_scale + right_scale), scale);
            Ok(Expr::node(function, vec![left.narrowed()?, right.narrowed()?], ty))
        }
        _ => {
            let carry = u8::from(function != Function::Modulo);
            let ty = SqlType::decimal(left_whole.max(right_whole) + carry + scale, scale);
            Ok(Expr::node(function, vec![left.aligned(ty)?, right.aligned(ty)?], ty))
        }
    }
}

pub fn round(rounding: Rounding, [number, digits]: [Expr; 2]) -> Result<Expr> {
    let (number, digits) = (number.into_number()?, digits.into_integer()?);
    let ty = match number.ty {
        SqlType::Decimal { precision, scale } => {
            let kept = match digits.as_literal() {
                Some(Value::Int(digits)) if rounding == Rounding::TowardZero => {
                    (*digits).clamp(0, MAX_SCALE.into()) as u8
                }
                Some(Value::Int(digits)) => (*digits).clamp(0, scale.into()) as u8,
                _ => scale,
            };
            let is_integer = matches!(rounding, Rounding::Floor | Rounding::Ceiling) && precision - scale < 18;
            if is_integer { SqlType::Int } else { SqlType::decimal(precision - scale + 1 + kept, kept) }
        }
        ty => ty,
    };
    Ok(Expr::node(Function::Round(rounding), vec![number, digits], ty))
}
