//! TPC-H rows, generated in process.

use std::fmt::{Display, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use arrow_array::builder::StringViewBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Date32Array};
use arrow_buffer::BooleanBuffer;
use itertools::Itertools;
use pxtune_engine::batch::KeptRows;
use pxtune_engine::types::exact::narrow_array;
use pxtune_sql::schema::TableDef;
use pxtune_sql::types::SqlType;
use tpchgen::dates::TPCHDate;
use tpchgen::decimal::TPCHDecimal;
use tpchgen::generators::*;
use tpchgen::text::TextPool;

use crate::columns::{Columns, comparable};
use crate::{Chunks, Interrupt, heed};

const CHUNK_ROWS: f64 = 65_536.0;
/// Below this there is no supplier for a part to come from.
const LEAST_SCALE: f64 = 0.0001;

struct Generator {
    name: &'static str,
    /// At scale 1; zero for the two tables of a fixed, small size.
    rows: f64,
    /// What a row takes in the engine, its primary key included.
    row_bytes: f64,
    columns: &'static [&'static str],
    /// Makes the columns of part `part` of `parts`, counted from 1.
    generate: fn(scale: f64, part: i32, parts: i32) -> Vec<ArrayRef>,
}

/// Each column names the function that makes its array.
macro_rules! generator {
    ($name:literal, $rows:literal, $row_bytes:literal, $generator:ident, $($column:ident: $array:ident),*) => {
        Generator {
            name: $name,
            rows: $rows,
            row_bytes: $row_bytes,
            columns: &[$(stringify!($column)),*],
            generate: |scale, part, parts| {
                let rows = $generator::new(scale, part, parts).iter().collect_vec();
                vec![$($array(&mut rows.iter().map(|row| &row.$column as _))),*]
            },
        }
    };
}

static GENERATORS: [Generator; 8] = [
    generator! { "lineitem", 6e6, 220.0, LineItemGenerator,
        l_orderkey: keys, l_partkey: keys, l_suppkey: keys, l_linenumber: counts, l_quantity: quantities,
        l_extendedprice: decimals, l_discount: decimals, l_tax: decimals, l_returnflag: texts, l_linestatus: texts,
        l_shipdate: dates, l_commitdate: dates, l_receiptdate: dates, l_shipinstruct: texts, l_shipmode: texts,
        l_comment: texts
    },
    generator! { "orders", 1.5e6, 190.0, OrderGenerator,
        o_orderkey: keys, o_custkey: keys, o_orderstatus: printed, o_totalprice: decimals, o_orderdate: dates,
        o_orderpriority: texts, o_clerk: printed, o_shippriority: counts, o_comment: texts
    },
    generator! { "partsupp", 8e5, 190.0, PartSuppGenerator,
        ps_partkey: keys, ps_suppkey: keys, ps_availqty: counts, ps_supplycost: decimals, ps_comment: texts
    },
    generator! { "part", 2e5, 210.0, PartGenerator,
        p_partkey: keys, p_name: printed, p_mfgr: printed, p_brand: printed, p_type: texts, p_size: counts,
        p_container: texts, p_retailprice: decimals, p_comment: texts
    },
    generator! { "customer", 1.5e5, 250.0, CustomerGenerator,
        c_custkey: keys, c_name: printed, c_address: printed, c_nationkey: keys, c_phone: printed,
        c_acctbal: decimals, c_mktsegment: texts, c_comment: texts
    },
    generator! { "supplier", 1e4, 225.0, SupplierGenerator,
        s_suppkey: keys, s_name: printed, s_address: printed, s_nationkey: keys, s_phone: printed,
        s_acctbal: decimals, s_comment: printed
    },
    generator! { "nation", 0.0, 0.0, NationGenerator, n_nationkey: keys, n_name: texts, n_regionkey: keys, n_comment: texts },
    generator! { "region", 0.0, 0.0, RegionGenerator, r_regionkey: keys, r_name: texts, r_comment: texts },
];

/// A field of every row. It is no type parameter, so that each function below is compiled once.
type Fields<'a, 'r, T> = &'a mut dyn ExactSizeIterator<Item = &'r T>;

const MONEY: SqlType = SqlType::Decimal { precision: 15, scale: 2 };

fn keys(fields: Fields<i64>) -> ArrayRef {
    narrow_array(SqlType::Int, fields.copied().collect(), None)
}

fn counts(fields: Fields<i32>) -> ArrayRef {
    narrow_array(SqlType::Int, fields.map(|count| i64::from(*count)).collect(), None)
}

