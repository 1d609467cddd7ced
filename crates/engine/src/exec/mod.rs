//! Runs a plan: DFOs on their own threads, joined by bounded exchanges.
//!
//! Every worker of a DFO walks the same operators (`pipeline`), pushing batches upwards. The calling thread is the
//! coordinator; where it meets an exchange, `schedule` starts the DFOs below it.

mod aggregate;
mod dfo;
mod exchange;
mod expand;
mod join;
mod load;
mod meeting;
mod memory;
mod pipeline;
mod profile;
mod resident;
mod scan;
mod schedule;
mod sort;
mod statement;
mod tally;
mod threads;
mod window;
mod worker;
mod write;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::batch::{self, Batch};
use super::error::Result;
use super::plan::node::Node;
use super::storage::Catalog;
pub use load::{load, redefine};
use pipeline::Flow;
use pxtune_plan::profile::Profile;
use statement::RunningStatement;
pub use threads::{release_idle_memory, stop_idle_threads};
use worker::Worker;

#[derive(Debug, Clone)]
pub struct Options {
    /// Bytes that the tables and a running statement may hold together.
    pub memory_limit: u64,
    pub timeout: Option<Duration>,
    /// How long every granule read waits.
    pub io_latency: Duration,
    pub check_foreign_keys: bool,
    /// `NO_AUTO_VALUE_ON_ZERO`: a 0 in an auto-increment column is stored as it is.
    pub keep_zero_auto_increment: bool,
    /// Stops the running statement when set.
    pub interrupt: Arc<AtomicBool>,
}

impl Default for Options {
    /// No limits and no waits.
    fn default() -> Self {
        Self {
            memory_limit: u64::MAX,
            timeout: None,
            io_latency: Duration::ZERO,
            check_foreign_keys: true,
            keep_zero_auto_increment: false,
            interrupt: Arc::default(),
        }
    }
}

#[derive(Debug)]
pub struct Executed {
    /// A query's rows, with the columns of the root's output.
    pub batches: Vec<Batch>,
    /// A write's row count.
    pub affected: Option<u64>,
    /// The database after the statement.
    pub catalog: Catalog,
    pub profile: Profile,
}

/// Runs a plan made from `catalog`, which stays as it is whatever happens.
pub fn run(root: Node, catalog: &Catalog, options: &Options) -> Result<Executed> {
    let statement = Arc::new(RunningStatement::new(root, catalog, options)?);
    let coordinator = Worker::coordinator(&statement);
    let mut batches = Vec::new();
    pipeline::run(&statement.root, &coordinator, &mut |batch| {
        statement.memory.charge(batch.bytes())?;
        batches.push(batch);
        Ok(Flow::More)
    })?;
    coordinator.begin_step(None);
    let catalog = write::publish(&statement, catalog)?;
    statement.check()?;
    let profile = profile::assemble(&statement, coordinator.into_log());
    Ok(Executed { batches, affected: statement.changes.affected(), catalog, profile })
}

/// Of a query's rows, in any order, allowing for the rounding of doubles.
pub fn checksum(batches: &[Batch]) -> u64 {
    batches.iter().fold(0, |sum, rows| sum.wrapping_add(batch::checksum(&rows.columns, rows.rows)))
}
