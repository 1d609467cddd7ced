//! Collects one sender's rows into full batches for each receiver.

use std::sync::Arc;

use crossbeam_channel::{Sender, TrySendError};

use super::Destinations;
use crate::batch::{BATCH_ROWS, Batch, BatchBuilder, Buckets, ColumnId, sole};
use crate::error::Result;
use crate::exec::memory::Reservation;
use crate::exec::pipeline::Flow;
use crate::exec::worker::Worker;

/// Rows that a sender may hold back in all, and the fewest worth a wake-up of a receiver.
const HELD_ROWS: usize = 20 * BATCH_ROWS;
const MIN_BATCH_ROWS: usize = 512;

/// A set of columns, with a builder for each receiver and then one for all.
type HeldRows = (Arc<[ColumnId]>, Vec<Option<BatchBuilder>>);

pub struct Outbox<'a> {
    /// Only writes send several.
    streams: Vec<HeldRows>,
    buckets: Buckets,
    batch_rows: usize,
    wire: Wire<'a>,
}

struct Wire<'a> {
    worker: &'a Worker<'a>,
    senders: &'a [Sender<Batch>],
    gone: Vec<bool>,
    /// MATERIAL: batches kept until the DFO has read all its input.
    kept: Option<Vec<(usize, Batch)>>,
    reservation: Reservation<'a>,
}

impl<'a> Outbox<'a> {
    pub fn new(worker: &'a Worker<'a>, senders: &'a [Sender<Batch>], buffers: bool) -> Self {
        let (receivers, reservation) = (senders.len(), worker.statement.memory.reservation());
        Self {
            streams: Vec::new(),
            buckets: Buckets::new(receivers),
            batch_rows: (HELD_ROWS / receivers).clamp(MIN_BATCH_ROWS, BATCH_ROWS),
            wire: Wire { worker, senders, gone: vec![false; receivers], kept: buffers.then(Vec::new), reservation },
        }
    }

    pub fn put(&mut self, batch: Batch, destinations: Destinations) -> Result<Flow> {
        let Self { streams, buckets, batch_rows, wire } = self;
        let everyone = wire.senders.len();
        if wire.kept.is_none() {
            wire.worker.count_sent(batch.rows);
        }
        let stream = streams.iter().position(|(ids, _)| *ids == batch.ids).unwrap_or_else(|| {
            streams.push((Arc::clone(&batch.ids), (0..=everyone).map(|_| None).collect()));
            streams.len() - 1
        });
        let builders = &mut streams[stream].1;
        let mut add = |receiver: usize, rows: Option<&[u32]>| {
            let builder = builders[receiver].get_or_insert_with(|| BatchBuilder::like(&batch).sharing_text());
            let count = rows.map_or(batch.rows, <[u32]>::len);
            let uncopied = rows.is_none() && count >= MIN_BATCH_ROWS;
            if builder.rows() > 0 && (uncopied || builder.rows() + count > *batch_rows) {
                wire.post(receiver, builder.finish())?;
                builder.reserve(if uncopied { 0 } else { *batch_rows });
            }
            if uncopied {
                return wire.post(receiver, batch.clone());
            }
            builder.extend(&batch, rows);
            Ok(())
        };
        match destinations {
            Destinations::All => add(everyone, None)?,
            Destinations::One(receiver) => add(receiver, None)?,
            Destinations::Each(receivers) => match sole(&receivers) {
                Some(receiver) => add(receiver, None)?,
                None => {
                    buckets.sort(&receivers);
                    buckets.filled().try_for_each(|(receiver, rows)| add(receiver, Some(rows)))?;
                }
            },
        }
        Ok(if wire.gone.contains(&false) { Flow::More } else { Flow::Enough })
    }

    pub fn finish(mut self) -> Result<()> {
        for (_, builders) in &mut self.streams {
            for (receiver, builder) in builders.iter_mut().enumerate() {
                if let Some(builder) = builder.as_mut().filter(|builder| builder.rows() > 0) {
                    self.wire.post(receiver, builder.finish())?;
                }
            }
        }
        let Some(kept) = self.wire.kept.take() else { return Ok(()) };
        self.wire.worker.begin_step(None);
        kept.into_iter().try_for_each(|(receiver, batch)| {
            self.wire.worker.count_sent(batch.rows);
            self.wire.post(receiver, batch)
        })
    }
}

impl Wire<'_> {
    /// A `receiver` past the last means all of them.
    fn post(&mut self, receiver: usize, batch: Batch) -> Result<()> {
        if let Some(kept) = &mut self.kept {
            self.reservation.grow(batch.bytes())?;
            kept.push((receiver, batch));
            return Ok(());
        }
        let Some(sender) = self.senders.get(receiver) else {
            return (0..self.senders.len()).try_for_each(|receiver| self.post(receiver, batch.clone()));
        };
        let delivered = match sender.try_send(batch) {
            Err(TrySendError::Full(batch)) => self.worker.blocked_on_output(|| sender.send(batch).is_ok()),
            sent => sent.is_ok(),
        };
        self.gone[receiver] |= !delivered;
        if delivered { Ok(()) } else { self.worker.statement.check() }
    }
}
