//! A tree of joins taken apart: its inputs, the conditions between them, and the rows that any set of them makes.

use std::collections::HashMap;

use itertools::Itertools;

use super::{estimate, infer};
use crate::batch::ColumnId;
use crate::error::Result;
use crate::expr::{Comparator, Expr};
use crate::plan::logical::columns::PlanColumns;
use crate::plan::logical::dependency;
use crate::plan::logical::relation::{self, LogicalJoin, LogicalOp, Relation};
use crate::plan::logical::terms::{self, Equality};

/// A set of leaves, one bit each.
pub type Leaves = u128;

/// The share of rows assumed to be left by an anti join, at least.
const MIN_UNMATCHED_SHARE: f64 = 0.1;

pub fn members(leaves: Leaves) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(leaves), |rest| Some(rest & rest.wrapping_sub(1)))
        .take_while(|rest| *rest != 0)
        .map(|rest| rest.trailing_zeros() as usize)
}

/// An input. Unless its kind is `Inner`, it is the right side of its own join, to a left side that has `requires`.
pub struct Leaf {
    pub relation: Relation,
    pub kind: LogicalJoin,
    pub on: Vec<Expr>,
    pub requires: Leaves,
    /// Those it can be joined to by a key.
    pub neighbours: Leaves,
    /// What it multiplies the rows of a set by.
    factor: f64,
}

/// A condition to test as soon as its leaves are joined.
struct Term {
    expr: Expr,
    leaves: Leaves,
    share: f64,
}

/// Columns of different leaves that are all equal, so that any two make a join key.
struct EqualColumns {
    /// Each with its leaf and its distinct values; the fewest first.
    columns: Vec<(ColumnId, Leaves, f64)>,
    /// The pairs that the statement itself compares.
    written: Vec<(ColumnId, ColumnId)>,
    leaves: Leaves,
}

/// The columns of a composite key are not independent: joined to one of `partners`, `leaf` makes more rows.
struct CompositeKey {
    leaf: Leaves,
    partners: Leaves,
    factor: f64,
}

#[derive(Default)]
pub struct Graph {
    pub leaves: Vec<Leaf>,
    terms: Vec<Term>,
    classes: Vec<EqualColumns>,
    composite_keys: Vec<CompositeKey>,
    owners: HashMap<ColumnId, usize>,
}

/// Whether the relation is a join, perhaps filtered, that may be reordered with those around it.
fn is_movable(relation: &Relation) -> bool {
    match relation.op {
        LogicalOp::Join { kind, .. } => kind != LogicalJoin::Full,
        LogicalOp::Filter(_) => is_movable(&relation.inputs[0]),
        _ => false,
    }
}

pub fn is_root(relation: &Relation) -> bool {
    matches!(relation.op, LogicalOp::Join { .. }) || is_movable(relation)
}

impl Graph {
    /// Takes apart a relation that `is_root`. Its leaves need their rows before `estimate` is called.
    pub fn new(root: Relation) -> Result<Self> {
        let mut graph = Self::default();
        graph.split(root)?;
        Ok(graph)
    }

    fn add(&mut self, relation: Relation) -> Result<Leaves> {
        if is_movable(&relation) {
            self.split(relation)
        } else {
            self.add_leaf(relation, LogicalJoin::Inner, Vec::new(), 0)
        }
    }

    fn split(&mut self, Relation { op, mut inputs, .. }: Relation) -> Result<Leaves> {
        let first = inputs.remove(0);
        let (leaves, conditions) = match op {
            LogicalOp::Join { kind: LogicalJoin::Inner, on, .. } => {
                (self.add(first)? | self.add(inputs.remove(0))?, on)
            }
            LogicalOp::Join { kind, on, .. } => {
                let left = if kind == LogicalJoin::Full {
                    self.add_leaf(first, LogicalJoin::Inner, Vec::new(), 0)?
                } else {
                    self.add(first)?
                };
                // Moved down, a join that can fail would meet rows that the statement filters out.
                let stays = kind == LogicalJoin::Single || on.iter().any(Expr::is_volatile);
                let requires =
                    if stays { left } else { on.iter().fold(0, |leaves, term| leaves | self.leaves_of(term)) };
                (left | self.add_leaf(inputs.remove(0), kind, on, requires)?, Vec::new())
            }
            LogicalOp::Filter(terms) => (self.add(first)?, terms),
            _ => unreachable!("only joins and their filters are split"),
        };
        for expr in conditions {
            let read = self.leaves_of(&expr);
            self.terms.push(Term {
                leaves: if read == 0 || expr.is_volatile() { leaves } else { read },
                expr,
                share: 1.0,
            });
        }
        Ok(leaves)
    }

