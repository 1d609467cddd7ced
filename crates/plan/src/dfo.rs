//! A plan cut at its exchanges, and the workers that its pieces hold at once.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{PlanNode, Role};

/// Who does a piece of a plan's work. JSON has a DFO's id, or null for the coordinator.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Actor {
    Coordinator,
    Dfo(usize),
}

/// One DFO of a plan, for drawing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dfo {
    pub id: usize,
    /// Who reads its rows.
    pub consumer: Actor,
    pub dop: Option<u32>,
    pub distribution: Option<String>,
    /// What it does, such as `scan orders` or `hash join, group by`.
    pub summary: String,
    /// Aliases of the tables that it scans.
    pub scans: Vec<String>,
}

/// The operators between exchanges: a DFO or, at the top, the coordinator's own work.
pub(super) struct Fragment<'a> {
    id: Option<usize>,
    pub dop: Option<u32>,
    pub distribution: Option<&'a str>,
    /// In the order that rows reach them.
    pub operators: Vec<&'a PlanNode>,
    producers: Vec<Fragment<'a>>,
}

impl<'a> Fragment<'a> {
    /// The coordinator's fragment, with every DFO below it.
    pub fn cut(root: &'a PlanNode) -> Self {
        let mut coordinator = Self::new(None, Some(1), None);
        coordinator.absorb(root);
        coordinator
    }

    fn new(id: Option<usize>, dop: Option<u32>, distribution: Option<&'a str>) -> Self {
        Self { id, dop, distribution, operators: Vec::new(), producers: Vec::new() }
    }

    fn absorb(&mut self, node: &'a PlanNode) {
        if let Role::ExchangeOut { id, distribution, dop } = &node.role {
            let mut producer = Self::new(*id, *dop, distribution.as_deref());
            node.children.iter().for_each(|child| producer.absorb(child));
            self.producers.push(producer);
        } else {
            node.children.iter().for_each(|child| self.absorb(child));
            self.operators.push(node);
        }
    }

    /// This fragment first, then all below it.
    pub fn with_descendants(&self) -> Vec<&Self> {
        let mut found = vec![self];
        let mut next = 0;
        while let Some(&fragment) = found.get(next) {
            found.extend(&fragment.producers);
            next += 1;
        }
        found
    }

    pub fn scans(&self) -> impl Iterator<Item = String> {
        self.operators.iter().filter_map(|node| match &node.role {
            Role::Scan { alias } => Some(alias.to_lowercase()),
            _ => None,
        })
    }

    /// The most workers held at once below the coordinator; `None` if `workers` does not know a DFO's.
    /// Where the coordinator reads several trees of DFOs, they are taken to run one after another.
    pub fn peak(&self, workers: &dyn Fn(&Self) -> Option<u32>) -> Option<u32> {
        self.producers.iter().try_fold(0, |peak, top| Some(top.scheduled_peak(workers)?.max(peak)))
    }

    /// A consumer starts with its first child and stays until its last child ends.
    fn scheduled_peak(&self, workers: &dyn Fn(&Self) -> Option<u32>) -> Option<u32> {
        let own = workers(self)?;
        let has_children: Vec<bool> = self.producers.iter().map(|child| !child.producers.is_empty()).collect();
        let creates_filter = self.operators.iter().any(|node| node.role == Role::JoinFilterCreate);
        let first = first_child(&has_children, creates_filter);
        let mut peak = own;
        let mut widest_skipped = 0;
        for (position, child) in self.producers.iter().enumerate() {
            let child_peak = child.scheduled_peak(workers)?;
            if position < first {
                widest_skipped = widest_skipped.max(child_peak);
            } else if position == first {
                peak = child_peak.max(own.saturating_add(workers(child)?).saturating_add(widest_skipped));
            } else {
                peak = peak.max(own.saturating_add(child_peak));
            }
        }
        Some(peak)
    }

    pub fn describe_dfos(&self) -> Vec<Dfo> {
        let mut dfos = Vec::new();
        for top in &self.producers {
            top.describe_into(&mut dfos);
        }
        dfos
    }

    /// Appends this DFO after its producers, and returns its position.
    fn describe_into(&self, dfos: &mut Vec<Dfo>) -> usize {
        let producers: Vec<usize> = self.producers.iter().map(|producer| producer.describe_into(dfos)).collect();
        let id = self.id.unwrap_or(dfos.len());
        for position in producers {
            dfos[position].consumer = Actor::Dfo(id);
        }
        dfos.push(Dfo {
            id,
            consumer: Actor::Coordinator,
            dop: self.dop,
            distribution: self.distribution.map(String::from),
            summary: self.summary(),
            scans: self.scans().unique().collect(),
        });
        dfos.len() - 1
    }

