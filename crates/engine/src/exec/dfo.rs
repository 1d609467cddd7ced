//! A plan's DFOs, and the order in which they start and end.

use std::collections::BTreeMap;

use crate::plan::node::{Node, Op};
use pxtune_plan::{Actor, first_child};

#[derive(Debug)]
pub struct ScheduledDfo {
    /// The `id` of its exchange, which is also its position in the statement's list of DFOs.
    pub id: usize,
    pub dop: usize,
    /// From the root to its exchange, as positions among each node's inputs.
    path: Vec<usize>,
    pub consumer: Actor,
    /// In plan order.
    pub children: Vec<usize>,
    pub join_filters: Vec<usize>,
}

impl ScheduledDfo {
    pub fn exchange<'a>(&self, root: &'a Node) -> &'a Node {
        descend(root, &self.path)
    }

    /// The operator that reads its rows.
    pub fn reader<'a>(&self, root: &'a Node) -> &'a Node {
        descend(root, &self.path[..self.path.len().saturating_sub(1)])
    }

    /// Its consumer may not have started, or may be reading another child, when its first rows are ready. Were it to
    /// block then, its own children would never end and the schedule would stop.
    pub fn buffers_output(&self) -> bool {
        self.consumer != Actor::Coordinator && !self.children.is_empty()
    }
}

fn descend<'a>(root: &'a Node, path: &[usize]) -> &'a Node {
    path.iter().fold(root, |node, input| &node.inputs[*input])
}

/// In the order of their ids.
pub fn list(root: &Node) -> Vec<ScheduledDfo> {
    fn visit(node: &Node, mut within: Actor, path: &mut Vec<usize>, dfos: &mut BTreeMap<usize, ScheduledDfo>) {
        let enclosing = if let Actor::Dfo(id) = within { dfos.get_mut(&id) } else { None };
        match (&node.op, enclosing) {
            (Op::Exchange(exchange), enclosing) => {
                let (id, dop, path) = (exchange.id, exchange.dop.max(1) as usize, path.clone());
                if let Some(consumer) = enclosing {
                    consumer.children.push(id);
                }
                dfos.insert(
                    id,
                    ScheduledDfo { id, dop, path, consumer: within, children: Vec::new(), join_filters: Vec::new() },
                );
                within = Actor::Dfo(id);
            }
            (Op::Join(join), Some(dfo)) => dfo.join_filters.extend(join.filters.iter().map(|filter| filter.id)),
            _ => {}
        }
        for (position, input) in node.inputs.iter().enumerate() {
            path.push(position);
            visit(input, within, path, dfos);
            path.pop();
        }
    }
    let mut dfos = BTreeMap::new();
    visit(root, Actor::Coordinator, &mut Vec::new(), &mut dfos);
    dfos.into_values().collect()
}

/// How many threads an actor has.
pub fn dop_of(dfos: &[ScheduledDfo], actor: Actor) -> usize {
    match actor {
        Actor::Coordinator => 1,
        Actor::Dfo(id) => dfos[id].dop,
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DfoEvent {
    Start(usize),
    /// Nothing later happens until this DFO has ended.
    End(usize),
}

/// Bottom-up, in pairs: a consumer starts with its first child and stays until its last has ended.
pub fn order(dfos: &[ScheduledDfo], top: usize) -> Vec<DfoEvent> {
    fn feed(dfos: &[ScheduledDfo], dfo: usize, events: &mut Vec<DfoEvent>) {
        let ScheduledDfo { children, join_filters, .. } = &dfos[dfo];
        let deep: Vec<_> = children.iter().map(|child| !dfos[*child].children.is_empty()).collect();
        let first = children.get(first_child(&deep, !join_filters.is_empty())).copied();
        if let Some(first) = first {
            feed(dfos, first, events);
        }
        events.push(DfoEvent::Start(dfo));
        for child in children {
            if Some(*child) != first {
                feed(dfos, *child, events);
            }
            events.push(DfoEvent::End(*child));
        }
    }
    let mut events = Vec::new();
    feed(dfos, top, &mut events);
    events.push(DfoEvent::End(top));
    events
}
