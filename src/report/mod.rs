//! Results for people and programs: terminal, JSON, CSV and HTML.

mod by_size;
pub mod capture_text;
pub mod compare_text;
mod costs;
mod files;
mod findings;
pub mod fit_text;
mod html;
mod job_text;
mod json;
mod markdown;
mod measurements_file;
mod placed;
pub mod plan_text;
mod record;
mod run_text;
mod samples;
pub mod schedule;
mod terminal;
mod tuned;
mod wording;
mod words;

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::input::saved_run::{RUN_FILE, SavedRun};
pub use costs::{costs_json, costs_text, save_costs};
pub use files::{PAGE, TUNED, check_file_writable, check_writable};
pub use json::{comparison_json, fit_json, review_json};
pub use markdown::change_request;
pub use measurements_file::MeasurementsFile;
use pxtune_advisor::compare::Comparison;
use pxtune_advisor::fit::Fit;
use pxtune_advisor::record::Run;
pub use record::record;
pub use run_text::run_text;
pub use terminal::inert;
pub use tuned::save_tuned;
pub use wording::incomparable;

/// Writes report.html, run.json and samples.csv, each whole or not at all.
///
/// A long page has no room for every statement's charts; those named in `detailed` get theirs first.
pub fn save(run: &Run, folder: &Path, detailed: &[String]) -> Result<()> {
    files::write(folder.join(RUN_FILE), &(serde_json::to_string_pretty(run)? + "\n"))?;
    files::write(folder.join(files::SAMPLES), &samples::csv(run)?)?;
    files::write(folder.join(PAGE), &html::run::page(run, detailed)?)?;
    Ok(())
}

/// Saves a run that was opened from `source` into `folder`, with its measurements. Returns the page's path.
pub fn save_copy(run: &Run, source: &SavedRun, folder: &Path, detailed: &[String]) -> Result<PathBuf> {
    files::copy_measurements(source.measurements_path().as_deref(), folder)?;
    tuned::save_again(run, &source.path, folder)?;
    save(run, folder, detailed).map(|()| folder.join(PAGE))
}

/// Draws a run's page beside the file that it was opened from. Returns the page's path.
pub fn redraw(run: &Run, source: &SavedRun, detailed: &[String]) -> Result<PathBuf> {
    let path = &source.path;
    let page = if *run != source.run {
        // The page beside run.json must keep showing the advice that run.json holds.
        path.with_file_name("advised-again.html")
    } else if path.ends_with(RUN_FILE) || path == "-" {
        path.with_file_name(PAGE)
    } else {
        // A report.html beside a run of another name belongs to another run.
        path.with_added_extension("html")
    };
    files::write(page, &html::run::page(run, detailed)?)
}

/// Draws two runs over each other, and returns the page's path.
pub fn save_comparison(old: &Run, new: &Run, comparison: &Comparison, folder: &Path) -> Result<PathBuf> {
    files::write(folder.join("compare.html"), &html::comparison::page(old, new, comparison)?)
}

/// Draws timings with their fitted curve, and returns the page's path.
pub fn save_fit(fit: &Fit, folder: &Path) -> Result<PathBuf> {
    files::write(folder.join("fit.html"), &html::fit::page(fit)?)
}
