//! INSERT, UPDATE and DELETE. Workers stage their changes in private and add them to a copy of the table, which takes
//! the table's place only when the whole statement has succeeded.

mod changes;
mod conflict;
mod foreign_key;
mod owners;
mod parcel;
mod store_writer;
mod table_writer;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_buffer::BooleanBuffer;
use itertools::Itertools;

use super::meeting::Meeting;
use super::pipeline::{self, Flow, Sink};
use super::statement::RunningStatement;
use super::worker::Worker;
use crate::batch::{Batch, ColumnId};
use crate::error::Result;
use crate::plan::node::{DeferredStep, Node, OnConflict, Write, WriteAction};
use crate::storage::{Catalog, RowAddress};
pub use changes::StagedChanges;
use conflict::Resolver;
pub use owners::Owners;
use store_writer::StoreWriter;
use table_writer::{Assignments, TableWriter};

pub fn run(node: &Node, writes: &[Write], worker: &Worker, sink: Sink) -> Result<()> {
    let statement = worker.statement;
    let changes = &statement.changes;
    let mut writers =
        changes.tables.iter().map(|draft| TableWriter::new(draft, &changes.steps, statement)).collect_vec();
    let mut clauses = writes.iter().map(|write| ClauseWriter::new(write, changes, worker)).collect_vec();
    let mut affected = 0;
    pipeline::run(&node.inputs[0], worker, &mut |batch| {
        for clause in &mut clauses {
            affected += clause.apply(&batch, &mut writers[clause.table])?;
        }
        pass_on(&mut writers, sink)
    })?;
    worker.begin_step(None);
    for ClauseWriter { resolver, table, .. } in clauses {
        resolver.map_or(Ok(()), |resolver| resolver.finish(&mut writers[table]))?;
    }
    pass_on(&mut writers, sink)?;

    // A key that one worker gives up may be taken by another, so all removals come before any check of new keys.
    writers.iter_mut().for_each(TableWriter::publish_removals);
    let mut deletes = writes.iter().map(|write| matches!(write.action, WriteAction::Delete { .. }));
    if worker.dop > 1 && (writes.iter().any(may_reuse_keys) || !deletes.all_equal()) {
        let barrier = statement.shared_by(node, Meeting::<(), ()>::default);
        barrier.bring((), worker.dop, |_| Ok(()))?;
        barrier.wait(worker)?;
    }
    writers.into_iter().try_for_each(TableWriter::publish_additions)?;
    worker.count_written(affected);
    changes.count(affected);
    Ok(())
}

/// Does one deferred step for the parcels addressed to it, and passes the others on.
pub fn run_step(node: &Node, step: DeferredStep, worker: &Worker, sink: Sink) -> Result<()> {
    let mut writer = StoreWriter::new(&worker.statement.changes.tables[0], parcel::store(step), worker.statement);
    pipeline::run(&node.inputs[0], worker, &mut |batch| {
        let Some(rows) = parcel::open(&batch, step) else { return sink(batch) };
        worker.count_written(rows.rows as u64);
        if matches!(step, DeferredStep::IndexDelete(_)) { writer.remove_entries(&rows) } else { writer.add(&rows) }?;
        Ok(Flow::More)
    })?;
    worker.begin_step(None);
    writer.publish_removals();
    writer.publish_additions()
}

/// The database with the statement's changes in it, once its foreign keys hold.
pub fn publish(statement: &RunningStatement, catalog: &Catalog) -> Result<Catalog> {
    let mut catalog = catalog.clone();
    for draft in &statement.changes.tables {
        catalog.put(draft.table()?);
    }
    foreign_key::enforce(statement, &mut catalog)?;
    Ok(catalog)
}

fn pass_on(writers: &mut [TableWriter], sink: Sink) -> Result<Flow> {
    writers.iter_mut().flat_map(|writer| writer.parcels.drain(..)).try_for_each(|parcel| sink(parcel).map(drop))?;
    Ok(Flow::More)
}

fn may_reuse_keys(write: &Write) -> bool {
    match &write.action {
        WriteAction::Insert { on_conflict, .. } => !matches!(on_conflict, OnConflict::Fail | OnConflict::Ignore),
        WriteAction::Update { set, .. } => {
            conflict::touches_key(&write.table, set.iter().map(|(position, _)| *position))
        }
        WriteAction::Delete { .. } | WriteAction::FillIndex(_) => false,
    }
}

/// One `Write` as one worker carries it out.
struct ClauseWriter<'a> {
    write: &'a Write,
    /// Position in `StagedChanges::tables`.
    table: usize,
    keep_zero: bool,
    resolver: Option<Resolver<'a>>,
}

impl<'a> ClauseWriter<'a> {
    fn new(write: &'a Write, changes: &StagedChanges, worker: &Worker<'a>) -> Self {
        let meets_conflicts = match &write.action {
            WriteAction::Insert { on_conflict, .. } => !matches!(on_conflict, OnConflict::Fail),
            WriteAction::Update { ignore, .. } => *ignore && may_reuse_keys(write),
            WriteAction::Delete { .. } | WriteAction::FillIndex(_) => false,
        };
        let resolver = meets_conflicts.then(|| Resolver::new(&write.table, worker.statement));
        let keep_zero = worker.statement.options.keep_zero_auto_increment;
        Self { write, table: changes.position(&write.table), keep_zero, resolver }
    }

    /// Returns the rows affected, as MySQL counts them.
    fn apply(&mut self, batch: &Batch, writer: &mut TableWriter) -> Result<u64> {
        let mut batch = batch.clone();
        if let Some(when) = &self.write.when {
            let chosen = when.select(&batch)?;
            batch = batch.filter(&chosen)?;
        }
        match &self.write.action {
            WriteAction::Insert { values, on_conflict } => {
                let rows = self.write.table.admit(batch.columns_of(values)?, batch.rows, self.keep_zero)?;
                match &mut self.resolver {
                    Some(resolver) => resolver.insert(&batch, rows, on_conflict),
                    None => writer.insert(&rows).map(|()| rows.rows as u64),
                }
            }
            WriteAction::Update { row_id, set, once_only, .. } => {
                let (addresses, batch) = writer.claim(with_rows(batch, *row_id)?, *once_only)?;
                let values = set.iter().map(|(position, id)| Ok((*position, batch.column(*id)?.clone())));
                let assignments = Assignments::new(&self.write.table, values.collect::<Result<_>>()?)?;
                match &mut self.resolver {
                    Some(resolver) => resolver.update_unless_taken(&addresses, &assignments),
                    None => writer.update(&addresses, &assignments),
                }
            }
            WriteAction::FillIndex(index) => writer.fill_index(*index, &batch).map(|()| batch.rows as u64),
            WriteAction::Delete { row_id } => {
                let (addresses, _) = writer.claim(with_rows(batch.project(&[*row_id].into())?, *row_id)?, false)?;
                writer.delete(&addresses).map(|()| addresses.len() as u64)
            }
        }
    }
}

/// Leaves out the rows that an outer join gave no row of the table, and returns the others' addresses.
fn with_rows(mut batch: Batch, row_id: ColumnId) -> Result<(Vec<RowAddress>, Batch)> {
    if let Some(present) = batch.column(row_id)?.nulls().map(|nulls| BooleanBuffer::clone(nulls.inner())) {
        batch = batch.filter(&present)?;
    }
    Ok((batch.column(row_id)?.as_primitive::<Int64Type>().values().iter().copied().map(RowAddress).collect(), batch))
}
