//! The choices on a shape's card, each with its price.

use pxtune_advisor::record::{GoalName, Run, ShapeAdvice};

use crate::report::words;

pub struct CardRow {
    pub label: &'static str,
    pub dop: u32,
    /// Its time and its workers.
    pub price: [String; 2],
    pub is_advised: bool,
}

pub fn rows(run: &Run, shape: &ShapeAdvice) -> Vec<CardRow> {
    let Some((fastest, balanced)) = shape.fastest_dop.zip(shape.balanced_dop) else { return without_prices(shape) };
    let row = |label, dop, price, goal| CardRow { label, dop, price, is_advised: Some(run.goal) == goal };
    let in_time = || row("In time", shape.dop, words::price(shape.price), Some(GoalName::Deadline));
    let others = [
        row("Fastest", fastest, Default::default(), Some(GoalName::Fastest)),
        row("Balanced", balanced, words::price(shape.balanced_price), Some(GoalName::Balanced)),
        row("Rule", shape.rule_dop, words::price(shape.rule_price), None),
    ];
    (run.goal == GoalName::Deadline).then(in_time).into_iter().chain(others).collect()
}

/// For a run that was saved with each DOP's worst loss alone.
fn without_prices(shape: &ShapeAdvice) -> Vec<CardRow> {
    let row = |label, dop, loss, is_advised| CardRow {
        label,
        dop,
        price: [words::worst_loss(loss), words::UNKNOWN.into()],
        is_advised,
    };
    vec![
        row("Fastest", shape.dop, Some(shape.worst_loss), true),
        row("Rule", shape.rule_dop, shape.rule_worst_loss, false),
    ]
}
