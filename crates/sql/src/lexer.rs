//! Cuts any server's SQL into lexemes that point back into the text. It never fails, and reads each byte once.

use super::Position;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Word,
    /// In backticks.
    QuotedName,
    /// In single, double or dollar quotes.
    Text,
    Number,
    Symbol,
    /// What ends a statement.
    Delimiter,
    LineComment,
    BlockComment,
    /// `/*+ ... */`
    Hint,
    /// Either end of `/*!40101 ... */`, whose inside is SQL.
    VersionMark,
    /// A quote or comment that runs to the end of the text.
    Unclosed,
}

/// Whose rules say where a quote or comment ends.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Quoting {
    #[default]
    MySql,
    /// A backslash escapes only in `E'...'`, `#` within a statement is an operator, `--` always opens a comment, and
    /// block comments nest.
    PostgreSql,
}

#[derive(Debug, Clone, Copy)]
pub struct Lexeme<'a> {
    pub class: Class,
    pub text: &'a str,
    /// In bytes.
    pub start: usize,
}

impl Lexeme<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// Whether this is the given keyword or symbol.
    pub fn is(&self, text: &str) -> bool {
        self.text.eq_ignore_ascii_case(text)
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub fn is_code(&self) -> bool {
        !matches!(self.class, Class::LineComment | Class::BlockComment | Class::Hint | Class::VersionMark)
    }

    /// What is wrong with an `Unclosed` lexeme.
    pub fn unclosed_message(&self) -> String {
        match self.text.as_bytes()[0] {
            b'/' => "this comment is never closed; add */".into(),
            b'$' => "this dollar-quoted string is never closed".into(),
            quote if self.text.contains("\\'") => {
                format!("this {} is never closed; a backslash escapes the quote after it", quote as char)
            }
            quote => format!("this {} is never closed", quote as char),
        }
    }
}

/// Hints go right after these.
pub const HINTED_KEYWORDS: [&str; 6] = ["SELECT", "INSERT", "REPLACE", "UPDATE", "DELETE", "MERGE"];

const LONG_SYMBOLS: [&str; 13] = ["<=>", "->>", "<=", ">=", "<>", "!=", "||", "&&", ":=", "::", "<<", ">>", "->"];

