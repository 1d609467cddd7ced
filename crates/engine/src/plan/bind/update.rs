//! UPDATE and DELETE, of one table or several.

use std::sync::Arc;

use itertools::Itertools;
use sqlparser::ast::{self, Ident, Spanned};

use super::assign::{self, FIELD_LIST, assigned_names, stored};
use super::from::FromRows;
use super::names::{self, FromItem, Names, StoredRows};
use super::scope::Clause;
use super::{Binder, name_parts, refuse};
use crate::batch::ColumnId;
use crate::error::{Error, Result};
use crate::expr::Expr;
use crate::plan::logical::relation::{LogicalOp, Relation};
use crate::plan::node::{Write, WriteAction};
use crate::storage::Table;

/// A table whose rows are changed.
pub struct ChangedTable {
    pub table: Arc<Table>,
    pub row_id: ColumnId,
    /// Its columns before the change.
    pub old: Vec<Expr>,
    pub set: Vec<(usize, Expr)>,
}

impl ChangedTable {
    pub fn of(source: &FromItem) -> Result<Self> {
        let not_stored = || Error::invalid(format!("the target table '{}' is not updatable", source.alias));
        let StoredRows { table, row_id, values } = source.stored.clone().ok_or_else(not_stored)?;
        Ok(Self { table, row_id, old: values, set: Vec::new() })
    }
}

impl Binder<'_> {
    pub(super) fn update(&mut self, update: &ast::Update) -> Result<(Relation, Vec<Write>)> {
        let span = update.update_token.0.span;
        let ignore = update.or == Some(ast::SqliteOnConflict::Ignore);
        let clauses = [
            (update.or.is_some() && !ignore, "UPDATE OR"),
            (update.returning.is_some() || update.output.is_some(), "RETURNING or OUTPUT"),
            (update.on_cluster.is_some() || update.settings.is_some(), "ON CLUSTER or SETTINGS"),
        ];
        refuse(&clauses, || span)?;
        let block = self.open_block("upd$1".into(), &update.optimizer_hints)?;
        let more = match &update.from {
            Some(ast::UpdateTableFromKind::BeforeSet(list) | ast::UpdateTableFromKind::AfterSet(list)) => &list[..],
            None => &[],
        };
        let tables = self.tables(std::iter::once(&update.table).chain(more), block)?;
        let mut assignable = tables.names.clone();
        if matches!(update.from, Some(ast::UpdateTableFromKind::AfterSet(_))) && update.table.joins.is_empty() {
            assignable.sources.truncate(1);
        }
        let before = tables.names.clone();
        let mut relation =
            self.chosen_rows(tables, update.selection.as_ref(), &update.order_by, update.limit.as_ref())?;

        let strict = self.strict && !ignore;
        let mut targets: Vec<ChangedTable> = Vec::new();
        self.frame().clause = Clause::Assignments;
        for assignment in &update.assignments {
            let places: Vec<_> =
                assigned_names(assignment)?.iter().map(|it| place(&assignable, it, &mut targets)).try_collect()?;
            let defs = places.iter().map(|(target, _)| targets[*target].table.def.clone()).collect_vec();
            let columns = places.iter().zip(&defs).map(|((_, position), def)| &def.columns[*position]).collect_vec();
            // An assignment sees the earlier ones to its own table, and the old rows of the others.
            let (mut names, own) = (before.clone(), &targets[places[0].0]);
            names.redefine(&own.old, &own.set);
            self.frame().names = names;
            let values = self.assigned_values(&assignment.value, &columns, strict)?;
            relation = self.join_pending(relation)?;
            for (((target, position), column), value) in places.into_iter().zip(columns).zip(values) {
                let (target, value) = (&mut targets[target], stored(value, column, strict)?);
                let id = self.columns.add_for(&value);
                relation = relation.compute(vec![(id, value)]);
                assign::record(&mut target.set, position, self.columns.read(id));
            }
        }
        self.leave();
        one_write_a_table(&targets).map_err(|error| error.at(span))?;
        let writes =
            targets.into_iter().map(|target| self.updated(&mut relation, target, ignore, false)).try_collect()?;
        Ok((relation, writes))
    }

    /// The write for a target whose `set` is complete and reads columns of the relation.
    pub(super) fn updated(
        &mut self,
        relation: &mut Relation,
        target: ChangedTable,
        ignore: bool,
        once_only: bool,
    ) -> Result<Write> {
        let ChangedTable { table, row_id, old, mut set } = target;
        let timestamps = self.timestamps(&table.def, &old, &set)?;
        self.traits.stamps_update_time |= !timestamps.is_empty();
        set.extend(timestamps);
        let ids = relation.materialize(set.iter_mut().map(|(_, value)| value), &mut self.columns);
        let set = set.into_iter().map(|(position, _)| position).zip(ids).collect();
        Ok(Write { table, when: None, action: WriteAction::Update { row_id, set, ignore, once_only } })
    }

    pub(super) fn delete(&mut self, delete: &ast::Delete) -> Result<(Relation, Vec<Write>)> {
        let span = delete.delete_token.0.span;
        let clauses = [
            (delete.returning.is_some() || delete.output.is_some(), "RETURNING or OUTPUT"),
            (delete.on_cluster.is_some() || delete.settings.is_some(), "ON CLUSTER or SETTINGS"),
        ];
        refuse(&clauses, || span)?;
        let block = self.open_block("del$1".into(), &delete.optimizer_hints)?;
        let (ast::FromTable::WithFromKeyword(from) | ast::FromTable::WithoutKeyword(from)) = &delete.from;
        let mut named: Vec<_> = delete.tables.iter().map(target_name).try_collect()?;
        let mut read = from.iter().collect_vec();
        if let Some(using) = &delete.using {
            named = from.iter().map(using_target).try_collect()?;
            // MySQL names the targets again after USING, and PostgreSQL does not.
            let is_repeated = |name: &Ident| using.iter().any(|tables| has_alias(tables, name));
            read =
                from.iter().zip(&named).filter(|(_, name)| !is_repeated(name)).map(|(it, _)| it).chain(using).collect();
        }
        let tables = self.tables(read, block)?;
        let target = |name: &Ident| {
            let unknown = || Error::invalid(format!("unknown table '{}' in a multi-table DELETE", name.value));
            tables
                .names
                .source(&name.value)
                .ok_or_else(unknown)
                .and_then(ChangedTable::of)
                .map_err(|it| it.at(name.span))
        };
        let targets: Vec<_> = match &tables.names.sources[..] {
            _ if !named.is_empty() => named.iter().map(target).try_collect()?,
            [only] => vec![ChangedTable::of(only).map_err(|error| error.at(span))?],
            _ => {
                return Err(
                    Error::invalid("a DELETE with a join must name its targets: DELETE t FROM t JOIN ...").at(span)
                );
            }
        };
        one_write_a_table(&targets).map_err(|error| error.at(span))?;
        let relation = self.chosen_rows(tables, delete.selection.as_ref(), &delete.order_by, delete.limit.as_ref())?;
        self.leave();
        let write =
            |it: ChangedTable| Write { table: it.table, when: None, action: WriteAction::Delete { row_id: it.row_id } };
        Ok((relation, targets.into_iter().map(write).collect()))
    }

    /// Enters the tables' frame and applies WHERE, ORDER BY and LIMIT.
    fn chosen_rows(
        &mut self,
        tables: FromRows,
        condition: Option<&ast::Expr>,
        order_by: &[ast::OrderByExpr],
        limit: Option<&ast::Expr>,
    ) -> Result<Relation> {
        if let Some(first) = order_by.first().map(|key| &key.expr).or(limit).filter(|_| tables.names.sources.len() > 1)
        {
            return Err(Error::invalid("a write to joined tables takes no ORDER BY or LIMIT").at(first.span()));
        }
        self.enter(tables.names, Clause::Where);
        let relation = self.where_clause(tables.relation, condition)?;
        let relation = self.order_rows(relation, order_by)?;
        Ok(match limit {
            Some(limit) => relation.under(LogicalOp::Limit { skip: 0, fetch: Some(self.row_count(limit)?) }),
            None => relation,
        })
    }
}

