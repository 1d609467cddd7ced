//! The set-up statements that are known to stay within a scratch database or schema, or within the connection.

use itertools::Itertools;
use sqlparser::tokenizer::Token;

use super::tokens::Tokens;

const DATA_STATEMENTS: [&str; 8] = ["INSERT", "REPLACE", "UPDATE", "DELETE", "MERGE", "SELECT", "WITH", "TRUNCATE"];
const CREATE_MODIFIERS: [&str; 10] =
    ["OR", "REPLACE", "UNIQUE", "FULLTEXT", "SPATIAL", "UNLOGGED", "TEMP", "TEMPORARY", "MATERIALIZED", "RECURSIVE"];
const OBJECTS: [&str; 7] = ["TABLE", "INDEX", "VIEW", "SEQUENCE", "TYPE", "DOMAIN", "STATISTICS"];
/// Variables that change who the connection is, which tables it sees, whether it may write, or the account itself.
const FORBIDDEN_VARIABLES: [&str; 7] = [
    "transaction_read_only",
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
    /// A setting that ends with the set-up's open transaction.
    LocalSetting,
    Begin,
    Commit,
    Rollback,
    /// Makes or fills scratch objects.
    Scratch,
    /// Not sent: what a dump says of locks and character sets, or PostgreSQL's ANALYZE and VACUUM, which may cover every schema.
    Needless,
}

impl SetUp {
    pub fn of(tokens: &Tokens) -> Result<Self, String> {
        let object = object_kind(tokens);
        let is_on = |verbs: &[&str], objects: &[&str]| tokens.is(0, verbs) && tokens.is(object, objects);
        if let Some(judgement) = tokens.dialect.own_set_up(tokens) {
            return judgement;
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
            || is_on(&["RENAME"], &["TABLE"]);
        if !is_known {
            // Further words could be a password.
            let words = (0..=object).filter(|at| *at == 0 || tokens.is(0, &["CREATE", "ALTER", "DROP"]));
            let kind = words.filter_map(|at| tokens.name(at)).map(|word| word.to_uppercase() + " ").join("");
            return Err(format!("this kind of {kind}statement is not known to stay within it"));
        }
        stays_inside(tokens).map(|()| Self::Scratch)
    }
}

/// The position of the word, such as TABLE, that says what a CREATE, ALTER or DROP is about.
pub fn object_kind(tokens: &Tokens) -> usize {
    (1..).find(|at| !tokens.is(*at, &CREATE_MODIFIERS)).unwrap_or_default()
}

pub fn stays_inside(tokens: &Tokens) -> Result<(), String> {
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
        || (tokens.is(0, &["COMMENT"]) && tokens.is(2, &["TABLE", "COLUMN", "INDEX", "VIEW"]))
}

/// Passes `SET [SESSION] name = value, ...` and `@@session.name`.
pub fn check_setting(tokens: &Tokens) -> Result<(), String> {
    let commas =
        tokens.top_level().filter(|at| *tokens.token(*at) == Token::Comma && tokens.dialect.sets_several_variables());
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

/// The expressions from a position on, as a SELECT that the parser can read.
pub fn as_query(tokens: &Tokens, start: usize) -> Tokens {
    let mut query = tokens.part(&tokens.code[start - 1..]);
    query.code[0].token = Token::make_keyword("SELECT");
    query
}