    fn add_leaf(&mut self, relation: Relation, kind: LogicalJoin, on: Vec<Expr>, requires: Leaves) -> Result<Leaves> {
        let position = self.leaves.len();
        relation::check_joined(position + 1)?;
        let mark = if let LogicalJoin::Mark(mark) = kind { Some(mark) } else { None };
        self.owners.extend(relation.columns().into_iter().chain(mark).map(|id| (id, position)));
        self.leaves.push(Leaf { relation, kind, on, requires, neighbours: 0, factor: 1.0 });
        Ok(1 << position)
    }

    fn leaves_of(&self, expr: &Expr) -> Leaves {
        expr.columns().iter().filter_map(|id| self.owners.get(id)).fold(0, |leaves, position| leaves | 1 << position)
    }

    /// The leaf that a set consists of, if that is the right side of an outer, semi or similar join.
    pub fn dependent(&self, leaves: Leaves) -> Option<&Leaf> {
        leaves
            .is_power_of_two()
            .then(|| &self.leaves[leaves.trailing_zeros() as usize])
            .filter(|it| it.kind != LogicalJoin::Inner)
    }

    fn link(&mut self, one: Leaves, other: Leaves) {
        members(one).for_each(|position| self.leaves[position].neighbours |= other);
        members(other).for_each(|position| self.leaves[position].neighbours |= one);
    }

    pub fn estimate(&mut self, columns: &PlanColumns) -> Result<()> {
        for mut term in std::mem::take(&mut self.terms) {
            if terms::equal_columns(&term.expr).is_some_and(|pair| self.add_to_class(pair, columns)) {
                continue;
            }
            term.share = self.further_share(&term, columns)?;
            if let Some(Equality { left, right, .. }) = Equality::of(&term.expr)
                && let (one, other) = (self.leaves_of(left), self.leaves_of(right))
                && one != 0
                && other != 0
                && one & other == 0
            {
                term.share = self.distinct(left, columns).max(self.distinct(right, columns)).recip();
                self.link(one, other);
            }
            self.terms.push(term);
        }
        for leaves in self.classes.iter().map(|class| class.leaves).collect_vec() {
            self.link(leaves, leaves);
        }
        for position in 0..self.leaves.len() {
            let leaf = &self.leaves[position];
            let (factor, keyed_to) =
                if leaf.kind == LogicalJoin::Inner { (leaf.relation.rows, 0) } else { self.effect(leaf, columns) };
            self.leaves[position].factor = factor;
            self.link(1 << position, keyed_to);
            self.note_composite_key(position, columns);
        }
        Ok(())
    }

    /// The share of rows that pass a term, of those that passed what it implies for each leaf.
    fn further_share(&self, term: &Term, columns: &PlanColumns) -> Result<f64> {
        let mut share = estimate::share(&term.expr, columns);
        for leaf in
            members(term.leaves).map(|position| &self.leaves[position]).filter(|leaf| leaf.kind == LogicalJoin::Inner)
        {
            if let Some(implied) = infer::implied_for(&term.expr, &leaf.relation.columns())? {
                share /= estimate::share(&implied, columns);
            }
        }
        Ok(share.min(1.0))
    }

    /// Filters are taken to be independent of keys, so this counts the values in the whole table.
    fn distinct(&self, value: &Expr, columns: &PlanColumns) -> f64 {
        let rows = || members(self.leaves_of(value)).map(|at| self.leaves[at].relation.rows).fold(1.0, f64::max);
        estimate::distinct(value, columns).filter(|_| value.columns().len() == 1).unwrap_or_else(rows)
    }

    /// Returns false where the equality has to stay a term of its own.
    fn add_to_class(&mut self, (one, other): (ColumnId, ColumnId), columns: &PlanColumns) -> bool {
        let [Some(ours), Some(theirs)] = [one, other].map(|id| self.class_of(id, columns)) else { return false };
        if ours == theirs {
            return one != other;
        }
        if self.classes[ours].leaves & self.classes[theirs].leaves != 0 {
            return false;
        }
        let absorbed = self.classes.remove(ours.max(theirs));
        let class = &mut self.classes[ours.min(theirs)];
        class.leaves |= absorbed.leaves;
        class.written.extend(absorbed.written.into_iter().chain([(one, other)]));
        class.columns.extend(absorbed.columns);
        class.columns.sort_by(|a, b| a.2.total_cmp(&b.2));
        true
    }

    fn class_of(&mut self, id: ColumnId, columns: &PlanColumns) -> Option<usize> {
        let leaves =
            1 << *self.owners.get(&id).filter(|position| self.leaves[**position].kind == LogicalJoin::Inner)?;
        self.classes.iter().position(|class| class.columns.iter().any(|(held, ..)| *held == id)).or_else(|| {
            let columns = vec![(id, leaves, self.distinct(&columns.read(id), columns))];
            self.classes.push(EqualColumns { columns, written: Vec::new(), leaves });
            Some(self.classes.len() - 1)
        })
    }

