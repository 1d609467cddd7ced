//! Expressions as SQL, for plans and error messages.

use std::fmt;

use itertools::Itertools;

use super::{Comparator, Expr, ExprKind, Function};
use crate::batch::ColumnId;
use crate::types::exact::Rounding;
use crate::types::{SqlType, Value};

impl Function {
    /// The operator that stands between the arguments, if there is one.
    pub(super) fn operator(&self) -> Option<&'static str> {
        Some(match self {
            Self::And => "AND",
            Self::Or => "OR",
            Self::Compare(Comparator::Equal) => "=",
            Self::Compare(Comparator::NotEqual) => "<>",
            Self::Compare(Comparator::Less) => "<",
            Self::Compare(Comparator::LessOrEqual) => "<=",
            Self::Compare(Comparator::Greater) => ">",
            Self::Compare(Comparator::GreaterOrEqual) => ">=",
            Self::Compare(Comparator::NullSafeEqual) => "<=>",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::IntegerDivide => "DIV",
            Self::Modulo => "%",
            _ => return None,
        })
    }
}

impl Expr {
    /// The expression as SQL, with the columns called what `name` says.
    pub fn sql(&self, name: &dyn Fn(ColumnId) -> String) -> String {
        let (function, arguments) = match &self.kind {
            ExprKind::Column(id) => return name(*id),
            ExprKind::Literal(value) => return literal(value, self.ty),
            ExprKind::Call(function, arguments) => (function, arguments),
        };
        let parts: Vec<String> = arguments.iter().map(|argument| argument.sql(name)).collect();
        let call = |name: &str| format!("{name}({})", parts.join(", "));
        match function {
            Function::Not => format!("(NOT {})", parts[0]),
            Function::IsNull => format!("({} IS NULL)", parts[0]),
            Function::IsTrue => format!("({} IS TRUE)", parts[0]),
            Function::InList => format!("({} IN ({}))", parts[0], parts[1..].join(", ")),
            Function::InSet(set) => format!("({} IN ({} values))", parts[0], set.values().len()),
            Function::Like => format!("({} LIKE {})", parts[0], parts[1..].join(" ESCAPE ")),
            Function::Case => {
                let branches = parts.iter().tuples().map(|(when, then)| format!("WHEN {when} THEN {then}")).join(" ");
                format!("CASE {branches} ELSE {} END", parts[parts.len() - 1])
            }
            Function::Coalesce => call("COALESCE"),
            Function::Greatest => call("GREATEST"),
            Function::Least => call("LEAST"),
            Function::Round(Rounding::Nearest) => call("ROUND"),
            Function::Round(Rounding::TowardZero) => call("TRUNCATE"),
            Function::Round(Rounding::Floor) => format!("FLOOR({})", parts[0]),
            Function::Round(Rounding::Ceiling) => format!("CEIL({})", parts[0]),
            Function::AddInterval(unit) => format!("({} + INTERVAL {} {})", parts[0], parts[1], unit.name),
            Function::Cast | Function::Clip => format!("CAST({} AS {})", parts[0], self.ty),
            Function::Shown | Function::Hexadecimal | Function::Store(_) => parts[0].clone(),
            Function::Builtin(builtin) => call(builtin.name()),
            Function::Share => format!("({} WITH it = {})", parts[1], parts[0]),
            Function::Shared => "it".into(),
            Function::NextValue(sequence) => format!("{}.NEXTVAL", sequence.name),
            Function::Random => call("RAND"),
            Function::Variable(variable) => variable.name.clone(),
            Function::Assign(variable) => format!("({} := {})", variable.name, parts[0]),
            _ => format!("({})", parts.join(&format!(" {} ", function.operator().unwrap_or_default()))),
        }
    }
}

fn literal(value: &Value, ty: SqlType) -> String {
    match value.print(ty) {
        None => "NULL".into(),
        Some(text) if ty.is_numeric() => text,
        Some(text) => format!("'{}'", text.replace('\'', "''")),
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.sql(&|id| format!("#{}", id.0)))
    }
}
