//! Follows a statement's names to the stored columns that they stand for.

use itertools::Itertools;
use pxtune_load::generate::demands::Condition;
use pxtune_sql::{Tree, TreePart, walk};
use sqlparser::ast::{
    self, FromTable, JoinConstraint, JoinOperator, SelectItem, SetExpr, TableFactor, TableWithJoins,
    UpdateTableFromKind,
};

use super::{Schema, lower};

/// Each `SELECT *` of a query joined to itself doubles its columns.
const MOST_COLUMNS: usize = 4096;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Column {
    /// In `Analysis::tables`.
    pub table: usize,
    pub name: String,
}

/// Something in a FROM.
#[derive(Clone, Default)]
struct FromItem {
    alias: String,
    /// Each name with the columns that give its values: none for a computed one, several under a UNION.
    columns: Vec<(String, Vec<Column>)>,
    /// Tables whose columns are not known, as on a server, and that so may have any.
    unknown: Vec<usize>,
}

impl FromItem {
    fn known(&self, name: &str) -> Option<Vec<Column>> {
        self.columns.iter().find(|(own, _)| own == name).map(|(_, columns)| columns.clone())
    }

    fn possible(&self, name: &str) -> Vec<Column> {
        let unknown = || self.unknown.iter().map(|table| Column { table: *table, name: name.into() }).collect();
        self.known(name).unwrap_or_else(unknown)
    }

    fn aliased(mut self, alias: Option<&ast::TableAlias>) -> Self {
        if let Some(alias) = alias {
            self.alias = lower(&alias.name);
            self.columns.iter_mut().zip(&alias.columns).for_each(|((name, _), new)| *name = lower(&new.name));
        }
        self
    }

    fn add_columns_of(&mut self, other: &FromItem) {
        self.columns.extend(other.columns.iter().take(MOST_COLUMNS.saturating_sub(self.columns.len())).cloned());
        self.unknown = self.unknown.iter().chain(&other.unknown).copied().unique().collect();
    }
}

/// What one statement compares.
pub struct Analysis<'s> {
    schema: &'s Schema,
    /// A table's name for each time that it is read.
    pub tables: Vec<String>,
    pub conditions: Vec<(Column, Condition)>,
    pub equalities: Vec<(Column, Column)>,
    /// NOT EXISTS, NOT IN or MERGE.
    pub(super) has_anti_join: bool,
    pub(super) has_null_test: bool,
    has_outer_join: bool,
    /// The left side of an IN, until its subquery is met.
    pub(super) awaiting_subquery: Vec<Column>,
    /// The FROM of each query that is being read, outermost first.
    scopes: Vec<Vec<FromItem>>,
    named_queries: Vec<FromItem>,
}

impl<'s> Analysis<'s> {
    pub fn of(statement: &ast::Statement, schema: &'s Schema) -> Self {
        let mut analysis = Self {
            schema,
            tables: Vec::new(),
            conditions: Vec::new(),
            equalities: Vec::new(),
            has_anti_join: false,
            has_null_test: false,
            has_outer_join: false,
            awaiting_subquery: Vec::new(),
            scopes: Vec::new(),
            named_queries: Vec::new(),
        };
        analysis.statement(statement);
        analysis
    }

    pub fn looks_for_unmatched(&self) -> bool {
        self.has_anti_join || (self.has_outer_join && self.has_null_test)
    }

    /// The stored columns that a name, with any qualifiers before it, stands for.
    pub(super) fn resolve(&self, parts: &[ast::Ident]) -> Vec<Column> {
        let mut items = self.scopes.iter().rev().flatten();
        match &parts.iter().map(lower).collect_vec()[..] {
            [.., alias, name] => {
                items.find(|item| item.alias == *alias).map(|found| found.possible(name)).unwrap_or_default()
            }
            [name] => (items.clone().find_map(|item| item.known(name)))
                .unwrap_or_else(|| items.flat_map(|item| item.possible(name)).collect()),
            [] => Vec::new(),
        }
    }

    pub(super) fn equate(&mut self, left: &[Column], right: &[Column]) {
        let pairs = left.iter().cartesian_product(right).filter(|(left, right)| left != right);
        self.equalities.extend(pairs.take(MOST_COLUMNS).map(|(left, right)| (left.clone(), right.clone())));
    }

    fn statement(&mut self, statement: &ast::Statement) {
        self.scopes.push(Vec::new());
        match statement {
            ast::Statement::Update(update) => {
                self.from(std::slice::from_ref(&update.table));
                if let Some(UpdateTableFromKind::BeforeSet(more) | UpdateTableFromKind::AfterSet(more)) = &update.from {
                    self.from(more);
                }
                update.assignments.iter().for_each(|assignment| self.search(&assignment.value));
                self.search(&update.selection);
            }
            ast::Statement::Delete(delete) => {
                let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = &delete.from;
                self.from(from);
                self.from(delete.using.as_deref().unwrap_or_default());
                self.search(&delete.selection);
            }
            ast::Statement::Merge(merge) => {
                self.has_anti_join = true;
                self.factor(&merge.table);
                self.factor(&merge.source);
                self.search(&merge.on);
                merge.clauses.iter().for_each(|clause| self.search(&clause.predicate));
            }
            other => self.search(other),
        }
        self.scopes.pop();
    }

