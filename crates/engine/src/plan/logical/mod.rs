//! The logical plan, which `bind` builds and `optimize` rewrites, and what is known of its statement.

pub mod columns;
pub mod decorrelate;
pub mod dependency;
pub mod relation;
pub mod terms;

use std::ops::Range;

use crate::batch::ColumnId;
use pxtune_sql::hint::Hint;

#[derive(Debug, Clone)]
pub struct QueryBlock {
    /// In lower case: `sel$1`, `ins$1`, `upd$1`, `del$1` or `mrg$1`, and any QB_NAME.
    pub names: Vec<String>,
    pub hints: Vec<Hint>,
    /// The alias of each derived table or WITH query in its FROM, and the blocks inside that.
    pub derived: Vec<(String, Vec<usize>)>,
}

/// What limits a statement's parallelism but does not show in its operators.
#[derive(Debug, Clone, Default)]
pub struct Traits {
    pub insert_values: bool,
    /// What an INSERT calls its target, in lower case.
    pub insert_alias: Option<String>,
    pub supplies_auto_increment: bool,
    pub assigns_variable: bool,
    /// An UPDATE or MERGE sets an ON UPDATE CURRENT_TIMESTAMP column that it does not name.
    pub stamps_update_time: bool,
    /// Such a statement can be planned but not run.
    pub stored_function: Option<String>,
    pub database_link: Option<String>,
}

/// A table or derived table of a query block, as hints name it.
pub struct BlockSource {
    pub block: usize,
    pub alias: String,
    /// The ids given out for it, the row ids of its scans among them.
    pub ids: Range<ColumnId>,
}
