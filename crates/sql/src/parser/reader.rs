//! The steps that the hand-written parts of the grammar are made of.

use sqlparser::ast::{self, Ident};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan};

use super::dialect::OceanBaseSyntax;
use super::limits::MAX_DEPTH;
use super::{Parsing, error_at, is_word, unsupported};
use crate::SyntaxError;

const MAX_MESSAGE_CHARACTERS: usize = 200;

pub struct StatementReader<'a> {
    pub parser: Parser<'a>,
    pub dialect: &'a OceanBaseSyntax,
    pub warnings: Vec<String>,
    /// The statement stands in a `/*! */` comment, as mysqldump writes it.
    pub is_versioned: bool,
    /// What the table being defined has and the engine lacks.
    pub unrunnable: Vec<String>,
}

impl<'a> StatementReader<'a> {
    pub fn new(
        dialect: &'a OceanBaseSyntax,
        tokens: Vec<TokenWithSpan>,
        warnings: Vec<String>,
        is_versioned: bool,
    ) -> Self {
        let parser = Parser::new(dialect).with_recursion_limit(2 * MAX_DEPTH).with_tokens_with_locations(tokens);
        Self { parser, dialect, warnings, is_versioned, unrunnable: Vec::new() }
    }

    pub fn peek(&self, ahead: usize) -> &Token {
        &self.parser.peek_nth_token_ref(ahead).token
    }

    pub fn span(&self) -> Span {
        self.parser.peek_token_ref().span
    }

    pub fn at_end(&self) -> bool {
        matches!(self.peek(0), Token::EOF)
    }

    /// Whether these words or symbols, with spaces between them, come next.
    pub fn at(&self, words: &str) -> bool {
        self.at_any_ahead(0, &[words])
    }

    /// Whether one of the choices comes after the next `skipped` tokens.
    pub fn at_any_ahead(&self, skipped: usize, choices: &[&str]) -> bool {
        let is_there = |(ahead, word): (usize, &str)| match self.peek(skipped + ahead) {
            Token::LParen => word == "(",
            Token::RParen => word == ")",
            Token::Comma => word == ",",
            Token::Period => word == ".",
            Token::Eq => word == "=",
            Token::Assignment => word == ":=",
            token => is_word(token, word),
        };
        choices.iter().any(|words| words.split(' ').enumerate().all(is_there))
    }

    pub fn at_any(&self, choices: &[&str]) -> bool {
        self.at_any_ahead(0, choices)
    }

    pub fn take(&mut self, words: &str) -> bool {
        let found = self.at(words);
        if found {
            words.split(' ').for_each(|_| self.parser.advance_token());
        }
        found
    }

    pub fn take_any(&mut self, choices: &[&str]) -> bool {
        choices.iter().any(|words| self.take(words))
    }

