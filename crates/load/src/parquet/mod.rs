//! Rows from a Parquet file.
//!
//! The parquet crate decodes the pages. Its Arrow reader is not used, as that alone takes minutes to compile.

mod column;
mod list;

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use arrow_array::ArrayRef;
use itertools::Itertools;
use parquet::basic::{CompressionCodec, ConvertedType, Repetition};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::properties::ReaderProperties;
use parquet::file::reader::RowGroupReader;
use parquet::file::serialized_reader::SerializedRowGroupReader;
use parquet::schema::types::TypePtr;
use pxtune_engine::error::Error;
use pxtune_sql::schema::TableDef;

use crate::Chunks;
use crate::columns::Columns;

const CHUNK_ROWS: usize = 1 << 17;

pub struct ParquetFile {
    path: PathBuf,
    metadata: ParquetMetaData,
    /// For each of the table's columns.
    fields: Vec<Option<Field>>,
    chunks: Vec<Chunk>,
    columns: Columns,
}

enum Field {
    /// By its number among the file's leaves.
    Flat(usize),
    List(TypePtr),
}

struct Chunk {
    group: usize,
    /// The rows in earlier groups.
    rows_before: usize,
    /// Within the group.
    rows: Range<usize>,
}

impl ParquetFile {
    pub fn new(table: &Arc<TableDef>, path: &Path) -> Result<Self> {
        let name = path.display();
        let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
        let metadata = ParquetMetaDataReader::new().parse_and_finish(&file);
        let metadata = metadata.with_context(|| format!("cannot read {name} as Parquet"))?;
        let unfit = || format!("cannot load {name} into {}", table.name);
        let names = metadata.file_metadata().schema().get_fields().iter().map(|field| field.name().to_string());
        let columns = Columns::by_name(table, &names.collect_vec()).with_context(unfit)?;
        let fields = columns.sources.iter().map(|source| source.map(|source| field(&metadata, source)).transpose());
        let fields: Vec<_> = fields.try_collect().with_context(unfit)?;

        // A list cannot be read from the middle of its group.
        let step = if fields.iter().any(|field| matches!(field, Some(Field::List(_)))) {
            u32::MAX as usize
        } else {
            CHUNK_ROWS
        };
        let (mut chunks, mut rows_before) = (Vec::new(), 0);
        for (group, described) in metadata.row_groups().iter().enumerate() {
            let count = u32::try_from(described.num_rows()).with_context(|| format!("{name} is damaged"))? as usize;
            let chunk = |start: usize| Chunk { group, rows_before, rows: start..count.min(start + step) };
            chunks.extend((0..count).step_by(step).map(chunk));
            rows_before += count;
        }
        Ok(Self { path: path.to_path_buf(), metadata, fields, chunks, columns })
    }

    fn error(&self, chunk: &Chunk, row: Option<usize>, column: &str, cause: &str) -> anyhow::Error {
        let row = row.map(|row| format!("row {}, ", chunk.rows_before + chunk.rows.start + row + 1));
        anyhow!("{}: {}column {column}: {cause}", self.path.display(), row.unwrap_or_default())
    }

    fn values(&self, chunk: &Chunk, field: &Field) -> Result<ArrayRef> {
        // Each reader needs a file position of its own.
        let group = SerializedRowGroupReader::new(
            Arc::new(File::open(&self.path)?),
            self.metadata.row_group(chunk.group),
            self.metadata.page_index_for_row_group(chunk.group),
            Arc::new(ReaderProperties::builder().build()),
        )?;
        let group: &dyn RowGroupReader = &group;
        let read = || match field {
            Field::Flat(leaf) => column::read(group, *leaf, &chunk.rows),
            Field::List(list) => list::read(group, list),
        };
        // The parquet crate panics at some kinds of damage.
        let values = std::panic::catch_unwind(std::panic::AssertUnwindSafe(read));
        let values = values.unwrap_or_else(|_| Err(anyhow!("the file is damaged")))?;
        ensure!(
            values.len() == chunk.rows.len(),
            "it holds {} rows where {} are declared",
            values.len(),
            chunk.rows.len()
        );
        Ok(values)
    }
}

/// How to read the file's column of that number, if it can be read.
fn field(metadata: &ParquetMetaData, source: usize) -> Result<Field> {
    let schema = metadata.file_metadata().schema_descr();
    let root = &schema.root_schema().get_fields()[source];
    let leaves = (0..schema.num_columns()).filter(|leaf| schema.get_column_root_idx(*leaf) == source).collect_vec();
    for (group, leaf) in metadata.row_groups().iter().cartesian_product(&leaves) {
        if let codec @ (CompressionCodec::BROTLI | CompressionCodec::LZO) = group.column(*leaf).compression_codec() {
            bail!(
                "it is compressed with {codec:?}; write it again with Snappy, Zstandard, gzip, LZ4 or no compression"
            );
        }
    }
    let facts = root.get_basic_info();
    if facts.converted_type() == ConvertedType::LIST || facts.repetition() == Repetition::REPEATED {
        return Ok(Field::List(Arc::clone(root)));
    }
    ensure!(
        root.is_primitive(),
        "its column {} is a struct or map; write its parts as columns of their own, or leave it out of the table",
        root.name()
    );
    Ok(Field::Flat(leaves[0]))
}

impl Chunks for ParquetFile {
    fn count(&self) -> usize {
        self.chunks.len()
    }

    fn read(&self, chunk: usize) -> Result<Vec<ArrayRef>> {
        let chunk = &self.chunks[chunk];
        let values = self.fields.iter().zip(&self.columns.table.columns).map(|(field, column)| {
            field.as_ref().map(|field| self.values(chunk, field)).transpose().map_err(|error| {
                let row = if let Some(Error::Data { row, .. }) = error.downcast_ref() { *row } else { None };
                self.error(chunk, row, &column.name, &error.to_string())
            })
        });
        let stored = self.columns.store(chunk.rows.len(), values.try_collect()?);
        stored.map_err(|bad| self.error(chunk, bad.row, &bad.column, &bad.cause))
    }
}
