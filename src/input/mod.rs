//! Users' files as text, and as tables.

pub mod costs;
pub mod saved_run;
pub mod timings;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use bytesize::ByteSize;
use encoding_rs::UTF_8;
pub use pxtune_load::table;
use pxtune_load::table::{WrongEncoding, line_ends};

/// What messages call a file.
pub fn name(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { path.display().to_string() }
}

/// Reads a file, or standard input for `-`, refusing more than `limit` bytes. UTF-8 unless a byte-order mark says UTF-16.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    let from_stdin = path == Path::new("-");
    let name = name(path);
    let too_large = || format!("{name} is larger than the limit of {}", ByteSize(limit));
    let unreadable = || format!("cannot read {name}");

    let source: Box<dyn Read> = if from_stdin {
        Box::new(std::io::stdin())
    } else {
        let file = File::open(path).with_context(unreadable)?;
        ensure!(file.metadata().with_context(unreadable)?.len() <= limit, too_large());
        Box::new(file)
    };
    let mut bytes = Vec::new();
    source.take(limit.saturating_add(1)).read_to_end(&mut bytes).with_context(unreadable)?;
    ensure!(bytes.len() as u64 <= limit, too_large());

    let (text, encoding, malformed) = UTF_8.decode(&bytes);
    if malformed {
        let before = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        bail!(WrongEncoding { name, line: 1 + line_ends(before.as_bytes()), encoding: encoding.name() });
    }
    Ok(text.into_owned())
}
