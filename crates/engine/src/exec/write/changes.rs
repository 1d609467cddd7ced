//! The tables that a statement is changing, as drafts that its workers share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use itertools::Itertools;
use parking_lot::Mutex;

use super::foreign_key;
use crate::batch::Batch;
use crate::error::Result;
use crate::plan::node::{DeferredStep, Node, Op};
use crate::storage::{Catalog, Store, Table};

pub struct StagedChanges {
    pub(super) tables: Vec<Draft>,
    /// The work that the plan leaves to further DFOs. Such a plan writes one table.
    pub(super) steps: Vec<DeferredStep>,
    affected: AtomicU64,
}

pub(super) struct Draft {
    /// The snapshot that the statement reads, and that row addresses refer to.
    pub before: Arc<Table>,
    /// A worker locks one only to attach what it has finished.
    pub stores: Vec<Mutex<Store>>,
    /// Kept only for a table in a foreign key that is to be checked.
    pub journal: Option<Mutex<Vec<RowChange>>>,
}

/// Whole rows. With both sides, they pair up by position.
pub(super) struct RowChange {
    pub old: Option<Batch>,
    pub new: Option<Batch>,
}

impl Draft {
    pub fn new(table: &Arc<Table>, journalled: bool) -> Self {
        let stores = table.stores.iter().cloned().map(Mutex::new).collect();
        Self { before: Arc::clone(table), stores, journal: journalled.then(Mutex::default) }
    }

    pub fn table(&self) -> Result<Table> {
        Ok(self.before.with_stores(self.stores.iter().map(|store| store.lock().clone().settled()).try_collect()?))
    }

    pub fn take_journal(&self) -> Vec<RowChange> {
        self.journal.as_ref().map_or_else(Vec::new, |journal| std::mem::take(&mut journal.lock()))
    }
}

impl StagedChanges {
    pub fn new(root: &Node, catalog: &Catalog, check_foreign_keys: bool) -> Result<Self> {
        let (mut writes, mut steps) = (Vec::new(), Vec::new());
        for node in root.descendants() {
            match &node.op {
                Op::Write(clauses) => writes.extend(clauses),
                Op::WriteStep(step) => steps.push(*step),
                _ => {}
            }
        }
        let tables = writes.iter().map(|write| &write.table).unique_by(|table| &table.def.name);
        let draft = |table: &Arc<Table>| Draft::new(table, check_foreign_keys && foreign_key::involves(catalog, table));
        Ok(Self { tables: tables.map(draft).collect(), steps, affected: AtomicU64::new(0) })
    }

    pub(super) fn position(&self, table: &Table) -> usize {
        self.tables.iter().take_while(|draft| draft.before.def.name != table.def.name).count()
    }

    pub(super) fn count(&self, rows: u64) {
        self.affected.fetch_add(rows, Ordering::Relaxed);
    }

    /// `None` for a query.
    pub fn affected(&self) -> Option<u64> {
        (!self.tables.is_empty()).then(|| self.affected.load(Ordering::Relaxed))
    }
}
