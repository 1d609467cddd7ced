//! Turns the workers' logs into the phases that a projection schedules.

use super::statement::Statement;
use super::worker::Log;
use pxtune_plan::Actor;
use pxtune_plan::profile::{DfoWork, Phase, Profile, Task, Work};

pub fn assemble(statement: &Statement, mut coordinator: Log) -> Profile {
    let mut summary = statement.schedule.take_summary();
    coordinator.steps[0].own.cpu += summary.handover_cpu;
    summary.logs.sort_by_key(|log| (log.dfo, log.index));
    let logs_of = |dfo| summary.logs.iter().filter(|log| log.dfo == Some(dfo)).collect();
    let logs: Vec<Vec<&Log>> = (0..statement.dfos.len()).map(logs_of).collect();

    let mut phases = Vec::new();
    lay_out(statement, &logs, &[&coordinator], &mut phases);
    let work = statement.dfos.iter().zip(&logs).map(|(dfo, logs)| DfoWork {
        id: dfo.id,
        rows: logs.iter().map(|log| if log.rows_written > 0 { log.rows_written } else { log.rows_sent }).sum(),
        workers: logs.iter().map(|log| log.time).collect(),
    });
    let mut dfos: Vec<_> = work.collect();
    dfos.sort_by_key(|dfo| dfo.id);
    Profile { phases, coordinator: coordinator.time, dfos, peak_workers: summary.peak_workers as u32 }
}

/// Adds the phases of one DFO and those below it. A step that sends overlaps the step that reads it, so the tasks of
/// those steps are returned for the consumer's phase instead.
fn lay_out(statement: &Statement, all: &[Vec<&Log>], workers: &[&Log], phases: &mut Vec<Phase>) -> Vec<Task> {
    let Some(first) = workers.first() else { return Vec::new() };
    let actor = first.dfo.map_or(Actor::Coordinator, |dfo| Actor::Dfo(statement.dfos[dfo].id));
    let mut sending: Vec<Task> = Vec::new();
    for (number, step) in first.steps.iter().enumerate() {
        let steps = || workers.iter().filter_map(|log| log.steps.get(number));
        let mut tasks = step.reads.map_or_else(Vec::new, |child| lay_out(statement, all, &all[child], phases));
        tasks.push(Task {
            actor,
            workers: steps().map(|step| step.own).collect(),
            granules: steps().flat_map(|step| step.granules.iter().copied()).collect(),
        });
        if steps().any(|step| step.sends) {
            tasks.into_iter().for_each(|task| join(&mut sending, task));
        } else {
            phases.push(Phase { tasks });
        }
    }
    sending
}

/// A DFO's workers take their steps one after another, so two of its tasks in one phase are one task.
fn join(tasks: &mut Vec<Task>, task: Task) {
    let Some(earlier) = tasks.iter_mut().find(|earlier| earlier.actor == task.actor) else { return tasks.push(task) };
    for (sum, work) in earlier.workers.iter_mut().zip(task.workers) {
        *sum = Work { cpu: sum.cpu + work.cpu, storage_wait: sum.storage_wait + work.storage_wait };
    }
    earlier.granules.extend(task.granules);
}
