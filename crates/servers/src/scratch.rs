//! The database or schema that pxtune makes for a workload's own tables.

use std::time::Duration;

use regex::Regex;

use crate::Failure;
use crate::dialect::Dialect;
use crate::link::{Link, optional};

/// A running sweep may be out of sight between two transactions, so a name counts as unused only if it stays so.
const LOOKS: usize = 3;
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

/// A name like `pxtune_20260131_174502_9f3a61c0`, which tells a DBA when it was made and is nobody else's.
pub fn new_name() -> String {
    format!("pxtune_{}_{:08x}", chrono::Utc::now().format("%Y%m%d_%H%M%S"), random_number())
}

pub fn random_number() -> u32 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), std::process::id()) as u32
}

/// Uses a new connection, as the one that worked in it may be lost.
pub fn remove(link: &mut Link, name: &str) -> Result<(), Failure> {
    let dialect = link.dialect();
    let removed = link.clean_up(&dialect.drop_scratch(name));
    removed.map_err(|failure| Failure::Fatal(format!("{failure}; {}", left_behind(dialect, name))))
}

/// A warning for each scratch space of an earlier run. None is dropped: its run may only be out of this user's sight.
pub fn leftovers(link: &mut Link) -> Result<Vec<String>, Failure> {
    let dialect = link.dialect();
    let pattern = Regex::new(r"^pxtune_\d{8}_\d{6}_[0-9a-f]{8}$").expect("the pattern is valid");
    let mut unused = || optional(link.column(dialect.unused_namespaces())).map(Option::unwrap_or_default);
    let mut names = unused()?;
    names.retain(|name| pattern.is_match(name));
    for _ in 1..LOOKS {
        if !names.is_empty() {
            std::thread::sleep(BETWEEN_LOOKS);
            let still_unused = unused()?;
            names.retain(|name| still_unused.contains(name));
        }
    }
    Ok(names.iter().map(|name| format!("an earlier run did not end: {}", left_behind(dialect, name))).collect())
}

fn left_behind(dialect: &dyn Dialect, name: &str) -> String {
    let drop = dialect.drop_scratch(name).pop().unwrap_or_default();
    format!("the scratch {} {name} is left behind; remove it with: {drop}", dialect.namespace())
}

/// A table that is missing in the scratch space may well exist among the user's own.
pub fn explain_missing(dialect: &dyn Dialect, failure: Failure) -> Failure {
    match failure {
        Failure::Statement(cause) if dialect.is_missing_table(&cause) => {
            Failure::Statement(format!("{cause}; a workload with set-up sees only the tables that it creates"))
        }
        other => other,
    }
}

/// The current database's or schema's tables, by their own spelling.
pub fn tables(link: &mut Link) -> Result<Vec<String>, Failure> {
    link.column(&format!(
        "SELECT table_name FROM information_schema.tables WHERE table_schema = {} AND table_type = 'BASE TABLE'",
        link.dialect().current_namespace()
    ))
}
