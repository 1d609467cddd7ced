//! Rows for a table, from CSV and Parquet files, TPC-H's generator and pxtune's own.
//!
//! What runs for each row is in this crate, so that the default build can optimise it apart from the rest.
//!
//! This crate is internal to pxtune: any release may change it.

mod columns;
pub mod files;
pub mod generate;
mod parquet;
pub mod table;
mod text_file;
pub mod tpch;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use anyhow::Result;
use arrow_array::ArrayRef;
use pxtune_engine::error::Error;
use pxtune_engine::exec;
use pxtune_engine::session::Session;

pub use text_file::Spelling;

/// A table's rows, in chunks. Each is read once, on any thread, and roughly in order.
pub trait Chunks: Sync {
    fn count(&self) -> usize;

    /// One array for each table column, of the column's own Arrow type.
    fn read(&self, chunk: usize) -> Result<Vec<ArrayRef>>;
}

/// Set by Ctrl-C.
pub type Interrupt = Arc<AtomicBool>;

fn heed(interrupt: &Interrupt) -> Result<(), Error> {
    if interrupt.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
}

/// Appends rows to a table of the built-in engine and counts them. `progress` hears of chunks done and chunks in all.
pub fn append(
    session: &mut Session,
    table: &str,
    chunks: &dyn Chunks,
    progress: &(dyn Fn(usize, usize) + Sync),
) -> Result<u64> {
    let (chunks_done, loaded) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let read = |chunk| -> Result<_> {
        let columns = chunks.read(chunk)?;
        loaded.fetch_add(columns.first().map_or(0, |column| column.len()), Ordering::Relaxed);
        progress(chunks_done.fetch_add(1, Ordering::Relaxed) + 1, chunks.count());
        Ok(columns)
    };
    exec::load(&mut session.catalog, table, chunks.count(), read, &session.options)?;
    Ok(loaded.into_inner() as u64)
}
