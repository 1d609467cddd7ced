//! A plan's DFOs, and the order in which they start and end.

use crate::plan::node::{Node, Op};
use pxtune_plan::first_child;

#[derive(Debug)]
pub struct Dfo {
    /// The `id` of its exchange, which the plan and the profile know it by.
    pub id: usize,
    pub dop: usize,
    /// From the root to its exchange, as positions among each node's inputs.
    path: Vec<usize>,
    /// `None` is the coordinator. This and `children` are positions in the list of DFOs.
    pub consumer: Option<usize>,
    pub children: Vec<usize>,
    pub join_filters: Vec<usize>,
}

impl Dfo {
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
        self.consumer.is_some() && !self.children.is_empty()
    }
}

fn descend<'a>(root: &'a Node, path: &[usize]) -> &'a Node {
    path.iter().fold(root, |node, input| &node.inputs[*input])
}

pub fn list(root: &Node) -> Vec<Dfo> {
    fn visit(node: &Node, mut within: Option<usize>, path: &mut Vec<usize>, dfos: &mut Vec<Dfo>) {
        match (&node.op, within) {
            (Op::Exchange(exchange), consumer) => {
                let position = dfos.len();
                consumer.into_iter().for_each(|consumer| dfos[consumer].children.push(position));
                let (id, dop, path) = (exchange.id, exchange.dop.max(1) as usize, path.clone());
                dfos.push(Dfo { id, dop, path, consumer, children: Vec::new(), join_filters: Vec::new() });
                within = Some(position);
            }
            (Op::Join(join), Some(dfo)) => dfos[dfo].join_filters.extend(join.filters.iter().map(|filter| filter.id)),
            _ => {}
        }
        for (position, input) in node.inputs.iter().enumerate() {
            path.push(position);
            visit(input, within, path, dfos);
            path.pop();
        }
    }
    let mut dfos = Vec::new();
    visit(root, None, &mut Vec::new(), &mut dfos);
    dfos
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Event {
    Start(usize),
    /// Nothing later happens until this DFO has ended.
    End(usize),
}

/// Bottom-up, in pairs: a consumer starts with its first child and stays until its last has ended.
pub fn order(dfos: &[Dfo], top: usize) -> Vec<Event> {
    fn feed(dfos: &[Dfo], dfo: usize, events: &mut Vec<Event>) {
        let Dfo { children, join_filters, .. } = &dfos[dfo];
        let deep: Vec<_> = children.iter().map(|child| !dfos[*child].children.is_empty()).collect();
        let first = children.get(first_child(&deep, !join_filters.is_empty())).copied();
        first.into_iter().for_each(|first| feed(dfos, first, events));
        events.push(Event::Start(dfo));
        for child in children {
            if Some(*child) != first {
                feed(dfos, *child, events);
            }
            events.push(Event::End(*child));
        }
    }
    let mut events = Vec::new();
    feed(dfos, top, &mut events);
    events.push(Event::End(top));
    events
}