#[derive(Debug, Clone)]
pub struct Lexer<'a> {
    text: &'a str,
    at: usize,
    previous: Option<Lexeme<'a>>,
    in_versioned_comment: bool,
    pub delimiter: &'a str,
    pub quoting: Quoting,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, previous: None, in_versioned_comment: false, delimiter: ";", quoting: Quoting::MySql }
    }

    pub fn with_quoting(text: &'a str, quoting: Quoting) -> Self {
        Self { quoting, ..Self::new(text) }
    }

    /// Takes what is left of the current line as it stands.
    pub fn rest_of_line(&mut self) -> &'a str {
        let rest = &self.text[self.at..];
        let line = &rest[..line_length(rest)];
        self.at += line.len();
        line
    }

    /// Whether only blanks stand before `offset` on its line.
    pub fn opens_line(&self, offset: usize) -> bool {
        let before = self.text[..offset].trim_end_matches([' ', '\t', '\u{feff}']);
        before.is_empty() || before.ends_with(['\n', '\r'])
    }

    /// Whether a word is the last part of a dotted name, and so no keyword.
    pub fn follows_period(&self, word: Lexeme) -> bool {
        self.text[..word.start].ends_with('.')
    }

    /// The class and length of the lexeme that `rest` starts with.
    fn measure(&mut self, rest: &str) -> (Class, usize) {
        let unclosed = (Class::Unclosed, rest.len());
        let is_standard = self.quoting == Quoting::PostgreSql;
        match rest.as_bytes() {
            _ if rest.starts_with(self.delimiter) => (Class::Delimiter, self.delimiter.len()),
            [b'-', b'-', after @ ..] if is_standard || self.dashes_open_comment(after.first()) => {
                (Class::LineComment, line_length(rest))
            }
            [b'#' | b'`', ..] if is_standard && self.is_within_statement() => (Class::Symbol, 1),
            [b'#', b'>', ..] if !self.opens_line(self.at) => (Class::Symbol, 1),
            [b'#', ..] => (Class::LineComment, line_length(rest)),
            [b'/', b'*', ..] if is_standard => {
                nested_comment_length(rest).map_or(unclosed, |n| (Class::BlockComment, n))
            }
            [b'/', b'*', b'!', after @ ..] if !after.starts_with(b"999999") => {
                self.in_versioned_comment = true;
                (Class::VersionMark, 3 + digits(after))
            }
            [b'*', b'/', ..] if self.in_versioned_comment => {
                self.in_versioned_comment = false;
                (Class::VersionMark, 2)
            }
            [b'/', b'*', after @ ..] => {
                let class = if after.starts_with(b"+") { Class::Hint } else { Class::BlockComment };
                rest[2..].find("*/").map_or(unclosed, |inside| (class, inside + 4))
            }
            // Oracle and PostgreSQL write a lone backslash so.
            [b'\'', b'\\', b'\'', ..] if self.previous.is_some_and(|word| word.is("ESCAPE")) => (Class::Text, 3),
            [b'\'' | b'"', ..] => {
                let escapes = !is_standard || self.previous.is_some_and(|word| word.is("E") && word.end() == self.at);
                quoted_length(rest.as_bytes(), escapes).map_or(unclosed, |n| (Class::Text, n))
            }
            [b'`', ..] => quoted_length(rest.as_bytes(), false).map_or(unclosed, |n| (Class::QuotedName, n)),
            [b'0'..=b'9', ..] => self.number_or_word(rest),
            [b'.', b'0'..=b'9', ..] if !self.touches_operand() => self.number_or_word(rest),
            _ if let Some(tag) = dollar_tag(rest) => {
                rest[tag.len()..].find(tag).map_or(unclosed, |inside| (Class::Text, inside + 2 * tag.len()))
            }
            _ if rest.starts_with(is_word_character) => (Class::Word, self.word_length(rest)),
            _ => {
                (Class::Symbol, LONG_SYMBOLS.iter().find(|long| rest.starts_with(**long)).map_or(1, |long| long.len()))
            }
        }
    }

    /// MySQL wants a blank after the dashes and reads `5--3` as arithmetic; other servers need no blank.
    fn dashes_open_comment(&self, next: Option<&u8>) -> bool {
        let arithmetic = match next {
            Some(b'0'..=b'9' | b'(' | b'.' | b'@') => true,
            Some(next) => (next.is_ascii_alphabetic() || *next == b'`') && self.touches_operand(),
            None => false,
        };
        !(arithmetic && self.is_within_statement()) || self.opens_line(self.at)
    }

    fn is_within_statement(&self) -> bool {
        self.previous.is_some_and(|previous| previous.class != Class::Delimiter)
    }

    fn touches_operand(&self) -> bool {
        self.previous.is_some_and(|previous| {
            previous.end() == self.at
                && !previous.is_any(&HINTED_KEYWORDS)
                && (matches!(previous.class, Class::Word | Class::QuotedName | Class::Number) || previous.is(")"))
        })
    }

    fn word_length(&self, rest: &str) -> usize {
        let ends = |(at, c): &(usize, char)| !is_word_character(*c) || rest[*at..].starts_with(self.delimiter);
        rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at)
    }

    /// A name may start with digits.
    fn number_or_word(&self, rest: &str) -> (Class, usize) {
        let bytes = rest.as_bytes();
        let whole = digits(bytes);
        let mut length = whole;
        if bytes.get(length) == Some(&b'.') {
            length += 1 + digits(&bytes[length + 1..]);
        }
        length += match &bytes[length..] {
            [b'e' | b'E', b'+' | b'-', after @ ..] if digits(after) > 0 => 2 + digits(after),
            [b'e' | b'E', after @ ..] if digits(after) > 0 => 1 + digits(after),
            _ => 0,
        };
        if length == whole && self.word_length(&rest[length..]) > 0 {
            return (Class::Word, self.word_length(rest));
        }
        (Class::Number, length)
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Lexeme<'a>;

    fn next(&mut self) -> Option<Lexeme<'a>> {
        let rest = self.text[self.at..].trim_start_matches(is_blank);
        self.at = self.text.len() - rest.len();
        if rest.is_empty() {
            return None;
        }
        let (class, length) = self.measure(rest);
        let lexeme = Lexeme { class, text: &rest[..length], start: self.at };
        self.at += length;
        if lexeme.is_code() {
            self.previous = Some(lexeme);
        }
        Some(lexeme)
    }
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || c == '\u{feff}'
}

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '$' || !(c.is_ascii() || is_blank(c))
}

fn digits(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

fn line_length(text: &str) -> usize {
    text.find(['\n', '\r']).unwrap_or(text.len())
}

fn nested_comment_length(text: &str) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        (depth, at) = match text.as_bytes().get(at..at + 2)? {
            b"/*" => (depth + 1, at + 2),
            b"*/" => (depth - 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    Some(at)
}

fn quoted_length(bytes: &[u8], backslash_escapes: bool) -> Option<usize> {
    let quote = bytes[0];
    let mut at = 1;
    loop {
        match *bytes.get(at)? {
            b'\\' if backslash_escapes => at += 2,
            byte if byte != quote => at += 1,
            _ if bytes.get(at + 1) == Some(&quote) => at += 2,
            _ => return Some(at + 1),
        }
    }
}

/// The `$$` or `$tag$` that `text` starts with.
pub fn dollar_tag(text: &str) -> Option<&str> {
    let name = text.strip_prefix('$').filter(|name| !name.starts_with(|c: char| c.is_ascii_digit()))?;
    let length = name.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?;
    name[length..].starts_with('$').then(|| &text[..length + 2])
}

/// Turns rising byte offsets into lines and columns.
pub struct Locator<'a> {
    text: &'a str,
    at: usize,
    position: Position,
}

impl<'a> Locator<'a> {
    pub fn new(text: &'a str, start: Position) -> Self {
        Self { text, at: 0, position: start }
    }

    pub fn advance_to(&mut self, offset: usize) -> Position {
        for (at, c) in self.text[self.at..offset].char_indices() {
            match c {
                '\r' if self.text[self.at + at..].starts_with("\r\n") => {}
                '\n' | '\r' => self.position = Position { line: self.position.line + 1, column: 1 },
                '\u{feff}' => {}
                _ => self.position.column += 1,
            }
        }
        self.at = offset;
        self.position
    }
}
