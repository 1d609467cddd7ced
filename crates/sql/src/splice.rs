//! Puts a DOP into the user's own text, which is otherwise left as it was typed.

use std::collections::BTreeMap;

use super::classify::{Kind, classify, main_keyword};
use super::hint::items;
use super::lexer::{Class, HINTED_KEYWORDS, Lexeme, Lexer, Locator, Quoting};
use super::{Position, SyntaxError};

/// Of competing degrees the server takes the lowest, or a table's own, so none of these may stay in any block.
const DOP_HINTS: [&str; 5] = ["PARALLEL", "NO_PARALLEL", "NOPARALLEL", "DML_PARALLEL", "DISABLE_PARALLEL_DML"];
const ENABLE_PARALLEL_DML: &str = "ENABLE_PARALLEL_DML";

/// A statement with a DOP merged into its own hint comment.
#[derive(Debug, Clone, PartialEq)]
pub struct Spliced {
    pub text: String,
    /// The whole hint comment that now follows the statement's keyword, ready to paste.
    pub hint: String,
    /// Where it begins in `text`.
    pub hint_start: usize,
    /// The user's DOP hints that were taken out.
    pub replaced: Vec<String>,
}

/// The hints that give tables, by alias, DOPs of their own.
pub fn table_hints(text: &str, dops: &BTreeMap<String, u32>) -> Vec<String> {
    // A table hint after INSERT does not reach the query's tables by itself.
    let block =
        if matches!(classify(text, Quoting::MySql), Kind::InsertSelect | Kind::CreateTableAs) { "@SEL$1 " } else { "" };
    dops.iter().map(|(alias, dop)| format!("PARALLEL({block}{alias} {dop})")).collect()
}

/// Merges `PARALLEL(dop)`, `ENABLE_PARALLEL_DML` for a write, and `extra_hints` into the statement's hint comment.
pub fn splice(text: &str, quoting: Quoting, dop: u32, extra_hints: &[String]) -> Result<Spliced, SyntaxError> {
    if let Some(unclosed) = Lexer::with_quoting(text, quoting).find(|lexeme| lexeme.class == Class::Unclosed) {
        let position = Locator::new(text, Position::START).advance_to(unclosed.start);
        return Err(SyntaxError { message: unclosed.unclosed_message(), position });
    }
    let (kind, keyword) = main_keyword(text, quoting).ok_or_else(|| SyntaxError {
        message: "only a query, INSERT, REPLACE, UPDATE, DELETE, MERGE, CREATE TABLE AS or CREATE INDEX takes a PARALLEL hint".into(),
        position: Position::START,
    })?;

    // These go first, since the server drops whatever follows a hint that it cannot read.
    let is_dml = !matches!(kind, Kind::Query | Kind::CreateIndex);
    let mut hints: Vec<String> = is_dml.then(|| ENABLE_PARALLEL_DML.to_owned()).into_iter().collect();
    hints.push(format!("PARALLEL({dop})"));
    hints.extend_from_slice(extra_hints);

    let mut replaced = Vec::new();
    let mut edits = Vec::new();
    let mut own_comment = None;
    for (owner, comment) in hint_comments(text, quoting) {
        let (taken, kept): (Vec<_>, Vec<_>) =
            items(inside(comment)).into_iter().partition(|item| DOP_HINTS.contains(&item.name().as_str()));
        replaced.extend(taken.iter().map(|item| item.text.to_owned()));
        if owner.start == keyword.start {
            let is_added = |name: String| is_dml && name == ENABLE_PARALLEL_DML;
            hints.extend(kept.iter().filter(|item| !is_added(item.name())).map(|item| item.text.to_owned()));
            own_comment = Some(comment.start..comment.end());
        } else if !taken.is_empty() {
            edits.push((comment.start..comment.end(), comment_of(kept.iter().map(|item| item.text))));
        }
    }
    let hint = comment_of(hints.iter().map(String::as_str));
    let (place, text_of_hint) = match own_comment {
        Some(range) => (range, hint.clone()),
        None => (keyword.end()..keyword.end(), format!(" {hint}")),
    };
    edits.push((place.clone(), text_of_hint));
    edits.sort_by_key(|(range, _)| range.start);

    let mut spliced = String::with_capacity(text.len() + hint.len() + 1);
    let (mut copied, mut hint_start) = (0, 0);
    for (range, replacement) in edits {
        spliced.push_str(&text[copied..range.start]);
        spliced.push_str(&replacement);
        if range == place {
            hint_start = spliced.len() - hint.len();
        }
        copied = range.end;
    }
    spliced.push_str(&text[copied..]);
    Ok(Spliced { text: spliced, hint, hint_start, replaced })
}

