//! Whether a statement stays within the current database or schema.

use std::collections::BTreeSet;

use sqlparser::ast::{AccessExpr, Assignment, AssignmentTarget, Expr, ObjectName, OnInsert, Statement};
use sqlparser::tokenizer::{Location, Token};

use super::tokens::Tokens;
use pxtune_sql::{TreePart, walk};

impl Tokens {
    /// Why the statement may touch something elsewhere. Every dotted name counts, unless it is proved to be a column.
    pub fn reaches_outside(&self) -> Option<String> {
        let namespace = self.dialect.namespace();
        if let Some(name) =
            self.positions().find(|at| self.dialect.leads_outside(self, *at)).and_then(|at| self.name(at))
        {
            return Some(format!("{name} is not of this {namespace}"));
        }
        let mut periods = self.positions().filter(|at| *self.token(*at) == Token::Period).peekable();
        periods.peek()?;
        // In CREATE ... AS SELECT only the query has columns, and only the query is sure to parse.
        let query = self.find(&["SELECT"]).filter(|_| self.is(0, &["CREATE"]));
        let parsed = self.parse().or_else(|| self.parse_from(query?));
        let mut columns = Columns::default();
        walk(&parsed, |part| columns.meet(part));
        let is_column = |at: usize| {
            let is_two_parts = *self.token(at + 2) != Token::Period;
            let is_all_columns = *self.token(at + 1) == Token::Mul;
            at > 0
                && is_two_parts
                && !self.expects_table(at - 1)
                && (is_all_columns || columns.starts.contains(&self.code[at - 1].span.start))
        };
        let at = periods.find(|at| !is_column(*at))?;
        let name = format!("{}.{}", self.before(at), self.token(at + 1));
        Some(match parsed {
            Some(_) => format!("{name} names another {namespace}"),
            None => format!("pxtune cannot tell whether {name} names another {namespace}"),
        })
    }

    /// The parser takes the table in `SELECT INTO a.b` and `ONLY (a.b)` for a column.
    fn expects_table(&self, at: usize) -> bool {
        let keyword = (0..at).rfind(|before| *self.token(*before) != Token::LParen);
        keyword.is_some_and(|at| self.is(at, &["INTO", "TABLE", "TEMP", "TEMPORARY", "UNLOGGED", "ONLY", "JOIN"]))
    }
}

/// Where the qualified references to columns start.
#[derive(Default)]
struct Columns {
    starts: BTreeSet<Location>,
}

impl Columns {
    fn add(&mut self, name: &ObjectName) {
        self.starts.extend(name.0.first().and_then(|part| part.as_ident()).map(|ident| ident.span.start));
    }

    fn add_assigned(&mut self, assignments: &[Assignment]) {
        for assignment in assignments {
            match &assignment.target {
                AssignmentTarget::ColumnName(name) => self.add(name),
                AssignmentTarget::Tuple(names) => names.iter().for_each(|name| self.add(name)),
            }
        }
    }

    fn meet(&mut self, part: TreePart) {
        match part {
            TreePart::Expr(Expr::CompoundIdentifier(parts)) => {
                self.starts.extend(parts.first().map(|part| part.span.start))
            }
            TreePart::Expr(Expr::CompoundFieldAccess { root, access_chain }) if ends_in_subscript(access_chain) => {
                if let Expr::Identifier(table) = root.as_ref() {
                    self.starts.insert(table.span.start);
                }
            }
            TreePart::Statement(Statement::Update(update)) => self.add_assigned(&update.assignments),
            TreePart::Statement(Statement::Insert(insert)) => {
                if let Some(OnInsert::DuplicateKeyUpdate(assignments)) = &insert.on {
                    self.add_assigned(assignments);
                }
            }
            _ => {}
        }
    }
}

fn ends_in_subscript(chain: &[AccessExpr]) -> bool {
    matches!(chain.last(), Some(AccessExpr::Subscript(_)))
}
