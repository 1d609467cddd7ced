//! What EXPLAIN EXTENDED says of a statement's hints, and the outline that applies them to unedited SQL.

use itertools::Itertools;
use pxtune_advisor::findings::{Finding, FromServer};
use pxtune_plan::ReadPlan;
use pxtune_sql::Spliced;
use sqlparser::tokenizer::Token;

use super::OceanBase;
use crate::Failure;
use crate::link::{Link, optional};
use crate::safety::Tokens;
use crate::script::Subject;

const USED_HINTS: &str = "Used Hint:";
/// The server leaves these off its list even when they are in force, as it does a NO_ hint with nothing to prevent.
const NEVER_LISTED: [&str; 4] = ["MONITOR", "OPT_PARAM", "USE_PX", "MAX_EXECUTION_TIME"];
const OUTLINE_NAME_CHARACTERS: usize = 48;

/// The part that a plain EXPLAIN prints.
pub fn brief(extended: &str) -> String {
    extended.split(USED_HINTS).next().unwrap_or_default().trim_end().to_owned()
}

pub fn findings(
    Spliced { text: sql, replaced, .. }: &Spliced,
    extended: &str,
    plan: &ReadPlan,
    dop: u32,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    if !replaced.is_empty() {
        findings.push(FromServer::HintReplaced { hints: replaced.to_vec() }.into());
    }
    if dop == 1 {
        return findings;
    }
    let planned = plan.facts.max_dop.unwrap_or(dop);
    if plan.facts.parallel_write == Some(false) {
        let notes = plan.notes.iter().filter(|note| note.contains("disabled")).cloned().collect();
        findings.push(FromServer::ParallelDmlRefused { notes }.into());
    }
    let ignored = unused_hints(sql, extended);
    if planned == 1 {
        findings.push(FromServer::SerialDespiteHint.into());
    } else if !ignored.is_empty() {
        findings.push(FromServer::HintsUnused { hints: ignored }.into());
    }
    findings
}

/// The names of the hints that are written, even in a misplaced comment, and that the server does not list as used.
fn unused_hints(sql: &str, extended: &str) -> Vec<String> {
    let Some((_, rest)) = extended.split_once(USED_HINTS) else { return Vec::new() };
    let used = hint_names(rest.split("*/").next().unwrap_or_default());
    let comments = Tokens::read(sql, &OceanBase).map(|tokens| tokens.comments).unwrap_or_default();
    let written = comments.iter().filter_map(|comment| comment.trim_start().strip_prefix('+')).flat_map(hint_names);
    let is_checkable = |name: &String| !name.starts_with("NO_") && !NEVER_LISTED.contains(&name.as_str());
    written.filter(is_checkable).filter(|name| !used.contains(name)).unique().collect()
}

/// The words outside brackets.
fn hint_names(hints: &str) -> Vec<String> {
    let mut depth = 0_u32;
    let outside = hints.chars().map(|c| {
        depth = if c == ')' { depth.saturating_sub(1) } else { depth + u32::from(c == '(') };
        if depth == 0 && (c.is_alphanumeric() || c == '_') { c.to_ascii_uppercase() } else { ' ' }
    });
    outside.collect::<String>().split_whitespace().map(String::from).collect()
}

/// An outline matches by the text that is left without its hint, so a new hint must bring no space with it.
pub fn outline(subject: &Subject, hint: &str, hinted: &str) -> String {
    let is_new = hinted.matches("/*+").count() > subject.text.matches("/*+").count();
    let hinted = if is_new { hinted.replacen(&format!(" {hint}"), hint, 1) } else { hinted.to_owned() };
    let name =
        subject.name.chars().take(OUTLINE_NAME_CHARACTERS).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
    format!("CREATE OUTLINE pxtune_{} ON {hinted}\nTO {}", name.collect::<String>(), subject.text)
}

/// Whether an outline applies to the statement as the application sends it. One that is bound to a SQL_ID shows its
/// text only in the plan cache.
pub fn has_outline(link: &mut Link, statement: &Tokens) -> Result<bool, Failure> {
    let wanted = without_values(statement);
    for query in [
        "SELECT VISIBLE_SIGNATURE FROM oceanbase.DBA_OB_OUTLINES WHERE DATABASE_NAME = DATABASE()",
        "SELECT DISTINCT STATEMENT FROM oceanbase.GV$OB_PLAN_CACHE_PLAN_STAT WHERE OUTLINE_ID > 0",
        "SELECT DISTINCT STATEMENT FROM oceanbase.V$OB_PLAN_CACHE_PLAN_STAT WHERE OUTLINE_ID > 0",
    ] {
        let signatures = optional(link.column(query))?.unwrap_or_default();
        if signatures
            .iter()
            .filter_map(|text| Tokens::read(text, &OceanBase).ok())
            .any(|other| without_values(&other) == wanted)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The words and symbols of a statement. A signature has `?` for each value, and takes a minus sign into it.
fn without_values(tokens: &Tokens) -> Vec<&Token> {
    let is_value = |token: &&Token| {
        matches!(
            token,
            Token::Number(..)
                | Token::SingleQuotedString(_)
                | Token::DoubleQuotedString(_)
                | Token::Placeholder(_)
                | Token::Minus
        )
    };
    tokens.code.iter().map(|token| &token.token).filter(|token| !is_value(token)).collect()
}
