//! Window functions: each partition is worked out by one worker.

use itertools::Itertools;

use super::aggregate::{has_unique_keys, in_place, is_placed_by};
use super::stream::{OpenDfo, Planner};
use crate::expr::Expr;
use crate::plan::node::{Node, Op};
use crate::plan::window::Window;

impl Planner<'_> {
    /// `node` is the serial operator, without its input.
    pub fn window(&mut self, window: Window, node: Node, input: OpenDfo) -> OpenDfo {
        let field_of = |id| input.node.output.iter().find(|field| field.id == id);
        let keys = window.shared_partition().filter_map(field_of).map(|it| Expr::column(it.id, it.ty)).collect_vec();
        if !input.needs_workers() {
            self.gather(input).under(node)
        } else if window.can_be_pooled() {
            input.under(Node { op: Op::Window(Window { pooled: true, ..window }), ..node })
        } else if keys.is_empty() {
            self.serial_window(window, input).under(node)
        } else if is_placed_by(&input, &keys) {
            in_place(input).under(node)
        } else if has_unique_keys(&input.node, &keys) {
            input.under(node)
        } else {
            self.rehash(input, keys).under(node)
        }
    }

    /// The workers sort their shares, so that the one thread above them only merges.
    fn serial_window(&mut self, window: Window, input: OpenDfo) -> OpenDfo {
        let note = "A window function without PARTITION BY runs in one thread, whatever the DOP.".to_owned();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
        if window.sort.is_empty() {
            self.gather(input)
        } else {
            self.merged(Op::Sort { keys: window.sort, fetch: None }, None, input)
        }
    }
}