    /// The meaning of the first choice that comes next.
    pub fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(words, _)| self.take(words)).map(|(_, meaning)| *meaning)
    }

    pub fn expect(&mut self, words: &str) -> Parsing<()> {
        if self.take(words) { Ok(()) } else { Err(self.expected(&format!("`{words}`"))) }
    }

    pub fn expected(&self, what: &str) -> SyntaxError {
        self.syntax_error(self.span().start, syntax_message(what, &self.peek(0).to_string()))
    }

    /// Where a reading that was given up got further than `location`, the fault is there.
    fn syntax_error(&self, location: Location, message: String) -> SyntaxError {
        let TokenWithSpan { token, span } = self.parser.token_at(self.dialect.furthest.get());
        match token {
            _ if span.start <= location => error_at(location, message),
            Token::EOF => error_at(span.start, "syntax error: the statement ends too soon"),
            _ => error_at(span.start, format!("syntax error at or soon after `{}`", shortened(&token.to_string()))),
        }
    }

    /// Refuses what starts here, naming it by `prefix` and the next `words` words.
    pub fn refuse(&self, prefix: &str, words: usize) -> SyntaxError {
        let next = (0..words).map_while(|ahead| match self.peek(ahead) {
            Token::Word(word) => Some(format!(" {}", word.value.to_uppercase())),
            _ => None,
        });
        unsupported(self.span().start, (prefix.to_owned() + &next.collect::<String>()).trim())
    }

    pub fn warn(&mut self, message: &str) {
        self.warnings.push(message.to_owned());
    }

    /// Runs a part of sqlparser's grammar.
    pub fn library<T>(&mut self, part: impl FnOnce(&mut Parser<'a>) -> Result<T, ParserError>) -> Parsing<T> {
        let start = self.span().start;
        part(&mut self.parser).map_err(|error| {
            let (ParserError::ParserError(text) | ParserError::TokenizerError(text)) = error else {
                return error_at(start, "the statement nests too deeply; simplify it");
            };
            let (text, location) = without_location(&text).unwrap_or((&text, start));
            let expectation = text.strip_prefix("Expected").map(|rest| rest.trim_start_matches([':', ' ']));
            match expectation.and_then(|rest| rest.split_once(", found: ")) {
                Some((expected, found)) => self.syntax_error(location, syntax_message(expected, found)),
                None => self.syntax_error(location, format!("syntax error: {}", shortened(text))),
            }
        })
    }

    pub fn expression(&mut self) -> Parsing<ast::Expr> {
        self.library(Parser::parse_expr)
    }

    /// A name without the database or table that may qualify it.
    pub fn name(&mut self) -> Parsing<Ident> {
        loop {
            let name = self.library(Parser::parse_identifier)?;
            if name.value.is_empty() {
                return Err(error_at(name.span.start, "a name cannot be empty"));
            }
            if !self.take(".") {
                return Ok(name);
            }
        }
    }

    pub fn number<T: std::str::FromStr>(&mut self, what: &str) -> Parsing<T> {
        let (Token::Number(digits, _) | Token::SingleQuotedString(digits)) = self.peek(0) else {
            return Err(self.expected(what));
        };
        let number = digits.parse().map_err(|_| self.expected(what))?;
        self.parser.advance_token();
        Ok(number)
    }

    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsing<T>) -> Parsing<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.take(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn bracketed<T>(&mut self, item: impl FnMut(&mut Self) -> Parsing<T>) -> Parsing<Vec<T>> {
        self.expect("(")?;
        let items = self.list(item)?;
        if self.take(")") { Ok(items) } else { Err(self.expected("`,` or `)`")) }
    }

    /// Passes over one token, or over all that a bracket holds.
    pub fn skip(&mut self) -> Parsing<()> {
        let mut depth = 0;
        loop {
            match self.peek(0) {
                Token::EOF => return Err(self.expected(if depth == 0 { "a value" } else { "`)`" })),
                Token::RParen | Token::Comma if depth == 0 => return Err(self.expected("a value")),
                Token::LParen => depth += 1,
                Token::RParen => depth -= 1,
                _ => {}
            }
            self.parser.advance_token();
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// Passes over what is left of one item of a list.
    pub fn skip_item(&mut self) -> Parsing<()> {
        while !self.at_end() && !self.at_any(&[",", ")"]) {
            self.skip()?;
        }
        Ok(())
    }

    /// Passes over a stored program's body.
    pub fn skip_body(&mut self) {
        while !self.at_end() {
            self.parser.advance_token();
        }
    }
}

fn without_location(text: &str) -> Option<(&str, Location)> {
    let (text, location) = text.rsplit_once(" at Line: ")?;
    let (line, column) = location.split_once(", Column: ")?;
    Some((text, Location::new(line.parse().ok()?, column.parse().ok()?)))
}

fn syntax_message(expected: &str, found: &str) -> String {
    match found {
        "EOF" => format!("syntax error: expected {expected}, but the statement ends"),
        _ => format!("syntax error: expected {expected}, found `{}`", shortened(found.trim_matches('`'))),
    }
}

/// Fit to stand in a message of one line.
fn shortened(text: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_default().collect() } else { String::from(c) };
    let cut = text.chars().nth(MAX_MESSAGE_CHARACTERS).map(|_| "...".to_owned());
    text.chars().take(MAX_MESSAGE_CHARACTERS).map(shown).chain(cut).collect()
}
