//! What a server remembers of the statements that it ran. Everything here only reads.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::io::Read;

use pxtune_sql::{Kind, Quoting, parameters, recorded};

use crate::Failure;
use crate::link::Link;

/// Ends pxtune's own statements, so that they can be told from an application's.
pub const OWN_MARK: &str = "/* pxtune */";

/// What a connected server must answer of its past. No method has a default.
pub trait HistoryViews {
    /// For the connection's database. Statements that take less than `shortest_seconds` may come without their text.
    fn history(&self, link: &mut Link, log: Option<Log>, shortest_seconds: f64) -> Result<History, Failure>;

    /// Adds what takes a further query to know of one statement, such as its DOP.
    fn complete(&self, link: &mut Link, statement: &mut PastStatement) -> Result<(), Failure>;

    /// The tables and views with these lower-case names and all that they depend on, each after what it needs.
    fn schema(&self, link: &mut Link, names: &BTreeSet<String>) -> Result<Vec<Relation>, Failure>;
}

pub struct Log {
    /// What messages call it.
    pub name: String,
    pub bytes: Box<dyn Read>,
}

#[derive(Debug, Default)]
pub struct History {
    /// What the statements are ranked by.
    pub source: String,
    /// Those that took most time in all come first.
    pub statements: Vec<PastStatement>,
    /// Of statements that were counted but are not listed.
    pub unlisted_seconds: f64,
    /// Each names what is missing, and its cure.
    pub warnings: Vec<String>,
    /// How to get the values that are not known.
    pub source_of_values: &'static str,
}

/// All executions of one statement, whatever their values.
#[derive(Debug, Clone, Default)]
pub struct PastStatement {
    /// Of one execution, as the server has it. Empty where the server does not show it.
    pub text: String,
    /// A one-line SQL literal for each placeholder; empty if they are not known.
    pub values: Vec<String>,
    pub executions: u64,
    pub seconds: f64,
    pub dop: Option<u32>,
    /// Whether `dop` comes from planning it now, and not from its past runs.
    pub is_dop_planned: bool,
    pub is_own: bool,
    /// Whether the text or a value was cut off.
    pub is_cut: bool,
    /// Why the server cannot plan it now.
    pub planning_error: Option<String>,
}

/// A table or a view.
#[derive(Debug, Clone)]
pub struct Relation {
    pub name: String,
    pub definition: String,
    /// `None` for a view.
    pub rows: Option<RowCount>,
}

#[derive(Debug, Clone, Copy)]
pub enum RowCount {
    Counted(u64),
    /// From the statistics, because counting took too long.
    Estimated(u64),
}

impl PastStatement {
    pub fn mean_seconds(&self) -> f64 {
        self.seconds / self.executions.max(1) as f64
    }

    /// Whether it is whole, and every placeholder has its value.
    pub fn can_run(&self, quoting: Quoting) -> bool {
        !self.is_cut && parameters::count(&self.text, quoting) == self.values.len()
    }
}

/// Set-up and settings are left as they are: a server may store their text, and a proxy may parse it.
pub fn marked(sql: &str, quoting: Quoting) -> Cow<'_, str> {
    let is_listed = sql.starts_with("EXPLAIN ") || pxtune_sql::classify(sql, quoting) != Kind::Other;
    if is_listed { format!("{sql}\n{OWN_MARK}").into() } else { sql.into() }
}

pub fn is_marked(text: &str) -> bool {
    text.trim_end().ends_with(OWN_MARK)
}

/// Adds up those that differ only in their values, and ranks them. The heaviest that can be run speaks for them all.
pub fn ranked(mut statements: Vec<PastStatement>, quoting: Quoting) -> Vec<PastStatement> {
    let rank =
        |all: &mut [PastStatement]| all.sort_by(|a, b| b.seconds.total_cmp(&a.seconds).then(a.text.cmp(&b.text)));
    rank(&mut statements);
    let (mut merged, mut places) = (Vec::<PastStatement>::new(), HashMap::new());
    for statement in statements {
        let key = (recorded::fingerprint(&statement.text, quoting), statement.is_own);
        let place = if statement.text.is_empty() { merged.len() } else { *places.entry(key).or_insert(merged.len()) };
        let Some(first) = merged.get_mut(place) else {
            merged.push(statement);
            continue;
        };
        first.executions += statement.executions;
        first.seconds += statement.seconds;
        if !first.can_run(quoting) && statement.can_run(quoting) {
            (first.text, first.values, first.is_cut) = (statement.text, statement.values, false);
        }
    }
    rank(&mut merged);
    merged
}
