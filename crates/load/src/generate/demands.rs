//! What a workload's statements ask of a generated table, so that they find rows in it.

use pxtune_sql::types::Value;

#[derive(Debug, Clone, Default)]
pub struct Demands {
    /// For each statement that has any, its conditions on this table's columns.
    pub conditions: Vec<Vec<(String, Condition)>>,
    pub joins: Vec<Join>,
    /// Whether no other load or INSERT fills the table. Only then may its keys be chosen freely.
    pub is_only_source: bool,
}

/// A comparison of a column with a constant.
#[derive(Debug, Clone)]
pub enum Condition {
    Equals(Value),
    Above(Value),
    Below(Value),
}

/// Columns that a statement wants equal to those of a table, which may be this one.
#[derive(Debug, Clone)]
pub struct Join {
    pub other: String,
    /// Pairs of a column here and a column there.
    pub columns: Vec<(String, String)>,
    /// The other table's rows, if they are yet to be generated.
    pub other_rows: Option<u64>,
    /// A statement looks for rows that have no match, as NOT EXISTS does.
    pub needs_unmatched: bool,
}
