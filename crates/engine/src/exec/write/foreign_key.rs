//! Foreign keys, enforced when a statement ends: new children need a parent, and a key that has gone may leave none.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::{ArrayRef, new_null_array};
use arrow_buffer::BooleanBuffer;
use itertools::Itertools;

use super::changes::{Draft, RowChange};
use super::table_writer::{Assignments, TableWriter};
use crate::batch::{Batch, BatchBuilder, ColumnId, all_valid, mark_unequal};
use crate::error::{Error, Result};
use crate::exec::aggregate::Groups;
use crate::exec::statement::RunningStatement;
use crate::expr::Expr;
use crate::storage::{Catalog, RowAddress, Store, Table};
use crate::types::{ArrowLayout, Storing};
use pxtune_sql::schema::{ForeignKey, Referential};

/// As in MySQL.
const MAX_CASCADE_DEPTH: usize = 15;

pub fn involves(catalog: &Catalog, table: &Table) -> bool {
    !table.def.foreign_keys.is_empty() || children(catalog, &table.def.name).next().is_some()
}

fn children<'a>(catalog: &'a Catalog, parent: &str) -> impl Iterator<Item = (&'a String, &'a ForeignKey)> {
    let keys = catalog
        .tables
        .children(parent)
        .into_iter()
        .flat_map(|(name, table)| table.def.foreign_keys.iter().map(move |key| (name, key)));
    keys.filter(move |(_, key)| key.parent.to_lowercase() == parent.to_lowercase())
}

pub fn enforce(statement: &RunningStatement, catalog: &mut Catalog) -> Result<()> {
    let journals =
        statement.changes.tables.iter().map(|draft| (Arc::clone(&draft.before.def), draft.take_journal(), 0));
    let mut pending: VecDeque<_> = journals.collect();
    let mut done = Vec::new();
    while let Some((def, journal, depth)) = pending.pop_front() {
        if journal.is_empty() {
            continue;
        }
        if depth > MAX_CASCADE_DEPTH {
            return Err(Error::data(format!("a foreign key cascade is more than {MAX_CASCADE_DEPTH} levels deep")));
        }
        let dependants = children(catalog, &def.name).map(|(name, key)| (name.clone(), key.clone())).collect_vec();
        for ((child, key), deleted) in dependants.iter().cartesian_product([true, false]) {
            let changes = journal.iter().filter(|change| change.new.is_none() == deleted);
            if let Some(draft) = Reference::new(catalog, child, key)?.follow(changes, deleted, statement)? {
                catalog.put(draft.table()?);
                pending.push_back((Arc::clone(&draft.before.def), draft.take_journal(), depth + 1));
            }
        }
        done.push((def, journal));
    }
    for (def, journal) in done {
        for (key, change) in def.foreign_keys.iter().cartesian_product(&journal) {
            statement.check()?;
            Reference::new(catalog, &def.name, key)?.require_parents(change)?;
        }
    }
    Ok(())
}

struct Reference<'a> {
    key: &'a ForeignKey,
    child: &'a Arc<Table>,
    child_columns: Arc<[ColumnId]>,
    parent: &'a Table,
    parent_columns: Arc<[ColumnId]>,
    /// The parent's primary key or unique index on those columns.
    parent_keys: &'a Store,
}

impl<'a> Reference<'a> {
    fn new(catalog: &'a Catalog, child: &str, key: &'a ForeignKey) -> Result<Self> {
        let (child, parent) = (catalog.table(child)?, catalog.table(&key.parent)?);
        let id = |position: usize| ColumnId(position as u32);
        let parent_columns: Arc<[_]> =
            key.parent_columns.iter().filter_map(|name| parent.def.column(name)).map(id).collect();
        let covers = |store: &&Store| {
            store.layout.enforced && store.layout.key.iter().sorted().eq(parent_columns.iter().sorted())
        };
        let parent_keys = parent.stores.iter().find(covers).ok_or_else(|| {
            Error::unsupported(format!("the foreign key '{}', which refers to no primary or unique key,", key.name))
        })?;
        Ok(Self {
            key,
            child,
            child_columns: key.columns.iter().copied().map(id).collect(),
            parent,
            parent_columns,
            parent_keys,
        })
    }

    /// The foreign key of child rows, named and typed as the parent's columns.
    fn as_parent_key(&self, children: &Batch) -> Result<Batch> {
        let type_of = |table: &Table, id: &ColumnId| table.def.columns[id.0 as usize].column_type.ty;
        let convert = |(child, parent): (&ColumnId, &ColumnId)| {
            Expr::column(*child, type_of(self.child, child)).cast(type_of(self.parent, parent))?.evaluate(children)
        };
        let columns = self.child_columns.iter().zip(&*self.parent_columns).map(convert).try_collect()?;
        Ok(Batch { ids: Arc::clone(&self.parent_columns), columns, rows: children.rows })
    }

