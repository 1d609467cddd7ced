//! Gathers chosen rows of many batches into one, with a single copy.

use std::mem::take;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use arrow_buffer::{Buffer, NullBufferBuilder};
use arrow_schema::DataType;

use super::lanes::{Lanes, array_of, moved_text};
use super::select;
use super::text_blocks::TextBlocks;
use super::{Batch, ColumnId};

pub struct ColumnBuilder {
    data_type: DataType,
    values: BuiltValues,
    nulls: NullBufferBuilder,
    shares_text: bool,
}

enum BuiltValues {
    Four(Vec<i32>),
    Eight(Vec<i64>),
    Sixteen(Vec<i128>),
    Text(Vec<u128>, TextBlocks),
}

fn gather<T: Copy>(into: &mut Vec<T>, values: &[T], rows: Option<&[u32]>) {
    match rows {
        Some(rows) => select::gather(into, values, rows),
        None => into.extend_from_slice(values),
    }
}

fn scatter<T: Copy>(into: &mut [T], targets: &[u32], values: &[T]) {
    for (target, value) in targets.iter().zip(values) {
        into[*target as usize] = *value;
    }
}

impl ColumnBuilder {
    pub fn new(data_type: &DataType) -> Self {
        let values = match (data_type, data_type.primitive_width()) {
            (DataType::Utf8View, _) => BuiltValues::Text(Vec::new(), TextBlocks::default()),
            (_, Some(4)) => BuiltValues::Four(Vec::new()),
            (_, Some(8)) => BuiltValues::Eight(Vec::new()),
            _ => BuiltValues::Sixteen(Vec::new()),
        };
        Self { data_type: data_type.clone(), values, nulls: NullBufferBuilder::new(0), shares_text: false }
    }

    /// For a column that is soon dropped: its long strings stay where they are, and keep their sources alive.
    pub fn sharing_text(self) -> Self {
        Self { shares_text: true, ..self }
    }

    pub fn reserve(&mut self, rows: usize) {
        match &mut self.values {
            BuiltValues::Four(values) => values.reserve_exact(rows),
            BuiltValues::Eight(values) => values.reserve_exact(rows),
            BuiltValues::Sixteen(values) => values.reserve_exact(rows),
            BuiltValues::Text(views, _) => views.reserve_exact(rows),
        }
    }

    /// Appends the listed rows of `source`, or all of them.
    pub fn extend(&mut self, source: &ArrayRef, rows: Option<&[u32]>) {
        match (&mut self.values, Lanes::of(source)) {
            (BuiltValues::Four(into), Lanes::Four(values)) => gather(into, values, rows),
            (BuiltValues::Eight(into), Lanes::Eight(values)) => gather(into, values, rows),
            (BuiltValues::Sixteen(into), Lanes::Sixteen(values)) => gather(into, values, rows),
            (BuiltValues::Text(views, blocks), Lanes::Text(text)) => match rows {
                _ if text.data_buffers().is_empty() => gather(views, text.views(), rows),
                _ if self.shares_text && TextBlocks::can_share(text) => {
                    let start = views.len();
                    gather(views, text.views(), rows);
                    blocks.share(text, &mut views[start..]);
                }
                Some(rows) => blocks.adopt_all(text, rows.iter().map(|row| *row as usize), views),
                None => blocks.adopt_all(text, 0..text.len(), views),
            },
            _ => unreachable!("{} appended to {}", source.data_type(), self.data_type),
        }
        match (source.nulls().filter(|nulls| nulls.null_count() > 0), rows) {
            (None, _) => self.nulls.append_n_non_nulls(rows.map_or(source.len(), <[u32]>::len)),
            (Some(nulls), None) => self.nulls.append_buffer(nulls),
            (Some(nulls), Some(rows)) => rows.iter().for_each(|row| self.nulls.append(nulls.is_valid(*row as usize))),
        }
    }

