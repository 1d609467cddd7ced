//! Rows on their way to the DFO of a deferred step. The step is written into the high bits of their column ids.

use crate::batch::{Batch, ColumnId};
use crate::plan::node::DeferredStep;

/// The position in `Table::stores` that a step writes.
pub fn store(step: DeferredStep) -> usize {
    match step {
        DeferredStep::InsertMoved => 0,
        DeferredStep::IndexDelete(index) | DeferredStep::IndexInsert(index) => index + 1,
    }
}

fn label(step: DeferredStep) -> u32 {
    (2 * store(step) as u32 + u32::from(matches!(step, DeferredStep::IndexDelete(_)))) << 16
}

pub fn wrap(rows: Batch, step: DeferredStep) -> Batch {
    Batch { ids: rows.ids.iter().map(|id| ColumnId(id.0 | label(step))).collect(), ..rows }
}

/// `None` when the parcel is for another step.
pub fn open(parcel: &Batch, step: DeferredStep) -> Option<Batch> {
    let ids = || parcel.ids.iter().map(|id| ColumnId(id.0 & 0xFFFF)).collect();
    (parcel.ids[0].0 & !0xFFFF == label(step)).then(|| Batch { ids: ids(), ..parcel.clone() })
}
