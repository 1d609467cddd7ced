//! A run's work in rows and values. Unlike its time, that is the same on any engine with the same plan.

use serde::{Deserialize, Serialize};

/// Saved files name these, so none may be renamed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum WorkKind {
    Statement,
    DfoStart,
    WorkerStart,
    ScannedRow,
    ScannedValue,
    /// One operator of an expression, or one aggregate, on one row.
    Operator,
    /// One call of LIKE or of a named function.
    Function,
    ExchangedRow,
    ExchangedValue,
    BuiltRow,
    ProbedRow,
    JoinedRow,
    GroupedRow,
    NewGroup,
    SortedRow,
    ReturnedValue,
    InsertedRow,
    UpdatedRow,
    DeletedRow,
    /// One column of a written row.
    WrittenValue,
    /// What a written row costs besides, outside parallel DML and within it.
    PlainWriteRow,
    ParallelWriteRow,
    /// The search for a row that an inserted one might replace.
    ConflictCheck,
    ForeignKeyCheck,
    IndexEntry,
    /// Not work but memory: a byte of a join's hash table.
    HashedByte,
    /// A row that an operator deals with again once it has all its input. The kinds above hold that cost already.
    FinishedRow,
}

impl WorkKind {
    /// Those that cost time. Each one's position is its number.
    pub const PRICED: [Self; 25] = {
        use WorkKind::*;
        [
            Statement,
            DfoStart,
            WorkerStart,
            ScannedRow,
            ScannedValue,
            Operator,
            Function,
            ExchangedRow,
            ExchangedValue,
            BuiltRow,
            ProbedRow,
            JoinedRow,
            GroupedRow,
            NewGroup,
            SortedRow,
            ReturnedValue,
            InsertedRow,
            UpdatedRow,
            DeletedRow,
            WrittenValue,
            PlainWriteRow,
            ParallelWriteRow,
            ConflictCheck,
            ForeignKeyCheck,
            IndexEntry,
        ]
    };

    pub fn is_write(self) -> bool {
        (Self::InsertedRow..=Self::IndexEntry).contains(&self)
    }
}

/// So much work of one kind.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Counted {
    pub kind: WorkKind,
    pub units: f64,
    /// The tables with which it grows: a bit for each of `Profile::tables`. Few groups, or a LIMIT, grow with none.
    pub grows_with: u64,
}

/// A table that a run read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TableRows {
    /// In lower case.
    pub name: String,
    pub rows: u64,
}

/// Keeps one entry for each kind and set of tables.
pub fn add(tally: &mut Vec<Counted>, more: Counted) {
    match tally.iter_mut().find(|known| (known.kind, known.grows_with) == (more.kind, more.grows_with)) {
        Some(known) => known.units += more.units,
        None => tally.push(more),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_priced_kinds_number_is_its_position() {
        assert!(WorkKind::PRICED.iter().enumerate().all(|(position, kind)| *kind as usize == position));
    }
}
