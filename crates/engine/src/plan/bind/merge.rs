//! MERGE INTO: the source joined to the target, and a write for each clause.

use itertools::Itertools;
use sqlparser::ast::{self, MergeAction, MergeClauseKind, Spanned};

use super::assign::{self, assigned_names, column_position, stored};
use super::insert::InsertTarget;
use super::names::FromItem;
use super::scope::Clause;
use super::update::ChangedTable;
use super::{Binder, name_parts, refuse};
use crate::error::{Error, Result};
use crate::expr::Expr;
use crate::plan::logical::relation::{LogicalJoin, Relation};
use crate::plan::logical::terms::{self, all, not, not_true};
use crate::plan::node::{OnConflict, Write, WriteAction};
use pxtune_sql::Copied;

/// The joined rows, and the writes made of the clauses so far.
struct Merging {
    relation: Relation,
    target: FromItem,
    writes: Vec<Write>,
}

impl Binder<'_> {
    pub(super) fn merge(&mut self, merge: &ast::Merge) -> Result<(Relation, Vec<Write>)> {
        let span = merge.merge_token.0.span;
        refuse(&[(merge.output.is_some(), "RETURNING or OUTPUT")], || span)?;
        let block = self.open_block("mrg$1".into(), &merge.optimizer_hints)?;
        let (into, using) = (self.factor(&merge.table, block)?, self.factor(&merge.source, block)?);
        refuse(&[(into.names.sources.len() > 1, "MERGE into a join")], || merge.table.span())?;
        let is_view = self.blocks[block].derived.iter().any(|(alias, _)| *alias == into.names.sources[0].alias);
        refuse(&[(is_view && into.names.sources[0].stored.is_some(), "MERGE into a view")], || merge.table.span())?;
        let (target, source_names) = (into.names.sources[0].clone(), using.names.clone());
        let row_id = ChangedTable::of(&target).map_err(|error| error.at(merge.table.span()))?.row_id;
        let inserts = merge.clauses.iter().any(|clause| clause.clause_kind != MergeClauseKind::Matched);
        let kind = if inserts { LogicalJoin::Left } else { LogicalJoin::Inner };
        let on = ast::JoinConstraint::On(merge.on.copied());
        let joined = self.join(using, kind, into, &on).map_err(|error| error.at(span))?;

        let mut merging = Merging { relation: joined.relation, target, writes: Vec::new() };
        // A row goes to the first clause that takes it, so these hold what is left for the next.
        let is_new = terms::is_null(self.columns.read(row_id))?;
        let (mut matched, mut unmatched) = (vec![not(is_new.clone())?], vec![is_new]);
        for clause in &merge.clauses {
            let span = clause.when_token.0.span;
            let (left_over, names) = match clause.clause_kind {
                MergeClauseKind::Matched => (&mut matched, &joined.names),
                MergeClauseKind::NotMatchedBySource => return Err(Error::unsupported("NOT MATCHED BY SOURCE").at(span)),
                _ => (&mut unmatched, &source_names),
            };
            self.enter(names.clone(), Clause::Assignments);
            let own = match &clause.action {
                MergeAction::Insert(insert) => insert.insert_predicate.as_ref(),
                MergeAction::Update(update) => update.update_predicate.as_ref(),
                _ => None,
            };
            let taken = all(clause.predicate.iter().chain(own).map(|it| self.expr(it)).try_collect()?)?;
            let taken = self.settle(&mut merging.relation, taken)?;
            let when = all(left_over.iter().cloned().chain([taken.clone()]).collect())?;
            left_over.push(not_true(taken)?);
            match &clause.action {
                MergeAction::Insert(insert) => self.merge_insert(&mut merging, insert, when),
                MergeAction::Update(update) => self.merge_update(&mut merging, update, when),
                MergeAction::Delete { .. } => merging.delete(when),
                MergeAction::DoNothing { .. } => Ok(()),
            }
            .map_err(|error| error.at(span))?;
            self.leave();
        }
        if merging.writes.is_empty() {
            return Err(Error::invalid("MERGE needs a WHEN clause that inserts, updates or deletes").at(span));
        }
        Ok((merging.relation, merging.writes))
    }

    /// Joins a condition's subqueries, and evaluates it once if twice could differ.
    fn settle(&mut self, relation: &mut Relation, mut condition: Expr) -> Result<Expr> {
        *relation = self.join_pending(relation.take())?;
        if condition.is_volatile() {
            condition = not(not_true(condition)?)?;
            relation.materialize([&mut condition], &mut self.columns);
        }
        Ok(condition)
    }

    fn merge_insert(&mut self, merging: &mut Merging, insert: &ast::MergeInsertExpr, when: Expr) -> Result<()> {
        let ast::MergeInsertKind::Values(ast::Values { rows, .. }) = &insert.kind else {
            return Err(Error::unsupported(format!("INSERT {} in MERGE", insert.kind)));
        };
        let [row] = &rows[..] else { return Err(Error::invalid("an INSERT in MERGE takes one row of values")) };
        let names: Vec<_> = insert.columns.iter().map(name_parts).try_collect()?;
        let destination =
            InsertTarget::new(ChangedTable::of(&merging.target)?.table, &merging.target.alias, &names, self.strict)?;
        destination.check_width(row.content.len(), 1)?;
        let (columns, strict) = (&destination.table.def.columns, self.strict);
        let supplied = row.content.iter().zip(&destination.supplied);
        let supplied = supplied.map(|(value, at)| self.value_for(value, &columns[*at], strict)).try_collect()?;
        let row = self.full_row(&destination, supplied)?.into_iter().zip(columns);
        let mut row: Vec<_> =
            row.map(|(value, column)| stored(guarded(value, &when)?, column, strict)).try_collect()?;
        merging.relation = self.join_pending(merging.relation.take())?;
        let values = merging.relation.materialize(&mut row, &mut self.columns);
        let action = WriteAction::Insert { values, on_conflict: OnConflict::Fail };
        merging.writes.push(Write { table: destination.table, when: Some(when), action });
        Ok(())
    }

    fn merge_update(&mut self, merging: &mut Merging, update: &ast::MergeUpdateExpr, mut when: Expr) -> Result<()> {
        let ast::MergeUpdateKind::Set(assignments) = &update.kind else {
            return Err(Error::unsupported("UPDATE SET * in MERGE"));
        };
        let mut target = ChangedTable::of(&merging.target)?;
        let def = target.table.def.clone();
        for assignment in assignments {
            let names = assigned_names(assignment)?;
            let positions: Vec<_> =
                names.iter().map(|it| column_position(&def, &merging.target.alias, it)).try_collect()?;
            let columns = positions.iter().map(|at| &def.columns[*at]).collect_vec();
            for (position, value) in
                positions.into_iter().zip(self.assigned_values(&assignment.value, &columns, self.strict)?)
            {
                assign::record(
                    &mut target.set,
                    position,
                    stored(guarded(value, &when)?, &def.columns[position], self.strict)?,
                );
            }
        }
        merging.relation = self.join_pending(merging.relation.take())?;
        merging.relation.materialize(target.set.iter_mut().map(|(_, value)| value), &mut self.columns);
        // Oracle's DELETE WHERE tests the row as the update leaves it.
        if let Some(condition) = &update.delete_predicate {
            self.frame().names.redefine(&target.old, &target.set);
            let deleted = self.expr(condition)?;
            let deleted = self.settle(&mut merging.relation, deleted)?;
            merging.delete(all(vec![when.clone(), deleted.clone()])?)?;
            when = all(vec![when, not_true(deleted)?])?;
        }
        let write = self.updated(&mut merging.relation, target, false, true)?;
        merging.writes.push(Write { when: Some(when), ..write });
        Ok(())
    }
}

impl Merging {
    fn delete(&mut self, when: Expr) -> Result<()> {
        let ChangedTable { table, row_id, .. } = ChangedTable::of(&self.target)?;
        self.writes.push(Write { table, when: Some(when), action: WriteAction::Delete { row_id } });
        Ok(())
    }
}

/// Keeps a clause's value from failing on the rows of another clause.
fn guarded(value: Expr, when: &Expr) -> Result<Expr> {
    if value.columns().is_empty() { Ok(value) } else { terms::only_when(when.clone(), value) }
}
