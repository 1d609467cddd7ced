//! A plan for jobs that share a worker budget: for a terminal, as JSON, and as a page.

use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;
use pxtune_advisor::job::Form;
use pxtune_advisor::record::{Basis, Run, Statement};
use pxtune_advisor::schedule::{MOST_STEPS, Plan, Slot, Unschedulable};
use pxtune_plan::EngineId;
use serde_json::json;

use super::terminal::{self, list, paragraph, table};
use super::wording::job::span;
use super::words::{self, count};
use super::{files, html};
use crate::input::saved_run::SavedRun;

pub struct Schedule<'r> {
    /// Each job's name, and its run.
    pub jobs: Vec<String>,
    pub runs: Vec<&'r Run>,
    pub workers: u32,
    pub deadline: Option<f64>,
    pub plan: Plan,
    /// One job after another, each at its fastest DOPs within the budget.
    pub alone: Plan,
}

/// The setting that holds the workers which all statements share.
pub fn budget_setting(engine: EngineId) -> &'static str {
    if engine == EngineId::PostgreSql { "max_parallel_workers" } else { "parallel_servers_target" }
}

pub fn refusal(cause: &Unschedulable, saved: &[SavedRun], workers: u32) -> String {
    let path = |job: &usize| saved[*job].path.display();
    let run = |job: &usize| &saved[*job].run;
    match cause {
        Unschedulable::OtherCores { job } => format!(
            "{} is for {} and {} for {}, so they are not jobs of one server; sweep both for the same cores, or advise \
             one again with `pxtune report --cores`",
            path(&0),
            count(run(&0).cores, "core"),
            path(job),
            count(run(job).cores, "core"),
        ),
        Unschedulable::OtherEngine { job } => format!(
            "{} was swept on the engine {} and {} on {}, so they are not jobs of one server",
            path(&0),
            run(&0).target.engine,
            path(job),
            run(job).target.engine
        ),
        Unschedulable::SeveralClients { job } => {
            format!("{} was swept with --clients {}, and a job's step runs once", path(job), run(job).clients)
        }
        Unschedulable::NoSteps { job } => format!("{} has no statements", path(job)),
        Unschedulable::NoAdvice { job, step } => {
            format!("{}: the step {step} has no advice, so the job's time is not known", path(job))
        }
        Unschedulable::TooWide { job, step, workers: needed } => format!(
            "{}: the step {step} holds {needed} workers at its lowest DOP, more than --workers {workers}; sweep it with \
             lower DOPs",
            path(job)
        ),
        Unschedulable::TooManySteps => format!("the runs have more than the limit of {MOST_STEPS} steps in all"),
    }
}

