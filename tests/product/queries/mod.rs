//! What the scripts of tests/sql cannot hold: plans, headings, generated statements and TPC-H.

mod plans;
mod sizes;
mod tpch;

use crate::support::sql;

#[test]
fn headings_are_names_aliases_or_the_text() {
    let replies = sql("CREATE TABLE dept (id INT, name TEXT, budget INT);
                       SELECT d.ID, name AS n, budget + 1, 'word', d.* FROM dept d");
    let expected = serde_json::json!(["ID", "n", "budget + 1", "word", "id", "name", "budget"]);
    assert_eq!(replies.last().unwrap()["columns"], expected);
}
