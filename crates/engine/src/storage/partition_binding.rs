//! Binds and checks PARTITION BY.

use std::cmp::Ordering;
use std::collections::HashSet;

use sqlparser::ast::{self, Ident};

use super::partition::{Partitioner, Scheme};
use crate::batch::{Batch, ColumnId};
use crate::error::{Error, Result};
use crate::expr::Expr;
use crate::expr::bind::{Environment, Scope, bind, constant};
use crate::types::{ArrayValue, SqlType, Value};
use pxtune_sql::schema::{Partition, PartitionMethod, Partitioning, TableDef};
use pxtune_sql::suggestion;

impl Partitioner {
    /// Sees no variables, so that a definition means the same in every session.
    pub fn bind(def: &TableDef, stated: &Partitioning) -> Result<Self> {
        let mut scope = TableScope { def, environment: Environment::default() };
        let keys: Vec<Expr> = match stated.keys.as_slice() {
            [] => def.primary_key.iter().map(|position| scope.column(*position)).collect(),
            keys => keys.iter().map(|key| bind(key, &mut scope)).collect::<Result<_>>()?,
        };
        let is_unfit = |key: &Expr| key.columns().is_empty() || key.is_volatile() || key.ty == SqlType::Bool;
        if keys.is_empty() || keys.iter().any(is_unfit) {
            let message = "PARTITION BY needs columns, or fixed functions of them; KEY () needs a primary key";
            return Err(Error::invalid(message).at(stated.span));
        }
        let mut names = HashSet::new();
        let partitions = &stated.partitions;
        if let Some(Partition { name, .. }) = partitions.iter().find(|p| !names.insert(p.name.value.to_lowercase())) {
            return Err(invalid(name, format!("two partitions are named '{}'", name.value)));
        }
        let scheme = match (stated.method, keys.as_slice()) {
            (PartitionMethod::Hash, [Expr { ty: SqlType::Int, .. }]) => Scheme::Hash,
            // Oracle mode hashes any columns.
            (PartitionMethod::Hash | PartitionMethod::Key, _) => Scheme::Key,
            (PartitionMethod::Range, _) => ranges(partitions, &keys, &scope.environment)?,
            (PartitionMethod::List, _) => lists(partitions, &keys, &scope.environment)?,
        };
        Ok(Self { keys, scheme, names: partitions.iter().map(|p| p.name.value.clone()).collect() })
    }
}

fn invalid(place: &Ident, message: String) -> Error {
    Error::invalid(message).at(place.span)
}

/// One value for each key, of its type; `None` is MAXVALUE.
type Tuple = Vec<Option<Value>>;

fn tuples(partition: &Partition, keys: &[Expr], environment: &Environment) -> Result<Vec<Tuple>> {
    let name = &partition.name;
    let value = |expr: &ast::Expr, key: &Expr| {
        let typed = Expr::literal(constant(expr, environment)?).cast(key.ty)?.evaluate(&Batch::unit())?;
        Ok(Value::at(&typed, 0))
    };
    let tuple = |values: &Vec<Option<ast::Expr>>| {
        if values.len() != keys.len() {
            return Err(Error::invalid(format!("it needs a value for each of the {} partitioning keys", keys.len())));
        }
        values.iter().zip(keys).map(|(expr, key)| expr.as_ref().map(|expr| value(expr, key)).transpose()).collect()
    };
    let tuples = partition.values.iter().map(tuple).collect::<Result<_>>();
    tuples.map_err(|error| invalid(name, format!("partition '{}': {error}", name.value)))
}

fn ranges(partitions: &[Partition], keys: &[Expr], environment: &Environment) -> Result<Scheme> {
    let mut bounds: Vec<Tuple> = Vec::new();
    for partition in partitions {
        let bound = tuples(partition, keys, environment)?.concat();
        if bound.contains(&Some(Value::Null)) || bounds.last().is_some_and(|previous| !is_below(previous, &bound)) {
            let name = &partition.name;
            let message = format!("the bound of partition '{}' must be a value above the one before it", name.value);
            return Err(invalid(name, message));
        }
        bounds.push(bound);
    }
    Ok(Scheme::Range(bounds))
}

fn is_below(lower: &Tuple, upper: &Tuple) -> bool {
    let order = |pair: (&Option<Value>, &Option<Value>)| match pair {
        (Some(lower), Some(upper)) => lower.compare(upper).unwrap_or(Ordering::Equal),
        (lower, upper) => lower.is_none().cmp(&upper.is_none()),
    };
    lower.iter().zip(upper).map(order).find(|order| order.is_ne()) == Some(Ordering::Less)
}

fn lists(partitions: &[Partition], keys: &[Expr], environment: &Environment) -> Result<Scheme> {
    let mut seen = HashSet::new();
    let mut lists = Vec::new();
    for partition in partitions {
        let list: Vec<Vec<Value>> = tuples(partition, keys, environment)?
            .into_iter()
            .map(|tuple| tuple.into_iter().flatten().collect())
            .collect();
        let printed = |tuple: &Vec<Value>| tuple.iter().zip(keys).map(|(value, key)| value.print(key.ty)).collect();
        // DEFAULT counts as the tuple of no values.
        let mut entries = list.iter().map(printed).chain(list.is_empty().then(Vec::new));
        if !entries.all(|entry| seen.insert(entry)) {
            let name = &partition.name;
            return Err(invalid(name, format!("partition '{}' lists a value that is listed already", name.value)));
        }
        lists.push(list);
    }
    Ok(Scheme::List(lists))
}

struct TableScope<'a> {
    def: &'a TableDef,
    environment: Environment,
}

impl TableScope<'_> {
    fn column(&self, position: usize) -> Expr {
        Expr::column(ColumnId(position as u32), self.def.columns[position].column_type.ty)
    }
}

impl Scope for TableScope<'_> {
    fn environment(&self) -> &Environment {
        &self.environment
    }

    fn resolve(&mut self, expr: &ast::Expr) -> Result<Option<Expr>> {
        let name = match expr {
            ast::Expr::Identifier(name) => name.clone(),
            // Oracle mode quotes names so.
            ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::DoubleQuotedString(name), span }) => {
                Ident::with_span(*span, name)
            }
            _ => return Ok(None),
        };
        let position = self.def.column(&name.value).ok_or_else(|| {
            let suggestion = suggestion(&name.value, self.def.columns.iter().map(|column| column.name.as_str()));
            invalid(&name, format!("table '{}' has no column '{}'{suggestion}", self.def.name, name.value))
        })?;
        Ok(Some(self.column(position)))
    }
}
