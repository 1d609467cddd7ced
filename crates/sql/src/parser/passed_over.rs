//! The statements of a schema that bear on neither rows nor parallelism. Only their first words are read.

use sqlparser::tokenizer::Token;

use super::reader::StatementReader;
use super::{Parsing, error_at};
use crate::split::BLOCK_OPENERS;
use crate::statement::Statement;

/// Each with words of which it must go on to hold one, so that a mistyped statement is not taken for it.
const STATEMENTS: [(&str, &[&str]); 23] = [
    ("COMMENT ON", &["IS"]),
    ("GRANT", &["TO"]),
    ("REVOKE", &["FROM"]),
    ("AUDIT", &[]),
    ("NOAUDIT", &[]),
    ("FLUSH", &[]),
    ("PURGE", &[]),
    ("VACUUM", &[]),
    ("REINDEX", &[]),
    ("CHECKPOINT", &[]),
    ("RESET", &[]),
    ("SECURITY LABEL", &["IS"]),
    ("ALTER SYSTEM", &[]),
    ("ALTER PROXYCONFIG", &["SET"]),
    ("ALTER DEFAULT PRIVILEGES", &["GRANT", "REVOKE"]),
    ("REFRESH MATERIALIZED VIEW", &[]),
    ("SET PASSWORD", &[]),
    ("SET ROLE", &[]),
    ("SET DEFAULT ROLE", &["TO"]),
    ("SET SESSION AUTHORIZATION", &[]),
    ("SET SEARCH_PATH", &["=", "TO"]),
    ("SELECT PG_CATALOG . SET_CONFIG", &["("]),
    ("CALL DBMS_STATS .", &[]),
];

/// The kinds of object that hold no rows: to create, alter or drop one is passed over.
const OBJECTS: [&str; 18] = [
    "USER",
    "ROLE",
    "PROFILE",
    "TENANT",
    "RESOURCE UNIT",
    "RESOURCE POOL",
    "RESOURCE GROUP",
    "TABLEGROUP",
    "TABLESPACE",
    "BIGFILE TABLESPACE",
    "TEMPORARY TABLESPACE",
    "UNDO TABLESPACE",
    "DIRECTORY",
    "CONTEXT",
    "EXTENSION",
    "PUBLICATION",
    "STATISTICS",
    "MATERIALIZED VIEW LOG",
];

/// The kinds that the engine does not keep, so that there is nothing to alter or drop.
const UNKEPT_OBJECTS: [&str; 8] =
    ["PROCEDURE", "EVENT", "PACKAGE", "TYPE", "DOMAIN", "AGGREGATE", "SYNONYM", "PUBLIC SYNONYM"];

/// These end an ALTER of any object that changes nothing else.
const IDLE_ALTERATIONS: [&str; 3] = ["OWNER TO", "OWNED BY", "COMPILE"];

/// At the start of a line within such a statement, these show that its semicolon was forgotten.
const NEXT_STATEMENTS: [&str; 12] = [
    "CREATE TABLE",
    "CREATE INDEX",
    "CREATE UNIQUE",
    "CREATE VIEW",
    "ALTER TABLE",
    "DROP TABLE",
    "TRUNCATE TABLE",
    "INSERT INTO",
    "DELETE FROM",
    "MERGE INTO",
    "UPDATE",
    "SELECT",
];

impl StatementReader<'_> {
    /// Reads the whole statement if it is one of them.
    pub fn passed_over(&mut self) -> Parsing<Option<Statement>> {
        if self.at("BEGIN") && self.at_any_ahead(1, &BLOCK_OPENERS) {
            return self.idle_block().map(Some);
        }
        let Some((words, needed)) = self.leading_words() else { return Ok(None) };
        let mut is_complete = needed.is_empty();
        self.take(&words);
        while !self.at_end() {
            // Before its TO or FROM, a GRANT or REVOKE lists privileges such as SELECT.
            if is_complete && self.span().start.column == 1 && self.at_any(&NEXT_STATEMENTS) {
                return Err(error_at(self.span().start, format!("the {words} above this line needs a `;` at its end")));
            }
            is_complete |= self.at_any(needed);
            self.parser.advance_token();
        }
        if !is_complete {
            return Err(self.expected(&format!("`{}` in this {words}", needed[0])));
        }
        Ok(Some(Statement::PassedOver(words.trim_end_matches(" .").replace(" . ", "."))))
    }

    /// A PL/SQL block that only gathers statistics, or drops what an earlier run of its script left behind.
    fn idle_block(&mut self) -> Parsing<Statement> {
        let refusal = self.refuse("this PL/SQL block", 0);
        self.take("BEGIN");
        while !self.at_end() && !self.at_any(&["EXCEPTION", "END"]) {
            let drops =
                matches!(self.peek(2), Token::SingleQuotedString(text) if text.to_uppercase().starts_with("DROP "));
            if !(self.at("DBMS_STATS") || (self.at("EXECUTE IMMEDIATE") && drops)) {
                return Err(refusal);
            }
            while !self.at_end() && self.parser.next_token().token != Token::SemiColon {}
        }
        self.skip_body();
        Ok(Statement::PassedOver("PL/SQL blocks of DBMS_STATS or DROP".into()))
    }

    fn leading_words(&self) -> Option<(String, &'static [&'static str])> {
        let sets_planner = matches!(self.peek(3), Token::Word(name) if is_planner_variable(&name.value));
        if self.at("ALTER SYSTEM SET") && sets_planner {
            return None;
        }
        if let Some((words, needed)) = STATEMENTS.into_iter().find(|(words, _)| self.at(words)) {
            return Some((words.to_owned(), needed));
        }
        let verb = ["CREATE OR REPLACE", "CREATE", "ALTER", "DROP"].into_iter().find(|verb| self.at(verb))?;
        let unkept = UNKEPT_OBJECTS.into_iter().filter(|_| !verb.starts_with("CREATE"));
        let mut phrases = OBJECTS.into_iter().chain(unkept).map(|object| format!("{verb} {object}"));
        let words = phrases.find(|words| self.at(words)).or_else(|| {
            let is_idle = verb == "ALTER" && self.ends_in_idle_alteration();
            is_idle.then(|| format!("ALTER {}", self.peek(1).to_string().to_uppercase()))
        })?;
        Some((words, &[]))
    }

    /// Whether a name, and no list of changes, stands before one of `IDLE_ALTERATIONS`.
    fn ends_in_idle_alteration(&self) -> bool {
        const MOST_TOKENS_BEFORE: usize = 32;
        let mut before = (2..MOST_TOKENS_BEFORE)
            .take_while(|ahead| !self.at_any_ahead(*ahead, &["ADD", "DROP", "MODIFY", "CHANGE", "RENAME", "ALTER"]));
        before.any(|ahead| ahead > 2 && self.at_any_ahead(ahead, &IDLE_ALTERATIONS))
    }
}

/// The settings of a whole server that the built-in planner follows.
fn is_planner_variable(name: &str) -> bool {
    let known = ["servers_target", "degree_policy", "degree_limit", "min_scan_time_threshold"];
    name.to_lowercase().strip_prefix("parallel_").is_some_and(|rest| known.contains(&rest))
}
