//! The numbers in `sel$1`, `sel$2` and so on. OceanBase counts a block, then those in its WITH, FROM and WHERE, then
//! those in its select list and the rest; in an UPDATE, SET comes before WHERE.

use std::collections::HashMap;

use sqlparser::ast::{self, SetExpr};
use sqlparser::tokenizer::Location;

use pxtune_sql::{Tree, TreePart, walk};

/// Each SELECT's number, by the place of its keyword.
pub fn number_blocks(statement: &impl Tree) -> HashMap<Location, usize> {
    let mut numbering = Numbering::default();
    numbering.search(statement);
    numbering.numbers
}

#[derive(Default)]
struct Numbering {
    numbers: HashMap<Location, usize>,
}

impl Numbering {
    /// Numbers the queries in a part of the statement in the order they are written.
    fn search(&mut self, tree: &impl Tree) {
        let mut depth = 0;
        walk(tree, |part| match part {
            TreePart::Query(query) => {
                if depth == 0 {
                    self.query(query);
                }
                depth += 1;
            }
            TreePart::EndOfQuery => depth -= 1,
            _ => {}
        });
    }

    fn query(&mut self, query: &ast::Query) {
        if let SetExpr::Select(select) = &*query.body {
            self.number(select);
        }
        self.search(&query.with);
        self.body(&query.body);
        self.search(&query.order_by);
    }

    fn body(&mut self, body: &SetExpr) {
        match body {
            SetExpr::Select(select) => {
                self.number(select);
                self.search(&select.from);
                self.search(&select.selection);
                self.search(&select.projection);
                self.search(&select.group_by);
                self.search(&select.having);
            }
            SetExpr::SetOperation { left, right, .. } => {
                self.body(left);
                self.body(right);
            }
            other => self.search(other),
        }
    }

    fn number(&mut self, select: &ast::Select) {
        let next = self.numbers.len() + 1;
        self.numbers.entry(select.select_token.0.span.start).or_insert(next);
    }
}
