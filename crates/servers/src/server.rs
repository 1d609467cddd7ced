//! What a connected server must answer: of its plans, its workers and its catalog. No method has a default.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use pxtune_advisor::job::PlannedJoin;
use pxtune_advisor::measurements::Planned;
use pxtune_advisor::record::{Remedy, TargetInfo};
use pxtune_sql::parameters::Parameter;

use crate::checksum;
use crate::driver::Timed;
use crate::history::HistoryViews;
use crate::link::Link;
use crate::safety::Tokens;
use crate::script::Subject;
use crate::{Failure, ServerRun};

const FEW_ROWS: u64 = 1000;

pub trait Server: HistoryViews {
    fn info(&self) -> TargetInfo;

    /// The cores that statements with these words in them can use, where the server tells.
    fn count_cores(&mut self, link: &mut Link, words: &BTreeSet<String>) -> Result<Option<u32>, Failure>;

    /// Takes note of the settings that a workload's set-up may have changed for its connection.
    fn read_settings(&mut self, link: &mut Link) -> Result<(), Failure>;

    /// Fails if a scratch space could not be kept from the server's replicas, and may return a warning about them.
    fn check_replicas(&self, link: &mut Link) -> Result<Option<&'static str>, Failure>;

    /// Sends a statement that makes or fills scratch objects, and fails before they could reach a replica.
    fn send_to_scratch(&self, link: &mut Link, sql: &str) -> Result<(), Failure>;

    /// Fails if the text calls stored code that does what no rollback undoes, or that cannot be judged.
    fn check_calls(&self, link: &mut Link, tokens: &Tokens) -> Result<(), Failure>;

    /// The same for all that a statement on the user's own tables reaches. Returns warnings about those tables.
    fn audit(&self, link: &mut Link, subject: &Subject) -> Result<Vec<String>, Failure>;

    /// `table_dops` has, by alias, the tables that get a DOP of their own.
    fn plan(
        &mut self,
        link: &mut Link,
        subject: &Subject,
        dop: u32,
        table_dops: &BTreeMap<String, u32>,
    ) -> Result<Prepared, Failure>;

    /// The plan's joins whose distribution a hint can change.
    fn joins(&self, link: &mut Link, subject: &Subject, prepared: &Prepared) -> Result<Vec<PlannedJoin>, Failure>;

    /// What one statement's hash tables may hold before they spill to disk, where the server tells.
    fn work_area_bytes(&self, link: &mut Link) -> Result<Option<u64>, Failure>;

    /// The workers that all parallel statements share.
    fn worker_pool(&self) -> Option<WorkerPool>;

    /// Whether so many more workers would start now, rather than queue.
    fn has_room_for(&self, link: &mut Link, workers: u32) -> Result<bool, Failure>;

    /// Makes a run, and adds the DOP that the server really used.
    fn observe(&mut self, link: &mut Link, pending: &PendingRun) -> Result<Observed, Failure>;

    /// How to let this many workers run at once, as text to paste.
    fn worker_budget_sql(&self, workers: u64) -> String;
}

pub struct WorkerPool {
    pub workers: u32,
    /// The setting that gives its size.
    pub setting: &'static str,
    /// What happens to the parallel statements that find it empty.
    pub when_empty: &'static str,
}

/// A statement at one degree, as it is sent.
#[derive(Debug, Clone)]
pub struct Request {
    /// Sent first, and in force until the transaction ends.
    pub settings: Vec<String>,
    /// Where the settings themselves write, the statement that makes the transaction read-only after them.
    pub late_read_only: Option<&'static str>,
    pub text: String,
    pub parameters: Vec<Parameter>,
}

#[derive(Debug, Clone)]
pub struct Prepared {
    pub request: Request,
    pub planned: Planned,
    /// Ways to apply its DOP other than the hint.
    pub remedies: Vec<Remedy>,
    /// What it takes of the worker pool.
    pub pool_workers: u32,
}

