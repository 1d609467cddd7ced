//! How many of the workers that a plan asks for it gets.

use crate::error::{Error, Result};
use crate::plan::node::{Exchange, Node, Op};
use crate::plan::operators::ShownOperator;
use pxtune_plan::admitted_dop;

#[derive(Debug, Clone, Copy)]
pub struct Admission {
    peak_workers: u32,
    concurrent_dfos: u32,
    /// `parallel_servers_target`
    target: u32,
}

impl Admission {
    /// A `target` of 0 is no limit.
    pub fn new(root: &Node, target: u32) -> Self {
        let facts = ShownOperator::of(root).plan_node().facts();
        Self {
            peak_workers: facts.peak_workers.unwrap_or(0),
            concurrent_dfos: facts.concurrent_dfos.unwrap_or(0),
            target: if target == 0 { u32::MAX } else { target },
        }
    }

    pub fn granted(&self, dop: u32) -> Result<u32> {
        admitted_dop(dop, self.peak_workers, self.concurrent_dfos, self.target).ok_or_else(|| {
            Error::invalid(format!(
                "insufficient parallel workers: the plan needs at least {}, and parallel_servers_target is {}",
                self.concurrent_dfos.max(2),
                self.target
            ))
        })
    }

    /// What the target does to a plan whose highest DOP is `dop`, if anything.
    pub fn downgrade(&self, dop: u32) -> Option<String> {
        let Self { peak_workers, target, .. } = *self;
        let outcome = match self.granted(dop) {
            Ok(granted) => format!("DOP {dop} runs as {granted}"),
            Err(_) => "it cannot run".to_owned(),
        };
        (peak_workers > target).then(|| {
            format!(
                "The plan asks for {peak_workers} workers and parallel_servers_target is {target}, so {outcome}. \
                 Raise the target or lower the DOP."
            )
        })
    }
}

/// The exchanges of a plan, each after those below it.
pub fn exchanges(node: &mut Node) -> Vec<&mut Exchange> {
    let mut found: Vec<_> = node.inputs.iter_mut().flat_map(exchanges).collect();
    if let Op::Exchange(exchange) = &mut node.op {
        found.push(exchange);
    }
    found
}
