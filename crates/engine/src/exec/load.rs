//! Bulk loading and index building, outside any plan.

use std::sync::atomic::Ordering;

use arrow_array::ArrayRef;
use rayon::prelude::*;

use super::Options;
use super::memory::Memory;
use crate::error::Error;
use crate::storage::{BulkLoad, Catalog, Table, stored_bytes};
use pxtune_sql::schema::TableDef;

/// Appends `chunks` chunks to a table, on all cores and in their order. `read` gives one array for each column, of the
/// column's own Arrow type; NULL in an auto-increment column takes the next number. Foreign keys are not checked.
pub fn load<E: From<Error> + Send>(
    catalog: &mut Catalog,
    table: &str,
    chunks: usize,
    read: impl Fn(usize) -> Result<Vec<ArrayRef>, E> + Sync,
    options: &Options,
) -> Result<(), E> {
    let table = catalog.table(table)?;
    let memory = Memory::new(options.memory_limit, catalog.bytes());
    let mut loads: Vec<_> = table.stores.iter().cloned().map(BulkLoad::new).collect();
    let wave = 2 * rayon::current_num_threads();
    for first in (0..chunks).step_by(wave) {
        if options.interrupt.load(Ordering::Relaxed) {
            return Err(Error::Interrupted.into());
        }
        // Collected before any is unwrapped, so that the error reported is the file's first.
        let chunks: Vec<_> = (first..chunks.min(first + wave)).into_par_iter().map(&read).collect();
        let mut batches = Vec::new();
        for columns in chunks {
            let columns = columns?;
            let rows = columns.first().map_or(0, |column| column.len());
            let batch = table.admit(columns, rows, true)?;
            for store in &table.stores {
                memory.charge(stored_bytes(&batch.project(&store.layout.columns)?))?;
            }
            batches.push(batch);
        }
        loads.iter_mut().try_for_each(|load| load.push(&batches))?;
    }
    let loaded = table.with_stores(loads.into_iter().map(BulkLoad::finish).collect::<Result<_, _>>()?);
    catalog.put(loaded);
    Ok(())
}

/// `Table::redefined`, within the memory limit and until Ctrl-C.
pub fn redefine(catalog: &Catalog, table: &Table, def: TableDef, options: &Options) -> Result<Table, Error> {
    let memory = Memory::new(options.memory_limit, catalog.bytes());
    table.redefined(def, |rows| match options.interrupt.load(Ordering::Relaxed) {
        true => Err(Error::Interrupted),
        false => memory.charge(stored_bytes(rows)),
    })
}
