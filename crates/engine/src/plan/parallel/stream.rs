//! The planner's bottom-up walk: each operator either joins the open DFO below it or closes that with an exchange.

use super::aggregate::is_union_distinct;
use super::dop::{Dop, DopRules};
use super::spread::Spread;
use super::{Shortfall, ShortfallKind};
use crate::batch::ColumnId;
use crate::expr::Expr;
use crate::plan::node::{Exchange, Field, Node, Op, Route};

/// A planned subtree whose top DFO is still open.
pub struct OpenDfo {
    pub node: Node,
    pub dop: Dop,
    pub spread: Spread,
}

impl OpenDfo {
    pub fn serial(node: Node) -> Self {
        Self { node, dop: Dop::new(1, "a step that only one worker can do"), spread: Spread::SINGLE }
    }

    /// Whether it must run in a DFO. If not, the coordinator can run it.
    pub fn needs_workers(&self) -> bool {
        self.dop.degree > 1 || self.exchanges().any(|exchange| !matches!(exchange.route, Route::Gather))
    }

    /// Those that feed the open DFO.
    pub fn exchanges(&self) -> impl Iterator<Item = &Exchange> {
        let mut pending = vec![&self.node];
        std::iter::from_fn(move || {
            loop {
                let node = pending.pop()?;
                match &node.op {
                    Op::Exchange(exchange) => return Some(exchange),
                    _ => pending.extend(&node.inputs),
                }
            }
        })
    }

    /// Puts an operator on top, in the same DFO.
    pub fn under(self, parent: Node) -> Self {
        Self { node: Node { inputs: vec![self.node], ..parent }, ..self }
    }

    /// Makes the open DFO's scans read whole partitions, so that a partitioned spread holds.
    pub fn by_partition(mut self) -> Self {
        let mut pending = vec![&mut self.node];
        while let Some(Node { op, inputs, .. }) = pending.pop() {
            match op {
                Op::Scan(scan) => scan.by_partition = true,
                Op::Exchange(_) => {}
                _ => pending.extend(inputs),
            }
        }
        self
    }
}

/// An operator that has yet to get its input.
pub fn operator(op: Op, output: Vec<Field>, rows: f64) -> Node {
    Node { op, inputs: Vec::new(), output, rows }
}

pub struct Planner<'a> {
    pub rules: DopRules<'a>,
    /// By exchange id.
    pub dop_sources: Vec<String>,
    pub shortfalls: Vec<Shortfall>,
    pub notes: Vec<String>,
    pub next_column: u32,
    /// Assignments to user variables must see the rows one after another.
    pub assigns_variable: bool,
    pub insert_alias: Option<String>,
}

impl Planner<'_> {
    pub fn plan(&mut self, mut node: Node) -> OpenDfo {
        match &node.op {
            Op::Scan(scan) => {
                let (dop, spread) = (self.rules.scan(scan), Spread::of_scan(scan));
                return OpenDfo { node, dop, spread };
            }
            Op::Values(_) => return OpenDfo::serial(node),
            Op::Join(join) => return self.join(join.clone(), node),
            Op::Aggregate(aggregate) if is_union_distinct(aggregate, &node.inputs[0]) => {
                let union = node.inputs.remove(0);
                return self.union_distinct(node, union);
            }
            Op::UnionAll => return self.union_all(node),
            _ => {}
        }
        let input = self.plan(node.inputs.remove(0));
        match &node.op {
            Op::Aggregate(aggregate) => self.aggregate(aggregate.clone(), node, input),
            Op::Expand(_) => input.under(node),
            Op::Window(window) => self.window(window.clone(), node, input),
            Op::Filter(condition) => self.input_for(std::slice::from_ref(condition), input).under(node),
            Op::Project(values) => {
                let mut input = self.input_for(values, input);
                input.spread.learn_names(values, &node.output);
                input.under(node)
            }
            Op::Sort { fetch, .. } => self.merged(node.op.clone(), *fetch, input).under(node),
            Op::Limit { skip, fetch: Some(fetch) } => {
                let fetch = Some(skip.saturating_add(*fetch));
                self.merged(Op::Limit { skip: 0, fetch }, fetch, input).under(node)
            }
            _ => self.gather(input).under(node),
        }
    }

    /// Closes the stream's DFO.
    pub fn exchange(&mut self, OpenDfo { node, dop, .. }: OpenDfo, route: Route) -> Node {
        let exchange = Exchange { id: self.dop_sources.len(), dop: dop.degree, route };
        self.dop_sources.push(dop.source);
        Node { op: Op::Exchange(exchange), output: node.output.clone(), rows: node.rows, inputs: vec![node] }
    }

    /// Closes the stream's DFO and opens one of the same DOP, in which equal keys meet.
    pub fn rehash(&mut self, stream: OpenDfo, keys: Vec<Expr>) -> OpenDfo {
        let (dop, spread) = (stream.dop.clone(), Spread::hashed(&keys));
        OpenDfo { node: self.exchange(stream, Route::Hash(keys)), dop, spread }
    }

    /// Brings all rows to one thread.
    pub fn gather(&mut self, stream: OpenDfo) -> OpenDfo {
        if stream.needs_workers() {
            OpenDfo::serial(self.exchange(stream, Route::Gather))
        } else {
            OpenDfo { spread: Spread::SINGLE, ..stream }
        }
    }

    pub fn new_column(&mut self) -> ColumnId {
        self.next_column += 1;
        ColumnId(self.next_column - 1)
    }

    pub fn fall_short(&mut self, kind: ShortfallKind, note: String) {
        self.shortfalls.push(Shortfall { kind, note });
    }

    fn input_for(&mut self, expressions: &[Expr], input: OpenDfo) -> OpenDfo {
        if self.assigns_variable && expressions.iter().any(Expr::is_volatile) { self.gather(input) } else { input }
    }

    /// Has each worker apply `op`, which keeps up to `fetch` rows, before the rows are gathered.
    pub fn merged(&mut self, op: Op, fetch: Option<u64>, mut input: OpenDfo) -> OpenDfo {
        if input.needs_workers() {
            let most = fetch.map_or(f64::MAX, |fetch| fetch as f64 * f64::from(input.dop.degree));
            let each = operator(op, input.node.output.clone(), input.node.rows.min(most));
            input = input.under(each);
        }
        self.gather(input)
    }

    /// Takes out and plans a union's branches, and gives the highest of their DOPs if that is above 1.
    pub fn branches(&mut self, union: &mut Node) -> (Vec<OpenDfo>, Option<Dop>) {
        let branches: Vec<OpenDfo> = union.inputs.drain(..).map(|branch| self.plan(branch)).collect();
        let widest = branches.iter().map(|branch| branch.dop.clone()).reduce(Dop::larger).filter(|dop| dop.degree > 1);
        (branches, widest)
    }

    /// Parallel branches share one DFO at the highest of their DOPs, and serial ones send their rows to it.
    fn union_all(&mut self, mut node: Node) -> OpenDfo {
        let (branches, widest) = self.branches(&mut node);
        for branch in branches {
            node.inputs.push(match &widest {
                None => self.gather(branch).node,
                Some(_) if branch.dop.degree > 1 => branch.node,
                Some(_) => self.exchange(branch, Route::Random),
            });
        }
        match widest {
            Some(dop) => OpenDfo { node, dop, spread: Spread::ANYWHERE },
            None => OpenDfo::serial(node),
        }
    }
}
