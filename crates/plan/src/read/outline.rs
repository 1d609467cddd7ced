//! From a list of indented operators to a tree, and to the facts that a damaged list still shows.

use anyhow::ensure;
use itertools::Itertools;

use super::{EngineId, Gap, PartitionScan, ReadPlan, Signs, ensure_few_operators};
use crate::{PlanFacts, PlanNode, Role, Shape};

const MAX_DEPTH: usize = 500;

/// How many inputs an operator has. A tree that breaks this has lost rows or indentation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Inputs {
    AtLeast(usize),
    /// Any number above none, as a union has: only the end of the text tells where they stop.
    Open,
}

pub struct Step {
    pub depth: usize,
    pub operator: String,
    pub name: String,
    pub role: Role,
    pub inputs: Inputs,
    /// On an operator that hands out whole partitions: how many.
    pub partitions: Option<u32>,
}

impl Step {
    pub fn new(depth: usize, operator: String, name: String, role: Role, inputs: Inputs) -> Self {
        Self { depth, operator, name, role, inputs, partitions: None }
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
    pub steps: Vec<Step>,
    /// Those that the reader has noticed already.
    pub gaps: Vec<Gap>,
    /// Something in the text shows that the last step is the plan's last.
    pub is_closed: bool,
}

impl Outline {
    /// Worker counts follow OceanBase's schedule; the other engines' readers replace them.
    pub fn into_plan(mut self) -> anyhow::Result<ReadPlan> {
        ensure_few_operators(self.steps.len())?;
        let parents = self.parents()?;
        self.find_gaps(&parents);
        let nested = !self.lacks(&[Gap::Start, Gap::Middle, Gap::Nesting]);
        let signs = Signs {
            coordinators: self.steps.iter().filter(|step| step.role == Role::Coordinator).count(),
            serial_dfos: self.exchange_dops().filter(|dop| *dop == Some(1)).count(),
            partition_scans: self.partition_scans(nested.then_some(&parents)),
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
        self.steps.iter().filter_map(Step::exchange_dop)
    }

    fn parents(&self) -> anyhow::Result<Vec<Option<usize>>> {
        let mut path: Vec<usize> = Vec::new();
        let mut parents = Vec::with_capacity(self.steps.len());
        for (position, step) in self.steps.iter().enumerate() {
            while path.pop_if(|above| self.steps[*above].depth >= step.depth).is_some() {}
            ensure!(path.len() < MAX_DEPTH, "the plan is nested more than {MAX_DEPTH} levels deep, the limit");
            parents.push(path.last().copied());
            path.push(position);
        }
        Ok(parents)
    }

    /// An operator that lacks an input was cut off if it is still open at the end, and else has lost its indentation.
    fn find_gaps(&mut self, parents: &[Option<usize>]) {
        let inputs = parents.iter().flatten().counts();
        let lacks_input = |position: usize| {
            let found = inputs.get(&position).copied().unwrap_or(0);
            found < if let Inputs::AtLeast(least) = self.steps[position].inputs { least } else { 1 }
        };
        let last = self.steps.len().checked_sub(1);
        let open: Vec<usize> = std::iter::successors(last, |position| parents[*position]).collect();
        let roots = parents.iter().filter(|parent| parent.is_none()).count();
        let misplaced = (0..self.steps.len()).any(|position| lacks_input(position) && !open.contains(&position));
        let flattened = (roots > 1 || misplaced) && !self.lacks(&[Gap::Start, Gap::Middle]);
        let may_go_on = |position: &usize| !self.is_closed && self.steps[*position].inputs == Inputs::Open;
        let cut = if flattened {
            last.is_some_and(lacks_input) || (!self.is_closed && self.steps_are_too_few())
        } else {
            open.iter().any(|position| lacks_input(*position) || may_go_on(position))
        };
        let no_dop = self.exchange_dops().contains(&None);
        let found = [(cut, Gap::End), (flattened, Gap::Nesting), (no_dop, Gap::Dop)];
        let new: Vec<Gap> =
            found.into_iter().filter(|(is, gap)| *is && !self.lacks(&[*gap])).map(|(_, gap)| gap).collect();
        self.gaps.extend(new);
    }

    /// Every step but the first is the input of one other, whatever the indentation.
    fn steps_are_too_few(&self) -> bool {
        let needed = self.steps.iter().map(|step| if let Inputs::AtLeast(least) = step.inputs { least } else { 1 });
        needed.sum::<usize>() >= self.steps.len()
    }

    fn tree(&self, parents: &[Option<usize>]) -> Option<PlanNode> {
        let node = |step: &Step| PlanNode {
            operator: step.operator.clone(),
            name: step.name.clone(),
            role: step.role.clone(),
            children: Vec::new(),
        };
        let mut nodes: Vec<PlanNode> = self.steps.iter().map(node).collect();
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
        let distributions = self.steps.iter().filter_map(|step| match &step.role {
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
        let has = |role: Role| self.steps.iter().any(|step| step.role == role);
        // Only OceanBase keeps three DFOs of one tree alive, and it takes four DFOs to bring that about.
        let may_be_right_deep = self.engine == EngineId::OceanBase && has(Role::Join) && exchanges >= 4;
        let concurrent = if may_be_right_deep { concurrent_dfos? } else { exchanges.min(2) };
        Some(Shape::of(has(Role::Join), concurrent, has(Role::GlobalIndexWrite) && parallel_write == Some(true)))
    }

    /// An operator is printed before its inputs, so the order alone often tells where the write is.
    fn write_side_by_order(&self) -> Option<bool> {
        let write = self.steps.iter().position(|step| step.role.writes())?;
        let (above, below) = self.steps.split_at(write);
        let is_coordinator = |step: &Step| step.role == Role::Coordinator;
        match above.iter().rposition(is_coordinator) {
            // With no leaf in between, the coordinator's branch cannot have ended.
            Some(coordinator) => {
                above[coordinator..].iter().all(|step| step.inputs != Inputs::AtLeast(0)).then_some(true)
            }
            None => (below.iter().any(is_coordinator) || !self.lacks(&[Gap::Start, Gap::Middle])).then_some(false),
        }
    }

    fn partition_scans(&self, parents: Option<&Vec<Option<usize>>>) -> Vec<PartitionScan> {
        let common_dop = self.exchange_dops().all_equal_value().ok().flatten();
        let dop_at = |position: usize| match parents {
            Some(parents) => std::iter::successors(Some(position), |below| parents[*below])
                .find_map(|above| self.steps[above].exchange_dop())
                .flatten(),
            None => common_dop,
        };
        let mut scans = Vec::new();
        let mut handing_out = None;
        for (position, step) in self.steps.iter().enumerate() {
            handing_out = step.partitions.map(|partitions| (position, partitions)).or(handing_out);
            if let Role::Scan { alias } = &step.role
                && let Some((iterator, partitions)) = handing_out.take()
            {
                scans.push(PartitionScan { table: alias.clone(), partitions, dop: dop_at(iterator) });
            }
        }
        scans
    }
}
