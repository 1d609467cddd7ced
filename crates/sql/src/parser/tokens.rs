//! Lexemes as sqlparser's tokens, placed within the whole script.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan, Whitespace, Word};

use super::limits::MAX_TOKENS;
use super::{Parsing, error_at};
use crate::Source;
use crate::lexer::{Class, HINTED_KEYWORDS, Lexeme, Lexer, Locator, dollar_tag};

/// Keywords of other dialects, which are plain names in this one.
const FOREIGN_KEYWORDS: [Keyword; 18] = [
    Keyword::ANTI,
    Keyword::ARRAY,
    Keyword::CLUSTER,
    Keyword::DIRECTORY,
    Keyword::DISTRIBUTE,
    Keyword::EXCLUDE,
    Keyword::FORMAT,
    Keyword::LOCAL,
    Keyword::OPEN,
    Keyword::OPERATOR,
    Keyword::OUTPUT,
    Keyword::OVERWRITE,
    Keyword::SEMI,
    Keyword::SETTINGS,
    Keyword::SORT,
    Keyword::STRUCT,
    Keyword::TOP,
    Keyword::VIEW,
];

const CHARACTER_SETS: [&str; 7] = ["_utf8", "_utf8mb3", "_utf8mb4", "_latin1", "_ascii", "_gbk", "_binary"];

/// The statement's tokens and then `EOF`. Of comments only hints are kept.
pub fn tokenize(source: &Source, warnings: &mut Vec<String>) -> Parsing<Vec<TokenWithSpan>> {
    let mut locator = Locator::new(&source.text, source.position);
    let mut locate = |offset| {
        let position = locator.advance_to(offset);
        Location::new(position.line, position.column)
    };
    let mut tokens = Vec::new();
    let mut takes_hints = false;
    let mut lexer = Lexer::new(&source.text);
    while let Some(lexeme) = lexer.next() {
        let start = locate(lexeme.start);
        let (token, end) = match lexeme.class {
            Class::Unclosed => return Err(error_at(start, lexeme.unclosed_message())),
            Class::Hint if takes_hints => {
                let comment = lexeme.text[2..lexeme.text.len() - 2].to_owned();
                (Token::Whitespace(Whitespace::MultiLineComment(comment)), lexeme.end())
            }
            Class::Hint => {
                warnings.push(format!(
                    "the hint comment on line {} is ignored; hints go right after SELECT, INSERT, REPLACE, UPDATE, \
                     DELETE or MERGE",
                    start.line
                ));
                continue;
            }
            // The server too sees no hint after a line comment.
            Class::LineComment => {
                takes_hints = false;
                continue;
            }
            _ if !lexeme.is_code() => continue,
            _ => {
                takes_hints = lexeme.is_any(&HINTED_KEYWORDS) || lexeme.is("CREATE");
                compound(lexeme, &mut lexer).unwrap_or_else(|| (simple(lexeme, &lexer), lexeme.end()))
            }
        };
        if tokens.len() == MAX_TOKENS {
            let message = format!("the statement has more than {MAX_TOKENS} words, values and symbols; split it up");
            return Err(error_at(start, message));
        }
        tokens.push(TokenWithSpan::new(token, Span::new(start, locate(end))));
    }
    let end = locate(source.text.len());
    tokens.push(TokenWithSpan::new(Token::EOF, Span::new(end, end)));
    Ok(tokens)
}

/// A token made of several lexemes, and where it ends: a variable, `table@link`, or a string with a prefix.
fn compound<'a>(first: Lexeme<'a>, lexer: &mut Lexer<'a>) -> Option<(Token, usize)> {
    if !is_name(first) && !first.is("@") {
        return None;
    }
    let mut ahead = lexer.clone();
    let second = ahead.next()?;
    let touches = second.start == first.end();
    let (token, last) = if second.text.starts_with('\'') && second.class == Class::Text && !first.is("@") {
        let token = match first.text {
            "x" | "X" if touches => Token::HexStringLiteral(unquoted(second)),
            "b" | "B" if touches => Token::SingleQuotedByteStringLiteral(unquoted(second)),
            "n" | "N" if touches => Token::SingleQuotedString(unquoted(second)),
            _ if first.is_any(&CHARACTER_SETS) => Token::SingleQuotedString(unquoted(second)),
            _ => return None,
        };
        (token, second)
    } else if touches && (first.is("@") || second.is("@") && !first.is_any(&["SET", "SELECT"])) {
        let (mut name, mut last) = (unquoted(first), second);
        if second.is("@") {
            name.push('@');
            last = ahead.next().filter(|next| next.start == second.end())?;
        }
        if !is_name(last) && !matches!(last.class, Class::Text | Class::Number) {
            return None;
        }
        name.push_str(&unquoted(last));
        if name.starts_with("@@") && last.is_any(&["SESSION", "GLOBAL", "LOCAL"]) {
            ahead.next().filter(|period| period.is("."))?;
            last = ahead.next().filter(|name| is_name(*name))?;
            name = format!("{name}.{}", unquoted(last));
        }
        (plain_name(name), last)
    } else {
        return None;
    };
    *lexer = ahead;
    Some((token, last.end()))
}

