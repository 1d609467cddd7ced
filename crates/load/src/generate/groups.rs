//! Decides where each column's values come from, and which columns keep the rows distinct.

use anyhow::{Result, ensure};
use arrow_array::ArrayRef;
use itertools::Itertools;
use pxtune_engine::storage::{Catalog, Table};
use pxtune_engine::types::ArrowLayout;
use pxtune_sql::schema::TableDef;

use super::demands::Demands;
use super::domain::Domain;
use super::{joins, parents, partitions};

/// Columns that take their values together.
pub struct Group {
    pub columns: Vec<usize>,
    /// Those of them that alone tell the domain's values apart.
    pub identifying: Vec<usize>,
    pub domain: Domain,
    /// The domain's size, which for some takes long to work out.
    pub size: u64,
    /// It may have to be unique by itself.
    pub is_key: bool,
    /// No value outside the domain is allowed, as with a foreign key or an ENUM.
    pub is_closed: bool,
    /// By a foreign key, or by a statement.
    pub is_joined: bool,
    /// Takes the digit of the row's number that has this place value; `None` draws at random.
    pub place: Option<u64>,
}

impl Group {
    pub fn new(columns: Vec<usize>, domain: Domain) -> Self {
        let (identifying, size) = (columns.clone(), domain.size());
        Self { columns, identifying, domain, size, is_key: false, is_closed: false, is_joined: false, place: None }
    }

    /// Whether its values come from elsewhere, such as a parent's rows or a partition's list.
    pub fn is_given(&self) -> bool {
        matches!(self.domain, Domain::Listed(_) | Domain::Matching(_))
    }
}

/// A table's columns in groups.
pub struct Grouping<'t> {
    stored: &'t Table,
    pub table: &'t TableDef,
    /// What the table will hold in all.
    pub rows: u64,
    /// The unique ones, narrowest first.
    pub keys: Vec<Vec<usize>>,
    /// The columns that decide a row's partition, where not every value has one.
    deciding: Vec<usize>,
    /// Whether the statements may shape the values of keys and of deciding columns too.
    keys_serve: bool,
    pub groups: Vec<Group>,
    pub may_be_null: Vec<usize>,
}

impl<'t> Grouping<'t> {
    pub fn new(stored: &'t Table, catalog: &Catalog, rows: u64, skewed: bool, demands: &Demands) -> Result<Self> {
        let attempt = |keys_serve| {
            let (table, deciding) = (&*stored.def, partitions::columns(stored));
            let (keys, groups, may_be_null) = (unique_keys(table), Vec::new(), Vec::new());
            Self { stored, table, rows, keys, deciding, keys_serve, groups, may_be_null }
                .filled(catalog, skewed, demands)
        };
        // What the table itself needs comes before what the statements would like.
        if demands.is_only_source { attempt(true).or_else(|_| attempt(false)) } else { attempt(false) }
    }

    fn filled(mut self, catalog: &Catalog, skewed: bool, demands: &Demands) -> Result<Self> {
        self.groups = parents::groups(self.table, catalog)?;
        let listed =
            partitions::listed(self.stored)?.filter(|listed| listed.columns.iter().all(|at| self.is_free(*at)));
        self.groups.extend(listed);
        let may_be_null =
            |at: &usize| self.table.columns[*at].nullable && self.is_free(*at) && !self.is_restricted(*at);
        self.may_be_null = (0..self.table.columns.len()).filter(may_be_null).collect();

        joins::add_groups(&mut self, &demands.joins, catalog)?;
        for column in (0..self.table.columns.len()).filter(|column| self.is_free(*column)).collect_vec() {
            self.groups.push(self.own_group(column, demands));
        }
        partitions::confine(self.stored, &mut self.groups, self.rows)?;
        self.groups.iter_mut().for_each(|group| group.size = group.domain.size());
        for key in &self.keys {
            let distinct = make_unique(&mut self.groups, key, self.rows, skewed);
            let names = key.iter().map(|column| &self.table.columns[*column].name).join(", ");
            ensure!(
                distinct >= self.rows,
                "its unique key ({names}) can take only {distinct} values; ask for fewer rows"
            );
        }
        Ok(self)
    }

