//! Which receiver gets each row.

use crate::batch::{Batch, Purpose, pick_for_rows};
use crate::error::{Error, Result};
use crate::exec::dfo::ScheduledDfo;
use crate::exec::pipeline::evaluate;
use crate::exec::worker::Worker;
use crate::exec::write::Owners;
use crate::plan::node::{Op, Route};

pub enum Destinations {
    One(usize),
    /// One for each row.
    Each(Vec<u32>),
    All,
}

pub struct Router<'a> {
    route: &'a Route,
    owners: Option<Owners<'a>>,
    receivers: usize,
    /// Counts batches, from a different start in each worker, for routes that may pick any receiver.
    turn: usize,
}

impl<'a> Router<'a> {
    pub fn new(dfo: &ScheduledDfo, worker: &Worker<'a>, receivers: usize) -> Result<Self> {
        let statement = worker.statement;
        let Op::Exchange(exchange) = &dfo.exchange(&statement.root).op else {
            return Err(Error::Internal("a DFO does not end in an exchange".into()));
        };
        let reader = &dfo.reader(&statement.root).op;
        let owners = reader.writes().then(|| Owners::new(reader, &statement.changes)).flatten();
        Ok(Self { route: &exchange.route, owners, receivers, turn: worker.index })
    }

    pub fn destinations(&mut self, batch: &Batch) -> Result<Destinations> {
        let receivers = self.receivers;
        self.turn += 1;
        Ok(match (self.route, &self.owners) {
            _ if receivers == 1 => Destinations::One(0),
            (Route::Gather, _) => Destinations::One(0),
            (Route::Broadcast, _) => Destinations::All,
            (Route::Hash(keys), _) => {
                Destinations::Each(pick_for_rows(Purpose::Exchange, &evaluate(keys, batch)?, batch.rows, receivers))
            }
            (Route::Partition(partitioning, keys), _) => {
                let mut partitions = partitioning.locate(&evaluate(keys, batch)?);
                partitions.iter_mut().for_each(|partition| *partition %= receivers as u32);
                Destinations::Each(partitions)
            }
            (_, Some(owners)) => owners.destinations(batch, receivers, self.turn)?,
            (Route::Random | Route::Bc2Host | Route::Owner(_), None) => Destinations::One(self.turn % receivers),
        })
    }
}
