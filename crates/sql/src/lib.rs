//! SQL text to statements: the dialect, hints, and splicing a hint into the user's own text. Also the types
//! and table definitions that the engine and the servers share.
//!
//! This crate is internal to pxtune: any release may change it.

mod classify;
pub mod hint;
mod lexer;
mod parser;
pub mod schema;
mod splice;
mod split;
pub mod statement;
pub mod types;
mod walk;

pub use classify::{Kind, classify};
pub use lexer::Quoting;
pub use parser::parse;
pub use splice::{Spliced, splice, table_hints};
pub use split::{Piece, is_unfinished, split};
pub use walk::{Part, reads_table, walk};

/// A place in a script, counted from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position {
    pub line: u64,
    pub column: u64,
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1 };
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    pub message: String,
    pub position: Position,
}

/// One statement's own text, without its delimiter, and where it starts in its script.
#[derive(Debug, Clone, PartialEq)]
pub struct Source {
    pub text: String,
    pub position: Position,
}

/// `; did you mean X?` for the known name that a mistyped one is closest to, or nothing.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let typed = typed.to_lowercase();
    let near = known.into_iter().filter(|name| name.len().abs_diff(typed.len()) <= 2);
    let closest = near.map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name)).min();
    let plausible = closest.filter(|(edits, _)| *edits <= (typed.len() / 3).clamp(1, 2));
    plausible.map(|(_, name)| format!("; did you mean {name}?")).unwrap_or_default()
}
