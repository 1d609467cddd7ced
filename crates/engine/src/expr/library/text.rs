//! String functions. Positions and lengths count characters, from 1.

use std::fmt::Write;

use itertools::Itertools;

use super::{CallRow, Kernel, LibraryFunction, MAX_TEXT_BYTES, define};
use crate::types::SqlType::{Int, Text};

pub const FUNCTIONS: &[LibraryFunction] = &[
    define("LENGTH OCTET_LENGTH LENGTHB", &[Text], Kernel::Int(|row| Some(row.text(0).len() as i64))),
    define("BIT_LENGTH", &[Text], Kernel::Int(|row| Some(row.text(0).len() as i64 * 8))),
    define("CHAR_LENGTH CHARACTER_LENGTH", &[Text], Kernel::Int(|row| Some(length(row.text(0))))),
    define("ASCII", &[Text], Kernel::Int(|row| Some(row.text(0).bytes().next().unwrap_or(0).into()))),
    define("STRCMP", &[Text, Text], Kernel::Int(|row| Some(row.text(0).cmp(row.text(1)) as i64))),
    define("LOCATE", &[Text, Text, Int], Kernel::Int(|row| locate(row.text(1), row.text(0), row.int_or(2, 1), 1)))
        .requiring(2),
    define("INSTR", &[Text, Text, Int, Int], Kernel::Int(instr)).requiring(2),
    define("FIND_IN_SET", &[Text, Text], Kernel::Int(find_in_set)),
    define("SUBSTR SUBSTRING MID", &[Text, Int, Int], Kernel::Slice(substring)).requiring(2),
    define("LEFT", &[Text, Int], Kernel::Slice(|row| Some(split(row.text(0), row.int(1)).0))),
    define(
        "RIGHT",
        &[Text, Int],
        Kernel::Slice(|row| Some(split(row.text(0), length(row.text(0)) - row.int(1).max(0)).1)),
    ),
    define("SUBSTRING_INDEX", &[Text, Text, Int], Kernel::Slice(substring_index)),
    // Oracle's second argument is a set of characters, whereas TRIM removes a whole string.
    define(
        "LTRIM",
        &[Text, Text],
        Kernel::Slice(|row| Some(row.text(0).trim_start_matches(|c| row.text_or(1, " ").contains(c)))),
    )
    .requiring(1),
    define(
        "RTRIM",
        &[Text, Text],
        Kernel::Slice(|row| Some(row.text(0).trim_end_matches(|c| row.text_or(1, " ").contains(c)))),
    )
    .requiring(1),
    define("$TRIM_LEADING", &[Text, Text], Kernel::Slice(|row| Some(row.text(0).trim_start_matches(row.text(1))))),
    define("$TRIM_TRAILING", &[Text, Text], Kernel::Slice(|row| Some(row.text(0).trim_end_matches(row.text(1))))),
    define(
        "$TRIM",
        &[Text, Text],
        Kernel::Slice(|row| Some(row.text(0).trim_start_matches(row.text(1)).trim_end_matches(row.text(1)))),
    ),
    define(
        "UPPER UCASE",
        &[Text],
        Kernel::Text(|row, out| recase(row.text(0), out, str::make_ascii_uppercase, char::to_uppercase)),
    ),
    define(
        "LOWER LCASE",
        &[Text],
        Kernel::Text(|row, out| recase(row.text(0), out, str::make_ascii_lowercase, char::to_lowercase)),
    ),
    define("INITCAP", &[Text], Kernel::Text(initcap)),
    define("CONCAT", &[Text], Kernel::Text(|row, out| (0..row.count()).try_for_each(|at| push(out, row.text(at)))))
        .repeating(),
    define("CONCAT_WS", &[Text, Text], Kernel::Text(concat_ws)).repeating().taking_nulls(),
    define("ELT", &[Int, Text], Kernel::Text(|row, out| push(out, row.nullable_text(row.int(0).try_into().ok()?)?)))
        .repeating()
        .taking_nulls(),
    define("REPLACE", &[Text, Text, Text], Kernel::Text(replace)).requiring(2),
    define("TRANSLATE", &[Text, Text, Text], Kernel::Text(translate)),
    define("INSERT", &[Text, Int, Int, Text], Kernel::Text(insert)),
    define(
        "REVERSE",
        &[Text],
        Kernel::Text(|row, out| row.text(0).chars().rev().try_for_each(|c| out.write_char(c)).ok()),
    ),
    define("REPEAT", &[Text, Int], Kernel::Text(|row, out| repeat(row.text(0), row.int(1), out))),
    define("SPACE", &[Int], Kernel::Text(|row, out| repeat(" ", row.int(0), out))),
    define("LPAD", &[Text, Int, Text], Kernel::Text(|row, out| pad(row, true, out))).requiring(2),
    define("RPAD", &[Text, Int, Text], Kernel::Text(|row, out| pad(row, false, out))).requiring(2),
    define("CHR", &[Int], Kernel::Text(|row, out| out.write_char(char::from_u32(row.int(0).try_into().ok()?)?).ok())),
    define(
        "HEX",
        &[Text],
        Kernel::Text(|row, out| row.text(0).bytes().try_for_each(|byte| write!(out, "{byte:02X}")).ok()),
    ),
];

fn push(out: &mut String, text: &str) -> Option<()> {
    (out.len() + text.len() <= MAX_TEXT_BYTES).then(|| out.push_str(text))
}

fn length(text: &str) -> i64 {
    text.chars().count() as i64
}

