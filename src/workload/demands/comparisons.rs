//! What one comparison in a statement says of a column.

use pxtune_engine::expr::bind::{self, Environment};
use pxtune_load::generate::demands::Condition;
use pxtune_sql::types::Value;
use sqlparser::ast::{BinaryOperator, DateTimeField, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, InTarget};

use super::scope::{Analysis, Column, last_part};

/// Functions that give back the constant that they are compared with, when it is their first argument.
const TRANSPARENT: [&str; 13] =
    ["coalesce", "ifnull", "nvl", "upper", "lower", "ltrim", "rtrim", "left", "date", "trunc", "abs", "max", "min"];
/// Of a long IN list, enough to find rows.
const MOST_LISTED: usize = 100;

#[derive(Clone, Copy)]
enum Comparator {
    Equals,
    Above,
    Below,
}

impl Analysis<'_> {
    pub(super) fn comparison(&mut self, expr: &Expr) {
        use Comparator::{Above, Below, Equals};
        match expr {
            Expr::BinaryOp { left, op, right } => {
                let (forward, backward) = match op {
                    BinaryOperator::Eq | BinaryOperator::Spaceship => (Equals, Equals),
                    BinaryOperator::Gt | BinaryOperator::GtEq => (Above, Below),
                    BinaryOperator::Lt | BinaryOperator::LtEq => (Below, Above),
                    _ => return,
                };
                self.compare(left, forward, right);
                self.compare(right, backward, left);
                if let Equals = forward {
                    self.equate(&self.columns(left), &self.columns(right));
                }
            }
            Expr::Between { expr, low, high, negated: false } => {
                self.compare(expr, Above, low);
                self.compare(expr, Below, high);
            }
            Expr::In { expr, target: InTarget::List(list), negated: false, .. } => {
                list.iter().take(MOST_LISTED).for_each(|item| self.compare(expr, Equals, item));
            }
            Expr::In { expr, target: InTarget::Subquery(_), negated, .. } => {
                self.has_anti_join |= negated;
                self.awaiting_subquery = self.columns(expr);
            }
            Expr::AnyOp { left, compare_op: BinaryOperator::Eq, right, .. } => match &**right {
                Expr::Array(array) => {
                    array.elem.iter().take(MOST_LISTED).for_each(|item| self.compare(left, Equals, item))
                }
                Expr::Subquery(_) => self.awaiting_subquery = self.columns(left),
                _ => {}
            },
            Expr::Like { expr, pattern, negated: false, .. } | Expr::ILike { expr, pattern, negated: false, .. } => {
                if let Some(text) = constant(pattern).as_ref().and_then(Value::as_text).and_then(matching) {
                    self.add(self.columns(expr), Condition::Equals(Value::Text(text.into())));
                }
            }
            Expr::Case { operand: Some(operand), conditions, .. } => {
                conditions.iter().for_each(|branch| self.compare(operand, Equals, &branch.condition));
            }
            Expr::Exists { negated, .. } => self.has_anti_join |= negated,
            Expr::IsNull(_) => self.has_null_test = true,
            _ => {}
        }
    }

    fn compare(&mut self, compared: &Expr, comparator: Comparator, other: &Expr) {
        if let (Expr::Tuple(left), Expr::Tuple(right)) = (compared, other) {
            return left.iter().zip(right).for_each(|(left, right)| self.compare(left, comparator, right));
        }
        let date = argument_of_year(compared);
        let columns = self.columns(date.unwrap_or(compared));
        let Some(value) = (!columns.is_empty()).then(|| constant(other)).flatten() else { return };
        let in_year = |day: &str| {
            let year = value.print(value.sql_type()).and_then(|year| year.parse::<i16>().ok());
            year.map_or(Value::Null, |year| Value::Text(format!("{year:04}-{day}").into()))
        };
        let conditions = match (comparator, date) {
            (Comparator::Equals, None) => vec![Condition::Equals(value.clone())],
            (Comparator::Above, None) => vec![Condition::Above(value.clone())],
            (Comparator::Below, None) => vec![Condition::Below(value.clone())],
            (Comparator::Equals, Some(_)) => {
                vec![Condition::Above(in_year("01-01")), Condition::Below(in_year("12-31"))]
            }
            // A range with one open end is filled for a week, which so reaches into the next year, or the one before.
            (Comparator::Above, Some(_)) => vec![Condition::Above(in_year("12-28"))],
            (Comparator::Below, Some(_)) => vec![Condition::Below(in_year("01-04"))],
        };
        conditions.into_iter().for_each(|condition| self.add(columns.clone(), condition));
    }

    fn add(&mut self, columns: Vec<Column>, condition: Condition) {
        self.conditions.extend(columns.into_iter().map(|column| (column, condition.clone())));
    }

    /// The stored columns whose values an expression passes on.
    pub(super) fn columns(&self, expr: &Expr) -> Vec<Column> {
        match expr {
            Expr::Identifier(name) => self.resolve(std::slice::from_ref(name)),
            Expr::CompoundIdentifier(parts) => self.resolve(parts),
            Expr::Nested(expr) | Expr::OuterJoin(expr) | Expr::Cast { expr, .. } | Expr::Collate { expr, .. } => {
                self.columns(expr)
            }
            Expr::Trim { expr, .. } | Expr::Substring { expr, .. } => self.columns(expr),
            _ => first_argument(expr, &TRANSPARENT).map(|argument| self.columns(argument)).unwrap_or_default(),
        }
    }
}

/// If `expr` calls one of the functions.
fn first_argument<'e>(expr: &'e Expr, functions: &[&str]) -> Option<&'e Expr> {
    let Expr::Function(call) = expr else { return None };
    let FunctionArguments::List(arguments) = &call.args else { return None };
    let FunctionArg::Unnamed(FunctionArgExpr::Expr(first)) = arguments.args.first()? else { return None };
    functions.contains(&last_part(&call.name)?.as_str()).then_some(first)
}

fn argument_of_year(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::Extract { field: DateTimeField::Year, expr, .. } => Some(expr),
        _ => first_argument(expr, &["year"]),
    }
}

/// The value of an expression that reads no column. Where the built-in engine lacks a server's type or its way of
/// writing an interval, the value is taken without it.
fn constant(expr: &Expr) -> Option<Value> {
    let environment = Environment { now: chrono::Utc::now().timestamp_micros(), ..Environment::default() };
    let value = || bind::constant(expr, &environment).ok();
    // RAND() gives two values.
    value().filter(|first| value().as_ref() == Some(first)).or_else(|| match expr {
        Expr::Cast { expr, .. } | Expr::Nested(expr) => constant(expr),
        Expr::BinaryOp { left, right, .. } if matches!(**right, Expr::Interval(_)) => constant(left),
        _ => None,
    })
}

/// The shortest text that a LIKE pattern matches, unless that is empty.
fn matching(pattern: &str) -> Option<String> {
    let (mut text, mut characters) = (String::new(), pattern.chars());
    while let Some(character) = characters.next() {
        text.extend(match character {
            '%' => None,
            '\\' => characters.next(),
            other => Some(other),
        });
    }
    (!text.is_empty()).then_some(text)
}
