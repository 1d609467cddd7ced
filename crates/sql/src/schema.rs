//! What CREATE TABLE says. Columns are referred to by position; names match in any letter case.

use sqlparser::ast::{self, Ident};
use sqlparser::tokenizer::Span;

use crate::types::ColumnType;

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

#[derive(Debug)]
pub struct ColumnDef {
    pub name: String,
    pub column_type: ColumnType,
    pub nullable: bool,
    pub default: Option<ast::Expr>,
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
    pub event: TriggerEvent,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Referential {
    Restrict,
    Cascade,
    SetNull,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TriggerEvent {
    Insert,
    Update,
    Delete,
}

/// PARTITION BY as it is written. The engine binds its expressions.
#[derive(Debug)]
pub struct Partitioning {
    pub span: Span,
    pub method: PartitionMethod,
    /// Empty in `KEY ()`, which means the primary key.
    pub keys: Vec<ast::Expr>,
    pub partitions: Vec<Partition>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PartitionMethod {
    Hash,
    Key,
    Range,
    List,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Partition {
    pub name: Ident,
    /// A range's one bound, where `None` is MAXVALUE, or a list's tuples, where none at all is DEFAULT.
    pub values: Vec<Vec<Option<ast::Expr>>>,
}

impl TableDef {
    /// A table of these columns and nothing else.
    pub fn new(name: String, columns: Vec<ColumnDef>) -> Self {
        Self {
            name,
            columns,
            primary_key: Vec::new(),
            partitioning: None,
            indexes: Vec::new(),
            foreign_keys: Vec::new(),
            triggers: Vec::new(),
            parallel: 1,
            first_auto_increment: 1,
        }
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name.to_lowercase() == name.to_lowercase())
    }
}

impl ColumnDef {
    /// A column that may hold NULL and has no default.
    pub fn new(name: String, column_type: ColumnType) -> Self {
        Self { name, column_type, nullable: true, default: None, auto_increment: false, on_update_now: false }
    }
}

// Written out, since derived ones are compiled again in every crate that uses them, and all of sqlparser's tree with them.

impl Clone for ColumnDef {
    fn clone(&self) -> Self {
        Self { name: self.name.clone(), column_type: self.column_type.clone(), default: self.default.clone(), ..*self }
    }
}

impl PartialEq for ColumnDef {
    fn eq(&self, other: &Self) -> bool {
        let Self { name, column_type, nullable, default, auto_increment, on_update_now } = self;
        (name, column_type, default) == (&other.name, &other.column_type, &other.default)
            && [*nullable, *auto_increment, *on_update_now]
                == [other.nullable, other.auto_increment, other.on_update_now]
    }
}

impl Clone for Partitioning {
    fn clone(&self) -> Self {
        Self { keys: self.keys.clone(), partitions: self.partitions.clone(), ..*self }
    }
}

impl PartialEq for Partitioning {
    fn eq(&self, other: &Self) -> bool {
        let Self { span, method, keys, partitions } = self;
        (span, method, keys, partitions) == (&other.span, &other.method, &other.keys, &other.partitions)
    }
}
