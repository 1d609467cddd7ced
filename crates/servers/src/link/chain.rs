//! A transaction that first repeats a job's earlier steps, and in which later work is undone only as far as them.

use std::time::Duration;

use super::{Link, Wait};
use crate::Failure;

/// A step of a job on the user's own tables, which is never committed.
#[derive(Clone)]
pub struct EarlierStep {
    /// Its file and line.
    pub place: String,
    pub sql: String,
    pub creates_table: bool,
}

impl Link {
    /// `leave_chain` must follow, whatever this returns.
    pub fn enter_chain(
        &mut self,
        steps: &[EarlierStep],
        read_only: bool,
        limit: Option<Duration>,
    ) -> Result<(), Failure> {
        self.begin(read_only)?;
        for EarlierStep { place, sql, .. } in steps {
            self.within(limit, |link| link.measure(sql, &[], false, limit)).map_err(|failure| match failure {
                Failure::Statement(_) | Failure::TimedOut(_) => {
                    Failure::Statement(format!("the earlier step at {place} failed: {failure}"))
                }
                other => other,
            })?;
        }
        self.is_in_chain = true;
        Ok(())
    }

    /// Rolls everything back.
    pub fn leave_chain<T>(&mut self, outcome: Result<T, Failure>) -> Result<T, Failure> {
        self.is_in_chain = false;
        self.roll_back_after(outcome)
    }

    pub(super) fn undone_within_chain<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.query("SAVEPOINT pxtune")?;
        let outcome = work(self);
        let undone = self.send(Wait::CleanUp, "ROLLBACK TO SAVEPOINT pxtune");
        outcome.and_then(|value| undone.map(|_| value))
    }
}