/// Cuts after `chars` characters, or at the nearer end.
fn split(text: &str, chars: i64) -> (&str, &str) {
    let chars = usize::try_from(chars).unwrap_or(0).min(text.len());
    let is_ascii = text.as_bytes()[..chars].is_ascii();
    text.split_at(if is_ascii { chars } else { text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at) })
}

fn substring<'a>(row: CallRow<'a>) -> Option<&'a str> {
    let (text, start) = (row.text(0), row.int(1));
    let skipped = if start < 0 { length(text) + start } else { start - 1 };
    Some(if skipped < 0 { "" } else { split(split(text, skipped).1, row.int_or(2, i64::MAX)).0 })
}

fn substring_index<'a>(row: CallRow<'a>) -> Option<&'a str> {
    let (text, separator, count) = (row.text(0), row.text(1), row.int(2));
    let nth = count.unsigned_abs().saturating_sub(1) as usize;
    Some(match count {
        _ if count == 0 || separator.is_empty() => "",
        1.. => text.match_indices(separator).nth(nth).map_or(text, |(at, _)| &text[..at]),
        _ => text.rmatch_indices(separator).nth(nth).map_or(text, |(at, _)| &text[at + separator.len()..]),
    })
}

/// Where `sought` occurs for the `occurrence`th time from `start` on; 0 if it does not.
fn locate(text: &str, sought: &str, start: i64, occurrence: i64) -> Option<i64> {
    if start < 1 || (start > 1 && start > length(text) + 1) {
        return Some(0);
    }
    let mut from = split(text, start - 1).0.len();
    for remaining in (0..occurrence).rev() {
        let Some(found) = text.get(from..).and_then(|rest| rest.find(sought)) else { return Some(0) };
        if remaining == 0 {
            return Some(length(&text[..from + found]) + 1);
        }
        from += found + sought.chars().next().map_or(1, char::len_utf8);
    }
    None
}

/// With Oracle's start and occurrence. A negative start searches backwards from that far before the end.
fn instr(row: CallRow) -> Option<i64> {
    let (text, sought, start, occurrence) = (row.text(0), row.text(1), row.int_or(2, 1), row.int_or(3, 1));
    if start >= 0 {
        return locate(text, sought, start, occurrence);
    }
    let starts = text.char_indices().rev().skip(start.unsigned_abs() as usize - 1).map(|(at, _)| at);
    let found =
        starts.filter(|at| text[*at..].starts_with(sought)).nth(usize::try_from(occurrence).ok()?.checked_sub(1)?);
    Some(found.map_or(0, |at| length(&text[..at]) + 1))
}

fn find_in_set(row: CallRow) -> Option<i64> {
    let found = row.text(1).split(',').position(|member| member == row.text(0)).filter(|_| !row.text(1).is_empty());
    Some(found.map_or(0, |at| at as i64 + 1))
}

/// As in MySQL, a letter whose other case is several letters stays as it is.
fn recase<C: Iterator<Item = char>>(
    text: &str,
    out: &mut String,
    ascii: fn(&mut str),
    other: fn(char) -> C,
) -> Option<()> {
    if text.is_ascii() {
        out.push_str(text);
        ascii(out);
    } else {
        out.extend(text.chars().map(|c| other(c).exactly_one().unwrap_or(c)));
    }
    Some(())
}

fn initcap(row: CallRow, out: &mut String) -> Option<()> {
    let mut in_word = false;
    for c in row.text(0).chars() {
        if in_word {
            out.extend(c.to_lowercase())
        } else {
            out.extend(c.to_uppercase())
        }
        in_word = c.is_alphanumeric();
    }
    Some(())
}

fn concat_ws(row: CallRow, out: &mut String) -> Option<()> {
    let parts = (1..row.count()).filter_map(|at| row.nullable_text(at));
    Itertools::intersperse(parts, row.text(0)).try_for_each(|part| push(out, part))
}

fn replace(row: CallRow, out: &mut String) -> Option<()> {
    if row.text(1).is_empty() {
        return push(out, row.text(0));
    }
    Itertools::intersperse(row.text(0).split(row.text(1)), row.text(2)).try_for_each(|part| push(out, part))
}

fn translate(row: CallRow, out: &mut String) -> Option<()> {
    let translated =
        |c| row.text(1).chars().position(|from| from == c).map_or(Some(c), |at| row.text(2).chars().nth(at));
    out.extend(row.text(0).chars().filter_map(translated));
    Some(())
}

fn insert(row: CallRow, out: &mut String) -> Option<()> {
    let (text, start, removed) = (row.text(0), row.int(1), row.int(2));
    if !(1..=length(text)).contains(&start) {
        return push(out, text);
    }
    let (before, rest) = split(text, start - 1);
    let after = if removed < 0 { "" } else { split(rest, removed).1 };
    [before, row.text(3), after].into_iter().try_for_each(|part| push(out, part))
}

fn repeat(text: &str, times: i64, out: &mut String) -> Option<()> {
    let times = usize::try_from(times).unwrap_or(0);
    (text.len().checked_mul(times)? <= MAX_TEXT_BYTES).then(|| out.push_str(&text.repeat(times)))
}

fn pad(row: CallRow, in_front: bool, out: &mut String) -> Option<()> {
    let width = Some(row.int(1)).filter(|width| (0..=MAX_TEXT_BYTES as i64).contains(width))?;
    let (kept, filler) = (split(row.text(0), width).0, row.text_or(2, " "));
    let missing = (width - length(kept)) as usize;
    out.push_str(if in_front { "" } else { kept });
    out.extend(filler.chars().cycle().take(missing));
    out.push_str(if in_front { kept } else { "" });
    (missing == 0 || !filler.is_empty()).then_some(())
}
