//! Reads what a sweep saved: run.json, and the measurements beside it.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use pxtune_advisor::measurements::{self, Conditions, Measurements};
use pxtune_advisor::model::{MOST_GROWTH, WhatIf};
use pxtune_advisor::record::{self, Point, Run, Statement};
use serde::Deserialize;

pub const RUN_FILE: &str = "run.json";
pub const MEASUREMENTS_FILE: &str = "measurements.jsonl";

/// Of run.json, and of one line of measurements.
const MOST_BYTES: u64 = 256 << 20;
const MOST_MEASUREMENTS_BYTES: u64 = 8 << 30;

pub struct SavedRun {
    pub path: PathBuf,
    pub run: Run,
}

/// The one field that every format has.
#[derive(Deserialize)]
struct Versioned {
    format: u64,
}

pub(super) fn check_format(text: &[u8], newest: u32) -> Result<()> {
    let Versioned { format } = serde_json::from_slice(text)?;
    ensure!(format > 0, "there is no format 0");
    ensure!(format <= newest.into(), NewerFormat { format, newest });
    Ok(())
}

#[derive(Debug, thiserror::Error)]
#[error("has format {format}, newer than the format {newest} that this pxtune reads; upgrade pxtune")]
struct NewerFormat {
    format: u64,
    newest: u32,
}

/// Names the file in an error that came from reading it.
pub(super) fn unreadable(error: anyhow::Error, place: String, command: &str) -> anyhow::Error {
    match error.downcast::<NewerFormat>() {
        Ok(newer) => anyhow::anyhow!("{place} {newer}"),
        Err(error) => error.context(format!("{place} is damaged, or is not what pxtune {command} saved")),
    }
}

/// The text of a run.json.
pub fn parse_run(text: &str) -> Result<Run> {
    check_format(text.as_bytes(), record::FORMAT)?;
    let run = serde_json::from_str(text)?;
    check_run(&run).map(|()| run)
}

impl SavedRun {
    /// Opens run.json, or the folder that holds it, refusing by name a run that is damaged or of a newer format.
    pub fn open(path: &Path) -> Result<Self> {
        let path = if path.is_dir() { path.join(RUN_FILE) } else { path.to_owned() };
        let text = super::read_text(&path, MOST_BYTES)?;
        let run = parse_run(&text).map_err(|error| unreadable(error, path.display().to_string(), "sweep"))?;
        Ok(Self { path, run })
    }

    /// The measurements beside the run, unless they are those of another sweep.
    pub fn measurements_path(&self) -> Option<PathBuf> {
        let path = self.path.with_file_name(MEASUREMENTS_FILE);
        let mut first_line = Vec::new();
        next_line(&mut BufReader::new(File::open(&path).ok()?), &mut first_line).ok()?;
        // A first line that cannot be read is for `read_measurements` to report.
        let is_another = serde_json::from_slice(&first_line).is_ok_and(|conditions: Conditions| {
            (&conditions.started, &conditions.workload, conditions.seed)
                != (&self.run.started, &self.run.workload, self.run.seed)
        });
        (!is_another).then_some(path)
    }
}

/// Whether a whole line was read. A sweep that was killed may have left half of its last.
fn next_line(reader: &mut impl BufRead, line: &mut Vec<u8>) -> Result<bool> {
    line.clear();
    let length = reader.take(MOST_BYTES).read_until(b'\n', line)?;
    ensure!((length as u64) < MOST_BYTES, "the line is longer than {}", bytesize::ByteSize(MOST_BYTES));
    Ok(line.ends_with(b"\n"))
}

/// Also returns the length of the whole lines.
pub fn read_measurements(path: &Path) -> Result<(Measurements, u64)> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let limit = bytesize::ByteSize(MOST_MEASUREMENTS_BYTES);
    ensure!(file.metadata()?.len() <= limit.0, "{} is larger than the limit of {limit}", path.display());
    let (mut reader, mut line, mut line_number) = (BufReader::new(file), Vec::new(), 1);
    let mut read = || -> Result<(Measurements, u64)> {
        next_line(&mut reader, &mut line)?;
        check_format(&line, measurements::FORMAT)?;
        let conditions: Conditions = serde_json::from_slice(&line)?;
        ensure!(conditions.cores > 0 && conditions.clients > 0, "its cores and clients must be at least 1");
        check_what_if(&conditions.what_if)?;
        let mut measurements = Measurements::new(conditions);
        loop {
            line_number += 1;
            if !next_line(&mut reader, &mut line)? {
                return Ok((measurements, reader.stream_position()? - line.len() as u64));
            } else if !line.trim_ascii().is_empty() {
                measurements.add(serde_json::from_slice(&line)?)?;
            }
        }
    };
    read().map_err(|error| unreadable(error, format!("{}:{line_number}", path.display()), "sweep"))
}

/// What everything that draws or compares a run relies on.
fn check_run(run: &Run) -> Result<()> {
    ensure!(run.cores > 0 && run.clients > 0, "its cores and clients must be at least 1");
    check_what_if(&run.what_if())?;
    let check = |statement: &Statement| {
        check_statement(statement).with_context(|| format!("in the statement {}", statement.name))
    };
    run.statements.iter().try_for_each(check)
}

fn check_what_if(what_if: &WhatIf) -> Result<()> {
    ensure!(what_if.grow.is_none_or(|grow| grow > 0.0 && grow <= MOST_GROWTH), "grow is out of range");
    what_if.like.iter().try_for_each(|like| super::costs::check(&like.costs))
}

fn check_statement(statement: &Statement) -> Result<()> {
    let dops = || statement.points.iter().map(|point| point.dop);
    ensure!([0].into_iter().chain(dops()).tuple_windows().all(|(low, high)| low < high), "the DOPs do not rise from 1");
    if let Some(point) = statement.points.iter().find(|point| !has_times(point)) {
        bail!("DOP {} has no samples, or a time that is not above zero", point.dop);
    }
    if let Some(advice) = &statement.advice {
        ensure!(dops().contains(&advice.dop), "the advised DOP {} was not timed", advice.dop);
    }
    Ok(())
}

fn has_times(point: &Point) -> bool {
    let mut times =
        point.samples.iter().chain(&point.measured_samples).chain([&point.seconds, &point.low, &point.high]);
    !point.samples.is_empty() && times.all(|seconds| *seconds > 0.0)
}
