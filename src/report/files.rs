//! Writes a report's files, each whole or not at all.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use crate::input::saved_run::{MEASUREMENTS_FILE, RUN_FILE};

pub const PAGE: &str = "report.html";
pub const SAMPLES: &str = "samples.csv";
pub const TUNED: &str = "tuned.sql";
pub const UNTUNED: &str = "untuned.sql";
/// All that a sweep saves.
pub const ALL_FILES: [&str; 6] = [MEASUREMENTS_FILE, RUN_FILE, SAMPLES, PAGE, TUNED, UNTUNED];

/// Creates the folder and proves that it can be written, leaving the files in it as they are.
pub fn check_writable(folder: &Path) -> Result<()> {
    draft(folder).with_context(|| format!("cannot write to the folder {}", folder.display()))?;
    for path in ALL_FILES.map(|name| folder.join(name)) {
        ensure!(!path.is_dir(), "cannot write {}: it is a folder", path.display());
    }
    Ok(())
}

/// Proves that the file can be written, and leaves it as it is.
pub fn check_file_writable(path: &Path) -> Result<()> {
    ensure!(!path.is_dir(), "cannot write {}: it is a folder", path.display());
    draft(folder_of(path)).map(drop).with_context(|| format!("cannot write {}", path.display()))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."))
}

pub fn write(path: PathBuf, content: &str) -> Result<PathBuf> {
    write_from(path, content.as_bytes())
}

pub fn copy(from: &Path, to: PathBuf) -> Result<()> {
    write_from(to, File::open(from).with_context(|| format!("cannot read {}", from.display()))?).map(drop)
}

fn write_from(path: PathBuf, mut content: impl Read) -> Result<PathBuf> {
    let mut replace = || -> std::io::Result<()> {
        let mut file = draft(folder_of(&path))?;
        std::io::copy(&mut content, &mut file)?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        Ok(())
    };
    replace().with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

fn draft(folder: &Path) -> std::io::Result<NamedTempFile> {
    std::fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    // A temporary file is private by default, and a report is made to be shared. The umask still applies.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    builder.tempfile_in(folder)
}
