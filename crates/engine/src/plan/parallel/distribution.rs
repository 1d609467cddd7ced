//! The ways to bring a join's matching rows to one worker: what each needs, and what it costs.

use super::dop::Dop;
use super::spread::{Placement, is_among};
use super::stream::OpenDfo;
use crate::expr::Expr;
use crate::plan::node::{Join, JoinKind, Route, Side, emits_alone};
use pxtune_sql::hint::Method;

/// Costs are in rows handled by one worker. This is the price of starting one more DFO.
const DFO_COST: f64 = 500.0;
/// Of a row in a hash table that the workers build together, against 1 in a table of a worker's own.
const SHARED_BUILD_COST: f64 = 3.0;
/// Private copies of the build side beat a shared table while all of them are this share of the probe side.
const NEGLIGIBLE_COPIES: f64 = 0.01;

/// Each pair is the build side's method, then the probe side's. Of two that cost the same, the first is taken.
const PAIRS: [(Method, Method); 9] = [
    (Method::None, Method::None),
    (Method::Hash, Method::None),
    (Method::None, Method::Hash),
    (Method::Partition, Method::None),
    (Method::None, Method::Partition),
    (Method::Bc2Host, Method::None),
    (Method::Broadcast, Method::None),
    (Method::None, Method::Broadcast),
    (Method::Hash, Method::Hash),
];

/// Arrays of two hold the build side, then the probe side.
pub struct Distribution {
    /// `None` for an input whose own DFO does the join.
    pub routes: [Option<Route>; 2],
    pub dop: Dop,
    /// For a join that goes partition by partition: how many there are, which caps `dop`.
    pub partitions: Option<u32>,
}

pub struct JoinInputs<'a> {
    kind: JoinKind,
    streams: &'a [OpenDfo; 2],
    keys: [Vec<Expr>; 2],
}

const NAMES: [&str; 2] = ["left", "right"];

impl<'a> JoinInputs<'a> {
    pub fn new(join: &Join, streams: &'a [OpenDfo; 2]) -> Self {
        let stable = join.keys.iter().filter(|key| !key.build.is_volatile() && !key.probe.is_volatile());
        let (build, probe) = stable.map(|key| (key.build.clone(), key.probe.clone())).unzip();
        Self { kind: join.kind, streams, keys: [build, probe] }
    }

    /// The pair carried out, or the need that it fails.
    pub fn distribute(&self, pair: (Method, Method)) -> Result<Distribution, String> {
        if !PAIRS.contains(&pair) {
            return Err("that is not a valid pair of methods".to_owned());
        }
        let (method, moved) = if pair.0 == Method::None { (pair.1, 1) } else { (pair.0, 0) };
        match (pair, method) {
            ((Method::Hash, Method::Hash), _) => self.hash_both(),
            (_, Method::None) => self.in_place(),
            (_, Method::Hash) => self.hash_one(moved),
            (_, Method::Partition) => self.to_partitions(moved),
            (_, Method::Broadcast) => self.copy(moved, Route::Broadcast),
            (_, Method::Bc2Host) => self.copy(moved, Route::Bc2Host),
        }
    }

    /// `None` when the join is best, or can only be, done by one thread.
    pub fn cheapest(&self) -> Option<Distribution> {
        let [build, probe] = self.streams;
        let copies = build.node.rows.max(1.0) * f64::from(probe.dop.degree);
        let few_copies = copies <= probe.node.rows * NEGLIGIBLE_COPIES || self.keys[0].is_empty();
        let passed_over = if few_copies { Method::Bc2Host } else { Method::Broadcast };
        let possible =
            PAIRS.into_iter().filter(|pair| pair.0 != passed_over).filter_map(|pair| self.distribute(pair).ok());
        // Only a hint gives up workers to go partition by partition.
        let full_width = |way: &Distribution| way.dop.degree > 1 && way.partitions.is_none_or(|n| n >= way.dop.degree);
        possible.filter(full_width).min_by(|a, b| self.cost(a).total_cmp(&self.cost(b)))
    }

