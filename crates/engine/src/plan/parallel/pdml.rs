//! Whether a write may be parallel DML: what enables it, and what blocks it.

use super::PlanSettings;
use super::dop::Policy;
use super::hints::Hints;
use super::spread::partition_columns;
use crate::plan::logical::Traits;
use crate::plan::node::{OnConflict, Write, WriteAction};
use crate::storage::{Catalog, Table};
use pxtune_sql::hint::HintKind;
use pxtune_sql::schema::{TableDef, TriggerEvent};

/// Why a write is not PDML.
#[derive(Debug, Clone)]
pub struct Obstacle {
    /// Completes "The write is serial because ...".
    pub cause: String,
    /// Completes "To make it parallel, ...".
    pub remedy: &'static str,
    pub allows_partition_wise: bool,
}

impl Obstacle {
    fn absolute(cause: impl Into<String>, remedy: &'static str) -> Option<Self> {
        Some(Self { cause: cause.into(), remedy, allows_partition_wise: false })
    }

    pub fn to_pdml(cause: impl Into<String>, remedy: &'static str) -> Option<Self> {
        Some(Self { cause: cause.into(), remedy, allows_partition_wise: true })
    }
}

/// `None` when PDML is enabled.
pub fn disabled(hints: &Hints, settings: &PlanSettings, policy: &Policy) -> Option<Obstacle> {
    let (enabling, disabling) =
        (hints.of_kind(&HintKind::EnableParallelDml), hints.of_kind(&HintKind::DisableParallelDml));
    enabling.iter().for_each(|hint| hint.obey());
    if settings.is_ddl || !enabling.is_empty() {
        let reason = if settings.is_ddl {
            "CREATE TABLE AS and CREATE INDEX are always PDML"
        } else {
            "ENABLE_PARALLEL_DML wins"
        };
        disabling.iter().for_each(|hint| hint.ignore(reason));
        return None;
    }
    if !disabling.is_empty() {
        disabling.iter().for_each(|hint| hint.obey());
        return Obstacle::to_pdml("of the hint DISABLE_PARALLEL_DML", "replace that with ENABLE_PARALLEL_DML");
    }
    if settings.dml_enabled || settings.forced_dml_dop > 1 || matches!(policy, Policy::Auto) {
        return None;
    }
    Obstacle::to_pdml("parallel DML is not enabled", "add the hint ENABLE_PARALLEL_DML or SET _enable_parallel_dml = 1")
}

/// The first trigger that the writes would fire, as "the trigger x on t".
pub fn fired_trigger(writes: &[Write]) -> Option<String> {
    writes.iter().find_map(|write| {
        let events: &[TriggerEvent] = match &write.action {
            WriteAction::Insert { on_conflict: OnConflict::Replace, .. } => {
                &[TriggerEvent::Insert, TriggerEvent::Delete]
            }
            WriteAction::Insert { on_conflict: OnConflict::Update { .. }, .. } => {
                &[TriggerEvent::Insert, TriggerEvent::Update]
            }
            WriteAction::Insert { .. } => &[TriggerEvent::Insert],
            WriteAction::Update { .. } => &[TriggerEvent::Update],
            WriteAction::Delete { .. } => &[TriggerEvent::Delete],
            WriteAction::FillIndex(_) => &[],
        };
        let trigger = write.table.def.triggers.iter().find(|trigger| events.contains(&trigger.event))?;
        Some(format!("the trigger {} on {}", trigger.name, write.table.def.name))
    })
}

pub struct Restrictions<'a> {
    pub writes: &'a [Write],
    pub merge: bool,
    pub traits: &'a Traits,
    pub catalog: &'a Catalog,
    pub strict: bool,
}

impl Restrictions<'_> {
    /// The restriction that keeps the statement from PDML, the strongest if there are several.
    pub fn strongest(&self) -> Option<Obstacle> {
        if self.writes.len() > 1 && !self.merge {
            return Obstacle::absolute("it changes more than one table", "write one statement for each table");
        }
        let found = self
            .writes
            .iter()
            .filter(|write| !matches!(write.action, WriteAction::FillIndex(_)))
            .flat_map(|write| [self.foreign_key(&write.table.def), self.of_action(write), self.of_sql_mode(write)]);
        found.flatten().min_by_key(|obstacle| obstacle.allows_partition_wise)
    }

    fn foreign_key(&self, table: &TableDef) -> Option<Obstacle> {
        let refers_to_it = |child: &TableDef| {
            child.foreign_keys.iter().any(|key| key.parent.to_lowercase() == table.name.to_lowercase())
        };
        let cause = match table.foreign_keys.first() {
            Some(key) => format!("{} has a foreign key to {}", table.name, key.parent),
            None => {
                let child = self.catalog.tables.values().find(|child| refers_to_it(&child.def))?;
                format!("a foreign key of {} refers to {}", child.def.name, table.name)
            }
        };
        Obstacle::absolute(cause, "drop the foreign key while it runs")
    }

    fn of_sql_mode(&self, write: &Write) -> Option<Obstacle> {
        (!self.strict).then(|| Obstacle {
            cause: "sql_mode is not strict".to_owned(),
            remedy: "SET sql_mode = 'STRICT_ALL_TABLES'",
            allows_partition_wise: !matches!(write.action, WriteAction::Insert { .. }),
        })
    }

    fn of_action(&self, write: &Write) -> Option<Obstacle> {
        match &write.action {
            WriteAction::Insert { on_conflict, .. } => self.of_insert(&write.table, on_conflict),
            WriteAction::Update { ignore: true, .. } => Obstacle::to_pdml("it is UPDATE IGNORE", "leave out IGNORE"),
            WriteAction::Update { .. } if self.traits.stamps_update_time => Obstacle::to_pdml(
                format!("{} has an ON UPDATE CURRENT_TIMESTAMP column", write.table.def.name),
                "assign that column in the SET clause",
            ),
            WriteAction::Update { .. } | WriteAction::Delete { .. } | WriteAction::FillIndex(_) => None,
        }
    }

    fn of_insert(&self, table: &Table, on_conflict: &OnConflict) -> Option<Obstacle> {
        if self.traits.insert_values {
            return Obstacle::absolute("its rows come from VALUES", "insert from a SELECT");
        }
        if self.traits.assigns_variable {
            return Obstacle::absolute("its SELECT assigns a user variable", "leave out the assignment");
        }
        let (placing, table) = (table.partitioner().into_iter().flat_map(partition_columns), &table.def);
        let mut keys = table.primary_key.iter().copied().chain(placing);
        let numbered = keys.find(|column| table.columns[*column].auto_increment);
        if let Some(column) = numbered.filter(|_| self.traits.supplies_auto_increment && !self.merge) {
            let name = &table.columns[column].name;
            let cause = format!("it supplies {name}, an AUTO_INCREMENT column in the primary or partition key");
            return Obstacle::absolute(cause, "leave that column out of the INSERT");
        }
        const ALIGN: &str = "use a plain INSERT, or partition source and target alike and copy the partition key";
        match on_conflict {
            OnConflict::Fail => None,
            OnConflict::Ignore => Obstacle::absolute("it is INSERT IGNORE", "leave out IGNORE"),
            OnConflict::Replace => Obstacle::to_pdml("it is a REPLACE", ALIGN),
            OnConflict::Update { .. } => Obstacle::to_pdml("it has ON DUPLICATE KEY UPDATE", ALIGN),
        }
    }
}
