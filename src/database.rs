//! The built-in engine for programs that time it, such as the benches.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::workload::{DataOptions, Step, Workload};
use pxtune_engine::exec::Options;
use pxtune_engine::session::{Reply, Session, printed_rows};
use pxtune_sql::{self as sql, Position, Quoting, Source};

/// A workload's tables in the built-in engine.
#[derive(Debug, Clone)]
pub struct Database {
    session: Session,
    statements: Vec<(String, String)>,
}

/// One run of a statement.
#[derive(Debug)]
#[non_exhaustive]
pub struct Trial {
    /// From the statement's text to its last row: parsing, planning and execution.
    pub elapsed: Duration,
    /// A query's rows as MySQL prints them, or one row with the count that a write affected.
    pub rows: Vec<Vec<Option<String>>>,
    /// The database as the statement left it.
    pub after: Database,
}

impl Database {
    /// Runs the set-up and loads of a workload file or a bundled workload, with TPC-H rows at `scale`.
    pub fn load(workload: &str, scale: f64) -> Result<Self> {
        let workload = Workload::open(workload, Quoting::MySql)?;
        let mut session = Session::new(Options::default());
        let mut statements = Vec::new();
        for step in workload.steps {
            match step {
                Step::SetUp(source) => drop(session.execute(&source)?),
                Step::Load(load) => drop(load.run(&mut session, DataOptions { scale, seed: 0 }, &|_, _| {})?),
                Step::Measure(measured) => {
                    let source = measured.with_values().map_err(anyhow::Error::msg)?;
                    statements.push((measured.name, source.text));
                }
            }
        }
        Ok(Self { session, statements })
    }

    /// The name and text of each statement that the workload measures.
    pub fn statements(&self) -> &[(String, String)] {
        &self.statements
    }

    /// Runs a statement at a DOP, with parallel DML enabled, on a copy of the database.
    pub fn run(&self, statement: &str, dop: u32) -> Result<Trial> {
        let source =
            Source { text: sql::splice(statement, sql::Quoting::MySql, dop, &[])?.text, position: Position::START };
        let mut after = Self { session: self.session.fork(), statements: self.statements.clone() };
        let began = Instant::now();
        let response = after.session.execute(&source)?;
        let elapsed = began.elapsed();
        let rows = match response.reply {
            Reply::Affected(count) => vec![vec![Some(count.to_string())]],
            Reply::Plan { text, .. } => vec![vec![Some(text)]],
            Reply::Rows { columns, batches } => printed_rows(&columns, &batches).collect(),
        };
        Ok(Trial { elapsed, rows, after })
    }
}
