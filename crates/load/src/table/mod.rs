//! Delimited tables as people save them. A file is read as it is needed, never whole.

mod blocks;
pub(crate) mod date;
mod escapes;
mod layout;
pub mod number;
mod rows;

use std::borrow::Cow;
use std::sync::OnceLock;

use anyhow::Result;
use itertools::Either;

pub(crate) use blocks::{Block, Blocks, Text};
pub use blocks::{WrongEncoding, line_ends};
use number::{DecimalMark, Readings};
pub(crate) use rows::is_null_text;
pub use rows::{Escaping, Row, is_null};
use rows::{Format, Rows};

pub struct Table {
    /// The file, as errors name it.
    pub name: String,
    pub header: Option<Row>,
    pub width: usize,
    /// Settles what `1,234` means, where the user has said.
    pub decimal_mark: Option<DecimalMark>,
    /// The columns whose cells may show which decimal mark the file uses; at first, all.
    pub number_columns: Vec<usize>,
    text: Text,
    format: Format,
    /// The bytes of text above the first row.
    body_start: usize,
    proven_marks: Vec<OnceLock<Option<DecimalMark>>>,
}

impl Table {
    /// `is_column` knows the names that a header may hold, which tells it from a title and from data.
    pub fn new(name: &str, text: String, is_column: &dyn Fn(&str) -> bool) -> Result<Self> {
        Self::open(Text::held(name, text), Some(Escaping::Quotes), is_column)
    }

    /// Where `escaping` is not stated, a tab-separated file is searched for what shows it.
    pub(crate) fn open(text: Text, escaping: Option<Escaping>, is_column: &dyn Fn(&str) -> bool) -> Result<Self> {
        let sample = text.beginning()?;
        let recognise = |escaping| layout::recognise(&text.name, &sample, escaping, is_column);
        // Quotes are passed over at first, as a loose one would hide the rows after it.
        let as_dump = || recognise(Escaping::Backslashes).ok().filter(|layout| layout.format.separator == b'\t');
        let escaping = match (escaping, sample.contains('\t').then(as_dump).flatten()) {
            (Some(stated), _) => stated,
            (None, Some(layout)) => escapes::recognise(&text, layout.body_start)?,
            (None, None) => Escaping::Quotes,
        };
        let layout::Layout { format, header, width, body_start } = recognise(escaping)?;
        Ok(Self {
            name: text.name.clone(),
            header,
            width,
            decimal_mark: None,
            number_columns: (0..width).collect(),
            text,
            format,
            body_start,
            proven_marks: vec![OnceLock::new(); width],
        })
    }

    /// The rows below the header, without the empty ones.
    pub fn rows(&self) -> impl Iterator<Item = Result<Row>> {
        self.blocks().flat_map(|block| match block {
            Ok(block) => Either::Left(self.rows_in(block)),
            Err(error) => Either::Right(std::iter::once(Err(error))),
        })
    }

    /// The same rows, in blocks that can be read apart from each other.
    pub(crate) fn blocks(&self) -> Blocks {
        Blocks::new(self.text.clone(), self.format, self.body_start)
    }

