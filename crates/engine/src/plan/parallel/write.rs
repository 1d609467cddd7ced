//! Where a write runs: in DFOs of its own (PDML), in the DFO that reads its partition, or in the coordinator.

use itertools::Itertools;

use super::ShortfallKind;
use super::dop::Dop;
use super::pdml::Obstacle;
use super::spread::{Partitions, Spread, is_among, partition_columns};
use super::stream::{OpenDfo, Planner, operator};
use super::write_label;
use crate::batch::ColumnId;
use crate::expr::Expr;
use crate::plan::node::{DeferredStep, Node, OnConflict, Op, Route, Write, WriteAction};
use pxtune_sql::hint::HintKind;
use pxtune_sql::schema::{IndexDef, TableDef};

impl Planner<'_> {
    /// `obstacles` are what keeps the write from PDML, the strongest first.
    pub fn write(&mut self, writes: &[Write], mut node: Node, mut obstacles: Vec<Obstacle>) -> OpenDfo {
        let input = self.plan(node.inputs.remove(0));
        self.ignore_target_hints(writes);
        let read_dop = self.read_dop(&input);
        let asked = self.rules.statement().into_iter().fold(read_dop.clone(), Dop::larger);
        let hinted = self.hinted_write_dop(obstacles.first());
        let dop = hinted.unwrap_or_else(|| asked.clone());
        if obstacles.is_empty() && dop.degree > 1 {
            self.notes.push("The write is parallel DML: rows are sent to write workers.".to_owned());
            return self.parallel_write(writes, node, input, dop);
        }
        if obstacles.is_empty() {
            let cause = format!("its DOP is 1, from {}", dop.source);
            obstacles.extend(Obstacle::to_pdml(cause, "give it a DOP above 1, as with PARALLEL(n)"));
        }

        let cause = obstacles.iter().map(|obstacle| &obstacle.cause).join(", and because ");
        let allowed = obstacles.iter().all(|obstacle| obstacle.allows_partition_wise);
        if let Some(partitions) = partition_wise(writes, &input).filter(|_| allowed) {
            self.notes.push(format!(
                "The write is partition-wise: each worker writes the partitions that it reads. It is not parallel DML \
                 because {cause}."
            ));
            self.check_partitions("The write", partitions, input.dop.degree);
            return input.by_partition().under(node);
        }
        let remedy = obstacles.iter().map(|obstacle| obstacle.remedy).unique().join("; and ");
        let message = format!("The write is serial because {cause}. To make it parallel, {remedy}.");
        if asked.degree > 1 {
            self.fall_short(ShortfallKind::SerialWrite, message);
        } else {
            self.notes.push(message);
        }
        self.gather(input).under(node)
    }

    /// A serial step, such as a LIMIT, hands on the DOP of the DFOs that it gathers.
    fn read_dop(&self, input: &OpenDfo) -> Dop {
        let gathered = input.exchanges().filter(|exchange| matches!(exchange.route, Route::Gather));
        let gathered = gathered.map(|exchange| Dop::new(exchange.dop, &self.dop_sources[exchange.id]));
        gathered.fold(input.dop.clone(), Dop::larger)
    }

    fn hinted_write_dop(&self, obstacle: Option<&Obstacle>) -> Option<Dop> {
        let hints = self.rules.hints.entries.iter();
        let hints = hints.filter_map(|entry| match entry.kind() {
            HintKind::DmlParallel(degree) => Some((entry, *degree)),
            _ => None,
        });
        let (winner, lowest) = hints.clone().min_by_key(|(_, degree)| *degree)?;
        for (entry, degree) in hints {
            match obstacle {
                Some(obstacle) => entry.ignore(format!("the write is not parallel DML because {}", obstacle.cause)),
                None if degree > lowest => entry.ignore(format!("{} wins: the lowest counts", winner.text())),
                None => entry.obey(),
            }
        }
        Some(Dop::new(lowest, format!("the hint {}", winner.text())))
    }

    fn ignore_target_hints(&self, writes: &[Write]) {
        let inserts_into = |name: &str| {
            let mut inserts = writes.iter().filter(|write| matches!(write.action, WriteAction::Insert { .. }));
            inserts
                .any(|write| write.table.def.name.to_lowercase() == name || self.insert_alias.as_deref() == Some(name))
        };
        for entry in self.rules.hints.entries.iter().filter(|entry| entry.block == Some(0)) {
            if matches!(entry.kind(), HintKind::TableParallel(table, _) if inserts_into(&table.alias)) {
                entry.ignore("an INSERT's target does not set the DOP; use PARALLEL(n) or DML_PARALLEL(n)");
            }
        }
    }

    fn parallel_write(&mut self, writes: &[Write], node: Node, input: OpenDfo, dop: Dop) -> OpenDfo {
        let table = &writes[0].table.def;
        let step = |step| (write_label::of_step(table, step), operator(Op::WriteStep(step), Vec::new(), node.rows));
        let later = steps(writes).into_iter().map(step).collect_vec();
        let table_label = write_label::of_write(writes, &input.node);
        [(table_label, node)].into_iter().chain(later).fold(input, |below, (label, writer)| {
            let node = self.exchange(below, Route::Owner(label));
            OpenDfo { node, dop: dop.clone(), spread: Spread::ANYWHERE }.under(writer)
        })
    }
}

