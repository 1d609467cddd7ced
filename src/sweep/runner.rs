//! Makes single runs, checks their results, and logs them.

use pxtune_advisor::conclude::{Machinery, View, goal_of_a_step};
use pxtune_advisor::findings::{Code, Finding, FromRuns};
use pxtune_advisor::measurements::{Check, Entry, StatementRuns, Timing};
use pxtune_advisor::record::Basis;
use pxtune_plan::profile::Profile;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::log::Log;
use super::{Host, Settings};
use crate::machine::CoreTime;
use crate::targets::{Degree, Execution, Failure, Target};
use crate::workload::NamedStatement;

/// How often each client repeats a query for one sample, so that most of the time all of them are busy.
const CLIENT_REPEATS: u32 = 4;
/// From this length on, what a first run spends on warming up is lost in its time.
const LONG_RUN_SECONDS: f64 = 2.0;
/// Runs without data at each DOP. They are quick, and their median counts.
const EMPTY_RUNS: usize = 3;

/// What every statement's sweep shares.
pub struct Runner<'a> {
    pub target: &'a mut dyn Target,
    pub host: &'a dyn Host,
    pub settings: &'a Settings,
    pub log: Log<'a>,
    pub random: Xoshiro256PlusPlus,
}

impl<'a> Runner<'a> {
    pub fn new(target: &'a mut dyn Target, host: &'a dyn Host, settings: &'a Settings, log: Log<'a>) -> Self {
        Self { target, host, settings, log, random: Xoshiro256PlusPlus::seed_from_u64(settings.seed) }
    }

    /// What has been measured of a statement so far.
    pub fn runs(&self, statement: &NamedStatement) -> &StatementRuns {
        self.log.measurements.statement(&statement.name).expect("every statement is logged before the first run")
    }

