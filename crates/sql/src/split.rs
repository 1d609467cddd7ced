//! Cuts a script into statements.

use super::lexer::{Class, Lexeme, Lexer, Locator, Quoting};
use super::{Position, Source, SyntaxError, is_client_line};

#[derive(Debug, Clone, PartialEq)]
pub enum Piece {
    Statement(Source),
    /// A `--` or `#` comment between statements, without that mark.
    Comment(Source),
}

const MAX_DELIMITER_BYTES: usize = 15;

const STATEMENT_KEYWORDS: [&str; 15] = [
    "SELECT", "WITH", "INSERT", "REPLACE", "UPDATE", "DELETE", "MERGE", "CREATE", "ALTER", "DROP", "TRUNCATE", "SET",
    "EXPLAIN", "BEGIN", "ANALYZE",
];

/// After BEGIN, these open a PL/SQL block of the kind that DDL scripts hold, and not a transaction.
pub(crate) const BLOCK_OPENERS: [&str; 2] = ["DBMS_STATS", "EXECUTE"];

/// Cuts a script into statements without parsing them, so it serves any server's SQL.
pub fn split(script: &str, quoting: Quoting) -> Result<Vec<Piece>, SyntaxError> {
    let mut splitter = Splitter::new(script);
    splitter.lexer.quoting = quoting;
    splitter.read()?;
    splitter.end_statement();
    Ok(splitter.pieces)
}

/// Whether typed text stops within a statement, quote or comment.
pub fn is_unfinished(script: &str) -> bool {
    let mut splitter = Splitter::new(script);
    match splitter.read() {
        Ok(()) => splitter.open.is_some(),
        Err(_) => splitter.met_unclosed,
    }
}

struct Splitter<'a> {
    script: &'a str,
    lexer: Lexer<'a>,
    locator: Locator<'a>,
    pieces: Vec<Piece>,
    open: Option<OpenStatement>,
    /// The line comments since the last piece of code.
    comments: Vec<Lexeme<'a>>,
    met_unclosed: bool,
}

#[derive(Default)]
struct OpenStatement {
    start: usize,
    end: usize,
    has_code: bool,
    brackets: usize,
    routine: Routine,
}

impl<'a> Splitter<'a> {
    fn new(script: &'a str) -> Self {
        Self {
            script,
            lexer: Lexer::new(script),
            locator: Locator::new(script, Position::START),
            pieces: Vec::new(),
            open: None,
            comments: Vec::new(),
            met_unclosed: false,
        }
    }

    fn read(&mut self) -> Result<(), SyntaxError> {
        while let Some(lexeme) = self.lexer.next() {
            let in_body = self.open.as_ref().is_some_and(|open| open.routine.is_in_body());
            match lexeme.class {
                Class::Unclosed => {
                    self.met_unclosed = true;
                    return Err(self.error(lexeme.start, lexeme.unclosed_message()));
                }
                Class::BlockComment => {}
                Class::LineComment => self.comments.push(lexeme),
                Class::Delimiter if !in_body || lexeme.text != ";" => self.end_statement(),
                _ if self.open.is_none() && lexeme.is("DELIMITER") => self.change_delimiter(lexeme)?,
                // Oracle's clients want a slash after a stored program, and take one in place of a semicolon.
                _ if lexeme.is("/") && (self.open.is_none() || self.slash_ends_statement(lexeme)) => {
                    self.end_statement()
                }
                _ if self.open.is_none() && is_client_line(&self.script[lexeme.start..]) => self.client_line(lexeme),
                _ => self.extend_statement(lexeme)?,
            }
        }
        Ok(())
    }

    /// A slash on a line of its own divides only if a value follows it.
    fn slash_ends_statement(&self, slash: Lexeme) -> bool {
        let starts_statement = |next: Lexeme| {
            let is_call = next.is("(") || self.script[next.end()..].starts_with('(');
            let is_known = next.is_any(&STATEMENT_KEYWORDS) || next.is_any(&["GRANT", "COMMENT", "COMMIT"]);
            !is_call && (is_known || is_client_line(&self.script[next.start..]))
        };
        let is_package = self.open.as_ref().is_some_and(|open| matches!(open.routine, Routine::Package));
        let mut following = self.lexer.clone();
        self.lexer.opens_line(slash.start)
            && following.rest_of_line().trim().is_empty()
            && (is_package || following.find(Lexeme::is_code).is_none_or(starts_statement))
    }

    fn client_line(&mut self, first: Lexeme) {
        self.flush_comments();
        let text = format!("{}{}", first.text, self.lexer.rest_of_line().trim_end());
        self.pieces.push(Piece::Statement(Source { text, position: self.locator.advance_to(first.start) }));
    }

