//! ALTER TABLE's changes to columns, which write the table anew.

use itertools::Itertools;
use sqlparser::ast::Ident;

use super::create::{check_columns, declared_type};
use super::{column, invalid, same_name, taken};
use crate::batch::ColumnId;
use crate::error::Result;
use crate::exec;
use crate::expr::Expr;
use crate::expr::bind::constant;
use crate::plan::implicit_default;
use crate::session::Session;
use crate::storage::Table;
use crate::storage::partition::Partitioner;
use crate::types::SqlType;
use pxtune_sql::Copied;
use pxtune_sql::schema::{ColumnDef, TableDef};
use pxtune_sql::statement::{ColumnChange, ColumnPlace};

/// A definition while its columns change.
pub struct Reshaping {
    pub def: TableDef,
    /// For each column, its position in the stored table, unless it is new.
    pub origins: Vec<Option<usize>>,
}

impl Reshaping {
    /// Keeps the columns at these positions, in this order. Keys lose the others, and an index left with none goes.
    fn arrange(&mut self, kept: &[usize]) {
        let TableDef { columns, primary_key, indexes, foreign_keys, .. } = &mut self.def;
        *columns = kept.iter().map(|position| columns[*position].clone()).collect();
        self.origins = kept.iter().map(|position| self.origins[*position]).collect();
        let keys = indexes.iter_mut().map(|index| &mut index.columns);
        for key in keys.chain(foreign_keys.iter_mut().map(|key| &mut key.columns)).chain([primary_key]) {
            *key = key.iter().filter_map(|column| kept.iter().position(|position| position == column)).collect();
        }
        indexes.retain(|index| !index.columns.is_empty());
    }

    fn place(&mut self, moved: usize, place: Option<&ColumnPlace>) -> Result<()> {
        let mut order = (0..self.origins.len()).filter(|position| *position != moved).collect_vec();
        let target = match place {
            None => return Ok(()),
            Some(ColumnPlace::First) => 0,
            Some(ColumnPlace::After(name)) => {
                let before = column(&self.def, name)?;
                order.partition_point(|position| *position <= before)
            }
        };
        order.insert(target, moved);
        self.arrange(&order);
        Ok(())
    }
}

impl Session {
    pub(super) fn change_column(&mut self, table: &mut Reshaping, change: &ColumnChange) -> Result<()> {
        let def = &mut table.def;
        match change {
            ColumnChange::Add(added, place) => {
                if def.column(&added.name.value).is_some() {
                    return Err(taken("column", &added.name));
                }
                def.columns.push(self.column_def(added)?);
                table.origins.push(None);
                table.place(table.origins.len() - 1, place.as_ref())?;
            }
            ColumnChange::Drop(name) => {
                let position = column(def, name)?;
                refuse_if_partitioning(def, position, name, "dropped")?;
                self.refuse_if_in_foreign_key(def, position, name, "dropped")?;
                if def.columns.len() == 1 {
                    return Err(invalid(name, "a table's only column cannot be dropped; use DROP TABLE"));
                }
                table.arrange(&(0..table.origins.len()).filter(|kept| *kept != position).collect_vec());
            }
            ColumnChange::Rename { from, to } => {
                self.edit_column(def, from, |column| column.name.clone_from(&to.value))?
            }
            ColumnChange::Replace(name, stated, place) => {
                let position = column(def, name)?;
                let stated = self.column_def(stated)?;
                self.edit_column(def, name, |column| *column = stated)?;
                table.place(position, place.as_ref())?;
            }
            ColumnChange::SetType(name, data_type) => {
                let column_type = declared_type(data_type, name)?;
                self.edit_column(def, name, |column| column.column_type = column_type)?;
            }
            ColumnChange::SetDefault(name, default) => {
                self.edit_column(def, name, |column| column.default = default.as_deref().map(Copied::copied))?;
            }
            ColumnChange::SetNullable(name, nullable) => {
                self.edit_column(def, name, |column| column.nullable = *nullable)?
            }
            ColumnChange::SetAutoIncrement(name) => {
                self.edit_column(def, name, |column| column.auto_increment = true)?
            }
        }
        check_columns(&Ident::new(&table.def.name), &table.def.columns)
    }