    /// Puts the values of `source` from `start` on into the rows `targets`.
    pub fn overwrite(&mut self, targets: &[u32], source: &ArrayRef, start: usize) {
        match (&mut self.values, Lanes::of(source)) {
            (BuiltValues::Four(into), Lanes::Four(values)) => scatter(into, targets, &values[start..]),
            (BuiltValues::Eight(into), Lanes::Eight(values)) => scatter(into, targets, &values[start..]),
            (BuiltValues::Sixteen(into), Lanes::Sixteen(values)) => scatter(into, targets, &values[start..]),
            (BuiltValues::Text(views, blocks), Lanes::Text(text)) => {
                for (row, target) in (start..).zip(targets) {
                    views[*target as usize] = blocks.adopt(text, row);
                }
            }
            _ => unreachable!("{} written over {}", source.data_type(), self.data_type),
        }
        if source.null_count() > 0 || self.nulls.as_slice().is_some() {
            for (row, target) in (start..).zip(targets) {
                self.nulls.set_bit(*target as usize, source.is_valid(row));
            }
        }
    }

    pub fn bytes(&self) -> u64 {
        let bytes = match &self.values {
            BuiltValues::Four(values) => values.capacity() * size_of::<i32>(),
            BuiltValues::Eight(values) => values.capacity() * size_of::<i64>(),
            BuiltValues::Sixteen(values) => values.capacity() * size_of::<i128>(),
            BuiltValues::Text(views, blocks) => views.capacity() * size_of::<u128>() + blocks.bytes(),
        };
        bytes as u64
    }

    /// Returns the column and starts an empty one.
    pub fn finish(&mut self) -> ArrayRef {
        let nulls = self.nulls.finish().filter(|nulls| nulls.null_count() > 0);
        let values = match &mut self.values {
            BuiltValues::Four(values) => Buffer::from_vec(take(values)),
            BuiltValues::Eight(values) => Buffer::from_vec(take(values)),
            BuiltValues::Sixteen(values) => Buffer::from_vec(take(values)),
            BuiltValues::Text(views, blocks) => return moved_text(take(views), take(blocks).finish().into(), nulls),
        };
        array_of(&self.data_type, values, nulls)
    }
}

pub struct BatchBuilder {
    ids: Arc<[ColumnId]>,
    columns: Vec<ColumnBuilder>,
    rows: usize,
}

impl BatchBuilder {
    /// For batches with the columns of `example`, in its order.
    pub fn like(example: &Batch) -> Self {
        let columns = example.columns.iter().map(|column| ColumnBuilder::new(column.data_type())).collect();
        Self { ids: Arc::clone(&example.ids), columns, rows: 0 }
    }

    /// See `ColumnBuilder::sharing_text`.
    pub fn sharing_text(self) -> Self {
        Self { columns: self.columns.into_iter().map(ColumnBuilder::sharing_text).collect(), ..self }
    }

    pub fn reserve(&mut self, rows: usize) {
        self.columns.iter_mut().for_each(|column| column.reserve(rows));
    }

    /// Appends the listed rows of `source`, or all of them.
    pub fn extend(&mut self, source: &Batch, rows: Option<&[u32]>) {
        debug_assert_eq!(source.ids, self.ids);
        for (column, values) in self.columns.iter_mut().zip(&source.columns) {
            column.extend(values, rows);
        }
        self.rows += rows.map_or(source.rows, <[u32]>::len);
    }

    /// Appends the listed rows of columns given in the builder's order.
    pub fn extend_from<'a>(&mut self, sources: impl Iterator<Item = &'a ArrayRef>, rows: &[u32]) {
        self.columns.iter_mut().zip(sources).for_each(|(column, values)| column.extend(values, Some(rows)));
        self.rows += rows.len();
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn bytes(&self) -> u64 {
        self.columns.iter().map(ColumnBuilder::bytes).sum()
    }

    /// Returns the batch and starts an empty one.
    pub fn finish(&mut self) -> Batch {
        let columns = self.columns.iter_mut().map(ColumnBuilder::finish).collect();
        Batch { ids: Arc::clone(&self.ids), columns, rows: take(&mut self.rows) }
    }
}
