//! LIKE.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray};
use arrow_buffer::BooleanBuffer;
use itertools::Itertools;
use memchr::memmem::Finder;

use super::{extent, text_at};
use crate::error::{Error, Result};

/// `arguments` are the texts, the patterns and any escape character.
pub fn like(arguments: &[ArrayRef]) -> Result<ArrayRef> {
    let (texts, patterns) = (arguments[0].as_string_view(), arguments[1].as_string_view());
    let escape = match arguments.get(2) {
        Some(escape) if escape.len() > 1 => return Err(Error::data("ESCAPE needs a constant")),
        Some(escape) if escape.is_valid(0) => escape.as_string_view().value(0),
        _ => "\\",
    };
    let escape = escape.chars().at_most_one().map_err(|_| Error::data("ESCAPE needs a single character"))?;
    let (rows, valid) = extent(&arguments[..2]);
    let bits = if patterns.len() == 1 {
        let pattern = Pattern::new(patterns.value(0), escape);
        BooleanBuffer::collect_bool(rows, |row| pattern.matches(texts.value(row)))
    } else {
        BooleanBuffer::collect_bool(rows, |row| Pattern::new(patterns.value(row), escape).matches(text_at(texts, row)))
    };
    Ok(Arc::new(BooleanArray::new(bits, valid)))
}

/// The pieces between a pattern's `%` signs.
struct Pattern(Vec<PatternPiece>);

struct PatternPiece {
    /// The literal runs between its `_` signs.
    runs: Vec<String>,
    first_run: Finder<'static>,
}

impl Pattern {
    fn new(pattern: &str, escape: Option<char>) -> Self {
        let (mut pieces, mut runs, mut run) = (Vec::new(), Vec::new(), String::new());
        let mut chars = pattern.chars();
        while let Some(c) = chars.next() {
            match c {
                _ if Some(c) == escape => run.push(chars.next().unwrap_or(c)),
                '_' | '%' => {
                    runs.push(std::mem::take(&mut run));
                    if c == '%' {
                        pieces.push(PatternPiece::new(std::mem::take(&mut runs)));
                    }
                }
                _ => run.push(c),
            }
        }
        runs.push(run);
        pieces.push(PatternPiece::new(runs));
        Self(pieces)
    }

    /// Taking the first place where each piece fits never spoils a match, so there is no backtracking.
    fn matches(&self, text: &str) -> bool {
        let rest = self.0[0].strip_start(text);
        match &self.0[1..] {
            [] => rest.is_some_and(str::is_empty),
            [middle @ .., last] => (rest.and_then(|rest| last.strip_end(rest)))
                .and_then(|rest| middle.iter().try_fold(rest, |rest, piece| piece.skip_past(rest)))
                .is_some(),
        }
    }
}

impl PatternPiece {
    fn new(runs: Vec<String>) -> Self {
        Self { first_run: Finder::new(&runs[0]).into_owned(), runs }
    }

    fn strip_start<'a>(&self, text: &'a str) -> Option<&'a str> {
        self.runs[1..]
            .iter()
            .try_fold(after(text, &self.runs[0])?, |rest, run| after(rest.strip_prefix(|_: char| true)?, run))
    }

    fn strip_end<'a>(&self, text: &'a str) -> Option<&'a str> {
        let (last, runs) = self.runs.split_last()?;
        runs.iter().rev().try_fold(before(text, last)?, |rest, run| before(rest.strip_suffix(|_: char| true)?, run))
    }

    fn skip_past<'a>(&self, text: &'a str) -> Option<&'a str> {
        let mut from = 0;
        loop {
            let start = from + self.first_run.find(text.as_bytes().get(from..)?)?;
            if let Some(rest) = text.get(start..).and_then(|text| self.strip_start(text)) {
                return Some(rest);
            }
            from = start + 1;
        }
    }
}

/// An empty run, as beside a leading `%`, is not compared: `memcmp` is very slow on an empty string's dangling pointer.
fn after<'a>(text: &'a str, run: &str) -> Option<&'a str> {
    if run.is_empty() { Some(text) } else { text.strip_prefix(run) }
}

fn before<'a>(text: &'a str, run: &str) -> Option<&'a str> {
    if run.is_empty() { Some(text) } else { text.strip_suffix(run) }
}
