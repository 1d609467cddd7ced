//! Parsed statements. Queries and writes are sqlparser's own trees; the rest keeps only what the engine acts on.

use sqlparser::ast::{self, Ident};
use sqlparser::tokenizer::Span;

use crate::schema::{Partitioning, Referential, TriggerEvent};

#[derive(Debug, Clone)]
pub enum Statement {
    /// A query or a write.
    Data(Box<ast::Statement>),
    Explain {
        analyze: bool,
        statement: Box<Statement>,
    },
    Begin,
    Commit,
    Rollback,
    Set(Vec<Assignment>),
    AlterSession {
        dml: bool,
        enabled: bool,
        forced: Option<u32>,
    },
    ShowVariables {
        like: Option<String>,
    },
    ShowTables {
        like: Option<String>,
    },
    CheckTables(Vec<Ident>),
    Use(Ident),
    Define(Definition),
    /// Accepted, since scripts hold it, though it has nothing to do here.
    NoEffect,
}

/// What commits the open transaction: DDL and its kin.
#[derive(Debug, Clone)]
pub enum Definition {
    CreateTable(Box<CreateTable>),
    /// Also CREATE INDEX.
    AlterTable {
        table: Ident,
        changes: Vec<TableChange>,
    },
    /// ALTER INDEX and DROP INDEX, which in Oracle mode name no table.
    AlterIndex {
        index: Ident,
        table: Option<Ident>,
        change: IndexChange,
        if_exists: bool,
    },
    Truncate(Ident),
    CreateTrigger {
        name: Ident,
        table: Ident,
        events: Vec<TriggerEvent>,
        existing: Existing,
    },
    CreateFunction {
        name: Ident,
        existing: Existing,
    },
    CreateDatabaseLink {
        name: Ident,
        existing: Existing,
    },
    Drop {
        object: ObjectKind,
        names: Vec<Ident>,
        if_exists: bool,
    },
    /// Needs only that these tables exist, as ANALYZE and LOCK TABLES do.
    Mention(Vec<Ident>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ObjectKind {
    Table,
    Trigger,
    Function,
    DatabaseLink,
    Database,
}

/// What a CREATE does when its name is taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Existing {
    Refuse,
    Keep,
    Replace,
}

#[derive(Debug, Clone)]
pub struct Assignment {
    /// `@name` or `@@name`, in lower case.
    pub name: String,
    pub span: Span,
    /// `None` is DEFAULT.
    pub value: Option<ast::Expr>,
}

#[derive(Debug, Clone)]
pub struct CreateTable {
    pub name: Ident,
    pub if_not_exists: bool,
    pub like: Option<Ident>,
    pub columns: Vec<ColumnClause>,
    /// Keys, indexes, options and partitioning, as changes to the bare columns.
    pub changes: Vec<TableChange>,
    pub collation: Collation,
    pub query: Option<Box<ast::Query>>,
    /// Those after CREATE.
    pub hints: Vec<ast::OptimizerHint>,
}

#[derive(Debug, Clone)]
pub struct ColumnClause {
    pub name: Ident,
    pub data_type: ast::DataType,
    pub not_null: bool,
    pub default: Option<ast::Expr>,
    pub auto_increment: bool,
    pub on_update_now: bool,
    pub collation: Collation,
}

/// As stated on a table or column.
#[derive(Debug, Clone, Default)]
pub struct Collation {
    pub character_set: Option<String>,
    pub name: Option<String>,
}

#[derive(Debug, Clone)]
pub enum TableChange {
    AddPrimaryKey(Vec<Ident>),
    AddIndex(Box<Index>),
    AddForeignKey(ForeignKeyClause),
    DropPrimaryKey,
    /// A foreign key or a unique one.
    DropConstraint(Ident),
    Index(Ident, IndexChange),
    Parallel(u32),
    AutoIncrement(i64),
    Partition(Option<Partitioning>),
}

#[derive(Debug, Clone, Copy)]
pub enum IndexChange {
    Parallel(u32),
    Drop,
}

#[derive(Debug, Clone)]
pub struct Index {
    pub name: Option<Ident>,
    pub if_not_exists: bool,
    pub columns: Vec<Ident>,
    pub unique: bool,
    /// `None` with neither LOCAL nor GLOBAL.
    pub global: Option<bool>,
    pub partitioning: Option<Partitioning>,
    pub parallel: u32,
}

#[derive(Debug, Clone)]
pub struct ForeignKeyClause {
    pub name: Option<Ident>,
    pub columns: Vec<Ident>,
    pub parent: Ident,
    /// Empty for the parent's primary key.
    pub parent_columns: Vec<Ident>,
    pub on_delete: Referential,
    pub on_update: Referential,
}

impl Index {
    pub fn new(name: Option<Ident>, columns: Vec<Ident>, unique: bool) -> Self {
        Self { name, if_not_exists: false, columns, unique, global: None, partitioning: None, parallel: 1 }
    }
}
