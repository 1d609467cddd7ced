//! Workload files and the sources of their data.

mod bundled;
mod demands;
mod directive;
mod load;
mod load_line;
mod script;
mod tpch_queries;

use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use itertools::Itertools;
use pxtune_load::tpch;
use pxtune_sql::{Quoting, SyntaxError};

use crate::input;
pub use load::DataOptions;
pub use load_line::Data;
pub use script::{Load, NamedStatement, ProductionRows, Step};

/// Large enough for a dump with its rows in it.
const MOST_SCRIPT_BYTES: u64 = 1 << 30;

#[derive(Debug, Clone, Default)]
pub struct Workload {
    /// The file's path or the bundled name, as errors and reports show it.
    pub name: String,
    pub bundled: bool,
    pub text: std::sync::Arc<str>,
    pub quoting: Quoting,
    /// In the file's order.
    pub steps: Vec<Step>,
    /// From `-- io-latency: 2ms`; the flag overrides it.
    pub io_latency: Option<std::time::Duration>,
    /// From the `-- rows:` lines.
    pub production_rows: Vec<ProductionRows>,
    /// Each names its file and line.
    pub warnings: Vec<String>,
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
            return Ok(Self { bundled: true, quoting, ..Self::parse(workload.name, &workload.text())? });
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
        let place = |error: &SyntaxError| format!("{name}:{}:{}", error.position.line, error.position.column);
        let mut script = script::parse(text, folder, quoting).map_err(|error| anyhow!("{}: {error}", place(&error)))?;
        demands::attach(&mut script.steps, quoting);
        let warning = |remark| format!("{}: this line is taken for a comment: {remark}", place(remark));
        Ok(Self {
            name: name.to_string(),
            bundled: false,
            text: text.into(),
            quoting,
            warnings: script.passed_over.iter().map(warning).collect(),
            steps: script.steps,
            io_latency: script.io_latency,
            production_rows: script.production_rows,
        })
    }

    pub fn loads_tpch(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Load(Load { data: Data::Tpch, .. })))
    }

    pub fn measured(&self) -> impl Iterator<Item = &NamedStatement> {
        self.steps.iter().filter_map(|step| match step {
            Step::Measure(measured) if !measured.is_left_out => Some(measured),
            _ => None,
        })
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
