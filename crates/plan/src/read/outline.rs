//! From a list of indented operators to a tree, and to the facts that a damaged list still shows.

use anyhow::ensure;
use itertools::Itertools;

use super::signs::{PartitionScan, Reads, Signs};
use super::{EngineId, Gap, ReadPlan, ensure_few_operators};
use crate::{PlanFacts, PlanNode, Role, Shape};

const MAX_DEPTH: usize = 500;

/// How many inputs an operator has. A tree that breaks this has lost rows or indentation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Inputs {
    AtLeast(usize),
    /// Any number above none, as a union has: only the end of the text tells where they stop.
    Open,
}

/// An operator as the text lists it.
pub struct Listed {
    pub depth: usize,
    pub label: String,
    pub name: String,
    pub role: Role,
    pub inputs: Inputs,
    /// On an operator that hands out whole partitions: how many.
    pub partitions: Option<u32>,
    /// What it reads if it has no input.
    pub reads: Reads,
}

/// The position of the operator that each one feeds.
pub fn parents(operators: &[Listed]) -> anyhow::Result<Vec<Option<usize>>> {
    let mut path: Vec<usize> = Vec::new();
    let mut parents = Vec::with_capacity(operators.len());
    for (position, listed) in operators.iter().enumerate() {
        while path.last().is_some_and(|above| operators[*above].depth >= listed.depth) {
            path.pop();
        }
        ensure!(path.len() < MAX_DEPTH, "the plan is nested more than {MAX_DEPTH} levels deep, the limit");
        parents.push(path.last().copied());
        path.push(position);
    }
    Ok(parents)
}

/// The operators above the one at `position`, the nearest first.
pub fn ancestors(parents: &[Option<usize>], position: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(parents[position], |below| parents[*below])
}

impl Inputs {
    pub fn least(self) -> usize {
        match self {
            Self::AtLeast(least) => least,
            Self::Open => 1,
        }
    }
}

impl Listed {
    pub fn new(depth: usize, label: String, name: String, role: Role, inputs: Inputs) -> Self {
        Self { depth, label, name, role, inputs, partitions: None, reads: Reads::Tables }
    }

    /// Whether this is the top of a DFO.
    pub fn sends(&self) -> bool {
        matches!(self.role, Role::ExchangeOut { .. })
    }

    /// `None` unless this is the top of a DFO; then its DOP, if shown.
    fn exchange_dop(&self) -> Option<Option<u32>> {
        match self.role {
            Role::ExchangeOut { dop, .. } => Some(dop),
            _ => None,
        }
    }
}

pub struct Outline {
    pub engine: EngineId,
    pub operators: Vec<Listed>,
    /// Those that the reader has noticed already.
    pub gaps: Vec<Gap>,
    /// Something in the text shows that the last operator is the plan's last.
    pub is_closed: bool,
}

impl Outline {
    /// Worker counts follow OceanBase's schedule; the other engines' readers replace them.
    pub fn into_plan(mut self) -> anyhow::Result<ReadPlan> {
        ensure_few_operators(self.operators.len())?;
        let parents = parents(&self.operators)?;
        self.find_gaps(&parents);
        let nested = !self.lacks(&[Gap::Start, Gap::Middle, Gap::Nesting]);
        let signs = Signs {
            coordinators: self.operators.iter().filter(|listed| listed.role == Role::Coordinator).count(),
            serial_dfos: self.exchange_dops().filter(|dop| *dop == Some(1)).count(),
            partition_scans: self.partition_scans(nested.then_some(&parents)),
            reads: self.reads(&parents),
            ..Signs::default()
        };
        let tree = if nested { self.tree(&parents) } else { None };
        let facts = self.facts(tree.as_ref());
        let Self { engine, gaps, .. } = self;
        Ok(ReadPlan {
            engine,
            tree,
            facts,
            workers_planned: None,
            workers_launched: None,
            notes: Vec::new(),
            gaps,
            signs,
        })
    }

    fn lacks(&self, gaps: &[Gap]) -> bool {
        gaps.iter().any(|gap| self.gaps.contains(gap))
    }

    fn exchange_dops(&self) -> impl Iterator<Item = Option<u32>> {
        self.operators.iter().filter_map(Listed::exchange_dop)
    }

    fn reads(&self, parents: &[Option<usize>]) -> Reads {
        let has_input = |position: usize| parents.get(position + 1) == Some(&Some(position));
        let leaves = self.operators.iter().enumerate().filter(|(position, _)| !has_input(*position));
        let whole = !self.lacks(&[Gap::Start, Gap::Middle, Gap::End, Gap::Nesting]);
        leaves.map(|(_, leaf)| leaf.reads).max().filter(|_| whole).unwrap_or_default()
    }