/// Each keyword that takes hints, with the first hint comment after it. The server sees none after a line comment.
pub(super) fn hint_comments(text: &str, quoting: Quoting) -> impl Iterator<Item = (Lexeme<'_>, Lexeme<'_>)> {
    let mut owner = None;
    Lexer::with_quoting(text, quoting).filter_map(move |lexeme| {
        if lexeme.is_code() || lexeme.class == Class::LineComment {
            owner = Some(lexeme).filter(|word| word.is_any(&HINTED_KEYWORDS) || word.is("CREATE"));
        }
        owner.take_if(|_| lexeme.class == Class::Hint).map(|owner| (owner, lexeme))
    })
}

pub(super) fn inside<'a>(comment: Lexeme<'a>) -> &'a str {
    &comment.text[3..comment.text.len() - 2]
}

pub(super) fn comment_of<'a>(hints: impl Iterator<Item = &'a str>) -> String {
    hints.fold("/*+ ".to_owned(), |comment, hint| comment + hint + " ") + "*/"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hint_goes_right_after_the_main_keyword() {
        for (text, expected) in [
            ("select*from t", "select /*+ PARALLEL(4) */*from t"),
            ("(SELECT 'SELECT /*+ NO_PARALLEL */')", "(SELECT /*+ PARALLEL(4) */ 'SELECT /*+ NO_PARALLEL */')"),
            ("WITH a AS (SELECT 1) SELECT a ?? b", "WITH a AS (SELECT 1) SELECT /*+ PARALLEL(4) */ a ?? b"),
            ("SELECT /*+ FULL(t), parallel(2) */ /*+ APPEND */ 1", "SELECT /*+ PARALLEL(4) FULL(t) */ /*+ APPEND */ 1"),
            ("SELECT /* why */ /*+ FULL(t */ 1", "SELECT /* why */ /*+ PARALLEL(4) FULL(t */ 1"),
            ("SELECT--it's\n/*+ APPEND */ 1", "SELECT /*+ PARALLEL(4) */--it's\n/*+ APPEND */ 1"),
            ("DELETE /*+ enable_parallel_dml */ FROM t", "DELETE /*+ ENABLE_PARALLEL_DML PARALLEL(4) */ FROM t"),
            (
                "CREATE /*+ PARALLEL(2) */ TABLE t AS SELECT 1",
                "CREATE /*+ */ TABLE t AS SELECT /*+ ENABLE_PARALLEL_DML PARALLEL(4) */ 1",
            ),
        ] {
            let spliced = splice(text, Quoting::MySql, 4, &[]).unwrap();
            assert_eq!(spliced.text, expected);
            assert!(spliced.text[spliced.hint_start..].starts_with(&spliced.hint));
        }
    }

    #[test]
    fn competing_hints_leave_every_block() {
        let text = "INSERT /*+ DISABLE_PARALLEL_DML */ INTO t SELECT /*+ PARALLEL(s 2) FULL(s) no_parallel */ * FROM s";
        let spliced = splice(text, Quoting::MySql, 8, &["PARALLEL(@SEL$1 s 3)".into()]).unwrap();
        assert_eq!(spliced.hint, "/*+ ENABLE_PARALLEL_DML PARALLEL(8) PARALLEL(@SEL$1 s 3) */");
        assert_eq!(spliced.text, format!("INSERT {} INTO t SELECT /*+ FULL(s) */ * FROM s", spliced.hint));
        assert_eq!(spliced.replaced, ["DISABLE_PARALLEL_DML", "PARALLEL(s 2)", "no_parallel"]);
    }

    #[test]
    fn other_statements_are_refused() {
        assert!(splice("DROP TABLE t", Quoting::MySql, 4, &[]).is_err());
    }
}
