//! The frame of a window: ROWS or RANGE.

use sqlparser::ast::{self, BinaryOperator, Spanned, WindowFrameBound, WindowFrameUnits, WindowSpec};

use super::Binder;
use crate::error::{Error, Result};
use crate::expr::Expr;
use crate::expr::bind::constant;
use crate::plan::node::OrderKey;
use crate::plan::window::{FrameEdge, WindowFrame};
use crate::types::{SqlType, Value};
use pxtune_sql::Copied;

impl Binder<'_> {
    /// `order` is the window's ORDER BY, bound.
    pub(super) fn window_frame(&mut self, spec: &WindowSpec, order: &[OrderKey]) -> Result<WindowFrame> {
        let mut frame = match &spec.window_frame {
            None => WindowFrame { start: FrameEdge::Unbounded, end: FrameEdge::Peers },
            Some(ast::WindowFrame { units, start_bound: start, end_bound }) => {
                let end = end_bound.as_ref().unwrap_or(&WindowFrameBound::CurrentRow);
                let is_open_wrongly = matches!(start, WindowFrameBound::Following(None))
                    || matches!(end, WindowFrameBound::Preceding(None));
                if is_open_wrongly || side(start) > side(end) {
                    return Err(Error::invalid(format!("a frame cannot run from {start} to {end}")));
                }
                WindowFrame { start: self.edge(*units, start, spec, order)?, end: self.edge(*units, end, spec, order)? }
            }
        };
        // Without an ORDER BY, all rows of a partition are peers.
        for edge in [&mut frame.start, &mut frame.end] {
            if order.is_empty() && *edge == FrameEdge::Peers {
                *edge = FrameEdge::Unbounded;
            }
        }
        Ok(frame)
    }

    fn edge(
        &mut self,
        units: WindowFrameUnits,
        bound: &WindowFrameBound,
        spec: &WindowSpec,
        order: &[OrderKey],
    ) -> Result<FrameEdge> {
        use WindowFrameBound::{CurrentRow, Following, Preceding};
        Ok(match (units, bound) {
            (WindowFrameUnits::Groups, _) => return Err(Error::unsupported("a frame of GROUPS")),
            (_, Preceding(None) | Following(None)) => FrameEdge::Unbounded,
            (WindowFrameUnits::Rows, CurrentRow) => FrameEdge::Rows(0),
            (WindowFrameUnits::Range, CurrentRow) => FrameEdge::Peers,
            (WindowFrameUnits::Rows, Preceding(Some(rows)) | Following(Some(rows))) => {
                FrameEdge::Rows(i64::try_from(self.row_count(rows)?).unwrap_or(i64::MAX) * side(bound))
            }
            (WindowFrameUnits::Range, Preceding(Some(distance)) | Following(Some(distance))) => {
                self.range_edge(distance, side(bound) < 0, spec, order).map_err(|error| error.at(distance.span()))?
            }
        })
    }

    fn range_edge(
        &mut self,
        distance: &ast::Expr,
        preceding: bool,
        spec: &WindowSpec,
        order: &[OrderKey],
    ) -> Result<FrameEdge> {
        let (key, written) = match (order, &spec.order_by[..]) {
            ([key], [written]) if key.value.ty != SqlType::Text && !key.value.is_volatile() => (key, &written.expr),
            _ => return Err(Error::invalid("RANGE with a distance needs an ORDER BY of one number or date")),
        };
        let (amount, is_interval) = match distance {
            ast::Expr::Interval(interval) => (&*interval.value, true),
            number => (number, false),
        };
        let amount = constant(amount, self.environment)?;
        let amount = amount.as_text().and_then(Value::number).unwrap_or(amount);
        if amount.as_f64().is_none_or(|amount| amount < 0.0) || (is_interval && !key.value.ty.is_temporal()) {
            return Err(Error::invalid(format!(
                "{distance} is not a distance of 0 or more between values of {written}"
            )));
        }
        let op = if preceding == key.descending { BinaryOperator::Plus } else { BinaryOperator::Minus };
        let moved = ast::Expr::BinaryOp { left: Box::new(written.copied()), op, right: Box::new(distance.copied()) };
        let is_zero = amount.as_f64() == Some(0.0);
        let limit = if is_zero { key.value.clone() } else { self.expr(&moved)?.unrounded() };
        let ty = Expr::common_type(key.value.ty, limit.ty)?;
        let OrderKey { value, descending, nulls_first } = key.clone();
        Ok(FrameEdge::Range { key: value.cast(ty)?, limit: limit.cast(ty)?, descending, nulls_first, preceding })
    }
}

/// -1 before the current row, 0 at it and 1 after it.
fn side(bound: &WindowFrameBound) -> i64 {
    match bound {
        WindowFrameBound::Preceding(_) => -1,
        WindowFrameBound::CurrentRow => 0,
        WindowFrameBound::Following(_) => 1,
    }
}
