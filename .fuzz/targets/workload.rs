//! Scripts and the directives in workload files.

#![no_main]

use std::path::Path;

use pxtune_fuzz::script;
use pxtune_sql::{self as sql, Piece, Quoting};

libfuzzer_sys::fuzz_target!(|text: &str| {
    sql::is_unfinished(text);
    for quoting in [Quoting::MySql, Quoting::PostgreSql] {
        let _ = script::parse(text, Path::new(""), quoting);
        let mut rest = text;
        for piece in sql::split(text, quoting).unwrap_or_default() {
            let (Piece::Statement(source) | Piece::Comment(source)) = piece;
            rest = rest.split_once(&source.text).expect("pieces are parts of the script, in order").1;
        }
    }
});
