//! The statement grammar, DDL included.

#![no_main]

use pxtune_sql::{self as sql, Position, Source};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Err(error) = sql::parse(&Source { text: text.into(), position: Position::START }) {
        assert!(error.position.line >= 1 && error.position.column >= 1, "{error} has no place");
    }
});