    /// The keys, other than those with a NULL, that no parent row has.
    fn missing(&self, keys: &Batch) -> Result<BooleanBuffer> {
        let (found, valid) = (self.parent_keys.find_keys(keys)?, all_valid(&keys.columns));
        let lost = |row: usize| found[row].is_none() && valid.as_ref().is_none_or(|valid| valid.is_valid(row));
        Ok(BooleanBuffer::collect_bool(keys.rows, lost))
    }

    fn require_parents(&self, change: &RowChange) -> Result<()> {
        let Some(new) = &change.new else { return Ok(()) };
        let mut rekeyed = vec![change.old.is_none(); new.rows];
        for (old, id) in change.old.iter().cartesian_product(self.child_columns.iter()) {
            mark_unequal(old.column(*id)?, new.column(*id)?, (0..new.rows).map(|row| (row, row)), &mut rekeyed);
        }
        if self.missing(&self.as_parent_key(new)?)?.set_indices().any(|row| rekeyed[row]) {
            return Err(self.violation("cannot add or update a child row"));
        }
        Ok(())
    }

    /// The rows that gave up a key, even one that another row has taken since. Within one table, the new holder's own
    /// children could not be told from the old one's, so there only a key that is gone counts.
    fn given_up(&self, old: &Batch, new: Option<&Batch>) -> Result<BooleanBuffer> {
        if self.parent.def.name == self.child.def.name {
            return self.missing(old);
        }
        let mut changed = vec![new.is_none(); old.rows];
        for (new, id) in new.iter().cartesian_product(self.parent_columns.iter()) {
            mark_unequal(old.column(*id)?, new.column(*id)?, (0..old.rows).map(|row| (row, row)), &mut changed);
        }
        let changed = BooleanBuffer::from(changed);
        Ok(all_valid(&old.columns).map_or(changed.clone(), |valid| &changed & valid.inner()))
    }

    fn violation(&self, what: &str) -> Error {
        let (name, child, parent) = (&self.key.name, &self.child.def.name, &self.parent.def.name);
        Error::data(format!("{what}: the foreign key constraint '{name}' of '{child}' on '{parent}' fails"))
    }

    /// Applies the key's action to the children of the parent keys that these changes took away.
    fn follow<'c>(
        &self,
        changes: impl Iterator<Item = &'c RowChange>,
        deleted: bool,
        statement: &RunningStatement,
    ) -> Result<Option<Draft>> {
        let no_keys = self.parent.rows().layout.empty().project(&self.parent_columns)?;
        let mut gone = Groups::new(no_keys.columns.iter().map(|column| column.data_type().clone()));
        let mut successors = BatchBuilder::like(&no_keys);
        for change in changes {
            let Some(old) = &change.old else { continue };
            let keys = old.project(&self.parent_columns)?;
            let given_up = self.given_up(&keys, change.new.as_ref())?;
            let (_, firsts) = gone.assign(&keys.filter(&given_up)?.columns);
            let new = change.new.as_ref().unwrap_or(old);
            successors.extend(&new.project(&self.parent_columns)?.filter(&given_up)?, Some(&firsts));
        }
        let successors = successors.finish();
        if successors.rows == 0 {
            return Ok(None);
        }
        let draft = Draft::new(self.child, true);
        let mut writer = TableWriter::new(&draft, &[], statement);
        for (start, segment) in self.child.rows().segments() {
            statement.check()?;
            let (groups, _) = gone.assign(&self.as_parent_key(&segment.rows)?.columns);
            let orphans =
                (0..groups.len()).filter(|row| (groups[*row] as usize) < successors.rows && segment.is_live(*row));
            let (addresses, groups): (Vec<_>, Vec<_>) =
                orphans.map(|row| (RowAddress(start.0 + row as i64), groups[row])).unzip();
            if !addresses.is_empty() {
                self.act(&mut writer, &addresses, deleted, successors.take(&groups)?.columns)?;
            }
        }
        writer.publish_removals();
        writer.publish_additions()?;
        Ok(Some(draft))
    }

    fn act(
        &self,
        writer: &mut TableWriter,
        orphans: &[RowAddress],
        deleted: bool,
        new_keys: Vec<ArrayRef>,
    ) -> Result<()> {
        let action = if deleted { self.key.on_delete } else { self.key.on_update };
        let assign = |(position, key): (&usize, ArrayRef)| {
            let column = &self.child.def.columns[*position].column_type;
            let values = if action == Referential::SetNull {
                new_null_array(&column.ty.arrow(), key.len())
            } else {
                column.store(&key)?
            };
            Ok((*position, values))
        };
        match action {
            Referential::Restrict => Err(self.violation("cannot delete or update a parent row")),
            Referential::Cascade if deleted => writer.delete(orphans),
            Referential::Cascade | Referential::SetNull => {
                let values = self.key.columns.iter().zip(new_keys).map(assign).collect::<Result<_>>()?;
                writer.update(orphans, &Assignments::new(self.child, values)?).map(drop)
            }
        }
    }
}
