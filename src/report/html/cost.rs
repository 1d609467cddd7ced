//! Time against cost: what each DOP saves, and how many worker-seconds it takes.

use askama::Template;
use itertools::Itertools;
use pxtune_advisor::record::{Point, Run, Statement};

use super::axis::{Axis, Unit, is_drawable};
use super::chart::{BOTTOM, DIGIT_WIDTH, LEFT, RIGHT, SIZE, TOP};
use crate::report::words;

const LINE_HEIGHT: i32 = 30;
/// From a dot's centre to its label.
const GAP: i32 = 14;

#[derive(Template)]
#[template(path = "cost.html")]
pub struct CostChart {
    basis: &'static str,
    /// Each with its place on the axis.
    time_ticks: Vec<(i32, String)>,
    cost_ticks: Vec<(i32, String)>,
    /// In rising order of DOP.
    spots: Vec<Spot>,
    labels: Vec<Label>,
}

struct Spot {
    dop: u32,
    x: i32,
    y: i32,
    is_advised: bool,
    /// The choice of the goal that was not asked for.
    is_other_choice: bool,
}

struct Label {
    text: String,
    left: i32,
    baseline: i32,
    is_choice: bool,
}

impl Label {
    fn right(&self) -> i32 {
        self.left + DIGIT_WIDTH * self.text.len() as i32
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.left < other.right() && other.left < self.right() && (self.baseline - other.baseline).abs() < LINE_HEIGHT
    }

    fn is_in_frame(&self) -> bool {
        self.left >= LEFT && self.right() <= SIZE.0 as i32 && (LINE_HEIGHT..BOTTOM).contains(&self.baseline)
    }
}

/// `None` with fewer than two DOPs.
pub fn chart(run: &Run, statement: &Statement) -> Option<CostChart> {
    let cost = |point: &Point| point.seconds * f64::from(point.workers.max(1));
    let points =
        statement.points.iter().filter(|point| is_drawable(point.seconds) && is_drawable(cost(point))).collect_vec();
    let advice = statement.advice.as_ref().filter(|_| points.len() > 1)?;
    let other = words::other_choice(run.goal, advice);
    let across = Axis::of(Unit::Seconds, points.iter().map(|point| cost(point)));
    let up = Axis::of(Unit::Seconds, points.iter().map(|point| point.seconds));
    let x = |cost: f64| across.between(cost, LEFT, RIGHT - 30);
    let y = |seconds: f64| up.between(seconds, BOTTOM, TOP);
    let spot = |point: &&Point| Spot {
        dop: point.dop,
        x: x(cost(point)),
        y: y(point.seconds),
        is_advised: point.dop == advice.dop,
        is_other_choice: other.is_some_and(|(_, dop)| dop == point.dop),
    };
    let spots = points.iter().map(spot).collect_vec();
    let ticks = |axis: &Axis, place: &dyn Fn(f64) -> i32| {
        axis.ticks().into_iter().map(|tick| (place(tick), Unit::Seconds.print_tick(tick))).collect_vec()
    };
    let cost_ticks = ticks(&across, &x)
        .into_iter()
        .coalesce(|kept, next| if next.0 - kept.0 < 6 * DIGIT_WIDTH { Ok(kept) } else { Err((kept, next)) });
    Some(CostChart {
        basis: words::basis(run.basis_of(statement)),
        time_ticks: ticks(&up, &y),
        cost_ticks: cost_ticks.collect(),
        labels: labels(&spots),
        spots,
    })
}

/// The two choices are labelled first. A label with no free place is left out.
fn labels(spots: &[Spot]) -> Vec<Label> {
    let mut labels: Vec<Label> = Vec::new();
    for spot in spots.iter().sorted_by_key(|spot| (!spot.is_advised, !spot.is_other_choice)) {
        let text = spot.dop.to_string();
        let width = DIGIT_WIDTH * text.len() as i32;
        let places = [(GAP, -GAP), (-width / 2, GAP + 22), (-GAP - width, GAP + 14), (-GAP - width, -GAP)];
        let candidates = places.map(|(right, down)| Label {
            text: text.clone(),
            left: spot.x + right,
            baseline: spot.y + down,
            is_choice: spot.is_advised || spot.is_other_choice,
        });
        let free = candidates
            .into_iter()
            .find(|label| label.is_in_frame() && labels.iter().all(|other| !label.overlaps(other)));
        labels.extend(free);
    }
    labels
}
