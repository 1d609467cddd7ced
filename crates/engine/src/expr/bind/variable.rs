//! User and system variables.

use std::collections::BTreeMap;

use sqlparser::ast::{self, BinaryOperator, Spanned};

use super::super::variable::Variable;
use super::super::{Expr, Function};
use super::ExprBinder;
use crate::error::{Error, Result};
use crate::types::{MAX_PRECISION, SqlType, Value};
use pxtune_sql::{TreePart, walk};

/// The name of `@v` or `@@session.v` as `Environment::variables` has it.
pub fn name(expr: &ast::Expr) -> Option<String> {
    let ast::Expr::Identifier(ast::Ident { value, quote_style: None, .. }) = expr else { return None };
    let name = value.starts_with('@').then(|| value.to_lowercase())?;
    let unscoped = ["@@session.", "@@global.", "@@local."].iter().find_map(|scope| name.strip_prefix(scope));
    Some(unscoped.map_or(name.clone(), |name| format!("@@{name}")))
}

/// Whether a statement assigns a user variable. Expressions run one after another on whole batches, so a variable that
/// one of them assigns and another uses would not change from row to row as in MySQL: that is refused.
pub fn check_variables(statement: &ast::Statement) -> Result<bool> {
    fn uses(tree: &impl pxtune_sql::Tree, variable: &str) -> usize {
        let mut count = 0;
        walk(tree, |part| {
            count += usize::from(matches!(part, TreePart::Expr(expr) if name(expr).as_deref() == Some(variable)));
        });
        count
    }
    let mut assignments = BTreeMap::new();
    walk(statement, |part| {
        if let TreePart::Expr(expr @ ast::Expr::BinaryOp { left, op: BinaryOperator::Assignment, .. }) = part
            && let Some(variable) = name(left)
        {
            assignments.entry(variable).or_insert_with_key(|variable| (uses(expr, variable), left.span()));
        }
    });
    match assignments.iter().find(|(variable, (own_uses, _))| uses(statement, variable) > *own_uses) {
        Some((variable, (_, span))) => {
            Err(Error::unsupported(format!("using {variable} elsewhere in the statement that assigns it")).at(*span))
        }
        None => Ok(!assignments.is_empty()),
    }
}

impl ExprBinder<'_> {
    fn variable(&self, name: String) -> Variable {
        Variable { name, environment: self.scope.environment().clone() }
    }

    pub(super) fn read(&self, name: String) -> Result<Expr> {
        if let Some((_, current)) = self.assigning.as_ref().filter(|(assigned, _)| *assigned == name) {
            return Ok(current.clone());
        }
        let variable = self.variable(name);
        match variable.get() {
            None if variable.name.starts_with("@@") => {
                Err(Error::invalid(format!("unknown system variable {}", variable.name)))
            }
            value => Ok(Expr::literal(value.unwrap_or(Value::Null))),
        }
    }

    pub(super) fn assign(&mut self, target: &ast::Expr, value: &ast::Expr) -> Result<Expr> {
        let name = name(target).filter(|name| !name.starts_with("@@"));
        let variable =
            self.variable(name.ok_or_else(|| Error::invalid("only a user variable such as @v can stand before :="))?);
        if self.assigning.is_some() {
            return Err(Error::unsupported("an assignment inside an assignment"));
        }
        // The variable is read in a type that also holds what is assigned to it.
        let roomy = |ty| match ty {
            SqlType::Decimal { scale, .. } => SqlType::decimal(MAX_PRECISION, scale),
            _ => ty,
        };
        let mut ty = roomy(Expr::common_type(variable.get().unwrap_or(Value::Null).sql_type(), SqlType::Null)?);
        loop {
            let current = Expr::node(Function::Variable(variable.clone()), Vec::new(), ty);
            self.assigning = Some((variable.name.clone(), current));
            let bound = self.bind(value);
            self.assigning = None;
            let bound = bound?.stored();
            let needed = roomy(Expr::common_type(ty, bound.ty)?);
            if needed == ty || !bound.calls(|function| matches!(function, Function::Variable(_))) {
                let ty = bound.ty;
                return Ok(Expr::node(Function::Assign(variable), vec![bound], ty));
            }
            ty = needed;
        }
    }
}
