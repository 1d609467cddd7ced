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
    /// Bears on neither rows nor parallelism. Holds its first words, for the warning that lists such statements.
    PassedOver(String),
}

/// What commits the open transaction: DDL and its kin.
#[derive(Debug, Clone)]
pub enum Definition {
    CreateTable(Box<CreateTable>),
    CreateIndex {
        table: Ident,
        index: Box<Index>,
        /// Those after CREATE.
        hints: Vec<ast::OptimizerHint>,
    },
    CreateView(Box<CreateView>),
    CreateSequence {
        name: Ident,
        options: SequenceOptions,
        existing: Existing,
    },
    AlterSequence {
        name: Ident,
        options: SequenceOptions,
    },
    /// An object of a kind that the engine lacks, such as a procedure or a synonym.
    CreateUnrunnable {
        kind: &'static str,
        name: Ident,
    },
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
    View,
    Sequence,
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
    /// The statement's form shows that this is some server's setting, as SET GLOBAL does, whatever its name.
    pub is_server_setting: bool,
}

#[derive(Debug, Clone)]
pub struct CreateView {
    pub name: Ident,
    pub existing: Existing,
    /// Empty where the query's own headings are the names.
    pub columns: Vec<Ident>,
    /// Or the syntax that the parser lacks.
    pub query: Result<ast::Query, String>,
    /// Its tables need not exist yet: it is created with FORCE, or by a dump.
    pub is_forced: bool,
    /// It has neither WITH READ ONLY nor WITH CHECK OPTION.
    pub is_writable: bool,
}

/// Those that are stated.
#[derive(Debug, Clone, Copy, Default)]
pub struct SequenceOptions {
    pub start: Option<i64>,
    pub increment: Option<i64>,
    pub least: Option<i64>,
    pub greatest: Option<i64>,
    pub cycles: Option<bool>,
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
    /// `None` with neither NULL nor NOT NULL.
    pub nullable: Option<bool>,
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
    Column(ColumnChange),
    /// Something that the engine lacks and that bears on the table's rows, in words such as "the generated column c".
    Unrunnable(String),
}

#[derive(Debug, Clone)]
pub enum ColumnChange {
    Add(Box<ColumnClause>, Option<ColumnPlace>),
    Drop(Ident),
    Rename {
        from: Ident,
        to: Ident,
    },
    /// MySQL's MODIFY and CHANGE, which state the whole column anew.
    Replace(Ident, Box<ColumnClause>, Option<ColumnPlace>),
    SetType(Ident, ast::DataType),
    SetDefault(Ident, Option<Box<ast::Expr>>),
    SetNullable(Ident, bool),
    SetAutoIncrement(Ident),
}

#[derive(Debug, Clone)]
pub enum ColumnPlace {
    First,
    After(Ident),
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

impl ColumnClause {
    pub fn new(name: Ident, data_type: ast::DataType) -> Self {
        let collation = Collation::default();
        Self { name, data_type, nullable: None, default: None, auto_increment: false, on_update_now: false, collation }
    }
}