    /// An operator that lacks an input was cut off if it is still open at the end, and else has lost its indentation.
    fn find_gaps(&mut self, parents: &[Option<usize>]) {
        let inputs = parents.iter().flatten().counts();
        let lacks_input = |position: usize| {
            let found = inputs.get(&position).copied().unwrap_or(0);
            found < self.operators[position].inputs.least()
        };
        let last = self.operators.len().checked_sub(1);
        let open: Vec<usize> = std::iter::successors(last, |position| parents[*position]).collect();
        let roots = parents.iter().filter(|parent| parent.is_none()).count();
        let misplaced = (0..self.operators.len()).any(|position| lacks_input(position) && !open.contains(&position));
        let flattened = (roots > 1 || misplaced) && !self.lacks(&[Gap::Start, Gap::Middle]);
        let may_go_on = |position: &usize| !self.is_closed && self.operators[*position].inputs == Inputs::Open;
        let cut = if flattened {
            last.is_some_and(lacks_input) || (!self.is_closed && self.operators_are_too_few())
        } else {
            open.iter().any(|position| lacks_input(*position) || may_go_on(position))
        };
        let no_dop = self.exchange_dops().contains(&None);
        let found = [(cut, Gap::End), (flattened, Gap::Nesting), (no_dop, Gap::Dop)];
        let new: Vec<Gap> =
            found.into_iter().filter(|(is, gap)| *is && !self.lacks(&[*gap])).map(|(_, gap)| gap).collect();
        self.gaps.extend(new);
    }

    /// Every operator but the first is the input of one other, whatever the indentation.
    fn operators_are_too_few(&self) -> bool {
        let needed = self.operators.iter().map(|listed| listed.inputs.least());
        needed.sum::<usize>() >= self.operators.len()
    }

    fn tree(&self, parents: &[Option<usize>]) -> Option<PlanNode> {
        let node = |listed: &Listed| PlanNode {
            operator: listed.label.clone(),
            name: listed.name.clone(),
            role: listed.role.clone(),
            children: Vec::new(),
        };
        let mut nodes: Vec<PlanNode> = self.operators.iter().map(node).collect();
        while let Some(mut node) = nodes.pop() {
            node.children.reverse();
            match parents[nodes.len()] {
                Some(parent) => nodes[parent].children.push(node),
                None => return Some(node),
            }
        }
        None
    }

    fn facts(&self, tree: Option<&PlanNode>) -> PlanFacts {
        let whole = !self.lacks(&[Gap::Start, Gap::Middle, Gap::End]);
        let exchanges = self.exchange_dops().count() as u32;
        let distributions = self.operators.iter().filter_map(|listed| match &listed.role {
            Role::ExchangeOut { distribution, .. } => distribution.clone(),
            _ => None,
        });
        let counted = whole || exchanges > 0;
        let from_tree = tree.map(PlanNode::facts).unwrap_or_default();
        let parallel_write = if tree.is_some() { from_tree.parallel_write } else { self.write_side_by_order() };
        let concurrent_dfos = from_tree.concurrent_dfos.or((exchanges <= 1).then_some(exchanges)).filter(|_| whole);
        PlanFacts {
            shape: self.shape(concurrent_dfos, exchanges, parallel_write).filter(|_| whole),
            max_dop: self.exchange_dops().flatten().max().or((whole && exchanges == 0).then_some(1)),
            scan_dop: from_tree.scan_dop,
            parallel_write,
            dfos: counted.then_some(exchanges),
            distributions: counted.then(|| distributions.sorted().collect()),
            concurrent_dfos,
            peak_workers: from_tree.peak_workers.filter(|_| whole),
        }
    }

    fn shape(&self, concurrent_dfos: Option<u32>, exchanges: u32, parallel_write: Option<bool>) -> Option<Shape> {
        let has = |role: Role| self.operators.iter().any(|listed| listed.role == role);
        // Only OceanBase keeps three DFOs of one tree alive, and it takes four DFOs to bring that about.
        let may_be_right_deep = self.engine == EngineId::OceanBase && has(Role::Join) && exchanges >= 4;
        let concurrent = if may_be_right_deep { concurrent_dfos? } else { exchanges.min(2) };
        Some(Shape::of(has(Role::Join), concurrent, has(Role::GlobalIndexWrite) && parallel_write == Some(true)))
    }

    /// An operator is printed before its inputs, so the order alone often tells where the write is.
    fn write_side_by_order(&self) -> Option<bool> {
        let write = self.operators.iter().position(|listed| listed.role.writes())?;
        let (above, below) = self.operators.split_at(write);
        let is_coordinator = |listed: &Listed| listed.role == Role::Coordinator;
        match above.iter().rposition(is_coordinator) {
            // With no leaf in between, the coordinator's branch cannot have ended.
            Some(coordinator) => {
                above[coordinator..].iter().all(|listed| listed.inputs != Inputs::AtLeast(0)).then_some(true)
            }
            None => (below.iter().any(is_coordinator) || !self.lacks(&[Gap::Start, Gap::Middle])).then_some(false),
        }
    }

    fn partition_scans(&self, parents: Option<&Vec<Option<usize>>>) -> Vec<PartitionScan> {
        let common_dop = self.exchange_dops().all_equal_value().ok().flatten();
        let dop_at = |position: usize| match parents {
            Some(parents) => {
                ancestors(parents, position).find_map(|above| self.operators[above].exchange_dop()).flatten()
            }
            None => common_dop,
        };
        let mut scans = Vec::new();
        let mut handing_out = None;
        for (position, listed) in self.operators.iter().enumerate() {
            handing_out = listed.partitions.map(|partitions| (position, partitions)).or(handing_out);
            if let Role::Scan { alias } = &listed.role
                && let Some((iterator, partitions)) = handing_out.take()
            {
                let is_partition_wise = position > iterator + 1 || !regex!("FULL|TABLE SCAN$").is_match(&listed.label);
                scans.push(PartitionScan {
                    table: alias.clone(),
                    partitions,
                    dop: dop_at(iterator),
                    is_partition_wise,
                });
            }
        }
        scans
    }
}
