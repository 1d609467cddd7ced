//! Carries out a `-- load:` line.

use anyhow::{Context, Result, anyhow, ensure};
use bytesize::ByteSize;
use pxtune_engine::error::Error;
use pxtune_engine::session::Session;
use pxtune_engine::storage::Catalog;
use pxtune_load::files::Files;
use pxtune_load::generate::{self, GeneratedRows};
use pxtune_load::tpch::TpchRows;
use pxtune_load::{Chunks, Interrupt};

use super::{Data, Load};

#[derive(Debug, Clone, Copy)]
pub struct DataOptions {
    pub scale: f64,
    pub seed: u64,
}

impl Load {
    /// `catalog` holds the table, and for generated rows the loaded tables that it refers to or is joined with.
    pub fn chunks(&self, catalog: &Catalog, options: DataOptions, interrupt: &Interrupt) -> Result<Box<dyn Chunks>> {
        let name = &self.table;
        ensure!(catalog.has_relation(name), "there is no table {name} to load; create it above this line");
        let table = catalog.table(name)?;
        Ok(match &self.data {
            Data::Tpch => Box::new(TpchRows::new(&table.def, options.scale, interrupt)?),
            Data::File { path, spelling } => Box::new(Files::new(&table.def, path, *spelling, interrupt)?),
            Data::Generate { rows, skew, demands } => {
                let rows = GeneratedRows::new(table, catalog, *rows, *skew, options.seed, demands);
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
        let limit = session.options.memory_limit;
        if let (Data::Generate { rows, .. }, Ok(table)) = (&self.data, session.catalog.table(&self.table))
            && generate::least_bytes(&table.def, *rows) > limit
        {
            return Err(self.too_large(limit));
        }
        let chunks = self.chunks(&session.catalog, options, &session.options.interrupt)?;
        let loaded = pxtune_load::append(session, &self.table, &*chunks, progress);
        loaded.map_err(|error| match error.downcast_ref() {
            Some(Error::OutOfMemory(_)) => self.too_large(limit),
            _ => error,
        })
    }

    fn too_large(&self, limit: u64) -> anyhow::Error {
        let (table, limit) = (&self.table, ByteSize(limit));
        let cure = match self.data {
            Data::Generate { rows, .. } => {
                format!(", or generate fewer and add `-- rows: {table} {rows}` to project to that size")
            }
            Data::File { .. } => ", or load a sample and give the whole size on a `-- rows:` line".into(),
            Data::Tpch => ", or lower --scale".into(),
        };
        anyhow!("loading {table} needs more than the memory limit of {limit}; raise --memory-limit{cure}")
    }
}
