//! What a job needs to know of a statement's text, and a join's distribution put into it. Nothing is parsed, so it
//! serves any server's SQL.

use std::collections::BTreeSet;

use super::classify::{CREATE_MODIFIERS, Kind, classify, main_keyword};
use super::hint::items;
use super::lexer::{Class, Lexeme, Lexer, Quoting};
use super::splice::{comment_of, hint_comments, inside};

const PQ_DISTRIBUTE: &str = "PQ_DISTRIBUTE";

fn code(text: &str, quoting: Quoting) -> impl Iterator<Item = Lexeme<'_>> {
    Lexer::with_quoting(text, quoting).filter(Lexeme::is_code)
}

fn name(lexeme: Lexeme) -> Option<String> {
    let is_name = matches!(lexeme.class, Class::Word | Class::QuotedName) || lexeme.text.starts_with('"');
    is_name.then(|| lexeme.text.trim_matches(['`', '"']).to_lowercase())
}

/// Every word and quoted name, in lower case.
pub fn names(text: &str, quoting: Quoting) -> BTreeSet<String> {
    code(text, quoting).filter_map(name).collect()
}

pub fn creates_table(text: &str, quoting: Quoting) -> bool {
    let mut words = code(text, quoting);
    words.next().is_some_and(|word| word.is("CREATE"))
        && words.find(|word| !word.is_any(&CREATE_MODIFIERS)).is_some_and(|word| word.is("TABLE"))
}

/// In lower case, the tables to which the statement may add rows or values. A joined table counts too.
pub fn filled_tables(text: &str, quoting: Quoting) -> Vec<String> {
    const FILLERS: [&str; 6] = ["IGNORE", "INTO", "ONLY", "IF", "NOT", "EXISTS"];
    let start = match (classify(text, quoting), main_keyword(text, quoting)) {
        (Kind::CreateTableAs, _) => code(text, quoting).find(|word| word.is("TABLE")),
        (Kind::InsertSelect | Kind::InsertValues | Kind::Update | Kind::Merge, Some((_, keyword))) => Some(keyword),
        _ => None,
    };
    let words = code(&text[start.map_or(text.len(), |start| start.end())..], quoting);
    let words = words.take_while(|word| !word.is_any(&["SET", "SELECT", "WITH", "VALUES", "USING", "("]));
    let words: Vec<Lexeme> = words.filter(|word| !word.is_any(&FILLERS)).collect();
    let table_at = |at: usize| {
        let is_qualified = words.get(at + 1).is_some_and(|next| next.is("."));
        name(*words.get(if is_qualified { at + 2 } else { at })?)
    };
    (0..words.len()).filter(|at| *at == 0 || words[at - 1].is_any(&["JOIN", ","])).filter_map(table_at).collect()
}

/// The highest DOP that the statement's own hints ask for, or else 1.
pub fn written_dop(text: &str, quoting: Quoting) -> u32 {
    let hints = hint_comments(text, quoting).flat_map(|(_, comment)| items(inside(comment)));
    let degrees = hints.filter(|hint| hint.name() == "PARALLEL").flat_map(|hint| code(hint.text, quoting));
    degrees.filter_map(|lexeme| lexeme.text.parse().ok()).fold(1, u32::max)
}

/// The aliases that a PQ_DISTRIBUTE hint names.
fn right_input(hint: &str, quoting: Quoting) -> BTreeSet<String> {
    const NO_ALIASES: [&str; 7] = [PQ_DISTRIBUTE, "HASH", "BROADCAST", "BC2HOST", "PARTITION", "NONE", "RANDOM"];
    let words = code(hint, quoting).filter(|word| !word.is_any(&NO_ALIASES) && !hint[..word.start].ends_with('@'));
    let aliases = words.filter_map(name).map(|name| name.split('@').next().unwrap_or_default().to_owned());
    aliases.filter(|alias| !alias.is_empty()).collect()
}

/// Adds hints for one join to the statement's own hint comment, so that pasting that comment is the whole change. A
/// PQ_DISTRIBUTE takes the place of the one for the same join; any other yields to the user's hint of its name.
pub fn with_join_hints(text: &str, quoting: Quoting, hints: &[String]) -> String {
    let Some((_, keyword)) = main_keyword(text, quoting).filter(|_| !hints.is_empty()) else { return text.into() };
    let own = hint_comments(text, quoting).find(|(owner, _)| owner.start == keyword.start).map(|(_, comment)| comment);
    let written = hint_comments(text, quoting).flat_map(|(_, comment)| items(inside(comment)));
    let written: BTreeSet<String> = written.map(|hint| hint.name().replace("ORDERED", "LEADING")).collect();
    let (distributions, mut pins): (Vec<&str>, Vec<&str>) =
        hints.iter().map(String::as_str).partition(|hint| hint.starts_with(PQ_DISTRIBUTE));
    pins.retain(|pin| !written.contains(pin.split('(').next().unwrap_or_default()));

    let (others, kept): (Vec<_>, Vec<_>) =
        items(own.map_or("", inside)).into_iter().partition(|hint| hint.name() == PQ_DISTRIBUTE);
    let is_displaced =
        |old: &str| distributions.iter().any(|new| right_input(new, quoting) == right_input(old, quoting));
    // Of two hints for one join the first counts, and the user's may name it by its other input.
    let others = others.iter().map(|hint| hint.text).filter(|hint| !is_displaced(hint));
    let comment = comment_of(kept.iter().map(|hint| hint.text).chain(pins).chain(distributions.clone()).chain(others));
    match own {
        Some(own) => format!("{}{comment}{}", &text[..own.start], &text[own.end()..]),
        None => format!("{} {comment}{}", &text[..keyword.end()], &text[keyword.end()..]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_that_a_step_fills() {
        for (text, tables) in [
            ("INSERT /*+ APPEND */ IGNORE INTO db.`Stage` (a) SELECT a FROM s", "stage"),
            ("UPDATE t a JOIN u b ON a.id = b.id SET a.v = 1", "t u"),
            ("CREATE TABLE IF NOT EXISTS sums AS SELECT * FROM t", "sums"),
            ("MERGE INTO t USING s ON (1)", "t"),
            ("SELECT * FROM t", ""),
        ] {
            assert_eq!(filled_tables(text, Quoting::MySql).join(" "), tables, "{text}");
        }
    }

    #[test]
    fn a_distribution_replaces_only_that_of_its_own_join() {
        let hints = ["LEADING(a b)".into(), "USE_HASH(b)".into(), "PQ_DISTRIBUTE(@SEL$1 b BC2HOST NONE)".into()];
        let text = "SELECT /*+ ORDERED pq_distribute(B@sel$1 hash, hash) PQ_DISTRIBUTE(c NONE NONE) */ 1";
        assert_eq!(
            with_join_hints(text, Quoting::MySql, &hints),
            "SELECT /*+ ORDERED USE_HASH(b) PQ_DISTRIBUTE(@SEL$1 b BC2HOST NONE) PQ_DISTRIBUTE(c NONE NONE) */ 1"
        );
    }

    #[test]
    fn the_written_dop_is_the_highest_that_a_hint_asks_for() {
        let texts = ["SELECT 8", "SELECT /*+ parallel(t1 4) */ 8", "CREATE /*+ PARALLEL(6) */ INDEX i ON t (a)"];
        assert_eq!(texts.map(|text| written_dop(text, Quoting::MySql)), [1, 4, 6]);
    }
}
