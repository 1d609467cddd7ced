//! Optimiser hints. Table, index and block names are held in lower case.

mod read;

pub(super) use read::items;
pub use read::read;

#[derive(Debug, Clone, PartialEq)]
pub struct Hint {
    /// The hint as it was typed.
    pub text: String,
    /// The `@block` that opens its arguments.
    pub block: Option<String>,
    pub kind: HintKind,
}

#[derive(Debug, Clone, PartialEq)]
pub struct TableRef {
    pub alias: String,
    /// From `alias@block`.
    pub block: Option<String>,
}

/// The nesting of a LEADING hint.
#[derive(Debug, Clone, PartialEq)]
pub enum JoinOrder {
    Table(TableRef),
    Group(Vec<JoinOrder>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Hash,
    Broadcast,
    Bc2Host,
    Partition,
    None,
}

#[derive(Debug, Clone, PartialEq)]
pub enum HintKind {
    /// `NO_PARALLEL` is `Parallel(1)`.
    Parallel(u32),
    ParallelAuto,
    ParallelManual,
    /// `NO_PARALLEL(t)` has the degree 1.
    TableParallel(TableRef, u32),
    DmlParallel(u32),
    EnableParallelDml,
    DisableParallelDml,
    UsePx(bool),
    Append,
    QbName(String),
    Ordered,
    Leading(Vec<JoinOrder>),
    /// Each entry is the tables of one join's right input.
    UseHash(Vec<Vec<TableRef>>),
    PqDistribute {
        right: Vec<TableRef>,
        methods: (Method, Method),
    },
    PqGroupByHash,
    /// `PX_JOIN_FILTER` or `NO_PX_JOIN_FILTER`; with no tables it covers every join.
    JoinFilter {
        right: Vec<TableRef>,
        enabled: bool,
    },
    Index(TableRef, String),
    Full(TableRef),
    QueryTimeout {
        microseconds: u64,
    },
    /// Asks for what the built-in engine does anyway, as `USE_HASH_AGGREGATION` does.
    AlreadySo,
    /// Unknown or malformed, with the reason why it has no effect.
    Ignored(String),
}
