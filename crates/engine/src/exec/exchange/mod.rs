//! The two ends of an exchange.

mod outbox;
mod route;

use crossbeam_channel::{Receiver, Sender, TryRecvError};

use super::pipeline::{self, Flow, Sink, output_ids};
use super::schedule;
use super::worker::Worker;
use crate::batch::Batch;
use crate::error::Result;
use crate::plan::node::{Exchange, Route};
use outbox::Outbox;
use pxtune_plan::Actor;
pub use route::Destinations;
use route::Router;

/// Runs one worker of a DFO and sends its rows on.
pub fn send(worker: &Worker, dfo: usize, senders: &[Sender<Batch>]) -> Result<()> {
    let (root, dfo) = (&worker.statement.root, &worker.statement.dfos[dfo]);
    let exchange = dfo.exchange(root);
    let ids = output_ids(exchange);
    let carries_changes = exchange.descendants().iter().any(|node| node.op.writes());
    let mut router = Router::new(dfo, worker, senders.len())?;
    let mut outbox = Outbox::new(worker, senders, dfo.buffers_output());
    pipeline::run(&exchange.inputs[0], worker, &mut |batch| {
        let destinations = router.destinations(&batch)?;
        outbox.put(if carries_changes { batch } else { batch.project(&ids)? }, destinations)
    })?;
    outbox.finish()
}

pub fn receive(exchange: &Exchange, worker: &Worker, sink: Sink) -> Result<()> {
    let (statement, producer) = (worker.statement, exchange.id);
    if worker.actor != Actor::Coordinator {
        let by_value = !matches!(exchange.route, Route::Random | Route::Bc2Host);
        return drain(worker.take_input(producer), producer, worker, &mut |batch| {
            worker.count_assigned(if by_value { batch.rows } else { 0 });
            sink(batch)
        });
    }
    if let Err(error) = drain(schedule::begin(statement, producer), producer, worker, sink) {
        statement.fail(error);
    }
    worker.blocked_on_input(|| statement.schedule.wait());
    statement.check()
}

/// Dropping the receiver tells the producers that no more is wanted.
fn drain(receiver: Option<Receiver<Batch>>, producer: usize, worker: &Worker, sink: Sink) -> Result<()> {
    worker.begin_step(Some(producer));
    while let Some(batch) = receiver.as_ref().and_then(|receiver| next(receiver, worker)) {
        worker.statement.check()?;
        if sink(batch)? == Flow::Enough {
            break;
        }
    }
    worker.statement.check()
}

fn next(receiver: &Receiver<Batch>, worker: &Worker) -> Option<Batch> {
    match receiver.try_recv() {
        Err(TryRecvError::Empty) => worker.blocked_on_input(|| receiver.recv().ok()),
        ready => ready.ok(),
    }
}
