//! Measures a job's steps in order, each on what the ones before it left.

use pxtune_advisor::measurements::{Check, Entry, Planned, Timing};
use pxtune_sql::step::creates_table;

use super::runner::Runner;
use super::timetable::Timetable;
use crate::targets::{Degree, Failure};
use crate::workload::{NamedStatement, Step, Workload};

/// What a chain's target is prepared with: the set-up, and the named statement that ends it. A job that brings no
/// tables works on the user's own, so even its first statements are steps, and none is set-up.
pub fn opening(workload: &Workload) -> Workload {
    let named = workload.steps.iter().position(|step| matches!(step, Step::Measure(_)));
    let first_steps = &workload.steps[..named.map_or(0, |at| at + 1)];
    let makes_table =
        |step: &Step| matches!(step, Step::SetUp(source) if creates_table(&source.text, workload.quoting));
    let brings_tables =
        first_steps.iter().any(makes_table) || workload.steps.iter().any(|step| matches!(step, Step::Load(_)));
    Workload { steps: if brings_tables { first_steps.to_vec() } else { Vec::new() }, ..workload.clone() }
}

pub fn measure_in_turn(
    workload: &Workload,
    opening: &Workload,
    timetable: &mut Timetable,
    runner: &mut Runner,
) -> Result<(), Failure> {
    let host = runner.host;
    let mut steps_done = opening.steps.len().saturating_sub(1);
    let mut broken_by = None;
    for (at, step) in workload.steps.iter().enumerate() {
        let Step::Measure(statement @ NamedStatement { is_left_out: false, .. }) = step else { continue };
        let start = host.now();
        if host.is_interrupted() || timetable.is_spent(start) {
            timetable.cut_short |= timetable.is_spent(start);
            break;
        }
        if broken_by.is_none() {
            let earlier = &workload.steps[std::mem::replace(&mut steps_done, at)..at];
            match runner.target.advance(workload, earlier, statement, &|step, done, all| host.loading(step, done, all))
            {
                Ok(warnings) => warnings.iter().for_each(|warning| host.warn(warning)),
                Err(failure @ (Failure::Interrupted | Failure::Fatal(_))) => return Err(failure),
                Err(failure) => broken_by = Some(failure),
            }
            timetable.note_loading(host.now() - start);
        }
        match &broken_by {
            None => super::measure_together(vec![statement], timetable, runner)?,
            Some(cause) => runner.give_up_on(
                statement,
                Failure::Statement(format!("skipped, as an earlier step cannot run: {cause}")),
            )?,
        }
    }
    Ok(())
}

impl Runner<'_> {
    /// For a statement that takes no DOP. Its one run stands at DOP 1.
    pub fn time_once(&mut self, statement: &NamedStatement) -> Result<(), Failure> {
        if self.runs(statement).timed().next().is_some() {
            // A resumed sweep has timed it already.
            return Ok(());
        }
        let seconds = self.target.run(statement, &Degree::uniform(1), false)?.seconds;
        let (name, plan) = (|| statement.name.clone(), Planned::default);
        let entries = [
            Entry::TypicalPlan { statement: name(), plan: plan(), table_rows: None },
            Entry::Plan { statement: name(), dop: 1, plan: plan(), remedies: Vec::new() },
            Entry::Check { statement: name(), dop: 1, check: Check { rows: Some(0), ..Check::default() } },
            Entry::Run(Timing { statement: name(), dop: 1, round: 1, seconds, ..Timing::default() }),
        ];
        entries.iter().try_for_each(|entry| self.log.add(entry))
    }
}
