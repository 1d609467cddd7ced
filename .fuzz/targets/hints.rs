//! Hint comments, and splicing a DOP into a statement.

#![no_main]

use pxtune_sql::{self as sql, hint};
use sqlparser::ast::{OptimizerHint, OptimizerHintStyle};

libfuzzer_sys::fuzz_target!(|text: &str| {
    hint::read(&[OptimizerHint { prefix: String::new(), text: text.into(), style: OptimizerHintStyle::MultiLine }]);

    let Ok(once) = sql::splice(text, sql::Quoting::MySql, 4, &[]) else { return };
    assert!(once.text.contains(&once.hint));
    assert_eq!(sql::classify(&once.text, sql::Quoting::MySql), sql::classify(text, sql::Quoting::MySql));
    // No degree of the user's is left to compete with the spliced one.
    assert_eq!(sql::splice(&once.text, sql::Quoting::MySql, 8, &[]).unwrap().replaced, ["PARALLEL(4)"]);
});