    fn change_delimiter(&mut self, keyword: Lexeme) -> Result<(), SyntaxError> {
        let argument = self.lexer.rest_of_line().split_whitespace().next();
        let delimiter = argument.map(|text| text.trim_matches(['\'', '"', '`']));
        let Some(delimiter) = delimiter.filter(|text| (1..=MAX_DELIMITER_BYTES).contains(&text.len())) else {
            let message = format!("DELIMITER needs 1 to {MAX_DELIMITER_BYTES} characters after it, as in DELIMITER //");
            return Err(self.error(keyword.start, message));
        };
        self.lexer.delimiter = delimiter;
        Ok(())
    }

    fn extend_statement(&mut self, lexeme: Lexeme<'a>) -> Result<(), SyntaxError> {
        match &self.open {
            None => self.flush_comments(),
            Some(open) if open.brackets == 0 && !open.routine.is_in_body() && !self.comments.is_empty() => {
                self.refuse_swallowed_directive(lexeme)?;
            }
            Some(_) => {}
        }
        self.comments.clear();
        let open = self.open.get_or_insert_with(|| OpenStatement { start: lexeme.start, ..Default::default() });
        open.end = lexeme.end();
        if lexeme.is_code() {
            match lexeme.text {
                "(" => open.brackets += 1,
                ")" => open.brackets = open.brackets.saturating_sub(1),
                _ => {}
            }
            open.routine.see(lexeme, !open.has_code, &self.lexer);
            open.has_code = true;
        }
        Ok(())
    }

    /// A directive, then the start of a statement, all within another statement: a semicolon was forgotten.
    fn refuse_swallowed_directive(&mut self, next: Lexeme) -> Result<(), SyntaxError> {
        let is_directive = |comment: &&Lexeme| {
            let word = comment_text(comment).split_once(':').map(|(word, _)| word.trim().to_lowercase());
            matches!(word.as_deref(), Some("name" | "load" | "io-latency")) && self.lexer.opens_line(comment.start)
        };
        match self.comments.iter().find(is_directive).copied() {
            Some(directive) if next.is_any(&STATEMENT_KEYWORDS) || next.is("(") => {
                let message = format!(
                    "`{}` stands inside a statement; end the statement before it with `{}`",
                    directive.text.trim_end(),
                    self.lexer.delimiter
                );
                Err(self.error(directive.start, message))
            }
            _ => Ok(()),
        }
    }

    fn end_statement(&mut self) {
        if let Some(open) = self.open.take().filter(|open| open.has_code) {
            let text = self.script[open.start..open.end].to_owned();
            self.pieces.push(Piece::Statement(Source { text, position: self.locator.advance_to(open.start) }));
        }
        self.flush_comments();
    }

    fn flush_comments(&mut self) {
        for comment in self.comments.drain(..) {
            let position = self.locator.advance_to(comment.start);
            self.pieces.push(Piece::Comment(Source { text: comment_text(&comment).to_owned(), position }));
        }
    }

    fn error(&mut self, offset: usize, message: String) -> SyntaxError {
        SyntaxError { message, position: self.locator.advance_to(offset) }
    }
}

fn comment_text<'a>(comment: &Lexeme<'a>) -> &'a str {
    comment.text.strip_prefix("--").unwrap_or(&comment.text[1..])
}

/// Follows CREATE TRIGGER, FUNCTION and PROCEDURE, within whose bodies a semicolon ends nothing.
#[derive(Default, Clone, Copy)]
enum Routine {
    #[default]
    No,
    /// After CREATE, until the kind of object is named.
    Perhaps,
    /// `is_opens_declarations` is for Oracle's `FUNCTION f RETURN t IS v t; BEGIN`.
    Header {
        is_opens_declarations: bool,
    },
    Declarations,
    /// Oracle's PACKAGE or TYPE BODY, which only a slash ends.
    Package,
    Body {
        depth: usize,
        after_end: bool,
    },
}

impl Routine {
    fn is_in_body(self) -> bool {
        matches!(self, Self::Declarations | Self::Package | Self::Body { .. })
    }

