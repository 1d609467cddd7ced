//! Cuts text into rows and cells.

use std::io::Cursor;

use anyhow::{Result, anyhow, ensure};

use super::blocks::{Block, line_ends};
use super::escapes;

/// How dumps write NULL. It is NULL even in a column that allows none, where it is an error.
pub(super) const NULL_MARK: &str = "\\N";
/// What stands for NULL in any column that allows it.
const NULL_WORDS: [&str; 3] = ["", "NULL", "null"];
/// These too stand for a missing number or date. In text they are as likely to be values.
const NO_FIGURE: [&str; 8] = ["(null)", "<null>", "na", "n/a", "#n/a", "nan", "none", "-"];

/// Whether a cell is one of the usual spellings of a missing number or date.
pub fn is_null(cell: &str) -> bool {
    [NULL_MARK].iter().chain(&NULL_WORDS).chain(&NO_FIGURE).any(|spelling| cell.eq_ignore_ascii_case(spelling))
}

/// Whether a cell spells NULL in a column of text.
pub(crate) fn is_null_text(cell: &str, nullable: bool) -> bool {
    cell == NULL_MARK || (nullable && NULL_WORDS.contains(&cell))
}

/// How a value holds a separator or a line end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Escaping {
    /// `"a, ""b"""`, as in CSV.
    Quotes,
    /// `a\tb`, as in PostgreSQL's COPY and MySQL's INTO OUTFILE. A quote is text like any other.
    Backslashes,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Format {
    pub separator: u8,
    pub escaping: Escaping,
}

pub(super) fn is_line_end(character: char) -> bool {
    matches!(character, '\r' | '\n')
}

impl Format {
    fn reader<R: std::io::Read>(self, text: R) -> csv::Reader<R> {
        csv::ReaderBuilder::new().delimiter(self.separator).has_headers(false).flexible(true).from_reader(text)
    }

    /// How many bytes of `text`, which begins with a row, are rows that are surely whole. No CRLF is cut in two.
    pub fn whole_rows(self, text: &str) -> usize {
        let end = match self.escaping {
            Escaping::Backslashes => return escapes::whole_rows(text),
            Escaping::Quotes if !text.contains('"') => text.rfind(is_line_end).unwrap_or(0),
            Escaping::Quotes => {
                let (mut reader, mut record) = (self.reader(text.as_bytes()), csv::ByteRecord::new());
                let mut last_start = 0;
                while reader.read_byte_record(&mut record).unwrap_or(false) {
                    last_start = record.position().map_or(0, csv::Position::byte) as usize;
                }
                last_start
            }
        };
        text[..end].strip_suffix('\r').map_or(end, str::len)
    }
}

#[derive(Debug, Clone)]
pub struct Row {
    pub line: usize,
    record: csv::StringRecord,
    /// The cells that are text whatever they spell, as a quoted `"NULL"` is.
    literal: Vec<usize>,
    /// Within its block, before its line end.
    pub(super) end: usize,
}

impl Row {
    /// Without the space around it; empty beyond the row's end.
    pub fn cell(&self, column: usize) -> &str {
        self.untrimmed(column).trim()
    }

    pub fn untrimmed(&self, column: usize) -> &str {
        self.record.get(column).unwrap_or_default()
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(str::trim)
    }

    pub fn width(&self) -> usize {
        self.record.len()
    }

    /// The width without empty cells at the end.
    pub fn used_width(&self) -> usize {
        (0..self.width()).rfind(|column| !self.cell(*column).is_empty()).map_or(0, |last| last + 1)
    }

    pub(super) fn filled(&self) -> usize {
        self.cells().filter(|cell| !cell.is_empty()).count()
    }

    /// Whether the cell is text whatever it spells.
    pub(crate) fn is_literal(&self, column: usize) -> bool {
        self.literal.contains(&column)
    }

    pub(super) fn is_all_literal(&self) -> bool {
        self.literal.len() == self.width()
    }

    /// Empty, or the rule that database clients draw under a header. A lone `""` is a value.
    fn is_blank(&self) -> bool {
        let is_rule = |cell: &str| cell.contains("---") && cell.chars().all(|c| "-+:".contains(c));
        self.cells().all(|cell| cell.is_empty() || is_rule(cell)) && (self.width() > 1 || self.literal.is_empty())
    }
}

pub(crate) struct Rows<'n> {
    name: &'n str,
    format: Format,
    /// It owns the block's text.
    reader: csv::Reader<Cursor<String>>,
    /// The row last read, and the line that it ends on.
    row: Row,
    end_line: usize,
}

impl<'n> Rows<'n> {
    pub(super) fn new(name: &'n str, block: Block, format: Format) -> Self {
        let row = Row { line: block.line, record: csv::StringRecord::new(), literal: Vec::new(), end: 0 };
        Self { name, format, reader: format.reader(Cursor::new(block.text)), row, end_line: block.line }
    }

    fn text(&self) -> &str {
        self.reader.get_ref().get_ref()
    }

    /// Moves to the next row; false at the end.
    fn advance(&mut self) -> Result<bool> {
        let rest = &self.text()[self.row.end..];
        let Some(gap) = rest.find(|character| !is_line_end(character)) else { return Ok(false) };
        let (line, start) = (self.end_line + line_ends(&rest.as_bytes()[..gap]), self.row.end + gap);
        let (name, row) = (self.name, &mut self.row);
        row.literal.clear();
        row.line = line;
        if self.format.escaping == Escaping::Quotes {
            self.reader.read_record(&mut row.record).map_err(|error| anyhow!("{name}:{line}: {error}"))?;
        }
        let text = self.reader.get_ref().get_ref();
        let written = match self.format.escaping {
            Escaping::Quotes => text[start..self.reader.position().byte() as usize].trim_end_matches(is_line_end),
            Escaping::Backslashes => {
                escapes::read_row(&text[start..], self.format.separator, &mut row.record, &mut row.literal)
            }
        };
        (row.end, self.end_line) = (start + written.len(), line + line_ends(written.as_bytes()));
        if self.format.escaping == Escaping::Quotes && written.contains('"') {
            let is_open = self.end_line > line && written.matches('"').count() % 2 == 1;
            ensure!(!is_open, "{name}:{line}: a quote opens here and is never closed");
            row.literal.extend(quoted_cells(written, &row.record));
        }
        Ok(true)
    }
}

/// The csv crate does not tell which cells were quoted, so this follows its cells through the row as it was written.
fn quoted_cells(written: &str, record: &csv::StringRecord) -> impl Iterator<Item = usize> {
    let mut start = 0;
    record.iter().enumerate().filter_map(move |(column, cell)| {
        let is_quoted = written.as_bytes().get(start) == Some(&b'"');
        let quotes = if is_quoted { 2 + memchr::memchr_iter(b'"', cell.as_bytes()).count() } else { 0 };
        start += cell.len() + quotes + 1;
        is_quoted.then_some(column)
    })
}

impl Iterator for Rows<'_> {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        loop {
            match self.advance() {
                Ok(true) if self.row.is_blank() => {}
                found => return found.map(|found| found.then(|| self.row.clone())).transpose(),
            }
        }
    }
}
