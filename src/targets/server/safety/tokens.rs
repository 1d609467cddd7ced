//! A statement as the tokens that its server would see.

use std::collections::BTreeSet;

use sqlparser::ast::Statement;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer, Whitespace};

use crate::targets::server::flavor::Flavor;
use pxtune_sql::{self as sql, Position, Source};

/// A longer statement is not parsed, as its tree could be too deep to drop; its tables then count as unknown.
const MOST_PARSED_TOKENS: usize = 20_000;

#[derive(Clone)]
pub struct Tokens {
    pub flavor: Flavor,
    /// Without blanks and comments.
    pub code: Vec<TokenWithSpan>,
    /// The insides of the block comments.
    pub comments: Vec<String>,
    /// Empty for a part of a statement.
    text: String,
}

impl Tokens {
    pub fn read(text: &str, flavor: Flavor) -> Result<Self, String> {
        // OceanBase ends a line comment at a lone carriage return too.
        let text = text.replace('\r', "\n");
        let all = Tokenizer::new(flavor.dialect(), &text).tokenize_with_location().map_err(|error| error.message)?;
        let mut tokens = Self { flavor, code: Vec::new(), comments: Vec::new(), text };
        for token in all {
            match token.token {
                Token::Whitespace(Whitespace::MultiLineComment(inside)) => {
                    // OceanBase reads quotes within a hint, so the hint might not end where a comment would.
                    let is_open = |quote| inside.matches(quote).count() % 2 == 1;
                    if flavor == Flavor::OceanBase
                        && inside.starts_with('+')
                        && ['\'', '"', '`'].into_iter().any(is_open)
                    {
                        return Err("a quote within its hint is never closed".into());
                    }
                    tokens.comments.push(inside);
                }
                Token::Whitespace(_) => {}
                _ => tokens.code.push(token),
            }
        }
        Ok(tokens)
    }

    pub fn part(&self, code: &[TokenWithSpan]) -> Self {
        Self { flavor: self.flavor, code: code.to_vec(), comments: Vec::new(), text: String::new() }
    }

    /// The byte of the statement's text at which a token starts.
    pub fn offset(&self, at: usize) -> usize {
        let Some(token) = self.code.get(at) else { return self.text.len() };
        let start = token.span.start;
        let line: usize = self.text.split_inclusive('\n').take(start.line as usize - 1).map(str::len).sum();
        line + self.text[line..].chars().take(start.column as usize - 1).map(char::len_utf8).sum::<usize>()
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

    /// The names that may be functions' names. PostgreSQL also calls `f(x)` when it is written `(x).f`.
    pub fn calls(&self) -> BTreeSet<String> {
        let is_called = |at: &usize| *self.token(at + 1) == Token::LParen || *self.before(*at) == Token::Period;
        self.positions().filter(is_called).filter_map(|at| self.name(at)).collect()
    }

    /// The positions outside all brackets.
    pub fn top_level(&self) -> impl Iterator<Item = usize> {
        let mut depth = 0;
        self.positions().filter(move |at| {
            depth += i32::from(*self.token(*at) == Token::LParen) - i32::from(*self.before(*at) == Token::RParen);
            depth == 0
        })
    }

    /// The whole statement, if a parser knows its syntax. The built-in engine's knows more of MySQL's, such as `UPDATE a, b`.
    pub fn parse(&self) -> Option<Statement> {
        self.parse_from(0).or_else(|| {
            let source = Source { text: self.text.clone(), position: Position::START };
            match (self.flavor == Flavor::OceanBase).then(|| sql::parse(&source))?.ok()?.statement {
                sql::statement::Statement::Data(statement) => Some(*statement),
                _ => None,
            }
        })
    }

    /// The statement that starts at a position and runs to the end, if the parser knows its syntax.
    pub fn parse_from(&self, start: usize) -> Option<Statement> {
        if self.code.len() > MOST_PARSED_TOKENS {
            return None;
        }

        let mut parser = Parser::new(self.flavor.dialect()).with_tokens_with_locations(self.code[start..].to_vec());
        parser.parse_statement().ok().filter(|_| parser.peek_token().token == Token::EOF)
    }
}