/// The position among `targets`, which it is added to, of the table that has an assigned column; and the column's.
fn place(names: &Names, parts: &[Ident], targets: &mut Vec<ChangedTable>) -> Result<(usize, usize)> {
    let name = &parts[parts.len() - 1];
    let table = parts.len().checked_sub(2).map(|at| &parts[at].value);
    let holders = (names.sources.iter())
        .filter(|source| table.is_none_or(|table| names::same_name(&source.alias, table)))
        .filter_map(|source| {
            Some((source, source.columns.iter().position(|it| names::same_name(&it.name, &name.value))?))
        })
        .collect_vec();
    let (source, position) = match holders[..] {
        [only] => only,
        [] => return Err(names::unknown_column(parts, FIELD_LIST)),
        _ => return Err(Error::invalid(format!("column '{}' in {FIELD_LIST} is ambiguous", name.value)).at(name.span)),
    };
    let target = ChangedTable::of(source).map_err(|error| error.at(parts[0].span))?;
    // A view's columns need not be its table's, nor in their order.
    let computed =
        || Error::invalid(format!("column '{}' is computed, and so not updatable", name.value)).at(name.span);
    let position = target.old.iter().position(|old| *old == source.columns[position].value).ok_or_else(computed)?;
    let known = targets.iter().position(|known| known.row_id == target.row_id);
    let index = known.unwrap_or(targets.len());
    targets.extend(known.is_none().then_some(target));
    Ok((index, position))
}

fn one_write_a_table(targets: &[ChangedTable]) -> Result<()> {
    match targets.iter().map(|target| &target.table.def.name).duplicates().next() {
        Some(name) => Err(Error::unsupported(format!("writing to '{name}' under two aliases in one statement"))),
        None => Ok(()),
    }
}

/// `t` or `t.*`.
fn target_name(name: &ast::ObjectName) -> Result<Ident> {
    let named = name_parts(name)?.into_iter().rfind(|part| part.value != "*");
    named.ok_or_else(|| Error::invalid("DELETE takes the names of tables, not *").at(name.span()))
}

fn using_target(tables: &ast::TableWithJoins) -> Result<Ident> {
    match &tables.relation {
        ast::TableFactor::Table { name, alias, .. } if tables.joins.is_empty() => {
            alias.as_ref().map_or_else(|| target_name(name), |alias| Ok(alias.name.clone()))
        }
        _ => Err(Error::invalid("only the names of tables may stand before USING").at(tables.span())),
    }
}

fn has_alias(tables: &ast::TableWithJoins, wanted: &Ident) -> bool {
    let is_wanted = |name: &Ident| names::same_name(&name.value, &wanted.value);
    std::iter::once(&tables.relation).chain(tables.joins.iter().map(|join| &join.relation)).any(|factor| match factor {
        ast::TableFactor::Table { alias: Some(alias), .. } => is_wanted(&alias.name),
        ast::TableFactor::Table { name, .. } => target_name(name).is_ok_and(|name| is_wanted(&name)),
        ast::TableFactor::NestedJoin { table_with_joins, .. } => has_alias(table_with_joins, wanted),
        _ => false,
    })
}
