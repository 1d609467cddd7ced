//! Whether a statement on the built-in engine may rightly give other rows at another DOP.

use pxtune_engine::plan::node::{Node, Op};
use pxtune_sql::types::SqlType;
use pxtune_sql::{Quoting, step};

/// Each leaves it to the order of rows, or to chance, which rows or values come out.
const OPEN_WORDS: &str = "limit fetch rownum ignore duplicate merge over group_concat listagg any_value nextval rand \
    random dbms_random uuid sys_guid sysdate";

/// It errs towards yes, which only turns a failed comparison into a finding.
pub fn has_open_rows(text: &str, plan: &Node) -> bool {
    let words = step::names(text, Quoting::MySql);
    let has_word = |wanted: &str| words.contains(wanted);
    let nodes = plan.descendants();
    // REPLACE is a function too.
    let replaces_rows = has_word("replace") && nodes.iter().any(|node| matches!(node.op, Op::Write(_)));
    // A sum of doubles depends on their order, and so does whatever is computed from it.
    let has_doubles = nodes.iter().flat_map(|node| &node.output).any(|field| field.ty == SqlType::Double);
    // Of several rows that join to one target row, any may give its new value.
    let updates_from_join = has_word("update") && nodes.iter().any(|node| matches!(node.op, Op::Join(_)));
    OPEN_WORDS.split_whitespace().any(has_word) || replaces_rows || has_doubles || updates_from_join
}
