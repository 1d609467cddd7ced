//! One thread's part in a statement, and the log of where its time went.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;

use super::dfo;
use super::statement::RunningStatement;
use super::tally::Gauge;
use crate::batch::Batch;
use crate::clock::thread_cpu_seconds;
use crate::error::Result;
use pxtune_plan::Actor;
use pxtune_plan::profile::{Work, WorkerTime};

pub struct Worker<'a> {
    pub statement: &'a Arc<RunningStatement>,
    pub actor: Actor,
    pub index: usize,
    pub dop: usize,
    inputs: RefCell<Vec<(usize, Receiver<Batch>)>>,
    log: RefCell<WorkerLog>,
}

pub struct WorkerLog {
    pub actor: Actor,
    pub index: usize,
    pub time: WorkerTime,
    pub rows_sent: u64,
    pub rows_written: u64,
    /// All workers of a DFO take the same steps in the same order.
    pub steps: Vec<WorkStep>,
    /// The thread's CPU clock when work was last booked.
    booked: f64,
}

/// From one source of rows to the next: a scan, an exchange, or an operator that first had to see all its input.
#[derive(Default)]
pub struct WorkStep {
    /// The DFO whose exchange it reads, if it reads one.
    pub reads: Option<usize>,
    pub sends: bool,
    pub own: Work,
    pub granules: Vec<Work>,
    pub rows_by_gauge: Vec<(Gauge, u64)>,
}

impl WorkerLog {
    fn step(&mut self) -> &mut WorkStep {
        self.steps.last_mut().expect("a log starts with a step")
    }

    fn unbooked_cpu(&mut self) -> f64 {
        let now = thread_cpu_seconds();
        let cpu = now - std::mem::replace(&mut self.booked, now);
        self.time.cpu += cpu;
        cpu
    }

    fn book_own(&mut self) {
        self.step().own.cpu += self.unbooked_cpu();
    }
}

impl<'a> Worker<'a> {
    pub fn coordinator(statement: &'a Arc<RunningStatement>) -> Self {
        Self::start(statement, Actor::Coordinator, 0, Vec::new())
    }

    pub fn new(
        statement: &'a Arc<RunningStatement>,
        dfo: usize,
        index: usize,
        inputs: Vec<(usize, Receiver<Batch>)>,
    ) -> Self {
        Self::start(statement, Actor::Dfo(dfo), index, inputs)
    }

    fn start(
        statement: &'a Arc<RunningStatement>,
        actor: Actor,
        index: usize,
        inputs: Vec<(usize, Receiver<Batch>)>,
    ) -> Self {
        let time = WorkerTime { start: statement.began.elapsed().as_secs_f64(), ..WorkerTime::default() };
        let log = WorkerLog {
            actor,
            index,
            time,
            rows_sent: 0,
            rows_written: 0,
            steps: vec![WorkStep::default()],
            booked: thread_cpu_seconds(),
        };
        let dop = dfo::dop_of(&statement.dfos, actor);
        Self { statement, actor, index, dop, inputs: RefCell::new(inputs), log: RefCell::new(log) }
    }

    pub fn take_input(&self, from: usize) -> Option<Receiver<Batch>> {
        let mut inputs = self.inputs.borrow_mut();
        let position = inputs.iter().position(|(dfo, _)| *dfo == from)?;
        Some(inputs.swap_remove(position).1)
    }

    pub fn begin_step(&self, reads: Option<usize>) {
        let mut log = self.log.borrow_mut();
        log.book_own();
        log.steps.push(WorkStep { reads, ..WorkStep::default() });
    }

    /// Books the work since the last granule, or since the step began, as one that any worker could have taken.
    pub fn end_granule(&self) {
        let mut log = self.log.borrow_mut();
        let cpu = log.unbooked_cpu();
        let own = &mut log.step().own;
        let work =
            Work { cpu, storage_wait: std::mem::take(&mut own.storage_wait), rows: std::mem::take(&mut own.rows) };
        log.step().granules.push(work);
    }

    /// Stands in for a read from disk.
    pub fn wait_for_storage(&self) -> Result<()> {
        let latency = self.statement.options.io_latency;
        if latency.is_zero() {
            return self.statement.check();
        }
        let began = Instant::now();
        while let Some(left) = latency.checked_sub(began.elapsed()) {
            self.statement.check()?;
            std::thread::sleep(left.min(Duration::from_millis(50)));
        }
        // The latency asked for: whatever a crowded machine adds to it is a wait for a core.
        let mut log = self.log.borrow_mut();
        log.time.storage_wait += latency.as_secs_f64();
        log.step().own.storage_wait += latency.as_secs_f64();
        Ok(())
    }

    pub fn blocked_on_input<T>(&self, wait: impl FnOnce() -> T) -> T {
        let (result, seconds) = timed(wait);
        self.log.borrow_mut().time.receive_blocked += seconds;
        result
    }

    pub fn blocked_on_output<T>(&self, wait: impl FnOnce() -> T) -> T {
        let (result, seconds) = timed(wait);
        self.log.borrow_mut().time.send_blocked += seconds;
        result
    }

    pub fn count_rows(&self, gauge: Gauge, rows: usize) {
        let mut log = self.log.borrow_mut();
        let step = log.step();
        step.own.rows += rows as f64;
        match step.rows_by_gauge.iter_mut().find(|(known, _)| *known == gauge) {
            Some((_, count)) => *count += rows as u64,
            None => step.rows_by_gauge.push((gauge, rows as u64)),
        }
    }

    pub fn count_assigned(&self, rows: usize) {
        self.log.borrow_mut().time.assigned_rows += rows as u64;
    }

    pub fn count_sent(&self, rows: usize) {
        let mut log = self.log.borrow_mut();
        log.rows_sent += rows as u64;
        log.step().sends = true;
    }

    pub fn count_written(&self, rows: u64) {
        self.log.borrow_mut().rows_written += rows;
    }

    pub fn into_log(self) -> WorkerLog {
        let mut log = self.log.into_inner();
        log.book_own();
        log.time.end = self.statement.began.elapsed().as_secs_f64();
        log
    }
}

fn timed<T>(action: impl FnOnce() -> T) -> (T, f64) {
    let began = Instant::now();
    (action(), began.elapsed().as_secs_f64())
}
