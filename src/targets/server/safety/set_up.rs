//! The set-up statements that are known to stay within a scratch database or schema, or within the connection.

use itertools::Itertools;
use sqlparser::tokenizer::Token;

use super::tokens::Tokens;
use crate::targets::server::flavor::Flavor;

const DATA_STATEMENTS: [&str; 8] = ["INSERT", "REPLACE", "UPDATE", "DELETE", "MERGE", "SELECT", "WITH", "TRUNCATE"];
const CREATE_MODIFIERS: [&str; 10] =
    ["OR", "REPLACE", "UNIQUE", "FULLTEXT", "SPATIAL", "UNLOGGED", "TEMP", "TEMPORARY", "MATERIALIZED", "RECURSIVE"];
const OBJECTS: [&str; 7] = ["TABLE", "INDEX", "VIEW", "SEQUENCE", "TYPE", "DOMAIN", "STATISTICS"];
/// Variables that change who the connection is, which tables it sees, or the account itself.
const FORBIDDEN_VARIABLES: [&str; 6] = [
    "password",
    "role",
    "session_authorization",
    "search_path",
    "allow_system_table_mods",
    "ob_proxy_session_variables",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SetUp {
    /// Changes the connection only, so it needs no scratch database.
    Setting,
    /// A setting whose value may call functions, so that on the user's tables it runs read-only.
    Computed,
    /// PostgreSQL's SET LOCAL, which ends with the set-up's open transaction.
    LocalSetting,
    Begin,
    Commit,
    Rollback,
    /// Makes or fills scratch objects.
    Scratch,
    /// Not sent: what a dump says of locks and character sets, or a bare ANALYZE, which would cover every schema.
    Needless,
}

impl SetUp {
    pub fn of(tokens: &Tokens) -> Result<Self, String> {
        let object = (1..).find(|at| !tokens.is(*at, &CREATE_MODIFIERS)).unwrap_or_default();
        let is_on = |verbs: &[&str], objects: &[&str]| tokens.is(0, verbs) && tokens.is(object, objects);
        if is_on(&["CREATE"], &["TRIGGER"]) && tokens.flavor == Flavor::OceanBase {
            return check_trigger(tokens).map(|()| Self::Scratch);
        }
        if tokens.has(&Token::SemiColon) && !is_on(&["CREATE"], &["FUNCTION", "PROCEDURE"]) {
            return Err("it holds several statements".into());
        }
        if is_needless(tokens) {
            return Ok(Self::Needless);
        }
        let ends_transaction = tokens.is(0, &["BEGIN", "COMMIT", "ROLLBACK"]) || is_on(&["START"], &["TRANSACTION"]);
        if ends_transaction && tokens.positions().skip(1).all(|at| tokens.is(at, &["WORK", "TRANSACTION"])) {
            return Ok(match tokens.name(0).as_deref() {
                Some("commit") => Self::Commit,
                Some("rollback") => Self::Rollback,
                _ => Self::Begin,
            });
        }
        if tokens.is(0, &["SET"]) {
            check_setting(tokens)?;
            if tokens.flavor == Flavor::PostgreSql && tokens.is(1, &["LOCAL"]) {
                return Ok(Self::LocalSetting);
            }
            // A value in brackets can read tables and call functions.
            if !tokens.has(&Token::LParen) {
                return Ok(Self::Setting);
            }
            let values = tokens.top_level().find(|at| matches!(tokens.token(*at), Token::Eq | Token::Assignment));
            return stays_inside(&as_query(tokens, values.unwrap_or_default() + 1)).map(|()| Self::Computed);
        }
        let is_known = tokens.is(0, &DATA_STATEMENTS)
            || is_on(&["CREATE", "DROP"], &OBJECTS)
            || (is_on(&["ALTER"], &["TABLE", "INDEX", "SEQUENCE"]) && !leaves_its_schema(tokens))
            || (is_on(&["CREATE"], &["FUNCTION"]) && is_one_expression(tokens))
            || is_on(&["RENAME"], &["TABLE"])
            || (is_on(&["DROP"], &["TRIGGER", "FUNCTION"]) && tokens.flavor == Flavor::OceanBase)
            || (is_on(&["ANALYZE"], &["TABLE"]) && tokens.flavor == Flavor::OceanBase);
        if !is_known {
            // Further words could be a password.
            let words = (0..=object).filter(|at| *at == 0 || tokens.is(0, &["CREATE", "ALTER", "DROP"]));
            let kind = words.filter_map(|at| tokens.name(at)).map(|word| word.to_uppercase() + " ").join("");
            return Err(format!("this kind of {kind}statement is not known to stay within it"));
        }
        stays_inside(tokens).map(|()| Self::Scratch)
    }
}

fn stays_inside(tokens: &Tokens) -> Result<(), String> {
    if tokens.has_pair(&["INTO"], &["OUTFILE", "DUMPFILE"]) || tokens.has_pair(&["DATA", "INDEX"], &["DIRECTORY"]) {
        return Err("it writes files on the server".into());
    }
    tokens.reaches_outside().map_or(Ok(()), Err)
}

fn is_needless(tokens: &Tokens) -> bool {
    let is_about_characters = |at| {
        let name = tokens.name(at).unwrap_or_default();
        let name = name.trim_start_matches("@@");
        name.starts_with("character_set") || ["collation_connection", "client_encoding"].contains(&name)
    };
    let sets_characters = tokens.is(1, &["NAMES", "CHARACTER", "CHARSET"]) || is_about_characters(1);
    let is_toggling_keys = tokens.code.len() == 5 && tokens.is(3, &["DISABLE", "ENABLE"]) && tokens.is(4, &["KEYS"]);
    tokens.code.is_empty()
        || (tokens.is(0, &["SET"]) && sets_characters && !tokens.has(&Token::Comma))
        || (tokens.is(0, &["LOCK", "UNLOCK"]) && tokens.is(1, &["TABLE", "TABLES"]))
        || (tokens.is(0, &["ALTER"]) && is_toggling_keys)
        || (tokens.is(0, &["ANALYZE", "VACUUM"]) && tokens.flavor == Flavor::PostgreSql)
        || (tokens.is(0, &["COMMENT"]) && tokens.is(2, &["TABLE", "COLUMN", "INDEX", "VIEW"]))
}

/// Passes `SET [SESSION] name = value, ...` and `@@session.name`.
fn check_setting(tokens: &Tokens) -> Result<(), String> {
    // In PostgreSQL a comma separates the values of one variable.
    let commas =
        tokens.top_level().filter(|at| *tokens.token(*at) == Token::Comma && tokens.flavor == Flavor::OceanBase);
    for start in [0].into_iter().chain(commas).map(|at| at + 1) {
        let at = match tokens.name(start).as_deref() {
            Some("session" | "local") => start + 1,
            Some("@@session" | "@@local") if *tokens.token(start + 1) == Token::Period => start + 2,
            _ => start,
        };
        let name = tokens.name(at).unwrap_or_default();
        let name = name.trim_start_matches("@@");
        if name == "search_path" {
            return Err(
                "it changes the search path; for your own tables put ?options=-csearch_path=NAME in --target".into()
            );
        }
        let is_assigned =
            matches!(tokens.token(at + 1), Token::Eq | Token::Assignment) || tokens.is(at + 1, &["TO", "ZONE"]);
        let changes_characters = ["character_set_client", "client_encoding"].contains(&name);
        if !is_assigned || changes_characters || FORBIDDEN_VARIABLES.contains(&name) {
            return Err("only a plain variable of this connection may be SET".into());
        }
    }
    Ok(())
}

fn leaves_its_schema(tokens: &Tokens) -> bool {
    tokens.is(2, &["ALL"]) || tokens.has_pair(&["SET"], &["SCHEMA"]) || tokens.has_pair(&["OWNER"], &["TO"])
}

/// `CREATE FUNCTION ... RETURN expression`, whose body is in plain sight and can hold no statement but a query.
fn is_one_expression(tokens: &Tokens) -> bool {
    let Some(body) = tokens.find(&["RETURN"]) else { return false };
    !tokens.has(&Token::SemiColon) && !(0..body).any(|at| tokens.is(at, &["AS", "BEGIN", "SET", "SONAME", "THEN"]))
}

/// Passes a trigger whose body only sets columns of its row and writes scratch tables.
fn check_trigger(tokens: &Tokens) -> Result<(), String> {
    let row = tokens.positions().find(|at| tokens.is(*at, &["EACH"]) && tokens.is(at + 1, &["ROW"]));
    let body = row.ok_or("the trigger has no FOR EACH ROW")? + 2;
    stays_inside(&tokens.part(&tokens.code[..body]))?;
    let last = tokens.code.len() - 1;
    let is_block = tokens.is(body, &["BEGIN"]) && tokens.is(last, &["END"]);
    if !is_block && tokens.has(&Token::SemiColon) {
        return Err("it holds several statements".into());
    }
    let statements = if is_block { &tokens.code[body + 1..last] } else { &tokens.code[body..] };
    for code in statements.split(|token| token.token == Token::SemiColon).filter(|code| !code.is_empty()) {
        let statement = tokens.part(code);
        let mut commas = statement.top_level().filter(|at| *statement.token(*at) == Token::Comma);
        let is_own = |at: usize| {
            statement.is(at + 1, &["NEW"]) || statement.name(at + 1).is_some_and(|name| name.rfind('@') == Some(0))
        };
        if statement.is(0, &["SET"]) && is_own(0) && commas.all(is_own) {
            stays_inside(&as_query(&statement, 1))?;
        } else if statement.is(0, &["INSERT", "REPLACE", "UPDATE", "DELETE"]) {
            stays_inside(&statement)?;
        } else {
            return Err("a trigger may only SET NEW.column and INSERT, UPDATE or DELETE".into());
        }
    }
    Ok(())
}

/// The expressions from a position on, as a SELECT that the parser can read.
fn as_query(tokens: &Tokens, start: usize) -> Tokens {
    let mut query = tokens.part(&tokens.code[start - 1..]);
    query.code[0].token = Token::make_keyword("SELECT");
    query
}
