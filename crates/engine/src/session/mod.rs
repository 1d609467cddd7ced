//! One connection to the built-in engine: its database, settings and transaction.

mod define;
mod passed_over;
mod query;
mod show;
mod variables;

use std::collections::BTreeSet;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use sqlparser::ast::Ident;

use super::batch::Batch;
use super::error::{Error, Result};
use super::exec::Options;
use super::plan::explain;
use super::plan::parallel::{Plan, PlanSettings};
use super::storage::{Catalog, Table};
use super::types::{ArrayValue, SqlType, Value};
use passed_over::PassedOver;
use pxtune_plan::profile::Profile;
use pxtune_sql::statement::Statement;
use pxtune_sql::{self as sql, Source};
use variables::Variables;

/// The stack that a thread needs for the deepest statement that the parser lets through, unoptimised too.
pub const STACK_BYTES: usize = 128 << 20;

/// A clone is a cheap copy of the database and its settings, which shares only the auto-increment counters and sequences.
#[derive(Debug, Clone)]
pub struct Session {
    pub catalog: Catalog,
    pub options: Options,
    settings: PlanSettings,
    variables: Variables,
    autocommit: bool,
    /// What ROLLBACK returns to, while a transaction is open.
    committed: Option<Catalog>,
    /// Named by USE.
    database: Option<String>,
    /// Each is given once in a session, since a dump would repeat it for every table.
    given_warnings: BTreeSet<String>,
    warnings: Vec<String>,
    passed_over: PassedOver,
}

#[derive(Debug)]
pub enum Reply {
    Affected(u64),
    Rows { columns: Vec<(String, SqlType)>, batches: Vec<Batch> },
    Plan { text: String, facts: pxtune_plan::PlanFacts },
}

/// Each value as MySQL prints it.
pub fn printed_rows(columns: &[(String, SqlType)], batches: &[Batch]) -> impl Iterator<Item = Vec<Option<String>>> {
    batches.iter().flat_map(move |batch| {
        (0..batch.rows).map(move |row| {
            batch.columns.iter().zip(columns).map(|(values, (_, ty))| Value::at(values, row).print(*ty)).collect()
        })
    })
}

#[derive(Debug)]
pub struct Response {
    pub reply: Reply,
    /// For a query or write that ran. It leaves out parsing and planning.
    pub profile: Option<Profile>,
    pub warnings: Vec<String>,
    /// Which row got which value of a sequence differs from run to run.
    pub drew_from_sequence: bool,
}

impl Session {
    pub fn new(options: Options) -> Self {
        Self {
            catalog: Catalog::default(),
            options,
            settings: PlanSettings::default(),
            variables: Variables::default(),
            autocommit: true,
            committed: None,
            database: None,
            given_warnings: BTreeSet::new(),
            warnings: Vec::new(),
            passed_over: PassedOver::default(),
        }
    }

    /// Positions in errors count within the source's script.
    pub fn execute(&mut self, source: &Source) -> Result<Response> {
        if self.options.interrupt.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        let drawn = |session: &Self| session.catalog.sequences.values().map(|sequence| sequence.drawn()).sum::<u64>();
        let drawn_before = drawn(self);
        let outcome = contain_panic(|| {
            let parsed = sql::parse(source)?;
            self.warnings = parsed.warnings;
            self.dispatch(&parsed.statement)
        });
        let mut warnings = std::mem::take(&mut self.warnings);
        let (reply, profile) = outcome?;
        warnings.retain(|warning| self.given_warnings.insert(warning.clone()));
        Ok(Response { reply, profile, warnings, drew_from_sequence: drawn(self) > drawn_before })
    }

    /// A copy in which nothing that happens leaves a trace here.
    pub fn fork(&self) -> Self {
        let mut fork = self.clone();
        let is_numbered = |table: &Table| table.def.columns.iter().any(|column| column.auto_increment);
        fork.catalog.tables.replace(|table| is_numbered(table).then(|| table.with_own_counters()));
        fork.catalog.sequences.values_mut().for_each(|sequence| *sequence = Arc::new(sequence.detached()));
        fork
    }

    /// Plans a query, a write, CREATE TABLE AS or CREATE INDEX without running it.
    pub fn plan(&self, source: &Source) -> Result<Plan> {
        contain_panic(|| Ok(self.prepare(&sql::parse(source)?.statement)?.plan))
    }

    fn dispatch(&mut self, statement: &Statement) -> Result<(Reply, Option<Profile>)> {
        match statement {
            Statement::Data(data) if self.only_fills_unrunnable_table(data) => {}
            Statement::PassedOver(words) => self.passed_over.count(words),
            Statement::Data(_) => {
                let (reply, profile) = self.run(&self.prepare(statement)?)?;
                return Ok((reply, Some(profile)));
            }
            Statement::Explain { analyze, statement } => return Ok((self.explain(statement, *analyze)?, None)),
            Statement::ShowVariables { like } => return Ok((self.show_variables(like.as_deref())?, None)),
            Statement::ShowTables { like } => return Ok((self.show_tables(like.as_deref())?, None)),
            Statement::CheckTables(names) => return Ok((self.check_tables(names)?, None)),
            Statement::Define(definition) => {
                self.commit();
                let outcome = self.define(definition);
                self.commit();
                return outcome;
            }
            Statement::Begin => self.committed = Some(self.catalog.clone()),
            Statement::Commit => self.commit(),
            Statement::Rollback => {
                if let Some(committed) = self.committed.take() {
                    self.catalog = committed;
                }
                self.commit();
            }
            Statement::Set(assignments) => self.set(assignments)?,
            Statement::AlterSession { dml, enabled, forced } => self.settings.alter_session(*dml, *enabled, *forced)?,
            Statement::Use(name) => self.use_database(name),
            Statement::NoEffect => {}
        }
        Ok((Reply::Affected(0), None))
    }

    /// Without autocommit, the next transaction opens at once.
    fn commit(&mut self) {
        self.committed = (!self.autocommit).then(|| self.catalog.clone());
    }

    fn explain(&mut self, statement: &Statement, analyze: bool) -> Result<Reply> {
        let mut fork = self.fork();
        let prepared = fork.prepare(statement)?;
        let profile = analyze.then(|| fork.run(&prepared)).transpose()?.map(|(_, profile)| profile);
        self.warnings.extend(prepared.warnings());
        let plan = &prepared.plan;
        Ok(Reply::Plan { text: explain::text(plan, profile.as_ref()), facts: explain::tree(plan).facts() })
    }

    fn use_database(&mut self, name: &Ident) {
        let name = name.value.to_lowercase();
        if self.database.replace(name.clone()).is_some_and(|previous| previous != name) {
            self.warnings.push("all databases share one set of tables in the built-in engine".into());
        }
    }

    fn table(&self, name: &Ident) -> Result<&Arc<Table>> {
        self.catalog.table(&name.value).map_err(|error| error.at(name.span))
    }
}

/// A panic ends its statement alone: the session changes only once a statement has succeeded.
fn contain_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = std::panic::catch_unwind(AssertUnwindSafe(work));
    outcome.unwrap_or_else(|_| Err(Error::Internal("the engine panicked; please report it".into())))
}
