//! FROM: tables, derived tables and joins.

use std::sync::Arc;

use itertools::Itertools;
use sqlparser::ast::{self, Ident, JoinConstraint, JoinOperator, Spanned, TableFactor};

use super::names::{self, FromItem, Named, Names, StoredRows, same_name};
use super::query::Selected;
use super::scope::Clause;
use super::{Binder, last_part, refuse};
use crate::error::{Error, Result};
use crate::expr::{Comparator, Expr, Function};
use crate::plan::logical::BlockSource;
use crate::plan::logical::relation::{self, LogicalJoin, LogicalOp, Relation};
use crate::plan::logical::terms;
use crate::plan::node::Scan;
use crate::storage::Table;
use crate::types::SqlType;
use pxtune_sql::hint::{Hint, HintKind, TableRef};

/// A derived table's column up to this size is worked out where it is used, so that its tables join freely.
const MAX_INLINED: usize = 32;

/// Rows, and the names of their columns.
pub struct FromRows {
    pub relation: Relation,
    pub names: Names,
}

impl Binder<'_> {
    pub(super) fn tables<'t>(
        &mut self,
        list: impl IntoIterator<Item = &'t ast::TableWithJoins>,
        block: usize,
    ) -> Result<FromRows> {
        let mut joined: Option<FromRows> = None;
        for item in list {
            let right = self.joined_tables(item, block)?;
            joined = Some(match joined {
                Some(left) => self
                    .join(left, LogicalJoin::Inner, right, &JoinConstraint::None)
                    .map_err(|it| it.at(item.span()))?,
                None => right,
            });
        }
        Ok(joined.unwrap_or_else(|| FromRows { relation: Relation::unit(), names: Names::default() }))
    }

    fn joined_tables(&mut self, tables: &ast::TableWithJoins, block: usize) -> Result<FromRows> {
        let mut left = self.factor(&tables.relation, block)?;
        for join in &tables.joins {
            let right = self.factor(&join.relation, block)?;
            left = match &join.join_operator {
                JoinOperator::Join(on)
                | JoinOperator::Inner(on)
                | JoinOperator::CrossJoin(on)
                | JoinOperator::StraightJoin(on) => self.join(left, LogicalJoin::Inner, right, on),
                JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => self.join(left, LogicalJoin::Left, right, on),
                JoinOperator::Right(on) | JoinOperator::RightOuter(on) => self.right_join(left, right, on),
                JoinOperator::FullOuter(on) => self.join(left, LogicalJoin::Full, right, on),
                _ => Err(Error::unsupported("a SEMI, ANTI, APPLY, ASOF or ARRAY join")),
            }
            .map_err(|error| error.at(join.relation.span()))?;
        }
        Ok(left)
    }

    fn right_join(&mut self, left: FromRows, right: FromRows, constraint: &JoinConstraint) -> Result<FromRows> {
        let (columns, sources) = (right.names.unqualified.len(), right.names.sources.len());
        let mut joined = self.join(right, LogicalJoin::Left, left, constraint)?;
        joined.names.sources.rotate_left(sources);
        // With USING or NATURAL, MySQL does list the right table's columns first.
        if matches!(constraint, JoinConstraint::On(_) | JoinConstraint::None) {
            joined.names.unqualified.rotate_left(columns);
        }
        Ok(joined)
    }

    pub(super) fn join(
        &mut self,
        mut left: FromRows,
        kind: LogicalJoin,
        mut right: FromRows,
        on: &JoinConstraint,
    ) -> Result<FromRows> {
        relation::check_joined(left.names.sources.len() + right.names.sources.len())?;
        // A value of a side that gets padded with NULLs must be worked out before that.
        if kind != LogicalJoin::Inner {
            right.relation.hold(right.names.values_mut(), &mut self.columns);
        }
        if kind == LogicalJoin::Full {
            left.relation.hold(left.names.values_mut(), &mut self.columns);
        }
        let mut terms = match on {
            JoinConstraint::Using(list) => {
                let shared = list.iter().map(last_part).collect::<Result<Vec<_>>>()?;
                merge_columns(&mut left.names, &mut right.names, &shared, kind)?
            }
            JoinConstraint::Natural => {
                let in_both =
                    left.names.unqualified.iter().filter(|column| {
                        right.names.unqualified.iter().any(|other| same_name(&other.name, &column.name))
                    });
                let shared = in_both.map(|column| Ident::new(&column.name)).collect_vec();
                merge_columns(&mut left.names, &mut right.names, &shared, kind)?
            }
            JoinConstraint::UsingAlias(..) => return Err(Error::unsupported("an alias for USING")),
            JoinConstraint::On(_) | JoinConstraint::None => Vec::new(),
        };
        let (FromRows { relation: mut left, mut names }, FromRows { relation: mut right, names: added }) =
            (left, right);
        names.extend(added)?;
        if let JoinConstraint::On(condition) = on {
            self.enter(names, Clause::On);
            if kind == LogicalJoin::Inner {
                let relation = self.filter(left.join(kind, right, terms), condition)?;
                return Ok(FromRows { relation, names: self.leave().names });
            }
            terms = terms::conjuncts(self.expr(condition)?);
            let frame = self.leave();
            names = frame.names;
            for subquery in frame.subqueries {
                let read = subquery.read();
                let side = match [&right, &left].map(|side| !read.is_disjoint(&side.columns())) {
                    [true, true] => {
                        let feature = "a subquery in an outer join's ON that reads both sides of the join";
                        return Err(Error::unsupported(feature).at(subquery.span));
                    }
                    [_, false] => &mut right,
                    [false, true] => &mut left,
                };
                *side = subquery.join_to(side.take(), &mut self.columns)?;
            }
        }
        if kind != LogicalJoin::Inner {
            self.columns.pad(&right.columns());
        }
        if kind == LogicalJoin::Full {
            self.columns.pad(&left.columns());
        }
        Ok(FromRows { relation: left.join(kind, right, terms), names })
    }

    pub(super) fn factor(&mut self, factor: &TableFactor, block: usize) -> Result<FromRows> {
        let (first_id, first_block) = (self.columns.next_id(), self.blocks.len());
        let (relation, source) = match factor {
            TableFactor::Table {
                name, alias, args, with_hints, version, partitions, sample, index_directives, ..
            } => {
                let clauses = [
                    (args.is_some(), "a table function"),
                    (!with_hints.is_empty(), "WITH after a table"),
                    (version.is_some(), "reading an earlier version of a table"),
                    (sample.is_some(), "TABLESAMPLE"),
                ];
                refuse(&clauses, || name.span())?;
                let table = last_part(name)?;
                let own_name = table.value.split('@').next().unwrap_or_default();
                let label = alias.as_ref().map_or(own_name, |alias| &alias.name.value).to_lowercase();
                if name.0.len() == 1
                    && let Some(selected) = self.named_query(&table)?
                {
                    refuse(&[(!partitions.is_empty(), "PARTITION on a WITH query")], || table.span)?;
                    self.derived(selected, label, alias.as_ref())?
                } else if let Some(mut selected) = self.view(&table)? {
                    refuse(&[(!partitions.is_empty(), "PARTITION on a view")], || table.span)?;
                    let stored = selected.tables.sources.pop().and_then(|source| source.stored);
                    let (relation, source) =
                        self.derived(selected, label, alias.as_ref()).map_err(|it| it.at(table.span))?;
                    (relation, FromItem { stored, ..source })
                } else if table.quote_style.is_none() && same_name(&table.value, "dual") {
                    (Relation::unit(), FromItem { alias: label, columns: Vec::new(), stored: None })
                } else {
                    let renames = alias.as_ref().is_some_and(|alias| !alias.columns.is_empty());
                    refuse(&[(renames, "a column list after a table's alias")], || table.span)?;
                    let table = self.table(&table)?;
                    self.blocks[block].hints.extend(index_directives.iter().map(|it| index_hint(it, &label)));
                    self.scan(table, label, block, partitions)?
                }
            }
            TableFactor::Derived { lateral, subquery, alias, sample } => {
                refuse(&[(*lateral, "LATERAL"), (sample.is_some(), "TABLESAMPLE")], || factor.span())?;
                let selected = self.query(subquery)?;
                let label = alias.as_ref().map(|alias| alias.name.value.to_lowercase()).unwrap_or_default();
                self.derived(selected, label, alias.as_ref()).map_err(|error| error.at(factor.span()))?
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                refuse(&[(alias.is_some(), "an alias for a join in brackets")], || factor.span())?;
                return self.joined_tables(table_with_joins, block);
            }
            TableFactor::TableFunction { .. } if factor.to_string().to_uppercase().contains("GENERATOR") => {
                let message = "TABLE(GENERATOR(n)) is not supported by the built-in engine; for test rows, write the line \
                               `-- load: TABLE generate n`";
                return Err(Error::invalid(message).at(factor.span()));
            }
            TableFactor::Pivot { .. } | TableFactor::Unpivot { .. } => {
                return Err(Error::unsupported("PIVOT or UNPIVOT").at(factor.span()));
            }
            _ => return Err(Error::unsupported(format!("{factor} in FROM")).at(factor.span())),
        };
        if source.stored.is_none() || self.blocks.len() > first_block {
            let nested = (first_block..self.blocks.len()).collect();
            self.blocks[block].derived.push((source.alias.clone(), nested));
        }
        self.sources.push(BlockSource { block, alias: source.alias.clone(), ids: first_id..self.columns.next_id() });
        Ok(FromRows { relation, names: Names::of(source) })
    }

    /// A table behind a database link is planned as the local table of its name.
    pub(super) fn table(&mut self, name: &Ident) -> Result<Arc<Table>> {
        let lower_name = name.value.to_lowercase();
        if let Some(table) = self.catalog.tables.get(&lower_name) {
            return Ok(table.clone());
        }
        let error = match lower_name.split_once('@') {
            Some((table, link)) if self.catalog.database_links.contains(link) => {
                self.traits.database_link = Some(link.to_owned());
                match self.catalog.tables.get(table) {
                    Some(table) => return Ok(table.clone()),
                    None => Error::unsupported(format!("reading '{table}' through the database link '{link}'")),
                }
            }
            Some((_, link)) => Error::invalid(format!("database link '{link}' doesn't exist")),
            None => return self.catalog.table(&name.value).cloned().map_err(|error| error.at(name.span)),
        };
        Err(error.at(name.span))
    }

    fn scan(
        &mut self,
        table: Arc<Table>,
        alias: String,
        block: usize,
        partitions: &[Ident],
    ) -> Result<(Relation, FromItem)> {
        self.columns.count_read()?;
        let ids = (0..table.def.columns.len()).map(|at| (at, self.columns.add_stored(&table, at))).collect_vec();
        let row_id = self.columns.add(SqlType::Int);
        let named =
            |(at, id): &(usize, _)| Named { name: table.def.columns[*at].name.clone(), value: self.columns.read(*id) };
        let source = FromItem {
            alias: alias.clone(),
            columns: ids.iter().map(named).collect(),
            stored: Some(StoredRows {
                table: table.clone(),
                row_id,
                values: ids.iter().map(|(_, id)| self.columns.read(*id)).collect(),
            }),
        };
        let scan = Scan {
            partitions: named_partitions(&table, partitions)?,
            table,
            alias,
            block,
            columns: ids,
            row_id: Some(row_id),
            filter: None,
            index: None,
            keys: None,
            by_partition: false,
            join_filters: Vec::new(),
        };
        Ok((Relation::new(LogicalOp::Scan(Box::new(scan)), Vec::new()), source))
    }

    fn derived(
        &mut self,
        selected: Selected,
        label: String,
        alias: Option<&ast::TableAlias>,
    ) -> Result<(Relation, FromItem)> {
        let Selected { mut relation, mut items, .. } = selected;
        if let Some(alias) = alias {
            rename_columns(&mut items, alias)?;
        }
        if let Some(name) = items.iter().map(|item| item.name.to_lowercase()).duplicates().next() {
            return Err(Error::invalid(format!("duplicate column name '{name}'")));
        }
        let held = items
            .iter_mut()
            .map(|item| &mut item.value)
            .filter(|value| value.is_volatile() || terms::size(value) > MAX_INLINED || value.columns().is_empty());
        relation.hold(held, &mut self.columns);
        Ok((relation, FromItem { alias: label, columns: items, stored: None }))
    }
}