    pub fn view(&self, statement: &NamedStatement) -> View<'_> {
        let conditions = &self.log.measurements.conditions;
        View::new(self.runs(statement), Machinery::of(conditions), goal_of_a_step(conditions, self.settings.goal))
    }

    /// Logs the findings whose code is new: each DOP tends to repeat them in its own figures.
    pub fn note(&mut self, statement: &NamedStatement, mut findings: Vec<Finding>) -> Result<(), Failure> {
        findings.retain(|finding| !self.runs(statement).has_finding(finding.code()));
        let entry = |finding| Entry::Finding { statement: statement.name.clone(), finding };
        findings.into_iter().try_for_each(|finding| self.log.add(&entry(finding)))
    }

    /// A DOP's first run, which warms it up and proves its result. A long one is a sample of `round` too, if it can be.
    pub fn check(&mut self, statement: &NamedStatement, dop: u32, round: u32) -> Result<(), Failure> {
        let execution = match self.target.run(statement, &Degree::uniform(dop), true) {
            Ok(execution) => execution,
            Err(failure) => return self.end_dop(statement, dop, failure),
        };
        self.verify(statement, &format!("DOP {dop}"), &execution)?;
        let Execution { seconds, rows, checksum, actual_dop, rows_are_open, is_sample, cpu_seconds, profile, findings } =
            execution;
        let busy_workers = profile.as_ref().and_then(Profile::busy_workers);
        let (name, check) = (statement.name.clone(), Check { rows, checksum, rows_are_open, actual_dop, busy_workers });
        self.log.add(&Entry::Check { statement: name.clone(), dop, check })?;
        // Workers that wait for a core look uneven whatever their rows.
        let is_evidence = |finding: &Finding| finding.code() != Code::Skew || dop <= self.settings.cores;
        self.note(statement, findings.into_iter().filter(is_evidence).collect())?;
        if is_sample && seconds >= LONG_RUN_SECONDS && self.settings.clients == 1 {
            let latencies = Vec::new();
            self.log.add(&Entry::Run(Timing {
                statement: name,
                dop,
                round,
                seconds,
                cpu_seconds,
                latencies,
                profile,
            }))?;
        }
        Ok(())
    }

    pub fn sample(&mut self, statement: &NamedStatement, dop: u32, round: u32) -> Result<(), Failure> {
        match self.time(statement, &Degree::uniform(dop), round) {
            Ok(timing) => self.log.add(&Entry::Run(timing)),
            Err(failure) => self.end_dop(statement, dop, failure),
        }
    }

    /// Times one run, or one batch of several clients' runs, and checks its row count.
    pub fn time(&mut self, statement: &NamedStatement, degree: &Degree, round: u32) -> Result<Timing, Failure> {
        let label = format!("DOP {}", degree.dop);
        let timing = Timing { statement: statement.name.clone(), dop: degree.dop, round, ..Timing::default() };
        let machinery = Machinery::of(&self.log.measurements.conditions).for_statement(self.runs(statement));
        if machinery.clients > 1 && machinery.basis == Basis::Measured {
            let batch = self.target.run_concurrently(statement, degree, machinery.clients, CLIENT_REPEATS)?;
            batch.runs.iter().try_for_each(|run| self.verify_rows(statement, &label, run.rows))?;
            let latencies = batch.runs.iter().map(|run| run.seconds).collect();
            return Ok(Timing { seconds: batch.seconds / f64::from(CLIENT_REPEATS), latencies, ..timing });
        }
        let Execution { seconds, rows, cpu_seconds, profile, findings, .. } =
            self.target.run(statement, degree, false)?;
        if machinery.basis != Basis::Measured && profile.is_none() {
            return Err(Failure::Statement("it recorded no work to project from".into()));
        }
        self.verify_rows(statement, &label, rows)?;
        self.note(statement, findings)?;
        Ok(Timing { seconds, cpu_seconds, profile, ..timing })
    }

    /// Times what a DOP costs however few rows there are, where the target can show it.
    pub fn time_without_data(&mut self, statement: &NamedStatement, dop: u32) -> Result<(), Failure> {
        for _ in self.runs(statement).dops[&dop].empty_runs.len()..EMPTY_RUNS {
            let Some(Execution { seconds, profile, .. }) = self.target.fixed_cost(statement, &Degree::uniform(dop))
            else {
                break;
            };
            self.log.add(&Entry::EmptyRun(Timing {
                statement: statement.name.clone(),
                dop,
                seconds,
                profile,
                ..Timing::default()
            }))?;
        }
        Ok(())
    }

    /// Logs a failure that ends one statement. One that ends the sweep is passed on.
    pub fn give_up_on(&mut self, statement: &NamedStatement, failure: Failure) -> Result<(), Failure> {
        match failure {
            Failure::Interrupted | Failure::Fatal(_) => Err(failure),
            _ => self.log.add(&Entry::Failure { statement: statement.name.clone(), error: failure.to_string() }),
        }
    }

    /// A timeout, a failing command or too many threads end a DOP and no more. Any other failure is passed on.
    fn end_dop(&mut self, statement: &NamedStatement, dop: u32, failure: Failure) -> Result<(), Failure> {
        let statement = statement.name.clone();
        match failure {
            Failure::TimedOut(limit) => {
                self.log.add(&Entry::Timeout { statement, dop, limit_seconds: limit.as_secs_f64() })
            }
            Failure::TooWide(cause) => self.log.add(&Entry::TooWide { statement, dop, cause }),
            Failure::AtThisDop(cause) => {
                self.host.warn(&format!("at DOP {dop}, the command {cause}"));
                self.log.add(&Entry::DopFailed { statement, dop, cause })
            }
            other => Err(other),
        }
    }

    /// Logs what other processes took of the cores since `before`, while the statement ran.
    pub fn note_other_load(&mut self, statement: &NamedStatement, before: Option<CoreTime>) -> Result<(), Failure> {
        let Some((before, now)) = before.zip(self.host.core_time()) else { return Ok(()) };
        let (core_seconds, taken_by_others) = (now.all - before.all, now.taken_by_others - before.taken_by_others);
        self.log.add(&Entry::OtherLoad { statement: statement.name.clone(), core_seconds, taken_by_others })
    }

    fn verify_rows(&mut self, statement: &NamedStatement, label: &str, rows: Option<u64>) -> Result<(), Failure> {
        let first = self.runs(statement).first_check.clone();
        let Some((first_dop, first)) = first else { return Ok(()) };
        let Some((rows, first_rows)) = rows.zip(first.rows).filter(|(rows, first)| rows != first) else {
            return Ok(());
        };
        if self.target.has_live_tables(statement) {
            return self.note(statement, vec![FromRuns::RowsChanged.into()]);
        }
        if first.rows_are_open {
            return self.note(statement, vec![FromRuns::Unrepeatable.into()]);
        }
        Err(Failure::Statement(format!(
            "the row count is {rows} at {label} but was {first_rows} at DOP {first_dop}, so the runs cannot be compared"
        )))
    }

    /// Fails unless a checked run gave the same result as the first, or need not. `label` names the run in the error.
    pub fn verify(&mut self, statement: &NamedStatement, label: &str, execution: &Execution) -> Result<(), Failure> {
        self.verify_rows(statement, label, execution.rows)?;
        let runs = self.runs(statement);
        let Some((first_dop, Check { checksum: Some(expected), rows_are_open, .. })) = runs.first_check else {
            return Ok(());
        };
        if runs.has_finding(Code::Unrepeatable) || execution.checksum.is_none_or(|found| found == expected) {
            return Ok(());
        }
        // What the text does not show, such as a clock in a column's default, makes the first DOP disagree with itself.
        if !rows_are_open && self.target.run(statement, &Degree::uniform(first_dop), true)?.checksum == Some(expected) {
            return Err(Failure::Statement(format!(
                "the rows at {label} differ from those at DOP {first_dop}, so the runs cannot be compared"
            )));
        }
        self.note(statement, vec![FromRuns::Unrepeatable.into()])
    }
}