    pub(crate) fn rows_in(&self, block: Block) -> Rows<'_> {
        Rows::new(&self.name, block, self.format)
    }

    /// A cell of `column` as plain digits with a decimal point, or else why it is no number.
    pub fn number<'c>(&self, column: usize, cell: &'c str) -> Result<Cow<'c, str>, String> {
        let Readings { with_point, with_comma } = Readings::of(cell);
        match (with_point, with_comma) {
            (None, None) => Err(format!("{cell:?} is not a number")),
            (Some(point), Some(comma)) if point != comma => match self.mark_for(column) {
                Some(DecimalMark::Point) => Ok(point),
                Some(DecimalMark::Comma) => Ok(comma),
                // Spreadsheets separate with semicolons where the comma is their decimal mark.
                None if self.format.separator != b';' && cell.contains('.') => Ok(point),
                None => Err(format!(
                    "{cell:?} may mean {point} or {comma}, and no other number shows whether the decimal mark is a \
                     point or a comma; write one without a thousands separator, or with another decimal"
                )),
            },
            (Some(number), _) | (None, Some(number)) => Ok(number),
        }
    }

    /// Whether every cell is in quotes, the header's too, so that quotes tell nothing about a value.
    pub(crate) fn quotes_everything(&self) -> bool {
        self.format.escaping == Escaping::Quotes
            && self.header.as_ref().is_some_and(Row::is_all_literal)
            && self.rows().map_while(Result::ok).all(|row| row.is_all_literal())
    }

    fn mark_for(&self, column: usize) -> Option<DecimalMark> {
        let search = || self.proof(column, &self.number_columns, |cell| Readings::of(cell).proof());
        self.decimal_mark.or_else(|| *self.proven_marks.get(column)?.get_or_init(search))
    }

    /// The first thing that a cell of `column` proves about its spelling, or else a cell of the `others`.
    pub(crate) fn proof<T>(&self, column: usize, others: &[usize], proves: fn(&str) -> Option<T>) -> Option<T> {
        let mut from_others = None;
        for row in self.rows().map_while(Result::ok) {
            if let Some(own) = proves(row.cell(column)) {
                return Some(own);
            }
            from_others = from_others.or_else(|| others.iter().find_map(|other| proves(row.cell(*other))));
        }
        from_others
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open(text: &str) -> Result<Table> {
        Table::new("t.csv", text.into(), &|cell| ["dop", "seconds"].contains(&cell.to_lowercase().as_str()))
    }

    fn numbers(text: &str) -> Result<String, String> {
        let table = open(text).map_err(|error| error.to_string())?;
        let mut found = Vec::new();
        for row in table.rows() {
            let row = row.map_err(|error| error.to_string())?;
            found.push(format!("{}={}", row.cell(0), table.number(1, row.cell(1))?));
        }
        Ok(found.join(" "))
    }

    #[test]
    fn every_spelling_of_a_table_reads_alike() {
        for text in [
            "dop,seconds\n1,1.250\n2,0.5\n",
            "DOP;Seconds\r\n1;1,250\r\n;\r\n\r\n2;0,5",
            "sep=;\n1;1,250\n2;0,5\n",
            "1;1,250\n2;0,5\n",
            "Timings, nightly\n\nthreads\ttime\n1\t1.250\n2\t0.5\n",
            "DOP\r\rdop,seconds\r1,\"1,250\"\r2,\"0,5\"\r",
            " dop | seconds\n-----+--------\n 1 | 1.250\n 2 | 0.5\n",
        ] {
            assert_eq!(numbers(text).as_deref(), Ok("1=1.250 2=0.5"), "{text:?}");
        }
    }

    #[test]
    fn what_is_ambiguous_or_broken_is_named() {
        assert!(numbers("dop;seconds\n1;1,250\n").unwrap_err().contains("may mean 1250 or 1.250"));
        assert!(numbers("a,b;c\nd,e;f\n").unwrap_err().contains("sep=;"));
        assert!(numbers("dop,seconds\n1,2\n2,\"3\n4,5\n").unwrap_err().starts_with("t.csv:3: a quote"));
    }

    #[test]
    fn blocks_of_any_size_keep_every_row_and_its_line() {
        for (text, escaping) in [
            ("dop,seconds\r\n1,\"é\r\nb\"\r\n\r\n2,c\r\n3,d\r\n", Escaping::Quotes),
            ("dop\tseconds\r\n1\té\\r\\\nb\r\n\r\n2\tc\r\n3\td", Escaping::Backslashes),
        ] {
            for block_bytes in 1..40 {
                let mut table =
                    Table::open(Text::held("t", text.into()), Some(escaping), &|cell| cell == "dop").unwrap();
                table.text.block_bytes = block_bytes;
                let rows = table.rows().map(|row| row.map(|row| format!("{} {}", row.line, row.cell(1))).unwrap());
                assert_eq!(rows.collect::<Vec<_>>(), ["2 é\r\nb", "5 c", "6 d"], "{text:?} by {block_bytes}");
            }
        }
    }
}
