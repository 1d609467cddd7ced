//! A job whose steps each see what the ones before wrote.
//!
//! In a scratch space a step is committed once it has been measured. On the user's own tables nothing ever is: every
//! later plan and run first repeats the earlier steps, in the transaction that is rolled back.

use std::collections::BTreeMap;
use std::sync::Arc;

use pxtune_sql::Source;
use pxtune_sql::parameters::{self, Bound};

use super::Session;
use crate::Failure;
use crate::link::EarlierStep;
use crate::safety::{Effects, SetUp, Tokens};
use crate::script::{Action, Script, Subject, WorkloadPart, WorkloadText};
use crate::set_up::StepListener;

impl Session {
    /// Goes on from what was prepared: the workload's set-up is the steps that come next, and its measured statement is
    /// the one after them. Returns warnings.
    pub fn advance<'a>(
        &mut self,
        workload: &'a WorkloadText<'a>,
        progress: StepListener,
    ) -> Result<Vec<String>, Failure> {
        let (dialect, in_scratch) = (self.link.dialect(), self.scratch.is_some());
        let spelt = |sql: &str| {
            if workload.is_bundled {
                dialect.bundled_statement(&dialect.bundled_set_up(sql))
            } else {
                Ok(sql.to_owned())
            }
        };
        let (subjects, warnings) = (Vec::new(), Vec::new());
        let mut script =
            Script { workload: workload.name, actions: Vec::new(), needs_scratch: in_scratch, warnings, subjects };
        self.prepared.clear();
        for part in &workload.parts {
            match part {
                WorkloadPart::SetUp(Source { text, position }) => {
                    let place = format!("{}:{}", workload.name, position.line);
                    let action = spelt(text).map_err(Failure::Statement).and_then(|sql| {
                        if in_scratch {
                            self.as_set_up(sql, position.line)
                        } else {
                            self.repeat_from_now(sql, &place, position.line)
                        }
                    });
                    script.actions.extend(action.map_err(|failure| match failure {
                        Failure::Statement(cause) => Failure::Statement(format!("{place}: {cause}")),
                        other => other,
                    })?);
                }
                WorkloadPart::Load { line, .. } if !in_scratch => {
                    return Err(Failure::Statement(format!(
                        "{}:{line}: rows are loaded only into tables that the workload creates; put a CREATE TABLE \
                         before its first named statement",
                        workload.name
                    )));
                }
                WorkloadPart::Load { table, line, fill } => {
                    script.actions.push(Action::Load { table, line: *line, fill })
                }
                WorkloadPart::Measure { name, sql, bind } => {
                    self.carry_out(&mut script, progress)?;
                    let subject = spelt(sql)
                        .and_then(|sql| parameters::bind(&sql, dialect.quoting(), bind))
                        .and_then(|bound| Subject::new(name, bound, dialect, in_scratch, &self.options));
                    // The first step was admitted, with its warnings, when the job was prepared.
                    let was_admitted = self.subjects.drain().any(|(earlier, _)| earlier == *name);
                    let admitted = subject.map_err(Failure::Statement).and_then(|subject| {
                        let warnings = self.admit_step(&subject)?;
                        script.warnings.extend(warnings.into_iter().filter(|_| !was_admitted));
                        Ok(Arc::new(subject))
                    });
                    let subject = match admitted {
                        Err(Failure::Statement(cause)) => Err(cause),
                        outcome => Ok(outcome?),
                    };
                    self.subjects.insert((*name).to_owned(), subject);
                }
            }
        }
        Ok(script.warnings)
    }

    fn carry_out(&mut self, script: &mut Script, progress: StepListener) -> Result<(), Failure> {
        if script.actions.is_empty() && !self.subjects.is_empty() {
            return Ok(());
        }
        let limit = self.limit;
        let warnings = self.set_up(script, progress)?;
        self.limit = self.limit.or(limit);
        script.warnings.extend(warnings);
        self.server.read_settings(&mut self.link)
    }

    /// The step as set-up. `None` where it would change nothing.
    fn as_set_up(&self, sql: String, line: u64) -> Result<Option<Action<'static>>, Failure> {
        let dialect = self.link.dialect();
        let tokens = Tokens::read(&sql, dialect).map_err(Failure::Statement)?;
        match SetUp::of(&tokens) {
            Ok(SetUp::Needless) => Ok(None),
            Ok(kind) => Ok(Some(Action::Send { sql: dialect.confine_set_up(&sql, &tokens).0, line, kind })),
            Err(_) if Effects::of(&tokens).is_ok_and(|effects| !effects.writes) => Ok(None),
            Err(cause) => Err(Failure::Statement(format!(
                "a step is committed in the scratch {}, and this is refused: {cause}",
                dialect.namespace()
            ))),
        }
    }

    /// Adds the step to those that every later run repeats. A setting is returned instead, to be made once.
    fn repeat_from_now(&mut self, sql: String, place: &str, line: u64) -> Result<Option<Action<'static>>, Failure> {
        let dialect = self.link.dialect();
        let tokens = Tokens::read(&sql, dialect).map_err(Failure::Statement)?;
        let mut step = EarlierStep { place: place.into(), sql, creates_table: false };
        match SetUp::of(&tokens) {
            Ok(SetUp::Needless | SetUp::Begin | SetUp::Commit) => return Ok(None),
            Ok(SetUp::Setting | SetUp::Computed) if dialect.sets_only_user_variables(&tokens) => {
                self.link.confirm_reading(&step.sql)?;
                self.server.check_calls(&mut self.link, &tokens)?;
            }
            Ok(kind @ (SetUp::Setting | SetUp::Computed | SetUp::LocalSetting)) => {
                let kind = if kind == SetUp::LocalSetting { SetUp::Setting } else { kind };
                return Ok(Some(Action::Send { sql: dialect.confine_set_up(&step.sql, &tokens).0, line, kind }));
            }
            _ => {
                let bound = Bound { text: step.sql.clone(), parameters: Vec::new() };
                let subject = Subject::new(place, bound, dialect, false, &self.options);
                let subject = subject.map_err(Failure::Statement)?;
                let was_measured = self.subjects.values().flatten().any(|measured| measured.text == subject.text);
                if !was_measured {
                    self.admit_step(&subject)?.iter().for_each(|warning| (self.options.warn)(warning));
                }
                if subject.is_read_only {
                    return Ok(None);
                }
                if subject.effects.creates {
                    // The text that is sent keeps the new table from the server's replicas.
                    let plan =
                        |session: &mut Self| session.server.plan(&mut session.link, &subject, 1, &BTreeMap::new());
                    (step.sql, step.creates_table) = (self.after_earlier_steps(plan)?.request.text, true);
                }
            }
        }
        self.earlier_steps.push(step);
        Ok(None)
    }

    /// Judging a step needs the earlier ones only for the tables that they make.
    fn admit_step(&mut self, subject: &Subject) -> Result<Vec<String>, Failure> {
        let mut warnings = if self.earlier_steps.iter().any(|step| step.creates_table) {
            self.after_earlier_steps(|session| session.admit(subject))?
        } else {
            self.admit(subject)?
        };
        if self.options.allow_dml && !self.earlier_steps.is_empty() {
            warnings.push("each run of a later step first repeats the earlier ones, and holds their locks too".into());
        }
        Ok(warnings)
    }

    /// Does `work` on what the earlier steps write, if there are any that were not committed, and undoes them.
    pub(super) fn after_earlier_steps<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        if self.earlier_steps.is_empty() {
            return work(self);
        }
        let entered = self.link.enter_chain(&self.earlier_steps, !self.options.allow_dml, self.limit);
        let outcome = entered.and_then(|()| work(self));
        self.link.leave_chain(outcome)
    }
}
