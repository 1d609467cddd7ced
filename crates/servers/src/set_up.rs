//! Carries out a script's set-up.

use std::collections::HashSet;

use crate::link::Link;
use crate::recorder::Transcript;
use crate::safety::{SetUp, Tokens};
use crate::script::{Action, Script};
use crate::server::Server;
use crate::table::ScratchTables;
use crate::{Failure, scratch};

/// Hears what a long step is doing: its name, the units done and the units in all.
pub type StepListener<'a> = &'a dyn Fn(&str, usize, usize);

pub struct SettingUp<'a> {
    pub server: &'a dyn Server,
    pub link: &'a mut Link,
    pub script: &'a Script<'a>,
    pub progress: StepListener<'a>,
    /// In a dry run there are no tables to load or to analyse, so it only says that it would.
    pub transcript: Option<&'a Transcript>,
}

impl SettingUp<'_> {
    /// Fails if any of the set-up calls stored code that could outlast the scratch space.
    pub fn check_calls(&mut self) -> Result<(), Failure> {
        // A dump has many statements that all call the same.
        let mut checked = HashSet::new();
        for action in &self.script.actions {
            let Action::Send { sql, line, .. } = action else { continue };
            let tokens = Tokens::read(sql, self.link.dialect()).map_err(Failure::Fatal)?;
            if tokens.is(0, &["SET"]) || checked.insert(tokens.calls()) {
                self.server.check_calls(self.link, &tokens).map_err(|failure| self.at_line(*line, failure))?;
            }
        }
        Ok(())
    }

    /// A refusal is `Failure::Statement`, and then nothing was made.
    pub fn create_scratch(&mut self, name: &str) -> Result<(), Failure> {
        self.server.send_to_scratch(self.link, &self.link.dialect().create_scratch(name))
    }

    pub fn send_all(&mut self) -> Result<(), Failure> {
        for (done, action) in self.script.actions.iter().enumerate() {
            let (line, outcome) = match (action, self.transcript) {
                (Action::Send { sql, line, kind }, _) => {
                    (self.progress)("setting up", done, self.script.actions.len());
                    (line, self.send(sql, *kind))
                }
                (Action::Load { table, line, .. }, Some(transcript)) => {
                    transcript.remark(&format!("Line {line}: rows are loaded into {table}."));
                    continue;
                }
                (Action::Load { line, fill, .. }, None) => {
                    let as_failure = |error: anyhow::Error| {
                        error.downcast().unwrap_or_else(|error| Failure::Statement(format!("{error:#}")))
                    };
                    (line, fill(&mut ScratchTables { link: self.link }).map_err(as_failure))
                }
            };
            outcome.map_err(|failure| self.at_line(*line, failure))?;
        }
        if self.script.needs_scratch { self.link.commit() } else { Ok(()) }
    }

    fn send(&mut self, sql: &str, kind: SetUp) -> Result<(), Failure> {
        let (dialect, link) = (self.link.dialect(), &mut *self.link);
        link.confirm_reading(sql)?;
        match kind {
            SetUp::Computed if !dialect.sets_per_transaction() => {
                link.remember(&[dialect.begin(true), sql, dialect.roll_back()].map(String::from));
                if self.script.needs_scratch {
                    link.execute_slow(sql)
                } else {
                    link.rolled_back(true, |link| link.execute_slow(sql))
                }
            }
            SetUp::Setting | SetUp::Computed => link.set(&[sql.into()]),
            SetUp::LocalSetting => link.execute_slow(sql),
            SetUp::Begin => link.begin(false),
            SetUp::Commit => link.commit(),
            SetUp::Rollback => link.roll_back(),
            SetUp::Scratch => self.server.send_to_scratch(link, sql),
            SetUp::Needless => Ok(()),
        }
    }

    /// Returns a warning for each table whose statistics the server would not gather.
    pub fn gather_statistics(&mut self, scratch: &str) -> Result<Vec<String>, Failure> {
        let dialect = self.link.dialect();
        if let Some(transcript) = self.transcript {
            transcript.remark(&format!("For each table: {}", dialect.gather_statistics(scratch, "...")));
        }
        let (tables, mut warnings) = (scratch::tables(self.link)?, Vec::new());
        for (done, table) in tables.iter().enumerate() {
            match self.link.execute_outside_transaction(&dialect.gather_statistics(scratch, table)) {
                Err(Failure::Statement(cause)) => {
                    warnings
                        .push(format!("{table} has no statistics, so its plans may differ from production's: {cause}"));
                }
                outcome => outcome?,
            }
            (self.progress)("gathering statistics", done + 1, tables.len());
        }
        Ok(warnings)
    }

    fn at_line(&self, line: u64, failure: Failure) -> Failure {
        match scratch::explain_missing(self.link.dialect(), failure) {
            // A source of rows has its own way of saying so.
            Failure::Statement(_) if self.link.is_interrupted() => Failure::Interrupted,
            Failure::Statement(cause) => Failure::Fatal(format!("{}:{line}: {cause}", self.script.workload)),
            other => other,
        }
    }
}
