//! Shares a parallel write's rows among its workers, so that none needs a lock to do its part.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, Int64Array};
use itertools::Itertools;

use super::StagedChanges;
use super::parcel;
use crate::batch::{Batch, ColumnId, Purpose, mix};
use crate::error::Result;
use crate::exec::exchange::Destinations;
use crate::plan::node::{DeferredStep, Op, Write, WriteAction};
use crate::storage::{RowAddress, StoreLayout, Table};

pub enum Owners<'a> {
    /// A row of the table goes to the worker that has its segment, and a new row by its partition and key.
    Write {
        table: &'a Table,
        row_id: Option<ColumnId>,
        values: Option<&'a [ColumnId]>,
        numbering: Vec<usize>,
    },
    Step(DeferredStep, &'a StoreLayout),
    NewIndex(&'a StoreLayout),
}

impl<'a> Owners<'a> {
    /// `None` when the operator does not write.
    pub fn new(reader: &'a Op, changes: &'a StagedChanges) -> Option<Self> {
        let table = &changes.tables.first()?.before;
        let row_id = |write: &Write| match write.action {
            WriteAction::Update { row_id, .. } | WriteAction::Delete { row_id } => Some(row_id),
            WriteAction::Insert { .. } | WriteAction::FillIndex(_) => None,
        };
        let values = |write: &'a Write| match &write.action {
            WriteAction::Insert { values, .. } => Some(values.as_slice()),
            _ => None,
        };
        match reader {
            Op::Write(writes) if let WriteAction::FillIndex(index) = writes[0].action => {
                Some(Self::NewIndex(&table.stores[index + 1].layout))
            }
            Op::Write(writes) => Some(Self::Write {
                table,
                row_id: writes.iter().find_map(row_id),
                values: writes.iter().find_map(values),
                numbering: table.rows().segment_numbering(),
            }),
            Op::WriteStep(step) => Some(Self::Step(*step, &table.stores[parcel::store(*step)].layout)),
            _ => None,
        }
    }

    /// `turn` differs from batch to batch, and places rows that may go anywhere.
    pub fn destinations(&self, batch: &Batch, workers: usize, turn: usize) -> Result<Destinations> {
        let (table, row_id, values, numbering) = match self {
            Self::Write { table, row_id, values, numbering } => (table, row_id, values, numbering),
            Self::NewIndex(layout) => return Ok(Destinations::Each(by_key(layout, batch, workers, turn))),
            Self::Step(step, layout) => {
                let Some(rows) = parcel::open(batch, *step) else { return Ok(Destinations::One(turn % workers)) };
                return Ok(Destinations::Each(by_key(layout, &rows, workers, turn)));
            }
        };
        let owner_of = |segment: RowAddress| (numbering[segment.partition()] + segment.segment()) % workers;
        let addresses = row_id.map(|id| batch.column(id)).transpose()?.map(|ids| ids.as_primitive::<Int64Type>());
        if let Some(segment) = addresses.and_then(sole_segment) {
            return Ok(Destinations::One(owner_of(segment)));
        }
        let mut owners = match values {
            Some(values) => {
                // Auto-increment numbers are not known until the writer gives them out.
                let known =
                    (0..values.len()).filter(|position| !table.def.columns[*position].auto_increment).collect_vec();
                let ids = known.iter().map(|position| ColumnId(*position as u32)).collect();
                let columns = batch.columns_of(&known.iter().map(|position| values[*position]).collect_vec())?;
                by_key(&table.rows().layout, &Batch { ids, columns, rows: batch.rows }, workers, turn)
            }
            None => vec![0; batch.rows],
        };
        if let Some(addresses) = addresses {
            let mut last = (RowAddress(-1), 0);
            for (owner, address) in owners.iter_mut().zip(addresses) {
                let Some(segment) = address.map(|address| RowAddress(address).start()) else { continue };
                if segment != last.0 {
                    last = (segment, owner_of(segment) as u32);
                }
                *owner = last.1;
            }
        }
        Ok(Destinations::Each(owners))
    }
}

/// The segment of all the rows, when they have one, as in a batch that no exchange has mixed.
fn sole_segment(addresses: &Int64Array) -> Option<RowAddress> {
    let first = *addresses.values().first().filter(|_| addresses.null_count() == 0)?;
    let differences = addresses.values().iter().fold(0, |bits, address| bits | (address ^ first));
    (RowAddress(differences).start() == RowAddress(0)).then(|| RowAddress(first).start())
}

/// Lays the partitions end to end, spreads each one's keys along it, and cuts the line into equal parts. So a worker
/// writes few partitions, and several share one where there are more workers than partitions.
fn by_key(layout: &StoreLayout, rows: &Batch, workers: usize, turn: usize) -> Vec<u32> {
    // Rows that lack a column or fit no partition may go anywhere: their writer completes or refuses them.
    let placed = layout.partitioning.as_ref().and_then(|partitioning| partitioning.locate_rows(rows).ok());
    let count = if placed.is_some() { layout.partition_count() } else { 1 };
    let mut owners = placed.unwrap_or_else(|| vec![0; rows.rows]);
    let scale = ((workers as u64) << 32) / count as u64;
    let place = |owner: &mut u32, fraction: u32| {
        let along = u128::from(u64::from(*owner) << 32 | u64::from(fraction)) * u128::from(scale);
        *owner = ((along >> 64) as u64).min(workers as u64 - 1) as u32;
    };
    if count % workers == 0 {
        let by_partition = (0..count).map(|partition| (partition / (count / workers)) as u32).collect_vec();
        owners.iter_mut().for_each(|owner| *owner = by_partition[(*owner as usize).min(count - 1)]);
    } else if let Ok(hashes) = layout.hashes(rows) {
        owners.iter_mut().zip(hashes).for_each(|(owner, hash)| place(owner, Purpose::Writer.fraction(hash)));
    } else {
        owners.iter_mut().for_each(|owner| place(owner, (mix(0, turn as u64) >> 32) as u32));
    }
    owners
}
