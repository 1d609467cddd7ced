//! Whether a statement on the built-in engine may rightly give other rows at another DOP.

use pxtune_engine::plan::node::{Node, Op};
use pxtune_sql::types::SqlType;

/// Each leaves it to the order of rows, or to chance, which rows or values come out.
const OPEN_WORDS: [&str; 18] = [
    "LIMIT",
    "FETCH",
    "ROWNUM",
    "IGNORE",
    "REPLACE",
    "DUPLICATE",
    "MERGE",
    "OVER",
    "GROUP_CONCAT",
    "LISTAGG",
    "ANY_VALUE",
    "NEXTVAL",
    "RAND",
    "RANDOM",
    "DBMS_RANDOM",
    "UUID",
    "SYS_GUID",
    "SYSDATE",
];

/// It errs towards yes, which only turns a failed comparison into a finding.
pub fn has_open_rows(text: &str, plan: &Node) -> bool {
    let words = || text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let has_word = |wanted: &str| words().any(|word| word.eq_ignore_ascii_case(wanted));
    let nodes = plan.descendants();
    // A sum of doubles depends on their order, and so does whatever is computed from it.
    let has_doubles = nodes.iter().flat_map(|node| &node.output).any(|field| field.ty == SqlType::Double);
    // Of several rows that join to one target row, any may give its new value.
    let updates_from_join = has_word("UPDATE") && nodes.iter().any(|node| matches!(node.op, Op::Join(_)));
    OPEN_WORDS.into_iter().any(has_word) || has_doubles || updates_from_join
}
