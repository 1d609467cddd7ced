//! Turns parsed scalar SQL into typed expressions.

mod date;
mod function;
mod literal;
mod operator;
mod variable;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use itertools::Itertools;
use parking_lot::Mutex;
use sqlparser::ast::{self, Spanned};
use sqlparser::tokenizer::Span;

use super::{Comparator, Expr, Function};
use crate::error::{Error, Result, abridged};
use crate::types::exact::Rounding;
use crate::types::{SqlType, Value};

pub use operator::comparison;
pub use variable::check_variables;

/// Evaluation recurses on the workers' stacks.
const MAX_DEPTH: usize = 1000;

/// What expressions see of their session.
#[derive(Debug, Clone, Default)]
pub struct Environment {
    /// When the statement began, in microseconds since 1970.
    pub now: i64,
    /// `@name` and `@@name`, with their signs and in lower case.
    pub variables: Arc<Mutex<HashMap<String, Value>>>,
    /// About what the statement means here but not on every server.
    pub warnings: Arc<Mutex<BTreeSet<&'static str>>>,
}

pub trait Scope {
    fn environment(&self) -> &Environment;

    /// Sees every node before `bind` does, and binds those that depend on the query: columns, aggregates, subqueries,
    /// grouped expressions, stored functions, `VALUES(c)`, `DEFAULT`. `None` leaves the node to `bind`.
    fn resolve(&mut self, expr: &ast::Expr) -> Result<Option<Expr>>;
}

pub fn bind(expr: &ast::Expr, scope: &mut dyn Scope) -> Result<Expr> {
    ExprBinder { scope, depth: 0, assigning: None }.bind(expr)
}

/// The value of an expression that reads no table.
pub fn constant(expr: &ast::Expr, environment: &Environment) -> Result<Value> {
    struct NoTables<'a>(&'a Environment);

    impl Scope for NoTables<'_> {
        fn environment(&self) -> &Environment {
            self.0
        }

        fn resolve(&mut self, _: &ast::Expr) -> Result<Option<Expr>> {
            Ok(None)
        }
    }

    bind(expr, &mut NoTables(environment))?.stored().value()
}

struct ExprBinder<'a> {
    scope: &'a mut dyn Scope,
    depth: usize,
    /// Inside `@v := ...`: the variable's name, and how to read it.
    assigning: Option<(String, Expr)>,
}