fn quantities(fields: Fields<i64>) -> ArrayRef {
    narrow_array(MONEY, fields.map(|whole| whole * 100).collect(), None)
}

fn decimals(fields: Fields<TPCHDecimal>) -> ArrayRef {
    narrow_array(MONEY, fields.map(|decimal| decimal.into_inner()).collect(), None)
}

fn dates(fields: Fields<TPCHDate>) -> ArrayRef {
    Arc::new(Date32Array::from_iter_values(fields.map(TPCHDate::to_unix_epoch)))
}

fn texts(fields: Fields<&str>) -> ArrayRef {
    let mut texts = StringViewBuilder::with_capacity(fields.len());
    fields.for_each(|text| texts.append_value(text));
    Arc::new(texts.finish())
}

fn printed<'r>(fields: Fields<'_, 'r, dyn Display + 'r>) -> ArrayRef {
    let (mut texts, mut text) = (StringViewBuilder::with_capacity(fields.len()), String::new());
    for field in fields {
        text.clear();
        write!(text, "{field}").expect("a string takes any text");
        texts.append_value(&text);
    }
    Arc::new(texts.finish())
}

/// The generator first writes 300 MiB of text to draw from. That takes seconds and cannot be stopped, so it is left to
/// a thread that Ctrl-C need not wait for.
fn await_text_pool(interrupt: &Interrupt) -> Result<()> {
    let (done, ended) = mpsc::channel();
    // Without a thread, the first chunk makes the pool.
    let _ = std::thread::Builder::new().spawn(move || done.send(TextPool::get_or_init_default().size()));
    while ended.recv_timeout(Duration::from_millis(50)) == Err(RecvTimeoutError::Timeout) {
        heed(interrupt)?;
    }
    Ok(())
}

/// The table's own name, or one that holds it, as `orders_2024` does.
fn named(table: &str) -> Option<&'static Generator> {
    GENERATORS.iter().find(|generator| comparable(table).contains(generator.name))
}

/// Roughly what the table takes in the built-in engine.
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
        let name = |name: &&str| match name.split_once('_') {
            Some((_, bare)) if table.column(name).is_none() && table.column(bare).is_some() => bare.to_string(),
            _ => name.to_string(),
        };
        self.columns.iter().map(name).collect()
    }
}

impl TpchRows {
    pub fn new(table: &Arc<TableDef>, scale: f64, interrupt: &Interrupt) -> Result<Self> {
        let shares_columns = |generator: &&Generator| generator.columns.iter().any(|name| table.column(name).is_some());
        let generator = GENERATORS.iter().find(shares_columns).or_else(|| named(&table.name)).with_context(|| {
            let names = GENERATORS.iter().map(|generator| generator.name).join(", ");
            format!("{} has neither the name nor the columns of a TPC-H table ({names})", table.name)
        })?;
        let columns = Columns::by_name(table, &generator.names_in(table));
        let columns = columns.with_context(|| format!("cannot load TPC-H's {} into {}", generator.name, table.name))?;
        await_text_pool(interrupt)?;
        Ok(Self { generator, scale: scale.max(LEAST_SCALE), columns })
    }
}

impl Chunks for TpchRows {
    fn count(&self) -> usize {
        ((self.generator.rows * self.scale / CHUNK_ROWS).ceil() as usize).clamp(1, i32::MAX as usize)
    }

    fn read(&self, chunk: usize) -> Result<Vec<ArrayRef>> {
        let mut generated = (self.generator.generate)(self.scale, chunk as i32 + 1, self.count() as i32);
        if self.generator.name == "partsupp" {
            generated = without_repeated_suppliers(&generated);
        }
        let values = self.columns.sources.iter().map(|source| source.map(|source| Arc::clone(&generated[source])));
        let stored = self.columns.store(generated[0].len(), values.collect());
        stored.map_err(|bad| anyhow!("TPC-H's rows do not fit the column {}: {}", bad.column, bad.cause))
    }
}

/// At small scales the benchmark's formula may give a part the same supplier twice, which breaks the primary key.
fn without_repeated_suppliers(columns: &[ArrayRef]) -> Vec<ArrayRef> {
    let [parts, suppliers] = [0, 1].map(|column| columns[column].as_primitive::<Int64Type>().values());
    let is_first = |row: usize| {
        (0..row)
            .rev()
            .take_while(|earlier| parts[*earlier] == parts[row])
            .all(|earlier| suppliers[earlier] != suppliers[row])
    };
    let kept = KeptRows::new(&BooleanBuffer::collect_bool(parts.len(), is_first));
    columns.iter().map(|column| kept.of(column)).collect()
}
