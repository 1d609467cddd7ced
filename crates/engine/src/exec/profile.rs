//! Turns the workers' logs into the phases that a projection schedules.

use std::collections::BTreeMap;

use super::statement::RunningStatement;
use super::tally::Legend;
use super::worker::WorkerLog;
use pxtune_plan::Actor;
use pxtune_plan::profile::{DfoWork, Phase, Profile, Task, Work};
use pxtune_plan::tally::{self, Counted, WorkKind};

pub fn assemble(statement: &RunningStatement, mut coordinator: WorkerLog) -> Profile {
    let mut summary = statement.schedule.take_summary();
    coordinator.steps[0].own.cpu += summary.handover_cpu;
    summary.logs.sort_by_key(|log| log.index);
    let logs_of = |dfo| summary.logs.iter().filter(|log| log.actor == Actor::Dfo(dfo)).collect();
    let logs: Vec<Vec<&WorkerLog>> = (0..statement.dfos.len()).map(logs_of).collect();

    let mut phases = Vec::new();
    let legend = Legend::of(&statement.root);
    lay_out(&logs, &[&coordinator], &legend, &mut phases);
    let work = statement.dfos.iter().zip(&logs).map(|(dfo, logs)| DfoWork {
        id: dfo.id,
        rows: logs.iter().map(|log| if log.rows_written > 0 { log.rows_written } else { log.rows_sent }).sum(),
        workers: logs.iter().map(|log| log.time).collect(),
    });
    let dfos = work.collect();
    Profile {
        phases,
        tables: legend.tables,
        coordinator: coordinator.time,
        dfos,
        peak_workers: summary.peak_workers as u32,
    }
}

/// Adds the phases of one DFO and those below it. A step that sends overlaps the step that reads it, so the tasks of
/// those steps are returned for the consumer's phase instead.
fn lay_out(all: &[Vec<&WorkerLog>], workers: &[&WorkerLog], legend: &Legend, phases: &mut Vec<Phase>) -> Vec<Task> {
    let Some(first) = workers.first() else { return Vec::new() };
    let mut sending: Vec<Task> = Vec::new();
    let mut previous: Option<Task> = None;
    for (number, step) in first.steps.iter().enumerate() {
        let steps = || workers.iter().filter_map(|log| log.steps.get(number));
        let mut tasks = step.reads.map_or_else(Vec::new, |child| lay_out(all, &all[child], legend, phases));
        let mut task = Task {
            actor: first.actor,
            workers: steps().map(|step| step.own).collect(),
            granules: steps().flat_map(|step| step.granules.iter().copied()).collect(),
            tally: Vec::new(),
        };
        let mut rows_by_gauge = BTreeMap::new();
        for (gauge, rows) in steps().flat_map(|step| &step.rows_by_gauge) {
            *rows_by_gauge.entry(*gauge).or_insert(0) += rows;
        }
        if rows_by_gauge.is_empty() && step.reads.is_none() {
            if let Some(previous) = previous.take() {
                inherit_rows(&mut task, &previous);
            }
        } else {
            for (gauge, rows) in rows_by_gauge {
                legend.add(&mut task.tally, gauge, rows);
            }
            previous = Some(task.clone());
        }
        tasks.push(task);
        if steps().any(|step| step.sends) {
            tasks.into_iter().for_each(|task| join(&mut sending, task));
        } else {
            phases.push(Phase { tasks });
        }
    }
    sending
}

/// A step that follows the last row, such as building a hash table from them, is as large as the step that brought them.
fn inherit_rows(task: &mut Task, previous: &Task) {
    let dealt = previous.granules.iter().map(|granule| granule.rows).sum::<f64>() / task.workers.len() as f64;
    for (work, before) in task.workers.iter_mut().zip(&previous.workers) {
        work.rows = before.rows + dealt;
    }
    for counted in previous.tally.iter().filter(|counted| counted.kind != WorkKind::HashedByte) {
        tally::add(&mut task.tally, Counted { kind: WorkKind::FinishedRow, ..*counted });
    }
}

/// A DFO's workers take their steps one after another, so two of its tasks in one phase are one task.
fn join(tasks: &mut Vec<Task>, task: Task) {
    let Some(earlier) = tasks.iter_mut().find(|earlier| earlier.actor == task.actor) else { return tasks.push(task) };
    for (sum, work) in earlier.workers.iter_mut().zip(task.workers) {
        *sum = Work {
            cpu: sum.cpu + work.cpu,
            storage_wait: sum.storage_wait + work.storage_wait,
            rows: sum.rows + work.rows,
        };
    }
    earlier.granules.extend(task.granules);
    for counted in task.tally {
        tally::add(&mut earlier.tally, counted);
    }
}
