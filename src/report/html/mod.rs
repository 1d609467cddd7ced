//! Self-contained pages, from the templates in templates/.

mod axis;
mod cards;
mod chain;
mod chart;
pub mod comparison;
mod cost;
mod curves;
mod evidence;
pub mod fit;
pub mod run;
pub mod schedule;
mod section;
mod workers;
