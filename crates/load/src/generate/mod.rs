//! Seeded rows that fit a table's types, keys, partitions and foreign keys, and that the workload's statements find.
//!
//! Columns are filled in groups: a foreign key's columns together, most others alone. A group takes a value from its
//! domain, at random or, where a key must be unique, by one digit of the row's number.

mod constants;
pub mod demands;
mod domain;
mod groups;
mod joins;
mod parents;
mod partitions;

use std::sync::Arc;

use anyhow::Result;
use arrow_array::{ArrayRef, new_null_array};
use itertools::Itertools;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::Zipf;

use crate::Chunks;
use constants::Constants;
use demands::Demands;
use domain::Domain;
use groups::{Group, Grouping};
use pxtune_engine::batch;
use pxtune_engine::storage::{Catalog, Table};
use pxtune_engine::types::{ArrowLayout, Storing};
use pxtune_sql::schema::TableDef;

const CHUNK_ROWS: u64 = 65_536;
const NULL_SHARE: f64 = 0.05;

pub struct GeneratedRows {
    table: Arc<TableDef>,
    /// Numbered on from the rows that the table holds, so that a second load brings new keys.
    rows: std::ops::Range<u64>,
    skew: f64,
    seed: u64,
    groups: Vec<Group>,
    /// For each foreign key to the table itself, pairs of a column and the column that it refers to.
    own_references: Vec<Vec<(usize, usize)>>,
    may_be_null: Vec<usize>,
    constants: Constants,
}

/// The engine cannot hold that many rows in less.
pub fn least_bytes(table: &TableDef, rows: u64) -> u64 {
    let widths = table.columns.iter().map(|column| column.column_type.ty.arrow().primitive_width().unwrap_or(16));
    rows.saturating_mul(widths.sum::<usize>() as u64)
}

impl GeneratedRows {
    pub fn new(stored: &Table, catalog: &Catalog, count: u64, skew: f64, seed: u64, demands: &Demands) -> Result<Self> {
        let (rows, table) = (stored.row_count()..stored.row_count() + count, Arc::clone(&stored.def));
        let mut grouping = Grouping::new(stored, catalog, rows.end, skew > 0.0, demands)?;
        let constants = Constants::new(&mut grouping, &demands.conditions, &rows)?;
        let Grouping { groups, may_be_null, .. } = grouping;
        let own_keys = table.foreign_keys.iter().filter(|key| parents::is_own(&table, key));
        let own_references = own_keys
            .map(|key| {
                parents::referred(&table, key).map(|referred| key.columns.iter().copied().zip(referred).collect())
            })
            .try_collect()?;
        let seed = table.name.to_lowercase().bytes().fold(seed, |seed, byte| generator(seed, byte.into(), 0).random());
        Ok(Self { table, rows, skew, seed, groups, own_references, may_be_null, constants })
    }

    /// Which of its domain's values a group takes in a row: a pure function, so any thread can make any row.
    fn numbers(&self, at: usize, rows: &[u64]) -> Result<Vec<u64>> {
        let (group, generator) = (&self.groups[at], |row| generator(self.seed, at as u64, row));
        let size = group.size;
        let zipf = Zipf::new(size as f64, self.skew)?;
        let number = |&row: &u64| match group.place {
            // Turning a digit by the lower ones keeps rows distinct, and uses all of a parent's keys.
            Some(place @ 2..) if group.is_given() => {
                (row / place + generator(row % place).random_range(0..size)) % size
            }
            Some(place) => row / place % size,
            None if self.skew > 0.0 => (generator(row).sample(zipf) as u64).clamp(1, size) - 1,
            None => generator(row).random_range(0..size),
        };
        Ok(rows.iter().map(number).collect())
    }

    fn columns(&self, rows: &[u64]) -> Result<Vec<ArrayRef>> {
        let mut columns =
            self.table.columns.iter().map(|column| new_null_array(&column.column_type.ty.arrow(), 0)).collect_vec();
        for (at, group) in self.groups.iter().enumerate() {
            let shared = match &group.domain {
                Domain::Matching(matching) => {
                    matching.shared.iter().map(|column| Arc::clone(&columns[*column])).collect()
                }
                _ => Vec::new(),
            };
            for (column, values) in group.columns.iter().zip(group.domain.values(self.numbers(at, rows)?, &shared)?) {
                columns[*column] = values;
            }
        }
        Ok(columns)
    }

    /// An earlier row that agrees with `row` in the columns that a foreign key shares with the key it refers to.
    fn earlier_row(&self, reference: &[(usize, usize)], stream: u64, row: u64) -> u64 {
        let is_shared = |group: &&Group| reference.iter().any(|(from, to)| from == to && group.columns.contains(from));
        let is_unique = |group: &Group| {
            group.place.is_some() && reference.iter().any(|(from, to)| from != to && group.columns.contains(from))
        };
        let period = |group: &Group| group.place.map_or(u64::MAX, |place| place.saturating_mul(group.size));
        let period = self.groups.iter().filter(is_shared).map(period).max().unwrap_or(1);
        if row < period || self.groups.iter().any(is_unique) {
            return row;
        }
        row - period * generator(self.seed, stream, row).random_range(1..=row / period)
    }
}

fn generator(seed: u64, stream: u64, row: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed.wrapping_add(stream << 40) ^ row)
}

impl Chunks for GeneratedRows {
    fn count(&self) -> usize {
        (self.rows.end - self.rows.start).div_ceil(CHUNK_ROWS) as usize
    }

    fn read(&self, chunk: usize) -> Result<Vec<ArrayRef>> {
        let start = self.rows.start + chunk as u64 * CHUNK_ROWS;
        let rows = (start..self.rows.end.min(start + CHUNK_ROWS)).collect_vec();
        let mut columns = self.columns(&rows)?;
        // Groups took the first random streams.
        let mut streams = self.groups.len() as u64..;
        for (reference, stream) in self.own_references.iter().zip(&mut streams) {
            let parents =
                self.columns(&rows.iter().map(|row| self.earlier_row(reference, stream, *row)).collect_vec())?;
            for (column, referred) in reference {
                columns[*column] = self.table.columns[*column].column_type.store(&parents[*referred])?;
            }
        }
        for (column, stream) in self.may_be_null.iter().zip(&mut streams) {
            let null = new_null_array(columns[*column].data_type(), 1);
            let is_null = |row: &u64| generator(self.seed, stream, *row).random_bool(NULL_SHARE);
            let sources = rows.iter().enumerate().map(|(at, row)| if is_null(row) { (1, 0) } else { (0, at) });
            columns[*column] = batch::interleave(&[&columns[*column], &null], &sources.collect_vec());
        }
        self.constants.apply(&mut columns, &rows, |row| generator(self.seed, streams.start, row));
        Ok(columns)
    }
}
