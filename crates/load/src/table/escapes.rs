//! The text format of PostgreSQL's COPY and MySQL's INTO OUTFILE, in which backslashes escape and quotes do not.

use anyhow::{Result, bail};

use super::blocks::{Blocks, Text, line_ends};
use super::rows::{Escaping, Format, NULL_MARK, is_line_end};

/// What a character means after a backslash, if either program writes it so.
fn unescaped(character: char) -> Option<char> {
    Some(match character {
        't' | '\t' => '\t',
        'n' | '\n' => '\n',
        'r' => '\r',
        'b' => '\u{8}',
        'f' => '\u{c}',
        'v' => '\u{b}',
        '0' => '\0',
        '\\' => '\\',
        _ => return None,
    })
}

/// Where the last line end that is not escaped begins.
pub fn whole_rows(text: &str) -> usize {
    let is_escaped = |at: usize| (at - text[..at].trim_end_matches('\\').len()) % 2 == 1;
    let end = text.rmatch_indices(is_line_end).map(|(at, _)| at).find(|at| !is_escaped(*at)).unwrap_or(0);
    text[..end].strip_suffix('\r').map_or(end, str::len)
}

/// Reads the row that `text` begins with, and returns it as written. Every cell but `\N` is `literal`.
pub fn read_row<'t>(text: &'t str, separator: u8, cells: &mut csv::StringRecord, literal: &mut Vec<usize>) -> &'t str {
    cells.clear();
    let (mut cell, mut cell_start, mut characters) = (String::new(), 0, text.char_indices());
    loop {
        let (at, character) = characters.next().unwrap_or((text.len(), '\n'));
        if character == '\\' {
            cell.push(characters.next().map_or('\\', |(_, next)| unescaped(next).unwrap_or(next)));
        } else if character == char::from(separator) || is_line_end(character) {
            let is_null = &text[cell_start..at] == NULL_MARK;
            literal.extend((!is_null).then_some(cells.len()));
            cells.push_field(if is_null { NULL_MARK } else { &cell });
            if is_line_end(character) {
                return &text[..at];
            }
            cell.clear();
            cell_start = at + 1;
        } else {
            cell.push(character);
        }
    }
}

/// Whether every backslash in a cell begins an escape. One at its end escapes the tab or line end that follows.
fn has_only_escapes(cell: &str) -> bool {
    let mut characters = cell.chars();
    while characters.any(|character| character == '\\') {
        if characters.next().is_some_and(|next| unescaped(next).is_none()) {
            return false;
        }
    }
    true
}

/// What the cells of a tab-separated file show. `\N` is the sign of this format, and `C:\Users` proves the other.
pub fn recognise(text: &Text, body_start: usize) -> Result<Escaping> {
    let (mut has_null_mark, mut has_quoted, mut has_loose_quote, mut escape_line) = (false, false, false, None);
    for block in Blocks::new(text.clone(), Format { separator: b'\t', escaping: Escaping::Backslashes }, body_start) {
        let block = block?;
        if memchr::memchr2(b'\\', b'"', block.text.as_bytes()).is_none() {
            continue;
        }
        let mut end = 0;
        for cell in block.text.split(['\t', '\r', '\n']) {
            end += cell.len() + 1;
            let inside = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
            if cell == NULL_MARK {
                has_null_mark = true;
            } else if !has_only_escapes(cell) {
                return Ok(Escaping::Quotes);
            } else if inside.is_some_and(|inside| inside.split("\"\"").all(|part| !part.contains('"'))) {
                has_quoted = true;
            } else {
                has_loose_quote |= cell.starts_with('"');
                if cell.contains('\\') {
                    escape_line.get_or_insert_with(|| block.line + line_ends(&block.text.as_bytes()[..end - 1]));
                }
            }
        }
    }
    Ok(match escape_line {
        Some(line) if !has_null_mark => bail!(
            "{}:{line}: a backslash here may begin an escape, as in \\t, or be part of the text; \
             end the load line with `escapes backslash` or `escapes none`",
            text.name
        ),
        Some(_) => Escaping::Backslashes,
        None if has_null_mark && (has_loose_quote || !has_quoted) => Escaping::Backslashes,
        None => Escaping::Quotes,
    })
}