impl Schedule<'_> {
    pub fn statement(&self, slot: &Slot) -> &Statement {
        &self.runs[slot.job].statements[slot.step]
    }

    pub fn dop(&self, slot: &Slot) -> String {
        if self.statement(slot).form == Form::Truncate { words::UNKNOWN.into() } else { slot.mode.dop.to_string() }
    }

    pub fn is_in_time(&self) -> bool {
        self.deadline.is_none_or(|deadline| self.plan.ends_by(deadline))
    }

    /// A plan is measured only if all its runs are.
    pub fn basis(&self) -> Basis {
        self.runs.iter().map(|run| run.basis).find(|basis| *basis != Basis::Measured).unwrap_or(Basis::Measured)
    }

    pub fn summary(&self) -> Vec<String> {
        let (plan, alone) = (&self.plan, &self.alone);
        let aim = match self.deadline.map(words::duration) {
            None => "This is the earliest finish that was found.".into(),
            Some(deadline) if self.is_in_time() => {
                format!("This is the cheapest plan found that meets the deadline of {deadline}.")
            }
            Some(deadline) => format!(
                "No plan was found that meets the deadline of {deadline}; this, the earliest finish, misses it by {}.",
                span(plan.seconds - self.deadline.unwrap_or_default())
            ),
        };
        vec![
            format!(
                "Within a budget of {}, the last of {} ends after {}, on {} worker-seconds. {aim}",
                count(self.workers, "worker"),
                count(self.jobs.len(), "job"),
                span(plan.seconds),
                words::number(plan.worker_seconds)
            ),
            format!(
                "Each job alone at its fastest DOPs, one after another, takes {} on {} worker-seconds. Against that, the \
                 plan changes the time by {} and the worker-seconds by {}.",
                span(alone.seconds),
                words::number(alone.worker_seconds),
                words::change(plan.seconds / alone.seconds - 1.0),
                words::change(plan.worker_seconds / alone.worker_seconds - 1.0)
            ),
            format!(
                "Set {} to {}, plus what other statements need at that time.",
                budget_setting(self.runs[0].target.engine),
                plan.peak_workers()
            ),
        ]
    }

    pub fn caveats(&self) -> Vec<String> {
        let named = |applies: &dyn Fn(&Run) -> bool| {
            let jobs = self.jobs.iter().zip(&self.runs).filter(|(_, run)| applies(run));
            Some(jobs.map(|(name, _)| name).join(", ")).filter(|names| !names.is_empty())
        };
        let cores = self.runs[0].cores;
        let lacks_cpu_time = |run: &Run| {
            run.statements
                .iter()
                .filter(|step| step.form != Form::Truncate)
                .flat_map(|step| &step.points)
                .any(|point| point.cpu_seconds.is_none())
        };
        let caveats = [
            Some(format!(
                "Times are {}, for {}, and each step was timed alone. Steps that run together also share memory and \
                 storage, and may wait for each other's locks.",
                words::basis(self.basis()),
                count(cores, "core")
            )),
            (self.workers > cores).then(|| match named(&lacks_cpu_time) {
                None => {
                    "The budget is above the cores, so steps overlap only where their CPU time leaves them room.".into()
                }
                Some(_) => {
                    "The budget is above the cores, and the runs do not show how many a step keeps busy, so steps \
                            that overlap may take longer than planned."
                        .into()
                }
            }),
            named(&|run| run.chain.is_none() && run.statements.len() > 1)
                .map(|jobs| format!("Swept without --chain, so no step saw what the one before it wrote: {jobs}.")),
            named(&|run| run.chain.is_some_and(|chain| chain.steps_left_out > 0))
                .map(|jobs| format!("Swept with --only, so some steps are not in the plan: {jobs}.")),
        ];
        caveats.into_iter().flatten().collect()
    }

    pub fn text(&self) -> String {
        let rows = self.plan.slots.iter().map(|slot| {
            let step = format!("{}: {}", self.jobs[slot.job], self.statement(slot).name);
            vec![step, self.dop(slot), slot.mode.workers.to_string(), span(slot.start), span(slot.end())]
        });
        terminal::join([
            self.summary().iter().map(|line| paragraph(line)).join("\n"),
            table(&["Job and step", "DOP", "Workers", "Start", "End"], rows),
            list("Keep in mind", self.caveats().into_iter()),
        ])
    }

    pub fn json(&self) -> Result<String> {
        let step = |slot: &Slot| {
            json!({
                "job": self.jobs[slot.job],
                "name": self.statement(slot).name,
                "dop": slot.mode.dop,
                "workers": slot.mode.workers,
                "start": slot.start,
                "end": slot.end(),
            })
        };
        let mut object = json!({
            "workers": self.workers,
            "seconds": self.plan.seconds,
            "worker_seconds": self.plan.worker_seconds,
            "peak_workers": self.plan.peak_workers(),
            "deadline_seconds": self.deadline,
            "meets_deadline": self.deadline.map(|_| self.is_in_time()),
            "alone_seconds": self.alone.seconds,
            "alone_worker_seconds": self.alone.worker_seconds,
            "cores": self.runs[0].cores,
            "basis": self.basis(),
            "steps": self.plan.slots.iter().map(step).collect_vec(),
            "caveats": self.caveats(),
        });
        object[budget_setting(self.runs[0].target.engine)] = self.plan.peak_workers().into();
        Ok(serde_json::to_string_pretty(&object)?)
    }

    /// Returns the page's path.
    pub fn save(&self, folder: &Path) -> Result<PathBuf> {
        files::write(folder.join("schedule.json"), &(self.json()? + "\n"))?;
        files::write(folder.join("schedule.html"), &html::schedule::page(self)?)
    }
}
