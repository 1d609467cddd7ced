//! Whether a write may be parallel DML: what enables it, and what blocks it.

use itertools::Itertools;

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
    /// Every restriction that keeps the statement from PDML, the strongest first.
    pub fn all(&self) -> Vec<Obstacle> {
        let several_tables = Obstacle::absolute("it changes more than one table", "write one statement for each table")
            .filter(|_| self.writes.len() > 1 && !self.merge);
        let found =
            self.writes.iter().filter(|write| !matches!(write.action, WriteAction::FillIndex(_))).flat_map(|write| {
                [self.foreign_keys(&write.table.def), self.of_action(write), vec![self.of_sql_mode(write)]]
            });
        let all = several_tables.into_iter().chain(found.flatten().flatten());
        all.unique_by(|obstacle| obstacle.cause.clone())
            .sorted_by_key(|obstacle| obstacle.allows_partition_wise)
            .collect()
    }

    fn foreign_keys(&self, table: &TableDef) -> Vec<Option<Obstacle>> {
        let own = table.foreign_keys.iter().map(|key| format!("{} has a foreign key to {}", table.name, key.parent));
        let children = self
            .catalog
            .tables
            .children(&table.name)
            .into_iter()
            .map(|(_, child)| child)
            .filter(|child| child.def.name != table.name);
        let referring = children.map(|child| format!("a foreign key of {} refers to {}", child.def.name, table.name));
        own.chain(referring).map(|cause| Obstacle::absolute(cause, "drop the foreign key while it runs")).collect()
    }

    fn of_sql_mode(&self, write: &Write) -> Option<Obstacle> {
        (!self.strict).then(|| Obstacle {
            cause: "sql_mode is not strict".to_owned(),
            remedy: "SET sql_mode = 'STRICT_ALL_TABLES'",
            allows_partition_wise: !matches!(write.action, WriteAction::Insert { .. }),
        })
    }

    fn of_action(&self, write: &Write) -> Vec<Option<Obstacle>> {
        match &write.action {
            WriteAction::Insert { on_conflict, .. } => vec![
                Obstacle::absolute("its rows come from VALUES", "insert from a SELECT")
                    .filter(|_| self.traits.insert_values),
                Obstacle::absolute("its SELECT assigns a user variable", "leave out the assignment")
                    .filter(|_| self.traits.assigns_variable),
                self.supplied_counter(&write.table),
                of_conflicts(&write.table.def, on_conflict),
            ],
            WriteAction::Update { ignore, .. } => vec![
                Obstacle::to_pdml("it is UPDATE IGNORE", "leave out IGNORE").filter(|_| *ignore),
                Obstacle::to_pdml(
                    format!("{} has an ON UPDATE CURRENT_TIMESTAMP column", write.table.def.name),
                    "assign that column in the SET clause",
                )
                .filter(|_| self.traits.stamps_update_time),
            ],
            WriteAction::Delete { .. } | WriteAction::FillIndex(_) => Vec::new(),
        }
    }

    fn supplied_counter(&self, table: &Table) -> Option<Obstacle> {
        let (placing, table) = (table.partitioner().into_iter().flat_map(partition_columns), &table.def);
        let mut keys = table.primary_key.iter().copied().chain(placing);
        let numbered = keys.find(|column| table.columns[*column].auto_increment);
        let name = &table.columns[numbered.filter(|_| self.traits.supplies_auto_increment && !self.merge)?].name;
        let cause = format!("it supplies {name}, an AUTO_INCREMENT column in the primary or partition key");
        Obstacle::absolute(cause, "leave that column out of the INSERT")
    }
}

/// An upsert is never PDML, and can be partition-wise only if every index entry lies with its row.
fn of_conflicts(table: &TableDef, on_conflict: &OnConflict) -> Option<Obstacle> {
    let cause = match on_conflict {
        OnConflict::Fail => return None,
        OnConflict::Ignore => return Obstacle::absolute("it is INSERT IGNORE", "leave out IGNORE"),
        OnConflict::Replace => "it is a REPLACE",
        OnConflict::Update { .. } => "it has ON DUPLICATE KEY UPDATE",
    };
    match table.indexes.iter().filter(|index| index.global).map(|index| &index.name).join(" and ").as_str() {
        "" => Obstacle::to_pdml(
            cause,
            "use a plain INSERT, or partition source and target alike and copy the partition key",
        ),
        names => Obstacle::to_pdml(
            format!("{cause}, and the global index {names} rules out a partition-wise write"),
            "use a plain INSERT, or else make every index local, partition source and target alike and copy the \
             partition key",
        ),
    }
}
