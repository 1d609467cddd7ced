//! Turns a subquery that reads columns of its enclosing query into a join.
//!
//! Terms that read outer columns are lifted out of the subquery to become the join's condition. Where one cannot be
//! lifted, the subquery is joined to the distinct outer values instead, and so is worked out for all of them at once
//! (Neumann and Kemper's "Unnesting Arbitrary Queries").

use super::columns::PlanColumns;
use super::dependency;
use super::relation::{LogicalJoin, LogicalOp, Relation};
use super::terms::{self, ColumnSet, Equality, Renaming};
use crate::batch::ColumnId;
use crate::error::{Error, Result};
use crate::expr::{Comparator, Expr, Function};
use crate::plan::node::{AggregateCall, AggregateFunction};

/// A bound subquery that waits to be joined to the rows that it is evaluated for.
#[derive(Debug)]
pub struct Subquery {
    /// `Inner` is for an aggregate without keys, which has one row for each outer row.
    pub kind: LogicalJoin,
    pub relation: Relation,
    pub on: Vec<Expr>,
    pub span: sqlparser::tokenizer::Span,
}

impl Subquery {
    pub fn read(&self) -> ColumnSet {
        &self.relation.read() | &terms::columns_of(&self.on)
    }

    /// The columns that joining it adds.
    pub fn provided(&self) -> ColumnSet {
        if let LogicalJoin::Mark(mark) = self.kind { ColumnSet::from([mark]) } else { self.relation.columns() }
    }

    pub fn join_to(self, outer: Relation, columns: &mut PlanColumns) -> Result<Relation> {
        let Self { mut kind, relation, mut on, span } = self;
        let mut lifter = Lifter { outer: &outer, visible: outer.columns(), columns };
        if kind == LogicalJoin::Inner && lifter.is_correlated(&relation) {
            let (lifted, counts) = lifter.total(relation).map_err(|error| error.at(span))?;
            return Ok(outer.join(LogicalJoin::Left, lifted.relation, lifted.terms).compute(counts));
        }
        let lifted = lifter.lift(relation).map_err(|error| error.at(span))?;
        on.extend(lifted.terms);
        if kind == LogicalJoin::Single && dependency::matches_once(&lifted.relation, &on) {
            kind = LogicalJoin::Left;
        }
        Ok(outer.join(kind, lifted.relation, on))
    }
}

/// For one outer row, the subquery's rows are those of `relation` that satisfy `terms`.
struct Lifted {
    relation: Relation,
    terms: Vec<Expr>,
}

struct Lifter<'a> {
    outer: &'a Relation,
    /// The columns of `outer`. Those of queries further out are constants here, and are lifted in their turn.
    visible: ColumnSet,
    columns: &'a mut PlanColumns,
}

