//! Reads the server's past.

use std::collections::BTreeSet;

use pxtune_sql::Quoting;

use super::Session;
use crate::Failure;
use crate::history::{History, Log, PastStatement, Relation};

impl Session {
    /// Statements that take less than `shortest_seconds` may come without their text.
    pub fn history(&mut self, log: Option<Log>, shortest_seconds: f64) -> Result<History, Failure> {
        // The new connection has pxtune's bounds on waits.
        self.link.renew()?;
        self.server.history(&mut self.link, log, shortest_seconds)
    }

    /// Adds what takes a further query to know of one statement, such as its DOP.
    pub fn complete(&mut self, statement: &mut PastStatement) -> Result<(), Failure> {
        self.server.complete(&mut self.link, statement)
    }

    /// The tables and views with these lower-case names and all that they depend on, each after what it needs.
    pub fn schema(&mut self, names: &BTreeSet<String>) -> Result<Vec<Relation>, Failure> {
        self.server.schema(&mut self.link, names)
    }

    pub fn quoting(&self) -> Quoting {
        self.link.dialect().quoting()
    }

    pub fn database(&self) -> Option<&str> {
        self.link.address().database.as_deref()
    }
}
