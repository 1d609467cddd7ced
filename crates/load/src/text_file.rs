//! Rows from a CSV or TSV file.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow, ensure};
use arrow_array::{ArrayRef, StringViewArray, TimestampMicrosecondArray};
use encoding_rs::{Encoding, UTF_8};
use itertools::Itertools;
use parking_lot::Mutex;
use pxtune_engine::batch;
use pxtune_sql::schema::{ColumnDef, TableDef};
use pxtune_sql::types::SqlType;

use crate::columns::{self, Columns};
use crate::table::number::{self, DecimalMark};
use crate::table::{Block, Blocks, Escaping, Row, Table, Text, WrongEncoding, date, is_null, is_null_text};
use crate::{Chunks, Interrupt};

/// Cells take many times the memory of their values, so only this many rows are held as cells.
const ROWS_AT_ONCE: usize = 2048;

/// What the user has said about a text file that the file itself may not show.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Spelling {
    pub encoding: Option<&'static Encoding>,
    pub day_first: Option<bool>,
    pub decimal_mark: Option<DecimalMark>,
    pub escaping: Option<Escaping>,
}

pub struct TextFile {
    file: Table,
    chunks: usize,
    queue: Mutex<Queue>,
    columns: Columns,
    /// Whether spaces around text are layout, as they are when the header has them too.
    padded: bool,
    quotes_everything: OnceLock<bool>,
    stated_day_first: Option<bool>,
    proven_day_first: Vec<OnceLock<Option<bool>>>,
}

/// A file is cut into blocks from its start, whichever thread asks first.
struct Queue {
    blocks: std::iter::Enumerate<Blocks>,
    /// Cut on the way to a later one, by number.
    waiting: HashMap<usize, Result<Block>>,
}

impl Queue {
    fn take(&mut self, chunk: usize) -> Result<Block> {
        loop {
            if let Some(block) = self.waiting.remove(&chunk) {
                return block;
            }
            let (number, block) = self.blocks.next().context("an earlier part of the file could not be read")?;
            self.waiting.insert(number, block);
        }
    }
}

fn with_encoding_hint(error: anyhow::Error) -> anyhow::Error {
    match error.is::<WrongEncoding>() {
        true => anyhow!("{error}, or end the load line with its encoding, as in `encoding windows-1252`"),
        false => error,
    }
}

impl TextFile {
    pub fn new(table: &Arc<TableDef>, path: &Path, spelling: Spelling, interrupt: &Interrupt) -> Result<Self> {
        let text = Text::of_file(path, spelling.encoding.unwrap_or(UTF_8), interrupt)?;
        let file = Table::open(text, spelling.escaping, &|cell| columns::find(table, cell).is_some());
        let mut file = file.map_err(with_encoding_hint)?;
        let first = file.rows().next().transpose().map_err(with_encoding_hint)?;
        let columns = match (&file.header, first) {
            (Some(header), _) => {
                Columns::by_name(table, &header.cells().take(file.width).map(String::from).collect_vec())
            }
            (None, None) => Err(anyhow!("the file is empty")),
            (None, Some(first)) => {
                // Some programs end every row with a separator.
                file.width = file.width.min(table.columns.len()).max(first.used_width().min(file.width));
                Columns::by_position(table, file.width)
            }
        };
        let columns = columns.with_context(|| format!("cannot load {} into {}", file.name, table.name))?;

        file.decimal_mark = spelling.decimal_mark;
        file.number_columns =
            columns.sources_of(|ty| matches!(ty, SqlType::Int | SqlType::Decimal { .. } | SqlType::Double));
        let is_padded =
            |header: &Row| (0..header.width()).any(|column| header.cell(column) != header.untrimmed(column));
        let blocks = file.blocks();
        Ok(Self {
            chunks: blocks.left(),
            queue: Mutex::new(Queue { blocks: blocks.enumerate(), waiting: HashMap::new() }),
            padded: file.header.as_ref().is_some_and(is_padded),
            quotes_everything: OnceLock::new(),
            stated_day_first: spelling.day_first,
            proven_day_first: vec![OnceLock::new(); file.width],
            columns,
            file,
        })
    }

    /// One column's cells, in the plain spelling that an INSERT takes.
    fn array(&self, column: &ColumnDef, source: usize, rows: &[Row]) -> Result<ArrayRef> {
        fn each<'r, T, A: FromIterator<T>>(
            rows: &'r [Row],
            read: impl Fn(&'r Row) -> Result<T, String>,
        ) -> Result<A, (usize, String)> {
            rows.iter().map(|row| read(row).map_err(|cause| (row.line, cause))).collect()
        }
        let texts = |array: StringViewArray| Arc::new(array) as ArrayRef;
        let array = match column.column_type.ty {
            SqlType::Text => each(rows, |row| Ok(self.text(column, source, row))).map(texts),
            SqlType::Date | SqlType::DateTime { .. } => each(rows, |row| self.microseconds(source, row.cell(source)))
                .map(|array: TimestampMicrosecondArray| Arc::new(array) as ArrayRef),
            ty => each(rows, |row| self.number(ty, source, row.cell(source))).map(texts),
        };
        array.map_err(|(line, cause)| self.error(Some(line), &column.name, &cause))
    }