impl Lifter<'_> {
    fn is_correlated(&self, relation: &Relation) -> bool {
        !relation.read().is_disjoint(&self.visible)
    }

    fn lift(&mut self, relation: Relation) -> Result<Lifted> {
        if !self.is_correlated(&relation) {
            return Ok(Lifted { relation, terms: Vec::new() });
        }
        if relation.is_total() {
            let (Lifted { relation, terms: mut on }, counts) = self.total(relation)?;
            let values =
                self.close(Lifted { relation: Relation::unit(), terms: Vec::new() }, on.iter_mut().collect())?;
            return Ok(Lifted {
                relation: values.relation.join(LogicalJoin::Left, relation, on).compute(counts),
                ..values
            });
        }
        let Relation { mut op, inputs, .. } = relation;
        let mut inputs = inputs.into_iter().map(|input| self.lift(input)).collect::<Result<Vec<_>>>()?;
        match op {
            LogicalOp::Sort(_) => Ok(inputs.remove(0)),
            LogicalOp::Filter(mut local) => {
                let Lifted { relation, mut terms } = inputs.remove(0);
                terms.extend(local.extract_if(.., |term| terms::reads_any(term, &self.visible)));
                Ok(Lifted { relation: relation.filter(local), terms })
            }
            LogicalOp::Window(_) => Err(Error::unsupported("a window function in a correlated subquery")),
            LogicalOp::Compute(_) | LogicalOp::Expand(_) => {
                let input = self.close_if_read(inputs.remove(0), op.expressions_mut())?;
                Ok(Lifted { relation: input.relation.under(op), ..input })
            }
            LogicalOp::Join { kind: LogicalJoin::Full, .. } => {
                Err(Error::unsupported("a FULL JOIN in a correlated subquery"))
            }
            LogicalOp::Join { kind, mut on, .. } => {
                let (mut left, right) = (inputs.remove(0), inputs.remove(0));
                on.extend(right.terms);
                if kind == LogicalJoin::Inner {
                    left.terms.extend(on.extract_if(.., |term| terms::reads_any(term, &self.visible)));
                }
                let left = self.close_if_read(left, on.iter_mut().collect())?;
                Ok(Lifted { relation: left.relation.join(kind, right.relation, on), ..left })
            }
            LogicalOp::Aggregate { keys, calls } => self.group(inputs.remove(0), keys, calls),
            LogicalOp::Union { columns, branches } => self.union(inputs, columns, branches),
            LogicalOp::Limit { .. } => {
                Err(Error::unsupported("LIMIT in a correlated subquery, other than LIMIT 1 in a scalar one,"))
            }
            LogicalOp::Scan(_) | LogicalOp::Values { .. } => Err(Error::unsupported("a correlated VALUES list")),
        }
    }

    /// An aggregate without keys as a grouped one, which lacks the groups that have no rows. So it needs an outer
    /// join, and above that the computed columns returned, which turn the NULL of a missing count into 0.
    fn total(&mut self, total: Relation) -> Result<(Lifted, Vec<(ColumnId, Expr)>)> {
        let Relation { op: LogicalOp::Aggregate { keys, mut calls }, mut inputs, .. } = total else {
            return Err(Error::Internal("a one-row subquery is not an aggregate".into()));
        };
        let mut counts = Vec::new();
        for (id, _) in calls.iter_mut().filter(|(_, call)| call.function == AggregateFunction::Count) {
            let padded = self.columns.add(self.columns.field(*id).ty);
            counts.push((*id, Expr::call(Function::Coalesce, vec![self.columns.read(padded), terms::integer(0)])?));
            *id = padded;
        }
        let input = self.lift(inputs.remove(0))?;
        Ok((self.group(input, keys, calls)?, counts))
    }

    /// Lifts equalities through an aggregate by grouping on their inner sides too.
    fn group(
        &mut self,
        mut input: Lifted,
        mut keys: Vec<(ColumnId, Expr)>,
        mut calls: Vec<(ColumnId, AggregateCall)>,
    ) -> Result<Lifted> {
        let inner = input.relation.columns();
        let passes = |term: &Expr| !terms::reads_any(term, &inner) || Equality::across(term, &inner).is_some();
        let arguments = calls.iter_mut().flat_map(|(_, call)| call.expressions_mut());
        let read = keys.iter_mut().map(|(_, key)| key).chain(arguments).collect();
        input =
            if input.terms.iter().all(passes) { self.close_if_read(input, read)? } else { self.close(input, read)? };

        let inner = input.relation.columns();
        for term in &mut input.terms {
            let Some(Equality { left, right, nulls_match }) = Equality::across(term, &inner) else { continue };
            let key = left.clone().stored();
            let id = keys.iter().find(|(_, known)| *known == key).map(|(id, _)| *id).unwrap_or_else(|| {
                let id = key.as_column().unwrap_or_else(|| self.columns.add_for(&key));
                keys.push((id, key));
                id
            });
            let comparison = if nulls_match { Comparator::NullSafeEqual } else { Comparator::Equal };
            *term = terms::compare(self.columns.read(id), comparison, right.clone())?;
        }
        Ok(Lifted { relation: input.relation.under(LogicalOp::Aggregate { keys, calls }), ..input })
    }

    fn union(
        &mut self,
        inputs: Vec<Lifted>,
        mut columns: Vec<ColumnId>,
        mut branches: Vec<Vec<ColumnId>>,
    ) -> Result<Lifted> {
        let read = &terms::columns_of(inputs.iter().flat_map(|input| &input.terms)) & &self.visible;
        let mut closed = Vec::new();
        for (input, branch) in inputs.into_iter().zip(&mut branches) {
            let mut values: Vec<_> = read.iter().map(|id| self.columns.read(*id)).collect();
            closed.push(self.close(input, values.iter_mut().collect())?.relation);
            branch.extend(values.iter().filter_map(Expr::as_column));
        }
        let renaming: Renaming = read.iter().map(|id| (*id, self.columns.add_like(*id))).collect();
        columns.extend(read.iter().map(|id| renaming[id]));
        let relation = Relation::new(LogicalOp::Union { columns, branches }, closed);
        Ok(Lifted { relation, terms: self.same_values(&read, &renaming)? })
    }

    fn close_if_read(&mut self, input: Lifted, above: Vec<&mut Expr>) -> Result<Lifted> {
        if above.iter().any(|expr| terms::reads_any(expr, &self.visible)) {
            self.close(input, above)
        } else {
            Ok(input)
        }
    }

    /// Joins the input to the distinct values of the outer columns, which the expressions `above` it then read.
    fn close(&mut self, Lifted { relation, terms: mut on }: Lifted, above: Vec<&mut Expr>) -> Result<Lifted> {
        let read = &terms::columns_of(on.iter().chain(above.iter().map(|expr| &**expr))) & &self.visible;
        let supplier = supplier(self.outer, &read);
        let is_unrepeatable = |op: &LogicalOp| match op {
            LogicalOp::Window(window) => window.depends_on_ties() || op.is_volatile(),
            _ => op.is_volatile() || matches!(op, LogicalOp::Limit { .. }),
        };
        if supplier.operators().into_iter().any(is_unrepeatable) {
            return Err(Error::unsupported("this kind of correlated subquery over random, numbered or LIMITed rows"));
        }
        let (copy, mut renaming) = supplier.duplicate(self.columns)?;
        renaming.retain(|id, _| read.contains(id));
        let keys = read.iter().map(|id| (renaming[id], self.columns.read(renaming[id]))).collect();
        let values = copy.under(LogicalOp::Aggregate { keys, calls: Vec::new() });
        on.iter_mut().for_each(|term| terms::rename(term, &renaming));
        above.into_iter().for_each(|expr| terms::rename(expr, &renaming));
        let relation =
            if relation.is_unit() { values.filter(on) } else { values.join(LogicalJoin::Inner, relation, on) };
        Ok(Lifted { relation, terms: self.same_values(&read, &renaming)? })
    }

    fn same_values(&self, outer: &ColumnSet, renaming: &Renaming) -> Result<Vec<Expr>> {
        let same =
            |id| terms::compare(self.columns.read(renaming[id]), Comparator::NullSafeEqual, self.columns.read(*id));
        outer.iter().map(same).collect()
    }
}

/// A small part of the relation that has every combination of `wanted` that the whole has, and perhaps more.
fn supplier<'r>(relation: &'r Relation, wanted: &ColumnSet) -> &'r Relation {
    let parts = match &relation.op {
        LogicalOp::Join { kind: LogicalJoin::Full, .. } => &[],
        LogicalOp::Join { kind, .. } if *kind != LogicalJoin::Inner => &relation.inputs[..1],
        // A plain WHERE is kept, since it makes the values fewer.
        LogicalOp::Filter(_) if relation.operators().into_iter().all(is_plain) => &[],
        _ => relation.shown_inputs(),
    };
    parts.iter().find(|part| wanted.is_subset(&part.columns())).map_or(relation, |part| supplier(part, wanted))
}

fn is_plain(op: &LogicalOp) -> bool {
    matches!(op, LogicalOp::Scan(_) | LogicalOp::Filter(_) | LogicalOp::Join { kind: LogicalJoin::Inner, .. })
        && !op.is_volatile()
}
