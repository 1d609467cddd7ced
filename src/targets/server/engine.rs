//! What each kind of server knows about plans, workers and its own catalog.

use std::collections::BTreeSet;
use std::time::Duration;

use super::link::Link;
use super::script::Subject;
use crate::targets::{Degree, Execution, Failure, Planned};
use pxtune_advisor::record::{Remedy, TargetInfo};

/// A statement at one degree, as it is sent.
#[derive(Debug, Clone)]
pub struct Request {
    /// Sent first, and in force until the transaction ends.
    pub settings: Vec<String>,
    pub text: String,
}

#[derive(Debug, Clone)]
pub struct Prepared {
    pub request: Request,
    pub planned: Planned,
}

/// Runs a prepared statement once, with its checksum, and undoes it.
pub type CheckedRun<'a> = &'a (dyn Fn(&mut Link) -> Result<Execution, Failure> + Sync);

pub trait Engine {
    fn info(&self) -> TargetInfo;

    fn cores(&self) -> Option<u32>;

    /// Takes note of the settings that a workload's set-up may have changed for its connection.
    fn read_settings(&mut self, _link: &mut Link) -> Result<(), Failure> {
        Ok(())
    }

    /// Fails if one of these functions, or one that they call, does what no rollback undoes.
    fn check_calls(&self, link: &mut Link, calls: &BTreeSet<String>) -> Result<(), Failure>;

    /// Asks the catalog what the text cannot tell. Fails where a rollback would not undo the statement, and otherwise
    /// returns warnings about the user's tables.
    fn audit(&self, link: &mut Link, subject: &Subject) -> Result<Vec<String>, Failure>;

    fn plan(&self, link: &mut Link, subject: &Subject, degree: &Degree) -> Result<Prepared, Failure>;

    /// Makes a checked run and adds the DOP that the server really used.
    fn observe(
        &mut self,
        link: &mut Link,
        subject: &Subject,
        prepared: &Prepared,
        limit: Option<Duration>,
        run: CheckedRun,
    ) -> Result<Execution, Failure>;

    /// Brings a scratch table back to its size after a rolled-back write.
    fn tidy(&self, _link: &mut Link, _scratch: &str, _subject: &Subject) -> Result<(), Failure> {
        Ok(())
    }

    fn remedies(&self, subject: &Subject, prepared: &Prepared, dop: u32) -> Vec<Remedy>;
}

impl Request {
    /// Does `work` under these settings, in a transaction that is rolled back.
    pub fn rolled_back<T>(
        &self,
        link: &mut Link,
        read_only: bool,
        work: impl FnOnce(&mut Link) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        link.rolled_back(read_only, |link| {
            link.execute_all(&self.settings)?;
            work(link)
        })
    }

    /// Even EXPLAIN can call functions, so it too runs in a transaction, a read-only one.
    pub fn explain(&self, link: &mut Link, explain: &str) -> Result<String, Failure> {
        self.rolled_back(link, true, |link| Ok(link.column(&format!("{explain} {}", self.text))?.join("\n")))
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