    pub fn summary(&self) -> String {
        let steps = self.operators.iter().filter_map(|node| step_in_words(node)).dedup().join(", ");
        if steps.is_empty() { "pass rows on".into() } else { steps }
    }
}

/// `None` for operators that only move or hand out rows.
fn step_in_words(node: &PlanNode) -> Option<String> {
    const WORK: [&str; 9] =
        ["group", "aggregate", "sort", "distinct", "unique", "window", "union", "intersect", "except"];
    let operator = node.operator.to_lowercase();
    match &node.role {
        Role::Scan { alias } => Some(format!("scan {alias}").trim_end().to_lowercase()),
        Role::Write | Role::GlobalIndexWrite => Some(format!("{operator} {}", node.name).trim_end().to_lowercase()),
        Role::Join => Some(operator),
        Role::Other if WORK.iter().any(|word| operator.contains(word)) => Some(operator),
        _ => None,
    }
}

/// Which child a DFO starts with: the leftmost, unless exactly one has children and no runtime filter is created.
pub fn first_child(has_children: &[bool], creates_filter: bool) -> usize {
    let mut deep = has_children.iter().enumerate().filter(|(_, deep)| **deep);
    match (deep.next(), deep.next()) {
        (Some((only, _)), None) if !creates_filter => only,
        _ => 0,
    }
}

/// The workers that a DFO of `dop` gets when the plan asks for `peak_workers` out of a `target` that may be smaller.
/// `None` when the target is too small for the plan to run at all.
pub fn admitted_dop(dop: u32, peak_workers: u32, concurrent_dfos: u32, target: u32) -> Option<u32> {
    if peak_workers <= target {
        return Some(dop);
    }
    let floor = concurrent_dfos.max(2);
    let spare = u64::from(target.checked_sub(floor)?);
    Some(1 + (u64::from(dop - 1) * spare / u64::from(peak_workers - floor)) as u32)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Shape;

    fn node(role: Role, children: Vec<PlanNode>) -> PlanNode {
        PlanNode { operator: "HASH JOIN".into(), name: String::new(), role, children }
    }

    fn dfo(dop: u32, work: PlanNode) -> PlanNode {
        node(Role::ExchangeOut { id: None, distribution: None, dop: Some(dop) }, vec![work])
    }

    fn scan(dop: u32, alias: &str) -> PlanNode {
        dfo(dop, node(Role::Scan { alias: alias.into() }, vec![]))
    }

    fn join(dop: u32, build: PlanNode, probe: PlanNode) -> PlanNode {
        dfo(dop, node(Role::Join, vec![build, probe]))
    }

    fn counts(plan: &PlanNode) -> (Shape, u32, u32) {
        let facts = plan.facts();
        (facts.shape.unwrap(), facts.concurrent_dfos.unwrap(), facts.peak_workers.unwrap())
    }

    #[test]
    fn a_left_deep_tree_runs_in_pairs() {
        let plan = join(4, join(4, scan(8, "a"), scan(2, "b")), scan(3, "c"));
        assert_eq!(counts(&plan), (Shape::Join, 2, 12));
    }

    #[test]
    fn a_right_deep_tree_holds_three_dfos_or_one_more_for_each_runtime_filter() {
        let chain = |wrap: &dyn Fn(PlanNode) -> PlanNode| {
            ["c", "b", "a"].iter().fold(scan(4, "d"), |probe, alias| join(4, wrap(scan(4, alias)), probe))
        };
        assert_eq!(counts(&chain(&|build| build)), (Shape::RightDeep, 3, 12));
        assert_eq!(counts(&chain(&|build| node(Role::JoinFilterCreate, vec![build]))), (Shape::RightDeep, 4, 16));
    }

    #[test]
    fn producers_are_listed_before_their_consumer() {
        let dfos = join(4, scan(2, "A"), scan(3, "b")).dfos();
        let listed: Vec<_> = dfos.iter().map(|dfo| (dfo.id, dfo.consumer, dfo.summary.as_str())).collect();
        assert_eq!(
            listed,
            [(0, Actor::Dfo(2), "scan a"), (1, Actor::Dfo(2), "scan b"), (2, Actor::Coordinator, "hash join")]
        );
    }

    #[test]
    fn a_small_target_lowers_each_dop() {
        assert_eq!(admitted_dop(16, 16, 1, 10), Some(9));
        assert_eq!(admitted_dop(8, 16, 2, 10), Some(5));
        assert_eq!(admitted_dop(8, 24, 3, 10), Some(3));
        assert_eq!(admitted_dop(8, 24, 3, 2), None);
    }
}
