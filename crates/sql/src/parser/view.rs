//! CREATE VIEW.

use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::Parsing;
use super::reader::StatementReader;
use crate::is_near_miss;
use crate::statement::{CreateView, Definition, Existing};

const CLAUSES: [&str; 8] = ["SELECT", "FROM", "WHERE", "GROUP", "HAVING", "ORDER", "JOIN", "UNION"];
const RESTRICTIONS: [&str; 4] =
    ["WITH READ ONLY", "WITH CHECK OPTION", "WITH CASCADED CHECK OPTION", "WITH LOCAL CHECK OPTION"];

impl StatementReader<'_> {
    /// After the word VIEW.
    pub fn view(&mut self, existing: Existing, is_forced: bool) -> Parsing<Definition> {
        let name = self.name()?;
        let columns = if self.at("(") { self.bracketed(Self::name)? } else { Vec::new() };
        while self.take_any(&["BEQUEATH DEFINER", "BEQUEATH CURRENT_USER"]) || self.idle_option()? {}
        self.expect("AS")?;
        if !self.at_any(&["SELECT", "WITH", "("]) {
            return Err(self.expected("a query"));
        }
        let mut is_writable = true;
        let query = self.library(Parser::parse_query).and_then(|query| {
            is_writable = !self.take_any(&RESTRICTIONS);
            if self.take("CONSTRAINT") {
                self.name()?;
            }
            if self.at_end() { Ok(*query) } else { Err(self.expected("the end of the statement")) }
        });
        let query = match query {
            Err(error) if self.looks_mistyped() => return Err(error),
            query => query.map_err(|error| format!("line {}: {}", error.position.line, error.message)),
        };
        self.skip_body();
        let is_forced = is_forced || self.is_versioned;
        Ok(Definition::CreateView(Box::new(CreateView { name, existing, columns, query, is_forced, is_writable })))
    }

    /// Tells a slip from another dialect's syntax, where a query could not be read: it stops short, another statement
    /// begins inside it, or a keyword is misspelt, doubled or left after a comma.
    fn looks_mistyped(&self) -> bool {
        let stop = self.dialect.furthest.get().max(self.parser.index());
        let near = (stop.saturating_sub(2)..=stop).map(|at| &self.parser.token_at(at).token).collect::<Vec<_>>();
        let is_slip = |token: &&Token| match token {
            Token::Word(word) if word.keyword == Keyword::NoKeyword => {
                word.quote_style.is_none() && CLAUSES.iter().any(|clause| is_near_miss(&word.value, clause))
            }
            Token::Word(word) => matches!(word.keyword, Keyword::CREATE | Keyword::INSERT | Keyword::ALTER),
            token => **token == Token::EOF,
        };
        let is_clause = |token: &Token| CLAUSES.iter().any(|clause| super::is_word(token, clause));
        let lacks_value = |pair: &[&Token]| (*pair[0] == Token::Comma || is_clause(pair[0])) && is_clause(pair[1]);
        near.iter().any(is_slip) || near.windows(2).any(lacks_value)
    }
}