/// Applies the column list of `name (a, b)`.
pub fn rename_columns(items: &mut [Named], alias: &ast::TableAlias) -> Result<()> {
    if !alias.columns.is_empty() && alias.columns.len() != items.len() {
        let (name, given, selected) = (&alias.name.value, alias.columns.len(), items.len());
        let message = format!("'{name}' names {given} columns, but its query has {selected}");
        return Err(Error::invalid(message).at(alias.name.span));
    }
    items.iter_mut().zip(&alias.columns).for_each(|(item, column)| item.name.clone_from(&column.name.value));
    Ok(())
}

/// Leaves each shared column once, at the front of the left side's, and returns the terms that join on them.
fn merge_columns(left: &mut Names, right: &mut Names, shared: &[Ident], kind: LogicalJoin) -> Result<Vec<Expr>> {
    const CLAUSE: &str = "the FROM clause";
    let (mut terms, mut merged) = (Vec::new(), Vec::new());
    for name in shared {
        let [ours, theirs] = [&*left, &*right].map(|side| {
            let found = names::find(&side.unqualified, name, CLAUSE)?;
            found.cloned().ok_or_else(|| names::unknown_column(std::slice::from_ref(name), CLAUSE))
        });
        let (ours, theirs) = (ours?, theirs?);
        terms.push(terms::compare(ours.clone(), Comparator::Equal, theirs.clone())?);
        let value = if kind == LogicalJoin::Full { Expr::call(Function::Coalesce, vec![ours, theirs])? } else { ours };
        merged.push((name, value));
    }
    let merged_value = |column: &Named| merged.iter().find(|(name, _)| same_name(&column.name, &name.value));
    right.unqualified.retain(|column| merged_value(column).is_none());
    left.unqualified.sort_by_key(|column| merged_value(column).is_none());
    for column in &mut left.unqualified {
        if let Some((_, value)) = merged_value(column) {
            column.value = value.clone();
        }
    }
    Ok(terms)
}

