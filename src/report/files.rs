//! Writes a report's files, each whole or not at all.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use crate::input::saved_run::{MEASUREMENTS_FILE, RUN_FILE};

pub const PAGE: &str = "report.html";
pub const SAMPLES: &str = "samples.csv";
pub const TUNED: &str = "tuned.sql";
pub const UNTUNED: &str = "untuned.sql";
/// All that a sweep saves.
const ALL_FILES: [&str; 6] = [MEASUREMENTS_FILE, RUN_FILE, SAMPLES, PAGE, TUNED, UNTUNED];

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

/// Those of a sweep's files that the folder holds.
pub fn of_a_run(folder: &Path) -> impl Iterator<Item = &'static str> {
    ALL_FILES.into_iter().filter(|name| folder.join(name).is_file())
}

/// Moves the folder's run, if it holds one, into a new folder within it.
pub fn move_aside(folder: &Path) -> std::io::Result<Option<PathBuf>> {
    let earlier: Vec<_> = of_a_run(folder).collect();
    if earlier.is_empty() {
        return Ok(None);
    }
    let mut names = (1..).map(|number| folder.join(format!("earlier-{number}")));
    let aside = names.find(|folder| !folder.exists()).unwrap_or_default();
    std::fs::create_dir(&aside)?;
    earlier.iter().try_for_each(|name| std::fs::rename(folder.join(name), aside.join(name)))?;
    Ok(Some(aside))
}

/// Gives the folder a copy of `source`, or no measurements. Any others that it holds move aside with their run.
pub fn copy_measurements(source: Option<&Path>, folder: &Path) -> Result<()> {
    let copy = folder.join(MEASUREMENTS_FILE);
    // The first line tells one sweep from another, and a sweep only appends.
    let identity = |path: &Path| {
        let file = File::open(path).ok()?;
        Some((file.metadata().ok()?.len(), BufReader::new(file).lines().next()?.ok()?))
    };
    if copy.is_file() {
        let is_itself = source.is_some_and(|source| source.canonicalize().ok() == copy.canonicalize().ok());
        if is_itself || source.is_some_and(|source| identity(source) == identity(&copy)) {
            return Ok(());
        }
        move_aside(folder).with_context(|| format!("cannot move the earlier run in {} aside", folder.display()))?;
    }
    let Some(source) = source else { return check_writable(folder) };
    write_from(copy, File::open(source).with_context(|| format!("cannot read {}", source.display()))?).map(drop)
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