fn simple(lexeme: Lexeme, lexer: &Lexer) -> Token {
    match lexeme.class {
        Class::Number => Token::Number(lexeme.text.to_owned(), false),
        Class::QuotedName => Token::make_word(&unquoted(lexeme), Some('`')),
        Class::Text if lexeme.text.starts_with('"') => Token::DoubleQuotedString(unquoted(lexeme)),
        Class::Text => Token::SingleQuotedString(unquoted(lexeme)),
        Class::Word => match (lexeme.text.strip_prefix("0x"), Token::make_word(lexeme.text, None)) {
            (Some(hex), _) if hex.bytes().all(|byte| byte.is_ascii_hexdigit()) => Token::HexStringLiteral(hex.into()),
            (_, Token::Word(word)) if FOREIGN_KEYWORDS.contains(&word.keyword) || lexer.follows_period(lexeme) => {
                plain_name(word.value)
            }
            (_, word) => word,
        },
        _ => symbol(lexeme.text),
    }
}

fn symbol(text: &str) -> Token {
    match text {
        "," => Token::Comma,
        "(" => Token::LParen,
        ")" => Token::RParen,
        "." => Token::Period,
        ";" => Token::SemiColon,
        "=" => Token::Eq,
        "<>" | "!=" => Token::Neq,
        "<" => Token::Lt,
        ">" => Token::Gt,
        "<=" => Token::LtEq,
        ">=" => Token::GtEq,
        "<=>" => Token::Spaceship,
        "+" => Token::Plus,
        "-" => Token::Minus,
        "*" => Token::Mul,
        "/" => Token::Div,
        "%" => Token::Mod,
        "||" => Token::StringConcat,
        "&&" => Token::make_keyword("AND"),
        "!" => Token::ExclamationMark,
        ":=" => Token::Assignment,
        "::" => Token::DoubleColon,
        ":" => Token::Colon,
        "&" => Token::Ampersand,
        "|" => Token::Pipe,
        "^" => Token::Caret,
        "~" => Token::Tilde,
        "<<" => Token::ShiftLeft,
        ">>" => Token::ShiftRight,
        "->" => Token::Arrow,
        "->>" => Token::LongArrow,
        "?" => Token::Placeholder(text.into()),
        _ => text.chars().next().map_or(Token::EOF, Token::Char),
    }
}

fn is_name(lexeme: Lexeme) -> bool {
    matches!(lexeme.class, Class::Word | Class::QuotedName)
}

fn plain_name(value: String) -> Token {
    Token::Word(Word { value, quote_style: None, keyword: Keyword::NoKeyword })
}

/// What a string or quoted name stands for.
fn unquoted(lexeme: Lexeme) -> String {
    if !matches!(lexeme.class, Class::Text | Class::QuotedName) {
        return lexeme.text.to_owned();
    }
    if let Some(tag) = dollar_tag(lexeme.text) {
        return lexeme.text[tag.len()..lexeme.text.len() - tag.len()].to_owned();
    }
    let quote = char::from(lexeme.text.as_bytes()[0]);
    let mut characters = lexeme.text[1..lexeme.text.len() - 1].chars();
    let mut value = String::with_capacity(lexeme.text.len());
    while let Some(c) = characters.next() {
        match c {
            '\\' if quote != '`' => match characters.next().unwrap_or('\\') {
                '0' => value.push('\0'),
                'b' => value.push('\u{8}'),
                'n' => value.push('\n'),
                'r' => value.push('\r'),
                't' => value.push('\t'),
                'Z' => value.push('\u{1a}'),
                // These keep their backslash for LIKE.
                wildcard @ ('%' | '_') => value.extend(['\\', wildcard]),
                other => value.push(other),
            },
            _ if c == quote => value.extend(characters.next()),
            _ => value.push(c),
        }
    }
    value
}