impl Prepared {
    /// A statement that takes no DOP.
    pub fn as_written(subject: &Subject) -> Self {
        Self {
            request: Request::plain(&subject.text, &subject.parameters),
            planned: Planned::default(),
            remedies: Vec::new(),
            pool_workers: 0,
        }
    }
}

/// A run that is yet to be made.
pub struct PendingRun<'a> {
    pub subject: &'a Subject,
    pub prepared: &'a Prepared,
    pub limit: Option<Duration>,
    pub with_checksum: bool,
    /// What the statement's latest run took, at any DOP.
    pub last_seconds: Option<f64>,
}

pub struct Observed {
    pub run: ServerRun,
    /// How often the server ran the statement for it.
    pub times_run: u64,
}

impl Observed {
    pub fn once(run: ServerRun) -> Self {
        Self { run, times_run: 1 }
    }
}

impl From<Timed> for ServerRun {
    fn from(Timed { seconds, rows, checksum }: Timed) -> Self {
        // Hashing a long result holds up its reading.
        Self { seconds, rows, checksum, is_distorted: checksum.is_some() && rows > FEW_ROWS, ..Self::default() }
    }
}

impl Request {
    pub fn plain(text: &str, parameters: &[Parameter]) -> Self {
        Self { settings: Vec::new(), late_read_only: None, text: text.to_owned(), parameters: parameters.to_vec() }
    }

    /// Does `work` under these settings, in a transaction that is rolled back.
    pub fn rolled_back<T>(
        &self,
        link: &mut Link,
        read_only: bool,
        work: impl FnOnce(&mut Link) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        link.rolled_back(read_only && self.late_read_only.is_none(), |link| {
            link.execute_all(&self.settings)?;
            if let Some(sql) = self.late_read_only.filter(|_| read_only) {
                link.query(sql)?;
            }
            work(link)
        })
    }

    /// Even EXPLAIN can call functions, so it too runs in a transaction, a read-only one.
    pub fn explain(&self, link: &mut Link, explain: &str) -> Result<String, Failure> {
        let rows = self
            .rolled_back(link, true, |link| link.query_with(&format!("{explain} {}", self.text), &self.parameters))?;
        Ok(rows
            .into_iter()
            .map(|row| row.into_iter().next().flatten().unwrap_or_default())
            .collect::<Vec<_>>()
            .join("\n"))
    }
}

impl PendingRun<'_> {
    /// Runs the statement once and undoes it.
    pub fn make(&self, link: &mut Link) -> Result<ServerRun, Failure> {
        self.make_and_ask(link, |_| Ok(())).map(|(run, ())| run)
    }

    /// The same, with `ask` straight after the statement.
    pub fn make_and_ask<T>(
        &self,
        link: &mut Link,
        ask: impl FnOnce(&mut Link) -> Result<T, Failure>,
    ) -> Result<(ServerRun, T), Failure> {
        let (request, effects) = (&self.prepared.request, &self.subject.effects);
        request.rolled_back(link, self.subject.is_read_only, |link| {
            let (timed, answer) = link.within(self.limit, |link| {
                Ok((link.measure(&request.text, &request.parameters, self.with_checksum, self.limit)?, ask(link)?))
            })?;
            let sums_tables = self.with_checksum && effects.writes;
            let checksum = if sums_tables { checksum::of_tables(link, &effects.written)? } else { timed.checksum };
            Ok((ServerRun { checksum, ..timed.into() }, answer))
        })
    }
}

pub fn unreadable_plan(error: anyhow::Error) -> Failure {
    Failure::Statement(format!("cannot read the server's plan: {error:#}"))
}

/// A statement's text with its delimiter, which a comment on its last line must not swallow.
pub fn terminated(sql: &str) -> String {
    let last_line = sql.lines().last().unwrap_or_default();
    format!("{sql}{};", if last_line.contains("--") || last_line.contains('#') { "\n" } else { "" })
}
