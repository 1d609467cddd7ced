//! A line chart against DOP, drawn by plotters, with values on hover.

use anyhow::Result;
use askama::Template;
use itertools::Itertools;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::{Axis, Unit, is_drawable};

/// Plotters rounds to whole units, so a chart is drawn at twice the size that it is shown.
pub const SIZE: (u32, u32) = (720, 440);
pub const LEFT: i32 = 112;
pub const RIGHT: i32 = SIZE.0 as i32 - 20;
pub const TOP: i32 = 44;
pub const BOTTOM: i32 = SIZE.1 as i32 - 44;
pub const DIGIT_WIDTH: i32 = 16;

/// Plotters can mark a shape only by its colour. The style sheet selects on these, and gives each its real look.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ink {
    Grid = 1,
    Label = 2,
    /// The measured curve, and the advised DOP.
    Main = 3,
    /// The curve that the main one is compared with.
    Other = 4,
    /// An ideal or a fitted curve.
    Model = 5,
    Rule = 6,
    Cores = 7,
    Ties = 8,
    Interval = 9,
    OtherInterval = 10,
    Likely = 11,
    /// The choice of the goal that was not asked for.
    OtherChoice = 12,
}

impl Ink {
    fn colour(self) -> RGBColor {
        RGBColor(0, 0, self as u8)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Dot {
    pub dop: u32,
    pub value: f64,
    pub interval: Option<(f64, f64)>,
    /// What a real machine is likely to give, where the value is not measured.
    pub likely: Option<(f64, f64)>,
    pub samples: Vec<f64>,
}

pub struct Trace {
    /// Tells two series apart in the values shown on hover.
    pub name: &'static str,
    pub ink: Ink,
    pub dots: Vec<Dot>,
}

pub struct Plot {
    pub title: String,
    /// What the horizontal axis counts.
    pub across: &'static str,
    pub unit: Unit,
    pub series: Vec<Trace>,
    /// Pairs of DOP and value.
    pub model: Vec<(f64, f64)>,
    /// Upright lines; the first has the first claim to a label on the axis.
    pub marks: Vec<(Ink, u32)>,
    pub ties: Option<[u32; 2]>,
}

#[derive(Template)]
#[template(path = "chart.html")]
pub struct Chart {
    title: String,
    across: &'static str,
    logarithmic: bool,
    /// Plotters' shapes; empty when there is nothing to draw.
    shapes: String,
    /// One path of dots, which takes a tenth of the bytes of plotters' circles.
    samples: String,
    hovers: Vec<Hover>,
}

impl askama::filters::HtmlSafe for Chart {}

struct Hover {
    x: i32,
    left: i32,
    width: i32,
    text: String,
}

type Area<'b> = DrawingArea<SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

impl Plot {
    pub fn draw(mut self) -> Result<Chart> {
        for series in &mut self.series {
            series.dots.retain(|dot| dot.dop > 0 && is_drawable(dot.value));
            series.dots.sort_by_key(|dot| dot.dop);
        }
        let dots = || self.series.iter().flat_map(|series| &series.dots);
        let x = Axis::logarithmic(
            dots().map(|dot| dot.dop.into()).chain(self.marks.iter().map(|(_, dop)| f64::from(*dop))),
        );
        self.model.retain(|(dop, value)| x.holds(*dop) && is_drawable(*value));
        // A stray sample or a wide interval may leave the frame, rather than flatten the curve.
        let spread = dots().flat_map(|dot| {
            let (low, high) = dot.interval.unwrap_or((dot.value, dot.value));
            dot.samples
                .iter()
                .copied()
                .chain([dot.value, low, high])
                .map(|value| value.clamp(dot.value / 2.0, dot.value * 2.0))
                .chain(dot.likely.into_iter().flat_map(|(low, high)| [low, high]))
        });
        let y = Axis::of(self.unit, spread.chain(self.model.iter().map(|(_, value)| *value)));

        let (mut svg, mut samples, mut hovers) = (String::new(), String::new(), Vec::new());
        if dots().next().is_some() {
            let root = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
            #[expect(clippy::reversed_empty_ranges, reason = "values rise as pixel rows fall")]
            let area = root.apply_coord_spec(Cartesian2d::new(x.range(), y.range(), (LEFT..RIGHT, BOTTOM..TOP)));
            let at = |dop: u32, value: f64| area.map_coordinate(&(x.place(dop.into()), y.place(value)));
            self.draw_frame(&root, &y, &at)?;
            self.draw_curves(&area, &x, &y)?;
            root.present()?;
            let spots = dots()
                .flat_map(|dot| dot.samples.iter().filter(|value| y.holds(**value)).map(|value| at(dot.dop, *value)));
            samples = spots.map(|(x, y)| (x, y / 3 * 3)).unique().map(|(x, y)| format!("M{x} {y}h0")).join("");
            hovers = self.hovers(&|dop| at(dop, 0.0).0);
        }
        // The template supplies the outer element, so that the chart scales with the page.
        let shapes = svg.split_once('>').map_or("", |(_, inner)| inner.trim_end().trim_end_matches("</svg>"));
        let shapes = shapes.replace(" opacity=\"1\"", "").replace(" stroke-width=\"1\"", "");
        Ok(Chart { title: self.title, across: self.across, logarithmic: y.logarithmic, shapes, samples, hovers })
    }

    fn dops(&self) -> Vec<u32> {
        self.series.iter().flat_map(|series| &series.dots).map(|dot| dot.dop).sorted().dedup().collect()
    }

    fn draw_frame(
        &self,
        root: &DrawingArea<SVGBackend, plotters::coord::Shift>,
        y: &Axis,
        at: &dyn Fn(u32, f64) -> (i32, i32),
    ) -> Result<()> {
        let across = |dop: u32| at(dop, 0.0).0;
        let label = |text: String, ink: Ink, side: HPos, place: (i32, i32)| {
            root.draw(&Text::new(
                text,
                place,
                ("sans-serif", 31).into_font().color(&ink.colour()).pos(Pos::new(side, VPos::Center)),
            ))
        };
        if let Some([low, high]) = self.ties {
            root.draw(&Rectangle::new(
                [(across(low) - 8, TOP), (across(high) + 8, BOTTOM)],
                Ink::Ties.colour().filled(),
            ))?;
        }
        for tick in y.ticks() {
            let height = at(1, tick).1;
            root.draw(&PathElement::new([(LEFT, height), (RIGHT, height)], Ink::Grid.colour()))?;
            label(self.unit.print_tick(tick), Ink::Label, HPos::Right, (LEFT - 12, height))?;
        }
        root.draw(&PathElement::new([(LEFT, BOTTOM), (RIGHT, BOTTOM)], Ink::Label.colour()))?;
        for (ink, dop) in &self.marks {
            // Marks at one DOP stand side by side, so that each stays visible.
            let beside =
                6 * self.marks.iter().take_while(|(other, _)| other != ink).filter(|(_, other)| other == dop).count()
                    as i32;
            root.draw(&PathElement::new(
                [(across(*dop) + beside, TOP), (across(*dop) + beside, BOTTOM)],
                ink.colour(),
            ))?;
        }

        let dops = self.dops();
        let wanted = self.marks.iter().map(|(_, dop)| dop).chain(dops.first()).chain(dops.last()).chain(&dops);
        let half_width = |dop: u32| dop.to_string().len() as i32 * DIGIT_WIDTH / 2 + 6;
        let mut labelled: Vec<u32> = Vec::new();
        for &dop in wanted {
            if labelled.iter().all(|other| (across(dop) - across(*other)).abs() >= half_width(dop) + half_width(*other))
            {
                labelled.push(dop);
                let ink = if self.marks.contains(&(Ink::Main, dop)) { Ink::Main } else { Ink::Label };
                let centre = across(dop).min(SIZE.0 as i32 - half_width(dop));
                label(dop.to_string(), ink, HPos::Center, (centre, BOTTOM + 24))?;
            }
        }
        Ok(())
    }

    fn draw_curves(&self, area: &Area, x: &Axis, y: &Axis) -> Result<()> {
        let at = |dop: f64, value: f64| (x.place(dop), y.place(value));
        area.draw(&PathElement::new(
            self.model.iter().map(|&(dop, value)| at(dop, value)).collect_vec(),
            Ink::Model.colour(),
        ))?;
        for series in &self.series {
            let band = |ends: fn(&Dot) -> Option<(f64, f64)>, ink: Ink| {
                let bounded = || series.dots.iter().filter_map(|dot| Some((f64::from(dot.dop), ends(dot)?)));
                let outline = bounded()
                    .map(|(dop, (low, _))| at(dop, low))
                    .chain(bounded().rev().map(|(dop, (_, high))| at(dop, high)));
                area.draw(&Polygon::new(outline.collect_vec(), ink.colour()))
            };
            band(|dot| dot.likely, Ink::Likely)?;
            band(|dot| dot.interval, if series.ink == Ink::Other { Ink::OtherInterval } else { Ink::Interval })?;
            let line = series.dots.iter().map(|dot| at(dot.dop.into(), dot.value)).collect_vec();
            area.draw(&PathElement::new(line.clone(), series.ink.colour()))?;
            for (dot, centre) in series.dots.iter().zip(line) {
                let radius = if self.marks.contains(&(series.ink, dot.dop)) { 10 } else { 5 };
                area.draw(&Circle::new(centre, radius, series.ink.colour().filled()))?;
            }
        }
        Ok(())
    }

    /// For each DOP, the strip of the chart that is nearest to it.
    fn hovers(&self, across: &dyn Fn(u32) -> i32) -> Vec<Hover> {
        let dops = self.dops();
        let between = dops.iter().tuple_windows().map(|(one, next)| (across(*one) + across(*next)) / 2);
        let edges = [LEFT].into_iter().chain(between).chain([RIGHT]).tuple_windows();
        let value = |series: &Trace, dop: u32| {
            let dot = series.dots.iter().find(|dot| dot.dop == dop)?;
            let interval = dot.interval.filter(|_| self.series.len() == 1);
            let interval =
                interval.map(|(low, high)| format!(" ({} to {})", self.unit.print(low), self.unit.print(high)));
            Some(format!("{} {}{}", series.name, self.unit.print(dot.value), interval.unwrap_or_default()))
        };
        let hover = |(&dop, (left, right)): (&u32, (i32, i32))| {
            let values = self.series.iter().filter_map(|series| value(series, dop)).join(", ");
            Hover {
                x: across(dop),
                left,
                width: right - left,
                text: format!("{} {dop}: {}", self.across, values.trim()),
            }
        };
        dops.iter().zip(edges).map(hover).collect()
    }
}