    /// Reads the comparisons in a part of the statement, and each query in it within a scope of its own.
    fn search(&mut self, tree: &impl Tree) {
        let mut depth = 0;
        walk(tree, |part| match part {
            TreePart::Query(query) => {
                if depth == 0 {
                    let left = std::mem::take(&mut self.awaiting_subquery);
                    if let Some((_, right)) = self.query(query).columns.first() {
                        self.equate(&left, right);
                    }
                }
                depth += 1;
            }
            TreePart::EndOfQuery => depth -= 1,
            TreePart::Expr(expr) if depth == 0 => self.comparison(expr),
            _ => {}
        });
    }

    fn query(&mut self, query: &ast::Query) -> FromItem {
        let outer_names = self.named_queries.len();
        for named in query.with.iter().flat_map(|with| &with.cte_tables) {
            let item = self.query(&named.query).aliased(Some(&named.alias));
            self.named_queries.push(item);
        }
        let item = self.body(&query.body);
        self.named_queries.truncate(outer_names);
        item
    }

    fn body(&mut self, body: &SetExpr) -> FromItem {
        match body {
            SetExpr::Select(select) => self.select(select),
            SetExpr::Query(query) => self.query(query),
            SetExpr::SetOperation { left, right, .. } => {
                let (mut left, right) = (self.body(left), self.body(right));
                for ((_, columns), (_, more)) in left.columns.iter_mut().zip(right.columns) {
                    *columns = columns.drain(..).chain(more).unique().collect();
                }
                left
            }
            SetExpr::Insert(write) | SetExpr::Update(write) | SetExpr::Delete(write) | SetExpr::Merge(write) => {
                self.statement(write);
                FromItem::default()
            }
            _ => FromItem::default(),
        }
    }

    fn select(&mut self, select: &ast::Select) -> FromItem {
        self.scopes.push(Vec::new());
        self.from(&select.from);
        self.search(&select.selection);
        self.search(&select.projection);
        self.search(&select.having);
        let mut selected = FromItem::default();
        for item in &select.projection {
            match item {
                SelectItem::ExprWithAlias { expr, alias } => selected.columns.push((lower(alias), self.columns(expr))),
                SelectItem::UnnamedExpr(expr) => {
                    let name = match expr {
                        ast::Expr::Identifier(name) => Some(name),
                        ast::Expr::CompoundIdentifier(parts) => parts.last(),
                        _ => None,
                    };
                    selected.columns.push((name.map(lower).unwrap_or_default(), self.columns(expr)));
                }
                SelectItem::QualifiedWildcard(ast::SelectItemQualifiedWildcardKind::ObjectName(name), _) => {
                    let named = self.scope().iter().filter(|item| Some(&item.alias) == last_part(name).as_ref());
                    named.for_each(|item| selected.add_columns_of(item));
                }
                _ => self.scope().iter().for_each(|item| selected.add_columns_of(item)),
            }
        }
        self.scopes.pop();
        selected
    }

    fn scope(&mut self) -> &mut Vec<FromItem> {
        self.scopes.last_mut().expect("every statement opens a scope")
    }

    fn from(&mut self, tables: &[TableWithJoins]) {
        use JoinOperator as J;
        for table in tables {
            self.factor(&table.relation);
            for join in &table.joins {
                let before = self.scope().len();
                self.factor(&join.relation);
                match &join.join_operator {
                    J::Join(on) | J::Inner(on) | J::CrossJoin(on) | J::StraightJoin(on) => self.constraint(on, before),
                    J::Left(on) | J::LeftOuter(on) | J::Right(on) | J::RightOuter(on) | J::FullOuter(on) => {
                        self.has_outer_join = true;
                        self.constraint(on, before);
                    }
                    _ => {}
                }
            }
        }
    }

    /// The join's right side begins at the item `right_start` of the scope.
    fn constraint(&mut self, constraint: &JoinConstraint, right_start: usize) {
        let mut sides = [FromItem::default(), FromItem::default()];
        for (at, item) in self.scope().iter().enumerate() {
            sides[usize::from(at >= right_start)].add_columns_of(item);
        }
        let shared = match constraint {
            JoinConstraint::On(condition) => return self.search(condition),
            JoinConstraint::Using(names) => names.iter().filter_map(last_part).collect(),
            JoinConstraint::Natural => sides[1].columns.iter().map(|(name, _)| name.clone()).collect(),
            _ => Vec::new(),
        };
        for name in shared {
            self.equate(&sides[0].possible(&name), &sides[1].possible(&name));
        }
    }

    fn factor(&mut self, factor: &TableFactor) {
        let item = match factor {
            TableFactor::Table { name, alias, .. } => {
                self.table(last_part(name).unwrap_or_default()).aliased(alias.as_ref())
            }
            TableFactor::Derived { subquery, alias, .. } => self.query(subquery).aliased(alias.as_ref()),
            TableFactor::NestedJoin { table_with_joins, .. } => {
                return self.from(std::slice::from_ref(table_with_joins));
            }
            _ => return,
        };
        self.scope().push(item);
    }

    fn table(&mut self, name: String) -> FromItem {
        if let Some(named) = self.named_queries.iter().rfind(|named| named.alias == name) {
            return named.clone();
        }
        let table = self.tables.len();
        self.tables.push(name.clone());
        let Some(outline) = self.schema.get(&name) else {
            return FromItem { alias: name, columns: Vec::new(), unknown: vec![table] };
        };
        let columns = outline.columns.iter().map(|name| (name.clone(), vec![Column { table, name: name.clone() }]));
        FromItem { alias: name, columns: columns.collect(), unknown: Vec::new() }
    }
}

pub fn last_part(name: &ast::ObjectName) -> Option<String> {
    name.0.last()?.as_ident().map(lower)
}
