//! What kind of statement a text is, and which keyword takes its hints, without parsing it.

use super::lexer::{HINTED_KEYWORDS, Lexeme, Lexer, Quoting};

pub const CREATE_MODIFIERS: [&str; 8] = ["OR", "REPLACE", "GLOBAL", "LOCAL", "TEMPORARY", "TEMP", "UNLOGGED", "UNIQUE"];

/// What a statement does, judged by its leading keywords alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Query,
    /// INSERT or REPLACE with VALUES or SET.
    InsertValues,
    /// INSERT or REPLACE from a query.
    InsertSelect,
    Update,
    Delete,
    Merge,
    CreateTableAs,
    CreateIndex,
    Truncate,
    Other,
}

pub fn classify(text: &str, quoting: Quoting) -> Kind {
    let truncates = Words::new(text, quoting).advance().is_some_and(|word| word.is("TRUNCATE"));
    main_keyword(text, quoting).map_or(if truncates { Kind::Truncate } else { Kind::Other }, |(kind, _)| kind)
}

/// A query's or write's kind, and the keyword after which its hints go.
pub fn main_keyword(text: &str, quoting: Quoting) -> Option<(Kind, Lexeme<'_>)> {
    let mut words = Words::new(text, quoting);
    words.advance()?;
    if let Some(create) = words.current.filter(|word| word.is("CREATE")) {
        while words.advance()?.is_any(&CREATE_MODIFIERS) {}
        if words.current?.is("INDEX") {
            return Some((Kind::CreateIndex, create));
        }
        words.current.filter(|word| word.is("TABLE"))?;
        words.find_query(&[])?;
        return Some((Kind::CreateTableAs, words.pass_with_clause()?.0));
    }
    let (keyword, nested_write) = words.pass_with_clause()?;
    let kind = match write_kind(keyword).or(nested_write) {
        Some(Kind::InsertSelect) if !keyword.is("SELECT") && words.find_query(&["VALUES", "SET"]).is_none() => {
            Kind::InsertValues
        }
        Some(kind) => kind,
        // SELECT INTO makes a table or a file, or sets variables.
        None if words.lexer.any(|word| word.is("INTO")) => return None,
        None => Kind::Query,
    };
    Some((kind, keyword))
}

fn write_kind(keyword: Lexeme) -> Option<Kind> {
    let kinds = [
        ("INSERT", Kind::InsertSelect),
        ("REPLACE", Kind::InsertSelect),
        ("UPDATE", Kind::Update),
        ("DELETE", Kind::Delete),
        ("MERGE", Kind::Merge),
    ];
    kinds.into_iter().find(|(name, _)| keyword.is(name)).map(|(_, kind)| kind)
}

/// A walk over a statement's code.
struct Words<'a> {
    lexer: Lexer<'a>,
    current: Option<Lexeme<'a>>,
}

impl<'a> Words<'a> {
    fn new(text: &'a str, quoting: Quoting) -> Self {
        Self { lexer: Lexer::with_quoting(text, quoting), current: None }
    }

    fn advance(&mut self) -> Option<Lexeme<'a>> {
        self.current = self.lexer.find(Lexeme::is_code);
        self.current
    }

    fn peek(&self) -> Option<Lexeme<'a>> {
        self.lexer.clone().find(Lexeme::is_code)
    }

    /// From an opening bracket to its closing one.
    fn pass_brackets(&mut self) -> Option<()> {
        let mut depth = 1;
        while depth > 0 {
            let word = self.advance()?;
            depth = depth + usize::from(word.is("(")) - usize::from(word.is(")"));
        }
        Some(())
    }

    /// Moves to the start of a query outside brackets, unless one of `instead` comes first.
    fn find_query(&mut self, instead: &[&str]) -> Option<()> {
        loop {
            let word = self.advance().filter(|word| !word.is_any(instead))?;
            let next = self.peek()?;
            // `WITH (` and `WITH COLUMN GROUP` are table options.
            let opens_with = word.is("WITH") && !next.is_any(&["(", "COLUMN"]);
            if word.is("SELECT") || opens_with || (word.is("(") && next.is_any(&["SELECT", "WITH"])) {
                return Some(());
            }
            if word.is("VALUE") && !instead.is_empty() && next.is("(") {
                return None;
            }
            if word.is("(") && !next.is("(") {
                self.pass_brackets()?;
            }
        }
    }

    /// Moves past opening brackets and WITH to the main keyword. Also tells of a write within WITH, as PostgreSQL has.
    fn pass_with_clause(&mut self) -> Option<(Lexeme<'a>, Option<Kind>)> {
        let mut nested_write = None;
        loop {
            let word = self.current?;
            if word.is_any(&HINTED_KEYWORDS) {
                return Some((word, nested_write));
            } else if word.is("(") {
                self.advance();
            } else if word.is("WITH") {
                self.pass_common_tables(&mut nested_write)?;
            } else {
                return None;
            }
        }
    }

    fn pass_common_tables(&mut self, nested_write: &mut Option<Kind>) -> Option<()> {
        loop {
            while !self.advance()?.is("AS") {}
            while !self.advance()?.is("(") {}
            *nested_write = nested_write.or(write_kind(self.peek()?));
            self.pass_brackets()?;
            if !self.advance()?.is(",") {
                return Some(());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kinds() {
        for (text, kind) in [
            ("/* a */ ((select 1)) UNION SELECT 2", Kind::Query),
            ("WITH RECURSIVE a (x) AS (SELECT 1), b AS MATERIALIZED (SELECT 2) (SELECT 3)", Kind::Query),
            ("WITH a AS (SELECT 1) UPDATE t SET v = 1", Kind::Update),
            ("WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone", Kind::Delete),
            ("INSERT INTO t (a, b) VALUES ((SELECT 1), 2)", Kind::InsertValues),
            ("INSERT INTO t VALUE ((SELECT 1))", Kind::InsertValues),
            ("REPLACE t SET a = (SELECT 1)", Kind::InsertValues),
            ("INSERT INTO t (a) (SELECT 1)", Kind::InsertSelect),
            ("INSERT INTO t WITH a AS (SELECT 1) SELECT * FROM a", Kind::InsertSelect),
            ("MERGE INTO t USING s ON (1)", Kind::Merge),
            ("CREATE TABLE t (a INT) DEFAULT CHARACTER SET utf8 AS SELECT 1", Kind::CreateTableAs),
            ("CREATE TABLE t (a INT) WITH (fillfactor = 70)", Kind::Other),
            ("create unique index i on t (a)", Kind::CreateIndex),
            ("TRUNCATE t", Kind::Truncate),
            ("CREATE VIEW v AS SELECT 1", Kind::Other),
            ("SELECT * INTO copy FROM t", Kind::Other),
            ("EXPLAIN SELECT 1", Kind::Other),
            ("", Kind::Other),
        ] {
            assert_eq!(classify(text, Quoting::MySql), kind, "{text}");
        }
    }

    #[test]
    fn postgresql_is_read_by_its_own_rules() {
        for value in ["5 # 3", "5\n# 3", r"'a\'", "/* a /* b */ ) */ 1", "/*! ) */ 1", "5--3)\n"] {
            let text = format!("WITH x AS (SELECT {value} AS c) SELECT * FROM x");
            assert_eq!(classify(&text, Quoting::PostgreSql), Kind::Query, "{text}");
        }
    }
}