    /// What a dependent leaf multiplies the rows by, and the leaves that its keys read.
    fn effect(&self, leaf: &Leaf, columns: &PlanColumns) -> (f64, Leaves) {
        let (own, rows) = (leaf.relation.columns(), leaf.relation.rows);
        let (mut inner_values, mut outer_values, mut residual, mut keyed_to) = (1.0_f64, 1.0_f64, 1.0, 0);
        for term in &leaf.on {
            match Equality::across(term, &own).filter(|key| self.leaves_of(key.right) != 0) {
                Some(key) => {
                    inner_values = inner_values.max(self.distinct(key.left, columns));
                    outer_values = outer_values.max(self.distinct(key.right, columns));
                    keyed_to |= self.leaves_of(key.right);
                }
                None => residual *= estimate::share(term, columns),
            }
        }
        let matches = residual * rows / inner_values.max(outer_values);
        let matched_share = matches.min(inner_values / outer_values).min(1.0);
        let factor = match leaf.kind {
            LogicalJoin::Semi => matched_share,
            LogicalJoin::Anti => (1.0 - matched_share).max(MIN_UNMATCHED_SHARE),
            LogicalJoin::Left | LogicalJoin::Full if !dependency::matches_once(&leaf.relation, &leaf.on) => {
                matches.max(1.0)
            }
            _ => 1.0,
        };
        (factor, keyed_to)
    }

    fn note_composite_key(&mut self, position: usize, columns: &PlanColumns) {
        let (leaf, relation) = (1 << position, &self.leaves[position].relation);
        let (key, rows) = match &relation.op {
            LogicalOp::Scan(scan) => (dependency::unique_keys(scan).into_iter().next(), scan.table.row_count() as f64),
            LogicalOp::Aggregate { keys, .. } => (Some(keys.iter().map(|(id, _)| *id).collect()), relation.rows),
            _ => return,
        };
        let Some(key) = key.filter(|key| key.len() > 1) else { return };
        let leaves_equal_to = |id: &ColumnId| {
            self.classes
                .iter()
                .find(|class| class.columns.iter().any(|(held, ..)| held == id))
                .map_or(0, |it| it.leaves)
        };
        // Two leaves with the same key are corrected for once.
        let corrected =
            self.composite_keys.iter().filter(|it| it.partners & leaf != 0).fold(leaf, |all, it| all | it.leaf);
        let partners = key.iter().map(leaves_equal_to).fold(!corrected, |all, leaves| all & leaves);
        if partners != 0 {
            let combinations: f64 = key.iter().map(|id| self.distinct(&columns.read(*id), columns)).product();
            self.composite_keys.push(CompositeKey { leaf, partners, factor: (combinations / rows.max(1.0)).max(1.0) });
        }
    }

    /// The rows that joining these leaves makes, in whatever order.
    pub fn rows(&self, leaves: Leaves) -> f64 {
        let inputs = members(leaves).map(|position| self.leaves[position].factor);
        let terms = self.terms.iter().filter(|term| term.leaves & !leaves == 0).map(|term| term.share);
        let classes = self.classes.iter().flat_map(|class| {
            class
                .columns
                .iter()
                .filter(|(_, leaf, _)| leaf & leaves != 0)
                .skip(1)
                .map(|(.., distinct)| distinct.recip())
        });
        let keys = self.composite_keys.iter().filter(|key| key.leaf & leaves != 0 && key.partners & leaves != 0);
        // As logarithms, since the product of many tables' rows overflows before their keys bring it down.
        let logarithm: f64 = inputs.chain(terms).chain(classes).chain(keys.map(|key| key.factor)).map(f64::ln).sum();
        logarithm.exp().clamp(1.0, 1e30)
    }

    /// The conditions that can first be tested when these two sets are joined.
    pub fn take_conditions(&mut self, left: Leaves, right: Leaves, columns: &PlanColumns) -> Result<Vec<Expr>> {
        let mut conditions = Vec::new();
        for class in self.classes.iter().filter(|class| class.leaves & left != 0 && class.leaves & right != 0) {
            let is_in = |side: Leaves, id: &ColumnId| side & 1 << self.owners[id] != 0;
            let written = class.written.iter().flat_map(|(a, b)| [(*a, *b), (*b, *a)]);
            let ids = class.columns.iter().map(|(id, ..)| *id);
            let mut pairs = written.chain(ids.clone().cartesian_product(ids));
            if let Some((ours, theirs)) = pairs.find(|(ours, theirs)| is_in(left, ours) && is_in(right, theirs)) {
                conditions.push(terms::compare(columns.read(ours), Comparator::Equal, columns.read(theirs))?);
            }
        }
        conditions.extend(self.terms.extract_if(.., |term| term.leaves & !(left | right) == 0).map(|term| term.expr));
        Ok(conditions)
    }
}
