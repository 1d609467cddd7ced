//! Bounds on a statement's size and on the depth of its tree, judged on tokens so that nothing recurses first.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::{Parsing, error_at, keyword};

pub const MAX_BYTES: usize = 32 << 20;
pub const MAX_TOKENS: usize = 4_000_000;
/// Of brackets and CASE.
const MAX_NESTING: usize = 128;
/// Operators, joins and set operations that stand on one another.
pub const MAX_DEPTH: usize = 1_000;
/// Joined by AND and OR, which add almost no depth.
const MAX_CONDITIONS: usize = 10_000;

/// The inside of one bracket or CASE. The counts are upper bounds.
#[derive(Default)]
struct BracketContents {
    is_case: bool,
    /// Joins and set operations, which chain across commas.
    links: usize,
    conditions: usize,
    /// Of the current term, with the depth of its deepest bracket.
    operators: usize,
    inner: usize,
    deepest_term: usize,
}

impl BracketContents {
    fn depth(&self) -> usize {
        self.links + self.deepest_term.max(self.operators + self.inner)
    }

    fn end_term(&mut self) {
        self.deepest_term = self.deepest_term.max(self.operators + self.inner);
        (self.operators, self.inner) = (0, 0);
    }
}

pub fn check(tokens: &[TokenWithSpan]) -> Parsing<()> {
    let mut outer: Vec<BracketContents> = Vec::new();
    let mut level = BracketContents::default();
    let mut in_between = false;
    for TokenWithSpan { token, span } in tokens {
        match (token, keyword(token)) {
            (Token::LParen, _) | (_, Keyword::CASE) => {
                let inside = BracketContents { is_case: *token != Token::LParen, ..BracketContents::default() };
                outer.push(std::mem::replace(&mut level, inside));
            }
            (_, Keyword::END) if !level.is_case => level.operators += 1,
            (Token::RParen, _) | (_, Keyword::END) => {
                let depth = level.depth() + 1;
                level = outer.pop().unwrap_or(level);
                level.inner = level.inner.max(depth);
            }
            (Token::Comma | Token::SemiColon, _) | (_, Keyword::WHEN) => {
                level.end_term();
                level.conditions = 0;
            }
            (_, Keyword::BETWEEN) => {
                in_between = true;
                level.operators += 1;
            }
            (_, Keyword::AND) if in_between => in_between = false,
            (_, Keyword::AND | Keyword::OR) => {
                level.end_term();
                level.conditions += 1;
            }
            (_, Keyword::XOR) => level.links += 1,
            (_, Keyword::UNION | Keyword::EXCEPT | Keyword::INTERSECT | Keyword::MINUS | Keyword::JOIN) => {
                level.end_term();
                level.links += 1;
            }
            (Token::Word(_), Keyword::NoKeyword) | (Token::Number(..) | Token::SingleQuotedString(_), _) => {}
            (Token::Period, _) => {}
            _ => level.operators += 1,
        }
        let excess = if outer.len() > MAX_NESTING {
            format!("brackets and CASE nest more than {MAX_NESTING} deep here")
        } else if level.depth() > MAX_DEPTH {
            format!("more than {MAX_DEPTH} operators, joins or set operations are chained here")
        } else if level.conditions >= MAX_CONDITIONS {
            format!("more than {MAX_CONDITIONS} conditions are joined by AND and OR here")
        } else {
            continue;
        };
        return Err(error_at(span.start, format!("{excess}, which is over the limit; simplify the statement")));
    }
    Ok(())
}
