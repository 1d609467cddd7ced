//! Self-contained pages, from the templates in templates/.

mod axis;
mod chart;
pub mod comparison;
mod curves;
pub mod fit;
pub mod run;
pub mod schedule;
mod workers;
