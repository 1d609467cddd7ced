//! Aggregation: in place where the rows of a group are together already, else in two phases.

use itertools::Itertools;

use super::hints::scans;
use super::spread::{Spread, scan_key_is_among};
use super::stream::{OpenDfo, Planner, operator};
use crate::expr::Expr;
use crate::plan::node::{Aggregate, AggregateCall, AggregateFunction, Field, Node, Op, Route};
use pxtune_sql::hint::HintKind;

impl Planner<'_> {
    /// `node` is the serial operator, without its input.
    pub fn aggregate(&mut self, aggregate: Aggregate, node: Node, input: OpenDfo) -> OpenDfo {
        if !input.needs_workers() {
            return self.gather(input).under(node);
        }
        let keys = &aggregate.keys;
        let forced = !keys.is_empty() && self.hash_is_hinted(&input.node);
        if !forced && is_placed_by(&input, keys) {
            return grouped(in_place(input), node);
        }
        if has_unique_keys(&input.node, keys) {
            return grouped(input, node);
        }

        let distinct = aggregate.calls.iter().filter(|call| call.distinct).filter_map(|call| call.argument.as_ref());
        let distinct = distinct.dedup().collect_vec();
        let concatenates = aggregate.calls.iter().any(|call| call.function == AggregateFunction::Concat);
        match distinct[..] {
            _ if concatenates && (keys.is_empty() || keys.iter().any(Expr::is_volatile)) => {
                self.gather(input).under(node)
            }
            _ if concatenates => grouped(self.rehash(input, aggregate.keys), node),
            [] => self.two_phases(Aggregate { partial: true, ..aggregate }, node, input),
            // A volatile value would be worked out once to route its row and again to aggregate it.
            _ if keys.iter().chain(distinct.iter().copied()).any(Expr::is_volatile) => self.gather(input).under(node),
            // Each distinct value meets only one worker, so the workers' results can be combined like any others.
            [argument] => {
                let values = keys.iter().chain([argument]).cloned().collect_vec();
                let input = if is_placed_by(&input, &values) { in_place(input) } else { self.rehash(input, values) };
                self.two_phases(aggregate, node, input)
            }
            _ if keys.is_empty() => self.gather(input).under(node),
            _ => grouped(self.rehash(input, aggregate.keys), node),
        }
    }

    /// UNION: each branch drops its own duplicates and hashes the rest to a DFO that drops those between branches.
    pub fn union_distinct(&mut self, node: Node, mut union: Node) -> OpenDfo {
        let (branches, widest) = self.branches(&mut union);
        let Some(dop) = widest else {
            union.inputs = branches.into_iter().map(|branch| self.gather(branch).node).collect();
            return OpenDfo::serial(union).under(node);
        };
        for branch in branches {
            let (fields, rows) = (branch.node.output.clone(), branch.node.rows);
            let keys = columns(&fields);
            let first = Aggregate { keys: keys.clone(), calls: Vec::new(), partial: true };
            union
                .inputs
                .push(self.exchange(branch.under(operator(Op::Aggregate(first), fields, rows)), Route::Hash(keys)));
        }
        grouped(OpenDfo { spread: Spread::hashed(&columns(&union.output)), node: union, dop }, node)
    }

    fn hash_is_hinted(&self, input: &Node) -> bool {
        let outermost = scans(input).iter().map(|scan| scan.block).min();
        let mut hints = self.rules.hints.of_kind(&HintKind::PqGroupByHash);
        hints.retain(|hint| hint.block.is_some() && hint.block == outermost);
        hints.iter().for_each(|hint| hint.obey());
        !hints.is_empty()
    }

    fn two_phases(&mut self, first: Aggregate, node: Node, input: OpenDfo) -> OpenDfo {
        let fields = node.output.iter().map(|field| Field { id: self.new_column(), ty: field.ty }).collect_vec();
        let mut partials = fields.iter().map(|field| Expr::column(field.id, field.ty));
        let keys = partials.by_ref().take(first.keys.len()).collect_vec();
        let combine = |(call, partial): (&AggregateCall, Expr)| {
            AggregateCall::new(call.function.combining(), Some(partial), false)
        };
        let calls = first.calls.iter().zip(partials).map(combine).collect();

        let rows = (node.rows * f64::from(input.dop.degree)).min(input.node.rows.max(node.rows));
        let first = OpenDfo { spread: Spread::ANYWHERE, ..input.under(operator(Op::Aggregate(first), fields, rows)) };
        let together = if keys.is_empty() { self.gather(first) } else { self.rehash(first, keys.clone()) };
        grouped(together, Node { op: Op::Aggregate(Aggregate { keys, calls, partial: false }), ..node })
    }
}

fn columns(fields: &[Field]) -> Vec<Expr> {
    fields.iter().map(|field| Expr::column(field.id, field.ty)).collect()
}

/// Whether the aggregate only drops the duplicate rows of a UNION ALL.
pub fn is_union_distinct(aggregate: &Aggregate, input: &Node) -> bool {
    let unique_ids = |branch: &Node| branch.output.iter().map(|field| field.id).all_unique();
    matches!(input.op, Op::UnionAll)
        && aggregate.calls.is_empty()
        && !aggregate.keys.is_empty()
        && aggregate.keys == columns(&input.output)
        && input.inputs.iter().all(unique_ids)
}

/// Whether rows with equal `values` are on one worker, or can be read so without leaving a worker idle.
pub fn is_placed_by(input: &OpenDfo, values: &[Expr]) -> bool {
    input.spread.partitions().is_none_or(|partitions| partitions.count >= input.dop.degree)
        && input.spread.positions_in(values).is_some()
}

pub fn in_place(input: OpenDfo) -> OpenDfo {
    if input.spread.partitions().is_some() { input.by_partition() } else { input }
}

/// Whether the keys hold a scanned table's whole primary key, so that each row is a group.
pub fn has_unique_keys(input: &Node, keys: &[Expr]) -> bool {
    match &input.op {
        Op::Filter(_) | Op::Project(_) => has_unique_keys(&input.inputs[0], keys),
        Op::Scan(scan) => scan_key_is_among(scan, &keys.iter().filter_map(Expr::as_column).collect_vec()),
        _ => false,
    }
}

fn grouped(mut input: OpenDfo, node: Node) -> OpenDfo {
    if let Op::Aggregate(aggregate) = &node.op {
        input.spread.learn_names(&aggregate.keys, &node.output);
    }
    input.under(node)
}
