//! The database or schema that pxtune makes for a workload's own tables.

use regex::Regex;

use super::flavor::Flavor;
use super::link::{Link, optional};
use crate::targets::Failure;

pub struct Scratch {
    pub name: String,
}

impl Scratch {
    /// A name like `pxtune_20260131_174502_9f3a61c0`, which tells a DBA when it was made and is nobody else's.
    pub fn new() -> Self {
        let unique = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), std::process::id()) as u32;
        Self { name: format!("pxtune_{}_{unique:08x}", chrono::Utc::now().format("%Y%m%d_%H%M%S")) }
    }

    /// Uses a new connection, as the one that worked in it may be lost.
    pub fn remove(self, link: &mut Link) -> Result<(), Failure> {
        let flavor = link.flavor();
        link.close();
        let removed =
            link.another_to_clean_up().and_then(|mut link| link.execute_all(&flavor.drop_scratch(&self.name)));
        removed.map_err(|failure| Failure::Fatal(format!("{failure}; {}", left_behind(flavor, &self.name))))
    }
}

/// A warning for each scratch database of an earlier run. None is dropped: its run may only be out of this user's sight.
pub fn leftovers(link: &mut Link) -> Result<Vec<String>, Failure> {
    let flavor = link.flavor();
    let pattern = Regex::new(r"^pxtune_\d{8}_\d{6}_[0-9a-f]{8}$").expect("the pattern is valid");
    let names = optional(link.column(flavor.unused_namespaces()))?.unwrap_or_default();
    let warning = |name: &String| format!("an earlier run did not end: {}", left_behind(flavor, name));
    Ok(names.iter().filter(|name| pattern.is_match(name)).map(warning).collect())
}

fn left_behind(flavor: Flavor, name: &str) -> String {
    let drop = flavor.drop_scratch(name).pop().unwrap_or_default();
    format!("the scratch {} {name} is left behind; remove it with: {drop}", flavor.namespace())
}

/// A table that is missing in the scratch space may well exist among the user's own.
pub fn explain_missing(failure: Failure) -> Failure {
    match failure {
        Failure::Statement(cause) if cause.ends_with("(error 1146)") || cause.ends_with("(SQLSTATE 42P01)") => {
            Failure::Statement(format!("{cause}; a workload with set-up sees only the tables that it creates"))
        }
        other => other,
    }
}

/// The current database's or schema's tables, by their own spelling.
pub fn tables(link: &mut Link) -> Result<Vec<String>, Failure> {
    link.column(&format!(
        "SELECT table_name FROM information_schema.tables WHERE table_schema = {} AND table_type = 'BASE TABLE'",
        link.flavor().current_namespace()
    ))
}