impl ExprBinder<'_> {
    fn bind(&mut self, expr: &ast::Expr) -> Result<Expr> {
        self.depth += 1;
        let bound = if self.depth > MAX_DEPTH {
            Err(Error::invalid(format!("the expression is nested more than {MAX_DEPTH} levels deep")))
        } else {
            self.resolve(expr)
        };
        self.depth -= 1;
        bound.map_err(|error| if error.position().is_some() { error } else { error.at(start(expr)) })
    }

    fn bind_all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e ast::Expr>) -> Result<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.bind(expr)).collect()
    }

    fn resolve(&mut self, expr: &ast::Expr) -> Result<Expr> {
        if let Some(name) = variable::name(expr) {
            return self.read(name);
        }
        match self.scope.resolve(expr) {
            Ok(Some(bound)) => Ok(bound),
            // A column of that name comes first.
            _ if date::is_bare_clock(expr) => self.function(&expr.to_string().to_uppercase(), &[]),
            Ok(None) => self.translate(expr),
            Err(error) => Err(error),
        }
    }

    fn translate(&mut self, expr: &ast::Expr) -> Result<Expr> {
        use ast::Expr as E;
        operator::check_pipes(expr)?;
        match expr {
            E::Nested(inner) | E::Prefixed { value: inner, .. } => self.bind(inner),
            E::Collate { expr, collation } if collation.to_string().to_lowercase().contains("bin") => self.bind(expr),
            E::Collate { collation, .. } => Err(Error::unsupported(format!("the collation {collation}"))),
            E::Value(value) => literal::value(&value.value),
            E::TypedString(typed) => literal::typed(typed),
            E::Identifier(_) | E::CompoundIdentifier(_) => Err(Error::invalid(format!("unknown column '{expr}'"))),
            E::BinaryOp { left, op, right } => self.binary(left, op, right),
            E::UnaryOp { op, expr } => self.unary(op, expr),
            E::IsNull(inner) | E::IsUnknown(inner) => self.apply(Function::IsNull, [&**inner]),
            E::IsNotNull(inner) | E::IsNotUnknown(inner) => negate(self.apply(Function::IsNull, [&**inner])?, true),
            E::IsTrue(inner) | E::IsNotTrue(inner) | E::IsFalse(inner) | E::IsNotFalse(inner) => {
                let tested = negate(self.bind(inner)?, matches!(expr, E::IsFalse(_) | E::IsNotFalse(_)))?;
                negate(Expr::call(Function::IsTrue, vec![tested])?, matches!(expr, E::IsNotTrue(_) | E::IsNotFalse(_)))
            }
            E::IsNotDistinctFrom(left, right) => self.compare(Comparator::NullSafeEqual, left, right),
            E::IsDistinctFrom(left, right) => negate(self.compare(Comparator::NullSafeEqual, left, right)?, true),
            E::In { expr, target: ast::InTarget::List(list), negated, .. } => {
                negate(self.in_list(expr, list)?, *negated)
            }
            E::Between { expr, negated, low, high } => negate(self.between(expr, low, high)?, *negated),
            E::Like { negated, any: false, expr, pattern, escape_char } => negate(
                self.apply(Function::Like, [&**expr, pattern].into_iter().chain(escape_char.as_deref()))?,
                *negated,
            ),
            E::RLike { negated, expr, pattern, .. } => {
                negate(self.function("REGEXP_LIKE", &[expr, pattern])?, *negated)
            }
            E::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref())
            }
            E::Cast { kind: ast::CastKind::Cast, expr, data_type, format: None }
            | E::Convert { is_try: false, expr, data_type: Some(data_type), .. } => {
                literal::cast(self.bind(expr)?, data_type)
            }
            E::Convert { is_try: false, expr, data_type: None, .. } => self.bind(expr)?.cast(SqlType::Text),
            E::Extract { field, expr, .. } => date::extract(&field.to_string().to_uppercase(), self.bind(expr)?),
            E::Ceil { expr, field: ast::CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime) } => {
                Expr::call(Function::Round(Rounding::Ceiling), vec![self.bind(expr)?, integer(0)])
            }
            E::Floor { expr, field: ast::CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime) } => {
                Expr::call(Function::Round(Rounding::Floor), vec![self.bind(expr)?, integer(0)])
            }
            E::Position { expr, r#in } => self.function("LOCATE", &[expr, r#in]),
            E::Substring { expr, substring_from: Some(start), substring_for, .. } => {
                self.function("SUBSTR", &[&**expr, start].into_iter().chain(substring_for.as_deref()).collect_vec())
            }
            E::Trim { trim_where, trim_what, expr, trim_characters: None } => {
                let name = match trim_where {
                    Some(ast::TrimWhereField::Leading) => "$TRIM_LEADING",
                    Some(ast::TrimWhereField::Trailing) => "$TRIM_TRAILING",
                    _ => "$TRIM",
                };
                let removed = trim_what.as_ref().map_or_else(|| Ok(text(" ")), |removed| self.bind(removed))?;
                Expr::library(name, vec![self.bind(expr)?, removed])
            }
            E::Function(call) => self.call(call),
            E::Interval(_) => Err(Error::invalid("an INTERVAL can only be added to a date or subtracted from one")),
            E::Tuple(_) => Err(Error::invalid("a row of values can only be compared with another row")),
            E::Subquery(_) | E::Exists { .. } | E::In { .. } => Err(Error::unsupported("a subquery in this place")),
            E::OuterJoin(_) => Err(Error::unsupported("the outer join mark (+)")),
            _ => Err(Error::unsupported(format!("the expression {}", abridged(expr)))),
        }
    }

    fn apply<'e>(&mut self, function: Function, arguments: impl IntoIterator<Item = &'e ast::Expr>) -> Result<Expr> {
        Expr::call(function, self.bind_all(arguments)?)
    }

    fn case(
        &mut self,
        operand: Option<&ast::Expr>,
        branches: &[ast::CaseWhen],
        otherwise: Option<&ast::Expr>,
    ) -> Result<Expr> {
        let operand = operand.map(|operand| self.bind(operand)).transpose()?;
        let arguments =
            self.bind_all(branches.iter().flat_map(|branch| [&branch.condition, &branch.result]).chain(otherwise))?;
        match operand {
            Some(operand) => switch(operand, Comparator::Equal, arguments),
            None => case(arguments),
        }
    }
}

/// From pairs of condition and result, then any ELSE result.
fn case(mut arguments: Vec<Expr>) -> Result<Expr> {
    if arguments.len().is_multiple_of(2) {
        arguments.push(Expr::null(SqlType::Null));
    }
    Expr::call(Function::Case, arguments)
}

/// A CASE whose conditions are values to compare `operand` with.
fn switch(operand: Expr, comparison: Comparator, arguments: Vec<Expr>) -> Result<Expr> {
    let last = arguments.len() - 1;
    operand.share(|operand| {
        let branch = |(position, argument)| match position % 2 == 0 && position < last {
            true => compare(comparison, operand.clone(), argument),
            false => Ok(argument),
        };
        case(arguments.into_iter().enumerate().map(branch).try_collect()?)
    })
}

fn compare(comparison: Comparator, left: Expr, right: Expr) -> Result<Expr> {
    Expr::call(Function::Compare(comparison), vec![left, right])
}

fn negate(condition: Expr, negated: bool) -> Result<Expr> {
    if negated { Expr::call(Function::Not, vec![condition]) } else { Ok(condition) }
}

fn minus(number: Expr) -> Result<Expr> {
    Expr::call(Function::Subtract, vec![integer(0), number])
}

fn integer(value: i64) -> Expr {
    Expr::literal(Value::Int(value))
}

fn text(value: &str) -> Expr {
    Expr::literal(Value::Text(value.into()))
}

/// Where an expression starts, found without `span`'s recursion through a long chain of operators.
fn start(mut expr: &ast::Expr) -> Span {
    while let ast::Expr::BinaryOp { left: inner, .. } | ast::Expr::Nested(inner) = expr {
        expr = inner;
    }
    match expr {
        ast::Expr::Function(call) => call.name.span(),
        _ => expr.span(),
    }
}

pub fn without_brackets(mut expr: &ast::Expr) -> &ast::Expr {
    while let ast::Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}
