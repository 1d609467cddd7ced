//! Regular expressions.

use std::cell::RefCell;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BooleanArray, StringViewArray};
use regex::Regex;

use super::super::kernels::{each_row, text_at};
use super::{Kernel, LibraryFunction, MAX_TEXT_BYTES, check_batch_size, define};
use crate::error::{Error, Result};
use crate::types::SqlType::{Bool, Text};

pub const FUNCTIONS: &[LibraryFunction] = &[
    define("REGEXP_LIKE", &[Text, Text], Kernel::Batch(Bool, is_match)),
    define("REGEXP_SUBSTR", &[Text, Text], Kernel::Batch(Text, first_match)),
    define("REGEXP_REPLACE", &[Text, Text, Text], Kernel::Batch(Text, replace)),
];

const CACHED_PATTERNS: usize = 16;

thread_local! {
    /// Compiling costs more than matching a batch, and threads that share one `Regex` contend for its scratch space.
    static COMPILED: RefCell<Vec<Regex>> = const { RefCell::new(Vec::new()) };
}

/// Calls `apply` with each row's compiled pattern, text and number.
fn each_match<'a, T>(
    arguments: &'a [ArrayRef],
    mut apply: impl FnMut(&Regex, &'a str, usize) -> Result<Option<T>>,
) -> Result<Vec<Option<T>>> {
    let (texts, patterns) = (arguments[0].as_string_view(), arguments[1].as_string_view());
    COMPILED.with_borrow_mut(|compiled| {
        each_row(arguments, |row| {
            let pattern = text_at(patterns, row);
            let cached = compiled.iter().position(|regex| regex.as_str() == pattern);
            if cached.is_none() {
                let invalid = |error| Error::data(format!("'{pattern}' is not a usable regular expression: {error}"));
                compiled.insert(0, Regex::new(pattern).map_err(invalid)?);
                compiled.truncate(CACHED_PATTERNS);
            }
            apply(&compiled[cached.unwrap_or(0)], text_at(texts, row), row)
        })
    })
}

fn is_match(arguments: &[ArrayRef]) -> Result<ArrayRef> {
    Ok(Arc::new(BooleanArray::from(each_match(arguments, |regex, text, _| Ok(Some(regex.is_match(text))))?)))
}

fn first_match(arguments: &[ArrayRef]) -> Result<ArrayRef> {
    let found = each_match(arguments, |regex, text, _| Ok(regex.find(text).map(|found| found.as_str())))?;
    Ok(Arc::new(StringViewArray::from(found)))
}

fn replace(arguments: &[ArrayRef]) -> Result<ArrayRef> {
    let (replacements, mut bytes) = (arguments[2].as_string_view(), 0);
    let replaced = each_match(arguments, |regex, text, row| {
        let (mut out, mut copied) = (String::new(), 0);
        for groups in regex.captures_iter(text) {
            let found = groups.get_match();
            out.push_str(&text[copied..found.start()]);
            copied = found.end();
            expand(text_at(replacements, row), &groups, &mut out);
            if out.len() > MAX_TEXT_BYTES {
                return Ok(None);
            }
        }
        out.push_str(&text[copied..]);
        bytes += out.len();
        check_batch_size("REGEXP_REPLACE", bytes).map(|()| Some(out))
    })?;
    Ok(Arc::new(StringViewArray::from(replaced)))
}

/// As in MySQL, `$1` is a group even when a letter follows it, and a backslash quotes the next character.
fn expand(replacement: &str, groups: &regex::Captures, out: &mut String) {
    let mut chars = replacement.chars().peekable();
    while let Some(c) = chars.next().filter(|_| out.len() <= MAX_TEXT_BYTES) {
        match chars.next_if(|next| c == '\\' || (c == '$' && next.is_ascii_digit())) {
            Some(digit) if c == '$' => {
                out.extend(groups.get(usize::from(digit as u8 - b'0')).map(|group| group.as_str()))
            }
            quoted => out.push(quoted.unwrap_or(c)),
        }
    }
}
