//! NEXTVAL and CURRVAL.

use std::sync::Arc;

use sqlparser::ast;

use super::{Binder, last_part, scope};
use crate::error::{Error, Result};
use crate::expr::{Expr, Function};
use crate::plan::logical::terms;

/// The sequence's name in lower case, and whether its next value is asked for: from `s.NEXTVAL` or `NEXTVAL('s')`.
fn reference(expr: &ast::Expr) -> Option<(String, bool)> {
    let (sequence, asked) = match expr {
        ast::Expr::Nested(inner) => return reference(inner),
        ast::Expr::CompoundIdentifier(parts) => {
            let [.., sequence, asked] = &parts[..] else { return None };
            (sequence.value.clone(), asked.clone())
        }
        ast::Expr::Function(call) => {
            let asked = last_part(&call.name).ok().filter(|name| name.value.to_lowercase().ends_with("val"))?;
            let [argument] = scope::arguments(call).ok()?[..] else { return None };
            let argument = if let ast::Expr::Cast { expr, .. } = argument { expr } else { argument };
            (argument.to_string().rsplit('.').next()?.trim_matches(['\'', '"', '`']).to_owned(), asked)
        }
        _ => return None,
    };
    let is_next = asked.value.eq_ignore_ascii_case("nextval");
    (is_next || asked.value.eq_ignore_ascii_case("currval")).then(|| (sequence.to_lowercase(), is_next))
}

pub fn names_sequence(expr: &ast::Expr) -> bool {
    reference(expr).is_some()
}

impl Binder<'_> {
    /// `None` unless the expression reads a sequence.
    pub(super) fn sequence_value(&mut self, expr: &ast::Expr) -> Result<Option<Expr>> {
        let Some((name, is_next)) = reference(expr) else { return Ok(None) };
        let Some(sequence) = self.catalog.sequences.get(&name) else {
            let is_table = self.frames.iter().any(|frame| frame.names.source(&name).is_some());
            return if is_table { Ok(None) } else { Err(Error::invalid(format!("sequence '{name}' does not exist"))) };
        };
        // A server draws one value for a row, however often the row names it.
        let uses = &mut self.frame().sequences;
        if uses.iter().any(|(earlier, was_next)| *earlier == name && (is_next || *was_next)) {
            return Err(Error::unsupported(format!(
                "naming the sequence '{name}' again in a row that has its NEXTVAL"
            )));
        }
        uses.push((name, is_next));
        if is_next {
            Expr::call(Function::NextValue(Arc::clone(sequence)), Vec::new()).map(Some)
        } else {
            Ok(Some(terms::integer(sequence.current()?)))
        }
    }
}
