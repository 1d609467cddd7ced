//! Copies of syntax trees.

use sqlparser::ast;

use crate::statement::CreateView;

/// `clone`, compiled here. A derived `clone` is compiled again in every crate that calls it, and that of an expression
/// brings all of sqlparser's tree with it.
pub trait Copied {
    fn copied(&self) -> Self;
}

macro_rules! copied {
    ($($tree:ty),*) => {$(
        impl Copied for $tree {
            #[inline(never)]
            fn copied(&self) -> Self {
                self.clone()
            }
        }
    )*};
}

copied!(ast::Cte, ast::Expr, ast::Query, ast::WindowSpec, Vec<ast::NamedWindowDefinition>, CreateView);
