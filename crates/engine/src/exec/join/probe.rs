//! Finds the pairs of rows that match, and emits what the join's kind asks for.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, new_null_array};
use arrow_buffer::BooleanBuffer;

use super::matchable;
use super::table::JoinTable;
use crate::batch::{BATCH_ROWS, Batch, ColumnId, bits_where, gather, mark_unequal, set_rows, take};
use crate::error::{Error, Result};
use crate::exec::pipeline::{self, Flow, Sink, evaluate, output_ids};
use crate::exec::worker::Worker;
use crate::plan::node::{Join, JoinKind, Node, Side, emits_alone};
use crate::types::ArrowLayout;

pub struct Probe<'a> {
    node: &'a Node,
    join: &'a Join,
    table: &'a JoinTable,
    worker: &'a Worker<'a>,
    output: Arc<[ColumnId]>,
    residual_columns: Arc<[ColumnId]>,
    /// Each is kept only by the kinds that need it; `probe_matched` is for the current batch.
    build_matched: Vec<bool>,
    probe_matched: Vec<bool>,
}

/// Rows counted from 0.
#[derive(Default)]
struct Pairs {
    probe: Vec<u32>,
    build: Vec<u32>,
    /// The probe rows are the whole batch in its order, so its columns pass uncopied.
    whole: bool,
}

impl Pairs {
    /// From a build row for each probe row, counted from 1, or 0 for none.
    fn present(heads: &[u32]) -> Self {
        let probe = set_rows(&bits_where(heads, |head| head != 0));
        let mut build = Vec::new();
        gather(&mut build, heads, &probe);
        build.iter_mut().for_each(|row| *row -= 1);
        Self { probe, build, whole: false }
    }

    fn keep(&self, kept: impl Iterator<Item = usize>) -> Self {
        let (probe, build): (Vec<_>, _) = kept.map(|pair| (self.probe[pair], self.build[pair])).unzip();
        Self { whole: self.whole && probe.len() == self.probe.len(), probe, build }
    }
}

fn emits_pairs(kind: JoinKind) -> bool {
    !matches!(kind, JoinKind::Semi(_) | JoinKind::Anti(_) | JoinKind::Mark(_))
}

impl<'a> Probe<'a> {
    pub fn new(node: &'a Node, join: &'a Join, table: &'a JoinTable, worker: &'a Worker<'a>) -> Self {
        let build_matched = vec![false; if emits_alone(join.kind, Side::Build) { table.rows.rows } else { 0 }];
        let residual_columns = join.residual.iter().flat_map(|residual| residual.columns()).collect();
        let output = output_ids(node);
        Self { node, join, table, worker, output, residual_columns, build_matched, probe_matched: Vec::new() }
    }

    pub fn push(&mut self, batch: &Batch, sink: Sink) -> Result<Flow> {
        let kind = self.join.kind;
        let tracked = emits_alone(kind, Side::Probe);
        if self.table.rows.rows == 0 && (!tracked || kind == JoinKind::Semi(Side::Probe)) {
            return Ok(Flow::Enough);
        }
        self.probe_matched.clear();
        self.probe_matched.resize(if tracked { batch.rows } else { 0 }, false);
        if self.match_all(batch, sink)? == Flow::Enough {
            return Ok(Flow::Enough);
        }
        match kind {
            JoinKind::Mark(id) => {
                let marks = Int64Array::from_iter_values(self.probe_matched.iter().map(|matched| i64::from(*matched)));
                sink(batch.clone().with(id, Arc::new(marks)).project(&self.output)?)
            }
            _ if tracked => sink(self.alone(batch, &self.probe_matched)?),
            _ => Ok(Flow::More),
        }
    }

    pub fn finish(self, sink: Sink) -> Result<()> {
        if emits_alone(self.join.kind, Side::Build) {
            self.worker.begin_step(None);
            pipeline::emit(&self.alone(&self.table.rows, &self.build_matched)?, self.worker, sink)?;
        }
        Ok(())
    }

