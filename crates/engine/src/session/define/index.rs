//! CREATE INDEX. With a hint or a PARALLEL clause it is planned and run as any other write is.

use sqlparser::ast::{Ident, OptimizerHint};

use super::{same_name, taken};
use crate::error::Result;
use crate::plan::index_build;
use crate::plan::parallel::parallelize;
use crate::session::Session;
use crate::session::query::PreparedPlan;
use pxtune_plan::profile::Profile;
use pxtune_sql::hint::{self, Hint, HintKind};
use pxtune_sql::statement::{Index, TableChange};

impl Session {
    /// Without a DOP to follow it builds on all cores, as a load does, and has no profile.
    pub(super) fn create_index(
        &mut self,
        table: &Ident,
        index: &Index,
        hints: &[OptimizerHint],
    ) -> Result<Option<Profile>> {
        let stored = self.table(table)?;
        let has_name = |name: &Ident| stored.def.indexes.iter().any(|held| same_name(&held.name, &name.value));
        let has_dop = !hints.is_empty() || (index.parallel > 1 && stored.row_count() > 0);
        if !has_dop || index.name.as_ref().is_some_and(has_name) {
            return self.alter_table(table, &[TableChange::AddIndex(Box::new(index.clone()))]).map(|()| None);
        }
        let prepared = self.prepare_index(table, index, hints)?;
        Ok(Some(self.run(&prepared)?.1))
    }

    /// A global hint sets the DOP, or else the PARALLEL clause does.
    pub(in crate::session) fn prepare_index(
        &self,
        table: &Ident,
        index: &Index,
        hints: &[OptimizerHint],
    ) -> Result<PreparedPlan> {
        let (mut next, before) = (self.clone(), self.table(table)?);
        let def = next.changed(self.def(table)?, &[TableChange::AddIndex(Box::new(index.clone()))])?;
        if let Some(name) = index.name.as_ref().filter(|_| def.indexes.len() == before.def.indexes.len()) {
            return Err(taken("index", name));
        }
        next.catalog.put(before.with_empty_index(def)?);

        let mut hints = hint::read(hints);
        if index.parallel > 1 && !hints.iter().any(|hint| matches!(hint.kind, HintKind::Parallel(_))) {
            let text = format!("PARALLEL({})", index.parallel);
            hints.push(Hint { text, block: None, kind: HintKind::Parallel(index.parallel) });
        }
        let plan = parallelize(index_build::plan(next.table(table)?, hints), &next.catalog, &self.settings.for_ddl())?;
        Ok(PreparedPlan { plan, catalog: next.catalog, environment: self.environment() })
    }
}
