//! What CREATE TABLE says. Columns are referred to by position; names match in any letter case.

use super::partition::Partitioning;
use crate::types::ColumnType;
pub use pxtune_sql::statement::{Event, Referential};

#[derive(Debug, Clone, PartialEq)]
pub struct TableDef {
    pub name: String,
    pub columns: Vec<ColumnDef>,
    /// Empty when the table has none.
    pub primary_key: Vec<usize>,
    pub partitioning: Option<Partitioning>,
    pub indexes: Vec<IndexDef>,
    pub foreign_keys: Vec<ForeignKey>,
    pub triggers: Vec<Trigger>,
    /// The PARALLEL attribute.
    pub parallel: u32,
    pub first_auto_increment: i64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ColumnDef {
    pub name: String,
    pub column_type: ColumnType,
    pub nullable: bool,
    pub default: Option<sqlparser::ast::Expr>,
    pub auto_increment: bool,
    pub on_update_now: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct IndexDef {
    pub name: String,
    pub columns: Vec<usize>,
    pub unique: bool,
    /// A local index is partitioned as its table is.
    pub global: bool,
    /// A global index's own partitioning.
    pub partitioning: Option<Partitioning>,
    pub parallel: u32,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ForeignKey {
    pub name: String,
    pub columns: Vec<usize>,
    /// By name, since a dump may create the child before its parent.
    pub parent: String,
    pub parent_columns: Vec<String>,
    pub on_delete: Referential,
    pub on_update: Referential,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Trigger {
    pub name: String,
    pub event: Event,
}

impl TableDef {
    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name.to_lowercase() == name.to_lowercase())
    }
}
