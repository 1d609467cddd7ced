//! Rows from a Parquet file.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use arrow_array::{ArrayRef, RecordBatch};
use itertools::Itertools;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};

use super::Rows;
use super::columns::Columns;
use pxtune_sql::schema::TableDef;

const CHUNK_ROWS: usize = 1 << 17;

pub struct ParquetRows {
    path: PathBuf,
    metadata: ArrowReaderMetadata,
    chunks: Vec<Chunk>,
    columns: Columns,
}

struct Chunk {
    group: usize,
    /// The rows in earlier groups.
    rows_before: usize,
    /// Within the group.
    rows: Range<usize>,
}

impl ParquetRows {
    pub fn new(table: &Arc<TableDef>, path: &Path) -> Result<Self> {
        let name = path.display();
        let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
        // Parquet's own types are enough, and are plainer than the Arrow types that its writer may have noted.
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let metadata =
            ArrowReaderMetadata::load(&file, options).with_context(|| format!("cannot read {name} as Parquet"))?;
        let names = metadata.schema().fields().iter().map(|field| field.name().clone()).collect_vec();
        let columns =
            Columns::by_name(table, &names).with_context(|| format!("cannot load {name} into {}", table.name))?;

        let (mut chunks, mut rows_before) = (Vec::new(), 0);
        for (group, described) in metadata.metadata().row_groups().iter().enumerate() {
            let count = u32::try_from(described.num_rows()).with_context(|| format!("{name} is damaged"))? as usize;
            let chunk = |start: usize| Chunk { group, rows_before, rows: start..count.min(start + CHUNK_ROWS) };
            chunks.extend((0..count).step_by(CHUNK_ROWS).map(chunk));
            rows_before += count;
        }
        Ok(Self { path: path.to_path_buf(), metadata, chunks, columns })
    }

    fn batch(&self, chunk: &Chunk) -> Result<RecordBatch> {
        // Each reader needs a file position of its own.
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(File::open(&self.path)?, self.metadata.clone());
        let rows =
            builder.with_row_groups(vec![chunk.group]).with_offset(chunk.rows.start).with_limit(chunk.rows.len());
        Ok(rows.with_batch_size(CHUNK_ROWS).build()?.next().context("it holds fewer rows than it declares")??)
    }
}

impl Rows for ParquetRows {
    fn chunks(&self) -> usize {
        self.chunks.len()
    }

    fn read(&self, chunk: usize) -> Result<Vec<ArrayRef>> {
        let (chunk, name) = (&self.chunks[chunk], self.path.display());
        let batch = self.batch(chunk).with_context(|| format!("cannot read {name}"))?;
        self.columns.store_batch(&batch).map_err(|bad| {
            let row = bad.row.map(|row| format!("row {}, ", chunk.rows_before + chunk.rows.start + row + 1));
            anyhow!("{name}: {}column {}: {}", row.unwrap_or_default(), bad.column, bad.cause)
        })
    }
}