    fn edit_column(&mut self, def: &mut TableDef, name: &Ident, edit: impl FnOnce(&mut ColumnDef)) -> Result<()> {
        let position = column(def, name)?;
        let mut new = def.columns[position].clone();
        edit(&mut new);
        self.check_column(&new, name)?;
        let types = [&def.columns[position], &new].map(|column| column.column_type.ty);
        if types[0] != types[1] && !types.into_iter().all(SqlType::is_numeric) {
            self.refuse_if_in_foreign_key(def, position, name, "given another type")?;
        }
        if !same_name(&name.value, &new.name) {
            refuse_if_partitioning(def, position, name, "renamed")?;
            let parent = def.name.clone();
            let follow = |child: &mut TableDef| {
                let keys = child.foreign_keys.iter_mut().filter(|key| same_name(&key.parent, &parent));
                let referred = keys.flat_map(|key| &mut key.parent_columns).filter(|it| same_name(it, &name.value));
                referred.map(|referred| referred.clone_from(&new.name)).count() > 0
            };
            follow(def);
            for mut child in self.defs().filter(|child| child.name != parent).cloned().collect_vec() {
                if follow(&mut child) {
                    self.redefine(child)?;
                }
            }
        }
        new.nullable &= !def.primary_key.contains(&position);
        def.columns[position] = new;
        Ok(())
    }

    fn refuse_if_in_foreign_key(&self, def: &TableDef, position: usize, name: &Ident, fate: &str) -> Result<()> {
        let own = def.foreign_keys.iter().filter(|key| key.columns.contains(&position));
        let keys = self.defs().filter(|other| other.name != def.name).chain([def]).flat_map(|it| &it.foreign_keys);
        let referring = keys.filter(|key| {
            same_name(&key.parent, &def.name) && key.parent_columns.iter().any(|it| same_name(it, &name.value))
        });
        match own.chain(referring).next() {
            Some(key) => Err(invalid(
                name,
                format!("column '{}' is in the foreign key '{}', so it cannot be {fate}", name.value, key.name),
            )),
            None => Ok(()),
        }
    }

    /// Copies the rows into a table of the new definition, converting their values and filling the new columns.
    pub(super) fn rewrite(&mut self, before: &Table, Reshaping { mut def, origins }: Reshaping) -> Result<()> {
        let has_rows = before.row_count() > 0;
        let value = |(column, origin): (&ColumnDef, Option<usize>)| {
            let value = match (origin, &column.default) {
                (Some(origin), _) => Expr::column(ColumnId(origin as u32), before.def.columns[origin].column_type.ty),
                (None, Some(default)) if has_rows => Expr::literal(constant(default, &self.environment())?),
                (None, _) if column.nullable || column.auto_increment => Expr::null(SqlType::Null),
                (None, _) => implicit_default(column),
            };
            value.stored_as(&column.column_type, &column.name, self.settings.is_strict())
        };
        let values: Vec<Expr> = def.columns.iter().zip(origins).map(value).try_collect()?;
        def.first_auto_increment = def.first_auto_increment.max(before.next_auto_increment());

        let segments = before.rows().segments().map(|(_, segment)| segment).collect_vec();
        let read = |chunk: usize| {
            let rows = segments[chunk].live_rows(&before.rows().layout.columns)?;
            values.iter().map(|value| value.evaluate(&rows)).collect::<Result<_>>()
        };
        let name = def.name.clone();
        self.catalog.put(Table::new(def)?);
        exec::load(&mut self.catalog, &name, segments.len(), read, &self.options)
    }
}

fn refuse_if_partitioning(def: &TableDef, position: usize, name: &Ident, fate: &str) -> Result<()> {
    for stated in def.partitioning.iter().chain(def.indexes.iter().flat_map(|index| &index.partitioning)) {
        if Partitioner::bind(def, stated)?.columns().contains(&ColumnId(position as u32)) {
            return Err(invalid(name, format!("column '{}' decides a partition, so it cannot be {fate}", name.value)));
        }
    }
    Ok(())
}
