//! Starts DFOs in their order. There is no scheduler thread: the last worker of a DFO starts what waited for it.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender, bounded};
use parking_lot::{Condvar, Mutex};

use super::dfo::{self, DfoEvent, ScheduledDfo};
use super::exchange;
use super::statement::RunningStatement;
use super::threads::Lease;
use super::worker::{Worker, WorkerLog};
use crate::batch::Batch;
use crate::clock::thread_cpu_seconds;
use crate::error::{Error, Result};

/// Batches that may wait for one receiver.
const QUEUE_BATCHES: usize = 32;

/// One for each receiver. The exchange ends when the last worker that holds these lets go.
pub type Senders = Arc<[Sender<Batch>]>;

pub struct Schedule {
    state: Mutex<State>,
    idle: Condvar,
}

#[derive(Default)]
struct State {
    pending: VecDeque<DfoEvent>,
    dfos: Vec<DfoProgress>,
    held_workers: usize,
    summary: ScheduleLog,
}

#[derive(Default)]
struct DfoProgress {
    /// The two ends of its exchange, until the DFOs at those ends start.
    senders: Option<Senders>,
    receivers: Vec<Receiver<Batch>>,
    lease: Option<Lease>,
    started: bool,
    running: usize,
}

#[derive(Default)]
pub struct ScheduleLog {
    pub logs: Vec<WorkerLog>,
    pub peak_workers: usize,
    /// Spent by workers on starting the next DFOs, one after another.
    pub handover_cpu: f64,
}

impl Schedule {
    pub fn new(dfos: &[ScheduledDfo]) -> Self {
        let connect = |dfo: &ScheduledDfo| {
            let receivers = dfo::dop_of(dfos, dfo.consumer);
            let (senders, receivers): (Vec<_>, _) = (0..receivers).map(|_| bounded(QUEUE_BATCHES)).unzip();
            DfoProgress { senders: Some(senders.into()), receivers, ..DfoProgress::default() }
        };
        Self {
            state: Mutex::new(State { dfos: dfos.iter().map(connect).collect(), ..State::default() }),
            idle: Condvar::new(),
        }
    }

    pub fn has_started(&self, dfo: usize) -> bool {
        self.state.lock().dfos[dfo].started
    }

    /// Returns when the DFOs last begun have all ended.
    pub fn wait(&self) {
        self.idle.wait_while(&mut self.state.lock(), |state| !state.pending.is_empty());
    }

    pub fn take_summary(&self) -> ScheduleLog {
        std::mem::take(&mut self.state.lock().summary)
    }

    /// Drops the exchange ends of DFOs that will now never start, which wakes whoever is blocked on them.
    pub fn abandon(&self) {
        for progress in &mut self.state.lock().dfos {
            progress.senders = None;
            progress.receivers.clear();
        }
    }
}

/// Sets off a DFO that feeds the coordinator, and all below it. Returns the coordinator's end of the exchange.
pub fn begin(statement: &Arc<RunningStatement>, top: usize) -> Option<Receiver<Batch>> {
    let receiver = {
        let mut state = statement.schedule.state.lock();
        state.pending = dfo::order(&statement.dfos, top).into();
        state.dfos[top].receivers.pop()
    };
    advance(statement);
    receiver
}

fn advance(statement: &Arc<RunningStatement>) {
    let schedule = &statement.schedule;
    let mut state = schedule.state.lock();
    while let Some(event) = state.pending.front().copied() {
        match event {
            DfoEvent::End(dfo) if state.dfos[dfo].running > 0 => return,
            DfoEvent::End(dfo) => state.held_workers -= state.dfos[dfo].lease.take().map_or(0, |lease| lease.threads()),
            DfoEvent::Start(dfo) => {
                if let Err(error) = start(statement, &mut state, dfo) {
                    drop(state);
                    statement.fail(error);
                    return advance(statement);
                }
            }
        }
        state.pending.pop_front();
    }
    schedule.idle.notify_all();
}

fn start(statement: &Arc<RunningStatement>, state: &mut State, dfo: usize) -> Result<()> {
    let Some(senders) = state.dfos[dfo].senders.take() else { return Ok(()) };
    let ScheduledDfo { dop, children, .. } = &statement.dfos[dfo];
    let lease = Lease::new(*dop, || statement.check())?;
    let mut inputs: Vec<_> =
        children.iter().map(|child| (*child, std::mem::take(&mut state.dfos[*child].receivers).into_iter())).collect();
    lease.run((0..*dop).map(|index| {
        let receivers = inputs.iter_mut().filter_map(|(child, ends)| Some((*child, ends.next()?))).collect();
        let (statement, senders) = (Arc::clone(statement), Arc::clone(&senders));
        Box::new(move || work(&statement, dfo, index, receivers, senders)) as _
    }));
    state.held_workers += dop;
    state.summary.peak_workers = state.summary.peak_workers.max(state.held_workers);
    let progress = &mut state.dfos[dfo];
    (progress.lease, progress.started, progress.running) = (Some(lease), true, *dop);
    Ok(())
}

fn work(
    statement: &Arc<RunningStatement>,
    dfo: usize,
    index: usize,
    inputs: Vec<(usize, Receiver<Batch>)>,
    senders: Senders,
) {
    let worker = Worker::new(statement, dfo, index, inputs);
    let result =
        catch_unwind(AssertUnwindSafe(|| statement.check().and_then(|()| exchange::send(&worker, dfo, &senders))));
    // The failure is recorded before the exchange ends, or its consumer would take the end for success.
    if let Err(error) = result.unwrap_or_else(|_| Err(Error::Internal("a worker panicked".into()))) {
        statement.fail(error);
    }
    drop(senders);
    let log = worker.into_log();
    let mut state = statement.schedule.state.lock();
    state.summary.logs.push(log);
    state.dfos[dfo].running -= 1;
    if state.dfos[dfo].running == 0 {
        drop(state);
        let before = thread_cpu_seconds();
        advance(statement);
        statement.schedule.state.lock().summary.handover_cpu += thread_cpu_seconds() - before;
    }
}
