//! Rows from one file, from a folder of files, or from the files that a pattern matches.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use arrow_array::{ArrayRef, StringViewArray};
use itertools::Itertools;
use percent_encoding::percent_decode_str;
use pxtune_engine::batch;
use pxtune_engine::types::Storing;
use pxtune_sql::schema::TableDef;

use crate::parquet::ParquetFile;
use crate::text_file::TextFile;
use crate::{Chunks, Interrupt, Spelling, columns, heed};

const MOST_FILES: usize = 100_000;
/// How Hive, Spark and DuckDB name the folder of a NULL.
const NULL_FOLDERS: [&str; 2] = ["__HIVE_DEFAULT_PARTITION__", "NULL"];

pub struct Files {
    parts: Vec<Part>,
    interrupt: Interrupt,
}

struct Part {
    file: Box<dyn Chunks>,
    /// The chunks in this file and those before it.
    chunks_so_far: usize,
    /// By position in the table, the columns that folders such as `year=2024` give, each as an array of one value.
    from_folders: Vec<(usize, ArrayRef)>,
}

pub fn is_pattern(path: &str) -> bool {
    path.contains(['*', '?', '['])
}

impl Files {
    pub fn new(table: &Arc<TableDef>, path: &Path, spelling: Spelling, interrupt: &Interrupt) -> Result<Self> {
        let root = path.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(Path::new(""));
        let (mut parts, mut chunks_so_far) = (Vec::new(), 0);
        for path in list(path, root)? {
            heed(interrupt)?;
            let from_folders = folder_values(table, path.strip_prefix(root).unwrap_or(Path::new("")));
            let from_folders = from_folders.with_context(|| format!("cannot load {}", path.display()))?;
            let mut rest = Arc::clone(table);
            for (column, _) in from_folders.iter().rev() {
                Arc::make_mut(&mut rest).columns.remove(*column);
            }
            let file = open(&rest, &path, spelling, interrupt)?;
            chunks_so_far += file.count();
            parts.push(Part { file, chunks_so_far, from_folders });
        }
        Ok(Self { parts, interrupt: Arc::clone(interrupt) })
    }
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The data files, in the order of their names. `root` is the longest part of `path` that exists as it is written.
fn list(path: &Path, root: &Path) -> Result<Vec<PathBuf>> {
    let name = path.display();
    let wanted = path.strip_prefix(root)?;
    if !path.is_dir() && !is_pattern(&wanted.to_string_lossy()) {
        return Ok(vec![path.into()]);
    }
    let pattern = Path::new(&glob::Pattern::escape(&root.to_string_lossy())).join(wanted);
    let matches =
        |pattern: &Path| glob::glob(&pattern.to_string_lossy()).with_context(|| format!("cannot read {name}"));
    let mut files = Vec::new();
    for found in matches(&pattern)?.chain(matches(&pattern.join("**/*"))?) {
        let found = found.with_context(|| format!("cannot read {name}"))?;
        ensure!(
            !found.ends_with("_delta_log"),
            "{name} is a Delta table, whose files also hold the rows that it has replaced; export it as plain Parquet"
        );
        // Spark and Hive leave marks and checksums, such as _SUCCESS, and an empty file for a task with no rows.
        let mut steps = found.strip_prefix(root).unwrap_or(&found).iter().map(|step| step.to_string_lossy());
        let is_hidden = steps.any(|step| step.starts_with(['_', '.']) && !step.contains('=') && step != "..");
        if !is_hidden && found.metadata().is_ok_and(|facts| facts.is_file() && facts.len() > 0) {
            files.push(found);
            ensure!(files.len() <= MOST_FILES, "{name} stands for more than {MOST_FILES} files");
        }
    }
    files.sort();
    files.dedup();
    let first = files.first().with_context(|| format!("there is no data file in {name}"))?;
    // Some programs number their files after the last dot.
    let kind = |path: &Path| extension(path).replace(|character: char| character.is_ascii_digit(), "");
    if let Some(other) = files.iter().find(|file| kind(file) != kind(first)) {
        let (first, other) = (first.display(), other.display());
        bail!("{first} and {other} are different kinds of file; choose one kind with a pattern such as *.csv");
    }
    Ok(files)
}

/// What the folders on the way to a file say of the table's columns, in the order of those.
fn folder_values(table: &TableDef, file: &Path) -> Result<Vec<(usize, ArrayRef)>> {
    let mut values = std::collections::BTreeMap::new();
    for folder in file.parent().into_iter().flatten().map(|folder| folder.to_string_lossy()) {
        let Some((name, value)) = folder.split_once('=') else { continue };
        let Some(at) = columns::find(table, &percent_decode_str(name).decode_utf8_lossy()) else { continue };
        let value = (!NULL_FOLDERS.contains(&value)).then(|| percent_decode_str(value).decode_utf8_lossy());
        let value: ArrayRef = Arc::new(StringViewArray::from_iter([value]));
        let column = &table.columns[at];
        values.insert(at, column.column_type.store(&value).with_context(|| format!("column {}", column.name))?);
    }
    Ok(values.into_iter().collect())
}

fn open(table: &Arc<TableDef>, path: &Path, spelling: Spelling, interrupt: &Interrupt) -> Result<Box<dyn Chunks>> {
    // Hive's files have no extension.
    let starts_as_parquet = || {
        let mut start = [0; 4];
        File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"PAR1"
    };
    Ok(match extension(path).as_str() {
        "parquet" | "parq" | "pq" => Box::new(ParquetFile::new(table, path)?),
        "" if path.is_file() && starts_as_parquet() => Box::new(ParquetFile::new(table, path)?),
        "xlsx" | "xls" | "ods" | "json" | "jsonl" | "gz" | "zip" | "zst" | "sql" | "orc" | "avro" => {
            bail!("cannot load {}: only CSV, TSV and Parquet files load; unpack it or save it as CSV", path.display())
        }
        _ => Box::new(TextFile::new(table, path, spelling, interrupt)?),
    })
}

impl Chunks for Files {
    fn count(&self) -> usize {
        self.parts.last().map_or(0, |part| part.chunks_so_far)
    }

    fn read(&self, chunk: usize) -> Result<Vec<ArrayRef>> {
        let part = &self.parts[self.parts.partition_point(|part| part.chunks_so_far <= chunk)];
        let read = part.file.read(chunk + part.file.count() - part.chunks_so_far);
        // A search through the file that was interrupted may have ended in another error.
        heed(&self.interrupt)?;
        let mut columns = read?;
        let rows = columns.first().map_or(0, |column| column.len());
        for (at, value) in &part.from_folders {
            columns.insert(*at, batch::take(value, &std::iter::repeat_n(0, rows).collect_vec()));
        }
        Ok(columns)
    }
}
