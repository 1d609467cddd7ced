//! ROLLUP, CUBE, GROUPING SETS and GROUPING. Each row is repeated for each set, and one GROUP BY does the rest.

use itertools::Itertools;
use sqlparser::ast::{self, GroupByWithModifier, Spanned};

use super::Binder;
use super::names::{Named, Names, same_name};
use super::scope::{self, Frame};
use crate::batch::ColumnId;
use crate::error::{Error, Result};
use crate::expr::{Expr, Function};
use crate::plan::logical::relation::{LogicalOp, Relation};
use crate::plan::logical::terms;
use crate::plan::node::Expansion;
use crate::types::SqlType;

const MAX_SETS: usize = 1024;

/// Each set's keys, by their positions in the frame.
pub type GroupingSets = Vec<Vec<usize>>;

/// What stands for each `GROUPING(key)`, and the value that takes its place above the groups.
type Groupings = Vec<(ColumnId, Expr)>;

pub fn has_sets(group_by: &ast::GroupByExpr) -> bool {
    let is_set =
        |key: &ast::Expr| matches!(key, ast::Expr::Rollup(_) | ast::Expr::Cube(_) | ast::Expr::GroupingSets(_));
    matches!(group_by, ast::GroupByExpr::Expressions(keys, modifiers) if !modifiers.is_empty() || keys.iter().any(is_set))
}

