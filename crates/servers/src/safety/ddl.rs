//! The DDL that can be a step of a job.

use sqlparser::ast::Ident;
use sqlparser::tokenizer::Token;

use super::tokens::Tokens;
use super::{Table, object_kind};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ddl {
    CreateTableAs {
        table: Table,
    },
    /// PostgreSQL makes a name up where none is given.
    CreateIndex {
        name: Option<String>,
        table: Table,
    },
    Truncate {
        tables: Vec<Table>,
    },
}

impl Ddl {
    /// `None` for any other statement, and for one whose tables cannot be made out.
    pub fn of(tokens: &Tokens) -> Option<Self> {
        let object = object_kind(tokens);
        if tokens.is(0, &["TRUNCATE"]) {
            let commas = tokens.positions().filter(|at| *tokens.token(*at) == Token::Comma);
            let tables = [0].into_iter().chain(commas).map(|before| table_after(tokens, before));
            Some(Self::Truncate { tables: tables.collect::<Option<_>>()? })
        } else if tokens.is(0, &["CREATE"]) && tokens.is(object, &["INDEX"]) {
            let on = tokens.find(&["ON"])?;
            let name = table_after(tokens, object).filter(|_| on > object + 1).map(|index| index.name);
            Some(Self::CreateIndex { name, table: table_after(tokens, on)? })
        } else if tokens.is(0, &["CREATE"]) && tokens.is(object, &["TABLE"]) && tokens.find(&["SELECT"]).is_some() {
            Some(Self::CreateTableAs { table: table_after(tokens, object)? })
        } else {
            None
        }
    }

    /// The existing tables that it changes. `None` where a query in it gives the statement a plan.
    pub fn tables_without_plan(&self) -> Option<Vec<Table>> {
        match self {
            Self::CreateTableAs { .. } => None,
            Self::CreateIndex { table, .. } => Some(vec![table.clone()]),
            Self::Truncate { tables } => Some(tables.clone()),
        }
    }
}

fn table_after(tokens: &Tokens, before: usize) -> Option<Table> {
    let start = (before + 1..).find(|at| !tokens.is(*at, &["TABLE", "ONLY", "IF", "NOT", "EXISTS"]))?;
    let stored = |at: usize| match tokens.token(at) {
        Token::Word(word) => {
            Some(tokens.dialect.stored_name(&Ident { quote_style: word.quote_style, ..Ident::new(&word.value) }))
        }
        _ => None,
    };
    let mut parts = (0..tokens.dotted_name(start).len()).rev().filter_map(|part| stored(start + 2 * part));
    Some(Table { name: parts.next()?, namespace: parts.next() })
}
