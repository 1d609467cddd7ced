//! What a measured statement does, and whether a rollback undoes it.

use itertools::Itertools;
use sqlparser::ast::{AssignmentTarget, FromTable, ObjectName, Statement, TableFactor, TableObject, TableWithJoins};
use sqlparser::tokenizer::Token;

use super::Ddl;
use super::tokens::Tokens;
use pxtune_sql::{TreePart, walk};

const WRITES: [&str; 5] = ["INSERT", "REPLACE", "UPDATE", "DELETE", "MERGE"];

/// Words after which two correct runs may give different values.
const UNREPEATABLE: &str = "limit fetch rand random uuid uuid_short gen_random_uuid now sysdate curtime \
    current_timestamp current_time localtimestamp localtime unix_timestamp utc_timestamp clock_timestamp \
    statement_timestamp transaction_timestamp timeofday nextval any_value group_concat string_agg array_agg json_agg \
    jsonb_agg json_object_agg json_arrayagg json_objectagg row_number ntile lag lead first_value last_value nth_value \
    rows tablesample sample approx_count_distinct";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Table {
    pub namespace: Option<String>,
    pub name: String,
}

impl std::fmt::Display for Table {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.namespace.iter().chain([&self.name]).join("."))
    }
}

#[derive(Debug, Clone)]
pub struct Effects {
    pub writes: bool,
    /// As by SELECT ... FOR UPDATE.
    pub locks: bool,
    /// As by CREATE TABLE AS or SELECT INTO.
    pub creates: bool,
    pub ddl: Option<Ddl>,
    /// Empty when the text does not tell.
    pub written: Vec<Table>,
    /// Whether every run must give the same values.
    pub is_repeatable: bool,
}

impl Effects {
    /// Fails for anything but one query, write or piece of DDL that can be undone, if only in a scratch space.
    pub fn of(tokens: &Tokens) -> Result<Self, String> {
        if tokens.has(&Token::SemiColon) {
            return Err("it holds several statements, and only one can be measured".into());
        }
        let is_create_as = tokens.is(0, &["CREATE"])
            && (1..4).any(|at| tokens.is(at, &["TABLE"]))
            && tokens.find(&["SELECT"]).is_some();
        let is_query = tokens.is(0, &["SELECT", "WITH", "TABLE", "VALUES"]) || *tokens.token(0) == Token::LParen;
        let ddl = Ddl::of(tokens);
        if !(is_query || is_create_as || ddl.is_some() || tokens.is(0, &WRITES)) {
            return Err(
                "only a query, a write, CREATE TABLE AS, CREATE INDEX or TRUNCATE is sure to be undone afterwards"
                    .into(),
            );
        }
        let has_write = tokens.positions().any(|at| starts_write(tokens, at));
        let selects_into = is_query && !has_write && tokens.find(&["INTO"]).is_some();
        if tokens.has_pair(&["INTO"], &["OUTFILE", "DUMPFILE"]) {
            return Err("SELECT ... INTO writes a file, which no rollback undoes".into());
        }
        let names = tokens.names();
        let is_variable = |name: &String| name.starts_with('@');
        let effects = Self {
            writes: has_write || is_create_as || ddl.is_some() || selects_into,
            locks: tokens.has_pair(&["FOR", "KEY"], &["UPDATE", "SHARE"]) || tokens.has_pair(&["SHARE"], &["MODE"]),
            creates: is_create_as || selects_into,
            written: if has_write {
                written_tables(tokens)
            } else {
                ddl.as_ref().and_then(Ddl::tables_without_plan).unwrap_or_default()
            },
            ddl,
            is_repeatable: !UNREPEATABLE.split_whitespace().any(|word| names.contains(word))
                && !tokens.has_pair(&["DISTINCT"], &["ON"])
                && !names.iter().any(is_variable),
        };
        tokens.dialect.check_measured(tokens, &effects).map(|()| effects)
    }

    /// Whether EXPLAIN takes it, or at least its query.
    pub fn has_plan(&self) -> bool {
        self.ddl.as_ref().and_then(Ddl::tables_without_plan).is_none()
    }

    pub fn is_read_only(&self) -> bool {
        !self.writes && !self.locks
    }

    /// The written tables, for a sentence.
    pub fn targets(&self) -> String {
        match self.written.as_slice() {
            [] if self.creates => "a new table".into(),
            [] => "the tables it names".into(),
            tables => tables.iter().join(", "),
        }
    }
}

/// A write opens the statement, or opens or follows a WITH query. `INSERT(` and `REPLACE(` are string functions.
fn starts_write(tokens: &Tokens, at: usize) -> bool {
    let is_function = tokens.is(at, &["INSERT", "REPLACE"]) && *tokens.token(at + 1) == Token::LParen;
    tokens.is(at, &WRITES) && !is_function && matches!(tokens.before(at), Token::EOF | Token::LParen | Token::RParen)
}

fn written_tables(tokens: &Tokens) -> Vec<Table> {
    let mut names = Vec::new();
    walk(&tokens.parse(), |part| {
        if let TreePart::Statement(statement) = part {
            names.extend(targets_of(statement));
        }
    });
    let table = |name: &ObjectName| {
        let mut parts =
            name.0.iter().rev().filter_map(|part| part.as_ident()).map(|part| tokens.dialect.stored_name(part));
        Some(Table { name: parts.next()?, namespace: parts.next() })
    };
    names.iter().filter_map(table).unique().collect()
}

fn targets_of(statement: &Statement) -> Vec<ObjectName> {
    let part = |name: &ObjectName, from_end| name.0.iter().nth_back(from_end).map(|part| part.to_string());
    match statement {
        Statement::Insert(insert) => match &insert.table {
            TableObject::TableName(name) => vec![name.clone()],
            _ => Vec::new(),
        },
        Statement::Update(update) => {
            let qualifiers = update.assignments.iter().map(|assignment| match &assignment.target {
                AssignmentTarget::ColumnName(column) => part(column, 1),
                AssignmentTarget::Tuple(_) => None,
            });
            tables_called(std::slice::from_ref(&update.table), qualifiers.collect())
        }
        Statement::Delete(delete) => {
            let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = &delete.from;
            tables_called(from, delete.tables.iter().map(|name| part(name, 0)).collect())
        }
        Statement::Merge(merge) => match &merge.table {
            TableFactor::Table { name, .. } => vec![name.clone()],
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// The tables with these aliases, or all of them where the statement does not say which it writes.
fn tables_called(from: &[TableWithJoins], aliases: Option<Vec<String>>) -> Vec<ObjectName> {
    let factors =
        from.iter().flat_map(|item| [&item.relation].into_iter().chain(item.joins.iter().map(|join| &join.relation)));
    let tables = factors.filter_map(|factor| match factor {
        TableFactor::Table { name, alias, .. } => {
            Some((name, alias.as_ref().map(|alias| alias.name.to_string()).or(name.0.last().map(ToString::to_string))?))
        }
        _ => None,
    });
    let aliases = aliases.unwrap_or_default();
    let (named, others): (Vec<_>, Vec<_>) =
        tables.partition(|(_, alias)| aliases.iter().any(|wanted| wanted.eq_ignore_ascii_case(alias)));
    if named.is_empty() { others } else { named }.into_iter().map(|(name, _)| name.clone()).collect()
}