impl Binder<'_> {
    pub(super) fn grouping_sets(&mut self, keys: &[ast::Expr], modifiers: &[GroupByWithModifier]) -> Result<()> {
        let each_alone = || keys.iter().map(|key| vec![key.clone()]).collect();
        let items = match modifiers {
            [] => keys.to_vec(),
            [GroupByWithModifier::Rollup] => vec![ast::Expr::Rollup(each_alone())],
            [GroupByWithModifier::GroupingSets(sets)] if keys.is_empty() => vec![sets.clone()],
            [modifier, ..] => return Err(Error::unsupported(format!("GROUP BY ... {modifier}"))),
        };
        let mut sets: GroupingSets = vec![Vec::new()];
        for item in &items {
            let own = self.sets_of(item)?;
            if sets.len() * own.len() > MAX_SETS {
                return Err(
                    Error::invalid(format!("GROUP BY makes more than {MAX_SETS} grouping sets")).at(item.span())
                );
            }
            sets = sets.iter().cartesian_product(&own).map(|(earlier, own)| [&earlier[..], own].concat()).collect();
        }
        self.frame().sets = Some(sets);
        Ok(())
    }

    /// Stops one past the most that there may be.
    fn sets_of(&mut self, item: &ast::Expr) -> Result<GroupingSets> {
        let (ast::Expr::Rollup(lists) | ast::Expr::Cube(lists) | ast::Expr::GroupingSets(lists)) = item else {
            return Ok(vec![vec![self.group_key(item)?]]);
        };
        let keys_of = |list: &Vec<ast::Expr>| list.iter().map(|key| self.group_key(key)).collect::<Result<Vec<_>>>();
        let lists: GroupingSets = lists.iter().map(keys_of).try_collect()?;
        Ok(match item {
            ast::Expr::Rollup(_) => {
                (0..=lists.len()).rev().take(MAX_SETS + 1).map(|kept| lists[..kept].concat()).collect()
            }
            ast::Expr::Cube(_) => lists.into_iter().powerset().take(MAX_SETS + 1).map(|kept| kept.concat()).collect(),
            _ => lists,
        })
    }

    /// `GROUPING(a, b)` has a bit for each key, which is 1 in the rows that sum over that key.
    pub(super) fn grouping(&mut self, function: &ast::Function) -> Result<Expr> {
        let arguments = scope::arguments(function)?;
        if !self.frame().allows_aggregates() || !(1..64).contains(&arguments.len()) {
            return Err(Error::invalid("GROUPING takes keys of a ROLLUP, in the select list, HAVING or ORDER BY"));
        }
        let mut bits = terms::integer(0);
        for argument in arguments {
            let key = self.expr(argument)?.unrounded();
            let known = self.frame().groupings.iter().find(|(_, known)| *known == key).map(|(id, _)| *id);
            let id = known.unwrap_or_else(|| self.columns.add(SqlType::Int));
            self.frame().groupings.extend(known.is_none().then_some((id, key)));
            let shifted = Expr::call(Function::Multiply, vec![bits, terms::integer(2)])?;
            bits = Expr::call(Function::Add, vec![shifted, self.columns.read(id)])?;
        }
        Ok(bits)
    }

    /// Gives each column of a derived table an id of its own. Otherwise two of them that hold the same value could not
    /// be told apart, though a set may group by only one.
    pub(super) fn separate_names(&mut self, relation: Relation, names: &mut Names) -> Relation {
        let (mut seen, mut computed) = (Vec::<(Named, Expr)>::new(), Vec::new());
        let qualified = names.sources.iter_mut().flat_map(|source| &mut source.columns);
        for column in qualified.chain(&mut names.unqualified) {
            let mut alike = seen.iter().filter(|(other, _)| other.value == column.value).peekable();
            let is_alone = alike.peek().is_none() && column.value.as_column().is_some();
            let value = match alike.find(|(other, _)| same_name(&other.name, &column.name)) {
                Some((_, value)) => value.clone(),
                None if is_alone => column.value.clone(),
                None => {
                    let held = column.value.clone().unrounded().stored();
                    let id = self.columns.add_for(&held);
                    computed.push((id, held));
                    self.columns.read(id).shown_with_scale(column.value.ty.scale())
                }
            };
            seen.push((column.clone(), value.clone()));
            column.value = value;
        }
        relation.compute(computed)
    }

    /// The rows to group, and what to group them by: a value for each key of the frame, then any others.
    pub(super) fn expand(&mut self, mut relation: Relation, frame: &Frame) -> Result<(Relation, Vec<Expr>, Groupings)> {
        let mut values = frame.keys.clone();
        let position_of = |key: &Expr| {
            let position = frame.keys.iter().position(|known| known == key);
            position.ok_or_else(|| Error::invalid("the argument of GROUPING is not a key of GROUP BY"))
        };
        let Some(sets) = &frame.sets else {
            let never = |(id, key): &(ColumnId, Expr)| position_of(key).map(|_| (*id, terms::integer(0)));
            return Ok((relation, values, frame.groupings.iter().map(never).try_collect()?));
        };

        let optional = (0..values.len()).filter(|key| sets.iter().any(|set| !set.contains(key))).collect_vec();
        let mut sources = optional.iter().map(|key| values[*key].clone()).collect_vec();
        let mut copies = Vec::new();
        for (key, source) in optional.iter().zip(relation.materialize(&mut sources, &mut self.columns)) {
            let copy = self.columns.add(self.columns.field(source).ty);
            copies.push((copy, source));
            values[*key] = self.columns.read(copy);
        }
        let set_number = self.columns.add(SqlType::Int);
        values.push(self.columns.read(set_number));

        let grouping = |(id, key): &(ColumnId, Expr)| {
            let key = position_of(key)?;
            let without = sets.iter().positions(|set| !set.contains(&key)).map(|number| terms::integer(number as i64));
            let listed = [self.columns.read(set_number)].into_iter().chain(without).collect_vec();
            Ok::<_, Error>((
                *id,
                if listed.len() == 1 { terms::integer(0) } else { Expr::call(Function::InList, listed)?.stored() },
            ))
        };
        let groupings = frame.groupings.iter().map(grouping).try_collect()?;
        let sets = sets.iter().map(|set| optional.iter().map(|key| set.contains(key)).collect()).collect();
        Ok((relation.under(LogicalOp::Expand(Expansion { copies, sets, set_number })), values, groupings))
    }
}
