//! The type in which values are compared.

use std::sync::Arc;

use itertools::Itertools;

use super::super::kernels::set::ValueSet;
use super::super::{Comparator, Expr, Function};
use super::{common_type, result_type};
use crate::error::Result;
use crate::types::{SqlType, Value, calendar};

/// Past this many literals, one hash probe beats comparing with each.
const SHORT_LIST: usize = 16;

pub fn compare(comparison: Comparator, [left, right]: [Expr; 2]) -> Result<Expr> {
    let (left, right) = (left.unrounded().stored(), right.unrounded().stored());
    let right = adapt(right, left.ty)?;
    let left = adapt(left, right.ty)?;
    let ty = compared_as(left.ty, right.ty);
    Ok(Expr::node(Function::Compare(comparison), vec![left.clip(ty)?, right.clip(ty)?], SqlType::Bool))
}

pub fn in_list(value: Expr, list: Vec<Expr>) -> Result<Expr> {
    let value = value.unrounded().stored();
    let list: Vec<Expr> = list.into_iter().map(|item| adapt(item.unrounded().stored(), value.ty)).try_collect()?;
    let types = list.iter().map(|item| compared_as(value.ty, item.ty)).unique().collect_vec();
    let comparable = types.iter().all(|ty| ty.digits().is_some()) || types.iter().all(|ty| ty.is_temporal());
    if list.len() == 1 || !(types.len() == 1 || comparable) || list.iter().any(|item| item.as_literal().is_none()) {
        return value.share(|value| {
            let equalities = list.into_iter().map(|item| compare(Comparator::Equal, [value.clone(), item]));
            Expr::call(Function::Or, equalities.try_collect()?)
        });
    }
    let ty = types.into_iter().fold(SqlType::Null, common_type);
    let mut arguments: Vec<Expr> = [value].into_iter().chain(list).map(|operand| operand.clip(ty)).try_collect()?;
    if arguments.len() <= 1 + SHORT_LIST {
        return Ok(Expr::node(Function::InList, arguments, SqlType::Bool));
    }
    let set = ValueSet::new(arguments.drain(1..).map(|item| item.value()).try_collect()?);
    Ok(Expr::node(Function::InSet(Arc::new(set)), arguments, SqlType::Bool))
}

/// GREATEST or LEAST.
pub fn extreme(function: Function, mut arguments: Vec<Expr>) -> Result<Expr> {
    if arguments.iter().any(|argument| argument.ty.is_temporal()) {
        arguments = arguments.into_iter().map(Expr::into_temporal).try_collect()?;
    }
    let ty = result_type(&arguments.iter().collect_vec());
    let compared = match ty {
        SqlType::Text if arguments.iter().any(|argument| argument.ty.is_numeric()) => SqlType::Double,
        _ => ty,
    };
    Expr::node(function, arguments.into_iter().map(|argument| argument.cast(compared)).try_collect()?, compared)
        .cast(ty)
}

/// Gives a literal the type of what it is compared with, if that loses nothing, so that no row is converted.
fn adapt(operand: Expr, other: SqlType) -> Result<Expr> {
    let operand = if other.is_numeric() { operand.numeric_reading() } else { operand };
    let Some(value) = operand.as_literal() else { return Ok(operand) };
    let meant = match value {
        Value::Text(text) if other.digits().is_some() => Value::number(text),
        Value::Text(_) | Value::Int(_) if other.is_temporal() => {
            value.print(operand.ty).and_then(|text| calendar::parse(&text)).map(|moment| Value::DateTime(moment.micros))
        }
        _ => None,
    };
    let operand = meant.map_or(operand, Expr::literal);
    let is_kin = (operand.ty.digits().is_some() && other.digits().is_some())
        || (operand.ty.is_temporal() && other.is_temporal());
    if !is_kin {
        return Ok(operand);
    }
    let adapted = operand.clone().cast(other)?;
    let order = adapted.as_literal().zip(operand.as_literal()).and_then(|(after, before)| after.compare(before));
    Ok(if order.is_some_and(|order| order.is_eq()) { adapted } else { operand })
}

fn compared_as(left: SqlType, right: SqlType) -> SqlType {
    match (left, right) {
        (SqlType::Text, other) | (other, SqlType::Text) if other.is_temporal() => SqlType::DateTime { fraction: 6 },
        _ => match common_type(left, right) {
            SqlType::Text if left.is_numeric() || right.is_numeric() => SqlType::Double,
            ty => ty,
        },
    }
}
