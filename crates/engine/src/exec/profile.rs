//! Turns the workers' logs into the phases that a projection schedules.

use super::statement::RunningStatement;
use super::worker::WorkerLog;
use pxtune_plan::Actor;
use pxtune_plan::profile::{DfoWork, Phase, Profile, Task, Work};

pub fn assemble(statement: &RunningStatement, mut coordinator: WorkerLog) -> Profile {
    let mut summary = statement.schedule.take_summary();
    coordinator.steps[0].own.cpu += summary.handover_cpu;
    summary.logs.sort_by_key(|log| log.index);
    let logs_of = |dfo| summary.logs.iter().filter(|log| log.actor == Actor::Dfo(dfo)).collect();
    let logs: Vec<Vec<&WorkerLog>> = (0..statement.dfos.len()).map(logs_of).collect();

    let mut phases = Vec::new();
    lay_out(&logs, &[&coordinator], &mut phases);
    let work = statement.dfos.iter().zip(&logs).map(|(dfo, logs)| DfoWork {
        id: dfo.id,
        rows: logs.iter().map(|log| if log.rows_written > 0 { log.rows_written } else { log.rows_sent }).sum(),
        workers: logs.iter().map(|log| log.time).collect(),
    });
    let dfos = work.collect();
    Profile { phases, coordinator: coordinator.time, dfos, peak_workers: summary.peak_workers as u32 }
}

/// Adds the phases of one DFO and those below it. A step that sends overlaps the step that reads it, so the tasks of
/// those steps are returned for the consumer's phase instead.
fn lay_out(all: &[Vec<&WorkerLog>], workers: &[&WorkerLog], phases: &mut Vec<Phase>) -> Vec<Task> {
    let Some(first) = workers.first() else { return Vec::new() };
    let mut sending: Vec<Task> = Vec::new();
    for (number, step) in first.steps.iter().enumerate() {
        let steps = || workers.iter().filter_map(|log| log.steps.get(number));
        let mut tasks = step.reads.map_or_else(Vec::new, |child| lay_out(all, &all[child], phases));
        tasks.push(Task {
            actor: first.actor,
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