/// The columns that the write sets in rows that exist.
fn assigned(write: &Write) -> Vec<usize> {
    match &write.action {
        WriteAction::Update { set, .. } => set.iter().map(|(column, _)| *column).collect(),
        WriteAction::Insert { on_conflict: OnConflict::Update { set, .. }, .. } => {
            set.iter().map(|(column, _)| *column).collect()
        }
        WriteAction::Insert { .. } | WriteAction::Delete { .. } | WriteAction::FillIndex(_) => Vec::new(),
    }
}

fn changes_partition(write: &Write) -> bool {
    write.table.partitioner().into_iter().flat_map(partition_columns).any(|column| assigned(write).contains(&column))
}

fn moves_rows(write: &Write) -> bool {
    changes_partition(write) || assigned(write).iter().any(|column| write.table.def.primary_key.contains(column))
}

/// Whether the write deletes entries of the index, and whether it inserts some.
fn index_changes(write: &Write, index: &IndexDef) -> (bool, bool) {
    match write.action {
        WriteAction::Insert { .. } => (false, true),
        WriteAction::Delete { .. } => (true, false),
        WriteAction::FillIndex(_) => (false, false),
        WriteAction::Update { .. } => {
            let changed = moves_rows(write) || assigned(write).iter().any(|column| index.columns.contains(column));
            (changed, changed)
        }
    }
}

/// Whether a row's index entry may lie elsewhere than the row does.
fn is_apart(table: &TableDef, index: &IndexDef) -> bool {
    index.global && (table.partitioning.is_some() || index.partitioning.is_some())
}

fn steps(writes: &[Write]) -> Vec<DeferredStep> {
    let table = &writes[0].table.def;
    let mut steps = Vec::from_iter(writes.iter().any(moves_rows).then_some(DeferredStep::InsertMoved));
    for (at, index) in table.indexes.iter().enumerate().filter(|(_, index)| is_apart(table, index)) {
        steps.extend(writes.iter().any(|write| index_changes(write, index).0).then_some(DeferredStep::IndexDelete(at)));
        steps.extend(writes.iter().any(|write| index_changes(write, index).1).then_some(DeferredStep::IndexInsert(at)));
    }
    steps
}

/// The number of partitions, if each worker can write just the partitions that it reads.
fn partition_wise(writes: &[Write], input: &OpenDfo) -> Option<u32> {
    let [write] = writes else { return None };
    let table = &write.table.def;
    let partitioning = write.table.partitioner()?;
    let read = input.spread.partitions().filter(|read| read.count > 1 && input.dop.degree > 1)?;
    let columns = partition_columns(partitioning);

    let spans_partitions = |index: &IndexDef| {
        index.global || (index.unique && !columns.iter().all(|column| index.columns.contains(column)))
    };
    let reaches_out = |index: &IndexDef| spans_partitions(index) && index_changes(write, index) != (false, false);
    if input.exchanges().next().is_some() || changes_partition(write) || table.indexes.iter().any(reaches_out) {
        return None;
    }
    let stays = match &write.action {
        WriteAction::FillIndex(_) => false,
        WriteAction::Update { row_id, .. } | WriteAction::Delete { row_id } => read.row_ids.contains(row_id),
        WriteAction::Insert { values, .. } => {
            read.count as usize == partitioning.count()
                && read.is_like(&Partitions::of(partitioning, |column| table.columns[column].column_type.ty))
                && columns
                    .iter()
                    .zip(&input.spread.keys)
                    .all(|(at, key)| copies(&input.node, values[*at], table, *at, key))
        }
    };
    stays.then_some(read.count)
}

/// Whether `value`, as stored in the table's column, is one of the `equal` expressions unchanged.
fn copies(input: &Node, value: ColumnId, table: &TableDef, column: usize, equal: &[Expr]) -> bool {
    let column = &table.columns[column];
    let ty = column.column_type.ty;
    let computed = match &input.op {
        Op::Project(values) => {
            input.output.iter().zip(values).find(|(field, _)| field.id == value).map(|(_, made)| made)
        }
        _ => None,
    };
    let checked_copy = |source: &Expr| {
        source.ty == ty && source.clone().stored_as(&column.column_type, &column.name, true).ok().as_ref() == computed
    };
    !column.auto_increment
        && (is_among(&Expr::column(value, ty), equal) || (computed.is_some() && equal.iter().any(checked_copy)))
}