    fn see(&mut self, word: Lexeme, is_first: bool, following: &Lexer) {
        let next = || following.clone().find(Lexeme::is_code);
        let is_field = following.follows_period(word);
        *self = match *self {
            Self::No if is_first && word.is("CREATE") && following.delimiter == ";" => Self::Perhaps,
            Self::No if is_first && word.is("BEGIN") && next().is_some_and(|next| next.is_any(&BLOCK_OPENERS)) => {
                Self::Body { depth: 1, after_end: false }
            }
            state if is_field => state,
            Self::Perhaps if word.is("PACKAGE") || (word.is("TYPE") && next().is_some_and(|next| next.is("BODY"))) => {
                Self::Package
            }
            Self::Perhaps if word.is_any(&["TRIGGER", "EVENT"]) => Self::Header { is_opens_declarations: false },
            Self::Perhaps if word.is_any(&["FUNCTION", "PROCEDURE"]) => Self::Header { is_opens_declarations: true },
            Self::Perhaps
                if word.is_any(&[
                    "TABLE", "INDEX", "VIEW", "DATABASE", "SCHEMA", "SEQUENCE", "USER", "ROLE", "AS", "ON",
                ]) =>
            {
                Self::No
            }
            Self::Header { .. } | Self::Declarations if word.is("BEGIN") => Self::Body { depth: 1, after_end: false },
            Self::Header { .. } if word.is("DECLARE") => Self::Declarations,
            Self::Header { .. } if word.is_any(&["RETURNS", "LANGUAGE", "SELECT", "UPDATE", "INSERT", "DELETE"]) => {
                Self::Header { is_opens_declarations: false }
            }
            Self::Header { is_opens_declarations: true }
                if word.is_any(&["IS", "AS"]) && next().is_some_and(|next| next.class == Class::Word) =>
            {
                Self::Declarations
            }
            Self::Body { depth, after_end: false } if word.is_any(&["BEGIN", "CASE"]) => {
                Self::Body { depth: depth + 1, after_end: false }
            }
            Self::Body { depth, .. }
                if word.is("END") && !next().is_some_and(|next| next.is_any(&["IF", "LOOP", "WHILE", "REPEAT"])) =>
            {
                if depth == 1 {
                    Self::No
                } else {
                    Self::Body { depth: depth - 1, after_end: true }
                }
            }
            Self::Body { depth, .. } => Self::Body { depth, after_end: false },
            state => state,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(script: &str) -> Vec<String> {
        let text = |piece| match piece {
            Piece::Statement(source) => source.text,
            Piece::Comment(source) => format!("#{}", source.text),
        };
        split(script, Quoting::MySql).unwrap().into_iter().map(text).collect()
    }

    #[test]
    fn a_semicolon_in_a_quote_comment_or_body_ends_nothing() {
        for statement in [
            r#"SELECT ';', ";", `;`, 'it''s;', 'it\'s;', '\\'"#,
            "SELECT /*+ a; */ 1 /* ; */ -- ;\n + 2 # ;\n + 3 --it's;\n + 5--3",
            r"SELECT 1 FROM t WHERE a LIKE 'x\_' ESCAPE '\'",
            "CREATE FUNCTION f() RETURNS int AS $body$ BEGIN RETURN 1; $$ END; $body$ LANGUAGE plpgsql",
            "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW BEGIN IF a THEN SET NEW.end = CASE WHEN b THEN 1 END; \
             END IF; CASE a WHEN 1 THEN BEGIN SET b = 1; END; END CASE; END",
            "CREATE OR REPLACE FUNCTION f(a NUMBER) RETURN NUMBER IS v NUMBER; BEGIN RETURN a; END f",
            "CREATE FUNCTION f(a INT) RETURNS INT RETURN a IS NULL",
            "CREATE TABLE event (begin INT)",
            "/*!40101 SET NAMES utf8 */",
            "BEGIN",
        ] {
            assert_eq!(texts(&format!("{statement};;\r\nSELECT 2")), [statement, "SELECT 2"]);
        }
    }

    #[test]
    fn the_delimiter_can_change() {
        assert_eq!(texts("delimiter $$\nSELECT 1; END$$\nDELIMITER ;\nSELECT 2;\n/\n"), ["SELECT 1; END", "SELECT 2"]);
    }

    #[test]
    fn comments_between_statements_are_kept_in_order() {
        let script = "\u{feff}-- a\r\nSELECT 1; --b\nSELECT\n-- name: of the customer\nname\n-- load: t tpch";
        assert_eq!(
            texts(script),
            ["# a", "SELECT 1", "#b", "SELECT\n-- name: of the customer\nname", "# load: t tpch"]
        );
    }

    #[test]
    fn errors_have_their_place() {
        let error = split("SELECT 1\r\n  -- Name: two\r\nSELECT 2;", Quoting::MySql).unwrap_err();
        assert_eq!(error.position, Position { line: 2, column: 3 });
        assert!(error.message.contains("inside a statement"));
        assert_eq!(
            split("SELECT 1;\nSELECT é, 'x;", Quoting::MySql).unwrap_err().position,
            Position { line: 2, column: 11 }
        );
    }

    #[test]
    fn the_prompt_can_tell_when_to_wait_for_more() {
        assert!(["SELECT 1", "SELECT ';", "SELECT 1; /* a", "SELECT 1 -- ;"].into_iter().all(is_unfinished));
        assert!(!["", "SELECT 1;", "SELECT 1; -- a", "-- load: t tpch"].into_iter().any(is_unfinished));
    }
}
