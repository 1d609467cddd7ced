//! Plans and runs queries and writes.

use sqlparser::ast;

use super::{Reply, Session};
use crate::error::{Error, Result};
use crate::exec::{self, Options};
use crate::expr::bind::Environment;
use crate::plan::parallel::{Plan, PlanSettings, parallelize};
use crate::plan::serial;
use crate::storage::Catalog;
use crate::types::{ArrayValue, Value};
use pxtune_plan::profile::Profile;
use pxtune_sql::statement::{Definition, Statement};
use pxtune_sql::{self as sql, Position, Source};

/// A plan with what it was made from.
pub struct PreparedPlan {
    pub plan: Plan,
    pub catalog: Catalog,
    pub environment: Environment,
}

impl PreparedPlan {
    pub fn warnings(&self) -> Vec<String> {
        self.environment.warnings.lock().iter().map(ToString::to_string).collect()
    }
}

impl Session {
    pub(super) fn prepare(&self, statement: &Statement) -> Result<PreparedPlan> {
        match statement {
            Statement::Data(statement) => self.prepare_on(statement, self.catalog.clone(), &self.settings),
            Statement::Define(Definition::CreateTable(table)) if let Some(query) = &table.query => {
                self.prepare_create_table_as(table, query)
            }
            Statement::Define(Definition::CreateIndex { table, index, hints }) => {
                self.prepare_index(table, index, hints)
            }
            _ => Err(Error::invalid("only a query, a write, CREATE TABLE AS or CREATE INDEX has a plan")),
        }
    }

    pub(super) fn prepare_on(
        &self,
        statement: &ast::Statement,
        catalog: Catalog,
        settings: &PlanSettings,
    ) -> Result<PreparedPlan> {
        let environment = self.environment();
        let bound = serial::plan(statement, &catalog, &environment, settings.is_strict())?;
        Ok(PreparedPlan { plan: parallelize(bound, &catalog, settings)?, catalog, environment })
    }

    /// The session changes only if the statement succeeds.
    pub(super) fn run(&mut self, prepared: &PreparedPlan) -> Result<(Reply, Profile)> {
        let PreparedPlan { plan, catalog, environment } = prepared;
        let timeout = [self.options.timeout, plan.timeout].into_iter().flatten().min();
        let outcome = exec::run(plan.admitted()?, catalog, &Options { timeout, ..self.options.clone() })?;
        self.catalog = outcome.catalog;
        self.variables.keep_assigned(environment);
        self.warnings.extend(prepared.warnings());
        let reply = match outcome.affected {
            Some(rows) => Reply::Affected(rows),
            None => {
                let types = plan.root.output.iter().map(|field| field.ty);
                Reply::Rows {
                    columns: plan.column_names.iter().cloned().zip(types).collect(),
                    batches: outcome.batches,
                }
            }
        };
        Ok((reply, outcome.profile))
    }

    /// The first value of a query that the engine asks itself.
    pub(super) fn ask(&self, query: &ast::Statement) -> Result<Option<Value>> {
        let prepared = self.prepare_on(query, self.catalog.clone(), &PlanSettings::default())?;
        let batches = exec::run(prepared.plan.admitted()?, &self.catalog, &self.options)?.batches;
        Ok(batches.iter().find(|batch| batch.rows > 0).map(|batch| Value::at(&batch.columns[0], 0)))
    }
}

/// Parses a query or write that the engine has written for itself.
pub fn own_statement(text: String) -> Result<ast::Statement> {
    match sql::parse(&Source { text, position: Position::START })?.statement {
        Statement::Data(statement) => Ok(*statement),
        _ => Err(Error::Internal("the statement is no query or write".into())),
    }
}