    fn cost(&self, way: &Distribution) -> f64 {
        let workers = f64::from(way.dop.degree);
        // The busiest worker sets the time, and partitions seldom divide evenly.
        let share = way.partitions.map_or(1.0 / workers, |n| f64::from(n.div_ceil(way.dop.degree)) / f64::from(n));
        let side = |(stream, route): (&OpenDfo, &Option<Route>)| {
            let rows = stream.node.rows;
            let (sent, joined) = match route {
                None => return rows * share,
                Some(Route::Broadcast) => (rows * workers, rows),
                Some(Route::Bc2Host) => (rows, rows * SHARED_BUILD_COST / workers),
                Some(_) => (rows, rows * share),
            };
            DFO_COST + sent / f64::from(stream.dop.degree).max(workers) + joined
        };
        self.streams.iter().zip(&way.routes).map(side).sum()
    }

    fn larger_dop(&self) -> Dop {
        self.streams[0].dop.clone().larger(self.streams[1].dop.clone())
    }

    fn one_moved(&self, moved: usize, route: Route) -> Distribution {
        let mut routes = [None, None];
        routes[moved] = Some(route);
        Distribution { routes, dop: self.streams[1 - moved].dop.clone(), partitions: None }
    }

    /// The moved side's values for those that place the other side's rows.
    fn matching_keys(&self, moved: usize) -> Option<Vec<Expr>> {
        let positions = self.streams[1 - moved].spread.positions_in(&self.keys[1 - moved])?;
        Some(positions.into_iter().map(|at| self.keys[moved][at].clone()).collect())
    }

    fn hash_both(&self) -> Result<Distribution, String> {
        let dop = self.larger_dop();
        if dop.degree == 1 {
            return Err("it needs a DOP above 1 on one side".to_owned());
        }
        if self.keys[0].is_empty() {
            return Err("the join has no equality to hash on".to_owned());
        }
        Ok(Distribution { routes: self.keys.clone().map(|keys| Some(Route::Hash(keys))), dop, partitions: None })
    }

    fn hash_one(&self, moved: usize) -> Result<Distribution, String> {
        match (&self.streams[1 - moved].spread.placement, self.matching_keys(moved)) {
            (Placement::Hashed, Some(keys)) => Ok(self.one_moved(moved, Route::Hash(keys))),
            _ => Err(format!("the {} input is not already hashed on the join keys", NAMES[1 - moved])),
        }
    }

    fn to_partitions(&self, moved: usize) -> Result<Distribution, String> {
        let (Some(partitions), Some(values)) = (self.streams[1 - moved].spread.partitions(), self.matching_keys(moved))
        else {
            return Err(format!("the {} input is not partitioned on its join keys", NAMES[1 - moved]));
        };
        let partitioning = &partitions.partitioning;
        let keys = partitioning.keys.iter().map(|key| key.substitute(&|id| values.get(id.0 as usize).cloned()));
        let route = Route::Partition(partitioning.clone(), keys.collect());
        Ok(Distribution { partitions: Some(partitions.count), ..self.one_moved(moved, route) })
    }

    fn in_place(&self) -> Result<Distribution, String> {
        let [build, probe] = self.streams.each_ref().map(|stream| &stream.spread);
        let joined = |(left, right): (&Vec<Expr>, &Vec<Expr>)| {
            self.keys[0].iter().zip(&self.keys[1]).any(|(a, b)| is_among(a, left) && is_among(b, right))
        };
        let aligned = build.keys.len() == probe.keys.len() && build.keys.iter().zip(&probe.keys).all(joined);
        let partitions = match (&build.placement, &probe.placement) {
            (Placement::Hashed, Placement::Hashed) if aligned => None,
            (Placement::Partitioned(a), Placement::Partitioned(b)) if aligned && a.is_like(b) => {
                Some(if self.kind == JoinKind::Inner { a.count.min(b.count) } else { a.count.max(b.count) })
            }
            _ => return Err("the two inputs are not partitioned alike on the join keys".to_owned()),
        };
        Ok(Distribution { routes: [None, None], dop: self.larger_dop(), partitions })
    }

    fn copy(&self, moved: usize, route: Route) -> Result<Distribution, String> {
        if self.streams[1 - moved].dop.degree == 1 {
            return Err(format!("it needs a DOP above 1 on the {} input", NAMES[1 - moved]));
        }
        if emits_alone(self.kind, [Side::Build, Side::Probe][moved]) {
            let side = NAMES[moved];
            return Err(format!("this outer, semi or anti join would repeat {side} rows if every worker had them"));
        }
        Ok(self.one_moved(moved, route))
    }
}
