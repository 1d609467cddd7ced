//! What is safe to send to OceanBase, beyond the shared rules.

use sqlparser::tokenizer::Token;

use super::OceanBase;
use crate::dialect::SafetyRules;
use crate::safety::{Effects, SetUp, Tokens, as_query, object_kind, stays_inside};

impl SafetyRules for OceanBase {
    /// OceanBase reads quotes within a hint, so the hint might not end where a comment would.
    fn check_comment(&self, inside: &str) -> Result<(), String> {
        let is_open = |quote| inside.matches(quote).count() % 2 == 1;
        if inside.starts_with('+') && ['\'', '"', '`'].into_iter().any(is_open) {
            return Err("a quote within its hint is never closed".into());
        }
        Ok(())
    }

    /// `table@link`, and the function that reads the server's files.
    fn leads_outside(&self, tokens: &Tokens, at: usize) -> bool {
        let Some(name) = tokens.name(at) else { return false };
        let follows_name =
            at > 0 && tokens.code[at - 1].span.end == tokens.code[at].span.start && tokens.name(at - 1).is_some();
        let is_link = if name.starts_with('@') { follows_name } else { name.contains('@') };
        is_link || name == "load_file"
    }

    fn own_set_up(&self, tokens: &Tokens) -> Option<Result<SetUp, String>> {
        let is_on = |verb, objects: &[&str]| tokens.is(0, &[verb]) && tokens.is(object_kind(tokens), objects);
        let checked = if is_on("CREATE", &["TRIGGER"]) {
            check_trigger(tokens)
        } else if (is_on("DROP", &["TRIGGER", "FUNCTION"]) || is_on("ANALYZE", &["TABLE"]))
            && !tokens.has(&Token::SemiColon)
        {
            stays_inside(tokens)
        } else {
            return None;
        };
        Some(checked.map(|()| SetUp::Scratch))
    }

    fn sets_several_variables(&self) -> bool {
        true
    }

    fn confine_set_up(&self, sql: &str, _: &Tokens) -> (String, Option<&'static str>) {
        (sql.to_owned(), None)
    }

    fn check_measured(&self, tokens: &Tokens, effects: &Effects) -> Result<(), String> {
        let loads_directly =
            tokens.has_pair(&["INSERT"], &["OVERWRITE"]) || has_hint(tokens, "APPEND") || has_hint(tokens, "DIRECT");
        if tokens.has_pair(&["DATA", "INDEX"], &["DIRECTORY"]) {
            Err("it writes files on the server".into())
        } else if effects.ddl.is_some() {
            // It runs only in the scratch space.
            Ok(())
        } else if tokens.is(0, &["CREATE"]) {
            Err("this CREATE commits on OceanBase, so no rollback undoes it".into())
        } else if effects.creates {
            Err("SELECT ... INTO writes a file or variable, which no rollback undoes".into())
        } else if effects.writes && loads_directly {
            Err("a direct load (APPEND, DIRECT or OVERWRITE) can commit by itself, so it is not run".into())
        } else {
            Ok(())
        }
    }
}

pub fn has_hint(tokens: &Tokens, name: &str) -> bool {
    let hints = tokens.comments.iter().filter(|comment| comment.starts_with('+'));
    hints
        .flat_map(|hint| hint.split(|c: char| !c.is_alphanumeric() && c != '_'))
        .any(|word| word.eq_ignore_ascii_case(name))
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
