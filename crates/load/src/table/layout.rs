//! Recognises a table's separator and header from its first rows.

use std::cmp::Reverse;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::blocks::Block;
use super::rows::{Escaping, Format, Row, Rows, is_null};

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
const SAMPLE_ROWS: usize = 200;
const MOST_TITLE_ROWS: usize = 30;

pub struct Layout {
    pub format: Format,
    pub header: Option<Row>,
    pub width: usize,
    /// The bytes of text above the first row.
    pub body_start: usize,
}

/// The file's first rows as one separator would cut them.
struct Candidate {
    separator: u8,
    rows: Vec<Row>,
    /// The commonest number of cells in a row.
    width: usize,
    named: Option<NamedRow>,
}

/// A row that names columns.
#[derive(Clone, Copy)]
struct NamedRow {
    row: usize,
    names: usize,
}

/// `text` is the beginning of the file.
pub fn recognise(name: &str, text: &str, escaping: Escaping, is_column: &dyn Fn(&str) -> bool) -> Result<Layout> {
    let first_line = text.split(['\r', '\n']).next().unwrap_or_default();
    let declared = match first_line.trim_matches(['"', ' ']).to_ascii_lowercase().as_bytes() {
        [b's', b'e', b'p', b'=', separator] => Some(*separator),
        _ => None,
    };
    let start = if declared.is_some() { first_line.len() } else { 0 };
    let candidate = |separator| {
        let sample = Block { text: text[start..].into(), line: 1 };
        Candidate::new(separator, Rows::new(name, sample, Format { separator, escaping }), is_column)
    };
    let mut chosen = match declared {
        Some(separator) => candidate(separator),
        None => choose(name, SEPARATORS.map(candidate).into())?,
    };

    let at = chosen.named.map(|named| named.row).or_else(|| chosen.unknown_header());
    let header = at.map(|at| chosen.rows.swap_remove(at));
    let body_start = start + header.as_ref().map_or(0, |header| header.end);
    let width = header.as_ref().map_or(chosen.width, Row::used_width);
    Ok(Layout { format: Format { separator: chosen.separator, escaping }, header, width, body_start })
}

/// The separator that reveals the most known column names, or else cuts the most rows alike.
fn choose(name: &str, candidates: Vec<Candidate>) -> Result<Candidate> {
    let mut best = candidates
        .into_iter()
        .max_set_by_key(|candidate| (candidate.named.map(|named| named.names), candidate.regularity()));
    if best.len() > 1 && best[0].separator == b',' && best[0].regularity() > 0 && best[0].splits_only_numbers() {
        best.remove(0);
    }
    if let [one, other, ..] = best.as_slice()
        && one.regularity() > 0
    {
        let (one, other) = (char::from(one.separator), char::from(other.separator));
        bail!(
            "{name}: either {one:?} or {other:?} may separate the columns; say which in a first line such as sep={other}"
        );
    }
    Ok(best.swap_remove(0))
}

fn looks_like_value(cell: &str) -> bool {
    cell.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first))
}

/// How many known columns a row names, or 0 if it cannot be the header.
fn names_in(rows: &[Row], at: usize, is_column: &dyn Fn(&str) -> bool) -> usize {
    let (row, filled) = (&rows[at], rows[at].filled());
    let is_title = filled == 1 && rows.get(at + 1).is_some_and(|next| next.filled() > row.width());
    if is_title {
        return 0;
    }
    let names = row.cells().filter(|cell| is_column(cell)).count();
    let is_mostly_names = names * 2 > filled;
    // A value may spell a column's name by chance, so a few names count only in a row that could be nothing else.
    let is_under_titles = rows[..at].iter().all(|above| above.filled() < filled);
    let is_no_data = is_under_titles && !row.cells().any(looks_like_value);
    if is_mostly_names || is_no_data { names } else { 0 }
}

impl Candidate {
    fn new(separator: u8, rows: Rows, is_column: &dyn Fn(&str) -> bool) -> Self {
        let rows: Vec<Row> = rows.take(SAMPLE_ROWS).map_while(Result::ok).collect();
        let widths = rows.iter().map(Row::width).counts();
        let width = widths.into_iter().max_by_key(|&(width, rows)| (rows, width)).map_or(0, |(width, _)| width);
        let headers =
            (0..rows.len().min(MOST_TITLE_ROWS)).map(|row| NamedRow { row, names: names_in(&rows, row, is_column) });
        // Of rows that name equally many, the first.
        let named = headers.filter(|named| named.names > 0).min_by_key(|named| Reverse(named.names));
        Self { separator, rows, width, named }
    }

    fn regularity(&self) -> usize {
        self.rows.iter().filter(|row| self.width > 1 && row.width() == self.width).count()
    }

    /// Whether every cut falls between two digits, as cuts at decimal commas do.
    fn splits_only_numbers(&self) -> bool {
        let digit = |c: char| c.is_ascii_digit();
        let mut cuts = self.rows.iter().flat_map(|row| row.cells().tuple_windows());
        cuts.all(|(left, right)| left.ends_with(digit) && right.starts_with(digit))
    }

    /// A row of words above a column of numbers or dates, with only titles before it.
    fn unknown_header(&self) -> Option<usize> {
        let at = self.rows.iter().take(MOST_TITLE_ROWS).position(|row| row.filled() > 1 || self.width == 1)?;
        let (row, below) = (&self.rows[at], &self.rows[at + 1..]);
        let heads_values = |column: usize| {
            let cells = below.iter().map(|row| row.cell(column)).filter(|cell| !is_null(cell));
            !is_null(row.cell(column)) && cells.map(looks_like_value).all_equal_value() == Ok(true)
        };
        (!row.cells().any(looks_like_value) && (0..row.width()).any(heads_values)).then_some(at)
    }
}
