//! The columns of one statement, and what is known of each.

use std::sync::Arc;

use super::terms::ColumnSet;
use crate::batch::ColumnId;
use crate::error::{Error, Result};
use crate::expr::{Expr, ExprKind};
use crate::plan::node::Field;
use crate::storage::Table;
use crate::types::{SqlType, Value};

/// WITH queries and some subqueries are planned once for each use, so a short text can ask for a huge plan.
const MAX_READS: usize = 4096;

#[derive(Debug, Default)]
pub struct PlanColumns {
    known: Vec<ColumnFacts>,
    reads: usize,
}

#[derive(Debug, Clone)]
struct ColumnFacts {
    ty: SqlType,
    origin: Option<(Arc<Table>, usize)>,
    never_null: bool,
}

impl PlanColumns {
    pub fn next_id(&self) -> ColumnId {
        ColumnId(self.known.len() as u32)
    }

    pub fn add(&mut self, ty: SqlType) -> ColumnId {
        self.push(ColumnFacts { ty, origin: None, never_null: false })
    }

    pub fn add_stored(&mut self, table: &Arc<Table>, position: usize) -> ColumnId {
        let def = &table.def.columns[position];
        self.push(ColumnFacts {
            ty: def.column_type.ty,
            origin: Some((table.clone(), position)),
            never_null: !def.nullable,
        })
    }

    /// A column that will hold the values of an expression.
    pub fn add_for(&mut self, value: &Expr) -> ColumnId {
        match value.as_column() {
            Some(column) => self.add_like(column),
            None => self.push(ColumnFacts { ty: value.ty, origin: None, never_null: self.never_null(value) }),
        }
    }

    pub fn add_like(&mut self, column: ColumnId) -> ColumnId {
        self.push(self.get(column).clone())
    }

    fn push(&mut self, column: ColumnFacts) -> ColumnId {
        let id = self.next_id();
        self.known.push(column);
        id
    }

    fn get(&self, column: ColumnId) -> &ColumnFacts {
        &self.known[column.0 as usize]
    }

    pub fn read(&self, column: ColumnId) -> Expr {
        Expr::column(column, self.get(column).ty)
    }

    pub fn field(&self, id: ColumnId) -> Field {
        Field { id, ty: self.get(id).ty }
    }

    /// The table and position that the column's values come from.
    pub fn origin(&self, column: ColumnId) -> Option<(&Table, usize)> {
        self.get(column).origin.as_ref().map(|(table, position)| (&**table, *position))
    }

    pub fn never_null(&self, value: &Expr) -> bool {
        match &value.kind {
            ExprKind::Column(column) => self.get(*column).never_null,
            ExprKind::Literal(value) => *value != Value::Null,
            _ => false,
        }
    }

    /// Notes that an outer join pads these columns with NULL from here on.
    pub fn pad(&mut self, columns: &ColumnSet) {
        for column in columns {
            self.known[column.0 as usize].never_null = false;
        }
    }

    /// Counts one more table or query block against the limit.
    pub fn count_read(&mut self) -> Result<()> {
        self.reads += 1;
        if self.reads > MAX_READS {
            return Err(Error::invalid(format!(
                "the statement is too large: it expands to more than {MAX_READS} tables and query blocks"
            )));
        }
        Ok(())
    }
}
