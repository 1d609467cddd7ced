//! SQL text to statements: the dialect, hints, and splicing a hint into the user's own text. Also the types
//! and table definitions that the engine and the servers share.
//!
//! This crate is internal to pxtune: any release may change it.

mod classify;
mod client_line;
mod copy;
pub mod hint;
mod lexer;
pub mod parameters;
mod parser;
pub mod recorded;
pub mod schema;
mod splice;
mod split;
pub mod statement;
pub mod step;
pub mod types;
mod walk;

pub use classify::{Kind, classify};
pub use client_line::is_client_line;
pub use copy::Copied;
pub use lexer::Quoting;
pub use parser::parse;
pub use splice::{Spliced, splice, table_hints};
pub use split::{Piece, is_unfinished, split};
pub use walk::{Tree, TreePart, reads_table, walk};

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

/// Whether `typed` is plausibly a slip for `known`: at most one edit in three letters, and three in all. Case is free.
pub fn is_near_miss(typed: &str, known: &str) -> bool {
    let allowed = (known.len() / 3).clamp(1, 3);
    typed.len().abs_diff(known.len()) <= allowed && edits(typed, known) <= allowed
}

fn edits(typed: &str, known: &str) -> usize {
    strsim::osa_distance(&typed.to_lowercase(), &known.to_lowercase())
}

/// `; did you mean X?` for the known name that a mistyped one is closest to, or nothing.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let near = known.into_iter().filter(|name| is_near_miss(typed, name));
    let closest = near.min_by_key(|name| (edits(typed, name), *name));
    closest.map(|name| format!("; did you mean {name}?")).unwrap_or_default()
}