    /// Steps down all the chains together, so that however long they are, pairs come in batches of bounded size.
    fn match_all(&mut self, batch: &Batch, sink: Sink) -> Result<Flow> {
        let keys = evaluate(self.join.keys.iter().map(|key| &key.probe), batch)?;
        let mut heads = self.table.heads(&keys, batch.rows);
        if let Some(valid) = matchable(self.join, &keys) {
            heads.iter_mut().zip(&valid).for_each(|(head, valid)| *head *= u32::from(valid));
        }
        let mut round = Pairs::present(&heads);
        if !self.table.has_chains() {
            round.whole = round.probe.len() == batch.rows;
            return self.match_pairs(batch, &keys, round, sink);
        }
        let mut pairs = Pairs::default();
        while !round.probe.is_empty() {
            let following: Vec<_> = round.probe.iter().zip(&round.build).map(|(p, b)| self.follow(*p, *b)).collect();
            let mut next = Pairs::present(&following);
            next.probe.iter_mut().for_each(|pair| *pair = round.probe[*pair as usize]);
            pairs.probe.append(&mut round.probe);
            pairs.build.append(&mut round.build);
            round = next;
            if pairs.probe.len() >= BATCH_ROWS / 2 || round.probe.is_empty() {
                self.worker.statement.check()?;
                if self.match_pairs(batch, &keys, std::mem::take(&mut pairs), sink)? == Flow::Enough {
                    return Ok(Flow::Enough);
                }
            }
        }
        Ok(Flow::More)
    }

    /// The next build row to try after a pair, unless no further pair can change the answer.
    #[inline]
    fn follow(&self, probe: u32, build: u32) -> u32 {
        let certain = self.table.exact && self.join.residual.is_none();
        let settled = match self.join.kind {
            JoinKind::Semi(Side::Build) | JoinKind::Anti(Side::Build) => certain && self.build_matched[build as usize],
            kind => !emits_pairs(kind) && (certain || self.probe_matched[probe as usize]),
        };
        if settled { 0 } else { self.table.next(build + 1) }
    }

    fn match_pairs(&mut self, batch: &Batch, keys: &[ArrayRef], mut pairs: Pairs, sink: Sink) -> Result<Flow> {
        if !self.table.exact {
            let mut unequal = vec![false; pairs.probe.len()];
            for (probe, build) in keys.iter().zip(&self.table.keys) {
                let rows = pairs.probe.iter().zip(&pairs.build).map(|(p, b)| (*p as usize, *b as usize));
                mark_unequal(probe, build, rows, &mut unequal);
            }
            if unequal.contains(&true) {
                pairs = pairs.keep((0..unequal.len()).filter(|pair| !unequal[*pair]));
            }
        }
        if let Some(residual) = self.join.residual.as_ref().filter(|_| !pairs.probe.is_empty()) {
            pairs = pairs.keep(residual.select(&self.joined(batch, &pairs, &self.residual_columns)?)?.set_indices());
        }
        if !self.build_matched.is_empty() {
            pairs.build.iter().for_each(|row| self.build_matched[*row as usize] = true);
        }
        if !self.probe_matched.is_empty() {
            let mark = |again, row: &u32| std::mem::replace(&mut self.probe_matched[*row as usize], true) | again;
            if pairs.probe.iter().fold(false, mark) && self.join.kind == JoinKind::Single {
                return Err(Error::data("subquery returns more than 1 row"));
            }
        }
        if emits_pairs(self.join.kind) { sink(self.joined(batch, &pairs, &self.output)?) } else { Ok(Flow::More) }
    }

    fn joined(&self, batch: &Batch, pairs: &Pairs, ids: &Arc<[ColumnId]>) -> Result<Batch> {
        let column = |id: &ColumnId| match batch.ids.iter().position(|held| held == id) {
            Some(at) if pairs.whole => Ok(Arc::clone(&batch.columns[at])),
            Some(at) => Ok(take(&batch.columns[at], &pairs.probe)),
            None => Ok(take(self.table.rows.column(*id)?, &pairs.build)),
        };
        Ok(Batch {
            ids: Arc::clone(ids),
            columns: ids.iter().map(column).collect::<Result<_>>()?,
            rows: pairs.probe.len(),
        })
    }

    /// One side's rows without a partner: the matched ones of a semi join, else the unmatched ones.
    fn alone(&self, side: &Batch, matched: &[bool]) -> Result<Batch> {
        let wanted = matches!(self.join.kind, JoinKind::Semi(_));
        let own = self.output.iter().copied().filter(|id| side.ids.contains(id)).collect();
        let rows = side.project(&own)?.filter(&BooleanBuffer::collect_bool(side.rows, |row| matched[row] == wanted))?;
        let columns = self.node.output.iter().map(|field| match own.iter().position(|id| *id == field.id) {
            Some(at) => Arc::clone(&rows.columns[at]),
            None => new_null_array(&field.ty.arrow(), rows.rows),
        });
        Ok(Batch { ids: Arc::clone(&self.output), columns: columns.collect(), rows: rows.rows })
    }
}