    fn text<'r>(&self, column: &ColumnDef, source: usize, row: &'r Row) -> Option<&'r str> {
        let cell = if self.padded { row.cell(source) } else { row.untrimmed(source) };
        let is_meant =
            || row.is_literal(source) && !self.quotes_everything.get_or_init(|| self.file.quotes_everything());
        (!is_null_text(cell, column.nullable) || is_meant()).then_some(cell)
    }

    fn number<'c>(&self, ty: SqlType, source: usize, cell: &'c str) -> Result<Option<Cow<'c, str>>, String> {
        if !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit()) {
            return Ok(Some(cell.into()));
        }
        if is_null(cell) {
            return Ok(None);
        }
        let read = self.file.number(source, cell);
        if ty != SqlType::Int {
            return read.map(Some);
        }
        let number = read.or_else(|cause| match cell.to_lowercase().as_str() {
            "true" | "t" | "yes" | "y" => Ok("1".into()),
            "false" | "f" | "no" | "n" => Ok("0".into()),
            // Of the two readings of 1,234 only one suits an integer.
            _ => {
                let number::Readings { with_point, with_comma } = number::Readings::of(cell);
                with_point.into_iter().chain(with_comma).find(|reading| !reading.contains('.')).ok_or(cause)
            }
        })?;
        match number.parse::<f64>() {
            Ok(value) if value.fract() != 0.0 => Err(format!("{cell:?} is not a whole number")),
            _ => Ok(Some(number)),
        }
    }

    fn microseconds(&self, source: usize, cell: &str) -> Result<Option<i64>, String> {
        if is_null(cell) || cell.starts_with("0000-00-00") {
            return Ok(None);
        }
        let moment = match date::Readings::of(cell) {
            date::Readings { day_first, month_first } if day_first == month_first => day_first,
            date::Readings { day_first, month_first } => match self.day_first(source) {
                Some(true) => day_first,
                Some(false) => month_first,
                None => {
                    let fix = "end the load line with `dates dmy` or `dates mdy`";
                    return Err(format!("{cell:?} is ambiguous: its day or its month may come first; {fix}"));
                }
            },
        };
        let invalid =
            || format!("{cell:?} is not a date, or orders day and month unlike the others; write it as 2024-12-31");
        moment.map(|moment| Some(moment.and_utc().timestamp_micros())).ok_or_else(invalid)
    }

    /// What the column's own cells prove, or else those of the other columns of dates.
    fn day_first(&self, source: usize) -> Option<bool> {
        let search = || {
            let dates = self.columns.sources_of(SqlType::is_temporal);
            self.file.proof(source, &dates, |cell| date::Readings::of(cell).proof())
        };
        self.stated_day_first.or_else(|| *self.proven_day_first[source].get_or_init(search))
    }

    fn error(&self, line: Option<usize>, column: &str, cause: &str) -> anyhow::Error {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        anyhow!("{}{line}: column {column}: {cause}", self.file.name)
    }

    /// The table's columns.
    fn store(&self, mut rows: Vec<Row>) -> Result<Vec<ArrayRef>> {
        let (name, width) = (&self.file.name, self.file.width);
        if let Some(header) = &self.file.header {
            // Files that were joined end to end repeat their header.
            rows.retain(|row| !row.cells().eq(header.cells()));
        }
        for row in &rows {
            let (line, cells) = (row.line, row.width());
            ensure!(cells >= width, "{name}:{line}: this row ends after {cells} of the {width} columns");
            ensure!(
                row.used_width() <= width,
                "{name}:{line}: this row has {cells} columns, not {width}; quote any value that holds the separator"
            );
        }
        let sourced = self.columns.table.columns.iter().zip(&self.columns.sources);
        let arrays = sourced.map(|(column, source)| source.map(|source| self.array(column, source, &rows)).transpose());
        let stored = self.columns.store(rows.len(), arrays.try_collect()?);
        stored.map_err(|bad| self.error(bad.row.map(|row| rows[row].line), &bad.column, &bad.cause))
    }
}

impl Chunks for TextFile {
    fn count(&self) -> usize {
        self.chunks
    }

    fn read(&self, chunk: usize) -> Result<Vec<ArrayRef>> {
        let block = self.queue.lock().take(chunk);
        let mut rows = self.file.rows_in(block.map_err(with_encoding_hint)?).peekable();
        let mut parts = Vec::new();
        while parts.is_empty() || rows.peek().is_some() {
            parts.push(self.store(rows.by_ref().take(ROWS_AT_ONCE).try_collect()?)?);
        }
        let joined = |column: usize| batch::concat(&parts.iter().map(|part| &part[column]).collect_vec());
        Ok((0..self.columns.table.columns.len()).map(joined).collect())
    }
}
