//! A statement as the tokens that its server would see.
//!
//! These are the parser's tokens, and not those of `pxtune_sql`'s lexer. That one forgives what people type, while a
//! safety rule must read a text exactly as the server does, and must match tokens to the parsed tree.

use std::collections::BTreeSet;

use sqlparser::ast::Statement;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer, Whitespace};

use crate::dialect::Dialect;

/// A longer statement is not parsed, as its tree could be too deep to drop; its tables then count as unknown.
const MOST_PARSED_TOKENS: usize = 20_000;

#[derive(Clone)]
pub struct Tokens {
    pub dialect: &'static dyn Dialect,
    /// Without blanks and comments.
    pub code: Vec<TokenWithSpan>,
    /// The insides of the block comments.
    pub comments: Vec<String>,
    /// Empty for a part of a statement.
    text: String,
}

impl Tokens {
    pub fn read(text: &str, dialect: &'static dyn Dialect) -> Result<Self, String> {
        // Servers end a line comment at a lone carriage return too.
        let text = text.replace('\r', "\n");
        let all = Tokenizer::new(dialect.grammar(), &text).tokenize_with_location().map_err(|error| error.message)?;
        let mut tokens = Self { dialect, code: Vec::new(), comments: Vec::new(), text };
        for token in all {
            match token.token {
                Token::Whitespace(Whitespace::MultiLineComment(inside)) => {
                    dialect.check_comment(&inside)?;
                    tokens.comments.push(inside);
                }
                Token::Whitespace(_) => {}
                _ => tokens.code.push(token),
            }
        }
        // Servers take it for a letter, so the keyword before it would go unrecognised.
        if tokens.is_joined_by_odd_blank(0) {
            return Err(
                "its first word is followed by a no-break space, which the server does not read as a blank".into()
            );
        }
        Ok(tokens)
    }

    fn is_joined_by_odd_blank(&self, at: usize) -> bool {
        matches!(self.token(at), Token::Word(word) if word.quote_style.is_none() && word.value.contains(char::is_whitespace))
    }

    pub fn part(&self, code: &[TokenWithSpan]) -> Self {
        Self { dialect: self.dialect, code: code.to_vec(), comments: Vec::new(), text: String::new() }
    }

    /// The byte of the statement's text at which a token starts.
    pub fn offset(&self, at: usize) -> usize {
        let Some(token) = self.code.get(at) else { return self.text.len() };
        let start = token.span.start;
        let line: usize = self.text.split_inclusive('\n').take(start.line as usize - 1).map(str::len).sum();
        line + self.text[line..].chars().take(start.column as usize - 1).map(char::len_utf8).sum::<usize>()
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn token(&self, at: usize) -> &Token {
        self.code.get(at).map_or(&Token::EOF, |token| &token.token)
    }

    /// The token before, or the end mark at the start.
    pub fn before(&self, at: usize) -> &Token {
        self.token(at.wrapping_sub(1))
    }

    /// A word or quoted name, in lower case.
    pub fn name(&self, at: usize) -> Option<String> {
        if let Token::Word(word) = self.token(at) { Some(word.value.to_lowercase()) } else { None }
    }

    /// Whether one of these keywords stands here.
    pub fn is(&self, at: usize, keywords: &[&str]) -> bool {
        matches!(self.token(at), Token::Word(word) if word.quote_style.is_none()
            && *self.before(at) != Token::Period
            && keywords.iter().any(|keyword| word.value.eq_ignore_ascii_case(keyword)))
    }

    pub fn positions(&self) -> std::ops::Range<usize> {
        0..self.code.len()
    }

    pub fn find(&self, keywords: &[&str]) -> Option<usize> {
        self.positions().find(|at| self.is(*at, keywords))
    }

    pub fn has_pair(&self, first: &[&str], second: &[&str]) -> bool {
        self.positions().any(|at| self.is(at, first) && self.is(at + 1, second))
    }

    pub fn has(&self, token: &Token) -> bool {
        self.code.iter().any(|other| other.token == *token)
    }

    pub fn names(&self) -> BTreeSet<String> {
        self.positions().filter_map(|at| self.name(at)).collect()
    }

    /// The names that may be functions' names. Some servers also call `f(x)` when it is written `(x).f`.
    pub fn calls(&self) -> BTreeSet<String> {
        let is_called = |at: &usize| *self.token(at + 1) == Token::LParen || *self.before(*at) == Token::Period;
        self.positions().filter(is_called).filter_map(|at| self.name(at)).collect()
    }

    /// The names of the tables that the writes in stored code name first, without their namespaces.
    pub fn written_names(&self) -> BTreeSet<String> {
        const BEFORE_TABLE: [&str; 8] =
            ["INTO", "FROM", "ONLY", "TABLE", "IGNORE", "LOW_PRIORITY", "HIGH_PRIORITY", "QUICK"];
        let mut names = BTreeSet::new();
        for verb in self.positions() {
            let is_clause = self.is(verb.wrapping_sub(1), &["FOR", "KEY", "ON", "OR", "BEFORE", "AFTER", "OF"])
                || self.is(verb + 1, &["SET"]);
            let is_function = *self.token(verb + 1) == Token::LParen;
            if self.is(verb, &["TRUNCATE"]) && !is_clause && !is_function {
                let rest = (verb + 1..self.code.len()).take_while(|at| *self.token(*at) != Token::SemiColon);
                names.extend(rest.filter_map(|at| self.name(at)));
            } else if self.is(verb, &["INSERT", "REPLACE", "UPDATE", "DELETE", "MERGE"]) && !is_clause && !is_function {
                let table = (verb + 1..).find(|at| !self.is(*at, &BEFORE_TABLE) && *self.token(*at) != Token::LParen);
                names.extend(table.and_then(|at| self.dotted_name(at).pop()));
            }
        }
        names
    }

    /// The positions outside all brackets.
    pub fn top_level(&self) -> impl Iterator<Item = usize> {
        let mut depth = 0;
        self.positions().filter(move |at| {
            depth += i32::from(*self.token(*at) == Token::LParen) - i32::from(*self.before(*at) == Token::RParen);
            depth == 0
        })
    }

    /// The whole statement, if a parser knows its syntax.
    pub fn parse(&self) -> Option<Statement> {
        self.parse_from(0).or_else(|| self.dialect.parse_unusual(&self.text))
    }

    /// The dotted name that starts at a position.
    pub fn dotted_name(&self, at: usize) -> Vec<String> {
        let starts = std::iter::successors(Some(at), |at| (*self.token(at + 1) == Token::Period).then_some(at + 2));
        starts.map_while(|at| self.name(at)).collect()
    }

    /// The statement that starts at a position and runs to the end, if the parser knows its syntax.
    pub fn parse_from(&self, start: usize) -> Option<Statement> {
        if self.code.len() > MOST_PARSED_TOKENS {
            return None;
        }

        let mut parser = Parser::new(self.dialect.grammar()).with_tokens_with_locations(self.code[start..].to_vec());
        parser.parse_statement().ok().filter(|_| parser.peek_token().token == Token::EOF)
    }
}
