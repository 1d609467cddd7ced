//! Runs a workload's statements on a real server, and leaves the server as it was.
//!
//! `script` decides, before anything is sent, what a workload may do (by the rules in `safety`). A [`Session`] then
//! runs it over a `link`, which can cancel any statement. All that differs between servers is in one folder each, behind
//! the traits `Dialect`, `Server` and `Driver`.
//!
//! This crate is internal to pxtune: any release may change it.

mod address;
mod checksum;
mod dialect;
mod driver;
mod history;
mod link;
mod oceanbase;
mod postgresql;
mod recorder;
mod safety;
mod scratch;
mod script;
mod server;
mod session;
mod set_up;
mod table;
mod watch;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use pxtune_advisor::findings::Finding;
use pxtune_sql::Quoting;

pub use driver::TextRow;
pub use history::{History, Log, PastStatement, Relation, RowCount};
pub use postgresql::log::read_log;
pub use recorder::Transcript;
pub use script::{Fill, WorkloadPart, WorkloadText};
pub use session::{Session, Variant};
pub use table::{CatalogColumn, CatalogForeignKey, CatalogKey, CatalogTable, ScratchTables};

#[derive(Clone)]
pub struct ServerOptions {
    pub allow_dml: bool,
    pub timeout: Option<Duration>,
    /// How many connections will run each statement at once.
    pub clients: u32,
    pub interrupt: Arc<AtomicBool>,
    /// Tells the user something before it happens.
    pub warn: Arc<dyn Fn(&str) + Send + Sync>,
}

/// One run, already undone.
#[derive(Debug, Clone, Default)]
pub struct ServerRun {
    pub seconds: f64,
    pub rows: u64,
    /// From a checked run on scratch tables.
    pub checksum: Option<u64>,
    /// From a checked run, where the server tells.
    pub actual_dop: Option<u32>,
    /// Whether checking changed what the server did, so that the time is no sample.
    pub is_distorted: bool,
    /// From a checked run: whether the text leaves its rows open, as LIMIT or a clock does.
    pub rows_are_open: bool,
    pub findings: Vec<Finding>,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("interrupted")]
    Interrupted,
    #[error("no answer within {} s", .0.as_secs_f64())]
    TimedOut(Duration),
    /// The server or a safety rule refused one statement, and the connection is still good.
    #[error("{0}")]
    Statement(String),
    /// Nothing more can be sent, as after a lost connection.
    #[error("{0}")]
    Fatal(String),
}

/// How the server at `url` reads a workload file. `None` if the URL names no known server.
pub fn quoting(url: &str) -> Option<Quoting> {
    address::dialect_of(url).map(|dialect| dialect.quoting())
}

/// Where an engine's advice is settings and not a hint, the statements that take those settings back.
pub fn reset_after(engine: pxtune_plan::EngineId, advice: &str) -> Option<String> {
    dialect::DIALECTS.iter().find(|dialect| dialect.id() == engine)?.reset_after(advice)
}

/// `None` if the URL names no known server.
pub fn engine_of(url: &str) -> Option<pxtune_plan::EngineId> {
    address::dialect_of(url).map(|dialect| dialect.id())
}

/// The server and database that a URL leads to, with no password in it. `None` if the URL cannot be read.
pub fn place(url: &str) -> Option<String> {
    let address = address::Address::parse(url, |name| std::env::var(name).ok()).ok()?;
    Some(format!("{address}/{}", address.database.as_deref().unwrap_or_default()))
}
