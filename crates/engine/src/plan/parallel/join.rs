//! Joins: the distribution that a hint or the sizes choose, and the spread that comes out.

use super::ShortfallKind;
use super::distribution::{Distribution, JoinInputs};
use super::hints::HintUse;
use super::spread::{Placement, Spread, is_among};
use super::stream::{OpenDfo, Planner};
use crate::plan::node::{Join, JoinKind, Node, Op, Route, Side, emits_alone};
use pxtune_sql::hint::{HintKind, Method};

impl Planner<'_> {
    pub fn join(&mut self, mut join: Join, mut node: Node) -> OpenDfo {
        let streams = [self.plan(node.inputs.remove(0)), self.plan(node.inputs.remove(0))];
        let inputs = JoinInputs::new(&join, &streams);
        let Some(mut way) = self.hinted(&inputs, &streams).or_else(|| inputs.cheapest()) else {
            let [build, probe] = streams.map(|stream| self.gather(stream));
            node.inputs = vec![build.node, probe.node];
            return OpenDfo { node, ..probe };
        };
        if let Some(partitions) = way.partitions {
            self.check_partitions("A join", partitions, way.dop.degree);
            way.dop = way.dop.capped_at(partitions);
        }
        let spread = joined_spread(&join, &way, &streams);
        join.shared = matches!(way.routes[0], Some(Route::Bc2Host));
        node.op = Op::Join(join);
        for (stream, route) in streams.into_iter().zip(way.routes) {
            node.inputs.push(match route {
                Some(route) => self.exchange(stream, route),
                None if way.partitions.is_some() => stream.by_partition().node,
                None => stream.node,
            });
        }
        OpenDfo { node, dop: way.dop, spread }
    }

    /// Reports work that goes partition by partition and so cannot use its whole DOP.
    pub fn check_partitions(&mut self, work: &str, partitions: u32, dop: u32) {
        if dop > partitions {
            let message = format!(
                "{work} goes partition by partition, so its partition count, {partitions}, is the most workers that \
                 it can keep busy at DOP {dop}. More partitions would let it use more."
            );
            self.fall_short(ShortfallKind::FewPartitions, message);
        }
    }

    /// The first PQ_DISTRIBUTE hint on a join decides.
    fn hinted(&self, inputs: &JoinInputs, streams: &[OpenDfo; 2]) -> Option<Distribution> {
        let mut naming = self.rules.hints.entries.iter().filter_map(|entry| Some((entry, self.pair(entry, streams)?)));
        let (first, pair) = naming.next()?;
        for (later, other) in naming {
            if other == pair {
                later.obey();
            } else {
                later.ignore(format!("{} comes first for the same join", first.text()));
            }
        }
        if streams.iter().all(|stream| stream.dop.degree == 1) {
            first.ignore("the join is serial: neither input has a DOP above 1");
            return None;
        }
        inputs.distribute(pair).inspect(|_| first.obey()).map_err(|need| first.ignore(need)).ok()
    }

    /// The hint's methods for the build and the probe side, if it is about this join.
    fn pair(&self, entry: &HintUse, [build, probe]: &[OpenDfo; 2]) -> Option<(Method, Method)> {
        let HintKind::PqDistribute { right, methods } = entry.kind() else { return None };
        let hints = self.rules.hints;
        if hints.names_input(entry, right, &probe.node) {
            return Some(*methods);
        }
        // Left free, the join order may have made the named input the one that builds.
        let turned = !hints.fixes_join_order(entry.block) && hints.names_input(entry, right, &build.node);
        turned.then_some((methods.1, methods.0))
    }
}

fn joined_spread(join: &Join, way: &Distribution, streams: &[OpenDfo; 2]) -> Spread {
    let arrived = |side: usize| match &way.routes[side] {
        None => Some(streams[side].spread.clone()),
        Some(Route::Hash(keys)) => Some(Spread::hashed(keys)),
        Some(_) => None,
    };
    let sides = [arrived(0), arrived(1)];
    let mut spread = sides.iter().flatten().next().cloned().unwrap_or(Spread::ANYWHERE);
    if let (Placement::Partitioned(joined), Some(probe)) = (&mut spread.placement, &sides[1]) {
        joined.row_ids.extend(probe.partitions().iter().flat_map(|partitions| &partitions.row_ids));
        joined.count = way.partitions.unwrap_or(joined.count);
    }

    // A side's values say where a row is only if the join never puts NULL in their place.
    let never_padded = [Side::Probe, Side::Build].map(|other| !emits_alone(join.kind, other));
    for (at, equal) in spread.keys.iter_mut().enumerate() {
        let sides = sides.iter().zip(never_padded).filter(|(_, kept)| *kept).flat_map(|(side, _)| side);
        *equal = sides.flat_map(|side| side.keys[at].clone()).collect();
        if join.kind == JoinKind::Inner {
            let pairs = join.keys.iter().flat_map(|key| [(&key.build, &key.probe), (&key.probe, &key.build)]);
            let implied = pairs.filter(|(known, new)| is_among(known, equal) && !is_among(new, equal));
            let implied: Vec<_> = implied.map(|(_, new)| new.clone()).collect();
            equal.extend(implied);
        }
    }
    spread
}