    fn own_group(&self, column: usize, demands: &Demands) -> Group {
        let column_type = &self.table.columns[column].column_type;
        if let Some(members) = column_type.members.as_ref().filter(|members| !members.names.is_empty()) {
            return Group { is_closed: true, ..Group::new(vec![column], Domain::of_members(members)) };
        }
        let to_come =
            joins::values_to_come(self.table, column, &demands.joins).filter(|_| self.may_follow_joins(column));
        let counts_rows = |key: &Vec<usize>| match to_come {
            Some(_) => key.len() == 1,
            None => !has_better_column(self.table, key, column),
        };
        let is_key = self.keys.iter().any(|key| key.contains(&column) && counts_rows(key));
        let domain = match to_come {
            Some(_) if is_key => Domain::joined(column_type, self.rows, true),
            Some(values) => Domain::joined(column_type, values.clamp(1, self.rows.max(1)), false),
            None => Domain::of(column_type, self.rows, is_key),
        };
        Group { is_key, is_joined: to_come.is_some(), ..Group::new(vec![column], domain) }
    }

    fn is_free(&self, column: usize) -> bool {
        !self.groups.iter().any(|group| group.columns.contains(&column))
    }

    fn is_restricted(&self, column: usize) -> bool {
        self.deciding.contains(&column) || self.keys.iter().any(|key| key.contains(&column))
    }

    pub fn may_follow_joins(&self, column: usize) -> bool {
        let is_listed = self.table.columns[column].column_type.members.is_some();
        self.is_free(column) && !is_listed && (self.keys_serve || !self.is_restricted(column))
    }

    /// The column's group, if it can take a statement's constants without breaking a key.
    pub fn group_for_constants(&self, column: usize) -> Option<usize> {
        let at = self.groups.iter().position(|group| group.columns.contains(&column))?;
        let (group, table) = (&self.groups[at], self.table);
        let is_alone = group.columns.len() == 1;
        let mut foreign_keys = table.foreign_keys.iter().filter(|key| key.columns.contains(&column));
        let refers_to = |key| parents::referred(table, key).is_ok_and(|referred| referred.contains(&column));
        let is_tied = foreign_keys.clone().count() > 1
            || foreign_keys.any(|key| key.columns.len() > 1 || parents::is_own(table, key))
            || table
                .foreign_keys
                .iter()
                .any(|key| parents::is_own(table, key) && refers_to(key) && group.place.is_none())
            || (self.deciding.contains(&column) && self.deciding.len() > 1);
        let is_open = match group.place {
            Some(_) => self.keys_serve && is_alone && !group.is_closed,
            None => is_alone || !group.is_closed,
        };
        (is_open && !is_tied).then_some(at)
    }

    /// `value` is an array of one.
    pub fn has_partition_for(&self, column: usize, value: &ArrayRef) -> bool {
        !self.deciding.contains(&column) || partitions::holds(self.stored, column, value)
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

/// Whether a key's other columns suit counting rows better than `column`, a date, does.
fn has_better_column(table: &TableDef, key: &[usize], column: usize) -> bool {
    let is_date = |column: usize| table.columns[column].column_type.ty.arrow().is_temporal();
    let is_foreign = |column: &usize| table.foreign_keys.iter().any(|key| key.columns.contains(column));
    is_date(column) && key.iter().any(|other| !is_date(*other) && !is_foreign(other))
}

/// Spells the row's number with the key's groups as digits, and returns how many rows that tells apart.
fn make_unique(groups: &mut [Group], key: &[usize], rows: u64, skewed: bool) -> u64 {
    let mut inside =
        groups.iter_mut().filter(|group| group.identifying.iter().all(|column| key.contains(column))).collect_vec();
    // Parents first gives each its few lines, numbered from 1; under skew, parents are better left to chance.
    let counts_alone = |group: &Group| skewed && !group.is_given() && group.size >= rows;
    inside.sort_by_key(|group| std::cmp::Reverse((counts_alone(group), group.is_given(), group.is_key)));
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
