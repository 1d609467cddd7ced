//! Appends a sweep's measurements to their file as they come.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::input::saved_run::MEASUREMENTS_FILE;
use crate::sweep::Store;

pub struct MeasurementsFile {
    path: PathBuf,
    /// Created with the first sample, so that a sweep that fails at its start replaces nothing.
    file: Option<File>,
    /// Lines that are not on disk yet. After a failed write, the next one tries them again.
    unsaved: Vec<u8>,
}

impl MeasurementsFile {
    pub fn new(folder: &Path) -> Self {
        Self { path: folder.join(MEASUREMENTS_FILE), file: None, unsaved: Vec::new() }
    }

    /// Saves whatever is left.
    pub fn finish(mut self) -> Result<()> {
        self.flush().with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn flush(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(File::create(&self.path)?),
        };
        while !self.unsaved.is_empty() {
            let written = file.write(&self.unsaved)?;
            if written == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
            self.unsaved.drain(..written);
        }
        Ok(())
    }
}

impl Store for MeasurementsFile {
    fn append(&mut self, line: &str, is_sample: bool) {
        self.unsaved.extend(line.bytes().chain([b'\n']));
        if is_sample || self.file.is_some() {
            // A full disk is no reason to stop measuring; `finish` reports it if it lasts.
            let _ = self.flush();
        }
    }
}
