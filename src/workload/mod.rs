//! Workload files and the sources of their data.

mod bundled;
mod columns;
mod generate;
mod parquet_file;
mod script;
mod text_file;
mod tpch;
mod tpch_queries;

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, anyhow, bail, ensure};
use arrow_array::ArrayRef;
use itertools::Itertools;

use crate::input;
use pxtune_engine::exec;
use pxtune_engine::session::Session;
use pxtune_engine::storage::Catalog;
use pxtune_sql::Quoting;
pub use script::{Data, Load, NamedStatement, Step};

/// Large enough for a dump with its rows in it.
const MOST_SCRIPT_BYTES: u64 = 1 << 30;

#[derive(Debug, Clone)]
pub struct Workload {
    /// The file's path or the bundled name, as errors and reports show it.
    pub name: String,
    pub bundled: bool,
    /// In the file's order.
    pub steps: Vec<Step>,
    /// From `-- io-latency: 2ms`; the flag overrides it.
    pub io_latency: Option<std::time::Duration>,
}

#[derive(Debug, Clone, Copy)]
pub struct DataOptions {
    pub scale: f64,
    pub seed: u64,
}

/// A table's rows, in chunks that can be read in any order and on any thread.
pub trait Rows: Sync {
    fn chunks(&self) -> usize;

    /// One array for each table column, of the column's own Arrow type.
    fn read(&self, chunk: usize) -> Result<Vec<ArrayRef>>;
}

/// The name and a line on each bundled workload.
pub fn bundled() -> Vec<(&'static str, &'static str)> {
    bundled::ALL.iter().map(|workload| (workload.name, workload.about)).collect()
}

impl Workload {
    /// Opens a bundled workload, or a file that is written with `quoting`.
    pub fn open(name: &str, quoting: Quoting) -> Result<Self> {
        let path = Path::new(name);
        if !path.is_file()
            && let Some(workload) = bundled::find(name)
        {
            return Ok(Self { bundled: true, ..Self::parse(workload.name, &workload.text())? });
        }
        if name != "-" && !path.exists() {
            // It is not repeated, as it may hold a password.
            ensure!(!name.contains("://"), "a URL is no workload; a server's goes after --target");
            let names = bundled().into_iter().map(|(name, _)| name).join(", ");
            bail!("{name} is neither a file nor a bundled workload; those are {names}");
        }
        Self::read(name, &input::read_text(path, MOST_SCRIPT_BYTES)?, path.parent().unwrap_or(Path::new("")), quoting)
    }

    /// A script that is in no file.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        Self::read(name, text, Path::new(""), Quoting::MySql)
    }

    /// Data files are found relative to `folder`.
    fn read(name: &str, text: &str, folder: &Path, quoting: Quoting) -> Result<Self> {
        let script = script::parse(text, folder, quoting)
            .map_err(|error| anyhow!("{name}:{}:{}: {error}", error.position.line, error.position.column))?;
        Ok(Self { name: name.to_string(), bundled: false, steps: script.steps, io_latency: script.io_latency })
    }

    pub fn measured(&self) -> impl Iterator<Item = &NamedStatement> {
        self.steps.iter().filter_map(|step| if let Step::Measure(measured) = step { Some(measured) } else { None })
    }

    /// Roughly the bytes that its TPC-H tables take in the built-in engine.
    pub fn tpch_bytes(&self, scale: f64) -> u64 {
        let bytes = |step: &Step| match step {
            Step::Load(Load { table, data: Data::Tpch, .. }) => tpch::bytes(table, scale),
            _ => 0.0,
        };
        self.steps.iter().map(bytes).sum::<f64>() as u64
    }
}

impl Load {
    /// `catalog` holds the table, and for generated rows its loaded parents.
    pub fn rows(&self, catalog: &Catalog, options: DataOptions) -> Result<Box<dyn Rows>> {
        let missing = || format!("there is no table {} to load; create it above this line", self.table);
        let table = catalog.tables.get(&self.table.to_lowercase()).with_context(missing)?;
        Ok(match &self.data {
            Data::Tpch => Box::new(tpch::TpchRows::new(&table.def, options.scale)?),
            Data::File { path, spelling } => {
                match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
                    "parquet" | "parq" | "pq" => Box::new(parquet_file::ParquetRows::new(&table.def, path)?),
                    "xlsx" | "xls" | "ods" | "json" | "jsonl" | "gz" | "zip" | "zst" | "sql" => {
                        bail!(
                            "cannot load {}: only CSV, TSV and Parquet files load; unpack it or save it as CSV",
                            path.display()
                        )
                    }
                    _ => Box::new(text_file::TextRows::new(&table.def, path, *spelling)?),
                }
            }
            Data::Generate { rows, skew } => {
                let rows = generate::GeneratedRows::new(table, catalog, *rows, *skew, options.seed);
                Box::new(rows.with_context(|| format!("cannot generate rows for {}", self.table))?)
            }
        })
    }

    /// Loads the rows into the built-in engine and counts them. `progress` hears of chunks done and chunks in all.
    pub fn run(
        &self,
        session: &mut Session,
        options: DataOptions,
        progress: &(dyn Fn(usize, usize) + Sync),
    ) -> Result<u64> {
        let rows = self.rows(&session.catalog, options)?;
        let (chunks_done, loaded) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let read = |chunk| -> Result<_> {
            let columns = rows.read(chunk)?;
            loaded.fetch_add(columns.first().map_or(0, |column| column.len()), Ordering::Relaxed);
            progress(chunks_done.fetch_add(1, Ordering::Relaxed) + 1, rows.chunks());
            Ok(columns)
        };
        session.catalog =
            exec::load(&session.catalog, &self.table.to_lowercase(), rows.chunks(), read, &session.options)?;
        Ok(loaded.into_inner() as u64)
    }
}