fn named_partitions(table: &Table, names: &[Ident]) -> Result<Option<Vec<u32>>> {
    let known = table.partitioner().map_or(&[][..], |partitioning| &partitioning.names);
    let position = |name: &Ident| {
        let found = known.iter().position(|known| same_name(known, &name.value));
        let unknown = || Error::invalid(format!("unknown partition '{}' in table '{}'", name.value, table.def.name));
        found.map(|at| at as u32).ok_or_else(|| unknown().at(name.span))
    };
    let chosen = names.iter().map(position).collect::<Result<Vec<_>>>()?;
    Ok((!chosen.is_empty()).then(|| chosen.into_iter().sorted().dedup().collect()))
}

/// MySQL's USE, FORCE and IGNORE INDEX, as the hint of the same effect.
fn index_hint(directive: &ast::TableIndexDirective, alias: &str) -> Hint {
    let table = TableRef { alias: alias.to_owned(), block: None };
    let index = match directive {
        ast::TableIndexDirective::MySql(hints) if hints.hint_type != ast::TableIndexHintType::Ignore => {
            hints.index_names.first()
        }
        _ => None,
    };
    let kind = match index {
        Some(index) => HintKind::Index(table, index.value.to_lowercase()),
        None => HintKind::Full(table),
    };
    Hint { text: directive.to_string(), block: None, kind }
}
