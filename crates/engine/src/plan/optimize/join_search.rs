//! The search for the cheapest order of joins.

use itertools::Itertools;

use super::join_graph::{Graph, Leaf, Leaves};
use crate::plan::logical::relation::LogicalJoin;

/// Up to this many parts every order is tried; beyond, the smallest result is joined next.
const MAX_EXHAUSTIVE: usize = 10;

/// What putting a row into a hash table costs, against probing with one or emitting one.
const BUILD_COST: f64 = 3.0;

/// Puts plans with fewer joins without keys first, as estimates are too rough to show that one pays.
const KEYLESS_COST: f64 = 1e12;

/// Some leaves once they are joined.
#[derive(Debug, Clone, Copy)]
pub struct JoinEstimate {
    pub leaves: Leaves,
    neighbours: Leaves,
    pub rows: f64,
    cost: f64,
}

#[derive(Debug, Clone, Copy)]
pub struct JoinStep {
    pub build: Leaves,
    pub probe: Leaves,
    pub rows: f64,
    /// A hint chose the sides.
    pub hinted: bool,
}

/// A way to join some leaves.
#[derive(Debug, Clone)]
pub struct JoinedPart {
    pub summary: JoinEstimate,
    /// Each after those that make its inputs.
    pub steps: Vec<JoinStep>,
}

/// A join of the first side, which builds, and the second.
type Sides = (JoinEstimate, JoinEstimate);

impl Graph {
    pub fn parts(&self) -> Vec<JoinedPart> {
        let part = |(position, leaf): (usize, &Leaf)| JoinedPart {
            summary: JoinEstimate {
                leaves: 1 << position,
                neighbours: leaf.neighbours,
                rows: leaf.relation.rows,
                cost: 0.0,
            },
            steps: Vec::new(),
        };
        self.leaves.iter().enumerate().map(part).collect()
    }

    pub fn can_join(&self, build: Leaves, probe: Leaves) -> bool {
        match (self.dependent(build), self.dependent(probe)) {
            (None, None) => true,
            (Some(leaf), None) => leaf.requires & !probe == 0,
            (None, Some(leaf)) => {
                leaf.requires & !build == 0 && !matches!(leaf.kind, LogicalJoin::Mark(_) | LogicalJoin::Single)
            }
            (Some(_), Some(_)) => false,
        }
    }

    /// The smaller builds where it may; of two equals, the one that the statement names first.
    fn sides(&self, one: JoinEstimate, other: JoinEstimate) -> Option<Sides> {
        let rank = |side: &JoinEstimate| (side.rows, side.leaves.trailing_zeros());
        let (small, large) = if rank(&one) <= rank(&other) { (one, other) } else { (other, one) };
        [(small, large), (large, small)].into_iter().find(|(build, probe)| self.can_join(build.leaves, probe.leaves))
    }

    /// Joins two parts with the first building, as a hint asks.
    pub fn join_as_hinted(&self, build: JoinedPart, probe: JoinedPart) -> Option<JoinedPart> {
        let sides = (build.summary, probe.summary);
        self.can_join(sides.0.leaves, sides.1.leaves).then(|| self.join(sides, [build, probe], true))
    }

    fn join(&self, (build, probe): Sides, parts: [JoinedPart; 2], hinted: bool) -> JoinedPart {
        let summary = joined((build, probe), self.rows(build.leaves | probe.leaves));
        let step = JoinStep { build: build.leaves, probe: probe.leaves, rows: summary.rows, hinted };
        JoinedPart { summary, steps: parts.into_iter().flat_map(|part| part.steps).chain([step]).collect() }
    }

    /// The position of the part that is best joined to `first` next, with `first` building.
    pub fn best_follower(&self, first: &JoinedPart, parts: &[JoinedPart]) -> Option<usize> {
        let allowed = parts.iter().positions(|part| self.can_join(first.summary.leaves, part.summary.leaves));
        self.smallest(allowed.map(|position| (position, (first.summary, parts[position].summary)))).map(|(at, _)| at)
    }

    /// The join with the fewest rows among those with keys, or else among all.
    fn smallest<T>(&self, joins: impl Iterator<Item = (T, Sides)>) -> Option<(T, Sides)> {
        let (keyed, keyless): (Vec<_>, Vec<_>) = joins.partition(|(_, sides)| has_key(sides));
        let with_rows = |(label, sides): (T, Sides)| (self.rows(sides.0.leaves | sides.1.leaves), (label, sides));
        let candidates = if keyed.is_empty() { keyless } else { keyed };
        candidates.into_iter().map(with_rows).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, join)| join)
    }

    /// `None` if the parts need other leaves before they can all be joined.
    pub fn cheapest(&self, mut parts: Vec<JoinedPart>) -> Option<JoinedPart> {
        while parts.len() > MAX_EXHAUSTIVE {
            let pairs = (0..parts.len()).tuple_combinations();
            let joins = pairs.filter_map(|(a, b)| Some(((a, b), self.sides(parts[a].summary, parts[b].summary)?)));
            let ((earlier, later), sides) = self.smallest(joins)?;
            let inputs = [parts.remove(later), parts.remove(earlier)];
            parts.push(self.join(sides, inputs, false));
        }
        self.exhaustive(&parts)
    }

    /// Dynamic programming over the subsets of the parts.
    fn exhaustive(&self, parts: &[JoinedPart]) -> Option<JoinedPart> {
        let all = (1_usize << parts.len()) - 1;
        // For each subset, its cheapest plan and one of the two subsets that this joins.
        let mut best: Vec<Option<(JoinEstimate, usize)>> = vec![None; all + 1];
        for subset in 1..=all {
            if subset.is_power_of_two() {
                best[subset] = Some((parts[subset.trailing_zeros() as usize].summary, 0));
                continue;
            }
            let mut rows = None;
            let halves = std::iter::successors(Some((subset - 1) & subset), |half| Some(half.wrapping_sub(1) & subset));
            for half in halves.take_while(|half| *half > subset ^ half) {
                let Some(((one, _), (other, _))) = best[half].zip(best[subset ^ half]) else { continue };
                let Some(sides) = self.sides(one, other) else { continue };
                let candidate = joined(sides, *rows.get_or_insert_with(|| self.rows(one.leaves | other.leaves)));
                // Of equal plans the last is kept, which follows the statement's own order.
                if best[subset].is_none_or(|(known, _)| candidate.cost <= known.cost) {
                    best[subset] = Some((candidate, half));
                }
            }
        }
        self.assemble(parts, &best, all)
    }

    fn assemble(
        &self,
        parts: &[JoinedPart],
        best: &[Option<(JoinEstimate, usize)>],
        subset: usize,
    ) -> Option<JoinedPart> {
        let (_, half) = best[subset]?;
        if half == 0 {
            return Some(parts[subset.trailing_zeros() as usize].clone());
        }
        let inputs = [self.assemble(parts, best, half)?, self.assemble(parts, best, subset ^ half)?];
        Some(self.join(self.sides(inputs[0].summary, inputs[1].summary)?, inputs, false))
    }
}

fn has_key((build, probe): &Sides) -> bool {
    build.neighbours & probe.leaves != 0
}

fn joined(sides @ (build, probe): Sides, rows: f64) -> JoinEstimate {
    let matching = if has_key(&sides) { probe.rows } else { KEYLESS_COST + build.rows * probe.rows };
    JoinEstimate {
        leaves: build.leaves | probe.leaves,
        neighbours: build.neighbours | probe.neighbours,
        rows,
        cost: build.cost + probe.cost + BUILD_COST * build.rows + matching + rows,
    }
}
