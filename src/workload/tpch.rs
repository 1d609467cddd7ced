//! TPC-H rows, generated in process.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, BooleanArray, RecordBatch};
use arrow_schema::SchemaRef;
use itertools::Itertools;
use tpchgen::generators::*;
use tpchgen_arrow::*;

use super::Rows;
use super::columns::{Columns, comparable};
use pxtune_sql::schema::TableDef;

const CHUNK_ROWS: f64 = 65_536.0;
/// Below this there is no supplier for a part to come from.
const LEAST_SCALE: f64 = 0.0001;

struct Generator {
    name: &'static str,
    /// At scale 1; zero for the two tables of a fixed, small size.
    rows: f64,
    /// What a row takes in the engine, its primary key included.
    row_bytes: f64,
    schema: fn() -> SchemaRef,
    /// Makes part `part` of `parts`, counted from 1.
    generate: fn(f64, i32, i32) -> Result<RecordBatch>,
}

macro_rules! generator {
    ($name:literal, $rows:literal, $row_bytes:literal, $generator:ident, $arrow:ident) => {
        Generator {
            name: $name,
            rows: $rows,
            row_bytes: $row_bytes,
            schema: $arrow::schema_ref,
            generate: |scale, part, parts| {
                let whole_part = $arrow::new($generator::new(scale, part, parts)).with_batch_size(usize::MAX).next();
                Ok(whole_part.transpose()?.unwrap_or_else(|| RecordBatch::new_empty($arrow::schema_ref())))
            },
        }
    };
}

static GENERATORS: [Generator; 8] = [
    generator!("lineitem", 6e6, 220.0, LineItemGenerator, LineItemArrow),
    generator!("orders", 1.5e6, 190.0, OrderGenerator, OrderArrow),
    generator!("partsupp", 8e5, 190.0, PartSuppGenerator, PartSuppArrow),
    generator!("part", 2e5, 210.0, PartGenerator, PartArrow),
    generator!("customer", 1.5e5, 250.0, CustomerGenerator, CustomerArrow),
    generator!("supplier", 1e4, 225.0, SupplierGenerator, SupplierArrow),
    generator!("nation", 0.0, 0.0, NationGenerator, NationArrow),
    generator!("region", 0.0, 0.0, RegionGenerator, RegionArrow),
];

/// The table's own name, or one that holds it, as `orders_2024` does.
fn named(table: &str) -> Option<&'static Generator> {
    GENERATORS.iter().find(|generator| comparable(table).contains(generator.name))
}

pub fn bytes(table: &str, scale: f64) -> f64 {
    named(table).map_or(0.0, |generator| generator.rows * generator.row_bytes * scale)
}

pub struct TpchRows {
    generator: &'static Generator,
    scale: f64,
    columns: Columns,
}

impl Generator {
    /// Its columns' names, each without its `l_` where `table` leaves that out.
    fn names_in(&self, table: &TableDef) -> Vec<String> {
        let name = |field: &arrow_schema::FieldRef| match field.name().split_once('_') {
            Some((_, bare)) if table.column(field.name()).is_none() && table.column(bare).is_some() => bare.to_string(),
            _ => field.name().clone(),
        };
        (self.schema)().fields().iter().map(name).collect()
    }
}

impl TpchRows {
    pub fn new(table: &Arc<TableDef>, scale: f64) -> Result<Self> {
        let shares_columns = |generator: &&Generator| {
            (generator.schema)().fields().iter().any(|field| table.column(field.name()).is_some())
        };
        let generator = GENERATORS.iter().find(shares_columns).or_else(|| named(&table.name)).with_context(|| {
            let names = GENERATORS.iter().map(|generator| generator.name).join(", ");
            format!("{} has neither the name nor the columns of a TPC-H table ({names})", table.name)
        })?;
        let columns = Columns::by_name(table, &generator.names_in(table));
        let columns = columns.with_context(|| format!("cannot load TPC-H's {} into {}", generator.name, table.name))?;
        Ok(Self { generator, scale: scale.max(LEAST_SCALE), columns })
    }
}

impl Rows for TpchRows {
    fn chunks(&self) -> usize {
        ((self.generator.rows * self.scale / CHUNK_ROWS).ceil() as usize).clamp(1, i32::MAX as usize)
    }

    fn read(&self, chunk: usize) -> Result<Vec<ArrayRef>> {
        let mut batch = (self.generator.generate)(self.scale, chunk as i32 + 1, self.chunks() as i32)?;
        if self.generator.name == "partsupp" {
            batch = without_repeated_suppliers(&batch)?;
        }
        let stored = self.columns.store_batch(&batch);
        stored.map_err(|bad| anyhow!("TPC-H's rows do not fit the column {}: {}", bad.column, bad.cause))
    }
}

/// At small scales the benchmark's formula may give a part the same supplier twice, which breaks the primary key.
fn without_repeated_suppliers(batch: &RecordBatch) -> Result<RecordBatch> {
    let [parts, suppliers] = [0, 1].map(|column| batch.column(column).as_primitive::<Int64Type>().values());
    let is_first = |row: usize| {
        (0..row)
            .rev()
            .take_while(|earlier| parts[*earlier] == parts[row])
            .all(|earlier| suppliers[earlier] != suppliers[row])
    };
    let kept = BooleanArray::from((0..batch.num_rows()).map(is_first).collect_vec());
    Ok(arrow_select::filter::filter_record_batch(batch, &kept)?)
}
