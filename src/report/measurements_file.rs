//! Appends a sweep's measurements to their file as they come.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use pxtune_advisor::measurements::Measurements;

use super::files;
use crate::input::saved_run::{MEASUREMENTS_FILE, read_measurements};
use crate::sweep::Store;

pub struct MeasurementsFile {
    folder: PathBuf,
    /// Opened with the first sample, so that a sweep which measures nothing replaces nothing.
    file: Option<File>,
    /// Lines that are not on disk yet. After a failed write, the next one tries them again.
    unsaved: Vec<u8>,
    has_samples: bool,
    /// Where the folder's earlier run went.
    pub moved_aside: Option<PathBuf>,
}

impl MeasurementsFile {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), file: None, unsaved: Vec::new(), has_samples: false, moved_aside: None }
    }

    /// Goes on with the folder's measurements. There are none if the sweep was killed before its first sample.
    pub fn resume(folder: &Path) -> Result<(Self, Option<Measurements>)> {
        let path = folder.join(MEASUREMENTS_FILE);
        if path.metadata().map_or(true, |file| file.len() == 0) {
            return Ok((Self::new(folder), None));
        }
        let file =
            File::options().append(true).open(&path).with_context(|| format!("cannot write {}", path.display()))?;
        if let Err(fs::TryLockError::WouldBlock) = file.try_lock() {
            return Err(anyhow!("another sweep is still writing {}", path.display()));
        }
        let (measurements, whole_lines_bytes) = read_measurements(&path)?;
        file.set_len(whole_lines_bytes)?;
        Ok((Self { file: Some(file), has_samples: true, ..Self::new(folder) }, Some(measurements)))
    }

    /// Whether saving would put a sweep that measured nothing in the place of an earlier one.
    pub fn would_replace_better(&self) -> bool {
        !self.has_samples && files::of_a_run(&self.folder).next().is_some()
    }

    /// Saves whatever is left.
    pub fn finish(&mut self) -> Result<()> {
        self.flush().with_context(|| format!("cannot write {}", self.folder.join(MEASUREMENTS_FILE).display()))
    }

    fn create(&mut self) -> io::Result<File> {
        self.moved_aside = files::move_aside(&self.folder)?;
        let file = File::create(self.folder.join(MEASUREMENTS_FILE))?;
        // The lock only keeps --resume away from a sweep that is still running, and not every file system has locks.
        let _ = file.try_lock();
        Ok(file)
    }

    fn flush(&mut self) -> io::Result<()> {
        let file = self.file.take().map_or_else(|| self.create(), Ok)?;
        let file = self.file.insert(file);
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
        self.has_samples |= is_sample;
        if self.has_samples {
            // A full disk is no reason to stop measuring; `finish` reports it if it lasts.
            let _ = self.flush();
        }
    }
}
