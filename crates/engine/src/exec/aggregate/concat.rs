//! GROUP_CONCAT and LISTAGG, which keep all their values until they can sort them.

use std::sync::Arc;

use arrow_array::builder::StringViewBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, new_empty_array};
use itertools::Itertools;

use crate::batch::{Batch, BatchBuilder, ColumnId};
use crate::error::{Error, Result};
use crate::exec::pipeline::evaluate;
use crate::exec::sort::{ORDER_BYTES, first_in_order};
use crate::plan::node::{AggregateCall, Concatenation, SortKey};
use crate::types::{ArrowLayout, SqlType};

/// A result that nothing cuts is an error past this length.
const MAX_BYTES: usize = 16 << 20;

pub struct Concatenated<'a> {
    call: &'a AggregateCall,
    concatenation: &'a Concatenation,
    /// Each row's group, its text, then its keys.
    rows: BatchBuilder,
}

impl<'a> Concatenated<'a> {
    pub fn new(call: &'a AggregateCall, concatenation: &'a Concatenation) -> Self {
        let types = [SqlType::Int].into_iter().chain(call.expressions().map(|value| value.ty));
        let empty = Batch::positional(types.map(|ty| new_empty_array(&ty.arrow())).collect(), 0);
        Self { call, concatenation, rows: BatchBuilder::like(&empty) }
    }

    pub fn push(&mut self, batch: &Batch, groups: Option<&[u32]>) -> Result<()> {
        let groups = (0..batch.rows).map(|row| groups.map_or(0, |groups| groups[row].into()));
        let mut columns = evaluate(self.call.expressions(), batch)?;
        let present = (0..batch.rows as u32).filter(|row| columns[0].is_valid(*row as usize)).collect_vec();
        columns.insert(0, Arc::new(Int64Array::from_iter_values(groups)));
        self.rows.extend_from(columns.iter(), &present);
        Ok(())
    }

    /// With what sorting and joining them will take.
    pub fn bytes(&self) -> u64 {
        3 * self.rows.bytes() + (ORDER_BYTES + self.concatenation.separator.len() as u64) * self.rows.rows() as u64
    }

    pub fn finish(mut self, group_count: usize) -> Result<ArrayRef> {
        let rows = self.rows.finish();
        let keys = self.concatenation.order.iter().zip(2..).map(|(key, position)| SortKey {
            column: ColumnId(position),
            descending: key.descending,
            nulls_first: key.nulls_first,
        });
        let keys = [SortKey::ascending(ColumnId(0))].into_iter().chain(keys).collect_vec();
        let (groups, texts) = (rows.columns[0].as_primitive::<Int64Type>(), rows.columns[1].as_string_view());
        let mut sorted = first_in_order(&rows, &keys, usize::MAX)?.into_iter().map(|row| row as usize).peekable();

        let (mut results, mut joined) = (StringViewBuilder::with_capacity(group_count), String::new());
        for group in 0..group_count as i64 {
            let values = sorted.peeking_take_while(|row| groups.value(*row) == group).map(|row| texts.value(row));
            let values = if self.call.distinct { values.unique().collect_vec() } else { values.collect() };
            self.join(&values, &mut joined)?;
            results.append_option((!values.is_empty()).then_some(&joined));
        }
        Ok(Arc::new(results.finish()))
    }

    fn join(&self, values: &[&str], joined: &mut String) -> Result<()> {
        let Concatenation { separator, max_bytes, .. } = self.concatenation;
        joined.clear();
        for (position, value) in values.iter().enumerate() {
            joined.push_str(if position == 0 { "" } else { separator });
            joined.push_str(value);
            if joined.len() > *max_bytes {
                joined.truncate(joined.floor_char_boundary(*max_bytes));
                break;
            }
            if joined.len() > MAX_BYTES {
                return Err(Error::data(format!("a concatenated group is longer than {} MiB", MAX_BYTES >> 20)));
            }
        }
        Ok(())
    }
}
