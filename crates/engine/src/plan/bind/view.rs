//! Views. One is bound anew wherever it is read, as a derived table.

use std::mem::{replace, take};

use sqlparser::ast::Ident;

use super::query::Selected;
use super::{Binder, numbering};
use crate::error::{Error, Result};
use crate::plan::logical::relation::{LogicalOp, Relation};
use pxtune_sql::statement::CreateView;

impl Binder<'_> {
    /// The rows of the view of this name, if there is one. Their `tables` are kept only if they can be written.
    pub(super) fn view(&mut self, name: &Ident) -> Result<Option<Selected>> {
        let key = name.value.to_lowercase();
        let Some(view) = self.catalog.views.get(&key) else { return Ok(None) };
        if self.open_views.contains(&key) {
            return Err(Error::invalid(format!("view '{key}' reads itself")));
        }
        self.open_views.push(key);
        let selected = self.view_query(view);
        self.open_views.pop();
        // A place in the view's own text would mean nothing in this statement's script.
        let mut selected = selected.map_err(|error| {
            match error {
                Error::Invalid { message, .. } => Error::invalid(format!("in the view '{}': {message}", name.value)),
                Error::Unsupported { feature, .. } => {
                    Error::unsupported(format!("{}, in the view '{}',", feature.trim_end_matches(','), name.value))
                }
                other => other,
            }
            .at(name.span)
        })?;
        if !(view.is_writable && selected.tables.sources.len() == 1 && only_chooses_rows(&selected.relation)) {
            selected.tables = Default::default();
        }
        Ok(Some(selected))
    }

    /// It sees none of the statement's tables or WITH queries, and its blocks are numbered after the statement's.
    fn view_query(&mut self, view: &CreateView) -> Result<Selected> {
        let query = view.query.as_ref().map_err(|fault| Error::unsupported(format!("the syntax at {fault}")))?;
        let mut numbers = numbering::number_blocks(query);
        numbers.values_mut().for_each(|number| *number += self.last_block_number);
        self.last_block_number += numbers.len();
        let outer = (take(&mut self.frames), take(&mut self.named_queries), replace(&mut self.block_numbers, numbers));
        let mut selected = self.query(query)?;
        (self.frames, self.named_queries, self.block_numbers) = outer;

        let (named, selected_count) = (view.columns.len(), selected.items.len());
        if named > 0 && named != selected_count {
            return Err(Error::invalid(format!("it names {named} columns, but its query has {selected_count}")));
        }
        selected.items.iter_mut().zip(&view.columns).for_each(|(item, name)| item.name.clone_from(&name.value));
        Ok(selected)
    }
}

/// Whether each row is one row of a table, chosen without regard to the others.
fn only_chooses_rows(relation: &Relation) -> bool {
    match &relation.op {
        LogicalOp::Scan(_) => true,
        LogicalOp::Filter(_) | LogicalOp::Compute(_) | LogicalOp::Sort(_) | LogicalOp::Join { .. } => {
            only_chooses_rows(&relation.inputs[0])
        }
        _ => false,
    }
}
