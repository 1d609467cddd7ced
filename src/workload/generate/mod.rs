//! Seeded rows that fit a table's types, keys, partitions and foreign keys.
//!
//! Columns are filled in groups: a foreign key's columns together, most others alone. A group takes a value from its
//! domain, at random or, where a key must be unique, by one digit of the row's number.

mod domain;
mod parents;
mod partitions;

use std::sync::Arc;

use anyhow::{Result, ensure};
use arrow_array::{ArrayRef, BooleanArray, new_null_array};
use itertools::Itertools;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::Zipf;

use super::Rows;
use domain::Domain;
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
}

struct Group {
    columns: Vec<usize>,
    domain: Domain,
    /// The domain's size, which for some takes long to work out.
    size: u64,
    is_key: bool,
    /// Takes the digit of the row's number that has this place value; `None` draws at random.
    place: Option<u64>,
}

impl Group {
    fn new(columns: Vec<usize>, domain: Domain) -> Self {
        Self { columns, size: domain.size(), domain, is_key: false, place: None }
    }

    /// Whether its values come from elsewhere: a parent's rows or a partition's list.
    fn is_given(&self) -> bool {
        matches!(self.domain, Domain::Listed(_) | Domain::Matching(_))
    }
}

fn unique_keys(table: &TableDef) -> Vec<Vec<usize>> {
    let indexes = table.indexes.iter().filter(|index| index.unique).map(|index| index.columns.clone());
    let counters = table.columns.iter().positions(|column| column.auto_increment).map(|column| vec![column]);
    indexes
        .chain(counters)
        .chain([table.primary_key.clone()])
        .filter(|key| !key.is_empty())
        .sorted_by_key(Vec::len)
        .collect()
}

impl GeneratedRows {
    pub fn new(stored: &Table, catalog: &Catalog, count: u64, skew: f64, seed: u64) -> Result<Self> {
        let (rows, table) = (stored.row_count()..stored.row_count() + count, Arc::clone(&stored.def));
        let keys = unique_keys(&table);
        let is_free = |groups: &[Group], column: &usize| !groups.iter().any(|group| group.columns.contains(column));

        let mut groups = parents::groups(&table, catalog)?;
        groups
            .extend(partitions::listed(stored)?.filter(|listed| listed.columns.iter().all(|at| is_free(&groups, at))));
        let deciding = partitions::columns(stored);
        let mut may_be_null = Vec::new();
        for (at, column) in table.columns.iter().enumerate() {
            if is_free(&groups, &at) {
                // A key needs a value for every row only where it may have to be unique by itself.
                let is_key = keys.iter().any(|key| key.contains(&at) && !has_better_column(&table, key, at));
                groups
                    .push(Group { is_key, ..Group::new(vec![at], Domain::of(&column.column_type, rows.end, is_key)) });
                may_be_null
                    .extend((column.nullable && !deciding.contains(&at) && !keys.concat().contains(&at)).then_some(at));
            }
        }
        partitions::confine(stored, &mut groups, rows.end)?;
        groups.iter_mut().for_each(|group| group.size = group.domain.size());
        for key in &keys {
            let distinct = make_unique(&mut groups, key, rows.end, skew > 0.0);
            let names = key.iter().map(|column| &table.columns[*column].name).join(", ");
            ensure!(
                distinct >= rows.end,
                "its unique key ({names}) can take only {distinct} values; ask for fewer rows"
            );
        }

        let own_keys = table.foreign_keys.iter().filter(|key| parents::is_own(&table, key));
        let own_references = own_keys
            .map(|key| {
                parents::referred(&table, key).map(|referred| key.columns.iter().copied().zip(referred).collect())
            })
            .try_collect()?;
        let seed = table.name.to_lowercase().bytes().fold(seed, |seed, byte| generator(seed, byte.into(), 0).random());
        Ok(Self { table, rows, skew, seed, groups, own_references, may_be_null })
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

/// Whether a key's other columns suit counting rows better than `column`, a date, does.
fn has_better_column(table: &TableDef, key: &[usize], column: usize) -> bool {
    let is_date = |column: usize| table.columns[column].column_type.ty.arrow().is_temporal();
    let is_foreign = |column: &usize| table.foreign_keys.iter().any(|key| key.columns.contains(column));
    is_date(column) && key.iter().any(|other| !is_date(*other) && !is_foreign(other))
}

/// Spells the row's number with the key's groups as digits, and returns how many rows that tells apart.
fn make_unique(groups: &mut [Group], key: &[usize], rows: u64, skewed: bool) -> u64 {
    let mut inside =
        groups.iter_mut().filter(|group| group.columns.iter().all(|column| key.contains(column))).collect_vec();
    // Parents first gives each its few lines, numbered from 1; under skew, parents are better left to chance.
    inside
        .sort_by_key(|group| (!(skewed && !group.is_given() && group.size >= rows), !group.is_given(), !group.is_key));
    let mut distinct = 1_u64;
    while distinct < rows {
        let spelled = inside.iter().positions(|group| group.place == Some(distinct)).max_by_key(|at| inside[*at].size);
        let Some(at) = spelled.or_else(|| inside.iter().position(|group| group.place.is_none())) else { break };
        let group = inside.remove(at);
        group.place = Some(distinct);
        distinct = distinct.saturating_mul(group.size);
    }
    distinct
}

fn generator(seed: u64, stream: u64, row: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed.wrapping_add(stream << 40) ^ row)
}

impl Rows for GeneratedRows {
    fn chunks(&self) -> usize {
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
        for (column, stream) in self.may_be_null.iter().zip(streams) {
            let nulls = rows.iter().map(|row| generator(self.seed, stream, *row).random_bool(NULL_SHARE)).collect_vec();
            columns[*column] = arrow_select::nullif::nullif(&columns[*column], &BooleanArray::from(nulls))?;
        }
        Ok(columns)
    }
}
