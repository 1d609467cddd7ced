//! Picks from a server's history the statements that are worth a sweep.

mod schema;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use pxtune_servers::{History, PastStatement};
use pxtune_sql::recorded::{self, Flaw};
use pxtune_sql::{self as sql, Kind, Quoting, parameters};

pub use schema::{CapturedTable, Loading};

const LONGEST_TABLE_IN_NAME: usize = 30;

pub struct Capture {
    /// Without its statements.
    pub history: History,
    /// Its host, port and database.
    pub server: Option<String>,
    pub quoting: Quoting,
    pub shortest_seconds: f64,
    /// Of every statement but pxtune's own.
    pub total_seconds: f64,
    /// The heaviest first.
    pub statements: Vec<Captured>,
    /// How many statements, and their seconds.
    pub left_out: BTreeMap<LeftOut, (u64, f64)>,
    /// With `--schema`: each after those that it needs.
    pub tables: Option<Vec<CapturedTable>>,
}

pub struct Captured {
    pub name: String,
    pub kind: Kind,
    /// Unless it has an obstacle, its text is safe to write into a workload file.
    pub past: PastStatement,
    pub obstacle: Option<WhyLeftOut>,
}

/// Why a statement is written commented out.
#[derive(Debug, Clone, PartialEq)]
pub enum WhyLeftOut {
    UnknownValues,
    Flawed(Flaw),
    /// With the built-in engine's error.
    NotOnBuiltin(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LeftOut {
    TooShort,
    Own,
    NotSweepable,
    TextHidden,
    BeyondTop,
}

impl Capture {
    /// `complete` may add to each statement that is picked.
    pub fn select(
        mut history: History,
        quoting: Quoting,
        top: usize,
        shortest_seconds: f64,
        mut complete: impl FnMut(&mut PastStatement) -> Result<()>,
    ) -> Result<Self> {
        let all = std::mem::take(&mut history.statements);
        let listed_seconds: f64 = all.iter().filter(|past| !past.is_own).map(|past| past.seconds).sum();
        let (mut statements, mut left_out) = (Vec::new(), BTreeMap::new());
        for mut past in all {
            let kind = sql::classify(&past.text, quoting);
            let cause = match kind {
                _ if past.is_own => LeftOut::Own,
                _ if past.mean_seconds() < shortest_seconds || past.seconds <= 0.0 => LeftOut::TooShort,
                _ if past.text.is_empty() => LeftOut::TextHidden,
                Kind::InsertValues | Kind::CreateTableAs | Kind::CreateIndex | Kind::Truncate | Kind::Other => {
                    LeftOut::NotSweepable
                }
                _ if statements.len() >= top => LeftOut::BeyondTop,
                _ => {
                    complete(&mut past)?;
                    let obstacle = make_writable(&mut past, quoting).err();
                    statements.push(Captured {
                        name: name(&past.text, kind, quoting, &statements),
                        kind,
                        past,
                        obstacle,
                    });
                    continue;
                }
            };
            let (count, seconds) = left_out.entry(cause).or_insert((0, 0.0));
            (*count, *seconds) = (*count + 1, *seconds + past.seconds);
        }
        let total_seconds = listed_seconds + history.unlisted_seconds;
        Ok(Self { history, server: None, quoting, shortest_seconds, total_seconds, statements, left_out, tables: None })
    }

    /// Every word of the statements, and so the names of their tables.
    pub fn words(&self) -> BTreeSet<String> {
        self.statements.iter().flat_map(|statement| recorded::words(&statement.past.text, self.quoting)).collect()
    }
}

fn make_writable(past: &mut PastStatement, quoting: Quoting) -> Result<(), WhyLeftOut> {
    if past.is_cut {
        return Err(WhyLeftOut::Flawed(Flaw::CutOff));
    }
    past.text = recorded::as_workload_text(&past.text, quoting, true).map_err(WhyLeftOut::Flawed)?;
    if parameters::count(&past.text, quoting) == past.values.len() {
        return Ok(());
    }
    past.values.clear();
    Err(WhyLeftOut::UnknownValues)
}

/// Such as `select_orders`, or `select_orders_2` if that is taken.
fn name(text: &str, kind: Kind, quoting: Quoting, earlier: &[Captured]) -> String {
    let (verb, before_table) = match kind {
        Kind::InsertValues | Kind::InsertSelect => ("insert", "into"),
        Kind::Update => ("update", "update"),
        Kind::Delete => ("delete", "from"),
        Kind::Merge => ("merge", "into"),
        _ => ("select", "from"),
    };
    let words = recorded::words(text, quoting);
    let names_table = |at: &usize| {
        words[at - 1] == before_table
            && words[*at] != "select"
            && !words[at.saturating_sub(3)..*at].contains(&"extract".into())
    };
    let table = (1..words.len()).find(names_table).map_or("", |at| &words[at]);
    let table: String =
        table.chars().filter(|c| c.is_alphanumeric() || *c == '_').take(LONGEST_TABLE_IN_NAME).collect();
    let plain = if table.is_empty() { verb.to_owned() } else { format!("{verb}_{table}") };
    let mut names = std::iter::once(plain.clone()).chain((2..).map(|number| format!("{plain}_{number}")));
    names.find(|name| earlier.iter().all(|statement| statement.name != *name)).unwrap_or_default()
}
