//! The one walk over a syntax tree. Each type of visitor would compile its own copy of a thousand functions.

use std::convert::Infallible;
use std::ops::ControlFlow;

use sqlparser::ast::{self, Expr, ObjectName, Query, Statement, Visit, Visitor};

pub enum TreePart<'a> {
    Statement(&'a Statement),
    Query(&'a Query),
    EndOfQuery,
    Table(&'a ObjectName),
    Expr(&'a Expr),
}

/// What can be walked. It is implemented type by type, so that the walk is compiled here and not again in each caller.
pub trait Tree {
    fn walk(&self, meet: &mut dyn FnMut(TreePart));
}

macro_rules! trees {
    ($($node:ident),*) => {$(
        impl Tree for ast::$node {
            fn walk(&self, meet: &mut dyn FnMut(TreePart)) {
                let ControlFlow::Continue(()) = self.visit(&mut Walker(meet));
            }
        }
    )*};
}

trees!(Expr, GroupByExpr, OrderBy, Query, Select, SelectItem, SetExpr, Statement, TableFactor, TableWithJoins, With);

impl<T: Tree> Tree for Box<T> {
    fn walk(&self, meet: &mut dyn FnMut(TreePart)) {
        T::walk(self, meet);
    }
}

impl<T: Tree> Tree for Option<T> {
    fn walk(&self, meet: &mut dyn FnMut(TreePart)) {
        self.iter().for_each(|tree| tree.walk(meet));
    }
}

impl<T: Tree> Tree for Vec<T> {
    fn walk(&self, meet: &mut dyn FnMut(TreePart)) {
        self.iter().for_each(|tree| tree.walk(meet));
    }
}

/// Calls `meet` for each part of the tree, before the parts inside it.
pub fn walk(tree: &impl Tree, mut meet: impl FnMut(TreePart)) {
    tree.walk(&mut meet);
}

/// Whether the tree reads a table whose name is `wanted`.
pub fn reads_table(tree: &impl Tree, wanted: impl Fn(&ObjectName) -> bool) -> bool {
    let mut found = false;
    walk(tree, |part| found |= matches!(part, TreePart::Table(name) if wanted(name)));
    found
}

struct Walker<'a>(&'a mut dyn FnMut(TreePart));

impl Walker<'_> {
    fn meet(&mut self, part: TreePart) -> ControlFlow<Infallible> {
        (self.0)(part);
        ControlFlow::Continue(())
    }
}

impl Visitor for Walker<'_> {
    type Break = Infallible;

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<Infallible> {
        self.meet(TreePart::Statement(statement))
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Infallible> {
        self.meet(TreePart::Query(query))
    }

    fn post_visit_query(&mut self, _: &Query) -> ControlFlow<Infallible> {
        self.meet(TreePart::EndOfQuery)
    }

    fn pre_visit_relation(&mut self, name: &ObjectName) -> ControlFlow<Infallible> {
        self.meet(TreePart::Table(name))
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<Infallible> {
        self.meet(TreePart::Expr(expr))
    }
}
