//! What is safe to send to PostgreSQL, beyond the shared rules.

use sqlparser::tokenizer::Token;

use super::PostgreSql;
use crate::dialect::SafetyRules;
use crate::safety::{Effects, SetUp, Tokens, check_setting};

const NOT_TEMPORARY: &str = "this is made as an ordinary scratch object, since a pooler would hand a temporary one to \
                             other clients; PostgreSQL never scans a real temporary table in parallel";

impl SafetyRules for PostgreSql {
    fn check_comment(&self, _: &str) -> Result<(), String> {
        Ok(())
    }

    /// The catalog is on every search path, a backslash can spell any name, and sequences are named in strings.
    fn leads_outside(&self, tokens: &Tokens, at: usize) -> bool {
        let Some(name) = tokens.name(at) else { return false };
        let is_local_sequence = matches!(tokens.token(at + 2), Token::SingleQuotedString(text) if !text.contains('.'))
            && matches!(tokens.token(at + 3), Token::RParen | Token::Comma | Token::DoubleColon);
        (name.starts_with("pg_") && name != "pg_sleep")
            || (name == "u" && *tokens.token(at + 1) == Token::Ampersand && tokens.name(at + 2).is_some())
            || (matches!(name.as_str(), "nextval" | "setval") && !is_local_sequence)
    }

    fn own_set_up(&self, tokens: &Tokens) -> Option<Result<SetUp, String>> {
        if tokens.has(&Token::SemiColon) {
            None
        } else if tokens.is(0, &["ANALYZE", "VACUUM"]) {
            // Without a table's name they would cover every schema, and pxtune analyses the scratch tables anyway.
            Some(Ok(SetUp::Needless))
        } else if tokens.is(0, &["SET"]) && tokens.is(1, &["LOCAL"]) {
            Some(check_setting(tokens).map(|()| SetUp::LocalSetting))
        } else {
            None
        }
    }

    fn sets_several_variables(&self) -> bool {
        false
    }

    fn confine_set_up(&self, sql: &str, tokens: &Tokens) -> (String, Option<&'static str>) {
        let without = |at| format!("{}{}", &sql[..tokens.offset(at)], &sql[tokens.offset(at + 1)..]);
        if tokens.is(0, &["SET"]) {
            let name = if tokens.is(1, &["SESSION", "LOCAL"]) { 2 } else { 1 };
            // A default for later transactions would end before any of them began.
            let is_default = tokens.is(name, &["default_transaction_isolation"]);
            let start = tokens.offset(name) + if is_default { "default_".len() } else { 0 };
            (format!("SET LOCAL {}", &sql[start..]), None)
        } else if let Some(at) = temporary_keyword(tokens) {
            (without(at), Some(NOT_TEMPORARY))
        } else {
            // With that word a statement cannot run in a transaction.
            (tokens.find(&["CONCURRENTLY"]).map_or(sql.to_owned(), without), None)
        }
    }

    fn check_measured(&self, tokens: &Tokens, effects: &Effects) -> Result<(), String> {
        if effects.ddl.is_some() && tokens.has_pair(&["INDEX"], &["CONCURRENTLY"]) {
            return Err("CONCURRENTLY commits by itself, so no rollback undoes it; sweep it without that word".into());
        }
        Ok(())
    }
}

/// Where the statement says that the object it makes is temporary.
pub fn temporary_keyword(tokens: &Tokens) -> Option<usize> {
    let at = if tokens.is(0, &["CREATE"]) {
        if tokens.is(1, &["OR"]) { 3 } else { 1 }
    } else {
        let after_into = select_into(tokens)? + 1;
        // `INTO temp FROM` names a table.
        Some(after_into).filter(|at| tokens.name(at + 1).is_some() && !tokens.is(at + 1, &["FROM"]))?
    };
    tokens.is(at, &["TEMP", "TEMPORARY"]).then_some(at)
}

/// The INTO of a query that makes a table.
pub fn select_into(tokens: &Tokens) -> Option<usize> {
    tokens.positions().skip(1).find(|at| tokens.is(*at, &["INTO"]) && !tokens.is(at - 1, &["INSERT", "MERGE"]))
}
