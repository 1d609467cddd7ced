//! Everything that a sweep measured, and nothing that it concluded.
//!
//! `Measurements` is built entry by entry, in the same way while a sweep runs and when its file is read again.

mod entry;
mod packed;
mod statement;

use std::collections::HashMap;

pub use entry::{Capabilities, Check, Conditions, ContestAim, Ending, Entry, FORMAT, Planned, Timing, Undo};
pub use statement::{AtDop, Contest, StatementRuns};

#[derive(Debug, Clone, PartialEq)]
pub struct Measurements {
    pub conditions: Conditions,
    /// In the order of the workloads.
    pub statements: Vec<StatementRuns>,
    pub calibration_seconds: Vec<f64>,
    /// `None` while the sweep runs, or if it was killed.
    pub ending: Option<Ending>,
    positions: HashMap<String, usize>,
}

/// An entry that does not follow from those before it, as in a file that was edited.
#[derive(Debug, thiserror::Error)]
pub enum Misplaced {
    #[error("no earlier line names the statement {0}")]
    UnknownStatement(String),
    #[error("an earlier line names the statement {0} too")]
    RepeatedStatement(String),
    #[error("no earlier line has the plan that this one needs")]
    NotPlanned,
    #[error("a DOP or a time is not above zero")]
    NotPositive,
}

impl Measurements {
    pub fn new(conditions: Conditions) -> Self {
        Self {
            conditions,
            statements: Vec::new(),
            calibration_seconds: Vec::new(),
            ending: None,
            positions: HashMap::new(),
        }
    }

    pub fn statement(&self, name: &str) -> Option<&StatementRuns> {
        Some(&self.statements[*self.positions.get(name)?])
    }

    fn statement_mut(&mut self, name: &str) -> Result<&mut StatementRuns, Misplaced> {
        let position = self.positions.get(name).ok_or_else(|| Misplaced::UnknownStatement(name.into()))?;
        Ok(&mut self.statements[*position])
    }

    fn at_dop_mut(&mut self, timing: &Timing) -> Result<&mut AtDop, Misplaced> {
        self.statement_mut(&timing.statement)?.dops.get_mut(&timing.dop).ok_or(Misplaced::NotPlanned)
    }

    fn contest_mut(&mut self, timing: &Timing) -> Result<&mut Contest, Misplaced> {
        self.statement_mut(&timing.statement)?.contests.last_mut().ok_or(Misplaced::NotPlanned)
    }

    pub fn add(&mut self, entry: Entry) -> Result<(), Misplaced> {
        if !is_positive(&entry) {
            return Err(Misplaced::NotPositive);
        }
        match entry {
            Entry::Target(info) => self.conditions.target = info,
            Entry::Statement { name, step, sql, production, writes } => {
                if self.positions.insert(name.clone(), self.statements.len()).is_some() {
                    return Err(Misplaced::RepeatedStatement(name));
                }
                self.statements.push(StatementRuns { name, step, sql, production, writes, ..StatementRuns::default() });
            }
            Entry::TypicalPlan { statement, plan, table_rows } => {
                let runs = self.statement_mut(&statement)?;
                (runs.typical_plan, runs.table_rows) = (Some(plan), table_rows);
            }
            Entry::Plan { statement, dop, plan, remedies } => {
                self.statement_mut(&statement)?.dops.insert(dop, AtDop { dop, plan, remedies, ..AtDop::default() });
            }
            Entry::Check { statement, dop, check } => self.statement_mut(&statement)?.add_check(dop, check),
            Entry::Run(timing) => self.at_dop_mut(&timing)?.runs.push(timing),
            Entry::EmptyRun(timing) => self.at_dop_mut(&timing)?.empty_runs.push(timing),
            Entry::Timeout { statement, dop, limit_seconds } => {
                self.statement_mut(&statement)?.time_out(dop, limit_seconds)
            }
            Entry::Contest { statement, dop, hint, workers, aim } => {
                self.statement_mut(&statement)?.contests.push(Contest {
                    dop,
                    hint,
                    workers,
                    aim,
                    ..Contest::default()
                });
            }
            Entry::HotKey { statement, dfo, key } => drop(self.statement_mut(&statement)?.hot_keys.insert(dfo, key)),
            Entry::PlainRun(timing) => self.contest_mut(&timing)?.plain.push(timing),
            Entry::HintedRun(timing) => self.contest_mut(&timing)?.hinted.push(timing),
            Entry::Finding { statement, finding } => self.statement_mut(&statement)?.findings.push(finding),
            Entry::Failure { statement, error } => self.statement_mut(&statement)?.error = Some(error),
            Entry::TooWide { statement, dop, cause } => self.statement_mut(&statement)?.give_up_from(dop, &cause),
            Entry::DopFailed { statement, dop, cause } => self.statement_mut(&statement)?.fail_at(dop, cause),
            Entry::OtherLoad { statement, core_seconds, taken_by_others } => {
                let runs = self.statement_mut(&statement)?;
                runs.core_seconds += core_seconds;
                runs.taken_by_others += taken_by_others;
            }
            Entry::Resumed => {
                self.ending = None;
                self.statements.iter_mut().for_each(StatementRuns::forget_failures);
            }
            Entry::Calibration { seconds } => self.calibration_seconds.push(seconds),
            Entry::End { ending } => self.ending = Some(ending),
        }
        Ok(())
    }
}

/// The statistics take logarithms of DOPs and times.
fn is_positive(entry: &Entry) -> bool {
    match entry {
        Entry::Plan { dop, .. } => *dop > 0,
        Entry::Statement { production, .. } => {
            production.today.is_none_or(|today| today.seconds > 0.0 && today.dop > 0)
        }
        Entry::Run(timing) | Entry::EmptyRun(timing) | Entry::PlainRun(timing) | Entry::HintedRun(timing) => {
            timing.seconds > 0.0
        }
        Entry::Timeout { limit_seconds: seconds, .. } | Entry::Calibration { seconds } => *seconds > 0.0,
        _ => true,
    }
}
